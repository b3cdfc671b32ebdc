"""A forest of labelled trees in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethomine.analyses.interactions.kernels import Ints, kernel
from ethomine.core.ranges import expand_ranges


@dataclass(frozen=True)
class Forest:
    """Consecutive trees, each in breadth-first order, so that siblings are adjacent.

    A tree may have several roots: the behaviours with which one actor opened an interaction.

    Attributes
    ----------
    names
        The labels, sorted.
    label, parent, tree
        For each node: its index in `names`, its parent (-1 for a root) and its tree.
    source
        For each node, its position in the arrays that the forest was built from.
    weight
        For each tree, the number of identical trees that it represents.
    """

    names: Sequence[str]
    label: Ints
    parent: Ints
    tree: Ints
    source: Ints
    weight: NDArray[np.int64]

    @classmethod
    def from_arrays(
        cls, names: Sequence[str], label: ArrayLike, parent: ArrayLike, tree: ArrayLike
    ) -> Forest:
        """Build a forest from nodes in any order. `tree` counts from 0. Sibling order is kept."""
        trees = np.asarray(tree, np.int32)
        tree_count = int(trees.max(initial=-1)) + 1
        source, parents, next_sibling = np.empty((3, len(trees)), np.int32)
        first_child = np.full(len(trees) + tree_count, -1, np.int32)
        parent = np.asarray(parent, np.int32)
        _sort_breadth_first(parent, trees, first_child, next_sibling, source, parents)
        labels = np.asarray(label, np.int32)[source]
        return cls(names, labels, parents, trees[source], source, np.ones(tree_count, np.int64))

    @property
    def tree_count(self) -> int:
        """The number of trees."""
        return int(self.weight.sum())

    @cached_property
    def child_ranges(self) -> tuple[Ints, Ints]:
        """For each node, the start and stop index of its children."""
        first, stop = np.zeros((2, len(self.parent)), np.int32)
        _find_child_ranges(self.parent, first, stop)
        return first, stop

    @cached_property
    def tree_offsets(self) -> NDArray[np.intp]:
        """The first node of each tree, and then the number of nodes."""
        return np.append(0, np.bincount(self.tree, minlength=len(self.weight)).cumsum())

    def select_trees(self, trees: NDArray[np.intp], weight: NDArray[np.int64]) -> Forest:
        """Return the forest of `trees`, in that order, with the new `weight`."""
        nodes, tree = expand_ranges(self.tree_offsets[trees], self.tree_offsets[trees + 1])
        parent = self.parent[nodes]
        parent = np.where(parent < 0, -1, parent - nodes + np.arange(len(nodes)))
        links = parent.astype(np.int32), tree.astype(np.int32)
        return Forest(self.names, self.label[nodes], *links, self.source[nodes], weight)


@kernel
def _sort_breadth_first(
    parent: Ints, tree: Ints, first_child: Ints, next_sibling: Ints, order: Ints, new_parent: Ints
) -> None:
    """Write the nodes in breadth-first `order`, and their reindexed parents to `new_parent`.

    `first_child` has a slot for each node's first child, and then for each tree's first root.
    """
    node_count = len(parent)
    for node in range(node_count - 1, -1, -1):
        parent_node = parent[node] if parent[node] >= 0 else node_count + tree[node]
        next_sibling[node], first_child[parent_node] = first_child[parent_node], node
    queue_end = queue_start = 0
    for tree_index in range(len(first_child) - node_count):
        node, parent_node = first_child[node_count + tree_index], -1
        while True:
            while node >= 0:
                order[queue_end], new_parent[queue_end] = node, parent_node
                queue_end += 1
                node = next_sibling[node]
            if queue_start == queue_end:
                break
            node, parent_node = first_child[order[queue_start]], queue_start
            queue_start += 1


@kernel
def _find_child_ranges(parent: Ints, first: Ints, stop: Ints) -> None:
    for node in range(len(parent)):
        parent_node = parent[node]
        if parent_node >= 0:
            if stop[parent_node] == 0:
                first[parent_node] = node
            stop[parent_node] = node + 1
