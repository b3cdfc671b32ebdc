"""Refuse a time column when the file's other columns show that it would be misread."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.words import CLOCK_WORDS, DAY_OF_YEAR_NAMES, has_word, split_words
from ethomine.cleaning.rows import FILE, ArrowColumn, RowSet
from ethomine.cleaning.timestamps.clocks import detect_clock_notation
from ethomine.cleaning.timestamps.parsing import detect_time_unit
from ethomine.core.errors import ErrorCode, EthomineError

MIDNIGHT = r"[ T]00:00(:00(\.0+)?)?Z?$"
CLOCK_PART_NAMES = (("hour", "hr"), ("minute", "min"), ("second", "sec"))
_SHORT_DATE = re.compile(r"\s*(\d\d)([/.])(\d\d?)\2(\d\d?)(?!\d)")
_CLOCK = re.compile(r"\s*\d\d?:\d\d")
_TIME_OF_DAY = re.compile(r"[ T](?!00:00(:00)?(?!:))\d\d?:\d\d")
_MERIDIEM = re.compile(r"(?i)\s*[ap]\.? ?m\.?\s*")
_HOUR = re.compile(r"(?i)(?<!\d)(\d\d?):\d[\d:.,]*$")


def _sample_cells(column: ArrowColumn) -> list[str]:
    sample = column.take(np.arange(0, len(column), len(column) // 25 + 1))
    return values.to_text(sample).drop_null().to_pylist()


def create_join_error(cause: str, name: str, parts: list[str], remark: str = "") -> EthomineError:
    """Return the error that asks for the standard column `name` to be joined from `parts`."""
    message = f"{cause}, set `columns: {{{name}: [{', '.join(parts)}]}}`{remark}."
    code = ErrorCode.INCOMPLETE_TIME_COLUMNS
    return EthomineError(message, code, key="columns", candidates=[{name: parts}])


def is_day_number(column: ArrowColumn) -> bool:
    """Return whether `column` numbers days (1, 2, 3), and so is not a date."""
    first_cell = str(column[0]) if len(column) else ""
    return first_cell.isdigit() and len(first_cell) < 4


def create_numeric_clock_error(date: str, time: str) -> EthomineError:
    """Return the error for numbers in `time` that could be a clock on `date`, or elapsed time."""
    cause = f"{time} holds plain numbers, and {date} holds dates. If the numbers are a clock"
    alternative = ", and if they count from the start `date_format: seconds` or another unit"
    return create_join_error(cause, "time", [date, time], alternative)


def check_unused_date_parts(table: pa.Table, time: str, style: str | None) -> None:
    """Refuse to read the clock `time` with no date, beside columns of the year and the day."""
    names = table.column_names
    days = [[name] for name in names if name in DAY_OF_YEAR_NAMES]
    days += [["month", "day"]] if "month" in names and "day" in names else []
    if (
        "year" in names
        and days
        and (style == "clock" or detect_clock_notation(table[time], time)[0])
    ):
        cause = f"{time} may be the time of day of the date in year and {days[0][-1]}. If so"
        alternative = ", and if it counts from the start `columns: {session: ...}`"
        raise create_join_error(cause, "time", ["year", *days[0], time], alternative)


def check_unused_clock(table: pa.Table, date: str, used: Collection[str]) -> None:
    """Refuse to put each `date` at midnight if a column that is not `used` has its time of day."""
    if len(table) and any(_TIME_OF_DAY.search(str(table[date][row])) for row in (0, -1)):
        return  # The fast path.
    days = (re.sub(MIDNIGHT, "", cell) for cell in _sample_cells(table[date]))
    if any(re.search(r":|\d{9}|\dT\d", day) for day in days):
        return
    unused = [name for name in table.column_names if name not in used and name[0] != "_"]
    parts = [name for names in CLOCK_PART_NAMES for name in names if name in unused]
    clock = parts if parts and parts[0] in CLOCK_PART_NAMES[0] else []
    for name in reversed(unused):
        if (cells := _sample_cells(table[name])) and all(map(_CLOCK.match, cells)):
            clock = [name]
        elif not clock and has_word(name, CLOCK_WORDS):
            clock = [name] if detect_clock_notation(table[name], name)[0] else []
    if clock:
        cause = f"{date} holds dates, and {clock[0]} may hold their time of day. If so"
        alternative = f", and if not `columns: {{time: {date}}}`"
        raise create_join_error(cause, "time", [date, *clock], alternative)
    for name in unused:
        first, *others = split_words(name) or [""]
        is_time_name = first in CLOCK_WORDS and len(others) == bool(detect_time_unit(name))
        if is_time_name and len(set(_sample_cells(table[name]))) > 1:
            cause = f"{date} holds only dates, and {name} may hold the time from the start. If so"
            alternative = f", and if not `columns: {{time: {date}}}`"
            raise create_join_error(cause, "time", [name], alternative)


def check_year_position(column: ArrowColumn) -> None:
    """Refuse to parse 21/04/13 and 21/04/14 as the same day of successive years."""
    if not len(column) or not _SHORT_DATE.match(str(column[0])):
        return
    dates = list(filter(None, map(_SHORT_DATE.match, _sample_cells(column))))
    if len({date[1] for date in dates}) == 1 and len({date[4] for date in dates}) > 1:
        pattern = dates[0][2].join(["%y", "%m", "%d"])
        message = f"dates such as {dates[0].string!r} seem to have the year first. Set a pattern "
        message += f'such as `date_format: "{pattern} %H:%M:%S"`, or day-first or month-first.'
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="date_format")


def check_single_day(table: pa.Table, sources: Mapping[str, tuple[str, ...]]) -> None:
    """Refuse to merge the clock times of several numbered days."""
    if (
        "day" in table.column_names
        and is_day_number(days := table["day"])
        and len(days.unique()) > 1
    ):
        cause = f"{sources['time'][0]} has no date, and day counts several days. To separate them"
        raise create_join_error(cause, "session", [*sources.get("session", ()), "day"])


def check_twelve_hour_clock(rows: RowSet, timezone: str) -> None:
    """Refuse dated times that go from noon to 1 o'clock of the same day, and never beyond 12:59."""
    times = rows["time"]
    steps = np.diff(times.cast(pa.int64()).to_numpy(zero_copy_only=False))
    if not len(indices := np.flatnonzero((steps < -8 * 3.6e9) & (steps > -12 * 3.6e9))):
        return
    hours = pc.hour(times.cast(pa.timestamp("us", timezone))).fill_null(1).to_numpy()
    files, animals = rows[FILE].to_numpy(), rows["animal"]
    has_24_hours = np.bincount(files, (hours == 0) | (hours > 12)) > 0
    is_afternoon = (
        (hours[indices] >= 11) & (hours[indices + 1] <= 2) & ~has_24_hours[files[indices]]
    )
    for row in indices[is_afternoon & (files[indices] == files[indices + 1])].tolist():
        if animals[row] == animals[row + 1]:
            message = (
                "the clock steps back from noon to 1 or 2 o'clock, and no hour is above 12, so AM "
                "and PM seem to be missing. Export the times with them, or with 24 hours. If the "
                "rows are only out of order, sort them by time."
            )
            raise rows.create_error(row + 1, message, ErrorCode.INVALID_INPUT)


def is_meridiem(column: ArrowColumn) -> bool:
    """Return whether `column` holds AM and PM."""
    column = column.drop_null() if column.null_count else column
    if not len(column) or not _MERIDIEM.fullmatch(str(column[0])):
        return False
    cells = _sample_cells(column)
    return sum(bool(_MERIDIEM.fullmatch(cell)) for cell in cells) * 2 > len(cells)


def needs_meridiem(times: pa.Array, meridiem: ArrowColumn) -> bool:
    """Return whether `times` may be on a 12-hour clock whose AM and PM are in `meridiem`."""
    rows = np.arange(0, len(times), len(times) // 200 + 1)
    texts = (values.to_text(c.take(rows)).fill_null("").to_pylist() for c in (times, meridiem))
    hours = [
        (int(match[1]), suffix.lower().startswith("p"))
        for time, suffix in zip(*texts, strict=True)
        if (match := _HOUR.search(time))
    ]
    return bool(hours) and (max(hours)[0] <= 12 or any(pm and hour < 11 for hour, pm in hours))
