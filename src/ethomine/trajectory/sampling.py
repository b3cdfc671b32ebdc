"""Infer the sampling interval, clock offset and body points from a sample of a table's rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ethomine.core.errors import ErrorCode, EthomineError, suggest_closest_name
from ethomine.core.times import to_seconds
from ethomine.intervals.sampling import estimate_sampling_interval
from ethomine.storage.clean_table import CleanTable
from ethomine.trajectory.grid import TICK_TOLERANCE, TickClock, TrackGrid, resample_to_grid

SAMPLED_GROUP_COUNT, ROWS_PER_GROUP = 8, 50_000


def sample_rows(table: CleanTable) -> pd.DataFrame:
    """Read the first rows of evenly spaced row groups of `table`, with `time` in seconds."""
    files = [pq.ParquetFile(part) for part in table.parts]
    groups = [(file, group) for file in files for group in range(file.num_row_groups)]
    indices = np.unique(np.linspace(0, len(groups) - 1, SAMPLED_GROUP_COUNT).astype(int))
    row_count = SAMPLED_GROUP_COUNT * ROWS_PER_GROUP // len(indices)
    runs = [groups[i][0].read_row_group(groups[i][1])[:row_count] for i in indices]
    rows = pa.concat_tables(runs).to_pandas()
    return rows.assign(time=to_seconds(rows["time"]))


def estimate_series_interval(rows: pd.DataFrame, by: list[str], quantile: float = 0.5) -> float:
    """Return the sampling interval, in seconds, of the series of `rows` that `by` identifies."""
    time_steps = rows.groupby(by, sort=False)["time"].diff().to_numpy()
    if (interval := estimate_sampling_interval(time_steps, quantile)) is None:
        raise EthomineError(
            "No animal was recorded at two different times, so there is no sampling interval. "
            "Check the `time` column, and for contacts set `step` to the length of one record.",
            ErrorCode.INSUFFICIENT_DATA,
        )
    return interval


def estimate_tick_clock(sample: pd.DataFrame, step: float) -> TickClock:
    """Return a clock whose ticks coincide with most rows of `sample`, such as on the odd hours."""
    mean_phasor = np.exp(2j * np.pi * (sample["time"].to_numpy() % step) / step).mean()
    phase = float(np.angle(mean_phasor)) / (2 * np.pi)
    has_offset = abs(mean_phasor) > 0.7 and abs(phase) > TICK_TOLERANCE
    return TickClock(step, round(phase % 1 * step, 3) if has_offset else 0.0)


def get_length_unit(table: CleanTable) -> str:
    """Return the unit of distances between the fixes of `table`, or "" if none was stated."""
    return "m" if "lon" in table else table.metadata.length_unit or ""


def sample_grids(
    table: CleanTable,
    sample: pd.DataFrame,
    group_sizes: pd.Series,
    step: float,
    points: list[str],
    max_gap: float,
) -> list[TrackGrid]:
    """Resample all animals around a few times that are spread evenly over `sample`.

    `group_sizes` is the number of animals by session.
    """
    clock = estimate_tick_clock(sample, step)
    centres = sample.iloc[(np.linspace(0.05, 0.95, SAMPLED_GROUP_COUNT) * len(sample)).astype(int)]
    grids = []
    for session, tick in zip(centres["session"], clock.round_to_tick(centres["time"]), strict=True):
        radius = max(10, ROWS_PER_GROUP // (group_sizes[session] * len(points)) // 2)
        ticks = range(tick - radius, tick + radius)
        start, end = clock.to_seconds([ticks.start, ticks.stop])
        fixes = table.read(sessions=[session], start=start, end=end)
        grids.append(resample_to_grid(fixes, clock, ticks, points=points, max_gap=max_gap))
    return grids


def select_body_points(sample: pd.DataFrame, requested_points: list[str] | None) -> list[str]:
    """List body points, the most often detected first. The default omits those rarely detected."""
    if "point" not in sample:
        if requested_points:
            message = "`points` is set, but these tracks have no body points. Remove it."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="points")
        return [""]
    counts = sample["point"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    for point in requested_points or []:
        validate_body_point(point, counts.index, "points")
    mask = counts.index.isin(requested_points) if requested_points else counts >= counts.iloc[0] / 4
    return counts.index[mask].tolist()


def validate_body_point(point: str, valid_points: pd.Index, key: str) -> None:
    """Raise an error if `point`, which the study's `key` names, is not in `valid_points`."""
    if point not in valid_points:
        message = f"There is no body point {point!r}. {suggest_closest_name(point, valid_points)}"
        raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key=key, candidates=valid_points)
