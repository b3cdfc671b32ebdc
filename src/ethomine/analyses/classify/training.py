"""Extract a study's training examples at each candidate window length, and block them in folds."""

import pandas as pd

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.evaluation.blocked_folds import BlockedFolds, build_blocked_folds
from ethomine.analyses.classify.features.windows import FeatureWindows
from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.labels.examples import extract_examples
from ethomine.analyses.classify.labels.window_lengths import propose_window_lengths
from ethomine.analyses.classify.recording.reader import ChunkedRecording


def prepare_examples(
    recording: ChunkedRecording,
    labels: LabelBouts,
    config: Classify,
    animals: pd.DataFrame | None = None,
    threads: int = 1,
) -> tuple[dict[float, FeatureWindows], BlockedFolds]:
    """Return the labelled windows by length, shortest first, and their folds."""
    lengths = [window.value for window in config.windows or []]
    lengths = lengths or propose_window_lengths(labels, recording.spec)
    examples = extract_examples(
        recording, labels, lengths, config.max_windows, scales=config.scales, threads=threads
    )
    longest = examples[max(lengths)]
    folds = build_blocked_folds(longest, config.folds, config.block_by, config.replicate, animals)
    if not folds.fold_count:  # Lengths cannot be compared without a score.
        examples = {min(lengths): examples[min(lengths)]}
    return examples, folds
