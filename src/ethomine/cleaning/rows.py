"""Rows that are being cleaned, with a record of those that were rejected."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ethomine.cleaning.statistics import CleaningStatistics
from ethomine.core.errors import ErrorCode, EthomineError

FILE, LINE = "_file", "_line"
"""Each row's index into `RowSet.file_names`, and its line in that file. Columns whose names start
with an underscore are internal, and are omitted from the clean table."""

type ArrowColumn = pa.Array | pa.ChunkedArray
type ColumnData = ArrowColumn | NDArray[Any]


class RowSet:
    """A table that records the file, line and reason of each row removed, in `rejections`.

    `table` may be replaced, provided that only `reject` removes rows. Its text columns may be
    dictionary-encoded; indexing by name returns them decoded.
    """

    def __init__(self, table: pa.Table, file_names: Sequence[str]) -> None:
        self.table, self.file_names = table, file_names
        self.statistics = CleaningStatistics()
        self.rejections: list[pa.Table] = []

    def __len__(self) -> int:
        return self.table.num_rows

    def __contains__(self, name: str) -> bool:
        return self.table.schema.get_field_index(name) >= 0

    def __getitem__(self, name: str) -> pa.Array:
        return decode_column(self.table[name])

    def __setitem__(self, name: str, values: ColumnData) -> None:
        column = pa.array(values, from_pandas=True) if isinstance(values, np.ndarray) else values
        if name in self:
            self.table = self.table.set_column(self.table.column_names.index(name), name, column)
        else:
            self.table = self.table.append_column(name, column)

    @property
    def public_columns(self) -> list[str]:
        """The names of the columns that are not internal."""
        return [name for name in self.table.column_names if name[0] != "_"]

    @property
    def is_dated(self) -> bool:
        """Whether there is a column `time` that holds instants."""
        return "time" in self and pa.types.is_timestamp(self.table["time"].type)

    def drop_columns(self, *names: str) -> None:
        """Remove those of the columns `names` that exist."""
        self.table = self.table.drop_columns([name for name in names if name in self])

    def get_floats(self, name: str) -> NDArray[np.float64]:
        """Return the column `name`, converted by `to_floats`."""
        return to_floats(self[name])

    def locate_row(self, row: int | np.integer) -> tuple[str, int]:
        """Return the file name and line number of `row`."""
        return self.file_names[self.table[FILE][row].as_py()], self.table[LINE][row].as_py()

    def create_error(
        self, row: int | np.integer, message: str, code: ErrorCode, **details: Any
    ) -> EthomineError:
        """Return an error located at `row`. `details` are its `key` and `candidates`."""
        file, line = self.locate_row(row)
        return EthomineError(message, code, file=file, line=line, **details)

    def reject(self, mask: ColumnData, reason: str | pa.Array) -> None:
        """Remove the rows where `mask` is true, with one `reason` or one for each row.

        The report counts rows by reason, so a reason must not contain a value from the row.
        """
        mask = pa.array(mask) if isinstance(mask, np.ndarray) else mask.fill_null(False)
        if not pc.any(mask).as_py():
            return
        lines = self.table.select([FILE, LINE]).filter(mask)
        reasons = pa.repeat(reason, len(lines)) if isinstance(reason, str) else reason.filter(mask)
        self.rejections.append(lines.append_column("reason", reasons))
        is_kept = pc.invert(mask)  # Arrow filters a column by runs, but a table row by row.
        columns = [column.filter(is_kept) for column in self.table.columns]
        self.table = pa.table(columns, schema=self.table.schema)


def combine_chunks(column: ArrowColumn) -> pa.Array:
    """Return `column` as one array, copying only if it has several chunks."""
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def decode_column(column: ArrowColumn) -> pa.Array:
    """Return `column` as one array that is not dictionary-encoded."""
    array = combine_chunks(column)
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def to_floats(column: ArrowColumn) -> NDArray[np.float64]:
    """Convert numbers to floats, with NaN for null. Instants become seconds from 1970."""
    array = decode_column(column)
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def count_values(column: ArrowColumn) -> dict[Any, int]:
    """Return the number of rows with each value of `column`."""
    return {entry["values"]: entry["counts"] for entry in column.value_counts().to_pylist()}


def rank_groups(table: pa.Table, keys: Sequence[str]) -> tuple[NDArray[np.intp], pa.Table]:
    """Return each row's rank among the distinct values of `keys`, and those values in order."""
    keys = list(dict.fromkeys(keys))
    codes, code_count = np.zeros(len(table), np.intp), 1
    for key in keys:
        encoded = combine_chunks(table[key]).dictionary_encode()
        size = len(encoded.dictionary)
        if size + bool(encoded.null_count) > 1:
            ranks = np.append(pc.rank(encoded.dictionary).to_numpy().astype(np.intp) - 1, size)
            codes = codes * (size + 1) + ranks[encoded.indices.fill_null(size).to_numpy()]
            code_count *= size + 1
        if code_count > 4 * len(table):
            distinct_codes, codes = np.unique(codes, return_inverse=True)
            code_count = len(distinct_codes)
    example_rows = np.full(code_count, -1)
    example_rows[codes] = np.arange(len(table))
    is_used = example_rows >= 0
    examples = table.select(keys).take(example_rows[is_used])
    groups = pa.table({key: decode_column(examples[key]) for key in keys})
    return (np.cumsum(is_used) - 1)[codes], groups
