from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

from ethomine.analyses.classify.evaluation.blocked_folds import build_blocked_folds
from ethomine.analyses.classify.evaluation.cross_validation import cross_validate
from ethomine.analyses.classify.evaluation.scores import (
    compute_confusion,
    compute_metrics,
    summarise_scores,
)
from ethomine.analyses.classify.evaluation.summary import FoldResults, merge_fold_results
from ethomine.analyses.classify.evaluation.window_search import score_window_lengths
from ethomine.analyses.classify.evaluation.window_selection import (
    WindowSearchScores,
    choose_window_length,
)
from ethomine.analyses.classify.features.partitions import FeaturePartitionPaths, write_partition
from ethomine.analyses.classify.features.windows import (
    read_candidates,
    read_examples,
    write_candidates,
)
from ethomine.analyses.classify.labels.examples import extract_examples
from ethomine.analyses.classify.labels.window_lengths import build_window_spec
from ethomine.analyses.classify.models.classifier import TrainingOptions
from ethomine.analyses.classify.schemas import WindowChoice
from ethomine.core.errors import EthomineError

FAST_OPTIONS = TrainingOptions(trees=10)


def evaluate_windows(windows, folds, options=FAST_OPTIONS, models=("xgboost",)):
    length = windows.keys["window"].iloc[0]
    choice = WindowChoice(window=length, fold_windows=[length] * folds.fold_count)
    fold_results = cross_validate({length: windows}, folds, options, choice, models=models)
    return merge_fold_results([fold_results], models, "xgboost")


def search_window_length(examples, folds, options):
    return choose_window_length([score_window_lengths(examples.values(), folds, options)])


def compute_accuracies(actual):
    return summarise_scores(actual.scores).set_index(["model", "network", "split"])["accuracy"]


@pytest.fixture(scope="module")
def windows(plan_labelled_recording, extract_labelled_windows, troop):
    return extract_labelled_windows(
        *plan_labelled_recording(troop["fixes"], troop["focal"]), 60, [3]
    )


def test_scores_equal_those_of_scikit_learn_on_each_instant():
    rng = np.random.default_rng(0)
    instants, predicted = rng.integers(3, size=(50, 7)), rng.integers(4, size=50)
    actual = compute_metrics(compute_confusion(np.eye(4)[instants].sum(axis=1), predicted))
    pairs = instants.ravel(), predicted.repeat(7)
    assert actual["accuracy"] == pytest.approx(accuracy_score(*pairs))
    assert actual["weighted_f1"] == pytest.approx(f1_score(*pairs, average="weighted"))
    assert actual["macro_f1"] == pytest.approx(f1_score(*pairs, average="macro", labels=[0, 1, 2]))


def test_only_the_network_distinguishes_social_activities(windows):
    folds = build_blocked_folds(windows, 4)
    actual = evaluate_windows(windows, folds, models=["majority", "xgboost"])
    accuracy = compute_accuracies(actual)
    assert accuracy["xgboost", True, "blocked"] > 0.85
    assert accuracy["xgboost", False, "blocked"] < 0.7
    assert accuracy["majority", True, "blocked"] < 0.35
    assert actual.primary_scores["accuracy"] == pytest.approx(
        actual.held_out["seconds_right"].sum() / actual.held_out["seconds"].sum()
    )
    totals = actual.confusion.groupby(["model", "network", "split"])["seconds"].sum()
    np.testing.assert_allclose(totals, 8 * 3 * 3600)
    assert not actual.held_out.duplicated(["animal", "start"]).any()


@pytest.mark.parametrize("job_count", [3, 14])
def test_tables_do_not_depend_on_the_number_of_jobs(
    plan_labelled_recording, troop, tmp_path, job_count
):
    recording, labels = plan_labelled_recording(
        troop["fixes"].query("animal < 'B04'"), troop["focal"]
    )
    examples = extract_examples(recording, labels, [120, 300], scales=[3])
    write_candidates(tmp_path / "candidates", examples.values())
    folds, options = build_blocked_folds(examples[300], 3), TrainingOptions(trees=2)
    models, paths = ["xgboost", "majority"], (tmp_path / "fits", tmp_path / "predictions")
    choice = WindowChoice(window=120, fold_windows=[120, 300, 120])
    search_scores, fold_results = [], []
    for job_index in reversed(range(job_count)):
        job = {"job_index": job_index, "job_count": job_count}
        candidates = read_candidates(tmp_path / "candidates")
        score_window_lengths(candidates, folds, options, **job).save(paths[0])
        search_scores.append(WindowSearchScores.load(paths[0]))
        for model in sorted(models):
            cross_validate(examples, folds, options, choice, models=[model], **job).save(*paths)
            fold_results.append(FoldResults.load(*paths))
    single_job = cross_validate(examples, folds, options, choice, models=models)
    for serial, parallel in (
        (search_window_length(examples, folds, options), choose_window_length(search_scores)),
        (
            merge_fold_results([single_job], models, "xgboost"),
            merge_fold_results(fold_results, models, "xgboost"),
        ),
    ):
        for name, expected in serial._asdict().items():
            if isinstance(expected, pd.DataFrame):
                pd.testing.assert_frame_equal(getattr(parallel, name), expected, check_exact=True)
            else:
                assert getattr(parallel, name) == expected


def test_threads_extract_the_same_labelled_windows(plan_labelled_recording, troop, monkeypatch):
    monkeypatch.setattr("ethomine.analyses.classify.recording.chunks.VALUES_PER_CHUNK", 100_000)
    recording, labels = plan_labelled_recording(troop["fixes"], troop["truth"])
    assert len(recording.chunks) > 1
    first, second = (extract_examples(recording, labels, [300], threads=n)[300] for n in (1, 2))
    pd.testing.assert_frame_equal(first.keys, second.keys)
    np.testing.assert_array_equal(first.values, second.values)


def test_random_labels_in_long_bouts_score_chance_when_blocked(
    plan_labelled_recording, extract_labelled_windows, troop
):
    results = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        truth = troop["truth"].query("animal < 'B05'")
        bout = truth.groupby("animal").cumcount() // 15
        noise = truth.assign(behaviour=rng.permutation(list("xy") * 12)[bout])
        windows = extract_labelled_windows(
            *plan_labelled_recording(troop["fixes"].query("animal < 'B05'"), noise), 60, [9]
        )
        results.append(
            compute_accuracies(evaluate_windows(windows, build_blocked_folds(windows, 5)))
        )
    mean = pd.concat(results, axis=1).mean(axis=1).sort_index()["xgboost", True]
    assert mean["shuffled"] > 0.75
    assert 0.38 < mean["blocked"] < 0.56


def test_a_replicate_of_single_animals_does_not_leak_simultaneous_labels(
    plan_labelled_recording, extract_labelled_windows, troop
):
    truth = troop["truth"].query("time.dt.day == 1")
    bout = truth.groupby("animal").cumcount() // 10
    noise = truth.assign(behaviour=np.random.default_rng(0).permutation(list("xy") * 9)[bout])
    windows = extract_labelled_windows(*plan_labelled_recording(troop["fixes"], noise), 60, [9])
    by_replicate, by_default = (
        build_blocked_folds(windows, 4, by, "animal") for by in ("replicate", None)
    )
    assert by_replicate.metadata.is_simultaneous
    assert not by_default.metadata.is_simultaneous
    assert (
        evaluate_windows(windows, by_replicate, TrainingOptions(trees=50)).primary_scores[
            "accuracy"
        ]
        > 0.6
    )
    assert (
        evaluate_windows(windows, by_default, TrainingOptions(trees=50)).primary_scores["accuracy"]
        < 0.55
    )


def test_each_window_length_keeps_the_scales_that_the_search_gave_it(
    plan_labelled_recording, troop, tmp_path
):
    recording, labels = plan_labelled_recording(
        troop["fixes"].query("animal < 'B03'"), troop["focal"]
    )
    window_specs = [build_window_spec(window, labels, None) for window in (60, 120)]
    assert [window_spec.scales for window_spec in window_specs] == [[3, 9], [3]]
    paths = FeaturePartitionPaths(*(tmp_path / name for name in FeaturePartitionPaths._fields))
    write_partition(recording, window_specs[0], paths, labels=labels, training_specs=window_specs)
    examples = read_examples([paths.examples])
    for length, expected in extract_examples(recording, labels, [60, 120], scales=None).items():
        assert examples[length].features == expected.features
        np.testing.assert_array_equal(examples[length].values, expected.values)
        np.testing.assert_array_equal(examples[length].label_seconds, expected.label_seconds)


def test_no_training_window_shares_a_bout_or_a_fix_with_a_tested_one(windows):
    folds = build_blocked_folds(windows, 10)
    assert (
        pd.Series(folds.assign_folds(windows)).groupby(windows.keys["start"]).nunique() == 1
    ).all()
    for fold in range(10):
        train, test = (windows.keys[rows] for rows in folds.split_windows(windows, [fold]))
        assert len(train) > 0.7 * len(windows)
        assert (
            np.abs(np.subtract.outer(train["number"].unique(), test["number"].unique())).min() > 2
        )
        assert train.merge(test, on=["animal", "bout_start"]).empty


def test_a_folds_window_is_chosen_without_its_labels(plan_labelled_recording, troop):
    examples = extract_examples(*plan_labelled_recording(troop["fixes"], troop["focal"]), [60, 600])
    folds = build_blocked_folds(examples[600], 3)
    search = search_window_length(examples, folds, TrainingOptions(trees=4))
    assert (search.choice.window, search.choice.fold_windows) == (60, [60] * 3)
    assert search.resolution["seconds"].nunique() == 1

    # Fold 0 now strongly favours the long window, which may affect only the other folds' choice.
    def corrupt_labels(windows):
        seconds, rows = windows.label_seconds.copy(), folds.assign_folds(windows) == 0
        seconds[rows] = 100 * np.roll(seconds[rows], int(windows is examples[60]), axis=1)
        return replace(windows, label_seconds=seconds)

    corrupted = search_window_length(
        {k: corrupt_labels(v) for k, v in examples.items()}, folds, TrainingOptions(trees=4)
    )
    assert corrupted.choice.fold_windows == [60, 600, 600]
    assert corrupted.choice.window == 60, "a gain in one fold of three is not a clear gain"


def test_sessions_and_replicates_are_held_out_whole(windows):
    keys = windows.keys.assign(session=windows.keys["animal"].str[-1])
    by_session = replace(windows, keys=keys)
    assert (
        build_blocked_folds(by_session, 10).metadata.block_by,
        build_blocked_folds(by_session, 10).fold_count,
    ) == ("session", 8)
    animals = keys[["session", "animal"]].drop_duplicates().assign(Cage=list("ppqqrrss"))
    folds = build_blocked_folds(by_session, 10, replicate="cage", animals=animals)
    assigned = keys.assign(fold=folds.assign_folds(by_session)).merge(animals)
    assert assigned.groupby("Cage")["fold"].nunique().tolist() == [1] * folds.fold_count == [1] * 4


def test_animals_with_one_label_each_are_held_out_whole(windows):
    classes = windows.keys["animal"].str[-1].astype(int) % 2
    assert (
        build_blocked_folds(
            replace(windows, label_seconds=np.eye(5)[classes]), 10
        ).metadata.block_by
        == "animal"
    )


def test_too_few_blocks_name_their_cause(
    windows, plan_labelled_recording, extract_labelled_windows, troop
):
    with pytest.raises(EthomineError, match=r"Too few blocks.*1 by session.*block_by: time"):
        build_blocked_folds(windows, 10, block_by="session")
    two_windows = windows.select_rows(
        (windows.keys["number"] < windows.keys["number"].min() + 2).to_numpy()
    )
    with pytest.raises(EthomineError, match=r"Too few blocks.*2 of the longest window \(1 min\)"):
        build_blocked_folds(two_windows, 10, block_by="time")
    focal = troop["focal"]
    two_bouts = focal.assign(behaviour=np.where(focal["time"].dt.hour < 5, "early", "late"))
    with pytest.raises(EthomineError, match=r"Too few blocks.*several bouts of each"):
        build_blocked_folds(
            extract_labelled_windows(*plan_labelled_recording(troop["fixes"], two_bouts), 60), 10
        )


def test_the_search_scores_the_scales_that_the_model_will_have(plan_labelled_recording):
    """A faint signal needs a long window, unless a short one is given its context."""
    rng = np.random.default_rng(0)
    active = rng.random(120).repeat(rng.integers(40, 90, 120)) < 0.5
    rows = pd.DataFrame({"animal": "a", "time": np.arange(len(active), dtype=float)})
    rows = rows.assign(sway=0.7 * active + rng.normal(size=len(rows)), act=active.astype(str))
    recording, labels = plan_labelled_recording(rows, "act")
    shortest = []
    for scales in ([], [3, 9]):
        examples = extract_examples(recording, labels, [3, 27], scales=scales)
        search = search_window_length(examples, build_blocked_folds(examples[27], 5), FAST_OPTIONS)
        shortest.append(search.resolution["accuracy"].iloc[0])
        assert search.preferences.query("best")["window"].tolist() == [27, 27]
    assert shortest[1] > shortest[0] + 0.05
