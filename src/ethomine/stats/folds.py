"""Folds for cross-validation that keep near-duplicates of a test row out of training."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Folds = NDArray[np.int64]


def make_group_folds(groups: ArrayLike, fold_count: int) -> Folds:
    """Hold out whole groups, in folds of about equal size. Fewer groups make fewer folds.

    >>> make_group_folds(["b", "a", "b", "c"], 2).tolist()
    [0, 1, 0, 1]
    """
    from sklearn.model_selection import GroupKFold

    codes, names = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)
    folds = np.zeros(len(codes), np.int64)
    if len(names) > 1:
        splits = GroupKFold(min(fold_count, len(names))).split(codes, groups=codes)
        for fold, (_, test) in enumerate(splits):
            folds[test] = fold
    return folds


def make_consecutive_folds(sizes: ArrayLike, fold_count: int) -> Folds:
    """Split rows, in order, into runs of about equal total size. Fewer rows make fewer folds.

    >>> make_consecutive_folds([1, 1, 1, 1, 4], 2).tolist()
    [0, 0, 0, 0, 1]
    """
    sizes = np.asarray(sizes, np.float64)
    midpoints = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.unique((midpoints * fold_count).astype(np.int64), return_inverse=True)[1]


def make_shuffled_folds(row_count: int, fold_count: int, rng: np.random.Generator) -> Folds:
    """Assign rows to folds at random. In a time series, this puts near-duplicates on both sides."""
    return rng.permutation(row_count) % fold_count


def compute_fold_interval(scores: ArrayLike) -> tuple[float, float]:
    """Return the 95% interval of the mean of the folds' scores, or of their paired differences.

    Folds share most of their training rows, so their scores are not independent. The variance of
    the mean is raised from 1/k to 1/k + 1/(k − 1) of theirs, the ratio of test to training rows.

    >>> [round(limit, 2) for limit in compute_fold_interval([0.7, 0.8, 0.9, 0.8, 0.8])]
    [0.67, 0.93]
    """
    from scipy.special import stdtrit

    values = np.asarray(scores, np.float64)
    k = len(values)
    margin = stdtrit(k - 1, 0.975) * values.std(ddof=1) * np.sqrt(1 / k + 1 / (k - 1))
    return float(values.mean() - margin), float(values.mean() + margin)
