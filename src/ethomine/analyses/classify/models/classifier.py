"""Fit and apply any classifier. Its fitted parameters are plain arrays, in memory and on disk.

Each classifier is a module of this package with three functions:

- ``fit_parameters(data, options)``. If they include ``transitions``, Viterbi decodes the labels.
  If they include ``class_offsets``, logits are shifted by those and then smoothed over time.
- ``compute_logits(parameters, values)`` returns rows × classes: unnormalised log-probabilities.
- ``compute_importance(parameters, values)`` returns an unnormalised weight for each feature.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.features.windows import FeatureMatrix, FeatureWindows
from ethomine.analyses.classify.schemas import IMPORTANCE, FeatureSet, WindowFeature
from ethomine.core.geometry import Floats

MODULE_NAMES = {
    "majority": "majority",
    "xgboost": "boosted_trees",
    "ensemble": "ensemble",
    "logistic": "logistic",
    "crf": "crf",
    "ast": "adversarial",
    "deepconvlstm": "deep_conv_lstm",
}
CLASSES_PER_ROW_LIMIT = 6
type ModelArrays = dict[str, NDArray]


class TrainingOptions(NamedTuple):
    """The study keys of these names, a seed, and whether to use the social features."""

    trees: int = 50
    epochs: int = 20
    balance: float = 0.5
    smooth: bool = False
    seed: int = 0
    use_network: bool = True
    protocol: FeatureSet = "general"
    regression_rows: int = 3000
    """The most rows that the logistic regression trains on."""


class TrainingSet(NamedTuple):
    """Labelled windows as the input of a classifier."""

    values: FeatureMatrix
    labels: NDArray[np.intp]
    """Each window's longest behaviour, numbered consecutively from 0."""
    seconds: Floats
    """How long that behaviour was observed in the window."""
    run_starts: NDArray[np.intp]
    """The rows at which runs of consecutive windows begin."""

    @property
    def class_count(self) -> int:
        """The number of behaviours."""
        return int(self.labels.max()) + 1

    @property
    def log_prior(self) -> Floats:
        """The logarithm of each behaviour's share of the labelled time."""
        return np.log(np.bincount(self.labels, self.seconds) / self.seconds.sum())

    def thin_rows(self, max_rows: int) -> TrainingSet:
        """Keep about `max_rows` evenly spaced rows, dropping those of the commonest classes first.

        Each class keeps its total `seconds`. With many classes `max_rows` grows in proportion.
        The result has no runs.
        """
        counts = np.bincount(self.labels)
        max_rows = max(max_rows, max_rows * len(counts) // CLASSES_PER_ROW_LIMIT)
        if counts.sum() <= max_rows:
            return self
        sizes = np.minimum(counts[:, None], np.arange(1, max_rows + 1)).sum(axis=0)
        quota = max(int(np.searchsorted(sizes, max_rows, "right")), 1)
        members = (np.flatnonzero(self.labels == label) for label in range(len(counts)))
        selected = [m[np.linspace(0, len(m) - 1, min(quota, len(m))).astype(int)] for m in members]
        rows = np.sort(np.concatenate(selected))
        labels, seconds = self.labels[rows], self.seconds[rows]
        factors = np.bincount(self.labels, self.seconds) / np.bincount(labels, seconds)
        return TrainingSet(
            self.values[rows], labels, seconds * factors[labels], np.arange(len(rows))
        )

    def compute_weights(self, balance: float) -> Floats:
        """Weight windows by labelled time, and by class frequency ** -`balance`. The mean is 1."""
        weights = self.seconds * np.bincount(self.labels, self.seconds)[self.labels] ** -balance
        return weights / weights.mean()


class FittedClassifier(NamedTuple):
    """A classifier with its input features, its classes and its parameters."""

    model: str
    features: list[WindowFeature]
    behaviours: list[str]
    parameters: ModelArrays

    @property
    def context_count(self) -> float:
        """The number of consecutive windows on either side on which a prediction depends."""
        if "transitions" in self.parameters:
            return np.inf
        return 1 if "class_offsets" in self.parameters else 0

    def compute_logits(self, windows: FeatureWindows) -> Floats:
        """Return windows × `behaviours`: unnormalised log-probabilities, before any offsets."""
        values = windows.select_features(self.features).values
        return _import_model(self.model).compute_logits(self.parameters, values)

    def predict(self, windows: FeatureWindows) -> tuple[NDArray[np.intp], Floats]:
        """Return each window's index in `behaviours`, and the probability of that behaviour."""
        logits = self.compute_logits(windows) + self.parameters.get("class_offsets", 0)
        if (transitions := self.parameters.get("transitions")) is not None:
            from ethomine.analyses.classify.models.linear_chain import decode_sequence

            return decode_sequence(logits, transitions, np.flatnonzero(windows.is_run_start))
        if "class_offsets" in self.parameters:
            logits = smooth_logits(logits, windows.is_run_start)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return logits.argmax(axis=1), 1 / odds.sum(axis=1, dtype=np.float64)

    def rank_features(self, windows: FeatureWindows) -> pd.DataFrame:
        """Return the rows of `IMPORTANCE`, which sums to 1, in descending order."""
        values = windows.select_features(self.features).values
        weights = _import_model(self.model).compute_importance(self.parameters, values)
        table = pd.DataFrame(self.features, columns=list(IMPORTANCE.columns)[:-1])
        table["importance"] = weights / max(weights.sum(), 1e-300)
        return table.sort_values("importance", ascending=False, kind="stable")


def smooth_logits(logits: Floats, is_run_start: NDArray[np.bool_]) -> Floats:
    """Average each window's probabilities with those of its neighbours in its run, as 1 : 2 : 1."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities, rows = odds / odds.sum(axis=1, keepdims=True), np.arange(len(logits))
    before, after = rows - ~is_run_start, rows + ~np.roll(is_run_start, -1)
    return np.log((probabilities[before] + 2 * probabilities + probabilities[after]) / 4 + 1e-300)


def _import_model(model: str) -> ModuleType:
    return import_module(f"ethomine.analyses.classify.models.{MODULE_NAMES[model]}")


def fit_classifier(
    model: str, windows: FeatureWindows, options: TrainingOptions
) -> FittedClassifier:
    """Fit `model` to labelled `windows`. With no feature or only one class, fit ``majority``."""
    features = [f for f in windows.features if f.is_sample == (model == "deepconvlstm")]
    features = [feature for feature in features if options.use_network or not feature.is_social]
    classes, labels = np.unique(windows.label_seconds.argmax(axis=1), return_inverse=True)
    if model == "majority" or not features or len(classes) < 2:
        model, features = "majority", []
    elif model == "xgboost" and options.protocol == "general":
        model = "ensemble"
    values, seconds = windows.select_features(features).values, windows.label_seconds.max(axis=1)
    data = TrainingSet(values, labels, seconds, np.flatnonzero(windows.is_run_start))
    parameters = _import_model(model).fit_parameters(data, options)
    if options.smooth and features and "transitions" not in parameters:
        parameters["transitions"] = _estimate_transitions(data)
    return FittedClassifier(model, features, [windows.behaviours[i] for i in classes], parameters)


def _estimate_transitions(data: TrainingSet) -> Floats:
    """Return the pointwise mutual information of consecutive labels, with add-one smoothing."""
    successors = np.setdiff1d(np.arange(len(data.labels)), data.run_starts)
    counts = np.ones((data.class_count, data.class_count))
    np.add.at(counts, (data.labels[successors - 1], data.labels[successors]), 1)
    return np.log(counts * counts.sum() / np.outer(counts.sum(axis=1), counts.sum(axis=0)))
