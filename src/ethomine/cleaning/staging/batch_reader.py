"""Read files into batches of a similar size: small files are combined, and large ones split."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ethomine.cleaning.annotation.frame_labels import FILLS_TIME, convert_frame_labels
from ethomine.cleaning.columns import detection
from ethomine.cleaning.columns.detection import ColumnLayout, SourceColumns
from ethomine.cleaning.columns.ditto import DittoFiller
from ethomine.cleaning.columns.standardise import CombinedBatch
from ethomine.cleaning.columns.units_row import split_units_row
from ethomine.cleaning.inputs import CleaningInputs
from ethomine.cleaning.rows import FILE, LINE
from ethomine.core.errors import ErrorCode, EthomineError, Problem
from ethomine.datasets.sources import SourceFile
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, ReaderMetadata
from ethomine.readers.tabular.cells import REPEATED_HEADER
from ethomine.readers.tracking.twins import TwinResolver
from ethomine.readers.tracking.wide import unpivot_wide_tables

BATCH_ROWS = 250_000
BATCH_BYTES = 32 * 1024 * 1024


@dataclass
class FileRecord:
    """How one file was read. `start` and `end` are its first and last time, in seconds."""

    name: str
    format: str
    stem: str
    """Identifies the file's animal if no column does."""
    row_count: int = 0
    source_columns: Mapping[str, SourceColumns] = field(default_factory=dict)
    time_style: str | None = None
    start: float | None = None
    end: float | None = None
    header_lines: list[int] = field(default_factory=list)
    """The lines that repeat the header, at each of which another export starts."""
    filled_columns: list[str] = field(default_factory=list)
    """The columns whose blank cells were filled from above."""


class _FileSlice(NamedTuple):
    file: FileRecord
    table: pa.Table
    lines: np.ndarray
    layout: ColumnLayout
    decimal: str | None

    def is_compatible(self, other: _FileSlice) -> bool:
        is_alike = (self.layout, self.decimal) == (other.layout, other.decimal)
        return is_alike and self.table.schema == other.table.schema


def _combine_slices(slices: list[_FileSlice]) -> CombinedBatch:
    files, tables, lines, layouts, decimals = zip(*slices, strict=True)
    stems = {file.name: file.stem for file in files}
    indices = {name: index for index, name in enumerate(stems)}
    row_files = np.repeat([indices[file.name] for file in files], list(map(len, lines)))
    table = pa.concat_tables(tables).append_column(FILE, pa.array(row_files, pa.int32()))
    table = table.append_column(LINE, pa.array(np.concatenate(lines), pa.int64()))
    return CombinedBatch(table, layouts[0], decimals[0], list(stems), list(stems.values()))


class BatchReader:
    """Reads some of a data set's files. An unreadable file adds to `problems`, and is skipped.

    `rejections` has the file, line and reason of each line that a format's reader rejected.
    """

    def __init__(self, inputs: CleaningInputs) -> None:
        self.inputs = inputs
        self.files: dict[str, FileRecord] = {}
        self.metadata = [ReaderMetadata()]
        self.rejections: list[tuple[str, int, str]] = []
        self.problems: list[Problem] = []
        self._stem_counts = Counter(_extract_stem(file.name) for file in inputs.files)
        self._twins = TwinResolver(list(map(self._create_source, inputs.files)))
        self._valid_headers: set[tuple[str, ...]] = set()

    def iter_batches(self, files: Sequence[SourceFile]) -> Iterator[CombinedBatch]:
        """Yield the rows of `files`."""
        groups: list[list[_FileSlice]] = []
        row_count = byte_count = 0
        for part in (part for file in files for part in self._read_file(file)):
            if group := next((group for group in groups if part.is_compatible(group[0])), None):
                group.append(part)
            else:
                groups.append([part])
            row_count += len(part.table)
            byte_count += part.table.get_total_buffer_size()
            if row_count >= BATCH_ROWS or byte_count >= BATCH_BYTES or len(groups) > 20:
                yield from map(_combine_slices, groups)
                groups, row_count, byte_count = [], 0, 0
        yield from map(_combine_slices, groups)

    def _create_source(self, file: SourceFile) -> InputSource:
        inputs = self.inputs
        return InputSource(
            file.path, file.name, inputs.dataset, inputs.header_names, sample_bytes=inputs.max_bytes
        )

    def _read_file(self, file: SourceFile) -> Iterator[_FileSlice]:
        source = self._create_source(file)
        try:
            for source, reader in self._twins.find_tables(source):  # noqa: B020
                yield from self._read_table(source, reader)
        except EthomineError as error:
            self.problems += detection.locate_problems(error, source.name)

    def _read_table(self, source: InputSource, reader: FileFormat) -> Iterator[_FileSlice]:
        if reader.kind not in (None, self.inputs.dataset.kind):
            message = f"{reader.name} files hold {reader.kind}. Set `kind: {reader.kind}`."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="kind")
        stem, member = _extract_stem(source.name), source.member or ""
        if self._stem_counts[stem] > 1 or (member and len(self.inputs.files) > 1) or "/" in member:
            stem = str(PurePosixPath(source.name).with_name(stem))
        record = self.files[source.name] = FileRecord(source.name, reader.name, stem)
        layout, names, byte_count = None, [], 0
        batches, dataset = reader.read_batches(source), self.inputs.dataset
        if dataset.kind == "events" and reader.kind is None:
            batches = convert_frame_labels(batches, dataset, self.inputs.standard_columns, stem)
        units: list[str] = []
        filler = None
        if dataset.kind == "tracks" and reader.kind is None:
            batches = unpivot_wide_tables(batches, source)
        for batch in batches:
            if layout is None and reader.kind is None and "time" in self.inputs.standard_columns:
                batch, units = split_units_row(batch)
            record.header_lines += [
                n for n, why in batch.rejected.items() if why == REPEATED_HEADER
            ]
            if batch.metadata != self.metadata[-1]:
                self.metadata.append(batch.metadata)
            self.rejections += [(source.name, *rejection) for rejection in batch.rejected.items()]
            record.row_count += len(batch.table) + len(batch.rejected)
            if not len(batch.table):
                continue
            keep_internal = reader.kind is not None or FILLS_TIME in batch.table.column_names
            table = self._name_columns(batch.table, source, keep_internal)
            if layout is None or names != table.column_names or None in layout.styles.values():
                layout, names = self._detect_layout(table, units), table.column_names
                record.source_columns, record.time_style = layout.sources, layout.styles.get("time")
            table = table.rename_columns(layout.renames) if layout.renames else table
            if reader.kind is None:
                means_group = self.inputs.kind.default_animal == "group"
                filler = filler or DittoFiller(table, layout, means_group)
                table, record.filled_columns = filler.fill_blanks(table), filler.columns
            for start in range(0, len(table), 2 * BATCH_ROWS):
                rows = slice(start, start + 2 * BATCH_ROWS)
                yield _FileSlice(record, table[rows], batch.lines[rows], layout, batch.decimal)
            byte_count += table.get_total_buffer_size()
            if self.inputs.max_bytes and byte_count > 1.5 * self.inputs.max_bytes:
                return

    def _name_columns(self, table: pa.Table, source: InputSource, keep_internal: bool) -> pa.Table:
        names = detection.normalise_names(tuple(table.column_names), keep_internal)
        table = table.rename_columns(names)
        if template := self.inputs.dataset.from_name:
            for name, value in detection.parse_file_name(template, source).items():
                table = table.drop_columns([name] if name in names else [])
                table = table.append_column(name, pa.repeat(value, len(table)))
        return table

    def _detect_layout(self, table: pa.Table, units: Sequence[str]) -> ColumnLayout:
        layout, kind = self.inputs.mapper.detect_layout(table, units), self.inputs.kind
        used = set(self.inputs.standard_columns).union(*layout.sources.values())
        names = (*layout.sources, *(name for name in table.column_names if name not in used))
        if names not in self._valid_headers:
            if kind.default_animal is None and layout.sources.keys().isdisjoint({"animal", "tag"}):
                raise detection.create_missing_column_error("animal", table.column_names)
            kind.check_columns(names, self.inputs.dataset)
            self._valid_headers.add(names)
        return layout


def _extract_stem(name: str) -> str:
    return PurePosixPath(name.removesuffix(".gz")).stem
