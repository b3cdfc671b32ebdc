"""The null models against enumeration, independent animals and planted relations."""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from oracles.social_records import SCENARIOS, analyse_rows, analyse_scenario, list_significant

from ethomine.analyses.social.inference.scores import compute_scores, find_max_scores
from ethomine.analyses.social.inference.segments import DAY, SegmentPlan, permute_segments
from ethomine.analyses.social.inference.swaps import permute_memberships
from ethomine.cooccurrence.timeline import build_timeline, sum_overlaps
from ethomine.datasets.simulators.society import FOLLOWER, LEADER, simulate_tracks

TRACKS = {"kind": "tracks", "max_speed": "none"}


def test_segment_moments_match_all_orders_of_the_days():
    rng = np.random.default_rng(1)
    place = rng.integers(3, size=(2, 4, 10))  # Animals × days × ticks.
    animal, time = np.divmod(np.arange(place.size), 40)
    stays = build_timeline(animal, place.ravel(), time, time + 1)
    plan = SegmentPlan(np.arange(0.0, 41, 10), np.zeros(4, int), np.arange(4), permutes_days=True)
    observed = build_timeline([0, 1], 0, [0, 0], [40, 40])
    null = permute_segments(
        stays, stays, observed, sum_overlaps, plan, animal_count=2, permutations=999, rng=rng
    )
    expected = np.array(
        [(place[0] == place[1, list(order)]).sum() for order in permutations(range(4))]
    )
    actual = null.observed.sum(), null.mean.sum(), null.variance.sum()
    assert actual == pytest.approx((expected[0], expected.mean(), expected.var()))
    assert set(null.totals.round()) == set(expected)


def test_swaps_are_uniform_over_the_tables_with_the_same_margins():
    groups = [(0, 1, 2), (0, 1), (0, 3), (2,)]
    margins = sorted(sum(groups, ()))
    tables = product(*(combinations(range(4), len(group)) for group in groups))
    tables = [table for table in tables if sorted(sum(table, ())) == margins]
    expected = [
        np.mean([sum({*pair} <= {*group} for group in table) for table in tables])
        for pair in combinations(range(4), 2)
    ]
    copies = 50  # Independent strata.
    group = np.repeat(np.arange(4 * copies), [*map(len, groups)] * copies)
    animal, stratum = np.tile(sum(groups, ()), copies), np.arange(4 * copies) // 4
    null = permute_memberships(
        animal, group, stratum, animal_count=4, permutations=19, rng=np.random.default_rng(1)
    )
    assert null.observed.sum(axis=0).tolist() == [100, 50, 50, 50, 0, 0]
    assert null.expected / copies == pytest.approx(expected, abs=0.03)


def test_the_maximum_score_is_exact():
    rng = np.random.default_rng(1)
    mean = rng.uniform(0.01, 9, (900, 1))
    values = rng.poisson(mean, (900, 5))
    expected = compute_scores(values, mean, mean).max(axis=0)
    assert find_max_scores(values, mean, mean) == pytest.approx(expected)
    assert find_max_scores(values[:, 0], mean[:, 0], mean[:, 0]) == pytest.approx(expected[0])


@pytest.mark.parametrize("name", SCENARIOS)
def test_only_the_planted_pair_and_follower_are_found(name):
    results = analyse_scenario(name, seed=1, planted=0.8, permutations=199)
    assert list_significant(results, "associations") == [(LEADER, FOLLOWER)]
    if len(results["following"]):
        assert list_significant(results, "following") == [(LEADER, FOLLOWER)]


@pytest.mark.slow
def test_independent_animals_are_rarely_related():
    studies = [
        analyse_scenario(name, seed, 0, permutations=99) for name in SCENARIOS for seed in range(8)
    ]
    is_false = [
        any(list_significant(each, table) for table in ("associations", "following"))
        for each in studies
    ]
    assert sum(is_false) <= 5  # The 93rd percentile at a rate of 5%.


def test_an_identical_daily_routine_is_no_association():
    rng = np.random.default_rng(1)
    time = np.arange(0, 4 * DAY, 600)
    routine = np.tile(rng.uniform(0, 1000, 144), 4)
    fixes = pd.concat(
        pd.DataFrame({"animal": name, "seconds": time, "x": rng.normal(routine, 3), "y": 0.0})
        for name in "ab"
    )
    [row] = analyse_rows(fixes, TRACKS, proximity=5)["associations"].to_dict("records")
    assert row["index"] > 0.7
    assert row["expected"] == pytest.approx(row["index"], abs=0.05)
    assert row["p_value"] > 0.05


def test_deployment_on_the_same_days_is_no_association():
    fixes = simulate_tracks(1, animals=4, days=8, planted=0)
    is_brief = fixes["animal"].isin([LEADER, FOLLOWER])
    fixes = fixes[~is_brief | (fixes["time"] < "2024-06-06")]
    pairs = analyse_rows(fixes, TRACKS, proximity=20, permutations=199)["associations"]
    assert pairs["expected"].tolist() == pytest.approx(pairs["index"].tolist(), rel=0.15)
    assert pairs["habit_p_value"].min() > 0.05


def test_a_shared_disturbance_makes_a_cohesive_group_without_preferred_pairs():
    rng = np.random.default_rng(1)
    time = np.arange(0, 4 * DAY, 600)
    is_sheltering = np.repeat(rng.random(len(time) // 6) < 0.3, 6)
    fixes = pd.concat(
        pd.DataFrame({"animal": name, "seconds": time, "y": 0.0}).assign(
            x=rng.normal(0, np.where(is_sheltering, 3, 30))
        )
        for name in "abcdefgh"
    )
    results = analyse_rows(fixes, TRACKS, proximity=5)
    assert results["groups"]["association_p_value"].item() < 0.01
    assert (results["associations"]["habit_p_value"] < 0.05).mean() > 0.5
    assert not list_significant(results, "associations")


def test_swaps_keep_each_animal_once_in_each_scan():
    # Only a and b attend the even scans, in separate groups, so they can never share one.
    rows = [
        (scan * 3600, animal, "field", party)
        for scan in range(20)
        for party, animal in enumerate("cd" if scan % 2 else "ab")
    ]
    rows += [(scan * 3600, "e", "field", scan % 4 // 2) for scan in range(1, 20, 2)]
    frame = pd.DataFrame(rows, columns=["seconds", "animal", "location", "party"])
    pairs = analyse_rows(frame, {"kind": "detections"}, permutations=19)["associations"]
    assert (pairs["expected"] > 0).tolist() == [False] * 7 + [True] * 3
