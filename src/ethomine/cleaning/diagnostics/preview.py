"""Show how a data set is read, by cleaning it or, if it is large, a sample of it."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ethomine.cleaning.animal_summary import SUMMARY_COLUMNS
from ethomine.cleaning.diagnostics.health import list_animal_ids
from ethomine.cleaning.inputs import CleaningInputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.cleaning.rows import to_floats
from ethomine.cleaning.staging.batch_reader import FileRecord
from ethomine.cleaning.staging.cross_file_validation import list_file_records
from ethomine.cleaning.staging.partitioning import estimate_text_bytes
from ethomine.config.dataset import Dataset
from ethomine.core.errors import EthomineError, Problem, format_name_list
from ethomine.core.units import format_duration
from ethomine.datasets.sources import SourceFile
from ethomine.intervals.sampling import estimate_sampling_interval
from ethomine.readers.source import HEAD_BYTES
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts
from ethomine.storage.tables import read_table

MAX_UNSAMPLED_BYTES = 150_000_000
MAX_SAMPLED_FILES = 700
MAX_GROUPS = 12


@dataclass(frozen=True)
class DatasetPreview:
    """How a data set is read. If there are `problems`, the other fields are empty."""

    problems: list[Problem] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    head: pd.DataFrame = field(default_factory=pd.DataFrame)
    animals: pd.DataFrame = field(default_factory=pd.DataFrame)
    ids: list[str] = field(default_factory=list)
    """The animal ids, including partners in contacts."""
    metadata: CleanMetadata = field(default_factory=CleanMetadata)
    files: list[FileRecord] = field(default_factory=list)
    interval: float | None = None
    """The typical seconds between an animal's rows."""
    behaviours: list[str] = field(default_factory=list)
    """The distinct behaviours of events."""
    is_complete: bool = True
    """False if only a sample was read."""

    def count_groups(self) -> dict[str, dict[str, int]]:
        """Count the animals with each value of each column that could be compared."""
        groups = {}
        for name in self.animals.columns.difference(SUMMARY_COLUMNS, sort=False):
            counts = self.animals.groupby(name)["animal"].nunique()
            if 1 < len(counts) <= MAX_GROUPS and counts.max() > 1:
                groups[name] = {str(value): int(count) for value, count in counts.items()}
        return groups

    def format_summary(self) -> str:
        """Format the preview for the terminal."""
        if self.problems:
            return "cannot be read"
        metadata, sessions = self.metadata, self.animals["session"].unique()
        row_count, groups = sum(file.row_count for file in self.files), []
        caveat = "" if metadata.has_animal_ids else " (no ids: each trip or file counts as one)"
        ids = f"{len(self.ids):,}{caveat}: {format_name_list(self.ids, 6)}"
        for name, counts in self.count_groups().items():
            sizes = [f"{value[:30]} {count:,}" for value, count in counts.items()]
            groups.append(f"{name}: {format_name_list(sizes)}")
        sample_remark = "The data is large, so these figures are from a sample of it."
        entries = {
            "Files": _describe_layouts(self.files),
            "Rows": [f"{row_count:,} read, {self.animals['rows'].sum():,} kept"],
            "Rejected": [f"{n:,}: {reason}" for reason, n in metadata.rejected_counts.items()],
            "Animals": [ids if self.ids else "none named: rows hold for the whole group"],
            "Sessions": [f"{len(sessions):,}: {format_name_list(sessions, 4)}"]
            * (len(sessions) > 1),
            "Time": [self._format_time_range()] if "time" in self.columns else [],
            "Interval": [f"{format_duration(self.interval)} (typical)"] if self.interval else [],
            "Groups": groups,
            "Columns": [format_name_list(self.columns, 60)],
            "Note": metadata.remarks + ([] if self.is_complete else [sample_remark]),
        }
        lines = [
            f"{key:<10}" + f"\n{'':<10}".join(texts) for key, texts in entries.items() if texts
        ]
        head = self.head.loc[:, (self.head != "").any()].iloc[:, :7]
        return "\n".join([*lines, "", head.to_string(index=False, max_colwidth=32, na_rep="")])

    def _format_time_range(self) -> str:
        start, end = self.animals["start"].min(), self.animals["end"].max()
        if not isinstance(start, pd.Timestamp):
            return f"{start:,.6g} to {end:,.10g} s from the start"
        timezone = self.metadata.timezone
        start, end = (f"{time.tz_convert(timezone):%Y-%m-%d %H:%M:%S}" for time in (start, end))
        return f"{start} to {end} ({timezone})"


def _describe_layouts(files: list[FileRecord]) -> list[str]:
    """Describe each distinct layout, with the `files` that have it."""
    layouts = defaultdict(list)
    for file in files:
        mapping = ", ".join(
            name if sources == (name,) else f"{name} = {' + '.join(sources)}"
            for name, sources in file.source_columns.items()
        )
        if mapping:
            style = f"; times: {file.time_style}" if file.time_style not in ("dated", None) else ""
            layouts[f"{file.format}; {mapping}{style}"].append(file.name)
    return [f"{format_name_list(names, 2)} ({layout})" for layout, names in layouts.items()][:20]


def _list_behaviours(table: CleanTable) -> list[str]:
    if table.metadata.kind != "events":
        return []
    return sorted(table.read(["behaviour"])["behaviour"].dropna().unique())


def _estimate_interval(table: CleanTable) -> float | None:
    if "time" not in table:
        return None
    rows = next(table.iter_chunks(["time"]))
    steps = np.diff(to_floats(rows["time"]), prepend=np.nan)
    return estimate_sampling_interval(np.delete(steps, find_run_starts(rows, SERIES_KEYS)))


def preview_dataset(
    dataset: Dataset, files: Mapping[str, Sequence[SourceFile]], directory: Path | None = None
) -> DatasetPreview:
    """Read `dataset` as a run would, within seconds.

    `files` has the files for each key of `Dataset.get_file_patterns`. The tables are kept only
    if a `directory` is given.
    """
    try:
        inputs = CleaningInputs(dataset, files)
    except EthomineError as error:
        problems = error.problems
        if dataset.animals:  # Also report the problems that do not depend on the animal table.
            reduced = dataset.model_copy(update={"animals": None, "where": {}, "recode": {}})
            problems += [p for p in preview_dataset(reduced, files).problems if p not in problems]
        return DatasetPreview(problems)
    byte_count = sum(map(estimate_text_bytes, inputs.files))
    if byte_count > MAX_UNSAMPLED_BYTES or len(inputs.files) > 3 * MAX_SAMPLED_FILES:
        inputs.files = inputs.files[:: math.ceil(len(inputs.files) / MAX_SAMPLED_FILES)]
        inputs.max_bytes = max(MAX_UNSAMPLED_BYTES // 3 // len(inputs.files), HEAD_BYTES)
    with tempfile.TemporaryDirectory() as scratch:
        outputs = CleaningOutputs.from_directory(directory or Path(scratch))
        try:
            stages = clean_dataset(inputs, outputs, Path(scratch, "stages"))
        except EthomineError as error:
            return DatasetPreview(error.problems)
        table, animals = CleanTable(outputs.clean), read_table(outputs.animals)
        return DatasetPreview(
            columns=table.schema.names,
            head=next(table.iter_chunks(rows=3))[:3].to_pandas(),
            animals=animals,
            ids=list_animal_ids(table, animals),
            metadata=table.metadata,
            files=list_file_records(stages),
            interval=_estimate_interval(table),
            behaviours=_list_behaviours(table),
            is_complete=inputs.max_bytes is None,
        )
