import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ethomine.analyses.classify.features.network import (
    build_window_graphs,
    compute_node_measures,
    network_features,
)
from ethomine.core.errors import EthomineError
from ethomine.trajectory.neighbours import find_neighbours

few_examples = settings(max_examples=30, deadline=None, derandomize=True)


def measure_with_networkx(weights):
    graph = nx.from_numpy_array(weights)
    measures = [
        dict(graph.degree),
        dict(graph.degree(weight="weight")),
        nx.pagerank(graph, tol=1e-14, max_iter=1000),
        nx.clustering(graph),
    ]
    return np.array([[item[node] for item in measures] for node in graph]).reshape(-1, 4)


@few_examples
@given(st.integers(0, 999), st.sampled_from([1, 2, 5, 26, 70]), st.sampled_from([0, 0.03, 0.2, 1]))
def test_features_equal_networkx(seed, animals, density):
    rng = np.random.default_rng(seed)
    shape = (2, animals, animals)
    weights = np.triu(10 ** rng.uniform(-5, 2, shape) * (rng.random(shape) < density), 1)
    weights += weights.transpose(0, 2, 1)
    actual = network_features(weights + np.eye(animals))
    expected = np.concatenate([measure_with_networkx(window) for window in weights])
    np.testing.assert_allclose(actual.iloc[:, 2:], expected, atol=1e-9)


def test_neighbour_means_are_weighted_and_skip_unknown_values():
    star = np.zeros((5, 5))
    star[0, 1:4] = star[1:4, 0] = [1, 3, 5]
    actual = network_features(star, [[7, 10, 20, np.nan, 9]])["neighbours_0"]
    np.testing.assert_allclose(actual, [17.5, 7, 7, 7, np.nan])


@pytest.mark.parametrize(
    "adjacency",
    [[1, 2], [[0, 1], [0, 0]], *([[0, invalid], [invalid, 0]] for invalid in (-1, np.nan, np.inf))],
)
def test_an_invalid_adjacency_is_rejected(adjacency):
    with pytest.raises(EthomineError, match="adjacency must be"):
        network_features(adjacency)


@few_examples
@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from([2, 3]))
def test_networks_from_positions_equal_all_pairs(seed, animals, axes):
    rng = np.random.default_rng(seed)
    centre = rng.integers(0, 6, (axes, animals, 12)).astype(float)
    centre[:, rng.random((animals, 12)) < 0.4] = np.nan
    distance = np.linalg.norm(centre[:, :, None] - centre[:, None], axis=0)
    distance[np.isnan(distance) | np.eye(animals, dtype=bool)[..., None]] = np.inf
    nearest, contacts = find_neighbours(centre, 2)
    is_isolated = np.isinf(distance.min(axis=1))
    np.testing.assert_array_equal(nearest, np.where(is_isolated, -1, distance.argmin(axis=1)))

    is_present = np.isfinite(centre[0]).reshape(animals, 4, 3).any(axis=2).T
    actual = compute_node_measures(
        build_window_graphs(*contacts, np.arange(0.0, 13, 3), animals), is_present
    )
    weights = (distance <= 2).reshape(animals, animals, 4, 3).mean(axis=3)
    for window, mask in enumerate(is_present):
        table = np.array([values[window] for values in actual.values()]).T
        expected = measure_with_networkx(weights[..., window][np.ix_(mask, mask)])
        np.testing.assert_allclose(table[mask], expected, atol=1e-9)
        assert np.isnan(table[~mask]).all()
