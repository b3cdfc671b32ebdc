"""Check that activities do not merely tell animals, tags or recordings apart."""

import numpy as np
import pandas as pd

from ethomine.core.geometry import Floats


def _compute_entropies(seconds: Floats) -> Floats:
    shares = seconds / seconds.sum(axis=-1, keepdims=True)
    return -(shares * np.log(shares, out=np.zeros_like(shares), where=shares > 0)).sum(axis=-1)


def compute_explained_share(seconds: Floats) -> float:
    """Return the share of the entropy of the activity that knowing the unit removes (Theil's U).

    `seconds` is units × activities.

    >>> compute_explained_share(np.eye(2)), compute_explained_share(np.ones((2, 2)))
    (1.0, 0.0)
    """
    overall = _compute_entropies(seconds.sum(axis=0))
    within = np.average(_compute_entropies(seconds), weights=seconds.sum(axis=1))
    return max(float(1 - within / overall), 0.0) if overall > 0 else 0.0


def tabulate_identity(budgets: pd.DataFrame) -> pd.DataFrame:
    """Say, for animals and for sessions, how far each activity belongs to a few of them.

    ``explained`` is `compute_explained_share` of the activity against all others, and ``overall``
    that of all activities together. ``top`` is the unit with most of the activity's time, which has
    ``top_share`` of it and ``top_expected`` of all time.
    """
    rows = []
    for unit in ("animal", "session"):
        table = budgets.pivot_table("seconds", unit, "behaviour", "sum", fill_value=0)
        if min(table.shape) < 2:
            continue
        totals, overall = table.sum(axis=1), compute_explained_share(table.to_numpy(float))
        for activity, seconds in table.items():
            explained = compute_explained_share(
                np.column_stack([seconds, (totals - seconds).clip(0)])
            )
            top = seconds.idxmax()
            shares = seconds[top] / seconds.sum(), totals[top] / totals.sum()
            rows.append((unit, activity, explained, overall, top, *shares))
    columns = ["unit", "activity", "explained", "overall", "top", "top_share", "top_expected"]
    return pd.DataFrame(rows, columns=columns)
