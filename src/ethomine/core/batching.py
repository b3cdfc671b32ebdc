"""Partition a sequence of items into consecutive batches, by the sizes of the items."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise


def partition_by_count(sizes: Iterable[float], batch_count: int) -> list[slice]:
    """Return `batch_count` slices of about equal total size. Some may be empty.

    An item belongs to the batch that contains its midpoint.

    >>> [(batch.start, batch.stop) for batch in partition_by_count([1, 1, 1, 5], 2)]
    [(0, 3), (3, 4)]
    """
    offsets = list(accumulate(sizes, initial=0))
    midpoints = [(start + stop) / 2 for start, stop in pairwise(offsets)]
    cuts = (bisect_left(midpoints, offsets[-1] * i / batch_count) for i in range(1, batch_count))
    return [slice(start, stop) for start, stop in pairwise([0, *cuts, len(midpoints)])]


def partition_by_size(sizes: Iterable[float], max_size: float) -> list[slice]:
    """Return the fewest slices of total size up to `max_size`. A larger item gets its own.

    >>> [(batch.start, batch.stop) for batch in partition_by_size([1, 2, 9, 1, 1], 3)]
    [(0, 2), (2, 3), (3, 5)]
    """
    offsets = list(accumulate(sizes, initial=0))
    cuts = [0]
    while (start := cuts[-1]) < len(offsets) - 1:
        cuts.append(max(bisect_right(offsets, offsets[start] + max_size) - 1, start + 1))
    return [slice(start, stop) for start, stop in pairwise(cuts)]
