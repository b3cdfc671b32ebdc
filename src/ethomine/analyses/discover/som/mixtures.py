"""Gaussian mixtures that model the density of an enriched map, and their dissimilarity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ethomine.analyses.discover.som.distances import compute_squared_distances, iter_row_blocks
from ethomine.analyses.discover.som.enriched_map import EnrichedMap
from ethomine.core.batching import partition_by_size
from ethomine.core.geometry import Floats
from ethomine.core.parallel import map_in_threads
from ethomine.core.ranges import Indices

KERNELS_PER_TASK = 2000  # Few enough for their distances to stay in the CPU cache.


@dataclass(frozen=True)
class GaussianMixtures:
    """Several mixtures of spherical Gaussians. Each array has one entry per kernel."""

    mixture_index: Indices
    """The kernel's mixture: 0, 1, ... in order, with none skipped."""
    centres: Floats
    widths: Floats
    """The standard deviations."""
    weights: Floats
    """They sum to 1 in each mixture."""
    counts: Indices
    """The number of points that the kernel's prototype represents."""

    def __len__(self) -> int:
        return int(self.mixture_index[-1]) + 1

    @cached_property
    def offsets(self) -> Indices:
        """The index of the first kernel of each mixture."""
        return np.searchsorted(self.mixture_index, np.arange(len(self)))

    @cached_property
    def point_shares(self) -> Floats:
        """Each kernel's share of the points of its mixture."""
        return self.counts / np.bincount(self.mixture_index, self.counts)[self.mixture_index]

    @cached_property
    def log_likelihoods(self) -> Floats:
        """The mean log density of each mixture at its own points."""
        means = np.empty(len(self))
        for index, kernels in enumerate(np.split(np.arange(len(self.counts)), self.offsets[1:])):
            mixture = self.select_kernels(kernels, np.zeros_like(kernels))
            log_density = mixture.compute_log_density(mixture.centres)[:, 0]
            means[index] = self.point_shares[kernels] @ log_density
        return means

    def select_mixtures(self, indices: Indices) -> GaussianMixtures:
        """Return the mixtures at the ascending `indices`."""
        mask = np.isin(self.mixture_index, indices)
        return self.select_kernels(mask, np.searchsorted(indices, self.mixture_index[mask]))

    def select_kernels(self, rows: NDArray, mixture_index: Indices) -> GaussianMixtures:
        """Return the kernels at `rows`, regrouped by `mixture_index`."""
        arrays = self.centres[rows], self.widths[rows], self.weights[rows], self.counts[rows]
        return GaussianMixtures(mixture_index, *arrays)

    def compute_log_density(self, points: Floats) -> Floats:
        """Return the log density of each mixture at each point, points × mixtures."""
        with np.errstate(divide="ignore"):
            log_volume = self.centres.shape[1] * np.log(np.sqrt(2 * np.pi) * self.widths)
            heights = np.log(self.weights) - log_volume
        terms = heights - compute_squared_distances(points, self.centres) * (0.5 / self.widths**2)
        max_terms = np.maximum.reduceat(terms, self.offsets, axis=1)
        terms -= max_terms[:, self.mixture_index]
        np.exp(np.maximum(terms, -50, out=terms), out=terms)  # Underflow is slow, and adds nothing.
        return max_terms + np.log(np.add.reduceat(terms, self.offsets, axis=1))


def concatenate_mixtures(parts: Sequence[GaussianMixtures]) -> GaussianMixtures:
    """Join several sets of mixtures, in order."""
    offsets = np.cumsum([0, *map(len, parts)])
    index = np.concatenate([part.mixture_index + offsets[i] for i, part in enumerate(parts)])
    names = "centres", "widths", "weights", "counts"
    arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
    return GaussianMixtures(index, *arrays)


def compute_kernel_widths(som: EnrichedMap) -> Floats:
    """Return h_i = Σ_j v_ij (s_i n_i + d_ij n_j) / (n_i + n_j) / Σ_j v_ij, or s_i if unlinked."""
    i, j = np.vstack([som.links, som.links[:, ::-1]]).T
    link_counts, size = np.tile(som.link_counts, 2), len(som.counts)
    distances = np.linalg.norm(som.prototypes[i] - som.prototypes[j], axis=1)
    terms = som.variability[i] * som.counts[i] + distances * som.counts[j]
    sums = np.bincount(i, link_counts * terms / (som.counts[i] + som.counts[j]), size)
    totals = np.bincount(i, link_counts, size)
    return np.divide(sums, totals, out=som.variability.copy(), where=totals > 0)


def fit_mixtures(
    som: EnrichedMap, clusters: Indices | None = None, *, min_width: float | None = None
) -> GaussianMixtures:
    """Fit a mixture to each of the `clusters` of prototypes, or one to the whole map.

    Non-negative least squares fits the weights to the map's density at the prototypes. Identical
    points would give a kernel zero width, so `min_width` (default: half the bandwidth) bounds it.
    """
    from scipy.optimize import nnls

    clusters = np.zeros(len(som.counts), np.int64) if clusters is None else clusters
    widths = np.maximum(compute_kernel_widths(som), min_width or som.bandwidth / 2)
    weights = np.empty(len(clusters))
    for cluster in range(clusters.max() + 1):
        members = np.flatnonzero(clusters == cluster)
        centres, density = som.prototypes[members], som.density[members] + 1e-300
        # Kernels of height 1 keep the problem well scaled. Their volume is restored in logarithms.
        kernels = np.exp(-0.5 * compute_squared_distances(centres, centres) / widths[members] ** 2)
        heights = nnls(kernels, density / density.max(), maxiter=50 * len(members))[0]
        with np.errstate(divide="ignore"):
            log_masses = np.log(heights) + centres.shape[1] * np.log(widths[members])
        masses = np.exp(log_masses - log_masses.max())
        weights[members] = masses / masses.sum()
    order = np.argsort(clusters, kind="stable")
    mixtures = GaussianMixtures(clusters, som.prototypes, widths, weights, som.counts)
    return mixtures.select_kernels(order, clusters[order])


def _estimate_divergence(first: GaussianMixtures, second: GaussianMixtures) -> Floats:
    """Return the mean of log(p / q) at the prototypes of p, for p in `first` and q in `second`."""
    cross_entropy = np.zeros((len(first), len(second)))
    for block in iter_row_blocks(len(first.counts), len(second.counts)):
        terms = first.point_shares[block, None] * second.compute_log_density(first.centres[block])
        mixtures, offsets = np.unique(first.mixture_index[block], return_index=True)
        cross_entropy[mixtures] -= np.add.reduceat(terms, offsets)
    return cross_entropy + first.log_likelihoods[:, None]


def compute_dissimilarities(
    first: GaussianMixtures, second: GaussianMixtures | None = None, threads: int = 1
) -> Floats:
    """Estimate the symmetric Kullback-Leibler divergences, `first` × `second` (default `first`).

    Each prototype is weighted by its point count. The computation uses logarithms, since densities
    underflow in tens of dimensions. The result is 0 for equal mixtures, and never negative.

    >>> unit_gaussians = GaussianMixtures(np.arange(2), np.array([[0.0], [2.0]]), *np.ones((3, 2)))
    >>> compute_dissimilarities(unit_gaussians).round(6).tolist()
    [[0.0, 4.0], [4.0, 0.0]]
    """
    if second is None:
        divergence = _estimate_divergence(first, first)
        return np.maximum(divergence + divergence.T, 0)

    def compare_batch(batch: slice) -> Floats:
        mixtures = first.select_mixtures(np.arange(batch.start, batch.stop))
        return _estimate_divergence(mixtures, second) + _estimate_divergence(second, mixtures).T

    batches = partition_by_size(np.bincount(first.mixture_index), KERNELS_PER_TASK)
    with threadpool_limits(1):
        return np.maximum(np.concatenate(list(map_in_threads(compare_batch, batches, threads))), 0)
