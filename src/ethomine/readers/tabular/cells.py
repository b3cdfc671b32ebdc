"""Find the header in rows of text cells, below any title rows, and convert the rows to a batch."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.source import InputSource, RawBatch, normalise_name

SKIP = "_"
"""The name of a column that is not read."""
HEADER_SEARCH_ROWS = 200
TOO_MANY_CELLS = "has more cells than the header"
REPEATED_HEADER = "repeats the header"
HEADER_PROBE_CELLS = 3
"""A row is tested for being a second header if one of this many first cells is a column name."""

type Cells = Sequence[str]
type NumberedRow = tuple[int, Cells]
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d\s.,:/TZ+-]*")


def count_filled(cells: Cells) -> int:
    """Count the cells that are not blank."""
    return sum(1 for cell in cells if cell.strip())


def measure_width(cells: Cells) -> int:
    """Count the cells up to the last that is not blank."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1].strip()), 0)


@lru_cache(1024)
def score_header(cells: tuple[str, ...], known_columns: frozenset[str]) -> float:
    """Count the `known_columns` in `cells`, with a penalty if any cell is a number or a date."""
    weight = 0.3 if any(map(_NUMBER_OR_DATE.fullmatch, cells)) else 1
    return weight * len(known_columns.intersection(map(normalise_name, cells)))


def find_header(rows: Sequence[Cells], known_columns: frozenset[str]) -> int:
    """Return the index of the row with most `known_columns`, or else of the first wide row.

    >>> find_header([["Gulls"], [], ["Bird", "Time"], ["a", "1"]], frozenset({"time"}))
    2
    """
    modes = Counter(filter(None, map(measure_width, rows))).most_common(1)
    wide_rows = [i for i, row in enumerate(rows) if modes and count_filled(row) * 2 > modes[0][0]]
    scores = [(score_header(tuple(row), known_columns), count_filled(row)) for row in rows]
    best = max(range(len(rows)), key=scores.__getitem__)
    is_named = scores[best][0] >= 2 or (scores[best][0] > 0 and best in wide_rows)
    if scores[best][0] < 1:  # A row of data may hold one such name, as a behaviour or a body part.
        is_text = (not any(map(_NUMBER_OR_DATE.fullmatch, rows[i])) for i in wide_rows[:1])
        is_named &= not (any(is_text) and count_filled(rows[wide_rows[0]]) >= scores[best][1])
    return best if is_named or not wide_rows else wide_rows[0]


def name_columns(header: Cells, rows: Sequence[Cells]) -> list[str]:
    """Name every column of `rows`. An unnamed one is skipped if it is empty or the first."""
    names, surplus = [cell.strip() for cell in header], rows[0][len(header) :] if rows else ()
    for i, name in enumerate(names):
        if not name:
            is_used = i > 0 and any(count_filled(row[i : i + 1]) for row in rows)
            names[i] = f"column {i + 1}" if is_used else SKIP
    return names if count_filled(surplus) else names + [SKIP] * len(surplus)


def pad_header(header: Cells, rows: Sequence[Cells]) -> tuple[list[str], bool]:
    """Pad the study's `header` to the width of `rows`, and test if the first row repeats it."""
    if set(header) == {SKIP}:
        message = "`header` names no column. Replace a _ with a name such as time or lon."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="header")
    first_row = rows[0][: len(header)] if rows else []
    is_repeated = list(map(normalise_name, first_row)) == list(map(normalise_name, header))
    modal_width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    return [*header, *[SKIP] * (modal_width - len(header))], is_repeated


@lru_cache(64)
def list_spellings(names: tuple[str, ...]) -> frozenset[str]:
    """Return the likely spellings of `names` in a second header."""
    cases = (str, str.lower, str.upper, str.title)
    return frozenset(pad + case(name) for name in names for case in cases for pad in ("", " "))


def _is_repeated_header(cells: Cells, names: Cells, source: InputSource, line: int) -> bool:
    """Test if `cells` repeat the header `names`. A header with other columns is an error."""
    header_keys = set(map(normalise_name, names)) - {""}
    keys = [normalise_name(cell) for cell in cells if cell.strip()]
    has_values = any(key[:1].isdigit() and key not in header_keys for key in keys)
    if has_values or len(header_keys.intersection(keys)) < max(2, len(keys) / 2):
        return False
    for key, name in zip_longest(map(normalise_name, cells), names, fillvalue=""):
        if key and key != normalise_name(name) and (name != SKIP or key in header_keys):
            raise source.create_error(
                "a second header has other columns, or another order, as when two exports are "
                "pasted together. Save each as a file, and list both under `files`.",
                line,
            )
    return True


def build_batch(
    source: InputSource, rows: Iterable[NumberedRow], names: Cells, decimal: str | None = "."
) -> RawBatch:
    """Convert `rows` to a batch. Blank rows are ignored, and short rows are padded with nulls."""
    valid_rows, lines, rejected, width = [], [], {}, len(names)
    spellings = list_spellings(tuple(names))
    for line, cells in rows:
        may_be_header = not spellings.isdisjoint(cells[:HEADER_PROBE_CELLS])
        if may_be_header and _is_repeated_header(cells, names, source, line):
            rejected[line] = REPEATED_HEADER
        elif len(cells) > width and count_filled(cells[width:]):
            rejected[line] = TOO_MANY_CELLS
        elif "".join(cells).strip():
            valid_rows.append(cells)
            lines.append(line)
    transposed = zip_longest(names, *valid_rows, fillvalue="")
    columns = [column for column in transposed if column[0] not in (SKIP, "")]
    arrays = [pa.array([cell or None for cell in column[1:]], pa.string()) for column in columns]
    table = pa.table(arrays, names=[column[0] for column in columns])
    return RawBatch(table, np.array(lines, np.int64), rejected=rejected, decimal=decimal)
