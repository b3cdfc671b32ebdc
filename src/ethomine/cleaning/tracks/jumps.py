"""Find outlier fixes: those that a track reaches and leaves at an impossible speed.

A fix is dropped only if the track is possible without it. The default limit is conservative: it is
far above the animal's own fast steps and, for geographic tracks, never below a cheetah's speed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethomine.core.geometry import EARTH_RADIUS, Floats, compute_great_circle_distance, wrap_degrees

MAX_JUMP_FIXES = 5
"""A jump of more fixes than this needs stronger evidence: the next three constants."""
LONG_JUMP_FACTOR, EDGE_JUMP_FACTOR = 2, 5
"""The multiple of the limit at which it is entered and left; and if it starts or ends a series."""
MAX_EDGE_FRACTION = 0.25
"""A jump that starts or ends a series has at most this fraction of the fixes next to it."""
MIN_NEIGHBOUR_FIXES, MAX_INNER_STEPS, MAX_PASSES = 3, 500, 10
REFERENCE_QUANTILE = 0.95
"""A series' reference speed is this quantile of the steps that move and do not reverse."""
GEOGRAPHIC_FACTOR, GEOGRAPHIC_LIMITS = 5, (25.0, 70.0)
"""The geographic speed limit is this multiple of the reference speed, clipped to these m/s."""
GPS_ERROR = 100.0
"""The metres of each step that the default geographic limit ignores."""
PLANAR_FACTOR = 20
"""On a plane, whose scale is unknown, the limit is this multiple of the reference speed."""
_SAMPLED_STEPS = 5000


def find_jumps(
    series: NDArray, time: Floats, x: Floats, y: Floats, *, geographic: bool, limit: float | None
) -> NDArray[np.bool_]:
    """Return which fixes belong to a jump out and back.

    `series` and `time` (in seconds) are sorted, with no duplicate time in a series. `limit` is in
    metres, or units of `x` and `y`, per second. If it is None, each series gets its own.

    >>> x = np.array([0.0, 1, 50, 3, 4])
    >>> find_jumps(np.zeros(5, int), np.arange(5.0), x, x, geographic=False, limit=5).tolist()
    [False, False, True, False, False]
    """
    fixes = _FixArrays(time, x, y, geographic, GPS_ERROR if geographic and limit is None else 0.0)
    is_step = series[1:] == series[:-1]
    upper_bounds, limits = fixes.bound_step_speeds(is_step), np.full(len(time), limit or np.inf)
    if limit is None:
        suspects = np.unique(
            series[:-1][upper_bounds > (GEOGRAPHIC_LIMITS[0] if geographic else 0)]
        )
        for first, stop in np.searchsorted(series, np.column_stack([suspects, suspects + 1])):
            speed = fixes.estimate_reference_speed(first, stop)
            clipped = np.clip(GEOGRAPHIC_FACTOR * speed, *GEOGRAPHIC_LIMITS)
            limits[first:stop] = clipped if geographic else PLANAR_FACTOR * speed
    fast_steps = np.flatnonzero(upper_bounds > limits[:-1])
    fast_steps = fast_steps[fixes.compute_speed(fast_steps, fast_steps + 1) > limits[fast_steps]]
    is_fast = np.zeros(len(time) + MAX_JUMP_FIXES, bool)
    is_fast[fast_steps] = True
    lengths, distance = np.zeros(len(fast_steps), int), fixes.compute_distance
    for length in range(MAX_JUMP_FIXES, 0, -1):
        indices = np.flatnonzero(is_fast[fast_steps + length])
        before, after = fast_steps[indices], fast_steps[indices] + length + 1
        shorter_leg = np.minimum(distance(before, before + 1), distance(after - 1, after))
        returns = (series[before] == series[after]) & (distance(before, after) < shorter_leg)
        lengths[indices[returns & (fixes.compute_speed(before, after) <= limits[before])]] = length
    is_jump = np.zeros(len(time), bool)
    for step, length in zip(fast_steps.tolist(), lengths.tolist(), strict=True):
        if not is_jump[step]:  # The valid fixes between two jumps are not a third jump.
            is_jump[step + 1 : step + 1 + length] = True
    has_scale = geographic or limit is not None
    if has_scale:
        # A first or last fix is a jump if its step is fast and the next two steps are not.
        is_fast = is_fast[: len(is_step)]
        is_valid, is_edge = np.pad(is_step & ~is_fast, 2), ~np.pad(is_step, 1)
        is_jump[:-1] |= is_fast & is_edge[:-2] & is_valid[3:-1] & is_valid[4:]
        is_jump[1:] |= is_fast & is_edge[2:] & is_valid[1:-3] & is_valid[:-4]
    suspects = np.unique(series[fast_steps])
    for first, stop in np.searchsorted(series, np.column_stack([suspects, suspects + 1])):
        # Long jumps are sought before the short ones are removed, which would blur their ends, and
        # again after that, when the valid runs are longest.
        kept = _remove_long_jumps(fixes, np.arange(first, stop), limits[first], trim_edges=False)
        kept = _remove_long_jumps(fixes, kept[~is_jump[kept]], limits[first], trim_edges=has_scale)
        is_jump[first:stop] = True
        is_jump[kept] = False
    return is_jump


def _remove_long_jumps(
    fixes: _FixArrays, kept: NDArray, limit: float, *, trim_edges: bool
) -> NDArray:
    """Return the rows `kept` of one series without its jumps of any length.

    Fast steps divide the series into runs. Each pass removes runs, the shortest first, and so
    joins their neighbours into a longer run that can outweigh a longer jump.
    """
    for _ in range(MAX_PASSES):
        excess = fixes.compute_speed(kept[:-1], kept[1:]) / limit
        if not 0 < len(cuts := np.flatnonzero(excess > 1) + 1) <= len(kept) / 2:
            break
        bounds, excess = np.concatenate([[0], cuts, [len(kept)]]), excess[cuts - 1]
        is_removed = _find_displaced_runs(fixes, kept, bounds, excess, limit)
        if not is_removed.any():
            sizes = np.diff(bounds)
            for run, neighbour in ((0, 1), (-1, -2)) if trim_edges else ():
                is_short = sizes[run] <= MAX_EDGE_FRACTION * sizes[neighbour]
                is_removed[run] = is_short and excess[run] > EDGE_JUMP_FACTOR
        if not is_removed.any():
            break
        kept = kept[~np.repeat(is_removed, np.diff(bounds))]
    return kept


def _find_displaced_runs(
    fixes: _FixArrays, kept: NDArray, bounds: NDArray, excess: Floats, limit: float
) -> NDArray[np.bool_]:
    """Return which runs of `kept` lie between a step out and a step back.

    Run i is ``kept[bounds[i]:bounds[i + 1]]``, and `excess` is each step between runs as a multiple
    of `limit`. The two neighbours must together be longer than each run between them.
    """
    sizes, ends, starts = np.diff(bounds), kept[bounds[1:-1] - 1], kept[bounds[1:-1]]
    legs, lengths = fixes.compute_offset(ends, starts), fixes.compute_distance(ends, starts)
    is_strong, candidates = excess > LONG_JUMP_FACTOR, []
    for out in np.flatnonzero(is_strong & (sizes[:-1] >= MIN_NEIGHBOUR_FIXES)).tolist():
        back = np.arange(out + 1, min(out + 1 + MAX_INNER_STEPS, len(legs)))
        before = np.full(len(back), ends[out])
        distances = fixes.compute_distance(before, starts[back])
        nearest = np.minimum.accumulate(np.append(lengths[out], distances))[:-1]
        tolerance = np.minimum(nearest, lengths[back]) / 2
        is_match = distances < tolerance
        # If the animal travelled meanwhile, a displaced run is still left as it was entered.
        is_reverse = np.abs(legs[out] + legs[back]) < tolerance
        is_match[:1] |= (is_reverse & (sizes[back + 1] > MAX_JUMP_FIXES))[:1]
        is_match &= fixes.compute_speed(before, starts[back]) <= limit
        if not is_match.any():
            continue
        last = back[is_match.argmax()]
        is_outweighed = sizes[out + 1 : last + 1].max() < sizes[out] + sizes[last + 1]
        if is_strong[last] and sizes[last + 1] >= MIN_NEIGHBOUR_FIXES and is_outweighed:
            candidates.append((bounds[last + 1] - bounds[out + 1], out, last))
    is_removed, is_anchor = np.zeros(len(sizes), bool), np.zeros(len(sizes), bool)
    for _, out, last in sorted(candidates):
        if not (is_removed[out : last + 2].any() or is_anchor[out + 1 : last + 1].any()):
            is_removed[out + 1 : last + 1] = is_anchor[[out, last + 1]] = True
    return is_removed


class _FixArrays(NamedTuple):
    time: Floats
    x: Floats
    y: Floats
    geographic: bool
    position_error: float

    def compute_distance(self, start: NDArray, end: NDArray) -> Floats:
        x, y = self.x, self.y
        if self.geographic:
            return compute_great_circle_distance(x[start], y[start], x[end], y[end])
        return np.hypot(x[end] - x[start], y[end] - y[start])

    def compute_offset(self, start: NDArray, end: NDArray) -> NDArray[np.complex128]:
        """Return the vector from each `start` to its `end` as a complex number."""
        x, y = self.x, self.y
        if not self.geographic:
            return x[end] - x[start] + 1j * (y[end] - y[start])
        east = wrap_degrees(x[end] - x[start]) * np.cos(np.radians(y[start] + y[end]) / 2)
        return np.radians(EARTH_RADIUS) * (east + 1j * (y[end] - y[start]))

    def compute_speed(self, start: NDArray, end: NDArray) -> Floats:
        """Return the minimum speed from each `start` to its `end`, given `position_error`."""
        distance = self.compute_distance(start, end) - self.position_error
        with np.errstate(divide="ignore", invalid="ignore"):
            return distance / (self.time[end] - self.time[start])

    def bound_step_speeds(self, is_step: NDArray[np.bool_]) -> Floats:
        """Return an upper bound on `compute_speed` for each step, at a tenth of the cost."""
        scale = np.radians(EARTH_RADIUS) if self.geographic else 1.0
        distance = (np.abs(np.diff(self.x)) + np.abs(np.diff(self.y))) * scale - self.position_error
        return distance / np.where(is_step, np.diff(self.time), np.inf)

    def estimate_reference_speed(self, first: int, stop: int) -> float:
        """Return the reference speed of the rows ``first:stop``, or infinity with under 5 steps."""
        start = np.arange(first, stop - 1, (stop - first) // _SAMPLED_STEPS + 1)
        end, distance = start + 1, self.compute_distance
        before, after = np.maximum(start - 1, first), np.minimum(end + 1, stop - 1)
        is_valid = (step := distance(start, end)) > 0
        is_valid &= distance(before, end) >= np.minimum(step, distance(before, start)) / 2
        is_valid &= distance(start, after) >= np.minimum(step, distance(end, after)) / 2
        if len(speeds := (step / (self.time[end] - self.time[start]))[is_valid]) < 5:
            return np.inf
        return float(np.quantile(speeds, REFERENCE_QUANTILE, method="lower"))
