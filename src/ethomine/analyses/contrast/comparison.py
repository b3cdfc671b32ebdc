"""The comparisons of a contrast: groups or a numeric predictor, with blocks and covariates."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ethomine.analyses.contrast.schemas import COVARIATE_PREFIX
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.seeds import create_rng
from ethomine.stats.design import MAX_GROUPS, REST, PermutationDesign, build_designs
from ethomine.stats.joint_test import JointResult
from ethomine.stats.linear_design import LinearDesign, NuisanceModel

MAX_SPARSE_LEVELS, MIN_UNITS_PER_LEVEL = 6, 3
MAX_FRACTIONAL_LEVELS = 12
TREND_CLASS_COUNT = 4
"""Durations are matched between this many quantile classes of a numeric predictor."""
NEGLIGIBLE_CROP = 0.02
"""Records count as equally long if matching would remove less than this fraction of their time."""


def parse_numbers(values: pd.Series) -> pd.Series | None:
    """Return `values` as floats, or None unless all that are not missing are finite numbers."""
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    return numbers if np.isfinite(numbers[values.notna()]).all() else None


def is_continuous(numbers: pd.Series, units: ArrayLike) -> bool:
    """Return whether `numbers` are measurements, such as masses, and not a few labels of groups.

    >>> is_continuous(pd.Series([0, 1, 3, 10] * 5), range(20))
    False
    >>> is_continuous(pd.Series(np.linspace(18, 25, 20)), range(20))
    True
    """
    max_levels = MAX_FRACTIONAL_LEVELS if (numbers.dropna() % 1).any() else MAX_GROUPS
    return numbers.nunique() > (
        MAX_SPARSE_LEVELS if _has_rare_levels(numbers, units) else max_levels
    )


def _has_rare_levels(numbers: pd.Series, units: ArrayLike) -> bool:
    """Return whether the average value of `numbers` is held by too few `units` for a group."""
    pairs = pd.DataFrame({"number": numbers.to_numpy(), "unit": np.asarray(units)}).dropna()
    return len(pairs.drop_duplicates()) < MIN_UNITS_PER_LEVEL * numbers.nunique()


def resolve_predictor(
    labels: pd.Series, units: ArrayLike, trend: bool | None, name: str
) -> pd.Series | None:
    """Return `labels` as numbers if they are to be tested for a trend, or None for groups."""
    numbers = None if trend is False else parse_numbers(labels)
    if trend and numbers is None:
        texts = labels[pd.to_numeric(labels, errors="coerce").isna()].dropna().unique()
        message = f"`trend` needs numbers, and {name} holds {format_name_list(texts, 4)}."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="trend")
    if numbers is None or numbers.nunique() < 2 or not (trend or is_continuous(numbers, units)):
        return None
    return numbers


def split_at_median(numbers: pd.Series, name: str) -> pd.Series:
    """Label `numbers` "high NAME" or "low NAME", for the tables and figures that need groups."""
    levels, counts = np.unique(numbers.dropna(), return_counts=True)
    cut = levels[np.abs(counts.cumsum()[:-1] - counts.sum() / 2).argmin()]
    labels = pd.Series(np.where(numbers > cut, f"high {name}", f"low {name}"), numbers.index, "str")
    return labels.where(numbers.notna())


def encode_covariates(covariates: pd.DataFrame, units: ArrayLike) -> Floats:
    """Return a column for each measurement, and an indicator for each level of other columns."""
    columns = [np.empty((len(covariates), 0))]
    for _, values in covariates.items():
        numbers = parse_numbers(values)
        if numbers is not None and (
            (numbers % 1).any()
            or numbers.nunique() > MAX_FRACTIONAL_LEVELS
            or _has_rare_levels(numbers, units)
        ):
            columns.append(numbers.to_numpy()[:, None])
        else:
            columns.append(pd.get_dummies(values.astype(str)).to_numpy(float))
    return np.hstack(columns)


@dataclass(frozen=True)
class Comparison:
    """One comparison of sequences. Its cells are those of `design`.

    Attributes
    ----------
    group_names, sequence_group
        The groups, and each sequence's index among them or -1. A trend has its high and low half.
    predictors, covariates
        Cells × contrasts, and cells × columns.
    strata
        The index of each sequence's stratum.
    """

    design: PermutationDesign
    group_names: list[str]
    sequence_group: Indices
    predictors: Floats
    covariates: Floats
    strata: Indices
    is_trend: bool

    @cached_property
    def nuisance(self) -> NuisanceModel:
        """The blocks and covariates."""
        return NuisanceModel(self.design.block, self.covariates)

    @cached_property
    def sequence_cell(self) -> Indices:
        """Each sequence's cell, or -1."""
        entries, cells = self.design.cell_weights.tocoo(), np.full(len(self.strata), -1)
        cells[entries.col] = entries.row
        return cells

    @cached_property
    def cell_group(self) -> Indices:
        """Each cell's index in `group_names`."""
        groups, is_used = np.zeros(len(self.predictors), np.int64), self.sequence_cell >= 0
        groups[self.sequence_cell[is_used]] = self.sequence_group[is_used]
        return groups

    @cached_property
    def sequence_pool(self) -> Indices:
        """Each sequence's pool, or -1. A pool is the sequences of one cell in one stratum."""
        keys = np.where(
            self.sequence_cell < 0, -1, self.sequence_cell * len(self.strata) + self.strata
        )
        return np.unique(np.append(keys, -1), return_inverse=True)[1][:-1] - 1

    @cached_property
    def pool_cell(self) -> Indices:
        """Each pool's cell."""
        cells, is_used = np.zeros(self.sequence_pool.max() + 1, np.int64), self.sequence_pool >= 0
        cells[self.sequence_pool[is_used]] = self.sequence_cell[is_used]
        return cells

    @cached_property
    def min_p_value(self) -> float:
        """The smallest p-value that this number of replicates can give."""
        if not self.is_trend:
            return self.design.min_p_value
        log_orders = sum(math.lgamma(size + 1) for size in np.bincount(self.design.block))
        return min(1.0, 2 * math.exp(-log_orders))

    @cached_property
    def predictor_range(self) -> float:
        """The factor from a coefficient to a difference between groups, or between halves."""
        if not self.is_trend:
            return 1.0
        values = self.predictors[:, 0]
        return float(values[self.cell_group == 0].mean() - values[self.cell_group > 0].mean())

    def get_sign(self, group: int) -> int:
        """Return the sign that makes a coefficient that of `group`. A slope keeps its own."""
        return -1 if len(self.group_names) == 2 and group == 1 and not self.is_trend else 1

    def choose_groups(self, result: JointResult) -> NDArray[np.intp]:
        """Return the group that differs most in each feature. Of two, it is the one with more."""
        if len(self.group_names) > 2:
            return result.contrast
        return (result.estimate < 0).astype(np.intp)

    def get_other_name(self, group: int) -> str:
        """Return the name of what `group` is compared with."""
        return self.group_names[1 - group] if len(self.group_names) == 2 else REST

    def build_linear_design(self, permutation_count: int, seed: int) -> LinearDesign:
        """Draw the permutations, from `seed` and the names of the groups."""
        rng = create_rng(seed, *self.group_names)
        return LinearDesign(self.predictors, self.nuisance, permutation_count, rng)

    def sum_by_pool(self, sequences: Indices, weights: Floats | None = None) -> Floats:
        """Sum the `weights` of items in these `sequences`, or count the items, for each pool."""
        size = len(self.pool_cell) + 1
        return np.bincount(self.sequence_pool[sequences] + 1, weights, size)[1:].astype(float)

    def average_pools(self, values: NDArray, exposure: Floats) -> tuple[NDArray, Floats]:
        """Return each cell's mean of `values` over its observed pools, and its effective exposure.

        Strata weigh equally, so that unequal effort in them does not confound a paired difference.
        """
        inverse = 1 / np.maximum(exposure, 1e-6 * exposure.max(initial=1e-30))
        if len(self.pool_cell) == len(self.predictors):
            return values, 1 / inverse
        weights = np.where(exposure > 0, 1, 1e-9)
        weights /= np.bincount(self.pool_cell, weights)[self.pool_cell]
        matrix = sparse.csr_array((weights, (self.pool_cell, np.arange(len(weights)))))
        return matrix.astype(values.dtype) @ values, 1 / (matrix.power(2) @ inverse)

    def match_durations(self, record: Indices, start: Floats, end: Floats) -> Floats | None:
        """Return the time at which to crop each sequence, or None if no cropping is needed.

        Each `record` (sequences that share a clock) keeps its beginning. After cropping, the groups
        of each block have the same quantiles of duration.
        """
        origin, stop = np.full(record.max() + 1, np.inf), np.full(record.max() + 1, -np.inf)
        np.minimum.at(origin, record, start)
        np.maximum.at(stop, record, end)
        durations, cell = stop - origin, np.full(len(origin), -1)
        np.maximum.at(cell, record, self.sequence_cell)
        classes, limits = self.cell_group, durations.copy()
        if self.is_trend:
            quantiles = np.arange(1, TREND_CLASS_COUNT) / TREND_CLASS_COUNT
            classes = np.searchsorted(
                np.quantile(self.predictors, quantiles), self.predictors[:, 0]
            )
        used = np.flatnonzero(cell >= 0)
        used = used[
            np.lexsort([durations[used], classes[cell[used]], self.design.block[cell[used]]])
        ]
        for block in np.split(used, np.flatnonzero(np.diff(self.design.block[cell[used]])) + 1):
            members = np.split(block, np.flatnonzero(np.diff(classes[cell[block]])) + 1)
            levels = [(np.arange(len(own)) + 0.5) / len(own) for own in members]
            block_levels = np.concatenate(levels)
            for own, own_levels in zip(members, levels, strict=True):
                quantile = np.interp(block_levels, own_levels, durations[own])
                limits[block] = np.minimum(limits[block], quantile)
        removed = 1 - limits[used] / np.maximum(durations[used], 1e-300)
        sizes = np.maximum(np.bincount(classes[cell[used]]), 1)
        if (
            np.bincount(classes[cell[used]], removed * (durations[used] > 0)) / sizes
        ).max() < NEGLIGIBLE_CROP:
            return None
        return np.where(limits < durations, origin + limits, np.inf)[record]


def build_comparisons(
    groups: ArrayLike,
    units: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    reference: str | None = None,
    *,
    values: Floats | None = None,
    covariates: pd.DataFrame | None = None,
) -> list[Comparison]:
    """Return the comparisons of sequences. The first arguments are those of `build_designs`.

    With the `values` of a numeric predictor, `groups` are their `split_at_median`.
    """
    labels = np.asarray(groups, str)
    units = np.arange(len(labels)) if units is None else units
    codes = np.zeros(len(labels), np.int64)
    if strata is not None:
        codes = pd.factorize(np.asarray(strata), sort=True)[0]
    matrix = (
        np.empty((len(labels), 0)) if covariates is None else encode_covariates(covariates, units)
    )
    if values is None:
        designs = build_designs(labels, units, codes, reference)
    else:
        levels, level = np.unique(values, return_inverse=True)
        rows = pd.DataFrame({"group": level.astype(str), "stratum": codes})
        rows["unit"] = pd.factorize(np.asarray(units), sort=True)[0]
        designs = [PermutationDesign.from_observations(rows, list(map(str, range(len(levels)))))]
    comparisons = []
    for design in designs:
        names = design.group_names if values is None else sorted(set(labels.tolist()))
        predictors = (
            design.group[:, None] == design.tested_groups
            if values is None
            else levels[design.group, None]
        )
        arrays = (
            pd.Index(names).get_indexer(labels),
            predictors.astype(float),
            design.cell_weights @ matrix,
        )
        comparisons.append(Comparison(design, names, *arrays, codes, values is not None))
        _validate_estimable(comparisons[-1], [] if covariates is None else list(covariates))
    return comparisons


def build_sequence_comparisons(sequences: pd.DataFrame, reference: str | None) -> list[Comparison]:
    """Return the comparisons of rows with the design columns of the table `SEQUENCES`."""
    names = {
        name: name.removeprefix(COVARIATE_PREFIX)
        for name in sequences
        if name.startswith(COVARIATE_PREFIX)
    }
    return build_comparisons(
        sequences["group"],
        sequences["replicate"],
        sequences["stratum"],
        reference,
        values=sequences["predictor"].to_numpy() if "predictor" in sequences else None,
        covariates=sequences[list(names)].rename(columns=names),
    )


def _validate_estimable(comparison: Comparison, covariate_names: list[str]) -> None:
    predictors = comparison.predictors
    if (
        comparison.nuisance.residualise(predictors).var(axis=0) > 1e-8 * predictors.var(axis=0)
    ).any():
        return
    key = "covariates" if covariate_names else "within"
    columns = f" ({format_name_list(covariate_names)})" if covariate_names else ""
    message = (
        f"`compare` is wholly confounded with `{key}`{columns}, which leave none of its variation "
        f"to test. Remove or change `{key}`."
    )
    raise EthomineError(message, ErrorCode.INVALID_STUDY, key=key)
