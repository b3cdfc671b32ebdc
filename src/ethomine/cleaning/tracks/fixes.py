"""Access to the positions, readings and series of a sorted partition of tracks."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ethomine.cleaning.columns import values
from ethomine.cleaning.rows import RowSet
from ethomine.cleaning.staging.ordering import SERIES
from ethomine.core.geometry import EARTH_RADIUS, Floats, to_unit_vectors

GEOGRAPHIC, PLANAR = ("lon", "lat"), ("x", "y")
_ACCELERATION_NAME = re.compile(r"(^|_)(acc(el(eration|erometer)?)?(_raw)?_?|a)[xyz](_|$)")

type Mask = NDArray[np.bool_]


def find_position_columns(rows: RowSet) -> tuple[str, str] | None:
    """Return `GEOGRAPHIC`, `PLANAR`, or None for sensor readings alone."""
    return next((axes for axes in (GEOGRAPHIC, PLANAR) if all(name in rows for name in axes)), None)


def may_be_accelerometer(rows: RowSet) -> bool:
    """Test if x and y may be two of a sensor's three axes."""
    return find_position_columns(rows) == PLANAR and "z" in rows and "point" not in rows


def list_acceleration_columns(rows: RowSet) -> list[str]:
    """List the columns that are named as an accelerometer's axes."""
    return list(filter(_ACCELERATION_NAME.search, rows.public_columns))


def list_reading_columns(rows: RowSet) -> list[str]:
    """List the numeric columns other than `time`."""
    return [n for n in rows.public_columns if n != "time" and values.is_numeric(rows.table[n])]


def find_rows_with_values(rows: RowSet, names: list[str]) -> Mask:
    """Return which `rows` have a value in any of the columns `names`."""
    has_value = np.zeros(len(rows), bool)
    for name in names:
        has_value |= np.asarray(rows.table[name].is_valid())
    return has_value


def extract_points(rows: RowSet, indices: NDArray[np.intp]) -> Floats:
    """Return the Cartesian positions of `rows` at `indices`, in metres if they are geographic."""
    axes = find_position_columns(rows)
    assert axes is not None
    x, y = (rows.get_floats(name)[indices] for name in axes)
    return EARTH_RADIUS * to_unit_vectors(x, y) if axes == GEOGRAPHIC else np.column_stack([x, y])


def compute_step_lengths(points: Floats, lag: int = 1) -> Floats:
    """Return the distance from each of `points` to the one `lag` rows later."""
    return np.linalg.norm(points[lag:] - points[:-lag], axis=1)


def iter_flagged_series(rows: RowSet, mask: Mask, min_fraction: float = 0) -> Iterator[slice]:
    """Yield the rows of each series in which `mask` is true for more than `min_fraction`."""
    series = rows[SERIES].to_numpy()
    labels, counts = np.unique(series[mask], return_counts=True)
    firsts, stops = np.searchsorted(series, labels), np.searchsorted(series, labels, "right")
    is_flagged = counts > min_fraction * (stops - firsts)
    return map(slice, firsts[is_flagged].tolist(), stops[is_flagged].tolist(), strict=True)


def name_series(rows: RowSet, row: int) -> str:
    """Return the animal of `row`, with its session if that has another name."""
    session, animal = (rows.table[key][row].as_py() for key in ("session", "animal"))
    return animal if session in ("", animal) else f"{animal} in {session}"
