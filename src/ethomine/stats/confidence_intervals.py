"""95% confidence intervals of shares and differences, for observations clustered by unit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Z_95 = 1.959964

type Mask = NDArray[np.bool_]


def compute_wilson_interval(share: Any, trials: Any) -> tuple[Any, Any]:
    """Return Wilson's 95% interval for a `share` of `trials`, or for arrays of them.

    >>> [round(float(end), 3) for end in compute_wilson_interval(0.5, 100)]
    [0.404, 0.596]
    """
    shrinkage = Z_95**2 / trials
    margin = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4)
    low, high = ((share + shrinkage / 2 + sign * margin) / (1 + shrinkage) for sign in (-1, 1))
    return np.clip(low, 0, share), np.clip(high, share, 1)


def estimate_mean_difference(
    values: NDArray[np.float64], in_group: Mask, units: NDArray
) -> tuple[float, float]:
    """Return the interval of the mean of the `values` `in_group`, less the mean of the others.

    The variance is summed by unit. For units in one group each that is Welch's interval, with the
    smaller group's degrees of freedom; for units in both it is the paired t interval.
    """
    unit_count = min(len(np.unique(units[mask])) for mask in (in_group, ~in_group))
    if unit_count < 2:
        return np.nan, np.nan
    influence = np.zeros(len(values))
    for mask, sign in ((in_group, 1), (~in_group, -1)):
        n = mask.sum()
        influence[mask] = sign * (values[mask] - values[mask].mean()) / np.sqrt(n * (n - 1))
    margin = stdtrit(unit_count - 1, 0.975) * np.sqrt((np.bincount(units, influence) ** 2).sum())
    difference = values[in_group].mean() - values[~in_group].mean()
    return difference - margin, difference + margin
