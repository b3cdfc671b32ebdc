import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_texts

from ethomine.cleaning.tracks import clock_errors, false_positions
from ethomine.cleaning.tracks.jumps import find_jumps
from ethomine.core.errors import ErrorCode, EthomineError


def simulate_gps(count=100, interval="1min", seed=0, origin=(10, 50), start="2021-06-01 08:00"):
    steps = np.random.default_rng(seed).normal([4e-4, 0], 1e-4, (count, 2))
    track = pd.DataFrame(origin + steps.cumsum(axis=0), columns=["lon", "lat"])
    return track.assign(animal="a", time=pd.date_range(start, periods=count, freq=interval))


def clean_frame(frame, **keys):
    return clean_texts(frame.to_csv(index=False), **keys)


def list_rejected_rows(cleaned):
    return [line - 2 for line in cleaned.reasons]


def find_problem(texts, **keys):
    with pytest.raises(EthomineError) as error:
        clean_texts(texts, **keys)
    return error.value.problems[0]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 150), min_size=5, max_size=5), st.booleans(), st.booleans())
def test_jumps_of_any_length_are_found_exactly(lengths, is_scattered, geographic):
    track, is_displaced = simulate_gps(3700), np.zeros(3700, bool)
    for start, length in zip([0, 800, 1600, 2400, 3700 - lengths[4]], lengths, strict=True):
        is_displaced[start : start + length] = geographic or 0 < start <= 2400
    offsets = np.full(3700, 0.5)
    if is_scattered:
        offsets[800:2600] += np.random.default_rng(0).uniform(0, 2, 1800)
    arrays = np.arange(3700) * 60.0, track["lon"].to_numpy(), track["lat"].to_numpy()
    time, x, y = *arrays[:2], arrays[2] + offsets * is_displaced
    limit = None if geographic else 1e-4
    is_jump = find_jumps(np.zeros(3700, int), time, x, y, geographic=geographic, limit=limit)
    assert is_jump.tolist() == is_displaced.tolist()


def test_a_trip_whose_two_legs_barely_exceed_the_limit_is_kept():
    track = simulate_gps(200)
    track.loc[80:120, "lat"] += 0.01
    assert clean_frame(track, max_speed="50 km/h").rejected.empty


@pytest.mark.parametrize("rows", [range(40, 50), range(1), range(30, 100)])
def test_a_week_rollover_is_undone(rows):
    track = simulate_gps()
    expected = clean_frame(track).rows
    track.loc[rows, "time"] -= pd.Timedelta(weeks=1024)
    cleaned = clean_frame(track)
    pd.testing.assert_frame_equal(cleaned.rows, expected)
    assert cleaned.metadata.counts["rolled_over"] == len(rows)


def test_a_whole_track_that_rolled_over_is_named():
    early = simulate_gps(seed=1, start="2001-10-16 09:00").assign(animal="b")
    (remark,) = clean_frame(pd.concat([simulate_gps(), early])).metadata.remarks
    assert "b are dated 1,024 weeks" in remark


def test_isolated_dates_are_rejected_and_a_second_season_is_kept():
    track = pd.concat([simulate_gps(), simulate_gps(15, start="2024-06-01")], ignore_index=True)
    track.loc[3, "time"] -= pd.DateOffset(years=1)
    track.loc[10:19, "time"] = pd.date_range("1980-01-06", periods=10, freq="1min")
    track.loc[50, "time"] += pd.DateOffset(years=60)
    cleaned = clean_frame(track)
    assert list_rejected_rows(cleaned) == [3, *range(10, 20), 50]
    assert set(cleaned.reasons.values()) == {clock_errors.ISOLATED_DATE}


@pytest.mark.parametrize("code", [0, -1])
def test_placeholders_in_poses_are_missing(code):
    path = 200 + np.arange(60.0)
    nose = pd.DataFrame({"point": "nose", "time": np.arange(60), "x": path, "y": path + 1})
    nose.loc[[0, *range(20, 55)], ["x", "y"]] = code
    cleaned = clean_frame(pd.concat([nose, nose.assign(point="tail", x=code, y=code)]))
    assert cleaned.rows["time"].tolist() == [*range(1, 20), *range(55, 60)]


def test_the_origin_is_a_position_where_the_animal_goes():
    path = pd.DataFrame({"time": np.arange(40), "x": np.arange(40) - 20, "y": 0})
    assert clean_frame(path).rejected.empty
    centred = [path.assign(point="tail", x=-30 - path["x"]), path.assign(point="body", x=0)]
    assert clean_frame(pd.concat(centred)).rejected.empty


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("Fix Status", "3D", "No Fix"),
        ("fix_quality", 1, 0),
        ("VALID", "SPS", "NO FIX"),
        ("status", "A", "V"),
        ("eobs:status", "A", "D"),
        ("gps:satellite-count", 7, 0),
    ],
)
def test_positions_without_a_fix_are_rejected(column, good, bad):
    track = simulate_gps(20).assign(**{column: [bad if i in (4, 5) else good for i in range(20)]})
    assert clean_frame(track).reasons == dict.fromkeys([6, 7], false_positions.NO_FIX)
    assert clean_frame(track.assign(**{column: bad})).rejected.empty


@pytest.mark.parametrize(
    ("column", "gps", "argos"),
    [
        ("sensor-type", "gps", "argos-doppler-shift"),
        ("sensor_type_id", 653, 82798),
        ("Type", "FastGPS", "Argos"),
        ("lc", "G", "B"),
    ],
)
def test_argos_is_rejected_only_among_gps(column, gps, argos):
    mixed = simulate_gps(20, "1h").assign(**{column: [gps, argos] * 10})
    alone = simulate_gps(20, "1h", seed=1).assign(animal="b", **{column: argos})
    cleaned = clean_frame(pd.concat([mixed, alone]))
    assert list_rejected_rows(cleaned) == list(range(1, 20, 2))


def simulate_flock(count, stagger, interval="10min"):
    return pd.concat(
        simulate_gps(30, interval, index, (10, 50 + 0.02 * index)).assign(
            vogel=f"v{index}", time=lambda track, i=index: track["time"] + i * pd.Timedelta(stagger)
        )
        for index in range(count)
    )


def test_one_id_in_two_places_stops_the_run():
    flock = pd.concat([simulate_flock(2, "0s"), simulate_gps(origin=(3, 3)).assign(animal="b")])
    assert "distant one" in find_problem(flock.drop(columns="vogel").to_csv(index=False)).message
    for stagger in ("0s", "5min"):
        birds = simulate_flock(2, stagger).groupby("vogel")
        texts = {f"{name}.csv": rows.to_csv(columns=list(flock)[:4]) for name, rows in birds}
        texts["b.csv"] = simulate_gps(origin=(3, 3)).assign(animal="b").to_csv()
        assert find_problem(texts).code == ErrorCode.OVERLAPPING_RECORDINGS


def test_interleaved_animals_with_no_column_stop_the_run():
    flock = simulate_flock(2, "5min").drop(columns=["animal", "vogel"])
    assert "alternate" in find_problem(flock.to_csv(index=False)).message
    assert clean_frame(flock, max_speed="none").rejected.empty


def test_a_commuter_is_one_animal():
    flock = simulate_flock(2, "12h", "24h").drop(columns="animal").sort_values("time")
    assert clean_frame(flock.rename(columns={"vogel": "habitat"})).rejected.empty


def test_many_jumps_stop_the_run():
    track = simulate_gps()
    track.loc[1::3, "lat"] += np.random.default_rng(0).uniform(1, 2, 33)
    assert "33 fixes are jumps" in find_problem(track.to_csv(index=False)).message
