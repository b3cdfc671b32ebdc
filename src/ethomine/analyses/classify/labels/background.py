"""Label the scored time in which no behaviour was coded."""

from copy import replace

import numpy as np
import pandas as pd

from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.recording.chunks import compute_extents
from ethomine.analyses.classify.schemas import SUBJECT_KEYS
from ethomine.intervals.algebra import (
    intersect_intervals,
    merge_intervals,
    subtract_intervals,
    sum_durations,
)
from ethomine.intervals.observation import ObservedTime
from ethomine.storage.clean_table import CleanTable

MIN_SCORED_FRACTION = 0.5
"""Labels that span this fraction of a subject's record are taken to cover all of it."""
MAX_UNCODED_SECONDS = 6 * 3600.0
"""A longer time without any label is a break in the scoring, such as a night."""


def fill_background(
    labels: LabelBouts, name: str, extents: pd.DataFrame, events: CleanTable | None
) -> LabelBouts:
    """Add bouts of the behaviour `name` wherever a subject was scored and has no label.

    The scored time is the observed time of `events`, if they state it. Otherwise it is inferred
    from the span of the labels. Subjects, and raters, with no label at all are not scored.
    """
    sessions = compute_extents(extents.groupby("session"))
    records = pd.concat([extents, sessions.reset_index().assign(animal="")])
    records = records.drop_duplicates(SUBJECT_KEYS).set_index(SUBJECT_KEYS)[["start", "end"]]
    observed = ObservedTime(events.metadata, extents) if events else None
    keys = list(labels.bouts.columns.drop(["behaviour", "start", "end"]))
    out_of_sight = labels.bouts[labels.bouts["behaviour"] == ""]
    parts, inferred_seconds = [labels.bouts], 0.0
    for key, rows in labels.observed.groupby(keys):
        subject = dict(zip(keys, map(str, key), strict=True))
        session, animal = subject["session"], subject["animal"]
        coded, record = rows[["start", "end"]].to_numpy(), records.loc[[(session, animal)]]
        if observed and observed.is_known(session):
            scored = observed.compute_intervals(session, animal)
        else:
            scored = merge_intervals(rows, [], MAX_UNCODED_SECONDS).to_numpy()
            whole = record.to_numpy()
            is_whole = sum_durations(scored) >= MIN_SCORED_FRACTION * sum_durations(whole)
            scored = whole if is_whole and len(scored) == 1 else scored
            inferred_seconds += sum_durations(scored)
        hidden = out_of_sight[out_of_sight["session"] == session]
        hidden = hidden.loc[hidden["animal"].isin(["", animal]), ["start", "end"]].to_numpy()
        uncoded = subtract_intervals(scored, np.concatenate([coded, hidden]))
        uncoded = intersect_intervals(uncoded, record.to_numpy())
        parts.append(
            pd.DataFrame(uncoded, columns=["start", "end"]).assign(**subject, behaviour=name)
        )
    bouts = merge_intervals(pd.concat(parts), [*keys, "behaviour"])
    is_visible = bouts["behaviour"] != ""
    metadata = replace(
        labels.metadata,
        input_seconds=(bouts["end"] - bouts["start"])[is_visible].sum(),
        is_scored_time_inferred=inferred_seconds > 0,
    )
    return LabelBouts(bouts, metadata)
