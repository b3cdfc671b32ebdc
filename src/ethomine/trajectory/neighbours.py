"""Find nearest neighbours and contacts at each tick, and compute the neighbour signals."""

from itertools import product
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.trajectory.grid import TrackGrid
from ethomine.trajectory.motion import Signals, compute_dot_product, compute_norm, normalise_vectors


class ContactIntervals(NamedTuple):
    """Intervals, in ticks from the start of a chunk, that `pairs` of animal indices spent together.

    Those of one pair do not overlap.
    """

    pairs: NDArray[np.int64]
    start: Floats
    end: Floats


def find_neighbours(centre: Floats, proximity: float) -> tuple[NDArray[np.int32], ContactIntervals]:
    """Return each animal's nearest neighbour at each tick (-1 for none), and all contacts.

    `centre` is axes × animals × ticks. Animals are together at a distance of `proximity` or less.
    Unlike a `scipy.spatial.KDTree`, which must be rebuilt at every tick, the sweep reuses the
    previous tick's order: it was 39 times as fast for 26 animals, and 3 times for 1,000.

    Examples
    --------
    >>> centre = np.array([[[0.0, 0], [1, 9]], [[0, 0], [0, 0]]])
    >>> nearest, contacts = find_neighbours(centre, 2)
    >>> nearest.tolist(), contacts.start.tolist(), contacts.end.tolist()
    ([[1, 1], [0, 0]], [0.0], [1.0])
    """
    nearest, intervals = _sweep_ticks(np.ascontiguousarray(centre), float(proximity))
    start, end = intervals[:, 2:].T.astype(np.float64)
    return nearest, ContactIntervals(intervals[:, :2].astype(np.int64), start, end)


@numba.njit(cache=True, nogil=True)
def _sweep_ticks(centre: Floats, proximity: float) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Sweep and prune: keep the animals sorted along their widest axis, and scan only nearby ones.

    ``last_interval[a, b]`` is the row of that pair's latest contact, extended while they are close.
    """
    axis_count, animal_count, tick_count = centre.shape
    nearest = np.full((animal_count, tick_count), -1, np.int32)
    intervals, count = np.full((1024, 4), -1, np.int32), 1
    last_interval = np.zeros((animal_count, animal_count), np.int32)
    order, position = np.arange(animal_count), np.empty((animal_count, axis_count))
    sort_keys, max_squared, axis = np.empty(animal_count), proximity**2, 0
    for tick in range(tick_count):
        present_count = 0
        for animal in range(animal_count):
            present_count += not np.isnan(centre[0, animal, tick])
            for dimension in range(axis_count):
                position[animal, dimension] = centre[dimension, animal, tick]
        if present_count < 2:
            continue
        if tick % 256 == 0:
            axis = int(
                np.argmax(
                    np.array([np.nanstd(position[:, dimension]) for dimension in range(axis_count)])
                )
            )
        for rank in range(animal_count):  # Insertion sort: the last tick's order is nearly sorted.
            animal, slot = order[rank], rank
            key = np.inf if np.isnan(position[animal, axis]) else position[animal, axis]
            while slot and sort_keys[slot - 1] > key:
                order[slot], sort_keys[slot] = order[slot - 1], sort_keys[slot - 1]
                slot -= 1
            order[slot], sort_keys[slot] = animal, key
        scanned_count = 0
        while scanned_count < present_count:
            if count + present_count > len(intervals):
                extra_rows = np.empty((count + present_count, 4), np.int32)
                intervals = np.concatenate((intervals, extra_rows))
            scanned_count, count = _scan_neighbours(
                order[:present_count],
                scanned_count,
                sort_keys,
                position,
                max_squared,
                tick,
                nearest,
                last_interval,
                intervals,
                count,
            )
    return nearest, intervals[1:count]


@numba.njit(cache=True, nogil=True)
def _scan_neighbours(
    order: NDArray[np.int64],
    first: int,
    sort_keys: Floats,
    position: Floats,
    max_squared: float,
    tick: int,
    nearest: NDArray[np.int32],
    last_interval: NDArray[np.int32],
    intervals: NDArray[np.int32],
    count: int,
) -> tuple[int, int]:
    """Record one tick's neighbours and contacts, from ``order[first]`` until `intervals` is full.

    Return the next rank in `order` and the new row `count`. Ties go to the lowest animal index.
    """
    for rank in range(first, len(order)):
        if count + len(order) > len(intervals):
            return rank, count
        animal, min_squared, closest = order[rank], np.inf, -1
        for stride in (1, -1):
            slot = rank + stride
            while 0 <= slot < len(order) and (sort_keys[slot] - sort_keys[rank]) ** 2 <= max(
                min_squared, max_squared
            ):
                other, squared = order[slot], 0.0
                for axis in range(position.shape[1]):
                    squared += (position[animal, axis] - position[other, axis]) ** 2
                if squared < min_squared or (squared == min_squared and other < closest):
                    min_squared, closest = squared, other
                if squared <= max_squared and animal < other:
                    if intervals[last_interval[animal, other], 3] != tick:
                        intervals[count, 0], intervals[count, 1], intervals[count, 2] = (
                            animal,
                            other,
                            tick,
                        )
                        last_interval[animal, other] = count
                        count += 1
                    intervals[last_interval[animal, other], 3] = tick + 1
                slot += stride
        nearest[animal, tick] = closest
    return len(order), count


def take_neighbour_values(values: Floats, nearest: NDArray[np.int32]) -> Floats:
    """Return the `values` (… × animals × ticks) of each animal's `nearest` neighbour."""
    tick_count = nearest.shape[1]
    cells = nearest.astype(np.intp) * tick_count + np.arange(tick_count)
    neighbour_values = values.reshape(*values.shape[:-2], nearest.size).take(cells, axis=-1)
    neighbour_values[..., nearest < 0] = np.nan
    return neighbour_values


def _average_other_animals(values: Floats) -> Floats:
    is_known = np.isfinite(values[0])
    filled = np.where(is_known, values, 0)
    other_count = is_known.sum(axis=0) - is_known
    return (filled.sum(axis=1, keepdims=True) - filled) / np.where(other_count, other_count, np.nan)


def compute_group_signals(centre: Floats, velocity: Floats, heading: Floats) -> Signals:
    """Relate each animal to the mean position and velocity of all others."""
    group_centre, mean_velocity = map(_average_other_animals, (centre, velocity))
    return {
        "distance to group": compute_norm(group_centre - centre),
        "speed of group": compute_norm(mean_velocity),
        "alignment with group": compute_dot_product(heading, normalise_vectors(mean_velocity)),
    }


def compute_neighbour_signals(
    grid: TrackGrid,
    nearest: NDArray[np.int32],
    velocity: Floats,
    heading: Floats,
    include_group: bool,
) -> Signals:
    """Relate each animal to its `nearest` neighbour and, with `include_group`, to all others.

    Angles are cosines: 1 is towards the neighbour, or the same way as it.
    """
    offset = take_neighbour_values(grid.centre, nearest) - grid.centre
    bearing = normalise_vectors(offset)
    neighbour_velocity, neighbour_heading = (
        take_neighbour_values(velocity, nearest),
        take_neighbour_values(heading, nearest),
    )
    signals = {
        "distance to neighbour": compute_norm(offset),
        "approach to neighbour": compute_dot_product(velocity, bearing),
        "closing speed": compute_dot_product(velocity - neighbour_velocity, bearing),
        "speed of neighbour": compute_norm(neighbour_velocity),
        "speed against neighbour": compute_norm(velocity - neighbour_velocity),
        "facing neighbour": compute_dot_product(heading, bearing),
        "faced by neighbour": -compute_dot_product(neighbour_heading, bearing),
        "alignment with neighbour": compute_dot_product(heading, neighbour_heading),
    }
    if include_group:
        signals |= compute_group_signals(grid.centre, velocity, heading)
    if len(grid.points) > 1:
        points = zip(grid.points, grid.position, strict=True)
        targets = zip(grid.points, take_neighbour_values(grid.position, nearest), strict=True)
        distances = {
            f"distance from {point} to neighbour's {other}": compute_norm(target - origin)
            for (point, origin), (other, target) in product(points, targets)
        }
        signals |= distances | {"gap to neighbour": np.fmin.reduce(list(distances.values()))}
    return signals
