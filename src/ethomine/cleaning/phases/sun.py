"""Classify times as day, twilight or night, by solar elevation.

The sun's position comes from the almanac's low-precision formulae, which hold for decades around
the year 2000.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethomine.core.geometry import Floats

LIGHT_PHASES = ("night", "twilight", "day")
SUNRISE = -0.833
"""The elevation in degrees of the sun's centre when its upper limb appears to rise."""
TWILIGHT_ELEVATIONS = {"none": SUNRISE, "civil": -6.0, "nautical": -12.0, "astronomical": -18.0}

_J2000 = 946_728_000
_SEARCH_STEP = 600


def compute_solar_elevation(seconds: ArrayLike, lon: ArrayLike, lat: ArrayLike) -> Floats:
    """Return the sun's elevation, without refraction. Angles are degrees; `seconds` is Unix time.

    >>> round(float(compute_solar_elevation(1_624_276_800, 0, 51.48)))  # Greenwich, midsummer noon
    62
    """
    days = (np.asarray(seconds, np.float64) - _J2000) / 86_400
    anomaly = np.radians(357.528 + 0.9856003 * days)
    mean_longitude = 280.460 + 0.9856474 * days
    ecliptic = np.radians(mean_longitude + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    obliquity = np.radians(23.439 - 4e-7 * days)
    ascension = np.arctan2(np.cos(obliquity) * np.sin(ecliptic), np.cos(ecliptic))
    declination, latitude = np.arcsin(np.sin(obliquity) * np.sin(ecliptic)), np.radians(lat)
    hour_angle = np.radians(mean_longitude + 360 * (days % 1) + np.asarray(lon)) - ascension
    diurnal_term = np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    sine = np.sin(latitude) * np.sin(declination) + diurnal_term
    return np.degrees(np.arcsin(np.clip(sine, -1, 1)))


def classify_elevation(elevation: Floats, twilight: str) -> NDArray[np.intp]:
    """Return the index in `LIGHT_PHASES` for each solar `elevation`."""
    return np.searchsorted([TWILIGHT_ELEVATIONS[twilight], SUNRISE], elevation, "right")


def find_light_intervals(
    compute_elevation: Callable[[Floats], Floats], first: float, last: float, twilight: str
) -> list[tuple[str, float, float]]:
    """List the name, start and end of each day, twilight and night from `first` to `last`."""
    grid = np.arange(first // _SEARCH_STEP, last // _SEARCH_STEP + 2) * _SEARCH_STEP
    elevations, edges = compute_elevation(grid), [grid[[0, -1]]]
    for threshold in {TWILIGHT_ELEVATIONS[twilight], SUNRISE}:
        crossings = np.flatnonzero(np.diff(is_above := elevations >= threshold))
        low, width = grid[crossings], float(_SEARCH_STEP)
        while (width := width / 2) > 1e-3:  # Bisection.
            low = low + width * (
                (compute_elevation(low + width) >= threshold) == is_above[crossings]
            )
        edges.append(np.round(low, 3))
    times = np.unique(np.concatenate(edges))
    phases = classify_elevation(compute_elevation((times[:-1] + times[1:]) / 2), twilight)
    return [(LIGHT_PHASES[k], float(times[i]), float(times[i + 1])) for i, k in enumerate(phases)]
