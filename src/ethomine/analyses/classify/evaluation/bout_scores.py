"""Score bouts, not instants: a brief event that is found a moment late is still found."""

from collections import Counter

import numpy as np
import pandas as pd

from ethomine.analyses.classify.schemas import BOUT_KEYS, BOUT_SCORES
from ethomine.core.geometry import Floats
from ethomine.intervals.algebra import merge_intervals

TOLERANCE_WINDOWS = 3


def count_matched_bouts(observed: Floats, predicted: Floats, tolerance: float) -> int:
    """Count the most one-to-one pairs of bouts that overlap or lie within `tolerance` seconds.

    Both arrays are sorted, disjoint rows of start and end.

    >>> count_matched_bouts(np.array([[0, 9], [20, 21]]), np.array([[1, 2], [4, 5], [22, 23]]), 1)
    2
    """
    count, index, candidates = 0, 0, predicted.tolist()
    for start, end in observed.tolist():
        while index < len(candidates) and candidates[index][1] < start - tolerance:
            index += 1
        if index < len(candidates) and candidates[index][0] <= end + tolerance:
            count, index = count + 1, index + 1
    return count


def score_bouts(held_out: pd.DataFrame, window: float) -> pd.DataFrame:
    """Return the rows of `BOUT_SCORES` from the runs of `observed` and `predicted` windows."""
    if held_out.empty:
        return pd.DataFrame(columns=list(BOUT_SCORES.columns))
    tolerance = TOLERANCE_WINDOWS * window
    observed, predicted = (
        merge_intervals(held_out.assign(behaviour=held_out[column]), BOUT_KEYS, window / 2)
        for column in ("observed", "predicted")
    )
    observed_spans, predicted_spans = (
        t[["start", "end"]].to_numpy() for t in (observed, predicted)
    )
    candidates: dict = predicted.groupby(BOUT_KEYS).indices
    groups: dict = observed.groupby(BOUT_KEYS).indices
    matches: Counter[str] = Counter()
    for key, rows in groups.items():
        spans = predicted_spans[candidates.get(key, np.zeros(0, int))]
        matches[key[-1]] += count_matched_bouts(observed_spans[rows], spans, tolerance)
    durations = (observed["end"] - observed["start"]).groupby(observed["behaviour"])
    table = pd.DataFrame({"observed": durations.size(), "median_bout": durations.median()})
    table["predicted"] = predicted["behaviour"].value_counts().reindex(table.index, fill_value=0)
    table["matched"] = [matches[name] for name in table.index]
    table["f1"] = 2 * table["matched"] / (table["observed"] + table["predicted"])
    return table.reset_index().assign(tolerance=tolerance)[list(BOUT_SCORES.columns)]
