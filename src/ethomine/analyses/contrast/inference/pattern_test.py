"""The test of one comparison: time shares, rates and presence under one family-wise error rate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.contrast.comparison import Comparison
from ethomine.analyses.contrast.features.drift import detect_drift
from ethomine.analyses.contrast.features.motifs import MAX_MOTIF_LENGTH, MotifLevel, mine_motifs
from ethomine.analyses.contrast.features.presence import PresenceEstimator
from ethomine.analyses.contrast.features.rates import (
    RateEstimator,
    compute_duration_excess,
    compute_transition_excess,
)
from ethomine.analyses.contrast.features.records import BoutRecords
from ethomine.analyses.contrast.mining.miners import SequenceMiner, merge_occurrences
from ethomine.analyses.contrast.mining.search import PatternList
from ethomine.analyses.contrast.schemas import Measure
from ethomine.core.geometry import Floats
from ethomine.core.seeds import create_rng
from ethomine.stats.joint_test import FeatureBlock, FeatureValues, run_joint_test

MIN_MOTIF_SUPPORT = 5
MAX_SHORT_MOTIF_LENGTH = 4


@dataclass(frozen=True)
class InferenceOptions:
    """The study keys of the test. `length` bounds the number of bouts in a motif."""

    permutations: int = 1999
    alpha: float = 0.05
    seed: int = 1
    length: tuple[int, int] | None = None
    skip: int = 0
    threads: int = 1


class BoutFeatures(NamedTuple):
    """One `measure` of the motifs of one `level`, over whole records and over cropped ones."""

    measure: Measure
    level: MotifLevel
    whole: FeatureValues
    cropped: FeatureValues | None

    @property
    def family(self) -> str:
        """The name of the features that share a critical value."""
        if self.measure == Measure.MOTIF_RATE:
            return "short motifs" if self.level.length <= MAX_SHORT_MOTIF_LENGTH else "long motifs"
        return "single bouts" if self.level.length == 1 else self.measure


class PatternTest:
    """Tests the `motifs` and the presence of `patterns`, as one of `comparison_count` comparisons.

    Features are numbered through `bout_features`, and then through `patterns`.

    Attributes
    ----------
    limits
        Where each sequence is cropped to match durations, or None if they match already.
    has_drift
        Whether a difference in a rate must also show in the cropped records.
    """

    def __init__(
        self,
        records: BoutRecords,
        motifs: list[MotifLevel],
        patterns: PatternList,
        comparison: Comparison,
        options: InferenceOptions,
        comparison_count: int = 1,
    ) -> None:
        self.records, self.motifs, self.patterns = records, motifs, patterns
        self.comparison, self.options, self.comparison_count = comparison, options, comparison_count
        self.limits = comparison.match_durations(records.record, *records.compute_sequence_bounds())
        self.rates, self._cropped_rates = RateEstimator(records, comparison), None
        if self.limits is not None and motifs:
            self._cropped_rates = RateEstimator(records, comparison, self.limits)
            whole, cropped = (
                np.hstack(
                    [
                        rates.measure_shares(motifs[0]).values,
                        *(rates.measure_rates(level).values for level in motifs[:2]),
                    ]
                )
                for rates in (self.rates, self._cropped_rates)
            )
            if not detect_drift(whole, cropped, create_rng(options.seed, "drift")):
                self._cropped_rates = None
        self.has_drift = self._cropped_rates is not None
        self.bout_features = list(self._measure_motifs())
        self.presence = PresenceEstimator(records, comparison, patterns, self.limits, options.skip)
        self._offsets = np.cumsum([0, *(len(item.level.codes) for item in self.bout_features)])
        self.design = comparison.build_linear_design(options.permutations, options.seed)
        self.result = run_joint_test(
            self._iter_blocks(),
            self.design,
            alpha=options.alpha,
            min_p_value=comparison.min_p_value,
            comparison_count=comparison_count,
            threads=options.threads,
        )

    def _measure_motifs(self) -> Iterator[BoutFeatures]:
        cropped_rates, min_length = self._cropped_rates, (self.options.length or (1,))[0]
        for level in self.motifs[min_length - 1 :]:
            if level.length == 1 and (self.records.is_timed or not self.records.are_events):
                cropped = cropped_rates.measure_shares(level) if cropped_rates else None
                yield BoutFeatures(
                    Measure.TIME_SHARE, level, self.rates.measure_shares(level), cropped
                )
            measure = {1: Measure.BOUT_RATE, 2: Measure.TRANSITION_RATE}.get(level.length)
            whole = self.rates.measure_rates(level)
            cropped = cropped_rates.measure_rates(level) if cropped_rates else None
            yield BoutFeatures(measure or Measure.MOTIF_RATE, level, whole, cropped)
            if level.length == 2:
                excess = compute_transition_excess(whole, level.codes)
                cropped = compute_transition_excess(cropped, level.codes) if cropped else None
                yield BoutFeatures(Measure.TRANSITION_EXCESS, level, excess, cropped)

    def _iter_blocks(self) -> Iterator[Callable[[], FeatureBlock]]:
        def get_block_key(item: BoutFeatures) -> tuple[str, str | None]:
            is_rate = item.measure in (Measure.BOUT_RATE, Measure.TRANSITION_RATE)
            return item.family, "rates" if is_rate else None

        for (family, distance), members in groupby(self.bout_features, get_block_key):
            items = list(members)
            whole = _concatenate_features([item.whole for item in items])
            parts = [item.cropped for item in items if item.cropped]
            cropped = _concatenate_features(parts) if parts else None
            yield partial(FeatureBlock, family, whole, cropped, distance)
        if self.bout_features and self.bout_features[0].measure == Measure.TIME_SHARE:
            shares, rates = self.bout_features[:2]
            whole, cropped = compute_duration_excess(shares.whole, rates.whole), None
            if shares.cropped and rates.cropped:
                cropped = compute_duration_excess(shares.cropped, rates.cropped)
            if self.records.is_timed or self.records.step_count.max() > 1:
                yield partial(FeatureBlock, None, whole, cropped, "durations")
        yield from self.presence.iter_blocks()
        if not (self.bout_features or len(self.patterns)):
            cell_count = len(self.comparison.predictors)
            yield partial(
                FeatureBlock, "", FeatureValues(np.empty((cell_count, 0)), np.ones(cell_count))
            )

    def locate_feature(self, feature: int) -> tuple[BoutFeatures | None, int]:
        """Return the bout features that hold `feature` and its column, or None and its pattern."""
        index = int(np.searchsorted(self._offsets, feature, "right")) - 1
        item = self.bout_features[index] if index < len(self.bout_features) else None
        return item, int(feature - self._offsets[index])

    @cached_property
    def measures(self) -> NDArray[np.object_]:
        """The `Measure` of each feature."""
        measures = np.array(
            [*(item.measure for item in self.bout_features), Measure.PRESENCE], object
        )
        return measures.repeat([*np.diff(self._offsets), len(self.patterns)])

    @cached_property
    def means(self) -> Floats:
        """Each feature's mean over cells, or for presence, over sequences."""
        supports = np.bitwise_count(self.patterns.bits).sum(axis=1)
        means = [item.whole.values.mean(axis=0) for item in self.bout_features]
        return np.concatenate([*means, supports / len(self.records.corpus)])

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """For each feature, the group that differs most. Of two, it is the one with more."""
        return self.comparison.choose_groups(self.result)

    def find_feature(self, measure: str, codes: NDArray) -> int | None:
        """Return the feature that is `measure` of the motif `codes`, if that was tested."""
        for item, offset in zip(self.bout_features, self._offsets, strict=False):
            if item.measure == measure and item.level.length == len(codes):
                row = item.level.find_row(codes)
                return None if row is None else int(offset + row)
        return None

    def find_occurrences(
        self, feature: int, miner: SequenceMiner, *, merge: bool = False
    ) -> tuple[NDArray, NDArray]:
        """Return the sorted starts and stops of `feature` in the text. `merge` joins overlaps."""
        item, index = self.locate_feature(feature)
        if item:
            first, records = item.level.list_first_bouts(index), self.records
            last = first + item.level.length - 1
            spans = records.position[first], records.position[last] + records.step_count[last]
        else:
            spans = miner.find_occurrences(self.patterns.get_pattern(index))
        starts, stops = (positions.astype(np.int64) for positions in spans)
        return merge_occurrences(starts, stops) if merge else (starts, stops)

    def get_codes(self, feature: int) -> NDArray:
        """Return the symbols of `feature`: its bouts, or for presence its steps."""
        item, index = self.locate_feature(feature)
        return item.level.codes[index] if item else self.patterns.get_pattern(index)

    def get_cell_values(self, feature: int) -> Floats:
        """Return `feature` in each cell, over whole records."""
        item, index = self.locate_feature(feature)
        if item:
            return item.whole.values[:, index]
        return self.presence.measure_whole(slice(index, index + 1)).values[:, 0].astype(float)


def _concatenate_features(parts: list[FeatureValues]) -> FeatureValues:
    values, exposures, dispersions = zip(*parts, strict=True)
    return FeatureValues(np.hstack(values), exposures[0], np.concatenate(dispersions))


def run_pattern_tests(
    records: BoutRecords,
    patterns: PatternList,
    min_support: int,
    comparisons: list[Comparison],
    options: InferenceOptions,
) -> Iterator[PatternTest]:
    """Test each of `comparisons`, which share `options.alpha` by Bonferroni's correction."""
    # Motifs in fewer sequences could not be significant, and would cost power.
    support = max(min_support, min(MIN_MOTIF_SUPPORT, len(records.corpus) // 3))
    motifs = mine_motifs(
        records, support, options.length[1] if options.length else MAX_MOTIF_LENGTH
    )
    for comparison in comparisons:
        yield PatternTest(records, motifs, patterns, comparison, options, len(comparisons))
