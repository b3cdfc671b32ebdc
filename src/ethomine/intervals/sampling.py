"""Estimate how often a recording was sampled, and choose round durations."""

import numpy as np
from numpy.typing import ArrayLike

_ROUND_SECONDS = np.array(
    [
        *(digit * 10.0**power for power in range(-3, 1) for digit in (1, 2, 5)),
        *(10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400),
    ]
)


def estimate_sampling_interval(time_steps: ArrayLike, quantile: float = 0.5) -> float | None:
    """Return the typical seconds between samples, free of clock jitter.

    `time_steps` are differences between consecutive times. Those that are NaN or not positive are
    ignored, and with none left the result is None.

    >>> estimate_sampling_interval([59.99, 60.02, 60, 3600, 0])
    60.0
    """
    steps = np.asarray(time_steps, np.float64)
    if not len(steps := steps[steps > 1e-6]):
        return None
    typical = steps[np.abs(steps / np.quantile(steps, quantile, method="lower") - 1) < 0.1]
    mean = float(typical.mean())
    # Collars aim at whole seconds and miss by their jitter. Cameras may truly run at 29.97 Hz.
    nominal, jitter = (round(mean), typical.std()) if mean > 0.9 else (1 / round(1 / mean), 0)
    is_nominal = abs(mean - nominal) < max(5e-4 * nominal, jitter / 5)
    return float(nominal if is_nominal else f"{mean:.9g}")


def estimate_clock_resolution(times: ArrayLike) -> float:
    """Return the largest step, in seconds to the millisecond, on which all `times` lie.

    >>> estimate_clock_resolution([30, 150, 330])
    60.0
    """
    steps = np.diff(np.rint(np.asarray(times) * 1000).astype(np.int64))
    return float(np.gcd.reduce(steps, initial=0)) / 1000


def round_duration(seconds: float) -> float:
    """Return the round duration that is nearest to `seconds` on a log scale.

    >>> round_duration(0.43), round_duration(50)
    (0.5, 60.0)
    """
    return float(_ROUND_SECONDS[np.abs(np.log(_ROUND_SECONDS / max(seconds, 1e-9))).argmin()])
