"""A linear-chain conditional random field, trained by CRFsuite and stored as its weights."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycrfsuite

from ethomine.analyses.classify.models.classifier import ModelArrays, TrainingOptions, TrainingSet
from ethomine.analyses.classify.models.linear_chain import (
    build_design_matrix,
    compute_importance,
    compute_logits,
)
from ethomine.analyses.classify.models.scaling import fit_scaler
from ethomine.core.geometry import Floats

__all__ = ["compute_importance", "compute_logits", "fit_parameters"]

MAX_ITERATIONS = 100
L2_PER_FEATURE = 0.05


def train_crfsuite(values: Floats, data: TrainingSet, path: Path) -> None:
    """Maximise the penalised likelihood by L-BFGS, and write CRFsuite's model file."""
    settings = {
        "c2": max(1, L2_PER_FEATURE * values.shape[1]),
        "max_iterations": MAX_ITERATIONS,
        "feature.possible_states": True,
        "feature.possible_transitions": True,
        # CRFsuite drops features whose values sum to less than this, and z-scores can be negative.
        "feature.minfreq": -1e300,
    }
    trainer = pycrfsuite.Trainer("lbfgs", settings, verbose=False)
    for rows in np.split(np.arange(len(values)), data.run_starts[1:]):
        trainer.append(convert_to_items(values[rows]), [str(label) for label in data.labels[rows]])
    trainer.train(str(path))


def convert_to_items(values: Floats) -> list[dict[str, float]]:
    """Convert rows to CRFsuite items, whose attribute names are the column indices."""
    names = [str(column) for column in range(values.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]


def fit_parameters(data: TrainingSet, options: TrainingOptions) -> ModelArrays:
    """Train, and read the weights out of the model file."""
    parameters = fit_scaler(data.values)
    values = build_design_matrix(parameters, data.values)
    with TemporaryDirectory() as directory:
        train_crfsuite(values, data, path := Path(directory, "model"))
        tagger = pycrfsuite.Tagger()
        with tagger.open(str(path)):
            model_info = tagger.info()
    for name, row_count, weights in (
        ("weights", values.shape[1], model_info.state_features),
        ("transitions", data.class_count, model_info.transitions),
    ):
        parameters[name] = np.zeros((row_count, data.class_count))
        for (row, label), weight in weights.items():
            parameters[name][int(row), int(label)] = weight
    return parameters
