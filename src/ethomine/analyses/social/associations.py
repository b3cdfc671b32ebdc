"""Association indices from stays, contacts or groups, each with its null model.

Arrays over unordered pairs are in the order of `np.triu_indices`.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ethomine.analyses.social.inference.scores import PairNull
from ethomine.analyses.social.inference.segments import permute_segments, plan_segments
from ethomine.analyses.social.inference.swaps import assign_strata, permute_memberships
from ethomine.cooccurrence.timeline import Timeline, sum_overlaps
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import merge_sorted_intervals, sum_durations

ALL_TIME = np.array([[-np.inf, np.inf]])
SAME_ENCOUNTER_SECONDS = 60.0
"""Contacts of a pair within this time are one unit of the null model."""


class PairTotals(NamedTuple):
    """The seconds or sightings `together`, and the denominator of each index."""

    together: Floats
    simple_ratio: Floats
    half_weight: Floats

    def compute_index(self, name: str) -> Floats:
        """Return the index `name`, which is NaN for pairs that were never observed at one time."""
        return divide_or_nan(self.together, np.where(self.simple_ratio > 0, getattr(self, name), 0))


def divide_or_nan(numerator: NDArray, denominator: NDArray) -> Floats:
    """Divide, with NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


@dataclass(frozen=True)
class AssociationSource:
    """The records from which the associations of one group are measured.

    Attributes
    ----------
    observed
        When each animal could be seen.
    """

    animal_count: int
    observed: Timeline

    @cached_property
    def pairs(self) -> tuple[Indices, ...]:
        """The two animals of each unordered pair."""
        return np.triu_indices(self.animal_count, 1)

    @property
    def starts(self) -> Floats:
        """The time of each record."""
        raise NotImplementedError

    def sum_pairs(self, window: Floats) -> PairTotals:
        """Return the totals inside the interval set `window`."""
        raise NotImplementedError

    def simulate_null(self, permutations: int, rng: np.random.Generator) -> tuple[PairNull, str]:
        """Return the null distribution, and a clause that describes its model."""
        raise NotImplementedError

    def compute_expected_index(self, expected: Floats, totals: PairTotals, name: str) -> Floats:
        """Convert the `expected` amount together to the index `name`."""
        return totals._replace(together=expected).compute_index(name)

    def _add_observed_seconds(self, together: Floats, window: Floats) -> PairTotals:
        observed = self.observed.clip_to(window)
        joint = sum_overlaps(observed, observed, (self.animal_count,) * 2)
        own = joint.diagonal()
        return PairTotals(
            together, joint[self.pairs], (own[self.pairs[0]] + own[self.pairs[1]]) / 2
        )


@dataclass(frozen=True)
class StayAssociations(AssociationSource):
    """Time in the same place or behaviour, or at positions within `radius`."""

    stays: Timeline
    phase_edges: Floats
    radius: float = 0.0

    @property
    def starts(self) -> Floats:
        """The start of each stay."""
        return self.stays.start

    def sum_pairs(self, window: Floats) -> PairTotals:
        """Return the seconds inside `window`."""
        stays = self.stays.clip_to(window)
        together = sum_overlaps(stays, stays, (self.animal_count,) * 2, self.radius)
        return self._add_observed_seconds(together[self.pairs], window)

    def simulate_null(self, permutations: int, rng: np.random.Generator) -> tuple[PairNull, str]:
        """Permute segments of time."""
        plan = plan_segments(self.observed, self.starts, self.phase_edges)
        null = permute_segments(
            self.stays,
            self.stays,
            self.observed,
            partial(sum_overlaps, radius=self.radius),
            plan,
            animal_count=self.animal_count,
            permutations=permutations,
            rng=rng,
        )
        return null, DAY_NULL if plan.permutes_days else SHORT_RECORD_NULL

    def compute_sociability(self, windows: list[Floats], is_counted: NDArray[np.bool_]) -> Floats:
        """Return Eco-HAB's in-cohort sociability, averaged over `windows` by observed time.

        In one window it is the share of time together in the places that are `is_counted`, less
        the sum over those places of the product of the two animals' shares.
        """
        source = replace(self, stays=self.stays.select_rows(is_counted[self.stays.place]))
        excess, weight = np.zeros((2, len(self.pairs[0])))
        for window in windows:
            totals, stays = source.sum_pairs(window), source.stays.clip_to(window)
            seconds = np.zeros((self.animal_count, len(is_counted)))
            np.add.at(seconds, (stays.animal, stays.place), stays.end - stays.start)
            own = self.observed.clip_to(window).sum_by_animal(self.animal_count)
            shares = np.nan_to_num(divide_or_nan(seconds, own[:, None]))
            excess += totals.together - (shares @ shares.T)[self.pairs] * totals.simple_ratio
            weight += totals.simple_ratio
        return divide_or_nan(excess, weight)


DAY_NULL = "each animal's record was exchanged between nearby days at the same time of day"
SCAN_NULL = "animals were swapped between groups at the same place in the same scan"
SHORT_RECORD_NULL = "adjacent segments of each animal's record were exchanged"


def _describe_swaps(units: str, stratum_size: tuple[float, int], has_places: bool) -> str:
    hours, days = stratum_size
    scope = [
        *["at the same place"] * has_places,
        *[f"in the same {format_duration(hours * 3600)} of the day"] * (hours < 24),
        *["on the same day" if days == 1 else f"within {days} days"] * (days < 1000),
    ]
    return f"animals were swapped between {units} {', '.join(scope) or 'of the whole record'}"


@dataclass(frozen=True)
class ContactAssociations(AssociationSource):
    """Time in contact. The `animal` of `contacts` is ``first * animal_count + second``."""

    contacts: Timeline

    @property
    def starts(self) -> Floats:
        """The start of each contact."""
        return self.contacts.start

    def sum_pairs(self, window: Floats) -> PairTotals:
        """Return the seconds inside `window`."""
        seconds = self.contacts.clip_to(window).sum_by_animal(self.animal_count**2)
        return self._add_observed_seconds(
            seconds.reshape(self.animal_count, -1)[self.pairs], window
        )

    def simulate_null(self, permutations: int, rng: np.random.Generator) -> tuple[PairNull, str]:
        """Swap partners between encounters. Expected seconds use the mean encounter's duration."""
        order = np.lexsort((self.contacts.start, self.contacts.animal))
        pair, place, start, end, _ = self.contacts.take_rows(order)
        max_gap = max(SAME_ENCOUNTER_SECONDS, float(np.median(end - start)))
        rows = merge_sorted_intervals(start, end, max_gap, pair)[0]
        stratum, size = assign_strata(start[rows], place[rows])
        null = permute_memberships(
            np.concatenate(np.divmod(pair[rows], self.animal_count)),
            np.tile(np.arange(len(rows)), 2),
            stratum,
            animal_count=self.animal_count,
            permutations=permutations,
            rng=rng,
        )
        mean_duration = sum_durations(np.column_stack([start, end])) / len(rows)
        description = _describe_swaps("contacts", size, bool(place.any()))
        return replace(null, expected=null.expected * mean_duration), description


@dataclass(frozen=True)
class GroupAssociations(AssociationSource):
    """Membership of the same flock or observed group.

    Attributes
    ----------
    animal, group
        The distinct memberships.
    time, place, period
        For each group. Groups that were seen in one scan share a sampling `period`.
    """

    animal: Indices
    group: Indices
    time: Floats
    place: Indices
    period: Indices

    @property
    def starts(self) -> Floats:
        """The time of each group."""
        return self.time

    def sum_pairs(self, window: Floats) -> PairTotals:
        """Count sampling periods inside `window`. One counts only if both animals could be seen."""
        is_inside = np.searchsorted(window.ravel(), self.time, "right") % 2 == 1
        rows = np.flatnonzero(is_inside[self.group])
        animal, group = self.animal[rows], self.group[rows]

        def build_incidence(columns: Indices) -> csr_array:
            shape = self.animal_count, len(self.time)
            return csr_array((np.ones(len(rows)), (animal, columns)), shape).sign()

        in_group, in_period = build_incidence(group), build_incidence(self.period[group])
        both_seen = (in_period @ in_period.T).toarray()
        period_time = np.zeros(len(self.time))
        period_time[self.period] = self.time
        seen = np.zeros(
            (self.animal_count,) * 2
        )  # The row's sightings while the column's could be.
        for index, times in enumerate(
            np.split(period_time[in_period.indices], in_period.indptr[1:-1])
        ):
            if len(times):
                times.sort()
                counts = times.searchsorted(self.observed.end) - times.searchsorted(
                    self.observed.start
                )
                seen[index] = np.bincount(self.observed.animal, counts, self.animal_count)
        seen = np.maximum(seen, both_seen)
        sightings, both = (seen + seen.T)[self.pairs], both_seen[self.pairs]
        together = np.minimum((in_group @ in_group.T).toarray()[self.pairs], both)
        return PairTotals(together, sightings - both, sightings / 2)

    def compute_expected_index(self, expected: Floats, totals: PairTotals, name: str) -> Floats:
        """Allow for the simple ratio's denominator, which shrinks by each shared group."""
        if self.period.max() + 1 == len(self.period):
            totals = totals._replace(simple_ratio=2 * totals.half_weight - expected)
        return super().compute_expected_index(expected, totals, name)

    def simulate_null(self, permutations: int, rng: np.random.Generator) -> tuple[PairNull, str]:
        """Swap members between groups: within one scan, where an animal is in one group only."""
        stratum = np.unique(self.period * (self.place.max() + 1) + self.place, return_inverse=True)[
            1
        ]
        description = SCAN_NULL
        if np.median(np.bincount(stratum)[stratum]) < 2:
            stratum, size = assign_strata(self.time, self.place)
            description = _describe_swaps("groups", size, bool(self.place.any()))
        null = permute_memberships(
            self.animal,
            self.group,
            stratum,
            animal_count=self.animal_count,
            permutations=permutations,
            rng=rng,
        )
        return null, description
