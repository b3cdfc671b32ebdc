"""Edge cases of detections: test tags, boards, reset clocks and missing files."""

import pandas as pd
import pytest
from oracles.cleaned import clean_texts

from ethomine.cleaning import animal_table
from ethomine.cleaning.kinds import detections
from ethomine.core.errors import EthomineError

HEADER = "tag,time,antenna\n"


def clean_detections(texts, **keys):
    return clean_texts(texts, kind="detections", **keys)


def format_reads(start, count=6, interval="10min", tag="a", antenna=3):
    times = pd.date_range(start, periods=count, freq=interval)
    return "".join(f"{tag},{time},{antenna}\n" for time in times)


def format_gaps(cleaned):
    return [
        (
            gap.session,
            *(f"{pd.Timestamp(time, unit='s'):%d %H:%M}" for time in (gap.start, gap.end)),
        )
        for gap in cleaned.metadata.gaps
    ]


def make_hourly_files(hours, name="log_{}.csv", **keys):
    return {
        name.format(f"{h:02}"): HEADER + format_reads(f"2021-04-13 {h}:02", **keys) for h in hours
    }


def test_test_tags_are_rejected_and_other_tags_are_kept_verbatim():
    tags = ["0000000000", "TEST1", "test tag", "FFFFFFFFFF", "06200004E4", "007", "0", "Testa"]
    cleaned = clean_detections(
        HEADER + "".join(format_reads("2021-04-13", 1, tag=tag) for tag in tags)
    )
    assert set(cleaned.rows["animal"]) == set(tags[4:])
    assert cleaned.metadata.rejected_counts == {detections.TEST_TAG: 4}


def test_the_animal_table_decides_which_tags_are_animals():
    text = HEADER + "".join(format_reads("2021-04-13", 2, tag=tag) for tag in ("A1", "test1", "B2"))
    cleaned = clean_detections(text, animals="tag,animal\nA1,Ann\ntest1,Tess\n")
    assert set(cleaned.rows["animal"]) == {"Ann", "Tess"}
    assert cleaned.metadata.rejected_counts == {animal_table.UNLISTED: 2}


def make_board_files(first, second):
    return {
        first: HEADER + format_reads("2021-04-13 10:00", 9),
        second: HEADER + format_reads("2021-04-13 10:05", 9),
    }


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (("A/log.csv", "B/log.csv"), {"from_name": "{board}/*"}),
        (("A_1.csv", "B_1.csv"), {"from_name": "{board}_*"}),
        (("A.csv", "B.csv"), {"from_name": "{board}", "columns": {"reader": ["board", "antenna"]}}),
    ],
)
def test_boards_that_number_antennas_alike_are_distinct_readers(names, keys):
    assert set(clean_detections(make_board_files(*names), **keys).rows["reader"]) == {"A/3", "B/3"}


def test_ambiguous_boards_raise_an_error():
    with pytest.raises(EthomineError, match=r"A/log.csv and B/log.csv may come from two boards"):
        clean_detections(make_board_files("A/log.csv", "B/log.csv"))
    merged = clean_detections(make_board_files("A/log.csv", "B/log.csv"), columns={"board": "_"})
    assert set(merged.rows["reader"]) == {"3"}


def test_overlapping_downloads_are_not_taken_for_boards():
    texts = {
        "1.csv": format_reads("2021-04-13 10:00", 20),
        "2.csv": format_reads("2021-04-13 11:00", 30),
    }
    assert len(clean_detections({name: HEADER + text for name, text in texts.items()}).rows) == 36


@pytest.mark.parametrize("reader_column", ["reader", "logger", "Reader ID"])
def test_a_reader_with_several_antennas(reader_column):
    cleaned = clean_detections(
        f"tag,time,{reader_column},antenna\na,1,north,1\na,2,south,1\na,3,south,2\n"
    )
    assert cleaned.rows["reader"].tolist() == ["north/1", "south/1", "south/2"]


@pytest.mark.parametrize("reset_count", [3, 30])
def test_a_clock_reset_is_reported_and_leaves_no_empty_years(reset_count):
    cleaned = clean_detections(
        HEADER + format_reads("2021-04-13", 10) + format_reads("2011-04-13", reset_count, antenna=4)
    )
    assert set(cleaned.rows["time"].dt.year) == {2021}
    assert cleaned.metadata.rejected_counts == {detections.CLOCK_RESET: reset_count}
    assert "reader 4 in 2011" in cleaned.metadata.remarks[0]
    assert not format_gaps(cleaned)


def test_seasons_are_kept_with_a_gap_between():
    cleaned = clean_detections(HEADER + format_reads("2019-04-13") + format_reads("2021-04-20"))
    assert len(cleaned.rows) == 12
    assert format_gaps(cleaned) == [("", "14 00:00", "20 00:00")]


def test_sessions_may_lie_ten_years_apart():
    texts = {
        "old.csv": HEADER + format_reads("2011-04-13"),
        "new.csv": HEADER + format_reads("2021-04-13"),
    }
    assert len(clean_detections(texts, from_name="{session}").rows) == 12


def test_a_missing_hourly_file_is_a_gap_and_an_empty_one_is_not():
    texts = make_hourly_files([1, 2, 3, 6, 7, 9, 10]) | {"log_08.csv": HEADER}
    assert format_gaps(clean_detections(texts)) == [("", "13 04:00", "13 06:00")]


def test_hours_are_those_of_the_local_clock():
    assert format_gaps(
        clean_detections(make_hourly_files([7, 8, 9, 11]), timezone="Asia/Kolkata")
    ) == [("", "13 04:30", "13 05:30")]


def test_a_file_that_one_board_lacks_is_a_gap_in_its_session_only():
    texts = make_hourly_files([1, 2, 3, 5], "x/A_{}.csv") | make_hourly_files(
        range(1, 6), "x/B_{}.csv", antenna=4
    )
    texts |= make_hourly_files(range(1, 6), "y/A_{}.csv")
    assert format_gaps(clean_detections(texts, from_name="{session}/*")) == [
        ("x", "13 04:00", "13 05:00")
    ]


def test_a_missing_daily_file_is_a_gap_and_nights_are_not():
    texts = {
        f"2021-04-{d}.csv": HEADER + format_reads(f"2021-04-{d} 8:00", 9, "h")
        for d in (13, 14, 15, 17)
    }
    assert format_gaps(clean_detections(texts)) == [("", "16 00:00", "17 00:00")]


def test_files_of_animals_leave_no_gaps():
    texts = {
        f"{n}.csv": HEADER + format_reads(f"2021-04-13 {3 * n}:00", tag=f"m{n}")
        for n in range(1, 6)
    }
    assert not format_gaps(clean_detections(texts))
