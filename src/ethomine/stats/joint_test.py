"""One permutation test of several families of features, with an omnibus p-value.

The families share one family-wise error rate. A feature's simultaneous interval excludes zero
exactly when it is significant.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.core.parallel import map_in_threads
from ethomine.stats.linear_design import LinearDesign

DISTANCE_WEIGHT = 0.85
"""The omnibus test's share of alpha for the Euclidean distance. The maximum z has the rest."""
MAGNITUDE_WEIGHT = 1.0
"""The weight of a statistic's standard score beside its −log p. It orders equal ranks."""
MAX_VARIANCE_RATIO = 2
SKEWNESS_FACTOR = 2
"""Sign flips assume symmetry. Where the more variable group is also at most half as large as the
other, its skewness can about double the error rate, so their p-value is multiplied by this."""
MAX_PRODUCT_SIZE = 2_000_000
RELATIVE_TOLERANCE, SCORE_TOLERANCE = 1e-4, 1e-3
"""Single-precision products perturb tied statistics, and their scores, by less than these."""


class FeatureValues(NamedTuple):
    """Cells × features, with the observed time or the number of trials of each cell.

    `min_dispersion` is each feature's minimum of variance × exposure: its mean, for a Poisson rate.
    """

    values: NDArray
    exposure: Floats
    min_dispersion: Floats | float = 0.0


class FeatureBlock(NamedTuple):
    """Features of one `family`, which share a critical value.

    A difference in `primary` counts only as far as `replication` shows it too: the same features,
    measured over another part of the recordings. Blocks with the same `distance` have one unit, and
    form a Euclidean distance between groups for the omnibus test. A block with no `family` counts
    only there, and has no entries in the result.
    """

    family: str | None
    primary: FeatureValues
    replication: FeatureValues | None = None
    distance: str | None = None


@dataclass(frozen=True)
class JointResult:
    """The result of `run_joint_test`. Arrays have an entry for each feature, in block order."""

    contrast: NDArray[np.intp]
    """The contrast with the largest |z|. The other arrays describe that one."""
    estimate: Floats
    standard_error: Floats
    low: Floats
    high: Floats
    z: Floats
    pooled_z: Floats
    """|z| under one constant variance. Unlike `z`, it is on the same scale in every family."""
    critical_z: Floats
    p_value: Floats
    omnibus_statistic: float
    omnibus_p_value: float


class _Fit(NamedTuple):
    """Contrasts × features: the coefficient, and its model, HC2 and pooled standard errors."""

    estimate: Floats
    model_error: Floats
    sandwich_error: Floats
    pooled_error: Floats


class _BlockResult(NamedTuple):
    family: str | None
    distance_name: str | None
    contrast: NDArray[np.intp]
    z: Floats
    fits: Floats
    """(primary, replication) × the fields of `_Fit` × features, for the chosen contrast."""
    null_maxima: Floats
    squared_distances: Floats
    """The observed one and those of the permutations; then those of `LinearDesign.flips`."""
    flip_factor: int
    """The factor of the p-value under sign flips, or 0 if permutation is reliable."""


def run_joint_test(
    blocks: Iterable[Callable[[], FeatureBlock]],
    design: LinearDesign,
    *,
    alpha: float,
    min_p_value: float = 0.0,
    comparison_count: int = 1,
    threads: int = 1,
) -> JointResult:
    """Test the features that `blocks` build. They must have been chosen blind to the predictor.

    Each family's maximum |z| is ranked among its permutations, and the best rank over the families
    is the test statistic (Westfall and Young's min-p, over families). P-values are at least
    `min_p_value`, and are multiplied by `comparison_count`.
    """
    parts = list(map_in_threads(lambda build: _analyse_block(build(), design), blocks, threads))
    distances, parts = _sum_distances(parts), [part for part in parts if part.family is not None]
    names = list(dict.fromkeys(part.family for part in parts))
    family = np.repeat([names.index(part.family) for part in parts], [len(p.z) for p in parts])
    z, contrast = (np.concatenate([getattr(p, key) for p in parts]) for key in ("z", "contrast"))
    scales = [
        _NullScale(reduce(np.maximum, (p.null_maxima for p in parts if p.family == name)))
        for name in names
    ]
    scores, null_scores = np.empty(len(z)), reduce(np.maximum, (s.null_scores for s in scales))
    for index, scale in enumerate(scales):
        scores[family == index] = scale.compute_scores(np.abs(z[family == index]))
    statistic, omnibus_p = _test_omnibus(
        distances, scores.max(initial=null_scores.min()), null_scores
    )
    omnibus_p = min(max(omnibus_p, min_p_value) * comparison_count, 1.0)
    p_value = np.maximum(_compute_p_values(scores, null_scores), min_p_value)
    p_value = np.minimum(p_value * comparison_count, 1)
    p_value[z == 0] = 1

    critical_z = np.full(len(z), np.inf)
    rejected_count = int(alpha / comparison_count * len(null_scores) + 1e-9)
    if rejected_count and min_p_value * comparison_count <= alpha:
        threshold = np.sort(null_scores)[-rejected_count - 1] + SCORE_TOLERANCE
        for index, scale in enumerate(scales):
            sizes, is_significant = np.abs(z[family == index]), p_value[family == index] <= alpha
            # The bounds only absorb rounding.
            critical_z[family == index] = np.clip(
                scale.invert_score(threshold),
                sizes[~is_significant].max(initial=0) * (1 + 1e-6),
                sizes[is_significant].min(initial=np.inf) * (1 - 1e-6),
            )
    fits = _Fit(*np.concatenate([part.fits for part in parts], axis=2).swapaxes(0, 1))
    low, high = _compute_intervals(fits, critical_z, design.sandwich.degrees_of_freedom[contrast])
    pooled_z = (np.abs(fits.estimate) / np.maximum(fits.pooled_error, 1e-300)).min(axis=0) * (
        z != 0
    )
    columns = fits.estimate[0], fits.model_error[0], low, high, z, pooled_z, critical_z, p_value
    return JointResult(contrast, *columns, statistic, omnibus_p)


class _NullScale:
    """An increasing map that makes statistics comparable: −log p in `null`, and the magnitude."""

    def __init__(self, null: Floats) -> None:
        self._sorted, self._mean = np.sort(null), null.mean()
        self._slope = MAGNITUDE_WEIGHT / max(null.std(), 0.05 * abs(self._mean), 1e-30)
        counts = np.maximum(np.arange(len(null), -1, -1), 1)
        self._surprisals = -np.log(counts / len(null))
        self.null_scores = self.compute_scores(null)

    def compute_scores(self, statistics: Floats) -> Floats:
        ranks = np.searchsorted(self._sorted, statistics - RELATIVE_TOLERANCE * np.abs(statistics))
        return self._surprisals[ranks] + self._slope * (statistics - self._mean)

    def invert_score(self, score: float) -> float:
        """Return the infimum of the statistics whose score exceeds `score`."""
        solutions = self._mean + (score - self._surprisals) / self._slope
        return float(np.maximum(np.append(0, self._sorted), solutions).min())


def _compute_p_values(scores: Floats, null_scores: Floats) -> Floats:
    smaller_counts = np.searchsorted(np.sort(null_scores), scores - SCORE_TOLERANCE)
    return np.maximum(len(null_scores) - smaller_counts, 1) / len(null_scores)


def _sum_distances(parts: list[_BlockResult]) -> Floats | None:
    """Return the observed distance and then the permuted ones. Each unit's squares weigh equally.

    Permutation pools the groups' covariances, and is too lenient if one group varies more. The
    observed distance is then capped at its rank among sign flips of the residuals.
    """
    squares: dict[str, Floats] = {}
    for part in parts:
        if part.distance_name:
            squares[part.distance_name] = (
                squares.get(part.distance_name, 0) + part.squared_distances
            )
    count = len(parts[0].null_maxima) + 1
    normalised = [
        values / null.mean()
        for values in squares.values()
        if np.ptp(null := values[1:count]) > RELATIVE_TOLERANCE * null.max()
    ]
    if not normalised:
        return None
    distances, flipped = np.split(np.sqrt(np.sum(normalised, axis=0)), [count])
    if factor := max(part.flip_factor for part in parts):
        larger_count = factor * int((flipped >= flipped[0] * (1 - RELATIVE_TOLERANCE)).sum())
        distances[0] = min(distances[0], np.sort(distances[1:])[-min(larger_count, count - 1)])
    return distances


def _test_omnibus(
    distances: Floats | None, best_score: float, null_scores: Floats
) -> tuple[float, float]:
    """Combine the strongest feature with the distance, which detects many small differences."""
    components = [(best_score, null_scores, 1 - DISTANCE_WEIGHT)]
    if distances is not None:
        components.append((distances[0], distances[1:], DISTANCE_WEIGHT))
    scores = np.max(
        [
            _NullScale(null).compute_scores(np.append(observed, null)) + np.log(weight)
            for observed, null, weight in components
        ],
        axis=0,
    )
    return float(scores[0]), float(_compute_p_values(scores[:1], scores[1:])[0])


def _compute_intervals(
    fits: _Fit, critical_z: Floats, degrees_of_freedom: Floats
) -> tuple[Floats, Floats]:
    """Return the hull of the intervals under both standard errors, in both measurements."""
    with np.errstate(over="ignore", invalid="ignore"):
        exponent = critical_z**2 / (degrees_of_freedom - 0.5)
        critical_t = np.sqrt(degrees_of_freedom * np.expm1(exponent))
        margins = np.fmax(critical_z * fits.model_error, critical_t * fits.sandwich_error)
    margins[:, np.isinf(critical_z)] = np.inf
    return (fits.estimate - margins).min(axis=0), (fits.estimate + margins).max(axis=0)


class _VarianceModel:
    """A contrast's variance: the larger of a constant model, and one inverse to the exposure.

    Residuals are scaled to unit mean square, so that single precision suits features in any unit.
    """

    def __init__(self, features: FeatureValues, design: LinearDesign) -> None:
        residuals = design.nuisance.residualise(features.values)
        squares, self.design = residuals**2, design
        self.exposure = features.exposure / features.exposure.mean()
        inflation = 1 / np.maximum(design.nuisance.free_fraction, 1e-6) / len(residuals)
        moments = np.array([inflation, inflation * self.exposure], residuals.dtype) @ squares
        resolution = 100 * np.finfo(residuals.dtype).eps * np.abs(features.values).max(axis=0)
        self.is_constant = moments[0] <= np.maximum(resolution**2, 1e-30)
        self.variance = np.where(self.is_constant, 1, moments[0]).astype(float)
        floor = np.divide(features.min_dispersion, features.exposure.mean())
        self.dispersion = np.maximum(moments[1], floor) + 1e-12 * self.variance
        self._residuals, self._squares = residuals, squares

    def fit_contrasts(self) -> _Fit:
        weights, scale = self.design.weights, self.design.sandwich.weights
        norms = (weights**2).sum(axis=1, keepdims=True)
        dtype = self._residuals.dtype
        estimate = (weights.astype(dtype) @ self._residuals).astype(float) * ~self.is_constant
        inverse = (weights**2 / self.exposure).sum(axis=1, keepdims=True)
        model = np.maximum(norms * self.variance, inverse * self.dispersion)
        slope = estimate / np.maximum(norms, 1e-300)
        sandwich = scale.astype(dtype) @ self._squares + slope * (
            slope * (scale * weights**2).sum(axis=1, keepdims=True)
            - 2 * ((scale * weights).astype(dtype) @ self._residuals)
        )
        errors = (
            np.sqrt(model),
            np.sqrt(np.maximum(sandwich, 1e-12 * model)),
            np.sqrt(norms * self.variance),
        )
        return _Fit(estimate, *(error * ~self.is_constant for error in errors))

    def permute_contrasts(self, distance_weights: Floats) -> tuple[Floats, Floats]:
        """Return each permutation's maximum |z|, and its sum of `distance_weights` × z²."""
        scale = np.where(self.is_constant, 0, self.variance**-0.5).astype(self._residuals.dtype)
        residuals = (self._residuals * scale).astype(np.float32, copy=False)
        ratios = (self.variance / self.dispersion).astype(np.float32)
        maxima, sums = np.zeros((2, self.design.permuted_weights.shape[1]))
        row_count = max(1, MAX_PRODUCT_SIZE // max(len(ratios), 1))
        precisions = (1 / self.exposure).astype(np.float32)
        for weights in self.design.permuted_weights:
            for start in range(0, len(weights), row_count):
                rows = slice(start, start + row_count)
                arguments = precisions, ratios, distance_weights, maxima[rows], sums[rows]
                _accumulate_squares(weights[rows] @ residuals, weights[rows], *arguments)
        return np.sqrt(maxima), sums

    def flip_residuals(self) -> tuple[Floats, int]:
        """Return the squared distance under each sign flip, and `_BlockResult.flip_factor`.

        The two sides of a contrast share its estimate in proportion to their variances, as the
        residuals of a weighted fit without the predictor would.
        """
        residuals, sums = self._residuals * ~self.is_constant, np.zeros(len(self.design.flips))
        factor = 0
        for weights in self.design.weights[self.design.weights.any(axis=1)]:
            weights = weights / np.linalg.norm(weights)
            estimate, side = weights @ residuals, (weights > 0).astype(np.intp)
            terms = weights[:, None] * (residuals - np.outer(weights, estimate))
            squares = (terms**2).sum(axis=1) + 1e-12 * weights**2 * (estimate @ estimate) + 1e-300
            totals = np.bincount(side, squares)
            variances = totals / np.bincount(side, weights**2)
            if variances.max() > MAX_VARIANCE_RATIO * variances.min():
                is_small = (side == variances.argmax()).mean() <= 1 / 3
                factor = max(factor, SKEWNESS_FACTOR if is_small else 1)
            terms += np.outer(weights**2 * variances[side] / totals.sum(), estimate)
            sums += ((self.design.flips @ terms.astype(np.float32)) ** 2).sum(axis=1)
        return sums, factor


@numba.njit(cache=True, nogil=True, fastmath=True)
def _accumulate_squares(
    estimates: NDArray,
    weights: NDArray,
    precisions: NDArray,
    ratios: NDArray,
    distance_weights: NDArray,
    maxima: NDArray,
    sums: NDArray,
) -> None:
    """Raise `maxima` to each row's largest z², and add its weighted sum of z² to `sums`."""
    squares = np.empty(len(ratios), np.float32)
    bits = squares.view(np.int32)  # Non-negative floats order as integers, whose max vectorises.
    for row in range(len(estimates)):
        constant = inverse = np.float32(1e-36)
        for cell in range(len(precisions)):
            constant += weights[row, cell] ** 2
            inverse += weights[row, cell] ** 2 * precisions[cell]
        constant, inverse = np.float32(1 / constant), np.float32(1 / inverse)
        for i in range(len(ratios)):
            squares[i] = estimates[row, i] * estimates[row, i] * min(constant, inverse * ratios[i])
        for i in range(len(distance_weights)):
            sums[row] += squares[i] * distance_weights[i]
        largest = np.int32(0)
        for i in range(len(ratios)):
            largest = max(largest, bits[i])
        maxima[row] = max(maxima[row], np.int32(largest).view(np.float32))


def _compute_z(fit: _Fit, design: LinearDesign) -> Floats:
    """Return the model's z, capped by the normal equivalent of the HC2 t statistic.

    The cap guards against unequal variances. Permuted statistics are not capped, since that would
    lower the critical value exactly when cells are not exchangeable.
    """
    freedom, size = design.sandwich.degrees_of_freedom[:, None], np.abs(fit.estimate)
    t = size / np.maximum(fit.sandwich_error, 1e-300)
    cap = np.sqrt((freedom - 0.5) * np.log1p(t**2 / freedom))
    z = np.minimum(size / np.maximum(fit.model_error, 1e-300), cap)
    return np.where(z > 1e-5, np.sign(fit.estimate) * z, 0)


def _analyse_block(block: FeatureBlock, design: LinearDesign) -> _BlockResult:
    model = _VarianceModel(block.primary, design)
    fit = other_fit = model.fit_contrasts()
    z = _compute_z(fit, design)
    if block.replication is not None:
        other_fit = _VarianceModel(block.replication, design).fit_contrasts()
        other_z = _compute_z(other_fit, design)
        z = np.where(z * other_z > 0, np.sign(z) * np.minimum(np.abs(z), np.abs(other_z)), 0)
    weights = np.empty(0)
    if block.distance:
        weights = np.maximum(model.variance, model.dispersion * (1 / model.exposure).mean())
    null_maxima, null_distances = model.permute_contrasts(weights)
    contrast, features = np.abs(z).round(5).argmax(axis=0), np.arange(z.shape[1])
    fits = np.array([fit, other_fit])[:, :, contrast, features]
    distances, flip_factor = np.empty(0), 0
    if block.distance:
        flipped, flip_factor = model.flip_residuals()
        distances = np.hstack([(z**2 @ weights).sum(), null_distances, flipped])
    columns = contrast, z[contrast, features], fits, null_maxima
    return _BlockResult(block.family, block.distance, *columns, distances, flip_factor)
