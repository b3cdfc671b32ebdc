"""The linear-chain model of the CRF and AST: linear window potentials, and transitions."""

import numba
import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.classify.features.windows import FeatureMatrix
from ethomine.analyses.classify.models.classifier import ModelArrays
from ethomine.analyses.classify.models.scaling import standardise_features
from ethomine.core.geometry import Floats
from ethomine.stats.viterbi import decode_viterbi


def build_design_matrix(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return standardised features, and a last column of ones."""
    return np.column_stack([standardise_features(parameters, values), np.ones(len(values))])


def compute_logits(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return each behaviour's potential in each window."""
    return build_design_matrix(parameters, values) @ parameters["weights"]


def compute_importance(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the standard deviation of each feature's weights over behaviours."""
    return parameters["weights"][:-1].std(axis=1)


def decode_sequence(
    logits: Floats, transitions: Floats, run_starts: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Floats]:
    """Return the best path, and the marginal probability of each label on it."""
    path = decode_viterbi(logits, transitions, starts=run_starts).astype(np.intp)
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -200))
    is_run_start = np.zeros(len(path) + 1, bool)
    is_run_start[[0, *run_starts, -1]] = True
    marginals = _compute_marginals(odds, np.exp(transitions - transitions.max()), is_run_start)
    return path, marginals[np.arange(len(path)), path]


@numba.njit(cache=True, nogil=True)
def _compute_marginals(odds: Floats, pair_odds: Floats, is_run_start: NDArray[np.bool_]) -> Floats:
    """Run the forward and backward recursions, rescaled at each step."""
    step_count, state_count = odds.shape
    forward, backward = odds.copy(), np.ones((step_count, state_count))
    for step in range(step_count):
        for state in range(0 if is_run_start[step] else state_count):
            forward[step, state] *= (forward[step - 1] * pair_odds[:, state]).sum()
        forward[step] /= forward[step].sum()
    for step in range(step_count - 1, -1, -1):
        for state in range(0 if is_run_start[step + 1] else state_count):
            backward[step, state] = (pair_odds[state] * odds[step + 1] * backward[step + 1]).sum()
        backward[step] /= backward[step].sum()
        forward[step] *= backward[step]
        forward[step] /= forward[step].sum()
    return forward
