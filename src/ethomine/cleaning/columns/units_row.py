"""Recognise a row of units under the header, such as ``ms,cm,cm``."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ethomine.cleaning.columns.words import split_words
from ethomine.cleaning.timestamps.parsing import detect_time_unit
from ethomine.readers.source import RawBatch

UNITS_ROW = "gives the units of the columns"
_LENGTH_UNITS = {"mm": "mm", "cm": "cm", "m": "m", "km": "km", "px": "px", "pixel": "px"}
_LENGTH_UNITS |= {"pixels": "px", "meters": "m", "metres": "m"}
_OTHER_UNITS = {"utc", "gmt", "hhmm", "hhmmss", "deg", "degrees", "hh", "yyyy", "g", "ts"}
_VALUE = re.compile(r"\s*[-+]?[.,]?\d(?!/\d*\s*[^\W\d])")  # Not 1/s.


def split_units_row(batch: RawBatch) -> tuple[RawBatch, list[str]]:
    """Reject the first row of `batch` if it holds units, and return its cells, or else no cells.

    Such a row has no number or date, and has a known unit above a column of numbers or dates.
    """
    table = batch.table
    if len(table) < 2 or any(field.type != pa.string() for field in table.schema):
        return batch, []
    cells = []
    for column in table.itercolumns():
        cells.append(column[0].as_py() or "")
        if _VALUE.match(cells[-1]):
            return batch, []
    for cell, column in zip(cells, table.columns, strict=True):
        words = split_words(cell)
        is_known = not {*_LENGTH_UNITS, *_OTHER_UNITS}.isdisjoint(words) or detect_time_unit(cell)
        if is_known and any(_VALUE.match(value or "") for value in column[1:20].to_pylist()):
            return batch.filter_rows(np.arange(len(table)) > 0, UNITS_ROW), cells
    return batch, []


def append_units(units: Mapping[str, str], column_types: Mapping[str, str]) -> dict[str, str]:
    """Map names to names that end in their `units`, by which a column's unit is found elsewhere.

    `column_types` has the `ColumnSpec.type` of the source columns of times, durations and numbers.

    >>> append_units({"t": "[ms]", "x": "cm", "lon": "deg"}, {"t": "time", "x": "number"})
    {'t': 't_ms', 'x': 'x_cm'}
    """
    renames = {}
    for name, column_type in column_types.items():
        suffix = "_".join(split_words(units.get(name, "")))
        if column_type == "number":
            suffix = _LENGTH_UNITS.get(suffix, "")
        if suffix and not name.endswith(f"_{suffix}") and f"{name}_{suffix}" not in units:
            renames[name] = f"{name}_{suffix}"
    return renames
