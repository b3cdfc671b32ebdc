"""Convert labels with one row a frame to bouts.

The label is either a value of one column, or a 1 in the behaviour's own column. Frames are counted
from the first row, unless a column holds their numbers or times.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import detection, values
from ethomine.cleaning.columns.words import is_animal_name
from ethomine.cleaning.kinds.base import ColumnSpec
from ethomine.cleaning.rows import rank_groups, to_floats
from ethomine.cleaning.timestamps.clocks import detect_clock_notation
from ethomine.cleaning.timestamps.parsing import TimeParser, detect_time_style
from ethomine.config.dataset import Dataset
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.intervals.sampling import estimate_sampling_interval
from ethomine.readers.annotation.boris import ONE_BEHAVIOUR
from ethomine.readers.source import RawBatch, ReaderMetadata, normalise_name
from ethomine.readers.tabular.cells import SKIP

FILLS_TIME = "_fills_time"
"""The column that flags bouts made from frames. One with no behaviour is observed time too."""
UNLABELLED_FRAME = "the frame has no label"

_MAX_FRAME_SECONDS = 0.5
"""Rows of one label column that are further apart are separate events, such as scan samples."""
_MIN_FRAME_COUNT, _MAX_LABEL_COUNT = 20, 500
_PRESENT, _ABSENT = ["1", "1.0", "true", "yes"], ["0", "0.0", "false", "no"]
_MISSING = ["", "na", "nan", "-1", "-1.0"]
_SERIES_COLUMNS = ("session", "animal", "tag", "rater")
_FRAME_INDEX = re.compile(r"frames?(no|num|number|id|index)?|index|unnamed0")


@dataclass(frozen=True)
class _FrameLayout:
    """The columns of a table of frames. There is either a `label` column or `indicators`."""

    time: str | None
    label: str | None
    indicators: list[str]
    series: list[str]
    partner: list[str]


def convert_frame_labels(
    batches: Iterator[RawBatch], dataset: Dataset, specs: Mapping[str, ColumnSpec], stem: str
) -> Iterator[RawBatch]:
    """Yield one file's `batches` as bouts if their rows are frames, and otherwise unchanged.

    `specs` are the standard columns. `stem` names the file, which is the session by default.
    """
    for first in batches:
        if len(first.table):
            break
        yield first
    else:
        return
    if (layout := _detect_layout(first, dataset, specs)) is None:
        yield from chain([first], batches)
        return
    parts = [first, *batches]
    filled = [part for part in parts if len(part.table)]
    frames = replace(
        first,
        table=pa.concat_tables(part.table for part in filled),
        lines=np.concatenate([part.lines for part in filled]),
        rejected={line: reason for part in parts for line, reason in part.rejected.items()},
    )
    bouts = _merge_frames(frames, layout, dataset)
    table, placeholders = bouts.table, dataset.from_name or ""
    has_session = _find_column("session", table, dataset, specs) or "session" in dataset.columns
    if "session" in dataset.columns.get("session", ()):
        has_session = "session" in map(normalise_name, table.column_names)
    if not (has_session or "{session}" in placeholders):
        table = table.append_column("session", pa.repeat(stem, len(table)))
    yield replace(bouts, table=table)


def _find_column(
    name: str, table: pa.Table, dataset: Dataset, specs: Mapping[str, ColumnSpec]
) -> str | None:
    """Return the column of `table` that the study or a synonym makes the standard column `name`."""
    lookup = {normalise_name(column): column for column in reversed(table.column_names)}
    candidates = dataset.columns.get(name) or [name, *specs[name].names]
    keys = (normalise_name(candidate) for candidate in candidates if candidate != SKIP)
    return next((lookup[key] for key in keys if key in lookup), None)


def _match_cells(column: pa.ChunkedArray, texts: list[str]) -> np.ndarray:
    cells = pc.utf8_lower(values.to_text(column)).fill_null("")
    return np.asarray(pc.is_in(cells, pa.array(texts)))


def _detect_layout(
    batch: RawBatch, dataset: Dataset, specs: Mapping[str, ColumnSpec]
) -> _FrameLayout | None:
    table = batch.table
    found = {name: _find_column(name, table, dataset, specs) for name in specs}
    is_unresolved = any(not found[name] for name in {"time", "behaviour"} & dataset.columns.keys())
    joined = {name: sources for name, sources in dataset.columns.items() if len(sources) > 1}
    is_joined = bool(joined.keys() - set(_SERIES_COLUMNS))
    has_ends = any(found[name] for name in ("end", "duration", "marker", "response", "parent"))
    if has_ends or is_unresolved or is_joined or "{time}" in (dataset.from_name or ""):
        return None
    indexes = (name for name in table.column_names if _FRAME_INDEX.fullmatch(normalise_name(name)))
    time, label = found["time"] or next(indexes, None), found["behaviour"]
    has_dates = not set(specs["time"].dates).isdisjoint(map(str.lower, table.column_names))
    if has_dates and (not time or detect_clock_notation(table[time], time)[1]):
        return None
    others = [name for name in table.column_names if name not in {time, *found.values()}]
    binary = [*_PRESENT, *_ABSENT, *_MISSING]
    indicators = [
        name
        for name in ([] if label else others)
        if _match_cells(table[name][:100], binary).all()
        and _match_cells(table[name], binary).all()
        and not _match_cells(table[name], _MISSING).all()
    ]
    series = [column for name in _SERIES_COLUMNS if (column := found[name])]
    parts = {normalise_name(part) for sources in joined.values() for part in sources}
    series += [name for name in others if normalise_name(name) in parts or is_animal_name(name)]
    layout = _FrameLayout(
        time, label, indicators, series, [found["partner"]] if found["partner"] else []
    )
    if time is None:
        return _complete_untimed_layout(layout, table, others, dataset)
    if not (label or indicators) or (label and len(table) < _MIN_FRAME_COUNT):
        return None
    try:
        times, is_frame_number = _parse_times(batch, layout, dataset)
    except EthomineError:
        return None  # The error is raised again when the rows are read as events.
    series += _find_restarting_columns(table, times, series, sorted({*others} - {*indicators}))
    groups = rank_groups(table, series)[0] if series else np.zeros(len(table))
    steps = pd.Series(times).groupby(groups).diff().dropna().to_numpy()
    step = estimate_sampling_interval(steps)
    if step is None or np.mean(np.abs(steps / step - 1) < 0.1) < 0.9:
        return None
    is_fast = step == 1 if is_frame_number else step <= _MAX_FRAME_SECONDS
    if label:
        labels = pd.Series(rank_groups(table, [label])[0])
        is_fast = is_fast and (labels.groupby(groups).diff() == 0).mean() >= 0.5
    return layout if is_fast or indicators else None


def _find_restarting_columns(
    table: pa.Table, times: np.ndarray, series: list[str], others: list[str]
) -> list[str]:
    """Return the column of `others` with fewest values that gives each frame a single row."""

    def has_repeats(names: list[str]) -> bool:
        frames = pd.DataFrame({"series": rank_groups(table, names)[0], "time": times})
        return bool(frames.duplicated().mean() > 0.05)

    if not has_repeats(series):
        return []
    names = sorted(others, key=lambda name: len(table[name].unique()))
    names = [name for name in names if len(table[name].unique()) * _MIN_FRAME_COUNT <= len(table)]
    return [name for name in names if not has_repeats([*series, name])][:1]


def _is_ascending(column: pa.ChunkedArray) -> bool:
    """Test if `column` mostly rises, as times in a column with an unknown name would."""
    steps = np.diff(to_floats(values.parse_numbers(column[:1000], ".")[0]))
    return bool((steps > 0).sum() > 10 * (steps < 0).sum() + len(steps) / 5)


def _complete_untimed_layout(
    layout: _FrameLayout, table: pa.Table, others: list[str], dataset: Dataset
) -> _FrameLayout | None:
    """Accept a table with no time column if its labels come in runs, or `rate` is set."""
    if any(_is_ascending(table[name]) for name in others if name not in layout.indicators):
        return None
    if layout.indicators:
        is_plain = len(layout.indicators) == len(others)
        return layout if is_plain or dataset.rate else None
    candidates = []
    for name in [layout.label] if layout.label else others:
        codes = rank_groups(table, [name])[0]
        has_runs = len(table) >= _MIN_FRAME_COUNT and np.mean(np.diff(codes) == 0) >= 0.5
        if (has_runs or (dataset.rate and layout.label)) and codes.max() < _MAX_LABEL_COUNT:
            candidates.append((-int(codes.max()), name))
    names = [name for _, name in sorted(candidates)]
    # A column that changes in nearly every row may be a time with an unknown name.
    unexplained = (name for name in others if name not in names)
    may_have_time = any(len(table[name].unique()) * 2 > len(table) for name in unexplained)
    if not names or (may_have_time and not dataset.rate):
        return None
    if len(names) > 1:
        raise EthomineError(
            f"each row seems to be a frame, and {format_name_list(names)} could each hold its "
            f"label. Choose one with `columns: {{behaviour: {names[0]}}}`.",
            ErrorCode.AMBIGUOUS_LABEL_COLUMN,
            key="columns",
            candidates=[{"behaviour": name} for name in names],
        )
    return replace(layout, label=names[0])


def _parse_times(batch: RawBatch, layout: _FrameLayout, dataset: Dataset) -> tuple[Floats, bool]:
    """Return each row's frame number or seconds, and whether they are frame numbers."""
    if layout.time is None:
        # A blank line is an unlabelled frame in a table with one column.
        if not layout.series:
            return (batch.lines - batch.lines[0]).astype(float), True
        groups = rank_groups(batch.table, layout.series)[0]
        return pd.Series(groups).groupby(groups).cumcount().to_numpy(float), True
    column, name = batch.table[layout.time], detection.to_snake_case(layout.time)
    style = detect_time_style(column, name, dataset.date_format) or "seconds"
    if style == "frames" or _FRAME_INDEX.fullmatch(normalise_name(name)):
        return to_floats(values.parse_numbers(column, batch.decimal)[0]), True
    parser = TimeParser(dataset.date_format, decimal=batch.decimal)
    return to_floats(parser.parse_column(column, style).column), False


def _encode_labels(
    table: pa.Table, layout: _FrameLayout
) -> tuple[list[tuple[np.ndarray, list[str | None]]], np.ndarray]:
    """Return layers of codes (-1 for none) with their names, and which frames are labelled."""
    if layout.label:
        encoded = values.encode_text(table[layout.label])
        is_labelled = ~_match_cells(table[layout.label], _MISSING)
        codes = np.where(is_labelled, encoded.indices.fill_null(0).to_numpy(), -1)
        return [(codes, encoded.dictionary.to_pylist())], is_labelled
    for name in layout.indicators:
        if not (is_valid := _match_cells(table[name], [*_PRESENT, *_ABSENT, *_MISSING])).all():
            value = table[name][int(is_valid.argmin())]
            message = f"the column {name} marks frames with 0 or 1, but also holds {value}."
            raise EthomineError(message, ErrorCode.INVALID_INPUT)
    present = np.array([_match_cells(table[name], _PRESENT) for name in layout.indicators])
    absent = np.array([_match_cells(table[name], _ABSENT) for name in layout.indicators])
    is_labelled = (present | absent).any(axis=0)
    masks = [*present, is_labelled & ~present.any(axis=0)]
    names = [*layout.indicators, None]
    return [(mask - 1, [name]) for mask, name in zip(masks, names, strict=True)], is_labelled


def _merge_frames(frames: RawBatch, layout: _FrameLayout, dataset: Dataset) -> RawBatch:
    """Return a row for each run of consecutive frames with one label."""
    times, is_frame_number = _parse_times(frames, layout, dataset)
    if is_frame_number and dataset.rate is None:
        message = "each row is a frame, with no time. Set `rate` to the frames per second."
        raise EthomineError(message, ErrorCode.MISSING_FRAME_RATE, key="rate")
    frames, times = frames.filter_rows(~np.isnan(times), "no time"), times[~np.isnan(times)]
    groups = rank_groups(frames.table, layout.series)[0] if layout.series else np.zeros(len(times))
    order = np.lexsort([times, groups])
    table, lines, times = frames.table.take(order), frames.lines[order], times[order]
    steps = np.where(np.diff(groups[order]) == 0, np.diff(times), np.nan)
    step = estimate_sampling_interval(steps) or 1.0
    is_next = steps < 1.5 * step
    ends = np.where(np.append(is_next, False), np.roll(times, -1), times + step)
    if layout.partner:
        is_next &= np.diff(rank_groups(table, layout.partner)[0]) == 0
    layers, is_labelled = _encode_labels(table, layout)
    first_rows, last_rows, behaviours = [], [], []
    for codes, names in layers:
        is_first = np.append(True, ~is_next | (np.diff(codes) != 0))
        first_rows.append(np.flatnonzero(is_first & (codes >= 0)))
        last_rows.append(np.flatnonzero(np.roll(is_first, -1) & (codes >= 0)))
        behaviours += [names[code] for code in codes[first_rows[-1]]]
    first, last = np.concatenate(first_rows), np.concatenate(last_rows)
    columns = {layout.label or "behaviour": pa.array(behaviours, pa.string())}
    if is_frame_number:
        name = layout.time if layout.time and "time" in dataset.columns else "start_frame"
        columns |= {name: pa.array(times[first]), "end_frame": pa.array(ends[last])}
    else:
        columns[str(layout.time)] = table[layout.time].take(first)
        columns["duration_s"] = pa.array(np.round(ends[last] - times[first], 6))
    consumed = {layout.time, layout.label, *layout.indicators, *columns}
    for name in table.column_names:  # A value that changes within a bout does not describe it.
        if name not in consumed:
            changes = np.cumsum(np.diff(rank_groups(table, [name])[0], prepend=0) != 0)
            if (changes[first] == changes[last]).all():
                columns[name.lstrip("_")] = table[name].take(first)
    columns[FILLS_TIME] = pa.repeat(True, len(first))
    if layout.indicators:
        columns[ONE_BEHAVIOUR] = columns[FILLS_TIME]
    source = layout.label or format_name_list(layout.indicators)
    remark = f"Rows are frames, labelled in {source}. Each run of one label was read as a bout."
    rejected = {**frames.rejected, **dict.fromkeys(lines[~is_labelled].tolist(), UNLABELLED_FRAME)}
    metadata = ReaderMetadata(remarks=[remark])
    return RawBatch(pa.table(columns), lines[first], metadata, rejected, frames.decimal)
