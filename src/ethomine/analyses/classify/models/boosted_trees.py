"""Gradient-boosted trees, by XGBoost. Missing values follow a learnt default branch."""

from functools import partial
from typing import Any

import numpy as np
import xgboost

from ethomine.analyses.classify.features.windows import FeatureMatrix
from ethomine.analyses.classify.models.classifier import ModelArrays, TrainingOptions, TrainingSet
from ethomine.core.geometry import Floats

BIN_COUNT = 32
# Finding the bins in all rows can take as long as growing the trees.
BINNING_ROW_COUNT = 1000
# Most features are highly correlated with others, and diverse trees average well.
FEATURES_PER_TREE = 100


def fit_parameters(data: TrainingSet, options: TrainingOptions) -> ModelArrays:
    """Boost trees of depth 4 on all features."""
    row_count, feature_count = data.values.shape
    settings = {
        "learning_rate": min(0.4, max(0.05, 10 / options.trees)),
        "max_depth": 4,
        "min_child_weight": min(8, row_count / 200),
        "subsample": 0.7,
        "colsample_bytree": min(
            FEATURES_PER_TREE / feature_count, 0.5 if feature_count > 20 else 1
        ),
    }
    return train_booster(data, options, settings)


def train_booster(
    data: TrainingSet, options: TrainingOptions, tree_settings: dict[str, Any]
) -> ModelArrays:
    """Boost on one thread, so that the trees do not depend on the machine."""
    row_count, settings = len(data.labels), {"max_bin": BIN_COUNT, "nthread": 1} | tree_settings
    if options.protocol == "general" and data.class_count == 2:  # One tree a round, and not two.
        settings |= {"objective": "binary:logistic", "seed": options.seed}
    else:
        settings |= {
            "objective": "multi:softprob",
            "num_class": data.class_count,
            "seed": options.seed,
        }
    weights = data.compute_weights(options.balance)
    build_matrix = partial(xgboost.QuantileDMatrix, max_bin=BIN_COUNT, nthread=1)
    sample = np.random.default_rng(options.seed).permutation(row_count)[:BINNING_ROW_COUNT]
    bins = (
        build_matrix(data.values[sample], weight=weights[sample])
        if row_count > BINNING_ROW_COUNT
        else None
    )
    matrix = build_matrix(data.values, data.labels, weight=weights, ref=bins)
    booster = xgboost.train(settings, matrix, options.trees)
    return {"booster": np.frombuffer(booster.save_raw("ubj"), np.uint8)}


def _load_booster(parameters: ModelArrays) -> xgboost.Booster:
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(parameters["booster"].tobytes()))


def compute_logits(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the trees' summed margins."""
    margins = _load_booster(parameters).inplace_predict(values, predict_type="margin").astype(float)
    return margins if margins.ndim == 2 else np.column_stack([np.zeros(len(margins)), margins])


def compute_importance(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the total gain of the splits on each feature."""
    gains = _load_booster(parameters).get_score(importance_type="total_gain")
    return np.array([gains.get(f"f{index}", 0) for index in range(values.shape[1])], np.float64)
