"""Euclidean distances and sums by label, as matrix products over cache-sized blocks."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

BLOCK_SIZE = 2**17  # Matrix elements that stay in the CPU cache.


def iter_row_blocks(row_count: int, column_count: int) -> Iterator[slice]:
    """Split the rows of a matrix into slices of about `BLOCK_SIZE` elements."""
    height = max(16, BLOCK_SIZE // max(1, column_count))
    return (slice(start, start + height) for start in range(0, row_count, height))


def compute_squared_distances(points: Floats, targets: Floats) -> Floats:
    """Return all squared distances, points × targets."""
    centre = targets.mean(axis=0)
    points, targets = points - centre, targets - centre
    squared = points @ (-2 * targets.T)
    squared += (points**2).sum(axis=1)[:, None]
    squared += (targets**2).sum(axis=1)
    return np.maximum(squared, 0, out=squared)


def find_nearest(points: Floats, prototypes: Floats) -> tuple[Indices, Floats]:
    """Return the index of each point's nearest prototype, and the distance to it."""
    winners, distances = np.empty(len(points), np.int64), np.empty(len(points))
    for block in iter_row_blocks(len(points), len(prototypes)):
        winners[block] = compute_squared_distances(points[block], prototypes).argmin(axis=1)
        distances[block] = np.linalg.norm(points[block] - prototypes[winners[block]], axis=1)
    return winners, distances


def sum_by_label(points: NDArray[np.floating], labels: Indices, label_count: int) -> Floats:
    """Return the sum of the points of each label, labels × features."""
    from scipy.sparse import csc_array

    entries = np.ones(len(labels), points.dtype), labels, np.arange(len(labels) + 1)
    return (csc_array(entries, shape=(label_count, len(labels))) @ points).astype(np.float64)
