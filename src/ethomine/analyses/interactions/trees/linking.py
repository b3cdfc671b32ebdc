"""Derive the rule for linking events by timing: clock resolution, gap and its origin."""

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.schemas import LinkingRule
from ethomine.analyses.interactions.trees.turns import (
    MICROSECONDS,
    factorize_columns,
    to_microseconds,
)
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.units import format_duration
from ethomine.intervals.sampling import estimate_clock_resolution

DEFAULT_GAP = 3.0
_MIN_DISTINCT_TIMES = 20
_ADJACENCY_TOLERANCE = 50_000
"""Microseconds between states that abut: a frame of video, or the 1 ms that BORIS leaves."""


def estimate_session_resolution(events: pd.DataFrame) -> float:
    """Return the clock resolution of `events` in seconds, allowing each session its own origin.

    A few times can share a long step by chance, so they give at most 1 s, or else whole minutes.
    """
    time = pd.Series(to_microseconds(events["time"]))
    offsets = (time - time.groupby(events["session"].to_numpy()).transform("min")).unique()
    # Passing milliseconds instead of seconds makes the estimate exact to the microsecond.
    resolution = max(round(1000 * estimate_clock_resolution(offsets / 1000)), 1)
    if len(offsets) < _MIN_DISTINCT_TIMES:
        whole_minutes = not (time % (60 * MICROSECONDS)).any()
        resolution = 60 * MICROSECONDS if whole_minutes else int(np.gcd(resolution, MICROSECONDS))
    return resolution / MICROSECONDS


def compute_adjacent_share(events: pd.DataFrame) -> float:
    """Return the share of `events` that start when the same animal's previous state ends."""
    subject = factorize_columns(events["session"], events["animal"])
    start, end = to_microseconds(events["time"]), to_microseconds(events["end"])
    order = np.lexsort((start, subject))
    states = order[end[order] > start[order]]
    before, after = states[:-1], states[1:]
    is_adjacent = abs(start[after] - end[before]) <= _ADJACENCY_TOLERANCE
    is_adjacent &= subject[before] == subject[after]
    return int(is_adjacent.sum()) / max(len(subject) - int(subject.max()) - 1, 1)


def derive_timing_rule(
    events: pd.DataFrame, gap: float | None, gap_from: str | None, *, own_acts: bool
) -> LinkingRule:
    """Derive defaults for `gap` and `gap_from`, and reject a `gap` below the clock resolution."""
    resolution, adjacent_share = estimate_session_resolution(events), compute_adjacent_share(events)
    has_bouts = adjacent_share > 0.5
    own_acts = own_acts or bool(events.groupby("session")["animal"].nunique().max() == 1)
    if gap is None:
        gap = max(DEFAULT_GAP, resolution)
        if has_bouts and not own_acts:
            median = np.median(to_microseconds(events["end"]) - to_microseconds(events["time"]))
            gap = max(gap, float(f"{median / MICROSECONDS / 10:.2g}"))
    # If any animal is always in a state, a gap from the end would chain all events into one tree.
    gap_from = gap_from or ("start" if adjacent_share > 0.2 and not own_acts else "end")
    if gap < resolution and not (has_bouts and gap_from == "end"):
        raise EthomineError(
            f"The clock is too coarse for a `gap` of {format_duration(gap)}: times move in steps "
            f"of {format_duration(resolution)}, so nothing shows which event answered which. Name "
            f"the `response` or `parent` column, or set `gap` to {format_duration(resolution)} or "
            "more.",
            ErrorCode.INVALID_STUDY,
            key="gap",
        )
    return LinkingRule(
        method="timing",
        clock_resolution=resolution,
        has_bouts=has_bouts,
        gap=gap,
        gap_from=gap_from,
        own_acts=own_acts,
    )
