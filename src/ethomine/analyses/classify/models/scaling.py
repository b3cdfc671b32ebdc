"""Standardise features by the training windows alone, for the classifiers that need it."""

import numpy as np

from ethomine.analyses.classify.features.windows import FeatureMatrix
from ethomine.analyses.classify.models.classifier import ModelArrays
from ethomine.trajectory.summaries import summarise_windows

MAX_Z_SCORE = 5


def fit_scaler(values: FeatureMatrix) -> ModelArrays:
    """Return each column's mean as `centre`, and its standard deviation as `spread`."""
    summary = summarise_windows(values.T, [0], [len(values)])
    sd = summary.sd[:, 0]
    return {"centre": summary.mean[:, 0], "spread": np.where(sd > 0, sd, np.inf)}


def standardise_features(parameters: ModelArrays, values: FeatureMatrix) -> FeatureMatrix:
    """Return z-scores, clipped to `MAX_Z_SCORE`, and 0 for missing values."""
    z_scores = np.nan_to_num((values - parameters["centre"]) / parameters["spread"])
    return z_scores.clip(-MAX_Z_SCORE, MAX_Z_SCORE).astype(np.float32)
