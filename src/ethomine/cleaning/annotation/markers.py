"""Distinguish the markers of observation periods from behaviours that resemble them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.annotation.codes import DEFAULT_MARKERS, MARKER_SYNONYMS, match_codes
from ethomine.cleaning.annotation.observation_periods import END, START
from ethomine.cleaning.rows import RowSet, count_values, rank_groups
from ethomine.cleaning.staging.ordering import SERIES
from ethomine.cleaning.statistics import CleaningStatistics
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.readers.annotation.boris import NEVER_STARTED

STOP_ROW = "ends an event, and is used as that"
_MIN_PLACEHOLDER_FRACTION = 0.9
"""A form that requires a behaviour has the same placeholder in this fraction of marker rows."""


def count_markers(rows: RowSet, roles: np.ndarray) -> None:
    """Record how many `rows` are markers, how many have a duration, and their behaviours."""
    is_marker, counts = np.isin(roles, (START, END)), rows.statistics.marker_counts
    counts["events"] = int((~is_marker).sum())
    if is_marker.any():
        is_code = match_codes(rows["behaviour"], DEFAULT_MARKERS)
        has_duration = "end" in rows and rows.get_floats("end") > rows.get_floats("time")
        counts.update(starts=int((roles == START).sum()), ends=int((roles == END).sum()))
        counts.update(codes=int(is_code.sum()), durations=int((is_code & has_duration).sum()))
        behaviours = rows["behaviour"].filter(is_marker & ~is_code).drop_null()
        rows.statistics.marked_behaviours.update(count_values(behaviours))


def check_markers(statistics: CleaningStatistics) -> None:
    """Raise `EthomineError` if the rows that `count_markers` counted could be behaviours."""
    counts, behaviours = statistics.marker_counts, statistics.marked_behaviours
    is_varied = max(behaviours.values(), default=0) < _MIN_PLACEHOLDER_FRACTION * behaviours.total()
    if counts["codes"] and not (counts["starts"] and counts["ends"]):
        cause = "Only one of the codes Start and End is used"
    elif counts["durations"]:
        cause = "Some rows coded Start or End have a duration"
    elif behaviours and (
        is_varied or counts["starts"] + counts["ends"] > max(counts["events"], 10)
    ):
        cause = (
            f"Rows marked Start or End hold behaviours ({format_name_list(sorted(behaviours), 3)})"
        )
    else:
        return
    message = f"{cause}. To make events of such rows, set `markers: none`. If they only bound the "
    message += "observed time, set `markers: [Start, End]`."
    candidates = ["none", list(DEFAULT_MARKERS)]
    raise EthomineError(message, ErrorCode.AMBIGUOUS_MARKERS, key="markers", candidates=candidates)


def pair_state_events(rows: RowSet) -> None:
    """End each behaviour that is marked Start at its next row that is marked End."""
    marker_codes = zip(DEFAULT_MARKERS, MARKER_SYNONYMS, strict=True)
    is_start, is_stop = (match_codes(rows["marker"], codes) for codes in marker_codes)
    keys = [name for name in (SERIES, "behaviour", "partner", "rater") if name in rows]
    states, indices = rank_groups(rows.table, keys)[0], np.flatnonzero(is_start | is_stop)
    indices = indices[np.argsort(states[indices], kind="stable")]
    starts, stops = indices[:-1], indices[1:]
    is_pair = is_start[starts] & is_stop[stops] & (states[starts] == states[stops])
    stop_rows, is_used = np.full(len(rows), -1), np.zeros(len(rows), bool)
    stop_rows[starts[is_pair]], is_used[stops[is_pair]] = stops[is_pair], True
    ends = rows["time"].take(pa.array(stop_rows, mask=stop_rows < 0))
    rows["end"] = pc.coalesce(ends, rows["end"]) if "end" in rows else ends
    rows.reject(is_stop, pc.if_else(is_used, STOP_ROW, NEVER_STARTED))
