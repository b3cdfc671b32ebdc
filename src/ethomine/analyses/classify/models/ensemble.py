"""The general protocol's XGBoost: shallow trees averaged with a logistic regression.

The regression is fitted first, and the trees read only the features with its largest slopes.
"""

import numpy as np
from scipy.special import softmax

from ethomine.analyses.classify.features.windows import FeatureMatrix
from ethomine.analyses.classify.models import boosted_trees, logistic
from ethomine.analyses.classify.models.classifier import ModelArrays, TrainingOptions, TrainingSet
from ethomine.core.geometry import Floats

SCREENED_FEATURE_COUNT, FEATURES_PER_TREE = 96, 20
TREE_ROWS = 10_000


def fit_parameters(data: TrainingSet, options: TrainingOptions) -> ModelArrays:
    """Fit the regression, and then the trees."""
    parameters = logistic.fit_parameters(data, options)
    importance = logistic.compute_importance(parameters, data.values)
    columns = np.sort(np.argsort(-importance, kind="stable")[:SCREENED_FEATURE_COUNT])
    settings = {
        "learning_rate": min(0.4, max(0.05, 11 / options.trees)),
        "max_depth": 3,
        "min_child_weight": min(3, len(data.labels) / 200),
        "subsample": 0.6,
        "colsample_bytree": min(1, FEATURES_PER_TREE / len(columns)),
    }
    screened = data._replace(values=data.values.take(columns, axis=1)).thin_rows(TREE_ROWS)
    trees = boosted_trees.train_booster(
        screened, options._replace(balance=logistic.TRAINING_BALANCE), settings
    )
    tree_bias = logistic.TRAINING_BALANCE * data.log_prior
    return parameters | trees | {"columns": columns, "tree_bias": tree_bias}


def compute_logits(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the logarithm of the two models' mean probability."""
    margins = boosted_trees.compute_logits(parameters, values.take(parameters["columns"], axis=1))
    logits = np.stack([logistic.compute_logits(parameters, values), margins])
    logits[1] += parameters["tree_bias"]
    return np.log(softmax(logits, axis=2).mean(axis=0) + 1e-300)


def compute_importance(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the sum of each feature's shares of the squared slopes and of the trees' gain."""
    importance, columns = logistic.compute_importance(parameters, values), parameters["columns"]
    importance /= max(importance.sum(), 1e-300)
    gains = boosted_trees.compute_importance(parameters, values[:1, columns])
    importance[columns] += gains / max(gains.sum(), 1e-300)
    return importance
