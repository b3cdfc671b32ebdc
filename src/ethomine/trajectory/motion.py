"""Kinematics and posture, by tick and by window.

Vectors lie along the first axis of an array, and ticks along the last. Every signal is invariant
to translation and rotation, and none is specific to a species.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ethomine.core.geometry import Floats
from ethomine.core.times import to_seconds
from ethomine.trajectory.grid import TickClock, TrackGrid, resample_to_grid
from ethomine.trajectory.summaries import summarise_windows

Signals = dict[str, Floats]
"""Animals × ticks, by name."""

MAX_GAP_INTERVALS = 2.5
"""The longest gap that is interpolated, in sampling intervals: one missed fix, but not two."""


def compute_dot_product(left: Floats, right: Floats) -> Floats:
    """Return the dot product of each pair of vectors."""
    return np.einsum("i...,i...->...", left, right)


def compute_norm(vectors: Floats) -> Floats:
    """Return the Euclidean length of each vector."""
    return np.sqrt(compute_dot_product(vectors, vectors))


def normalise_vectors(vectors: Floats) -> Floats:
    """Scale `vectors` to length one. A zero vector becomes NaN."""
    norm = compute_norm(vectors)
    return vectors / np.where(norm > 0, norm, np.nan)


def compute_derivative(values: Floats, step: float) -> Floats:
    """Return the backward difference of `values` per second, for ticks `step` seconds apart."""
    result = np.empty_like(values)
    result[..., :1] = np.nan
    np.subtract(values[..., 1:], values[..., :-1], out=result[..., 1:])
    return np.divide(result, step, out=result)


def compute_forward_velocity(position: Floats, step: float) -> Floats:
    """Return the forward difference of `position` per second: the velocity while a tick lasts."""
    return np.roll(compute_derivative(position, step), -1, axis=-1)


def compute_turning_rate(heading: Floats, step: float) -> Floats:
    """Return the unsigned angular speed of the unit vectors `heading`, in radians per second."""
    return 2 * np.arcsin(np.minimum(compute_norm(compute_derivative(heading, 1)) / 2, 1)) / step


def compute_body_velocity(grid: TrackGrid) -> Floats:
    """Return axes × animals × ticks: the velocity of the first body point that has one."""
    velocity = compute_forward_velocity(grid.position[0], grid.clock.step)
    for point in grid.position[1:]:
        fallback = compute_forward_velocity(point, grid.clock.step)
        velocity = np.where(np.isnan(velocity), fallback, velocity)
    return velocity


def compute_heading(grid: TrackGrid, velocity: Floats, axis: Sequence[str] = ()) -> Floats:
    """Return unit vectors along the body `axis` (back point, front point), or else `velocity`."""
    if not axis:
        return normalise_vectors(velocity)
    back, front = (grid.position[grid.points.index(point)] for point in axis)
    return normalise_vectors(front - back)


def compute_motion_signals(grid: TrackGrid, velocity: Floats, heading: Floats) -> Signals:
    """Return speed, acceleration and turning; with body points, their speeds and distances too."""
    step = grid.clock.step
    signals = {
        "speed": compute_norm(velocity),
        "acceleration": compute_norm(compute_derivative(velocity, step)),
        "turning": compute_turning_rate(heading, step),
    }
    if len(grid.points) > 1:
        body = dict(zip(grid.points, grid.position, strict=True))
        signals["forward speed"] = compute_dot_product(velocity, heading)
        for point, position in body.items():
            signals[f"speed of {point}"] = compute_norm(compute_forward_velocity(position, step))
        for first, second in combinations(body, 2):
            signals[f"span from {first} to {second}"] = compute_norm(body[first] - body[second])
    return signals


def compute_sensor_signals(grid: TrackGrid) -> Signals:
    """Return each sensor's value and its absolute rate of change."""
    signals = {}
    for name, values in grid.sensors.items():
        signals[f"sensor {name}"] = values
        signals[f"change in sensor {name}"] = np.abs(compute_derivative(values, grid.clock.step))
    return signals


def compute_displacement_features(mean_velocity: Floats, mean_speed: Floats) -> Signals:
    """Return the net speed of each window, in which jitter cancels, and its straightness."""
    net_speed = compute_norm(mean_velocity)
    straightness = np.divide(net_speed, mean_speed, out=net_speed * 0, where=mean_speed > 0)
    return {"net speed": net_speed, "straightness": straightness}


def compute_movement_features(
    track: pd.DataFrame,
    starts: ArrayLike,
    window: float,
    *,
    interval: float,
    points: Sequence[str] = ("",),
    sensors: Sequence[str] = (),
) -> pd.DataFrame:
    """Compute the movement features of one animal in each window.

    Parameters
    ----------
    track
        The clean fixes of one animal in one session, sorted by time.
    starts, window
        The start of each window and their common length, in seconds. Windows may overlap.
    interval
        The sampling interval in seconds, at which `track` is resampled.
    points
        The body points, the most often detected first: ``[""]`` for a track with no `point`
        column, and none for a track with no positions.
    sensors
        Numeric columns to summarise too.

    Returns
    -------
    pandas.DataFrame
        One row a window: `coverage` (the recorded fraction), the mean and standard deviation of
        each signal, net speed and straightness. Speeds are in metres, or the unit of x and y, per
        second; turning is in radians per second. Unrecorded values are NaN.

    Examples
    --------
    >>> track = pd.DataFrame({"animal": "a", "time": range(9), "x": [0, 2] * 4 + [0], "y": 0})
    >>> features = compute_movement_features(track, [0, 4], 4, interval=1)
    >>> features[["speed mean", "straightness"]].values.tolist()
    [[2.0, 0.0], [2.0, 0.0]]
    """
    starts = np.asarray(starts, np.float64)
    clock = TickClock(interval, float(to_seconds(track["time"].iloc[:1])[0]))
    first, stop = clock.ceil_to_tick(starts), clock.ceil_to_tick(starts + window)
    ticks = range(first.min() - 1, stop.max() + 1) if len(starts) else range(0)
    max_gap = MAX_GAP_INTERVALS * interval
    grid = resample_to_grid(track, clock, ticks, points=points, sensors=sensors, max_gap=max_gap)
    first, stop = first - ticks.start, stop - ticks.start
    signals = compute_sensor_signals(grid)
    if points:
        velocity = compute_body_velocity(grid)
        signals = compute_motion_signals(grid, velocity, compute_heading(grid, velocity)) | signals
    features = {"coverage": np.nan_to_num(summarise_windows(grid.is_recorded, first, stop).mean[0])}
    for name, values in signals.items():
        summary = summarise_windows(values, first, stop)
        features |= {f"{name} mean": summary.mean[0], f"{name} sd": summary.sd[0]}
    if points:
        mean_velocity = summarise_windows(velocity[:, 0], first, stop).mean
        features |= compute_displacement_features(mean_velocity, features["speed mean"])
    return pd.DataFrame(features)
