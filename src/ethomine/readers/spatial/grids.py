"""The axes and cells of one NetCDF or GeoTIFF file, behind one interface."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.readers.extras import import_extra
from ethomine.readers.spatial.netcdf_axes import (
    TimeSlice,
    compute_cell_edges,
    decode_time_slices,
    fill_masked,
    identify_axis,
    select_level,
)

type WindowReader = Callable[[slice, slice], Floats]


class RasterGrid(Protocol):
    """One variable of one file."""

    path: Path
    unit: str
    slices: list[TimeSlice]
    """Empty if the file has no time axis."""
    is_climatology: bool
    """Whether the slices stand for times of any year."""
    extent: tuple[float, ...]
    """The corners, which distinguish tiles of one map from dates of one tile."""

    def locate_cells(self, lon: Floats, lat: Floats) -> tuple[Indices, Indices]:
        """Return the row and column of each point. One of them is -1 outside the grid."""

    def open_slice(self, time_index: int) -> AbstractContextManager[WindowReader]:
        """Provide a function that reads a window of rows and columns, with NaN in masked cells."""


def open_grid(path: Path, variable: str | None) -> RasterGrid:
    """Read the axes of `path`, which is a GeoTIFF if it is named so and NetCDF otherwise."""
    grid_class = _GeoTiffGrid if path.suffix.lower() in {".tif", ".tiff"} else _NetCdfGrid
    with _convert_read_errors(path):
        return grid_class(path.resolve(), variable)


@contextmanager
def _convert_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        message = f"cannot be read as NetCDF or GeoTIFF: {error}"
        raise EthomineError(message, ErrorCode.UNREADABLE_FILE, file=path) from error


def _select_variable(path: Path, variable: str | None, names: list[str]) -> str:
    if variable is None and len(names) == 1:
        return names[0]
    if variable in names:
        return variable
    if variable is None:
        message = f"contains {format_name_list(names)}. Name one with `layer`."
    else:
        message = f"has no variable {variable!r}. {suggest_closest_name(variable, names)}"
    code = ErrorCode.INVALID_STUDY if variable is None else ErrorCode.UNKNOWN_NAME
    raise EthomineError(message, code, key="layer", file=path, candidates=names)


def _find_cells(edges: Floats, values: Floats, period: float | None = None) -> Indices:
    """Return the index of the pair of `edges` that contains each of `values`, or -1."""
    order = np.argsort(edges[:, 0])
    low = edges[order[0], 0]
    if period:
        values = (values - low) % period + low
    cells = order[np.searchsorted(edges[order[1:], 0], values, side="right")]
    margin = 1e-4  # Axes are often single precision, so a global grid may fall short of 360°.
    return np.where((values >= low - margin) & (values <= edges[cells, 1] + margin), cells, -1)


def _parse_layer(layer: str | None) -> tuple[str | None, dict[str, str]]:
    """Split `layer` into a variable and the chosen value of each extra axis.

    >>> _parse_layer("air[level=850, member=2]")
    ('air', {'level': '850', 'member': '2'})
    """
    if not (match := re.fullmatch(r"(.*?)\s*\[(.*=.*)\]", layer or "")):
        return layer, {}
    pairs = (choice.partition("=") for choice in match[2].split(","))
    return match[1] or None, {axis.strip(): value.strip() for axis, _, value in pairs}


class _NetCdfGrid:
    """A variable on longitude and latitude axes. Of a vertical axis, the surface is the default."""

    def __init__(self, path: Path, variable: str | None):
        import netCDF4

        self.path = path
        variable, choices = _parse_layer(variable)
        with netCDF4.Dataset(path) as file:
            coordinates = {
                array.dimensions[0]: array
                for array in file.variables.values()
                if array.ndim == 1 and (array.name == array.dimensions[0] or identify_axis(array))
            }
            axes = {dimension: identify_axis(array) for dimension, array in coordinates.items()}
            names = [
                name
                for name, array in file.variables.items()
                if {"lon", "lat"} <= set(map(axes.get, array.dimensions))
            ]
            if not names:
                message = (
                    "has no variable on longitude and latitude axes. Regrid a projected or "
                    "curvilinear file to regular degrees, or save it as a GeoTIFF."
                )
                raise EthomineError(message, ErrorCode.INVALID_INPUT, file=path)
            data = file[_select_variable(path, variable, names)]
            self._name, self.unit = data.name, str(getattr(data, "units", ""))
            dimensions = {axes.get(name): name for name in data.dimensions[::-1]}  # First wins.
            roles = {name: axis for axis, name in dimensions.items() if axis}
            self._axes = list(map(roles.get, data.dimensions))
            extras = [name for name in data.dimensions if name not in roles]
            if unknown := sorted(choices.keys() - extras):
                message = f"{data.name} has no extra axis {unknown[0]!r}. "
                message += suggest_closest_name(unknown[0], extras)
                raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key="layer", file=path)
            levels = {
                name: select_level(data, name, coordinates.get(name), choices.get(name), path)
                for name in extras
            }
            self._levels = list(map(levels.get, data.dimensions))
            self._lon = compute_cell_edges(coordinates[dimensions["lon"]], path, 360)
            self._lat = compute_cell_edges(coordinates[dimensions["lat"]], path)
            time = coordinates[dimensions["time"]] if "time" in dimensions else None
            decoded = ([], False) if time is None else decode_time_slices(time, path)
            self.slices, self.is_climatology = decoded
        self.extent: tuple[float, ...] = (*self._lon[[0, -1], 0], *self._lat[[0, -1], 0])

    def locate_cells(self, lon: Floats, lat: Floats) -> tuple[Indices, Indices]:
        return _find_cells(self._lat, lat), _find_cells(self._lon, lon, 360)

    @contextmanager
    def open_slice(self, time_index: int) -> Iterator[WindowReader]:
        import netCDF4

        def read_window(rows: slice, columns: slice) -> Floats:
            selection: dict[str | None, Any] = {"lat": rows, "lon": columns, "time": time_index}
            key = tuple(map(selection.get, self._axes, self._levels, strict=True))
            window = fill_masked(file[self._name][key])
            return window if self._axes.index("lat") < self._axes.index("lon") else window.T

        with _convert_read_errors(self.path), netCDF4.Dataset(self.path) as file:
            yield read_window


class _GeoTiffGrid:
    """One band, in any coordinate system."""

    def __init__(self, path: Path, variable: str | None):
        self.path = path
        self.slices: list[TimeSlice] = []
        self.is_climatology = False
        with self._open_file() as file:
            if file.crs is None:
                raise EthomineError("has no coordinate system.", ErrorCode.INVALID_INPUT, file=path)
            names = [str(band) for band in file.indexes]
            if variable not in names:
                names = [text or band for text, band in zip(file.descriptions, names, strict=True)]
            self._band = names.index(_select_variable(path, variable, names))
            self.unit: str = file.units[self._band] or ""
            self.extent: tuple[float, ...] = tuple(file.bounds)
            self._crs, self._to_cell, self._shape = file.crs, ~file.transform, file.shape

    def _open_file(self) -> Any:
        # Naming the driver stops GDAL from opening it as a virtual file that refers to others.
        return import_extra("rasterio", "gis", self.path).open(self.path, driver="GTiff")

    def locate_cells(self, lon: Floats, lat: Floats) -> tuple[Indices, Indices]:
        from pyproj import Transformer

        x, y = Transformer.from_crs(4326, self._crs.to_wkt(), always_xy=True).transform(lon, lat)
        with np.errstate(invalid="ignore"):
            if self._crs.is_geographic:
                x = (x - self.extent[0]) % 360 + self.extent[0]
            a, b, c, d, e, f = self._to_cell[:6]
            column, row = np.floor(a * x + b * y + c), np.floor(d * x + e * y + f)
        is_inside = (row >= 0) & (row < self._shape[0]) & (column >= 0) & (column < self._shape[1])
        return np.where(is_inside, row, -1).astype(int), np.where(is_inside, column, -1).astype(int)

    @contextmanager
    def open_slice(self, time_index: int) -> Iterator[WindowReader]:
        def read_window(rows: slice, columns: slice) -> Floats:
            window = ((rows.start, rows.stop), (columns.start, columns.stop))
            values = fill_masked(file.read(self._band + 1, window=window, masked=True))
            return values * file.scales[self._band] + file.offsets[self._band]

        with _convert_read_errors(self.path), self._open_file() as file:
            yield read_window
