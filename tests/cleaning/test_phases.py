"""Phases by the clock, by date, from the start, by the sun and from a timeline."""

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_texts

from ethomine.cleaning.phases.sun import compute_solar_elevation
from ethomine.config.dataset import Dataset
from ethomine.core.errors import EthomineError
from ethomine.core.times import to_seconds
from ethomine.intervals.periods import Periods

DAY = ["2021-04-13 06:59:59", "2021-04-13 07:00:00", "2021-04-13 19:00:00", "2021-04-14 00:00:00"]
TIMELINE = "".join(
    f"[{name}]\nstartdate = {day}.04.2021\nstarttime = {start}\nenddate = {last}.04.2021\nendtime "
    f"= {end}\n"
    for name, day, start, last, end in [
        ("ALL", 12, "19:00", 14, "07:00"),
        ("EMPTY 1 dark", 12, "19:00", 13, "07:00"),
        ("EMPTY 1 light", 13, "07:00", 13, "19:00"),
        ("SNIFF 1 dark", 13, "19:00", 14, "07:00"),
    ]
)


def compute_phases(
    times, phases, extra_files=None, header="animal,time,reader", values="1", **keys
):
    """Return each row's phase, after checking it against the metadata."""
    text = f"{header}\n" + "".join(f"a,{time},{values}\n" for time in times)
    keys = {"kind": "detections", "phases": yaml.load(phases, yaml.BaseLoader)} | keys
    return verify_phases(clean_texts({"data.csv": text} | (extra_files or {}), **keys))


def verify_phases(cleaned):
    periods = Periods(cleaned.metadata)
    for (session, animal), rows in cleaned.rows.groupby(["session", "animal"]):
        time = to_seconds(rows["time"])
        recorded = periods.split_intervals(session, time, time + 1e-3, animal).phase
        assert [name or "" for name in recorded] == rows["phase"].fillna("").tolist()
    return cleaned.rows["phase"].fillna("").tolist()


@pytest.mark.parametrize(
    "phases",
    [
        "{light: 07:00-19:00, dark: 19:00-07:00}",
        "{light: 7:00 - 19:00, dark: 19:00 to 7:00}",
        "{light: 7 am\N{EN DASH}7 pm, dark: 7pm-7am}",
        "{light: [07:00, 19:00], dark: [19:00, 07:00]}",
        "{light: {from: 07:00, to: 19:00}, dark: {start: 19:00:00, end: 07:00:00}}",
        "{light: 07:00, dark: 19:00}",
        "{light: 07:00-19:00, dark: [00:00-07:00, 19:00-24:00]}",
        "{light: 07:00-19:00, dark: 'midnight to 07:00, 19:00 to midnight'}",
        "config.txt",
    ],
)
def test_ways_to_write_a_light_cycle(phases):
    actual = compute_phases(DAY, phases, {"config.txt": TIMELINE}, timezone="Asia/Tokyo")
    assert actual == ["dark", "light", "dark", "dark"]
    dataset = Dataset(kind="events", files="-", phases=yaml.load(phases, yaml.BaseLoader))
    assert Dataset.model_validate(dataset.model_dump(mode="json")).phases == dataset.phases


@pytest.mark.parametrize(
    ("by", "last"), [("stage", "SNIFF"), ("section", "SNIFF 1 dark"), ("light", "dark")]
)
def test_names_of_a_timeline(by, last):
    assert compute_phases(DAY, f"{{file: c.txt, by: {by}}}", {"c.txt": TIMELINE})[-1] == last


@settings(max_examples=15)
@given(
    st.lists(st.integers(0, 47), min_size=2, max_size=2, unique=True),
    st.sampled_from(["UTC", "Europe/Paris", "America/Santiago", "+05:30"]),
    st.sampled_from(["2021-03-27", "2021-10-30", "2021-09-04"]),
)
def test_a_schedule_follows_the_wall_clock(half_hours, zone, start):
    on, off = (f"{half_hour // 2:02}:{half_hour % 2 * 30:02}" for half_hour in half_hours)
    times = pd.date_range(start, periods=150, freq="29min", tz="UTC")
    local = times.tz_convert(zone).tz_localize(None)
    clock = np.array(local.strftime("%H:%M"))
    is_on = (clock >= on) & (clock < off) if on < off else (clock >= on) | (clock < off)
    actual = np.array(compute_phases(times, f"{{a: {on}, b: {off}}}", timezone=zone))
    is_unambiguous = local.tz_localize(zone, ambiguous="NaT").notna()
    assert (actual == np.where(is_on, "a", "b"))[is_unambiguous].all()


@pytest.mark.parametrize(
    ("phases", "expected"),
    [
        ("{a: 2021-04-01 to 2021-04-13, b: 2021-04-14 to 2021-04-20}", "aaab"),
        ("{a: [2021-04-01, 2021-04-14], b: [2021-04-14, 2021-04-20]}", "aaab"),
        ("{a: until 2021-04-13 07:00, b: from 2021-04-13 07:00}", "abbb"),
        ("{a: before 2021-04-14, b: after 2021-04-14}", "aaab"),
        ("{a: {to: 13/04/2021}, b: {from: 14/04/2021}}", "aaab"),
        ("{a: 2021-04-13 07:00 - 2021-04-13 19:00}", " a  "),
        ("{a: 2021-04-01, b: 2021-04-13 12:00}", "aabb"),
    ],
)
def test_dated_phases(phases, expected):
    assert compute_phases(DAY, phases, timezone="UTC-8") == [name.strip() for name in expected]


@pytest.mark.parametrize(
    "phases", ["{a: 0-10 min, b: 10-20 min}", "{a: [0, 600], b: 600 s to 1200 s}"]
)
@pytest.mark.parametrize(
    ("kind", "header", "values"),
    [("tracks", "x,y", "1,2"), ("contacts", "partner", "b"), ("events", "behaviour", "sit")],
)
def test_phases_from_the_start(phases, kind, header, values):
    actual = compute_phases(
        [0, 599.5, 600, 1200], phases, header=f"animal,time,{header}", values=values, kind=kind
    )
    assert actual == ["a", "a", "b", ""]


@pytest.mark.parametrize(
    ("phases", "message"),
    [
        ("{a: 07:00-19:00, b: 18:00-07:00}", "'a' and 'b' overlap"),
        ("{a: 2021-04-01 to 2021-04-15, b: 2021-04-13 to 2021-04-20}", "'a' and 'b' overlap"),
        ("{a: 07:00-25:00}", "not a time of day"),
        ("{a: morning}", "'morning' is not a time"),
        ("{a: 07:00-19:00, b: 2021-04-13 to 2021-04-20}", "cannot be mixed"),
        ("{a: 2021-04-20 to 2021-04-13}", "does not end after it starts"),
        ("{a: 03/04/2021 to 13/04/2021}", "not a clear time"),
        ("{a: 2020-04-01 to 2020-04-13}", "No row lies in any"),
        ("{a: 7-19}", "needs times of day"),
        ("sun", "needs a position"),
        ("data.csv", "is no timeline"),
    ],
)
def test_errors_state_their_cause(phases, message):
    with pytest.raises(ValueError, match=message):
        compute_phases(DAY, phases)


def test_the_sun_needs_dates():
    with pytest.raises(EthomineError, match="need dates"):
        compute_phases([1, 2], "{sun: {lon: 0, lat: 50}}")


def test_the_sun_at_solstice_and_equinox():
    minutes = np.arange(1440) * 60
    june, march = (pd.Timestamp(day).timestamp() + minutes for day in ("2021-06-21", "2021-03-20"))
    assert compute_solar_elevation(june, 0, 50).max() == pytest.approx(90 - 50 + 23.44, abs=0.02)
    assert compute_solar_elevation(march, 0, 90)[9 * 60 + 37] == pytest.approx(0, abs=0.02)
    assert compute_solar_elevation(march, 90, 0).argmax() == pytest.approx(6 * 60 + 7.5, abs=1)


def test_day_twilight_and_night_at_a_fixed_position():
    times = pd.date_range("2021-03-20", periods=1440, freq="min")
    actual = pd.Series(compute_phases(times, "{sun: {lon: 0, lat: 0, twilight: civil}}"))
    # At the equator and equinox the sun moves straight up, a degree in four minutes.
    assert (actual == "day").sum() == pytest.approx(720 + 8 * 0.833, abs=1)
    assert (actual == "twilight").sum() == pytest.approx(8 * (6 - 0.833), abs=1)
    assert set(compute_phases(times + pd.Timedelta(days=90), "{sun: {lon: 15, lat: 78}}")) == {
        "day"
    }


def test_each_distant_animal_has_its_own_sunrise():
    times = pd.date_range("2021-03-20", periods=73, freq="h")
    routes = {"home": np.full(73, 10.0), "far": (170 + np.arange(73) / 3 + 180) % 360 - 180}
    rows = [
        f"{name},{t},{lon},20\n"
        for name, route in routes.items()
        for t, lon in zip(times, route, strict=True)
    ]
    actual = verify_phases(clean_texts("animal,time,lon,lat\n" + "".join(rows), phases="sun"))
    assert (actual[0], actual[73]) == ("day", "night")


def test_a_phase_column_of_the_data_is_kept():
    text = "animal,time,reader,phase\na,2021-04-13 08:00,1,estrus\n"
    rows = clean_texts(text, kind="detections", phases={"light": "07:00-19:00"}).rows
    assert rows[["phase", "phase_2"]].iloc[0].tolist() == ["light", "estrus"]
