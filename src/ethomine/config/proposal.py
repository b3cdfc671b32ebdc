"""The interface between `ethomine init` and each analysis's ``proposal`` module.

That module defines ``propose_analyses(dataset, study)``, which takes a `DatasetSummary` and a
`StudyDraft` and yields `DraftBlock` objects, and ``RANK``. For each data set, the modules are
called in ascending rank.
"""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

GUESS_MARKER = "GUESS"


@dataclass
class DraftBlock:
    """A data set or analysis of a draft study.

    Attributes
    ----------
    description
        The comments above the block.
    suggestions
        Keys that are commented out, for the user to enable.
    comments
        The comment on each of `keys` and `suggestions`.
    is_disabled
        Whether the whole block is commented out.
    """

    name: str
    keys: dict[str, Any]
    description: list[str] = field(default_factory=list)
    suggestions: dict[str, Any] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    is_disabled: bool = False

    def set_key(self, key: str, value: Any, comment: str = "") -> None:
        """Set `key`, with the reason in `comment`."""
        self.keys[key], self.comments[key] = value, comment

    def guess_key(self, key: str, value: Any, comment: str) -> None:
        """Set `key`, and mark it for the user to check."""
        self.set_key(key, value, f"{GUESS_MARKER}: {comment}")

    def suggest_key(self, key: str, value: Any, comment: str) -> None:
        """Add `key` commented out, unless it is set."""
        if key not in self.keys:
            self.suggestions[key], self.comments[key] = value, comment


@dataclass
class DatasetSummary:
    """A drafted data set that cleans without problems.

    Attributes
    ----------
    raw_rows
        The first rows of one file, as text.
    head, animals
        The first rows of the clean table, and its table of animals.
    group_columns
        The columns of `animals` that divide the animals into a few groups.
    is_dated, has_local_times
        Whether times are instants, and whether the files omit their time zone.
    name_prefix
        Keeps the names of its analyses apart from those of other data sets.
    labelled_by
        The analysis proposed so far that writes events for it, if any.
    behaviours
        The distinct behaviours of events.
    """

    name: str
    kind: str
    keys: dict[str, Any]
    raw_rows: pd.DataFrame
    head: pd.DataFrame
    animals: pd.DataFrame
    group_columns: list[str]
    is_dated: bool
    has_local_times: bool
    name_prefix: str = ""
    labelled_by: str | None = None
    behaviours: list[str] = field(default_factory=list)

    @property
    def sensor_columns(self) -> list[str]:
        """Up to six numeric columns, for tracks that have no positions."""
        if self.kind != "tracks" or {"lon", "x"} & set(self.head):
            return []
        readings = self.head.drop(columns=["time", *self.animals], errors="ignore")
        return list(readings.select_dtypes("number").columns[:6])

    def draft_analysis(self, name: str, description: str, method: str, **keys: Any) -> DraftBlock:
        """Create the block of an analysis of this data set."""
        keys = {"method": method, "data": self.name} | keys
        return DraftBlock(self.name_prefix + name, keys, [description])


@dataclass
class StudyDraft:
    """The readable data sets of a draft study, and the analyses proposed so far."""

    datasets: list[DatasetSummary]
    analyses: list[DraftBlock] = field(default_factory=list)
