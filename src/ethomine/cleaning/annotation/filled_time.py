"""Recognise states that were coded without a break, and so show when an animal was observed."""

from collections import Counter

import numpy as np
import pandas as pd

from ethomine.intervals.algebra import merge_sorted_intervals

MIN_TOUCHING_FRACTION = 0.8
"""At least this fraction of bouts must start as the previous one ends."""
MAX_IDLE_FRACTION = 0.1
"""The gaps within watches may add up to this fraction of the coded time."""
MIN_BREAK_SECONDS = 1800.0
"""A longer gap lies between two watches."""
_KEY_PRESS_FRACTION = 0.1
"""A gap of this fraction of the median bout is the coder's delay between two key presses."""

type CodedSpan = tuple[str, str, float, float]
"""A session, an animal, a start and an end."""


def merge_coded_states(
    bouts: pd.DataFrame, min_tolerance: float
) -> tuple[list[CodedSpan], Counter[str]]:
    """Merge each animal's touching bouts, and collect the evidence for `is_time_filled`.

    `bouts` has `session`, `animal`, `rater`, `start`, `end` and `is_frame_run`. Gaps of up to
    `min_tolerance` seconds are rounding. Sessions of mostly separate bouts yield no spans.
    """
    keys = ["session", "animal", "rater"]
    rows = bouts[bouts["end"] > bouts["start"]].sort_values([*keys, "start"], ignore_index=True)
    if rows.empty:
        return [], Counter()
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    median = (rows["end"] - rows["start"]).groupby(rows["session"]).transform("median")
    tolerance = np.maximum(_KEY_PRESS_FRACTION * median, min_tolerance)
    tolerance = np.where(rows["is_frame_run"], 0, tolerance) + 1e-5
    series = rows.groupby(keys, sort=False).ngroup().to_numpy()
    first, merged_end = merge_sorted_intervals(start, end, tolerance, series)
    spans = rows.iloc[first].assign(end=merged_end, bouts=np.diff(first, append=len(rows)))
    is_later = np.diff(series[first], prepend=-1) == 0
    gaps = np.where(is_later, start[first] - np.roll(merged_end, 1), 0)
    spans["touching"], spans["separate"] = spans["bouts"] - 1, is_later
    coded = spans[~spans["is_frame_run"]]
    evidence = Counter(
        touching=int(coded["touching"].sum()),
        separate=int(coded["separate"].sum()),
        coded_ms=round(1000 * (coded["end"] - coded["start"]).sum()),
        idle_ms=round(1000 * gaps[~spans["is_frame_run"] & (gaps < MIN_BREAK_SECONDS)].sum()),
    )
    totals = spans.groupby("session")[["touching", "separate"]].transform("sum")
    is_kept = spans["is_frame_run"] | (totals["separate"] <= np.maximum(totals["touching"], 5))
    columns = spans.loc[is_kept, ["session", "animal", "start", "end"]]
    return list(columns.itertuples(index=False, name=None)), evidence


def is_time_filled(evidence: Counter[str]) -> bool:
    """Return whether the `evidence` of a whole data set shows bouts that fill their time."""
    if not evidence["coded_ms"]:
        return True  # Any spans come from frames.
    pair_count = evidence["touching"] + evidence["separate"]
    is_touching = evidence["touching"] >= max(MIN_TOUCHING_FRACTION * pair_count, 1)
    return is_touching and evidence["idle_ms"] <= MAX_IDLE_FRACTION * evidence["coded_ms"]
