from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ethomine.stats.viterbi import decode_viterbi


def score_path(path, scores, transitions, initial):
    transition_score = sum(transitions[a, b] for a, b in pairwise(path))
    return initial[path[0]] + scores[np.arange(len(path)), path].sum() + transition_score


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 5), st.integers(1, 3), st.integers(0, 10**6))
def test_no_path_scores_higher(step_count, state_count, seed):
    rng = np.random.default_rng(seed)
    scores, initial = rng.normal(size=(step_count, state_count)), rng.normal(size=state_count)
    transitions = rng.normal(size=(state_count, state_count))
    transitions[
        (rng.random((state_count, state_count)) < 0.3) & ~np.eye(state_count, dtype=bool)
    ] = -np.inf
    paths = product(range(state_count), repeat=step_count)
    best = max(score_path(list(path), scores, transitions, initial) for path in paths)
    path = decode_viterbi(scores, transitions, initial=initial)
    assert score_path(path, scores, transitions, initial) == pytest.approx(best)


def test_sequences_do_not_influence_each_other():
    scores, transitions = [[0, -1], [0, -1], [-1, 0]], [[0, -9], [-9, 0]]
    assert decode_viterbi(scores, transitions).tolist() == [0, 0, 0]
    assert decode_viterbi(scores, transitions, starts=[2]).tolist() == [0, 0, 1]


def test_no_steps_give_no_path():
    assert decode_viterbi(np.empty((0, 2)), np.zeros((2, 2))).size == 0


@pytest.mark.parametrize(
    ("scores", "transitions", "starts"),
    [([[np.nan, 0]], np.eye(2), None), ([[0, 0]], np.eye(3), None), ([[0, 0]], np.eye(2), [5])],
)
def test_inconsistent_arguments_are_rejected(scores, transitions, starts):
    with pytest.raises(ValueError, match="must"):
        decode_viterbi(scores, transitions, starts=starts)
