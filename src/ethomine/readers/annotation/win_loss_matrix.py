"""A win-loss matrix: each cell counts the wins of its row's animal over its column's.

Every cell off the diagonal becomes an event ``win`` at time 0, with its `count`. Zeros are kept, so
that an animal without contests stays in the group. The session is named after the file.
"""

import re
from collections.abc import Iterator
from copy import replace

from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch
from ethomine.readers.tabular import cells
from ethomine.readers.tabular.dialect import SEPARATORS, split_line

_COUNT = re.compile(r"\d{1,9}([.,]\d+)?")
_NO_COUNT = {"", "-", "–", "—", ".", "*", "x", "na", "nan"}


def _split_header(header: cells.Cells, first_row: cells.Cells) -> list[str]:
    """Return the animals of the columns. R omits the corner cell."""
    names = [cell.strip() for cell in header[: cells.measure_width(header)]]
    return names if first_row[0].strip() in names[:1] and names[0] not in names[1:] else names[1:]


def _detect_separator(source: InputSource) -> str | None:
    """Return the separator with which the first cells of the rows are names of columns."""
    lines = [line for line in source.head_lines[:20] if line.strip()]
    for separator in SEPARATORS if len(lines) > 2 else ():
        header, first_row = (split_line(line, separator) or [""] for line in lines[:2])
        if first_row[0].strip() in (names := _split_header(header, first_row)):
            labels = ["".join(split_line(line, separator)[:1]).strip() for line in lines[1:]]
            if len(named := list(filter(None, labels))) == len(set(named) & set(names)) > 1:
                return separator
    return None


def is_win_loss_matrix(source: InputSource) -> bool:
    """Test if a file of events, or of an unknown kind, has the same animals on both axes."""
    settings = source.settings
    is_eligible = getattr(settings, "kind", "events") == "events" and not settings.header
    return is_eligible and _detect_separator(source) is not None


def read_win_loss_matrix(source: InputSource) -> Iterator[RawBatch]:
    """Yield a row for each ordered pair of animals."""
    separator = _detect_separator(source)
    lines = source.read_lines() if separator else ()
    rows = [(line, split_line(text, separator or "")) for line, text in enumerate(lines, 1)]
    rows = [(line, row) for line, row in rows if cells.count_filled(row)]
    if len(rows) < 3:
        raise source.create_error("is not a matrix with the same animals in rows and columns.")
    names = _split_header(rows[0][1], rows[1][1])
    if len(set(names)) < len(names) or sorted(row[0].strip() for _, row in rows[1:]) != sorted(
        names
    ):
        message = "must name each animal once in its first row and once in its first column."
        raise source.create_error(message, rows[0][0])
    records = []
    for line, (winner, *counts) in rows[1:]:
        if cells.measure_width(counts) > len(names):
            raise source.create_error("has more cells than the matrix has animals.", line)
        for loser, cell in zip(names, [*counts, *[""] * len(names)], strict=False):
            if loser == winner.strip():
                continue
            count = "0" if cell.strip().casefold() in _NO_COUNT else cell.strip()
            if not _COUNT.fullmatch(count):
                raise source.create_error(f"{cell!r} is not a number of wins over {loser}.", line)
            record = [winner.strip(), loser, "win", "0", count.replace(",", ".")]
            records.append((line, [*record, source.logical_path.stem]))
    has_session = "{session}" in (getattr(source.settings, "from_name", None) or "")
    columns = ["animal", "partner", "behaviour", "seconds", "count"]
    batch = cells.build_batch(source, records, [*columns, cells.SKIP if has_session else "session"])
    remark = "In a win-loss matrix, the rows are read as the winners."
    yield replace(batch, metadata=replace(batch.metadata, remarks=[remark]))


FORMAT = FileFormat("matrix", is_win_loss_matrix, read_win_loss_matrix, kind="events", rank=55)
