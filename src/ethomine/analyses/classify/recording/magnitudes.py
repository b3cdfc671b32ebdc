"""Measure the sizes of a recording's values, to detect a change of unit from the training data."""

import numpy as np
import pandas as pd

from ethomine.analyses.classify.schemas import SUBJECT_KEYS, SignalSpec
from ethomine.trajectory.accelerometer import find_accelerometers
from ethomine.trajectory.body import compute_finite_quantile

POSITIONS = "x and y"
MAX_RATIO = 5.0
MAX_ACCELERATION_RATIO = 3.0
"""Gravity dominates an accelerometer's norm, so behaviour changes it little."""


def measure_magnitudes(sample: pd.DataFrame, spec: SignalSpec) -> dict[str, list[float]]:
    """Return, by quantity, sizes that a change of unit would all multiply by one factor.

    Positions are omitted if their unit is stated, or if the features are in body lengths.
    """
    magnitudes, other_sensors = {}, list(spec.sensors)
    is_scale_free = spec.body_axis and spec.feature_set == "general"
    if spec.points and not spec.length_unit and not is_scale_free:
        fixes = sample.dropna(subset="x")
        series = fixes.groupby([*SUBJECT_KEYS, *fixes.columns.intersection(["point"])])
        steps = series[["x", "y", "time"]].diff()
        speed = np.hypot(steps["x"], steps["y"]) / steps["time"].where(steps["time"] > 0)
        magnitudes[POSITIONS] = [compute_finite_quantile(speed.to_numpy(), q) for q in (0.1, 0.99)]
    for columns in find_accelerometers(spec.sensors):
        norms = np.linalg.norm(sample[columns].to_numpy(np.float64), axis=1)
        magnitudes[", ".join(columns)] = [compute_finite_quantile(norms)]
        other_sensors = [name for name in other_sensors if name not in columns]
    for name in other_sensors:
        sizes = np.abs(sample[name].to_numpy(np.float64))
        magnitudes[name] = [compute_finite_quantile(sizes, q) for q in (0.1, 0.99)]
    return magnitudes


def find_scale_mismatch(sample: pd.DataFrame, spec: SignalSpec) -> str | None:
    """Describe the first quantity of which all sizes are far from those that `spec` recorded."""
    for name, sizes in measure_magnitudes(sample, spec).items():
        pairs = zip(sizes, spec.magnitudes.get(name, []), strict=False)
        ratios = [actual / expected for actual, expected in pairs if actual and expected]
        limit = MAX_ACCELERATION_RATIO if len(sizes) == 1 else MAX_RATIO
        if ratios and (min(ratios) > limit or max(ratios) < 1 / limit):
            advice = "Convert them to the unit of the training data"
            if name == POSITIONS:
                advice += " with `scale`, or state the `unit` of both data sets and train again"
            return f"{name} are on another scale, about {ratios[-1]:.2g} times as large. {advice}"
    return None
