import json
import os
import re
import xml.etree.ElementTree as ET

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.features.pair_totals import merge_links
from ethomine.analyses.classify.features.partitions import FeaturePartitionPaths, write_partition
from ethomine.analyses.classify.features.windows import WindowSpec
from ethomine.analyses.classify.recording.planning import plan_recording
from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.config.dataset import Dataset
from ethomine.datasets.simulators.troop import simulate
from ethomine.storage.clean_table import CleanTable

TRAINING_STUDY = """
data:
  troop: {kind: tracks, files: fixes.csv, animals: animals.csv}
  seen: {kind: events, files: focal.csv}
analyses:
  activity:
    {method: classify, data: troop, labels: seen, windows: [60 s, 120 s], folds: 3, trees: 15}
"""
SAVED_MODEL_STUDY = """
data:
  troop: {kind: tracks, files: fixes.csv, animals: animals.csv}
analyses:
  activity: {method: classify, data: troop, saved_model: "%s"}
  sexes: {method: contrast, data: activity, compare: sex}
  follow: {method: interactions, data: activity, permutations: 19}
"""
SPECIAL_NAMES = {"B01": "<script>f(1)", "B02": "=1+1", "grooming": "a.b['c']"}


def run_study(cli, directory, tables, study):
    for name, rows in tables.items():
        rows.replace(SPECIAL_NAMES).to_csv(directory / f"{name}.csv", index=False)
    (directory / "study.yaml").write_text(study)
    cli("run", directory / "study.yaml", "--cores", 1)
    return directory / "results" / "activity"


def compute_accuracy(results, truth):
    events = pd.read_parquet(results / "events.parquet").sort_values("time")
    truth = truth.replace(SPECIAL_NAMES).astype({"time": events["time"].dtype}).sort_values("time")
    matched = pd.merge_asof(truth, events, on="time", by="animal")
    return (matched["behaviour_x"] == matched["behaviour_y"]).mean()


def read_findings(results):
    return json.loads((results / "section.json").read_text())["findings"]


def read_blocked_rows(results, name):
    rows = pd.read_parquet(results / f"{name}.parquet")
    return rows.query("model == 'xgboost' and network and split == 'blocked'")


@pytest.fixture(scope="module")
def results(cli, troop, tmp_path_factory):
    return run_study(cli, tmp_path_factory.mktemp("troop"), troop, TRAINING_STUDY)


def test_a_study_labels_the_unobserved_day(results, troop):
    assert compute_accuracy(results, troop["truth"].query("time.dt.day == 2")) > 0.9
    events = pd.read_parquet(results / "events.parquet")
    assert (events["end"] - events["time"]).sum() == pd.Timedelta(hours=8 * 6)
    assert events["confidence"].between(0.2, 1).all()
    assert set(events["sex"]) == {"female", "male"}


def test_the_public_tables_have_their_columns(results):
    scores = pd.read_parquet(results / "scores.parquet")
    assert scores.groupby(["model", "network", "split", "fold"]).ngroups == len(scores) == 24
    assert set(scores["split"]) == {"blocked", "shuffled"}
    assert scores[["accuracy", "weighted_f1"]].stack().between(0, 1).all()
    resolution = pd.read_parquet(results / "resolution.parquet").set_index("window")
    assert resolution[["accuracy", "weighted_f1"]].idxmax().tolist() == [60, 60]
    importance = pd.read_parquet(results / "importance.parquet")
    assert importance.loc[importance["social"], "importance"].sum() > 0.3


def test_the_headline_is_macro_f1_and_the_budgets_are_bounded(results):
    macro_f1 = read_blocked_rows(results, "behaviours")["f1"].mean()
    assert f"macro F1 of {macro_f1:.2f}" in read_findings(results)[0]["text"]
    budgets = pd.read_parquet(results / "budgets.parquet")
    assert budgets["share"].between(budgets["share_low"], budgets["share_high"]).all()
    assert (pd.read_parquet(results / "review.parquet")["time"].dt.day == 2).all()


def test_the_network_and_figures_keep_names_as_text(results):
    graph = nx.read_graphml(results / "network.graphml")
    assert len(graph) == 8
    assert (
        graph.degree(SPECIAL_NAMES["B01"], "weight")
        > graph.degree(SPECIAL_NAMES["B02"], "weight")
        > 0
    )
    assert (
        SPECIAL_NAMES["B01"] in ET.parse(results / "figures" / "network.svg").getroot().itertext()
    )
    assert SPECIAL_NAMES["B01"] not in (results.parent / "report.html").read_text()
    assert "network raised accuracy" in read_findings(results)[1]["text"]


def count_planned_jobs(cli, study):
    """Count the jobs of each rule in a dry run."""
    counts = re.findall(r"^(\w+) +(\d+)$", cli("run", study, "--dry-run"), re.MULTILINE)
    return {rule: int(count) for rule, count in counts}


def test_another_model_reruns_only_its_own_folds(cli, results):
    study = results.parents[1] / "study.yaml"
    study.write_text(TRAINING_STUDY.replace("trees:", "models: [majority, xgboost, crf], trees:"))
    jobs = count_planned_jobs(cli, study)
    assert jobs["cross_validate"] == jobs["evaluate_classifiers"] == 1
    assert not {"try_windows", "network_features", "fit_classifier", "predict"} & set(jobs)


def test_a_large_recording_is_partitioned_between_jobs(cli, troop, tmp_path):
    for name, rows in troop.items():
        rows.head().to_csv(tmp_path / f"{name}.csv", index=False)
    os.truncate(tmp_path / "fixes.csv", 250_000_000)
    (tmp_path / "study.yaml").write_text(TRAINING_STUDY.replace("folds: 3", "folds: 10"))
    jobs = count_planned_jobs(cli, tmp_path / "study.yaml")
    assert (jobs["try_windows"], jobs["network_features"], jobs["cross_validate"]) == (8, 4, 9)


@pytest.mark.slow
def test_a_saved_model_labels_another_troop_for_other_analyses_to_read(cli, results, tmp_path):
    other_troop = simulate(2, animals=12, days=1, step=10)
    applied = run_study(cli, tmp_path, other_troop, SAVED_MODEL_STUDY % (results / "model.npz"))
    assert compute_accuracy(applied, other_troop["truth"]) > 0.9
    assert "accuracy on this data is unknown" in read_findings(applied)[0]["caveat"]
    assert any(
        "co-feeding" in finding["text"] for finding in read_findings(applied.parent / "sexes")
    )
    assert read_findings(applied.parent / "follow")


@pytest.mark.slow
def test_deepconvlstm_runs_from_files_to_events(cli, tmp_path):
    pytest.importorskip("jax")
    small = simulate(1, animals=2, days=1, hours=2)
    single_animal = {name: rows[rows["animal"] == "B02"] for name, rows in small.items()}
    for name in ("focal", "truth"):
        single_animal[name] = single_animal[name].replace(
            {"grooming": "resting", "co-feeding": "foraging"}
        )
    study = TRAINING_STUDY.replace("trees: 15", "models: deepconvlstm, epochs: 10")
    results = run_study(cli, tmp_path, single_animal, study)
    assert compute_accuracy(results, single_animal["truth"]) > 0.75
    assert not pd.read_parquet(results / "scores.parquet")["network"].any()


def test_mpala_baboons_spend_the_known_time_within_two_metres(real_data, tmp_path):
    dataset = Dataset(kind="tracks", files="mpala_baboons/baboons.rda")
    clean_dataset(
        find_inputs(dataset, real_data),
        outputs := CleaningOutputs.from_directory(tmp_path),
        tmp_path / "scratch",
    )
    recording = plan_recording(
        CleanTable(outputs.clean), Classify(method="classify", data="d", labels="l")
    )
    write_partition(
        recording,
        WindowSpec(60),
        paths := FeaturePartitionPaths(
            *(tmp_path / name for name in FeaturePartitionPaths._fields)
        ),
    )
    assert merge_links([paths.links], [paths.recorded])["seconds"].sum() == pytest.approx(
        7502, rel=0.005
    )


@pytest.mark.slow
def test_guinea_baboons_run_from_contacts(cli, real_data, tmp_path):
    cli("run", "guinea_baboons", "--out", tmp_path / "out")
    results = tmp_path / "out" / "activity"
    assert pd.read_parquet(results / "events.parquet")["animal"].nunique() == 13
    assert pd.read_parquet(results / "network.parquet")["seconds"].sum() == 63_095 * 20
    assert len(read_blocked_rows(results, "scores")) == 10


@pytest.mark.slow
def test_rodent_pairs_are_labelled_in_held_out_sessions(cli, real_data, tmp_path):
    cli("run", "rodent_pairs", "--out", tmp_path / "out")
    results = tmp_path / "out" / "behaviour"
    scores = read_blocked_rows(results, "scores")
    assert np.average(scores["accuracy"], weights=scores["seconds"]) >= 0.8
    assert read_blocked_rows(results, "behaviours")["f1"].mean() >= 0.79
    assert pd.read_parquet(results / "blocks.parquet")["session"].is_unique
    assert (
        read_blocked_rows(results, "behaviours").set_index("behaviour").at["aggression", "recall"]
        > 0.5
    )
