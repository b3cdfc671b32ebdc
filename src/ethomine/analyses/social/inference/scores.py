"""Standardise each pair against a null distribution, and compute family-wise p-values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

MIN_COHESION_PAIRS = 10
MIN_DISPERSION = 1.15
"""A margin for the null models, whose segments and groups are only nearly exchangeable."""
MAX_SQUARED_DIFFERENCE = 16
"""Limits the influence of one pair on the dispersion."""
_PILOT_PAIRS = 200
_QUARTILE_Z = 0.6745
_TIE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class PairNull:
    """The null distribution of the pairs that can meet under a null model.

    Attributes
    ----------
    pairs
        Each pair's index in the flattened animals × animals matrix.
    observed, mean, variance
        2 × pairs: the statistic and its null moments in each half of the record.
    expected
        The estimate of the statistic for independent animals that is reported.
    maxima
        The highest `compute_scores` of each permutation.
    totals
        The sum over pairs in each permutation, or None if the null model fixes that sum.
    """

    pairs: Indices
    observed: Floats
    mean: Floats
    variance: Floats
    expected: Floats
    maxima: Floats
    totals: Floats | None


class PairScores(NamedTuple):
    """The flattened animals × animals results of one group. Untestable pairs score -inf.

    Attributes
    ----------
    habit_score
        The excess over the null model.
    score
        The excess that remains after the excess common to the whole group is removed.
    total_p_value
        The p-value of the sum over all pairs.
    """

    expected: Floats
    habit_score: Floats
    score: Floats
    maxima: Floats
    total_p_value: float


def compute_scores(values: NDArray, mean: NDArray, variance: NDArray) -> NDArray:
    """Return z-scores on the 2/3-power scale, on which rare and common pairs have similar tails."""
    return 1.5 * mean / np.sqrt(variance) * (np.cbrt(np.maximum(values, 0) / mean) ** 2 - 1)


def find_max_scores(values: NDArray, mean: NDArray, variance: NDArray) -> NDArray:
    """Return the maximum of `compute_scores` over the first axis.

    A score never exceeds the plain z-score. So only the values whose z-score reaches the score of
    some other value need to be transformed.
    """
    z = (values - mean) / np.sqrt(variance)
    step = max(1, len(z) // _PILOT_PAIRS)
    floor = compute_scores(values[::step], mean[::step], variance[::step]).max(0, initial=-np.inf)
    index = np.nonzero(z > floor)
    moments = (np.broadcast_to(each, z.shape)[index] for each in (mean, variance))
    maxima = np.atleast_1d(floor)
    np.maximum.at(
        maxima, index[1] if z.ndim > 1 else 0 * index[0], compute_scores(values[index], *moments)
    )
    return maxima.reshape(np.shape(floor))


def compute_p_values(values: NDArray | float, null_values: NDArray) -> Floats:
    """Return the share of `null_values`, plus the observation itself, that reach each value."""
    threshold = values - _TIE_TOLERANCE * np.minimum(np.abs(values), 0.01) - 1e-12
    smaller_count = np.searchsorted(np.sort(null_values), threshold)
    return (1 + len(null_values) - smaller_count) / (len(null_values) + 1)


def compute_family_p_values(scores: Floats, maxima: Floats) -> Floats:
    """Return the family-wise p-value of each of `scores`, which is 1 if there is no excess."""
    return np.where(scores > 0, compute_p_values(scores, maxima), 1.0)


def estimate_dispersion(null: PairNull) -> float:
    """Return the factor by which serial dependence inflates the null variance.

    A lasting association raises both halves of the record in proportion, and cancels in their
    difference. The mean square of that difference over pairs therefore measures noise alone. One
    standard error is added, because an underestimate would give false positives.
    """
    is_informative = (null.mean**2 > null.variance).all(axis=0) & (null.variance > 0).all(axis=0)
    if not is_informative.any():
        return MIN_DISPERSION
    observed, mean, variance = (
        values[:, is_informative] for values in (null.observed, null.mean, null.variance)
    )
    ratio = np.maximum(observed.sum(axis=0) / mean.sum(axis=0), 1)
    squares = np.diff(observed / mean, axis=0)[0] ** 2 / (variance / mean**2).sum(axis=0) / ratio
    cap = MAX_SQUARED_DIFFERENCE * max(1.0, float(np.median(squares)))
    estimate = np.minimum(squares, cap).mean() * (1 + np.sqrt(2 / len(squares)))
    return max(MIN_DISPERSION, float(estimate))


def score_pairs(null: PairNull, animal_count: int, pair_count: int) -> PairScores:
    """Score a group in which `pair_count` pairs were observed at the same time.

    The excess common to the group, as after a shared disturbance, is the factor that aligns the
    lower quartile of all pairs with that of the null distribution.
    """
    dispersion = estimate_dispersion(null)
    observed, mean = null.observed.sum(axis=0), null.mean.sum(axis=0)
    variance = dispersion * null.variance.sum(axis=0)
    is_testable = (variance > 1e-12 * mean**2) & (mean > 0)
    cohesion, total_p_value = 1.0, np.nan
    if null.totals is not None:
        total = mean.sum() + (observed.sum() - mean.sum()) / np.sqrt(dispersion)
        total_p_value = float(compute_p_values(total, null.totals)) if is_testable.any() else 1.0
    observed, mean, variance = observed[is_testable], mean[is_testable], variance[is_testable]
    if null.totals is not None and pair_count >= MIN_COHESION_PAIRS:
        ratios = (observed + _QUARTILE_Z * np.sqrt(variance)) / mean
        ratios = np.append(ratios, np.ones(max(pair_count - len(ratios), 0)))
        cohesion = max(1.0, float(np.quantile(ratios, 0.25)))
    expected = np.zeros(animal_count**2)
    expected[null.pairs] = null.expected
    scores = np.full((2, animal_count**2), -np.inf)
    for row, factor in zip(scores, (1.0, cohesion), strict=True):
        row[null.pairs[is_testable]] = compute_scores(observed, factor * mean, factor * variance)
    return PairScores(expected, scores[0], scores[1], null.maxima, total_p_value)
