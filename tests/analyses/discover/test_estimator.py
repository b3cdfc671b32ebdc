import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from ethomine import DS2LSOM
from ethomine.papers.cabanes.problems import read_problems, score_clusterer


@parametrize_with_checks([DS2LSOM()])
def test_the_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rule", ["significance", "paper", "links"])
def test_every_rule_separates_two_rings(rule):
    points, truth = make_circles(1500, factor=0.4, noise=0.04, random_state=0)
    assert adjusted_rand_score(truth, DS2LSOM(rule=rule).fit_predict(points)) == 1


def test_only_density_separates_clusters_that_touch():
    points, truth = make_blobs(3000, centers=[[0, 0], [4.5, 0]], random_state=0)
    assert DS2LSOM(rule="links").fit(points).n_clusters_ == 1
    assert adjusted_rand_score(truth, DS2LSOM().fit_predict(points)) > 0.9


def test_online_training_finds_the_clusters_and_is_reproducible():
    points, truth = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    first, second = (DS2LSOM(training="online", random_state=3).fit(points) for _ in range(2))
    assert adjusted_rand_score(truth, first.labels_) > 0.95
    assert np.array_equal(first.grid_, second.grid_)


@pytest.mark.parametrize("features", [2, 10])
@pytest.mark.parametrize("distribution", ["normal", "uniform"])
def test_no_structure_gives_one_cluster(distribution, features):
    points = getattr(np.random.default_rng(5), distribution)(size=(1000, features))
    assert DS2LSOM().fit(points).n_clusters_ == 1


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 2)))
def test_tiny_repetitive_data_is_labelled_the_same_in_any_order(points):
    model = DS2LSOM().fit(points)
    assert set(model.labels_) == set(range(model.n_clusters_))
    assert DS2LSOM().fit_predict(points[::-1]).tolist() == model.labels_[::-1].tolist()


@pytest.mark.parametrize(("name", "min_score"), [("fcps", 0.9), ("clustering", 0.75)])
def test_public_problems_are_solved(real_data, name, min_score):
    scores = score_clusterer(DS2LSOM().fit_predict, read_problems((real_data / name).iterdir()))
    assert np.mean(list(scores.values())) >= min_score
    assert scores.get("golfball", 1) == 1
