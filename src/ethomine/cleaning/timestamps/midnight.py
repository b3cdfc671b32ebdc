"""Find where a clock with no date passes midnight, in rows that run forwards or backwards."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.cleaning.rows import FILE, RowSet, rank_groups
from ethomine.core.errors import ErrorCode, EthomineError

HOUR, DAY = 3600, 86_400
MAX_DAYTIME_GAP = 18 * HOUR
"""A session with a longer pause between its morning and its evening was a night."""
MIN_OVERNIGHT_STEP = 8 * HOUR
"""An animal's clock that steps back less, as from 15:00 to 09:00, is of one day out of order."""


def record_day_starts(rows: RowSet, *, across_animals: bool) -> None:
    """Record in `statistics.day_starts` a clock time between each night's end and its start.

    Raise an error if the rows could be of one day or of two, or cover over 24 hours.
    """
    starts = rows.statistics.day_starts
    clocks = pd.Series(rows.get_floats("time")).dropna()
    if clocks.empty or clocks.max() > DAY:  # Past 24:00:00, the times count from the start.
        return
    sessions = rows["session"].to_numpy(zero_copy_only=False)[clocks.index]
    ordered = pd.DataFrame({"session": sessions, "clock": clocks}).sort_values(["session", "clock"])
    ordered["gap"] = ordered.groupby("session")["clock"].diff()
    for session, clock, gap in ordered[ordered["gap"] > MAX_DAYTIME_GAP].to_numpy():
        starts[session] = clock - gap / 2
    steps = _list_backward_steps(rows, across_animals)
    for row, step, evening, morning, is_sorted, is_one_animal in steps.to_numpy():
        is_rotated = is_sorted and evening > morning
        if (session := rows["session"][row].as_py()) in starts:
            continue
        if is_rotated and step > DAY / 2 and DAY - step <= max(evening - morning, 4 * HOUR):
            starts[session] = (evening + morning) / 2
        elif (is_one_animal and (is_rotated or step > 20 * HOUR)) or (
            is_rotated and step > DAY / 2
        ):
            raise _create_midnight_error(rows, row)


def shift_mornings(rows: RowSet, day_starts: Mapping[str, float], *, across_animals: bool) -> None:
    """Add 24 hours to the clock times before each session's value in `day_starts`."""
    ranks, sessions = rank_groups(rows.table, ["session"])
    starts = np.array([day_starts.get(name, 0) for name in sessions["session"].to_pylist()])[ranks]
    is_morning = rows.get_floats("time") < starts
    if "end" in rows and rows.table["end"].type == pa.float64():
        ends = rows.get_floats("end")
        rows["end"] = ends + DAY * (is_morning | (ends < starts))
    rows["time"] = rows.get_floats("time") + DAY * is_morning
    steps = _list_backward_steps(rows, across_animals)
    for row in steps["row"][
        steps["is_one_animal"] & steps["is_sorted"] & (steps["step"] > 20 * HOUR)
    ]:
        raise _create_midnight_error(rows, row)


def _create_midnight_error(rows: RowSet, row: int) -> EthomineError:
    message = (
        "the clock may pass midnight here, and there is no date. Add one with `columns: {time: "
        "[date, clock]}`, or use a column of elapsed time. If the rows are of one day and only out "
        "of order, sort them by time."
    )
    return rows.create_error(row, message, ErrorCode.INVALID_INPUT, key="columns")


def _list_backward_steps(rows: RowSet, across_animals: bool) -> pd.DataFrame:
    keys = [name for name in (FILE, "session", "animal", "trip") if name in rows]
    steps = [_find_backward_steps(rows, keys).assign(is_one_animal=True)]
    if across_animals:
        steps.append(_find_backward_steps(rows, [FILE, "session"]).assign(is_one_animal=False))
    return pd.concat(steps)


def _find_backward_steps(rows: RowSet, keys: Sequence[str]) -> pd.DataFrame:
    """List the long steps against the direction of their file, within each group of `keys`.

    ``evening`` is the group's earliest clock before the step, and ``morning`` its latest after it.
    ``is_sorted`` is whether two thirds of the file's other steps go in its direction.
    """
    groups, times = rank_groups(rows.table, keys)[0], rows.get_floats("time")
    files, file_count = rows[FILE].to_numpy(), len(rows.file_names)
    order = np.argsort(groups, kind="stable")
    order = order[~np.isnan(times[order])]
    steps = np.diff(times[order]) * (np.diff(groups[order]) == 0)
    forward, backward = (
        np.bincount(
            files[order[1:]], (sign * steps > 0) & (abs(steps) < MIN_OVERNIGHT_STEP), file_count
        )
        for sign in (1, -1)
    )
    is_reversed = backward > 2 * forward
    is_sorted = is_reversed | (forward >= 2 * backward)
    if is_reversed.any():
        order = order[
            np.lexsort([np.where(is_reversed[files[order]], -order, order), groups[order]])
        ]
    clock, groups = pd.Series(times[order]), groups[order]
    steps = -np.diff(clock) * (np.diff(groups) == 0)
    columns = {
        "row": order[1:],
        "step": steps,
        "evening": clock.groupby(groups).cummin().to_numpy()[:-1],
        "morning": clock[::-1].groupby(groups[::-1]).cummax().to_numpy()[::-1][1:],
        "is_sorted": is_sorted[files[order[1:]]],
    }
    return pd.DataFrame(columns)[(steps >= MIN_OVERNIGHT_STEP) & (steps < DAY)]
