"""Find where the values on one axis divide into two modes."""

import numpy as np

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

BAND_WIDTH = 0.25  # As a fraction of the distance between two means.
BAND_CENTRES = np.linspace(-0.25, 1.25, 25)
MIN_VALLEY_DEPTH, MIN_MODE_SHARE, MIN_ANIMAL_SHARE_RATIO = 0.3, 0.04, 0.25


def find_best_threshold(values: Floats) -> tuple[float, float]:
    """Return the threshold that splits `values` best, and the sum of squares that it explains.

    >>> find_best_threshold(np.array([0.0, 4, 0, 4]))
    (2.0, 16.0)
    """
    ordered = np.sort(values[~np.isnan(values)])
    if (count := len(ordered)) < 2:
        return 0.0, 0.0
    sizes = np.arange(1, count)
    gains = np.cumsum(ordered - ordered.mean())[:-1] ** 2 * count / (sizes * (count - sizes))
    return float(ordered[gains.argmax() :][:2].mean()), float(gains.max())


def measure_valley(positions: Floats, width: float = BAND_WIDTH) -> tuple[float, float]:
    """Return the depth and position of the deepest dip in the density of `positions` near 0 to 1.

    The depth is relative to the lower of the peaks beside it, less two standard errors: about 1 if
    the density falls to nothing, and 0 if it has one mode.

    >>> noise = np.random.default_rng(0).normal(size=4000)
    >>> measure_valley(0.5 + noise)[0], measure_valley(np.arange(4000) % 2 + noise / 10)[0] > 0.9
    (0.0, True)
    """
    edges = np.add.outer([-width / 2, width / 2], BAND_CENTRES)
    counts = np.diff(np.searchsorted(np.sort(positions), edges), axis=0)[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    depths = (peaks - counts - 2 * np.sqrt(peaks + counts)) / peaks.clip(1)
    return max(float(depths.max()), 0.0), float(BAND_CENTRES[depths.argmax()])


def find_clear_valley(values: Floats, animal_index: Indices) -> tuple[float, float]:
    """Return the depth and the value of a deep valley between two sizeable modes, or a depth of 0.

    Most animals must show both modes, since a slipped collar makes a deep valley too.

    >>> noise, index = np.random.default_rng(0).normal(size=4000), np.arange(4000)
    >>> values = noise + 9 * (index < 400)
    >>> [find_clear_valley(values, animals)[0] > 0 for animals in (index % 4, index // 1000)]
    [True, False]
    """
    is_known = ~np.isnan(values)
    known, animals = values[is_known], animal_index[is_known]
    low, high = np.quantile(known, [0.01, 0.99])
    scale = (high - low) / np.ptp(BAND_CENTRES) + 1e-12
    depth, position = measure_valley(BAND_CENTRES[0] + (known - low) / scale, BAND_WIDTH / 2)
    threshold = float(low + (position - BAND_CENTRES[0]) * scale)
    in_minor_mode = (known > threshold) == ((known > threshold).mean() < 0.5)
    animal_shares = np.bincount(animals, in_minor_mode) / np.bincount(animals).clip(1)
    share = in_minor_mode.mean()
    is_shared = np.median(animal_shares[animals]) > MIN_ANIMAL_SHARE_RATIO * share
    is_clear = is_shared and share > MIN_MODE_SHARE and depth >= MIN_VALLEY_DEPTH
    return depth if is_clear else 0.0, threshold
