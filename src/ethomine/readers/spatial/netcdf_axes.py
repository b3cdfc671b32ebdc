"""Interpret the coordinate variables of a NetCDF file by the CF conventions."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats

DAY_SECONDS = 86_400.0
CLIMATOLOGY_YEAR = 2000
"""The leap year in which the slices of a climatology are placed."""

_PRESSURE_UNITS = re.compile(r"(h|k|hecto|kilo)?pa(scals?)?|(m|milli)bars?|mb|atm", re.IGNORECASE)
_HEIGHT_UNITS = re.compile(r"[ck]?m|(centi|kilo)?met(er|re)s?|d(eci)?bars?|ft|feet", re.IGNORECASE)
_HEIGHT_NAME = re.compile(r"depth|height|alt(itude)?|z(lev)?|ocean_s.*", re.IGNORECASE)


class TimeSlice(NamedTuple):
    """The epoch seconds of a slice, and of the period that it stands for (NaN if unstated)."""

    time: float
    start: float = np.nan
    end: float = np.nan


def fill_masked(values: Any) -> Floats:
    """Convert `values` to floats, with NaN where they are masked."""
    return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)


def identify_axis(variable: Any) -> str | None:
    """Identify a coordinate `variable` as lon, lat or time, by its units or by its name."""
    units, name = str(getattr(variable, "units", "")).lower(), variable.name.lower()
    degrees = units.replace("degrees", "degree").replace("_", "")
    if degrees in {"degreeeast", "degreee"} or name in {"lon", "long", "longitude"}:
        return "lon"
    if degrees in {"degreenorth", "degreen"} or name in {"lat", "latitude"}:
        return "lat"
    return "time" if " since " in units else None


def read_bounds(coordinate: Any, attribute: str = "bounds") -> Floats | None:
    """Return the lower and upper edge of each cell of `coordinate`, if the file has them."""
    variable = coordinate.group().variables.get(str(getattr(coordinate, attribute, "")))
    if variable is None or variable.shape != (coordinate.size, 2):
        return None
    bounds = fill_masked(variable[:])
    return bounds if (np.abs(np.diff(bounds)) > 0).all() else None


def compute_cell_edges(coordinate: Any, path: Path, period: float | None = None) -> Floats:
    """Return the two edges of each cell: those stated, or else halfway between the centres."""
    centres = fill_masked(coordinate[:])
    centres = np.unwrap(centres, period=period) if period else centres
    if (bounds := read_bounds(coordinate)) is not None:
        turns = np.round((centres[:, None] - bounds) / period) * period if period else 0
        return np.sort(bounds + turns)
    if len(centres) < 2:
        message = "is one cell wide, so the size of its cells is unknown."
        raise EthomineError(message, ErrorCode.INVALID_INPUT, file=path)
    ordered, ranks = np.sort(centres), np.argsort(np.argsort(centres))
    inner = (ordered[:-1] + ordered[1:]) / 2
    edges = np.r_[2 * ordered[0] - inner[0], inner, 2 * ordered[-1] - inner[-1]]
    return np.column_stack([edges[ranks], edges[ranks + 1]])


def _convert_date(date: Any, year: int | None = None) -> float:
    """Return the epoch seconds of the real date that has the name of `date`, in any calendar.

    A month of a 360-day year, or one with a 29 February that does not exist, is stretched to fit.
    """
    date = date.change_calendar("proleptic_gregorian") if date.calendar == "julian" else date
    month = ((date.year if year is None else year) - 1970) * 12 + date.month - 1
    start, end = np.array([month, month + 1], "M8[M]").astype("M8[s]").astype(float)
    clock = date.hour * 3600 + date.minute * 60 + date.second + date.microsecond / 1e6
    scale = (end - start) / (date.daysinmonth * DAY_SECONDS)
    scale = scale if date.calendar == "360_day" else min(scale, 1)
    return float(start + ((date.day - 1) * DAY_SECONDS + clock) * scale)


def decode_time_slices(time: Any, path: Path) -> tuple[list[TimeSlice], bool]:
    """Return the slices of the axis `time`, and whether they are a climatology, for any year."""
    import netCDF4

    units, calendar = str(time.units), str(getattr(time, "calendar", "standard")).lower()
    if calendar == "360" or units.lower().startswith("month"):  # Only these months are all alike.
        calendar = "360_day"
    climatology = read_bounds(time, "climatology")
    bounds = read_bounds(time) if climatology is None else climatology
    numbers = fill_masked(time[:])[:, None]
    numbers = numbers if bounds is None else np.column_stack([numbers, np.sort(bounds)])
    year = None if climatology is None else CLIMATOLOGY_YEAR
    try:
        if np.isnan(numbers).any():
            raise ValueError("some are missing")
        options: Any = {"calendar": calendar, "only_use_cftime_datetimes": True}
        rows: Any = netCDF4.num2date(numbers, units, **options) if numbers.size else []
        slices = [TimeSlice(*(_convert_date(date, year) for date in row)) for row in rows]
    except (ValueError, OverflowError) as error:
        message = f"its times ({units}) are not dates: {error}"
        raise EthomineError(message, ErrorCode.INVALID_INPUT, file=path) from error
    if year:  # A season that spans New Year ends in the next year.
        slices = [s._replace(end=s.end + 366 * DAY_SECONDS * (s.end <= s.start)) for s in slices]
    return slices, bool(year)


def select_level(data: Any, dimension: str, coordinate: Any, value: str | None, path: Path) -> int:
    """Return the index on an extra `dimension` of `data`: that of `value`, or of the surface."""
    size = data.shape[data.dimensions.index(dimension)]
    if size == 1 and value is None:
        return 0
    levels = np.arange(1, size + 1) if coordinate is None else np.asarray(coordinate[:])
    is_numeric = levels.dtype.kind in "iuf"
    labels = [f"{level:g}" if levels.dtype.kind == "f" else str(level) for level in levels]
    if value in labels:
        return labels.index(value)
    if value is None and is_numeric and size:
        units, name = (str(getattr(coordinate, key, "")) for key in ("units", "standard_name"))
        if _PRESSURE_UNITS.fullmatch(units) or re.match("atmosphere_.*sigma", name):
            return int(np.abs(levels).argmin() if "sea_water" in name else levels.argmax())
        is_height = _HEIGHT_NAME.fullmatch(name or dimension) or _HEIGHT_UNITS.fullmatch(units)
        if is_height and coordinate is not None:
            return int(np.abs(levels).argmin())
    candidates = [f"{data.name}[{dimension}={label}]" for label in labels[:30]]
    message = (
        f"{data.name} has the axis {dimension!r}, with the values {format_name_list(labels)}. "
        f'Choose one, as in `layer: "{"".join(candidates[:1])}"`.'
    )
    raise EthomineError(
        message, ErrorCode.INVALID_STUDY, key="layer", file=path, candidates=candidates
    )
