"""Time shares, and rates of motifs per unit of observed time, for each cell of a comparison."""

import numba
import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.contrast.comparison import Comparison
from ethomine.analyses.contrast.features.motifs import MotifLevel
from ethomine.analyses.contrast.features.records import BoutRecords
from ethomine.core.geometry import Floats
from ethomine.stats.joint_test import FeatureValues

MIN_OPPORTUNITY = 0.25
"""An occurrence is weighted by the inverse of the fraction of time in which it could have been
seen whole, but by at most the inverse of this."""
SHORT_INTERVAL_QUANTILE = 0.1
EXCESS_DISPERSION = 0.25
"""The minimum variance of a count less its fitted value, relative to that of the count."""
FITTING_ITERATIONS = 20


class RateEstimator:
    """Measures the cells of `comparison`, with each sequence cropped at its limit, if any.

    A motif cannot be seen across a break, so short or broken records would show fewer long ones.
    Each occurrence is therefore divided by the time in which one of its span could have started
    (the Horvitz–Thompson estimator), and spans over `max_span` are not counted in any cell.
    """

    def __init__(
        self, records: BoutRecords, comparison: Comparison, limits: Floats | None = None
    ) -> None:
        self.records, self.comparison, self.limits = records, comparison, limits
        sequence, start, end = records.observed.crop(limits)
        pool = comparison.sequence_pool[sequence]
        order = np.lexsort([end - start, pool])[np.count_nonzero(pool < 0) :]
        self._lengths = (end - start)[order]
        self._cumulative = np.cumulative_sum(self._lengths, include_initial=True)
        self._bounds = np.searchsorted(pool[order], np.arange(len(comparison.pool_cell) + 1))
        self.exposure = comparison.sum_by_pool(sequence, end - start)
        halfway = (self._cumulative[self._bounds[:-1]] + self.exposure / 2)[self.exposure > 0]
        medians = self._lengths[np.searchsorted(self._cumulative, halfway) - 1]
        typical = (
            np.sort(medians)[int(SHORT_INTERVAL_QUANTILE * len(medians))] if len(medians) else 0
        )
        self.max_span = max((1 - MIN_OPPORTUNITY) * typical, records.resolution)
        self._bout_pool = comparison.sequence_pool[records.bouts.sequence]
        if limits is not None:
            self._bout_pool[records.bouts.start >= limits[records.bouts.sequence]] = -1

    def measure_shares(self, level: MotifLevel) -> FeatureValues:
        """Return the fraction of observed time in each of the single bouts of `level`."""
        _, start, end = self.records.bouts.crop(self.limits)
        width, keys = len(level.codes), self._bout_pool[level.first_bout] + 1
        size, durations = (len(self.exposure) + 1) * width, (end - start)[level.first_bout]
        seconds = np.bincount(keys * width + level.motif, durations, size).reshape(-1, width)[1:]
        return self._average_pools(seconds / np.maximum(self.exposure, 1e-300)[:, None], 0)

    def measure_rates(self, level: MotifLevel) -> FeatureValues:
        """Return the rate of each motif. A single bout counts only if its onset was observed."""
        records, first = self.records, level.first_bout
        last = first + level.length - 1
        pool = self._bout_pool[last]
        spans = np.maximum(records.bouts.start[last] - records.bouts.end[first], 0)
        if level.length > 1 or not records.are_events:
            spans += records.resolution
        if level.length == 1 and not records.are_events:
            pool[~np.roll(records.has_successor, 1)[first]] = -1
        pool[spans > self.max_span] = -1
        rates = np.zeros((len(self.exposure), len(level.codes)))
        intervals = self._lengths, self._cumulative, self._bounds
        _add_weighted_occurrences(rates, pool, level.motif, spans, *intervals, MIN_OPPORTUNITY)
        return self._average_pools(rates, 1)

    def _average_pools(self, values: Floats, dispersion: float) -> FeatureValues:
        """Average `values` by cell. A pool that was not observed takes the overall mean."""
        mean = self.exposure @ values / max(self.exposure.sum(), 1e-300)
        values[self.exposure == 0] = mean
        return FeatureValues(
            *self.comparison.average_pools(values, self.exposure), dispersion * mean
        )


@numba.njit(cache=True, nogil=True)
def _add_weighted_occurrences(
    rates: NDArray,
    pools: NDArray,
    motifs: NDArray,
    spans: NDArray,
    lengths: NDArray,
    cumulative: NDArray,
    bounds: NDArray,
    min_opportunity: float,
) -> None:
    """Add 1 / Σ max(length − span, 0), over its pool's sorted `lengths`, for each occurrence."""
    for i, pool in enumerate(pools):
        if pool < 0:
            continue
        first, stop = bounds[pool], bounds[pool + 1]
        low, high = first, stop
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if lengths[middle] < spans[i] else (low, middle)
        opportunity = cumulative[stop] - cumulative[low] - (stop - low) * spans[i]
        floor = min_opportunity * (cumulative[stop] - cumulative[first])
        if floor > 0:
            rates[pool, motifs[i]] += 1 / max(opportunity, floor)


def compute_duration_excess(shares: FeatureValues, rates: FeatureValues) -> FeatureValues:
    """Return the time `shares` in bouts of the overall mean duration, less the `rates` of bouts.

    This is positive where bouts are long. Unlike a mean duration, exposure does not bias it.
    """
    mean_shares, mean_rates = rates.exposure @ shares.values, rates.exposure @ rates.values
    excess = shares.values * mean_rates / np.maximum(mean_shares, 1e-300) - rates.values
    excess[np.abs(excess) < 1e-9 * rates.values] = 0
    return FeatureValues(excess * (mean_shares > 0), rates.exposure)


def compute_transition_excess(rates: FeatureValues, codes: NDArray) -> FeatureValues:
    """Return the `rates` of the transitions `codes`, less those that their two bouts predict.

    The prediction fits log rate = transition + cell × first bout + cell × second bout.
    """
    counts = rates.values * rates.exposure[:, None]
    margins = np.unique(codes, return_inverse=True)[1].reshape(codes.shape).T.copy()
    excess = (counts - _fit_margins(counts, margins, FITTING_ITERATIONS)) / rates.exposure[:, None]
    return FeatureValues(excess, rates.exposure, EXCESS_DISPERSION * rates.min_dispersion)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _fit_margins(counts: NDArray, margins: NDArray, iteration_count: int) -> NDArray:
    """Fit the column sums, and each row's sums by each of `margins`, by proportional scaling."""
    fitted, totals = np.ones_like(counts), counts.sum(axis=0)
    sums = np.empty(margins.max() + 1)
    targets = np.zeros((len(counts), len(margins), len(sums)))
    for row in range(len(counts)):
        for side in range(len(margins)):
            for column in range(len(totals)):
                targets[row, side, margins[side, column]] += counts[row, column]
    for _ in range(iteration_count):
        fitted *= totals / np.maximum(fitted.sum(axis=0), 1e-100)
        for row in range(len(counts)):
            for side in range(len(margins)):
                sums[:] = 1e-100
                for column in range(len(totals)):
                    sums[margins[side, column]] += fitted[row, column]
                for index in range(len(sums)):
                    sums[index] = targets[row, side, index] / sums[index]
                for column in range(len(totals)):
                    fitted[row, column] *= sums[margins[side, column]]
    return fitted
