"""Locate the occurrences of patterns, so that users can find them in the video."""

from itertools import pairwise

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.inference.pattern_counts import TreePatternCounter
from ethomine.analyses.interactions.inference.pipeline import MinedTreePatterns
from ethomine.analyses.interactions.kernels import Longs
from ethomine.analyses.interactions.mining import bitsets
from ethomine.analyses.interactions.mining.whole_trees import hash_trees
from ethomine.analyses.interactions.trees.construction import InteractionTrees
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.analyses.interactions.trees.notation import parse_trees
from ethomine.core.ranges import expand_ranges

MAX_LOCATED_PATTERNS = 2_000
MAX_OCCURRENCE_ROWS = 500_000


def locate_subtrees(
    forest: Forest, subtrees: pd.DataFrame, selected: pd.DataFrame, *, ordered: bool
) -> tuple[Longs, Longs]:
    """Return the index and first root node of each `selected` subtree in each of its trees."""
    max_size = int(selected["size"].to_numpy().max(initial=1))
    counter = TreePatternCounter(1, max_size, ordered, counts_followers=False)
    arrays = counter.find_subtrees(forest, np.sort(subtrees["key"].to_numpy(np.uint64)))
    patterns = pd.Index(arrays.key).get_indexer(selected["key"])
    offsets = arrays.root_offsets
    indices, pattern_index = expand_ranges(offsets[patterns], offsets[patterns + 1])
    node = arrays.roots[indices]
    is_first = np.diff([pattern_index, forest.tree[node]], prepend=-1).any(axis=0)
    return pattern_index[is_first], node[is_first].astype(np.int64)


def _locate_itemsets(forest: Forest, patterns: pd.Series) -> tuple[Longs, Longs]:
    itemsets, bits = parse_trees(patterns), bitsets.build_label_bitsets(forest)
    label = pd.Index(forest.names).get_indexer(itemsets.names)[itemsets.label]
    label_sets = (label[low:high] for low, high in pairwise(itemsets.tree_offsets))
    matches = [bitsets.find_trees_with_labels(bits, labels) for labels in label_sets]
    pattern_index = np.repeat(np.arange(len(matches)), [len(trees) for trees in matches])
    return pattern_index, np.concatenate([np.empty(0, np.int64), *matches])


def tabulate_occurrences(
    trees: InteractionTrees, patterns: pd.Series, pattern_index: Longs, node: Longs
) -> pd.DataFrame:
    """Tabulate where patterns start, subsampled evenly to about `MAX_OCCURRENCE_ROWS` rows.

    Pattern ``pattern_index[i]``, in ascending order, is rooted at ``node[i]`` of the forest.
    """
    counts = np.bincount(pattern_index)
    if len(pattern_index) > MAX_OCCURRENCE_ROWS:
        rank = np.arange(len(pattern_index)) - (counts.cumsum() - counts)[pattern_index]
        is_kept = rank % np.ceil(counts / (MAX_OCCURRENCE_ROWS // len(counts)))[pattern_index] == 0
        pattern_index, node = pattern_index[is_kept], node[is_kept]
    events = trees.nodes.iloc[trees.turns.forest.source[node]]
    rows = events[["tree", "session", "time", "animal", "partner"]].reset_index(drop=True)
    rows.insert(0, "pattern", patterns.array[pattern_index])
    return rows


def list_occurrences(trees: InteractionTrees, mined: MinedTreePatterns) -> pd.DataFrame:
    """List the occurrences of the `MAX_LOCATED_PATTERNS` patterns of each `kind` with highest z.

    A pattern of one node is left out, and so is one that is neither closed nor significant.
    """
    forest, ordered = trees.turns.forest, mined.metadata.ordered
    parts = []
    for kind in ("subtrees", "trees", "itemsets"):
        table = getattr(mined, kind)
        table = table[(table["size"] > 1) & (table.get("closed", True) | table["significant"])]
        table = table.sort_values("z", ascending=False, kind="stable").head(MAX_LOCATED_PATTERNS)
        if kind == "subtrees":
            pattern_index, node = locate_subtrees(forest, mined.subtrees, table, ordered=ordered)
        elif kind == "itemsets":
            pattern_index, tree = _locate_itemsets(forest, table["pattern"])
            node = forest.tree_offsets[tree]
        else:
            pattern_index = pd.Index(table["key"]).get_indexer(hash_trees(forest, ordered=ordered))
            tree = np.argsort(pattern_index, kind="stable")[(pattern_index < 0).sum() :]
            pattern_index, node = pattern_index[tree], forest.tree_offsets[tree]
        rows = tabulate_occurrences(trees, table["pattern"], pattern_index, node)
        parts.append(rows.assign(kind=kind))
    return pd.concat(parts, ignore_index=True)
