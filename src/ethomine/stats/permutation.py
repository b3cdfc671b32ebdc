"""The family-wise permutation test of many features between groups (max-T)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.core.parallel import map_in_threads
from ethomine.core.seeds import create_rng
from ethomine.stats.design import PermutationDesign

MAX_BATCH_VALUES = 4_000_000
# Single-precision products, and their order on several threads, perturb ties by less than this.
TIE_TOLERANCE = 1e-4

type FeatureReader = Callable[[slice], NDArray]


@dataclass(frozen=True)
class PermutationResult:
    """The test of one comparison. Arrays have one entry for each feature."""

    group: NDArray[np.intp]
    """The group that differs most. Of two groups, it is the one with more of the feature."""
    z: Floats
    """That group's standardised difference from the others."""
    p_value: Floats
    """Family-wise, over all features, groups and comparisons."""
    critical_z: float
    residual_sd: Floats
    """The standard deviation between the cells of a block."""


def compare_groups(
    features: NDArray | tuple[int, FeatureReader],
    designs: Sequence[PermutationDesign],
    *,
    permutations: int = 1999,
    alpha: float = 0.05,
    seed: int = 0,
    threads: int = 1,
) -> list[PermutationResult]:
    """Test every feature for a difference between groups, with one error rate for them all.

    Means over unequal numbers of observations are not exchangeable: with one trip a bird against
    six, permuting birds finds a difference in nearly every study. So a difference must then also
    be significant when single observations are permuted.

    Parameters
    ----------
    features
        Features × observations, selected blind to the groups. For a table that exceeds memory, the
        number of features and a function that returns a slice of them.
    designs
        From `build_designs`. Several comparisons share `alpha` by Bonferroni's correction.
    """
    count, read = features if isinstance(features, tuple) else (len(features), features.__getitem__)

    results = []
    for design in designs:
        arguments = count, read, permutations, create_rng(seed, *design.group_names)
        z, residual_sd, null = _compute_statistics(design, *arguments, threads)
        group = (z if len(design.group_names) == 2 else np.abs(z).round(9)).argmax(axis=1)
        group_z = z[np.arange(count), group]
        p = np.maximum(_compute_p_values(np.abs(group_z), null), design.min_p_value)
        critical_z = float(np.quantile(null, 1 - alpha / len(designs)))
        if design.by_observation:
            z, _, null = _compute_statistics(design.by_observation, *arguments, threads)
            p = np.maximum(
                p, _compute_p_values(z[np.arange(count), group] * np.sign(group_z), null)
            )
        p = np.minimum(p * len(designs), 1)
        results.append(PermutationResult(group, group_z, p, critical_z, residual_sd))
    return results


def _compute_p_values(z: NDArray, null_maxima: NDArray) -> Floats:
    smaller_count = np.searchsorted(np.sort(null_maxima), z * (1 - TIE_TOLERANCE))
    return (1 + len(null_maxima) - smaller_count) / (len(null_maxima) + 1)


def _compute_statistics(
    design: PermutationDesign,
    feature_count: int,
    read_features: FeatureReader,
    permutations: int,
    rng: np.random.Generator,
    threads: int,
) -> tuple[NDArray, NDArray, NDArray]:
    """Return z (features × groups), the residual deviations, and each permutation's maximum |z|.

    z is a group's sum of centred cell means, over its exact standard deviation under permutation.
    For one block of n that is √(n − 1) times the correlation with the group; for pairs, Σd / √Σd².
    """
    labels = np.tile(design.group.astype(np.int8), (permutations, 1))
    for block in np.split(labels, np.flatnonzero(np.diff(design.block)) + 1, axis=1):
        rng.permuted(block, axis=1, out=block)
    block_sizes = np.bincount(design.block)[design.block]
    degrees_of_freedom = max(1, len(block_sizes) - design.block.max() - 1)
    observed = design.centre_by_block((design.group[:, None] == design.tested_groups).astype(float))
    block_squares = np.column_stack([np.bincount(design.block, x**2) for x in observed.T])
    weights = block_squares[design.block] / np.maximum(block_sizes - 1, 1)[:, None]
    indicators = [(labels == group).astype(np.float32) for group in design.tested_groups]
    z, residual_sd = np.zeros((feature_count, len(indicators))), np.zeros(feature_count)
    batch_size = max(1, MAX_BATCH_VALUES // max(len(design.observation_group), permutations))

    def process_batch(start: int) -> Floats:
        batch = slice(start, min(start + batch_size, feature_count))
        values, maxima = np.asarray(read_features(batch), np.float64).T, np.zeros(permutations)
        cells = design.centre_by_block(design.cell_weights @ values)
        squares = cells**2
        residual_sd[batch] = np.sqrt(squares.sum(axis=0) / degrees_of_freedom)
        deviation = np.sqrt(weights.T @ squares)
        deviation[deviation <= 1e-9 * (1 + np.abs(values).max(axis=0))] = np.inf
        z[batch] = (observed.T @ cells / deviation).T
        for indicator, scale in zip(indicators, deviation, strict=True):
            sums = indicator @ (cells / scale).astype(np.float32)
            maxima = np.maximum.reduce([maxima, sums.max(axis=1), -sums.min(axis=1)])
        return maxima

    batch_maxima = map_in_threads(process_batch, range(0, feature_count, batch_size), threads)
    null_maxima = reduce(np.maximum, batch_maxima, np.zeros(permutations))
    return np.column_stack([z, -z]) if len(design.group_names) == 2 else z, residual_sd, null_maxima
