from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from ethomine.analyses.classify.models.adversarial import compute_loss_and_gradient
from ethomine.analyses.classify.models.adversarial_game import solve_game


def solve_matrix_game(potentials, transitions):
    """Solve the game over all pairs of labellings. Return its value and the adversary's mix."""
    step_count, labels = potentials.shape
    paths = np.array(list(product(range(labels), repeat=step_count)))
    psi = potentials[np.arange(step_count), paths].sum(1) + transitions[
        paths[:, :-1], paths[:, 1:]
    ].sum(1)
    payoff = (paths[:, None] != paths).sum(axis=2) + psi
    ones = np.ones((len(paths), 1))
    solution = linprog(
        np.r_[np.zeros(len(paths)), -1],
        A_ub=np.hstack([-payoff, ones]),
        b_ub=0 * ones,
        A_eq=np.c_[ones.T, 0],
        b_eq=[1],
        bounds=[(0, None)] * len(paths) + [(None, None)],
    )
    return -solution.fun, paths, solution.x[:-1]


def solve_marginal_program(potentials, transitions):
    """Solve the linear program over pairwise marginals with HiGHS: its value and the marginals."""
    step_count, labels = potentials.shape
    size = (step_count - 1) * labels**2
    pair = np.eye(size).reshape(step_count - 1, labels, labels, size)
    state = np.concatenate([pair.sum(2), pair.sum(1)[-1:]])
    gain = np.einsum("tk,tkv", potentials, state) + np.einsum("jk,tjkv->v", transitions, pair)
    equalities = np.vstack([state[0].sum(0), (pair.sum(1)[:-1] - state[1:-1]).reshape(-1, size)])
    solution = linprog(
        -np.r_[gain, np.ones(step_count)],
        A_ub=np.hstack([state.reshape(-1, size), np.eye(step_count).repeat(labels, axis=0)]),
        b_ub=np.ones(step_count * labels),
        A_eq=np.hstack([equalities, np.zeros((len(equalities), step_count))]),
        b_eq=np.eye(len(equalities))[0],
    )
    return -solution.fun, state @ solution.x[:size], pair.sum(0) @ solution.x[:size]


@settings(max_examples=40)
@given(st.integers(0, 9999), st.integers(1, 4), st.integers(2, 3), st.sampled_from([0.1, 1, 20]))
def test_value_and_gradient_equal_the_game_over_all_labellings(seed, step_count, classes, scale):
    rng = np.random.default_rng(seed)
    values, labels = rng.normal(size=(step_count, 5)), rng.integers(classes, size=step_count)
    weights, transitions = (scale * rng.normal(size=(rows, classes)) / 3 for rows in (5, classes))
    value, paths, strategy = solve_matrix_game(values @ weights, transitions)

    def count_features(path):
        one_hot = np.eye(classes)[path]
        return np.vstack([values.T @ one_hot, one_hot[:-1].T @ one_hot[1:]])

    loss, *gradient = compute_loss_and_gradient(weights, transitions, values, labels)
    observed = (np.vstack([weights, transitions]) * count_features(labels)).sum()
    assert loss == pytest.approx(value - observed, abs=1e-6)
    expected = sum(
        probability * count_features(path)
        for probability, path in zip(strategy, paths, strict=True)
    )
    np.testing.assert_allclose(np.vstack(gradient), expected - count_features(labels), atol=1e-4)


@pytest.mark.parametrize(("step_count", "labels"), [(60, 3), (30, 5), (12, 8)])
@pytest.mark.parametrize("scale", [0.05, 0.5, 5])
def test_long_games_equal_the_linear_program(step_count, labels, scale):
    rng = np.random.default_rng(step_count)
    game = scale * rng.normal(size=(step_count, labels)), scale * rng.normal(size=(labels, labels))
    for actual, expected in zip(solve_game(*game), solve_marginal_program(*game), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_a_game_full_of_ties_has_its_value():
    value, states, _ = solve_game(np.zeros((30, 6)), np.zeros((6, 6)))
    assert value == pytest.approx(25)
    np.testing.assert_allclose(states, 1 / 6, atol=1e-6)
