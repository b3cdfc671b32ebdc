import pandas as pd
import pytest
from oracles import interaction_trees as oracle

from ethomine.analyses.interactions.trees.notation import parse_trees
from ethomine.papers.claims import tabulate_verdicts
from ethomine.papers.hemant.claims import evaluate_claims
from ethomine.papers.hemant.tables import measure_running_time, tabulate_patterns

SITS, BARKS, RUNS = (("sits", ()), ("barks", ()), ("runs", ()))
TREES = (
    [("sit", (SITS, BARKS))] * 5
    + [("sit", (BARKS, SITS))] * 3
    + [("run", (RUNS,))] * 9
    + [("jump", (BARKS,))] * 7
    + [("stand", ())] * 76
)


def build_forest(trees=TREES):
    return parse_trees(map(oracle.format_tree, trees))


def test_a_pattern_is_listed_at_the_highest_threshold_that_it_reaches():
    actual = tabulate_patterns(build_forest()).query("miner == 'FITM'")
    assert actual[["pattern", "support", "percent"]].to_numpy().tolist() == [
        ["stand", 76, 9],
        ["run(runs)", 9, 9],
        ["sit(barks,sits)", 8, 8],
    ]


def test_each_threshold_finds_what_the_printed_algorithms_find():
    times = measure_running_time(build_forest(), rounds=1).set_index(["miner", "percent"])
    labels = [[node[0] for node in oracle.iter_nodes(tree)] for tree in TREES]
    for percent in range(1, 10):
        assert times["patterns"].xs(percent, level="percent").to_dict() == {
            "FITM": len(oracle.run_fitm(TREES, percent)),
            "FISTM": len(oracle.run_fistm(TREES, percent)),
            "FP-growth": len(oracle.count_all_itemsets(labels, percent)),
        }


@pytest.mark.parametrize(
    ("trees", "at_nine", "holds"),
    [(TREES, 0.5, [True, True]), (TREES[:8] + TREES[-76:] * 2, 0.95, [False, False])],
)
def test_verdicts_follow_the_patterns_and_times(trees, at_nine, holds):
    times = pd.DataFrame({"percent": [1, 9], "seconds_least": [1, at_nine]}).assign(
        miner="FISTM", patterns=1, trees=len(trees)
    )
    tables = {"patterns": tabulate_patterns(build_forest(trees)), "running_time": times}
    tables = {name: rows.assign(data="dogs", standing="x") for name, rows in tables.items()}
    assert tabulate_verdicts(evaluate_claims(tables))["holds"].tolist() == holds
