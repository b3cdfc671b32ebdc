"""Refuse events that share a session but were not recorded together."""

import re

import numpy as np
import pandas as pd

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.intervals.algebra import merge_intervals

_RECORDING_NAME = re.compile(
    r"((home|test)_?)?(arena|cage|box|chamber|tank|aquarium|pen|enclosure|maze|apparatus|room|trial|"
    r"test|run|video|movie|clip|file|recording|observation|pair|dyad)(_?(id|no|number|name))?"
)


def check_single_rater(rows: pd.DataFrame, events: pd.DataFrame) -> None:
    """Refuse several raters' scorings of one animal, which would repeat each of its acts."""
    if "rater" not in events or events["rater"].nunique() < 2:
        return
    keys = ["session", "animal"]
    by_rater = rows.assign(rater=events["rater"].array).groupby([*keys, "rater"], as_index=False)
    spans = by_rater.agg(start=("time", "min"), end=("end", "max"))
    if pd.api.types.is_datetime64_any_dtype(spans["start"]):  # Observers may work in shifts.
        by_hour = rows.assign(rater=events["rater"].array, hour=rows["time"].dt.floor("10min"))
        has_overlap = by_hour.groupby([*keys, "hour"])["rater"].nunique().gt(1).mean() > 0.2
    else:
        has_overlap = len(merge_intervals(spans, keys, max_gap=-1e-6)) < len(spans)
    if has_overlap:
        raters = sorted(events["rater"].dropna().unique())
        raise EthomineError(
            f"The raters {format_name_list(raters, 4)} scored the same animals at the same times, "
            f"so acts would count twice. Choose one with `where: {{rater: {raters[0]}}}` in the "
            "data set.",
            ErrorCode.INVALID_STUDY,
            key="data",
        )


def check_shared_recording(rows: pd.DataFrame, events: pd.DataFrame) -> None:
    """Refuse to link animals by timing if each seems to have been timed in its own recording."""
    is_dated = pd.api.types.is_datetime64_any_dtype(rows["time"])
    if (rows["session"] != "").any() or rows["partner"].count():
        return
    animals, override = rows["animal"].to_numpy(), "If they were together, set `link_by: timing`."
    for name in filter(_RECORDING_NAME.fullmatch, events.columns):
        values = events[name].groupby(animals)
        is_separate = not is_dated or values.nunique().max() == 1
        spans = rows.groupby(pd.factorize(events[name])[0]).agg(
            start=("time", "min"), end=("end", "max")
        )
        spans = spans.sort_values("start")
        if is_separate and (spans["start"] < spans["end"].shift()).sum() * 2 >= len(spans) > 1:
            raise EthomineError(
                f"Events with different values of {name} cover the same times, and the data has no "
                f"session, so animals that never met would answer each other. Set `columns: "
                f"{{session: {name}}}` in the data set. {override}",
                ErrorCode.OVERLAPPING_RECORDINGS,
                key="link_by",
            )
    first = rows.sort_values("time", kind="stable").drop_duplicates("animal")
    if is_dated or len(first) < 3 or not np.all(first["time"] == 0):
        return
    # States that were coded together all start at 0 too, but they also end together.
    ends = rows.groupby("animal")["end"].max()
    if (first["end"] == 0).all() or ends.nunique() == len(ends):
        raise EthomineError(
            f"All {len(first):,} animals have their first event at 0 s, and the data has no "
            "session, so each seems to have been tested alone. If so, set `own_acts: true`, or "
            f"name the session with `columns` or `from_name`. {override}",
            ErrorCode.OVERLAPPING_RECORDINGS,
            key="own_acts",
            candidates=[True],
        )
