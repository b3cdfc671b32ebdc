"""The general protocol: rare behaviours, background, raters, scale checks and error bounds."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import cohen_kappa_score, f1_score

from ethomine import network_features
from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.evaluation.bout_scores import count_matched_bouts
from ethomine.analyses.classify.evaluation.cross_validation import predict_held_out
from ethomine.analyses.classify.evaluation.uncertainty import (
    compute_f1_intervals,
    compute_share_errors,
)
from ethomine.analyses.classify.labels.raters import compare_raters
from ethomine.analyses.classify.models.classifier import TrainingOptions
from ethomine.analyses.classify.prediction import select_review_clips
from ethomine.analyses.classify.recording.planning import plan_recording
from ethomine.analyses.classify.validation import validate_inputs
from ethomine.core.errors import EthomineError


def simulate_track(seconds=100):
    x, y = np.random.default_rng(0).normal(size=(2, seconds)).cumsum(axis=1)
    return pd.DataFrame({"animal": "a", "time": np.arange(float(seconds)), "x": x, "y": y})


def build_events(*rows, **columns):
    events = pd.DataFrame(rows, columns=["time", "end", "behaviour"])
    return events.astype({"time": float, "end": float}).assign(animal="a", **columns)


def list_bouts(labels):
    return labels.observed.sort_values("start")[["start", "end", "behaviour"]].values.tolist()


@pytest.mark.parametrize(("last", "before", "after"), [(80, [[0, 10]], [[85, 100]]), (30, [], [])])
def test_background_fills_the_scored_time(plan_labelled_recording, last, before, after):
    events = build_events((10, 20, "freeze"), (last, last + 5, "freeze"))
    labels = plan_labelled_recording(simulate_track(), events, background="other")[1]
    background = [bout[:2] for bout in list_bouts(labels) if bout[2] == "other"]
    assert background == [*before, [20, last], *after]


def test_check_asks_for_background_if_one_behaviour_was_scored(store_table):
    tables = {
        "data": store_table(simulate_track()),
        "labels": store_table(build_events((1, 9, "x"))),
    }
    with pytest.raises(EthomineError, match="background: other"):
        validate_inputs(Classify(method="classify", data="d", labels="l"), tables, None, None)


def test_raters_vote_and_are_compared_with_the_model(plan_labelled_recording):
    spans = {"p": (10, 70), "q": (20, 80), "r": (15, 95)}
    events = pd.concat(build_events((*span, "groom"), rater=name) for name, span in spans.items())
    labels = plan_labelled_recording(simulate_track(), events, background="other")[1]
    assert list_bouts(labels) == [[0, 15, "other"], [15, 80, "groom"], [80, 100, "other"]]
    held_out = labels.bouts.rename(columns={"behaviour": "predicted"})
    table = compare_raters(labels.by_rater, held_out).query("behaviour == 'groom'")
    assert len(table) == 4 * 3
    masks = {k: np.isin(range(100), range(*v)) for k, v in (spans | {"model": (15, 80)}).items()}
    for row in table.itertuples():
        pair = masks[row.rater], masks[row.other]
        assert (row.f1, row.kappa) == pytest.approx((f1_score(*pair), cohen_kappa_score(*pair)))


def test_a_brief_dive_is_found_in_the_dropout_that_it_causes(
    plan_labelled_recording, extract_labelled_windows
):
    track = simulate_track(2000)
    is_dive = (track["time"] % 100).between(50, 53)
    track = track.assign(act=np.where(is_dive, "dive", "fly"))
    track.loc[is_dive, ["x", "y"]] = np.nan
    windows = extract_labelled_windows(*plan_labelled_recording(track, "act"), 1, [3, 9])
    is_test = windows.keys["start"].to_numpy() >= 1000
    predicted, _ = predict_held_out("xgboost", windows, (~is_test, is_test), TrainingOptions())
    assert f1_score(is_dive[1000:], predicted == 0) > 0.9


@pytest.mark.parametrize("columns", [["x", "y"], ["acc_x", "acc_y", "acc_z"], ["depth"]])
def test_a_saved_spec_refuses_another_scale(plan_labelled_recording, store_table, columns):
    track = simulate_track().assign(acc_x=lambda t: t.x, acc_y=lambda t: t.y, depth=lambda t: t.x)
    track = track.assign(acc_z=lambda t: t.x + t.y, act=["p", "q"] * 50)
    spec = plan_labelled_recording(track, "act")[0].spec

    def plan_scaled(factor):
        return plan_recording(store_table(track.assign(**factor * track[columns])), spec)

    assert plan_scaled(2).spec == spec
    for factor in (9.81, 0.01):
        with pytest.raises(EthomineError, match=f"{columns[0]}.* on another scale"):
            plan_scaled(factor)


def test_bouts_are_matched_one_to_one_as_by_assignment():
    rng = np.random.default_rng(0)
    for _ in range(50):
        observed, predicted = (rng.exponential(size=n).cumsum().reshape(-1, 2) for n in (12, 16))
        is_near = (predicted[:, 0] <= observed[:, 1:] + 0.3) & (
            predicted[:, 1] >= observed[:, :1] - 0.3
        )
        expected = is_near[linear_sum_assignment(is_near, maximize=True)].sum()
        assert count_matched_bouts(observed, predicted, 0.3) == expected


def test_intervals_cover_the_true_f1_and_a_new_subjects_error():
    rng, probabilities = np.random.default_rng(0), np.array([0.8, 0.1, 0.02, 0.08])
    has_f1, has_error = [], []
    for _ in range(200):
        *folds, new = rng.multinomial(300, probabilities, 11).reshape(-1, 2, 2).astype(float)
        _, low, high = compute_f1_intervals(np.array(folds))[:, 1]
        has_f1.append(low < 0.16 / 0.28 < high)
        low, high = compute_share_errors(np.array(folds), is_by_time=False)[1]
        has_error.append(low < (new[0, 1] - new[1, 0]) / 300 < high)
    assert np.mean(has_f1) > 0.94
    assert 0.9 < np.mean(has_error) < 0.99


def test_review_samples_unlabelled_clips_by_their_expected_errors():
    events = build_events((0, 5, "p"), (5, 7, "q"), (9, 49, "p"), (50, 52, "p"))
    events = events.assign(session="", confidence=[0.1, 1, 0.925, 0.5])
    labelled = pd.DataFrame({"session": [""], "animal": "a", "start": 0.0, "end": 5.0})
    rng, long_bout_count = np.random.default_rng(0), 0
    for _ in range(200):
        first, rare, last = select_review_clips(events, 1, labelled, rng)[["time", "end"]].values
        (start, end), brief = sorted([first.tolist(), last.tolist()])
        if start == 5:  # The confident bout was drawn first.
            continue
        assert (rare.tolist(), brief) == ([5, 7], [50, 52])
        assert 9 <= start == round(start) == end - 3 <= 46
        long_bout_count += first[0] < 50
    assert long_bout_count / 200 == pytest.approx(3 / (3 + 1), abs=0.08)


def test_network_features_aligns_pandas_arguments_by_label():
    adjacency = pd.DataFrame([[0, 1, 0], [1, 0, 2], [0, 2, 0]], list("abc"), list("abc"))
    mass = pd.Series([1.0, 10, 100], list("abc"))
    expected = network_features(adjacency.to_numpy(), mass.to_numpy())
    pd.testing.assert_frame_equal(network_features(adjacency[list("cab")], mass[::-1]), expected)
    with pytest.raises(EthomineError, match="index"):
        network_features(adjacency, mass.rename({"a": "z"}))
