"""Planted activities are recovered, and the summary tables are consistent."""

import numpy as np
import pandas as pd
import pytest
from analyses.discover.stage_runner import recover_colony, recover_shop

from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators import colony
from ethomine.intervals.bouts import compute_durations


def test_the_colonys_activities_are_found(tmp_path):
    result = recover_colony(41, tmp_path)
    assert result["activities"] == len(colony.ACTIVITIES)
    assert result["adjusted_rand"] >= 0.8
    assert result["transport_recall"] > 0.9


def test_the_shop_has_six_sectors(tmp_path):
    result = recover_shop(41, tmp_path)
    assert result["activities"] == 6
    assert result["adjusted_rand"] >= 0.8


@pytest.mark.parametrize("activity", ["resting", "patrolling", "transport"])
def test_one_behaviour_gives_one_activity(tmp_path, activity):
    assert recover_colony(42, tmp_path, workers=16, activities=[activity])["activities"] == 1


@pytest.mark.parametrize("count", [4, 9])
def test_a_count_of_activities_is_met(ants, run_colony, count):
    assert len(run_colony(ants["reads"], activities=count).model.centres) == count


def test_activities_are_described_in_plain_words(colony_outputs):
    descriptions = colony_outputs["activities"].set_index("activity")["description"]
    assert descriptions[colony_outputs.find_best_match("resting")["activity"]].startswith(
        "mostly old nest 3; few exits"
    )
    assert "many exits" in descriptions[colony_outputs.find_best_match("transport")["activity"]]


def test_the_tables_account_for_the_same_time(colony_outputs):
    total_seconds, events = colony_outputs["followed"]["seconds"].sum(), colony_outputs["events"]
    assert compute_durations(events["time"], events["end"]).sum() == pytest.approx(total_seconds)
    assert colony_outputs["budgets"]["seconds"].sum() == pytest.approx(total_seconds)
    assert colony_outputs["spots"]["seconds"].sum() == pytest.approx(total_seconds)
    assert colony_outputs["activities"]["share"].sum() == pytest.approx(1)
    assert colony_outputs["transitions"]["count"].sum() == len(events) - 24
    assert colony_outputs["timeline"].groupby("time")["animals"].sum().median() == pytest.approx(24)


def test_tunnels_are_cold_spots(colony_outputs):
    spots = colony_outputs["spots"].set_index("place")["spot"]
    assert set(spots[spots == "cold"].index.str[:6]) == {"tunnel"}
    assert spots["old nest 3"] == "hot"


def test_planted_activities_are_stable(colony_outputs):
    assert colony_outputs["stability"]["resample"].nunique() == 3
    assert colony_outputs["stability"]["adjusted_rand"].mean() > 0.9


def test_row_order_and_labels_change_nothing(colony_outputs, ants, run_colony):
    repeated = run_colony(ants["reads"].sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(repeated["windows"], colony_outputs["windows"])


def test_names_rename_and_join_activities(colony_outputs, ants, run_colony):
    model = str(colony_outputs.directory / "model.npz")
    renamed = run_colony(ants["reads"], saved_model=model, names={"a1": "=work", "A2": "=work"})
    assert set(renamed["events"]["behaviour"]) >= {"=work", "A3"}
    assert (renamed["windows"]["activity"] == "=work").equals(
        colony_outputs["windows"]["code"].isin(["A1", "A2"])
    )
    assert "'=work" in (renamed.directory / "budgets.csv").read_text()
    with pytest.raises(EthomineError, match="`names` has A99"):
        run_colony(ants["reads"], saved_model=model, names={"A99": "work"})


def test_point_observations_count_for_their_window(colony_outputs, ants, run_colony):
    bouts = ants["transport"]
    point_events = bouts.assign(time=bouts["time"] + (bouts["end"] - bouts["time"]) / 2).drop(
        columns="end"
    )
    outputs = run_colony(
        ants["reads"], saved_model=str(colony_outputs.directory / "model.npz"), labels=point_events
    )
    assert outputs["agreement"]["windows"].sum() == len(point_events)
    assert (
        outputs.find_best_match("transport")["activity"]
        == colony_outputs.find_best_match("transport")["activity"]
    )
    assert outputs.adjusted_rand is None


def test_labels_of_other_animals_are_rejected(ants, run_colony):
    with pytest.raises(EthomineError, match="None of the `labels`"):
        run_colony(ants["reads"][:3000], labels=ants["transport"].assign(animal="bee"))


def simulate_gait_tracks(rng, animals=6, bouts=12):
    """Yield tracks that switch between standing still, milling about and running straight."""
    for animal in range(animals):
        gaits = np.repeat(rng.integers(3, size=bouts), 150)
        heading = np.cumsum(rng.normal(0, np.array([2, 1, 0.05])[gaits]))
        steps = rng.gamma(6, np.array([0.01, 0.2, 1])[gaits]) * np.exp(1j * heading)
        position, time = np.cumsum(steps), np.arange(len(gaits), dtype=float)
        columns = {
            "time": time,
            "end": time + 1,
            "x": position.real,
            "y": position.imag,
            "behaviour": gaits,
        }
        yield pd.DataFrame({"animal": animal, **columns})


def test_tracks_give_their_gaits(run_discover):
    rows = pd.concat(simulate_gait_tracks(np.random.default_rng(0)))
    rows = rows[~rows["time"].between(500, 700)]
    outputs = run_discover(
        rows.drop(columns=["end", "behaviour"]), labels=rows.drop(columns=["x", "y"])
    )
    assert len(outputs.model.centres) == 3
    assert outputs.adjusted_rand > 0.85
    assert not outputs["windows"]["time"].between(501, 700).any()
    descriptions = outputs["activities"].set_index("activity")["description"]
    assert "high speed" in descriptions[outputs.find_best_match("2")["activity"]]
    assert outputs["spots"]["share"].sum() == pytest.approx(1)
