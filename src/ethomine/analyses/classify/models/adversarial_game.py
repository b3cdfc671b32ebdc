"""The zero-sum game of Adversarial Sequence Tagging, solved exactly in time linear in its length.

An adversary draws labellings to maximise the Hamming loss of the best predictor plus their own
potential ψ. Over the adversary's marginals q, that is the linear program

    maximise  Σ_t (1 − u_t) + E_q ψ    with  q_t(k) ≤ u_t  for each step t and label k.

Its constraints tie only neighbouring steps, so an interior-point method (Mehrotra's
predictor-corrector) needs only a banded factorisation at each of its dozen or so iterations.
"""

from functools import lru_cache

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from ethomine.core.geometry import Floats

CscMatrix = tuple[NDArray[np.int64], NDArray[np.int64], Floats]
"""Column offsets, sorted row indices and values."""


def solve_game(potentials: Floats, transitions: Floats) -> tuple[float, Floats, Floats]:
    """Return the game's value and the adversary's strategy.

    Parameters
    ----------
    potentials, transitions
        Steps × labels, and labels × labels.

    Returns
    -------
    value, states, pairs
        `states` is the probability of each label at each step, and `pairs` the expected count
        of each transition.

    Examples
    --------
    With no potentials, the adversary is uniform and the predictor is wrong half the time:

    >>> round(solve_game(np.zeros((4, 2)), np.zeros((2, 2)))[0], 6)
    2.0
    """
    step_count, label_count = potentials.shape
    gains = np.concatenate([potentials[0], (transitions + potentials[1:, None]).ravel()])
    cost = np.concatenate([-gains, np.ones(step_count), np.zeros(step_count * label_count)])
    row_count = 1 + (2 * step_count - 1) * label_count
    solution = _solve_linear_program(_build_constraints(step_count, label_count), cost, row_count)
    pairs = solution[label_count : len(gains)].reshape(step_count - 1, label_count, label_count)
    states = np.vstack([solution[:label_count], pairs.sum(axis=1)])
    return step_count - float(cost @ solution), states, pairs.sum(axis=0)


@lru_cache(maxsize=128)
def _build_constraints(step_count: int, label_count: int) -> CscMatrix:
    """Return the constraints, ordered by step. The first row sums to 1, and the others to 0.

    The columns are the first label's probabilities, each step's pairs, u, and the slacks.
    """
    step, label = np.indices((step_count, label_count))
    bound_rows = 1 + 2 * label_count * step + label  # A label's inflow plus its slack is u.
    flow_rows = (bound_rows + label_count)[:-1]  # A label's inflow equals its outflow.
    initial_columns, shape = np.arange(label_count), (step_count - 1, label_count, label_count)
    pair_columns = label_count + np.arange(np.prod(shape)).reshape(shape)
    bound_columns = label_count + pair_columns.size + step
    entries = [
        (0, initial_columns, 1),
        (bound_rows[0], initial_columns, 1),
        (flow_rows[:1], initial_columns, 1),
        (bound_rows[1:, None], pair_columns, 1),
        (flow_rows[1:, None], pair_columns[:-1], 1),
        (flow_rows[:, :, None], pair_columns, -1),
        (bound_rows, bound_columns, -1),
        (bound_rows, bound_columns.max() + 1 + step * label_count + label, 1),
    ]
    triplets = [np.reshape(np.broadcast_arrays(*entry), (3, -1)) for entry in entries]
    rows, columns, values = np.concatenate(triplets, axis=1)
    matrix = coo_array((values.astype(np.float64), (rows, columns))).tocsc()
    matrix.sort_indices()
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _solve_linear_program(matrix: CscMatrix, cost: Floats, row_count: int) -> Floats:
    """Minimise cost · x with A x = (1, 0, …, 0) and x ≥ 0. `dual` and `slack` solve the dual.

    `dx`, `dy` and `ds` are the Newton directions of `x`, `dual` and `slack`.
    """
    starts, rows, _ = matrix
    bandwidth = np.max(rows[starts[1:] - 1] - rows[starts[:-1]])
    x, slack = np.ones(len(cost)), np.full(len(cost), 1 + np.abs(cost).max())
    dual = np.zeros(row_count)
    for _ in range(60):
        primal_residual = -_multiply_vector(matrix, x, row_count)
        primal_residual[0] += 1
        dual_residual = cost - _multiply_transposed(matrix, dual) - slack
        duality_gap = (x * slack).mean()
        if duality_gap < 1e-10:
            break
        factor = _factorise_banded(matrix, x / slack, row_count, bandwidth)
        target, dx, ds, dy = -x * slack, x, slack, dual
        primal_step = dual_step = 0.0
        for is_corrector in (False, True):
            if is_corrector:
                affine_gap = ((x + primal_step * dx) * (slack + dual_step * ds)).mean()
                target = target - dx * ds + duality_gap * (affine_gap / duality_gap) ** 3
            shift = _multiply_vector(matrix, (x * dual_residual - target) / slack, row_count)
            dy = _solve_banded(factor, primal_residual + shift)
            ds = dual_residual - _multiply_transposed(matrix, dy)
            dx = (target - x * ds) / slack
            primal_step, dual_step = _find_max_step(x, dx), _find_max_step(slack, ds)
        x = x + primal_step * dx
        slack, dual = slack + dual_step * ds, dual + dual_step * dy
    return x


@numba.njit(cache=True, nogil=True)
def _find_max_step(values: Floats, direction: Floats) -> float:
    max_ratio = 0.0
    for index in range(len(values)):
        max_ratio = max(max_ratio, -direction[index] / values[index])
    return 0.995 / max(max_ratio, 0.995)


@numba.njit(cache=True, nogil=True)
def _multiply_vector(matrix: CscMatrix, x: Floats, row_count: int) -> Floats:
    starts, rows, values = matrix
    result = np.zeros(row_count)
    for column in range(len(x)):
        for entry in range(starts[column], starts[column + 1]):
            result[rows[entry]] += values[entry] * x[column]
    return result


@numba.njit(cache=True, nogil=True)
def _multiply_transposed(matrix: CscMatrix, y: Floats) -> Floats:
    starts, rows, values = matrix
    result = np.zeros(len(starts) - 1)
    for column in range(len(result)):
        for entry in range(starts[column], starts[column + 1]):
            result[column] += values[entry] * y[rows[entry]]
    return result


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _factorise_banded(matrix: CscMatrix, scale: Floats, row_count: int, bandwidth: int) -> Floats:
    """Return the Cholesky factor L of A diag(scale) Aᵀ, with L[i + d, i] at ``[i, d]``.

    Near the solution some pivots vanish. Each is taken as infinite, which drops its direction;
    LAPACK would stop there.
    """
    starts, rows, values = matrix
    factor = np.zeros((row_count + bandwidth, bandwidth + 1))
    for column in range(len(scale)):
        for i in range(starts[column], starts[column + 1]):
            for j in range(i, starts[column + 1]):
                product = values[i] * values[j] * scale[column]
                factor[rows[i], rows[j] - rows[i]] += product
    min_pivot = 1e-15 * factor[:, 0]
    for row in range(row_count):
        pivot = np.sqrt(factor[row, 0]) if factor[row, 0] > min_pivot[row] else np.inf
        pivot_row = factor[row]
        pivot_row /= pivot
        pivot_row[0] = pivot
        for offset in range(1, bandwidth + 1):
            multiplier, target_row, tail = (
                pivot_row[offset],
                factor[row + offset],
                pivot_row[offset:],
            )
            for index in range(len(tail) if multiplier != 0 else 0):
                target_row[index] -= multiplier * tail[index]
    return factor


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _solve_banded(factor: Floats, rhs: Floats) -> Floats:
    row_count, width = len(rhs), factor.shape[1]
    result = np.zeros(len(factor))
    result[:row_count] = rhs
    for row in range(row_count):
        result[row] /= factor[row, 0]
        for offset in range(1, width):
            result[row + offset] -= factor[row, offset] * result[row]
    for row in range(row_count - 1, -1, -1):
        total = result[row]
        for offset in range(1, width):
            total -= factor[row, offset] * result[row + offset]
        result[row] = total / factor[row, 0]
    return result[:row_count]
