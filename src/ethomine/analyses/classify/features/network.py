"""Node measures of each window's proximity network.

All windows form one sparse graph with a node for each window and animal, so that the cost grows
with the number of links and not with the number of pairs.
"""

import numba
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.intervals.algebra import split_at_edges

DAMPING = 0.85
MEASURES = ("degree", "strength", "pagerank", "clustering")


def network_features(adjacency: ArrayLike, features: ArrayLike | None = None) -> pd.DataFrame:
    """Measure every animal's place in the network of every window.

    Parameters
    ----------
    adjacency
        Windows × animals × animals, or one such matrix: symmetric weights of zero or more,
        such as the share of the window that two animals spent together. The diagonal is ignored.
    features
        Windows × animals, or windows × animals × features: values to average over neighbours.
        If `adjacency` is one DataFrame, its columns and the index of a Series or DataFrame of
        `features` are matched to its index by label.

    Returns
    -------
    pandas.DataFrame
        A row for each `window` and `animal`, both counted from 0, with `degree`, `strength`
        (the sum of weights), `pagerank` (weighted, damping 0.85) and `clustering` (the share of
        pairs of neighbours that are linked), as networkx defines them. Each of `features` adds
        `neighbours_0`, `neighbours_1` and so on: its weighted mean over neighbours, NaN with none.

    Examples
    --------
    >>> network_features([[[0, 1, 0], [1, 0, 0], [0, 0, 0]]]).round(3)
       window  animal  degree  strength  pagerank  clustering
    0       0       0       1       1.0     0.465         0.0
    1       0       1       1       1.0     0.465         0.0
    2       0       2       0       0.0     0.070         0.0
    """
    if isinstance(adjacency, pd.DataFrame):
        adjacency, features = _align_by_label(adjacency, features)
    weights = np.ascontiguousarray(adjacency, np.float64)
    weights = weights[None] if weights.ndim == 2 else weights
    if weights.ndim != 3 or weights.shape[1] != weights.shape[2]:
        message = f"adjacency must be windows × animals × animals, not {weights.shape}."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    window_count, animal_count, _ = weights.shape
    is_valid, *sparse = _convert_to_csr(weights)
    if not is_valid:
        message = "adjacency must be symmetric, with finite weights of zero or more."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    links = csr_array(tuple(sparse), shape=(window_count * animal_count,) * 2)
    window, animal = np.indices((window_count, animal_count))
    measures = compute_node_measures(links, np.ones(window.shape, bool))
    table = {"window": window, "animal": animal} | measures
    table["degree"] = table["degree"].astype(np.int64)
    if features is not None:
        values = np.asarray(features, np.float64).reshape(window_count, animal_count, -1)
        for index in range(values.shape[2]):
            table[f"neighbours_{index}"] = average_over_neighbours(links, values[..., index])
    return pd.DataFrame({name: values.ravel() for name, values in table.items()}, copy=False)


def _align_by_label(
    adjacency: pd.DataFrame, features: ArrayLike | None
) -> tuple[pd.DataFrame, ArrayLike | None]:
    """Order the columns of `adjacency`, and the rows of pandas `features`, as its index."""
    animals = adjacency.index

    def find_order(labels: pd.Index, name: str) -> Indices:
        if labels.equals(animals):
            return np.arange(len(labels))
        if not labels.is_unique or set(labels) != set(animals) or len(labels) != len(animals):
            message = f"The labels of {name} must be those of the index of adjacency, each once."
            raise EthomineError(message, ErrorCode.INVALID_INPUT)
        return labels.get_indexer(animals)

    if isinstance(animals, pd.RangeIndex) and set(animals) != set(adjacency.columns):
        animals = adjacency.columns  # As from `read_csv`, where only the columns have names.
    adjacency = adjacency.iloc[:, find_order(adjacency.columns, "adjacency")]
    if isinstance(features, pd.Series | pd.DataFrame):
        features = features.iloc[find_order(features.index, "features")]
    return adjacency, features


def build_window_graphs(
    pairs: Indices, start: Floats, end: Floats, edges: Floats, animal_count: int
) -> csr_array:
    """Link each pair by the fraction of each window between `edges` that its contacts cover."""
    contact, window, duration = split_at_edges(start, end, edges)
    source, target = window * animal_count + pairs[contact].T
    node_count = (len(edges) - 1) * animal_count
    links = csr_array((duration, (source, target)), shape=(node_count, node_count))
    links = links + links.T
    links.data /= np.repeat(np.diff(edges), np.diff(links.indptr[::animal_count]))
    return links


def compute_node_measures(links: csr_array, is_present: NDArray[np.bool_]) -> dict[str, NDArray]:
    """Return windows × animals of each of `MEASURES`. They are NaN for an absent animal."""
    indptr, indices = links.indptr.astype(np.int64), links.indices.astype(np.int64)
    measures = _measure_graphs(indptr, indices, links.data, np.ascontiguousarray(is_present))
    return dict(zip(MEASURES, measures.reshape(len(MEASURES), *is_present.shape), strict=True))


def average_over_neighbours(links: csr_array, values: Floats) -> Floats:
    """Average windows × animals over each animal's neighbours whose value is known."""
    is_known = np.isfinite(values.ravel())
    total, weight = (
        links @ np.where(is_known, values.ravel(), 0),
        links @ is_known.astype(np.float64),
    )
    return (total / np.where(weight > 0, weight, np.nan)).reshape(values.shape)


@numba.njit(cache=True, nogil=True)
def _convert_to_csr(weights: Floats) -> tuple[bool, Floats, Indices, Indices]:
    """Return whether `weights` are valid, and their CSR arrays without the diagonal."""
    window_count, animal_count, _ = weights.shape
    # The first pass builds a bitset of each row at memory speed; the second visits only set bits.
    dense_rows = weights.reshape(window_count * animal_count, animal_count)
    bitsets, count = np.empty((len(dense_rows), (animal_count + 63) // 64), np.uint64), 0
    for node in range(len(dense_rows)):
        for word in range(bitsets.shape[1]):
            bits, cells = np.uint64(0), dense_rows[node, 64 * word : 64 * word + 64]
            for bit in range(len(cells)):
                bits |= np.uint64(cells[bit] != 0) << np.uint64(bit)
            bitsets[node, word] = bits
            count += _count_bits(bits)
    data, indices = np.empty(count), np.empty(count, np.int64)
    indptr = np.zeros(len(dense_rows) + 1, np.int64)
    is_valid, nnz = True, 0
    for base in range(0, len(dense_rows), max(animal_count, 1)):
        for source in range(animal_count):
            for word in range(bitsets.shape[1]):
                bits = bitsets[base + source, word]
                while bits:
                    remaining = bits & (bits - np.uint64(1))
                    target, bits = (
                        64 * word + _count_bits((bits ^ remaining) - np.uint64(1)),
                        remaining,
                    )
                    weight, reverse = (
                        dense_rows[base + source, target],
                        dense_rows[base + target, source],
                    )
                    is_valid &= (source == target) | (abs(weight - reverse) < 1e-9 * weight)
                    data[nnz], indices[nnz] = weight, base + target
                    nnz += source != target
            indptr[base + source + 1] = nnz
    return is_valid, data[:nnz], indices[:nnz], indptr


@numba.njit(cache=True, nogil=True)
def _measure_graphs(
    indptr: Indices, indices: Indices, data: Floats, is_present: NDArray[np.bool_]
) -> Floats:
    """Measure each window's graph. Bit j of ``bitsets[i]`` is set if j is a neighbour of i."""
    window_count, animal_count = is_present.shape
    measures = np.full((4, window_count * animal_count), np.nan)
    bitsets = np.empty((animal_count, (animal_count + 63) // 64), np.uint64)
    strength, workspace = np.empty(animal_count), np.empty((5, animal_count))
    sources, targets = np.empty(len(indices), np.uint32), np.empty(len(indices), np.uint32)
    for window in range(window_count):
        base = window * animal_count
        bitsets[:], strength[:] = 0, 0
        for source in range(animal_count):
            for link in range(indptr[base + source], indptr[base + source + 1]):
                target = indices[link] - base
                sources[link], targets[link] = source, target
                bitsets[source, target >> 6] |= np.uint64(1) << np.uint64(target & 63)
                strength[source] += data[link]
        span = slice(indptr[base], indptr[base + animal_count])
        rank = _solve_pagerank(sources[span], targets[span], data[span], strength, workspace)
        total = 0.0
        for source in range(animal_count):
            total += rank[source] * is_present[window, source]
        for source in range(animal_count):
            if not is_present[window, source]:
                continue
            node, common = base + source, 0
            for link in range(indptr[node], indptr[node + 1]):
                for word in range(bitsets.shape[1]):
                    common += _count_bits(bitsets[source, word] & bitsets[targets[link], word])
            degree = indptr[node + 1] - indptr[node]
            measures[0, node], measures[1, node] = degree, strength[source]
            measures[2, node] = rank[source] / total
            measures[3, node] = common / max(degree * (degree - 1), 1)
    return measures


@numba.njit(cache=True, nogil=True)
def _count_bits(word: np.uint64) -> int:
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _solve_pagerank(
    sources: NDArray[np.uint32],
    targets: NDArray[np.uint32],
    data: Floats,
    strength: Floats,
    workspace: Floats,
) -> Floats:
    """Return PageRank up to a factor: S y, where (S − damping × W) y = 1 and S holds strengths.

    That matrix is symmetric and positive definite, so conjugate gradients scaled by S need a
    fraction of the iterations of power iteration. An animal with no neighbour has rank 1.
    """
    solution, residual, direction, product, preconditioner = (
        workspace[0],
        workspace[1],
        workspace[2],
        workspace[3],
        workspace[4],
    )
    node_count, error, min_inverse = len(strength), 0.0, np.inf
    for node in range(node_count):
        is_linked = strength[node] > 0
        solution[node], residual[node] = 0.0, 1.0 if is_linked else 0.0
        direction[node] = preconditioner[node] = 1 / strength[node] if is_linked else 0.0
        error += direction[node]
        min_inverse = min(min_inverse, direction[node]) if is_linked else min_inverse
    while error > 1e-16 * min_inverse:
        for node in range(node_count):
            product[node] = strength[node] * direction[node]
        for link in range(len(data)):
            product[targets[link]] -= DAMPING * data[link] * direction[sources[link]]
        curvature = 0.0
        for node in range(node_count):
            curvature += direction[node] * product[node]
        step_size, previous, error = error / curvature, error, 0.0
        for node in range(node_count):
            solution[node] += step_size * direction[node]
            residual[node] -= step_size * product[node]
            product[node] = residual[node] * preconditioner[node]
            error += residual[node] * product[node]
        for node in range(node_count):
            direction[node] = product[node] + error / previous * direction[node]
    for node in range(node_count):
        solution[node] = strength[node] * solution[node] if strength[node] > 0 else 1.0
    return solution
