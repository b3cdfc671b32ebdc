"""Resample ranges of fixes, each from its own first fix, and restart after every long gap."""

import numpy as np

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, expand_ranges, split_ranges
from ethomine.trajectory.grid import TICK_TOLERANCE, interpolate_series


class TickRuns:
    """Ticks `step` seconds apart over the fixes ``first[i]:stop[i]``, each range sorted by `time`.

    A gap of over `max_gap` seconds ends a run of ticks and holds none. So, unlike a `TrackGrid`,
    this takes no memory for unrecorded time. `max_gap` may have a value for each pair of
    consecutive fixes.

    Attributes
    ----------
    time, range_index, row
        For each tick: its seconds, its range of fixes, and the fix at or before it.
    is_run_start, is_run_end, is_interpolated
        Whether each tick is the first of its run, is the last, and lies between two fixes.
    """

    def __init__(
        self, time: Floats, first: Indices, stop: Indices, step: float, max_gap: float | Floats
    ) -> None:
        gaps = np.flatnonzero(np.diff(time) > max_gap + TICK_TOLERANCE * step) + 1
        first, stop, range_index = split_ranges(first, stop, gaps)
        self._fix_ticks = fix_ticks = (time - time[0]) / step
        tick_counts = (fix_ticks[stop - 1] - fix_ticks[first] + TICK_TOLERANCE).astype(np.int64) + 1
        self._series = np.ones(len(time), bool), first, stop, fix_ticks[first], tick_counts
        tick, run = expand_ranges(np.zeros_like(tick_counts), tick_counts)
        self.step, self.range_index = step, range_index[run]
        self.time = time[first][run] + tick * step
        self.is_run_start = tick == 0
        self.is_run_end = np.roll(self.is_run_start, -1)
        fractional_row = self.interpolate_columns(np.arange(len(time), dtype=float)[:, None])[0]
        self.row = fractional_row.astype(np.int64)
        self.is_interpolated = fractional_row > self.row

    def interpolate_columns(self, values: Floats) -> Floats:
        """Return columns × ticks from fixes × columns of `values`. NaN propagates."""
        values = np.require(values, np.float64, ["C", "W"])  # Reuse one compiled signature.
        return interpolate_series(self._fix_ticks, values, *self._series, np.inf)

    def resample_column(self, column: Floats) -> Floats:
        """Return the mean of `column` over each step with several fixes, or else interpolate it."""
        values = self.interpolate_columns(column[:, None])[0]
        first = self.row + self.is_interpolated
        stop = np.where(self.is_run_end, first, np.roll(first, -1))
        if (dense_steps := np.flatnonzero(stop - first > 1)).size:
            rows, step_index = expand_ranges(first[dense_steps], stop[dense_steps])
            is_valid = ~np.isnan(column[rows])
            rows, step_index = rows[is_valid], step_index[is_valid]
            totals = np.bincount(step_index, column[rows], len(dense_steps))
            with np.errstate(invalid="ignore"):
                values[dense_steps] = totals / np.bincount(step_index, minlength=len(dense_steps))
        return values
