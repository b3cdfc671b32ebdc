"""The interface between the cleaning pipeline and each kind of table.

A kind is the module of this package with its name, whose ``KIND`` is a `TableKind`. The pipeline
names and types the columns, applies `recode`, the animal table and `where`, and calls `clean_rows`
on batches in file order. It then sorts, rejects the duplicates of overlapping downloads, and calls
`clean_series` on partitions of the sorted table. Both hooks modify their `rows` in place.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import ClassVar, Literal, Self

import pyarrow as pa

from ethomine.cleaning.rows import RowSet
from ethomine.cleaning.statistics import CleaningStatistics
from ethomine.config.dataset import Dataset
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.storage.clean_metadata import CleanMetadata


@dataclass(frozen=True)
class ColumnSpec:
    """The specification of a standard column. Empty cells are null."""

    type: Literal["id", "category", "number", "time", "duration"]
    """An ``id`` is trimmed text. A ``category`` is text whose spellings are unified after
    `clean_rows`. A ``time`` has the table's time type, and a ``duration`` is in seconds."""
    names: Sequence[str] = ()
    """Its synonyms, best first. Case and punctuation are ignored."""
    required: bool = False
    """Whether a file must have it. A row with no value in it is then rejected."""
    dates: Sequence[str] = ()
    """For a time: the date columns that complete a clock time, or substitute for it."""

    def add_names(self, after: str = "", *, before: str = "") -> Self:
        """Return a copy with the space-separated synonyms `before` and `after` its `names`."""
        return replace(self, names=(*before.split(), *self.names, *after.split()))


ANIMAL = ColumnSpec("id").add_names(
    "individual_local_identifier animal_id individual local_identifier individual_id animal_name "
    "subject subject_id bird bird_id ring ring_id band mouse mouse_id fish fish_id cow dog cat_id "
    "dog_id"
)
TAG = ColumnSpec("id").add_names(
    "tag_local_identifier tag_id transponder rfid pit pit_tag chip collar collar_id device "
    "device_id transmitter"
)
SESSION = ColumnSpec("id").add_names("session_id recording video trial")
_DATE_NAMES = ("date", "date_utc", "date_gmt", "utc_date", "gmt_date", "local_date", "day")
TIME = ColumnSpec("time", required=True, dates=_DATE_NAMES).add_names(
    "timestamp date_time date_time_utc date_time_gmt timestamp_utc time_utc time_gmt utc_time "
    "gmt_time local_time clock t time_s seconds elapsed time_ms time_sec time_min frame "
    "frame_idx frames"
)
DURATION = ColumnSpec("duration").add_names("duration_s dur")


@dataclass(frozen=True)
class CleaningContext:
    """What the hooks know of the whole data set. In `clean_rows`, only the first two are set."""

    dataset: Dataset
    phase_paths: Sequence[Path]
    metadata: CleanMetadata = field(default_factory=CleanMetadata)
    statistics: CleaningStatistics = field(default_factory=CleaningStatistics)
    """Those of every `clean_rows` and, in `finalise_table`, of every `clean_series`."""
    recorded_spans: Mapping[str, list[list[str]]] = field(default_factory=dict)
    """The merged `ReaderMetadata.recorded_spans`."""


class TableKind:
    """The cleaning rules of one kind of table."""

    columns: ClassVar[Mapping[str, ColumnSpec]]
    """The standard columns in order. ``session`` and ``animal`` always exist, with "" for an empty
    cell. With no animal column, ``tag`` is the animal."""
    default_animal: ClassVar[Literal["file", "group"] | None] = None
    """The animal if there is no tag column either: the trip or file, or "". None is an error."""
    keeps_unlisted: ClassVar[bool] = True
    """Whether to keep the rows of animals that are not in the animal table."""
    partition_unit: ClassVar[Literal["session", "animal", "time"]] = "animal"
    """The smallest unit that `clean_series` receives whole. ``time`` allows splitting a series."""
    tie_breakers: ClassVar[Sequence[str]] = ()
    """Columns that order rows of equal time, before file and line."""
    identity_columns: ClassVar[Sequence[str]] = ()
    """The columns that, with animal and time, identify a row across files. By default, all."""

    def check_columns(self, names: Collection[str], dataset: Dataset) -> None:
        """Raise `EthomineError` if a file with the columns `names` cannot be of this kind."""

    def list_incidental_columns(self, rows: RowSet) -> Sequence[str]:
        """List the columns in which two downloads of one row may differ."""
        return ()

    def split_ids(self, rows: RowSet, dataset: Dataset) -> None:
        """Make a row for each id in a cell that lists several, before `recode` and `where`."""

    def exclude_rows(
        self, rows: RowSet, name: str, mask: pa.Array, reason: str, dataset: Dataset
    ) -> None:
        """Reject the rows in `mask`, which fail the `where` condition on the column `name`."""
        rows.reject(mask, reason)

    def clean_rows(self, rows: RowSet, context: CleaningContext) -> None:
        """Reject, split or derive single rows. The result must not depend on the batch."""

    def check_statistics(self, context: CleaningContext) -> None:
        """Raise `EthomineError` if the statistics of the first pass show a misread data set."""

    def survey_rows(
        self, names: Collection[str], partitions: Iterator[RowSet], context: CleaningContext
    ) -> None:
        """Record in `context.metadata` what `clean_series` must know of all the rows.

        The `partitions` have the columns `names` and the animal table's. They are unsorted, and
        are only read if they are iterated.
        """

    def clean_series(self, rows: RowSet, context: CleaningContext) -> None:
        """Clean a partition that is sorted by session, animal and time, and keep it sorted.

        This runs on several threads. Every partition must end with the same columns.
        """

    def finalise_table(self, animals: pa.Table, context: CleaningContext) -> pa.Table:
        """Complete `context.metadata`, and return the final table of `animals`."""
        return animals


def load_kind(name: str) -> TableKind:
    """Return the rules for the data sets whose `kind` is `name`."""
    return import_module(f"ethomine.cleaning.kinds.{name}").KIND


def check_ids_repeat(animals: pa.Table, row_noun: str) -> None:
    """Refuse over 20 `animals` that have one row each. `row_noun` is the name of a row."""
    if len(animals) == animals["rows"].to_numpy().sum() > 20:
        message = f"Every {row_noun} has a different animal id, so the ids may be row numbers. "
        message += (
            "Name the right column with `columns: {animal: ...}`, or none with `{animal: _}`."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="columns")
