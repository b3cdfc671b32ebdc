"""Write an analysis's labelled windows as an `events` table that another analysis can read."""

from collections.abc import Iterable, Sequence
from copy import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ethomine.core.times import from_seconds, to_seconds
from ethomine.intervals.bouts import merge_windows_into_bouts
from ethomine.intervals.periods import IntervalParts, Periods
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.storage.tables import TEXT, TIME, TableSchema

EVENTS = TableSchema(
    dict.fromkeys(SERIES_KEYS, TEXT) | {"time": TIME, "end": TIME, "behaviour": TEXT}, CleanMetadata
)
# Columns that say something else in an events table, or that are constant only by accident.
_NOT_CARRIED = (
    *("rows", "start", "end", "time", "duration", "phase", "behaviour", "partner", "response"),
    *("id", "parent", "same_as", "reader", "point", "lon", "lat", "x", "y"),
)


def write_events(
    path: str | Path,
    windows: Iterable[pd.DataFrame],
    source: CleanTable,
    animals: pd.DataFrame,
    *,
    label: str = "behaviour",
    average: Sequence[str] = (),
) -> None:
    """Join windows into bouts that cross no session, gap or phase, and store them.

    Parameters
    ----------
    windows
        Frames for `merge_windows_into_bouts`, in any order. Times are seconds or instants.
    source
        The labelled table, whose time type, metadata and phases the events have.
    animals
        Its ``animals.parquet``, whose columns, such as sex, the events carry. Events of the whole
        group, and of animals not listed, carry those values that their session shares.
    label, average
        As for `merge_windows_into_bouts`.
    """
    periods, parts = Periods(source.metadata), []
    for frame in windows:
        start, end = to_seconds(frame["start"]), to_seconds(frame["end"])
        subject_parts = []
        subjects: dict[Any, Any] = frame.groupby(list(SERIES_KEYS)).indices
        for (session, animal), rows in subjects.items():
            split = periods.split_intervals(str(session), start[rows], end[rows], str(animal))
            subject_parts.append(split._replace(interval=rows[split.interval]))
        if subject_parts:
            split = IntervalParts._make(map(np.concatenate, zip(*subject_parts, strict=True)))
            windows_part = frame[[*SERIES_KEYS, label, *average]].iloc[split.interval]
            windows_part = windows_part.assign(start=split.start, end=split.end)
            if periods.has_phases:
                windows_part["phase"] = pd.array(split.phase, dtype="str")
            parts.append(merge_windows_into_bouts(windows_part, label=label, average=average))
    bouts = EVENTS.to_arrow(source.time_type).empty_table().to_pandas()
    if parts:
        # A bout may go on from one frame into the next.
        bouts = merge_windows_into_bouts(
            pd.concat(parts).rename(columns={"time": "start"}), average=average
        )
        bouts = bouts.assign(
            **{key: from_seconds(bouts[key], source.time_type) for key in ("time", "end")}
        )
    carried = animals.drop(columns=[*_NOT_CARRIED, *average], errors="ignore")
    bouts = bouts.merge(_add_unlisted_subjects(carried, bouts), how="left", on=list(SERIES_KEYS))
    behaviours = sorted(bouts["behaviour"].unique())
    metadata = replace(source.metadata, kind="events", behaviours=behaviours)
    EVENTS.write(path, bouts, metadata, time_type=source.time_type)


def _add_unlisted_subjects(animals: pd.DataFrame, bouts: pd.DataFrame) -> pd.DataFrame:
    """Add a row for each subject of a bout that `animals` lacks."""
    subjects = bouts[list(SERIES_KEYS)].drop_duplicates()
    unlisted = subjects[
        ~pd.MultiIndex.from_frame(subjects).isin(animals.set_index(list(SERIES_KEYS)).index)
    ]
    if unlisted.empty:
        return animals
    by_session = animals.drop(columns="animal").groupby("session")
    shared = by_session.first().where(by_session.nunique(dropna=False) == 1).reset_index()
    return pd.concat([animals, unlisted.merge(shared, how="left", on="session")])
