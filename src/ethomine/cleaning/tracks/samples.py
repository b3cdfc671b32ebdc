"""Give every sample of a sensor its own time: expand bursts, and space repeated timestamps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import values
from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.rows import FILE, LINE, RowSet, combine_chunks, to_floats
from ethomine.cleaning.staging.ordering import SERIES, find_repeated_rows, sort_rows
from ethomine.cleaning.statistics import InvalidCell
from ethomine.cleaning.timestamps.parsing import detect_time_unit
from ethomine.cleaning.tracks import fixes
from ethomine.core.errors import ErrorCode
from ethomine.core.geometry import Floats
from ethomine.readers.tracking import movebank

INVALID_BURST = "the burst does not hold a number for each axis of each sample"
MERGED_SAMPLE = "a sample that was joined to the fix of the same time"
MIN_REPEAT_FRACTION = 0.25
"""A series has a coarse clock if more than this fraction of its rows repeat a time."""
MAX_DISORDER = 0.1
"""The fraction of a coarse clock's ticks whose rows may be out of order in their file."""


def _shift_times(rows: RowSet, seconds: Floats) -> None:
    micros = pa.array(np.rint(seconds * 1e6).astype(np.int64), pa.duration("us"))
    rows["time"] = pc.add(rows["time"], micros if rows.is_dated else pa.array(seconds))


def _parse_floats(cells: pa.Array) -> Floats:
    return to_floats(values.parse_numbers(cells, ",")[0])


def expand_bursts(rows: RowSet, default_rate: float | None) -> None:
    """Replace each row that holds a Movebank acceleration burst by one row for each sample.

    A burst lists the samples in order, each with a value for every axis. It starts at `time`.
    """
    for burst in movebank.BURST_COLUMNS:
        if burst.samples in rows:
            if (text := values.to_text(rows[burst.samples])).null_count < len(rows):
                rows[burst.samples] = pc.if_else(pc.equal(text, "NA"), None, text)
                _expand_column(rows, burst, default_rate)
            rows.drop_columns(burst.samples)
    for burst in movebank.BURST_COLUMNS:
        if any(f"{burst.prefix}_{axis}" in rows for axis in "xyz"):
            rows.drop_columns(burst.axes)


def _expand_column(rows: RowSet, burst: movebank.BurstColumns, default_rate: float | None) -> None:
    cells = pc.utf8_split_whitespace(rows[burst.samples])
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    numbers, axes = _parse_floats(cells.flatten()), pa.repeat("XYZ", len(rows))
    if burst.axes in rows:
        axes = pc.coalesce(pc.ascii_upper(values.to_text(rows[burst.axes])), axes)
    axis_counts = pc.utf8_length(axes).to_numpy()
    rates = np.full(len(rows), default_rate or np.nan)
    if burst.rate in rows:
        rates = np.where((stated := _parse_floats(rows[burst.rate])) > 0, stated, rates)
    if (is_unrated := (lengths > 0) & np.isnan(rates)).any():
        message = f"the burst has no {burst.rate}. Set `rate` to the samples per second of an axis."
        raise rows.create_error(is_unrated.argmax(), message, ErrorCode.INVALID_STUDY, key="rate")
    is_invalid = (lengths % axis_counts > 0) | ~np.asarray(
        pc.match_substring_regex(axes, "^[XYZ]+$")
    )
    is_invalid[np.repeat(np.arange(len(rows)), lengths)[np.isnan(numbers)]] = True
    is_invalid &= lengths > 0
    for row in np.flatnonzero(is_invalid).tolist():
        file, line = rows.locate_row(row)
        fix = f"Check that {burst.axes} names the axes, such as XYZ."
        rows.statistics.first_failures.setdefault(file, InvalidCell(file, line, INVALID_BURST, fix))
        rows.statistics.failure_counts[file] += 1
    is_burst = (lengths > 0) & ~is_invalid
    counts = np.where(is_burst, lengths // axis_counts, 1)
    parents = np.repeat(np.arange(len(rows)), counts)
    ranks = np.arange(len(parents)) - (np.cumsum(counts) - counts)[parents]
    offsets = (np.cumsum(lengths) - lengths)[parents] + ranks * axis_counts[parents]
    for file_index, count in enumerate(np.bincount(rows[FILE].to_numpy(), counts - 1)):
        rows.statistics.added_rows[rows.file_names[file_index]] += int(count)
    rows.statistics.counts.update(bursts=int(is_burst.sum()), samples=int(counts[is_burst].sum()))
    rows.drop_columns(burst.samples, burst.rate)
    rows.table = rows.table.take(parents)
    _shift_times(rows, np.where(is_burst[parents], ranks / rates[parents], 0))
    for axis in "xyz":
        index = np.where(is_burst, pc.find_substring(axes, axis.upper()).to_numpy(), -1)[parents]
        if (index >= 0).any():
            name = f"{burst.prefix}_{axis}"
            others = _parse_floats(rows[name]) if name in rows else np.nan
            rows[name] = np.where(index >= 0, numbers.take(offsets + index, mode="clip"), others)
    for name in filter(rows.__contains__, fixes.GEOGRAPHIC):  # A fix is of the burst's start.
        rows[name] = pc.if_else(ranks > 0, None, rows[name])
    rows.reject(is_invalid[parents], INVALID_BURST)


def respace_samples(rows: RowSet, context: CleaningContext) -> None:
    """Space the samples that share a coarse timestamp at their rate. `rows` stay sorted.

    Where GPS fixes and acceleration samples are in separate rows, only the samples are spaced.
    """
    is_repeat, source = find_repeated_rows(rows, [SERIES, "time"]), context.metadata.source_columns
    is_framed = detect_time_unit(source.get("time", [""])[0]) == "frames"
    if "point" in rows or is_framed or not is_repeat.any():
        return
    time, offsets = rows.get_floats("time"), np.zeros(len(rows))
    is_sample = fixes.find_rows_with_values(rows, fixes.list_acceleration_columns(rows))
    for span in fixes.iter_flagged_series(rows, is_repeat, MIN_REPEAT_FRACTION):
        indices = np.arange(span.start, span.stop)
        indices = indices[is_sample[span]] if is_sample[span].any() else indices
        series = RowSet(rows.table.take(indices), rows.file_names)
        if (result := _compute_offsets(series, time[indices], context)) is not None:
            offsets[indices] = result
            rows.statistics.counts["respaced"] += len(indices)
    if offsets.any():
        _shift_times(rows, offsets)
        sort_rows(rows, ())


def _compute_offsets(rows: RowSet, time: Floats, context: CleaningContext) -> Floats | None:
    """Return the seconds from each row's timestamp to its sample, or None for duplicates."""
    starts = np.flatnonzero(np.diff(time, prepend=np.nan) != 0)
    sizes, axes = np.diff(starts, append=len(time)), fixes.find_position_columns(rows)
    is_accelerometer = fixes.may_be_accelerometer(rows) or fixes.list_acceleration_columns(rows)
    is_sensor = not axes or bool(is_accelerometer or rows[axes[0]].null_count)
    names = fixes.list_reading_columns(rows) if is_sensor or not axes else axes
    new_count = np.count_nonzero(~find_repeated_rows(rows, ["time", *names])) - len(starts)
    direction = _find_file_direction(rows, starts, sizes)
    if not direction or new_count <= MAX_DISORDER * (len(time) - len(starts)):
        return None
    if not is_sensor and not _is_one_path(fixes.extract_points(rows, np.arange(len(rows))), starts):
        return None
    gaps, ticks = np.diff(time[starts], append=np.inf), np.repeat(np.arange(len(starts)), sizes)
    tick = float(np.quantile(gaps, 0.25, method="lower"))
    is_minute = tick == 60 and not (time % 60).any() and not is_accelerometer
    rates = np.full(len(starts), context.dataset.rate or np.nan)
    for name in filter(rows.__contains__, (burst.rate for burst in movebank.BURST_COLUMNS)):
        rates = np.where((stated := _parse_floats(rows[name].take(starts))) > 0, stated, rates)
    delays = np.zeros(len(starts))
    if not np.isnan(rates).any():
        intervals = np.minimum(1 / rates, gaps / sizes)
    elif tick <= 1.001 or is_minute:
        # A run's first and last tick may be incomplete. The first is aligned with its tick's end.
        is_first, is_last = np.append(True, gaps[:-1] > 1.5 * tick), gaps > 1.5 * tick
        full_sizes = np.where(is_first | is_last, np.maximum(sizes, np.median(sizes[ticks])), sizes)
        intervals = np.minimum(tick, gaps) / full_sizes
        delays = (full_sizes - sizes) * intervals * (is_first & ~is_last)
    elif is_sensor:
        raise rows.create_error(
            starts[sizes.argmax()],
            f"a burst of {sizes.max():,} samples shares one timestamp, and the file does not state "
            "their rate. Set `rate` to the samples per second.",
            ErrorCode.MISSING_SAMPLE_RATE,
            key="rate",
            candidates=[int(sizes.max())],
        )
    else:
        return None
    ranks = np.arange(len(time)) - starts[ticks]
    return delays[ticks] + intervals[ticks] * (ranks if direction > 0 else sizes[ticks] - 1 - ranks)


def _find_file_direction(rows: RowSet, starts: np.ndarray, sizes: np.ndarray) -> int:
    """Return 1 if the files list the ticks in order, -1 if in reverse, and 0 if they overlap."""
    files, lines, lasts = rows[FILE].to_numpy(), rows[LINE].to_numpy(), starts + sizes - 1
    if (files[starts] != files[lasts]).mean() > MAX_DISORDER:
        return 0
    is_new_file = files[starts[1:]] != files[lasts[:-1]]
    orders = {1: lines[starts[1:]] > lines[lasts[:-1]], -1: lines[lasts[1:]] < lines[starts[:-1]]}
    limit = MAX_DISORDER * len(is_new_file)
    return next(
        (key for key, is_next in orders.items() if (~is_next & ~is_new_file).sum() <= limit), 0
    )


def _is_one_path(points: Floats, starts: np.ndarray) -> bool:
    """Test if `points` move as far from tick to tick as within one, unlike alternating animals."""
    if len(starts) < 2:
        return False
    within = np.delete(fixes.compute_step_lengths(points), starts[1:] - 1)
    return bool(np.median(within) <= 1.5 * np.median(fixes.compute_step_lengths(points[starts])))


def merge_samples(rows: RowSet, axis: str) -> None:
    """Move an acceleration sample into the fix of the same time. `axis` is a position column."""
    if not rows.table[axis].null_count or not (names := fixes.list_acceleration_columns(rows)):
        return
    is_located = fixes.find_rows_with_values(rows, [axis])
    has_sample = fixes.find_rows_with_values(rows, names)
    is_fix, is_sample = is_located & ~has_sample, has_sample & ~is_located
    is_repeat, sources = find_repeated_rows(rows, [SERIES, "time"])[1:], np.arange(len(rows))
    sources[1:] -= is_repeat & is_fix[1:] & is_sample[:-1]
    sources[:-1] += (
        is_repeat & is_fix[:-1] & is_sample[1:] & (sources[:-1] == np.arange(len(rows) - 1))
    )
    for name in names:
        rows[name] = combine_chunks(rows.table[name]).take(sources)
    is_merged = np.zeros(len(rows), bool)
    is_merged[sources[sources != np.arange(len(rows))]] = True
    rows.reject(is_merged, MERGED_SAMPLE)
