"""Bring x and y to one unit: across files, and from pixels by the study's `scale`."""

import math
import re
from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from ethomine.cleaning.columns import values
from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.rows import FILE, RowSet, rank_groups, to_floats
from ethomine.config.dataset import Scale
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.units import Quantity, parse_quantity
from ethomine.storage.clean_metadata import CleanMetadata, FileSummary, PixelScale
from ethomine.storage.clean_table import SERIES_KEYS, find_column

_METRES = {"um": 1e-6, "μm": 1e-6, "mm": 1e-3, "cm": 0.01, "m": 1.0, "km": 1e3}
_METRES |= {"inch": 0.0254, "ft": 0.3048}
_LENGTH, _PIXEL = f"({'|'.join(_METRES)})", "(?:px|pix|pixels?)"
_COLUMN_UNIT = re.compile(f"_(?:{_LENGTH}|{_PIXEL})$")
_LENGTH_PER_PIXEL = re.compile(f"(?:^|_){_LENGTH}_?(?:per|/)?_?{_PIXEL}(?:_|$)")
_PIXELS_PER_LENGTH = re.compile(f"(?:^|_){_PIXEL}_?(?:per|/)?_?{_LENGTH}(?:_|$)")


@cache
def _convert_to_metres(unit: str | None) -> float | None:
    """Return the metres in `unit`, or None if it is pixels or unknown."""
    if unit in (None, "px") or unit in _METRES:
        return _METRES.get(unit or "")
    quantity = parse_quantity(f"1 {unit}")
    return quantity.value if quantity.dimension == "length" else None


def _parse_column_unit(file: FileSummary, axis: str) -> str | None:
    match = _COLUMN_UNIT.search(file.source_columns.get(axis, [""])[0])
    return (match[1] or "px") if match else None


def resolve_length_unit(context: CleaningContext) -> None:
    """Set the table's `length_unit`, or refuse files whose x and y cannot share one."""
    dataset, metadata = context.dataset, context.metadata
    examples: dict[str | None, str] = {}
    for file in metadata.files:
        if "x" in file.source_columns and "lon" not in file.source_columns and not dataset.crs:
            unit = _parse_column_unit(file, "x") or metadata.length_unit
            examples.setdefault(unit, f"{file.name} has {file.source_columns['x'][0]}")
    lengths = [unit for unit in examples if _convert_to_metres(unit)]
    if lengths and (others := [unit for unit in examples if unit not in lengths]):
        message = f"{examples[lengths[0]]} and {examples[others[0]]}, so their units may differ. "
        if others[0] is None:
            message += "Set `unit` to the unit of the second."
        else:
            message += "Make two data sets, and give the one in pixels a `scale`."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="unit")
    if not _convert_to_metres(metadata.length_unit):
        metadata.length_unit = next(iter(lengths or examples), None) or metadata.length_unit
    if converted := [unit for unit in lengths if unit != metadata.length_unit]:
        sources = format_name_list(converted)
        metadata.remarks.append(f"x and y in {sources} were converted to {metadata.length_unit}.")


def convert_lengths(rows: RowSet, metadata: CleanMetadata) -> None:
    """Convert x and y from the unit in each file's column names to the table's."""
    if not (target := _convert_to_metres(metadata.length_unit)):
        return
    for axis in ("x", "y"):
        units = (_parse_column_unit(file, axis) for file in metadata.files)
        factors = np.array([(_convert_to_metres(unit) or target) / target for unit in units])
        if (factors != 1).any():
            rows[axis] = rows.get_floats(axis) * factors[rows[FILE].to_numpy()]


def summarise_scales(rows: RowSet, scale: Scale) -> pd.DataFrame:
    """List the series of `rows`, with the `min` and `max` of the column of `scale` in each."""
    groups, series = rank_groups(rows.table, SERIES_KEYS)
    if scale.column is None:
        return series.to_pandas()
    column = rows[find_column(scale.column, rows.public_columns, "scale")]
    numbers = pd.Series(to_floats(values.parse_numbers(column, ".")[0]))
    return series.to_pandas().join(numbers.groupby(groups).agg(["min", "max"]))


def resolve_scales(summaries: Iterable[pd.DataFrame], context: CleaningContext) -> None:
    """Set `pixel_scales` from each partition's `summarise_scales`, and convert the landmarks."""
    dataset, metadata, scale = context.dataset, context.metadata, context.dataset.scale
    assert scale is not None
    for file in metadata.files:
        if _convert_to_metres(unit := _parse_column_unit(file, "x")):
            raise _create_error(f"converts pixels, but x in {file.name} is in {unit}. Remove it.")
    series = pd.concat(summaries).drop_duplicates(ignore_index=True)
    stated_unit = dataset.unit if _convert_to_metres(dataset.unit) else None
    if scale.column is not None:
        unit, lengths = _read_column_scales(series, scale.column, stated_unit)
    elif scale.points is not None:
        assert scale.distance is not None
        unit, distance = _split_quantity(scale.distance)
        lengths = distance / _measure_distances(series, scale.points, metadata)
    else:
        assert scale.pixel is not None
        unit, length = _split_quantity(scale.pixel)
        lengths = np.full(len(series), length)
    metadata.length_unit = stated_unit or unit
    lengths *= (_convert_to_metres(unit) or 1) / (_convert_to_metres(metadata.length_unit) or 1)
    factors: dict[tuple[str, str | None], float] = {}
    for session, animal, length in zip(series["session"], series["animal"], lengths, strict=True):
        factors[session, animal] = factors[session, None] = length
        metadata.pixel_scales += [PixelScale(session=session, animal=animal, pixel_length=length)]
    metadata.landmarks = [m for m in metadata.landmarks if (m.session, m.animal) in factors]
    for landmark in metadata.landmarks:
        factor = factors[landmark.session, landmark.animal]
        landmark.x, landmark.y = landmark.x * factor, landmark.y * factor


def _create_error(message: str) -> EthomineError:
    return EthomineError(f"`scale` {message}", ErrorCode.INVALID_STUDY, key="scale")


def _name_series(series: pd.DataFrame) -> str:
    names = series["session"].where(series["session"] != "", series["animal"])
    return format_name_list(names.unique(), 5)


def _split_quantity(quantity: Quantity) -> tuple[str, float]:
    """Return the unit of a length as the study wrote it, and the number in that unit."""
    unit = re.split(r"[\d.\s]", quantity.text)[-1]
    return unit, float(quantity.text.removesuffix(unit))


def _read_column_scales(
    series: pd.DataFrame, column: str, stated_unit: str | None
) -> tuple[str, np.ndarray]:
    """Return a unit, and the length of a pixel in each of `series`. The name gives the unit."""
    name = re.sub(r"[^\w/]+", "_", column.casefold())
    inverse = _PIXELS_PER_LENGTH.search(name)
    match = inverse or _LENGTH_PER_PIXEL.search(name)
    if not (unit := match[1] if match else stated_unit):
        raise _create_error(
            f"names the column {column!r}, whose unit is unknown. If it holds centimetres per "
            "pixel, set `unit: cm`; or give it a name such as cm_per_px or px_per_mm."
        )
    if len(missing := series[~(series["min"] > 0)]):
        raise _create_error(f"needs a {column} above zero for {_name_series(missing)}. Add one.")
    is_varied = (series["min"] != series["max"]) | series.duplicated(list(SERIES_KEYS))
    if is_varied.any():
        raise _create_error(
            f"needs one {column} for each video, and {_name_series(series[is_varied])} has "
            "several. Name the video with `columns: {session: ...}` or `from_name`."
        )
    return unit, series["min"].to_numpy() ** (-1.0 if inverse else 1.0)


def _measure_distances(
    series: pd.DataFrame, points: list[str], metadata: CleanMetadata
) -> np.ndarray:
    """Return the pixels between the two landmarks `points` in each of `series`."""
    positions = {(mark.session, mark.animal, mark.name): mark for mark in metadata.landmarks}
    distances = np.zeros(len(series))
    for index, (session, animal) in enumerate(series[list(SERIES_KEYS)].to_numpy()):
        first, second = (
            positions.get((session, animal, name)) or positions.get((session, None, name))
            for name in points
        )
        if first and second:
            distances[index] = math.hypot(first.x - second.x, first.y - second.y)
    if not distances.all():
        raise _create_error(
            f"needs {points[0]} and {points[1]} at two positions in every video, and they are not "
            f"in {_name_series(series[distances == 0])}. Lower `min_likelihood`, choose other "
            "points, or leave those videos out with `where`."
        )
    return distances


def apply_scales(rows: RowSet, metadata: CleanMetadata) -> None:
    """Multiply the coordinates of each series by its entry in `pixel_scales`."""
    lengths = {(entry.session, entry.animal): entry.pixel_length for entry in metadata.pixel_scales}
    groups, series = rank_groups(rows.table, SERIES_KEYS)
    factors = np.array([lengths[key["session"], key["animal"]] for key in series.to_pylist()])
    has_depth = "z" in rows and "point" in rows and values.is_numeric(rows["z"])
    for axis in "xyz" if has_depth else "xy":
        rows[axis] = rows.get_floats(axis) * factors[groups]
