"""Measure the false positive rate and the power of the tests of an interactions analysis.

python benchmarks/interactions_chance.py [STUDIES]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles.interaction_records import (
    NULL_RECORDS,
    create_config,
    simulate_bouts,
    simulate_dog_events,
)

from ethomine.analyses.interactions.inference.group_comparison import compare_subtrees
from ethomine.analyses.interactions.inference.pipeline import mine_patterns
from ethomine.analyses.interactions.responses.acts import Acts
from ethomine.analyses.interactions.responses.design import (
    InteractionData,
    assign_tree_groups,
    order_sessions,
)
from ethomine.analyses.interactions.responses.probabilities import tabulate_responses
from ethomine.analyses.interactions.responses.trends import estimate_trends
from ethomine.analyses.interactions.trees.construction import build_trees
from ethomine.datasets.simulators.dogs import CORRECT_RESPONSES

SETTINGS = create_config(permutations=39, compare="cage")
TEST_OPTIONS = {"permutations": 39, "alpha": 0.05}


def mine_events(events, seed):
    return mine_patterns(build_trees(events, SETTINGS), SETTINGS, seed)


def build_data(events):
    return InteractionData(Acts(build_trees(events, SETTINGS)), events)


def detect_any_pattern(events, seed):
    result = mine_events(events, seed)
    tables = result.trees, result.subtrees, result.itemsets, result.followers
    return any(table["significant"].any() for table in tables)


def detect_any_trend(seed, learning):
    data = build_data(simulate_dog_events(seed, dogs=6, learning=learning))
    _, trends = estimate_trends(data.acts, order_sessions(data, None)[0], seed=seed, **TEST_OPTIONS)
    return trends["significant"].any()


def detect_any_difference(seed):
    events = simulate_dog_events(seed, sessions=2)
    dogs = events["dog"].unique()
    cages = np.random.default_rng(seed).permutation(["a", "b"] * 6)
    data = build_data(events.assign(cage=events["dog"].map(dict(zip(dogs, cages, strict=True)))))
    subtrees = mine_patterns(data.acts.trees, create_config(permutations=19)).subtrees
    result = compare_subtrees(
        data.acts.trees,
        subtrees,
        *assign_tree_groups(data, SETTINGS),
        SETTINGS,
        ordered=False,
        seed=seed,
    )
    return result[0]["significant"].any()


def detect_all_commands(seed):
    subtrees = mine_events(simulate_dog_events(seed, dogs=4, sessions=2), seed).subtrees
    result = set(subtrees.loc[subtrees["significant"], "pattern"])
    return all(
        f"{command}({response})" in result for command, response in CORRECT_RESPONSES.items()
    )


def detect_follower(seed):
    followers = mine_events(simulate_bouts(seed, copying=0.3), seed).followers
    return followers.query("leader == 'a' and follower == 'b'")["significant"].any()


def estimate_sit_response(seed, dogs):
    table = tabulate_responses(build_data(simulate_dog_events(seed, dogs=dogs)).acts)
    return table.query("act == 'sit' and response == 'sits'").iloc[0]


def simulate_study(seed, truth):
    row = estimate_sit_response(seed, dogs=12)
    return {
        **{
            f"Any pattern: {name}": detect_any_pattern(record(seed), seed)
            for name, record in NULL_RECORDS.items()
        },
        "Any trend: dogs that do not learn": detect_any_trend(seed, 0),
        "Any difference: dogs in random groups": detect_any_difference(seed),
        "Found: all six commands, in 240 given": detect_all_commands(seed),
        "Found: one animal that copies 30% of another's changes": detect_follower(seed),
        "Found: learning, in six dogs": detect_any_trend(seed, 2.5),
        "The interval holds the true probability": row["low"] <= truth <= row["high"],
    }


if __name__ == "__main__":
    study_count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    truth = estimate_sit_response(10**6, dogs=500)["probability"]
    shares = pd.DataFrame(simulate_study(seed, truth) for seed in range(study_count)).mean()
    print_table(
        [{"question": name, f"% of {study_count}": 100 * share} for name, share in shares.items()]
    )
