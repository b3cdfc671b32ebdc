"""Measure the evidence that the states of a model are real: separate, persistent and predictive."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ethomine.analyses.discover.states.embedding import WindowRuns
from ethomine.analyses.discover.states.modes import measure_valley
from ethomine.analyses.discover.states.partitions import fit_states
from ethomine.core.geometry import Floats
from ethomine.stats.hidden_markov import GaussianHmm

HELD_OUT_BLOCKS, MIN_BLOCK_LAGS = 100, 4
SHUFFLE_COUNT = 4


def measure_separation(values: Floats, model: GaussianHmm) -> float:
    """Return the shallowest valley between two states, on the axis that best tells them apart."""
    labels, valleys = model.compute_log_densities(values).argmax(axis=1), [1.0]
    is_known = ~np.isnan(values)
    for first, second in combinations(range(len(model.weights)), 2):
        offset = model.means[second] - model.means[first]
        direction = offset / (model.variances[first] + model.variances[second])
        rows = (labels == first) | (labels == second)
        # Missing axes are left out of both sums, so that the means stay at 0 and 1.
        projections = np.nan_to_num(values[rows] - model.means[first]) @ direction
        distances = is_known[rows] @ (offset * direction)
        is_informative = distances > 0.5 * (offset @ direction)
        valleys.append(measure_valley(projections[is_informative] / distances[is_informative])[0])
    return min(valleys)


def _compute_log_odds(counts: Floats) -> Floats:
    log_odds = np.log(np.diag(counts)[:, None] / counts)
    return log_odds + log_odds.T


def measure_persistence(sample: WindowRuns, model: GaussianHmm) -> float:
    """Return the lowest Yule's Y of two states within animals, less a standard error.

    It compares windows that share no fix. Each is labelled by itself, since a decoded sequence is
    persistent by construction. What the animals' different budgets would give is subtracted.
    """
    labels = model.compute_log_densities(sample.values).argmax(axis=1)
    earlier, later = sample.list_lagged_rows()
    by_animal = np.zeros((sample.animal_index.max() + 1, *model.transitions.shape))
    np.add.at(by_animal, (sample.animal_index[earlier], labels[earlier], labels[later]), 1)
    later_shares = by_animal.sum(axis=1) / by_animal.sum(axis=(1, 2)).clip(1)[:, None]
    counts, expected = by_animal.sum(axis=0) + 0.5, by_animal.sum(axis=2).T @ later_shares + 0.5
    variance = 1 / np.diag(counts)[:, None] + 1 / counts
    log_odds = _compute_log_odds(counts) - _compute_log_odds(expected).clip(0)
    yule_y = np.tanh((log_odds - np.sqrt(variance + variance.T)) / 4)
    return float(yule_y[np.triu_indices(len(counts), 1)].min(initial=1))


def measure_held_out_gain(sample: WindowRuns) -> tuple[float, float]:
    """Return how much better two states predict held-out windows than one, and the t statistic.

    The gain is in nats a window. The single state has the two states' mixture as its distribution,
    since two Gaussians fit any skewed distribution better than one. Each run is dealt into
    `sample.lag` sequences, so that the consecutive windows of a sequence share no fix. The
    statistic compares each block in order and shuffled, which agree on average if order is noise.
    """
    rows = np.arange(len(sample.values))
    block_count = min(HELD_OUT_BLOCKS, len(rows) // (MIN_BLOCK_LAGS * sample.lag))
    if block_count < 4:
        return 0.0, 0.0
    blocks = rows * block_count // len(rows)
    sequences = (sample.run_index + blocks) * sample.lag + rows % sample.lag
    order = np.argsort(sequences, kind="stable")
    dealt, blocks = replace(sample, run_index=sequences).select_rows(order), blocks[order]
    gain, excess, rng = 0.0, np.zeros(block_count), np.random.default_rng(0)
    for is_test in (blocks % 2 == 0, blocks % 2 == 1):
        model, test = fit_states(dealt.select_rows(~is_test), 2), dealt.select_rows(is_test)
        sequential = model.compute_log_likelihoods(test.values, test.starts)
        independent = model.compute_log_likelihoods(test.values, np.arange(len(test.values)))
        gain += (sequential - independent).sum() / len(rows)
        for _ in range(SHUFFLE_COUNT):
            order = rng.permutation(len(test.values))
            shuffled = model.compute_log_likelihoods(test.values[order], test.starts)
            np.add.at(excess, blocks[is_test], sequential)
            np.subtract.at(excess, blocks[is_test][order], shuffled)
    return float(gain), float(excess.mean() / (excess.std(ddof=1) / np.sqrt(block_count) + 1e-6))
