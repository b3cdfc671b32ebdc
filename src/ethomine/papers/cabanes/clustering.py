"""Section 3.1: DS2L-SOM against S2L-SOM, k-means and single linkage, on known clusters."""

from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.metrics import (
    adjusted_rand_score,
    davies_bouldin_score,
    pair_confusion_matrix,
    rand_score,
)

from ethomine.analyses.discover.estimator import DS2LSOM
from ethomine.analyses.discover.som.distances import find_nearest
from ethomine.analyses.discover.som.watershed import cluster_by_links, cluster_by_threshold
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.seeds import create_rng
from ethomine.papers.cabanes.constants import (
    CLUSTER_COUNTS,
    PUBLISHED_RULE,
    SIGNIFICANCE_RULE,
    SUBSAMPLE_COUNT,
    SUBSAMPLE_FRACTION,
)
from ethomine.papers.cabanes.problems import ClusteringProblems, read_problems
from ethomine.papers.provenance import SIMULATED
from ethomine.papers.tables import PaperSchema, PaperTables
from ethomine.storage.tables import FLOAT, INTEGER, TEXT

K_MEANS_RESTARTS = 3
SCHEMAS = {
    "clustering": PaperSchema(
        problem=TEXT,
        method=TEXT,
        true_clusters=INTEGER,
        clusters=INTEGER,
        rand=FLOAT,
        jaccard=FLOAT,
        adjusted_rand=FLOAT,
        stability=FLOAT,
    )
}


def rebuild_clustering_table(files: Iterable[Path], seed: int) -> PaperTables:
    """Return the table of `SCHEMAS`, from the catalogue's `fcps`. Its problems are synthetic."""
    scores = compare_clusterers(read_problems(files), seed)
    return {"clustering": scores.assign(data="fcps", standing=SIMULATED)}


def compute_pair_jaccard(first: Indices, second: Indices) -> float:
    """Return the pairs that both clusterings join, as a share of those that either joins.

    >>> compute_pair_jaccard(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))
    0.25
    """
    pairs = pair_confusion_matrix(first, second)
    union_size = pairs.sum() - pairs[0, 0]
    return float(pairs[1, 1] / union_size) if union_size else 1.0


def select_best_clustering(points: Floats, candidates: Iterable[Indices]) -> Indices:
    """Choose the clustering with the lowest Davies-Bouldin index, which needs two clusters."""
    return min(
        (labels for labels in candidates if np.ptp(labels)),
        key=lambda labels: davies_bouldin_score(points, labels),
    )


def cluster_by_k_means(points: Floats, seed: int) -> Indices:
    """Cluster by k-means, with the k of the lowest Davies-Bouldin index."""
    fits = (KMeans(k, n_init=K_MEANS_RESTARTS, random_state=seed) for k in CLUSTER_COUNTS)
    return select_best_clustering(points, (fit.fit_predict(points) for fit in fits))


def cluster_by_single_linkage(points: Floats) -> Indices:
    """Cut the single-linkage dendrogram at the lowest Davies-Bouldin index."""
    tree = linkage(points, "single")
    return select_best_clustering(points, (fcluster(tree, k, "maxclust") for k in CLUSTER_COUNTS))


def run_all_methods(points: Floats, seed: int) -> dict[str, Indices]:
    """Label the points by each method. Those that work on prototypes share one map."""
    estimator = DS2LSOM(random_state=seed).fit(points)
    som = estimator.map_
    winners = find_nearest(points, som.prototypes)[0]
    return {
        PUBLISHED_RULE: cluster_by_threshold(som)[winners],
        "S2L-SOM": cluster_by_links(som)[winners],
        "k-means": cluster_by_k_means(points, seed),
        "SOM + k-means": cluster_by_k_means(som.prototypes, seed)[winners],
        "single linkage": cluster_by_single_linkage(points),
        "SOM + single linkage": cluster_by_single_linkage(som.prototypes)[winners],
        SIGNIFICANCE_RULE: estimator.labels_,
    }


def measure_subsample_stability(points: Floats, rng: np.random.Generator) -> pd.Series:
    """Return each method's mean Jaccard index between subsamples, on the points that they share."""
    runs = []
    for _ in range(SUBSAMPLE_COUNT):
        rows = rng.permutation(len(points))[: round(SUBSAMPLE_FRACTION * len(points))]
        runs.append(pd.DataFrame(run_all_methods(points[rows], int(rng.integers(2**31))), rows))
    aligned_pairs = (
        first.align(second, join="inner", axis=0) for first, second in combinations(runs, 2)
    )
    return pd.DataFrame(
        {
            method: compute_pair_jaccard(first[method].to_numpy(), second[method].to_numpy())
            for method in first
        }
        for first, second in aligned_pairs
    ).mean()


def compare_clusterers(problems: ClusteringProblems, seed: int) -> pd.DataFrame:
    """Score each method on each problem. Points of true class 0 are noise, and are not scored."""
    rows = []
    for name, (points, truth) in problems.items():
        rng, mask = create_rng(seed, "clustering", name), truth > 0
        clusterings = run_all_methods(points, int(rng.integers(2**31)))
        stability = measure_subsample_stability(points, rng)
        rows += [
            {
                "problem": name,
                "method": method,
                "true_clusters": len(np.unique(truth[mask])),
                "clusters": len(np.unique(labels)),
                "rand": rand_score(truth[mask], labels[mask]),
                "jaccard": compute_pair_jaccard(truth[mask], labels[mask]),
                "adjusted_rand": adjusted_rand_score(truth[mask], labels[mask]),
                "stability": stability[method],
            }
            for method, labels in clusterings.items()
        ]
    return pd.DataFrame(rows)
