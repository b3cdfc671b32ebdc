"""Table 1: how well the density dissimilarity, and classic distances, separate distributions."""

from collections.abc import Sequence

import numpy as np
from sklearn.datasets import load_digits

from ethomine.analyses.discover.som.distances import compute_squared_distances
from ethomine.analyses.discover.som.enriched_map import enrich_map
from ethomine.analyses.discover.som.mixtures import (
    compute_dissimilarities,
    concatenate_mixtures,
    fit_mixtures,
)
from ethomine.analyses.discover.som.training import train_map
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

type SamplesByDistribution = Sequence[Sequence[Floats]]


def compute_dunn_index(distances: Floats, groups: Indices) -> float:
    """Divide the minimum mean distance between two groups by the maximum mean within one.

    >>> x = np.array([0, 1, 5, 6])
    >>> compute_dunn_index(np.abs(x - x[:, None]), np.array([0, 0, 1, 1]))
    5.0
    """
    members, off_diagonal = np.eye(groups.max() + 1)[groups], 1 - np.eye(len(groups))
    means = members.T @ (distances * off_diagonal) @ members / (members.T @ off_diagonal @ members)
    return float(means[~np.eye(len(means), dtype=bool)].min() / means.diagonal().max())


def score_measures(distributions: SamplesByDistribution) -> dict[str, float]:
    """Train a map on each sample, and return the Dunn index of each measure between maps.

    Ward's distance is also given squared, as the rise in the sum of squares, because squaring a
    measure raises its Dunn index.
    """
    groups = np.repeat(np.arange(len(distributions)), list(map(len, distributions)))
    maps = [enrich_map(points, train_map(points)) for group in distributions for points in group]
    matrices = np.empty((5, len(maps), len(maps)))
    matrices[0] = compute_dissimilarities(concatenate_mixtures([fit_mixtures(som) for som in maps]))
    for i, j in np.ndindex(len(maps), len(maps)):
        a, b = maps[i].prototypes, maps[j].prototypes
        distances = np.sqrt(compute_squared_distances(a, b))
        ward = len(a) * len(b) / (len(a) + len(b)) * np.sum((a.mean(axis=0) - b.mean(axis=0)) ** 2)
        matrices[1:, i, j] = distances.mean(), distances.min(), np.sqrt(ward), ward
    names = "density", "average", "minimum", "Ward", "Ward squared"
    return {name: compute_dunn_index(matrices[i], groups) for i, name in enumerate(names)}


def draw_sample_families(
    rng: np.random.Generator, size: int = 800, sample_count: int = 5
) -> dict[str, SamplesByDistribution]:
    """Draw samples of the paper's three types: non-convex, noisy and real.

    The paper's generators are not published, so the first two are substitutes. The real samples
    are disjoint parts of the classes of scikit-learn's handwritten digits.
    """

    def draw_spiral(turns: float, inner: float, outer: float) -> Floats:
        position = rng.random(size)
        points = (inner + (outer - inner) * position) * np.exp(2j * np.pi * turns * position)
        return np.column_stack([points.real, points.imag]) + rng.normal(0, 0.05, (size, 2))

    def draw_noisy_blobs(centres: Sequence[Sequence[float]]) -> Floats:
        points = rng.choice(centres, size) + rng.normal(0, 0.3, (size, 2))
        return np.where(rng.random((size, 1)) < 0.2, rng.uniform(-2, 2, (size, 2)), points)

    spirals = [(1, 1, 1), (1, 1.5, 1.5), (2, 0.3, 1.5), (-2, 0.3, 1.5), (0.5, 1, 1)]
    blobs = [[[0, 0]], [[-1, 0], [1, 0]], [[0, -1], [0, 1]], [[1, 1], [-1, 1], [0, -1]]]
    digits, classes = load_digits(return_X_y=True)
    return {
        "non-convex": [[draw_spiral(*shape) for _ in range(sample_count)] for shape in spirals],
        "noisy": [[draw_noisy_blobs(centres) for _ in range(sample_count)] for centres in blobs],
        "real": [np.array_split(rng.permutation(digits[classes == n]), 3) for n in range(10)],
    }
