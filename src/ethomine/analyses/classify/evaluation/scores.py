"""Scores over labelled instants, from confusion matrices of seconds."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.schemas import METRICS, VARIANT_KEYS
from ethomine.core.geometry import Floats


def compute_confusion(label_seconds: Floats, predicted: NDArray[np.intp]) -> Floats:
    """Return observed × predicted seconds. Each instant is scored by its window's prediction."""
    return label_seconds.T @ np.eye(label_seconds.shape[1])[predicted]


def score_behaviours(confusion: Floats) -> pd.DataFrame:
    """Return each behaviour's precision, recall, F1 and observed seconds. 0 / 0 is NaN."""
    correct, observed, predicted = (
        pd.Series(confusion.diagonal()),
        confusion.sum(1),
        confusion.sum(0),
    )
    scores = {"precision": correct / predicted, "recall": correct / observed}
    return pd.DataFrame(scores).assign(f1=2 * correct / (observed + predicted), seconds=observed)


def compute_metrics(confusion: Floats) -> dict[str, float]:
    """Return the `METRICS`. Macro F1 averages over the behaviours that were observed.

    >>> compute_metrics(np.array([[3.0, 0], [1, 0]]))["accuracy"]
    0.75
    """
    seconds = confusion.sum(axis=1)
    is_observed = seconds > 0
    f1 = 2 * confusion.diagonal()[is_observed] / (seconds + confusion.sum(axis=0))[is_observed]
    return {
        "accuracy": float(confusion.trace() / confusion.sum()),
        "weighted_f1": float(np.average(f1, weights=seconds[is_observed])),
        "macro_f1": float(f1.mean()),
    }


def summarise_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each variant's mean and standard deviation over folds: Table 1 of Muscioni et al."""
    variants = scores.groupby(VARIANT_KEYS, sort=False)[METRICS]
    return variants.mean().join(variants.std().add_suffix("_sd")).reset_index()


def weight_folds(scores: pd.DataFrame) -> pd.DataFrame:
    """Scale each fold's deviation from its variant's score by the fold's share of the `seconds`.

    The unweighted mean over folds is then the score of all labelled time, however unequal the
    sessions, and their spread gives its standard error, as for any ratio estimator.

    >>> folds = pd.DataFrame({metric: [1.0, 0.5] for metric in METRICS} | {"seconds": [1, 9]})
    >>> weighted = weight_folds(folds.assign(model="crf", network=True, split="blocked"))
    >>> round(float(weighted["accuracy"].mean()), 2)
    0.55
    """
    variants, values = [scores[key] for key in VARIANT_KEYS], scores[METRICS]
    weight = scores["seconds"] / scores["seconds"].groupby(variants).transform("mean")
    mean = values.mul(weight, axis=0).groupby(variants).transform("mean")
    return scores.assign(**mean + (values - mean).mul(weight, axis=0))
