"""Time the features of simulated proximity networks, against networkx and igraph.

Each tool gets the same windows × animals × animals array, and returns degree, strength, weighted
PageRank and clustering. The results must agree.
"""

import igraph
import networkx as nx
import numpy as np
from measure import measure_best_time, print_table

from ethomine.analyses.classify.features.network import MEASURES, network_features

SHAPES = {
    "troop, 12 h": (720, 26, 1.5),
    "huddled troop, 12 h": (720, 26, 10),
    "shoal": (20, 1000, 6),
}


def simulate_networks(window_count, animal_count, mean_degree):
    """Return the adjacency of uniformly scattered animals, with about `mean_degree` links each."""
    rng = np.random.default_rng(1)
    position = rng.random((window_count, animal_count)) + 1j * rng.random(
        (window_count, animal_count)
    )
    distance = np.abs(position[:, :, None] - position[:, None])
    weight = np.clip(1 - distance / np.sqrt(mean_degree / (np.pi * animal_count)), 0, 1)
    return np.ceil(60 * weight) / 60 * (distance > 0)


def measure_with_networkx(adjacency):
    rows = []
    for weights in adjacency:
        graph = nx.from_numpy_array(weights)
        strength = graph.degree(weight="weight")
        measures = graph.degree, strength, nx.pagerank(graph), nx.clustering(graph)
        rows += [[measure[node] for measure in measures] for node in graph]
    return np.array(rows)


def measure_with_igraph(adjacency):
    rows = []
    for weights in adjacency:
        sources, targets = np.nonzero(np.triu(weights))
        graph = igraph.Graph(
            len(weights), list(zip(sources.tolist(), targets.tolist(), strict=True))
        )
        edge_weights = weights[sources, targets].tolist()
        rows.append(
            [
                graph.degree(),
                graph.strength(weights=edge_weights),
                graph.pagerank(weights=edge_weights),
                graph.transitivity_local_undirected(mode="zero"),
            ]
        )
    return np.concatenate(rows, axis=1).T


def compare_tools(name, shape):
    adjacency = simulate_networks(*shape)
    actual = network_features(adjacency)[list(MEASURES)].to_numpy()
    seconds = measure_best_time(lambda: network_features(adjacency), 20)
    row = {"networks": name, "windows": shape[0], "animals": shape[1]}
    row |= {"mean degree": actual[:, 0].mean(), "ethomine (ms)": 1000 * seconds}
    for label, peer in {"networkx": measure_with_networkx, "igraph": measure_with_igraph}.items():
        np.testing.assert_allclose(actual, peer(adjacency), atol=1e-3)
        peer_seconds = measure_best_time(lambda peer=peer: peer(adjacency), 2)
        row |= {f"{label} (ms)": 1000 * peer_seconds, f"× {label}": peer_seconds / seconds}
    return row


if __name__ == "__main__":
    print_table([compare_tools(name, shape) for name, shape in SHAPES.items()])
