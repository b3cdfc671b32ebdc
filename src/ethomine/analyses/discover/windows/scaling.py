"""Put the features of all animals' windows on one scale."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from ethomine.analyses.discover.som.distances import iter_row_blocks
from ethomine.analyses.discover.windows.series import ColumnArrays
from ethomine.analyses.discover.windows.window_config import FEATURE_PREFIXES
from ethomine.core.geometry import Floats
from ethomine.core.metadata import Metadata

RESOLUTION = 0.05
"""The smallest meaningful scaled distance. Identical windows would give kernels of zero width."""


def _compute_signed_sqrt(values: Floats) -> Floats:
    """Stabilise the variance of counts, and shorten long tails."""
    return np.sign(values) * np.sqrt(np.abs(values))


class WindowScaling(Metadata):
    """Scales features so that all windows together have a variance of 1.

    Each family of features (the time in all places, the exits from all places) has equal weight
    and one scale, so that the noise of a rarely used place is not amplified. A movement feature is
    a family by itself.
    """

    names: list[str] = Field(alias="names")
    centre: list[float] = Field(alias="centre")
    scale: list[float] = Field(alias="scale")

    def transform(self, features: ColumnArrays) -> Floats:
        """Return the scaled windows × features. A missing value becomes the mean."""
        values = np.array([features[name] for name in self.names], np.float64).T
        for block in iter_row_blocks(*values.shape):
            scaled = (_compute_signed_sqrt(values[block]) - self.centre) / self.scale
            values[block] = np.nan_to_num(scaled, posinf=0, neginf=0)
        return values

    def inverse_transform(self, windows: Floats) -> Floats:
        """Return scaled `windows` in the features' original units."""
        values = windows * self.scale + self.centre
        return values * np.abs(values)


def compute_moments(features: Floats) -> list[Floats]:
    """Return the counts, sums and sums of squares of each block of windows × features."""
    moments = []
    for block in iter_row_blocks(*features.shape):
        values = _compute_signed_sqrt(features[block].astype(np.float64))
        is_finite = np.isfinite(values)
        values[~is_finite] = 0
        moments.append(np.hstack([power.sum(axis=0) for power in (is_finite, values, values**2)]))
    return moments


def fit_scaling(names: Sequence[str], moments: ArrayLike) -> WindowScaling:
    """Fit the scaling to the rows that `compute_moments` returned for all windows."""
    count, total, squares = np.asarray(moments).sum(axis=0).reshape(3, -1)
    centre = total / count.clip(1)
    variance = squares / count.clip(1) - centre**2
    variance[variance < 1e-9 * centre**2] = 0
    prefixes = list(chain(*FEATURE_PREFIXES.values()))
    families = [next(filter(name.startswith, prefixes), name) for name in names]
    family_index = np.unique(families, return_inverse=True)[1]
    family_variance = np.bincount(family_index, variance)
    scale = np.sqrt(family_variance * np.count_nonzero(family_variance))[family_index]
    scale = np.where(scale > 0, scale, centre.clip(1))
    return WindowScaling(names=list(names), centre=centre.tolist(), scale=scale.tolist())
