"""Eco-HAB files, IntelliCage archives and feeder logs."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_directory, clean_texts
from oracles.reader_samples import (
    ANIMALS,
    ECOHAB,
    ECOHAB_NAME,
    FEEDER,
    RUN,
    SETUP,
    VISITS,
    build_intellicage_archive,
)

from ethomine.cleaning.kinds import detections
from ethomine.core.errors import EthomineError
from ethomine.readers.rfid import intellicage


def clean_detections(texts, **keys):
    return clean_texts(texts, kind="detections", **keys)


@pytest.mark.parametrize(
    "text",
    [
        ECOHAB,
        ECOHAB.replace("2020.03.01\t", "").replace("2020.03.02\t", ""),  # The older layout.
        ECOHAB.replace("\t\r\n", "\tmouse\n\n"),
        ECOHAB.encode("utf-16"),
        ECOHAB.replace("1500", "1 500"),
        ECOHAB.replace("1500", '"1,500"').replace("\t", ","),
    ],
)
def test_ecohab(text):
    cleaned = clean_detections({ECOHAB_NAME: text, "setup.txt": SETUP})
    assert cleaned.times == ["2020-03-01 23:10:00", "2020-03-02 00:00:01", "2020-03-01 23:09:59"]
    assert cleaned.rows["duration"].tolist() == [1.5, 0.3, 0.02]
    assert cleaned.rows["reader"].tolist() == ["6", "2", "1"]
    assert cleaned.metadata.layout == {
        "1": ["cage A", "tunnel 1"],
        "2": ["cage B", "tunnel 1"],
        "6": ["cage B"],
    }
    assert not cleaned.metadata.remarks


def test_an_ecohab_gap_starts_after_the_last_read_and_an_empty_hour_is_not_a_gap():
    later = "9\t2020.03.02\t02:30:00.000\t1\t20\t0065-02\n4\t2020.0"
    cleaned = clean_detections(
        {ECOHAB_NAME: ECOHAB, "20200302_010000.txt": "", "20200302_020000.txt": later}
    )
    (gap,) = cleaned.metadata.gaps
    assert pd.to_datetime([gap.start, gap.end], unit="s").strftime("%X").tolist() == [
        "00:00:02",
        "01:00:00",
    ]
    assert cleaned.reasons == {2: "the line is not an Eco-HAB read"}


def test_the_study_layout_overrides_the_setup_file():
    layout = {"1": ["nest"], "2": ["food"], "6": ["wheel"]}
    assert (
        clean_detections({ECOHAB_NAME: ECOHAB, "setup.txt": SETUP}, layout=layout).metadata.layout
        == layout
    )


def test_feeder_logs():
    texts = {
        "F1DATA_1.TXT": FEEDER,
        "F2DATA.TXT": "F2DATA\n\n",
        "F1NOTE.TXT": "F1NOTE\rLOGGING \0\0",
    }
    cleaned = clean_detections(texts)
    assert cleaned.rows["animal"].tolist() == ["06200004E4", "0700000001"]
    assert cleaned.times == ["2020-01-13 10:48:49", "2020-02-01 07:00:00"]
    assert set(cleaned.rows["reader"]) == {"F1DATA"}
    assert cleaned.reasons == {3: detections.TEST_TAG}
    assert cleaned.metadata.remarks == ["No rows are in F2DATA.TXT."]


def test_feeder_ambiguous_dates_are_an_error():
    with pytest.raises(EthomineError, match="day or the month first"):
        clean_detections({"F1DATA.TXT": FEEDER.replace("/13/", "/11/")})


@pytest.mark.parametrize("directory", ["", "run 1/"])
def test_intellicage(directory):
    cleaned = clean_detections(
        {
            "1.zip": build_intellicage_archive(12, directory=directory),
            "2.zip": build_intellicage_archive(14),
        }
    )
    first = cleaned.rows.iloc[0]
    assert first[["session", "animal", "tag", "reader", "duration", "group"]].tolist() == [
        *("cage 1", "m 1", "900000000000001", "corner 3", 2.5, "WT")
    ]
    assert cleaned.times[:2] == ["2020-07-01 10:10:00", "2020-07-01 12:10:00"]
    assert [gap.end - gap.start for gap in cleaned.metadata.gaps] == [5400.5] * 2
    assert cleaned.metadata.timezone == "+02:00"


def test_intellicage_rejects_unregistered_tags():
    cleaned = clean_detections(
        {"1.zip": build_intellicage_archive(**{"Animals.txt": ANIMALS.replace("002", "003")})}
    )
    assert cleaned.reasons == {3: intellicage.UNREGISTERED}


def test_a_clock_change_in_a_run_needs_the_zone():
    with pytest.raises(EthomineError, match=r"clocks changed.*`timezone`"):
        clean_detections({"1.zip": build_intellicage_archive(ending="+01:00")})
    cleaned = clean_detections(
        {"1.zip": build_intellicage_archive(ending="+01:00")}, timezone="Europe/London"
    )
    assert cleaned.times[0] == "2020-07-01 11:10:00"


def draw_damaged(text):
    data = text.encode() if isinstance(text, str) else text
    edits = st.tuples(
        st.integers(0, len(data)),
        st.integers(0, 12),
        st.binary(max_size=4) | st.text("09\t\n.:=[-", max_size=4).map(str.encode),
    )
    return st.lists(edits, min_size=1, max_size=3).map(lambda edits: apply_edits(data, edits))


def apply_edits(data, edits):
    for index, length, new in edits:
        data = data[:index] + new + data[index + length :]
    return data


MEMBERS = {
    "IntelliCage/Visits.txt": VISITS.format(12),
    "Animals.txt": ANIMALS,
    "Sessions.xml": RUN.format(12, "+02:00"),
}
SAMPLES = {
    "ecohab": st.fixed_dictionaries({ECOHAB_NAME: draw_damaged(ECOHAB) | st.binary()}),
    "setup": st.fixed_dictionaries(
        {ECOHAB_NAME: st.just(ECOHAB), "setup.txt": draw_damaged(SETUP)}
    ),
    "feeder": st.fixed_dictionaries({"F1DATA.TXT": draw_damaged(FEEDER) | st.binary()}),
    "archive": st.fixed_dictionaries({"1.zip": draw_damaged(build_intellicage_archive())}),
    "members": st.one_of(
        draw_damaged(text).map(
            lambda data, name=name: {"1.zip": build_intellicage_archive(**{name: data})}
        )
        for name, text in MEMBERS.items()
    ),
}


@pytest.mark.parametrize("sample", SAMPLES)
@settings(max_examples=30)
@given(data=st.data())
def test_any_bytes_give_a_table_or_a_clear_error(sample, data):
    texts = data.draw(SAMPLES[sample])
    try:
        outcome = clean_detections(texts).rows["reader"].notna().all()
    except EthomineError as error:
        outcome = any(name in str(error) for name in texts)
    assert outcome


def test_ecohab_mice(real_data):
    cleaned = clean_directory(
        real_data / "ecohab_mice", kind="detections", files="*.txt", phases="config.txt"
    )
    assert (cleaned.read_count, len(cleaned.rows), len(cleaned.animals)) == (48_550, 48_550, 12)
    assert round((cleaned.rows["phase"] == "dark").mean(), 2) == 0.76
    assert len(cleaned.metadata.layout) == 8
    (gap,) = cleaned.metadata.gaps
    assert (gap.start, gap.end - gap.start) == (
        pd.Timestamp("2014-06-19 04:00").timestamp(),
        3600,
    )


def test_intellicage_mice(real_data):
    keys = {"files": "*.zip", "phases": "timeline.ini"}
    cleaned = clean_directory(real_data / "intellicage_mice", kind="detections", **keys)
    assert (cleaned.read_count, len(cleaned.rows), len(cleaned.animals)) == (41_858, 41_858, 21)
    hours = cleaned.rows["time"].dt.tz_convert("Europe/Warsaw").dt.hour
    assert set(hours[cleaned.rows["phase"] == "light"]) == set(range(1, 13))


def test_chickadees_agree_with_their_tidy_form(real_data):
    directory = real_data / "chickadees"
    raw = clean_directory(directory, kind="detections", files="raw/*/*", from_name="{session}/*")
    assert (raw.read_count, len(raw.rejected)) == (28_728, 1)
    assert sum(not file.row_count for file in raw.metadata.files) == 17
    tidy = clean_directory(directory, kind="detections", files="chickadees.csv").rows
    readers = raw.rows["session"] + "-" + raw.rows["reader"]
    raw_reads = set(zip(raw.rows["animal"], raw.rows["time"], readers, strict=True))
    assert set(zip(tidy["animal"], tidy["time"], tidy["reader"], strict=True)) <= raw_reads
