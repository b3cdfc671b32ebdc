"""Observed time, separate recordings, reduced forests, and intervals that agree with p-values."""

import numpy as np
import pandas as pd
import pytest

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.inference import null_models
from ethomine.analyses.interactions.inference.group_comparison import compare_subtrees
from ethomine.analyses.interactions.inference.pipeline import mine_patterns
from ethomine.analyses.interactions.mining.bitsets import count_itemsets
from ethomine.analyses.interactions.mining.whole_trees import deduplicate_trees
from ethomine.analyses.interactions.report.findings import add_placeholder_cautions
from ethomine.analyses.interactions.responses import design
from ethomine.analyses.interactions.responses.acts import Acts
from ethomine.analyses.interactions.responses.probabilities import tabulate_acts, tabulate_responses
from ethomine.analyses.interactions.responses.trends import estimate_trends
from ethomine.analyses.interactions.trees.construction import build_trees
from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators import dogs
from ethomine.intervals.coverage import AnimalSpan, TimeSpan
from ethomine.report.section import Section
from ethomine.storage.clean_metadata import CleanMetadata

COLUMNS = ["session", "time", "animal", "behaviour"]
TRIALS = [("s", 0.0, "a", "sit"), ("s", 1.0, "b", "sits"), ("s", 20.0, "a", "sit")]


def create_config(**keys):
    return Interactions(method="interactions", data="d", permutations=39, **keys)


def summarise_acts(rows, **coverage):
    trees = build_trees(pd.DataFrame(rows, columns=COLUMNS), create_config(gap="3 s"))
    return tabulate_acts(Acts(trees, CleanMetadata(kind="events", **coverage))).set_index("act")


@pytest.mark.parametrize(("end", "unseen_count"), [(None, 0), (22, 1), (23, 0)])
def test_a_last_act_is_unanswered_only_if_its_whole_gap_was_observed(end, unseen_count):
    periods = [TimeSpan(session="s", start=0, end=end)] if end else []
    acts = summarise_acts(TRIALS, observation_periods=periods)
    assert acts.loc["sit", "unseen"] == unseen_count
    assert acts.loc["sit", "per_hour"] == pytest.approx(2 * 3600 / (end or np.nan), nan_ok=True)


def test_rates_count_empty_sessions_and_omit_those_of_unknown_length():
    periods = [TimeSpan(session=session, start=0, end=1800) for session in ("s", "empty")]
    rows = [*TRIALS, ("unknown", 0.0, "a", "sit")]
    assert summarise_acts(rows, observation_periods=periods).loc["sit", "per_hour"] == 2


def test_an_animal_s_rate_comes_from_its_own_watches():
    own = [AnimalSpan(session="s", animal="a", start=0, end=10)]
    periods = [TimeSpan(session="s", start=0, end=3600)]
    acts = summarise_acts(TRIALS, observation_periods=periods, animal_periods=own)
    assert acts["per_hour"].to_dict() == pytest.approx({"sit": 360, "sits": 1})


def simulate_solo_tests(first_time):
    rows = [
        (f"m{mouse}", first_time * mouse + step * (7.1 + mouse), "xyz"[step % 3])
        for mouse in range(4)
        for step in range(9)
    ]
    return pd.DataFrame(rows, columns=["animal", "time", "behaviour"])


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (simulate_solo_tests(0), "tested alone"),
        (simulate_solo_tests(1).assign(arena_id=lambda rows: rows["animal"] < "m2"), "arena_id"),
    ],
)
def test_animals_that_were_timed_apart_are_not_linked(events, cause):
    with pytest.raises(EthomineError, match=cause):
        build_trees(events, create_config())
    assert build_trees(events, create_config(own_acts=True)).linking.own_acts
    assert not build_trees(events, create_config(link_by="timing")).linking.own_acts


def test_several_raters_of_one_animal_are_refused():
    events = simulate_solo_tests(1)
    assert len(build_trees(events.assign(rater=events["animal"]), create_config()).nodes) == 36
    with pytest.raises(EthomineError, match="rater: ann"):
        build_trees(pd.concat(events.assign(rater=r) for r in ("ann", "bob")), create_config())


@pytest.fixture(scope="module")
def training():
    events = dogs.simulate(3, dogs=10, sessions=4, commands=15)["events"]
    simultaneous = events.iloc[::7].assign(behaviour="wags")
    return pd.concat([events, simultaneous], ignore_index=True)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_reduced_forest_has_the_counts_of_the_whole_one(training, ordered):
    trees = build_trees(training, create_config(gap="8 s"))
    models = null_models.create_null_models(trees.turns, trees.turns.segment, trees.linking)
    for model in models.values():
        record, counts = model(np.random.default_rng(0)), []
        for forest in (record.turns.forest, record.reduce_forest(ordered=ordered)):
            distinct, keys = deduplicate_trees(forest, ordered=ordered)
            itemsets = count_itemsets(forest, 2, 3, np.empty(0, np.uint64), 10_000)[:2]
            pairs = (keys, distinct.weight), itemsets
            counts.append([dict(zip(*pair, strict=True)) for pair in pairs])
        assert counts[0] == counts[1]
        assert len(forest.label) < len(record.turns.label)


def test_both_ways_of_sorting_shifted_turns_agree(training, monkeypatch):
    trees, orders = build_trees(training, create_config()), []
    for limit in (0, 10**6):
        monkeypatch.setattr(null_models, "_MAX_RANKED_WINDOW", limit)
        model = null_models.create_shift_model(trees.turns, trees.linking)
        orders.append(model(np.random.default_rng(0)).source.tolist())
    assert orders[0] == orders[1] != sorted(orders[0])


@pytest.mark.parametrize("alpha", [0.05, 0.3])
def test_intervals_exclude_chance_exactly_when_significant(training, alpha):
    config = create_config(alpha=alpha, compare="training", replicate="dog")
    trees = build_trees(training, config)
    data, subtrees = (
        design.InteractionData(Acts(trees), training),
        mine_patterns(trees, config).subtrees,
    )
    assert (subtrees["support"] > subtrees["chance_limit"]).equals(subtrees["significant"])
    occasion = design.order_sessions(data, None)[0]
    trends = estimate_trends(data.acts, occasion, permutations=39, alpha=alpha, seed=1)[1]
    sample = design.assign_tree_groups(data, config)
    differences = compare_subtrees(trees, subtrees, *sample, config, ordered=False, seed=1)[0]
    for table in (trends, differences):
        assert ((table["low"] > 0) | (table["high"] < 0)).equals(table["significant"])
    assert differences["significant"].nunique() == subtrees["significant"].nunique() == 2


def test_a_response_that_may_be_a_placeholder_is_explained(tmp_path):
    events = pd.DataFrame({"time": [0.0, 9, 20], "behaviour": "x", "response": ["N/A", "y", "y"]})
    section = Section("a", "Interactions", tmp_path)
    add_placeholder_cautions(
        section, tabulate_responses(Acts(build_trees(events, create_config())))
    )
    (caution,) = section.content.cautions
    assert "“N/A”" in caution
    assert "1 of 3 acts" in caution
