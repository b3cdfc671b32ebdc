"""Cluster the prototypes of an enriched map by their links and their density.

No rule needs the number of clusters. `cluster_by_links` is S2L-SOM, and `cluster_by_threshold` is
DS2L-SOM as published. `cluster_by_significance` keeps the watershed but merges basins by a test of
the dip between them, which is robust on data that the published rule splits or joins wrongly.
"""

import heapq
import operator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from ethomine.analyses.discover.som.distances import compute_squared_distances, iter_row_blocks
from ethomine.analyses.discover.som.enriched_map import EnrichedMap
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

# The constants were chosen on the tuning half of the sets in benchmarks/discover_clustering.py.
# The dip is tested with kernels of 2σ, 2σ/√2, ... σ/2√2. Each kernel is the square of the previous
# one, so one more level gives the variance of the last.
MAX_WIDTH_FACTOR, LEVEL_COUNT, WATERSHED_LEVEL = 2.0, 7, 3
KERNEL_CUTOFF = 1e-5
# A saddle above this fraction of the lower peak is an effect of the cluster's shape.
MAX_SADDLE_RATIO = 0.8
# A kernel that covers over this many times √N points blurs a cluster's outline into false dips.
MAX_KERNEL_COUNT_FACTOR = 3.0
DEFAULT_EVIDENCE = 2.4  # The z-score that a dip needs, before the corrections below.
MULTIPLICITY_PENALTY = 0.45  # Per e-fold of locations at which a dip could arise by chance.
SADDLE_COUNT_BONUS = 0.35  # Per e-fold of saddles that are all low.
LINK_DEFICIT_BONUS = 0.75  # Per e-fold by which fewer points than expected span the border.
UNLINKED_BONUS = 0.25  # If no point spans the border.
NEIGHBOUR_COUNT = 12


def _label_components(node_count: int, edges: Indices) -> Indices:
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(node_count, node_count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def cluster_by_links(som: EnrichedMap) -> Indices:
    """Label the connected components of the prototypes' links (S2L-SOM)."""
    return _label_components(len(som.counts), som.links)


def label_basins(density: Floats, links: Indices) -> Indices:
    """Label each prototype by the peak that it reaches by moving to its densest neighbour.

    >>> label_basins(np.array([3.0, 1, 2, 4]), np.array([[0, 1], [1, 2], [2, 3]])).tolist()
    [0, 0, 1, 1]
    """
    order = np.argsort(density, kind="stable")
    rank = np.argsort(order)
    max_rank = rank.copy()
    np.maximum.at(max_rank, links.ravel(), rank[links[:, ::-1].ravel()])
    return _label_components(len(rank), np.column_stack([np.arange(len(rank)), order[max_rank]]))


def cluster_by_threshold(som: EnrichedMap) -> Indices:
    """Merge basins with peaks P and Q if a link between them stays above 1/(1/P + 1/Q)."""
    basins = label_basins(som.density, som.links)
    peaks = np.zeros(basins.max() + 1)
    np.maximum.at(peaks, basins, som.density)
    pairs = peaks[basins[som.links]]
    is_shallow = som.density[som.links].min(axis=1) * pairs.sum(axis=1) >= pairs.prod(axis=1)
    return _label_components(len(peaks), basins[som.links[is_shallow]])[basins]


def compute_kernel_counts(sites: Floats, points: Floats, bandwidth: float) -> Floats:
    """Count the points near each site with Gaussian kernels of each width, sites × levels."""
    rate = 0.5 / (MAX_WIDTH_FACTOR * bandwidth) ** 2
    sums = np.zeros((len(sites), LEVEL_COUNT))
    for block in iter_row_blocks(len(points), len(sites)):
        squared = compute_squared_distances(points[block], sites).ravel()
        in_range = np.flatnonzero(squared < -np.log(KERNEL_CUTOFF) / rate)
        site, kernel = in_range % len(sites), np.exp(-rate * squared[in_range])
        for level in range(LEVEL_COUNT):
            sums[:, level] += np.bincount(site, kernel, len(sites))
            kernel *= kernel
            site, kernel = site[kernel > KERNEL_CUTOFF], kernel[kernel > KERNEL_CUTOFF]
    return sums


def _find_adjacent_pairs(som: EnrichedMap) -> tuple[Indices, Indices]:
    """Return the links and the other pairs with no prototype between them, and their link counts.

    A sample misses some links by chance, and has none across an empty gap. The added pairs are
    near neighbours in the Gabriel graph, and a spanning tree that keeps the graph connected.
    """
    squared = compute_squared_distances(som.prototypes, som.prototypes) / som.bandwidth**2
    # The offset keeps coinciding prototypes joined: SciPy reads a zero as no edge.
    pairs = [np.column_stack(minimum_spanning_tree(np.triu(squared + 1, 1)).nonzero())]
    neighbours = np.argsort(squared, axis=1, kind="stable")[:, 1 : NEIGHBOUR_COUNT + 1]
    direct = np.take_along_axis(squared, neighbours, axis=1)
    indirect = direct[:, None, :] + squared[neighbours[:, :, None], neighbours[:, None, :]]
    source, rank = np.nonzero(indirect.min(axis=2, initial=np.inf) >= direct * (1 - 1e-9))
    pairs.append(np.sort(np.column_stack([source, neighbours[source, rank]]), axis=1))
    links, index = np.unique(np.vstack([som.links, *pairs]), axis=0, return_index=True)
    return links, np.append(som.link_counts, np.zeros(sum(map(len, pairs)), np.int64))[index]


def cluster_by_significance(
    som: EnrichedMap, points: Floats, evidence: float = DEFAULT_EVIDENCE
) -> Indices:
    """Label the prototypes by merging basins, least distinct first, until all dips are significant.

    `som` is the map of `points`. `evidence` is the number of standard errors by which a saddle
    must lie below `MAX_SADDLE_RATIO` of the lower peak. A lower value gives more clusters.
    """
    links, link_counts = _find_adjacent_pairs(som)
    sites = np.vstack([som.prototypes, som.prototypes[links].mean(axis=1)])
    kernel_counts = compute_kernel_counts(sites, points, som.bandwidth)
    heights, midpoint_heights = np.split(kernel_counts, [len(som.counts)])
    end_heights = heights[links].min(axis=1)
    saddles = np.minimum(midpoint_heights, end_heights)
    is_shallow = (saddles >= MAX_SADDLE_RATIO * end_heights)[:, WATERSHED_LEVEL]
    basins = label_basins(heights[:, WATERSHED_LEVEL], links[(link_counts > 0) & is_shallow])
    graph = _BasinGraph(basins, heights, som.counts, evidence)
    expected_counts = (som.counts[links] / np.bincount(links.ravel())[links]).sum(axis=1)
    for link in np.flatnonzero(basins[links[:, 0]] != basins[links[:, 1]]):
        i, j = basins[links[link]].tolist()
        graph.add_border(i, j, _Border(saddles[link], 1, link_counts[link], expected_counts[link]))
    return _label_components(int(basins.max()) + 1, graph.merge_basins())[basins]


class _Border(NamedTuple):
    """The saddles between two basins: the highest at each kernel width, and their totals."""

    heights: Floats
    saddle_count: int
    point_count: int
    expected_count: float


class _BasinGraph:
    """Basins with their peak at each kernel width, and the borders between adjacent ones."""

    def __init__(self, basins: Indices, heights: Floats, counts: Indices, evidence: float) -> None:
        self.sizes = np.bincount(basins, counts)
        self.peaks = np.zeros((len(self.sizes), LEVEL_COUNT))
        np.maximum.at(self.peaks, basins, heights + 1e-9)
        self.borders: list[dict[int, _Border]] = [{} for _ in self.sizes]
        self.max_kernel_count = MAX_KERNEL_COUNT_FACTOR * np.sqrt(counts.sum())
        self.evidence = evidence

    def add_border(self, i: int, j: int, border: _Border) -> None:
        if existing := self.borders[i].get(j):
            sums = map(operator.add, existing[1:], border[1:], strict=True)
            border = _Border(np.maximum(existing.heights, border.heights), *sums)
        self.borders[i][j] = self.borders[j][i] = border

    def compute_margin(self, i: int, j: int) -> float:
        """Return the corrected z-score of a dip, at its best kernel width, minus `evidence`."""
        border, peak = self.borders[i][j], np.minimum(self.peaks[i], self.peaks[j])
        # A sum of kernels over a Poisson sample has the sum of their squares as its variance.
        error = np.sqrt(MAX_SADDLE_RATIO**2 * peak[1:] + border.heights[1:] + 0.1)
        test_counts = np.minimum(self.sizes[i] / self.peaks[i], self.sizes[j] / self.peaks[j])
        z = (MAX_SADDLE_RATIO * peak - border.heights)[:-1] / error
        z -= MULTIPLICITY_PENALTY * np.log(np.maximum(test_counts[:-1], 1))
        score = z[peak[:-1] <= self.max_kernel_count].max(initial=z[-1])
        score += SADDLE_COUNT_BONUS * np.log(border.saddle_count)
        score += LINK_DEFICIT_BONUS * np.log((border.expected_count + 2) / (border.point_count + 2))
        return float(score + UNLINKED_BONUS * (border.point_count == 0) - self.evidence)

    def merge_basins(self) -> Indices:
        """Merge until every margin is positive, and return the merged pairs."""
        merged_pairs = []
        pairs = [(i, j) for i, borders in enumerate(self.borders) for j in borders if i < j]
        margins = {pair: self.compute_margin(*pair) for pair in pairs}
        queue = sorted((margin, pair) for pair, margin in margins.items())
        while queue and queue[0][0] <= 0:
            margin, (target, source) = heapq.heappop(queue)
            if source not in self.borders[target] or margins[target, source] != margin:
                continue
            merged_pairs.append((target, source))
            self.sizes[target] += self.sizes[source]
            self.peaks[target] = np.maximum(self.peaks[target], self.peaks[source])
            for neighbour, border in self.borders[source].items():
                del self.borders[neighbour][source]
                if neighbour != target:
                    self.add_border(target, neighbour, border)
            self.borders[source] = {}
            for neighbour in self.borders[target]:
                pair = min(target, neighbour), max(target, neighbour)
                margins[pair] = self.compute_margin(*pair)
                heapq.heappush(queue, (margins[pair], pair))
        return np.array(merged_pairs, np.int64).reshape(-1, 2)
