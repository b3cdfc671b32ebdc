"""Convert a file's times to one of the two time types: UTC instants, or elapsed seconds."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from statistics import median_high, mode

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.words import DATE_WORDS, has_word, split_words
from ethomine.cleaning.rows import ArrowColumn, decode_column, to_floats
from ethomine.cleaning.statistics import DateOrderVotes
from ethomine.cleaning.timestamps.dates import TimeComponents, parse_components, swap_day_and_month
from ethomine.config.dataset import NUMERIC_TIME_FORMATS, Dataset
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.times import INSTANT

INVALID_TIME = "the time cannot be read"
NONEXISTENT_TIME = "the local time does not exist, since clocks went forward then"
INSTANT_STYLES = ("dated", "epoch", "excel")
"""The styles that give instants. The others are ``clock`` and the units of elapsed time."""

_UNIT_SECONDS = {"seconds": 1.0, "minutes": 60.0, "hours": 3600.0, "days": 86_400.0}
_UNITS_PER_SECOND = {"milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_UNIT_WORDS = {
    word: unit
    for unit, words in {
        "frames": "frame frames",
        "nanoseconds": "ns nanos nanoseconds",
        "microseconds": "us μs usec micros microseconds",
        "milliseconds": "ms msec msecs millis millisec millisecond milliseconds",
        "seconds": "s sec secs second seconds sek sekunden secondes seg segundos secondi",
        "minutes": "m min mins minute minutes minuten minutos minuti",
        "hours": "h hr hrs hour hours std stunden heures horas",
        "days": "d days",
    }.items()
    for word in words.split()
}
_FINAL_UNIT_WORDS = {"s", "m", "h", "d", "us", "ns", "min", "second"}
"""These have other meanings unless they end a name, as in ``min_time`` and ``second_visit``."""
_EXCEL_1970 = 25_569
_EXCEL_RANGE = (29_221, 58_441)  # 1980 to 2060
_EPOCH_RANGE = (3.15e8, 4.1e9)  # 1980 to 2100
_MIN_MICROS, _MAX_MICROS = -2.2e15, 7.2e15  # 1900 to 2198
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_CLOCK = re.compile(r"\d+:\d")
_DATE_DIGITS = re.compile(r"(19|20)\d\d(0\d|1[012])[0-3]\d([012]\d[0-5]\d([0-5]\d)?)?")


def detect_time_unit(name: str) -> str | None:
    """Return the unit of time that a column's `name` states, as ``time_ms`` does."""
    words = split_words(name)
    if any(word.isdigit() and float(word) in (10, 100) for word in words):
        return None  # Tenths or hundredths, as in ``time_1_100_s``.
    if words[-1:] in (("time",), ("timestamp",)):  # The time of a frame is not a frame number.
        words = tuple(word for word in words if word != "frame")
    stated = [word for word in words[:-1] if word not in _FINAL_UNIT_WORDS] + list(words[-1:])
    default = "seconds" if "elapsed" in words else None
    return next((_UNIT_WORDS[word] for word in reversed(stated) if word in _UNIT_WORDS), default)


def is_utc_name(name: str) -> bool:
    """Return whether a column's `name` states that it is in UTC.

    >>> is_utc_name("time_gmt"), is_utc_name("time_gmt_02_00"), is_utc_name("outcome_time")
    (True, False, False)
    """
    return bool(re.search(r"\b(utc|gmt)\b(?! 0*[1-9])", " ".join(split_words(name))))


def detect_time_style(column: ArrowColumn, name: str, date_format: str | None) -> str | None:
    """Detect how `column` represents times, from its first values. None if it has no values.

    >>> detect_time_style(pa.array(["1560396500"]), "t", None)
    'epoch'
    """
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return "dated"
    if pa.types.is_duration(column.type):
        return "seconds"
    head = (column.drop_null() if column.null_count else column)[:25].to_pylist()
    texts = (str(cell).strip() for cell in head)
    if not (cells := [text for text in texts if text.lower() not in values.MISSING_VALUES]):
        return None
    if date_format and "%" in date_format and not re.search("%[yYmdbBjcxFD]", date_format):
        return "clock"
    style = mode(
        "number" if _NUMBER.fullmatch(cell) else "clock" if _CLOCK.match(cell) else "dated"
        for cell in cells
    )
    if style != "number":
        return style
    if date_format in NUMERIC_TIME_FORMATS:
        return date_format
    numbers = list(filter(_NUMBER.fullmatch, cells))
    if "%" in (date_format or "") or all(map(_DATE_DIGITS.fullmatch, numbers)):
        return "dated"
    return _detect_numeric_style([float(cell.replace(",", ".")) for cell in numbers], name)


def _detect_numeric_style(numbers: list[float], name: str) -> str:
    median, unit = median_high(numbers), detect_time_unit(name)
    if median >= _EPOCH_RANGE[0] * _UNITS_PER_SECOND.get(unit or "", 1):
        return "epoch"
    if unit or not _EXCEL_RANGE[0] <= median < _EXCEL_RANGE[1]:
        return unit or "seconds"
    is_date_name = has_word(name, DATE_WORDS | {"datetime", "deploy", "deployed", "deployment"})
    if is_date_name or any(round(number, 3) != number for number in numbers):
        return "excel"
    message = f"times such as {median:g} in the column {name!r} could be a spreadsheet's serial "
    message += "dates or seconds. Set `date_format: excel` or `date_format: seconds`."
    code = ErrorCode.AMBIGUOUS_TIME_UNIT
    raise EthomineError(message, code, key="date_format", candidates=["seconds", "excel"])


@dataclass
class ParsedTimes:
    """A `column` of instants or seconds, which is null where a cell is empty or invalid."""

    column: pa.Array
    is_invalid: NDArray[np.bool_]
    is_nonexistent: NDArray[np.bool_] | None = None
    """Local times that a clock change skips."""
    fold_offsets: NDArray[np.int64] | None = None
    """For local times that a clock change repeats, the microseconds to the second occurrence."""


@dataclass
class TimeParser:
    """Parses the times of one batch, and collects `votes` on the date order, by file index.

    `day_first` has the order of the files for which it is already decided. In the files
    `half_converted`, a spreadsheet has exchanged the day and month of the year-first dates.
    """

    date_format: str | None = None
    timezone: str = "UTC"
    frame_rate: float | None = None
    decimal: str | None = "."
    day_first: Mapping[int, bool] = field(default_factory=dict)
    votes: dict[int, DateOrderVotes] = field(default_factory=dict)
    half_converted: Collection[int] = ()

    def parse_column(
        self, column: pa.Array, style: str, files: NDArray | None = None
    ) -> ParsedTimes:
        """Parse `column` in the `style` from `detect_time_style`. `files` has each row's file."""
        column = decode_column(column)
        if pa.types.is_temporal(column.type) and style == "dated":
            timestamp_type = pa.timestamp("us", getattr(column.type, "tz", None))
            return self._localise_timestamps(column.cast(timestamp_type, safe=False))
        if pa.types.is_duration(column.type):
            column = values.cast_to_seconds(column)
        if style in ("dated", "clock"):
            return self._parse_text(values.cast_to_string(column), style, files)
        numbers, is_invalid = values.parse_numbers(column, self.decimal)
        times = self._convert_numbers(to_floats(numbers), style)
        times.is_invalid |= False if is_invalid is None else np.asarray(is_invalid)
        return times

    def to_seconds(self, numbers: Floats, unit: str) -> Floats:
        """Convert `numbers` from a `unit` that `detect_time_unit` returns."""
        if unit in _UNITS_PER_SECOND:
            return numbers / _UNITS_PER_SECOND[unit]
        if unit != "frames":
            return numbers * _UNIT_SECONDS[unit]
        if self.frame_rate is None:
            message = "times are frame numbers. Set `rate` to the frames per second."
            raise EthomineError(message, ErrorCode.MISSING_FRAME_RATE, key="rate")
        return numbers / self.frame_rate

    def _convert_numbers(self, numbers: Floats, style: str) -> ParsedTimes:
        is_present, numbers = ~np.isnan(numbers), numbers.clip(-1e30, 1e30)
        if style not in INSTANT_STYLES:
            is_invalid = np.abs(seconds := self.to_seconds(numbers, style)) > 1e11
            return ParsedTimes(pa.array(seconds, mask=~is_present | is_invalid), is_invalid)
        if style == "excel":  # Rounded to the millisecond: serial dates are saved with few digits.
            micros = np.rint((np.where(numbers > 366, numbers, np.nan) - _EXCEL_1970) * 864e5) * 1e3
        else:
            micros = np.full(len(numbers), np.nan)
            for per_second in (1, 1e3, 1e6, 1e9):
                low, high = np.multiply(_EPOCH_RANGE, per_second)
                in_range = (numbers >= low) & (numbers < high)
                micros[in_range] = np.rint(numbers[in_range] * (1e6 / per_second))
        return self._convert_micros(micros, np.full(len(micros), style == "epoch"), is_present)

    def _parse_text(self, text: pa.Array, style: str, files: NDArray | None) -> ParsedTimes:
        pattern = self.date_format if "%" in (self.date_format or "") else None
        if style == "dated" and not pattern and not self.half_converted:
            for target in (pa.timestamp("us"), INSTANT):
                if (timestamps := values.try_cast(text, target)) is not None:
                    self._vote_on_converted_files(timestamps, files)
                    return self._localise_timestamps(timestamps)
        text = values.mask_missing_values(values.to_text(text))
        is_present = text.is_valid().to_numpy(zero_copy_only=False)
        parts = parse_components(text.fill_null(""))
        matched = _parse_with_pattern(text, pattern) if pattern else np.full(len(text), np.nan)
        is_unmatched = np.isnan(matched)
        if style == "clock":
            seconds = np.where(parts.is_dateless, parts.clock, np.nan)
            seconds = np.where(is_unmatched, seconds, matched % 864e8 / 1e6)
            return ParsedTimes(pa.array(seconds, from_pandas=True), is_present & np.isnan(seconds))
        files = np.zeros(len(text), int) if files is None else files
        days = self._choose_date_order(parts, files)
        if self.half_converted or (parts.day_first == parts.month_first).any():
            days = self._restore_converted_dates(text, parts, days, files)
            matched[np.isin(files, list(self.half_converted)) & ~np.isnan(days)] = np.nan
            is_unmatched = np.isnan(matched)
        micros = days * 864e8 + np.rint((parts.clock - np.nan_to_num(parts.utc_offset)) * 1e6)
        is_utc = np.where(is_unmatched, ~np.isnan(parts.utc_offset), "%z" in (pattern or ""))
        return self._convert_micros(np.where(is_unmatched, micros, matched), is_utc, is_present)

    def _vote_on_converted_files(self, timestamps: pa.Array, files: NDArray | None) -> None:
        """Vote for the files that run on past midnight into the same day of the next month.

        A spreadsheet has converted all their dates, since none had a day above 12.
        """
        if files is None or timestamps.null_count or not len(files):
            return
        times = timestamps.cast(pa.int64()).to_numpy()
        starts = np.flatnonzero(np.append(True, files[1:] != files[:-1]))
        stops = np.append(starts[1:], len(files))
        is_long = abs(times[stops - 1] - times[starts]) > 27 * 864e8
        for start, stop in zip(starts[is_long], stops[is_long], strict=True):
            if timestamps[start].as_py().day == timestamps[stop - 1].as_py().day <= 12:
                days, clock = np.divmod(times[start:stop] / 1e6, 86_400)
                swapped = swap_day_and_month(days)
                gaps = abs(np.diff(swapped * 86_400 + clock))[np.diff(days) != 0]
                if not np.isnan(swapped).any() and np.median(gaps) < 6 * 3600:
                    self.votes.setdefault(int(files[start]), Counter())["half_converted"] += 1

    def _restore_converted_dates(
        self, text: pa.Array, parts: TimeComponents, days: Floats, files: NDArray
    ) -> Floats:
        """Restore the dates of the files `half_converted`, and vote on which files those are.

        A spreadsheet that expects the other order converts the dates whose day is 12 or less, with
        day and month exchanged, and leaves the others as text. The vote is cast if exchanging them
        again brings the dates of successive rows closer together.
        """
        is_text = np.isnan(parts.day_first) != np.isnan(parts.month_first)
        if not (is_text.any() or self.half_converted):
            return days
        is_converted = np.asarray(pc.match_substring_regex(text, r"^\d{4}-").fill_null(False))
        restored = days.copy()
        restored[is_converted] = swap_day_and_month(days[is_converted])
        for file in np.intersect1d(files[is_converted], files[is_text]).tolist():
            rows = (files == file) & ~np.isnan(days)
            before, after = (np.abs(np.diff(dates[rows])).sum() for dates in (days, restored))
            if (is_converted | is_text)[rows].all() and after < before:
                self.votes.setdefault(file, Counter())["half_converted"] += 1
        return np.where(np.isin(files, list(self.half_converted)), restored, days)

    def _choose_date_order(self, parts: TimeComponents, files: NDArray) -> Floats:
        day_first, month_first = parts.day_first, parts.month_first
        if re.search("^day-first$|%d.*%m", self.date_format or ""):
            return day_first
        if re.search("^month-first$|%m.*%d", self.date_format or ""):
            return month_first
        is_day_valid, is_month_valid = ~np.isnan(day_first), ~np.isnan(month_first)
        if not (differs := (is_day_valid | is_month_valid) & (day_first != month_first)).any():
            return day_first
        masks = ~is_month_valid, ~is_day_valid, is_day_valid & is_month_valid
        counts = np.array(
            [np.bincount(files[m & differs], minlength=files.max() + 1) for m in masks]
        )
        margin = counts[0] - counts[1]
        is_day_first = np.where(margin, margin > 0, margin.sum() >= 0)
        day_runs, month_runs = (
            _count_next_days(days, parts.clock, files) for days in (day_first, month_first)
        )
        for file in np.flatnonzero(counts.any(axis=0)).tolist():
            is_day_first[file] = self.day_first.get(file, is_day_first[file])
            day, month, either = counts[:, file].tolist()
            votes = self.votes.setdefault(file, Counter())
            votes.update({"day": day, "month": month, "either": either})
            votes.update({"day_runs": int(day_runs[file]), "month_runs": int(month_runs[file])})
            votes["read_day" if is_day_first[file] else "read_month"] += day + month + either
        return np.where(is_day_first[files], day_first, month_first)

    def _convert_micros(self, micros: Floats, is_utc: NDArray, is_present: NDArray) -> ParsedTimes:
        is_valid = (micros > _MIN_MICROS) & (micros < _MAX_MICROS)
        integers = np.where(is_valid, micros, 0).astype(np.int64)
        local_times = pa.array(integers, pa.timestamp("us"), mask=~is_valid | is_utc)
        times = self._localise_timestamps(local_times)
        if is_utc.any():
            instants = pa.array(integers, INSTANT, mask=~(is_valid & is_utc))
            times.column = pc.coalesce(times.column, instants)
        times.is_invalid = is_present & ~is_valid
        return times

    def _localise_timestamps(self, timestamps: pa.Array) -> ParsedTimes:
        """Convert `timestamps` to instants. Those without a time zone are in `timezone`."""
        micros = timestamps.cast(pa.int64()).fill_null(0).to_numpy()
        if (is_invalid := (micros <= _MIN_MICROS) | (micros >= _MAX_MICROS)).any():
            timestamps = pc.if_else(is_invalid, None, timestamps)
        if timestamps.type.tz or self.timezone == "UTC":
            return ParsedTimes(timestamps.cast(INSTANT), is_invalid)
        earliest, latest = (
            pc.assume_timezone(timestamps, self.timezone, ambiguous=side, nonexistent=side)
            for side in ("earliest", "latest")
        )
        offsets = pc.subtract(latest, earliest).cast(pa.int64()).fill_null(0).to_numpy()
        is_skipped = offsets == 1  # Arrow gives the last instant before a gap, and the first after.
        instants = pc.if_else(is_skipped, None, earliest.cast(INSTANT))
        fold_offsets = offsets * ~is_skipped if (offsets > 1).any() else None
        return ParsedTimes(instants, is_invalid, is_skipped, fold_offsets)


def _count_next_days(days: Floats, clock: Floats, files: NDArray) -> NDArray:
    """Count each file's steps to an adjacent day. One of under six hours counts twice."""
    rows = np.flatnonzero((np.abs(np.diff(days)) == 1) & (np.diff(files) == 0))
    seconds = (days[rows + 1] - days[rows]) * 86_400 + clock[rows + 1] - clock[rows]
    return np.bincount(files[rows], 1 + (np.abs(seconds) < 6 * 3600), files.max() + 1)


def _parse_with_pattern(text: pa.Array, pattern: str) -> Floats:
    """Return the microseconds from 1970 of the times that match a `strptime` pattern, or NaN."""
    try:
        timestamps = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        message = f"`date_format` {pattern!r} is not a pattern: {error}"
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="date_format") from error
    instants = timestamps.to_numpy("datetime64[us]")
    return np.where(np.isnat(instants), np.nan, instants.view(np.int64))


def parse_time(text: str, dataset: Dataset) -> float:
    """Parse a time in the study file to seconds: from 1970 if it has a date, else from the start.

    >>> parse_time("1970-01-02 09:00", Dataset(kind="tracks", files="-", timezone="Asia/Tokyo"))
    86400.0
    """
    column, is_number = pa.array([text.strip()]), _NUMBER.fullmatch(text.strip())
    date_format = dataset.date_format if dataset.date_format not in NUMERIC_TIME_FORMATS else None
    parser = TimeParser(date_format, dataset.timezone, dataset.rate)
    style = "seconds" if is_number else detect_time_style(column, "time", date_format) or "dated"
    (seconds,) = to_floats(parser.parse_column(column, style).column)
    if np.isnan(seconds) or any(votes["either"] for votes in parser.votes.values()):
        message = f"{text!r} is not a clear time. Write it as 2021-04-13 07:00."
        raise EthomineError(message, ErrorCode.INVALID_STUDY)
    return float(seconds)


def describe_restored_dates(file_names: Collection[str]) -> list[str]:
    """Return a remark on the files whose half-converted dates were restored, if there are any."""
    remark = (
        f"In {format_name_list(sorted(file_names), 3)}, a spreadsheet had exchanged the day and "
        "the month wherever the day was 12 or less. Those dates were restored."
    )
    return [remark] if file_names else []


def create_date_order_error(example: str, key: str, file: str | None = None) -> EthomineError:
    """Return the error for dates of unknown order. `key` is ``date_format`` or ``animals``."""
    candidates: list[object] = ["day-first", "month-first"]
    setting = "date_format: day-first"
    if key == "animals":
        candidates = [{"date_format": order} for order in candidates]
        setting = f"animals: {{files: ..., {setting}}}"
    message = f"dates such as {example!r} could have the day or the month first, and no day is "
    message += f"above 12. Set `{setting}` or `month-first`."
    code = ErrorCode.AMBIGUOUS_DATE_ORDER
    return EthomineError(message, code, key=key, file=file, candidates=candidates)
