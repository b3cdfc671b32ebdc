"""Choose the window length for the final model and, without its test labels, for each fold."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ethomine.analyses.classify import schemas
from ethomine.analyses.classify.evaluation.scores import compute_metrics, score_behaviours
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.storage.tables import read_table

STANDARD_ERROR_COUNT, MIN_GAIN = 1.5, 0.005


class WindowSearchScores(NamedTuple):
    """The results of one job of `score_window_lengths`."""

    confusions: Floats
    """Seconds by length × balance × outer group × scored group × observed × predicted; zero for the
    fits of other jobs. Where the two groups are equal, the model had features of one scale only."""
    metadata: schemas.WindowSearchMetadata

    def save(self, path: Path) -> None:
        """Write a `WINDOW_SEARCH` table."""
        schemas.WINDOW_SEARCH.write(
            path, pd.DataFrame({"seconds": self.confusions.ravel()}), self.metadata
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        metadata = schemas.WINDOW_SEARCH.read_metadata(path)
        return cls(read_table(path)["seconds"].to_numpy().reshape(metadata.shape), metadata)


class WindowSearch(NamedTuple):
    """The tables `RESOLUTION` and `PREFERENCES`, and the chosen lengths."""

    resolution: pd.DataFrame
    preferences: pd.DataFrame
    choice: schemas.WindowChoice


def choose_window_length(
    results: Sequence[WindowSearchScores],
    choose_by: Sequence[str] = ("macro_f1",),
    protocol: schemas.FeatureSet = "general",
) -> WindowSearch:
    """Merge the `results` of all jobs, and choose the length and balance with the best `choose_by`.

    The general protocol ranks candidates by a lower bound of their gain over the first length and
    balance, so that noise in few labels does not decide.
    """
    metadata, seconds = results[0].metadata, np.sum([part.confusions for part in results], axis=0)
    lengths, diagonal = metadata.window_lengths, np.arange(seconds.shape[2])
    if not metadata.fold_groups:
        return _choose_first_candidate(metadata)
    preferences = _score_preferences(seconds[:, 0][:, diagonal, diagonal].sum(axis=1), metadata)
    seconds[:, :, diagonal, diagonal] = 0
    # Only the splits that could be fitted at every length are comparable.
    seconds *= seconds.any(axis=(4, 5), keepdims=True).all(axis=0)
    if not seconds.any():
        raise EthomineError(
            "Too few blocks to compare windows on: the labelled bouts are so long that holding "
            "out two blocks leaves no training windows. Label more, separate bouts.",
            ErrorCode.INSUFFICIENT_DATA,
            key="labels",
        )

    balances = metadata.balances

    def score_candidates(matrices: Floats) -> Floats:
        metrics = map(compute_metrics, matrices.reshape(-1, *matrices.shape[2:]))
        return np.array([np.mean([row[key] for key in choose_by]) for row in metrics])

    def find_best_candidate(by_group: Floats) -> tuple[int, int]:
        groups, total = np.flatnonzero(by_group[0, 0].any(axis=(1, 2))), by_group.sum(axis=2)
        if not len(groups):
            return 0, 0
        scores = score_candidates(total)
        if protocol == "general" and len(groups) > 1:
            jackknife = np.array([score_candidates(total - by_group[:, :, g]) for g in groups])
            variance = (len(groups) - 1) * (jackknife - jackknife[:, :1]).var(axis=0)
            scores[1:] -= STANDARD_ERROR_COUNT * np.sqrt(variance[1:]) + MIN_GAIN
        return divmod(int(np.argmax(np.round(scores, 9))), len(balances))

    best_length, best_balance = find_best_candidate(seconds.sum(axis=2))
    resolution = pd.DataFrame(
        {"window": length, **compute_metrics(by_group.sum(0)), **_compute_deviations(by_group)}
        for length, by_group in zip(lengths, seconds[:, best_balance].sum(axis=1), strict=True)
    ).assign(seconds=metadata.labelled_seconds, chosen=np.arange(len(lengths)) == best_length)
    by_fold = [find_best_candidate(seconds[:, :, g]) for g in metadata.fold_groups]
    choice = schemas.WindowChoice(
        window=lengths[best_length],
        balance=balances[best_balance],
        fold_windows=[lengths[index] for index, _ in by_fold],
        fold_balances=[balances[index] for _, index in by_fold],
    )
    return WindowSearch(resolution, preferences, choice)


def _choose_first_candidate(metadata: schemas.WindowSearchMetadata) -> WindowSearch:
    window, balance = metadata.window_lengths[0], metadata.balances[0]
    row = {"window": window, "seconds": metadata.labelled_seconds[0], "chosen": True}
    return WindowSearch(
        pd.DataFrame([row], columns=list(schemas.RESOLUTION.columns)),
        pd.DataFrame(columns=list(schemas.PREFERENCES.columns)),
        schemas.WindowChoice(window=window, balance=balance, fold_windows=[]),
    )


def _compute_deviations(matrices: Floats) -> dict[str, float]:
    scores = pd.DataFrame(compute_metrics(matrix) for matrix in matrices if matrix.any())
    return scores.std().add_suffix("_sd").to_dict()


def _score_preferences(matrices: Floats, metadata: schemas.WindowSearchMetadata) -> pd.DataFrame:
    table = pd.concat(
        score_behaviours(matrix).assign(behaviour=metadata.behaviours, window=length)
        for length, matrix in zip(metadata.window_lengths, matrices, strict=True)
    )
    table = table[table["seconds"] > 0].sort_values(["behaviour", "window"], ignore_index=True)
    is_best = table.index.isin(table.groupby("behaviour")["f1"].idxmax()) & (table["f1"] > 0)
    return table.assign(best=is_best)[list(schemas.PREFERENCES.columns)]
