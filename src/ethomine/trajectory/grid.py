"""Resample fixes at regular ticks, and put the animals of a session on one clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ethomine.core.geometry import EARTH_RADIUS, Floats, to_unit_vectors
from ethomine.core.ranges import Indices
from ethomine.core.times import to_seconds

TICK_TOLERANCE = 0.02
"""A fix within this fraction of a step of a tick is at that tick: collar clocks drift by ms."""


@dataclass(frozen=True)
class TickClock:
    """Ticks at ``offset + k * step`` seconds, for every integer k. A tick lasts until the next."""

    step: float
    offset: float = 0.0

    def to_seconds(self, ticks: ArrayLike) -> Floats:
        """Return the times of `ticks`, in seconds."""
        return self.offset + np.asarray(ticks) * self.step

    def round_to_tick(self, times: ArrayLike) -> Indices:
        """Return the tick nearest to each of `times`."""
        return np.floor((np.asarray(times) - self.offset) / self.step + 0.5).astype(np.int64)

    def ceil_to_tick(self, times: ArrayLike) -> Indices:
        """Return the first tick at or after each of `times`.

        >>> TickClock(step=1 / 30).ceil_to_tick([0.1, 0.11]).tolist()
        [3, 4]
        """
        ticks = (np.asarray(times) - self.offset) / self.step
        return np.ceil(ticks - TICK_TOLERANCE).astype(np.int64)


@dataclass(frozen=True)
class TrackGrid:
    """The tracks of one session at consecutive ticks. Unrecorded values are NaN.

    Attributes
    ----------
    points
        The body points: one unnamed point for a collar, and none for sensors alone.
    position
        Points × axes × animals × ticks. Geographic fixes are Earth-centred Cartesian coordinates
        in metres, which have no discontinuity at 180° or the poles.
    sensors
        Animals × ticks, by name.
    is_measured
        Animals × ticks: False where the position is unknown or interpolated over a missed fix.
    """

    clock: TickClock
    first_tick: int
    animals: list[str]
    points: list[str]
    position: Floats
    sensors: dict[str, Floats]
    is_measured: NDArray[np.bool_]

    @cached_property
    def centre(self) -> Floats:
        """Axes × animals × ticks: the position of the first of `points` that is not NaN."""
        centre = self.position[0]
        for point in self.position[1:]:
            centre = np.where(np.isnan(centre), point, centre)
        return centre

    @cached_property
    def is_recorded(self) -> NDArray[np.bool_]:
        """Animals × ticks: whether there is a sensor value, or a position next to another."""
        located = np.pad(np.logical_or.reduce(np.isfinite(self.position[:, 0])), ((0, 0), (1, 1)))
        is_recorded = located[:, 1:-1] & (located[:, :-2] | located[:, 2:])
        for values in self.sensors.values():
            is_recorded |= np.isfinite(values)
        return is_recorded


def extract_coordinates(fixes: pd.DataFrame) -> Floats:
    """Return fixes × axes, in the coordinates of `TrackGrid.position`."""
    if "lon" in fixes:
        lon, lat = fixes[["lon", "lat"]].to_numpy(np.float64, na_value=np.nan).T
        return EARTH_RADIUS * to_unit_vectors(lon, lat)
    return fixes.reindex(columns=["x", "y"]).to_numpy(np.float64, na_value=np.nan)


def resample_to_grid(
    fixes: pd.DataFrame,
    clock: TickClock,
    ticks: range,
    *,
    points: Sequence[str],
    max_gap: float,
    sensors: Sequence[str] = (),
    interval: float | None = None,
    sensor_gaps: Mapping[str, float] | None = None,
) -> TrackGrid:
    """Interpolate one session's clean `fixes` at `ticks`, over gaps of up to `max_gap` seconds.

    `interval` is the sampling interval of the positions, by default the step of `clock`.
    `sensor_gaps` overrides `max_gap` for sensors that are sampled at another rate.

    Examples
    --------
    >>> fixes = pd.DataFrame({"animal": "a", "time": [0, 1.999, 9], "x": [0, 4, 5], "y": 0})
    >>> grid = resample_to_grid(fixes, TickClock(1), range(4), points=[""], max_gap=2)
    >>> grid.centre[0, 0].round(2).tolist()
    [0.0, 2.0, 4.0, nan]
    """
    animal_codes, animals = pd.factorize(fixes["animal"])
    bounds = np.searchsorted(animal_codes, np.arange(len(animals) + 1))
    time = (to_seconds(fixes["time"]) - clock.to_seconds(ticks.start)) / clock.step
    series = bounds[:-1], bounds[1:], np.zeros(len(animals)), np.full(len(animals), len(ticks))

    def resample_columns(values: Floats, gap: float, mask: NDArray | bool = True) -> Floats:
        is_valid = np.logical_and.reduce(np.isfinite(values), axis=1) & mask
        values, gap = np.ascontiguousarray(values), gap / clock.step + TICK_TOLERANCE
        resampled = interpolate_series(time, values, is_valid, *series, gap)
        return resampled.reshape(values.shape[1], len(animals), len(ticks))

    coordinates = extract_coordinates(fixes)
    position = np.empty((len(points), coordinates.shape[1], len(animals), len(ticks)))
    for index, point in enumerate(points):
        is_point = (fixes["point"] == point).to_numpy(bool) if point else True
        position[index] = resample_columns(coordinates, max_gap, is_point)
    gaps = dict.fromkeys(sensors, max_gap) | dict(sensor_gaps or {})
    readings = {
        name: resample_columns(fixes[[name]].to_numpy(np.float64, na_value=np.nan), gaps[name])[0]
        for name in sensors
    }
    measured = np.isfinite(resample_columns(coordinates[:, :1], 1.5 * (interval or clock.step))[0])
    return TrackGrid(clock, ticks.start, list(animals), list(points), position, readings, measured)


@numba.njit(cache=True, nogil=True)
def interpolate_series(
    time: Floats,
    values: Floats,
    is_valid: NDArray[np.bool_],
    first: Indices,
    stop: Indices,
    origins: Floats,
    tick_counts: Indices,
    max_gap: float,
) -> Floats:
    """Interpolate rows × columns of `values` linearly. Return columns × the ticks of all series.

    Series i is the valid rows of ``first[i]:stop[i]``, sorted by `time`, and has ``tick_counts[i]``
    ticks from ``origins[i]``. `time`, `origins` and `max_gap` are in steps. A tick at the edge of a
    gap takes the value of a row within half a step, so that no row is lost.
    """
    result = np.full((values.shape[1], tick_counts.sum()), np.nan)
    offsets = np.cumsum(tick_counts) - tick_counts
    for series in range(len(first)):
        rows = first[series] + np.flatnonzero(is_valid[first[series] : stop[series]])
        cursor, offset, origin = 0, offsets[series], origins[series]
        for index in range(tick_counts[series] if len(rows) else 0):
            tick = origin + index
            while cursor < len(rows) and time[rows[cursor]] <= tick:
                cursor += 1
            before, after = rows[max(cursor - 1, 0)], rows[min(cursor, len(rows) - 1)]
            nearest = before if abs(tick - time[before]) < abs(time[after] - tick) else after
            distance, span = abs(time[nearest] - tick), time[after] - time[before]
            if distance > TICK_TOLERANCE and 0 < span <= max_gap:
                weight = (tick - time[before]) / span
            elif distance <= 0.5:
                before, after, weight = nearest, nearest, 0.0
            else:
                continue
            for column in range(values.shape[1]):
                start = values[before, column]
                result[column, offset + index] = start + weight * (values[after, column] - start)
    return result
