"""When each animal was visible, so that an unobserved answer is not counted as no answer."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.kernels import Flags, Longs
from ethomine.analyses.interactions.trees.turns import MICROSECONDS, to_microseconds
from ethomine.intervals.algebra import (
    find_overlapping,
    intersect_intervals,
    subtract_intervals,
    sum_durations,
    unite_intervals,
)
from ethomine.intervals.observation import ObservedTime
from ethomine.storage.clean_metadata import CleanMetadata

_ALL_TIME = np.array([[-1, 1]]) * 10**18


def _round_to_microseconds(seconds: np.ndarray) -> Longs:
    return np.rint(seconds * MICROSECONDS).astype(np.int64)


class Visibility:
    """The observed time of the sessions and animals in `nodes`. Times are in microseconds.

    A session whose observed time is unknown gives no rate. Its last event is no sign that the
    watch ended, so an answer that is due later counts as observable. If an analysis wrote the
    events, the time between an animal's bouts is unobserved.
    """

    def __init__(self, nodes: pd.DataFrame, metadata: CleanMetadata) -> None:
        by_session = nodes.groupby("session")
        sessions = by_session.agg(start=("time", "min"), end=("end", "max"))
        extents = sessions.reset_index().assign(animal="")
        if metadata.behaviours is None:
            start, end = _ALL_TIME[0] / MICROSECONDS
            extents = extents.assign(start=start, end=end)
        self._observed = ObservedTime(metadata, extents)
        self._observed_in_group = ObservedTime(
            metadata.model_copy(update={"animal_periods": []}), extents
        )
        self._events = np.column_stack([to_microseconds(nodes[name]) for name in ("time", "end")])
        self._is_named = nodes["named"].to_numpy()
        self._session_rows: dict[Any, Any] = by_session.indices
        self._subject_rows: dict[Any, Any] = nodes.groupby(["session", "animal"]).indices
        self._has_bouts = metadata.behaviours is not None
        self._has_animal_periods = bool(metadata.animal_periods)
        self._known_sessions = {
            session: self._compute_session_intervals(session)
            for session in self._observed.list_sessions()
            if self._observed.is_known(session)
        }
        self._get_visible_intervals = cache(self._compute_visible_intervals)
        self._get_hidden_intervals = cache(self._compute_hidden_intervals)

    @property
    def observed_hours(self) -> float:
        """The observed time of all the sessions for which it is known."""
        return sum(map(sum_durations, self._known_sessions.values())) / MICROSECONDS / 3600

    def compute_event_rates(self) -> np.ndarray:
        """Return what each node adds to its behaviour's rate an hour. All NaN if none is known.

        That is 1 over its animal's observed hours: those of all sessions, times the share of its
        own sessions in which it was visible. A node outside the known observed time adds nothing.
        """
        visible, observed = Counter[str](), Counter[str]()
        subjects = [key for key in self._subject_rows if key[0] in self._known_sessions]
        for session, animal in subjects:
            visible[animal] += int(sum_durations(self._get_visible_intervals(session, animal)))
            observed[animal] += int(sum_durations(self._known_sessions[session]))
        rates, hours = np.full(len(self._events), np.nan), self.observed_hours
        for session, animal in subjects:
            if visible[animal]:
                rows = self._subject_rows[session, animal]
                is_counted = ~self._find_unfollowed_events(session, animal, rows)
                rates[rows] = is_counted * observed[animal] / visible[animal] / hours
        return rates

    def is_visible(self, session: str, animal: str, start: Longs, end: Longs) -> Flags:
        """Return whether `animal` was visible throughout each interval from `start` to `end`."""
        # A named response has no wait, and was recorded even if the partner was not followed.
        is_group_level = self._has_animal_periods and bool((start == end).all())
        hidden = self._get_hidden_intervals(session, animal, is_group_level)
        return np.searchsorted(hidden[:, 1], start, "right") >= np.searchsorted(hidden[:, 0], end)

    def _compute_session_intervals(self, session: str) -> Longs:
        intervals = _round_to_microseconds(self._observed.compute_intervals(session))
        if self._has_bouts:
            bouts = self._events[self._session_rows.get(session, [])]
            return intersect_intervals(intervals, unite_intervals(bouts, 1))
        return intervals

    def _compute_visible_intervals(self, session: str, animal: str) -> Longs:
        intervals = _round_to_microseconds(self._observed.compute_intervals(session, animal))
        for subject in {(session, animal), (session, "")}:  # "" is the whole group.
            if self._has_bouts and subject in self._subject_rows:
                bouts = unite_intervals(self._events[self._subject_rows[subject]], 1)
                intervals = intersect_intervals(intervals, bouts)
        return intervals

    def _find_unfollowed_events(self, session: str, animal: str, rows: Longs) -> Flags:
        """Return which `rows` start outside `animal`'s own watches, as in another's follow."""
        if not self._has_animal_periods or self._has_bouts:
            return np.zeros(len(rows), bool)
        group = _round_to_microseconds(self._observed_in_group.compute_intervals(session, animal))
        unfollowed = subtract_intervals(group, self._get_visible_intervals(session, animal))
        time = self._events[rows, 0]
        return find_overlapping(time, time, unfollowed) & ~self._is_named[rows]

    def _compute_hidden_intervals(self, session: str, animal: str, is_group_level: bool) -> Longs:
        rows = self._subject_rows.get((session, animal), np.empty(0, np.int64))
        if is_group_level or self._find_unfollowed_events(session, animal, rows).any():
            seconds = self._observed_in_group.compute_intervals(session, animal)
            visible = _round_to_microseconds(seconds)
        else:
            visible = self._get_visible_intervals(session, animal)
        hidden = np.concatenate([_ALL_TIME[0, :1], visible.ravel(), _ALL_TIME[0, 1:]]).reshape(
            -1, 2
        )
        return hidden[hidden[:, 1] > hidden[:, 0]]
