"""Association rules: a tree with the antecedent's behaviours usually has the consequent too."""

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.kernels import generate_hash_codes
from ethomine.analyses.interactions.mining.itemsets import MinedItemsets
from ethomine.core.ranges import expand_ranges

MAX_RULE_SIZE = 4


def derive_association_rules(
    mined: MinedItemsets, transaction_count: int, min_confidence: float
) -> pd.DataFrame:
    """Derive the rules with one consequent from itemsets of up to `MAX_RULE_SIZE` items.

    Returns
    -------
    pandas.DataFrame
        `antecedent`, `consequent`, `support` (transactions with both), `confidence` (their share of
        those with the antecedent), `lift` (confidence over the consequent's share of all) and
        `itemset` (the row of both together in `mined`). The highest lift comes first.
    """
    table, sizes = mined.table, np.diff(mined.offsets)
    rows = np.flatnonzero(sizes <= MAX_RULE_SIZE)
    indices, owner = expand_ranges(mined.offsets[rows], mined.offsets[rows + 1])
    itemset, items = rows[owner], mined.members[indices]
    # An itemset's hash is the sum of a random code for each of its items.
    codes = generate_hash_codes(int(items.max(initial=0)) + 1)
    hashes = np.zeros(len(table), np.uint64)
    np.add.at(hashes, itemset, codes[items])
    lookup = pd.Index(hashes[rows])
    itemset, items = itemset[sizes[itemset] > 1], items[sizes[itemset] > 1]
    antecedent = rows[lookup.get_indexer(hashes[itemset] - codes[items])]
    consequent = rows[lookup.get_indexer(codes[items])]
    support = table["support"].to_numpy()
    confidence = support[itemset] / support[antecedent]
    rules = pd.DataFrame(
        {
            "antecedent": table["pattern"].array[antecedent],
            "consequent": table["pattern"].array[consequent],
            "support": support[itemset],
            "confidence": confidence,
            "lift": confidence * transaction_count / support[consequent],
            "itemset": itemset,
        }
    )
    confident = rules[confidence >= min_confidence]
    return confident.sort_values(["lift", "support"], ascending=False, ignore_index=True)
