"""R's classes, in files serialised as "R Internals" (section 1.8) describes."""

import struct

import numpy as np
import pandas as pd
import pytest
from oracles.cleaned import clean_texts
from oracles.reader_samples import select_rows
from pyproj import Transformer

INTEGER_NA = -(2**31)
NOON = pd.Timestamp("2021-06-01 12:00", tz="UTC").timestamp()


def pack_text(text):
    return struct.pack(">ii", 0x8009, len(text.encode())) + text.encode()


def pack_vector(values, classes="", **attributes):
    """Serialise a list of int, float or str, or a list or dict of serialised vectors."""
    if isinstance(values, dict):
        values, attributes = list(values.values()), {"names": list(values), **attributes}
    attributes |= {"class": classes.split()} if classes else {}
    code, pack = {
        int: (13, struct.Struct(">i").pack),
        float: (14, struct.Struct(">d").pack),
        str: (16, pack_text),
        bytes: (19, bytes),
    }[type(values[0]) if values else str]
    content = struct.pack(">ii", code | bool(classes) << 8 | bool(attributes) << 9, len(values))
    content += b"".join(map(pack, values))
    for name, value in attributes.items():
        content += struct.pack(">ii", 0x402, 1) + pack_text(name)
        content += value if isinstance(value, bytes) else pack_vector(value)
    return content + struct.pack(">i", 254) * bool(attributes)


def pack_integer64(values, classes="integer64"):
    return pack_vector(np.array(values, np.int64).view(float).tolist(), classes)


def pack_units(values, name):
    unit = {"numerator": pack_vector([name]), "denominator": pack_vector([])}
    return pack_vector(values, "units", units=pack_vector(unit, "symbolic_units"))


def pack_posixlt(hours, is_dst, month=5, day=1, **attributes):
    fields = {"sec": [0.0] * 2, "min": [30] * 2, "hour": hours, "mday": [day] * 2}
    fields |= {"mon": [month] * 2, "year": [121] * 2, "isdst": is_dst}
    return pack_vector(
        {k: pack_vector(v) for k, v in fields.items()}, "POSIXlt POSIXt", **attributes
    )


def clean_frame(columns, classes="data.frame", attributes=(), **keys):
    frame = pack_vector(columns, classes, **dict(attributes))
    return clean_texts({"a.rds": b"X\n" + struct.pack(">iii", 2, 0x40400, 0x20300) + frame}, **keys)


def clean_events(columns, **keys):
    return clean_frame(
        {"behaviour": pack_vector(["rest", "feed"]), **columns}, kind="events", **keys
    )


ZEROS = [0.0, 0.0]


@pytest.mark.parametrize(
    "durations",
    [
        pack_vector([2.0, 1500.0], "difftime", units=["mins"]),
        pack_vector([120.0, 90_000.0], "hms difftime", units=["secs"]),
        pack_vector([120.0, 90_000.0], "Duration"),
        pack_vector(
            ZEROS,
            "Period",
            year=ZEROS,
            month=ZEROS,
            day=[0.0, 1.0],
            hour=[0.0, 1.0],
            minute=[2.0, 0.0],
        ),
        pack_units([2.0, 1500.0], "min"),
    ],
    ids=["difftime", "hms", "Duration", "Period", "units"],
)
def test_a_duration_has_the_unit_of_its_class_whatever_its_name(durations):
    rows = clean_events({"time": pack_vector([0.0, 600.0]), "duration_min": durations}).rows
    assert (rows["end"] - rows["time"]).tolist() == [120, 90_000]


TIME_COLUMNS = {
    "POSIXct": {"time": pack_vector([NOON + 1800, NOON + 5400], "POSIXct POSIXt", tzone=[""])},
    "POSIXlt": {"time": pack_posixlt([8, 9], [1, 1], tzone=["America/New_York", "EST", "EDT"])},
    "local POSIXlt": {"time": pack_posixlt([21, 22], [0, 0])},
    "nanotime": {"time": pack_integer64([int(NOON + s) * 10**9 for s in (1800, 5400)], "nanotime")},
    "Date and hms": {
        "date": pack_vector([18_779.5] * 2, "Date"),
        "time": pack_vector([77_400.0, 81_000.0], "hms difftime", units=["secs"]),
    },
    "IDate and ITime": {
        "date": pack_vector([18_779] * 2, "IDate Date"),
        "time": pack_vector([77_400, 81_000], "ITime"),
    },
    "chron": {"time": pack_vector([18_779 + h / 24 for h in (21.5, 22.5)], "chron dates times")},
}


@pytest.mark.parametrize("name", TIME_COLUMNS)
def test_times_are_local_only_if_their_class_has_no_zone(name):
    cleaned = clean_events(TIME_COLUMNS[name], timezone="Asia/Tokyo")
    assert cleaned.times == ["2021-06-01 12:30:00", "2021-06-01 13:30:00"]
    assert cleaned.metadata.timezone == "Asia/Tokyo"


def test_tzone_is_the_default_zone_and_isdst_resolves_a_repeated_hour():
    cleaned = clean_events({"time": pack_posixlt([2, 2], [1, 0], 9, 31, tzone=["Europe/Paris"])})
    assert cleaned.times == ["2021-10-31 00:30:00", "2021-10-31 01:30:00"]
    assert cleaned.metadata.timezone == "Europe/Paris"


def test_integer64_and_factors_keep_their_values_and_their_missing_values():
    columns = {
        "animal": pack_integer64([2**53 + 1, 2**53 + 1, -(2**63)]),
        "time": pack_vector([0, 1, 2]),
        "x": pack_units([1.0, 2.0, 3.0], "cm"),
        "y": pack_units([1.0, 2.0, 3.0], "cm"),
        "stage": pack_vector([2, INTEGER_NA, 1], "ordered factor", levels=["egg", "chick"]),
        "scaled": pack_vector([0.5, 1.5, 2.5], dim=[3, 1]),
    }
    cleaned = clean_frame(columns)
    expected = [(str(2**53 + 1), "chick", 0.5), (str(2**53 + 1), None, 1.5)]
    assert select_rows(cleaned, "animal stage scaled") == expected
    assert (list(cleaned.reasons), cleaned.metadata.length_unit) == ([3], "cm")


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32632"])
def test_move2_gives_positions_from_its_geometry_and_animals_from_its_tracks(crs):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform([10, 10.001], [50, 50.001])
    points = [pack_vector([*xy], "XY POINT sfg") for xy in [*zip(x, y, strict=True), [np.nan] * 2]]
    columns = {
        "deployment_id": pack_integer64([7, 7, 7]),
        "acquired": pack_vector([NOON, NOON + 60, NOON + 120], "POSIXct POSIXt", tzone=["UTC"]),
        "geometry": pack_vector(
            points, "sfc_POINT sfc", crs=pack_vector({"input": pack_vector([crs])}, "crs")
        ),
    }
    tracks = {
        "deployment_id": pack_integer64([6, 7]),
        "individual_local_identifier": pack_vector(["Ada", "Bo"]),
    }
    attributes = {"time_column": ["acquired"], "track_id_column": ["deployment_id"]}
    attributes["track_data"] = pack_vector(tracks, "tbl_df tbl data.frame")
    cleaned = clean_frame(columns, "move2 sf data.frame", attributes)
    np.testing.assert_allclose(cleaned.rows[["lon", "lat"]], [[10, 50], [10.001, 50.001]])
    assert (set(cleaned.rows["animal"]), list(cleaned.reasons)) == ({"Bo"}, [3])
    assert not cleaned.metadata.remarks
