"""Frequent subtrees (FISTM in Hemant et al.)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.config import MAX_PATTERNS
from ethomine.analyses.interactions.kernels import Keys
from ethomine.analyses.interactions.mining import subtree_arrays
from ethomine.analyses.interactions.mining.closed_subtrees import find_closed_subtrees
from ethomine.analyses.interactions.mining.limits import MiningLimitError, resolve_max_size
from ethomine.analyses.interactions.mining.subtree_search import OVERFLOW, search_subtrees
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.analyses.interactions.trees.notation import TreeShapes, format_shapes, parse_trees
from ethomine.core.units import resolve_support_count

_CELLS_PER_PATTERN = 48
_CELLS_PER_NODE = 64
_INITIAL_CAPACITY = 2048
_NO_FAMILY = np.empty(0, np.uint64)


def frequent_subtrees(
    trees: Iterable[str],
    min_support: int | str = 2,
    *,
    ordered: bool = False,
    max_size: int | None = None,
    max_patterns: int = MAX_PATTERNS,
) -> pd.DataFrame:
    """Find the induced subtrees that occur in at least `min_support` trees.

    Parameters
    ----------
    trees
        Each written as ``parent(child,child)``. Put a label in double quotes if it holds a
        bracket or a comma.
    min_support
        The least number of trees that must hold a pattern, or a percentage such as ``"8%"``.
    ordered
        Whether the order of siblings matters.
    max_size
        The most nodes in a pattern.
    max_patterns
        Stop with an error, and not out of memory, past this many patterns or their like in size.

    Returns
    -------
    pandas.DataFrame
        `pattern`, `size` (nodes), `support` (trees, each counted once) and `closed` (no larger
        pattern found is in all the same trees). Closed patterns come first, the commonest on top.

    Examples
    --------
    >>> frequent_subtrees(["sit(sits(reward),barks)", "sit(barks,sits)", "sit"], min_support=2)
               pattern  size  support  closed
    0              sit     1        3    True
    1  sit(barks,sits)     3        2    True
    2        sit(sits)     2        2   False
    3       sit(barks)     2        2   False
    4             sits     1        2   False
    5            barks     1        2   False
    """
    forest = parse_trees(trees)
    support = resolve_support_count(min_support, forest.tree_count)
    subtrees = mine_subtrees(forest, support, max_size, max_patterns, ordered=ordered)
    return tabulate_subtrees(forest, subtrees, ordered=ordered).reset_index(drop=True)


def mine_subtrees(
    forest: Forest,
    min_support: int,
    max_size: int | None = None,
    max_patterns: int = MAX_PATTERNS,
    family: Keys = _NO_FAMILY,
    *,
    ordered: bool = False,
) -> subtree_arrays.SubtreeArrays:
    """Find frequent subtrees with their occurrences, or only those with a key in sorted `family`.

    Raise `MiningLimitError` if they need more memory than `max_patterns` allows.
    """
    node_count, label_count = len(forest.label), len(forest.names)
    max_size = resolve_max_size(max_size, node_count)
    query = subtree_arrays.SubtreeQuery(label_count, ordered, min_support, max_size, family)
    nodes = subtree_arrays.ForestArrays(
        forest.label, forest.parent, *forest.child_ranges, forest.tree, forest.weight
    )
    # A permutation test runs thousands of small searches, so start small. Untouched pages are
    # cheap, so the second attempt is large. A higher `max_patterns` is allocated only when needed.
    capacity = min(max_patterns, _INITIAL_CAPACITY + 2 * len(family))
    while True:
        cell_count = min(_CELLS_PER_PATTERN * capacity + _CELLS_PER_NODE * node_count, 2**31 - 1)
        subtrees = subtree_arrays.SubtreeArrays.allocate(capacity + label_count, cell_count)
        work = subtree_arrays.SubtreeWorkspace.allocate(
            node_count, label_count, capacity + label_count, cell_count
        )
        pattern_count = search_subtrees(nodes, query, subtrees, work)
        del work  # Release it before a larger attempt.
        if pattern_count != OVERFLOW and pattern_count <= max_patterns:
            return subtrees.head(pattern_count)
        if capacity == max_patterns:
            raise MiningLimitError("subtrees", min_support, max_patterns)
        capacity = min(max(4 * capacity, MAX_PATTERNS), max_patterns)


def tabulate_subtrees(
    forest: Forest, subtrees: subtree_arrays.SubtreeArrays, *, ordered: bool
) -> pd.DataFrame:
    """Tabulate `subtrees`, closed and frequent ones first, indexed by their order of discovery."""
    is_closed = find_closed_subtrees(subtrees, ordered=ordered)
    rows = _rank_subtrees(subtrees, is_closed)
    shapes = TreeShapes(subtrees.label, subtrees.child_offsets, subtrees.children)
    columns = {
        "pattern": format_shapes(shapes, rows, forest.names, ordered=ordered).array,
        "size": subtrees.size[rows].astype(np.int64),
        "support": subtrees.support[rows],
        "closed": is_closed[rows],
    }
    return pd.DataFrame(columns, index=rows, copy=False)


def _rank_subtrees(subtrees: subtree_arrays.SubtreeArrays, is_closed: np.ndarray) -> np.ndarray:
    """Sort by closedness, support and size, then by key, which is independent of tree order."""
    by_key = np.argsort(subtrees.key)
    size_limit = int(subtrees.size.max(initial=0)) + 1
    support_limit = int(subtrees.support.max(initial=0)) + 1
    score = (is_closed * support_limit + subtrees.support) * size_limit + subtrees.size
    return by_key[np.argsort(-score[by_key], kind="stable")]
