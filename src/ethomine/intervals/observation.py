"""Observed time: the denominator of every rate and share."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ethomine.core.geometry import Floats
from ethomine.core.times import to_seconds
from ethomine.intervals.algebra import intersect_intervals, subtract_intervals, unite_intervals
from ethomine.intervals.coverage import RecordingCoverage
from ethomine.intervals.periods import Periods, SpanIndex, to_interval_array

_MAX_SILENT_SECONDS = 86_400

UNKNOWN_TIME_ADVICE = (
    "The files do not state how long the animals were observed, so there are no rates. Set the "
    "data set's `observations` to a table with the start and end of each watch, or to the "
    "duration of every session, such as `10 min`."
)
"""The sentence that a report shows where `ObservedTime.is_known` is false."""


def _widen_to_log(bounds: Floats, other_spans: Floats) -> Floats:
    """Replace each interval of `bounds` by the unbroken run of all the intervals that holds it."""
    runs = unite_intervals(np.concatenate([bounds, other_spans]), _MAX_SILENT_SECONDS)
    return runs[np.searchsorted(runs[:, 0], bounds[:, 0], "right") - 1]


class ObservedTime:
    """When each session, and each animal in it, was observed. Times are in seconds.

    A continuous recording without observation periods was observed from its first row to its
    last. Where there are no sessions either, that holds for each animal's own rows or, in a log
    that the animals share, for those of all animals whose records overlap. For coded events that
    span is only a lower bound: test `is_known` before dividing by it.

    Parameters
    ----------
    extents
        The `session`, `animal`, `start` and `end` of each animal's rows, as in ``animals.parquet``.
    """

    def __init__(self, coverage: RecordingCoverage, extents: pd.DataFrame) -> None:
        self._is_continuous = coverage.is_continuous
        self._periods = Periods(coverage)
        self._gaps = SpanIndex(coverage.gaps)
        self._observation_periods = SpanIndex(coverage.observation_periods)
        self._stated_sessions = {
            span.session for span in coverage.observation_periods if span.session is not None
        }
        self._out_of_sight = SpanIndex(coverage.out_of_sight)
        rows = extents.assign(start=to_seconds(extents["start"]), end=to_seconds(extents["end"]))
        sessions = rows.groupby("session").agg({"start": "min", "end": "max"})
        self._session_extents = dict(zip(sessions.index, sessions.to_numpy(), strict=True))
        excluded = SpanIndex(coverage.excluded_spans if coverage.is_shared_log else [])
        for session, extent in self._session_extents.items():
            if spans := excluded.select_spans(session):
                widened = _widen_to_log(np.array([extent]), to_interval_array(spans))
                self._session_extents[session] = widened[0]
        rows = rows[rows["session"] == ""]
        bounds = rows[["start", "end"]].to_numpy()
        if coverage.is_shared_log and len(bounds):
            bounds = _widen_to_log(bounds, to_interval_array(excluded.select_spans("")))
        self._animal_extents = dict(zip(rows["animal"], bounds, strict=True))
        self._animal_periods = defaultdict(list)
        for span in coverage.animal_periods:
            self._animal_periods[span.session, span.animal].append(span)

    def is_known(self, session: str) -> bool:
        """Return whether the recording states when `session` was observed. If not, give no rate."""
        return self._is_continuous or bool(self._observation_periods.select_spans(session))

    def list_sessions(self) -> list[str]:
        """List the sessions with rows, and those that were observed and have none."""
        return sorted({*self._session_extents, *self._stated_sessions})

    def compute_intervals(self, session: str, animal: str | None = None) -> Floats:
        """Return the intervals in which `session` was recorded and `animal`, if given, in sight."""
        intervals = to_interval_array(self._observation_periods.select_spans(session))
        if not len(intervals):
            has_own_extent = session == "" and animal in self._animal_extents
            extent = self._animal_extents[animal] if has_own_extent else None
            intervals = np.array([self._session_extents[session] if extent is None else extent])
        unobserved = self._gaps.select_spans(session)
        if animal is not None:
            periods = self._animal_periods
            if own := periods.get((session, animal)) or periods.get((None, animal)):
                intervals = intersect_intervals(intervals, to_interval_array(own))
            spans = self._out_of_sight.select_spans(session)
            unobserved += [span for span in spans if span.animal in ("", animal)]
        return subtract_intervals(intervals, to_interval_array(unobserved))

    def compute_seconds_by_phase(self, session: str, animal: str) -> dict[str, float]:
        """Return the observed seconds of `animal` in each phase, sorted. "" is outside any."""
        start, end = self.compute_intervals(session, animal).T
        parts = self._periods.split_intervals(session, start, end, animal)
        seconds: dict[str, float] = defaultdict(float)
        for phase, duration in zip(parts.phase, parts.end - parts.start, strict=True):
            seconds[phase or ""] += float(duration)
        return dict(sorted(seconds.items()))
