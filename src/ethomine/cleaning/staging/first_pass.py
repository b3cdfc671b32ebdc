"""The first pass: spill standardised rows to disk in chunks, each grouped by session and animal.

Separate jobs can make this pass over different files of one data set.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from ethomine.cleaning import rejections
from ethomine.cleaning.columns import spellings, values
from ethomine.cleaning.columns.detection import locate_problems
from ethomine.cleaning.columns.standardise import BatchStandardiser, CombinedBatch
from ethomine.cleaning.inputs import CleaningInputs, ParsingHints
from ethomine.cleaning.rows import FILE, RowSet, combine_chunks, rank_groups
from ethomine.cleaning.staging.batch_reader import BatchReader, FileRecord
from ethomine.cleaning.staging.spill import write_arrow
from ethomine.cleaning.statistics import CleaningStatistics, InvalidCell
from ethomine.core.errors import EthomineError, Problem
from ethomine.core.parallel import map_in_threads
from ethomine.datasets.sources import SourceFile
from ethomine.readers.source import ReaderMetadata
from ethomine.readers.tabular.cells import TOO_MANY_CELLS

SERIES_KEYS = ["session", "animal"]
NUMERIC_TYPES = ("integer", "float")


@dataclass
class ChunkSummary:
    """One chunk: ``INDEX.rows`` holds its rows, and ``INDEX.series`` their count by series."""

    index: int
    file_names: Sequence[str]
    column_types: dict[str, str] = field(default_factory=dict)
    """The Arrow type; or, for a category or non-standard column, ``text``, one of `NUMERIC_TYPES`,
    or ``missing`` if it holds only `MISSING_VALUES`."""
    spelling_counts: dict[str, dict[str, int] | None] = field(default_factory=dict)
    file_spans: list[tuple[int, float, float]] = field(default_factory=list)
    trip_spans: list[tuple[str, str, Any, float, float]] = field(default_factory=list)
    """The session, animal, trip, and first and last time of each trip, if times are elapsed."""


@dataclass
class StagedFiles:
    """A `directory` of chunks, and the summary of the files `source_names` that they came from."""

    directory: Path
    source_names: set[str]
    files: dict[str, FileRecord]
    reader_metadata: list[ReaderMetadata]
    problems: list[Problem]
    statistics: CleaningStatistics = field(default_factory=CleaningStatistics)
    chunks: list[ChunkSummary] = field(default_factory=list)

    def save_summary(self) -> None:
        """Store this summary in `directory`, for `load_summary` in another job."""
        (self.directory / "summary.json").write_bytes(TypeAdapter(type(self)).dump_json(self))

    @classmethod
    def load_summary(cls, directory: Path) -> StagedFiles:
        """Load the summary in `directory`, which may have been moved since it was saved."""
        stage = TypeAdapter(cls).validate_json((directory / "summary.json").read_bytes())
        return replace(stage, directory=directory)


def stage_files(
    inputs: CleaningInputs,
    files: Sequence[SourceFile],
    directory: Path,
    hints: ParsingHints | None = None,
    threads: int = 1,
) -> StagedFiles:
    """Read `files` into chunks in `directory`. Problems are recorded, not raised."""
    directory.mkdir(parents=True)
    reader, hints = BatchReader(inputs), hints or ParsingHints()
    stage = StagedFiles(directory, {file.name for file in files}, reader.files, reader.metadata, [])

    def stage_batch(
        item: tuple[int, CombinedBatch],
    ) -> tuple[CleaningStatistics, ChunkSummary | None, list[Problem]]:
        index, batch = item
        try:
            rows = BatchStandardiser(inputs, hints, batch).standardise_rows()
        except EthomineError as error:
            return CleaningStatistics(), None, _attribute_problems(error, inputs, hints, batch)
        rejections.spill_rejected_rows(directory / str(index), rows)
        return rows.statistics, _write_chunk(rows, inputs, directory, index) if rows else None, []

    batches = enumerate(reader.iter_batches(files))
    for statistics, chunk, problems in map_in_threads(stage_batch, batches, threads):
        stage.statistics.merge_from(statistics)
        stage.problems += problems
        if chunk:
            stage.chunks.append(chunk)
            for index, start, end in chunk.file_spans:
                file = stage.files[chunk.file_names[index]]
                file.start = start if file.start is None else min(start, file.start)
                file.end = end if file.end is None else max(end, file.end)
    stage.problems[:0] = reader.problems
    if reader.rejections:
        columns = map(pa.array, zip(*reader.rejections, strict=True))
        rejections.spill_rejections(directory / "readers", *columns)
    fix = "A separator may be in unquoted text, or be the decimal mark."
    for name, line, reason in reader.rejections:
        if reason == TOO_MANY_CELLS:
            stage.statistics.first_failures.setdefault(name, InvalidCell(name, line, reason, fix))
            stage.statistics.failure_counts[name] += 1
    return stage


def _attribute_problems(
    error: EthomineError, inputs: CleaningInputs, hints: ParsingHints, batch: CombinedBatch
) -> list[Problem]:
    """Locate the problems of a `batch`, by finding the first of its files that fails alone."""
    if len(batch.file_names) > 1 and not all(problem.file for problem in error.problems):
        for index, name in enumerate(batch.file_names):
            table = batch.table.filter(pc.equal(batch.table[FILE], index))
            try:
                BatchStandardiser(inputs, hints, batch._replace(table=table)).standardise_rows()
            except EthomineError as file_error:
                return locate_problems(file_error, name)
    return locate_problems(error, batch.file_names[0])


def _write_chunk(rows: RowSet, inputs: CleaningInputs, directory: Path, index: int) -> ChunkSummary:
    chunk = ChunkSummary(index, rows.file_names)
    for name, column in zip(rows.table.column_names, rows.table.columns, strict=True):
        column_type = str(column.type)
        if pa.types.is_dictionary(column.type) and name[0] != "_":
            counts = chunk.spelling_counts[name] = spellings.count_spellings(combine_chunks(column))
            is_text = counts is None or any(t.lower() not in values.MISSING_VALUES for t in counts)
            column_type = "text" if is_text else "missing"
        elif values.is_numeric(column) and name not in inputs.standard_columns and name[0] != "_":
            column_type = "integer" if values.are_integers(combine_chunks(column)) else "float"
        chunk.column_types[name] = column_type
    if "time" in rows:
        chunk.file_spans = _compute_time_spans(rows, [FILE])
        if "trip" in rows and "trip" in inputs.standard_columns and not rows.is_dated:
            chunk.trip_spans = _compute_time_spans(rows, [*SERIES_KEYS, "trip"])
    for key in SERIES_KEYS:
        rows[key] = combine_chunks(rows.table[key]).dictionary_encode()
    ranks, series = rank_groups(rows.table, SERIES_KEYS)
    if (ranks[1:] < ranks[:-1]).any():
        narrow_ranks = ranks.astype(np.min_scalar_type(len(series)))  # Enables NumPy's radix sort.
        rows.table = rows.table.take(np.argsort(narrow_ranks, kind="stable"))
    write_arrow(directory / f"{index}.rows", rows.table)
    write_arrow(directory / f"{index}.series", series.append_column("rows", [np.bincount(ranks)]))
    return chunk


def _compute_time_spans(rows: RowSet, keys: list[str]) -> list[Any]:
    """Return the distinct values of `keys`, each with its first and last time in seconds."""
    table = rows.table.select(keys).append_column("time", pa.array(rows.get_floats("time")))
    spans = table.group_by(keys, use_threads=False).aggregate([("time", "min"), ("time", "max")])
    return [
        tuple(row.values()) for row in spans.select([*keys, "time_min", "time_max"]).to_pylist()
    ]
