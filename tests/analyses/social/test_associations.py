"""Indices, following and displacement, on records small enough to compute by hand."""

import numpy as np
import pandas as pd
import pytest
from oracles.social_records import CAGES, DETECTIONS, analyse_rows, build_config, clean_rows

from ethomine.analyses.social.pipeline import analyse_social_structure
from ethomine.analyses.social.sources.reads import estimate_flock_gap
from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators import society
from ethomine.localization.stays import iter_stays


def get_pair(results, first="a", second="b", table="associations"):
    rows = results[table]
    [row] = rows[(rows.iloc[:, 1] == first) & (rows.iloc[:, 2] == second)].to_dict("records")
    return row


def test_proximity_counts_only_the_time_that_both_were_tracked():
    first = pd.DataFrame({"animal": "a", "seconds": range(100), "x": 0.0, "y": 0.0})
    second = first[:40].assign(animal="b", x=[1.0] * 10 + [5.0] * 30)
    keys = {"kind": "tracks", "max_speed": "none"}
    row = get_pair(analyse_rows(pd.concat([first, second]), keys, proximity=2))
    assert (row["index"], row["half_weight"]) == pytest.approx((10 / 40, 10 / 70), abs=0.013)


def test_contacts_that_both_animals_report_count_once():
    text = "session,time,animal,partner,duration\n1,0,a,b,10\n1,5,b,a,10\n1,90,a,c,10\n"
    row = get_pair(analyse_rows(text, {"kind": "contacts"}))
    assert (row["together"], row["index"]) == pytest.approx((15, 0.15), abs=1e-4)


def test_observed_groups_count_sampling_periods():
    scans = [["ab", "c"], ["a", "bc"], ["ac"], ["abc"], ["c"]]
    rows = [
        (time, animal, "field", group)
        for time, groups in enumerate(scans)
        for group, animals in enumerate(groups)
        for animal in animals
    ]
    frame = pd.DataFrame(rows, columns=["seconds", "animal", "location", "party"])
    row = get_pair(analyse_rows(frame, DETECTIONS, index="half_weight"))
    assert (row["simple_ratio"], row["index"]) == pytest.approx((2 / 4, 2 / 3.5))


def test_shared_behaviour_and_acts_on_a_partner():
    text = "session,start,end,animal,behaviour\n1,0,60,a,rest\n1,60,100,a,feed\n"
    text += "1,0,62,b,rest\n1,62,100,b,feed\n"
    results = analyse_rows(text, {"kind": "events"})
    assert get_pair(results)["index"] == pytest.approx(0.98, abs=1e-4)
    assert get_pair(results, table="following")["count"] == 1
    text = "start,end,actor,behaviour,recipient\n0,20,a,groom,b\n50,100,b,chase,a\n"
    results = analyse_rows(text, {"kind": "events"}, together="groom")
    assert get_pair(results)["index"] == pytest.approx(0.2, abs=1e-4)
    assert get_pair(results, "b", "a", "wins")["count"] == 1


def test_sociability_matches_sampling_the_stays(tmp_path):
    table, animals = clean_rows(tmp_path, society.simulate_cages(1, 3, days=0.99), **CAGES)
    row = get_pair(analyse_social_structure(table, animals, build_config(), 1), "a01", "a02")
    stays = [own for _, own in iter_stays(table)][:2]
    times = np.arange(
        max(own["start"].min() for own in stays), min(own["end"].max() for own in stays)
    )
    first, second = (
        own["place"].to_numpy()[own["start"].searchsorted(times, "right") - 1] for own in stays
    )
    expected = sum(
        np.mean((first == cage) & (second == cage))
        - np.mean(first == cage) * np.mean(second == cage)
        for cage in (f"cage {number}" for number in (1, 2, 3, 4))
    )
    assert row["sociability"] == pytest.approx(expected, abs=0.002)
    assert row["index"] == pytest.approx(np.mean(first == second), abs=0.002)


def test_the_flock_gap_separates_two_time_scales():
    rng = np.random.default_rng(1)
    gaps = np.concatenate([rng.exponential(10, 9000), rng.exponential(1000, 1000)])
    assert estimate_flock_gap(gaps) == pytest.approx(np.log(900) / 0.099, rel=0.1)
    assert estimate_flock_gap(np.empty(0)) == estimate_flock_gap(np.ones(5)) == 10


def test_displacements_at_a_feeder_give_ranks():
    rng = np.random.default_rng(1)
    rows = []
    for time in rng.choice(3 * 1440, 150, replace=False) * 60:
        winner, loser = sorted(rng.choice(list("abc"), 2, replace=False))
        rows += [(time, loser, 20), (time + 21, winner, 15)]
    frame = pd.DataFrame(rows, columns=["seconds", "animal", "duration"]).assign(reader="feeder")
    results = analyse_rows(frame, DETECTIONS)
    assert results["displacements"]["count"].sum() == 150
    assert get_pair(results, "c", "a", "displacements")["p_value"] < 0.01
    assert results["individuals"]["rank"].tolist() == [1, 2, 3]


def test_backing_out_of_a_tunnel_is_a_displacement():
    # a02 walks the ring. In tunnel 1 it meets a01, which backs out into cage 2 ahead of it.
    rng = np.random.default_rng(1)
    rows = []
    for time in np.cumsum(rng.uniform(600, 1200, 40)):
        rows += [
            (time + 100 * (index // 2) + 5 * (index % 2), "a02", index + 1) for index in range(8)
        ]
        rows += [(time + 1, "a01", 2), (time + 4, "a01", 2)]
        rows += [
            (time + delay, "a01", reader)
            for delay, reader in ((200, 3), (202, 4), (300, 4), (302, 3))
        ]
    results = analyse_rows(pd.DataFrame(rows, columns=["seconds", "animal", "reader"]), CAGES)
    row = get_pair(results, "a01", "a02", "displacements")
    assert (row["count"], row["reverse_count"]) == (pytest.approx(40, abs=1), 0)


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("animal,seconds,x,y\na,0,0,0\na,1,1,1\n", "tracks", "has two animals"),
        ("animal,seconds,x,y\na,0,0,0\na,1,1,1\nb,8,0,0\nb,9,1,1\n", "tracks", "has two animals"),
        ("animal,seconds,depth\na,0,0\na,1,1\n", "tracks", "no positions"),
        ("animal,seconds,behaviour\na,0,bark\nb,1,bark\n", "events", "no `partner`"),
    ],
)
def test_data_without_relations_is_refused(text, kind, message):
    with pytest.raises(EthomineError, match=message):
        analyse_rows(text, {"kind": kind})
