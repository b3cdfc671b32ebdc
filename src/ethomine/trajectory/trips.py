"""Split the track of a central-place forager into trips."""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np

from ethomine.core.geometry import Floats
from ethomine.trajectory.space import CoordinateSpace

RETURN_FRACTION_OF_RANGE = 0.2


class TripRange(NamedTuple):
    """The fixes ``first:stop``, and whether both the departure and the return were recorded."""

    first: int
    stop: int
    is_finished: bool


def find_trips(
    time: Floats, distance: Floats, radius: float, max_gap: float, return_radius: float | None
) -> Iterator[TripRange]:
    """Yield each stay beyond `radius`, with the fix at the colony on either side.

    A burrow nester has no fixes at the colony. So a gap of over `max_gap` with both ends within
    `return_radius` also separates two trips, and a record that starts, stops or is interrupted
    there counts as at the colony. Farther away, that leaves the trip unfinished, even if the record
    resumes at the colony.

    Parameters
    ----------
    time, distance
        For each fix of one animal: its seconds, and its distance from the colony.
    return_radius
        If None, a fifth of the trip's range, or `radius` plus twice the animal's last approach if
        that is more, but at most half the range.
    """

    def ends_near_colony(distances: Floats) -> bool:
        if return_radius is not None:
            return bool(distances[-1] <= return_radius)
        approach = distances[-2] - distances[-1] if len(distances) > 1 else 0
        trip_range = distances.max()
        threshold = max(RETURN_FRACTION_OF_RANGE * trip_range, radius + 2 * approach)
        return bool(distances[-1] <= min(threshold, trip_range / 2))

    is_gap = np.diff(time) > max_gap
    edges = np.flatnonzero(np.diff(distance > radius, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2).tolist():
        has_fix_before = first > 0 and not is_gap[first - 1]
        has_fix_after = stop < len(time) and not is_gap[stop - 1]
        start = first - has_fix_before
        has_departure = has_fix_before or ends_near_colony(distance[first:stop][::-1])
        for cut in (first + 1 + np.flatnonzero(is_gap[first : stop - 1])).tolist():
            if ends_near_colony(distance[first:cut]) and ends_near_colony(distance[cut:stop][::-1]):
                yield TripRange(start, cut, has_departure)
                start, first, has_departure = cut, cut, True
        has_return = has_fix_after or ends_near_colony(distance[first:stop])
        yield TripRange(start, stop + has_fix_after, has_departure and has_return)


def find_home(space: CoordinateSpace, time: Floats, points: Floats, radius: float) -> Floats:
    """Return the site that a track visits most often. Ties go to the longest total stay.

    A site is the circle of `radius` around a fix. The ends of the record count as visits too,
    since tags are fitted and removed at home.
    """
    positions = space.to_cartesian(points)
    cells = np.floor((positions - positions[0]) / radius + 0.5).astype(np.int64)
    entries = np.flatnonzero(np.append(True, (np.diff(cells, axis=0) != 0).any(axis=1)))
    _, index, counts = np.unique(cells[entries], axis=0, return_index=True, return_counts=True)
    candidates = [0, len(points) - 1, *entries[index[np.argsort(-counts, kind="stable")[:20]]]]
    durations = np.diff(time, append=time[-1])
    best = max(candidates, key=lambda i: _count_visits(positions, durations, int(i), float(radius)))
    site_rows = np.flatnonzero(np.linalg.norm(positions - positions[best], axis=1) <= radius)
    median = np.median(positions[site_rows], axis=0)
    return points[site_rows[np.linalg.norm(positions[site_rows] - median, axis=1).argmin()]]


@numba.njit(cache=True, nogil=True)
def _count_visits(points: Floats, durations: Floats, fix: int, radius: float) -> tuple[int, float]:
    """Count the visits to the circle of `radius` around `fix`, and the seconds spent in it.

    A new visit needs a return from three times `radius`, so drift along the edge counts once.
    """
    visit_count, seconds, is_outside = 0, 0.0, True
    for row in range(len(points)):
        squared = 0.0
        for axis in range(3):
            squared += (points[row, axis] - points[fix, axis]) ** 2
        if squared <= radius**2:
            visit_count += int(is_outside) + int(row == 0) + int(row == len(points) - 1)
            seconds, is_outside = seconds + durations[row], False
        elif squared > 9 * radius**2:
            is_outside = True
    return visit_count, seconds
