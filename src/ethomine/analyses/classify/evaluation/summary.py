"""Merge the cross-validation results of all jobs into tables of scores."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ethomine.analyses.classify.evaluation.scores import score_behaviours, weight_folds
from ethomine.analyses.classify.evaluation.uncertainty import (
    compute_f1_intervals,
    compute_share_errors,
)
from ethomine.analyses.classify.schemas import (
    BEHAVIOURS,
    CONFUSION,
    FITS,
    HELD_OUT,
    METRICS,
    PREDICTIONS,
    SCORES,
    VARIANT_KEYS,
    FoldFitMetadata,
)
from ethomine.core.geometry import Floats
from ethomine.storage.tables import read_table


class FoldResults(NamedTuple):
    """The `FITS` of one job, and its `PREDICTIONS` on blocked folds, with any network."""

    fits: pd.DataFrame
    predictions: pd.DataFrame
    behaviours: list[str]

    def save(self, fits_path: Path, predictions_path: Path) -> None:
        """Write both tables."""
        FITS.write(fits_path, self.fits, FoldFitMetadata(behaviours=self.behaviours))
        PREDICTIONS.write(predictions_path, self.predictions)

    @classmethod
    def load(cls, fits_path: Path, predictions_path: Path) -> Self:
        """Read what `save` wrote."""
        behaviours = FITS.read_metadata(fits_path).behaviours
        return cls(read_table(fits_path), read_table(predictions_path), behaviours)


class EvaluationTables(NamedTuple):
    """The tables of these names. The primary variant is the predictor's on blocked folds."""

    scores: pd.DataFrame
    confusion: pd.DataFrame
    behaviours: pd.DataFrame
    held_out: pd.DataFrame
    """The primary variant's prediction for each labelled window."""
    primary_scores: dict[str, float]
    """Its mean scores over folds, weighted by their labelled time. `macro_f1` is that of all folds
    together, with the limits `macro_f1_low` and `macro_f1_high`."""


def merge_fold_results(
    results: Sequence[FoldResults], models: Sequence[str], predictor: str
) -> EvaluationTables:
    """Merge the `results` of all jobs, in the order of `models`. With no folds, all are empty."""
    if all(result.fits.empty for result in results):
        scores, cells, by_behaviour, held_out = (
            schema.to_arrow().empty_table().to_pandas()
            for schema in (SCORES, CONFUSION, BEHAVIOURS, HELD_OUT)
        )
        return EvaluationTables(scores, cells, by_behaviour, held_out, {})
    fits = pd.concat(result.fits for result in results if len(result.fits))
    fits = fits.assign(rank=fits["model"].map(list(models).index), no_network=~fits["network"])
    fits = fits.sort_values(["rank", "no_network", "split", "fold"])
    scores, names = fits[list(SCORES.columns)].reset_index(drop=True), results[0].behaviours
    cells = pd.DataFrame(product(names, repeat=2), columns=["observed", "predicted"])
    confusion, behaviours = [], []
    for _, rows in fits.groupby(VARIANT_KEYS, sort=False):
        variant, seconds = (
            rows[VARIANT_KEYS].iloc[0].to_dict(),
            np.sum([*rows["confusion"]], axis=0),
        )
        confusion.append(cells.assign(**variant, seconds=seconds))
        by_behaviour = score_behaviours(seconds.reshape(len(names), -1))
        _, low, high = compute_f1_intervals(_stack_confusions(rows, names))[:, :-1]
        behaviours.append(by_behaviour.assign(**variant, behaviour=names, f1_low=low, f1_high=high))
    held_out = pd.concat(result.predictions for result in results)
    held_out = held_out[held_out["model"] == predictor].drop(columns="model")
    held_out = held_out.sort_values(["session", "animal", "start", "fold"], ignore_index=True)
    is_primary = scores[VARIANT_KEYS] == [predictor, scores["network"].any(), "blocked"]
    primary = weight_folds(scores[is_primary.all(axis=1)])[METRICS].mean().to_dict()
    macro_f1 = compute_f1_intervals(_select_primary_confusions(results, predictor))[:, -1].tolist()
    primary |= dict(zip(["macro_f1", "macro_f1_low", "macro_f1_high"], macro_f1, strict=True))
    return EvaluationTables(scores, pd.concat(confusion), pd.concat(behaviours), held_out, primary)


def estimate_share_errors(
    results: Sequence[FoldResults], predictor: str, block_by: str
) -> dict[str, tuple[float, float]]:
    """Return `compute_share_errors` by behaviour, for the blocked folds of `predictor`."""
    if all(result.fits.empty for result in results):
        return {}
    confusions = _select_primary_confusions(results, predictor)
    limits = compute_share_errors(confusions, is_by_time=block_by == "time").tolist()
    return dict(zip(results[0].behaviours, map(tuple, limits), strict=True))


def _select_primary_confusions(results: Sequence[FoldResults], predictor: str) -> Floats:
    fits = pd.concat(result.fits for result in results if len(result.fits)).sort_values("fold")
    is_primary = fits[VARIANT_KEYS] == [predictor, fits["network"].any(), "blocked"]
    return _stack_confusions(fits[is_primary.all(axis=1)], results[0].behaviours)


def _stack_confusions(fits: pd.DataFrame, behaviours: list[str]) -> Floats:
    return np.reshape([*fits["confusion"]], (len(fits), len(behaviours), len(behaviours)))
