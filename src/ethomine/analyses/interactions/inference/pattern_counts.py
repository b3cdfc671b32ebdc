"""Count every kind of pattern in one record, by keys that are comparable between records."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.inference.records import TurnRecord
from ethomine.analyses.interactions.kernels import Flags, Ints, Keys, Longs, kernel
from ethomine.analyses.interactions.mining.bitsets import count_itemsets
from ethomine.analyses.interactions.mining.subtree_arrays import SubtreeArrays
from ethomine.analyses.interactions.mining.subtrees import mine_subtrees
from ethomine.analyses.interactions.mining.whole_trees import deduplicate_trees
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.analyses.interactions.trees.turns import Turns

MIN_FOLLOW_COUNT = 5
_MAX_PATTERNS_PER_RECORD = 200_000


class TreePatternCounts(NamedTuple):
    """Patterns of one kind in one record. Untested ones are only prefixes of larger patterns."""

    keys: Keys
    support: Longs
    is_tested: Flags


type CountsByKind = dict[str, TreePatternCounts]


class RecordSummary(NamedTuple):
    """All that counting needs of a record: its distinct trees, their keys, and any follows."""

    forest: Forest
    keys: Keys
    follows: tuple[Keys, Longs] | None


def extract_transactions(forest: Forest) -> tuple[Ints, Longs]:
    """Return the distinct labels of each tree, and each tree's offset into them."""
    label_count = len(forest.names)
    codes = np.unique(forest.tree * np.int64(label_count) + forest.label)
    tree, label = np.divmod(codes, label_count)
    return label.astype(np.int32), np.searchsorted(tree, np.arange(len(forest.weight) + 1))


@dataclass(frozen=True)
class TreePatternCounter:
    """Counts whole trees, subtrees, itemsets and, with `counts_followers`, leader-follower pairs.

    Subtrees and itemsets are counted up to `max_size`. One-node patterns are never tested, since
    every null model preserves the rates.
    """

    min_support: int
    max_size: int
    ordered: bool
    counts_followers: bool

    def summarise_record(self, record: TurnRecord) -> RecordSummary:
        """Reduce `record` to the input of `count_patterns`."""
        forest = record.reduce_forest(ordered=self.ordered)
        follows = count_follows(record.turns) if self.counts_followers else None
        return RecordSummary(*deduplicate_trees(forest, ordered=self.ordered), follows)

    def count_patterns(
        self, summary: RecordSummary, families: Mapping[str, Keys] | None
    ) -> CountsByKind:
        """Count the frequent patterns, or else those of `families`."""
        forest, keys, follows = summary
        subtrees = self.find_subtrees(forest, families["subtrees"] if families else None)
        limits = self._resolve_limits(families["itemsets"] if families else None)
        itemset_keys, support, size = count_itemsets(forest, *limits)
        counts = {"itemsets": TreePatternCounts(itemset_keys, support, size > 1)}
        # Copies release the miner's large scratch arrays.
        columns = subtrees.key.copy(), subtrees.support.copy(), subtrees.size > 1
        counts["subtrees"] = TreePatternCounts(*columns)
        unfiltered = {"trees": (keys, forest.weight, np.diff(forest.tree_offsets) > 1)}
        if follows:
            pairs, follow_counts = follows
            unfiltered["followers"] = pairs, follow_counts, np.ones(len(pairs), bool)
        for kind, (keys, support, is_tested) in unfiltered.items():
            min_count = self.min_support if kind == "trees" else MIN_FOLLOW_COUNT
            is_kept = _is_in_family(keys, families[kind]) if families else support >= min_count
            counts[kind] = TreePatternCounts(keys[is_kept], support[is_kept], is_tested[is_kept])
        return counts

    def find_subtrees(self, forest: Forest, family: Keys | None) -> SubtreeArrays:
        """Mine the frequent subtrees, or those whose keys are in `family`."""
        support, size, keys, max_patterns = self._resolve_limits(family)
        return mine_subtrees(forest, support, size, max_patterns, keys, ordered=self.ordered)

    def _resolve_limits(self, family: Keys | None) -> tuple[int, int, Keys, int]:
        """Return the minimum support, maximum size, family keys and maximum pattern count."""
        keys = np.empty(0, np.uint64) if family is None else family
        support = 1 if len(keys) else self.min_support
        return support, self.max_size, keys, len(keys) + _MAX_PATTERNS_PER_RECORD


def _is_in_family(keys: Keys, family: Keys) -> np.ndarray:
    return np.searchsorted(family, keys, side="right") > np.searchsorted(family, keys)


def count_follows(turns: Turns) -> tuple[Keys, Longs]:
    """Count the times that one animal started a behaviour within the gap of another starting it.

    Every leader counts, not just the latest. A key is ``leader * len(animals) + follower``.
    """
    behaviour = turns.label[turns.first]
    order = np.argsort(behaviour, kind="stable")
    columns = behaviour, turns.segment, turns.actor, turns.time, turns.deadline
    arrays = [column[order] for column in columns]
    animal_count, pairs = len(turns.animals), np.empty(len(order), np.int64)
    while (pair_count := _list_follows(*arrays, np.full(animal_count, -1), pairs)) > len(pairs):
        pairs = np.empty(pair_count, np.int64)
    codes, keys = pd.factorize(pairs[:pair_count])
    return keys.astype(np.uint64), np.bincount(codes, minlength=len(keys))


@kernel
def _list_follows(
    behaviour: Ints,
    segment: Longs,
    actor: Longs,
    time: Longs,
    deadline: Longs,
    last_leader: Longs,
    pairs: Longs,
) -> int:
    """Write a key to `pairs` for each bout and each animal that followed it. Return the count."""
    pair_count = 0
    for leader in range(len(time)):
        last_leader[actor[leader]] = leader
        for follower in range(leader + 1, len(time)):
            if (
                behaviour[follower] != behaviour[leader]
                or segment[follower] != segment[leader]
                or time[follower] > deadline[leader]
            ):
                break
            if time[follower] > time[leader] and last_leader[actor[follower]] != leader:
                last_leader[actor[follower]] = leader
                if pair_count < len(pairs):
                    pairs[pair_count] = actor[leader] * len(last_leader) + actor[follower]
                pair_count += 1
    return pair_count
