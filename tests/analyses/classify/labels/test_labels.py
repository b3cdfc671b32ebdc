import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.labels.examples import extract_examples
from ethomine.analyses.classify.labels.window_lengths import (
    build_window_spec,
    propose_window_lengths,
)
from ethomine.analyses.classify.schemas import LabelMetadata
from ethomine.core.errors import EthomineError


def simulate_pair(seconds=60):
    rows = pd.MultiIndex.from_product([["a", "b"], np.arange(float(seconds))])
    x, y = np.random.default_rng(0).normal(size=(2, len(rows)))
    return rows.to_frame(index=False, name=["animal", "time"]).assign(x=x, y=y)


def build_events(*rows):
    return pd.DataFrame(rows, columns=["animal", "time", "end", "behaviour"]).astype(
        {"time": float, "end": float}
    )


BOUTS = st.tuples(
    st.sampled_from(["a", "b", ""]), st.integers(-5, 60), st.integers(1, 20), st.sampled_from("xy?")
)


@settings(max_examples=10)
@given(st.lists(BOUTS, max_size=8))
def test_every_window_length_scores_the_same_instants(plan_labelled_recording, bouts):
    rows = [("a", 0, 9, "x"), ("b", 0, 9, "y"), *((a, t, t + n, b) for a, t, n, b in bouts)]
    tracks = simulate_pair().query("not (animal == 'a' and 20 <= time < 30)")
    expected = pd.DataFrame(0.0, ["a", "b"], ["x", "y"])
    for animal, time in tracks[["animal", "time"]].to_numpy():
        individual, group = (
            {b for a, t, e, b in rows if a == subject and t <= time < e} for subject in (animal, "")
        )
        if "?" not in (codes := individual or group):
            expected.loc[animal, sorted(codes)] += 1 / max(len(codes), 1)
    recording, labels = plan_labelled_recording(
        tracks, build_events(*rows), unobserved=["?"], max_gap="2.5 s"
    )
    if expected.any().all():
        for windows in extract_examples(recording, labels, [1, 2.5, 25]).values():
            actual = pd.DataFrame(windows.label_seconds).groupby(windows.keys["animal"]).sum()
            np.testing.assert_allclose(actual.reindex(["a", "b"], fill_value=0), expected)


def test_a_group_has_the_same_features_when_its_animals_are_swapped(
    plan_labelled_recording, extract_labelled_windows
):
    tracks, events = simulate_pair(), build_events(("", 0, 30, "calm"), ("", 30, 60, "fight"))
    swapped = tracks.assign(animal=tracks["animal"].map({"a": "b", "b": "a"}))
    first, second = (
        extract_labelled_windows(*plan_labelled_recording(rows, events), 5, [3])
        for rows in (tracks, swapped)
    )
    assert first.keys["animal"].tolist() == [""] * 12
    np.testing.assert_array_equal(first.values, second.values)


def test_a_column_of_numbers_labels_as_events_do_and_is_no_sensor(
    plan_labelled_recording, extract_labelled_windows
):
    tracks = simulate_pair().rename(columns={"x": "sway", "y": "heave"})
    tracks["act"] = np.select(
        [tracks.time < 20, tracks.time < 30, tracks.time >= 45], [1, 9, 6], np.nan
    )
    recording, labels = plan_labelled_recording(tracks, "act", unobserved=["9"])
    assert recording.spec.sensors == ["heave", "sway"]
    assert labels.behaviours == ["1", "6"]
    events = build_events(*((a, *bout) for a in "ab" for bout in [(0, 20, "1"), (45, 60, "6")]))
    expected = extract_labelled_windows(
        *plan_labelled_recording(tracks.drop(columns="act"), events), 10
    )
    np.testing.assert_array_equal(
        extract_labelled_windows(recording, labels, 10).label_seconds, expected.label_seconds
    )


def test_scan_samples_last_until_the_next_but_not_across_a_gap(plan_labelled_recording):
    scans = build_events(
        *(("a", t, None, b) for t, b in [(0, "x"), (5, "x"), (10, "y"), (50, "x")])
    )
    actual = plan_labelled_recording(simulate_pair(), scans)[1].bouts.sort_values("start")
    assert actual[["start", "end"]].to_numpy().tolist() == [[0, 10], [10, 15], [50, 55]]
    short_bouts = plan_labelled_recording(simulate_pair(), scans, label_duration="1 s")[1].bouts
    assert (short_bouts["end"] - short_bouts["start"]).tolist() == [1] * 4


def test_labels_find_animals_whose_ids_are_unique_within_a_session(plan_labelled_recording):
    tracks = pd.concat(
        simulate_pair().assign(session=s, animal=f"{s}/" + simulate_pair()["animal"]) for s in "12"
    )
    events = build_events(("a", 0, 20, "x"), ("a", 0, 20, "y")).assign(session=["1", "2"])
    assert plan_labelled_recording(tracks, events)[1].bouts["animal"].tolist() == ["1/a", "2/a"]


@pytest.mark.parametrize("subject", ["a", ""])
def test_a_duplicate_recording_is_excluded_from_training(plan_labelled_recording, subject):
    tracks = pd.concat(simulate_pair().assign(session=session) for session in "12")
    events = pd.concat(
        build_events((subject, 0, 9, "x"), (subject, 9, 20, "y")).assign(session=s) for s in "12"
    )
    animals = tracks[["session", "animal"]].drop_duplicates().assign(same_as=["", "", "a", "b"])
    assert plan_labelled_recording(tracks, events, animals=animals)[1].bouts[
        "session"
    ].tolist() == ["1", "1"]


def test_windows_are_derived_from_the_labels(plan_labelled_recording, troop):
    recording, labels = plan_labelled_recording(troop["fixes"], troop["focal"])
    assert propose_window_lengths(labels, recording.spec)[:2] == [60, 120]
    frames = build_events(*(("", n * 4.9, n * 4.9 + 4.0333, "xy"[n % 2]) for n in range(12)))
    recording, labels = plan_labelled_recording(simulate_pair(), frames, step="0.0333333333333 s")
    assert propose_window_lengths(labels, recording.spec) == pytest.approx([0.5, 1, 2])
    paper_spec = recording.spec.model_copy(update={"feature_set": "paper"})
    assert propose_window_lengths(labels, paper_spec) == pytest.approx([0.5, 1, 1.5, 2.5])


VALID_EVENTS = build_events(("a", 0, 20, "x"), ("a", 20, 40, "y"))
DATED_EVENTS = VALID_EVENTS.assign(
    **{k: pd.to_datetime(VALID_EVENTS[k], unit="s", utc=True) for k in ("time", "end")}
)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (
            VALID_EVENTS.assign(time=VALID_EVENTS.time + 3600, end=VALID_EVENTS.end + 3600),
            "3,600 s to 3,640 s.*`timezone`",
        ),
        (VALID_EVENTS.assign(animal="A1"), "name the animals A1, and the record has a, b"),
        (
            VALID_EVENTS.assign(session=["v1", "v2"]),
            "sessions are v1, v2, and the record's are unnamed",
        ),
        (DATED_EVENTS, "dates in the labels, but seconds from the start in the record"),
        (VALID_EVENTS.assign(behaviour="x"), "only one behaviour, 'x'"),
        (build_events(("a", 0, 20, "x"), ("a", 500, 600, "y")), "only one behaviour, 'x'"),
        (build_events(("a", 0, 20, "x"), ("b", 30, 35, "y")), "only one behaviour, 'x'"),
        (build_events(("b", 25, 30, "x"), ("b", 30, 35, "y")), "all fall in gaps"),
        (build_events(("a", 0, None, "x"), ("b", 0, None, "y")), "set `label_duration`"),
    ],
)
def test_unusable_labels_name_their_cause(plan_labelled_recording, labels, message):
    tracks = simulate_pair().query("not (animal == 'b' and 20 <= time < 40)")
    with pytest.raises(EthomineError, match=message):
        extract_examples(*plan_labelled_recording(tracks, labels), [5])


def test_windows_too_short_or_too_many_are_rejected(plan_labelled_recording):
    with pytest.raises(EthomineError, match=r"0\.5 s is shorter than the 1 s between records"):
        extract_examples(*plan_labelled_recording(simulate_pair(), VALID_EVENTS), [0.5])
    with pytest.raises(EthomineError, match="raise `max_windows`"):
        extract_examples(
            *plan_labelled_recording(simulate_pair(), VALID_EVENTS), [1], max_windows=39
        )


def test_time_out_of_sight_ends_a_scan_and_does_not_affect_the_others(plan_labelled_recording):
    scans = build_events(
        *(("a", t, None, b) for t, b in [(0, "x"), (10, "y"), (20, "x"), (30, "y")])
    )
    events = pd.concat([scans, build_events(("a", 14, 20, "?"))])
    actual = plan_labelled_recording(
        simulate_pair(), events, unobserved=["?"], label_duration="10 s"
    )[1].observed.sort_values("start")
    assert actual[["start", "end"]].to_numpy().tolist() == [[0, 10], [10, 14], [20, 30], [30, 40]]


def test_the_labels_under_another_name_are_no_sensor(plan_labelled_recording):
    tracks = simulate_pair().rename(columns={"x": "sway", "y": "heave"})
    tracks = tracks.assign(code=tracks.time // 10 % 2, second_label=tracks.time // 11 % 2)
    tracks["act"] = tracks["code"].map({0: "rest", 1: "walk"})
    assert plan_labelled_recording(tracks, "act")[0].spec.sensors == ["heave", "sway"]


def test_dated_labels_find_their_sessions_and_unknown_ids_are_recorded(plan_labelled_recording):
    def convert_to_dates(rows):
        times = rows.columns.intersection(["time", "end"])
        return rows.assign(**{k: pd.to_datetime(rows[k], unit="s", utc=True) for k in times})

    tracks = simulate_pair().assign(session=lambda rows: np.where(rows.time < 30, "am", "pm"))
    labels = plan_labelled_recording(
        convert_to_dates(tracks),
        convert_to_dates(build_events(("a", 0, 9, "x"), ("b", 40, 50, "y"), ("c", 0, 9, "x"))),
    )[1]
    assert labels.bouts[["session", "animal"]].to_numpy().tolist() == [["am", "a"], ["pm", "b"]]
    assert labels.metadata.unknown_animals == ["c"]
    events = build_events(("a", 0, 9, "x"), ("a", 9, 20, "y"), ("a", 40, 50, "y"))
    labels = plan_labelled_recording(tracks, events.assign(session=["am", "am", "PM"]))[1]
    assert labels.metadata.unknown_sessions == ["PM"]


def test_scales_fit_the_observed_time_and_not_the_gaps():
    start = np.array([0, 900, 30 * 86400, 30 * 86400 + 900])
    bouts = pd.DataFrame({"session": "", "behaviour": "x", "start": start, "end": start + 900})
    assert build_window_spec(60, LabelBouts(bouts, LabelMetadata()), None).scales == [3]
