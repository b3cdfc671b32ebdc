"""The baseline: always the behaviour that was observed for longest."""

import numpy as np

from ethomine.analyses.classify.features.windows import FeatureMatrix
from ethomine.analyses.classify.models.classifier import ModelArrays, TrainingOptions, TrainingSet
from ethomine.core.geometry import Floats


def fit_parameters(data: TrainingSet, options: TrainingOptions) -> ModelArrays:
    """Sum each behaviour's labelled seconds."""
    return {"seconds": np.bincount(data.labels, data.seconds)}


def compute_logits(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the log prior for every window."""
    return np.tile(np.log(parameters["seconds"]), (len(values), 1))


def compute_importance(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return zeros: no feature is used."""
    return np.zeros(values.shape[1])
