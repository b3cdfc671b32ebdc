"""The enriched map: prototypes that also record density, variability and neighbourhood."""

from dataclasses import dataclass

import numpy as np

from ethomine.analyses.discover.som.distances import (
    compute_squared_distances,
    find_nearest,
    iter_row_blocks,
)
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices


@dataclass(frozen=True)
class EnrichedMap:
    """A condensed description of a sample. Prototypes that win no point are dropped."""

    prototypes: Floats
    """Prototypes × features."""
    cells: Indices
    """The row and column of each prototype on the grid."""
    counts: Indices
    """The number of points that each prototype wins."""
    variability: Floats
    """The mean distance of those points from the prototype."""
    density: Floats
    """The mean, over all points, of a Gaussian kernel of height 1 centred on the prototype."""
    links: Indices
    """Pairs of prototypes, the lower index first."""
    link_counts: Indices
    """The number of points whose two nearest prototypes are each pair."""
    bandwidth: float
    """The kernel's σ: the mean distance from a prototype to its nearest neighbour."""
    winners: Indices
    """The nearest prototype of each point."""


def enrich_map(points: Floats, grid: Floats, *, min_bandwidth: float = 0.0) -> EnrichedMap:
    """Compute the statistics of `points` around each prototype of a trained `grid`.

    >>> som = enrich_map(np.array([[0.0], [2.0], [9.0]]), np.array([[[1.0], [9.0]]]))
    >>> som.counts.tolist(), som.variability.tolist(), som.link_counts.tolist()
    ([2, 1], [1.0, 0.0], [3])
    """
    all_prototypes = grid.reshape(-1, grid.shape[-1])
    winners, errors = find_nearest(points, all_prototypes)
    used_cells, winners, counts = np.unique(winners, return_inverse=True, return_counts=True)
    prototypes, size = all_prototypes[used_cells], len(used_cells)

    spacing = compute_squared_distances(prototypes, prototypes)
    np.fill_diagonal(spacing, np.inf)
    mean_spacing = np.sqrt(spacing.min(axis=1)).mean() if size > 1 else errors.mean()
    bandwidth = float(max(mean_spacing, min_bandwidth)) or 1.0

    density, second_nearest = np.zeros(size), np.empty_like(winners)
    for block in iter_row_blocks(len(points), size):
        squared = compute_squared_distances(points[block], prototypes)
        density += np.exp(squared * (-0.5 / bandwidth**2)).sum(axis=0)
        squared[np.arange(len(squared)), winners[block]] = np.inf
        second_nearest[block] = squared.argmin(axis=1)
    pairs = np.minimum(winners, second_nearest) * size + np.maximum(winners, second_nearest)
    pairs, link_counts = np.unique(pairs[winners != second_nearest], return_counts=True)
    return EnrichedMap(
        prototypes=prototypes,
        cells=np.column_stack(np.divmod(used_cells, grid.shape[1])),
        counts=counts,
        variability=np.bincount(winners, errors) / counts,
        density=density / len(points),
        links=np.column_stack(np.divmod(pairs, size)),
        link_counts=link_counts,
        bandwidth=bandwidth,
        winners=winners,
    )
