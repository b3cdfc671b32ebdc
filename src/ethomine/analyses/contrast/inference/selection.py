"""Select distinct findings among the tested features, each in its simplest form."""

from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.contrast.inference.pattern_test import PatternTest
from ethomine.analyses.contrast.mining.miners import SequenceMiner, merge_occurrences
from ethomine.analyses.contrast.schemas import Measure
from ethomine.core.geometry import Floats

MAX_OVERLAP = 0.25
MAX_CORRELATION = 0.95
"""Features that correlate more, between the replicates of one group, measure the same thing."""
MIN_Z_RATIO, MIN_SPECIFICITY_RATIO = 0.9, 0.8
"""A part of a pattern carries its effect if it keeps these fractions of its z and specificity."""
MIN_EXTENSION_Z_RATIO = 0.75
"""Likewise for a longer pattern, whose other fragments are then not reported."""
MAX_PART_LENGTH = 12
MAX_FINDINGS = 100
MAX_NONSIGNIFICANT_CANDIDATES = 2000
_ELEMENTARY_MEASURES = (
    Measure.TIME_SHARE,
    Measure.BOUT_RATE,
    Measure.TRANSITION_RATE,
    Measure.TRANSITION_EXCESS,
)


class _PatternShape(NamedTuple):
    """A pattern's symbols and its bouts, with a character for each, and who shows it more."""

    steps: str
    bouts: str
    direction: tuple[int, bool]

    @property
    def has_durations(self) -> bool:
        return self.steps != self.bouts


def select_findings(test: PatternTest, miner: SequenceMiner, top: int) -> list[int]:
    """Return the distinct significant features, the strongest first, and then some that are not.

    Each group that has fewer than `top` is padded with its strongest non-significant features.
    """
    return _FindingSelector(test, miner).select_features(top)


class _FindingSelector:
    """The state of one selection.

    The specificity of a feature is its difference over the sum of the two groups' means, from 0 for
    none to 1 for a feature that only one group shows.
    """

    def __init__(self, test: PatternTest, miner: SequenceMiner) -> None:
        self.test, self.miner, result, comparison = test, miner, test.result, test.comparison
        difference = result.estimate * comparison.predictor_range
        fractions = np.bincount(comparison.cell_group)[result.contrast] / len(comparison.cell_group)
        totals = np.maximum(2 * test.means + difference * (1 - 2 * fractions), 1e-300)
        self.specificity = np.minimum(np.abs(difference), totals) / totals
        self.specificity[test.measures == Measure.TRANSITION_EXCESS] = 0.01
        self.z = result.pooled_z
        self.order = np.lexsort([-(self.z * np.sqrt(self.specificity)).round(4), result.p_value])
        self.is_elementary = np.isin(test.measures, np.array(_ELEMENTARY_MEASURES, object))
        self.selected: dict[int, _PatternShape] = {}
        self._residuals: dict[int, Floats] = {}
        self._significant: dict[tuple[str, tuple[int, bool]], list[tuple[int, _PatternShape]]]
        self._significant = defaultdict(list)
        # A series of bouts occurs far more widely than with particular durations, and so does not
        # make those a variant. Row 0 is covered by any pattern, row 1 by those with durations.
        self._is_covered = np.zeros((2, len(miner.corpus.text)), bool)
        self._prefix_sums = np.zeros((2, len(miner.corpus.text) + 1), np.int32)

    def select_features(self, top: int) -> list[int]:
        order = self.order[self.z[self.order] > 0]
        is_significant = self.test.result.p_value[order] <= self.test.options.alpha
        significant = order[is_significant]
        shapes = {feature: self._describe_shape(feature) for feature in significant.tolist()}
        for feature, shape in shapes.items():
            self._significant[shape.bouts, shape.direction].append((feature, shape))
        elementary = significant[self.is_elementary[significant]][:MAX_FINDINGS].tolist()
        for feature in sorted(
            elementary, key=lambda i: _ELEMENTARY_MEASURES.index(self.test.measures[i])
        ):
            self._select_unless_redundant(feature, shapes[feature])
        extensions: list[_PatternShape] = []
        for feature in significant[~self.is_elementary[significant]].tolist():
            shape = shapes[feature]
            is_fragment = any(
                shape.steps in other.steps and shape.direction == other.direction
                for other in extensions
            )
            if len(extensions) == MAX_FINDINGS or is_fragment or self._is_variant(feature, shape):
                continue
            simplest = self._find_simplest_part(feature, shape)
            is_selected = self._select_unless_redundant(simplest, shapes[simplest])
            longest = self._find_longest_extension(feature, shapes)
            extensions.append(shapes[longest])
            parts = [simplest] if is_selected and not self.is_elementary[simplest] else []
            for covering in {feature, longest, *parts}:
                self._mark_covered(covering, shapes[covering])
        self._select_leads(order[~is_significant][:MAX_NONSIGNIFICANT_CANDIDATES].tolist(), top)
        return self.order[np.isin(self.order, list(self.selected))].tolist()

    def _select_leads(self, features: list[int], top: int) -> None:
        counts = Counter(shape.direction[0] for shape in self.selected.values())
        for feature in features:
            if counts[group := int(self.test.groups[feature])] >= top:
                continue
            shape, is_elementary = self._describe_shape(feature), self.is_elementary[feature]
            is_distinct = is_elementary or not self._is_variant(feature, shape)
            if is_distinct and self._select_unless_redundant(feature, shape):
                counts[group] += 1
                if not is_elementary:
                    self._mark_covered(feature, shape)

    def _describe_shape(self, feature: int) -> _PatternShape:
        steps = bouts = "".join(map(chr, self.test.get_codes(feature).tolist()))
        if not self.test.records.are_events:
            bouts = "".join(symbol for symbol, _ in groupby(steps))
        return _PatternShape(
            steps, bouts, (int(self.test.groups[feature]), self.test.result.z[feature] > 0)
        )

    def _find_simplest_part(self, feature: int, shape: _PatternShape) -> int:
        """Return the part of `feature` with the fewest bouts and steps that has its effect."""
        for length in dict.fromkeys(
            [*range(1, min(len(shape.bouts), MAX_PART_LENGTH)), len(shape.bouts)]
        ):
            keys = {shape.bouts[i : i + length] for i in range(len(shape.bouts) - length + 1)}
            parts = [
                (len(part.steps), other not in self.selected, -self.z[other].round(4), other)
                for key in keys
                for other, part in self._significant.get((key, shape.direction), ())
                if self._keeps_effect(other, feature)
                and (not part.has_durations or part.steps in shape.steps)
            ]
            if parts:
                return min(parts)[-1]
        return feature

    def _find_longest_extension(self, feature: int, shapes: dict[int, _PatternShape]) -> int:
        """Return the longest of `shapes` that contains `feature` and has most of its effect."""
        extensions = (
            other
            for other, shape in shapes.items()
            if shapes[feature].steps in shape.steps
            and shape.direction == shapes[feature].direction
            and self._keeps_effect(other, feature, MIN_EXTENSION_Z_RATIO)
        )
        return max(extensions, key=lambda other: len(shapes[other].steps))

    def _keeps_effect(self, other: int, feature: int, z_ratio: float = MIN_Z_RATIO) -> bool:
        return bool(
            self.z[other] >= z_ratio * self.z[feature]
            and self.specificity[other] >= MIN_SPECIFICITY_RATIO * self.specificity[feature]
        )

    def _select_unless_redundant(self, feature: int, shape: _PatternShape) -> bool:
        """Select `feature`, unless it only restates a selected one, or with other durations."""
        measures, design = self.test.measures, self.test.design
        values = self.test.get_cell_values(feature)
        residuals = design.nuisance.residualise(values[:, None])[:, 0]
        weights = design.weights[self.test.result.contrast[feature]]
        residuals -= weights * (weights @ residuals) / (weights @ weights)
        norm = np.linalg.norm(residuals)
        residuals = residuals / norm if norm > 1e-5 * np.linalg.norm(values) else 0 * residuals
        for other, other_shape in self.selected.items():
            if other_shape.direction != shape.direction:
                continue
            is_budget = {measures[feature], measures[other]} == set(_ELEMENTARY_MEASURES[:2])
            is_same = (shape.bouts, shape.has_durations) == (
                other_shape.bouts,
                other_shape.has_durations,
            )
            is_constant = not (residuals.any() or self._residuals[other].any())
            if (
                (is_same and not is_budget)
                or (is_constant and other_shape.steps in shape.steps)
                or residuals @ self._residuals[other] > MAX_CORRELATION
            ):
                return False
        self.selected[feature], self._residuals[feature] = shape, residuals
        return True

    def _is_variant(self, feature: int, shape: _PatternShape) -> bool:
        starts, stops = self.test.find_occurrences(feature, self.miner)
        return (
            _compute_overlap(starts, stops, self._prefix_sums[int(shape.has_durations)])
            > MAX_OVERLAP
        )

    def _mark_covered(self, feature: int, shape: _PatternShape) -> None:
        spans = merge_occurrences(*self.test.find_occurrences(feature, self.miner))
        for row in range(1 + shape.has_durations):
            _mark_ranges(*spans, self._is_covered[row], self._prefix_sums[row])


@numba.njit(cache=True, nogil=True)
def _compute_overlap(starts: NDArray, stops: NDArray, prefix_sums: NDArray) -> float:
    """Return the covered fraction of the union of ranges, whose `starts` and `stops` increase."""
    total_count = covered_count = stop = 0
    for i in range(len(starts)):
        start, stop = max(starts[i], stop), stops[i]
        total_count += stop - start
        covered_count += prefix_sums[stop] - prefix_sums[start]
    return covered_count / max(total_count, 1)


@numba.njit(cache=True, nogil=True)
def _mark_ranges(starts: NDArray, stops: NDArray, mask: NDArray, prefix_sums: NDArray) -> None:
    """Set the ranges in `mask`, and recompute its `prefix_sums`."""
    for i in range(len(starts)):
        mask[starts[i] : stops[i]] = True
    total = 0
    for position in range(len(mask)):
        total += mask[position]
        prefix_sums[position + 1] = total
