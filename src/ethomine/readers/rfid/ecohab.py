"""Eco-HAB's hourly files, such as ``20140616_120000.txt``.

They have no header. A line has a serial number, the date, the time, the antenna, the duration in
milliseconds and the tag. Older files have the date only in the file name, and newer ones add the
animal's name. A file is closed by the first reads after its hour, so it may extend past the hour.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from ethomine.readers.registry import FileFormat
from ethomine.readers.rfid.line_log import read_log
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata

_SEPARATOR = r'["\s;,]+'
_INTEGER = r"\d+(?:[,. ]\d{3})*"  # A spreadsheet may have grouped the thousands.
_READ = (
    rf'^"?{_INTEGER}{_SEPARATOR}(?:(?P<date>\d{{4}}[.-]\d\d[.-]\d\d){_SEPARATOR})?'
    rf"(?P<clock>\d\d?:\d\d:\d\d[.,]\d+){_SEPARATOR}(?P<reader>\d+){_SEPARATOR}"
    rf'(?P<duration_ms>{_INTEGER}){_SEPARATOR}(?P<tag>[^"\s;,]+)'
)
_FILE_NAME = re.compile(r"(\d{8}_\d\d)\d{4}")
_HOUR = timedelta(hours=1)


def _parse_time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if 1970 < time.year < 2200 else None


def _parse_file_hour(source: InputSource) -> datetime | None:
    match = _FILE_NAME.search(source.logical_path.stem)
    return _parse_time(match[1]) if match else None


def is_ecohab(source: InputSource) -> bool:
    """Test if one of the first lines is a read with no header above, or an hour's file is empty."""
    if source.settings.header or not (source.suffix == ".txt" or _FILE_NAME.search(source.name)):
        return False
    if not (lines := [text for line in source.head_lines[:5] if (text := line.strip())]):
        return not source.head.strip() and _parse_file_hour(source) is not None
    reads = [match for line in lines if (match := re.match(_READ, line))]
    has_header = sum(map(str.isalpha, lines[0])) > 12 and not re.match(_READ, lines[0])
    return bool(reads and not has_header and (reads[0]["date"] or _parse_file_hour(source)))


def read_ecohab(source: InputSource) -> Iterator[RawBatch]:
    """Yield the reads, and then the intervals that the file covers."""
    hour = _parse_file_hour(source)
    spans = [[str(hour), str(hour + _HOUR)]] if hour else []
    for batch in read_log(source, _READ, "the line is not an Eco-HAB read"):
        clock = pc.replace_substring(batch.table["clock"], ",", ".")
        clock = pc.replace_substring_regex(clock, r"^(\d:)", r"0\1")
        date = pc.replace_substring(batch.table["date"], ".", "-")
        if pc.any(is_undated := pc.equal(date, "")).as_py():
            if hour is None:
                raise source.create_error("has no dates, and no name such as 20140616_120000.txt.")
            is_next_day = pc.less(clock, f"{max(hour.hour - 12, 0):02}")
            file_date = pc.if_else(is_next_day, str((hour + 24 * _HOUR).date()), str(hour.date()))
            date = pc.if_else(is_undated, file_date, date)
        times = pc.binary_join_element_wise(date, clock, " ")
        spans += _find_overrun_spans(times, hour) if hour else []
        duration = pc.replace_substring_regex(batch.table["duration_ms"], r"\D", "")
        table = batch.table.select(["tag", "reader"]).append_column("time", times)
        yield replace(batch, table=table.append_column("duration_ms", duration))
    yield RawBatch(metadata=ReaderMetadata(recorded_spans={source.name: spans}, is_enclosed=True))


def _find_overrun_spans(times: pa.ChunkedArray, hour: datetime) -> list[list[str]]:
    """Return each hour after `hour` that contains `times`, up to the last of them."""
    texts = times.filter(pc.greater_equal(times, str(hour + _HOUR))).to_pylist()
    late_times = sorted(filter(None, (_parse_time(text[:19]) for text in texts)))
    ends = {time.replace(minute=0, second=0): time + timedelta(seconds=1) for time in late_times}
    return [[str(start), str(end)] for start, end in ends.items() if start < hour + 48 * _HOUR]


FORMAT = FileFormat("ecohab", is_ecohab, read_ecohab, kind="detections", rank=30)
