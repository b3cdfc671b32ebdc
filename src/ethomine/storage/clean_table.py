"""Read a clean table by animal or time range, never needing all of it in memory."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ethomine.core.errors import ErrorCode, EthomineError, suggest_closest_name
from ethomine.core.times import from_seconds
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.tables import TEXT, TableSchema, list_parts

SERIES_KEYS = ("session", "animal")
CLEAN_TABLE = TableSchema(dict.fromkeys(SERIES_KEYS, TEXT), CleanMetadata)
"""What all clean tables, and their tables of animals, have in common."""


def find_run_starts(rows: pa.Table | pa.RecordBatch, keys: Sequence[str]) -> NDArray[np.intp]:
    """Return the rows at which any of `keys` changes, from row 0. Nulls equal each other."""
    changed = np.zeros(rows.num_rows, bool)
    changed[:1] = True
    for key in keys:
        before, after = rows[key][:-1], rows[key][1:]
        differs = pc.coalesce(
            pc.not_equal(before, after), pc.xor(before.is_null(), after.is_null())
        )
        changed[1:] |= differs.to_numpy(zero_copy_only=False)
    return np.flatnonzero(changed)


class CleanTable:
    """One of the five clean tables, sorted by session, animal and time.

    Attributes
    ----------
    schema
        Its columns and their types.
    metadata
        What cleaning established, such as the time zone and the unit of x and y.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.parts = list_parts(path)
        self.metadata = CLEAN_TABLE.read_metadata(path)
        self.schema: pa.Schema = pq.read_schema(self.parts[0]).remove_metadata()

    def __contains__(self, column: str) -> bool:
        return column in self.schema.names

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return sum(pq.read_metadata(part).num_rows for part in self.parts)

    @property
    def time_type(self) -> pa.DataType:
        """The type of `time`: `times.INSTANT` or `times.ELAPSED`."""
        return self.schema.field("time").type

    def resolve_column(self, name: str, key: str) -> str:
        """Return the column that the study's `key` calls `name`, or raise."""
        return find_column(name, self.schema.names, key)

    def read(
        self,
        columns: Sequence[str] | None = None,
        *,
        sessions: Collection[str] | None = None,
        animals: Collection[str] | None = None,
        start: float | None = None,
        end: float | None = None,
    ) -> pd.DataFrame:
        """Read the rows of some sessions or animals with ``start <= time < end``, in seconds."""
        filters: list[tuple[str, str, Any]] = [
            (key, "in", pa.array(list(values), pa.string()))
            for key, values in zip(SERIES_KEYS, (sessions, animals), strict=True)
            if values is not None
        ]
        filters += [
            ("time", operator, from_seconds([bound], self.time_type)[0])
            for operator, bound in ((">=", start), ("<", end))
            if bound is not None
        ]
        files = [str(part) for part in self.parts]
        table = pq.read_table(files, columns=columns, filters=filters or None, partitioning=None)
        return table.to_pandas()

    def iter_chunks(
        self,
        columns: Sequence[str] | None = None,
        *,
        rows: int = 1_000_000,
        by: Sequence[str] = SERIES_KEYS,
    ) -> Iterator[pa.Table]:
        """Yield about `rows` rows at a time, never splitting the rows of one animal in a session.

        `session` and `animal` are always among the columns. With ``by=["session"]`` whole
        sessions stay together.
        """
        selected = None if columns is None else list(dict.fromkeys([*SERIES_KEYS, *by, *columns]))
        pending: list[pa.RecordBatch] = []
        row_count = 0
        for part in self.parts:
            for batch in pq.ParquetFile(part).iter_batches(min(rows, 131_072), columns=selected):
                if row_count >= rows:
                    boundary = pa.Table.from_batches([pending[-1][-1:], batch])
                    starts = find_run_starts(boundary, by)
                    if len(starts) > 1:
                        cut = int(starts[1]) - 1
                        yield pa.Table.from_batches([*pending, batch[:cut]])
                        pending, row_count, batch = [], 0, batch[cut:]
                pending.append(batch)
                row_count += batch.num_rows
        if row_count:
            yield pa.Table.from_batches(pending)

    def iter_series(
        self, columns: Sequence[str] | None = None, *, by: Sequence[str] = SERIES_KEYS
    ) -> Iterator[pd.DataFrame]:
        """Yield each animal's rows in each session; with ``by=["session"]``, each session's."""
        for chunk in self.iter_chunks(columns, by=by):
            frame = chunk.to_pandas()
            starts = find_run_starts(chunk, by)
            for first, stop in zip(starts, [*starts[1:], len(frame)], strict=True):
                yield frame.iloc[first:stop].reset_index(drop=True)


def find_column(name: str, columns: Collection[str], key: str) -> str:
    """Return the one of `columns` that a study's `key` calls `name`, in any case or punctuation.

    >>> find_column("Animal sex", ["time", "animal-sex"], "compare")
    'animal-sex'
    """

    def normalise_name(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    if name in columns:
        return name
    for spelling in (
        normalise_name(name),
        normalise_name(name).removeprefix("animal"),
        "animal" + normalise_name(name),
    ):
        if (
            len(matches := [column for column in columns if normalise_name(column) == spelling])
            == 1
        ):
            return matches[0]
    raise EthomineError(
        f"`{key}` names the column {name!r}, which is in neither the data nor its animal table. "
        + suggest_closest_name(name, columns),
        ErrorCode.UNKNOWN_NAME,
        key=key,
    )
