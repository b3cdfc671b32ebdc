"""Measure when each animal of a clean table was recorded, how often, and with what gaps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ethomine.cleaning.rows import to_floats
from ethomine.core.times import to_seconds
from ethomine.storage.clean_table import CleanTable

BATCH_ROWS = 1_000_000
TIME_BINS = 100
GAP_COUNT = 10
INTERVAL_EDGES = 10 ** (np.arange(-40, 91) / 10 + 0.013)
"""Seconds, with ten bins a decade, offset so that no round interval lies on an edge."""


@dataclass(frozen=True)
class TableHealth:
    """Histograms of a table's times, in seconds. A series is a row of the table of animals."""

    time_edges: np.ndarray
    row_counts: np.ndarray
    """For each series, its rows in each bin of `time_edges`."""
    interval_counts: np.ndarray
    """The intervals between a series' rows in each bin of `INTERVAL_EDGES`."""
    interval_seconds: np.ndarray
    longest_gaps: pd.DataFrame
    """Their `series`, `start` and `length`."""

    @property
    def median_interval(self) -> float | None:
        """The mean of the bin that holds the median interval."""
        if not self.interval_counts.any():
            return None
        index = np.searchsorted(self.interval_counts.cumsum(), self.interval_counts.sum() / 2)
        return float(self.interval_seconds[index] / self.interval_counts[index])

    def count_gaps(self, min_seconds: float) -> tuple[int, float]:
        """Estimate the number of intervals over `min_seconds`, and their fraction of the time."""
        is_gap, seconds = min_seconds <= INTERVAL_EDGES[:-1], self.interval_seconds
        return int(self.interval_counts[is_gap].sum()), seconds[is_gap].sum() / seconds.sum()


def list_animal_ids(table: CleanTable, animals: pd.DataFrame) -> list[str]:
    """List the non-empty animal ids, including the partners in a table of contacts."""
    ids = set(animals["animal"])
    for batch in _iter_column(table, "partner") if table.metadata.kind == "contacts" else ():
        ids.update(batch.unique().to_pylist())
    return sorted(ids - {""})


def _iter_column(table: CleanTable, name: str) -> Iterator[pa.Array]:
    for part in table.parts:
        for batch in pq.ParquetFile(part).iter_batches(BATCH_ROWS, columns=[name]):
            yield batch[name]


def measure_health(table: CleanTable, animals: pd.DataFrame) -> TableHealth:
    """Count the rows and intervals of `table`, in one streaming pass over its times."""
    first, last = np.nanmin(to_seconds(animals["start"])), np.nanmax(to_seconds(animals["end"]))
    edges = np.linspace(first, max(last, first + 1), TIME_BINS + 1)
    row_counts = np.zeros((len(animals), TIME_BINS), np.int64)
    counts, seconds = np.zeros(len(INTERVAL_EDGES) - 1, np.int64), np.zeros(len(INTERVAL_EDGES) - 1)
    series_ends, offset, time, gaps = animals["rows"].cumsum().to_numpy(), 0, np.empty(0), []
    for batch in map(to_floats, _iter_column(table, "time")):
        # Prepend the previous row, or at the start repeat the first.
        time = np.append(time[-1] if offset else batch[0], batch)
        series = np.searchsorted(series_ends, np.arange(offset - 1, offset + len(batch)), "right")
        offset += len(batch)
        bins = np.minimum(((time - first) / (edges[1] - first)).astype(np.int64), TIME_BINS - 1)
        np.add.at(row_counts.reshape(-1), (series * TIME_BINS + bins)[1:], 1)
        steps = np.diff(time) * (series[1:] == series[:-1])
        lengths, frequencies = np.unique(steps, return_counts=True)
        counts += np.histogram(lengths, INTERVAL_EDGES, weights=frequencies)[0]
        seconds += np.histogram(lengths, INTERVAL_EDGES, weights=frequencies * lengths)[0]
        rows = np.flatnonzero(steps >= lengths[-GAP_COUNT:][0])
        rows = rows[np.argsort(-steps[rows], kind="stable")[:GAP_COUNT]]
        gaps.append(
            pd.DataFrame({"series": series[rows], "start": time[rows], "length": steps[rows]})
        )
    longest_gaps = pd.concat(gaps).nlargest(GAP_COUNT, "length")
    return TableHealth(edges, row_counts, counts, seconds, longest_gaps)
