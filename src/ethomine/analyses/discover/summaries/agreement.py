"""Compare discovered activities with observed behaviour."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from ethomine.analyses.discover.activities.contingency import compute_adjusted_rand, cross_tabulate
from ethomine.analyses.discover.windows.series import iter_series_frames
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.times import to_seconds
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable


def validate_label_times(table: CleanTable, labels: CleanTable) -> None:
    """Raise an error unless `table` and `labels` both have dates, or both have seconds."""
    if labels.time_type != table.time_type:
        message = "`labels` and `data` have different time types: one dates, the other seconds."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="labels")


def compare_labels(windows: CleanTable, labels: CleanTable) -> pd.DataFrame:
    """Count the windows of each ``observed`` behaviour and each ``activity``.

    An event covers the windows that are centred inside it, or else the window in which it starts.
    An event with no animal applies to the whole group. ``of_observed`` is the count as a share of
    the behaviour's windows, and ``of_activity`` of all the activity's, observed or not.
    """
    validate_label_times(windows, labels)
    events = labels.read([*SERIES_KEYS, "time", "behaviour", *["end"] * ("end" in labels)])
    events = events[~events["behaviour"].isin(labels.metadata.unobserved_codes)]
    starts, behaviours = to_seconds(events["time"]), events["behaviour"].to_numpy()
    ends = np.fmax(starts, to_seconds(events["end"])) if "end" in events else starts
    events_by_key = events.groupby(list(SERIES_KEYS)).indices
    pair_counts, activity_counts = Counter[tuple[str, str]](), Counter[str]()
    for key, rows in iter_series_frames(windows):
        activities = rows["activity"].to_numpy()
        activity_counts.update(activities)
        event_keys = product({key["session"], ""}, {key["animal"], ""})
        index = np.array([i for pair in event_keys for i in events_by_key.get(pair, [])], np.intp)
        first, stop = np.searchsorted(rows["time"], [starts[index], ends[index]])
        containing = np.searchsorted(rows["start"], starts[index], "right") - 1
        is_contained = (containing >= 0) & (starts[index] < rows["end"].to_numpy()[containing])
        is_short = (first == stop) & is_contained
        first[is_short], stop[is_short] = containing[is_short], containing[is_short] + 1
        for behaviour in set(behaviours[index]):
            mask = behaviours[index] == behaviour
            opened, closed = (np.bincount(i[mask], minlength=len(rows) + 1) for i in (first, stop))
            is_covered = (opened - closed).cumsum()[:-1] > 0
            pair_counts.update((behaviour, name) for name in activities[is_covered])
    if not pair_counts:
        raise EthomineError(
            "None of the `labels` falls in a window of the same animal. Check the sessions, the "
            f"time zones and their animals: {format_name_list(events['animal'].unique(), 5)}.",
            ErrorCode.INSUFFICIENT_DATA,
            key="labels",
        )
    counts = pd.Series(pair_counts).sort_index().rename_axis(["observed", "activity"])
    table = counts.reset_index(name="windows")
    return table.assign(
        of_observed=table["windows"] / table.groupby("observed")["windows"].transform("sum"),
        of_activity=table["windows"] / table["activity"].map(activity_counts),
    )


def score_agreement(agreement: pd.DataFrame) -> float | None:
    """Return the adjusted Rand index of the observed windows, or None for a single behaviour."""
    if agreement["observed"].nunique() < 2:
        return None
    observed, activity = (pd.factorize(agreement[name])[0] for name in ("observed", "activity"))
    return compute_adjusted_rand(
        cross_tabulate(observed, activity, agreement["windows"].to_numpy())
    )
