from functools import partial
from itertools import combinations

import numpy as np
import pytest

from ethomine.stats.joint_test import FeatureBlock, FeatureValues, run_joint_test
from ethomine.stats.linear_design import LinearDesign, NuisanceModel


def build_design(predictors, permutations=199, block=None, covariates=None, seed=0):
    count = len(predictors)
    nuisance = NuisanceModel(
        np.zeros(count, int) if block is None else block,
        np.empty((count, 0)) if covariates is None else covariates,
    )
    predictors = np.asarray(predictors, float).reshape(count, -1)
    return LinearDesign(predictors, nuisance, permutations, np.random.default_rng(seed))


def build_block(values, family="all", replication=None, distance=None):
    primary, other = (
        None if each is None else FeatureValues(each, np.ones(len(each)))
        for each in (values, replication)
    )
    return partial(FeatureBlock, family, primary, other, distance)


def test_estimates_are_least_squares_coefficients():
    rng, block = np.random.default_rng(0), np.arange(24) // 6
    dose, mass, values = rng.random(24), rng.normal(size=(24, 2)), rng.normal(size=(24, 5))
    result = run_joint_test([build_block(values)], build_design(dose, 99, block, mass), alpha=0.05)
    expected = np.linalg.lstsq(np.column_stack([dose, mass, np.eye(4)[block]]), values)[0][0]
    assert result.estimate == pytest.approx(expected, abs=1e-5)


def test_p_values_of_one_family_are_the_enumerated_ones():
    in_group = np.arange(10) < 5
    values = np.random.default_rng(1).normal(size=(10, 4)) + np.outer(in_group, [0, 1, 2, 3])
    result = run_joint_test([build_block(values)], build_design(in_group, 20_000), alpha=0.05)
    z = np.abs(
        [
            [3 * np.corrcoef(column, np.isin(range(10), members))[0, 1] for column in values.T]
            for members in combinations(range(10), 5)
        ]
    )
    assert result.pooled_z == pytest.approx(z[0])
    expected = (z.max(axis=1) >= np.abs(result.z)[:, None] - 1e-9).mean(axis=1)
    assert result.p_value == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seed", range(30))
def test_an_interval_excludes_zero_exactly_when_p_is_significant(seed):
    rng = np.random.default_rng(seed)
    count, group_count = rng.integers(6, 30), rng.integers(2, 4)
    predictors = np.eye(group_count)[np.arange(count) % group_count][
        :, : group_count - (group_count == 2)
    ]
    scale = 10.0 ** rng.integers(-8, 8)
    values = scale * (rng.gamma(1, size=(count, 40)) + predictors[:, :1] * rng.normal(0, 2, 40))
    values[:, 0], values[:, 1] = 1, predictors[:, 0]
    replication = values[:, 20:] + scale * rng.normal(size=(count, 20))
    blocks = [
        build_block(values[:, :20], "a", None, "x"),
        build_block(values[:, 20:], "b", replication),
    ]
    alpha, comparison_count = rng.choice([0.01, 0.05, 0.2]), rng.integers(1, 3)
    result = run_joint_test(
        blocks, build_design(predictors), alpha=alpha, comparison_count=comparison_count
    )
    assert ((result.low > 0) | (result.high < 0)).tolist() == (result.p_value <= alpha).tolist()
    assert result.p_value[0] == 1


def test_intervals_cover_all_true_differences_at_once():
    rng, in_group, covered_count = np.random.default_rng(2), np.arange(24) < 12, 0
    truth = np.linspace(0, 1, 30)
    for seed in range(150):
        values = rng.normal(size=(24, 30)) + np.outer(in_group, truth)
        blocks = [build_block(values[:, :3], "few"), build_block(values[:, 3:], "many")]
        result = run_joint_test(blocks, build_design(in_group, seed=seed), alpha=0.05)
        covered_count += ((result.low <= truth) & (truth <= result.high)).all()
    assert covered_count >= 138


def test_the_omnibus_test_finds_many_small_differences():
    in_group = np.arange(20) < 10
    values = np.random.default_rng(3).normal(size=(20, 400)) + 0.25 * in_group[:, None]
    result = run_joint_test([build_block(values, distance="x")], build_design(in_group), alpha=0.05)
    assert result.omnibus_p_value <= 0.02 < result.p_value.min()


def test_a_difference_that_the_replication_lacks_is_not_significant():
    in_group, noise = (
        np.arange(20) < 10,
        np.random.default_rng(4).normal(size=(10, 2))[[*range(10)] * 2],
    )
    values, design = noise + 5 * in_group[:, None], build_design(in_group)
    replication = np.column_stack([values[:, 0], noise[:, 1]])
    result = run_joint_test([build_block(values, replication=replication)], design, alpha=0.05)
    assert (result.p_value <= 0.05).tolist() == [True, False]
