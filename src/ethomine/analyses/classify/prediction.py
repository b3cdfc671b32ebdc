"""Summarise the predicted events: time budgets with their error, and clips to label next."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ethomine.analyses.classify.schemas import REVIEW, SUBJECT_KEYS
from ethomine.core.times import to_seconds
from ethomine.intervals.algebra import find_overlapping
from ethomine.intervals.bouts import compute_time_budgets

REVIEW_CLIP_COUNT, WINDOWS_PER_CLIP = 200, 3
MIN_ERROR_PROBABILITY = 0.001


def compute_bounded_budgets(
    events: pd.DataFrame, share_errors: Mapping[str, tuple[float, float]]
) -> pd.DataFrame:
    """Return the rows of `BUDGETS`. The bounds include the share, and are NaN with no errors."""
    budgets = compute_time_budgets(events)
    unknown = (np.nan, np.nan)
    errors = np.reshape([share_errors.get(name, unknown) for name in budgets["behaviour"]], (-1, 2))
    return budgets.assign(
        share_low=(budgets["share"] - np.maximum(errors[:, 1], 0)).clip(lower=0),
        share_high=(budgets["share"] - np.minimum(errors[:, 0], 0)).clip(upper=1),
    )


def select_review_clips(
    events: pd.DataFrame, window: float, labelled: pd.DataFrame | None, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the rows of `REVIEW`, with times in seconds: a sample of the unlabelled bouts.

    Bouts are sampled without replacement, weighted by expected misclassified seconds. Predicted
    behaviours are interleaved, so that rare ones are listed too. A long bout is truncated to
    `WINDOWS_PER_CLIP` windows at a random offset. `labelled` holds the bouts that have a label.
    """
    start, end = to_seconds(events["time"]), to_seconds(events["end"])
    weights = (end - start) * np.maximum(1 - events["confidence"].to_numpy(), MIN_ERROR_PROBABILITY)
    order = np.argsort(-weights / rng.exponential(size=len(events)), kind="stable")
    excess_windows = np.maximum(np.round((end - start) / window).astype(int) - WINDOWS_PER_CLIP, 0)
    start = start + window * rng.integers(excess_windows + 1)
    end, is_labelled = (
        np.minimum(end, start + WINDOWS_PER_CLIP * window),
        np.zeros(len(events), bool),
    )
    if labelled is not None:
        subjects: dict = events.groupby(SUBJECT_KEYS).indices
        for (session, animal), rows in subjects.items():
            is_relevant = (labelled["session"] == session) & labelled["animal"].isin(["", animal])
            spans = labelled.loc[is_relevant, ["start", "end"]].to_numpy()
            is_labelled[rows] = find_overlapping(start[rows] + 1e-3, end[rows] - 1e-3, spans)
    clips = events.assign(time=start, end=end, predicted=events["behaviour"])
    clips = clips.iloc[order[~is_labelled[order]]]
    turn = clips.groupby("predicted").cumcount().to_numpy()
    return clips.iloc[turn.argsort(kind="stable")[:REVIEW_CLIP_COUNT]][list(REVIEW.columns)]
