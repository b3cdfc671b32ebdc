"""A hidden Markov model with Gaussian emissions, fitted by Baum-Welch to many sequences at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.stats.viterbi import decode_viterbi

TRANSITION_PSEUDOCOUNT = 0.5  # Keeps every transition possible, so that any sequence has a path.
MIN_LOG_EMISSION = -80.0  # Relative to the best state. Subnormal numbers are many times slower.
BLOCK_STEPS = 4096
STATE_MULTIPLE = 4  # States are padded to a multiple of this, so that few kernels are compiled.


class SufficientStatistics(NamedTuple):
    """Each state's expected sums of `expand_terms`, and the expected count of each transition."""

    moments: Floats
    transition_counts: Floats


@dataclass(frozen=True)
class GaussianHmm:
    """States with diagonal covariances. A sequence begins in a state drawn from `weights`.

    Observations are steps × dimensions, in which NaN is a missing value.
    `starts` holds the steps at which an independent sequence
    begins; step 0 always begins one.

    Examples
    --------
    >>> values = np.repeat([0.0, 5, 0], 20)[:, None] + np.sin(np.arange(60))[:, None]
    >>> model = fit_hmm(values, labels=np.arange(60) // 30, min_variance=0.1)
    >>> len(np.flatnonzero(np.diff(model.decode_states(values))))
    2
    """

    weights: Floats
    transitions: Floats
    """States × states: the probability of going from the row's state to the column's."""
    means: Floats
    variances: Floats

    def compute_coefficients(self) -> Floats:
        """Return states × terms: the log density is linear in the terms of `expand_terms`."""
        precisions = 1 / self.variances
        offsets = 0.5 * (self.means**2 * precisions + np.log(2 * np.pi * self.variances))
        linear = self.means * precisions
        return np.column_stack([-offsets.sum(axis=1), linear, -0.5 * precisions, offsets])

    def compute_log_densities(self, values: Floats) -> Floats:
        """Return steps × states: the log density of each observation in each state."""
        terms = expand_terms(values)
        return (self.compute_coefficients()[:, : len(terms)] @ terms).T

    def decode_states(self, values: Floats, starts: ArrayLike = ()) -> Indices:
        """Return the likeliest sequence of states."""
        scores, initial = self.compute_log_densities(values), np.log(self.weights)
        states = decode_viterbi(scores, np.log(self.transitions), initial=initial, starts=starts)
        return states.astype(np.intp)

    def compute_log_likelihoods(self, values: Floats, starts: ArrayLike = ()) -> Floats:
        """Return the log-likelihood of each step, given the earlier steps of its sequence."""
        recursion = _ForwardBackward(values, starts, len(self.weights))
        recursion.accumulate_statistics(self)
        return recursion.log_likelihoods


def expand_terms(values: Floats) -> Floats:
    """Return terms × steps: a row of ones, the dimensions of `values`, and their squares.

    If any value is missing, it counts as 0, and a row for each dimension flags those that are.
    """
    terms = np.empty((1 + 2 * values.shape[1], len(values)))
    linear, squares = np.split(terms[1:], 2)
    terms[0] = 1
    for first in range(0, len(values), BLOCK_STEPS):  # A transpose is fast while it fits the cache.
        linear[:, first : first + BLOCK_STEPS] = values[first : first + BLOCK_STEPS].T
    np.square(linear, out=squares)
    is_missing = np.isnan(linear)
    return np.vstack([np.nan_to_num(terms), is_missing]) if is_missing.any() else terms


class _ForwardBackward:
    """The E-step. Its buffers serve every iteration, and it works in blocks that fit the cache."""

    def __init__(self, values: Floats, starts: ArrayLike, state_count: int) -> None:
        step_count = len(values)
        self.blocks = [slice(i, i + BLOCK_STEPS) for i in range(0, step_count, BLOCK_STEPS)]
        terms = expand_terms(values)  # One large allocation takes far fewer page faults than many.
        self.terms = [terms[:, block] for block in self.blocks]
        self.is_start = np.zeros(step_count + 1, bool)
        self.is_start[_to_bounds(starts, values)] = True
        self.padding = -state_count % STATE_MULTIPLE
        self.emissions, self.posteriors = np.zeros((2, step_count, state_count + self.padding))
        self.log_likelihoods, self.scales = np.empty((2, step_count))

    def accumulate_statistics(self, model: GaussianHmm) -> SufficientStatistics:
        coefficients, states = model.compute_coefficients(), slice(len(model.weights))
        for block, terms in zip(self.blocks, self.terms, strict=True):
            scores = coefficients[:, : len(terms)] @ terms
            scores -= scores.max(axis=0, out=self.log_likelihoods[block])
            np.maximum(scores, MIN_LOG_EMISSION, out=scores)
            self.emissions[block, states] = np.exp(scores, dtype=np.float32).T
        weights = tuple(np.pad(model.weights, (0, self.padding)).tolist())
        transitions = np.pad(model.transitions, (0, self.padding))
        buffers = self.emissions, self.posteriors, self.scales
        pairs = _run_forward_backward(weights, transitions, self.is_start, *buffers)
        self.log_likelihoods += np.log(self.scales, out=self.scales)
        moments = np.zeros(coefficients.shape[::-1])
        for block, terms in zip(self.blocks, self.terms, strict=True):
            moments[: len(terms)] += (terms @ self.posteriors[block])[:, states]
        return SufficientStatistics(moments.T, pairs[states, states])


def _to_bounds(starts: ArrayLike, values: Floats) -> Indices:
    return np.union1d(np.asarray(starts, np.int64), [0, len(values)])


def count_statistics(
    values: Floats, labels: Indices, starts: ArrayLike = ()
) -> SufficientStatistics:
    """Return the statistics of known states `labels`, which are numbered from 0."""
    state_count, continues = labels.max() + 1, np.ones(len(labels), bool)
    continues[_to_bounds(starts, values)[:-1]] = False
    pairs = np.bincount(labels[:-1] * state_count + labels[1:], continues[1:], state_count**2)
    moments = np.zeros((1 + 3 * values.shape[1], state_count))
    for first in range(0, len(values), BLOCK_STEPS):
        terms = expand_terms(values[first : first + BLOCK_STEPS])
        moments[: len(terms)] += terms @ np.eye(state_count)[labels[first : first + BLOCK_STEPS]]
    return SufficientStatistics(moments.T, pairs.reshape(state_count, -1))


def estimate_hmm(statistics: SufficientStatistics, min_variance: float) -> GaussianHmm:
    """Return the model that maximises the expected likelihood: the M-step of Baum-Welch.

    `min_variance` is added to every variance.
    """
    counts = statistics.moments[:, :1] + 1e-9
    sums, squares, missing_counts = np.hsplit(statistics.moments[:, 1:], 3)
    known_counts = (counts - missing_counts).clip(1e-6)
    means = sums / known_counts
    variances = (squares / known_counts - means**2).clip(0)
    transitions = statistics.transition_counts + TRANSITION_PSEUDOCOUNT
    transitions /= transitions.sum(axis=1, keepdims=True)
    return GaussianHmm(counts[:, 0] / counts.sum(), transitions, means, variances + min_variance)


def fit_hmm(
    values: Floats,
    labels: Indices,
    starts: ArrayLike = (),
    *,
    min_variance: float,
    max_iterations: int = 30,
    tolerance: float = 1e-4,
) -> GaussianHmm:
    """Fit a model from the initial states `labels`.

    Iteration stops when the log-likelihood per step gains less than `tolerance`.
    """
    statistics, previous = count_statistics(values, labels, starts), -np.inf
    recursion = _ForwardBackward(values, starts, len(statistics.moments))
    for _ in range(max_iterations):
        model = estimate_hmm(statistics, min_variance)
        statistics = recursion.accumulate_statistics(model)
        current = recursion.log_likelihoods.mean()
        if current - previous < tolerance:
            break
        previous = current
    return estimate_hmm(statistics, min_variance)


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _run_forward_backward(
    weights: tuple[float, ...],
    transitions: Floats,
    is_start: NDArray[np.bool_],
    emissions: Floats,
    posteriors: Floats,
    scales: Floats,
) -> Floats:
    """Fill `posteriors` and `scales`, and return the expected count of each transition.

    After the forward pass, ``posteriors[t]`` is the distribution of the state given the steps up
    to t, and ``scales[t]`` the constant that normalised it. `weights` is a tuple, so that the
    state count is a compile-time constant and the inner loops are unrolled.
    """
    step_count, state_count = len(emissions), len(weights)
    matrix, pairs = np.empty((state_count, state_count)), np.zeros((state_count, state_count))
    current, previous = np.zeros(state_count), np.zeros(state_count)
    for source in range(state_count):
        for state in range(state_count):
            matrix[source, state] = transitions[source, state]
    for step in range(step_count):
        for state in range(state_count):
            prior = 0.0
            for source in range(state_count):
                prior += previous[source] * matrix[source, state]
            current[state] = weights[state] if is_start[step] else prior
        total = 0.0
        for state in range(state_count):
            current[state] *= emissions[step, state]
            total += current[state]
        scales[step], inverse = total, 1 / total
        for state in range(state_count):
            posteriors[step, state] = previous[state] = current[state] * inverse
    for step in range(step_count - 1, -1, -1):
        for source in range(state_count):
            total = 0.0
            filtered = 0.0 if is_start[step + 1] else posteriors[step, source]
            for state in range(state_count):
                total += matrix[source, state] * previous[state]
                pairs[source, state] += filtered * previous[state]
            current[source] = 1.0 if is_start[step + 1] else total
        inverse = 1 / scales[step]
        for state in range(state_count):
            posteriors[step, state] *= current[state]
            previous[state] = emissions[step, state] * inverse * current[state]
    return pairs * matrix
