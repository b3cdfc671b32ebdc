"""Raw logs of RFID bird feeders, such as ``GR10DATA_2016_01_16.TXT``.

The first line names the logger. Each other line has a tag, a date and a time. The logger also
writes ``NOTE`` files, which record when it started and paused.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from ethomine.readers.registry import FileFormat
from ethomine.readers.rfid.line_log import read_log
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata

_READ = (
    r"^(?P<tag>[0-9A-Fa-f]{8,16})[\s;,]+(?P<date>\d{1,4}[/.-]\d\d?[/.-]\d{1,4})[\s;,]+"
    r"(?P<time>\d\d?:\d\d:\d\d(?:\.\d+)?(?: [AP]M)?)[\s;,]*$"
)
_NOTE_FILE = re.compile(rb"\W*\w+NOTE\s*($|LOGGING)")  # Bytes, because these files contain NULs.
_LOGGER_NAME = re.compile(r"([\w-]+)[\s;,]*")


def _parse_head(source: InputSource) -> tuple[int, str | None, list[str]]:
    """Return the line of the logger's name, that name, and the next few lines."""
    lines = [(i, text) for i, line in enumerate(source.head_lines[:9], 1) if (text := line.strip())]
    if lines and (match := _LOGGER_NAME.fullmatch(lines[0][1])):
        return lines[0][0], match[1], [text for _, text in lines[1:]]
    return 0, None, []


def is_feeder_log(source: InputSource) -> bool:
    """Test if a logger's name precedes reads, or is the only line of a data file."""
    if source.settings.header or source.suffix not in (".txt", ".log", ""):
        return False
    if _NOTE_FILE.match(source.head):
        return True
    _, logger, body = _parse_head(source)
    if not body:
        return bool(logger and logger.endswith("DATA"))
    return not re.search("(?i)date|time", body[0]) and any(re.match(_READ, text) for text in body)


def read_feeder_log(source: InputSource) -> Iterator[RawBatch]:
    """Yield the reads, with the logger as their reader."""
    if _NOTE_FILE.match(source.head):
        yield RawBatch(metadata=ReaderMetadata(companion_files=[source.name]))
        return
    line, logger, _ = _parse_head(source)
    for batch in read_log(source, _READ, "the line is not a tag, a date and a time", line):
        table = batch.table
        table = table.append_column("reader", pa.repeat(logger, len(table))) if logger else table
        yield replace(batch, table=table)


FORMAT = FileFormat("feeder", is_feeder_log, read_feeder_log, kind="detections", rank=30)
