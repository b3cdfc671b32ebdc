"""The speed of the itemset and subtree miners beside their peers. Needs mlxtend and pyfim.

Each time is from Python lists or texts to the finished result.
"""

import sys
from pathlib import Path

import fim
import pandas as pd
from measure import get_data_directory, measure_best_time, print_table
from mlxtend.frequent_patterns import fpgrowth
from mlxtend.preprocessing import TransactionEncoder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles import interaction_trees as paper

from ethomine import frequent_itemsets, frequent_subtrees
from ethomine.core.errors import EthomineError


def time_itemsets(name, support):
    lines = (get_data_directory() / "fimi" / f"{name}.dat").read_text().splitlines()
    transactions = [line.split() for line in lines]
    # mlxtend is given its table of flags ready made, with only the frequent items.
    common = set(frequent_itemsets(transactions, support, max_size=1)["pattern"])
    encoder = TransactionEncoder()
    flags = pd.DataFrame(
        encoder.fit_transform([common.intersection(items) for items in transactions])
    )
    own_seconds = measure_best_time(lambda: frequent_itemsets(transactions, support), 7)
    mlxtend = measure_best_time(lambda: fpgrowth(flags, (support - 0.5) / len(transactions)), 2)
    pyfim = measure_best_time(lambda: fim.fpgrowth(transactions, supp=-support, report="a"), 7)
    return {
        "data": name,
        "support": support,
        "itemsets": len(frequent_itemsets(transactions, support)),
        "ethomine (s)": own_seconds,
        "mlxtend (s)": mlxtend,
        "× mlxtend": mlxtend / own_seconds,
        "pyfim (s)": pyfim,
        "× pyfim": pyfim / own_seconds,
    }


def time_subtrees(name, support):
    trees = paper.read_zaki_trees(get_data_directory() / name, 3 + name.endswith("asc"))
    texts = [paper.format_tree(tree) for tree in trees]
    own_seconds = measure_best_time(lambda: frequent_subtrees(texts, support))
    seconds = float("nan")  # The paper's algorithm is run on the small sets only.
    if not name.endswith("asc"):
        for cached in (paper.list_isomorphs, paper.list_rooted_subtrees, paper.list_subtree_codes):
            cached.cache_clear()
        seconds = measure_best_time(lambda: paper.run_fistm(trees, support), 1)
    return {
        "data": Path(name).stem,
        "support": support,
        "subtrees": len(frequent_subtrees(texts, support)),
        "ethomine (s)": own_seconds,
        "level-wise (s)": seconds,
        "× level-wise": seconds / own_seconds,
    }


def time_worst_case(name, mine, records, support):
    outcomes = []

    def run_miner():
        try:
            outcomes.append(f"{len(mine(records, support)):,} patterns")
        except EthomineError:
            outcomes.append("stops, naming the limits")

    return {"input": name, "seconds": measure_best_time(run_miner, 2), "outcome": outcomes[-1]}


def format_star_tree(labels):
    return f"root({','.join(labels)})"


if __name__ == "__main__":
    cases = ("mushroom", 813), ("mushroom", 1625), ("chess", 2238), ("retail", 441)
    print_table([time_itemsets(*case) for case in cases])
    cases = [("cslogs/us1924.asc", support) for support in (17, 13)]
    cases += [("oracles/rand3.zaki", 3), ("oracles/chimp2.zaki", 5)]
    print_table([time_subtrees(*case) for case in cases])
    chain = "a(b(" * 49_999 + "a(b" + ")" * 99_999
    cases = [
        ("20 equal siblings, ten times", frequent_subtrees, [format_star_tree("x" * 20)] * 10, 10),
        (
            "200 equal siblings, ten times",
            frequent_subtrees,
            [format_star_tree("x" * 200)] * 10,
            10,
        ),
        (
            "28 different siblings, support 1",
            frequent_subtrees,
            [format_star_tree(map(str, range(28)))],
            1,
        ),
        ("A chain of 100,000, support 1", frequent_subtrees, [chain], 1),
        ("One set of 28 items, support 1", frequent_itemsets, [range(28)], 1),
    ]
    print_table([time_worst_case(*case) for case in cases])
