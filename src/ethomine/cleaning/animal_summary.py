"""Build ``animals.parquet``: a row for each session and animal, with its constant columns."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.rows import combine_chunks, decode_column
from ethomine.cleaning.staging.ordering import compare_neighbours

SUMMARY_COLUMNS = ("session", "animal", "rows", "start", "end", "same_as")


def _scan_series(table: pa.Table, excluded: Collection[str]) -> tuple[np.ndarray, list[str]]:
    """Return the first row of each series, and the attributes that are constant in every one."""
    is_new = ~(compare_neighbours(table["session"]) & compare_neighbours(table["animal"]))

    def is_constant(name: str, row_count: int) -> bool:
        return bool((compare_neighbours(table[name][:row_count]) | is_new[: row_count - 1]).all())

    names = [name for name in table.column_names if name not in {*SUMMARY_COLUMNS, *excluded}]
    constants = [name for name in names if is_constant(name, 100) and is_constant(name, len(table))]
    return np.flatnonzero(np.append(True, is_new)), constants


def _reduce_series(column: pa.ChunkedArray, starts: np.ndarray, operation: np.ufunc) -> pa.Array:
    numbers = column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column
    return pa.array(operation.reduceat(numbers.to_numpy(), starts)).cast(column.type)


def summarise_animals(table: pa.Table, row_level_columns: Collection[str]) -> pa.Table:
    """Summarise a sorted partition. `row_level_columns` are omitted, even if they are constant."""
    starts, constants = _scan_series(table, row_level_columns)
    first_rows = table.select(["session", "animal", *constants]).take(starts)
    summary = {name: decode_column(first_rows[name]) for name in first_rows.column_names}
    summary["rows"] = pa.array(np.diff(starts, append=len(table)))
    if "time" in table.column_names:
        time = combine_chunks(table["time"])
        has_ends = "end" in row_level_columns and "end" in table.column_names
        end = pc.coalesce(combine_chunks(table["end"]), time) if has_ends else time
        summary |= {"start": time.take(starts), "end": _reduce_series(end, starts, np.maximum)}
    else:
        summary["start"] = summary["end"] = pa.nulls(len(starts), pa.float64())
    return pa.table(summary)


def combine_summaries(summaries: Sequence[pa.Table]) -> pa.Table:
    """Combine the `summaries` of consecutive partitions. One series may span several."""
    common = set.intersection(*(set(summary.column_names) for summary in summaries))
    names = [name for name in summaries[0].column_names if name in common]
    table = pa.concat_tables(summary.select(names) for summary in summaries).combine_chunks()
    starts, constants = _scan_series(table, ())
    animals = table.select([*SUMMARY_COLUMNS[:5], *constants]).take(starts)
    animals = animals.set_column(2, "rows", _reduce_series(table["rows"], starts, np.add))
    if not table["end"].null_count:
        animals = animals.set_column(4, "end", _reduce_series(table["end"], starts, np.maximum))
    return animals.add_column(5, "same_as", pa.repeat("", len(animals)))
