"""Interpret a clock column beside a date column: ``0930``, ``9.30``, ``9h30`` or ``9.5``."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.words import has_word
from ethomine.cleaning.rows import ArrowColumn, decode_column
from ethomine.cleaning.timestamps.dates import parse_components
from ethomine.cleaning.timestamps.parsing import detect_time_unit

type ClockNotation = Literal["hhmm", "hhmmss", "separated", "days", "hours", "minutes", "seconds"]
"""``separated`` is 9.30, 9.30.15 or 9h30. The last four count from midnight."""

MIN_CLOCK_VALUES = 12
"""So many counts of seconds all have under 60 in their last two digits once in 450 files."""
TIME_OF_DAY = r"[ T]+\d\d?:\d\d.*$"
LEADING_DATE = r"^\d+[-/.]\w+[-/.]\d+[ T]+"

_SAMPLE_ROWS = 2000
_DIGITS = re.compile(r"(\d{1,6})([.,]\d+)?")
_SEPARATED = re.compile(r"([01]?\d|2[0-4]) ?[.,hH] ?([0-5]\d)(?:[.m]([0-5]\d(?:[.,]\d+)?)s?)?")
_UNIT_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


def _sample_rows(column: ArrowColumn, count: int) -> pa.Array:
    rows = np.arange(0, len(column), len(column) // count + 1)
    return values.mask_missing_values(values.cast_to_string(column.take(rows)))


def detect_clock_notation(column: ArrowColumn, name: str) -> tuple[ClockNotation | None, bool]:
    """Return the notation if `column` can be a time of day, and whether its values prove that.

    >>> detect_clock_notation(pa.array(["0930", "1015"]), "time")
    ('hhmm', True)
    >>> detect_clock_notation(pa.array(["930", "975"]), "time")
    (None, False)
    """
    if len(column) and ":" in str(column[0]):
        return None, False
    cells = _sample_rows(column, _SAMPLE_ROWS).drop_null().unique().to_pylist()
    if not (cells := [cell for cell in cells if cell[0].isdigit()]):
        return None, False
    is_labelled = has_word(name, ("hhmm", "hhmmss", "hh"))
    unit = None if is_labelled else detect_time_unit(name)
    matches = [match for cell in cells if (match := _DIGITS.fullmatch(cell))]
    if unit in (None, "hours") and all(map(_SEPARATED.fullmatch, cells)):
        is_padded = any(re.match(r"0\d", cell) for cell in cells)
        if is_labelled or is_padded or len(matches) < len(cells):
            return "separated", True
        if len({match[2] for match in matches} - {".00", ".25", ".50", ",00", ",25", ",50"}) > 0:
            is_daytime = min(int(match[1]) for match in matches) >= 4
            return "separated" if is_daytime else None, is_daytime and len(
                cells
            ) >= MIN_CLOCK_VALUES
    if len(matches) < len(cells) or unit not in (None, "hours"):
        return None, False
    numbers, has_fraction = np.array([int(m[1]) for m in matches]), any(m[2] for m in matches)
    width = max(len(match[1]) for match in matches)
    if width <= 2 and not is_labelled:
        is_daytime = numbers.max() < 24 and (bool(unit) or (numbers.min() >= 4 and has_fraction))
        minutes = {(match[2] or ".")[1:].ljust(2, "0") for match in matches}
        if is_daytime and len(minutes) > 3 and all(len(m) == 2 and m < "60" for m in minutes):
            return "separated", False  # A spreadsheet has shortened 9.30 to 9.3.
        return "hours" if is_daytime else None, False
    notation: ClockNotation = "hhmmss" if width > 4 or has_word(name, ["hhmmss"]) else "hhmm"
    clocks = numbers * (100 if notation == "hhmm" else 1)
    is_valid = (clocks <= 240_000) & (clocks // 100 % 100 < 60) & (clocks % 100 < 60)
    if is_valid.mean() < 0.98 or (has_fraction and notation == "hhmm"):
        return None, False
    is_padded = width in (4, 6) and all(len(match[1]) == width for match in matches)
    is_padded &= any(cell[0] == "0" for cell in cells) and clocks.max() >= 10_000
    # Counts of seconds pass through 60 to 99, which a clock skips from one hour to the next.
    is_varied = len(set(numbers % 100)) >= MIN_CLOCK_VALUES and len(set(clocks // 10_000)) > 2
    is_proven = bool(is_labelled or is_padded or is_varied)
    is_plausible = is_proven or clocks.min() >= 40_000 or clocks.max() >= 200_000
    return notation if is_plausible else None, is_proven


def detect_joined_notation(column: ArrowColumn, name: str) -> ClockNotation | None:
    """Return the notation of numbers that the study joins to a date, if no value shows it."""
    if len(column) and ":" in str(column[0]):
        return None
    cells = _sample_rows(column, _SAMPLE_ROWS).drop_null().to_pylist()
    matches = [match for cell in cells if (match := _DIGITS.fullmatch(cell))]
    if len(matches) * 2 <= len(cells):
        return None
    numbers = np.array([int(match[1]) for match in matches])
    match detect_time_unit(name):
        case "hours" | "minutes" | "seconds" as unit:
            return unit
    if numbers.max() < 1:  # A spreadsheet's fraction of a day.
        return "days"
    if numbers.max() <= 24:
        return "hours"
    if (numbers % 100 < 60).mean() > 0.9:
        return "hhmmss" if numbers.max() > 2400 else "hhmm"
    return "seconds" if numbers.max() > 2400 else None


def format_clock(column: ArrowColumn, notation: ClockNotation) -> pa.Array:
    """Rewrite the values of `column` as ``H:MM:SS``. Those not in `notation` stay unchanged."""

    def format_cell(cell: str) -> str:
        if notation == "separated":
            if len(cell) < 5 and (short := _DIGITS.fullmatch(cell)):
                cell = f"{short[1]}.{(short[2] or '.')[1:]:0<2}"
            match = _SEPARATED.fullmatch(cell)
            return ":".join(match.groups("00")) if match else cell
        if not (match := _DIGITS.fullmatch(cell)):
            return cell
        if notation in _UNIT_SECONDS:
            seconds = round(float(cell.replace(",", ".")) * _UNIT_SECONDS[notation], 3)
            return f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:06.3f}"
        digits = (match[1] + "00" * (notation == "hhmm")).zfill(6)
        return f"{digits[:-4]}:{digits[-4:-2]}:{digits[-2:]}{match[2] or ''}"

    def format_cells(distinct: pa.Array) -> pa.Array:
        cells = values.to_text(distinct).to_pylist()
        return pa.array([cell and format_cell(cell) for cell in cells], pa.string())

    return decode_column(values.map_values(column, format_cells))


def compare_clocks(dates: ArrowColumn, clocks: ArrowColumn) -> Literal["join", "date", "conflict"]:
    """Decide between the time of day that `dates` may already hold, and the column `clocks`.

    They are joined if `dates` has none or the same one. `dates` alone is right if it states its
    zone or `clocks` repeats it in another zone.
    """
    if not any(":" in str(dates[row]) for row in (0, -1)):
        return "join"
    date_text, clock_text = (_sample_rows(column, 50).fill_null("") for column in (dates, clocks))
    if not pc.match_substring_regex(
        date_text, r":(\d?[1-9]|[1-9]0)|[ T](0?[1-9]|[12]\d):"
    ).true_count:
        return "join"
    stated = parse_components(date_text)
    other = parse_components(pc.binary_join_element_wise("2000-01-01", clock_text, " "))
    offsets = (other.clock - stated.clock + 60) % 86_400
    if not len(offsets := offsets[~np.isnan(offsets)]):
        return "join"
    if (offsets < 120).mean() > 0.9:
        return "join" if np.isnan(stated.utc_offset).all() else "date"
    is_zone_shift = (offsets % 900 < 120).all() and np.ptp(offsets) < 3720
    return "date" if is_zone_shift and np.nanstd(stated.clock) > 0 else "conflict"


def has_placeholder_date(times: ArrowColumn, dates: ArrowColumn) -> bool:
    """Return whether `times` are clocks on one arbitrary day, as Excel and R write them.

    That day is 1970-01-01 or earlier, or it stays the same while `dates` go through several days.
    """
    first, last = (re.sub(TIME_OF_DAY, "", str(times[row])) for row in (0, -1))
    if first != last and times[0].is_valid and times[-1].is_valid:
        return False
    time_text, date_text = (_sample_rows(column, 50).drop_null() for column in (times, dates))
    if len(time_text) < 1 or not pc.all(pc.match_substring_regex(time_text, LEADING_DATE)).as_py():
        return False
    days = pc.replace_substring_regex(time_text, TIME_OF_DAY, "").unique()
    if len(days) > 1:
        return False
    is_origin = bool(re.search("1899|190[04]|1970", days[0].as_py()))
    return is_origin or len(pc.replace_substring_regex(date_text, TIME_OF_DAY, "").unique()) > 2
