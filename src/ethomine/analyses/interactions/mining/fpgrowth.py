"""FP-growth, compiled.

Items are ranked by descending support. An FP-tree is built one item at a time, so the nodes of an
item are adjacent and replace the header table's links. An item that is in every transaction of a
conditional base is omitted from its tree: it only doubles the itemsets, with the same support.

Each node sums a random code for each of its transactions. Itemsets in the same transactions have
the same checksum, which identifies the closed ones.
"""

from typing import NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

from ethomine.analyses.interactions.kernels import Ints, Longs, inline_kernel

_MAX_DENSE_ITEMS = 9
# Conditional trees are temporary, so these kernels allocate, unlike the others.
_allocating_kernel = register_jitable(no_cfunc_wrapper=True)


class ItemsetArrays(NamedTuple):
    """Itemsets, each an earlier one plus an item. Row 0 is the empty set.

    Rows come in groups, from `group_start`, that have the same support and the same checksum.
    """

    prefix: Ints
    item: Ints
    size: Ints
    group_start: Longs
    support: Longs
    checksums: Longs


class _FpTree(NamedTuple):
    items: Ints  # The remaining items, by descending support.
    start: Longs  # The first node of each.
    rank: Ints  # Each node's index in `items`.
    parent: Ints
    weight: Longs
    checksums: Longs


@_allocating_kernel
def _build_fp_tree(
    items: Ints, start: Longs, transaction_ids: Ints, count: Longs, checksums: Longs
) -> _FpTree:
    """Build an FP-tree from weighted paths. `transaction_ids` lists the paths of each item."""
    capacity = len(transaction_ids) + 1
    rank, parent = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    counts, sums = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    last_child = np.empty(capacity, np.int32)  # A path can join only a node's last child.
    path_end, first = np.zeros(len(count), np.int64), np.empty(len(items) + 1, np.int64)
    last_child[0], node_count = 0, 1
    for position in range(len(items)):
        first[position] = node_count
        for i in range(start[position], start[position + 1]):
            path = transaction_ids[i]
            node = last_child[path_end[path]]
            if node < first[position]:
                node = last_child[path_end[path]] = node_count
                rank[node], parent[node], last_child[node] = position, path_end[path], 0
                counts[node] = sums[node] = 0
                node_count += 1
            counts[node] += count[path]
            sums[node] += checksums[path]
            path_end[path] = node
    first[-1] = node_count
    return _FpTree(items, first, rank, parent, counts, sums)


@_allocating_kernel
def _build_conditional_tree(
    tree: _FpTree, position: int, support: int, min_support: int
) -> tuple[_FpTree, Ints]:
    """Return an item's conditional tree, and the items that are in all of its transactions."""
    low, high = tree.start[position], tree.start[position + 1]
    rank, parent = tree.rank, tree.parent
    counts, paths = np.zeros(position, np.int64), np.zeros(position, np.int64)
    for leaf in range(low, high):
        node = parent[leaf]
        while node:
            counts[rank[node]] += tree.weight[leaf]
            paths[rank[node]] += 1
            node = parent[node]
    items, universal_items = np.empty(position, np.int32), np.empty(position, np.int32)
    start = np.zeros(position + 1, np.int64)
    kept_count = universal_count = 0
    for other_rank in range(position):
        path_count, paths[other_rank] = paths[other_rank], -1
        if counts[other_rank] == support:
            universal_items[universal_count] = tree.items[other_rank]
            universal_count = universal_count + 1
        elif counts[other_rank] >= min_support:
            items[kept_count], paths[other_rank] = tree.items[other_rank], start[kept_count]
            start[kept_count + 1], kept_count = start[kept_count] + path_count, kept_count + 1
    transaction_ids = np.empty(start[kept_count], np.int32)
    for leaf in range(low, high if kept_count else low):
        node = parent[leaf]
        while node:
            index = paths[rank[node]]
            if index >= 0:
                transaction_ids[index], paths[rank[node]] = leaf - low, index + 1
            node = parent[node]
    weight, checksums = tree.weight[low:high], tree.checksums[low:high]
    conditional = _build_fp_tree(items[:kept_count], start, transaction_ids, weight, checksums)
    return conditional, universal_items[:universal_count]


@inline_kernel
def _extend_itemsets(
    out: ItemsetArrays, low: int, high: int, item: int, row_count: int, max_size: int
) -> int:
    """Add `item` to the itemsets ``low:high``. Return the new row count, or -1 on overflow."""
    prefix, items, size = out.prefix, out.item, out.size
    for row in range(low, high):
        if size[row] < max_size:
            if row_count == len(size):
                return -1
            prefix[row_count], items[row_count], size[row_count] = row, item, size[row] + 1
            row_count += 1
    return row_count


@_allocating_kernel
def _mine_dense_tree(
    tree: _FpTree, out: ItemsetArrays, base: int, min_support: int, max_size: int
) -> int:
    """Mine a tree of few items by counting all subsets at once, extending the group `base`.

    Return the last group created, or -1 on overflow.
    """
    subset_count = 1 << len(tree.items)  # Each has two sums: of weights and of checksums.
    sums, path = np.zeros(2 * subset_count, np.int64), np.zeros(tree.start[-1], np.int64)
    for node in range(1, len(path)):
        parent_mask = path[tree.parent[node]]
        path[node] = parent_mask | 1 << tree.rank[node]
        # The paths through a node do not end at its parent.
        for subset, sign in ((path[node], 1), (parent_mask, -1)):
            sums[2 * subset] += sign * tree.weight[node]
            sums[2 * subset + 1] += sign * tree.checksums[node]
    for position in range(len(tree.items)):
        for block in range(0, subset_count, 2 << position):
            for subset in range(block, block + (1 << position)):
                sums[2 * subset] += sums[2 * (subset + (1 << position))]
                sums[2 * subset + 1] += sums[2 * (subset + (1 << position)) + 1]
    subset_group, last, start = np.zeros(subset_count, np.int64), base, out.group_start
    subset_group[0] = base
    for position, item in enumerate(tree.items):
        for rest in range(1 << position):
            subset, group = rest | 1 << position, subset_group[rest]
            if sums[2 * subset] >= min_support and group > 0 and out.size[start[group]] < max_size:
                row_count = _extend_itemsets(
                    out, start[group], start[group + 1], item, start[last + 1], max_size
                )
                if row_count < 0:
                    return -1
                subset_group[subset] = last = last + 1
                out.support[last], out.checksums[last] = sums[2 * subset], sums[2 * subset + 1]
                start[last + 1] = row_count
    return last


def run_fp_growth(
    items: Ints,
    start: Longs,
    transaction_ids: Ints,
    checksums: Longs,
    min_support: int,
    max_size: int,
    capacity: int,
) -> ItemsetArrays | None:
    """Return the frequent itemsets, or None if they need more than `capacity` rows.

    `items` are the frequent items by descending support, and item ``i`` is in the transactions
    ``transaction_ids[start[i]:start[i + 1]]``. `checksums` has a random code for each transaction.
    """
    prefix, item, size = (np.empty(capacity, np.int32) for _ in range(3))
    support, sums = (np.empty(capacity, np.int64) for _ in range(2))
    out = ItemsetArrays(prefix, item, size, np.empty(capacity + 1, np.int64), support, sums)
    out.size[0], out.group_start[:2] = 0, (0, 1)
    out.support[0], out.checksums[0] = len(checksums), checksums.sum()
    weights = np.ones(len(checksums), np.int64)
    row_count, group_count = _search_itemsets(
        items, start, transaction_ids, weights, checksums, min_support, max_size, out
    )
    if row_count < 0:
        return None
    by_group = out.group_start[: group_count + 1], support[:group_count], sums[:group_count]
    return ItemsetArrays(prefix[:row_count], item[:row_count], size[:row_count], *by_group)


@numba.njit(cache=True)
def _search_itemsets(
    items: Ints,
    start: Longs,
    transaction_ids: Ints,
    weights: Longs,
    checksums: Longs,
    min_support: int,
    max_size: int,
    out: ItemsetArrays,
) -> tuple[int, int]:
    """Extend the empty set depth first. Return the row count (-1 on overflow) and group count."""
    full_tree = _build_fp_tree(items, start, transaction_ids, weights, checksums)
    row_count = 1
    group_count = 1
    stack = [(full_tree, len(items) - 1, 0)]
    while stack and row_count > 0:
        tree, position, group = stack.pop()
        if position < 0:
            continue
        stack.append((tree, position - 1, group))
        low, high, first = out.group_start[group], out.group_start[group + 1], row_count
        row_count = _extend_itemsets(out, low, high, tree.items[position], row_count, max_size)
        if row_count < 0:
            break
        out.support[group_count] = out.checksums[group_count] = 0
        for node in range(tree.start[position], tree.start[position + 1]):
            out.support[group_count] += tree.weight[node]
            out.checksums[group_count] += tree.checksums[node]
        out.group_start[group_count + 1] = row_count
        if out.size[first] < max_size and position:
            conditional, universal_items = _build_conditional_tree(
                tree, position, out.support[group_count], min_support
            )
            for item in universal_items:
                if row_count > 0:
                    row_count = _extend_itemsets(out, first, row_count, item, row_count, max_size)
            out.group_start[group_count + 1] = row_count
            if len(conditional.items) > _MAX_DENSE_ITEMS:
                stack.append((conditional, len(conditional.items) - 1, group_count))
            elif row_count > 0 and len(conditional.items):
                group_count = _mine_dense_tree(conditional, out, group_count, min_support, max_size)
                row_count = out.group_start[group_count + 1] if group_count > 0 else -1
        group_count += 1
    return row_count, group_count
