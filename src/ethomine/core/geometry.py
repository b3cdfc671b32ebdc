"""Distances and directions on the sphere. Angles are in degrees, lengths in metres.

A sphere of the Earth's mean radius differs from the WGS 84 ellipsoid by at most 0.6% in distance.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS = 6_371_008.8

Floats = NDArray[np.float64]


def wrap_degrees(degrees: ArrayLike) -> Floats:
    """Bring longitudes or turns into -180 to 180.

    >>> wrap_degrees([190.0, -10.0]).tolist()
    [-170.0, -10.0]
    """
    angles = np.asarray(degrees, np.float64)
    return angles - 360 * np.round(angles / 360)


def compute_great_circle_distance(
    lon1: ArrayLike, lat1: ArrayLike, lon2: ArrayLike, lat2: ArrayLike
) -> Floats:
    """Return the shortest distance over the surface between pairs of points."""
    phi1, phi2 = np.radians(lat1), np.radians(lat2)
    half_span = np.radians(np.subtract(lon2, lon1)) / 2
    haversine = (
        np.sin((phi2 - phi1) / 2) ** 2 + np.cos(phi1) * np.cos(phi2) * np.sin(half_span) ** 2
    )
    return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def compute_bearing(lon1: ArrayLike, lat1: ArrayLike, lon2: ArrayLike, lat2: ArrayLike) -> Floats:
    """Return the direction in which to leave the first point for the second: north 0, east 90."""
    phi1, phi2, span = np.radians(lat1), np.radians(lat2), np.radians(np.subtract(lon2, lon1))
    north = np.cos(phi1) * np.sin(phi2) - np.sin(phi1) * np.cos(phi2) * np.cos(span)
    return np.degrees(np.arctan2(np.sin(span) * np.cos(phi2), north))


def to_unit_vectors(lon: ArrayLike, lat: ArrayLike) -> Floats:
    """Return points of the unit sphere, one a row. They are continuous at 180° and the poles."""
    lam, phi = np.radians(lon), np.radians(lat)
    radius = np.cos(phi)
    return np.stack([radius * np.cos(lam), radius * np.sin(lam), np.sin(phi)], axis=-1)


def from_unit_vectors(vectors: Floats) -> tuple[Floats, Floats]:
    """Return the longitude and latitude at which vectors of any length point."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def compute_centroid(lon: ArrayLike, lat: ArrayLike) -> tuple[float, float]:
    """Return the mean position, also of points on both sides of 180°."""
    mean_lon, mean_lat = from_unit_vectors(np.nanmean(to_unit_vectors(lon, lat), axis=0))
    return float(mean_lon), float(mean_lat)
