"""The null model of groups: swap members between groups seen at one place at about one time.

Every group keeps its size, and every animal its number of sightings in each stratum.
"""

import numba
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.social.inference.scores import PairNull, find_max_scores
from ethomine.analyses.social.inference.segments import DAY
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

MIN_STRATUM_GROUPS = 4
STRATUM_SIZES = ((0.5, 1), (1, 1), (2, 1), (2, 7), (4, 7), (4, 28), (24, 28), (24, 10**6))
"""Hours of the day × consecutive days, from the narrowest stratum to the widest."""
BURN_IN_SWEEPS, MOMENT_DRAWS = 20, 200


def assign_strata(time: Floats, place: Indices) -> tuple[Indices, tuple[float, int]]:
    """Return each group's stratum, at the first of `STRATUM_SIZES` that leaves groups to swap."""
    for hours, days in STRATUM_SIZES:
        keys = {"days": time // (days * DAY), "hours": time % DAY // (hours * 3600), "place": place}
        stratum = pd.DataFrame(keys).groupby(list(keys)).ngroup().to_numpy()
        if np.median(np.bincount(stratum)[stratum]) >= MIN_STRATUM_GROUPS:
            break
    return stratum, (hours, days)


def permute_memberships(
    animal: Indices,
    group: Indices,
    stratum: Indices,
    *,
    animal_count: int,
    permutations: int,
    rng: np.random.Generator,
) -> PairNull:
    """Return the null distribution of the number of groups that each pair shares.

    `animal` and `group` list distinct memberships. `stratum` has an entry for each group, and is
    numbered in order of time. The moments and the maxima come from separate parts of the chain.
    """
    order = np.lexsort((group, stratum[group]))
    members, group = animal[order].astype(np.int64), group[order]
    is_first = np.diff(group, prepend=-1) != 0
    group_bounds = np.append(np.flatnonzero(is_first), len(group))
    strata = np.flatnonzero(np.diff(stratum[group[is_first]], prepend=-1, append=-1))
    group = np.cumsum(is_first) - 1
    is_member = np.zeros((np.diff(strata).max(), animal_count), bool)
    middle = strata[np.abs(group_bounds[strata] - len(members) / 2).argmin()]
    first, second = np.triu_indices(animal_count, 1)

    def count_pairs() -> NDArray[np.float32]:
        counts = np.zeros((2, len(first)), np.float32)
        _count_pairs(members, group_bounds[: middle + 1], animal_count, counts[0])
        _count_pairs(members, group_bounds[middle:], animal_count, counts[1])
        return counts

    def swap_members() -> None:
        _swap_members(members, group, group_bounds, strata, rng.random(len(members)), is_member)

    observed = count_pairs().astype(float)
    for _ in range(BURN_IN_SWEEPS):
        swap_members()
    sums, squares = np.zeros((2, *observed.shape))
    for _ in range(MOMENT_DRAWS):
        swap_members()
        counts = count_pairs().astype(float)
        sums += counts
        squares += counts**2
    expected = sums / MOMENT_DRAWS
    # The pseudo-count makes a pair testable that met in the data but in none of these draws.
    mean = expected + 0.5 / MOMENT_DRAWS
    variance = np.maximum(squares / MOMENT_DRAWS - expected**2, 0) + 0.5 / MOMENT_DRAWS
    total_mean, total_variance = mean.sum(axis=0, dtype="f4"), variance.sum(axis=0, dtype="f4")
    maxima = np.empty(permutations)
    for index in range(permutations):
        swap_members()
        total = np.zeros_like(total_mean)
        _count_pairs(members, group_bounds, animal_count, total)
        maxima[index] = find_max_scores(total, total_mean, total_variance)
    pairs = first * animal_count + second
    return PairNull(pairs, observed, mean, variance, expected.sum(axis=0), maxima, None)


@numba.njit(cache=True, nogil=True)
def _swap_members(
    members: Indices,
    group: Indices,
    group_bounds: Indices,
    strata: Indices,
    uniforms: Floats,
    is_member: NDArray[np.bool_],
) -> None:
    """Propose to swap each membership with a random one of its stratum, and reject duplicates.

    Proposals are symmetric, so the chain's stationary distribution is uniform. `strata` bounds the
    groups of each stratum. `is_member` is scratch space that is false before and after the call.
    """
    for stratum in range(len(strata) - 1):
        base = strata[stratum]
        low, high = group_bounds[base], group_bounds[strata[stratum + 1]]
        for row in range(low, high):
            is_member[group[row] - base, members[row]] = True
        for row in range(low, high):
            other = low + int(uniforms[row] * (high - low))
            own_group, other_group = group[row] - base, group[other] - base
            animal, other_animal = members[row], members[other]
            if not (is_member[own_group, other_animal] or is_member[other_group, animal]):
                is_member[own_group, animal] = is_member[other_group, other_animal] = False
                is_member[own_group, other_animal] = is_member[other_group, animal] = True
                members[row], members[other] = other_animal, animal
        for row in range(low, high):
            is_member[group[row] - base, members[row]] = False


@numba.njit(cache=True, nogil=True)
def _count_pairs(
    members: Indices, group_bounds: Indices, animal_count: int, counts: NDArray[np.float32]
) -> None:
    """Add each two members of a group to `counts`, which is in the order of `np.triu_indices`."""
    for group in range(len(group_bounds) - 1):
        for row in range(group_bounds[group], group_bounds[group + 1]):
            for other in range(row + 1, group_bounds[group + 1]):
                low, high = min(members[row], members[other]), max(members[row], members[other])
                counts[(low * (2 * animal_count - low - 3) >> 1) + high - 1] += 1
