"""Read a logger's text file, in which each line that matches a pattern is a row."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.readers.source import InputSource, RawBatch


def read_log(source: InputSource, pattern: str, reason: str, skip: int = 0) -> Iterator[RawBatch]:
    """Yield the named groups of `pattern` in each line after the first `skip`.

    Other lines are rejected for `reason`, unless blank. If most are rejected, it is an error.
    """
    first_line, row_count = 1, 0
    rejected_lines: list[int] = []
    for block in source.read_text_blocks():
        texts = pc.split_pattern(pa.array([block.decode()]), "\n").flatten()
        texts, lines = pc.utf8_trim_whitespace(texts), first_line + np.arange(len(texts))
        first_line += len(texts) - 1
        matches = pc.extract_regex(texts, pattern)
        is_record = (lines > skip) & np.array(pc.not_equal(texts, ""))
        is_row = is_record & np.array(matches.is_valid())
        rejected = dict.fromkeys(lines[is_record & ~is_row].tolist(), reason)
        rejected_lines += rejected
        table = pa.Table.from_struct_array(matches.filter(is_row))
        row_count += len(table)
        yield RawBatch(table, lines[is_row], rejected=rejected)
    if len(rejected_lines) > max(row_count, 5):
        message = f"{reason}. That applies to {len(rejected_lines):,} lines."
        raise source.create_read_error(message, line=rejected_lines[0])
