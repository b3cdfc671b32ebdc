"""Compute the features of one animal's windows, from its stays or its track."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.discover.windows.series import ColumnArrays
from ethomine.analyses.discover.windows.window_config import (
    FEATURE_PREFIXES,
    POSITION_COLUMNS,
    WindowingConfig,
)
from ethomine.core.geometry import Floats
from ethomine.core.ranges import expand_ranges
from ethomine.core.times import to_seconds
from ethomine.trajectory.motion import compute_movement_features

SECONDS_PER_HOUR = 3600.0
MIN_COVERAGE = 0.45
# With fewer fixes per interval, a path is mostly interpolated, and looks straighter than it is.
MIN_FIX_DENSITY = 0.6


def build_windows(
    start: Floats, end: Floats, window: float, step: float, origin: Floats | None = None
) -> dict[str, Floats]:
    """Tile intervals of presence with steps, on a time grid that all animals share.

    Each row represents the time from ``start`` to ``end``, and is described by the window around
    its centre, ``time``. Both are clipped to their interval. With an `origin` for each interval,
    its grid passes through that time instead, and the rows have an ``origin``.

    >>> pd.DataFrame(build_windows(np.array([5.0]), np.array([30.0]), window=20, step=10))
       time  start   end  window_start  window_end
    0   7.5    5.0  10.0           5.0        17.5
    1  15.0   10.0  20.0           5.0        25.0
    2  25.0   20.0  30.0          15.0        30.0
    """
    offset, tolerance = (np.zeros(len(start)), 1e-6) if origin is None else (origin, 1e-4)
    first = np.floor((start - offset) / step + tolerance)
    stop = np.ceil((end - offset) / step - tolerance)
    tick, index = expand_ranges(first.astype(int), np.where(end > start, stop, first).astype(int))
    lower, upper = start[index], end[index]
    edges = (offset[index] + edge * step for edge in (tick, tick + 1))
    step_start, step_end = (np.clip(edge, lower, upper) for edge in edges)
    time = (step_start + step_end) / 2
    origins = {} if origin is None else {"origin": origin[index]}
    return {"time": time, "start": step_start, "end": step_end, **origins} | {
        "window_start": np.maximum(time - window / 2, lower),
        "window_end": np.minimum(time + window / 2, upper),
    }


def _sum_in_windows(start: Floats, end: Floats, amounts: Floats, edges: Floats) -> Floats:
    """Sum, between the two rows of `edges`, `amounts` spread evenly over disjoint intervals."""
    if not len(start):
        return np.zeros(edges.shape[1])
    totals = np.repeat(np.r_[0, np.cumsum(amounts)], 2)[1:-1]
    before, after = np.interp(edges, np.column_stack([start, end]).ravel(), totals)
    return np.maximum(after - before, 0)


def compute_stay_features(
    stays: ColumnArrays, windows: ColumnArrays, config: WindowingConfig
) -> dict[str, NDArray]:
    """Return the share of time, and the hourly rate of exits or reads, at each place or reader.

    A clipped window is scaled up by at most two, so that a single read does not look like a burst.
    """
    edges = np.array([windows["window_start"], windows["window_end"]])
    durations, places = edges[1] - edges[0], config.places
    start, end, reads = stays["start"], stays["end"], stays["reads"]
    is_exit = np.diff(stays["stretch"], append=-1) == 0
    place_index = pd.Index(places).get_indexer(stays["place"])
    features = np.empty((2, len(places), len(durations)), np.float32)
    exposure = np.maximum(durations, config.window / 2)
    for index in range(len(places)):
        mask = place_index == index
        seconds = _sum_in_windows(start[mask], end[mask], (end - start)[mask], edges)
        if config.kind == "places":
            before, after = np.searchsorted(end[mask & is_exit], edges)
            features[:, index] = seconds / durations, (after - before) * SECONDS_PER_HOUR / exposure
        else:
            read_counts = _sum_in_windows(start[mask], end[mask], reads[mask], edges)
            features[:, index] = seconds / exposure, read_counts * SECONDS_PER_HOUR / exposure
    names = [prefix + place for prefix in FEATURE_PREFIXES[config.kind] for place in places]
    return dict(zip(names, features.reshape(len(names), -1), strict=True))


def compute_track_features(
    track: pd.DataFrame, times: Floats, config: WindowingConfig
) -> tuple[NDArray[np.bool_], dict[str, NDArray]]:
    """Return which windows centred on `times` have enough fixes, and the features of those."""
    window, interval = config.window, config.interval
    # Distant runs are resampled separately, so that the time between them costs nothing.
    runs = np.split(times, np.flatnonzero(np.diff(times) > 1000 * window) + 1)
    compute_features = partial(
        compute_movement_features, interval=interval, points=config.points, sensors=config.sensors
    )
    parts = [compute_features(track, run - window / 2, window) for run in runs]
    columns = np.concatenate([part.to_numpy() for part in parts]).T
    coverage, features, names = columns[0], columns[1:], parts[0].columns[1:]
    edges = np.add.outer([-window / 2, window / 2], times)
    first, stop = np.searchsorted(np.unique(to_seconds(track["time"])), edges)
    is_dense = (stop - first) * interval >= MIN_FIX_DENSITY * coverage * window
    is_valid = (coverage >= MIN_COVERAGE) & is_dense & ~np.isnan(features).all(axis=0)
    return is_valid, dict(zip(names, features[:, is_valid].astype(np.float32), strict=True))


def find_last_positions(track: pd.DataFrame, times: Floats) -> dict[str, Floats]:
    """Return the last known position at each of `times`."""
    axes = [name for name in POSITION_COLUMNS if name in track][:2]
    positions = np.reshape([track[axis].to_numpy(float) for axis in axes], (len(axes), len(track)))
    if not len(valid_rows := np.flatnonzero(~np.isnan(positions).any(axis=0))):
        return {axis: np.full(len(times), np.nan) for axis in axes}
    latest = (np.searchsorted(to_seconds(track["time"])[valid_rows], times, "right") - 1).clip(0)
    return dict(zip(axes, positions[:, valid_rows[latest]], strict=True))
