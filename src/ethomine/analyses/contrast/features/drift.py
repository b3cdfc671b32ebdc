"""Detect whether behaviour changes over a recording, so that unequal durations would bias it."""

import numpy as np

from ethomine.core.geometry import Floats

DRIFT_ALPHA = 0.1
"""For each of two statistics. It is lenient: to miss a drift costs more than to assume one."""
MIN_CROPPED_CELLS = 8
FLIP_COUNT = 499


def detect_drift(whole: Floats, cropped: Floats, rng: np.random.Generator) -> bool:
    """Return whether features (cells × features) may differ between records and their beginnings.

    This is a sign-flip test of each cell against itself, so it is more sensitive than the
    comparison of groups that a drift would bias. With too few cropped cells, a drift is assumed.
    """
    differences = np.nan_to_num(whole - cropped)
    differences[np.abs(differences) <= 1e-9 * np.abs(whole)] = 0
    differences = differences[differences.any(axis=1)][:, differences.any(axis=0)]
    if len(differences) < MIN_CROPPED_CELLS:
        return True
    signs = rng.choice([-1.0, 1.0], (FLIP_COUNT + 1, len(differences)))
    signs[0] = 1
    squares = (signs @ (differences / np.linalg.norm(differences, axis=0))) ** 2
    statistics = np.column_stack([squares.max(axis=1), squares.sum(axis=1)])
    return bool(((statistics >= statistics[0] - 1e-9).mean(axis=0) <= DRIFT_ALPHA).any())
