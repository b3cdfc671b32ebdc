import io
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.cleaned import clean_texts

from ethomine.cleaning.columns import standardise, units_row
from ethomine.cleaning.staging import batch_reader, ordering
from ethomine.cleaning.timestamps import parsing
from ethomine.core.errors import EthomineError


def make_csv(*cells, name="time", animal="a"):
    return f"animal,{name},value\n" + "".join(
        f'{animal},"{cell}",{index}\n' for index, cell in enumerate(cells)
    )


@pytest.mark.parametrize(
    "cell",
    [
        "2021-04-13 13:05:00",
        "2021-04-13T13:05:00Z",
        "2021-04-13T22:05:00+09:00",
        "2021-04-13 08:05:00 -0500",
        "2021-04-13 13:05:00,000",
        "2021-04-13 13:05:00 UTC",
        "2021/4/13 13:05",
        "2021.04.13 13:05:00",
        "13/04/2021 13:05",
        "13.04.21 13:05:00",
        "4/13/2021 1:05 PM",
        "4/13/2021, 1:05:00\u202fp.m.",
        "13 Apr 2021 13:05",
        "13-Apr-21 13:05",
        "13APR2021 13:05:00",
        "Tuesday, April 13th, 2021 1:05 pm",
        "20210413130500",
        "20210413T130500",
        "1618319100",
        "1618319100000",
        "1.6183191e15",
        "44299.545138889",
    ],
)
def test_spellings_of_one_instant(cell):
    assert clean_texts(make_csv(cell)).times == ["2021-04-13 13:05:00"]


@given(
    st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        ["%Y-%m-%d %H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p", "%y|%j %X.%f"]
    ),
)
def test_what_strftime_wrote_is_read_back(times, pattern):
    times = sorted({*times, datetime(2020, 1, 25)})
    pattern = pattern.replace("%X", "%H:%M:%S")
    keys = {"date_format": pattern} if "|" in pattern else {}
    cleaned = clean_texts(make_csv(*(time.strftime(pattern) for time in times)), **keys)
    assert cleaned.rows["time"].tolist() == [time.replace(tzinfo=UTC) for time in times]


def test_noon_and_midnight_on_a_twelve_hour_clock():
    cleaned = clean_texts(make_csv("2021-04-13 12:05 AM", "2021-04-13 12:05 PM"))
    assert cleaned.times == ["2021-04-13 00:05:00", "2021-04-13 12:05:00"]


def test_ambiguous_dates_raise_an_error_until_the_order_is_known():
    ambiguous = make_csv("03/04/2021 10:00")
    with pytest.raises(EthomineError, match=r"data.csv.*03/04/2021.*date_format"):
        clean_texts(ambiguous)
    assert clean_texts(ambiguous, date_format="month-first").times == ["2021-03-04 10:00:00"]
    assert clean_texts(ambiguous, date_format="%d/%m/%Y").times == ["2021-04-03 10:00:00"]
    assert clean_texts(make_csv("03/04/2021", "13/04/2021")).times[0] == "2021-04-03 00:00:00"


def test_a_late_row_or_another_file_determines_the_order(monkeypatch):
    monkeypatch.setattr(batch_reader, "BATCH_ROWS", 1)
    files = {"a.csv": make_csv("03/04/2021", "03/05/2021", "03/06/2021", "03/13/2021")}
    files["b.csv"] = make_csv("01/02/2021", animal="b")
    days = [time[5:10] for time in clean_texts(files).times]
    assert days == ["03-04", "03-05", "03-06", "03-13", "01-02"]


def test_each_file_has_its_own_order():
    spellings = {"a": "13/04/2021", "b": "04/13/2021", "c": "2021/04/13"}
    files = {f"{name}.csv": make_csv(cell, animal=name) for name, cell in spellings.items()}
    assert set(clean_texts(files).times) == {"2021-04-13 00:00:00"}
    with pytest.raises(EthomineError, match=r"d\.csv.*date_format"):
        clean_texts(files | {"d.csv": make_csv("03/04/2021")})


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("id,Date,Time\na,2021-04-13,7:00:00", {}),
        ("id,day,when\na,13/04/2021,7:00 AM", {"columns": {"time": ["day", "when"]}}),
        ("id,date,time\na,44299,0.291666666667", {}),
        ("id,date,time\na,44299,07:00:00", {}),
        ("id,date,time\na,2021-04-13 00:00:00,07:00", {}),
        ("id,time,timestamp\na,07:00:00,2021-04-13 07:00:00", {}),
        ("id,yr,mo,dy,hr\na,2021,4,13,7", {"columns": {"time": ["yr", "mo", "dy", "hr"]}}),
        ("id,time\na,2021-04-13 16:00", {"timezone": "Asia/Tokyo"}),
        ("id,time\na,2021-04-13 09:00", {"timezone": "UTC+2"}),
        ("id,date,time\na,20210413,70000", {"columns": {"time": ["date", "time"]}}),
        ("id,time_utc\na,2021-04-13 07:00", {"timezone": "Asia/Tokyo"}),
    ],
)
def test_dates_clocks_and_zones(text, keys):
    assert clean_texts(text, **keys).times == ["2021-04-13 07:00:00"]


@pytest.mark.parametrize(
    ("name", "cell", "keys", "seconds"),
    [
        ("time", "12.5", {}, 12.5),
        ("time", "7:00:00", {}, 25200),
        ("time", "1:05 PM", {}, 47100),
        ("time", "01:53.5", {"date_format": "%M:%S.%f"}, 113.5),
        ("time", "44299", {"date_format": "seconds"}, 44299),
        ("time_ms", "1500", {}, 1.5),
        ("frame", "45", {"rate": 30}, 1.5),
    ],
)
def test_elapsed_times(name, cell, keys, seconds):
    assert clean_texts(make_csv(cell, name=name), **keys).rows["time"].tolist() == [seconds]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (make_csv("1", name="frame"), "rate"),
        ("date,time,lon,lat\n2021-04-13,70000,5,5", "plain numbers"),
        (make_csv("44299", "44300"), "serial dates or seconds"),
        (make_csv("00:53.0", "00:54.0"), r"line 2.*00:53.0.*spreadsheet"),
        (make_csv("12:30", "12:31"), "%H:%M"),
        (make_csv("21-04-03 10:00"), "date_format"),
        (make_csv(*[f"2021-04-13 10:00:{s:02}" for s in range(20)], *["53:00.0"] * 9), "9 of 29"),
        ({"a.csv": make_csv("5"), "b.csv": make_csv("2021-04-13")}, "share no clock"),
    ],
)
def test_times_that_cannot_be_known(texts, message):
    with pytest.raises(EthomineError, match=message):
        clean_texts(texts)


def test_a_few_bad_times_are_rejected_with_their_lines():
    good = [f"2021-04-13 10:00:{second:02}" for second in range(10)]
    cleaned = clean_texts(make_csv("00:53.0", "2021-13-01 10:00:00", *good, "Total", ""))
    assert cleaned.times == good
    assert cleaned.reasons == dict.fromkeys([2, 3, 14], parsing.INVALID_TIME) | {15: "no time"}


def test_a_zero_among_epoch_times_is_not_1970():
    cleaned = clean_texts(make_csv("1618319100", "0", "1618319101"))
    assert cleaned.reasons == {3: parsing.INVALID_TIME}


@pytest.mark.parametrize("step", ["20min", "60min"])
@pytest.mark.parametrize("night", ["2021-03-27 22:00", "2021-10-30 22:00"])
def test_local_times_run_on_through_a_clock_change(night, step):
    expected = pd.date_range(night, periods=20, freq=step, tz="UTC", unit="us")
    local = expected.tz_convert("Europe/Berlin").strftime("%Y-%m-%d %H:%M:%S")
    rows = clean_texts(make_csv(*local), timezone="Europe/Berlin").rows
    assert rows["time"].tolist() == expected.tolist()
    assert rows["value"].tolist() == list(range(20))


def test_undecidable_and_skipped_local_times_are_reported():
    cells = ["2021-03-28 02:30", "2021-10-31 01:30", "2021-10-31 02:30", "2021-10-31 04:30"]
    cleaned = clean_texts(make_csv(*cells), timezone="Europe/Berlin")
    assert cleaned.reasons == {2: parsing.NONEXISTENT_TIME, 4: ordering.FOLDED_TIME}


@pytest.mark.parametrize(("names", "cells"), [("heure", "7:30:00"), ("hour,minute", "7,30")])
def test_a_date_is_not_taken_for_midnight_beside_an_unknown_clock(names, cells):
    text = f"animal,date,{names}\na,2021-04-13,{cells}\n"
    with pytest.raises(EthomineError, match=rf"time: \[date, {names.replace(',', ', ')}\]"):
        clean_texts(text)
    joined = clean_texts(text, columns={"time": ["date", *names.split(",")]})
    assert joined.times == ["2021-04-13 07:30:00"]
    assert clean_texts(text, columns={"time": "date"}).times == ["2021-04-13 00:00:00"]


def test_the_clocks_of_numbered_days_are_not_merged():
    text = "animal,day,time\na,1,10:00:00\na,2,09:00:00\n"
    with pytest.raises(EthomineError, match=r"session: \[day\]"):
        clean_texts(text)
    assert clean_texts(text, columns={"session": "day"}).rows["session"].tolist() == ["1", "2"]


def test_a_file_with_both_orders_of_dates_stops_the_run():
    rows = [f"a,{day}/04/2021\nb,04/{day}/2021\n" for day in [*range(1, 13)] * 4 + [*range(13, 19)]]
    with pytest.raises(EthomineError, match="7 dates have the day first and 6 the month"):
        clean_texts("animal,time\na,30/04/2021\n" + "".join(rows))


def test_a_column_named_after_an_offset_is_not_in_utc():
    keys = {"columns": {"time": "Time (GMT+02:00)"}, "timezone": "UTC+2"}
    cleaned = clean_texts("animal,Time (GMT+02:00)\na,2021-04-13 10:00\n", **keys)
    assert cleaned.times == ["2021-04-13 08:00:00"]


def test_short_dates_with_the_year_first_are_not_read_as_years():
    text = "animal,time\na,21/04/13 10:00:00\na,21/04/14 10:00:00\n"
    with pytest.raises(EthomineError, match=r"year first.*%y/%m/%d"):
        clean_texts(text)
    assert clean_texts(text, date_format="%y/%m/%d %H:%M:%S").times[1] == "2021-04-14 10:00:00"


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("time", "2021-04-13 {}:05"),
        ("date,time", "2021-04-13,{}:05:00"),
        ("date,time", "20210413,{}:05"),
        ("date,hour,minute", "2021-04-13,{},5"),
    ],
)
def test_a_column_of_am_and_pm_is_not_ignored(names, cells):
    hours = [(12, "AM"), (11, "am"), (12, "PM"), (1, "p.m.")]
    text = f"animal,{names},half\n" + "".join(f"a,{cells.format(h)},{m}\n" for h, m in hours)
    with pytest.raises(EthomineError, match=rf"AM or PM.*\[{names.replace(',', ', ')}, half\]"):
        clean_texts(text, columns={"time": names.split(",")})
    joined = clean_texts(text, columns={"time": [*names.split(","), "half"]})
    assert joined.times == [f"2021-04-13 {hour:02}:05:00" for hour in (0, 11, 12, 13)]


def test_am_and_pm_beside_a_start_and_an_end():
    text = "start,m1,end,m2,act\n11:50:00,AM,1:10:00,PM,rest\n"
    columns = {}
    for name, sources in (("time", ["start", "m1"]), ("end", ["end", "m2"])):
        with pytest.raises(EthomineError, match=rf"{name}: \[{', '.join(sources)}\]"):
            clean_texts(text, kind="events", columns=columns)
        columns[name] = sources
    rows = clean_texts(text, kind="events", columns=columns).rows
    assert rows[["time", "end"]].values.tolist() == [[42_600, 47_400]]


def test_am_and_pm_may_be_labels():
    text = "animal,time,shift\na,09:00:00,AM\na,{}:00:00,PM\n"
    assert clean_texts(text.format(14)).rows["time"].tolist() == [9 * 3600, 14 * 3600]
    with pytest.raises(EthomineError, match="shift: shift"):
        clean_texts(text.format(12))
    labelled = clean_texts(text.format(12), columns={"shift": "shift"})
    assert labelled.rows["shift"].tolist() == ["AM", "PM"]


@pytest.mark.parametrize(
    "hours",
    [(14, 15, 9, 10), (6, 12, 20, 7, 13, 19), (21, 20, 19, 6, 5), (20, 6, 12, 21, 7, 5)],
    ids=["afternoon first", "sorted by something else", "newest first", "shuffled"],
)
def test_clocks_that_are_only_out_of_order_are_sorted(hours):
    cleaned = clean_texts(make_csv(*(f"{hour}:00:00" for hour in hours)))
    assert cleaned.rows["time"].tolist() == [hour * 3600 for hour in sorted(hours)]


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    "hours", [(23.5, 23.75, 24, 24.25), (21, 22, 23, 29, 29.5), tuple(range(12, 36))]
)
def test_a_clock_with_no_date_counts_on_past_midnight(hours, step):
    cells = [f"{int(hour) % 24}:{int(hour % 1 * 60):02}:00" for hour in hours]
    cleaned = clean_texts(make_csv(*cells[::step]))
    assert cleaned.rows["time"].tolist() == [hour * 3600 for hour in hours]
    assert "passes midnight" in " ".join(cleaned.metadata.remarks)


def test_midnight_applies_to_every_animal_and_to_ends():
    text = "time,end,animal,act\n23:58:00,00:03:00,a,sit\n00:10:00,00:11:00,b,sit\n"
    rows = clean_texts(text, kind="events").rows
    assert (rows[["time", "end"]] - 86_400).values.tolist() == [[-120, 180], [600, 660]]


def test_a_night_that_was_sorted_by_its_clock_is_put_in_order():
    cleaned = clean_texts(make_csv("00:05:00", "00:10:00", "23:50:00", "23:55:00"))
    assert cleaned.rows["value"].tolist() == [2, 3, 0, 1]


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("hours", [(18, 19, 20, 8, 9), (*range(20, 24), *range(24), 0, 1)])
def test_a_clock_that_may_be_of_one_day_or_of_several_is_refused(hours, step):
    with pytest.raises(EthomineError, match=r"line \d+.*midnight.*columns"):
        clean_texts(make_csv(*(f"{hour}:00:00" for hour in hours[::step])))


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("timeframe_s", "seconds"),
        ("timeframe", None),
        ("frame_time", None),
        ("frame_time_ms", "milliseconds"),
        ("framenumber", "frames"),
        ("timems", "milliseconds"),
        ("minutes_elapsed", "minutes"),
        ("min_time", None),
        ("timestamps", None),
        ("zeit_sekunden", "seconds"),
        ("time_μs", "microseconds"),
    ],
)
def test_a_unit_is_a_whole_word_of_the_name(name, unit):
    assert parsing.detect_time_unit(name) == unit


def test_utc_and_date_are_whole_words_of_the_name():
    names = ["clutch_time", "dutch_time", "segment_time", "datetimeutc", "gmt_time"]
    assert list(map(parsing.is_utc_name, names)) == [False, False, False, True, True]
    with pytest.raises(EthomineError, match="serial dates or seconds"):
        clean_texts(make_csv("44299", name="updated"), columns={"time": "updated"})


@pytest.mark.parametrize(
    ("dates", "clocks"),
    [
        ("%F %T", "%T"),
        ("%F %H:%M", "%T"),
        ("%FT%TZ", "%I:%M:%S"),
        ("%F", "%H%M"),
        ("%d/%m/%Y", "%H%M%S"),
        ("%Y%m%d", "%-H%M"),
        ("%F", "%H.%M"),
        ("%F", "%H.%M.%S"),
        ("%F", "%-Hh%M"),
        ("%F", "1899-12-30 %T"),
        ("%F", "1970-01-01 %T"),
    ],
)
def test_a_clock_is_joined_to_its_date(dates, clocks):
    first = "2021-04-13 13:00" if "Z" in dates else "2021-04-13 09:00"
    times = pd.date_range(first, periods=25, freq="7min")
    text = "animal,date,time,act\n" + "".join(f"a,{t:{dates}},{t:{clocks}},x\n" for t in times)
    assert clean_texts(text, kind="events").times == list(map(str, times))


@pytest.mark.parametrize("clocks", [("930", "1015"), ("9.5", "10.25")])
def test_numbers_that_may_be_a_clock_or_seconds_are_refused_until_named(clocks):
    text = "animal,date,time,act\n" + "".join(f"a,2021-04-13,{clock},x\n" for clock in clocks)
    with pytest.raises(EthomineError, match=r"time: \[date, time\].*date_format: seconds"):
        clean_texts(text, kind="events")
    joined = clean_texts(text, kind="events", columns={"time": ["date", "time"]})
    assert joined.times == ["2021-04-13 09:30:00", "2021-04-13 10:15:00"]
    elapsed = clean_texts(text, kind="events", date_format="seconds")
    assert elapsed.rows["time"].tolist() == list(map(float, clocks))


def test_elapsed_seconds_beside_a_date_need_no_key():
    text = "date,time,act\n" + "".join(f"2021-04-13,{time},x\n" for time in (0, 12, 75, 130))
    assert clean_texts(text, kind="events").rows["time"].tolist() == [0, 12, 75, 130]


def test_an_end_has_the_notation_of_its_start():
    rows = clean_texts("date,start,end,act\n2021-04-13,0930,1000,x\n", kind="events").rows
    assert (rows["end"] - rows["time"]).tolist() == [pd.Timedelta("30min")]


def test_a_date_whose_time_of_day_contradicts_the_clock_is_refused():
    text = "date,time\n2021-04-13 09:00:00,00:01:23\n2021-04-13 09:00:00,00:02:40\n"
    with pytest.raises(EthomineError, match="another time of day"):
        clean_texts(text)


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_dates_that_a_spreadsheet_half_converted_are_restored(pattern):
    times = pd.date_range("2021-04-05 10:00", periods=40)
    cells = [datetime(2021, t.day, t.month, 10) if t.day <= 12 else f"{t:{pattern}}" for t in times]
    pd.DataFrame({"animal": "a", "time": cells}).to_excel(book := io.BytesIO(), index=False)
    cleaned = clean_texts({"a.xlsx": book.getvalue()})
    assert cleaned.times == list(map(str, times))
    assert "restored" in " ".join(cleaned.metadata.remarks)


def test_two_formats_that_run_in_order_are_not_exchanged():
    cleaned = clean_texts(make_csv("2021-04-11", "2021-04-12", "13/04/2021", "14/04/2021"))
    assert [time[5:10] for time in cleaned.times] == ["04-11", "04-12", "04-13", "04-14"]


def test_a_file_follows_the_order_of_the_others_only_if_its_days_then_run_on():
    files = {"a.csv": make_csv("04/13/2021 10:00")}
    files["b.csv"] = make_csv("03/04/2021 23:50", "04/04/2021 00:10", animal="b")
    assert [time[5:10] for time in clean_texts(files).times] == ["04-13", "04-03", "04-04"]


@pytest.mark.parametrize(("unit", "seconds"), [("ms", 0.04), ("[min]", 2400), ("(s)", 40)])
def test_a_row_of_units_gives_the_units(unit, seconds):
    cleaned = clean_texts(f"id,Zeit,x,y\n,{unit},cm,cm\na,40,1,1\n", columns={"time": "Zeit"})
    assert (cleaned.rows["time"].tolist(), cleaned.metadata.length_unit) == ([seconds], "cm")
    assert cleaned.reasons == {2: units_row.UNITS_ROW}


def test_a_row_of_units_may_state_utc_or_an_unknown_unit():
    text = "time,lon,lat\nUTC,degrees_east,degrees_north\n2021-04-13 07:00,5,52\n"
    assert clean_texts(text, timezone="Asia/Tokyo").times == ["2021-04-13 07:00:00"]
    with pytest.raises(EthomineError, match="unknown unit"):
        clean_texts("time,x,y\nticks,cm,cm\n40,1,1\n")


def test_an_error_in_a_batch_names_the_file_that_causes_it():
    files = {f"{name}.csv": f"time,act,sex\n{time},x,m\n" for time, name in enumerate("ab")}
    original = standardise.BatchStandardiser._convert_extra_columns

    def fail_on_second_file(self):
        if 1 in self.rows.get_floats("time"):
            raise EthomineError("no good.")
        original(self)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(standardise.BatchStandardiser, "_convert_extra_columns", fail_on_second_file)
        with pytest.raises(EthomineError, match=r"^b\.csv: no good"):
            clean_texts(files, kind="events")


@pytest.mark.parametrize(
    "cell",
    ["13-abr-2021", "13 avr. 2021", "13. April 2021", "13 de abril de 2021", "2021年4月13日"],
)
def test_dates_in_other_languages(cell):
    assert clean_texts(make_csv(f"{cell} 13:05")).times == ["2021-04-13 13:05:00"]


def test_a_file_whose_dates_were_all_converted_is_restored_if_it_runs_past_midnight():
    times = pd.date_range("2021-04-05", periods=72, freq="h")
    assert clean_texts(make_csv(*times.strftime("%Y-%d-%m %T"))).times == list(map(str, times))
    monthly = [f"2021-0{month}-04 {hour}:00:00" for month in (5, 6, 7) for hour in (10, 16)]
    assert clean_texts(make_csv(*monthly)).times == monthly


def test_a_twelve_hour_clock_without_am_and_pm_is_refused():
    with pytest.raises(EthomineError, match=r"line 4.*AM and PM"):
        clean_texts(make_csv("2021-04-13 11:50", "2021-04-13 12:30", "2021-04-13 1:05"))


@pytest.mark.parametrize(("names", "cells"), [("julian_day", "103"), ("month,day", "4,13")])
@pytest.mark.parametrize("clock", ["0730", "7:30:00"])
def test_a_clock_beside_the_parts_of_a_date_is_not_read_alone(names, cells, clock):
    text, parts = f"year,{names},time\n2021,{cells},{clock}\n", ["year", *names.split(","), "time"]
    with pytest.raises(EthomineError, match=", ".join(parts)):
        clean_texts(text)
    assert clean_texts(text, columns={"time": parts}).times == ["2021-04-13 07:30:00"]


def test_a_date_is_not_taken_for_the_time_beside_elapsed_time_of_unknown_name():
    with pytest.raises(EthomineError, match=r"time: \[zeit_s\]"):
        clean_texts("date,Zeit (s),act\n2021-04-13,1,x\n2021-04-13,75,x\n", kind="events")
