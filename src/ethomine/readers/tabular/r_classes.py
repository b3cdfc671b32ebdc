"""Convert the columns of R's data frames to Arrow, by their class.

Each converter takes the underlying vector and the attributes, as rdata provides them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.core.errors import EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.units import parse_quantity

type _Attributes = Mapping[str, Any]

_DAY_SECONDS = 86_400
_INTEGER64_NA = np.iinfo(np.int64).min
_MOVE2_TRACK_COLUMNS = ("individual_local_identifier", "individual.local.identifier", "sex")


@dataclass(frozen=True)
class RColumn:
    """The `values` of a column, or None if they have no scalar type, and what its class states."""

    values: pa.Array | None
    timezone: str | None = None
    length_unit: str | None = None
    coordinates: Mapping[str, pa.Array] = field(default_factory=dict)
    """The columns that replace a geometry."""


@dataclass(frozen=True)
class RFrame:
    """A data frame."""

    columns: dict[str, RColumn]


def _to_floats(values: Any) -> Floats:
    floats = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan).ravel()
    return np.where(np.isfinite(floats), floats, np.nan)


def _get_text(attributes: _Attributes, name: str) -> str:
    """Return the first element of a character attribute, or "" if it is absent or NA."""
    return next((str(text or "") for text in np.ravel(attributes.get(name, ()))), "")


def _cast_seconds(seconds: Floats, target: pa.DataType) -> pa.Array:
    micros = np.rint(np.where(np.abs(seconds) < 2e11, seconds, np.nan) * 1e6)
    return pa.array(micros, from_pandas=True).cast(pa.int64(), safe=False).cast(target)


def _get_timezone(attributes: _Attributes) -> str | None:
    """Return the zone in ``tzone``. R leaves it empty for the computer's zone."""
    zone = _get_text(attributes, "tzone")
    return zone if zone in ("UTC", "GMT") or (zone and zone in available_timezones()) else None


def _convert_posixct(seconds: Any, attributes: _Attributes) -> RColumn:
    instants = _cast_seconds(_to_floats(seconds), pa.timestamp("us", "UTC"))
    return RColumn(instants, _get_timezone(attributes))


def _convert_posixlt(parts: Mapping[str, Any], attributes: _Attributes) -> RColumn:
    """Convert calendar fields. With no zone and no offset, the times are local."""
    year, month, day, hour, minute, second, is_dst, offset = (
        _to_floats(parts.get(name, [np.nan]))
        for name in ("year", "mon", "mday", "hour", "min", "sec", "isdst", "gmtoff")
    )
    months = (year - 70) * 12 + month
    month_starts = np.nan_to_num(months).astype("M8[M]").astype("M8[s]").astype(float)
    clock = (day - 1) * _DAY_SECONDS + hour * 3600 + minute * 60 + second
    seconds = np.where(np.isnan(months), np.nan, month_starts) + clock
    local_times = _cast_seconds(seconds, pa.timestamp("us"))
    if zone := _get_timezone(attributes):
        is_first = np.broadcast_to(is_dst != 0, seconds.shape)
        times = local_times.to_pandas().dt.tz_localize(zone, ambiguous=is_first, nonexistent="NaT")
        return RColumn(pa.array(times.dt.tz_convert("UTC")), zone)
    if np.array_equal(np.isnan(seconds - offset), np.isnan(seconds)):
        return _convert_posixct(seconds - offset, {})
    return RColumn(local_times)


def _convert_date(days: Any, _: _Attributes) -> RColumn:
    midnights = _cast_seconds(np.floor(_to_floats(days)) * _DAY_SECONDS, pa.timestamp("us"))
    return RColumn(midnights.cast(pa.date32()).cast(pa.string()))


def _convert_chron(days: Any, attributes: _Attributes) -> RColumn:
    month, day, year = map(int, _to_floats(attributes.get("origin", (1, 1, 1970))))
    seconds = (
        np.round(_to_floats(days) * _DAY_SECONDS, 3) + pd.Timestamp(year, month, day).timestamp()
    )
    return RColumn(_cast_seconds(seconds, pa.timestamp("us")))


def _convert_duration(seconds: Any, _: _Attributes) -> RColumn:
    return RColumn(_cast_seconds(_to_floats(seconds), pa.duration("us")))


def _convert_difftime(values: Any, attributes: _Attributes) -> RColumn:
    unit = parse_quantity(f"1 {_get_text(attributes, 'units')}")
    return _convert_duration(_to_floats(values) * unit.value, {})


def _convert_clock(seconds: Any, _: _Attributes) -> RColumn:
    """Format seconds as a clock, whose hours may exceed 23. It may be a time of day or a length."""
    if ((seconds := np.round(_to_floats(seconds), 6)) < 0).any():
        return _convert_duration(seconds, {})
    texts = [
        None
        if np.isnan(value)
        else f"{value // 3600:02.0f}:{value % 3600 // 60:02.0f}:{value % 60:09.6f}"
        for value in seconds.tolist()
    ]
    return RColumn(pa.array(texts, pa.string()))


def _convert_period(seconds: Any, attributes: _Attributes) -> RColumn:
    """Convert lubridate's Period, unless it has months or years, which vary in length."""
    year, month, day, hour, minute = (
        _to_floats(attributes[name]) for name in ("year", "month", "day", "hour", "minute")
    )
    if np.nan_to_num([year, month]).any():
        return RColumn(None)
    return _convert_clock(day * _DAY_SECONDS + hour * 3600 + minute * 60 + _to_floats(seconds), {})


def _view_integer64(bits: Any) -> pa.Array:
    integers = np.asarray(bits, np.float64).view(np.int64)
    return pa.array(integers, mask=integers == _INTEGER64_NA)


def _convert_factor(codes: Any, attributes: _Attributes) -> RColumn:
    levels = _convert_vector(attributes["levels"]).values
    indices = pa.array(_to_floats(codes) - 1, from_pandas=True).cast(pa.int32())
    return RColumn(None if levels is None else levels.cast(pa.string()).take(indices))


def _convert_units(values: Any, attributes: _Attributes) -> RColumn:
    """Convert a vector of the package units. Times become durations; others keep their numbers."""
    numbers, unit = _to_floats(values), attributes["units"]
    column = pa.array(numbers, from_pandas=True)
    if len(unit["numerator"]) != 1 or len(unit["denominator"]):
        return RColumn(column)
    try:
        quantity = parse_quantity(f"1 {(name := _get_text(unit, 'numerator'))}")
    except EthomineError:
        return RColumn(column)
    if quantity.dimension == "time":
        return _convert_duration(numbers * quantity.value, {})
    return RColumn(column, length_unit=name if quantity.dimension == "length" else None)


def _convert_points(points: Any, attributes: _Attributes) -> RColumn:
    """Convert sf's points to longitude and latitude or, with no coordinate system, to x and y."""
    from pyproj import Transformer

    vectors = points.values() if isinstance(points, Mapping) else points
    x, y = np.array([np.asarray(vector, float)[:2] for vector in vectors]).reshape(-1, 2).T
    texts = (_get_text(attributes.get("crs", {}), key) for key in ("wkt", "input", "proj4string"))
    if crs := next(filter(None, texts), None):
        x, y = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    arrays = (pa.array(_to_floats(values), from_pandas=True) for values in (x, y))
    return RColumn(
        None, coordinates=dict(zip(("lon", "lat") if crs else "xy", arrays, strict=True))
    )


def _convert_vector(vector: Any) -> RColumn:
    if isinstance(vector, RColumn):
        return vector
    if not hasattr(vector, "shape") or np.prod(vector.shape[1:]) != 1:  # A list, or a matrix.
        return RColumn(None)
    values = (vector if isinstance(vector, np.ndarray) else np.asarray(vector)).ravel()
    try:
        return RColumn(pa.array(values, from_pandas=True))
    except pa.ArrowException, TypeError, ValueError:
        return RColumn(None)


def _convert_frame(vectors: Any, _: _Attributes) -> RFrame:
    items = vectors.items() if isinstance(vectors, Mapping) else enumerate(vectors)
    return RFrame({str(name): _convert_vector(vector) for name, vector in items})


def _convert_move2(vectors: Any, attributes: _Attributes) -> RFrame:
    """Convert move2's tracks, whose attributes name the time and the track and list the animals."""
    import pyarrow.compute as pc

    columns = _convert_frame(vectors, attributes).columns
    time_name, id_name = (_get_text(attributes, key) for key in ("time_column", "track_id_column"))
    ids, tracks = columns[id_name].values, attributes.get("track_data")
    if ids is not None and isinstance(tracks, RFrame) and id_name in tracks.columns:
        track_ids: Any = tracks.columns[id_name].values
        rows = pc.index_in(ids.cast(pa.string()), track_ids.cast(pa.string()))
        for name in filter(tracks.columns.__contains__, _MOVE2_TRACK_COLUMNS):
            if (values := tracks.columns[name].values) is not None:
                columns.setdefault(name, RColumn(values.take(rows)))
    if columns.keys().isdisjoint(_MOVE2_TRACK_COLUMNS[:2]):
        columns.setdefault("animal", columns[id_name])
    if time_name != "timestamp":
        columns.setdefault("time", columns[time_name])
    return RFrame(columns)


CLASS_CONVERTERS: dict[str, Callable[[Any, _Attributes], RColumn | RFrame]] = {
    "data.frame": _convert_frame,
    "move2": _convert_move2,
    "factor": _convert_factor,
    "POSIXct": _convert_posixct,
    "POSIXlt": _convert_posixlt,
    "nanotime": lambda bits, _: RColumn(_view_integer64(bits).cast(pa.timestamp("ns", "UTC"))),
    "Date": _convert_date,
    "chron": _convert_chron,
    "dates": _convert_chron,
    "difftime": _convert_difftime,
    "Duration": _convert_duration,
    "Interval": _convert_duration,
    "Period": _convert_period,
    "hms": _convert_clock,
    "ITime": _convert_clock,
    "times": lambda days, _: _convert_clock(np.round(_to_floats(days) * _DAY_SECONDS, 3), {}),
    "integer64": lambda bits, _: RColumn(_view_integer64(bits)),
    "units": _convert_units,
    "sfc_POINT": _convert_points,
}
"""The converter of each class. rdata uses that of an object's first class that has one."""
