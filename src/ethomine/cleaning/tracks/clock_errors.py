"""Correct or reject fixes whose date is years from the rest of their track."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.rows import RowSet, to_floats
from ethomine.cleaning.staging import external_sort
from ethomine.cleaning.staging.ordering import SERIES, sort_rows
from ethomine.cleaning.tracks import fixes
from ethomine.cleaning.tracks.fixes import Mask
from ethomine.core.geometry import Floats

ISOLATED_DATE = "dated about a year or more from the rest of its track"

DAY = 86_400
ROLLOVER = 1024 * 7 * DAY
"""GPS broadcasts the week in 10 bits, so a receiver can be wrong by this many seconds."""
ROLLOVER_MARGIN = 30 * DAY
MIN_GAP, MIN_RESET_GAP = 330 * DAY, 5 * 365 * DAY
MAX_ISOLATED_FIXES, MAX_ISOLATED_FRACTION = 5, 0.2
MIN_FIXES, MAX_INTERVAL = 10, 3 * DAY
"""A shorter or sparser series, such as resightings, shows nothing about its clock."""
_LATEST_ROLLED_TIME = 1.4e9
"""Seconds from 1970 to May 2014. Later dates are taken as true, and their twins as too late."""


def correct_dates(rows: RowSet) -> None:
    """Undo GPS week rollovers, and then reject isolated dates. `rows` stay sorted."""
    time, shifts = rows.get_floats("time"), np.zeros(len(rows), np.int64)
    spans = _list_series_with_gaps(rows, time, ROLLOVER / 2)
    # A series of `PARTITION_ROWS` may continue in the next partition, and must stay before it.
    for span in (s for s in spans if s.stop - s.start < external_sort.PARTITION_ROWS):
        shifts[span] = _find_rollover_shifts(time[span])
    if shifts.any():
        rows["time"] = pc.add(rows["time"], pa.array(shifts, pa.duration("s")))
        rows.statistics.counts["rolled_over"] = int(np.count_nonzero(shifts))
        sort_rows(rows, ["point"])
        time = rows.get_floats("time")
    is_isolated = np.zeros(len(rows), bool)
    for span in _list_series_with_gaps(rows, time, MIN_GAP):
        is_isolated[span] = _find_isolated_times(time[span])
    rows.reject(is_isolated, ISOLATED_DATE)


def _list_series_with_gaps(rows: RowSet, time: Floats, min_gap: float) -> list[slice]:
    is_gap = np.append(False, (np.diff(time) > min_gap) & (np.diff(rows[SERIES].to_numpy()) == 0))
    return [
        span
        for span in fixes.iter_flagged_series(rows, is_gap)
        if span.stop - span.start >= MIN_FIXES and np.median(np.diff(time[span])) <= MAX_INTERVAL
    ]


def _find_rollover_shifts(time: Floats) -> np.ndarray:
    """Return the seconds to add to the sorted `time`, where a rollover joins two of its parts."""
    shifts, bounds = np.zeros(len(time), np.int64), np.flatnonzero(np.diff(time) > MIN_RESET_GAP)
    parts = [slice(first, stop) for first, stop in pairwise([0, *bounds + 1, len(time)])]
    for index, early in enumerate(parts):
        for late in parts[index + 1 :]:
            start, end = time[early][[0, -1]] + ROLLOVER
            if max(start - time[late][-1], time[late][0] - end) <= ROLLOVER_MARGIN:
                is_early_wrong = time[early][0] < _LATEST_ROLLED_TIME
                shifts[early if is_early_wrong else late] = ROLLOVER * (2 * is_early_wrong - 1)
    return shifts


def _find_isolated_times(time: Floats) -> Mask:
    """Return the few fixes beyond a long gap, or under a day of them beyond a gap of years."""
    steps = np.diff(time)
    bounds = np.flatnonzero(steps > MIN_GAP) + 1
    firsts, stops = np.append(0, bounds), np.append(bounds, len(time))
    gaps, sizes = np.concatenate([[np.inf], steps[bounds - 1], [np.inf]]), stops - firsts
    is_reset = (np.minimum(gaps[1:], gaps[:-1]) > MIN_RESET_GAP) & (
        time[stops - 1] - time[firsts] < DAY
    )
    is_small = sizes <= MAX_ISOLATED_FRACTION * sizes.max()
    return np.repeat(is_small & ((sizes <= MAX_ISOLATED_FIXES) | is_reset), sizes)


def find_rolled_over_animals(animals: pa.Table) -> list[str]:
    """List the animals whose whole track is 1,024 weeks before the others', with none between."""
    start, end = (to_floats(animals[name]) for name in ("start", "end"))
    is_early = end < start.max() - ROLLOVER * 0.75
    shifted = start + ROLLOVER
    if not is_early.any() or (start[~is_early] < start.max() - ROLLOVER / 4).any():
        return []
    is_match = (shifted > start[~is_early].min() - ROLLOVER_MARGIN) & (shifted < end.max())
    return animals["animal"].filter(is_early & is_match).unique().to_pylist()
