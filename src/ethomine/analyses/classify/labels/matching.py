"""Match labels to the sessions, animals and period of a recording."""

from copy import replace

import numpy as np
import pandas as pd

from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.recording.chunks import compute_extents
from ethomine.analyses.classify.schemas import SUBJECT_KEYS
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.times import INSTANT
from ethomine.intervals.algebra import merge_intervals
from ethomine.storage.clean_table import CleanTable


def create_no_overlap_error(reason: str) -> EthomineError:
    """Return the error for labels that match no recorded time."""
    message = f"No label overlaps the record: {reason}"
    return EthomineError(message, ErrorCode.INSUFFICIENT_DATA, key="labels")


def match_labels(
    labels: LabelBouts, events: CleanTable, table: CleanTable, extents: pd.DataFrame
) -> LabelBouts:
    """Assign `labels` to the sessions of `table`, and keep those within its animals' `extents`."""
    if events.time_type != table.time_type:
        dated, timed = ("labels", "record") if events.time_type == INSTANT else ("record", "labels")
        raise create_no_overlap_error(
            f"times are dates in the {dated}, but seconds from the start in the {timed}. "
            "Give both the same clock."
        )
    bouts, sessions = labels.bouts, compute_extents(extents.groupby("session"))
    if bouts.empty:
        return labels
    is_unnamed = (bouts["session"] == "").all() or (sessions.index == "").all()
    is_single_session = len(sessions) == bouts["session"].nunique() == 1
    if is_unnamed and (table.time_type == INSTANT or is_single_session):
        bouts = _assign_sessions_by_time(bouts, sessions)
    if not bouts["session"].isin(sessions.index).any():
        raise create_no_overlap_error(
            f"the labels' sessions are {_format_ids(bouts['session'])}, and the record's are "
            f"{_format_ids(extents['session'])}. Make them match, with `from_name` or `recode`."
        )
    bouts = bouts.assign(input_id=bouts["animal"], animal=_qualify_animal_ids(bouts, extents))
    groups = sessions.reset_index().assign(animal="")
    subjects = pd.concat([extents, groups]).drop_duplicates(SUBJECT_KEYS)
    matched = bouts.merge(subjects, on=SUBJECT_KEYS, suffixes=("", "_data"))
    if matched.empty:
        raise create_no_overlap_error(
            f"the labels name the animals {_format_ids(bouts['animal'])}, and the record has "
            f"{_format_ids(extents['animal'])}. Make them match, with `recode`."
        )
    overlaps = matched["start"].lt(matched["end_data"]) & matched["end"].gt(matched["start_data"])
    if not overlaps.any():
        raise create_no_overlap_error(
            f"the labels run {_format_period(matched, table)}, and their animals' records "
            f"{_format_period(extents, table)}. Check `timezone`, `date_format` and `rate` of both."
        )
    metadata = replace(
        labels.metadata,
        input_seconds=(labels.observed["end"] - labels.observed["start"]).sum(),
        unknown_animals=sorted({*bouts["input_id"]} - {*matched["input_id"], *subjects["animal"]}),
        unknown_sessions=sorted(set(bouts["session"]) - set(sessions.index)),
    )
    return LabelBouts(matched.loc[overlaps, labels.bouts.columns], metadata)


def _assign_sessions_by_time(bouts: pd.DataFrame, sessions: pd.DataFrame) -> pd.DataFrame:
    """Copy each bout into all `sessions` that it overlaps, whatever session it names.

    The first session gets every bout, so that those that overlap none can still be reported.
    """
    indices = [
        np.flatnonzero((bouts["start"] < end) & (bouts["end"] > start))
        for start, end in sessions.to_numpy()
    ]
    indices[0] = np.arange(len(bouts))
    names = sessions.index.repeat(list(map(len, indices)))
    copies = bouts.iloc[np.concatenate(indices)].assign(session=names)
    return merge_intervals(copies, list(bouts.columns.drop(["start", "end"])))


def _qualify_animal_ids(bouts: pd.DataFrame, extents: pd.DataFrame) -> pd.Series:
    """Return the recording's id for each bout, where `ids_within` prefixed only the recording's."""
    ids = extents.assign(suffix=extents["animal"].str.split("/").str[-1])
    ids = ids.drop_duplicates(["session", "suffix"], keep=False).set_index(["session", "suffix"])
    qualified = ids["animal"].reindex(pd.MultiIndex.from_frame(bouts[SUBJECT_KEYS]))
    return pd.Series(qualified.to_numpy(), bouts.index, "str").fillna(bouts["animal"])


def drop_duplicate_subjects(labels: LabelBouts, animals: pd.DataFrame) -> LabelBouts:
    """Drop the labels of subjects that the column `same_as` of `animals` marks as duplicates."""
    bouts, is_duplicate = labels.bouts, animals.set_index(SUBJECT_KEYS)["same_as"] != ""
    by_session = is_duplicate.groupby("session").all()
    is_dropped = bouts.set_index(SUBJECT_KEYS).index.isin(is_duplicate.index[is_duplicate])
    is_dropped |= bouts["session"].isin(by_session.index[by_session]).to_numpy()
    metadata = replace(labels.metadata, duplicate_count=int(is_dropped.sum()))
    return LabelBouts(bouts[~is_dropped], metadata)


def _format_ids(ids: pd.Series) -> str:
    return format_name_list([name or "unnamed" for name in sorted(ids.unique())], 6)


def _format_period(intervals: pd.DataFrame, table: CleanTable) -> str:
    start, end = intervals["start"].min(), intervals["end"].max()
    if table.time_type != INSTANT:
        return f"from {start:,.6g} s to {end:,.6g} s"
    start, end = pd.to_datetime([start, end], unit="s")
    return f"from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC"
