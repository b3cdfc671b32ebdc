"""Read observed behaviour as bouts."""

from copy import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ethomine.analyses.classify.schemas import BOUT_KEYS, LABELS, SUBJECT_KEYS, LabelMetadata
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.times import to_seconds
from ethomine.intervals.algebra import merge_intervals
from ethomine.intervals.sampling import estimate_clock_resolution
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table

MAX_BEHAVIOUR_COUNT = 100


def get_review_mask(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Return the column `is_review` of bouts or window keys, which is False where absent."""
    return rows["is_review"].to_numpy(bool) if "is_review" in rows else np.zeros(len(rows), bool)


class LabelBouts(NamedTuple):
    """A `LABELS` table, in seconds. Bouts of one subject and behaviour do not overlap.

    An empty `animal` is the whole group, and an empty `behaviour` is time out of sight.
    """

    bouts: pd.DataFrame
    metadata: LabelMetadata
    by_rater: pd.DataFrame | None = None
    """The `RATER_LABELS` of which `bouts` are the consensus. Until then, `bouts` have a `rater`."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a stored `LABELS` table."""
        return cls(read_table(path), LABELS.read_metadata(path))

    @property
    def observed(self) -> pd.DataFrame:
        """The bouts without those out of sight."""
        return self.bouts[self.bouts["behaviour"] != ""]

    @property
    def representative(self) -> pd.DataFrame:
        """The `observed` bouts without review's clips, which are truncated, unless all are such."""
        is_review = get_review_mask(observed := self.observed)
        return observed if is_review.all() else observed[~is_review]

    @property
    def behaviours(self) -> list[str]:
        """The behaviours, in the order of the columns of label arrays."""
        return sorted(self.observed["behaviour"].unique())

    def select_overlapping(self, session: str, start: float, end: float) -> pd.DataFrame:
        """Return the bouts of `session` that overlap the interval from `start` to `end`."""
        bouts = self.bouts[(self.bouts["start"] < end) & (self.bouts["end"] > start)]
        return bouts[bouts["session"] == session]


def require_two_behaviours(behaviours: list[str]) -> None:
    """Raise an error if there are fewer than two classes."""
    if len(behaviours) < 2:
        summary = f"only one behaviour, {behaviours[0]!r}," if behaviours else "no behaviour"
        raise EthomineError(
            f"`labels` has {summary} during the record. A classifier needs at least two. If all "
            "of the record was scored for it, set `background: other` to name the rest.",
            ErrorCode.INSUFFICIENT_DATA,
            key="labels",
        )


def find_review_events(events: CleanTable) -> NDArray[np.bool_]:
    """Return whether the `origin` of each row of `events` is ``review``."""
    if "origin" not in events:
        return np.zeros(events.row_count, bool)
    origins = events.read(["origin"])["origin"].astype("str")
    return (origins.str.casefold() == "review").to_numpy(bool)


def read_event_labels(
    events: CleanTable, max_duration: float | None = None, mask: NDArray[np.bool_] | None = None
) -> LabelBouts:
    """Read the rows of `events` in `mask`, or all.

    If none has a duration, each lasts until the next, up to `max_duration`.
    """
    rater = ["rater"] * ("rater" in events)
    rows = events.read([name for name in (*BOUT_KEYS, *rater, "time", "end") if name in events])
    rows = rows if mask is None else rows[mask]
    rows["start"] = to_seconds(rows["time"])
    rows["end"] = to_seconds(rows["end"]) if "end" in rows else np.nan
    if out_of_sight := list(map(vars, events.metadata.out_of_sight)):
        rows = pd.concat([rows, pd.DataFrame(out_of_sight).assign(behaviour="")], ignore_index=True)
    if rater:
        rows["rater"] = rows["rater"].astype("str").fillna("")
    metadata, series_keys = LabelMetadata(), [*SUBJECT_KEYS, *rater]
    if not (rows["end"] > rows["start"])[rows["behaviour"] != ""].any():
        scans = rows[[*series_keys, "start"]].drop_duplicates().sort_values("start")
        scans["time_to_next"] = -scans.groupby(series_keys)["start"].diff(-1)
        max_duration = max_duration or float(scans["time_to_next"].median())
        if np.isnan(max_duration):
            raise EthomineError(
                "The labels have no ends, and no animal has two. Give them an `end` column, or "
                "set `label_duration` to the duration of each.",
                ErrorCode.INVALID_STUDY,
                key="label_duration",
            )
        rows, metadata.imputed_duration = rows.merge(scans), max_duration
        imputed_end = rows["start"] + np.fmin(rows["time_to_next"], max_duration)
        rows["end"] = rows["end"].where(rows["end"] > rows["start"], imputed_end)
    has_duration = rows["end"] > rows["start"]
    metadata.instant_count = int((~has_duration & (rows["behaviour"] != "")).sum())
    return _build_labels(merge_intervals(rows[has_duration], [*BOUT_KEYS, *rater]), metadata)


def read_column_labels(tracks: CleanTable, column: str, step: float, max_gap: float) -> LabelBouts:
    """Read `column`. Each label lasts until the next fix within `max_gap`, or else for `step`."""
    unobserved_codes = [code.casefold() for code in tracks.metadata.unobserved_codes]
    batch_bouts = []
    for file in map(pq.ParquetFile, tracks.parts):
        for batch in file.iter_batches(500_000, columns=[*SUBJECT_KEYS, "time", column]):
            rows = batch.to_pandas().set_axis([*SUBJECT_KEYS, "start", "behaviour"], axis=1)
            rows = rows.assign(start=to_seconds(rows["start"])).drop_duplicates()
            gap = -rows.groupby(SUBJECT_KEYS, sort=False)["start"].diff(-1)
            rows["end"] = rows["start"] + gap.where((gap > 0) & (gap <= max_gap), step)
            rows = rows.dropna(subset="behaviour")
            names = rows["behaviour"].astype("str")
            if pd.api.types.is_float_dtype(rows["behaviour"]):
                names = names.str.removesuffix(".0")
            rows["behaviour"] = names.mask(names.str.casefold().isin(unobserved_codes), "")
            batch_bouts.append(merge_intervals(rows, BOUT_KEYS, step / 2))
    bouts = merge_intervals(pd.concat(batch_bouts), BOUT_KEYS, step / 2)
    return _build_labels(bouts, LabelMetadata())


def _build_labels(bouts: pd.DataFrame, metadata: LabelMetadata) -> LabelBouts:
    resolution = estimate_clock_resolution(bouts["start"])
    labels = LabelBouts(bouts, replace(metadata, clock_resolution=resolution))
    if len(names := labels.behaviours) > MAX_BEHAVIOUR_COUNT:
        raise EthomineError(
            f"`labels` has {len(names):,} different behaviours ({format_name_list(names, 5)}), and "
            f"the limit is {MAX_BEHAVIOUR_COUNT}. Check that it names the right column, or merge "
            "behaviours with `recode`.",
            ErrorCode.LIMIT_EXCEEDED,
            key="labels",
        )
    return labels
