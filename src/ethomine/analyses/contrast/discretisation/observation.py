"""Divide each animal's observed time among its sequences, for bouts that do not cover that time."""

import numpy as np
import pandas as pd

from ethomine.intervals.algebra import split_at_edges
from ethomine.intervals.coverage import RecordingCoverage
from ethomine.intervals.observation import ObservedTime
from ethomine.intervals.periods import Periods
from ethomine.storage.clean_table import SERIES_KEYS


def assign_observed_intervals(
    sequences: pd.DataFrame,
    coverage: RecordingCoverage,
    observed_time: ObservedTime,
    by_phase: bool,
    max_duration: float,
) -> list[tuple[int, str, float, float]]:
    """Return the sequence, phase, start and end of each observed interval.

    Time without a bout belongs to the preceding sequence, of the same phase if `by_phase`. So a
    day without an event still counts in the denominator. With a finite `max_duration`, only that
    many seconds from the start of each sequence count.
    """
    periods, rows = Periods(coverage), []
    for (session, animal, *phase), own in sequences.groupby([*SERIES_KEYS, *["group"] * by_phase]):
        intervals = observed_time.compute_intervals(session, animal)
        parts = periods.split_intervals(session, intervals[:, 0], intervals[:, 1], animal)
        is_kept = parts.phase == phase[0] if by_phase else np.ones(len(parts.start), bool)
        start, end, phases = parts.start[is_kept], parts.end[is_kept], parts.phase[is_kept]
        own = own.sort_values("start")
        first_time, last_time = own["start"].to_numpy(), own["end"].to_numpy()
        interval_start = np.append(-np.inf, start)[np.searchsorted(start, first_time[1:], "right")]
        cuts = np.where(interval_start >= last_time[:-1], interval_start, first_time[1:])
        edges = np.array([-np.inf, *cuts, np.inf])
        source, index, _ = split_at_edges(start, end, edges)
        start, end = np.fmax(start[source], edges[index]), np.fmin(end[source], edges[index + 1])
        if np.isfinite(max_duration):
            start, end = np.clip([start, end], first_time[index], first_time[index] + max_duration)
        numbers = own["sequence"].to_numpy(float, na_value=np.nan)[index]
        rows += [
            (int(numbers[i]), phases[source[i]] or "", float(start[i]), float(end[i]))
            for i in np.flatnonzero(~np.isnan(numbers) & (end > start))
        ]
    return sorted(rows, key=lambda row: (row[0], row[2]))
