"""Parse dates and clock times in common human formats.

A time is split at its first colon. The prefix (date and hour) and the suffix each have few distinct
values, so a million times need only a few thousand parses.
"""

import re
import unicodedata
from datetime import date
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.core.geometry import Floats

_MONTHS = [  # English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
]
_CJK_DATE = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/., ]{1,2}|(?=[a-z]))(\d{1,2}|[a-z]{3,9})"
    r"(?:st|nd|rd|th)?(?:[-/., ]{1,2}|(?<=[a-z]))(\d{1,4})\.?",
    re.ASCII,
)
_COMPACT_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)?)?", re.ASCII)
_PREFIX = re.compile(r"(?:(.*?)(?:,? +|[t_-]))?(\d{1,4})", re.ASCII)
_SUFFIX = (
    r"(?i)^(?P<minute>\d\d?)(?::(?P<second>\d\d?(?:[.,]\d+)?))?[\s\x{a0}\x{202f}]*"
    r"(?:(?P<meridiem>[ap])\.? ?m\.?)?\s*(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?$"
)


class TimeComponents(NamedTuple):
    """The components of a column of times, each NaN where it is absent or invalid.

    `day_first` and `month_first` are days from 1970 under each order, and are equal for an
    unambiguous format. `clock` is in seconds from midnight, and `utc_offset` in seconds.
    """

    day_first: Floats
    month_first: Floats
    clock: Floats
    utc_offset: Floats
    is_dateless: np.ndarray


def _to_epoch_days(year: int, month: int, day: int) -> float:
    try:
        return date(year, month, day).toordinal() - date(1970, 1, 1).toordinal()
    except ValueError:
        return nan


def swap_day_and_month(days: Floats) -> Floats:
    """Exchange the day and the month of `days` from 1970. A day above 12 gives NaN."""
    distinct, indices = np.unique(days, return_inverse=True)
    dates = distinct.astype("datetime64[D]").tolist()
    return np.array([_to_epoch_days(d.year, d.day, d.month) if d else nan for d in dates])[indices]


def _parse_year(text: str) -> int:
    if len(text) == 2:  # The POSIX rule for two digits.
        return int(text) + (1900 if int(text) >= 69 else 2000)
    return int(text) if len(text) == 4 else 0


def _parse_month(text: str) -> int:
    if text.isdigit():
        return int(text)
    months = [index for index, names in enumerate(_MONTHS, 1) if f" {text}" in f" {names}"]
    return months[0] if len(months) == 1 else 0


@lru_cache(2**16)
def parse_date(text: str) -> tuple[float, float]:
    """Return the days from 1970 of a lower-case date, parsed day first and month first.

    >>> parse_date("02/01/1970"), parse_date("2 jan 1970")
    ((1, 31), (1, 1))
    """
    text = _CJK_DATE.sub(r"\1-\2-\3", text).replace(" de ", " ").replace(".-", "-")
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    if match := _COMPACT_DATE.fullmatch(text):
        return (_to_epoch_days(*map(int, match.groups()[:3])),) * 2
    if not (match := _DATE.fullmatch(_WEEKDAY.sub("", text))):
        return nan, nan
    first, separator, second, third = match.groups()
    if first.isdigit() and len(first) == 4:
        return (_to_epoch_days(int(first), _parse_month(second), int(third)),) * 2
    if separator == "-" and len(third) == 2 and (first + second).isdigit():
        return nan, nan  # 21-04-03 is equally likely to have the year first.
    day_first, month_first = (
        _to_epoch_days(_parse_year(third), _parse_month(month), int(day)) if day.isdigit() else nan
        for day, month in ((first, second), (second, first))
    )
    if (first + second).isdigit():
        return day_first, month_first
    return (day_first if first.isdigit() else month_first,) * 2


def _parse_prefix(text: str) -> tuple[float, float, float, float]:
    """Return the date under both orders, the hour, and 1 if there is no date."""
    if len(text) >= 60 or not (match := _PREFIX.fullmatch(text.lower())):
        return nan, nan, nan, 0
    return *parse_date(match[1] or ""), int(match[2]), match[1] is None


def _parse_without_colon(text: str) -> tuple[float, float, float]:
    """Return both orders and the clock of a date, or of the digits of a date and time."""
    if len(text) >= 60:
        return nan, nan, nan
    match = _COMPACT_DATE.fullmatch(text.lower())
    hour, minute, second = map(int, match.groups("0")[3:]) if match else (0, 0, 0)
    is_valid = hour < 24 and minute < 60 and second < 60
    return *parse_date(text.lower()), hour * 3600 + minute * 60 + second if is_valid else nan


def _parse_suffixes(text: pa.Array) -> Floats:
    """Return seconds into the hour, 0 or 12 for AM or PM, the UTC offset, and `has_seconds`."""
    groups = pc.extract_regex(text, _SUFFIX)

    def parse_group(name: str) -> Floats:
        digits = pc.replace_substring(pc.struct_field(groups, name), ",", ".")
        padded = pc.binary_join_element_wise("0", digits, "")
        return padded.cast(pa.float64()).to_numpy(zero_copy_only=False)

    def has_value(name: str, value: str) -> np.ndarray:
        group = pc.ascii_lower(pc.struct_field(groups, name))
        return pc.is_in(group, pa.array([value])).to_numpy(zero_copy_only=False)

    minute, second = parse_group("minute"), parse_group("second")
    seconds = np.where((minute < 60) & (second < 61), minute * 60 + second, nan)
    meridiem = np.select([has_value("meridiem", "a"), has_value("meridiem", "p")], [0, 12], nan)
    offset = parse_group("hours") * 3600 + parse_group("minutes") * 60
    offset[has_value("sign", "-")] *= -1
    offset[has_value("sign", "") & has_value("utc", "")] = nan
    seconds[np.abs(offset) > 14 * 3600] = nan
    return np.stack([seconds, meridiem, offset, ~has_value("second", "")])


def parse_components(text: pa.Array) -> TimeComponents:
    """Parse the times in `text`, which is trimmed and has no nulls."""
    halves = pc.split_pattern(text, ":", max_splits=1)
    has_colon = np.diff(starts := halves.offsets.to_numpy()) == 2
    components, is_dateless = np.full((4, len(text)), nan), np.zeros(len(text), bool)
    day_first, month_first, clock, utc_offset = components
    if not has_colon.all():
        dates = text.filter(~has_colon).dictionary_encode()
        parsed = np.array(list(map(_parse_without_colon, dates.dictionary.to_pylist())), float).T
        components[:3, ~has_colon] = parsed[:, dates.indices.to_numpy()]
    if has_colon.any():
        starts = starts[:-1][has_colon]
        prefix, suffix = (halves.values.take(starts + side).dictionary_encode() for side in (0, 1))
        parsed = np.array(list(map(_parse_prefix, prefix.dictionary.to_pylist())), float).T
        parsed = parsed[:, prefix.indices.to_numpy()]
        day_first[has_colon], month_first[has_colon], hour, lacks_date = parsed
        parsed = _parse_suffixes(suffix.dictionary)[:, suffix.indices.to_numpy()]
        seconds, meridiem, utc_offset[has_colon], has_seconds = parsed
        is_12_hour = ~np.isnan(meridiem)
        # With no date, 12:30 could also be minutes and seconds.
        is_valid = np.where(lacks_date, has_seconds, hour * 3600 + seconds <= 86400)
        is_valid = np.where(is_12_hour, hour <= 12, is_valid)
        hour = np.where(is_12_hour, hour % 12 + meridiem, hour)
        clock[has_colon] = np.where(is_valid, hour * 3600 + seconds, nan)
        is_dateless[has_colon] = lacks_date
    return TimeComponents(day_first, month_first, clock, utc_offset, is_dateless)
