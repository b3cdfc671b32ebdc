"""Format a table column, and find the values by which it sorts."""

import math
import re
from datetime import datetime

import numpy as np
import pandas as pd

from ethomine.core.times import to_seconds
from ethomine.core.units import format_duration
from ethomine.report.content import FormattedColumn
from ethomine.report.formatting import format_cell

_UNIT_FACTORS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "day": 86400, "days": 86400}
_UNIT_FACTORS |= {"mm": 0.001, "cm": 0.01, "m": 1, "km": 1000, "%": 0.01, "": 1}
_QUANTITY = re.compile(
    r"[<>]?\s?([-+]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?)\s?([a-z%]*)(?:\s(?:±|\(|to ).*)?"
)
_CLOCK = re.compile(r"(-?)(\d+):(\d\d):(\d\d\.?\d*)")
_DATE = re.compile(r"\d\d? [A-Z][a-z]{2}( \d{4})?( \d\d:\d\d)?")


def parse_sort_key(text: str) -> float | None:
    """Return the value of a formatted quantity, elapsed time or date, or None for other text.

    ISO dates are left as text, in which they sort correctly.

    >>> [parse_sort_key(text) for text in ("90 min", "2 h", "−0:01:30.5", "1,200 ± 3", "A1")]
    [5400.0, 7200.0, -90.5, 1200.0, None]
    """
    text = text.replace("−", "-")
    if (match := _QUANTITY.fullmatch(text)) and match[2] in _UNIT_FACTORS:
        value = float(match[1].replace(",", "")) * _UNIT_FACTORS[match[2]]
        return value if math.isfinite(value) else None
    if match := _CLOCK.fullmatch(text):
        seconds = 3600 * int(match[2]) + 60 * int(match[3]) + float(match[4])
        return -seconds if match[1] else seconds
    if match := _DATE.fullmatch(text):
        day_and_month = " ".join(text.split()[:2])
        complete = f"{day_and_month}{match[1] or ' 2000'}{match[2] or ' 00:00'} +0000"
        try:
            return datetime.strptime(complete, "%d %b %Y %H:%M %z").timestamp()
        except ValueError:
            return None
    return None


def _parse_sort_keys(cells: list[str]) -> list[float | None] | None:
    """Return the key of each cell, or None if a cell that is not empty is not a quantity."""
    keys: dict[str, float | None] = {}
    for cell in dict.fromkeys(cells):
        keys[cell] = parse_sort_key(cell)
        if cell and keys[cell] is None:
            return None
    return [keys[cell] for cell in cells] if any(keys) else None


def format_column(name: str, values: pd.Series, format_spec: str | None) -> FormattedColumn:
    """Format `values` with `format_spec`, and give them sort keys if they are quantities."""
    if pd.api.types.is_timedelta64_dtype(values):
        values = values.dt.total_seconds().map(format_duration, "ignore")
    cells = [format_cell(value, format_spec) for value in values]
    is_numeric = pd.api.types.is_any_real_numeric_dtype(values)
    if is_numeric or pd.api.types.is_datetime64_any_dtype(values):
        # JSON has no infinity. The page takes the largest float for it.
        numbers = np.nan_to_num(to_seconds(values), nan=np.nan).tolist()
        keys: list[float | None] | None = [None if math.isnan(n) else n for n in numbers]
    else:
        keys = _parse_sort_keys(cells)
    return FormattedColumn(name=name, cells=cells, sort_keys=keys, is_numeric=is_numeric)
