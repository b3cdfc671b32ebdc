"""Test whether a table pools animals, sessions or sites that one of its columns separates."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from ethomine.cleaning.columns import values, words
from ethomine.cleaning.columns.words import has_word, is_animal_name, split_words
from ethomine.cleaning.grouping.movement import TrackSplitter
from ethomine.cleaning.grouping.sample import GroupingSample, InferredColumn, is_nested
from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.rows import LINE, RowSet, to_floats
from ethomine.cleaning.staging.external_sort import ChunkStore
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.registry import load_formats
from ethomine.readers.tabular.cells import SKIP
from ethomine.storage.clean_metadata import FileSummary

SAMPLE_ROWS = 30_000
COPIED_ROWS = 6
"""Two recordings do not share so many first fixes, or unevenly timed events, by chance."""
MIN_SITE_DEGREES = 0.001
"""Readers of one name that are further apart than this, about 100 m, are different readers."""
_UNIT_WORDS = words.TRIAL_WORDS | words.HOUSING_WORDS


def infer_grouping(chunks: ChunkStore, context: CleaningContext) -> InferredColumn | None:
    """Return a standard column that the staged rows show to be missing, and the study does not set.

    Where the rows may be pooled and the values cannot prove it, add a remark to `context`. Formats
    that define their columns, such as BORIS's, are not tested.
    """
    inputs, metadata = chunks.inputs, context.metadata
    is_generic = all(load_formats()[file.format or ""].kind is None for file in metadata.files)
    if not is_generic or "time" not in inputs.standard_columns:
        return None
    table, is_complete = chunks.read_sample(SAMPLE_ROWS)
    carried = [name for name in chunks.list_common_columns() if name[0] != "_"]
    carried = [name for name in carried if name not in inputs.standard_columns]
    rows = RowSet(table, [file.name for file in metadata.files])
    sample = GroupingSample(rows, carried, is_complete)
    explicit = inputs.mapper.explicit.keys() - inputs.inferred_columns.keys()
    if "{animal}" in (context.dataset.from_name or "").lower():
        explicit.add("animal")
    lacks_ids = not metadata.has_animal_ids and "animal" not in explicit
    if lacks_ids and (name := _find_named_id(sample)):
        return InferredColumn("animal", [name], "its values name the animals")
    if (
        "animal" not in explicit
        and inputs.kind.default_animal
        and _has_row_numbers(sample, context)
    ):
        return InferredColumn("animal", [SKIP], "id numbers the rows")
    if metadata.kind == "events":
        _check_copied_sessions(sample, context)
    if metadata.kind == "tracks" and lacks_ids:
        _check_copied_tracks(sample, context)
    if metadata.kind == "tracks":
        return _split_tracks(sample, context, explicit, lacks_ids)
    if metadata.kind == "detections" and inputs.mapper.explicit.keys().isdisjoint(
        {"reader", "board"}
    ):
        site = _find_site(sample, context)
        if site and site.name not in explicit:
            return site
    return None if "session" in explicit else _split_session(sample, context)


def _has_row_numbers(sample: GroupingSample, context: CleaningContext) -> bool:
    """Return whether the animal's id is from a column ``id`` that counts each file's lines."""
    if context.metadata.source_columns.get("animal") != ["id"] or context.dataset.animals:
        return False
    numbers = to_floats(values.parse_numbers(sample.rows["animal"], ".")[0])
    is_same_file = np.diff(sample.files) == 0
    is_counted = np.diff(numbers) == np.diff(sample.rows[LINE].to_numpy())
    is_timed = np.diff(sample.times) != 0
    return is_same_file.sum() > 20 and (is_counted[is_same_file].all() and is_timed.mean() > 0.5)


def is_named_after(name: str, original: str) -> bool:
    """Return whether `name` may be that of a second download of `original`.

    >>> is_named_after("bird1 (1)", "bird1"), is_named_after("bird10", "bird1")
    (True, False)
    """
    return bool(re.search(rf"(?<![^\W_]){re.escape(original)}(?![^\W_])", name))


def _check_copied_tracks(sample: GroupingSample, context: CleaningContext) -> None:
    """Refuse a file with no ids that continues another, since it would be a second animal.

    An exact copy is kept, and is marked in ``same_as``.
    """
    axes = [name for name in ("lon", "lat", "x", "y") if name in sample.rows]
    if not axes or not sample.files.any():
        return
    fixes, files = sample.stack_floats(["time", *axes]), context.metadata.files
    indices, starts = np.unique(sample.files, return_index=True)
    originals: dict[bytes, FileSummary] = {}
    for index, start in sorted(
        zip(indices, starts, strict=True), key=lambda i: len(files[i[0]].name)
    ):
        file = files[index]
        original = originals.setdefault(fixes[start : start + COPIED_ROWS].tobytes(), file)
        stems = (PurePosixPath(summary.name).stem for summary in (file, original))
        if file.row_count != original.row_count and is_named_after(*stems):
            message = f"starts with the same fixes as {original.name}, so one of them seems to be "
            message += "an earlier download of the other. Remove the shorter from `files`."
            raise EthomineError(message, ErrorCode.INVALID_INPUT, key="files", file=file.name)


def _check_copied_sessions(sample: GroupingSample, context: CleaningContext) -> None:
    """Refuse two sessions with the same first events if one is named after the other."""
    if not sample.encode_groups("session").any():
        return
    events = sample.rows.table.select(["session", "animal", "behaviour"]).to_pandas()
    events = events.assign(time=sample.times).groupby("session", observed=True).head(COPIED_ROWS)
    sessions: dict[str, list[tuple[str, str, float]]] = defaultdict(list)
    for session, animal, behaviour, time in events.itertuples(index=False):
        sessions[session].append((animal, behaviour, time))
    originals: dict[tuple[object, ...], str] = {}
    for session in sorted(sessions, key=len):
        steps = np.diff([time for *_, time in sessions[session]]).round(6)
        original = originals.setdefault(tuple(sessions[session]), session)
        if original != session and len(set(steps)) == COPIED_ROWS - 1:
            message = (
                f"The sessions {original} and {session} start with the same events, so one seems "
                "to be a duplicate. If so, remove its file or leave it out with `where`."
            )
            if is_named_after(session, original):
                raise EthomineError(message, ErrorCode.INVALID_INPUT, key="files")
            context.metadata.remarks.append(message)


def _split_session(sample: GroupingSample, context: CleaningContext) -> InferredColumn | None:
    """Return the session if the largest one holds several recordings, or else suggest one."""
    metadata, sample = context.metadata, sample.select_largest_session()
    sessions = list(metadata.source_columns.get("session", ()))
    if (name := _find_session(sample)) and not sample.rows.is_dated:
        reason = "each of its values has a clock of its own"
        return InferredColumn("session", [*sessions, name], reason)
    if metadata.kind != "events" or sessions:
        return None
    if name:
        cause = f"Each {name} has its own animals, and all are in one session. If they cannot meet"
    elif _are_timed_alone(sample):
        name = (metadata.source_columns.get("animal") or metadata.source_columns["tag"])[0]
        cause = "Each animal has a block of rows that is timed from the start, and all are in one "
        cause += "session. If they were observed one by one"
    else:
        return None
    metadata.suggested_columns = {"session": [name]}
    metadata.remarks.append(f"{cause}, set `columns: {{session: {name}}}`.")
    return None


def _find_named_id(sample: GroupingSample) -> str | None:
    """Return a column named like an id, unless it joins files that cover the same times."""
    for name, codes in sample.candidates.items():
        if is_animal_name(name):
            spans = pd.Series(sample.times).groupby([codes, sample.files]).agg(["min", "max"])
            spans = spans.sort_values("min")
            joins_files = (spans["min"] < spans["max"].groupby(level=0).shift()).any()
            if not (joins_files and is_nested(sample.files, codes)):
                return name
    return None


def _split_tracks(
    sample: GroupingSample, context: CleaningContext, explicit: Collection[str], lacks_ids: bool
) -> InferredColumn | None:
    sources = context.metadata.source_columns
    is_one_name = "animal" not in explicit and not sample.encode_groups("animal").any()
    key = "animal" if "animal" in sources else "tag"
    is_shared_name = is_one_name and key in sources and key not in explicit
    is_shared_name &= bool(sample.files.any()) and not context.dataset.animals
    if not (sample.candidates or is_shared_name or (lacks_ids and sample.carried_columns)):
        return None
    splitter = TrackSplitter(sample)
    if is_shared_name and sample.rows.is_dated and splitter.are_files_apart():
        reason = f"{sources[key][0]} is the same in files that hold separate tracks"
        return InferredColumn(key, [SKIP], reason)
    split = splitter.find_concurrent_split()
    if not (split := split or (splitter.find_attribute_split() if lacks_ids else None)):
        name = splitter.find_successive_split() if lacks_ids else None
        is_id = name and not has_word(name, words.TRIAL_WORDS)
        reason = "each of its values starts a track elsewhere"
        return InferredColumn("animal", [name], reason) if name and is_id else None
    name, reason = split.column, "each of its values has a track of its own at the same times"
    is_trial = has_word(name, words.TRIAL_WORDS | words.DATE_WORDS) and not sample.rows.is_dated
    is_id_like = lacks_ids or (is_one_name and (sample.rows.is_dated or is_animal_name(name)))
    if is_id_like and not is_trial:
        return InferredColumn("animal", [name], reason)
    if not sample.rows.is_dated and "session" not in explicit:
        return InferredColumn("session", [*sources.get("session", ()), name], reason)
    if split.is_apart and sample.rows.is_dated and not context.dataset.ids_within:
        message = (
            f"An animal is in several places at once, one for each value of {name}. If the same "
            f"id is another animal in each, set `ids_within: {name}`; if not, `where` can keep "
            f"one value, and `columns: {{{name}: _}}` keeps all."
        )
        code = ErrorCode.AMBIGUOUS_IDS
        raise EthomineError(message, code, key="ids_within", candidates=[name])
    return None


def _has_unit_word(sample: GroupingSample, name: str) -> bool:
    """Return whether the column `name`, or its first value, has a word for a trial or a cage."""
    first_value = str(sample.rows.table[name][0])
    is_numbered = any(word.isdigit() for word in split_words(first_value))
    return has_word(name, _UNIT_WORDS) or (is_numbered and has_word(first_value, _UNIT_WORDS))


def _keeps_partners_together(sample: GroupingSample, codes: np.ndarray) -> bool:
    """Return whether each partner that also acts does so under the same one of `codes`."""
    if "partner" not in sample.rows:
        return True
    animals, partners = (sample.rows[name].to_pandas() for name in ("animal", "partner"))
    partner_codes = partners.map(dict(zip(animals, codes, strict=True)))
    return bool((partner_codes.isna() | (partner_codes == codes)).all())


def _find_session(sample: GroupingSample) -> str | None:
    """Return the column whose values cover the same times, but are separate recordings."""
    animals, ranks = sample.encode_groups("animal"), {}
    contents = [
        sample.encode_groups(n) for n in ("behaviour", "reader", "partner") if n in sample.rows
    ]
    for name, codes in sample.candidates.items():
        if is_animal_name(name) or not sample.has_overlapping_spans(codes):
            continue
        has_own_animals = is_nested(animals, codes)
        if has_own_animals and not _keeps_partners_together(sample, codes):
            continue
        is_named = _has_unit_word(sample, name)
        if sample.rows.is_dated:
            is_session = is_named and has_own_animals
        elif has_word(name, words.DATE_WORDS) or name in words.TRIAL_WORDS - {
            "observation",
            "arena",
        }:
            is_session = is_named = True
        elif is_named:
            is_session = has_own_animals or sample.is_in_blocks(codes)
        else:  # A table that is sorted by behaviour or by animal has restarts too.
            is_content = any(is_nested(content, codes) for content in contents)
            is_number = has_own_animals and is_nested(codes, animals) and not sample.is_text(name)
            is_session = not (is_content or is_number) and sample.explains_restarts(codes)
        if is_session:
            ranks[name] = not sample.explains_restarts(codes), not is_named, -codes.max()
    return min(ranks, key=ranks.__getitem__, default=None)


def _are_timed_alone(sample: GroupingSample) -> bool:
    """Return whether three or more animals each have a block of rows that starts near time 0."""
    rows, animals = sample.rows, sample.encode_groups("animal")
    is_social = any(name in rows for name in ("partner", "response", "parent"))
    if rows.is_dated or is_social or animals.max() < 2 or not sample.explains_restarts(animals):
        return False
    spans = sample.measure_spans(animals)
    return bool((spans["min"] <= 0.2 * spans["max"]).mean() > 0.8)


def _find_site(sample: GroupingSample, context: CleaningContext) -> InferredColumn | None:
    """Return the column that separates readers of one name."""
    readers, sources = sample.encode_groups("session", "reader"), context.metadata.source_columns
    animals = sample.encode_groups("session", "animal")
    for name, codes in sample.candidates.items():
        if is_nested(readers, codes) or is_animal_name(name):
            continue
        has_own_animals = is_nested(animals, codes)
        is_site = has_word(name, words.SITE_WORDS)
        if has_own_animals and not is_site and not _has_unit_word(sample, name):
            # A table that is sorted by animal has restarts too.
            is_shared = not is_nested(codes, animals) and sample.rows.is_dated
            is_site = is_shared and sample.explains_restarts(codes)
        elif has_own_animals:
            is_site = is_site or sample.has_overlapping_spans(codes)
        reason = "readers of one name occur under several of its values"
        if is_site and not context.metadata.layout:
            return InferredColumn("board", [name, *sources.get("board", ())], reason)
        if is_site and has_own_animals:
            return InferredColumn("session", [*sources.get("session", ()), name], reason)
    for axes in (["lat", "lon"], ["latitude", "longitude"], ["lat", "long"]):
        if all(name in sample.carried_columns and not sample.is_text(name) for name in axes):
            positions = pd.DataFrame(sample.stack_floats(axes)).replace(0, np.nan).groupby(readers)
            is_apart = (positions.max() - positions.min()).max(axis=None) > MIN_SITE_DEGREES
            is_fixed = positions.nunique().max(axis=None) * 3 <= min(positions.size().max(), 60)
            if is_apart and is_fixed and not context.metadata.layout:
                reason = "readers of one name stand at several positions"
                return InferredColumn("board", [*axes, *sources.get("board", ())], reason)
    return None
