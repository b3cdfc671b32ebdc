"""Sample gridded layers, such as sea temperature or depth, at positions and times."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.readers.spatial.grids import RasterGrid, open_grid
from ethomine.readers.spatial.netcdf_axes import CLIMATOLOGY_YEAR, DAY_SECONDS, TimeSlice

_TILE_SIZE = 512
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)")


class Raster:
    """One variable of one or more NetCDF or GeoTIFF files.

    Opening reads only the axes; sampling reads only the tiles that contain a point.

    Parameters
    ----------
    paths
        One file, a file for each day or month, or tiles of one map. Several files that have no
        time axis take their dates from their names (``sst_2021-06-30.tif``).
    variable
        The NetCDF variable, or the GeoTIFF band by number or description. Optional if there is
        only one. ``air[level=850]`` also chooses a value of an extra axis.

    Attributes
    ----------
    unit
        The unit that the file states, or "".
    times
        The epoch seconds of the time slices. Empty for a static map.
    """

    def __init__(self, paths: Path | str | Iterable[Path | str], variable: str | None = None):
        files = sorted(map(Path, [paths] if isinstance(paths, Path | str) else paths))
        if not files:
            raise EthomineError("`raster` names no file.", ErrorCode.MISSING_FILE, key="raster")
        grids = [open_grid(file, variable) for file in files]
        if len(units := sorted({grid.unit for grid in grids})) > 1:
            message = f"The files of one raster differ in unit: {format_name_list(units)}."
            raise EthomineError(message, ErrorCode.INVALID_INPUT, key="raster")
        self.unit: str = units[0]
        are_tiles = len({grid.extent for grid in grids if not grid.slices}) == len(grids)
        slices: dict[float, list[tuple[RasterGrid, int]]] = defaultdict(list)
        periods = {}
        for grid in grids:
            stated = grid.slices or [
                TimeSlice(-np.inf if are_tiles else _parse_noon_from_name(grid.path))
            ]
            for time_index, (time, *period) in enumerate(stated):
                slices[time].append((grid, time_index))
                periods[time] = period
        self.times: Floats = np.array(sorted(filter(np.isfinite, slices)))
        self._slices = [slices[time] for time in sorted(slices)]
        self._periods = _complete_periods(self.times, np.array([periods[t] for t in self.times]))
        self._is_climatology = all(grid.is_climatology for grid in grids)

    def sample(self, lon: ArrayLike, lat: ArrayLike, seconds: ArrayLike | None = None) -> Floats:
        """Return the value of the cell that contains each point, in the slice of its time.

        `lon` and `lat` are WGS 84 degrees, in either longitude convention. The epoch `seconds` are
        required if there are several slices. The value is NaN outside the grid, in masked cells,
        and outside every slice's period. If slices have no periods, the nearest is read, unless it
        is a whole time step or more away (a day, if there is one slice).
        """
        lon, lat = np.asarray(lon, dtype=float), np.asarray(lat, dtype=float)
        values = np.full(lon.shape, np.nan)
        slice_indices = self._find_slices(seconds, len(lon))
        slice_indices[~(np.isfinite(lon) & np.isfinite(lat))] = -1
        for slice_index, points in _group_indices(slice_indices):
            for grid, time_index in self._slices[slice_index]:
                missing = points[np.isnan(values[points])]
                values[missing] = _read_cells(grid, time_index, lon[missing], lat[missing])
        return values

    def _find_slices(self, seconds: ArrayLike | None, point_count: int) -> Indices:
        if seconds is None and len(self.times) > 1:
            raise EthomineError(
                f"The raster has {len(self.times):,} time slices, but the data has no dates to "
                "choose among them. Use a raster of one time, such as a seasonal mean.",
                ErrorCode.INVALID_STUDY,
                key="raster",
            )
        if seconds is None or not len(self.times):
            return np.zeros(point_count, dtype=np.int64)
        seconds = np.asarray(seconds, dtype=float)
        if self._periods is not None and self._is_climatology:
            seconds = _move_to_climatology_year(seconds)
            indices = _find_periods(self._periods, seconds)
            next_year = _find_periods(self._periods, seconds + 366 * DAY_SECONDS)
            return np.where(indices >= 0, indices, next_year)
        if self._periods is not None:
            return _find_periods(self._periods, seconds)
        step = np.median(np.diff(self.times)) if len(self.times) > 1 else DAY_SECONDS
        nearest = np.searchsorted((self.times[:-1] + self.times[1:]) / 2, seconds)
        return np.where(np.abs(seconds - self.times[nearest]) < step, nearest, -1)


def _complete_periods(times: Floats, periods: Floats) -> Floats | None:
    """Return the start and end of each slice, or None unless they are known for all.

    Slices of successive months that are all stamped on day 1 stand for those months. A month whose
    stated end is its last day includes that day.
    """
    if len(times) and not np.isnan(periods).any():
        starts, ends = periods.T
        last_days = (ends + DAY_SECONDS).astype("M8[s]")
        is_short = (last_days == last_days.astype("M8[M]")) & (ends - starts >= 27 * DAY_SECONDS)
        is_short &= ~np.isin(ends, starts)
        return np.column_stack([starts, ends + DAY_SECONDS * is_short])
    days = times.astype("M8[s]").astype("M8[D]")
    months = days.astype("M8[M]")
    if len(times) < 2 or (days != months).any() or np.diff(months.astype(int)).min() != 1:
        return None
    edges = months.astype(int)[:, None] + [0, 1]
    return edges.astype("M8[M]").astype("M8[s]").astype(float)


def _find_periods(periods: Floats, seconds: Floats) -> Indices:
    """Return the period that contains each of `seconds`, or -1. Of several, the most central."""
    order = np.argsort(middles := periods.mean(axis=1))
    after = np.searchsorted(middles[order], seconds)
    neighbours = order[np.clip([after - 1, after], 0, len(order) - 1)]
    is_inside = (periods[neighbours, 0] <= seconds) & (seconds < periods[neighbours, 1])
    distances = np.where(is_inside, np.abs(seconds - middles[neighbours]), np.inf)
    return np.where(is_inside.any(axis=0), np.choose(distances.argmin(axis=0), neighbours), -1)


def _move_to_climatology_year(seconds: Floats) -> Floats:
    """Return the epoch seconds of the same month, day and time in `CLIMATOLOGY_YEAR`."""
    months = np.floor(np.nan_to_num(seconds)).astype("M8[s]").astype("M8[M]")
    moved = (months.astype(int) % 12 + (CLIMATOLOGY_YEAR - 1970) * 12).astype("M8[M]")
    return seconds + (moved.astype("M8[s]") - months.astype("M8[s]")).astype(float)


def _parse_noon_from_name(path: Path) -> float:
    """Return the epoch seconds of noon UTC on the date in the name of `path`."""
    for year, month, day in _DATE_IN_NAME.findall(path.name):
        with suppress(ValueError):
            return datetime(int(year), int(month), int(day), 12, tzinfo=UTC).timestamp()
    message = (
        "is one of several files of a raster, but has no time axis and no date in its name. "
        "Name the files like sst_2021-06-30.tif, or give one file."
    )
    raise EthomineError(message, ErrorCode.INVALID_INPUT, key="raster", file=path)


def _group_indices(keys: Indices) -> Iterator[tuple[int, Indices]]:
    """Yield each non-negative value of `keys` with the indices at which it occurs."""
    order = np.argsort(keys, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(indices) and keys[indices[0]] >= 0:
            yield int(keys[indices[0]]), indices


def _read_cells(grid: RasterGrid, time_index: int, lon: Floats, lat: Floats) -> Floats:
    rows, columns = grid.locate_cells(lon, lat)
    values = np.full(len(lon), np.nan)
    if not (is_inside := (rows >= 0) & (columns >= 0)).any():
        return values
    tiles = np.where(is_inside, (rows // _TILE_SIZE << 32) + columns // _TILE_SIZE, -1)
    with grid.open_slice(time_index) as read_window:
        for _, points in _group_indices(tiles):
            row, column = rows[points], columns[points]
            top, left = row.min(), column.min()
            window = read_window(slice(top, row.max() + 1), slice(left, column.max() + 1))
            values[points] = window[row - top, column - left]
    return values
