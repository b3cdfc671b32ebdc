"""Regroup the chunks of the first pass into partitions of whole series that fit in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import spellings, values
from ethomine.cleaning.columns.values import ENCODED_TEXT
from ethomine.cleaning.inputs import CleaningInputs
from ethomine.cleaning.rows import FILE, combine_chunks, rank_groups, to_floats
from ethomine.cleaning.staging.first_pass import NUMERIC_TYPES, SERIES_KEYS, StagedFiles
from ethomine.cleaning.staging.spill import map_arrow

PARTITION_ROWS = 1_000_000
PARTITION_CELLS = 8_000_000
MAX_SERIES_ROWS = 3_000_000
"""A longer series is split by time, if its kind's `partition_unit` allows that."""

type ChunkSlice = tuple[int, int, int]
"""A chunk's index, a row offset and a row count."""


class SortPartition(NamedTuple):
    """The `slices` of some whole series; or of one, limited to a half-open `time_range`."""

    slices: list[ChunkSlice]
    time_range: tuple[float, float] | None = None


class ChunkStore:
    """The chunks of all `stages`, read with one schema in which `FILE` indexes `file_names`.

    For each category column, `spelling_counts` has the rows with each value, and `respellings`
    the values that are replaced.
    """

    def __init__(
        self, stages: Sequence[StagedFiles], inputs: CleaningInputs, file_names: Sequence[str]
    ) -> None:
        self.inputs = inputs
        self._chunks = [chunk for stage in stages for chunk in stage.chunks]
        self._paths = [s.directory / f"{chunk.index}.rows" for s in stages for chunk in s.chunks]
        self._file_indices = {name: index for index, name in enumerate(file_names)}
        self.schema = self._unify_schemas()
        self.spelling_counts: dict[str, Counter[str]] = defaultdict(Counter)
        spelling_counts = [item for chunk in self._chunks for item in chunk.spelling_counts.items()]
        free_text_columns = {name for name, counts in spelling_counts if counts is None}
        for name, counts in spelling_counts:
            if name not in free_text_columns and self.schema.field(name).type == ENCODED_TEXT:
                self.spelling_counts[name].update(counts)
        self.respellings = {
            name: spellings.choose_respellings(name, counts)
            for name, counts in self.spelling_counts.items()
        }

    def _unify_schemas(self) -> pa.Schema:
        chunk_types: dict[str, set[str]] = defaultdict(set)
        for chunk in sorted(self._chunks, key=lambda chunk: chunk.file_names[0]):
            for name, column_type in chunk.column_types.items():
                chunk_types[name].add(column_type)
        types: dict[str, pa.DataType] = {}
        for name, variants in chunk_types.items():
            if name in SERIES_KEYS or "text" in variants or variants == {"missing"}:
                types[name] = ENCODED_TEXT
            elif not variants.isdisjoint(NUMERIC_TYPES):
                types[name] = pa.float64() if "float" in variants else pa.int64()
        for path in self._paths:
            if len(types) < len(chunk_types):
                types = {field.name: field.type for field in map_arrow(path).schema} | types
        standard_names = [name for name in self.inputs.standard_columns if name in types]
        return pa.schema({name: types[name] for name in [*standard_names, *chunk_types]})

    def plan_partitions(self) -> Iterator[SortPartition]:
        """Divide the rows into partitions, in order of session and animal."""
        tables = [map_arrow(path.with_suffix(".series")) for path in self._paths]
        series, unit = pa.concat_tables(tables), self.inputs.kind.partition_unit
        groups, _ = rank_groups(series, ["session"] if unit == "session" else SERIES_KEYS)
        sizes = np.bincount(groups, series["rows"].to_numpy()).astype(np.int64)
        is_long = (sizes > MAX_SERIES_ROWS) & (unit == "time")
        bins = np.cumsum(sizes) // min(PARTITION_ROWS, PARTITION_CELLS // len(self.schema))
        partitions = np.cumsum((np.diff(bins, prepend=bins[0]) > 0) | is_long | np.roll(is_long, 1))
        chunks = np.repeat(np.arange(len(tables)), list(map(len, tables)))
        offsets = np.concatenate([np.cumsum(t["rows"]) - t["rows"].to_numpy() for t in tables])
        keys = {"partition": partitions[groups], "chunk": chunks}
        spans = pa.table(keys | {"offset": offsets, "rows": series["rows"]}).group_by(list(keys))
        spans = spans.aggregate([("offset", "min"), ("rows", "sum")])
        slices: dict[int, list[ChunkSlice]] = defaultdict(list)
        for span in spans.sort_by([(key, "ascending") for key in keys]).to_pylist():
            slices[span["partition"]].append((span["chunk"], span["offset_min"], span["rows_sum"]))
        long_partitions = set(partitions[is_long].tolist())
        for index, parts in slices.items():
            yield from (
                self._split_by_time(parts) if index in long_partitions else [SortPartition(parts)]
            )

    def _read_times(self, chunk: int, offset: int, length: int) -> np.ndarray:
        return np.array(to_floats(map_arrow(self._paths[chunk])["time"].slice(offset, length)))

    def _split_by_time(self, slices: list[ChunkSlice]) -> list[SortPartition]:
        """Split one series at every `PARTITION_ROWS`-th time, whichever chunks hold its rows."""
        times, extents, position = np.empty(sum(length for *_, length in slices)), {}, 0
        for part in slices:
            times[position : position + part[2]] = part_times = self._read_times(*part)
            extents[part] = part_times.min(), part_times.max()
            position += part[2]
        times.sort()
        cuts = [-np.inf, *np.unique(times[PARTITION_ROWS::PARTITION_ROWS]).tolist(), np.inf]
        return [
            SortPartition(parts, (start, end))
            for start, end in pairwise(cuts)
            if (
                parts := [
                    part for part, (low, high) in extents.items() if low < end and high >= start
                ]
            )
        ]

    def read_partition(self, partition: SortPartition) -> pa.Table:
        """Return the rows of `partition`, unsorted."""
        tables = []
        for chunk, offset, length in partition.slices:
            table = map_arrow(self._paths[chunk]).slice(offset, length)
            if bounds := partition.time_range:
                times = self._read_times(chunk, offset, length)
                table = table.filter((times >= bounds[0]) & (times < bounds[1]))
            if len(partition.slices) > 8:  # Copy and unmap: mapped pages count as resident memory.
                table = table.take(np.arange(len(table)))
            if len(table):
                columns = [self._conform_column(table, field, chunk) for field in self.schema]
                tables.append(pa.table(columns, schema=self.schema))
        return pa.concat_tables(tables).unify_dictionaries().combine_chunks()

    def list_common_columns(self) -> list[str]:
        """List the columns that every chunk has."""
        names = self.schema.names
        return [name for name in names if all(name in chunk.column_types for chunk in self._chunks)]

    def read_sample(self, max_rows: int) -> tuple[pa.Table, bool]:
        """Return about `max_rows` rows, and whether those are all.

        They fill three ranges of time, the first at the start, so that no row between two
        successive ones of a range is missing.
        """
        times = [map_arrow(path)["time"] for path in self._paths]
        row_count = sum(map(len, times))
        if row_count <= max_rows:
            slices = [(chunk, 0, len(column)) for chunk, column in enumerate(times)]
            return self.read_partition(SortPartition(slices)), True
        stride = row_count // 20_000 + 1
        thinned = [column.take(np.arange(0, len(column), stride)) for column in times]
        probes = pa.concat_arrays(list(map(combine_chunks, thinned))).sort()
        width = max(len(probes) * max_rows // row_count // 3, 1)
        starts = [len(probes) * third // 3 for third in range(3)]
        ranges = [(probes[start], probes[start + width]) for start in starts]
        ranges[0] = pc.min(pa.array([pc.min(column) for column in times])), ranges[0][1]
        tables = []
        for chunk, column in enumerate(times):
            masks = (
                pc.and_(pc.greater_equal(column, a), pc.less_equal(column, b)) for a, b in ranges
            )
            indices = pc.indices_nonzero(combine_chunks(reduce(pc.or_, masks)))
            table = map_arrow(self._paths[chunk]).take(indices[:max_rows])
            columns = [self._conform_column(table, field, chunk) for field in self.schema]
            tables.append(pa.table(columns, schema=self.schema))
        return pa.concat_tables(tables).unify_dictionaries().combine_chunks(), False

    def _conform_column(self, table: pa.Table, field: pa.Field, chunk: int) -> pa.Array:
        if field.name not in table.column_names:
            return pa.nulls(len(table), field.type)
        column = combine_chunks(table[field.name])
        if field.name == FILE:
            indices = [self._file_indices[name] for name in self._chunks[chunk].file_names]
            return pa.array(indices, pa.int32()).take(column)
        if field.type == ENCODED_TEXT:
            if column.type != ENCODED_TEXT or len(column.dictionary) > len(column):
                column = values.cast_to_string(column).dictionary_encode()
            mapping = self.respellings.get(field.name)
            return spellings.apply_respellings(column, mapping) if mapping else column
        if column.type == ENCODED_TEXT and field.type != pa.string():
            return pa.nulls(len(table), field.type)  # It holds only `MISSING_VALUES`.
        return column.cast(field.type)
