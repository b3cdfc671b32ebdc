"""BORIS exports, and intervals from the Caltech Behavior Annotator."""

import csv

import pytest
from oracles.cleaned import clean_texts
from oracles.reader_samples import (
    AGGREGATED,
    INTERVALS,
    NEW_TABULAR,
    OLD_TABULAR,
    PRESSES,
    save_with_decimal_commas,
    select_rows,
)

from ethomine.readers.annotation import boris, caltech


@pytest.mark.parametrize("text", [OLD_TABULAR, NEW_TABULAR, AGGREGATED, PRESSES])
@pytest.mark.parametrize("save", [str, save_with_decimal_commas])
def test_every_boris_layout_gives_the_same_events(text, save):
    cleaned = clean_texts({"day 1.csv": save(text)}, kind="events")
    assert select_rows(cleaned, "session animal time end behaviour modifier_1 modifier_2") == [
        ("day 1", "", 2.25, 2.25, "alarm", None, None),
        ("day 1", "Rex", 1.5, 3, "groom", "Ann", None),
        ("day 1", "Rex", 2, 4, "groom", "Bob", "head,tail"),
    ]
    if text is not PRESSES:
        assert set(select_rows(cleaned, "site variable_time")) == {("north", "noon")}


def test_boris_reports_a_state_never_stopped_and_rejects_one_never_started():
    text = f"{PRESSES}5,a.mp4,25,Ann,rest,,,,START\n6,a.mp4,25,Bob,rest,,,,STOP\n"
    cleaned = clean_texts(text, kind="events")
    assert ("Ann", 5, None) in select_rows(cleaned, "animal time end")
    assert cleaned.reasons == {8: boris.NEVER_STARTED}
    assert "never stop, kept with no end: rest (line 7)" in cleaned.metadata.remarks[0]


def test_boris_pairs_presses_by_time_when_a_spreadsheet_has_sorted_them():
    header, *rows = PRESSES.splitlines()
    cleaned = clean_texts("\n".join([header, *rows[::-1]]), kind="events")
    assert select_rows(cleaned, "time end") == [(2.25, 2.25), (1.5, 3), (2, 4)]


def test_boris_modifiers_may_be_the_behaviours_or_the_partner():
    cleaned = clean_texts(AGGREGATED, kind="events", from_modifiers=["groom", "alarm"])
    assert cleaned.rows["behaviour"].tolist() == ["alarm", "Ann", "Bob", "head", "tail"]
    assert cleaned.rows["encounter"].tolist() == [3, 1, 2, 2, 2]
    cleaned = clean_texts(NEW_TABULAR, kind="events", columns={"partner": "Modifier #1"})
    assert select_rows(cleaned, "partner") == [(None,), ("Ann",), ("Bob",)]


def test_boris_columns_may_be_moved_and_a_code_may_hold_a_comma():
    rows = csv.reader(AGGREGATED.replace("alarm", '"call, loud"').splitlines())
    cleaned = clean_texts("\n".join("\t".join(row[::-1]) for row in rows), kind="events")
    assert select_rows(cleaned, "behaviour time end modifier_1")[:2] == [
        ("call, loud", 2.25, 2.25, None),
        ("groom", 1.5, 3, "Ann"),
    ]


def test_boris_times_of_a_long_recording_are_not_serial_dates():
    cleaned = clean_texts(f"{PRESSES.splitlines()[0]}\n40000,,,Rex,bark,,,,POINT", kind="events")
    assert select_rows(cleaned, "time") == [(40_000,)]


def test_intervals_count_from_one_and_include_their_last_frame():
    files = {"m1_annot.txt": INTERVALS}
    first = clean_texts(files, kind="events", rate=10)
    assert select_rows(first, "session animal time end behaviour") == [
        ("m1", "", 0, 1, "other"),
        ("m1", "", 1, 2.5, "nose poke"),
    ]
    assert first.reasons == {13: caltech.OTHER_STREAM}
    assert "Choose another with `stream`" in first.metadata.remarks[0]
    second = clean_texts(files, kind="events", rate=10, stream="s2")
    assert select_rows(second, "time end behaviour") == [(0, 2.5, "bite")]


def test_boris_presses_with_the_other_columns_removed():
    text = "Time,Subject,Behavior,Status\n1.500,Rex,groom,START\n3.000,Rex,groom,STOP\n"
    assert select_rows(clean_texts(text, kind="events"), "time end") == [(1.5, 3)]
