"""Intervals of F1, and bounds on time budgets, from the confusion matrix of each held-out fold."""

import numpy as np
from scipy.special import stdtrit

from ethomine.core.geometry import Floats
from ethomine.stats.folds import compute_fold_interval


def compute_f1_intervals(confusions: Floats) -> Floats:
    """Return the F1 of all folds together, and its 95% limits: 3 × (behaviours, then macro F1).

    `confusions` is folds × observed × predicted. A fold often lacks a rare behaviour and has no F1
    of its own, so the interval is the jackknife's, which leaves out one fold at a time.
    """
    total, fold_count = confusions.sum(axis=0), len(confusions)
    is_observed = total.sum(axis=1) > 0

    def compute_f1(matrix: Floats) -> Floats:
        f1 = 2 * matrix.diagonal() / np.maximum(matrix.sum(axis=0) + matrix.sum(axis=1), 1e-300)
        return np.append(np.where(is_observed, f1, np.nan), f1[is_observed].mean())

    f1 = compute_f1(total)
    if fold_count < 2:
        return np.stack([f1, f1 * 0, f1 * 0 + 1])
    replicates = (fold_count - 1) * np.array([compute_f1(total - fold) for fold in confusions])
    margin = np.ptp([compute_fold_interval(column) for column in replicates.T], axis=1) / 2
    return np.stack([f1, f1 - margin, f1 + margin]).clip(0, 1)


def compute_share_errors(confusions: Floats, *, is_by_time: bool) -> Floats:
    """Return behaviours × 2: the 95% limits of a subject's predicted share less its true share.

    Where folds are whole subjects, these are prediction limits for one more. Blocks of time are
    parts of every subject's record, so their limits are those of the mean.
    """
    seconds, fold_count = confusions.sum(axis=(1, 2)), len(confusions)
    if fold_count < 2:
        return np.tile([-1.0, 1.0], (confusions.shape[1], 1))
    errors = (confusions.sum(axis=1) - confusions.sum(axis=2)) / seconds[:, None]
    bias = np.average(errors, axis=0, weights=seconds)
    variance = np.average((errors - bias) ** 2, axis=0, weights=seconds)
    factor = 1 / fold_count + (1 / (fold_count - 1) if is_by_time else 1)
    variance *= factor * fold_count / (fold_count - 1)
    margin = stdtrit(fold_count - 1, 0.975) * np.sqrt(variance)
    return np.column_stack([bias - margin, bias + margin])
