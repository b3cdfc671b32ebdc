"""The input, output and scratch arrays of the subtree search."""

from typing import NamedTuple

import numpy as np

from ethomine.analyses.interactions.kernels import Flags, Ints, Keys, Longs


class ForestArrays(NamedTuple):
    """The arrays of a `Forest`."""

    label: Ints
    parent: Ints
    first: Ints
    stop: Ints
    tree: Ints
    weight: Longs


class SubtreeQuery(NamedTuple):
    """The search parameters. A non-empty, sorted `family` restricts the patterns to those keys."""

    label_count: int
    ordered: bool
    min_support: int
    max_size: int
    family: Keys


class SubtreeArrays(NamedTuple):
    """Patterns in order of discovery. Children and occurrences are slices, as in `TreeShapes`."""

    label: Ints
    child_offsets: Longs
    children: Ints
    size: Ints
    support: Longs
    key: Keys
    root_offsets: Longs
    roots: Ints

    @classmethod
    def allocate(cls, capacity: int, cell_count: int) -> SubtreeArrays:
        """Allocate `capacity` patterns, and `cell_count` children and occurrences."""
        return cls(
            label=np.empty(capacity, np.int32),
            child_offsets=np.empty(capacity + 1, np.int64),
            children=np.empty(cell_count, np.int32),
            size=np.empty(capacity, np.int32),
            support=np.empty(capacity, np.int64),
            key=np.empty(capacity, np.uint64),
            root_offsets=np.empty(capacity + 1, np.int64),
            roots=np.empty(cell_count, np.int32),
        )

    def head(self, pattern_count: int) -> SubtreeArrays:
        """Return views of the first `pattern_count` patterns."""
        return SubtreeArrays(
            self.label[:pattern_count],
            self.child_offsets[: pattern_count + 1],
            self.children[: self.child_offsets[pattern_count]],
            self.size[:pattern_count],
            self.support[:pattern_count],
            self.key[:pattern_count],
            self.root_offsets[: pattern_count + 1],
            self.roots[: self.root_offsets[pattern_count]],
        )


class SubtreeWorkspace(NamedTuple):
    """The scratch arrays of the search. `subtree_search` defines the terms."""

    leaf_pattern: Longs  # The one-node pattern of each label.
    child_hashes: Keys  # The combined keys of each pattern's children.
    pool: Ints  # The anchors that fit at each node, ascending from `fit_start`.
    fit_start: Longs
    fit_count: Ints
    last_node: Ints  # The last node visited with each label.
    has_twin: Flags  # Whether a sibling has the node's label.
    first_anchor: Ints  # The first anchor that fits at a node; -1 if one does and it has a twin.
    candidates: Ints  # Rows of (extension, state, child).
    counters: Longs  # One row for each extension.
    touched: Longs  # The extensions that have candidates.
    tasks: Longs  # A stack of rows.
    task_hashes: Keys
    cells: Ints  # A stack of states, and of the tasks' entries: pairs of (state, child).
    is_matched: Flags
    free: Ints

    @classmethod
    def allocate(
        cls, node_count: int, label_count: int, capacity: int, cell_count: int
    ) -> SubtreeWorkspace:
        """Allocate the arrays. `capacity` must cover every label, and `cell_count` every node."""
        return cls(
            leaf_pattern=np.full(label_count, -1, np.int64),
            child_hashes=np.empty(capacity, np.uint64),
            pool=np.empty(cell_count, np.int32),
            fit_start=np.zeros(node_count, np.int64),
            fit_count=np.zeros(node_count, np.int32),
            last_node=np.full(label_count, -1, np.int32),
            has_twin=np.zeros(node_count, np.bool_),
            first_anchor=np.full(node_count, capacity, np.int32),
            candidates=np.empty((cell_count // 3, 3), np.int32),
            counters=np.empty((2 * capacity + label_count, 4), np.int64),
            touched=np.empty(2 * capacity, np.int64),
            tasks=np.empty((capacity, 6), np.int64),
            task_hashes=np.empty(capacity, np.uint64),
            cells=np.empty(cell_count, np.int32),
            is_matched=np.zeros(node_count, np.bool_),
            free=np.empty(node_count, np.int32),
        )
