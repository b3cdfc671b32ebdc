"""Spill rejected rows to disk by batch, then write them in order of file and line."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.rows import FILE, LINE, RowSet, combine_chunks, count_values
from ethomine.cleaning.staging.spill import map_arrow, write_arrow
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.storage.tables import INTEGER, ROW_GROUP_SIZE, TEXT, TableSchema

REJECTED = TableSchema({"file": TEXT, "line": INTEGER, "reason": TEXT})


def spill_rejections(path: Path, files: pa.Array, lines: pa.Array, reasons: pa.Array) -> None:
    """Store rejections for `write_rejections`, at `path` with the suffix ``.rejected``."""
    columns = [files.dictionary_encode(), lines, reasons.dictionary_encode()]
    write_arrow(path.with_suffix(".rejected"), pa.table(columns, names=list(REJECTED.columns)))


def spill_rejected_rows(path: Path, rows: RowSet) -> None:
    """Store the rejections of `rows`, if any, with `spill_rejections`."""
    if rows.rejections:
        table = pa.concat_tables(rows.rejections)
        indices = combine_chunks(table[FILE]).dictionary_encode()
        names = pa.array([rows.file_names[index] for index in indices.dictionary.to_pylist()])
        files = pa.DictionaryArray.from_arrays(indices.indices, names)
        spill_rejections(path, files, combine_chunks(table[LINE]), combine_chunks(table["reason"]))


def _iter_spilled_tables(directories: Sequence[Path]) -> Iterable[pa.Table]:
    return (map_arrow(path) for directory in directories for path in directory.glob("*.rejected"))


def count_reasons(directories: Sequence[Path]) -> Counter[str]:
    """Count the rejections spilled in `directories` by reason, in alphabetical order."""
    counts: Counter[str] = Counter()
    for table in _iter_spilled_tables(directories):
        counts.update(count_values(table["reason"]))
    return Counter(dict(sorted(counts.items())))


def create_no_rows_error(reasons: Counter[str], files: Sequence[str]) -> EthomineError:
    """Return the error for a data set that is empty, or whose rows were all rejected."""
    message = f"There are no rows in {format_name_list(files, 5) or 'the files'}."
    if counts := format_name_list((f"{n:,} for '{why}'" for why, n in reasons.most_common()), 5):
        message = f"Every row of {format_name_list(files, 3)} was rejected: {counts}."
    return EthomineError(message, ErrorCode.INSUFFICIENT_DATA)


def write_rejections(path: Path, directories: Sequence[Path], files: Sequence[str]) -> Counter[str]:
    """Write the rejections spilled in `directories` to `path`, and count them by reason.

    Each is packed into one integer, so that even a hundred million are sorted in memory.
    """
    counts = count_reasons(directories)
    names, reasons = pa.array(files, TEXT), pa.array(list(counts), TEXT)
    last_lines = (pc.max(table["line"]).as_py() for table in _iter_spilled_tables(directories))
    shape = (len(names), max(last_lines, default=0) + 1, len(reasons))

    def find_indices(column: pa.ChunkedArray, value_set: pa.Array) -> np.ndarray:
        encoded = combine_chunks(column)
        return pc.index_in(encoded.dictionary, value_set).take(encoded.indices).to_numpy()

    packed, offset = np.empty(counts.total(), np.int64), 0
    for table in _iter_spilled_tables(directories):
        file, reason = find_indices(table["file"], names), find_indices(table["reason"], reasons)
        indices = file, table["line"].to_numpy(), reason
        packed[offset : offset + len(table)] = np.ravel_multi_index(indices, shape)
        offset += len(table)
    packed.sort()
    schema = REJECTED.to_arrow()
    with REJECTED.open_writer(path) as writer:
        for start in range(0, len(packed), ROW_GROUP_SIZE):
            file, line, reason = np.unravel_index(packed[start : start + ROW_GROUP_SIZE], shape)
            writer.write(pa.table([names.take(file), line, reasons.take(reason)], schema=schema))
    return counts
