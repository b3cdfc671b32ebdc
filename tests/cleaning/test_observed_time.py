"""Observed time comes from what the recording states, whichever rows are kept."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_directory, clean_texts
from oracles.reader_samples import BORIS_PROJECT, select_rows

from ethomine.cleaning.observation_table import OUTSIDE_WATCHES
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.intervals.observation import ObservedTime


def clean_events(texts, **keys):
    return clean_texts(texts, kind="events", **keys)


def list_intervals(cleaned, session="", animal=None):
    """The observed intervals, or None if they are unknown."""
    observed = ObservedTime(cleaned.metadata, cleaned.animals)
    is_known = observed.is_known(session)
    return observed.compute_intervals(session, animal).tolist() if is_known else None


def sum_hours(cleaned, animal):
    return sum(end - start for start, end in list_intervals(cleaned, "", animal)) / 3600


def format_export(own_columns):
    header = [*own_columns, "Subject", "Behavior", "Behavior type", "Start (s)", "Stop (s)"]
    events = [("rear", "POINT", 20, 20), ("dig", "STATE", 40, 50)]
    rows = [("v", *own_columns.values(), "m", *event) for event in events]
    return pd.DataFrame(rows, columns=["Observation id", *header]).to_csv(index=False)


@pytest.mark.parametrize(
    ("own_columns", "expected"),
    [
        ({"Coding duration": 30, "Media duration (s)": 600}, [[0, 600]]),
        ({"Media duration (s)": "100.000;200.000|250.000"}, [[0, 300]]),
        ({"Time offset (s)": 10, "Media duration (s)": 600}, [[10, 610]]),
        ({"Media file": "a.mp4", "Total length": 90}, [[0, 90]]),
        ({"Media file": "LIVE", "Total length": 50}, None),
        ({"Coding duration": 30, "Media duration (s)": "NA"}, None),
        ({"Coding duration": 300, "Media duration (s)": "NA"}, [[0, 300]]),
        ({"Media duration (s)": 30}, None),
    ],
)
def test_boris_states_the_length_of_its_media(own_columns, expected):
    cleaned = clean_events(format_export(own_columns), where={"behaviour": "rear"})
    assert list_intervals(cleaned, "v", "m") == expected
    assert not cleaned.rows.filter(regex="duration|length|offset|^_").size


def test_a_condition_on_time_shortens_the_observed_time():
    cleaned = clean_events(format_export({"Total length": 600}), where={"time": {"to": "30"}})
    assert list_intervals(cleaned, "v") == [[0, 30]]


@pytest.mark.parametrize("name", ["source", "Source", "fps", "total length", "Observation type"])
def test_a_boris_variable_may_have_the_name_of_a_fixed_column(name):
    own_columns = {"Source": "a.mp4", "Media duration (s)": 60, "FPS (frame/s)": 25, "NAME": "wild"}
    cleaned = clean_events(format_export(own_columns).replace("NAME", name))
    assert "wild" in cleaned.rows.iloc[0].tolist()
    assert list_intervals(cleaned, "v") == [[0, 60]]


def test_a_boris_project_gives_paired_states_variables_and_observed_time():
    cleaned = clean_events({"study.boris": BORIS_PROJECT})
    assert select_rows(cleaned, "session animal time end behaviour modifier_1 site") == [
        ("day 1", "", 2.25, 2.25, "alarm", None, "north"),
        ("day 1", "Rex", 1.5, 3, "groom", "Ann", "north"),
        ("day 1", "Rex", 2, 4, "groom", "Bob", "north"),
    ]
    assert list_intervals(cleaned, "day 1") == [[0, 90]]
    project = json.loads(BORIS_PROJECT)
    project["observations"]["day 1"]["observation time interval"] = [1, 31]
    assert list_intervals(clean_events({"a.boris": json.dumps(project)}), "day 1") == [[1, 31]]
    with pytest.raises(EthomineError, match="not a whole BORIS project"):
        clean_events({"study.boris": BORIS_PROJECT[:-9]})


MARKED = """day,time,act,place
1,0,Start,
1,10,bite,nest
1,30,bite,feeder
1,60,End,
2,500,Start,
2,510,bite,feeder
2,560,End,
"""


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"place": "feeder"}, [[0, 60], [500, 560]]),
        ({"place": "nest"}, [[0, 60], [500, 560]]),
        ({"day": "2"}, [[500, 560]]),
        ({"time": {"from": "20", "to": "520"}}, [[20, 60], [500, 520]]),
    ],
)
def test_markers_survive_a_filter_unless_it_excludes_their_whole_watch(where, expected):
    assert list_intervals(clean_events(MARKED, where=where, columns={"time": "time"})) == expected


def test_a_session_without_markers_has_no_observed_time():
    cleaned = clean_events("session,time,act\na,0,Start\na,5,x\na,9,End\nb,1,x\nb,2,x\n")
    assert (list_intervals(cleaned, "a"), list_intervals(cleaned, "b")) == ([[0, 9]], None)
    assert "Nothing states how long b lasted" in cleaned.metadata.remarks[-1]


def format_bouts(starts, duration, animal="a"):
    return "".join(f"{animal},{t},{t + duration},{'xy'[i % 2]}\n" for i, t in enumerate(starts))


def test_states_that_fill_their_time_are_observed_whichever_are_kept():
    starts = [*range(0, 100, 10), *range(90_000, 90_100, 10)]
    text = "animal,start,end,act\n" + format_bouts(starts, 10) + format_bouts(starts[:5], 10, "b")
    for keys in ({}, {"where": {"act": "y"}}, {"recode": {"act": {"x": None}}}):
        cleaned = clean_events(text, **keys)
        assert list_intervals(cleaned, "", "a") == [[0, 100], [90_000, 90_100]]
        assert list_intervals(cleaned, "", "b") == [[0, 50]]


@pytest.mark.parametrize(
    "starts", [range(0, 900, 30), [600 * i + 10 * j for i in range(5) for j in range(8)], [0]]
)
def test_separate_bouts_or_clusters_of_them_state_no_observed_time(starts):
    assert list_intervals(clean_events("animal,start,end,act\n" + format_bouts(starts, 10))) is None


DATED = """animal,time,act
a,2021-04-13 09:10,x
b,2021-04-13 10:10,x
a,2021-04-13 15:00,x
a,2021-04-15 00:10,x
"""


def test_an_observation_table_gives_each_animal_its_watches():
    watches = "date,focal,start,end\n2021-04-13,a,09:00,10:00\n2021-04-13,b,10:00,10:30\n"
    files = {"data.csv": DATED, "watches.csv": watches + "2021-04-14,a,23:30,00:30\n"}
    cleaned = clean_events(files, observations="watches.csv", timezone="Asia/Tokyo")
    assert [sum_hours(cleaned, animal) for animal in ("a", "b", None)] == [2, 0.5, 2.5]
    assert cleaned.reasons == {4: OUTSIDE_WATCHES}
    assert cleaned.rows["period"].tolist() == [1, 2, 1]


def test_observations_may_be_durations_and_include_sessions_without_events():
    text = "session,time,act\nv1,5,x\nv2,50,x\n"
    assert list_intervals(clean_events(text, observations="10 min"), "v2") == [[0, 600]]
    files = {"data.csv": text, "w.csv": "video,duration_min\nv1,1\nv2,2\nv3,3\n"}
    cleaned = clean_events(files, observations="w.csv")
    assert [span.end for span in cleaned.metadata.observation_periods] == [60, 120, 180]


@pytest.mark.parametrize(
    ("watches", "cause"),
    [
        ("session,start,end\nv1,9,3\n", "w.csv, line 2: this watch needs"),
        ("session,start\nv1,9\n", "recognised as end"),
        ("session,end\nV1,90\n", "no session of the data"),
        ("session,end\nv1,10\n", "most rows"),
        ("start,end\n2021-04-13 09:00,2021-04-13 10:00\n", "have dates"),
    ],
)
def test_unsuitable_observations_are_refused(watches, cause):
    files = {"data.csv": "session,time,act\nv1,5,x\nv1,50,x\nv1,60,x\n", "w.csv": watches}
    with pytest.raises(EthomineError, match=cause):
        clean_events(files, observations="w.csv")


def test_deployments_are_the_observed_time_of_a_tag_but_not_of_daily_watches():
    animals = "animal,deploy_on,deploy_off\na,2021-04-13 00:00,2021-04-16 00:00\n"
    times = pd.date_range("2021-04-13 12:00", periods=12, freq="4h")
    text = "animal,time,act\n" + "".join(f"a,{time},dive\n" for time in times)
    assert sum_hours(clean_events(text, animals=animals), "a") == 72
    assert list_intervals(clean_events(DATED.replace("b,", "a,"), animals=animals)) is None


def test_an_animal_is_observed_for_as_long_as_a_shared_log_and_its_deployment_last():
    reads = [("a", 0), ("b", 4), ("b", 5), ("c", 7), ("a", 10)]
    text = "animal,time,reader\n" + "".join(f"{a},2021-04-13 {h:02}:00,r\n" for a, h in reads)
    animals = "animal,deploy_on\na,\nb,\nc,2021-04-13 06:00\n"
    cleaned = clean_texts(text, animals, kind="detections")
    assert [sum_hours(cleaned, animal) for animal in "abc"] == [10, 10, 4]


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(["x", "y", "NA"]), st.integers(1, 6)), max_size=8))
def test_a_label_for_each_frame_reads_as_bouts(runs):
    labels = ["x", *(label for label, length in runs for _ in range(length))]
    cleaned = clean_events({"m1.csv": "\n".join(["label", *labels])}, rate=10)
    frames = ["NA"] * len(labels)
    for bout in cleaned.rows.itertuples():
        first, stop = round(10 * bout.time), round(10 * bout.end)
        frames[first:stop] = [bout.behaviour] * (stop - first)
        assert labels[stop : stop + 1] != [bout.behaviour]
    assert frames == labels
    seconds = sum(end - start for start, end in list_intervals(cleaned, "m1", ""))
    assert 10 * seconds == pytest.approx(len(labels) - labels.count("NA"))


@pytest.mark.parametrize(
    ("header", "times"),
    [("", None), ("frame,", range(6)), ("time,", [0, 0.5, 1, 1.5, 2, 2.5]), (",", range(6))],
)
def test_a_column_for_each_behaviour_reads_as_bouts(header, times):
    flags = ["0,0", "1,0", "1,1", "0,1", "0,0", "-1,-1"]
    rows = [f"{time},{row}" for time, row in zip(times, flags, strict=True)] if times else flags
    cleaned = clean_events({"m1.csv": "\n".join([f"{header}Face groom,rear", *rows])}, rate=2)
    assert select_rows(cleaned, "session time end behaviour") == [
        ("m1", 0.5, 1.5, "Face groom"),
        ("m1", 1, 2, "rear"),
    ]
    assert list_intervals(cleaned, "m1") == [[0, 2.5]]


def test_frames_of_several_animals_may_alternate_and_scan_samples_stay_events():
    rows = [(animal, frame, "xy"[frame >= 10]) for frame in range(30) for animal in "ab"]
    text = pd.DataFrame(rows, columns=["animal", "frame", "label"]).to_csv(index=False)
    bouts = select_rows(clean_events(text, rate=10), "animal time end")
    assert bouts == [("a", 0, 1), ("a", 1, 3), ("b", 0, 1), ("b", 1, 3)]
    assert len(clean_events(text.replace("frame", "seconds")).rows) == 60
    with pytest.raises(EthomineError, match="recognised as time"):
        clean_events(text.replace("frame", "Zeitpunkt"), rate=10)


def test_frames_need_a_rate_and_one_label_column():
    text = "rear;cluster\n" + "".join(f"r{i // 20};{i // 5}\n" for i in range(40))
    with pytest.raises(EthomineError) as caught:
        clean_events(text, rate=25)
    assert caught.value.problems[0].candidates[0] == {"behaviour": "cluster"}
    with pytest.raises(EthomineError) as caught:
        clean_events(text, columns={"behaviour": "cluster"})
    assert caught.value.problems[0].code == ErrorCode.MISSING_FRAME_RATE


def test_open_field_labels_join_their_metadata_by_file_name(real_data):
    cleaned = clean_directory(
        real_data / "open_field_mice",
        kind="events",
        files="1[01]_*.csv",
        animals="Example_metadata.csv",
        rate=25,
        columns={"behaviour": "kmeans.25"},
    )
    assert cleaned.animals["animal"].str.startswith("CSI_SA_").tolist() == [True, True]
    assert cleaned.animals["condition"].notna().all()
    session, animal, row_count = cleaned.animals.iloc[0, :3]
    assert row_count == 1154  # The runs of `kmeans.25`, apart from NA at either end.
    assert len(list_intervals(cleaned, session, animal)) == 1


def test_raters_are_neither_duplicates_nor_separate_recordings():
    text = "time,end,animal,act\n1,3,a,x\n4,5,a,y\n"
    cleaned = clean_events({"ann.csv": text, "bob.csv": text}, from_name="{rater}")
    assert cleaned.rows["rater"].tolist() == ["ann", "bob"] * 2


@pytest.mark.parametrize("cell", ["3, 7", "3;7", "3 7", "3+7", "3 & 7", "3 and 7", "3/7", "3|7"])
def test_a_cell_of_several_partners_gives_an_event_for_each(cell):
    text = f'animal,time,act,partner\n3,1,x,1\n7,2,x,\n1,3,chase,"{cell}"\n'
    assert clean_events(text).rows["partner"].tolist()[:2] == ["3", "7"]
    assert select_rows(clean_events(text, where={"partner": "7"}), "time partner") == [(3, "7")]


def test_ids_that_only_resemble_lists_stay_whole():
    text = 'animal,time,act,partner\n"Lee, J",1,x,Big Al\nR/G,2,x,"Lee, J"\nR,3,x,R/G\nG,4,x,R\n'
    assert len(clean_events(text).rows) == 4
    assert clean_events(text + "R & G,5,x,\n").rows.query("time == 5")["animal"].tolist() == [*"GR"]


@pytest.mark.parametrize(
    ("name", "step", "duration", "expected"),
    [
        ("time_ms", 2000, 1500, 1.5),
        ("time_ms", 2000, 1.5, 1.5),
        ("frame", 50, 40, 4),
        ("frame", 50, 0.5, 0.5),
        ("time_min", 2, 30, 30),
        ("time_min", 2, 2, 120),
        ("frame", 5000, 40, None),
        ("time", 2, 1500, None),
    ],
)
def test_a_duration_without_a_unit_fits_the_spacing_of_the_rows(name, step, duration, expected):
    text = f"{name},duration,act\n" + "".join(f"{i * step},{duration},x\n" for i in range(5))
    keys = {"rate": 10, "columns": {"time": name}}
    if expected is None:
        with pytest.raises(EthomineError, match="duration_unit"):
            clean_events(text, **keys)
        keys["duration_unit"], expected = "milliseconds", duration / 1000
    assert clean_events(text, **keys).rows["end"][0] == expected


@pytest.mark.parametrize(("where", "expected"), [({"act": "x"}, "st"), ({"animal": "a"}, "s")])
def test_an_empty_watch_counts_unless_its_animal_may_have_been_excluded(where, expected):
    text = "session,time,animal,act\ns,0,,Start\ns,1,a,x\ns,9,,End\nt,0,,Start\nt,9,,End\n"
    periods = clean_events(text, where=where).metadata.observation_periods
    assert [span.session for span in periods] == list(expected)


@pytest.mark.parametrize("where", [{}, {"animal": "visitor"}])
def test_choosing_animals_from_a_log_keeps_its_span(where):
    reads = [f"resident,{second},feeder" for second in range(0, 7201, 600)]
    text = "\n".join(["animal,time,reader", *reads, "visitor,3000,feeder", "visitor,3100,feeder"])
    cleaned = clean_texts({"log.csv": text}, kind="detections", where=where)
    assert list_intervals(cleaned, animal="visitor") == [[0, 7200]]
