import numpy as np
import pandas as pd
import pytest
from oracles.interaction_records import create_config, shuffle_column, simulate_dog_events
from scipy.stats import binomtest

from ethomine.analyses.interactions.inference.group_comparison import compare_subtrees
from ethomine.analyses.interactions.inference.pipeline import mine_patterns
from ethomine.analyses.interactions.responses.acts import Acts
from ethomine.analyses.interactions.responses.design import (
    InteractionData,
    assign_tree_groups,
    order_sessions,
)
from ethomine.analyses.interactions.responses.history import ActHistory
from ethomine.analyses.interactions.responses.prediction import MODELS, score_prediction
from ethomine.analyses.interactions.responses.probabilities import (
    tabulate_acts,
    tabulate_responses,
    tabulate_responses_by_animal,
)
from ethomine.analyses.interactions.responses.trends import estimate_trends
from ethomine.analyses.interactions.trees.construction import build_trees
from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators.dogs import CORRECT_RESPONSES, simulate
from ethomine.storage.clean_metadata import CleanMetadata

TEST_OPTIONS = {"permutations": 199, "alpha": 0.05, "seed": 1}


def build_data(events, animals=None, **overrides):
    return InteractionData(Acts(build_trees(events, create_config(**overrides))), events, animals)


def build_trials(obeyed_by_dog, name_session=lambda dog, trial: dog):
    """One trainer says sit to each dog, which sits 1.5 s later or does nothing."""
    rows = []
    for dog, outcomes in obeyed_by_dog.items():
        for trial, obeyed in enumerate(outcomes):
            session = name_session(dog, trial)
            rows.append((session, 10.0 * trial, "trainer", dog, "sit"))
            rows += [(session, 10.0 * trial + 1.5, dog, "trainer", "sits")] * int(obeyed)
    return pd.DataFrame(rows, columns=["session", "time", "animal", "partner", "behaviour"])


def select_sits(table):
    return table.query("act == 'sit' and response == 'sits'")


def test_probability_interval_and_latency():
    table = tabulate_responses(build_data(build_trials({"Rex": [1] * 30 + [0] * 10})).acts)
    row, exact = select_sits(table).iloc[0], binomtest(30, 40).proportion_ci(method="wilson")
    assert (row["count"], row["probability"], row["latency"]) == (30, 0.75, 1.5)
    assert (row["low"], row["high"]) == pytest.approx((exact.low, exact.high))
    none = table.query("act == 'sit' and response == 'none'").iloc[0]
    assert none["probability"] == 0.25
    assert np.isnan(none["latency"])


def test_dogs_that_differ_widen_the_interval():
    similar = {f"dog {i}": [1, 0] * 20 for i in range(8)}
    dissimilar = {f"dog {i}": [i % 2] * 40 for i in range(8)}
    rows = [
        select_sits(tabulate_responses(build_data(build_trials(case)).acts)).iloc[0]
        for case in (similar, dissimilar)
    ]
    assert [row["probability"] for row in rows] == [0.5, 0.5]
    assert rows[0]["high"] - rows[0]["low"] < 0.15
    assert rows[1]["high"] - rows[1].low > 0.6


def test_the_responses_of_simulated_dogs_match_what_was_planted():
    tables = simulate(1)
    table = tabulate_responses(build_data(simulate_dog_events(1)).acts).set_index(
        ["act", "response"]
    )
    assert table.groupby("act")["probability"].sum().to_numpy() == pytest.approx(1)
    obeyed = tables["truth"].groupby("command")["obeyed"].sum()
    assert {
        command: table.loc[(command, CORRECT_RESPONSES[command]), "count"]
        for command in CORRECT_RESPONSES
    } == dict(obeyed)


def test_shrinkage_reduces_the_error_for_animals_with_few_trials():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.beta(6, 4, 60), [f"dog {i:02}" for i in range(60)])
    record = {dog: rng.random(200 if i < 10 else 3) < p for i, (dog, p) in enumerate(truth.items())}
    table = select_sits(
        tabulate_responses_by_animal(build_data(build_trials(record)).acts)
    ).set_index("animal")
    assert table["acts"].to_dict() == {dog: len(outcomes) for dog, outcomes in record.items()}
    assert (table["probability"] - table["share"]).head(10).abs().max() < 0.03
    errors = table[["probability", "share"]].sub(truth, axis=0).pow(2).mean()
    assert errors["probability"] < errors["share"] / 2
    assert truth.between(table["low"], table["high"]).mean() > 0.85


def compute_trends(events, order=None):
    data = build_data(events)
    return estimate_trends(data.acts, order_sessions(data, order)[0], **TEST_OPTIONS)[1]


def test_learning_is_found_and_session_10_follows_session_9():
    trends = compute_trends(simulate_dog_events(1, dogs=6, sessions=12)).set_index(
        ["act", "response"]
    )
    planted = trends.loc[list(CORRECT_RESPONSES.items())]
    assert planted["significant"].all()
    assert (planted["low"] > 0.1).all()


def test_a_good_dog_that_joins_late_is_no_trend():
    record = {"Ace": [1, 0, 0, 0, 0] * 8, "Bob": [1, 1, 1, 1, 0] * 4}
    events = build_trials(record, lambda dog, trial: f"day {trial // 5 + 4 * (dog == 'Bob')}")
    row = select_sits(compute_trends(events)).iloc[0]
    assert (row["change"], row["p_value"]) == pytest.approx((0, 1))


def test_a_column_can_order_the_sessions():
    events = simulate_dog_events(1, dogs=6)
    events["day"] = (100 - 16 * events["session"].str[-1].astype(int)).astype(str)
    assert select_sits(compute_trends(events, "day"))["high"].item() < 0
    with pytest.raises(EthomineError, match="year first"):
        compute_trends(events.assign(day="03/04/2021"), "day")


def compute_accuracies(events):
    scores, metadata = score_prediction(build_data(events).acts, folds=3, seed=1)
    return scores.groupby("model")["accuracy"].mean()[list(MODELS)].tolist(), metadata


def test_history_improves_prediction_only_if_it_is_informative():
    events = simulate_dog_events(1, dogs=6, sessions=3)
    (overall, by_act, full), metadata = compute_accuracies(events)
    assert overall < by_act < full
    assert metadata.low > 0
    rng = np.random.default_rng(0)
    coin_tosses = build_trials({f"dog {i}": rng.random(200) < 0.5 for i in range(6)})
    assert compute_accuracies(coin_tosses)[1].low <= 0


def test_nothing_after_an_act_enters_its_features():
    def extract_features(history):
        answered = history.acts.first_answer[history.acts.observed_turns, None] >= 0
        return np.hstack(
            [
                history.compute_features(),
                *(case.sum_values(answered) for case in history.similar_acts),
            ]
        )

    events = simulate_dog_events(1, dogs=1, sessions=1, commands=80)
    cut = events.loc[events["behaviour"].isin(CORRECT_RESPONSES), "time"].iloc[60]
    later = events["time"] > cut
    events["behaviour"] = events["behaviour"].str.len().mod(3).astype(str)  # Few, so all are used.
    changed = pd.concat([events[~later], shuffle_column(events[later], 1)])
    assert not changed.equals(events)
    before, after = (
        extract_features(ActHistory(build_data(case).acts))[: (~later).sum()]
        for case in (events, changed)
    )
    # Columns are in order of overall frequency, so compare each act's values as a set.
    np.testing.assert_array_equal(np.sort(before), np.sort(after))


def compute_differences(events, animals=None, **overrides):
    data = build_data(events, animals)
    subtrees = mine_patterns(data.acts.trees, create_config(permutations=19)).subtrees
    config = create_config(permutations=199, **overrides)
    table, _, metadata = compare_subtrees(
        data.acts.trees, subtrees, *assign_tree_groups(data, config), config, ordered=False, seed=1
    )
    return table.set_index("pattern"), metadata


@pytest.mark.parametrize("trainers", ["one each", "one for all"])
@pytest.mark.parametrize("replicate", ["dog", None])
def test_compare_finds_the_planted_rewards_and_counts_each_dog_once(trainers, replicate):
    events = simulate_dog_events(1, sessions=3)
    if trainers == "one for all":
        events["animal"] = events["animal"].str.replace("trainer.*", "trainer", regex=True)
    table, metadata = compute_differences(events, compare="training", replicate=replicate)
    assert metadata.unit_counts == {"clicker": 6, "voice": 6}
    significant = table[table["significant"]]
    assert significant.loc["sit(sits(praise))", "group"] == "voice"
    assert significant.loc["sit(sits(click,treat))", "group"] == "clicker"
    assert significant.index.str.contains("praise|click|treat").all()


def test_a_dogs_group_also_holds_for_the_commands_that_it_ignored():
    events = build_trials(
        {f"dog {i}": [1] * (4 + 12 * (i % 2)) + [0] * (16 - 12 * (i % 2)) for i in range(12)}
    )
    events["breed"] = events["animal"].map(
        {f"dog {i}": ["pug", "collie"][i % 2] for i in range(12)}
    )
    table, metadata = compute_differences(events, compare="breed")
    row = table.loc["sit(sits)"]
    assert (metadata.excluded_count, row["group"], row["significant"]) == (0, "collie", True)
    assert (row["share"], row["share_other"]) == pytest.approx((0.8, 0.2))


def test_an_answer_that_could_not_be_seen_is_not_counted_as_none():
    trees = build_trees(build_trials({"Rex": [1, 0, 0, 0, 1, 0], "Bob": [0]}), create_config())
    metadata = {
        "observed": [{"session": "Rex", "start": 0, "end": 51}],
        "out_of_sight": [
            {"session": "Rex", "animal": "Rex", "start": 12, "end": 20},
            {"session": "Rex", "animal": "trainer", "start": 29, "end": 35},
            {"session": "Rex", "animal": "", "start": 42, "end": 45},
        ],
    }
    acts = Acts(trees, CleanMetadata.model_validate(metadata))
    row = select_sits(tabulate_responses(acts)).iloc[0]
    assert (row["count"], row["acts"]) == (2, 5)  # Lost: the commands at 10 s and at 50 s.
    assert tabulate_acts(acts).set_index("act").loc["sit", ["count", "unseen"]].tolist() == [7, 2]
    assert select_sits(tabulate_responses_by_animal(acts)).set_index("animal")[
        "acts"
    ].to_dict() == {"Bob": 1, "Rex": 4}


def test_a_named_response_of_out_of_sight_is_neither_a_response_nor_none():
    events = pd.DataFrame({"time": [0.0, 60, 120], "animal": "a", "behaviour": "bite"})
    events["response"] = ["N/A", None, "Out Of Sight"]
    table = tabulate_responses(Acts(build_trees(events, create_config(), None, ["out of sight"])))
    assert dict(zip(table["response"], table["probability"], strict=True)) == {
        "N/A": 0.5,
        "none": 0.5,
    }
    assert table["latency"].isna().all()


def test_rates_leave_out_the_time_that_the_actor_was_out_of_sight():
    trees = build_trees(build_trials({"Rex": [1] * 6}), create_config())
    metadata = {
        "observed": [{"session": "Rex", "start": 0, "end": 3600}],
        "out_of_sight": [
            {"session": "Rex", "animal": "Rex", "start": 900, "end": 3000},
            {"session": "Rex", "animal": "", "start": 1800, "end": 3600},
        ],
    }
    rates = tabulate_acts(Acts(trees, CleanMetadata.model_validate(metadata))).set_index("act")[
        "per_hour"
    ]
    assert rates.to_dict() == pytest.approx({"sit": 12, "sits": 24})


@pytest.mark.parametrize(("metadata", "acts"), [({}, 20), ({"behaviours": ["walk"]}, 10)])
def test_only_an_analysis_leaves_the_time_between_bouts_unobserved(metadata, acts):
    start = 10.0 * np.arange(20)
    walks = pd.DataFrame({"time": start, "end": start + 10, "animal": "Rex", "behaviour": "walk"})
    trees = build_trees(
        pd.concat([walks, walks[:10].assign(animal="Bob", behaviour="rest")]), create_config()
    )
    table = tabulate_responses(Acts(trees, CleanMetadata(kind="events", **metadata)))
    assert table.query("act == 'walk'")["acts"].unique().tolist() == [acts]


def test_responses_with_no_partner_belong_to_the_animal_of_their_row():
    events = pd.DataFrame(
        {"time": np.arange(8.0), "animal": ["Rex", "Bob"] * 4, "behaviour": "sit"}
    )
    events["response"] = ["sits", None] * 3 + ["sits", "sits"]
    table = select_sits(tabulate_responses_by_animal(build_data(events).acts))
    assert table[["animal", "count", "acts"]].to_numpy().tolist() == [["Bob", 1, 4], ["Rex", 4, 4]]


def test_each_animal_of_a_group_can_answer_every_act_of_the_others():
    rng = np.random.default_rng(0)
    events = pd.DataFrame(
        {"time": rng.uniform(0, 900, 300), "animal": rng.choice(list("abcde"), 300)}
    )
    events["behaviour"] = rng.choice(["call", "hop"], 300)
    table = tabulate_responses_by_animal(build_data(events).acts).groupby(["animal", "act"])
    act_counts = pd.crosstab(events["animal"], events["behaviour"])
    assert table["count"].sum().to_dict() == (act_counts.sum() - act_counts).stack().to_dict()


def test_an_answer_before_its_named_parent_has_no_latency():
    events = pd.DataFrame({"time": [5.0, 1], "behaviour": ["sit", "sits"], "id": ["1", "2"]})
    assert (
        select_sits(tabulate_responses(build_data(events.assign(parent=[None, "1"])).acts))[
            "latency"
        ]
        .isna()
        .item()
    )


def test_prediction_handles_a_fold_with_one_training_act():
    scores, _ = score_prediction(
        build_data(build_trials({"Rex": [1, 0] * 20, "Bob": [0]})).acts, folds=5, seed=1
    )
    assert scores.groupby("fold")["acts"].first().tolist() == [60, 1]


def test_one_trainer_does_not_join_dogs_that_each_meet_both_conditions():
    events = simulate_dog_events(1, dogs=6, sessions=2)
    events["animal"] = events["animal"].str.replace("trainer.*", "trainer", regex=True)
    metadata = compute_differences(events.assign(day=events["session"].str[-1]), compare="day")[1]
    assert (metadata.unit_counts, metadata.paired_count) == ({"1": 6, "2": 6}, 6)
