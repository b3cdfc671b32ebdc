"""An observed or permuted record, and its reduction to distinct trees with weights.

Most trees of a long record are identical, so the reduced forest is much quicker to mine, and small
enough to keep for every permutation.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.kernels import Ints, Keys, Longs, inline_kernel, kernel
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.analyses.interactions.trees.turns import Turns
from ethomine.core.ranges import expand_ranges

_ORDER_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class TurnRecord:
    """A rearrangement of the `observed` turns.

    Attributes
    ----------
    source
        For each turn, the observed turn whose behaviours it has.
    links
        Each turn's actor, times and parent. Its behaviours are ignored.
    """

    observed: Turns
    source: Longs
    links: Turns

    @classmethod
    def from_turns(cls, turns: Turns) -> TurnRecord:
        """Return the record in which nothing is rearranged."""
        return cls(turns, np.arange(len(turns.parent)), turns)

    @cached_property
    def turns(self) -> Turns:
        """The turns with their new behaviours."""
        return self._copy_behaviours(self.source)

    def reduce_forest(self, *, ordered: bool) -> Forest:
        """Return a forest in which one weighted tree stands for those with the same turns."""
        if not self.observed.has_earlier_parents:
            return self.turns.forest
        parent, turn_count = self.links.parent, len(self.source)
        step = _ORDER_MULTIPLIER if ordered else np.uint64(1)
        hashes, roots = np.zeros(turn_count + 1, np.uint64), np.empty(turn_count + 1, np.int32)
        root_count = _hash_turns(self.observed.hashes, self.source, parent, step, hashes, roots)
        roots, weight = roots[:root_count], np.zeros(turn_count, np.int32)
        codes, distinct = pd.factorize(hashes[roots], size_hint=4096)
        representative = np.empty(len(distinct), np.int32)
        representative[codes] = roots
        weight[representative] = np.bincount(codes)
        selected, new_parent, new_index = np.empty((3, turn_count), np.int32)
        count = _select_weighted_trees(parent, weight, selected, new_parent, new_index)
        source = self.source[selected[:count]]
        turns = replace(
            self._copy_behaviours(source),
            parent=new_parent[:count].astype(np.int64),
            is_named=self.observed.is_named[source],
        )
        weights = weight[selected[:count]]
        return replace(turns.forest, weight=weights[weights > 0].astype(np.int64))

    def _copy_behaviours(self, source: Longs) -> Turns:
        first, size = self.observed.first[source], self.observed.size[source]
        has_single_events = len(self.observed.label) == len(self.observed.first)
        events = first if has_single_events else expand_ranges(first, first + size)[0]
        label = self.observed.label[events]
        return replace(self.links, label=label, first=size.cumsum() - size, size=size)


@inline_kernel
def _mix_bits(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(32))


@kernel
def _hash_turns(
    codes: Keys, source: Longs, parent: Longs, step: np.uint64, hashes: Keys, roots: Ints
) -> int:
    """Write the hash of each turn with its descendants, and list the `roots`. Return their count.

    Parents precede their children. The last element of `hashes` stands for no parent.
    """
    root_count = 0
    for turn in range(len(parent) - 1, -1, -1):
        value = hashes[turn] = _mix_bits(codes[source[turn]] + hashes[turn] * _ORDER_MULTIPLIER)
        hashes[parent[turn]] = hashes[parent[turn]] * step + value
        roots[root_count] = turn
        root_count += parent[turn] < 0
    return root_count


@kernel
def _select_weighted_trees(
    parent: Longs, weight: Ints, selected: Ints, new_parent: Ints, new_index: Ints
) -> int:
    """List the turns whose root has a `weight`, with their parents' indices. Return their count."""
    count = 0
    for turn in range(len(parent)):
        parent_index = new_index[max(parent[turn], 0)] | (parent[turn] >> 63)
        new_index[turn] = -1
        if (weight[turn] > 0) | (parent_index >= 0):
            selected[count], new_parent[count], new_index[turn] = turn, parent_index, count
            count += 1
    return count
