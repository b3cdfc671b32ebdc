"""Split records into sequences, and assign each its group, replicate and stratum."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.analyses.contrast.comparison import resolve_predictor, split_at_median
from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.discretisation.attributes import (
    SOCIAL_GROUP_COLUMN,
    AttributedTable,
)
from ethomine.analyses.contrast.schemas import COVARIATE_PREFIX
from ethomine.config.phases import SECONDS_PER_DAY
from ethomine.core.errors import ErrorCode, EthomineError, suggest_closest_name
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, split_ranges
from ethomine.core.times import INSTANT, from_seconds, to_seconds
from ethomine.stats.design import normalise_groups
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts

_FIXED_TRAIT = re.compile(r"(?<![a-z])(sex|genotype|strain|species)(?![a-z])", re.IGNORECASE)


class SequenceGrouping:
    """The design columns of a study, resolved against `table`.

    Attributes
    ----------
    columns
        The columns that are constant within a sequence.
    covariates
        The columns whose value at the start of each sequence is adjusted for.
    stretch
        The seconds in a sequence, or None if records are not split by time.
    timezone
        The zone whose midnight stretches count from; None if they count from a record's start.
    """

    def __init__(self, table: CleanTable, animals: pd.DataFrame, config: Contrast) -> None:
        self.compare, self.groups = table.resolve_column(config.compare, "compare"), config.groups
        self.replicate = table.resolve_column(config.replicate or "animal", "replicate")
        self.within = [table.resolve_column(name, "within") for name in config.within or []]
        self.covariates = [table.resolve_column(name, "covariates") for name in config.covariates]
        self.trend = (
            False if config.trend is None and (config.groups or config.reference) else config.trend
        )
        if isinstance(table, AttributedTable) and self.compare in table.attribute_names:
            self.within = list(dict.fromkeys([*self.within, SOCIAL_GROUP_COLUMN]))
            self.trend = self.compare != "community" if self.trend is None else self.trend
        self.columns = [*dict.fromkeys([*SERIES_KEYS, self.compare, self.replicate, *self.within])]
        self.stretch = config.stretch.value if config.stretch else None
        if not (self.stretch or config.trips or "trip" in table) and "time" in table:
            durations = to_seconds(animals["end"]) - to_seconds(animals["start"])
            self.stretch = (
                SECONDS_PER_DAY if np.nanmedian(durations) > 2 * SECONDS_PER_DAY else None
            )
        is_whole_days = self.stretch and self.stretch % SECONDS_PER_DAY == 0
        is_calendar = is_whole_days and table.time_type == INSTANT and self.compare != "phase"
        self.timezone = table.metadata.timezone if is_calendar else None
        if self.groups:
            _validate_group_names(self.groups, table, self.compare)

    def split_sequences(
        self, rows: pa.Table, time: Floats, first: Indices, stop: Indices
    ) -> tuple[Indices, Indices, Indices]:
        """Apply `split_ranges` where one of `columns` changes and where a stretch ends."""
        cuts = find_run_starts(rows, self.columns)
        if self.stretch:
            origins = time[cuts]
            if self.timezone:
                local_time = pd.Series(from_seconds(time, INSTANT)).dt.tz_convert(self.timezone)
                time = to_seconds(local_time.dt.tz_localize(None))
                origins = time[cuts] // SECONDS_PER_DAY * SECONDS_PER_DAY
            elapsed = time - np.repeat(origins, np.diff(cuts, append=len(time)))
            stretch_index = np.floor(elapsed / self.stretch + 1e-9)
            cuts = np.union1d(cuts, np.flatnonzero(np.diff(stretch_index)) + 1)
        return split_ranges(first, stop, cuts)

    def describe_sequences(self, rows: pa.Table, first: Indices) -> pd.DataFrame:
        """Tabulate the sequences that start at the rows `first`, with any `reason` to exclude."""
        text = {
            name: rows[name].take(first).cast(pa.string()).to_pandas().astype("str")
            for name in [*self.columns, *self.covariates, *({"trip"} & set(rows.column_names))]
        }
        group, nulls = text[self.compare], pd.Series(index=range(len(first)), dtype="str")
        if self.groups:
            has_group, problem = group.isin(self.groups), "is not among `groups`"
        else:
            has_group, problem = normalise_groups(group, self.compare).notna(), "is unknown"
        sequences = pd.DataFrame(
            {key: text.get(key, nulls) for key in (*SERIES_KEYS, "trip")}
        ).assign(
            group=group.where(has_group), replicate=text[self.replicate], stratum="", reason=nulls
        )
        if self.replicate == "animal":  # Rows of a whole group form one unit for each session.
            sequences["replicate"] = text["animal"].replace("", None).fillna(text["session"])
        exclude_sequences(sequences, ~has_group, f"{self.compare} {problem}")
        for name in [self.replicate, *self.within]:
            if name != "animal":
                exclude_sequences(sequences, text[name].fillna("") == "", f"{name} is unknown")
        for name in self.within:
            sequences["stratum"] += (" " if name != self.within[0] else "") + text[name].fillna("")
        for name in self.covariates:
            sequences[COVARIATE_PREFIX + name] = values = normalise_groups(text[name], name)
            exclude_sequences(sequences, values.isna(), f"{name} is unknown")
        return sequences

    def finalise_groups(self, sequences: pd.DataFrame) -> None:
        """Set the replicates and groups that depend on all `sequences`.

        A numeric `compare` becomes the column ``predictor``, and its two halves the groups.
        """
        # A trait that never changes, yet differs between an id's sessions, shows that each session
        # numbers its own animals.
        is_fixed = self.replicate == "animal" and _FIXED_TRAIT.search(self.compare)
        if is_fixed and sequences.groupby("replicate")["group"].nunique().max() > 1:
            sequences["replicate"] = sequences["session"] + " " + sequences["replicate"]
        numbers = resolve_predictor(
            sequences["group"], sequences["replicate"], self.trend, self.compare
        )
        if numbers is not None:
            sequences["predictor"], sequences["group"] = (
                numbers,
                split_at_median(numbers, self.compare),
            )


def _validate_group_names(groups: list[str], table: CleanTable, column: str) -> None:
    chunks = (chunk[column].unique().cast(pa.string()) for chunk in table.iter_chunks([column]))
    values = sorted({value for chunk in chunks for value in chunk.drop_null().to_pylist()})
    for name in groups:
        if name not in values:
            message = f"`groups` names {name!r}, which is no value of {column}. "
            message += suggest_closest_name(name, values)
            raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key="groups", candidates=values)


def exclude_sequences(sequences: pd.DataFrame, mask: np.ndarray | pd.Series, reason: str) -> None:
    """Set `reason` on the `sequences` in `mask` that are not yet excluded."""
    sequences.loc[np.asarray(mask) & sequences["reason"].isna(), "reason"] = reason
