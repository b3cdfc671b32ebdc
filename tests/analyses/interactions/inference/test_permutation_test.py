import numpy as np
import pandas as pd
import pytest
from oracles.interaction_records import (
    NULL_RECORDS,
    create_config,
    simulate_bouts,
    simulate_dog_events,
    simulate_drifting_responses,
    simulate_shared_schedule,
    simulate_shuffled_dogs,
    simulate_state_changes,
    simulate_unrelated_responses,
)

from ethomine.analyses.interactions.inference.null_models import (
    create_null_models,
    create_reorder_model,
)
from ethomine.analyses.interactions.inference.occurrences import list_occurrences
from ethomine.analyses.interactions.inference.pattern_counts import (
    TreePatternCounter,
    extract_transactions,
)
from ethomine.analyses.interactions.inference.pipeline import mine_patterns
from ethomine.analyses.interactions.inference.records import TurnRecord
from ethomine.analyses.interactions.mining.bitsets import count_itemsets, hash_itemsets
from ethomine.analyses.interactions.mining.itemsets import mine_itemsets
from ethomine.analyses.interactions.mining.subtrees import frequent_subtrees
from ethomine.analyses.interactions.mining.whole_trees import format_trees
from ethomine.analyses.interactions.trees.construction import build_trees
from ethomine.analyses.interactions.trees.notation import parse_trees
from ethomine.analyses.interactions.trees.turns import factorize_columns
from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators.dogs import CORRECT_RESPONSES, IDLE_BEHAVIOURS


def mine_events(events, seed=1, threads=1, permutations=39, **overrides):
    settings = create_config(permutations=permutations, **overrides)
    return mine_patterns(build_trees(events, settings), settings, seed, threads)


@pytest.fixture(scope="module")
def dogs():
    return simulate_dog_events(1, dogs=6, sessions=3)


@pytest.mark.parametrize("ordered", [False, True])
def test_planted_patterns_are_found_and_idle_ones_are_not(dogs, ordered):
    patterns = mine_events(dogs, ordered=ordered)
    for table, form in ((patterns.subtrees, "{}({})"), (patterns.trees, "{}({}(praise))")):
        significant = set(table.loc[table["significant"], "pattern"])
        assert {form.format(*pair) for pair in CORRECT_RESPONSES.items()} <= significant
        assert (
            not {f"{command}({idle})" for command in CORRECT_RESPONSES for idle in IDLE_BEHAVIOURS}
            & significant
        )
    assert patterns.itemsets.set_index("pattern").loc["sit,sits", "significant"]
    assert patterns.subtrees.query("size == 1")["p_value"].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize("name", NULL_RECORDS)
def test_records_with_no_interaction_seldom_report_a_pattern(name):
    false_positives = 0
    for seed in range(40):
        patterns = mine_events(NULL_RECORDS[name](seed), seed)
        tables = patterns.trees, patterns.subtrees, patterns.itemsets, patterns.followers
        false_positives += any(table["significant"].any() for table in tables)
    assert false_positives <= 5  # At a true rate of 5%, more happens in one run of 70.


@pytest.mark.parametrize(
    "record",
    [
        simulate_shared_schedule,
        simulate_drifting_responses,
        simulate_state_changes,
        lambda seed: simulate_unrelated_responses(seed).drop(columns="partner"),
    ],
)
def test_confounded_records_give_no_significant_pattern(record):
    false_positives = [
        mine_events(record(seed), permutations=19).subtrees["significant"].any()
        for seed in range(5)
    ]
    assert sum(false_positives) <= 2


def test_commands_given_in_blocks_are_found():
    events = pd.DataFrame({"time": np.arange(200.0), "animal": "Ann", "partner": "Rex"})
    events["behaviour"] = np.repeat(["sit", "run"], 100)
    patterns = mine_events(events.assign(response=events["behaviour"] + "s")).subtrees
    assert set(patterns.query("significant")["pattern"]) == {"sit(sits)", "run(runs)"}


def test_each_null_keeps_every_actors_behaviours_in_every_session(dogs):
    trees = build_trees(dogs, create_config())

    def list_repertoire(turns):
        return sorted(zip(turns.segment, turns.actor, turns.label, strict=True))

    for null_model in create_null_models(
        trees.turns, factorize_columns(trees.first_nodes["session"]), trees.linking
    ).values():
        permuted = null_model(np.random.default_rng(0))
        assert list_repertoire(permuted.turns) == list_repertoire(trees.turns)
        assert permuted.turns.label.tolist() != trees.turns.label.tolist()


@pytest.mark.parametrize("ordered", [False, True])
def test_a_family_is_counted_in_another_record_as_mining_it_would(dogs, ordered):
    counter = TreePatternCounter(3, 5, ordered, counts_followers=False)
    observed, other = (
        build_trees(value, create_config()).turns for value in (dogs, simulate_shuffled_dogs(2))
    )
    assert observed.names == other.names
    families = {
        kind: np.sort(value.keys) for kind, value in count_turns(counter, observed, None).items()
    }
    counted = count_turns(counter, other, families)["subtrees"]
    patterns = mine_events(dogs, min_support=3, ordered=ordered, permutations=19).subtrees
    all_subtrees = frequent_subtrees(format_trees(other.forest, ordered=True), 1, ordered=ordered)
    expected = patterns[["pattern", "key"]].merge(all_subtrees).query("size > 1")
    assert len(expected) > 20
    assert dict(
        zip(counted.keys[counted.is_tested], counted.support[counted.is_tested], strict=True)
    ) == dict(zip(expected["key"], expected["support"], strict=True))


def test_itemsets_are_counted_in_a_shuffle_as_fp_growth_counts_them(dogs):
    forest = build_trees(dogs, create_config()).turns.forest

    def count_by_fp_growth(support):
        sets = mine_itemsets(*extract_transactions(forest), forest.names, support, 3)
        hashes = hash_itemsets(sets.members, sets.offsets, len(forest.names))
        return dict(zip(hashes, sets.table["support"], strict=True))

    def count_by_bitsets(support, family):
        hashes, supports, _ = count_itemsets(forest, support, 3, np.sort(np.uint64(family)), 10_000)
        return dict(zip(hashes, supports, strict=True))

    assert (
        count_by_bitsets(1, [])
        == count_by_fp_growth(1)
        != count_by_fp_growth(4)
        == count_by_bitsets(4, [])
        == count_by_bitsets(1, list(count_by_fp_growth(4)))
    )


def test_threads_change_nothing(dogs):
    assert mine_events(dogs).subtrees.equals(mine_events(dogs, threads=2).subtrees)


def test_a_follower_is_found_among_bouts():
    followers = mine_events(simulate_bouts(1, copying=0.5)).followers
    assert followers.query("significant")[["leader", "follower"]].to_numpy().tolist() == [
        ["a", "b"]
    ]


def test_a_routine_is_found_among_states_that_cannot_repeat():
    time = np.arange(150.0)
    events = pd.DataFrame({"time": time + time // 3 * 9, "behaviour": list("abc") * 50})
    patterns = mine_events(events)
    assert patterns.metadata.null_models == ["reordering"]
    assert "a(b(c))" in set(patterns.subtrees.query("significant")["pattern"])
    trees = build_trees(events, create_config())
    permuted = create_reorder_model(trees.turns)(np.random.default_rng(0)).turns.label
    assert np.bincount(permuted).tolist() == [50] * 3
    assert np.diff(permuted).all()


def test_too_few_permutations_for_alpha_are_refused():
    with pytest.raises(ValueError, match="set them to 100 or more"):
        create_config(permutations=49, alpha=0.01)


def test_rules_and_examples_agree_with_the_trees(dogs):
    settings = create_config(permutations=19, min_confidence=0.3)
    trees = build_trees(dogs, settings)
    patterns = mine_patterns(trees, settings)
    labels = trees.nodes.groupby("tree")["label"].agg(set)

    def find_containing_trees(text):
        return labels.index[[set(text.split(",")) <= value for value in labels]].tolist()

    assert len(patterns.rules) > 30
    for rule in patterns.rules.itertuples():
        both = len(find_containing_trees(f"{rule.antecedent},{rule.consequent}"))
        assert rule.support == both
        assert rule.confidence == both / len(find_containing_trees(rule.antecedent)) >= 0.3
        assert rule.lift == pytest.approx(
            rule.confidence * len(labels) / len(find_containing_trees(rule.consequent))
        )

    examples = list_occurrences(trees, patterns)
    for kind in ("subtrees", "trees", "itemsets"):
        example_trees = examples[examples["kind"] == kind].groupby("pattern")["tree"].agg(list)
        assert len(example_trees) > 10
        supports = getattr(patterns, kind).set_index("pattern")["support"]
        assert example_trees.map(len).to_dict() == supports[example_trees.index].to_dict()
    assert all(value == find_containing_trees(pattern) for pattern, value in example_trees.items())
    starts = examples[examples["kind"] == "subtrees"].merge(dogs, on=["session", "time", "animal"])
    forest = parse_trees(starts["pattern"])
    assert [forest.names[label] for label in forest.label[forest.parent < 0]] == starts[
        "behaviour"
    ].tolist()


def test_a_support_that_is_too_low_stops_but_the_default_adapts():
    stars = pd.DataFrame(
        [
            (str(session), float(i > 0), f"animal {i}", f"act {i}")
            for session in range(2)
            for i in range(29)
        ],
        columns=["session", "time", "animal", "behaviour"],
    )
    with pytest.raises(EthomineError, match="Raise `min_support`, or set `max_size`"):
        mine_events(stars, min_support=2, max_patterns=100_000)
    patterns = mine_events(stars, permutations=19)
    assert 0 < len(patterns.subtrees) <= 50_000


def count_turns(counter, turns, families):
    return counter.count_patterns(counter.summarise_record(TurnRecord.from_turns(turns)), families)
