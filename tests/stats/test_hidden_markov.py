from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from ethomine.stats import hidden_markov
from ethomine.stats.hidden_markov import GaussianHmm, count_statistics, estimate_hmm, fit_hmm


def enumerate_paths(model, values, starts):
    """Return every sequence of states, and its joint probability with `values`."""
    paths = np.array(list(product(range(len(model.weights)), repeat=len(values))))
    densities = norm.pdf(values, model.means[paths], np.sqrt(model.variances[paths]))
    priors = model.transitions[np.roll(paths, 1, axis=1), paths]
    priors[:, [0, *starts]] = model.weights[paths[:, [0, *starts]]]
    return paths, np.nanprod(densities, axis=(1, 2)) * priors.prod(axis=1)


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sets(st.integers(1, 5), max_size=2))
def test_likelihood_path_and_update_match_enumeration(seed, state_count, starts):
    rng, starts = np.random.default_rng(seed), sorted(starts)
    values, labels = rng.normal(size=(6, 2)), np.arange(6) % state_count
    values[rng.integers(6), 1] = np.nan
    model = estimate_hmm(count_statistics(values, labels, starts), 0.5)
    paths, joint = enumerate_paths(model, values, starts)
    assert model.compute_log_likelihoods(values, starts).sum() == pytest.approx(np.log(joint.sum()))
    assert model.decode_states(values, starts).tolist() == paths[joint.argmax()].tolist()

    updated = fit_hmm(values, labels, starts, min_variance=0.5, max_iterations=1)
    members, weights = np.eye(state_count)[paths], joint / joint.sum()
    posteriors = np.einsum("p,pts->st", weights, members)
    expected_means = posteriors @ np.nan_to_num(values) / (posteriors @ ~np.isnan(values))
    assert updated.means == pytest.approx(expected_means, abs=1e-5)
    steps = np.setdiff1d(np.arange(1, 6), starts)
    pairs = np.einsum("p,pti,ptj->ij", weights, members[:, steps - 1], members[:, steps]) + 0.5
    assert updated.transitions == pytest.approx(pairs / pairs.sum(axis=1)[:, None], abs=1e-5)


def test_planted_parameters_are_recovered_across_blocks(monkeypatch):
    monkeypatch.setattr(hidden_markov, "BLOCK_STEPS", 1000)
    rng = np.random.default_rng(0)
    states = np.cumsum(rng.random(20_000) < 0.05) % 2
    values = rng.normal(np.array([0, 2])[states], np.array([1, 0.5])[states])[:, None]
    values[5000:5050] = np.nan
    model = fit_hmm(values, (values[:, 0] > 0).astype(int), min_variance=0)
    assert model.means.ravel() == pytest.approx([0, 2], abs=0.03)
    assert model.variances.ravel() == pytest.approx([1, 0.25], rel=0.05)
    assert np.diag(model.transitions) == pytest.approx(0.95, abs=0.01)


def test_an_extreme_outlier_leaves_the_likelihood_finite():
    model = GaussianHmm(np.full(2, 0.5), np.full((2, 2), 0.5), np.eye(2), np.full((2, 2), 1e-4))
    assert np.isfinite(model.compute_log_likelihoods(np.array([[0, 1], [1e6, 0.0]]))).all()
