"""Variables of the environment: rasters and zones."""

import re
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa
import shapely

from ethomine.analyses.contrast.discretisation.definition import (
    VariableDefinition,
    create_variable_error,
)
from ethomine.analyses.contrast.discretisation.steps import StepBatch
from ethomine.core.errors import format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.times import INSTANT
from ethomine.readers.spatial.rasters import Raster
from ethomine.readers.spatial.shapes import read_features
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts

_LAYER_LOCK = Lock()
"""Neither an open NetCDF file nor a prepared geometry is thread-safe."""
_RASTER_UNITS = {
    r"k|kelvin|deg(rees?)?_?k": ("temperature", 273.15),
    r".*celsius|(°|deg(rees?)?[_ ]?)c": ("temperature", 0.0),
    r"m|meters?|metres?": ("length", 0.0),
}
"""For each pattern of a raster's unit, the dimension of a cut and the offset to add to it."""


def define_raster(
    name: str, paths: list[Path], layer: str | None, table: CleanTable
) -> VariableDefinition:
    """Define the value of a raster at the position and time at which each step starts."""
    raster, has_dates = Raster(paths, layer), table.time_type == INSTANT
    if len(raster.times) > 1 and not has_dates:
        raise create_variable_error(name, "is a raster over time, but the tracks have no dates.")
    offsets = dict(
        offset for unit, offset in _RASTER_UNITS.items() if re.fullmatch(unit, raster.unit, re.I)
    )

    def sample_raster(steps: StepBatch) -> Floats:
        lon, lat = steps.path.points.T
        with _LAYER_LOCK:
            return raster.sample(lon, lat, steps.start if has_dates else None)

    return VariableDefinition(
        name,
        sample_raster,
        unit=raster.unit,
        dimensions=("", *offsets),
        convert_cut=lambda cut: cut.value + offsets.get(cut.dimension, 0),
    )


def define_zone(name: str, paths: list[Path], table: CleanTable) -> VariableDefinition:
    """Define the name of the first listed polygon in which each step starts.

    For planar tracks, polygons are in the coordinates of the tracks' files, before any `scale`. A
    polygon whose property ``session`` is set applies to that session only.
    """
    is_planar, zones = "lon" not in table, []
    features = [feature for path in paths for feature in read_features(path, planar=is_planar)]
    for feature in features:
        if shapely.get_dimensions(feature.geometry) == 2:
            properties = {key.casefold(): value for key, value in feature.properties.items()}
            session = properties.get("session") if is_planar else None
            zones.append((feature.geometry, str(properties.get("name") or "inside"), session))
    if not zones:
        types = format_name_list({feature.geometry.geom_type for feature in features})
        raise create_variable_error(f"{name}.zone", f"needs polygons, and the file holds {types}.")
    names = sorted({"outside", *(zone_name for _, zone_name, _ in zones)})
    lengths = {(s.session, s.animal): s.pixel_length for s in table.metadata.pixel_scales}
    zoned_sessions = {None if session is None else str(session) for *_, session in zones}

    def find_zones(steps: StepBatch) -> pa.DictionaryArray:
        codes = np.full(len(steps.row), names.index("outside"), np.int32)
        starts = find_run_starts(steps.rows, SERIES_KEYS)
        sessions, animals = (steps.rows[key].take(starts).to_pylist() for key in SERIES_KEYS)
        if None not in zoned_sessions and (missing := sorted(set(sessions) - zoned_sessions)):
            message = f"has no polygon for the session {format_name_list(missing, 3)}. Draw one."
            raise create_variable_error(f"{name}.zone", message)
        series = np.searchsorted(starts, steps.row, "right") - 1
        factors = np.array([lengths.get(key, 1) for key in zip(sessions, animals, strict=True)])
        x, y = steps.path.points.T / factors[series]
        with _LAYER_LOCK:
            for polygon, zone_name, session in reversed(zones):
                shapely.prepare(polygon)
                applies = np.array([session is None or s == str(session) for s in sessions])
                indices = np.flatnonzero(applies[series])
                is_inside = shapely.intersects_xy(polygon, x[indices], y[indices])
                codes[indices[is_inside]] = names.index(zone_name)
        return pa.DictionaryArray.from_arrays(codes, names)

    factor, *others = set(lengths.values()) or {1.0}  # One map can show only one scale.
    shared = [polygon for polygon, _, session in zones if session is None and not others]
    shapes = [shapely.transform(polygon, lambda points: points * factor) for polygon in shared]
    return VariableDefinition(name, find_zones, shapes=shapes)
