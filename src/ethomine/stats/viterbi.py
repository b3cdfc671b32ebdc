"""The likeliest path through a hidden Markov model, for many sequences at once."""

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray


def decode_viterbi(
    scores: ArrayLike,
    transitions: ArrayLike,
    *,
    initial: ArrayLike | None = None,
    starts: ArrayLike | None = None,
) -> NDArray[np.int32]:
    """Find the states that maximise the sum of scores and transition scores.

    Parameters
    ----------
    scores
        Steps × states: the log-likelihood, or any additive score, of each state at each step.
    transitions
        States × states: the score of going from the row's state to the column's.
        ``-inf`` forbids a transition.
    initial
        The score of each state at the first step of a sequence; zero by default.
    starts
        The steps at which a new, independent sequence begins. Step 0 always begins one.

    Returns
    -------
    numpy.ndarray
        The state at each step. Ties go to the lowest state.

    Examples
    --------
    One ambiguous step does not outweigh two changes of state:

    >>> decode_viterbi([[0, -5], [-1, 0], [0, -5]], [[0, -2], [-2, 0]]).tolist()
    [0, 0, 0]
    """
    scores = np.ascontiguousarray(scores, dtype=np.float64)
    step_count, state_count = scores.shape
    incoming = np.ascontiguousarray(np.transpose(transitions), dtype=np.float64)
    prior = np.zeros(state_count) if initial is None else np.array(initial, dtype=np.float64)
    if incoming.shape != (state_count, state_count) or prior.shape != (state_count,):
        raise ValueError(f"`transitions` and `initial` must have {state_count} states")
    if np.isnan(scores).any() or np.isnan(incoming).any() or np.isnan(prior).any():
        raise ValueError("`scores`, `transitions` and `initial` must not contain NaN")
    bounds = np.union1d(np.asarray([] if starts is None else starts, np.int64), [0, step_count])
    if bounds[0] < 0 or bounds[-1] > step_count:
        raise ValueError("`starts` must be row indices of `scores`")
    return _decode_sequences(scores, incoming, prior, bounds)


@numba.njit(cache=True, nogil=True)
def _decode_sequences(
    scores: NDArray, incoming: NDArray, initial: NDArray, bounds: NDArray
) -> NDArray[np.int32]:
    """Decode each sequence; ``best[k]`` is the score of the best path that ends in state k."""
    step_count, state_count = scores.shape
    path = np.empty(step_count, np.int32)
    backpointers = np.empty((step_count, state_count), np.int32)
    best, previous = np.empty(state_count), np.empty(state_count)
    for sequence in range(len(bounds) - 1):
        first, last = bounds[sequence], bounds[sequence + 1] - 1
        best[:] = initial + scores[first]
        for step in range(first + 1, last + 1):
            best, previous = previous, best
            for state in range(state_count):
                best_score, best_source = -np.inf, 0
                for source in range(state_count):
                    score = previous[source] + incoming[state, source]
                    if score > best_score:
                        best_score, best_source = score, source
                best[state] = best_score + scores[step, state]
                backpointers[step, state] = best_source
        path[last] = np.argmax(best)
        for step in range(last, first, -1):
            path[step - 1] = backpointers[step, path[step]]
    return path
