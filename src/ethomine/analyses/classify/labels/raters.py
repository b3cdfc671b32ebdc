"""Combine the labels of several raters, and measure how well they agree."""

from copy import replace
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.schemas import BOUT_KEYS, RATERS, SUBJECT_KEYS
from ethomine.core.geometry import Floats
from ethomine.intervals.algebra import find_overlapping, merge_intervals

MODEL_RATER = "model"


def _rasterise_votes(
    bouts: pd.DataFrame, raters: list[str], behaviours: list[str]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the edges of one subject's `bouts`, and raters × behaviours × spans between edges."""
    edges = np.unique(bouts[["start", "end"]].to_numpy().round(6))
    midpoints = (edges[:-1] + edges[1:]) / 2
    votes = np.zeros((len(raters), len(behaviours), len(midpoints)), bool)
    for (rater, behaviour), rows in bouts.groupby(["rater", "behaviour"]):
        index = raters.index(str(rater)), behaviours.index(str(behaviour))
        votes[index] = find_overlapping(midpoints, midpoints, rows[["start", "end"]].to_numpy())
    return edges, votes


def build_consensus(labels: LabelBouts) -> LabelBouts:
    """Give each instant the behaviour that most of its raters chose. Tied behaviours share it."""
    if "rater" not in labels.bouts:
        return labels
    observed, behaviours = labels.observed, labels.behaviours
    raters = sorted(observed["rater"].unique())
    parts = [labels.bouts[labels.bouts["behaviour"] == ""].drop(columns="rater")]
    for (session, animal), bouts in observed.groupby(SUBJECT_KEYS):
        edges, votes = _rasterise_votes(bouts, raters, behaviours)
        counts = votes.sum(axis=0)
        code, span = np.nonzero((counts == counts.max(axis=0)) & (counts > 0))
        spans = {"start": edges[span], "end": edges[span + 1]}
        names = np.array(behaviours)[code]
        parts.append(
            pd.DataFrame({"session": session, "animal": animal, "behaviour": names} | spans)
        )
    consensus = merge_intervals(pd.concat(parts), BOUT_KEYS)
    metadata = labels.metadata
    if len(raters) > 1:
        covered = merge_intervals(observed, SUBJECT_KEYS)
        seconds = (covered["end"] - covered["start"]).sum()
        metadata = replace(metadata, raters=raters, input_seconds=seconds)
    return LabelBouts(consensus, metadata, by_rater=observed)


def compare_raters(by_rater: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `RATERS`, with the `held_out` predictions as one more rater.

    Each pair is compared over the time that both labelled. Kappa is Cohen's, for one behaviour
    against all others.
    """
    if by_rater.empty:
        return RATERS.to_arrow().empty_table().to_pandas()
    people = sorted(by_rater["rater"].unique())
    model = MODEL_RATER if MODEL_RATER not in people else f"ethomine's {MODEL_RATER}"
    predictions = held_out.assign(behaviour=held_out["predicted"], rater=model)
    bouts = pd.concat([by_rater, predictions[by_rater.columns]])
    raters, behaviours = [*people, model], sorted(bouts["behaviour"].unique())
    shared = np.zeros((len(raters), len(raters), 1))
    both, first = np.zeros((2, len(raters), len(raters), len(behaviours)))
    for _, rows in bouts.groupby(SUBJECT_KEYS):
        edges, votes = _rasterise_votes(rows, raters, behaviours)
        seconds, has_label = np.diff(edges), votes.any(axis=1)
        shared[..., 0] += (has_label * seconds) @ has_label.T
        both += np.einsum("abt,cbt->acb", votes * seconds, votes)
        first += np.einsum("abt,ct->acb", votes * seconds, has_label)
    second = first.swapaxes(0, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        f1, expected = 2 * both / (first + second), first * second / shared
        kappa = 2 * (both - expected) / (first + second - 2 * expected)
    records = [
        (raters[a], raters[b], name, f1[a, b, code], kappa[a, b, code], shared[a, b, 0])
        for a, b in permutations(range(len(raters)), 2)
        for code, name in enumerate(behaviours)
        if shared[a, b, 0] > 0
    ]
    return pd.DataFrame(records, columns=list(RATERS.columns))
