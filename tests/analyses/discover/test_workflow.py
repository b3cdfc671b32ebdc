"""The report section, and end-to-end runs of the workflow."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.report.section import fill_section
from ethomine.datasets.simulators import colony
from ethomine.report.section import Section

CONFIG_DIRECTORY = Path(__file__).parents[3] / "config"


def test_the_section_states_what_was_found(colony_outputs, tmp_path):
    section = Section("tasks", "Discover", tmp_path)
    fill_section(
        section, colony_outputs.directory, Discover(method="discover", data="x", labels="seen")
    )
    first, agreement = section.content.findings
    assert first.text.startswith("7 activities were found in 96 animal-hours of 24 animals.")
    assert "In 3 resamples" in first.caveat
    assert "adjusted Rand index of 0." in agreement.text
    assert {"ethogram", "course", "map", "transitions"} <= {
        path.stem for path in tmp_path.glob("*.svg")
    }


@pytest.mark.slow
def test_a_study_finds_names_and_reuses_activities(cli, tmp_path):
    def run_study(directory, seed, activities, target, **keys):
        directory.mkdir(exist_ok=True)
        if not (directory / "reads.csv").exists():
            for name, rows in colony.simulate(seed, workers=10, activities=activities).items():
                rows.to_csv(directory / f"{name}.csv", index=False)
        ants = {"kind": "detections", "files": "reads.csv", "animals": "animals.csv"}
        tasks = {"method": "discover", "data": "ants", **keys}
        study = {"data": {"ants": ants | {"layout": colony.LAYOUT}}, "analyses": {"tasks": tasks}}
        (directory / "study.yaml").write_text(yaml.safe_dump(study))
        cli("run", directory / "study.yaml", "--cores", "1", "--", f"tasks/{target}")
        return directory / "results" / "tasks"

    known_activities = ["resting", "transport", "foraging"]
    first = run_study(tmp_path / "first", 1, known_activities, "events.parquet", window="10 min")
    model_mtime = (first / "model.npz").stat().st_mtime_ns
    run_study(
        tmp_path / "first",
        1,
        known_activities,
        "events.parquet",
        window="10 min",
        names={"A1": "<b>busy</b>"},
    )
    assert (first / "model.npz").stat().st_mtime_ns == model_mtime
    events = pd.read_parquet(first / "events.parquet")
    assert set(events["behaviour"]) - {"A0"} == {"<b>busy</b>", "A2", "A3"}
    assert set(events["caste"]) == {"forager", "nurse"}

    later = run_study(
        tmp_path / "later",
        2,
        [*known_activities, "exploring"],
        "section.json",
        saved_model=str(first / "model.npz"),
    )
    assert 0.05 < pd.read_parquet(later / "windows.parquet")["novel"].mean() < 0.4
    findings = json.loads((later / "section.json").read_text())["findings"]
    assert "resembles nothing" in findings[-1]["text"]


def run_bundled_study(cli, name, directory):
    """Run a bundled study as far as its activities."""
    analysis = next(iter(yaml.safe_load((CONFIG_DIRECTORY / name).read_text("utf-8"))["analyses"]))
    cli(
        "run",
        CONFIG_DIRECTORY / name,
        "--out",
        directory,
        "--cores",
        "1",
        "--",
        f"{analysis}/budgets.parquet",
    )
    tables = ("activities", "budgets")
    return [pd.read_parquet(directory / analysis / f"{table}.parquet") for table in tables]


@pytest.mark.slow
@pytest.mark.parametrize("study", ["ecohab_mice.yaml", "intellicage_mice.yaml"])
def test_every_mouse_is_busier_in_the_dark(cli, real_data, tmp_path, study):
    activities, budgets = run_bundled_study(cli, study, tmp_path)
    busy = activities.loc[activities["description"].str.contains("many"), "activity"]
    shares = budgets[budgets["activity"].isin(busy)].pivot_table("share", "animal", "phase", "sum")
    assert (shares["dark"] > shares["light"]).all()
    assert shares["dark"].mean() > 2 * shares["light"].mean()
    named = activities[activities["activity"] != activities["code"]]
    for name, description in named[["activity", "description"]].values:
        assert ("many exits" if name == "roaming" else f"mostly cage {name[-1]}") in description


@pytest.mark.slow
def test_chickadees_are_at_one_feeder_or_absent(cli, real_data, tmp_path):
    activities, budgets = run_bundled_study(cli, "chickadees.yaml", tmp_path)
    assert activities["description"].str.startswith("mostly").sum() == 8  # One a feeder.
    assert budgets.groupby("animal")["seconds"].sum().max() < 0.15 * 41 * 86400


def test_cohorts_weeks_apart_have_separate_timeline_periods(run_discover, tmp_path):
    times = np.add.outer([0, 3e6], np.arange(0, 600, 5.0)).ravel()
    reads = pd.DataFrame({"animal": np.repeat(["a", "b"], 120), "time": times, "reader": "1"})
    outputs = run_discover(reads)
    assert outputs["timeline"].groupby("period")["animals"].median().to_dict() == {1: 1, 2: 1}
    section = Section("tasks", "Discover", tmp_path)
    fill_section(section, outputs.directory, Discover(method="discover", data="x"))
    assert section.content.findings[0].text.startswith("Only one activity was found")
    assert {path.stem for path in tmp_path.glob("*.svg")} == {"ethogram", "course", "map"}
