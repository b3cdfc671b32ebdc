"""Clean a data set's files into the tables ``clean``, ``rejected`` and ``animals``, out of core.

`first_pass` reads files in batches and spills standardised rows to disk. `cross_file_validation`
checks what depends on all the files, and `grouping` that no animals or sessions are pooled. The
second pass collects each animal's rows (`external_sort`), sorts them, applies the rules of the
table's kind, joins the animal table and writes the result.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from ethomine.cleaning import rejections
from ethomine.cleaning.animal_summary import combine_summaries, summarise_animals
from ethomine.cleaning.animal_table import ENTRY
from ethomine.cleaning.columns import spellings, values
from ethomine.cleaning.grouping.inference import infer_grouping
from ethomine.cleaning.inputs import CleaningInputs
from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.observed_time import record_observed_time
from ethomine.cleaning.phases.labelling import label_phases, record_phases
from ethomine.cleaning.rows import FILE, RowSet, combine_chunks
from ethomine.cleaning.staging import cross_file_validation as validation
from ethomine.cleaning.staging import duplicates, ordering
from ethomine.cleaning.staging.external_sort import ChunkStore, SortPartition
from ethomine.cleaning.staging.first_pass import StagedFiles, stage_files
from ethomine.cleaning.statistics import CleaningStatistics
from ethomine.core.errors import EthomineError, format_name_list
from ethomine.core.parallel import map_in_threads
from ethomine.storage.clean_table import CLEAN_TABLE
from ethomine.storage.tables import ROW_GROUP_SIZE, TableWriter

MAX_INFERRED_COLUMNS = 3
"""The files are read again for each column that `infer_grouping` finds."""


@dataclass(frozen=True)
class CleaningOutputs:
    """The output paths of one data set. `clean` becomes a directory of parts."""

    clean: Path
    rejected: Path
    animals: Path

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Return the default paths in `directory`."""
        return cls(*(directory / f"{name}.parquet" for name in ("clean", "rejected", "animals")))


class _PartWriter(TableWriter):
    """Writes one part of a clean table. Dictionary-encoded columns read back as plain text."""

    def write(self, rows: pa.Table) -> None:
        encoded = [field.name for field in rows.schema if field.type == values.ENCODED_TEXT]
        keys = [name for name in ("session", "animal", "time") if name in rows.column_names]
        options = {"use_dictionary": encoded, "write_statistics": keys, "store_schema": False}
        self._file = pq.ParquetWriter(self.path, rows.schema, compression="snappy", **options)
        self._file.write_table(rows, row_group_size=ROW_GROUP_SIZE)


class _WrittenPart(NamedTuple):
    """A cleaned partition. The first one's `writer` stays open, to receive the metadata."""

    writer: _PartWriter
    animals: pa.Table | None
    statistics: CleaningStatistics


def clean_dataset(
    inputs: CleaningInputs,
    outputs: CleaningOutputs,
    scratch: Path,
    *,
    stage_directories: Sequence[Path] = (),
    threads: int = 1,
) -> list[StagedFiles]:
    """Clean a data set, and return the results of its first pass.

    The directory `scratch` needs about the size of the files as text. If other jobs have made the
    first pass over all the files, `stage_directories` are their outputs.
    """
    stages = [StagedFiles.load_summary(directory) for directory in stage_directories]
    remarks = []
    for attempt in range(MAX_INFERRED_COLUMNS + 1):
        directory = scratch / f"pass{attempt}"
        stages, context = _complete_first_pass(inputs, stages, directory, threads)
        second_pass = _SecondPass(inputs, stages, context, outputs, scratch)
        inferred = infer_grouping(second_pass.chunks, context)
        if inferred is None or attempt == MAX_INFERRED_COLUMNS:
            break
        inputs, stages = inputs.add_inferred_column(inferred.name, inferred.sources), []
        remarks.append(inferred.format_remark())
        shutil.rmtree(directory, ignore_errors=True)
    context.metadata.remarks += remarks
    context.metadata.inferred_columns = inputs.inferred_columns
    second_pass.write_tables(threads)
    return stages


def _complete_first_pass(
    inputs: CleaningInputs, stages: list[StagedFiles], directory: Path, threads: int
) -> tuple[list[StagedFiles], CleaningContext]:
    """Stage the files unless there are `stages`, restage misread ones, and raise any problems."""
    stages = stages or [stage_files(inputs, inputs.files, directory / "first", threads=threads)]
    hints = validation.infer_hints(stages)
    for index, stage in enumerate(stages):
        if validation.contradicts_hints(stage, hints) and not stage.problems:
            files = [file for file in inputs.files if file.name in stage.source_names]
            stages[index] = stage_files(inputs, files, directory / f"retry{index}", hints, threads)
    context = validation.build_context(stages, inputs)
    if problems := validation.find_problems(stages, inputs, hints, context):
        raise EthomineError.from_problems(problems)
    context.metadata.remarks += validation.describe_hints(hints)
    return stages, context


@dataclass
class _SecondPass:
    inputs: CleaningInputs
    stages: Sequence[StagedFiles]
    context: CleaningContext
    outputs: CleaningOutputs
    scratch: Path

    def __post_init__(self) -> None:
        self.file_names = [file.name for file in self.context.metadata.files]
        self.header_lines = [
            file.header_lines for file in validation.list_file_records(self.stages)
        ]
        self.chunks = ChunkStore(self.stages, self.inputs, self.file_names)
        self.row_level_columns = {*self.inputs.standard_columns, "phase"} - {"trip", "tag"}

    def write_tables(self, threads: int) -> None:
        self.outputs.clean.mkdir(parents=True)
        self.scratch.mkdir(parents=True, exist_ok=True)
        partitions = list(enumerate(self.chunks.plan_partitions()))
        surveyed = (self._read_with_attributes(partition) for _, partition in partitions)
        self.inputs.kind.survey_rows(self.chunks.schema.names, surveyed, self.context)
        parts = list(map_in_threads(lambda item: self._clean_partition(*item), partitions, threads))
        metadata, statistics = self.context.metadata, self.context.statistics
        with parts[0].writer as first_writer:
            for part in parts:
                statistics.merge_from(part.statistics)
            directories = [*(stage.directory for stage in self.stages), self.scratch]
            counts = rejections.write_rejections(
                self.outputs.rejected, directories, self.file_names
            )
            if not (summaries := [part.animals for part in parts if part.animals is not None]):
                raise rejections.create_no_rows_error(counts, self.file_names)
            metadata.rejected_counts, metadata.counts = dict(counts), dict(statistics.counts)
            metadata.remarks = list(dict.fromkeys(metadata.remarks + statistics.remarks))
            animals = self.inputs.kind.finalise_table(combine_summaries(summaries), self.context)
            record_observed_time(animals, self.inputs, self.context)
            record_phases(animals, self.context)
            metadata.remarks += self._list_remarks(set(animals["animal"].to_pylist()) - {""})
            first_writer.metadata = metadata
        CLEAN_TABLE.write(self.outputs.animals, animals, metadata)

    def _read_with_attributes(self, partition: SortPartition) -> RowSet:
        rows = RowSet(self.chunks.read_partition(partition), self.file_names)
        self._join_animal_attributes(rows)
        return rows

    def _clean_partition(self, index: int, partition: SortPartition) -> _WrittenPart:
        kind, rows = (
            self.inputs.kind,
            RowSet(self.chunks.read_partition(partition), self.file_names),
        )
        ordering.resolve_repeated_times(rows)
        ordering.sort_rows(rows, kind.tie_breakers)
        ordering.reject_totals(rows)
        incidental = kind.list_incidental_columns(rows)
        duplicates.reject_overlaps(rows, kind.identity_columns, incidental, self.header_lines)
        duplicates.reject_pasted_copies(rows, kind.identity_columns)
        if kind.partition_unit == "session":
            duplicates.check_pasted_recordings(rows, self.header_lines)
        if self.inputs.observations:
            self.inputs.observations.match_rows(rows)
        kind.clean_series(rows, self.context)
        self._join_animal_attributes(rows)
        label_phases(rows, self.context)
        rows.statistics.retained_files.update(rows[FILE].unique().to_pylist())
        rejections.spill_rejected_rows(self.scratch / str(index), rows)
        standard_names = [name for name in self.inputs.standard_columns if name in rows]
        table = rows.table.select(list(dict.fromkeys(standard_names + rows.public_columns)))
        for position, name in enumerate(table.column_names):
            if table[name].type == pa.string() and len(table[name][:1000].unique()) < 500:
                encoded = combine_chunks(table[name]).dictionary_encode()
                table = table.set_column(position, name, encoded)
        writer = _PartWriter(self.outputs.clean / f"{index:05}.parquet", table.schema)
        writer.write(table)
        if index:
            writer.close()
        animals = summarise_animals(table, self.row_level_columns) if len(table) else None
        return _WrittenPart(writer, animals, rows.statistics)

    def _join_animal_attributes(self, rows: RowSet) -> None:
        if lookup := self.inputs.animals:
            keys = {"animal", *lookup.scope_columns} & set(rows.table.column_names)
            for name in lookup.table.column_names:
                if name not in keys and not (name == "tag" and name in rows):
                    is_taken = name in rows or name in self.row_level_columns
                    column = combine_chunks(lookup.table[name])
                    column = column.dictionary_encode() if column.type == pa.string() else column
                    rows[f"animal_{name}" if is_taken else name] = column.take(rows[ENTRY])

    def _list_remarks(self, ids: set[str]) -> list[str]:
        inputs, remarks = self.inputs, []
        for name, replacements in self.chunks.respellings.items():
            if name in inputs.standard_columns or len(self.chunks.spelling_counts[name]) <= 20:
                remarks += spellings.describe_respellings(name, replacements)  # Not for comments.
        remarks += spellings.describe_similar_ids(ids)
        files, retained = self.context.metadata.files, self.context.statistics.retained_files
        dropped = [
            file.name for i, file in enumerate(files) if file.row_count and i not in retained
        ]
        if dropped and not inputs.dataset.where:
            remarks.append(f"No row was kept of {format_name_list(dropped, 3)}.")
        is_comparable = not (inputs.max_bytes or inputs.dataset.ids_within)
        if is_comparable and inputs.animals and (listed_ids := inputs.animals.ids):
            if unlisted := format_name_list(sorted(ids - listed_ids), 5):
                remarks.append(f"The animal table does not list {unlisted}.")
            if absent := format_name_list(sorted(listed_ids - ids), 5):
                remarks.append(f"The animal table lists {absent}, with no rows kept.")
        return remarks
