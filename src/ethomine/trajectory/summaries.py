"""Summary statistics of signals over windows of ticks."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices


class WindowSummary(NamedTuple):
    """Series × windows of each statistic, over the values that are not NaN."""

    valid_count: Floats
    mean: Floats
    sd: Floats
    min: Floats
    max: Floats


def summarise_windows(values: ArrayLike, first: ArrayLike, stop: ArrayLike) -> WindowSummary:
    """Summarise series × ticks of `values` over the windows ``first[i]:stop[i]``.

    Windows may overlap or extend past the ends. Each is summed independently, so its result is
    bit-identical however the ticks are batched.

    >>> summarise_windows([[1, 3, np.nan, 5]], first=[0, 2], stop=[2, 9]).mean.tolist()
    [[2.0, 5.0]]
    """
    series = np.ascontiguousarray(values, np.float64)
    first, stop = np.asarray(first, np.int64), np.asarray(stop, np.int64)
    return WindowSummary(*_compute_statistics(series, first, stop))


@numba.njit(cache=True, nogil=True)
def _compute_statistics(values: Floats, first: Indices, stop: Indices) -> Floats:
    """Sum deviations from each window's first value, so that a constant has an sd of exactly 0."""
    result = np.full((5, len(values), len(first)), np.nan)
    for series in range(len(values)):
        for window in range(len(first)):
            count, total, squares = 0, 0.0, 0.0
            origin, low, high = 0.0, np.inf, -np.inf
            for value in values[series, max(first[window], 0) : max(stop[window], 0)]:
                if not np.isnan(value):
                    if count == 0:
                        origin = value
                    count += 1
                    total += value - origin
                    squares += (value - origin) ** 2
                    low, high = min(low, value), max(high, value)
            result[0, series, window] = count
            if count:
                result[1, series, window] = origin + total / count
                result[2, series, window] = np.sqrt(max(squares / count - (total / count) ** 2, 0))
                result[3, series, window] = low
                result[4, series, window] = high
    return result


def pool_windows(
    summary: WindowSummary, first: ArrayLike, stop: ArrayLike
) -> tuple[Floats, Floats]:
    """Return the pooled mean and sd of the windows ``first[i]:stop[i]``, weighted equally."""
    between = summarise_windows(summary.mean, first, stop)
    within = summarise_windows(summary.sd**2, first, stop)
    return between.mean, np.sqrt(between.sd**2 + within.mean)
