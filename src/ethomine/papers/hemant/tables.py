"""The patterns at the paper's support, and the running time at each threshold."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.inference.pattern_counts import extract_transactions
from ethomine.analyses.interactions.mining import whole_trees
from ethomine.analyses.interactions.mining.itemsets import mine_itemsets
from ethomine.analyses.interactions.mining.subtrees import mine_subtrees, tabulate_subtrees
from ethomine.analyses.interactions.trees.construction import InteractionTrees
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.core.units import resolve_support_count
from ethomine.papers.provenance import PaperSource
from ethomine.papers.tables import (
    PaperSchema,
    PaperTables,
    add_provenance,
    concat_tables,
    get_result_path,
    load_published_values,
)
from ethomine.storage.tables import FLOAT, INTEGER, TEXT

ROUNDS = 31
SCHEMAS = {
    "patterns": PaperSchema(
        miner=TEXT, pattern=TEXT, size=INTEGER, support=INTEGER, share=FLOAT, percent=INTEGER
    ),
    "running_time": PaperSchema(
        miner=TEXT,
        **dict.fromkeys(["percent", "min_support", "trees", "patterns"], INTEGER),
        **dict.fromkeys(["seconds", "seconds_low", "seconds_high", "seconds_least"], FLOAT),
    ),
}


def _run_fistm(forest: Forest, support: int) -> pd.DataFrame:
    distinct = whole_trees.deduplicate_trees(forest, ordered=False)[0]
    return tabulate_subtrees(distinct, mine_subtrees(distinct, support), ordered=False)


def _run_fp_growth(forest: Forest, support: int) -> pd.DataFrame:
    return mine_itemsets(*extract_transactions(forest), forest.names, support).table


MINERS: dict[str, Callable[[Forest, int], pd.DataFrame]] = {
    "FITM": partial(whole_trees.tabulate_whole_trees, ordered=False),
    "FISTM": _run_fistm,
    "FP-growth": _run_fp_growth,
}


def rebuild_tables(sources: Sequence[PaperSource]) -> PaperTables:
    """Build the tables of `SCHEMAS` from the trees of `sources`."""
    parts = []
    for source in sources:
        forest = InteractionTrees.read(get_result_path(source, "nodes")).turns.forest
        patterns, times = tabulate_patterns(forest), measure_running_time(forest)
        tables = {"patterns": patterns, "running_time": times}
        parts.append({name: add_provenance(rows, source) for name, rows in tables.items()})
    return concat_tables(parts, SCHEMAS)


def tabulate_patterns(forest: Forest) -> pd.DataFrame:
    """Tabulate the patterns that are frequent at 8%. ``percent`` is 9 for those frequent at 9%."""
    low, high = load_published_values("hemant")["support"]
    min_support, strict_support = (
        resolve_support_count(f"{percent}%", forest.tree_count) for percent in (low, high)
    )
    rows = pd.concat(mine(forest, min_support).assign(miner=name) for name, mine in MINERS.items())
    return rows.assign(
        share=rows["support"] / forest.tree_count,
        percent=np.where(rows["support"] >= strict_support, high, low),
    )


def measure_running_time(forest: Forest, rounds: int = ROUNDS) -> pd.DataFrame:
    """Return the median, quartiles and minimum of each miner's CPU time at each threshold.

    Each round runs all the thresholds, so that background load affects them equally. The first run,
    which loads the compiled code, is not timed.
    """
    trials = [
        (name, percent, resolve_support_count(f"{percent}%", forest.tree_count))
        for name in MINERS
        for percent in load_published_values("hemant")["thresholds"]
    ]
    pattern_counts = [len(MINERS[name](forest, support)) for name, _, support in trials]
    seconds = np.empty((rounds, len(trials)))
    for cell in np.ndindex(seconds.shape):
        name, _, support = trials[cell[1]]
        start = time.process_time()
        MINERS[name](forest, support)
        seconds[cell] = time.process_time() - start
    quantiles = {"seconds": 0.5, "seconds_low": 0.25, "seconds_high": 0.75, "seconds_least": 0}
    table = pd.DataFrame(trials, columns=["miner", "percent", "min_support"])
    table = table.assign(trees=forest.tree_count, patterns=pattern_counts)
    return table.assign(**{name: np.quantile(seconds, q, axis=0) for name, q in quantiles.items()})
