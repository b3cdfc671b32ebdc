"""Detect the separator, the header and the decimal mark of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ethomine.core.errors import ErrorCode
from ethomine.readers.source import LIKELY_COMMA, InputSource
from ethomine.readers.tabular import cells

SEPARATORS = "\t;,| "
MAX_COLUMNS = 20_000
UNAMBIGUOUS_DECIMALS = {
    mark: rf"\s*[-+]?(0?{dec}\d+|\d+{dec}(\d\d?|\d{{4,}})|(\d{{4,}}|.*\d{group}\d{{3}}){dec}\d+)\s*"
    for mark, dec, group in ((",", ",", r"\."), (".", r"\.", ","))
}
"""For each decimal mark, the pattern of numbers in which it cannot be a thousands separator."""
_DECIMAL_REGEXES = {mark: re.compile(pattern) for mark, pattern in UNAMBIGUOUS_DECIMALS.items()}

csv.field_size_limit(2**31 - 1)  # A cell may contain a whole sequence of symbols.


class TextDialect(NamedTuple):
    """The layout of one file. Its rows start after `skipped_lines` lines."""

    separator: str
    names: Sequence[str]
    skipped_lines: int
    decimal: str | None


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells of one `line`."""
    line = line.strip() if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def decode_first_lines(block: bytes, count: int) -> list[str]:
    """Return the first `count` lines of `block`, among those that start in its first megabyte."""
    end = 0
    for _ in range(count):
        if end < min(len(block), 2**20):
            end = block.index(b"\n", end) + 1
    return block[:end].decode().split("\n")[:-1]


def detect_separator(lines: Sequence[str], known_columns: frozenset[str] = frozenset()) -> str:
    """Return the separator that gives most `known_columns`, or else most rows of equal width."""
    lines = [line for line in lines if line.strip()]
    marks = [mark for mark in SEPARATORS if sum(mark in line for line in lines) * 5 > len(lines)]

    def score_separator(separator: str) -> tuple[float, float]:
        rows = [split_line(line, separator) for line in lines]
        width, row_count = Counter(map(len, rows)).most_common(1)[0]
        header_score = max(cells.score_header(tuple(row), known_columns) for row in rows)
        if separator == " ":  # Spaces also separate the words of titles, names and times.
            return (header_score if width > 1 and len(marks) == 1 else 0), 0.4 * (width > 1)
        return header_score, round(row_count / len(rows), 1) * (width > 1)

    if (separator := max(marks, key=score_separator, default=",")) != " ":
        return separator
    is_ragged = len({len(split_line(line, " ")) for line in lines[-20:]}) > 1
    return "," if is_ragged or (" " not in lines[0] and len(lines) < 20) else " "


def detect_decimal(rows: Sequence[cells.Cells], separator: str) -> str | None:
    """Return the decimal mark of the numbers in `rows`, if they show exactly one."""
    marks = [
        mark
        for mark, regex in _DECIMAL_REGEXES.items()
        if any(regex.fullmatch(cell) for row in rows for cell in row if mark in cell[:40])
    ]
    if marks == [","] or (not marks and separator == ";"):
        return LIKELY_COMMA
    return "." if marks == ["."] else None


@lru_cache(64)
def _detect_header_separator(line: str, known_columns: frozenset[str]) -> str | None:
    """Return the separator of a first `line` that is certainly the header, or else None."""
    for separator in SEPARATORS[:-1]:
        header = split_line(line, separator)
        if cells.score_header(tuple(header), known_columns) >= 3 and all(map(str.strip, header)):
            return separator
    return None


def detect_dialect(
    source: InputSource,
    block: bytes,
    header_line: int | None,
    names: Sequence[str] | None,
    separator: str | None,
) -> TextDialect:
    """Detect what the arguments of `read_delimited` leave open, from the file's first `block`."""
    offset, known_columns = (header_line or 1) - 1, source.known_columns
    first_line = block[: block.find(b"\n")].decode()
    header_separator = None if names else _detect_header_separator(first_line, known_columns)
    line_count = 12 if header_separator or names else cells.HEADER_SEARCH_ROWS
    lines = decode_first_lines(block, offset + line_count)[offset:]
    separator = separator or (None if offset else header_separator)
    separator = separator or detect_separator(lines, known_columns)
    rows = [split_line(line, separator) for line in lines] or [[]]
    if names:
        body = [row for row in rows if cells.count_filled(row)]
        names, is_repeated = cells.pad_header(names, body)
        start = rows.index(body[0]) + 1 if is_repeated else int(bool(header_line))
    else:
        start = 1 if header_separator or header_line else cells.find_header(rows, known_columns) + 1
        header, body = rows[start - 1], [row for row in rows[start:] if any(row)]
        is_indexed = body and all(len(row) == len(header) + 1 and row[0].isdigit() for row in body)
        if is_indexed and lines[start].startswith('"') and any(row[-1] for row in body):
            header = [cells.SKIP, *header]  # R writes no header for its row names.
        names = cells.name_columns(header, body)
    if len(names) > MAX_COLUMNS:
        message = f"has over {MAX_COLUMNS:,} columns. If a row is a series, set `format`."
        code = ErrorCode.LIMIT_EXCEEDED
        raise source.create_error(message, code=code, key="format", candidates=["series"])
    decimal = source.settings.decimal or detect_decimal(body, separator)
    return TextDialect(separator, names, offset + start, decimal)
