"""Split windows into more and more clusters, and refine each partition as a hidden Markov model."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from ethomine.analyses.discover.activities.search import assign_activities, compute_centres
from ethomine.analyses.discover.states.embedding import WindowRuns
from ethomine.analyses.discover.states.modes import find_best_threshold, find_clear_valley
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.stats.hidden_markov import GaussianHmm, count_statistics, estimate_hmm, fit_hmm

# As a fraction of the mean variance of an axis. Without it the weights of the axes would cancel.
VARIANCE_FLOOR = 0.3
LLOYD_ROUNDS, SPLIT_ROUNDS = 12, 3
MIN_STATE_WINDOWS = 3
MAJOR_AXIS_FRACTION = 0.25


def _run_lloyd(points: Floats, labels: Indices, rounds: int) -> tuple[Indices, float]:
    """Return the clusters after `rounds` of k-means, and their squared error."""
    for _ in range(rounds):
        centres = compute_centres(points, labels)
        labels, previous = assign_activities(points, centres), labels
        if np.array_equal(labels, previous):
            break
    return labels, float(((points - centres[labels]) ** 2).sum())


def split_best_cluster(points: Floats, labels: Indices) -> Indices | None:
    """Halve the cluster of `labels` whose split reduces the squared error most, and refine all."""
    candidates, count = [], labels.max() + 1
    for cluster in range(count):
        rows = np.flatnonzero(labels == cluster)
        centred = points[rows] - points[rows].mean(axis=0)
        principal = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        values = max([principal, *centred.T], key=lambda axis: find_best_threshold(axis)[1])
        trial = labels.copy()
        trial[rows[values > find_best_threshold(values)[0]]] = count
        candidates.append(_run_lloyd(points, trial, SPLIT_ROUNDS))
    for trial, _ in sorted(candidates, key=lambda candidate: candidate[1]):
        trial = _run_lloyd(points, trial, LLOYD_ROUNDS)[0]
        if np.bincount(trial, minlength=count + 1).min() >= MIN_STATE_WINDOWS:
            return trial
    return None


def split_at_valley(sample: WindowRuns) -> Indices | None:
    """Split the windows at the deepest valley on a major axis, if there is a clear one.

    k-means would rather halve a broad mode than set a small, separate one apart, such as flight.
    """
    variances = np.nan_to_num(sample.values).var(axis=0)
    axes = sample.values.T[variances > MAJOR_AXIS_FRACTION * variances.max()]
    valleys = [(*find_clear_valley(axis, sample.animal_index), axis) for axis in axes]
    depth, threshold, axis = max(valleys, key=itemgetter(0), default=(0, 0, variances))
    return (axis > threshold).astype(np.intp) if depth else None


def iter_partitions(sample: WindowRuns, max_count: int) -> Iterator[Indices]:
    """Yield k-means clusters of `sample`, from one cluster up to `max_count` if it has as many."""
    points = np.nan_to_num(sample.values)
    labels: Indices | None = np.zeros(len(points), np.intp)
    while labels is not None:
        yield labels
        if labels.max() + 1 >= max_count:
            return
        halves = None if labels.any() else split_at_valley(sample)
        labels = split_best_cluster(points, labels) if halves is None else halves


def refine_states(sample: WindowRuns, labels: Indices) -> GaussianHmm:
    """Fit a model from the initial states `labels`. Its states are sorted by frequency."""
    floor = VARIANCE_FLOOR / sample.values.shape[1]
    model = fit_hmm(sample.values, labels, sample.starts, min_variance=floor, tolerance=1e-3)
    decoded = model.decode_states(sample.values, sample.starts)
    if np.bincount(decoded, minlength=len(model.weights)).min() < MIN_STATE_WINDOWS:
        # Two states have converged on each other, so keep the clusters, which do differ.
        model = estimate_hmm(count_statistics(sample.values, labels, sample.starts), floor)
    order = np.argsort(-model.weights, kind="stable")
    transitions = model.transitions[np.ix_(order, order)]
    return GaussianHmm(
        model.weights[order], transitions, model.means[order], model.variances[order]
    )


def fit_states(sample: WindowRuns, count: int) -> GaussianHmm:
    """Fit a model of `count` states, or of as many as `sample` has distinct windows for."""
    *_, labels = iter_partitions(sample, count)
    return refine_states(sample, labels)
