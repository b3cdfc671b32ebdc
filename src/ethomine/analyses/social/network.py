"""Measures of a weighted, undirected network, given as a symmetric matrix of `weights`."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ethomine.analyses.social.inference.scores import compute_p_values
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

MAX_POWER_ITERATIONS = 2000


def compute_eigenvector_centrality(weights: Floats) -> Floats:
    """Return the leading eigenvector, scaled to a maximum of 1, or zeros if there is no edge."""
    if not weights.any():
        return np.zeros(len(weights))
    shift, vector = weights.sum(axis=1).mean() / 2, np.ones(len(weights))
    for _ in range(MAX_POWER_ITERATIONS):  # The shift prevents oscillation in bipartite networks.
        previous, vector = vector, weights @ vector + shift * vector
        vector /= vector.max()
        if np.abs(vector - previous).max() < 1e-10:
            break
    return vector


def detect_communities(weights: Floats) -> Indices:
    """Return Louvain communities, numbered from 0 by descending size.

    It runs on the dense matrix, without a random order, because it is repeated for each bootstrap
    sample of networks in which most pairs are linked.
    """
    labels, total = np.arange(len(weights)), weights.sum()
    while total > 0:
        merged = np.unique(_move_nodes(weights, total), return_inverse=True)[1]
        if merged.max() + 1 == len(weights):
            break
        members = csr_array((np.ones(len(merged)), (merged, np.arange(len(merged)))))
        labels, weights = merged[labels], members @ (members @ weights).T
    return np.argsort(-np.bincount(labels), kind="stable").argsort()[labels]


def _move_nodes(weights: Floats, total: float) -> Indices:
    """Move each node to the community that gains most modularity, until none moves."""
    strength, labels = weights.sum(axis=1), np.arange(len(weights))
    community_strength, has_moved = strength.copy(), True
    while has_moved:
        has_moved = False
        for node in np.flatnonzero(strength):
            own = labels[node]
            community_strength[own] -= strength[node]
            gain = np.bincount(labels, weights[node], len(labels))
            gain[own] -= weights[node, node]
            gain -= strength[node] / total * community_strength
            if gain[best := gain.argmax()] > gain[own] + 1e-9 * strength[node]:
                labels[node], has_moved = best, True
            community_strength[labels[node]] += strength[node]
    return labels


def compute_modularity(weights: Floats, labels: Indices) -> float:
    """Return Newman's modularity of the communities `labels`, or NaN if there is no edge."""
    if not (total := weights.sum()):
        return np.nan
    expected = (np.bincount(labels, weights.sum(axis=1)) ** 2).sum() / total
    return float((weights[labels == labels[:, None]].sum() - expected) / total)


def compare_communities(labels: Indices, other: Indices) -> Floats:
    """Return the Jaccard similarity of each animal's two sets of companions: 1 if both are empty.

    >>> compare_communities(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 2])).tolist()
    [0.5, 0.5, 0.0, 1.0]
    """
    cell = np.unique(labels * len(labels) + other, return_inverse=True)[1]
    shared, own, others = (np.bincount(each)[each] - 1 for each in (cell, labels, other))
    union = own + others - shared
    return np.where(union > 0, shared / np.maximum(union, 1), 1.0)


def estimate_assortment(
    weights: Floats, values: pd.Series, blocks: Indices, permutations: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """Return Newman's weighted assortativity, its null mean, and a two-sided p-value.

    `values` are numbers or categories, and are permuted among the animals of each of `blocks`.
    """
    if pd.api.types.is_numeric_dtype(values):
        numbers = values.to_numpy(float)
        features = (numbers - numbers.mean())[None]
    else:
        features = pd.get_dummies(values).to_numpy(float).T
    orders = np.tile(np.arange(len(values)), (permutations + 1, 1))
    for block in np.unique(blocks):
        orders[1:, blocks == block] = rng.permuted(orders[1:, blocks == block], axis=1)
    weights = weights / weights.sum()
    strength = weights.sum(axis=1)
    covariance, variance = np.zeros((2, len(orders)))
    for feature in features:
        centred = feature[orders] - (feature[orders] @ strength)[:, None]
        covariance += np.einsum("pi,pi->p", centred @ weights, centred)
        variance += centred**2 @ strength
    coefficients = covariance / np.maximum(variance, 1e-300)
    observed, null = coefficients[0], coefficients[1:]
    tail = min(compute_p_values(observed, null), compute_p_values(-observed, -null))
    return float(observed), float(null.mean()), min(1.0, 2 * float(tail))
