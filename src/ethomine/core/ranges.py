"""Vectorised operations on many index ranges, each given by its first index and its stop."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def expand_ranges(first: Indices, stop: Indices) -> tuple[Indices, Indices]:
    """Return all indices of the ranges ``first[i]:stop[i]``, and the `i` of each.

    >>> [a.tolist() for a in expand_ranges(np.array([3, 0]), np.array([5, 1]))]
    [[3, 4, 0], [0, 0, 1]]
    """
    sizes = stop - first
    source = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(source)) + (first - np.cumsum(sizes) + sizes)[source], source


def split_ranges(first: Indices, stop: Indices, cuts: Indices) -> tuple[Indices, Indices, Indices]:
    """Split ranges before each of the sorted `cuts`. Return the parts, and the `i` of each."""
    cut_bounds = np.searchsorted(cuts, first, side="right"), np.searchsorted(cuts, stop)
    next_cut, source = expand_ranges(cut_bounds[0], np.maximum(*cut_bounds) + 1)
    edges = np.concatenate([[0], cuts, [np.iinfo(np.int64).max]])
    return (
        np.maximum(edges[next_cut], first[source]),
        np.minimum(edges[next_cut + 1], stop[source]),
        source,
    )
