"""Set operations on half-open intervals of time.

An interval set is an array with one row an interval: its start and its end. Integer and float
times both work.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, expand_ranges


def merge_sorted_intervals(
    start: NDArray, end: NDArray, max_gap: ArrayLike = 0, groups: ArrayLike | None = None
) -> tuple[Indices, NDArray]:
    """Merge intervals that overlap or lie within `max_gap` of the earlier ones of their group.

    Parameters
    ----------
    start, end
        Sorted by `start` within each group.
    max_gap
        One value, or for each interval the largest gap before it that is bridged.
    groups
        A key for each interval. Each run of equal keys is a group.

    Returns
    -------
    first_index, merged_end
        For each merged interval, the index of its first member, and its end.

    Examples
    --------
    >>> [a.tolist() for a in merge_sorted_intervals(np.array([0, 1, 5]), np.array([4, 2, 6]))]
    [[0, 2], [4, 6]]
    """
    is_first = np.zeros(len(start), bool)
    is_first[:1] = True
    if groups is None:
        running_end = np.maximum.accumulate(end)
    else:
        keys = np.asarray(groups)
        is_first[1:] = keys[1:] != keys[:-1]
        running_end = pd.Series(end).groupby(np.cumsum(is_first)).cummax().to_numpy()
    is_first |= ~(start - np.roll(running_end, 1) <= max_gap)
    return np.flatnonzero(is_first), running_end[np.roll(is_first, -1)]


def merge_intervals(intervals: pd.DataFrame, by: list[str], max_gap: float = 1e-6) -> pd.DataFrame:
    """Merge the rows (`start`, `end`) of each group of `by` that lie within `max_gap`.

    >>> spans = pd.DataFrame({"animal": "a", "start": [5, 0, 1], "end": [6, 4, 2]})
    >>> merge_intervals(spans, ["animal"]).values.tolist()
    [['a', 0, 4], ['a', 5, 6]]
    """
    rows = intervals.sort_values([*by, "start"], ignore_index=True)
    groups = rows.groupby(by, sort=False).ngroup() if by else None
    first_index, end = merge_sorted_intervals(
        rows["start"].to_numpy(), rows["end"].to_numpy(), max_gap, groups
    )
    return rows.loc[first_index, [*by, "start"]].reset_index(drop=True).assign(end=end)


def unite_intervals(intervals: ArrayLike, max_gap: float = 0) -> NDArray:
    """Return the union of an interval set as sorted, disjoint intervals.

    >>> unite_intervals([[5, 6], [0, 4], [4, 4]]).tolist()
    [[0, 4], [5, 6]]
    """
    rows = np.asarray(intervals).reshape(-1, 2)
    start, end = rows[np.argsort(rows[:, 0], kind="stable")].T
    first_index, merged_end = merge_sorted_intervals(start, end, max_gap)
    return np.column_stack([start[first_index], merged_end])


def find_gaps(intervals: ArrayLike, max_gap: float = 0) -> NDArray:
    """Return the gaps longer than `max_gap` between the first start and the last end.

    >>> find_gaps([[5, 6], [0, 4]]).tolist()
    [[4, 5]]
    """
    return unite_intervals(intervals, max_gap).ravel()[1:-1].reshape(-1, 2)


def subtract_intervals(intervals: ArrayLike, removed: ArrayLike) -> NDArray:
    """Return the parts of `intervals` outside `removed`, in the order of `intervals`.

    >>> subtract_intervals([[0, 9]], [[2, 3], [8, 12]]).tolist()
    [[0, 2], [3, 8]]
    """
    rows, holes = np.asarray(intervals).reshape(-1, 2), np.asarray(removed).reshape(-1, 2)
    holes = unite_intervals(holes) if len(holes) > 1 else holes
    if len(holes := holes[holes[:, 1] > holes[:, 0]]) and len(rows):
        first = np.searchsorted(holes[:, 1], rows[:, 0], "right")
        stop = np.maximum(np.searchsorted(holes[:, 0], rows[:, 1]), first) + 1
        next_hole, source = expand_ranges(first, stop)
        start = np.maximum(rows[source, 0], np.append(rows.min(), holes[:, 1])[next_hole])
        end = np.minimum(rows[source, 1], np.append(holes[:, 0], rows.max())[next_hole])
        rows = np.column_stack([start, end])
    return rows[rows[:, 1] > rows[:, 0]]


def intersect_intervals(intervals: ArrayLike, others: ArrayLike) -> NDArray:
    """Return the parts of `intervals` inside `others`, in the order of `intervals`.

    >>> intersect_intervals([[0, 9]], [[2, 3], [8, 12]]).tolist()
    [[2, 3], [8, 9]]
    """
    return subtract_intervals(intervals, subtract_intervals(intervals, others))


def find_overlapping(start: NDArray, end: NDArray, intervals: ArrayLike) -> NDArray[np.bool_]:
    """Return whether each interval from `start` to `end` overlaps one of `intervals`.

    >>> find_overlapping(np.array([0, 3]), np.array([2, 4]), [[2, 5]]).tolist()
    [False, True]
    """
    union = unite_intervals(intervals)
    return np.searchsorted(union[:, 1], start, "right") < np.searchsorted(union[:, 0], end)


def sum_durations(intervals: NDArray) -> float:
    """Return the total length of disjoint `intervals`."""
    return float(np.diff(intervals).sum())


def split_at_edges(start: Floats, end: Floats, edges: Floats) -> tuple[Indices, Indices, Floats]:
    """Split intervals at the `edges` of consecutive bins, and drop what lies outside the bins.

    Returns
    -------
    interval_index, bin_index, duration
        One entry for each part.

    Examples
    --------
    >>> [a.tolist() for a in split_at_edges(np.array([0.5]), np.array([9.0]), np.arange(3.0))]
    [[0, 0], [0, 1], [0.5, 1.0]]
    """
    first = np.maximum(np.searchsorted(edges, start, "right") - 1, 0)
    stop = np.minimum(np.searchsorted(edges, end, "left"), len(edges) - 1)
    bins, source = expand_ranges(first, np.where(end > start, np.maximum(stop, first), first))
    duration = np.minimum(end[source], edges[bins + 1]) - np.maximum(start[source], edges[bins])
    return source, bins, duration
