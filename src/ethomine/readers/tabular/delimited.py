"""CSV, TSV and other delimited text.

Arrow parses each block whose lines are all regular rows. The `csv` module parses a block with blank
lines, ragged rows, a second header or quoted newlines, so that every row's line number is exact.
"""

import csv
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch
from ethomine.readers.tabular import cells
from ethomine.readers.tabular.dialect import (
    TextDialect,
    decode_first_lines,
    detect_dialect,
    detect_separator,
)

MAX_QUOTED_LINES = 1000
MIN_ARROW_BYTES = 8 * 1024
"""The `csv` module parses a smaller block in less time than Arrow takes to start."""

_OPEN_QUOTE = 'a quotation mark (") opens here and is not closed in its cell. Remove or close it.'
_SENTINEL = "\0"  # Decoded text never contains it.


def _parse_with_arrow(block: bytes, line_count: int, dialect: TextDialect) -> pa.Table | None:
    """Parse `block`, or return None unless it consists of exactly `line_count` full rows."""
    last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
    if len(block) < MIN_ARROW_BYTES or dialect.separator == " " or last_line.count(b'"') % 2:
        return None
    names = {str(i): name for i, name in enumerate(dialect.names)}
    selected = {key: name for key, name in names.items() if name != cells.SKIP}
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=list(names)
            ),
            arrow_csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(selected, pa.string()),
                include_columns=list(selected),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != line_count or not selected or _may_contain_header(table, dialect.names):
        return None
    return table.rename_columns(list(selected.values()))


@lru_cache(64)
def _build_header_lookup(names: tuple[str, ...]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(cells.list_spellings(names), pa.string()))


def _may_contain_header(table: pa.Table, names: Sequence[str]) -> bool:
    chunks = chain(*(column.chunks for column in table.columns[: cells.HEADER_PROBE_CELLS]))
    lookup = _build_header_lookup(tuple(names))
    is_name = pc.is_in(pa.chunked_array(list(chunks), pa.string()), options=lookup)
    return any(chunk.true_count for chunk in is_name.chunks)


def _drop_blank_rows(table: pa.Table, first_line: int, decimal: str | None) -> RawBatch:
    lines = np.arange(first_line, first_line + len(table))
    if all(column.null_count for column in table.columns):
        is_filled = reduce(pc.or_, (column.is_valid() for column in table.columns))
        table, lines = table.filter(is_filled), lines[is_filled.to_numpy()]
    return RawBatch(table, lines, decimal=decimal)


def _parse_with_csv(
    source: InputSource, block: bytes, first_line: int, separator: str
) -> tuple[list[cells.NumberedRow], bytes]:
    """Return the rows of `block`, and its last lines if they end inside quotes."""
    texts = block.decode().split("\n")[:-1]
    terminated = (f"{text.strip() if separator == ' ' else text}\n" for text in texts)
    reader = csv.reader(chain(terminated, [_SENTINEL]), delimiter=separator, skipinitialspace=True)
    rows: list[cells.NumberedRow] = []
    start = 0
    for row in reader:
        if (stop := reader.line_num) > len(texts):
            break
        # After a stray quote, each line of the cell has a row's separators. A real cell's do not.
        if stop > start + 1 and all(
            t.count(separator) >= len(row) - 1 > 0 for t in texts[start:stop]
        ):
            raise source.create_error(_OPEN_QUOTE, first_line + start)
        rows.append((first_line + start, row))
        start = stop
    if len(texts) - start > MAX_QUOTED_LINES:
        raise source.create_error(_OPEN_QUOTE, first_line + start)
    return rows, "".join(f"{text}\n" for text in texts[start:]).encode()


def _count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def read_delimited(
    source: InputSource,
    header_line: int | None = None,
    names: Sequence[str] | None = None,
    separator: str | None = None,
) -> Iterator[RawBatch]:
    """Yield a file's rows as text.

    `header_line` is the last line before the rows, counting from 1. `names` replace the header, or
    supply a missing one, and default to the study's `header`. Otherwise all are detected.
    """
    blocks = source.read_text_blocks()
    if not (block := next(blocks, b"")) or block.isspace():
        return
    names = names or source.settings.header
    dialect = detect_dialect(source, block, header_line, names, separator)
    start = 0
    for _ in range(dialect.skipped_lines):
        start = block.find(b"\n", start) + 1 or len(block)
    has_padded_quotes = f'{dialect.separator} "'.encode() in block[: start + 2**16]
    line, remainder, stride, table = dialect.skipped_lines + 1, b"", source.sample_stride, None
    for index, new_lines in enumerate(chain([block[start:]], blocks)):
        block = remainder + new_lines
        line_count, remainder = _count_lines(block), b""
        if table is None or index % stride == 0:  # A sample skips blocks only after regular ones.
            table = None if has_padded_quotes else _parse_with_arrow(block, line_count, dialect)
            if table is not None:
                yield _drop_blank_rows(table, line, dialect.decimal)
            else:
                rows, remainder = _parse_with_csv(source, block, line, dialect.separator)
                yield cells.build_batch(source, rows, dialect.names, dialect.decimal)
        line += line_count - _count_lines(remainder)
    if remainder:
        raise source.create_error(_OPEN_QUOTE, line)


def read_rows(source: InputSource) -> Iterator[cells.NumberedRow]:
    """Yield every row, including blank ones, for formats that are not a plain table."""
    line, remainder, separator = 1, b"", ""
    for new_lines in source.read_text_blocks():
        block = remainder + new_lines
        if not separator:
            head_lines = decode_first_lines(block, 200)
            separator = detect_separator(head_lines, source.known_columns)
        rows, remainder = _parse_with_csv(source, block, line, separator)
        yield from rows
        line += _count_lines(block) - _count_lines(remainder)
    if remainder:
        raise source.create_error(_OPEN_QUOTE, line)


FORMAT = FileFormat("delimited", lambda source: not source.is_zip, read_delimited, rank=99)
