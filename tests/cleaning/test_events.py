import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_texts

from ethomine.cleaning.annotation import markers
from ethomine.cleaning.kinds import events
from ethomine.core.errors import EthomineError


def clean_events(text, **keys):
    return clean_texts(text, kind="events", **keys)


def list_periods(cleaned):
    return [(span.start, span.end) for span in cleaned.metadata.observation_periods]


def get_column(cleaned, name):
    """A column in order of time, with None for an empty cell."""
    values = cleaned.rows.sort_values("time", kind="stable")[name]
    return values.astype(object).where(values.notna(), None).tolist()


def test_a_cell_of_several_behaviours_is_one_encounter_in_the_order_written():
    cleaned = clean_events(
        'time,actor,behavior\n5,b,Sniff\n1,a,"Lunge, Bite; Chase, Bite"\n1,a,Approach'
    )
    assert get_column(cleaned, "behaviour") == ["Lunge", "Bite", "Chase", "Approach", "Sniff"]
    assert get_column(cleaned, "encounter") == [1, 1, 1, 2, 3]
    assert "encounter" not in cleaned.animals


def test_brackets_slashes_and_codes_of_the_study_are_not_split():
    text = 'time,behaviour\n1,"Rest (sit, lie)"\n2,N/A\n3,"Up, alert"\n4,a+b\n'
    unsplit = ["Rest (sit, lie)", "N/A", "Up, alert", "a+b"]
    assert get_column(clean_events(text, split_at=[]), "behaviour") == unsplit
    assert get_column(clean_events(text, split_at="+"), "behaviour") == [*unsplit[:3], "a", "b"]
    recoded = clean_events(text, recode={"behaviour": {"Up, alert": "Alert"}})
    assert get_column(recoded, "behaviour") == [*unsplit[:2], "Alert", "a+b"]


def test_responses_are_listed_recoded_and_respelt_without_multiplying_events():
    cleaned = clean_events(
        "time,actor,recipient,act,response\n"
        '1,a,b,"Bite, Chase","Flee, Run, Freeze"\n2,a,b,Sniff,N/A\n3,a,b,Sniff,\n4,a,b,Bite,flee\n',
        recode={"response": {"Run": "Flee"}},
    )
    assert get_column(cleaned, "behaviour") == ["Bite", "Chase", "Sniff", "Sniff", "Bite"]
    responses = [cell if cell is None else list(cell) for cell in get_column(cleaned, "response")]
    assert responses == [["Flee", "Freeze"], ["Flee", "Freeze"], ["N/A"], None, ["Flee"]]


def test_single_responses_stay_text_even_if_out_of_sight():
    cleaned = clean_events("time,act,response\n1,sit,sits\n2,sit,OOS\n3,sit,\n", unobserved="OOS")
    assert get_column(cleaned, "response") == ["sits", "OOS", None]


def test_partners_are_made_unique_as_animals_are():
    text = "cohort,time,actor,recipient,act\nA,1,1,2,bite\nB,2,2,1,bite\nB,3,2,,rest\n"
    cleaned = clean_events(text, ids_within="cohort")
    assert get_column(cleaned, "animal") == ["A/1", "B/2", "B/2"]
    assert get_column(cleaned, "partner") == ["A/2", "B/1", None]


def test_id_is_the_event_beside_an_actor_and_else_the_animal():
    linked = clean_events("id,parent,time,actor,act\n007,,1,Ann,sit\n7,007,2,Rex,sits\n")
    assert (get_column(linked, "id"), get_column(linked, "parent")) == (["007", "7"], [None, "007"])
    assert get_column(clean_events("ID,time,act\nRex,1,sits\n"), "animal") == ["Rex"]
    numbered = "id,time,act\n" + "".join(f"{row},{row},sits\n" for row in range(30))
    assert set(clean_events(numbered).rows["animal"]) == {""}


def test_an_end_comes_from_a_stop_or_a_duration_and_is_never_before_the_start():
    cleaned = clean_events(
        "start,stop,duration,act\n1,3,,a\n4,,1.5,b\n7,,,c\n9,8,,d\n10,,-1,e\n11,12,,\n"
    )
    assert get_column(cleaned, "end") == [3, 5.5, None]
    assert cleaned.reasons == {
        5: events.END_BEFORE_START,
        6: events.END_BEFORE_START,
        7: events.NO_BEHAVIOUR,
    }
    dated = clean_events("date,time,duration,act\n2021-04-13,23:59,0:02:00,rest\n")
    assert get_column(dated, "end") == [pd.Timestamp("2021-04-14 00:01Z")]
    night = clean_events("date,start,end,act\n2021-04-13,23:58,00:03,a\n2021-04-13,10:05,10:00,b\n")
    assert get_column(night, "end") == [pd.Timestamp("2021-04-14 00:03Z")]
    assert night.reasons == {3: events.END_BEFORE_START}


@pytest.mark.parametrize(
    ("times", "resolution"),
    [
        (["7:00:00", "7:03:00", "7:05:00"], 60),
        (["7:00:01", "7:03:00"], 179),
        (["0.04", "0.1", "1"], 0.06),
    ],
)
def test_the_clock_s_resolution_is_recorded(times, resolution):
    cleaned = clean_events("time,act\n" + "".join(f"{time},a\n" for time in times))
    assert cleaned.metadata.clock_resolution == resolution


MARKED = """time,actor,act,Start/End
0,1,Lunge,Start
0,2,Bite,
60,3,Lunge,
60,1,Lunge,End
500,,,start
510,1,Bite,
560,1,Lunge,End
"""


@pytest.mark.parametrize("step", [1, -1])
def test_markers_bound_the_observed_time_and_are_no_events(step):
    header, *lines = MARKED.splitlines()
    cleaned = clean_events("\n".join([header, *lines[::step]]))
    assert list_periods(cleaned) == [(0, 60), (500, 560)]
    assert get_column(cleaned, "behaviour") == ["Bite", "Lunge", "Bite"]
    assert get_column(cleaned, "period") == [1, 1, 2]
    assert list(cleaned.reasons.values()) == [events.MARKER] * 4


@pytest.mark.parametrize("where", [{"act": "Bite"}, {"actor": {"not": "1"}}])
def test_choosing_behaviours_or_actors_keeps_the_observed_time(where):
    cleaned = clean_events(MARKED, where=where)
    assert len(cleaned.rows) == 2
    assert list_periods(cleaned) == [(0, 60), (500, 560)]


def test_markers_may_be_behaviours_with_any_name_or_turned_off():
    text = "time,act\n0,on\n1,Start\n2,Stop\n9,off\n"
    assert list_periods(clean_events(text, markers=["on", "off"])) == [(0, 9)]
    assert get_column(clean_events(text, markers=["Start", "End"]), "behaviour") == [
        "on",
        "Stop",
        "off",
    ]
    unmarked = clean_events(text, markers="none")
    assert (len(unmarked.rows), unmarked.metadata.observation_periods) == (4, [])


def test_forgotten_markers_lose_no_event_and_add_no_night():
    hours = [0, 0.5, 1, 24, 24.5, 48.25, 49, 72, 72.5, 73, 96, 96.5, 120, 120.5, 121]
    acts = [{"(": "Start", ")": "End"}.get(mark, mark) for mark in "(a)(bc)(d)(e(f)"]
    text = "hours,act\n" + "".join(
        f"{index},{act}\n" for index, act in zip(hours, acts, strict=True)
    )
    cleaned = clean_events(text, columns={"time": "hours"})
    periods = [(start / 3600, end / 3600) for start, end in list_periods(cleaned)]
    assert periods == [(0, 1), (24, 24.5), (48.25, 49), (72, 73), (96, 96.5), (120, 121)]
    assert get_column(cleaned, "period") == [1, 2, 3, 4, 5, 6]


def test_out_of_sight_holds_to_its_end_or_the_animal_s_next_event():
    cleaned = clean_events(
        "time,end,animal,act\n0,,a,sit\n1,,a,Out Of Sight\n2,,b,sit\n5,,a,sit\n6,8,,hidden\n"
        "9,,b,sit\n10,,b,out of sight\n12,,a,sit\n",
        unobserved="Out of sight",
        recode={"act": {"hidden": "Out of sight"}},
    )
    assert [(span.animal, span.start, span.end) for span in cleaned.metadata.out_of_sight] == [
        ("", 6, 8),
        ("a", 1, 5),
        ("b", 10, 12),
    ]
    assert set(cleaned.rows["behaviour"]) == {"sit"}
    assert get_column(cleaned, "period") == [1, 1, 1, 2, 2]
    assert cleaned.rows["sighting"].tolist() == [1, 2, 3, 1, 2]


def test_a_column_that_has_the_name_of_a_derived_one_is_kept():
    cleaned = clean_events("time,act,period\n0,Start,before\n1,sit,before\n2,End,before\n")
    assert cleaned.rows.drop(columns="period").iloc[0].tolist()[-1] == "before"


def test_overlapping_downloads_count_once_and_repeats_in_a_file_stay():
    text = 'time,animal,act,response\n1,a,"x, y","p, q"\n1,a,"x, y","p, q"\n'
    cleaned = clean_events({"one.csv": text, "two.csv": text + "2,a,z,p\n"})
    assert get_column(cleaned, "behaviour") == list("xyxyz")
    assert get_column(cleaned, "encounter") == [1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,animal,what\n1,a,sit\n", "no column is recognised as behaviour"),
        ("time,act\n1,Start\n2,End\n", "marks the start or end"),
        ("time,act\n1," + ";".join(f"a{n}" for n in range(60)), "line 2: the behaviour cell"),
    ],
)
def test_errors_state_their_cause(text, cause):
    with pytest.raises(EthomineError, match=cause):
        clean_events(text)


CODES = st.sampled_from(["x", "y", "x;y", "Start", "End", "OOS", ""])
ROWS = st.tuples(st.sampled_from("st"), st.integers(0, 9), st.sampled_from(["", "a", "b"]), CODES)


@settings(max_examples=20)
@given(st.lists(ROWS, max_size=14), st.randoms(use_true_random=True))
def test_every_row_is_accounted_for_and_observed_in_any_order(rows, random):
    def clean_rows():
        lines = [f"{session},{time * 3000}.0,{animal},{act}" for session, time, animal, act in rows]
        return clean_events(
            "\n".join(["session,time_s,animal,act", *lines]),
            unobserved="OOS",
            markers=["Start", "End"],
        )

    rows = [*rows, ("s", 3, "a", "x;y"), ("s", 0, "", "Start"), ("t", 0, "", "Start")]
    first = clean_rows()
    kept = first.rows.drop_duplicates(["session", "encounter"])
    acts = sum(act in ("x", "y", "x;y") for *_, act in rows)
    assert len(first.rejected) == len(rows) - acts
    assert len(kept) == acts
    for event in first.rows.itertuples():
        periods = [
            span for span in first.metadata.observation_periods if span.session == event.session
        ]
        assert any(span.start <= event.time <= span.end for span in periods)
    random.shuffle(rows)
    second = clean_rows()
    assert first.metadata.observation_periods == second.metadata.observation_periods
    assert first.metadata.out_of_sight == second.metadata.out_of_sight
    keys = ["session", "animal", "time", "behaviour", "period", "sighting"]
    assert sorted(first.rows[keys].values.tolist()) == sorted(second.rows[keys].values.tolist())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,act\n0,Start\n1,Run\n2,Stop\n", "Only one"),
        ("time,end,act\n0,4,Start\n5,,Run\n6,,End\n", "have a duration"),
        ("time,act,Start/End\n0,Bite,Start\n1,Run,\n2,Sit,End\n", "Bite, Sit"),
        ("time,act,Start/End\n" + "0,Sit,Start\n1,Sit,End\n" * 6 + "2,Run,\n", "hold behaviours"),
    ],
)
def test_markers_that_could_be_behaviours_raise_an_error(text, cause):
    with pytest.raises(EthomineError, match=f"{cause}.*markers: none"):
        clean_events(text)


def test_with_no_markers_a_marker_column_starts_and_ends_behaviours():
    cleaned = clean_events(
        "time,who,act,Start/Stop\n1,a,Sit,start\n2,b,Sit,start\n3,a,Call,\n4,a,Sit,stop\n"
        "5,a,Run,stop\n6,a,Sit,start\n8,a,Sit,stop\n",
        markers="none",
    )
    assert cleaned.rows[["time", "end"]].fillna(-1).values.tolist() == [
        [1, 4],
        [3, -1],
        [6, 8],
        [2, -1],
    ]
    assert cleaned.reasons == {5: markers.STOP_ROW, 6: markers.NEVER_STARTED, 8: markers.STOP_ROW}


def test_files_that_each_count_from_their_own_start_are_not_interleaved():
    files = {"a.csv": "time,who,act\n1,a,Run\n5,a,Sit\n", "b.csv": "time,who,act\n3,b,Eat\n"}
    with pytest.raises(EthomineError, match=r"a\.csv and b\.csv cover the same times"):
        clean_events(files)
    assert get_column(clean_events(files, from_name="{session}"), "session") == list("aba")
    assert get_column(clean_events(files, columns={"session": "_"}), "session") == [""] * 3


def make_downloads(animal):
    row = f"{{}},2021-04-13 10:0{{}},{animal},bite,{{}}\n".format
    header = "n,time,animal,act,exported\n"
    return {
        "a.csv": header + row(1, 1, "May") + row(2, 2, "May"),
        "b.csv": header + row(1, 2, "June") + row(2, 2, "June") + row(3, 3, "June"),
    }


def test_overlapping_downloads_count_once_despite_different_extra_columns():
    cleaned = clean_events(make_downloads("a"))
    assert cleaned.rows["time"].dt.minute.tolist() == [1, 2, 2, 3]
    assert cleaned.rejected[["file", "line"]].values.tolist() == [["b.csv", 2]]


def test_events_that_differ_in_a_modifier_are_not_repeats():
    text = "time,animal,act,modifier\n2021-04-13 10:00,a,bite,{}\n"
    assert len(clean_events({"a.csv": text.format("ear"), "b.csv": text.format("tail")}).rows) == 2


def test_similar_events_without_an_animal_id_raise_an_error():
    with pytest.raises(EthomineError, match=r"b.csv, line 2.*`columns: {n: _, exported: _}`"):
        clean_events(make_downloads(""))
    once = clean_events(make_downloads(""), columns={"n": "_", "exported": "_"}).rows
    assert (len(once), "n" in once) == (4, False)
    assert len(clean_events(make_downloads(""), from_name="{session}").rows) == 5
