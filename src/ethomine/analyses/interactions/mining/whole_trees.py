"""Frequent whole trees (FITM in Hemant et al.)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.kernels import Keys
from ethomine.analyses.interactions.mining.subtree_search import hash_shapes
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.analyses.interactions.trees.notation import TreeShapes, format_shapes, parse_trees
from ethomine.core.ranges import expand_ranges
from ethomine.core.units import resolve_support_count


def frequent_trees(
    trees: Iterable[str], min_support: int | str = 2, *, ordered: bool = False
) -> pd.DataFrame:
    """Count whole trees, up to the order of siblings unless `ordered`.

    Parameters are as for `frequent_subtrees`.

    Examples
    --------
    >>> frequent_trees(["sit(sits,barks)", "sit(barks,sits)", "sit(sits)"])
               pattern  size  support
    0  sit(barks,sits)     3        2
    """
    forest = parse_trees(trees)
    support = resolve_support_count(min_support, forest.tree_count)
    table = tabulate_whole_trees(forest, support, ordered=ordered)
    return table.drop(columns="key")


def _hash_nodes_and_trees(forest: Forest, *, ordered: bool) -> Keys:
    keys = np.zeros(len(forest.label) + len(forest.weight), np.uint64)
    hash_shapes(forest.label, forest.parent, forest.tree, ordered, keys)
    return keys


def hash_trees(forest: Forest, *, ordered: bool) -> Keys:
    """Return a 64-bit key for each tree, which isomorphic trees share in any forest."""
    return _hash_nodes_and_trees(forest, ordered=ordered)[len(forest.label) :]


def deduplicate_trees(forest: Forest, *, ordered: bool) -> tuple[Forest, Keys]:
    """Merge isomorphic trees and sum their weights. Return that forest and its trees' keys."""
    codes, keys = pd.factorize(hash_trees(forest, ordered=ordered))
    representative = np.empty(len(keys), np.intp)
    representative[codes] = np.arange(len(codes))
    weight = np.bincount(codes, forest.weight, len(keys)).astype(np.int64)
    return forest.select_trees(representative, weight), keys


def tabulate_whole_trees(forest: Forest, min_support: int, *, ordered: bool) -> pd.DataFrame:
    """Tabulate frequent whole trees by descending support: `pattern`, `size`, `support`, `key`."""
    distinct, keys = deduplicate_trees(forest, ordered=ordered)
    selected = np.flatnonzero(distinct.weight >= min_support)
    frequent = distinct.select_trees(selected, distinct.weight[selected])
    table = format_trees(frequent, ordered=ordered).to_frame("pattern")
    table = table.assign(size=np.diff(frequent.tree_offsets), support=frequent.weight)
    table["key"] = keys[selected]
    return table.sort_values(
        ["support", "size", "pattern"], ascending=[False, False, True], ignore_index=True
    )


def format_trees(forest: Forest, *, ordered: bool) -> pd.Series:
    """Format each tree in the notation of `parse_trees`."""
    tree_count = len(forest.weight)
    keys = _hash_nodes_and_trees(forest, ordered=ordered)[: len(forest.label)]
    # Numbered from the last node, a shape always comes after the shapes of its children.
    reversed_codes, distinct = pd.factorize(keys[::-1])
    shape = reversed_codes[::-1].astype(np.int32)
    representative = np.empty(len(distinct), np.intp)
    representative[shape] = np.arange(len(shape))
    first, stop = (ends[representative].astype(np.int64) for ends in forest.child_ranges)
    is_root = forest.parent < 0
    counts = np.append(stop - first, np.bincount(forest.tree[is_root], minlength=tree_count))
    shapes = TreeShapes(
        np.append(forest.label[representative], np.full(tree_count, -1, np.int32)),
        np.append(0, counts.cumsum()),
        np.append(shape[expand_ranges(first, stop)[0]], shape[is_root]),
    )
    root_lists = len(representative) + np.arange(tree_count)
    return format_shapes(shapes, root_lists, forest.names, ordered=ordered)
