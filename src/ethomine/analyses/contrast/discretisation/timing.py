"""Choose the step and the maximum gap of tracks from their sampling intervals."""

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.config import Contrast
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.units import format_duration
from ethomine.intervals.sampling import estimate_sampling_interval
from ethomine.trajectory.motion import MAX_GAP_INTERVALS

MIN_STEP_INTERVALS = 0.75
"""The shortest step, in sampling intervals."""
MAX_GAP_STEPS = 1.5
SCHEDULE_QUANTILE = 0.9
"""A logger's schedule is this quantile of its intervals, so that a slower night schedule counts."""
_ROUND_STEPS = np.append(
    np.outer([1, 60], [1, 2, 3, 5, 10, 15, 20, 30]), 3600 * np.array([1, 2, 3, 4, 6, 8, 12, 24])
)


def round_step_up(interval: float) -> float:
    """Return the first round duration that is at least 90% of the sampling `interval`.

    Unlike `round_duration`, this is never much finer than the data, and keeps frame rates.

    >>> round_step_up(61), round_step_up(250), round_step_up(0.04)
    (60.0, 300.0, 0.04)
    """
    if not 0.9 <= interval <= _ROUND_STEPS[-1]:
        return interval
    return float(_ROUND_STEPS[np.searchsorted(_ROUND_STEPS, 0.9 * interval)])


def is_step_supported(step: float, intervals: Floats) -> bool:
    """Return whether resampling at `step` smooths tracks of these sampling `intervals` equally.

    It does if the intervals are about equal, or each divides `step` or is far shorter.

    >>> is_step_supported(300, np.array([240, 300])), is_step_supported(600, np.array([60, 600]))
    (False, True)
    """
    ratios = step / intervals
    is_divisor = np.abs(ratios / np.maximum(ratios.round(), 1) - 1) < 0.05
    return bool(intervals.max() <= 1.1 * intervals.min() or (is_divisor | (ratios >= 4)).all())


def compute_max_gaps(time: Floats, record_starts: Indices, bounds: tuple[float, float]) -> Floats:
    """Return the longest gap to interpolate after each fix, by its own record's schedule.

    >>> time = np.array([0.0, 2, 4, 40, 0, 13, 26])
    >>> compute_max_gaps(time, np.array([0, 4]), (1, 30)).tolist()
    [5.0, 5.0, 5.0, 5.0, 30.0, 30.0, 30.0]
    """
    intervals = [
        estimate_sampling_interval(np.diff(record), SCHEDULE_QUANTILE) or np.inf
        for record in np.split(time, record_starts[1:])
    ]
    max_gaps = np.clip(MAX_GAP_INTERVALS * np.array(intervals), *bounds)
    return max_gaps.repeat(np.diff(record_starts, append=len(time)))


def choose_timing(
    intervals: pd.Series, config: Contrast, compare: str
) -> tuple[float, float, list[str]]:
    """Return the step, the maximum gap and any cautions, from each group's sampling interval."""
    interval, values, cautions = float(intervals.max()), intervals.to_numpy(), []
    if config.step and config.step.value < MIN_STEP_INTERVALS * interval:
        group = f" of {compare} {intervals.idxmax()!r}" if interval > 1.5 * values.min() else ""
        min_step = format_duration(round_step_up(interval))
        message = (
            f"The `step` of {config.step} is finer than the data: fixes{group} are usually "
            f"{format_duration(interval)} apart. Choose {min_step} or more."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="step", candidates=[min_step])
    multiples = round_step_up(interval) * np.arange(1, 7)
    default_step = float(next(step for step in multiples if is_step_supported(step, values)))
    step = config.step.value if config.step else default_step
    if not is_step_supported(step, values):
        cautions.append(
            f"Fixes are {format_duration(values.min())} apart for {intervals.idxmin()} and "
            f"{format_duration(interval)} for {intervals.idxmax()}. A `step` of {config.step} "
            "smooths their tracks unequally, which can pass for a difference: use "
            f"{format_duration(default_step)}."
        )
    default_gap = max(MAX_GAP_INTERVALS * interval, MAX_GAP_STEPS * step)
    if (max_gap := config.max_gap.value if config.max_gap else default_gap) < interval:
        message = (
            f"The `max_gap` of {config.max_gap} is shorter than the sampling interval of "
            f"{format_duration(interval)}, so it would leave no steps. Raise it."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="max_gap")
    return step, max_gap, cautions
