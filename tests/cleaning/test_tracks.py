import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.cleaned import clean_directory, clean_texts

from ethomine.cleaning.kinds import tracks
from ethomine.cleaning.staging import batch_reader, external_sort
from ethomine.cleaning.tracks.jumps import find_jumps
from ethomine.core.errors import EthomineError
from ethomine.readers.tracking import movebank


def simulate_track(step, seconds, count=200, start=(139.0, 38.0), names=("lon", "lat"), seed=0):
    """A track that rests for most of the time, and otherwise moves about `step` a fix."""
    rng = np.random.default_rng(seed)
    moves = rng.normal(0, step, (count, 2)) * np.where(rng.random((count, 1)) < 0.3, 1, 0.02)
    frame = pd.DataFrame(start + moves.cumsum(axis=0), columns=names)
    return frame.assign(animal="a", time=np.arange(count) * seconds)


def test_each_dropped_row_has_its_reason():
    cleaned = clean_texts("""animal,time,lon,lat
a,300,139.005,38
a,0,139.000,38
a,60,139.001,38
a,60,139.001,38
a,60,139.002,38
a,90,,
a,100,0,0
a,110,139,95
a,115,x,38
a,120,150,38
a,180,139.003,38
""")
    assert cleaned.rows["time"].tolist() == [0, 60, 180, 300]
    assert cleaned.reasons == {
        5: tracks.DUPLICATE_FIX,
        6: tracks.DUPLICATE_TIME,
        7: tracks.NO_POSITION,
        8: tracks.ZERO_POSITION,
        9: tracks.OUT_OF_RANGE,
        10: "lon is not a number",
        11: tracks.JUMP,
    }


@pytest.mark.parametrize(
    ("frame", "jump"),
    [
        (simulate_track(0.005, 60), 0.5),
        (simulate_track(0.0003, 180), 0.1),
        (simulate_track(0.4, 7200), 20),
        (simulate_track(3, 1 / 30, start=(300, 200), names=("x", "y")), 400),
    ],
    ids=["seabird", "cat", "two-hourly", "pixels"],
)
def test_the_default_speed_limit_rejects_injected_jumps_only(frame, jump):
    assert clean_texts(frame.to_csv(index=False)).rejected.empty
    frame, injected = frame.copy(), [20, 22, 90, 91, 92, 150]
    frame.iloc[injected, 1] += jump
    assert list(clean_texts(frame.to_csv(index=False)).reasons) == [row + 2 for row in injected]
    assert clean_texts(frame.to_csv(index=False), max_speed="none").rejected.empty


def test_a_stated_speed_limit_and_wrong_ends():
    frame = simulate_track(0.0001, 60)
    frame.loc[[0, 50, 199], "lat"] += 0.01
    assert clean_texts(frame.to_csv(index=False)).rejected.empty
    assert list(clean_texts(frame.to_csv(index=False), max_speed="20 km/h").reasons) == [2, 52, 201]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-20, 20)), min_size=1, max_size=30))
def test_only_fixes_beside_a_fast_step_of_their_own_series_are_rejected(fixes):
    series, x = np.array(sorted(fixes, key=lambda fix: fix[0])).T
    time = np.arange(len(x), dtype=float)
    jumps = find_jumps(series, time, x * 1.0, x * 0.0, geographic=False, limit=10)
    for series_index in set(series):
        alone = [array[series == series_index] * 1.0 for array in (time, x, x * 0)]
        expected = find_jumps(np.zeros(len(alone[0]), int), *alone, geographic=False, limit=10)
        assert jumps[series == series_index].tolist() == expected.tolist()
        edges = np.diff(expected.astype(int)) != 0
        assert (np.abs(np.diff(alone[1]))[edges] > 10).all()


def test_the_date_line_is_one_short_step():
    text = "animal,time,lon,lat\n" + "".join(
        f"a,{index * 7200},{lon},10\n" for index, lon in enumerate([179.5, -179.5, 179.6, 180.5])
    )
    assert clean_texts(text).rows["lon"].tolist() == [179.5, -179.5, 179.6, -179.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,lat,lon\n0,139,38\n", "look swapped"),
        ("time,lon,lat\n0,345000,4260000\n", "crs"),
        ("time,lon,north\n0,139,38\n", "columns: {lat"),
        (
            "time,x,y\n" + "".join(f"{n // 2},{n},{n % 2 * 50}\n" for n in range(40)),
            "several",
        ),
        ({"a.csv": "time,lon,lat\n0,1,1", "b.csv": "time,E,N\n0,1,1"}, r"b\.csv has none"),
        ("id,time,x,y\n" + "".join(f"r{n},{n},0,0\n" for n in range(40)), "row numbers"),
    ],
)
def test_misread_tracks_raise_an_error(text, message):
    with pytest.raises(EthomineError, match=message):
        clean_texts(text)


def test_projected_positions_become_degrees():
    text = "time,easting,northing\n0,500000,0\n"
    row = clean_texts(text, crs="EPSG:32654").rows.iloc[0]
    assert (row["lon"], row["lat"], row["easting"]) == pytest.approx((141, 0, 500000))
    with pytest.raises(EthomineError, match="crs"):
        clean_texts(text, crs="zone 54")


def test_body_points_below_the_likelihood_are_rejected():
    text = "frame,bodypart,x,y,likelihood\n0,tail,1,1,0.9\n0,nose,2,2,0.7\n1,nose,2,2,0.5\n"
    cleaned = clean_texts(text, rate=30)
    assert cleaned.rows["point"].tolist() == ["nose", "tail"]
    assert list(clean_texts(text, rate=30, min_likelihood=0.8).reasons) == [3, 4]


def test_trips_that_each_count_from_zero_are_sessions():
    text = "animal,trip,time,x,y\na,1,0,0,0\na,1,5,1,1\na,2,{},3,3\na,2,9,4,4\n"
    assert clean_texts(text.format(0)).rows["session"].tolist() == list("1122")
    assert set(clean_texts(text.format(6)).rows["session"]) == {""}


def test_a_series_under_two_names_is_marked():
    frames = [
        simulate_track(0.001, 60, seed=seed).assign(animal=name)
        for name, seed in zip("abc", [1, 2, 1], strict=True)
    ]
    still = [simulate_track(0, 60).assign(animal=name) for name in "de"]
    animals = clean_texts(pd.concat(frames + still).to_csv(index=False)).animals
    assert animals["same_as"].tolist() == ["", "", "a", "", ""]


@pytest.mark.parametrize("mark", "-_.")
def test_movebank_in_each_spelling(mark):
    header = "event-id,timestamp,location-long,location-lat,individual-local-identifier,"
    header += "algorithm-marked-outlier,manually-marked-valid,eobs:battery-voltage\n"
    marks = [",", "true,", "true,true"]
    rows = [
        f"{index},2021-04-13 10:0{index}:00.000,5,5,007,{mark},3\n"
        for index, mark in enumerate(marks)
    ]
    cleaned = clean_texts(header.replace("-", mark) + "".join(rows), timezone="Asia/Tokyo")
    assert cleaned.times == ["2021-04-13 10:00:00", "2021-04-13 10:02:00"]
    assert cleaned.reasons == {3: movebank.NOT_VISIBLE}
    assert cleaned.rows[["animal", "eobs_battery_voltage"]].values.tolist() == [["007", 3]] * 2


def test_results_do_not_depend_on_files_batches_partitions_or_threads(tmp_path, monkeypatch):
    frames = [
        simulate_track(0.001, 60, 40 * (1 + n), seed=n).assign(animal=f"é{n}", site=n % 2)
        for n in range(6)
    ]
    combined = pd.concat(frames, ignore_index=True)
    combined["state"] = np.resize(["Rest", "rest", "rest", "fly", ""], len(combined))
    expected = clean_texts(combined.to_csv(index=False))
    assert expected.rows["lon"].tolist() == combined["lon"].tolist()
    shuffled = combined.sample(frac=1, random_state=1)
    for index in range(12):
        shuffled[index::12].to_csv(tmp_path / f"{index}.csv", index=False)
    monkeypatch.setattr(batch_reader, "BATCH_ROWS", 30)
    monkeypatch.setattr(external_sort, "PARTITION_ROWS", 100)
    monkeypatch.setattr(external_sort, "MAX_SERIES_ROWS", 190)
    actual = clean_directory(tmp_path, threads=2, files="*.csv")
    pd.testing.assert_frame_equal(actual.rows, expected.rows)
    pd.testing.assert_frame_equal(actual.animals, expected.animals)
    assert "site" in actual.animals
    assert "state" not in actual.animals


def test_units_in_the_header():
    cleaned = clean_texts("Fish ID,Time (s),X (cm),Y (cm)\na,0,1,2\n")
    assert (list(cleaned.rows)[1:], cleaned.metadata.length_unit) == (
        ["animal", "time", "x", "y"],
        "cm",
    )
    assert "lat" in clean_texts("Date/Time (UTC),GPS_Lon,Latitude (°N)\n2021-04-13,1,2\n").rows


@pytest.mark.parametrize("table", ["trip,bird\n1,B\n2,A\n", "File name,bird\n1.csv,B\n2.csv,A\n"])
def test_the_animal_table_says_whose_each_trip_or_file_is(table):
    cleaned = clean_texts({f"{n}.csv": f"time,x,y\n0,{n},0\n" for n in (1, 2)}, table)
    assert cleaned.rows[["animal", "x"]].values.tolist() == [["A", 2], ["B", 1]]
    assert cleaned.metadata.has_animal_ids is True


def test_hemispheres_in_columns_of_their_own():
    text = "time,Latitude,N/S,Longitude,E/W\n0,33.5,S,70.5,W\n1,-33.5,S,-70.5,W\n9e6,3,N,7,E\n"
    assert clean_texts(text).rows[["lon", "lat"]].values.tolist() == [[-70.5, -33.5]] * 2 + [[7, 3]]


def test_the_peak_of_an_accelerometer_is_no_jump():
    rows = "".join(
        f"{index},{2 if index == 50 else index / 1000:.4f},0,1\n" for index in range(100)
    )
    assert clean_texts("time,x,y,z\n" + rows).rejected.empty
    assert list(clean_texts("time,x,y,depth\n" + rows).reasons) == [52]


def test_positions_under_unknown_names_give_a_remark():
    assert "gps_e, gps_n" in clean_texts("time,GPS E,GPS N\n0,1,2\n").metadata.remarks[0]


def test_fixes_that_share_only_a_date_are_not_reduced_to_one_a_day():
    rows = [
        f"{bird},2021-06-{day},{33000 + step},{10 + step / 1e4},{50 + day / 10}"
        for bird, day in (("a", 13), ("a", 20), ("b", 14))
        for step in range(40)
    ]
    texts = {"gps.csv": "\n".join(["id,date,tsecs,lon,lat", *rows])}
    with pytest.raises(EthomineError, match="time of day is in another column"):
        clean_texts(texts, kind="tracks")
    assert len(clean_texts(texts, kind="tracks", columns={"time": ["date", "tsecs"]}).rows) == 120
