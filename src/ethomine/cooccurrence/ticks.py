"""Time together for animals that are sampled at common ticks."""

import numpy as np
from numpy.typing import NDArray

from ethomine.cooccurrence.timeline import Timeline, build_timeline, sum_overlaps
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices


def count_joint_ticks(is_recorded: NDArray) -> Floats:
    """Return, from animals × ticks, the number of ticks at which each two are both recorded.

    >>> count_joint_ticks(np.array([[1, 1, 0, 1], [0, 1, 1, 1]])).tolist()
    [[3.0, 2.0], [2.0, 3.0]]
    """
    animal, tick = np.nonzero(np.diff(is_recorded.astype(bool), prepend=False, append=False))
    runs = build_timeline(animal[::2], 0, tick[::2], tick[1::2])
    return sum_overlaps(runs, runs, (len(is_recorded),) * 2)


def compute_companion_shares(
    animal: Indices, tick: Indices, position: Floats, radius: float, shift: int = 0
) -> Floats:
    """Return the share of each animal's companions that are within `radius`, over its ticks.

    Each animal has at most one row at a tick. The companions' ticks are rotated by `shift`. The
    result is NaN for an animal that has no companion.

    >>> animal, tick, x = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 9]])
    >>> compute_companion_shares(animal, tick, x[:, None], radius=1).tolist()
    [0.5, 0.5]
    """
    shifted, shape = (tick + shift) % (tick.max() + 1), (int(animal.max()) + 1, 1)

    def build_sides(place: Indices) -> tuple[Timeline, Timeline]:
        focal = build_timeline(animal, place, tick, tick + 1, position)
        return focal, build_timeline(np.zeros_like(animal), place, shifted, shifted + 1, position)

    # Only rows in the same or adjacent strips of the widest axis can be within `radius`.
    strip = position[:, np.ptp(position, axis=0).argmax()] // (1.001 * radius or 1)
    focal, others = build_sides(strip.astype(np.int64))
    near = sum(
        sum_overlaps(focal._replace(place=focal.place + step), others, shape, radius)[:, 0]
        for step in ((-1, 0, 1) if radius else (0,))
    )
    # With the animal as the place, a row meets only the animal itself, which is no companion.
    own = build_sides(animal)
    self_near, self_present = (sum_overlaps(*own, shape, limit)[:, 0] for limit in (radius, np.inf))
    present = (
        np.bincount(animal, np.bincount(shifted, minlength=tick.max() + 1)[tick]) - self_present
    )
    return (near - self_near) / np.where(present > 0, present, np.nan)
