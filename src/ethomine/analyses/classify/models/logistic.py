"""Multinomial logistic regression with a strong ridge penalty, on log-compressed features.

With few labelled bouts it generalises better than trees, and it is fast enough to search with.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ethomine.analyses.classify.features.windows import FeatureMatrix
from ethomine.analyses.classify.models.classifier import ModelArrays, TrainingOptions, TrainingSet
from ethomine.analyses.classify.models.scaling import MAX_Z_SCORE
from ethomine.core.geometry import Floats

MAX_ITERATIONS = 15
PENALTY = 0.0006
"""The ridge penalty on the mean loss is this × (feature count) ** 1.5 / (row count) ** 0.5."""
TRAINING_BALANCE = 0.5
"""Rows weigh their class's frequency to minus this power, which the bias then undoes."""
QUANTILE_ROW_COUNT = 256


def _compress_features(values: FeatureMatrix, knee: NDArray[np.float32]) -> FeatureMatrix:
    """Return sign(x) log(1 + |x| / `knee`): speeds and distances have long tails."""
    result = np.abs(values)
    result /= knee
    result += 1
    return np.copysign(np.log(result, out=result), values, out=result)


def _standardise_in_place(values: FeatureMatrix, parameters: ModelArrays) -> FeatureMatrix:
    values -= parameters["centre"]
    values /= parameters["spread"]
    np.copyto(values, 0, where=np.isnan(values))
    return values.clip(-MAX_Z_SCORE, MAX_Z_SCORE, out=values)


def _fit_design(values: FeatureMatrix) -> tuple[ModelArrays, FeatureMatrix]:
    """Return the parameters of the scaling, and `values` scaled. Copies and constants become 0."""
    sample = np.abs(np.nan_to_num(values[:: max(1, len(values) // QUANTILE_ROW_COUNT)]))
    sample.sort(axis=0)
    knee = 0.3 * sample[len(sample) // 2] + 0.03 * sample[int(0.95 * len(sample))]
    knee = np.where(knee > 0, knee, np.where(sample[-1] > 0, sample[-1], np.float32(1)))
    design = _compress_features(values, knee)
    is_constant = ~(np.fmax.reduce(design) > np.fmin.reduce(design))
    is_missing = np.isnan(design)
    counts = np.maximum(len(design) - np.count_nonzero(is_missing, axis=0), 1).astype(np.float32)
    np.copyto(design, 0, where=is_missing)
    centre = design.sum(axis=0) / counts
    design -= centre
    np.copyto(design, 0, where=is_missing)
    spread = np.sqrt(np.einsum("ij,ij->j", design, design) / counts)
    # The least and greatest of a pair's mutual distance are the same column.
    signature = np.stack([centre, spread, design[0], design[len(design) // 2], design[-1]])
    is_first = np.isin(np.arange(len(knee)), np.unique(signature, axis=1, return_index=True)[1])
    spread[is_constant | ~is_first | (spread == 0)] = np.inf
    design /= spread
    design.clip(-MAX_Z_SCORE, MAX_Z_SCORE, out=design)
    return {"knee": knee, "centre": centre, "spread": spread}, design


def fit_parameters(data: TrainingSet, options: TrainingOptions) -> ModelArrays:
    """Minimise the penalised cross-entropy by L-BFGS."""
    data = data.thin_rows(options.regression_rows)
    parameters, design = _fit_design(data.values)
    row_count, feature_count = design.shape
    weights = data.compute_weights(TRAINING_BALANCE) / row_count
    targets = np.eye(data.class_count)[:, data.labels]
    initial_bias = np.log(targets @ weights)
    penalty = PENALTY * np.isfinite(parameters["spread"]).sum() ** 1.5 / np.sqrt(row_count)

    def compute_loss(flat: Floats) -> tuple[float, Floats]:
        matrix = flat.reshape(data.class_count, -1)
        slopes, bias = matrix[:, :-1], matrix[:, -1] + initial_bias
        logits = np.ascontiguousarray((design @ slopes.T.astype(np.float32)).T) + bias[:, None]
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        loss = weights @ (np.log(totals) - (logits * targets).sum(axis=0))
        residuals = weights * (odds / totals - targets)
        gradient = residuals.astype(np.float32) @ design + penalty * slopes
        loss += penalty / 2 * (slopes**2).sum()
        return loss, np.column_stack([gradient, residuals.sum(axis=1)]).ravel()

    start = np.zeros(data.class_count * (feature_count + 1))
    settings = {"maxiter": MAX_ITERATIONS, "ftol": 1e-5}
    solution = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=settings).x
    matrix = solution.reshape(data.class_count, -1)
    return parameters | {
        "slopes": matrix[:, :-1].T.astype(np.float32),
        "bias": matrix[:, -1] + initial_bias + TRAINING_BALANCE * data.log_prior,
        "class_offsets": -options.balance * data.log_prior,
    }


def compute_logits(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the log-odds under the class frequencies of the training labels."""
    design = _standardise_in_place(_compress_features(values, parameters["knee"]), parameters)
    return design @ parameters["slopes"] + parameters["bias"]


def compute_importance(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return each feature's greatest squared slope."""
    return (parameters["slopes"].astype(np.float64) ** 2).max(axis=1)
