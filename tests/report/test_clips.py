"""Clips hold what was recorded at their example's time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethomine.report.clips import ClipSource
from ethomine.report.ethogram import add_state_review
from ethomine.report.payloads import encode_payloads


def cut_clip(recording, time, end, animal="a", labels=None, **options):
    examples = pd.DataFrame({"session": "s", "animal": animal, "time": [time], "end": [end]})
    clip_set = ClipSource(recording, labels or {}).cut_clips(examples, {}, **options)
    return clip_set, clip_set.clips[0]


def decode_line(line, scale):
    deltas = np.array(line, float).reshape(-1, 2)
    return np.where(np.isnan(deltas), np.nan, np.nancumsum(deltas, axis=0)) * scale


def test_a_pose_keeps_its_positions_and_joins_neighbouring_points(write_clean_table):
    keys = [["s", "other"], ["a", "b"], np.arange(1500) / 25, ["nose", "tail", "neck"]]
    rows = pd.MultiIndex.from_product(keys, names=["session", "animal", "time", "point"]).to_frame()
    rows["x"] = 10 * rows["time"] + rows["point"].map({"nose": 0, "neck": -20, "tail": -60})
    rows["y"] = 50.0 * (rows["animal"] == "b") + 900 * (rows["session"] == "other")
    rows.loc[(rows["point"] == "tail") & (rows["time"] > 21), "x"] = np.nan
    recording = write_clean_table(rows.reset_index(drop=True), length_unit="px")
    clip_set, clip = cut_clip(recording, 20.0, 22.0, "b")
    assert sorted(map(sorted, clip_set.bones)) == [[0, 2], [1, 2]]
    assert (clip["start"], clip["duration"]) == (19, 4)
    focal, other = clip["bodies"]
    times, (nose, tail, _) = np.array(focal["times"]), focal["lines"]
    expected = np.column_stack([10 * times, 0 * times])
    assert (focal["name"], len(times)) == ("b", 101)
    assert decode_line(nose, clip["scale"]) == pytest.approx(expected, abs=0.1)
    assert decode_line(other["lines"][0], clip["scale"]) == pytest.approx(
        expected - [0, 50], abs=0.1
    )
    assert (np.isnan(decode_line(tail, 1)[:, 0]) == (times > 2)).all()
    assert cut_clip(recording, 10.0, 50.0)[1]["duration"] == 15
    assert cut_clip(recording, 10.0, 50.0, truncate=False)[1]["duration"] == 60


def test_a_path_is_in_metres_across_the_antimeridian(write_clean_table):
    time = pd.date_range("2020-01-01", periods=21, freq="min", tz="UTC", unit="us")
    lon = (179.99 + np.arange(21) / 1000 + 180) % 360 - 180
    columns = {"session": "s", "animal": "a", "time": time, "lon": lon}
    recording = write_clean_table(columns | {"lat": 60 + np.arange(21) / 1000})
    clip_set, clip = cut_clip(recording, time[0], time[-1])
    assert (clip_set.unit, clip_set.timezone) == ("m", "UTC")
    last_point = decode_line(clip["bodies"][0]["lines"][0], clip["scale"])[-1]
    assert last_point == pytest.approx([1112, -2224], abs=4)


def test_a_thinned_trace_keeps_its_peak(write_clean_table):
    columns = {"session": "s", "animal": "a", "time": np.arange(5000) / 500, "mass": 3.0}
    recording = write_clean_table(columns | {"acc_x": 9.0 * (np.arange(5000) == 2501)})
    _, clip = cut_clip(recording, 2.0, 8.0)
    (trace,) = clip["traces"]
    assert (trace["name"], trace["high"], len(trace["values"]) <= 400) == ("acc_x", 9, True)
    assert clip["start"] + trace["times"][trace["values"].index(100)] == pytest.approx(5.002)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 60), st.integers(0, 40)), min_size=1),
    st.integers(5, 70),
)
def test_lanes_hold_exactly_the_overlapping_bouts(write_clean_table, bouts, time):
    rows = pd.DataFrame(bouts, columns=["animal", "time", "end"]).astype({"time": float})
    rows = rows.assign(session="s", end=rows["time"] + rows["end"], behaviour="x")
    _, clip = cut_clip(write_clean_table(rows, kind="events"), time, time + 4, labels={"L": rows})
    expected = {"L": []}
    for animal, start, length in sorted(bouts):
        if start <= time + 5 and start + length >= time - 1:
            mark = [start - time + 1, start + length - time + 1, "x", ""]
            for lane in [animal, *["L"] * (animal == "a")]:
                expected.setdefault(lane, []).append(mark)
    assert {lane["name"]: lane["marks"] for lane in clip["lanes"]} == expected


def test_reads_and_contacts_have_a_lane_for_each_reader_and_partner(write_clean_table):
    columns = {"session": "s", "animal": ["a", "a", "b", "c"], "time": [5.0, 6, 7, 8]}
    reads = write_clean_table(
        columns | {"reader": list("1234"), "duration": 0.5}, kind="detections"
    )
    lanes = cut_clip(reads, 5.0, 9.0)[1]["lanes"]
    assert {lane["name"]: lane["marks"] for lane in lanes} == {
        "1": [[1, 1.5, ""]],
        "2": [[2, 2.5, ""]],
    }
    contacts = write_clean_table(columns | {"partner": list("bdcd")}, kind="contacts")
    assert [lane["name"] for lane in cut_clip(contacts, 5.0, 9.0, "b")[1]["lanes"]] == ["a", "c"]


def test_an_event_names_its_partner_and_responses(write_clean_table):
    columns = {"session": "s", "animal": "a", "time": [5.0, 6], "behaviour": "chase"}
    columns |= {"partner": ["b", None], "response": [["flee", "squeak"], None]}
    (lane,) = cut_clip(write_clean_table(columns, kind="events"), 5.0, 6.0)[1]["lanes"]
    assert lane["marks"] == [[1, 1, "chase", " to b → flee, squeak"], [2, 2, "chase", ""]]


def test_states_are_offered_in_turn_and_the_last_are_dropped_first(section, write_clean_table):
    events = pd.DataFrame({"time": [0.0, 2, 4, 14, 18], "end": [2.0, 4, 14, 18, 30]})
    events = events.assign(session="s", animal="a", behaviour=["A1", "A1", "A1", "A2", "A0"])
    section.set_recording(write_clean_table(events, kind="events"))
    add_state_review(section, events)
    review = section.content.blocks[-1]
    assert review.suggestions == ["A1", "A2", "A1", "A1"]
    assert [(clip["time"], clip["end"]) for clip in review.clips.clips[:2]] == [(8, 10), (14, 18)]
    encode_payloads([review], 0)
    assert [bool(clip) for clip in review.clips.clips] == [True, False, False, False]
