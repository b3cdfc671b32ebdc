"""Mine a study's trees for every kind of pattern, and run the permutation test."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.inference import permutation_test
from ethomine.analyses.interactions.inference.null_models import create_null_models
from ethomine.analyses.interactions.inference.pattern_counts import (
    TreePatternCounter,
    count_follows,
    extract_transactions,
)
from ethomine.analyses.interactions.inference.records import TurnRecord
from ethomine.analyses.interactions.mining.association_rules import derive_association_rules
from ethomine.analyses.interactions.mining.bitsets import hash_itemsets
from ethomine.analyses.interactions.mining.itemsets import MinedItemsets, mine_itemsets
from ethomine.analyses.interactions.mining.limits import MiningLimitError
from ethomine.analyses.interactions.mining.subtrees import mine_subtrees, tabulate_subtrees
from ethomine.analyses.interactions.mining.whole_trees import (
    deduplicate_trees,
    tabulate_whole_trees,
)
from ethomine.analyses.interactions.schemas import TreeMiningMetadata
from ethomine.analyses.interactions.trees.construction import InteractionTrees
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.analyses.interactions.trees.turns import factorize_columns
from ethomine.core.units import resolve_support_count

MAX_TESTED_PATTERNS = 5_000
_DEFAULT_SUPPORT_SHARE = 0.005
_MAX_PATTERNS_AT_DEFAULT_SUPPORT = 50_000


@dataclass(frozen=True)
class MinedTreePatterns:
    """The tables of patterns, each with a `key` column, and the metadata of their mining."""

    trees: pd.DataFrame
    subtrees: pd.DataFrame
    itemsets: pd.DataFrame
    rules: pd.DataFrame
    followers: pd.DataFrame
    metadata: TreeMiningMetadata


def mine_patterns(
    trees: InteractionTrees, settings: Interactions, seed: int = 1, threads: int = 1
) -> MinedTreePatterns:
    """Find and test the frequent whole trees, subtrees and itemsets, and who follows whom."""
    forest, ordered = trees.turns.forest, settings.ordered
    support, max_size, subtrees, itemsets = _mine_within_limits(forest, settings)
    itemset_keys = hash_itemsets(itemsets.members, itemsets.offsets, len(forest.names))
    tables = {"trees": tabulate_whole_trees(forest, support, ordered=ordered), "subtrees": subtrees}
    tables |= {
        "itemsets": itemsets.table.assign(key=itemset_keys),
        "followers": _tabulate_followers(trees),
    }
    sizes = np.bincount(np.append(subtrees["size"], itemsets.table["size"]), minlength=3)
    tested_size = max(2, int((sizes.cumsum() <= MAX_TESTED_PATTERNS).sum()) - 1)
    tested_size = min(tested_size, max_size or tested_size)
    counter = TreePatternCounter(support, tested_size, ordered, trees.linking.counts_followers)
    null_models, tests, tested_size = _test_largest_size(trees, counter, settings, seed, threads)
    for kind, table in tables.items():
        results = tests[tests["kind"] == kind].set_index("key")[permutation_test.TEST_COLUMNS]
        tables[kind] = table.join(results, on="key").reset_index(drop=True)
        tables[kind]["significant"] = tables[kind]["p_value"] <= settings.alpha
    rules = derive_association_rules(itemsets, forest.tree_count, settings.min_confidence)
    rules = rules.join(tables["itemsets"][["p_value", "significant"]], on="itemset")
    metadata = TreeMiningMetadata(
        tree_count=forest.tree_count,
        min_support=support,
        max_size=max_size,
        max_tested_size=tested_size,
        tested_count=len(tests),
        null_models=null_models,
        critical_z=max(0.0, tests["critical"].max()),
        ordered=ordered,
    )
    return MinedTreePatterns(**tables, rules=rules.drop(columns="itemset"), metadata=metadata)


def _iter_thresholds(
    tree_count: int, settings: Interactions
) -> Iterator[tuple[int, int | None, int]]:
    """Yield (min_support, max_size, max_patterns): the study's, or ever tighter defaults."""
    if settings.min_support is not None:
        support = resolve_support_count(settings.min_support, tree_count)
        yield support, settings.max_size, settings.max_patterns
        return
    support = max(math.ceil(_DEFAULT_SUPPORT_SHARE * tree_count), 5 if tree_count >= 50 else 2)
    max_patterns = min(_MAX_PATTERNS_AT_DEFAULT_SUPPORT, settings.max_patterns)
    if settings.max_size is None:
        yield from ((support, size, max_patterns) for size in (None, 6, 4))
    while True:
        yield support, settings.max_size or 3, max_patterns
        support *= 2


def _mine_within_limits(
    forest: Forest, settings: Interactions
) -> tuple[int, int | None, pd.DataFrame, MinedItemsets]:
    distinct = deduplicate_trees(forest, ordered=settings.ordered)[0]
    transactions = extract_transactions(forest)
    for support, size, max_patterns in _iter_thresholds(forest.tree_count, settings):
        try:
            arrays = mine_subtrees(distinct, support, size, max_patterns, ordered=settings.ordered)
            itemsets = mine_itemsets(*transactions, forest.names, support, size, max_patterns)
            break
        except MiningLimitError:
            if settings.min_support is not None:
                raise
    table = tabulate_subtrees(distinct, arrays, ordered=settings.ordered)
    return support, size, table.assign(key=arrays.key[table.index]), itemsets


def _test_largest_size(
    trees: InteractionTrees,
    counter: TreePatternCounter,
    settings: Interactions,
    seed: int,
    threads: int,
) -> tuple[list[str], pd.DataFrame, int]:
    """Return the null models' names, the test results, and the largest size that was testable."""
    nodes, permutations = trees.first_nodes, settings.permutations
    # A response without a named partner may depend on the animal of its row, so pool by that.
    row_animal = nodes["partner"].where(nodes["named"] & (nodes["animal"] == ""))
    pools = factorize_columns(nodes["session"], nodes["phase"], nodes["role"], row_animal)
    null_models = create_null_models(trees.turns, pools, trees.linking)
    record = TurnRecord.from_turns(trees.turns)
    for size in range(counter.max_size, 0, -1):
        try:
            tests = permutation_test.run_permutation_test(
                record,
                replace(counter, max_size=size),
                null_models,
                permutations,
                settings.alpha,
                seed,
                threads,
            )
        except MiningLimitError:  # A permutation can have more patterns than the observed record.
            continue
        return list(null_models), tests, size
    return list(null_models), permutation_test.create_empty_results(), 0


def _tabulate_followers(trees: InteractionTrees) -> pd.DataFrame:
    """Count, for bouts, how often each animal followed each other one into a behaviour."""
    turns, no_follows = trees.turns, (np.empty(0, np.uint64), np.empty(0, np.int64))
    keys, count = count_follows(turns) if trees.linking.counts_followers else no_follows
    leader, follower = np.divmod(keys.astype(np.int64), len(turns.animals))
    animals = pd.array(turns.animals, "str")
    table = pd.DataFrame({"leader": animals[leader], "follower": animals[follower], "count": count})
    table = table.assign(bouts=np.bincount(turns.actor)[leader], key=keys)
    return table.sort_values(["count", "key"], ascending=[False, True])
