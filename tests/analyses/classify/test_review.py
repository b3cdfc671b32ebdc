import json

import numpy as np
import pandas as pd
import pytest

from ethomine.analyses.classify.boris_export import write_boris_project
from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.evaluation.cross_validation import cross_validate
from ethomine.analyses.classify.evaluation.summary import merge_fold_results
from ethomine.analyses.classify.evaluation.window_search import score_window_lengths
from ethomine.analyses.classify.evaluation.window_selection import choose_window_length
from ethomine.analyses.classify.models.classifier import TrainingOptions, fit_classifier
from ethomine.analyses.classify.recording.planning import plan_training
from ethomine.analyses.classify.training import prepare_examples
from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.config.dataset import Dataset
from ethomine.core.errors import EthomineError
from ethomine.storage.clean_table import CleanTable

SPEEDS, BOUT_SECONDS = {"rest": 0.1, "walk": 3, "run": 30}, 20
COLUMNS = ["session", "animal", "time", "end", "behaviour"]


def simulate_bouts(sessions="s"):
    """Alternate rest and walking for 240 s, and then cycle through all three behaviours."""
    names = ["rest", "walk"] * 6 + [*SPEEDS] * 4
    rows = [
        (session, "a", BOUT_SECONDS * index, BOUT_SECONDS * (index + 1), name)
        for session in sessions
        for index, name in enumerate(names)
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"time": float, "end": float})


def simulate_tracks(bouts):
    rows = bouts.loc[bouts.index.repeat(BOUT_SECONDS)].drop(columns="end").reset_index(drop=True)
    steps = rows["behaviour"].map(SPEEDS) * np.random.default_rng(0).uniform(0.8, 1.2, len(rows))
    return rows.assign(time=rows["time"] + rows.index % BOUT_SECONDS, x=steps.cumsum(), y=0.0)


def select_clips(bouts):
    return bouts.assign(time=bouts["time"] + 4, end=bouts["end"] - 4, origin="review")


def build_config(**keys):
    defaults = {"labels": "seen", "windows": "2 s", "scales": [], "folds": 3}
    return Classify(method="classify", data="data", **defaults | keys)


def clean_events(directory, files):
    outputs = CleaningOutputs.from_directory(directory)
    inputs = find_inputs(Dataset(kind="events", files=files), directory)
    clean_dataset(inputs, outputs, directory / "stages")
    return CleanTable(outputs.clean)


def test_review_labels_train_the_model_and_are_not_scored(store_table):
    bouts, config, options = simulate_bouts(), build_config(), TrainingOptions(trees=5)
    tracks = store_table(simulate_tracks(bouts), kind="tracks")
    events = store_table(pd.concat([bouts[:12], select_clips(bouts[12:])]), kind="events")
    examples, folds = prepare_examples(*plan_training(tracks, events, config, None), config)
    choice = choose_window_length([score_window_lengths(examples.values(), folds, options)]).choice
    results = cross_validate(examples, folds, options, choice, ["xgboost"])
    tables = merge_fold_results([results], ["xgboost"], "xgboost")
    assert tables.scores.groupby("split")["seconds"].sum().tolist() == pytest.approx(
        [240, 240], abs=1
    )
    assert tables.held_out["end"].max() == 240
    assert tables.primary_scores["macro_f1"] > 0.85
    assert "run" in fit_classifier("xgboost", examples[2], options).behaviours


@pytest.mark.parametrize("block_by", ["time", "session", "replicate"])
def test_review_labels_train_every_fold_except_that_of_their_block(store_table, block_by):
    bouts, config = simulate_bouts("pqrst"), build_config(block_by=block_by, replicate="cage")
    animals = pd.DataFrame({"session": [*"pqrst"], "animal": "a", "cage": [*"ABCAD"]})
    is_first = bouts["session"].isin([*"pqr"]) & ~bouts["time"].isin([100, 120])
    tracks = store_table(simulate_tracks(bouts), kind="tracks")
    first, review = (
        store_table(rows, kind="events")
        for rows in (bouts[is_first], select_clips(bouts[~is_first]))
    )
    examples, folds = prepare_examples(
        *plan_training(tracks, first, config, None, review), config, animals
    )
    keys = examples[2].keys
    held_out_with = {"s": "p"} if block_by == "replicate" else {}
    for fold in range(3):
        train, test = folds.split_windows(examples[2], [fold])
        (session,) = keys.loc[test & keys["start"].between(10, 400), "session"].unique()
        assert not keys.loc[test, "is_review"].any()
        is_inside = keys["session"].replace(held_out_with) == session
        assert (train == ~is_inside)[keys["is_review"]].all()


def test_review_labels_are_no_rater_and_get_no_background(store_table, tmp_path):
    bouts, config = simulate_bouts("pq"), build_config(background="other")
    walking = bouts.query("session == 'p' and behaviour == 'walk'")
    pd.concat([walking.assign(rater=name) for name in "xy"]).to_csv(tmp_path / "a.csv", index=False)
    clips = select_clips(bouts.query("session == 'q'"))
    clips.to_csv(tmp_path / "b.csv", index=False)
    tracks = store_table(simulate_tracks(bouts), kind="tracks")
    labels = plan_training(tracks, clean_events(tmp_path, ["a.csv", "b.csv"]), config, None)[1]
    assert set(labels.by_rater["session"]) == {"p"}
    assert labels.metadata.raters == ["x", "y"]
    reviewed = labels.bouts.query("session == 'q'").sort_values("start")
    assert reviewed["is_review"].all()
    assert reviewed["start"].tolist() == clips["time"].tolist()


def test_first_labels_take_precedence_and_may_be_a_column(store_table):
    bouts, config = simulate_bouts(), build_config(labels={"column": "behaviour"})
    rows = simulate_tracks(bouts)
    rows["behaviour"] = rows["behaviour"].where(rows["time"] < 240)
    review = store_table(select_clips(bouts).assign(behaviour="run"), kind="events")
    planned = plan_training(store_table(rows, kind="tracks"), None, config, None, review)
    windows = prepare_examples(*planned, config)[0][2]
    is_run = windows.label_seconds[:, windows.behaviours.index("run")] > 0
    assert (is_run == (windows.keys["start"] >= 240)).all()
    assert (is_run == windows.keys["is_review"]).all()


def test_later_rounds_of_review_keep_the_window(store_table):
    bouts, config = simulate_bouts(), build_config(windows=None)
    tracks = store_table(simulate_tracks(bouts), kind="tracks")
    first_round, brief = bouts[:4], bouts[4:].assign(end=bouts["time"] + 2)
    for clips in (first_round, pd.concat([first_round, brief])):
        events = store_table(clips.assign(origin="review"), kind="events")
        examples, folds = prepare_examples(*plan_training(tracks, events, config, None), config)
        assert (list(examples), folds.fold_count) == ([2], 0)


def test_review_of_another_recording_is_refused_under_its_own_key(store_table):
    bouts = simulate_bouts()
    first, review = (store_table(bouts.assign(session=name), kind="events") for name in "st")
    tracks = store_table(simulate_tracks(bouts), kind="tracks")
    with pytest.raises(EthomineError, match="sessions") as caught:
        plan_training(tracks, first, build_config(), None, review)
    assert caught.value.problems[0].key == "review"


def test_a_boris_project_reads_back_as_the_predictions(tmp_path):
    events = simulate_bouts(["p", "=1+1"]).replace({"run": 'läuft, "schnell"', "a": "マウス"})
    write_boris_project(tmp_path / "predictions.boris", events, "UTC")
    assert (tmp_path / "predictions.boris").read_bytes().isascii()
    actual = clean_events(tmp_path, "predictions.boris").read(COLUMNS)
    assert sorted(actual.to_numpy().tolist()) == sorted(events.to_numpy().tolist())


def test_a_boris_observation_counts_dated_times_from_its_date(tmp_path):
    times = pd.to_datetime("2020-01-01 23:00:00.5Z") + pd.to_timedelta([0, 5, 9], unit="s")
    events = pd.DataFrame({"time": times[:2], "end": times[1:], "behaviour": "rest"})
    write_boris_project(tmp_path / "a.boris", events.assign(session="", animal=""), "+02:00")
    observation = json.loads((tmp_path / "a.boris").read_text())["observations"]["predictions"]
    assert observation["date"] == "2020-01-02T01:00:00"
    assert observation["events"] == [[0.5, "", "rest", "", ""], [9.5, "", "rest", "", ""]]


@pytest.mark.slow
def test_a_study_with_only_review_labels_has_a_model_and_no_score(cli, tmp_path):
    bouts = simulate_bouts()
    simulate_tracks(bouts).drop(columns="behaviour").to_csv(tmp_path / "tracks.csv", index=False)
    select_clips(bouts[12:]).to_csv(tmp_path / "answers.csv", index=False)
    bouts[:12].to_csv(tmp_path / "first.csv", index=False)
    (tmp_path / "study.yaml").write_text(
        """
data:
  tracks: {kind: tracks, files: tracks.csv, max_speed: none}
  answers: {kind: events, files: answers.csv}
  first: {kind: events, files: first.csv}
analyses:
  alone: {method: classify, data: tracks, labels: answers}
  both: {method: classify, data: tracks, labels: first, review: answers, folds: 3}
"""
    )
    cli("run", tmp_path / "study.yaml", "--cores", 1)
    alone, both = (tmp_path / "results" / name for name in ("alone", "both"))
    assert pd.read_parquet(alone / "scores.parquet").empty
    assert "There is no score" in (alone / "section.json").read_text()
    assert "count in no score" in (both / "section.json").read_text()
    assert pd.read_parquet(both / "held_out.parquet")["end"].max() <= 241
    for results in (alone, both):
        budgets = pd.read_parquet(results / "budgets.parquet").set_index("behaviour")["seconds"]
        assert budgets.to_dict() == pytest.approx({"rest": 200, "walk": 200, "run": 80}, abs=25)
        labels, clips = (pd.read_parquet(results / f"{n}.parquet") for n in ("labels", "review"))
        for clip in clips.itertuples():
            assert not ((labels["start"] < clip.end) & (labels["end"] > clip.time)).any()
