"""Read and write tables one series (an animal in a session) at a time, with times in seconds.

Conversions run on whole chunks of the table, since per series they dominate with many animals.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, starmap

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.times import from_seconds, to_seconds
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts
from ethomine.storage.tables import TableWriter

MIN_RECORDS = 5
CHUNK_CELLS, BLOCK_WINDOWS = 2_000_000, 240_000
TIME_COLUMNS = ["time", "start", "end"]

type SeriesKey = dict[str, str]
type ColumnArrays = Mapping[str, NDArray]


def to_column_arrays(frame: pd.DataFrame) -> dict[str, NDArray]:
    """Return the columns of `frame` as arrays, which are far cheaper to index and concatenate."""
    return {str(name): column.to_numpy() for name, column in frame.items()}


def select_rows(columns: ColumnArrays, rows: slice | NDArray) -> dict[str, NDArray]:
    """Index all `columns` by `rows`."""
    return {name: column[rows] for name, column in columns.items()}


def number_runs(table: pa.Table, keys: Sequence[str]) -> Indices:
    """Return for each row the index of its run of equal `keys`."""
    return np.searchsorted(find_run_starts(table, keys), np.arange(len(table)), "right") - 1


def write_series(writer: TableWriter, series: Iterable[tuple[SeriesKey, ColumnArrays]]) -> None:
    """Write many series in few row groups, converting seconds to the writer's time type."""
    buffer, cell_count = [], 0
    for key, columns in series:
        buffer.append((key, columns))
        if (cell_count := cell_count + sum(map(len, columns.values()))) >= CHUNK_CELLS:
            _write_chunk(writer, buffer)
            buffer, cell_count = [], 0
    if buffer:
        _write_chunk(writer, buffer)


def _write_chunk(writer: TableWriter, series: list[tuple[SeriesKey, ColumnArrays]]) -> None:
    keys, parts = zip(*series, strict=True)
    sizes = [len(part["start"]) for part in parts]
    rows = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    for name in SERIES_KEYS:
        rows[name] = pd.array([key[name] for key in keys], dtype="str").repeat(sizes)
    for name in rows.columns.intersection(TIME_COLUMNS):
        rows[name] = from_seconds(rows[name], writer.schema.field(name).type)
    writer.write(rows)


def iter_time_blocks(table: CleanTable) -> Iterator[tuple[SeriesKey, Floats]]:
    """Yield the times of each series in blocks of bounded size, however long the series is."""
    for group in iter_row_groups(table, [*SERIES_KEYS, "time"]):
        starts = find_run_starts(group, SERIES_KEYS)
        times = np.split(to_seconds(group["time"].to_pandas()), starts[1:])
        yield from zip(group.select(SERIES_KEYS).take(starts).to_pylist(), times, strict=True)


def iter_row_groups(table: CleanTable, columns: list[str] | None) -> Iterator[pa.Table]:
    """Yield the rows of `table`, or of its ``row_range`` if it has one, a row group at a time."""
    rows, offset = getattr(table, "row_range", range(table.row_count)), 0
    for file in map(pq.ParquetFile, table.parts):
        for group in range(file.num_row_groups):
            first, offset = offset, offset + file.metadata.row_group(group).num_rows
            if (start := max(first, rows.start)) < (stop := min(offset, rows.stop)):
                yield file.read_row_group(group, columns)[start - first : stop - first]


class WindowBlocks(CleanTable):
    """A table of windows whose `iter_chunks` splits a long series every `BLOCK_WINDOWS` rows.

    The blocks count from the start of their series, so they do not depend on the other series.
    """

    def iter_chunks(
        self,
        columns: Sequence[str] | None = None,
        *,
        rows: int = 1_000_000,
        by: Sequence[str] = SERIES_KEYS,
    ) -> Iterator[pa.Table]:
        """Yield whole series or whole blocks, about a row group at a time."""
        names = None if columns is None else list(dict.fromkeys([*SERIES_KEYS, *columns]))
        pending = None
        for group in iter_row_groups(self, names):
            pending = group if pending is None else pa.concat_tables([pending, group])
            if last_start := find_run_starts(pending, SERIES_KEYS)[-1]:
                complete, pending = pending[:last_start], pending[last_start:]
                starts = find_run_starts(complete, SERIES_KEYS).tolist()
                bounds = pairwise([*starts, len(complete)])
                cuts = [
                    cut for a, b in bounds for cut in range(a + BLOCK_WINDOWS, b, BLOCK_WINDOWS)
                ]
                yield from (complete[a:b] for a, b in pairwise([0, *cuts, len(complete)]))
            while len(pending) > BLOCK_WINDOWS:
                yield pending[:BLOCK_WINDOWS]
                pending = pending[BLOCK_WINDOWS:]
        if pending is not None:
            yield pending


def _iter_chunks(
    table: CleanTable, columns: Sequence[str] | None
) -> Iterator[tuple[pd.DataFrame, Iterator[tuple[SeriesKey, slice]]]]:
    """Yield chunks of whole series, with the key and the row slice of each series."""
    for chunk in table.iter_chunks(columns, rows=CHUNK_CELLS // len(table.schema)):
        rows, starts = chunk.to_pandas(), find_run_starts(chunk, SERIES_KEYS)
        for name in rows.columns.intersection(TIME_COLUMNS):
            rows[name] = to_seconds(rows[name])
        keys = chunk.select(SERIES_KEYS).take(starts).to_pylist()
        yield rows, zip(keys, starmap(slice, pairwise([*starts, len(rows)])), strict=True)


def iter_series_frames(
    table: CleanTable, columns: Sequence[str] | None = None
) -> Iterator[tuple[SeriesKey, pd.DataFrame]]:
    """Yield the key and the rows of each series."""
    for rows, series in _iter_chunks(table, columns):
        yield from ((key, rows.iloc[span]) for key, span in series)


def iter_series_columns(
    table: CleanTable, columns: Sequence[str] | None = None
) -> Iterator[tuple[SeriesKey, ColumnArrays]]:
    """Yield the key of each series, and its other columns as arrays."""
    for rows, series in _iter_chunks(table, columns):
        arrays = to_column_arrays(rows.drop(columns=list(SERIES_KEYS)))
        yield from ((key, select_rows(arrays, span)) for key, span in series)
