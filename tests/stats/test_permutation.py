from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from ethomine.stats.confidence_intervals import estimate_mean_difference
from ethomine.stats.design import build_designs
from ethomine.stats.permutation import compare_groups


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_z_is_the_correlation_of_animal_means_and_p_is_the_enumerated_one(rng):
    animals, in_a = np.repeat(np.arange(9), 3), np.arange(9) < 4
    values = rng.normal(size=(5, 27)) + np.linspace(0, 1.5, 5)[:, None] * in_a[animals]
    (result,) = compare_groups(values, build_designs(in_a[animals], animals), permutations=40_000)
    means = values.reshape(5, 9, 3).mean(axis=2)

    def compute_z(members):
        return np.abs([np.sqrt(8) * np.corrcoef(row, members)[0, 1] for row in means])

    maxima = np.array(
        [compute_z(np.isin(range(9), members)).max() for members in combinations(range(9), 4)]
    )
    assert result.z == pytest.approx(compute_z(in_a))
    assert result.p_value == pytest.approx(
        (maxima >= compute_z(in_a)[:, None] - 1e-9).mean(axis=1), abs=0.01
    )


def test_pairs_use_their_differences(rng):
    values = rng.normal(size=(3, 16))
    (result,) = compare_groups(values, build_designs(["a"] * 8 + ["b"] * 8, [*range(8)] * 2))
    d = values[:, :8] - values[:, 8:]
    assert result.z == pytest.approx(np.abs(d.sum(axis=1)) / np.sqrt((d**2).sum(axis=1)))


@pytest.mark.parametrize(
    ("groups", "units", "expected"),
    [
        ("aaabbb", range(6), 1 / 10),
        ("aaabbbb", range(7), 1 / 35),
        ("ab" * 5, np.repeat(range(5), 2), 1 / 16),
        ("ab" * 6, np.repeat(range(6), 2), 1 / 32),
    ],
)
def test_the_minimum_p_value_counts_the_distinct_labellings(groups, units, expected):
    assert build_designs(list(groups), list(units))[0].min_p_value == pytest.approx(expected)


def test_an_animal_seen_in_two_years_counts_once():
    (design,) = build_designs(list("aabbaabb"), [0, 1, 2, 3] * 2, [2019] * 4 + [2020] * 4)
    assert len(design.group) == 4


def test_a_partly_paired_design_keeps_its_error_rate(rng):
    units = np.array([*range(6), *range(6), *range(6, 18)])
    designs = build_designs(["a"] * 6 + ["b"] * 6 + ["a"] * 3 + ["b"] * 9, units)
    false_positive_count = 0
    for seed in range(300):
        values = rng.normal(size=(20, 24)) + 3 * rng.normal(size=(20, 18))[:, units]
        false_positive_count += (
            compare_groups(values, designs, permutations=199, seed=seed)[0].p_value.min() <= 0.05
        )
    assert 5 <= false_positive_count <= 25


def test_the_interval_of_paired_means_is_students(rng):
    values = rng.normal(size=14)
    expected = stats.ttest_rel(values[:7], values[7:]).confidence_interval()
    assert estimate_mean_difference(values, np.arange(14) < 7, np.arange(14) % 7) == pytest.approx(
        tuple(expected)
    )
