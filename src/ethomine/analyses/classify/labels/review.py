"""Add the labels that were given in review, which train models and count in no score."""

from collections.abc import Sequence
from copy import replace

import pandas as pd

from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.schemas import BOUT_KEYS, LabelMetadata
from ethomine.intervals.algebra import merge_intervals


def append_review_labels(labels: LabelBouts | None, reviews: Sequence[LabelBouts]) -> LabelBouts:
    """Return the bouts of `labels`, if any, and of `reviews`, with the column `is_review`."""
    clips = merge_intervals(pd.concat(review.observed for review in reviews), BOUT_KEYS)
    first = [] if labels is None else [labels]
    parts = [part.metadata for part in (*first, *reviews)]
    seconds = sum(review.metadata.input_seconds for review in reviews)
    metadata = labels.metadata if labels else LabelMetadata()
    first_seconds = sum(
        part.metadata.input_seconds or (part.observed["end"] - part.observed["start"]).sum()
        for part in first
    )
    metadata = replace(
        metadata,
        input_seconds=first_seconds + seconds,
        review_seconds=seconds,
        instant_count=sum(part.instant_count for part in parts),
        duplicate_count=sum(part.duplicate_count for part in parts),
        unknown_animals=sorted({name for part in parts for name in part.unknown_animals}),
        unknown_sessions=sorted({name for part in parts for name in part.unknown_sessions}),
    )
    bouts = [*(part.bouts.assign(is_review=False) for part in first), clips.assign(is_review=True)]
    return LabelBouts(
        pd.concat(bouts, ignore_index=True), metadata, labels.by_rater if labels else None
    )
