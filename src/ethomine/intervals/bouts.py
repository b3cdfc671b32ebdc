"""From labelled windows to bouts of behaviour, and the time that each behaviour takes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SUBJECT = ["session", "animal"]
# Two windows meet when their edges agree to the microsecond, the resolution of stored times.
TOUCHING_SECONDS = 1.5e-6


def compute_durations(start: pd.Series, end: pd.Series) -> NDArray[np.float64]:
    """Return ``end - start`` in seconds, whether times are instants or seconds already."""
    elapsed = end - start
    if pd.api.types.is_timedelta64_dtype(elapsed):
        elapsed = elapsed.dt.total_seconds()
    return elapsed.to_numpy(dtype=np.float64)


def merge_windows_into_bouts(
    windows: pd.DataFrame, *, label: str = "behaviour", average: Sequence[str] = ()
) -> pd.DataFrame:
    """Join the touching windows of one animal that share a label into bouts.

    Parameters
    ----------
    windows
        ``session``, ``animal``, ``start``, ``end`` and the label. Each row stands for the time
        from ``start`` to ``end``; one animal's rows do not overlap. Rows with no label are
        unobserved time and make no bout.
    label
        The column that holds the behaviour.
    average
        Columns of numbers, such as a confidence, to average over the time of each bout.

    Returns
    -------
    pandas.DataFrame
        ``session``, ``animal``, ``time``, ``end``, ``behaviour`` and the averages, sorted. If
        the windows have a ``phase``, so do the bouts, and none crosses one.

    Examples
    --------
    >>> windows = pd.DataFrame({"session": "", "animal": "a", "start": [0.0, 1, 2, 9]})
    >>> windows = windows.assign(end=windows.start + 1, behaviour=["rest", "rest", "run", "run"])
    >>> merge_windows_into_bouts(windows)[["time", "end", "behaviour"]].values.tolist()
    [[0.0, 2.0, 'rest'], [2.0, 3.0, 'run'], [9.0, 10.0, 'run']]
    """
    phase = list(windows.columns.intersection(["phase"]))
    rows = windows.loc[windows[label].notna(), [*SUBJECT, "start", "end", label, *phase, *average]]
    rows = rows.sort_values([*SUBJECT, "start"], ignore_index=True)
    is_first = ~(np.abs(compute_durations(rows["end"].shift(), rows["start"])) < TOUCHING_SECONDS)
    for column in [*SUBJECT, label, *phase]:
        is_first[1:] |= np.diff(pd.factorize(rows[column])[0]) != 0
    bouts = rows[is_first].rename(columns={"start": "time", label: "behaviour"})
    bouts["end"] = rows["end"].array[np.roll(is_first, -1)]
    seconds, bout = compute_durations(rows["start"], rows["end"]), np.cumsum(is_first) - 1
    for column in average:
        bouts[column] = np.bincount(bout, rows[column] * seconds) / np.bincount(bout, seconds)
    bouts = bouts.astype(dict.fromkeys([*SUBJECT, "behaviour"], "str"))
    return bouts[[*SUBJECT, "time", "end", "behaviour", *phase, *average]].reset_index(drop=True)


def compute_time_budgets(bouts: pd.DataFrame, by: Sequence[str] = SUBJECT) -> pd.DataFrame:
    """Count and time each behaviour's bouts.

    Parameters
    ----------
    bouts
        ``time``, ``end``, ``behaviour`` and the columns of `by`.
    by
        The columns that make a budget: by default, one for each session and animal.

    Returns
    -------
    pandas.DataFrame
        `by`, ``behaviour``, ``bouts``, ``seconds``, ``mean_bout`` (seconds) and ``share`` of
        the labelled time. A behaviour that a budget lacks has a row of zeros, so that means
        over animals are right.

    Examples
    --------
    >>> bouts = pd.DataFrame({"animal": "a", "time": [0.0, 3], "end": [3.0, 4]})
    >>> compute_time_budgets(bouts.assign(behaviour=["rest", "run"]), by=["animal"]).share.tolist()
    [0.75, 0.25]
    """
    by = list(by)
    durations = bouts.assign(seconds=compute_durations(bouts["time"], bouts["end"]))
    totals = durations.groupby([*by, "behaviour"], dropna=False, observed=True)["seconds"]
    counts = totals.agg(bouts="size", seconds="sum").reset_index()
    behaviours = counts[["behaviour"]].drop_duplicates().sort_values("behaviour")
    budgets = counts[by].drop_duplicates().merge(behaviours, how="cross") if by else behaviours
    budgets = budgets.merge(counts, how="left", on=[*by, "behaviour"])
    budgets = budgets.fillna({"bouts": 0, "seconds": 0.0}).astype({"bouts": "int64"})
    seconds = budgets["seconds"]
    total = budgets.groupby(by, dropna=False)["seconds"].transform("sum") if by else seconds.sum()
    return budgets.assign(mean_bout=seconds / budgets["bouts"], share=seconds / total)
