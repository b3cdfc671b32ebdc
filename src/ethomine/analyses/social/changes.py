"""How associations vary over time: the stability of communities, and change between periods."""

from collections.abc import Mapping
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import squareform

from ethomine.analyses.social.associations import AssociationSource, divide_or_nan
from ethomine.analyses.social.network import compare_communities, detect_communities
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

BOOTSTRAP_BLOCKS, BOOTSTRAP_SAMPLES = 16, 30
PERIOD_BLOCKS = 6
MIN_COMPARED_PAIRS = 6


def sum_blocks(source: AssociationSource, window: Floats, count: int, index: str) -> NDArray:
    """Cut `window` into up to `count` blocks with equal numbers of records.

    Returns
    -------
    numpy.ndarray
        2 × blocks × pairs: the numerator and the denominator of `index`.
    """
    starts = source.starts[np.searchsorted(window.ravel(), source.starts, "right") % 2 == 1]
    levels = np.arange(count) / count
    cuts = np.unique(np.quantile(starts, levels, method="lower"))[1:] if len(starts) else starts
    totals = np.empty((2, len(cuts) + 1, len(source.pairs[0])), np.float32)
    for block, (start, end) in enumerate(pairwise([-np.inf, *cuts, np.inf])):
        sums = source.sum_pairs(window.clip(start, end))
        totals[:, block] = sums.together, getattr(sums, index)
    return totals


def estimate_stability(blocks: Floats, labels: Indices, rng: np.random.Generator) -> Floats:
    """Return how well each animal's community recurs in bootstrap samples of `sum_blocks`."""
    if (count := blocks.shape[1]) < 2:
        return np.full(len(labels), np.nan)
    similarities = []
    for repeats in rng.multinomial(count, np.full(count, 1 / count), BOOTSTRAP_SAMPLES):
        together, denominator = repeats.astype(np.float32) @ blocks
        weights = squareform(np.nan_to_num(divide_or_nan(together, denominator)).astype(float))
        similarities.append(compare_communities(labels, detect_communities(weights)))
    return np.mean(similarities, axis=0)


def compare_periods(
    source: AssociationSource, periods: Mapping[str, Floats], index: str
) -> tuple[dict[str, Floats], list[dict[str, Any]]]:
    """Return each animal's strength in each period, and a comparison of each with the next."""
    strengths: dict[str, Floats] = {}
    changes, previous = [], None
    for name, window in periods.items():
        blocks = sum_blocks(source, window, PERIOD_BLOCKS, index)
        together, denominator = blocks.sum(axis=1, dtype=float)
        if not together.any():
            continue
        strength = squareform(np.nan_to_num(divide_or_nan(together, denominator))).sum(axis=1)
        strengths[name] = np.where(squareform(denominator).any(axis=1), strength, np.nan)
        if previous and (change := _test_change(previous[1], blocks)):
            changes.append({"period": previous[0], "other_period": name, **change})
        previous = name, blocks
    return strengths, changes


def _test_change(first: Floats, second: Floats) -> dict[str, float] | None:
    """Compare the correlation of two networks with those of all reassignments of their blocks."""
    is_shared = first[1].any(axis=0) & second[1].any(axis=0)
    if is_shared.sum() < MIN_COMPARED_PAIRS:
        return None
    parts = [
        blocks[0][:, is_shared] / blocks[1][:, is_shared].sum(axis=0) for blocks in (first, second)
    ]
    covariance = np.cov(np.concatenate(parts))
    count = len(covariance)
    subsets = combinations(range(count), len(parts[0]))  # The first is the actual assignment.
    inside = np.array([[block in subset for block in range(count)] for subset in subsets], float)

    def multiply(left: Floats, right: Floats) -> Floats:
        return np.einsum("si,si->s", left @ covariance, right)

    variances = multiply(inside, inside) * multiply(1 - inside, 1 - inside)
    correlations = divide_or_nan(multiply(inside, 1 - inside), np.sqrt(np.maximum(variances, 0)))
    if np.isnan(correlations[0]):
        return None
    return {
        "mean_index": float(parts[0].sum(axis=0).mean()),
        "other_mean_index": float(parts[1].sum(axis=0).mean()),
        "correlation": correlations[0],
        "expected": np.nanmean(correlations),
        "p_value": 1 - np.mean(correlations > correlations[0] + 1e-9),
    }
