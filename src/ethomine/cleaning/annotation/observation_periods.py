"""Derive observation periods (watches) and out-of-sight intervals from annotations.

`rows` has the columns `session`, `animal`, `role`, and `start` and `end` in seconds.
"""

import numpy as np
import pandas as pd

from ethomine.intervals.algebra import merge_intervals

EVENT, START, END, UNOBSERVED = range(4)
"""The roles of a row: a behaviour, either marker, or a code for out of sight."""

DEFAULT_WATCH_SECONDS = 3600.0
"""The typical duration of a watch, in a session with no pair of markers."""
MIN_NIGHT_SECONDS = 6 * 3600.0


def sort_annotations(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort by session and time, so that an event at the time of a marker is inside its watch.

    If one watch ends as the next starts, simultaneous events belong to the next. An event precedes
    a simultaneous out-of-sight code.
    """
    role = rows["role"]
    has_start = (role == START).groupby([rows["session"], rows["start"]]).transform("any")
    cases = [(role == END) & has_start, role == START, role == EVENT, role == UNOBSERVED]
    ranked = rows.assign(rank=np.select(cases, range(4), 4))
    return ranked.sort_values(["session", "start", "rank"], kind="stable")


def assign_watches(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the index of each row's `watch` to the result of `sort_annotations`.

    A watch runs from a start marker to an end marker. Markers can be missing, so events outside a
    pair also form a watch, which ends at an idle time longer than the session's median watch.
    Inside a pair, only an idle time of over five watches and `MIN_NIGHT_SECONDS` shows that two
    markers are missing. A session with no markers is one watch.

    >>> rows = pd.DataFrame({"session": "", "start": [0, 5, 60, 500, 510, 560]})
    >>> rows = rows.assign(end=rows["start"], role=[START, EVENT, END, EVENT, EVENT, END])
    >>> assign_watches(rows)["watch"].tolist()
    [0, 0, 0, 1, 1, 1]
    """
    session, role = rows["session"], rows["role"]
    markers = rows[["role", "start"]].where(role.isin([START, END])).groupby(session)
    before, after = markers.ffill().groupby(session).shift(), markers.bfill()
    is_paired = (before["role"] == START) & (after["role"] == END)
    durations = (after["start"] - before["start"]).where(is_paired & (role == END))
    median = durations.groupby(session).transform("median").fillna(DEFAULT_WATCH_SECONDS)
    max_idle = median.mask(is_paired, np.maximum(5 * median, MIN_NIGHT_SECONDS))
    idle = rows["start"] - rows["end"].groupby(session).cummax().groupby(session).shift()
    has_markers = before["role"].notna() | after["role"].notna()
    is_outside = (before["role"] != START) & (after["role"] != END)
    is_first = (idle > max_idle) | is_outside & ((role == START) | (role.shift() == END))
    return rows.assign(watch=(idle.isna() | has_markers & is_first).cumsum() - 1)


def derive_watches(
    rows: pd.DataFrame, *, prefer_stated: bool, is_filtered: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the sorted `rows` with their `watch`, and the watches that the recording states.

    A session's watches come from its markers, or else from the columns `stated_start` and
    `stated_end`, which are added to `rows` as markers. If `is_filtered`, a watch without events
    counts only if its session has some, and `is_excluded` is false for one of its markers.
    """
    is_marker, keys = rows["role"].isin([START, END]), ["session", "stated_start", "stated_end"]
    stated = rows[keys].dropna().drop_duplicates().set_axis(["session", "start", "end"], axis=1)
    if not prefer_stated:
        stated = stated[~stated["session"].isin(rows.loc[is_marker, "session"])]
    stated = merge_intervals(stated, ["session"])
    markers = [
        stated.assign(start=stated[name], end=stated[name], role=role, animal="", is_excluded=False)
        for name, role in (("start", START), ("end", END))
    ]
    combined = pd.concat([rows, *markers], ignore_index=True) if len(stated) else rows
    watches = assign_watches(sort_annotations(combined))
    sessions = rows.loc[is_marker, "session"].drop_duplicates()
    marked = watches[watches["session"].isin(sessions[~sessions.isin(stated["session"])])]
    if is_filtered:
        is_event = marked["role"] == EVENT
        has_events = is_event.groupby(marked["session"]).transform("any")
        is_selected = is_event | (has_events & ~marked["is_excluded"])
        marked = marked[is_selected.groupby(marked["watch"]).transform("any")]
    periods = pd.concat([extract_observation_periods(marked).drop_duplicates(), stated])
    return watches, periods.sort_values(["session", "start"])


def extract_observation_periods(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `session`, `start` and `end` of each watch."""
    return rows.groupby("watch").agg({"session": "first", "start": "min", "end": "max"})


def extract_unobserved_intervals(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `session`, `animal`, `start` and `end` of each out-of-sight interval.

    A code with no end lasts until the animal's next event (any animal's, if it is for the whole
    group), or else until the end of the watch.
    """
    spans = rows.loc[rows["role"] == UNOBSERVED, ["session", "animal", "start", "end", "watch"]]
    spans = spans.sort_values("start", kind="stable", ignore_index=True)
    events = rows.loc[rows["role"] == EVENT, ["watch", "animal", "start"]]
    events = pd.concat([events, events.assign(animal="")]).assign(next_event=pd.col("start"))
    events = events.astype(spans[["animal"]].dtypes).sort_values("start")
    matches = pd.merge_asof(
        spans,
        events,
        "start",
        by=["watch", "animal"],
        direction="forward",
        allow_exact_matches=False,
    )
    watch_ends = spans["watch"].map(extract_observation_periods(rows)["end"])
    default_ends = matches["next_event"].fillna(watch_ends)
    spans["end"] = spans["end"].where(spans["end"] > spans["start"], default_ends)
    return spans.drop(columns="watch").sort_values(["session", "animal", "start", "end"])


def number_contiguous_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each event's `period` and `sighting`, numbered from 1 in its session.

    A period ends at a marker, or when the whole group goes out of sight. An animal's sighting also
    ends when that animal does.
    """
    role, session, animal = rows["role"], rows["session"], rows["animal"]
    is_event, is_unobserved = role == EVENT, role == UNOBSERVED
    period = (role.isin([START, END]) | is_unobserved & (animal == "")).cumsum() + rows["watch"]
    sighting = period + is_unobserved.groupby([session, animal]).cumsum()
    periods = period[is_event].groupby(session).rank("dense")
    sightings = sighting[is_event].groupby([session, animal]).rank("dense")
    return pd.DataFrame({"period": periods, "sighting": sightings}).astype(np.int64)
