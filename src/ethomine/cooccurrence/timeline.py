"""The intervals of many animals, and the time for which those of each pair overlap."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.intervals.algebra import split_at_edges


class Timeline(NamedTuple):
    """Half-open intervals, sorted by `place` and `start`. Create it with `build_timeline`.

    Attributes
    ----------
    animal, place
        Indices. Only intervals with the same `place` can overlap.
    position
        Intervals × axes. There are no axes if `place` alone locates the animal.
    """

    animal: Indices
    place: Indices
    start: Floats
    end: Floats
    position: Floats

    def take_rows(self, rows: Indices) -> Timeline:
        """Return the intervals at the indices `rows`, in that order."""
        return Timeline._make(column[rows] for column in self)

    def select_rows(self, mask: NDArray[np.bool_]) -> Timeline:
        """Return the intervals where `mask` is true."""
        return self.take_rows(np.flatnonzero(mask))

    def split_at(self, edges: Floats) -> tuple[Timeline, Indices]:
        """Return the parts between consecutive `edges`, unsorted, and the bin index of each."""
        rows, bins, _ = split_at_edges(self.start, self.end, edges)
        parts = self.take_rows(rows)
        start, end = np.maximum(parts.start, edges[bins]), np.minimum(parts.end, edges[bins + 1])
        return parts._replace(start=start, end=end), bins

    def clip_to(self, window: Floats) -> Timeline:
        """Return the parts inside `window`, a non-empty set of sorted, disjoint intervals."""
        candidates = self.select_rows((self.end > window[0, 0]) & (self.start < window[-1, 1]))
        parts, bins = candidates.split_at(window.ravel())
        return build_timeline(*parts.select_rows(bins % 2 == 0))

    def sum_by_animal(self, animal_count: int) -> Floats:
        """Return the total duration of each animal's intervals."""
        return np.bincount(self.animal, self.end - self.start, animal_count).astype(float)


def build_timeline(
    animal: ArrayLike,
    place: ArrayLike,
    start: ArrayLike,
    end: ArrayLike,
    position: ArrayLike | None = None,
) -> Timeline:
    """Sort intervals into a `Timeline`. `place` may be one index for all."""
    starts = np.asarray(start, np.float64)
    places = np.broadcast_to(np.asarray(place, np.int64), starts.shape)
    positions = np.empty((len(starts), 0)) if position is None else np.asarray(position, np.float64)
    order = np.lexsort((starts, places))
    return Timeline(
        np.asarray(animal, np.int64)[order],
        places[order],
        starts[order],
        np.asarray(end, np.float64)[order],
        np.ascontiguousarray(positions[order]),
    )


def sum_overlaps(
    first: Timeline, second: Timeline, shape: tuple[int, int], radius: float = 0.0
) -> Floats:
    """Return the time that each animal of `first` shares with each animal of `second`.

    Two intervals count if they have the same place, and positions at most `radius` apart.

    >>> stays = build_timeline([0, 1, 1], [0, 0, 1], [0, 3, 5], [8, 5, 8])
    >>> sum_overlaps(stays, stays, (2, 2)).tolist()
    [[8.0, 2.0], [2.0, 5.0]]
    """
    totals = np.zeros(shape)
    _join_starts(*first, *second, radius**2, False, False, totals)
    _join_starts(*second, *first, radius**2, False, True, totals)
    return totals


def count_starts(windows: Timeline, events: Timeline, shape: tuple[int, int]) -> Floats:
    """Count the `events` of each animal (columns) that start in the `windows` of each (rows)."""
    totals = np.zeros(shape)
    _join_starts(*windows, *events, np.inf, True, False, totals)
    return totals


@numba.njit(cache=True, nogil=True)
def _join_starts(
    animal: Indices,
    place: Indices,
    start: Floats,
    end: Floats,
    position: Floats,
    other_animal: Indices,
    other_place: Indices,
    other_start: Floats,
    other_end: Floats,
    other_position: Floats,
    squared_radius: float,
    is_count: bool,
    is_reversed: bool,
    totals: Floats,
) -> None:
    """Add each other interval that starts inside an interval to `totals`.

    If `is_reversed`, `totals` is indexed by the other animal first and equal starts are skipped,
    so that a call in each direction visits every overlap exactly once.
    """
    cursor, other_count = 0, len(other_start)
    for row in range(len(start)):
        while cursor < other_count and (
            other_place[cursor] < place[row]
            or (other_place[cursor] == place[row] and other_start[cursor] < start[row])
        ):
            cursor += 1
        for other in range(cursor, other_count):
            if other_place[other] != place[row] or other_start[other] >= end[row]:
                break
            squared_distance = 0.0
            for axis in range(position.shape[1]):
                squared_distance += (position[row, axis] - other_position[other, axis]) ** 2
            if squared_distance > squared_radius:
                continue
            amount = 1.0 if is_count else min(end[row], other_end[other]) - other_start[other]
            if not is_reversed:
                totals[animal[row], other_animal[other]] += amount
            elif other_start[other] > start[row]:
                totals[other_animal[other], animal[row]] += amount
