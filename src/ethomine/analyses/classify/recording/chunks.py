"""Partition a recording into chunks of time that fit in memory with all their animals.

The boundaries depend on the data alone, so results do not depend on the number of jobs.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ethomine.analyses.classify.schemas import SUBJECT_KEYS, SignalSpec
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.times import to_seconds
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import merge_intervals
from ethomine.storage.clean_table import CleanTable

VALUES_PER_CHUNK = 24_000_000
TICKS_PER_BIN, MAX_SPLIT_COUNT = 64, 4
# A grid that exceeds both limits is mostly interpolation.
MAX_TICKS, MAX_TICKS_PER_ROW = 500_000_000, 50


def find_recorded_intervals(table: CleanTable, step: float) -> pd.DataFrame:
    """Return each animal's recorded intervals, with the `max_duration` of any row of `table`.

    Gaps shorter than `TICKS_PER_BIN` steps may be ignored.
    """
    intervals = pd.concat(_iter_batch_intervals(table, step), ignore_index=True)
    merged = merge_intervals(intervals, SUBJECT_KEYS, TICKS_PER_BIN * step)
    return merged.assign(max_duration=intervals["max_duration"].max())


def _iter_batch_intervals(table: CleanTable, step: float) -> Iterator[pd.DataFrame]:
    is_contacts, bin_width = table.metadata.kind == "contacts", TICKS_PER_BIN * step
    id_columns = ["animal", "partner"] if is_contacts else ["animal"]
    columns = ["session", *id_columns, "time"]
    columns += ["duration"] * (is_contacts and "duration" in table)
    for part in table.parts:
        file = pq.ParquetFile(part, read_dictionary=["session", *id_columns])
        for batch in file.iter_batches(500_000, columns=columns):
            rows = batch.to_pandas()
            start = to_seconds(rows["time"])
            duration = np.fmax(rows["duration"], step) if "duration" in rows else step
            rows = rows.assign(start=start, end=start + duration, bin=start // bin_width)
            for column in id_columns:
                bins = rows.groupby(["session", column, "bin"], observed=True, sort=False)
                spans = compute_extents(bins).reset_index().rename(columns={column: "animal"})
                spans = spans.astype(dict.fromkeys(SUBJECT_KEYS, "str"))
                merged = merge_intervals(spans, SUBJECT_KEYS, bin_width)
                yield merged.assign(max_duration=np.max(duration))


def compute_extents(groups: pd.api.typing.DataFrameGroupBy) -> pd.DataFrame:
    """Return the first `start` and the last `end` of each group."""
    return groups.agg({"start": "min", "end": "max"})


def partition_into_chunks(
    intervals: pd.DataFrame, spec: SignalSpec, row_count: int
) -> pd.DataFrame:
    """Cover the recorded `intervals` with chunks, as the rows of `PLAN`."""
    intervals = merge_intervals(intervals, SUBJECT_KEYS, spec.overall_max_gap)
    tick_count = (intervals["end"] - intervals["start"]).sum() / spec.step
    if tick_count > max(MAX_TICKS, MAX_TICKS_PER_ROW * row_count):
        raise EthomineError(
            f"At a `step` of {format_duration(spec.step)}, the {row_count:,} rows of `data` would "
            f"be resampled to {tick_count:,.0f}. Set a longer `step`.",
            ErrorCode.LIMIT_EXCEEDED,
            key="step",
        )
    rows = []
    for session, spans in intervals.groupby("session"):
        max_gap = max(_compute_max_duration(spans, spec) / 8, spec.overall_max_gap)
        for start, end in merge_intervals(spans, [], max_gap).itertuples(index=False):
            rows += [(session, *bounds) for bounds in _split_period(spans, start, end, spec)]
    chunks = pd.DataFrame(rows, columns=["session", "start", "end"])
    return chunks.assign(until=chunks.groupby("session")["start"].shift(-1).fillna(np.inf))


def _compute_max_duration(intervals: pd.DataFrame, spec: SignalSpec) -> float:
    animal_count = max(intervals["animal"].nunique(), 1)
    return max(TICKS_PER_BIN, VALUES_PER_CHUNK // (animal_count * spec.values_per_tick)) * spec.step


def _split_period(
    intervals: pd.DataFrame, start: float, end: float, spec: SignalSpec
) -> Iterator[tuple[float, float]]:
    """Split recursively, so that each chunk is sized by only the animals that are present in it."""
    intervals = intervals[(intervals["start"] < end) & (intervals["end"] > start)]
    chunk_count = math.ceil((end - start) / _compute_max_duration(intervals, spec))
    if chunk_count <= 1:
        yield start, end
        return
    for left, right in pairwise(np.linspace(start, end, min(chunk_count, MAX_SPLIT_COUNT) + 1)):
        yield from _split_period(intervals, left, right, spec)
