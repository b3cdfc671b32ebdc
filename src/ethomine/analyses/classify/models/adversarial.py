"""Adversarial Sequence Tagging (Li et al. 2016).

With ψ(y) the sum of a labelling's potentials, training minimises the value of the adversarial game,
minus ψ of the observed labels. The gradient is the adversary's expected minus observed features.
"""

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.classify.models.adversarial_game import solve_game
from ethomine.analyses.classify.models.classifier import ModelArrays, TrainingOptions, TrainingSet
from ethomine.analyses.classify.models.linear_chain import (
    build_design_matrix,
    compute_importance,
    compute_logits,
    decode_sequence,
)
from ethomine.analyses.classify.models.scaling import fit_scaler
from ethomine.core.geometry import Floats

__all__ = ["compute_importance", "compute_logits", "fit_parameters"]

LEARNING_RATE = 0.01
L2_PENALTY = 0.01
MAX_RUN_LENGTH = 30
"""Runs are split to this many windows, so that each epoch has many updates."""
MIN_UPDATE_COUNT = 400
# Transitions and the bias must each reach the scale of the loss, 1; other weights need only sum to
# it. So the fewer the features, the closer their learning rate is to this one.
OFFSET_LEARNING_RATE = 0.1


def compute_loss_and_gradient(
    weights: Floats, transitions: Floats, values: Floats, labels: NDArray[np.intp]
) -> tuple[float, Floats, Floats]:
    """Return one sequence's loss, and its gradients with respect to `weights` and `transitions`."""
    potentials, one_hot = values @ weights, np.eye(len(transitions))[labels]
    value, states, pairs = solve_game(potentials, transitions)
    transition_counts = one_hot[:-1].T @ one_hot[1:]
    observed = (potentials * one_hot).sum() + (transitions * transition_counts).sum()
    return float(value - observed), values.T @ (states - one_hot), pairs - transition_counts


def fit_parameters(data: TrainingSet, options: TrainingOptions) -> ModelArrays:
    """Run AdaGrad on one sequence at a time, and average the second half of the iterates."""
    parameters, class_count = fit_scaler(data.values), data.class_count
    values = build_design_matrix(parameters, data.values)
    runs = np.split(np.arange(len(values)), data.run_starts[1:])
    sequences = [
        rows for run in runs for rows in np.array_split(run, -(-len(run) // MAX_RUN_LENGTH))
    ]
    # The weights, with the transitions below them.
    theta = np.zeros((values.shape[1] + class_count, class_count))
    feature_rate = max(LEARNING_RATE, OFFSET_LEARNING_RATE / np.sqrt(values.shape[1]))
    rate = np.full((len(theta), 1), feature_rate)
    rate[-class_count - 1 :] = OFFSET_LEARNING_RATE
    squared_gradients, theta_sum = np.full(theta.shape, 1e-8), np.zeros(theta.shape)
    rng = np.random.default_rng(options.seed)
    epoch_count = max(options.epochs, -(-MIN_UPDATE_COUNT // len(sequences)))
    order = np.concatenate([rng.permutation(len(sequences)) for _ in range(epoch_count)])
    for step, index in enumerate(order):
        rows = sequences[index]
        weights, transitions = np.split(theta, [-class_count])
        gradients = compute_loss_and_gradient(weights, transitions, values[rows], data.labels[rows])
        gradient = np.concatenate(gradients[1:]) + L2_PENALTY * len(rows) * theta
        squared_gradients += gradient**2
        theta -= rate * gradient / np.sqrt(squared_gradients)
        theta_sum += theta * (step >= len(order) // 2)
    mean = theta_sum / (len(order) - len(order) // 2)
    mean *= _calibrate_scale(values @ mean[:-class_count], mean[-class_count:], data)
    return parameters | {"weights": mean[:-class_count], "transitions": mean[-class_count:]}


def _calibrate_scale(potentials: Floats, transitions: Floats, data: TrainingSet) -> float:
    """Return the scale at which training confidence matches accuracy. It changes no label.

    The game fits potentials that rank labellings well, but are not calibrated log-probabilities.
    """
    scales, errors = np.geomspace(0.5, 16, 11), []
    for scale in scales:
        path, confidence = decode_sequence(scale * potentials, scale * transitions, data.run_starts)
        errors.append(abs(confidence.mean() - (path == data.labels).mean()))
    return float(scales[np.argmin(errors)])
