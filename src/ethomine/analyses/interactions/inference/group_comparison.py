"""Test which subtrees differ in frequency between groups or conditions."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.inference import occurrences
from ethomine.analyses.interactions.schemas import SubtreeComparisonMetadata
from ethomine.analyses.interactions.trees.construction import InteractionTrees
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.stats.design import PermutationDesign, build_designs
from ethomine.stats.permutation import PermutationResult, compare_groups

MAX_COMPARED_SUBTREES = 5_000
MAX_LOCATED_SUBTREES = 50
_MAX_OVERLAP = 0.5


def build_tree_design(sample: pd.DataFrame, settings: Interactions) -> PermutationDesign:
    """Return the design of those trees in `sample` that have a `group`."""
    if (sample := sample[sample["group"].notna()]).empty:
        raise EthomineError(
            f"`compare` is {settings.compare!r}, but no tree has a value in that column.",
            ErrorCode.INSUFFICIENT_DATA,
            key="compare",
        )
    (design,) = build_designs(sample["group"], sample["unit"], sample["stratum"])
    return design


def compare_subtrees(
    trees: InteractionTrees,
    subtrees: pd.DataFrame,
    sample: pd.DataFrame,
    unit_name: str,
    settings: Interactions,
    *,
    ordered: bool,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame, SubtreeComparisonMetadata]:
    """Test whether the share of trees that contain each closed subtree differs between groups.

    Parameters
    ----------
    subtrees
        As mined from all groups pooled, so that candidates are chosen blind to the groups.
    sample
        For each tree, its `group` (missing if unknown), `unit` and `stratum`.

    Returns
    -------
    tuple
        The differences, strongest first; the occurrences of the strongest; and the design.
        `share` and `share_other` are means over units. A `distinct` pattern is not mostly in the
        same trees as a stronger one.
    """
    forest, has_group = trees.turns.forest, sample["group"].notna().to_numpy()
    design = build_tree_design(sample, settings)
    table = subtrees[subtrees["closed"]].head(MAX_COMPARED_SUBTREES).reset_index(drop=True)
    pattern_index, node = occurrences.locate_subtrees(forest, subtrees, table, ordered=ordered)
    shape = len(table), len(has_group)
    incidence = sparse.csr_array((np.ones(len(node)), (pattern_index, forest.tree[node])), shape)
    incidence = incidence[:, has_group]

    features = len(table), lambda batch: incidence[batch].toarray()
    (result,) = compare_groups(
        features, [design], permutations=settings.permutations, alpha=settings.alpha, seed=seed
    )
    means = (incidence @ design.cell_weights.T).toarray()
    in_group = design.group == result.group[:, None]
    table = table[["pattern", "size", "support"]].assign(
        group=[design.group_names[group] for group in result.group],
        other=[design.get_other_name(group) for group in result.group],
        share=(means * in_group).sum(axis=1) / in_group.sum(axis=1),
        share_other=(means * ~in_group).sum(axis=1) / (~in_group).sum(axis=1),
        z=result.z,
        p_value=result.p_value,
        significant=result.p_value <= settings.alpha,
    )
    difference = (table["share"] - table["share_other"]).to_numpy()
    margin = _compute_margins(difference, in_group, result, settings.alpha)
    margin = np.where(design.min_p_value > settings.alpha, np.inf, margin)
    table["low"], table["high"] = np.clip([difference - margin, difference + margin], -1, 1)
    order = np.lexsort((-abs(table["share"] - table["share_other"]).round(9), result.p_value))
    distinct = _select_distinct(incidence, order[table["significant"][order]])
    table["distinct"] = table.index.isin(distinct)

    is_listed = np.isin(pattern_index, [*order[:MAX_LOCATED_SUBTREES], *distinct])
    unit_counts = np.bincount(design.group, minlength=len(design.group_names))
    metadata = SubtreeComparisonMetadata(
        unit_counts=dict(zip(design.group_names, unit_counts.tolist(), strict=True)),
        paired_count=design.paired_unit_count,
        excluded_count=int((~has_group).sum()),
        min_p_value=design.min_p_value,
        unit_name=unit_name,
    )
    examples = occurrences.tabulate_occurrences(
        trees, table["pattern"], pattern_index[is_listed], node[is_listed]
    )
    return table.iloc[order].reset_index(drop=True), examples, metadata


def _compute_margins(
    difference: np.ndarray,
    in_group: np.ndarray,
    result: PermutationResult,
    alpha: float,
) -> np.ndarray:
    """Return the half-widths of simultaneous intervals, which exclude 0 exactly if significant.

    A half-width is the critical z times the standard error that the test's own z implies.
    """
    size, z = abs(difference), abs(result.z)
    group_factor = np.sqrt(1 / in_group.sum(axis=1) + 1 / (~in_group).sum(axis=1))
    is_defined = (z > 1e-6) & (size > 1e-12)
    error = np.where(is_defined, size / np.maximum(z, 1e-6), result.residual_sd * group_factor)
    margin = result.critical_z * error
    # The test of single trees can overrule that of units, and then its p-value sets the width.
    overruled = size * ndtri(alpha / 2) / ndtri(np.minimum(result.p_value, 0.5) / 2)
    widened = np.where(margin < size, np.maximum(overruled, size), margin)
    return np.where(result.p_value <= alpha, np.minimum(margin, 0.999 * size), widened)


def _select_distinct(incidence: sparse.csr_array, order: np.ndarray) -> list[int]:
    """Select patterns in `order`, except those whose trees mostly contain an earlier selection."""
    selected: list[int] = []
    is_covered = np.zeros(incidence.shape[1], bool)
    for row in order:
        trees = incidence.indices[incidence.indptr[row] : incidence.indptr[row + 1]]
        if is_covered[trees].mean() <= _MAX_OVERLAP:
            selected.append(row)
            is_covered[trees] = True
    return selected
