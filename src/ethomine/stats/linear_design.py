"""Least-squares contrasts of a predictor, adjusted for blocks and covariates, under permutation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ethomine.core.geometry import Floats


class NuisanceModel:
    """The means of blocks and the linear effects of `covariates`, which are cells × columns.

    Attributes
    ----------
    free_fraction
        One minus each cell's leverage.
    """

    def __init__(self, block: NDArray[np.intp], covariates: Floats) -> None:
        self.block, self._sizes = block, np.bincount(block)
        cells = np.arange(len(block))
        weights = (1 / self._sizes[block]).astype(np.float32)
        self._means = sparse.csr_array((weights, (block, cells))) if block.any() else None
        self._basis = np.empty((len(block), 0))
        if covariates.size:
            scale = np.maximum(covariates.std(axis=0), 1e-300)
            standardised = self.residualise((covariates - covariates.mean(axis=0)) / scale)
            vectors, singular_values, _ = np.linalg.svd(standardised, full_matrices=False)
            self._basis = vectors[:, singular_values > 1e-4]
        self.free_fraction = 1 - 1 / self._sizes[block] - (self._basis**2).sum(axis=1)

    def residualise(self, values: NDArray) -> NDArray:
        """Return `values`, which have a row for each cell, less their fit. The dtype is kept."""
        values = values - values.mean(axis=0)
        if self._means is not None:
            values -= (self._means @ values)[self.block]
        if self._basis.size:
            basis = self._basis.astype(values.dtype)
            values -= basis @ (basis.T @ values)
        return values


class SandwichWeights(NamedTuple):
    """Contrasts × cells: the weights of squared residuals in the HC2 variance of each contrast."""

    weights: Floats
    degrees_of_freedom: Floats


class LinearDesign:
    """The coefficient of each of `predictors` (cells × contrasts), as observed and as permuted.

    The residuals of a predictor on the `nuisance` model are permuted within its blocks, whose cells
    must be adjacent.

    Attributes
    ----------
    weights
        Contrasts × cells. Their product with a feature is its least-squares coefficient.
    permuted_weights
        Contrasts × (1 + `permutation_count`) × cells. The first permutation is the identity.
    flips
        Likewise, random signs over the root of `free_fraction`. The first row is all ones.
    """

    def __init__(
        self,
        predictors: Floats,
        nuisance: NuisanceModel,
        permutation_count: int,
        rng: np.random.Generator,
    ) -> None:
        self.nuisance, residuals = nuisance, nuisance.residualise(predictors).T
        squares = (residuals**2).sum(axis=1, keepdims=True)
        is_estimable = squares > 1e-8 * len(predictors) * predictors.var(axis=0)[:, None]
        self.weights = residuals / np.where(is_estimable, squares, np.inf)
        order = np.tile(np.arange(len(predictors), dtype=np.int32), (permutation_count + 1, 1))
        for block in np.split(order[1:], np.flatnonzero(np.diff(nuisance.block)) + 1, axis=1):
            rng.permuted(block, axis=1, out=block)
        self.permuted_weights = np.zeros((len(residuals), *order.shape), np.float32)
        for index in np.flatnonzero(is_estimable):
            unit_residuals = (residuals[index] / np.sqrt(squares[index])).astype(np.float32)
            permuted = nuisance.residualise(unit_residuals[order.T]).T
            norms = np.maximum((permuted**2).sum(axis=1, keepdims=True), 1e-6)
            self.permuted_weights[index] = permuted / (norms * np.sqrt(squares[index]))
        self.flips = rng.integers(2, size=order.shape, dtype=np.int8).astype(np.float32) * 2 - 1
        self.flips /= np.sqrt(np.maximum(nuisance.free_fraction, 1e-6))
        self.flips[0] = 1
        self.sandwich = self._compute_sandwich_weights()

    def _compute_sandwich_weights(self) -> SandwichWeights:
        """Use Satterthwaite's degrees of freedom, as if all cells had one variance."""
        squares, free_fraction = self.weights**2, self.nuisance.free_fraction
        shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
        effective_count = 1 / np.maximum((shares**2).sum(axis=1), 1e-300)
        degrees_of_freedom = np.clip(effective_count * free_fraction.mean() - 1, 1, 1e9)
        return SandwichWeights(
            squares / np.maximum(free_fraction - shares, 1e-3), degrees_of_freedom
        )
