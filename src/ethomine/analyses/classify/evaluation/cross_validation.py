"""Test classifiers on held-out folds, with and without the network's features."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.evaluation.blocked_folds import (
    NO_FOLD,
    BlockedFolds,
    SplitMasks,
    create_too_few_blocks_error,
)
from ethomine.analyses.classify.evaluation.scores import compute_confusion, compute_metrics
from ethomine.analyses.classify.evaluation.summary import FoldResults
from ethomine.analyses.classify.features.windows import FeatureWindows
from ethomine.analyses.classify.labels.bouts import get_review_mask
from ethomine.analyses.classify.models.classifier import TrainingOptions, fit_classifier
from ethomine.analyses.classify.schemas import FITS, PREDICTIONS, SUBJECT_KEYS, WindowChoice
from ethomine.core.geometry import Floats
from ethomine.core.seeds import create_rng, derive_seed
from ethomine.stats.folds import make_shuffled_folds


class ModelVariant(NamedTuple):
    """A model, whether it has the network's features, and its type of folds: `VARIANT_KEYS`."""

    model: str
    network: bool
    split: str


def add_context_rows(
    windows: FeatureWindows, mask: NDArray[np.bool_], context_count: float
) -> NDArray[np.bool_]:
    """Extend `mask` by a classifier's `context_count`: by no row, one row, or whole runs."""
    if context_count == np.inf:
        run_index = np.cumsum(windows.is_run_start)
        return np.isin(run_index, run_index[mask])
    return mask | np.roll(mask, 1) | np.roll(mask, -1) if context_count else mask


def predict_held_out(
    model: str, windows: FeatureWindows, masks: SplitMasks, options: TrainingOptions
) -> tuple[NDArray[np.intp], Floats]:
    """Fit to the training rows, and return the behaviour index and confidence of each test row.

    A sequence model decodes the whole runs that contain test rows, from their features alone.
    """
    is_train, is_test = masks
    if model == "majority":  # It reads no feature, so copy none.
        windows = windows.select_features([])
    classifier = fit_classifier(model, windows.select_rows(is_train), options)
    is_input = add_context_rows(windows, is_test, classifier.context_count)
    labels, confidence = classifier.predict(windows.select_rows(is_input))
    codes = pd.Index(windows.behaviours).get_indexer(classifier.behaviours)
    return codes[labels[is_test[is_input]]], confidence[is_test[is_input]]


def cross_validate(
    examples: Mapping[float, FeatureWindows],
    folds: BlockedFolds,
    options: TrainingOptions,
    choice: WindowChoice,
    models: Sequence[str],
    *,
    is_selected: Callable[[ModelVariant, int], bool] = lambda variant, fold: True,
    job_index: int = 0,
    job_count: int = 1,
) -> FoldResults:
    """Score `models` on blocked and on shuffled folds of `examples`, which are keyed by length.

    Each blocked fold uses its own length and balance from `choice`.
    Shuffled folds follow Muscioni et al.: all
    use the length that was best over all labels. The fits that pass `is_selected` are assigned
    round-robin to `job_count` jobs.
    """
    final, behaviours = examples[choice.window], np.array(examples[choice.window].behaviours)
    has_network = any(feature.is_social for feature in final.features)
    networks = (True, False) if has_network else (False,)
    variants = product(dict.fromkeys(models), networks, ("blocked", "shuffled"))
    rng = create_rng(options.seed, "shuffled")
    shuffled, is_scored = np.full(len(final), NO_FOLD), ~get_review_mask(final.keys)
    shuffled[is_scored] = make_shuffled_folds(int(is_scored.sum()), folds.fold_count, rng)
    splits = {}
    for fold, window in enumerate(choice.fold_windows):
        splits["blocked", fold] = window, folds.split_windows(examples[window], [fold])
        splits["shuffled", fold] = choice.window, (shuffled != fold, shuffled == fold)
    if not all(is_train.any() for _, (is_train, _) in splits.values()):
        raise create_too_few_blocks_error(
            "holding one out, with the bouts and context that touch it, leaves no training "
            "windows. Label more time, or set fewer `scales`."
        )
    tasks = [
        (variant, fold)
        for variant, fold in product(map(ModelVariant._make, variants), range(folds.fold_count))
        if splits[variant.split, fold][1][1].any() and is_selected(variant, fold)
    ]
    fits, predictions = [], []
    for variant, fold in tasks[job_index::job_count]:
        window, masks = splits[variant.split, fold]
        windows, is_test = examples[window], masks[1]
        seed = derive_seed(options.seed, variant.model, fold)
        is_nested = variant.split == "blocked" and choice.fold_balances
        balance = choice.fold_balances[fold] if is_nested else choice.balance
        fold_options = options._replace(seed=seed, use_network=variant.network, balance=balance)
        predicted, confidence = predict_held_out(variant.model, windows, masks, fold_options)
        seconds = windows.label_seconds[is_test]
        matrix = compute_confusion(seconds, predicted)
        row = {"fold": fold, "window": window, "seconds": matrix.sum(), "confusion": matrix.ravel()}
        fits.append(variant._asdict() | compute_metrics(matrix) | row)
        if (variant.network, variant.split) == (has_network, "blocked"):
            rows = windows.keys.loc[is_test, [*SUBJECT_KEYS, "start", "end"]].assign(
                fold=fold,
                observed=behaviours[seconds.argmax(axis=1)],
                predicted=behaviours[predicted],
                confidence=confidence,
                seconds=seconds.sum(axis=1),
                seconds_right=seconds[np.arange(len(seconds)), predicted],
                model=variant.model,
            )
            predictions.append(rows)
    held_out = pd.concat(predictions or [PREDICTIONS.to_arrow().empty_table().to_pandas()])
    return FoldResults(pd.DataFrame(fits, columns=list(FITS.columns)), held_out, final.behaviours)
