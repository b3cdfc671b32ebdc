import numpy as np
import pandas as pd
import pytest
from oracles.cleaned import clean_texts

from ethomine.cleaning.tracks import samples
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.times import to_seconds
from ethomine.readers.tracking import movebank

START = pd.Timestamp("2021-06-01 08:00", tz="UTC").timestamp()
AXES = ["acceleration_raw_x", "acceleration_raw_y", "acceleration_raw_z"]
IDS = "sensor-type,individual-local-identifier"
BURSTS = f"""timestamp,eobs:acceleration-axes,eobs:acceleration-sampling-frequency-per-axis,\
eobs:accelerations-raw,{IDS}
2021-06-01 08:00:00.000,XYZ,10,1 2 3 4 5 6 7 8 9,acceleration,a
2021-06-01 08:01:00.000,XZ,2.5,11 13 14 16,acceleration,a
"""
FIXES = f"""timestamp,location-long,location-lat,{IDS}
2021-06-01 08:00:00.000,10,50,gps,a
2021-06-01 08:05:00.000,10.001,50,gps,a
"""
EXPECTED_TIMES = [0, 0.1, 0.2, 60, 60.4]
EXPECTED_SAMPLES = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [11, np.nan, 13], [14, np.nan, 16]]


def get_elapsed(cleaned):
    return to_seconds(cleaned.rows["time"]) - START


@pytest.mark.parametrize("prefix", ["eobs:", ""])
@pytest.mark.parametrize("mark", "-_.")
def test_a_burst_becomes_a_row_for_each_sample(prefix, mark):
    header, _, body = BURSTS.replace("eobs:", prefix).partition("\n")
    text = header.replace("-", mark).replace(":", mark) + "\n" + body
    cleaned = clean_texts(text, timezone="Asia/Tokyo")
    assert get_elapsed(cleaned) == pytest.approx(EXPECTED_TIMES, abs=1e-5)
    np.testing.assert_array_equal(cleaned.rows[AXES], EXPECTED_SAMPLES)
    assert set(cleaned.rows) == {"session", "animal", "time", "sensor_type", *AXES}


@pytest.mark.parametrize("is_one_file", [False, True])
def test_bursts_and_fixes_share_a_data_set(is_one_file, tmp_path):
    texts = {"acc.csv": BURSTS, "gps.csv": FIXES}
    if is_one_file:
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        texts = pd.concat(pd.read_csv(tmp_path / name) for name in texts).to_csv(index=False)
    cleaned = clean_texts(texts)
    assert get_elapsed(cleaned) == pytest.approx([*EXPECTED_TIMES, 300], abs=1e-5)
    np.testing.assert_array_equal(cleaned.rows[AXES][:5], EXPECTED_SAMPLES)
    assert cleaned.rows["lon"].dropna().to_dict() == {0: 10, 5: 10.001}
    assert cleaned.reasons == {2: samples.MERGED_SAMPLE}


def test_a_damaged_burst_is_rejected():
    cleaned = clean_texts(BURSTS + "2021-06-01 08:02:00.000,XYZ,10,1 2 3 4,acceleration,a\n")
    assert (len(cleaned.rows), cleaned.reasons) == (5, {4: samples.INVALID_BURST})


@pytest.mark.parametrize("step", [1, -1], ids=["ascending", "descending"])
def test_a_clock_in_whole_seconds_is_spaced_at_the_rate(step):
    true_times = np.concatenate([np.arange(7, 95), np.arange(6000, 6040)]) / 10
    stamps = pd.to_datetime(START + np.floor(true_times), unit="s")
    frame = pd.DataFrame({"time": stamps, "acc_x": np.arange(len(stamps)) // 2})
    cleaned = clean_texts(frame[::step].to_csv(index=False))
    assert get_elapsed(cleaned) == pytest.approx(true_times, abs=1e-5)
    assert cleaned.rows["acc_x"].tolist() == frame["acc_x"].tolist()


def test_times_cut_to_the_minute_are_spaced():
    lines = [f"2021-06-01 08:0{index // 3},{139 + index / 1000},38\n" for index in range(21)]
    cleaned = clean_texts("time,lon,lat\n" + "".join(lines))
    assert get_elapsed(cleaned) == pytest.approx(np.arange(21) * 20)


def test_bursts_under_one_timestamp_need_a_rate():
    frame = pd.DataFrame({"time": np.repeat([0, 600, 1200], 20), "acc_x": np.arange(60)})
    with pytest.raises(EthomineError, match="burst of 20") as error:
        clean_texts(frame.to_csv(index=False))
    assert error.value.problems[0].code == ErrorCode.MISSING_SAMPLE_RATE
    expected = frame["time"] + np.arange(60) % 20 / 5
    stated = frame.assign(acceleration_sampling_frequency_per_axis=5).to_csv(index=False)
    for cleaned in (clean_texts(frame.to_csv(index=False), rate=5), clean_texts(stated)):
        np.testing.assert_allclose(cleaned.rows["time"], expected)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_the_sensors_of_two_animals_are_not_spaced_as_one(is_sorted):
    frame = pd.DataFrame({"time": np.tile(np.arange(30), 2), "tier": np.repeat(["a", "b"], 30)})
    frame["odba"] = np.random.default_rng(0).random(60)
    cleaned = clean_texts((frame.sort_values("time") if is_sorted else frame).to_csv(index=False))
    assert (
        cleaned.rows[["animal", "time"]].values.tolist() == frame[["tier", "time"]].values.tolist()
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("timestamp location_long location_lat individual_id tag_id", True),
        ("timestamp external_temperature individual_local_identifier sensor_type", True),
        ("tag_id animal_id deploy_on_date", True),
        ("timestamp event_id visible animal behaviour", False),
        ("timestamp location_long location_lat", False),
        ("animal deploy_on_date", False),
    ],
)
def test_movebank_is_recognised_by_its_signature(columns, expected):
    assert movebank.is_in_utc(columns.split()) is expected


def test_movebanks_local_timestamp_is_local():
    text = f"timestamp,study-local-timestamp,{IDS}\n2021-06-01 08:00,2021-06-01 17:00,gps,a\n"
    cleaned = clean_texts(text, timezone="Asia/Tokyo", columns={"time": "study-local-timestamp"})
    assert get_elapsed(cleaned).tolist() == [0]
