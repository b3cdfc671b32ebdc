"""The inputs that every step of cleaning one data set receives."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ethomine.cleaning.animal_table import AnimalLookup
from ethomine.cleaning.columns.detection import ColumnMapper, collect_header_names
from ethomine.cleaning.kinds.base import ANIMAL, SESSION, TAG, CleaningContext, load_kind
from ethomine.cleaning.observation_table import ObservationTable
from ethomine.config.dataset import Dataset
from ethomine.datasets.sources import SourceFile, find_files


class CleaningInputs:
    """A data set with its files located and its animal table read.

    `files_by_key` has the files for each key of `Dataset.get_file_patterns`. If `max_bytes` is
    set, only a sample of about that size is read from each file.
    """

    def __init__(self, dataset: Dataset, files_by_key: Mapping[str, Sequence[SourceFile]]) -> None:
        self.dataset, self.kind = dataset, load_kind(dataset.kind)
        phase_paths = [file.path for file in files_by_key.get("phases", ())]
        tables = sorted(files_by_key.get("animals", ()), key=lambda file: file.name)
        auxiliary = {*(file.path for file in tables), *phase_paths}  # A glob may match these too.
        watches = files_by_key.get("observations", ())
        auxiliary.update(file.path for file in watches)
        self.observations = ObservationTable(dataset, watches) if dataset.observations else None
        files = [file for file in files_by_key["files"] if file.path not in auxiliary]
        self.files = sorted(files or files_by_key["files"], key=lambda file: file.name)
        names = [file.name for file in self.files]
        self.animals = AnimalLookup(dataset, tables, names) if dataset.animals else None
        self.standard_columns = {"session": SESSION, "animal": ANIMAL, **self.kind.columns}
        self.standard_columns.setdefault("tag", TAG)
        self.max_bytes: int | None = None
        self.mapper = ColumnMapper(self.standard_columns, dataset)
        self.header_names = collect_header_names(self.standard_columns, dataset)
        self.context = CleaningContext(dataset, phase_paths)
        self.inferred_columns: dict[str, list[str]] = {}

    def add_inferred_column(self, name: str, sources: list[str]) -> Self:
        """Return a copy that reads the standard column `name` from `sources`."""
        inputs = copy(self)
        inputs.inferred_columns = self.inferred_columns | {name: sources}
        columns = self.dataset.columns | {name: sources}
        inputs.dataset = self.dataset.model_copy(update={"columns": columns})
        inputs.mapper = ColumnMapper(self.standard_columns, inputs.dataset)
        inputs.context = CleaningContext(inputs.dataset, self.context.phase_paths)
        return inputs

    def select_data_files(self, files: Sequence[SourceFile]) -> list[SourceFile]:
        """Return those of `files` that hold data, in order of name."""
        return list(filter(set(files).__contains__, self.files))


@dataclass(frozen=True)
class ParsingHints:
    """Parsing decisions that depend on all the files. Files parsed otherwise are read again."""

    text_columns: frozenset[str] = frozenset()
    """Columns that hold text in some file, and so are text in all."""
    day_first: Mapping[str, bool] = field(default_factory=dict)
    """For each file with ambiguous dates, whether the day comes first."""
    trip_is_session: bool = False
    """Whether each trip has its own clock."""
    half_converted: frozenset[str] = frozenset()
    """The files in which a spreadsheet has exchanged the day and month of some dates."""
    day_starts: Mapping[str, float] = field(default_factory=dict)
    """See `CleaningStatistics.day_starts`."""


def find_inputs(dataset: Dataset, directory: Path) -> CleaningInputs:
    """Locate the files of `dataset` relative to `directory`, outside a workflow."""
    files_by_key = {}
    for key, patterns in dataset.get_file_patterns().items():
        files = {file.path: file for glob in patterns for file in find_files(glob, directory)}
        files_by_key[key] = list(files.values())
    return CleaningInputs(dataset, files_by_key)
