"""Find when readers were not recording, so that those intervals are not mistaken for rest.

A format may state what a file covers, in `ReaderMetadata.recorded_spans`. For other files it is
inferred: if a logger writes one file an hour or a day, then an hour or a day with no file is a gap.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.core.errors import format_name_list
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import find_gaps, unite_intervals
from ethomine.intervals.coverage import TimeSpan
from ethomine.storage.clean_metadata import FileSummary

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
MAX_IDLE_SECONDS = 30 * DAY
"""A longer interval with no read at any reader is a gap."""

_FILE_COUNTER = re.compile(r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d.*|\d+\D*$")


def record_gaps(extents: pd.DataFrame, context: CleaningContext, *, is_dated: bool) -> None:
    """Add the gaps and a remark to the metadata. `extents` has each session's start and end."""
    metadata, statistics = context.metadata, context.statistics
    timezone = metadata.timezone if is_dated else "UTC"
    files = {file.name: file for file in metadata.files}
    empty_files = _group_by_logger(file.name for file in metadata.files if not file.row_count)
    for session, first, last in extents.itertuples():
        coverages = []
        for logger, names in _group_by_logger(statistics.session_files[session]).items():
            names = sorted(names + empty_files[logger])
            spans = (span for name in names for span in context.recorded_spans.get(name, ()))
            stated = [[_parse_iso_time(text, timezone) for text in span] for span in spans]
            coverages.append(stated or _infer_coverage([files[name] for name in names], timezone))
        if all(coverages):
            coverages.append([span for coverage in coverages for span in coverage])
        days = [(day * DAY, (day + 1) * DAY) for day in statistics.daily_read_counts[session]]
        gaps = np.concatenate([*map(find_gaps, coverages), find_gaps(days, MAX_IDLE_SECONDS)])
        for start, end in unite_intervals(gaps).tolist():
            if first < end and start < last:
                metadata.gaps.append(TimeSpan(session=session, start=start, end=end))

    def describe_gap(start: float, end: float) -> str:
        time = f"{pd.Timestamp(start, unit='s', tz=timezone):%Y-%m-%d %H:%M}" if is_dated else ""
        return f"{format_duration(round(end - start))} from {time or f'{start:g} s'}"

    if distinct := sorted({(gap.start, gap.end) for gap in metadata.gaps}):
        examples = format_name_list([describe_gap(*gap) for gap in distinct], 4)
        remark = f"The recording has gaps, which are left out of the observed time: {examples}."
        metadata.remarks.append(remark)


def _parse_iso_time(text: str, timezone: str) -> float:
    if (time := pd.Timestamp(text)).tz is None:
        time = time.tz_localize(timezone, ambiguous=True, nonexistent="shift_forward")
    return time.timestamp()


def _group_by_logger(names: Iterable[str]) -> dict[str, list[str]]:
    """Group file `names` that differ only from their date or last number onwards.

    >>> list(_group_by_logger(["board1/COM3_20140616_120000.txt", "board2/hour_17.csv"]))
    ['board1/COM3_', 'board2/hour_']
    """
    groups = defaultdict(list)
    for name in names:
        directory, slash, base_name = name.rpartition("/")
        groups[directory + slash + _FILE_COUNTER.sub("", base_name, count=1)].append(name)
    return groups


def _infer_coverage(files: Sequence[FileSummary], timezone: str) -> list[list[float]]:
    """Return the intervals that one logger's `files` cover, if they are hourly or daily."""
    is_empty = np.array([file.start is None for file in files])
    if len(indices := np.flatnonzero(~is_empty)) < 3:
        return []
    start, end = np.array([(file.start, file.end) for file in files if file.start is not None]).T
    start = np.where(end - start > YEAR, end, start)  # The clock was reset inside the file.
    order = np.argsort(start, kind="stable")
    start, end, empty_counts = start[order], end[order], np.cumsum(is_empty)[indices[order]]
    local = pd.to_datetime(start, unit="s", utc=True).tz_convert(timezone).tz_localize(None)
    wall_clock = local.to_numpy("datetime64[s]").astype(np.int64)
    for period in (HOUR, DAY):
        opened = np.floor(start) - wall_clock % period
        steps = np.rint(np.diff(opened) / period) - np.abs(np.diff(empty_counts))
        if np.mean(end - opened < 1.1 * period) >= 0.8 and np.mean(steps == 1) >= 0.5:
            closed = np.maximum(opened + period, end)
            closed[:-1] = np.where(steps <= 1, np.maximum(opened[1:], end[:-1]), closed[:-1])
            return np.column_stack([opened, closed]).tolist()
    return []
