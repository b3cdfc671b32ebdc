"""Test whether a pattern differs by more than its parts explain."""

from itertools import groupby, pairwise

import numpy as np

from ethomine.analyses.contrast.inference.pattern_test import PatternTest
from ethomine.analyses.contrast.mining.miners import SequenceMiner
from ethomine.analyses.contrast.schemas import Measure
from ethomine.core.geometry import Floats
from ethomine.stats.joint_test import FeatureBlock, FeatureValues, run_joint_test

MIN_RELATIVE_EXCESS = 1e-3
"""A smaller excess is rounding: the parts determine the pattern, as when two symbols alternate."""


def compute_excess_p_values(test: PatternTest, miner: SequenceMiner, features: list[int]) -> Floats:
    """Return p-values, family-wise over `features`, for a difference beyond their parts.

    The parts of a transition are its two bouts. Those of a longer pattern are each replicate's
    own transitions, chained. The result is NaN for a feature with no parts.
    """
    predictor = _ChainPredictor(test)
    excesses = {i: predictor.compute_excess(feature, miner) for i, feature in enumerate(features)}
    columns = {i: values for i, values in excesses.items() if values is not None}
    p_values = np.full(len(features), np.nan)
    if columns:
        values = FeatureValues(np.column_stack(list(columns.values())), predictor.cell_exposure)
        result = run_joint_test(
            [lambda: FeatureBlock("excess", values)],
            test.design,
            alpha=test.options.alpha,
            min_p_value=test.comparison.min_p_value,
        )
        tested = np.array(features)[list(columns)]
        agrees = (result.contrast == test.result.contrast[tested]) & (
            result.z * test.result.z[tested] > 0
        )
        p_values[list(columns)] = np.where(agrees, result.p_value, 1)
    return p_values


class _ChainPredictor:
    """Predicts the count of a pattern in each pool from a first-order Markov chain of its bouts."""

    def __init__(self, test: PatternTest) -> None:
        self.test, exposure = test, test.rates.exposure
        self.cell_exposure = test.comparison.average_pools(exposure[:, None], exposure)[1]

    def compute_excess(self, feature: int, miner: SequenceMiner) -> Floats | None:
        test, measure, codes = self.test, self.test.measures[feature], self.test.get_codes(feature)
        if len(codes) == 1 or (measure == Measure.PRESENCE and test.options.skip):
            return None
        sequences = miner.corpus.find_sequences(
            test.find_occurrences(feature, miner, merge=measure == Measure.PRESENCE)[0]
        )
        counts, exposure = test.comparison.sum_by_pool(sequences), test.rates.exposure
        bouts = (
            codes.tolist()
            if test.records.are_events
            else [code for code, _ in groupby(codes.tolist())]
        )
        if len(bouts) == len(codes) == 2:
            index = test.find_feature(Measure.TRANSITION_EXCESS, codes)
            excess = None if index is None else test.get_cell_values(index)
        elif (expected := self._predict_counts(bouts)).any():
            residuals = counts - expected * counts.sum() / expected.sum()
            rates = residuals / np.maximum(exposure, 1e-300)
            excess = test.comparison.average_pools(rates[:, None], exposure)[0][:, 0]
        else:
            return None
        if (
            excess is not None
            and np.abs(excess).max() < MIN_RELATIVE_EXCESS * counts.sum() / exposure.sum()
        ):
            return 0 * excess
        return excess

    def _predict_counts(self, bouts: list[int]) -> Floats:
        expected = self._count_motif(bouts[:1])
        for pair in pairwise(bouts):
            expected *= self._count_motif(list(pair)) / np.maximum(self._count_motif([pair[0]]), 1)
        return expected

    def _count_motif(self, codes: list[int]) -> Floats:
        test, first_bouts = self.test, np.zeros(0, np.int64)
        for level in test.motifs[len(codes) - 1 : len(codes)]:
            if (row := level.find_row(np.array(codes))) is not None:
                first_bouts = level.list_first_bouts(row)
        return test.comparison.sum_by_pool(test.records.bouts.sequence[first_bouts])
