"""The map, its enrichment and the density model, against their definitions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from ethomine.analyses.discover.activities.segments import embed_segments
from ethomine.analyses.discover.som.distances import find_nearest
from ethomine.analyses.discover.som.enriched_map import enrich_map
from ethomine.analyses.discover.som.mixtures import (
    compute_dissimilarities,
    compute_kernel_widths,
    concatenate_mixtures,
    fit_mixtures,
)
from ethomine.analyses.discover.som.training import train_map
from ethomine.analyses.discover.som.watershed import (
    LEVEL_COUNT,
    MAX_WIDTH_FACTOR,
    compute_kernel_counts,
)
from ethomine.papers.cabanes.dissimilarity import draw_sample_families, score_measures


def make_map(seed, size=60, features=3, shift=0):
    points = np.random.default_rng(seed).normal(shift, size=(size, features))
    return points, enrich_map(points, train_map(points, size=12))


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(8, 60), st.integers(1, 4))
def test_enrichment_matches_its_definition(seed, size, features):
    points, som = make_map(seed, size, features)
    distances = cdist(points, som.prototypes)
    first, second = distances.argsort(axis=1)[:, :2].T
    spacing = np.sort(cdist(som.prototypes, som.prototypes), axis=1)[:, 1].mean()
    assert som.counts.tolist() == np.bincount(first).tolist()
    assert som.variability == pytest.approx([distances[first == i, i].mean() for i in set(first)])
    assert som.density == pytest.approx(np.exp(-(distances**2) / (2 * spacing**2)).mean(axis=0))
    link_counts = Counter(tuple(sorted(pair)) for pair in zip(first, second, strict=True))
    assert dict(zip(map(tuple, som.links), som.link_counts, strict=True)) == link_counts


def test_kernel_counts_match_naive_sums():
    points, som = make_map(0, 500)
    widths = MAX_WIDTH_FACTOR * som.bandwidth / np.sqrt(2) ** np.arange(LEVEL_COUNT)
    squared = cdist(som.prototypes, points, "sqeuclidean")[..., None]
    expected = np.exp(-squared / (2 * widths**2)).sum(axis=1)
    assert compute_kernel_counts(som.prototypes, points, som.bandwidth) == pytest.approx(
        expected, abs=0.005
    )


@pytest.mark.parametrize("training", ["batch", "online"])
def test_a_map_spreads_over_a_square_in_order(training):
    points = np.random.default_rng(0).random((1500, 2))
    grid = train_map(points, size=49, training=training)
    assert find_nearest(points, grid.reshape(-1, 2))[1].mean() < 0.085
    steps = [np.linalg.norm(np.diff(grid, axis=axis), axis=-1).max() for axis in (0, 1)]
    assert max(steps) < 0.3


def test_training_does_not_depend_on_origin_or_unit():
    points = np.random.default_rng(0).random((300, 2))
    transformed = train_map(points * 1e-3 + 1e6)
    assert (transformed - 1e6) * 1e3 == pytest.approx(train_map(points), abs=1e-3)


def test_kernel_widths_match_their_formula():
    _, som = make_map(1)
    v = np.zeros((len(som.counts),) * 2)
    v[*som.links.T] = som.link_counts
    v += v.T
    n, s, d = som.counts, som.variability, cdist(som.prototypes, som.prototypes)
    expected = [
        (v[i] * (s[i] * n[i] + d[i] * n) / (n[i] + n)).sum() / v[i].sum() for i in range(len(n))
    ]
    assert compute_kernel_widths(som) == pytest.approx(expected)


def test_dissimilarity_matches_its_formula():
    def compute_log_density(model, points):
        kernels = zip(model.centres, model.widths, strict=True)
        terms = [multivariate_normal(centre, width**2).logpdf(points) for centre, width in kernels]
        return logsumexp(terms, b=model.weights[:, None], axis=0)

    def compute_divergence(a, b):
        return np.average(
            compute_log_density(a, a.centres) - compute_log_density(b, a.centres), weights=a.counts
        )

    models = [fit_mixtures(make_map(seed, shift=seed)[1]) for seed in range(3)]
    expected = np.array(
        [[compute_divergence(a, b) + compute_divergence(b, a) for b in models] for a in models]
    )
    mixtures = concatenate_mixtures(models)
    assert compute_dissimilarities(mixtures) == pytest.approx(expected, abs=1e-9)
    assert compute_dissimilarities(
        mixtures, mixtures.select_mixtures(np.array([0, 2]))
    ) == pytest.approx(expected[:, ::2], abs=1e-9)


def test_dissimilarity_stays_finite_where_densities_underflow():
    models = [fit_mixtures(make_map(1, features=400, shift=shift)[1]) for shift in (0, 50, 100)]
    near, far = compute_dissimilarities(concatenate_mixtures(models))[0, 1:]
    assert 0 < near < far < np.inf


def test_dissimilarity_beats_distances_by_dunns_index():
    for samples in draw_sample_families(
        np.random.default_rng(2), size=300, sample_count=3
    ).values():
        indices = score_measures(samples)
        assert indices["density"] > max(1, indices["average"], indices["minimum"], indices["Ward"])


def test_landmarks_embed_every_segment():
    positions = np.random.default_rng(0).random((30, 2))
    distances, landmarks = cdist(positions, positions), np.arange(0, 30, 5)
    # With a scale of 0.1, the minimum, the compression restores the distances.
    coordinates = embed_segments(0.1 * np.expm1(distances[:, landmarks]), landmarks)
    assert cdist(coordinates, coordinates) == pytest.approx(distances, abs=1e-6)
