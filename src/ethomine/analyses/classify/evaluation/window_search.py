"""Fit the models that compare window lengths."""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement, cycle

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.classify.evaluation.blocked_folds import BlockedFolds, SplitMasks
from ethomine.analyses.classify.evaluation.cross_validation import predict_held_out
from ethomine.analyses.classify.evaluation.scores import compute_confusion
from ethomine.analyses.classify.evaluation.window_selection import WindowSearchScores
from ethomine.analyses.classify.features.windows import FeatureWindows
from ethomine.analyses.classify.models.classifier import (
    TrainingOptions,
    fit_classifier,
    smooth_logits,
)
from ethomine.analyses.classify.schemas import WindowSearchMetadata

MAX_GROUP_COUNT = 5
MAX_TRAINING_ROWS, MAX_REGRESSION_ROWS = 10_000, 1000
CANDIDATE_BALANCES = (0.5, 0.2, 0.35, 0.65, 0.8)
"""The first is kept unless another is clearly better."""


def score_window_lengths(
    examples: Iterable[FeatureWindows],
    folds: BlockedFolds,
    options: TrainingOptions,
    balances: Sequence[float] = (),
    *,
    job_index: int = 0,
    job_count: int = 1,
) -> WindowSearchScores:
    """Score the `examples` of each length, shortest first, at each of `balances`.

    The general protocol fits its logistic regression, and the paper's fits XGBoost. With no
    `balances`, that of `options` is used.

    The folds are merged into five groups, and a model is fitted without each pair of groups. The
    models that exclude a group then cross-validate the others, which chooses that group's window:
    nested selection for ten fits a length. Five more, on features of one scale, give the best
    length for each behaviour. The fits are assigned round-robin to `job_count` jobs.
    """
    group_count, jobs = min(MAX_GROUP_COUNT, folds.fold_count), cycle(range(job_count))
    fold_groups = np.arange(folds.fold_count) * group_count // folds.fold_count
    balances = list(balances or [options.balance])
    lengths, labelled_seconds, confusions = [], [], []
    for windows in examples:
        single_scale = windows.select_features([f for f in windows.features if f.scale == 1])
        window_folds, class_count = folds.assign_folds(windows), len(windows.behaviours)
        matrices = np.zeros((len(balances), group_count, group_count, class_count, class_count))
        pairs = combinations_with_replacement(range(group_count), 2)
        for pair in (pair for pair in pairs if next(jobs) == job_index):
            inputs = single_scale if pair[0] == pair[1] else windows
            train, test = folds.split_windows(inputs, np.flatnonzero(np.isin(fold_groups, pair)))
            if not (train.any() and test.any()):
                continue
            predictions = _predict_by_balance(inputs, (train, test), options, balances)
            for outer, inner in (pair, pair[::-1]):
                rows = fold_groups[window_folds[test]] == inner
                seconds = windows.label_seconds[test][rows]
                matrices[:, outer, inner] = [
                    compute_confusion(seconds, p[rows]) for p in predictions
                ]
        lengths.append(float(windows.keys["window"].iloc[0]))
        labelled_seconds.append(float(windows.label_seconds.sum()))
        confusions.append(matrices)
    metadata = WindowSearchMetadata(
        window_lengths=lengths,
        balances=balances,
        labelled_seconds=labelled_seconds,
        behaviours=windows.behaviours,
        fold_groups=fold_groups.tolist(),
        shape=np.shape(confusions),
    )
    return WindowSearchScores(np.stack(confusions), metadata)


def _predict_by_balance(
    windows: FeatureWindows, masks: SplitMasks, options: TrainingOptions, balances: list[float]
) -> list[NDArray[np.intp]]:
    """Return the behaviour index of each test row, for each of `balances`."""
    train, test = masks
    if options.protocol == "paper":
        train = train & ((np.cumsum(train) - 1) % -(-train.sum() // MAX_TRAINING_ROWS) == 0)
        variants = (options._replace(balance=balance) for balance in balances)
        return [predict_held_out("xgboost", windows, (train, test), each)[0] for each in variants]
    options = options._replace(balance=1, regression_rows=MAX_REGRESSION_ROWS)
    classifier = fit_classifier("logistic", windows.select_rows(train), options)
    inputs, offsets = windows.select_rows(test), classifier.parameters.get("class_offsets", 0)
    logits, is_run_start = classifier.compute_logits(inputs), inputs.is_run_start
    codes = np.array([windows.behaviours.index(name) for name in classifier.behaviours])
    smoothed = (smooth_logits(logits + balance * offsets, is_run_start) for balance in balances)
    return [codes[each.argmax(axis=1)] for each in smoothed]
