"""Group files into data sets, and draft the keys of each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ethomine.cleaning.columns.words import has_word, is_animal_name
from ethomine.cleaning.timestamps.parsing import INSTANT_STYLES
from ethomine.config.proposal import DraftBlock
from ethomine.core.errors import format_name_list
from ethomine.core.units import format_duration
from ethomine.readers.tracking.twins import POSE_FORMATS
from ethomine.scaffold.animal_table import add_animal_table
from ethomine.scaffold.file_inspection import InspectedFile, count_shared_rows
from ethomine.scaffold.inference import ConfigInference
from ethomine.scaffold.kind_detection import infer_time_style
from ethomine.scaffold.paths import build_file_patterns, format_study_path
from ethomine.scaffold.rendering import TO_DO_MARKER

_UNOBSERVED_CODE = re.compile(
    r"(?i)out.?of.?(sight|view|frame)|(not.?|in|non.?)visible|not.?seen|un(observed|scored)|oos|hidden"
)
_HOUSING_NAME = re.compile(
    r"(?i)(?<![a-z])(cohort|cage|batch|colony|tank|pen|group|litter)[ _-]?[a-z]?\d*(?![a-z])"
)


def group_files(files: Sequence[InspectedFile]) -> list[list[InspectedFile]]:
    """Group `files` into data sets. If none is recognised as data, return the largest table."""
    groups: dict[tuple[object, ...], list[InspectedFile]] = defaultdict(list)
    for file in files:
        if file.role == "data" and (mapping := file.mapping):
            guesses = [(name, *mapping.columns[name]) for name in mapping.guessed]
            is_dated = (
                not file.format and infer_time_style(file.get_values("time")) in INSTANT_STYLES
            )
            is_planar = not file.format and "lon" not in mapping.columns
            key = (mapping.kind, file.format, file.sheet, is_dated, is_planar, *guesses)
            groups[key].append(file)
    if not groups:
        for file in files:
            if file.role in ("headerless", "table"):
                groups[file.role, file.sheet, file.rows.shape[1]].append(file)
        return sorted(groups.values(), key=lambda group: -sum(len(file.rows) for file in group))[:1]
    for file in files:
        for group in groups.values() if file.role == "empty" and not file.sheet else ():
            locations = {(other.path.parent, other.path.suffix) for other in group}
            if (file.path.parent, file.path.suffix) in locations:
                group.append(file)
                break
    return list(groups.values())


def draft_dataset(
    block: DraftBlock, files: list[InspectedFile], others: Sequence[InspectedFile], directory: Path
) -> ConfigInference:
    """Add the keys for `files` to `block`. `others` may be its animal table, setup or timeline."""
    inference = ConfigInference(block, files, directory)
    paths = [file.path for file in files]
    parents = {parent for path in paths for parent in path.parents[:2]}
    setups, timelines = (
        [file.path for file in others if file.role == role and file.path.parent in parents]
        for role in ("setup", "timeline")
    )
    setups = setups[:1] if inference.first_file.format == "ecohab" else []
    timelines = timelines if inference.kind == "detections" else []
    patterns = build_file_patterns([*paths, *setups], directory, timelines)
    if len(patterns) > 1:
        patterns = build_file_patterns(paths, directory, timelines)
        patterns += [format_study_path(path, directory) for path in setups]
    comment = f"{setups[0].name} gives the layout" if setups else ""
    block.set_key("files", _unwrap_singleton(patterns), comment)
    if inference.first_file.sheet:
        block.set_key("sheet", inference.first_file.sheet)
    _guess_columns(block, inference.first_file)
    _guess_sessions(inference)
    if inference.kind == "events":
        _guess_special_codes(inference)
    inference.infer_keys()
    _verify_guessed_animal(inference)
    inference.add_inferred_columns()
    if not inference.preview.problems:
        add_animal_table(inference, [file for file in others if file.role == "table"])
        _add_directory_column(inference)
        if any(inference.try_keys(phases=format_study_path(path, directory)) for path in timelines):
            block.comments["phases"] = "makes the column `phase`"
        _suggest_optional_keys(inference)
    block.description += _describe_dataset(inference)
    return inference


def _unwrap_singleton(items: list[str]) -> str | list[str]:
    return items[0] if len(items) == 1 else items


def _guess_columns(block: DraftBlock, file: InspectedFile) -> None:
    if file.role == "headerless":
        row = format_name_list(file.rows.iloc[0].fillna(""), 12)
        comment = f"{TO_DO_MARKER}: name the columns, with _ to skip one. A row reads: {row}"
        block.set_key("header", ["_"] * file.rows.shape[1], comment)
    elif (mapping := file.mapping) and mapping.guessed:
        columns = {name: _unwrap_singleton(mapping.columns[name]) for name in mapping.guessed}
        block.guess_key("columns", columns, "from the columns' names and values")


def _verify_guessed_animal(inference: ConfigInference) -> None:
    """Withdraw an animal column that only its name suggested, if the tracks contradict it."""
    block, columns = inference.block, dict(inference.block.keys.get("columns", {}))
    name = columns.pop("animal", None)
    if inference.kind != "tracks" or name is None or is_animal_name(name):
        return
    keys = {key: value for key, value in block.keys.items() if key != "ids_within"}
    preview = inference.preview_keys(columns=columns, ids_within=[])
    has_other_id = preview.metadata.inferred_columns.get("animal", [name]) != [name]
    joins_files = len(inference.preview.ids) <= 1 < len(preview.ids)
    if has_other_id or joins_files:
        block.keys, inference.preview = keys | {"columns": columns}, preview
        if not columns:
            del block.keys["columns"]


def _share_rows(files: Sequence[InspectedFile]) -> bool:
    """Return whether each of `files` has rows of another, as exports of one recording do."""
    return all(any(count_shared_rows(a, b) for b in files if b is not a) for a in files)


def _guess_sessions(inference: ConfigInference) -> None:
    """Guess whether files or directories are sessions, and whether ids repeat between them."""
    block, first_file = inference.block, inference.first_file
    # Files that `FileInspector` skipped share the `rows` object of one that it read.
    files = list({id(file.rows): file for file in inference.files if not file.rows.empty}.values())
    if len(files) < 2 or not first_file.mapping:
        return
    id_sets = [set(file.get_values("animal")) for file in files]
    are_ids_reused = len(set().union(*id_sets)) < sum(map(len, id_sets))
    time_style = infer_time_style(first_file.get_values("time"))
    housings = {match[0] for file in files if (match := _HOUSING_NAME.search(file.path.stem))}
    if first_file.format in POSE_FORMATS:
        if are_ids_reused:
            comment = "each video shows other animals; if not, remove"
            block.guess_key("ids_within", "session", comment)
    elif first_file.format == "feeder":
        loggers = {(file.path.parent, *file.get_values("reader")[:1]) for file in files}
        if len(loggers) > len({logger[1:] for logger in loggers}):
            comment = "each folder is an experiment, in which the loggers may stand elsewhere"
            block.guess_key("from_name", "{session}/*", comment)
    elif first_file.format or "session" in first_file.mapping.columns or _share_rows(files):
        return
    elif are_ids_reused and len(housings) == len(files):
        block.guess_key("from_name", "{session}", "each file is a group of its own")
        if all(len(name) < 3 or not name.isdigit() for name in set.intersection(*id_sets)):
            block.guess_key("ids_within", "session", "the same id in two files is two animals")
    elif (are_ids_reused or inference.kind == "events") and time_style not in (
        *INSTANT_STYLES,
        "clock",
    ):
        block.guess_key("from_name", "{session}", "each file counts time from its own start")


def _guess_special_codes(inference: ConfigInference) -> None:
    """Guess the codes that mean out of sight, and one whose modifiers are the real behaviours."""
    block, files = inference.block, inference.files
    counts = pd.concat([file.get_values("behaviour") for file in files]).value_counts()
    codes = [code for code in sorted(counts.index) if _UNOBSERVED_CODE.fullmatch(code)]
    codes += ["base"] if inference.first_file.format == "intervals" and "base" in counts else []
    if codes:
        block.guess_key("unobserved", _unwrap_singleton(codes), "not a behaviour, but out of sight")
    modifiers = [file.rows.filter(regex="^modifier").stack() for file in files]
    if counts.max() > 0.75 * counts.sum() and pd.concat(modifiers).nunique() > len(counts):
        comment = "most events have this code, and its modifiers say what was done"
        block.guess_key("from_modifiers", counts.index[0], comment)


def _add_directory_column(inference: ConfigInference) -> None:
    """Add the directory name as a column if it is constant for each animal, as a group's is."""
    names = {file.path.parent.name for file in inference.files}
    if 1 < len(names) <= len(inference.files) / 2 and "from_name" not in inference.block.keys:
        preview = inference.preview_keys(from_name="{folder}/*")
        if "folder" in preview.animals:
            inference.preview = preview
            inference.block.set_key("from_name", "{folder}/*", "each folder holds other animals")


def _suggest_optional_keys(inference: ConfigInference) -> None:
    block, preview = inference.block, inference.preview
    if inference.has_local_times:
        lon = pd.to_numeric(preview.head.get("lon", pd.Series()), errors="coerce").mean()
        zone = f"UTC{round(lon / 15):+}" if abs(lon) <= 180 else "Europe/Paris"
        comment = "times are taken as UTC; if they are local, name the zone"
        block.suggest_key("timezone", zone, comment)
    if has_word("_".join(preview.metadata.source_columns.get("x", ())), ("east", "easting", "utm")):
        block.suggest_key("crs", "EPSG:32633", "the projection of x and y")
    elif "x" in preview.columns and not preview.metadata.length_unit:
        block.suggest_key("unit", "cm", "of x and y")
    has_positions = {"lon", "x"} & set(preview.columns)
    if inference.kind == "tracks" and not (has_positions or inference.first_file.format):
        comment = "sensor readings; if there are positions, name their `columns`"
        block.guess_key("kind", "tracks", comment)
    if inference.kind == "detections" and inference.is_dated:
        schedule = {"light": "07:00-19:00", "dark": "19:00-07:00"}
        block.suggest_key("phases", schedule, "for `compare: phase`")


def _describe_dataset(inference: ConfigInference) -> list[str]:
    preview, keys = inference.preview, inference.block.keys
    if "header" in keys:
        return [f"The files have no header, so it is a guess that they hold {inference.kind}."]
    if preview.problems:
        return [f"{TO_DO_MARKER}: {problem}" for problem in preview.problems[:3]]
    facts = [f"{preview.animals['rows'].sum():,} rows"]
    if animal_count := len(preview.ids):
        suffix = "" if preview.metadata.has_animal_ids else " (no ids: each series counts as one)"
        facts.append(f"{animal_count:,} animal{'s' * (animal_count > 1)}{suffix}")
    if (session_count := preview.animals["session"].nunique()) > 1:
        facts.append(f"{session_count:,} sessions")
    if inference.kind == "tracks" and preview.interval:
        facts.append(f"a fix every {format_duration(preview.interval)}")
    if inference.is_dated:
        days = (preview.animals["start"].min(), preview.animals["end"].max())
        facts.append(" to ".join(dict.fromkeys(f"{day:%Y-%m-%d}" for day in days)))
    summary = f"{'' if preview.is_complete else 'In a sample: '}{', '.join(facts)}."
    renamed = [
        f"{name} = {' + '.join(sources)}"
        for name, sources in preview.metadata.source_columns.items()
        if not (sources == [name] or inference.first_file.format or name in keys.get("columns", ()))
    ]
    return [summary] + [f"Recognised: {', '.join(renamed)}."] * bool(renamed)
