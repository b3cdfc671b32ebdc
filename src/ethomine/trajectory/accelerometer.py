"""Recognise three-axis accelerometers, and compute the signals of biologging from them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ethomine.core.geometry import Floats
from ethomine.trajectory.filters import compute_running_mean
from ethomine.trajectory.motion import (
    Signals,
    compute_derivative,
    compute_dot_product,
    compute_norm,
    compute_turning_rate,
    normalise_vectors,
)

STATIC_SECONDS = 2.0
"""The width of the running mean that separates gravity from the animal's own acceleration."""
BAND_SECONDS = (0.06, 0.125, 0.25, 0.5, 1.0, STATIC_SECONDS)
"""The widths of the running means whose differences are the octave bands of the spectrum."""
SENSOR_PATTERN = re.compile(
    r"(?<![a-z])(acc[xyz]?|accel\w*|gyro\w*|mag[xyz]?|magnet\w*|a[xyz]|odba|vedba|pitch|roll|"
    r"surge|sway|heave|depth|pressure)(?![a-z])",
    re.IGNORECASE,
)
"""Matches the names of columns that hold the readings of a tag's sensors."""
_AXIS_INDICES = {"x": 0, "y": 1, "z": 2, "surge": 0, "sway": 1, "heave": 2}
_AXIS_PATTERNS = (
    r"(?P<sensor>.*(?<![a-z])acc(?:el(?:erations?|erometer)?|l)?(?![a-w]).*?)"
    r"(?<![d-km-qt-v])(?P<axis>[xyz])(?P<suffix>(?![a-z]).*)",
    r"(?P<sensor>(?:.*[^a-z])?)(?P<axis>[xyz])(?P<suffix>[^a-z]*acc(?:el\w*|l)?(?![a-z]).*)",
    r"(?P<sensor>(?:.*[^a-z])?a[^a-z]?)(?P<axis>[xyz])(?P<suffix>(?![a-z]).*)",
    r"(?P<sensor>(?:.*[^a-z])?)(?P<axis>surge|sway|heave)(?P<suffix>(?![a-z]).*)",
)


def find_accelerometers(columns: Iterable[str]) -> list[list[str]]:
    """Return the x, y and z columns of each accelerometer that has all three in `columns`.

    >>> find_accelerometers(["depth", "AccZ", "AccX", "AccY", "mag_x", "mag_y", "mag_z"])
    [['AccX', 'AccY', 'AccZ']]
    """
    sensors: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for column in columns:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()
        if match := next(filter(None, (re.fullmatch(p, name) for p in _AXIS_PATTERNS)), None):
            sensors[match["sensor"], match["suffix"]][_AXIS_INDICES[match["axis"]]] = column
    return sorted([axes[0], axes[1], axes[2]] for axes in sensors.values() if len(axes) == 3)


def compute_static_acceleration(acceleration: Floats, step: float) -> Floats:
    """Return the part of `acceleration` (axes × animals × ticks) that is due to gravity."""
    return compute_running_mean(acceleration, max(1, round(STATIC_SECONDS / step / 2)))


def compute_acceleration_signals(acceleration: Floats, step: float) -> dict[str, Signals]:
    """Return three families of signals from axes × animals × ticks of `acceleration`.

    Returns
    -------
    dict
        ``dynamic acceleration``: ODBA and VeDBA (the sum and the norm of the dynamic parts), the
        parts along and across gravity, jerk, and the rate at which the tag tilts. ``spectrum``:
        the amplitude in each octave band. Rotating the tag changes none of these but ODBA.
        ``tag orientation``: the static part and the dynamic amplitude on each axis, pitch and
        roll, which do depend on how the tag sat. Angles are in radians.
    """
    static = compute_static_acceleration(acceleration, step)
    dynamic, down = acceleration - static, normalise_vectors(static)
    vertical = compute_dot_product(dynamic, down)
    intensity = {
        "VeDBA": compute_norm(dynamic),
        "ODBA": np.abs(dynamic).sum(axis=0),
        "vertical acceleration": np.abs(vertical),
        "horizontal acceleration": compute_norm(dynamic - vertical * down),
        "jerk": compute_norm(compute_derivative(acceleration, step)),
        "tilting": compute_turning_rate(down, step),
    }
    orientation = {
        "pitch": np.arctan2(static[0], np.hypot(static[1], static[2])),
        "roll": np.arctan2(static[1], np.hypot(static[0], static[2])),
    }
    for index, axis in enumerate("xyz"):
        orientation[f"static {axis}"] = static[index]
        orientation[f"dynamic {axis}"] = np.abs(dynamic[index])
    # Widths that round to the same number of ticks are one band, named after the widest.
    widths = {0: 0.0} | {round(seconds / step / 2): seconds for seconds in BAND_SECONDS}
    smoothed = {radius: compute_running_mean(acceleration, radius) for radius in widths}
    spectrum = {
        f"amplitude near {1 / widths[wide]:.2g} Hz": compute_norm(smoothed[narrow] - smoothed[wide])
        for narrow, wide in pairwise(widths)
    }
    return {"dynamic acceleration": intensity, "tag orientation": orientation, "spectrum": spectrum}


def compute_tilt_signals(acceleration: Floats, step: float, frames: Floats) -> Signals:
    """Return the direction of gravity relative to each animal's own, however its tag sat.

    `frames` is animals × 2 × axes, from `tag_frames.estimate_tag_frame`.
    """
    gravity = normalise_vectors(compute_static_acceleration(acceleration, step))
    down, active = frames.transpose(1, 2, 0)[..., None]
    return {
        "tilt from usual posture": np.arccos(compute_dot_product(gravity, down).clip(-1, 1)),
        "tilt towards active posture": compute_dot_product(gravity, active),
        "sideways tilt": np.abs(compute_dot_product(gravity, np.cross(down, active, axis=0))),
    }
