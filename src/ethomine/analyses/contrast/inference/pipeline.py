"""Run the tests of a study's contrast on its stored symbols."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.comparison import build_sequence_comparisons
from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.features.records import BoutRecords, SequenceIntervals
from ethomine.analyses.contrast.inference.findings import ContrastFindings
from ethomine.analyses.contrast.inference.pattern_test import (
    InferenceOptions,
    PatternTest,
    run_pattern_tests,
)
from ethomine.analyses.contrast.mining.search import PatternList
from ethomine.analyses.contrast.schemas import PATTERN_VALUES
from ethomine.core.times import to_seconds
from ethomine.storage.tables import read_table


def load_records(data: SymbolDataset) -> BoutRecords:
    """Return the bouts of `data`, timed only if its observed time is known."""
    metadata, times, observed = data.metadata, None, None
    if metadata.has_known_time:
        steps = read_table(data.symbols_path, ["start", "end"])
        times = to_seconds(steps["start"]), to_seconds(steps["end"])
        if not metadata.covers_observed_time:
            columns = (
                data.observed_intervals[name].to_numpy() for name in SequenceIntervals._fields
            )
            observed = SequenceIntervals(*columns)
    return BoutRecords.from_corpus(
        data.corpus,
        times,
        step=metadata.step or 0.0,
        are_events=not metadata.covers_observed_time,
        observed=observed,
        record=data.record_index,
    )


def run_study_tests(
    data: SymbolDataset,
    patterns: PatternList,
    min_support: int,
    config: Contrast,
    seed: int,
    threads: int = 1,
) -> Iterator[PatternTest]:
    """Test each comparison of `config`. With a step, `length` counts steps, and bounds no motif."""
    length = None if data.metadata.step else config.length
    options = InferenceOptions(
        config.permutations, config.alpha, seed, length, config.skip, threads
    )
    comparisons = build_sequence_comparisons(data.sequences, config.reference)
    return run_pattern_tests(load_records(data), patterns, min_support, comparisons, options)


def tabulate_values(findings: ContrastFindings, data: SymbolDataset) -> pd.DataFrame:
    """Return the table `PATTERN_VALUES`."""
    cells = data.sequences.assign(predictor=data.sequences.get("predictor", np.nan))
    return findings.values.join(cells[["replicate", "group", "predictor"]], on="sequence")[
        list(PATTERN_VALUES.columns)
    ]
