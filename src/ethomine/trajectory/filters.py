"""Centred filters along the last axis, which holds ticks. NaN is an unrecorded value."""

import numpy as np

from ethomine.core.geometry import Floats


def shift_ticks(values: Floats, offset: int) -> Floats:
    """Return the value `offset` ticks later, or NaN past either end.

    >>> shift_ticks(np.array([1.0, 2, 3]), -1).tolist()
    [nan, 1.0, 2.0]
    """
    result, count = np.full_like(values, np.nan), max(values.shape[-1] - abs(offset), 0)
    source, target = max(offset, 0), max(-offset, 0)
    result[..., target : target + count] = values[..., source : source + count]
    return result


def compute_central_difference(values: Floats, span: int, step: float) -> Floats:
    """Return the change per second over `span` ticks of `step` seconds, centred on each tick.

    A `span` of 1 is the forward difference: the rate while the tick lasts.

    >>> compute_central_difference(np.array([0.0, 1, 4, 9]), 2, 0.5).tolist()
    [nan, 4.0, 8.0, nan]
    """
    result, count = np.full_like(values, np.nan), max(values.shape[-1] - span, 0)
    change = values[..., span : span + count] - values[..., :count]
    result[..., span // 2 : span // 2 + count] = change / (span * step)
    return result


def compute_running_mean(values: Floats, radius: int) -> Floats:
    """Return the mean of the recorded values within `radius` ticks of each recorded tick.

    >>> compute_running_mean(np.array([1.0, 3, np.nan, 8]), 1).tolist()
    [2.0, 2.0, nan, 8.0]
    """
    is_known, width = ~np.isnan(values), 2 * radius + 1
    padding = [(0, 0)] * (values.ndim - 1) + [(radius + 1, radius)]

    def sum_windows(terms: Floats) -> Floats:
        totals = np.pad(terms, padding).cumsum(axis=-1)
        return totals[..., width:] - totals[..., :-width]

    counts = np.where(is_known, sum_windows(is_known.astype(np.float64)), np.nan)
    return sum_windows(np.where(is_known, values, 0)) / counts


def average_known(values: Floats) -> Floats:
    """Return the mean along the first axis of the values that are not NaN, or NaN if none is."""
    is_known = ~np.isnan(values)
    counts = is_known.sum(axis=0)
    return np.where(is_known, values, 0).sum(axis=0) / np.where(counts, counts, np.nan)


def compute_known_median(values: Floats) -> Floats:
    """Return the median along the first axis of the values that are not NaN, or NaN if none is.

    >>> compute_known_median(np.array([[1.0, np.nan], [np.nan, np.nan], [4, np.nan]])).tolist()
    [2.5, nan]
    """
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    middle = np.stack([np.maximum(counts - 1, 0) // 2, counts // 2])
    return np.take_along_axis(ordered, middle, axis=0).mean(axis=0)
