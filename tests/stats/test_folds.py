import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from ethomine.stats.folds import (
    compute_fold_interval,
    make_consecutive_folds,
    make_group_folds,
    make_shuffled_folds,
)


@given(st.lists(st.sampled_from("abcdefg"), min_size=1), st.integers(2, 10))
def test_groups_stay_whole_whatever_the_row_order(groups, fold_count):
    folds = make_group_folds(groups, fold_count)
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    assert set(folds) == set(range(min(fold_count, len(set(groups)))))
    assert make_group_folds(groups[::-1], fold_count)[::-1].tolist() == folds.tolist()


@given(st.lists(st.integers(1, 50), min_size=1), st.integers(2, 10))
def test_consecutive_folds_are_runs_of_about_equal_size(sizes, fold_count):
    folds = make_consecutive_folds(sizes, fold_count)
    assert folds[0] == 0
    assert set(np.diff(folds)) <= {0, 1}
    assert np.bincount(folds, sizes).max() <= sum(sizes) / fold_count + max(sizes)


def test_shuffled_folds_are_even_and_mixed():
    folds = make_shuffled_folds(1000, 10, np.random.default_rng(0))
    assert np.bincount(folds).tolist() == [100] * 10
    assert (np.diff(folds) != 0).mean() > 0.8


def test_the_interval_covers_the_mean_of_folds_that_share_training_data():
    rng = np.random.default_rng(0)
    scores = np.sqrt(0.1) * rng.normal(size=(2000, 1)) + np.sqrt(0.9) * rng.normal(size=(2000, 10))
    assert (
        0.93 < np.mean([low < 0 < high for low, high in map(compute_fold_interval, scores)]) < 0.97
    )
