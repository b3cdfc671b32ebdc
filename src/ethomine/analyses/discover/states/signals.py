"""Average the shared signals of tracks over windows, a bounded number of fixes at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ethomine.analyses.discover.windows.features import MIN_COVERAGE, find_last_positions
from ethomine.analyses.discover.windows.series import ColumnArrays
from ethomine.analyses.discover.windows.window_config import POSITION_COLUMNS, WindowingConfig
from ethomine.core.geometry import Floats
from ethomine.intervals.algebra import unite_intervals
from ethomine.trajectory.accelerometer import STATIC_SECONDS, find_accelerometers
from ethomine.trajectory.families import (
    SUSTAINED_FACTOR,
    VELOCITY_SECONDS,
    BodyKinematics,
    compute_context_seconds,
    compute_signal_families,
)
from ethomine.trajectory.grid import TickClock, TrackGrid, resample_to_grid
from ethomine.trajectory.summaries import summarise_windows

MAX_GRID_VALUES = 300_000  # Ticks × animals × points in memory together.
MULTI_FIX_SIGNALS = ("acceleration", "sustained speed", "sustained turning")
MIN_SUSTAINED_FIXES = 5  # In a window with fewer, those signals would blur brief behaviour.
# Signals that split off from the shared ``motion`` family, so that each gets a weight of its own.
TURNING_SIGNALS = ("turning", "sustained turning")


def compute_margin(config: WindowingConfig) -> float:
    """Return the seconds on either side of a window's centre in which its fixes can lie."""
    assert config.signals
    context = compute_context_seconds(config.signals.position_interval)
    return config.window + context + 2 * max(config.signals.max_gaps.values())


def compute_support(config: WindowingConfig) -> float:
    """Return the seconds by which the fixes behind a window's features outlast the window."""
    signals = config.signals
    assert signals
    support = STATIC_SECONDS if find_accelerometers(config.sensors) else config.interval
    if not config.points:
        return support
    # Turns two fixes apart share one fix, but white noise shows that this correlates them little.
    spans = 1 if _has_few_fixes(config) else SUSTAINED_FACTOR * (1 if signals.body_axis else 2)
    return max(support, spans * max(VELOCITY_SECONDS, signals.position_interval))


def _has_few_fixes(config: WindowingConfig) -> bool:
    assert config.signals
    return config.window < MIN_SUSTAINED_FIXES * config.signals.position_interval


def resample_fixes(
    fixes: pd.DataFrame, clock: TickClock, ticks: range, config: WindowingConfig
) -> TrackGrid:
    """Put the positions and sensors of `fixes`, which are sorted by animal, on a grid."""
    assert config.signals
    gaps = config.signals.max_gaps
    return resample_to_grid(
        fixes,
        clock,
        ticks,
        points=config.points,
        max_gap=gaps.get("", 0),
        sensors=config.sensors,
        interval=config.signals.position_interval,
        sensor_gaps=gaps,
    )


def compute_features(grid: TrackGrid, config: WindowingConfig) -> dict[str, dict[str, Floats]]:
    """Return animals × ticks of the signals whose means describe a window, by family."""
    signals = config.signals
    assert signals
    body = None
    if grid.points:
        body = BodyKinematics(
            grid, signals.body_axis, signals.body_length, signals.position_interval
        )
    families = compute_signal_families(grid, body, has_neighbours=signals.has_neighbours)
    if motion := families.get("motion"):
        if not signals.body_axis:
            # An interpolated path is straight, and its speed constant, between two fixes.
            is_measured = grid.is_measured & np.roll(grid.is_measured, -1, axis=1)
            for name in ("turning", "acceleration"):
                motion[name] = np.where(is_measured, motion[name], np.nan)
        if _has_few_fixes(config):
            for name in MULTI_FIX_SIGNALS:
                del motion[name]
        families["turning"] = {name: motion.pop(name) for name in TURNING_SIGNALS if name in motion}
    for name, values in families.pop("sensors", {}).items():
        families.setdefault(name.removeprefix("change in "), {})[name] = values
    return {
        family: {f"{name} mean": values for name, values in members.items()}
        for family, members in families.items()
    }


def list_families(config: WindowingConfig) -> dict[str, list[str]]:
    """Return the names of the features in each family."""
    shape = len(config.points), 2, 1, 2
    sensors = dict.fromkeys(config.sensors, np.zeros(shape[2:]))
    clock, is_measured = TickClock(config.interval), np.ones(shape[2:], bool)
    grid = TrackGrid(clock, 0, [""], config.points, np.zeros(shape), sensors, is_measured)
    return {family: list(members) for family, members in compute_features(grid, config).items()}


@dataclass(frozen=True)
class _CompactTime:
    """A time axis, in ticks, on which the pauses between recorded runs are short."""

    starts: Floats
    origins: Floats
    first_ticks: Floats
    interval: float

    def to_ticks(self, times: Floats) -> Floats:
        run = (np.searchsorted(self.starts, times + 1e-6, "right") - 1).clip(0)
        return self.first_ticks[run] + (times - self.origins[run]) / self.interval


def _compact_time(windows: Sequence[ColumnArrays], config: WindowingConfig) -> _CompactTime:
    """Lay the runs of `windows` end to end, each with a tick at its ``origin``."""
    margin = compute_margin(config)
    time, origin = (np.concatenate([rows[name] for rows in windows]) for name in ("time", "origin"))
    order = np.argsort(time, kind="stable")
    time, origin = time[order], origin[order]
    is_first = (np.diff(time, prepend=-np.inf) > 2 * margin) | (np.diff(origin, prepend=0) != 0)
    first_time, last_time = time[is_first], time[np.roll(is_first, -1)]
    origins = origin[is_first]
    # A run with its own origin follows an absence, and no earlier fix belongs to it.
    has_own_origin = np.diff(origins, prepend=origins[0]) != 0
    starts = np.where(has_own_origin, np.maximum(origins, first_time - margin), first_time - margin)
    origins += np.floor((first_time - 2 * margin - origins) / config.interval) * config.interval
    lengths = np.ceil((last_time + 3 * margin - origins) / config.interval)
    return _CompactTime(starts, origins, np.cumsum(lengths) - lengths, config.interval)


def average_signals(
    fixes: pd.DataFrame, windows: Mapping[str, ColumnArrays], config: WindowingConfig
) -> Iterator[tuple[str, ColumnArrays]]:
    """Yield blocks of each animal's `windows` that are recorded, with features and positions.

    Parameters
    ----------
    fixes
        Rows of one session, sorted by animal and time, with `time` in seconds. They may include
        other animals, as neighbours.
    windows
        By animal, rows of `build_windows` with an ``origin``: a time at which there is a tick.
    """
    axis, margin = _compact_time(list(windows.values()), config), compute_margin(config)
    times = fixes["time"].to_numpy()
    spans = np.concatenate([rows["time"] for rows in windows.values()])[:, None] + [-margin, margin]
    is_needed = np.searchsorted(unite_intervals(spans).ravel(), times) % 2 == 1
    fixes = fixes[is_needed].assign(time=axis.to_ticks(times[is_needed]) * config.interval)
    centres = {animal: axis.to_ticks(rows["time"]) for animal, rows in windows.items()}
    clock, radius = TickClock(config.interval), config.window / config.interval / 2
    padding = int(margin / config.interval) + 1
    width = max(MAX_GRID_VALUES // max(fixes["animal"].nunique() * len(config.points), 1), padding)
    for block in np.unique(np.concatenate(list(centres.values())) // width):
        inside = {name: np.flatnonzero(ticks // width == block) for name, ticks in centres.items()}
        used = np.concatenate([centres[name][rows] for name, rows in inside.items()])
        ticks = range(int(used.min()) - padding, int(used.max()) + padding)
        block_fixes = fixes[fixes["time"].between(*clock.to_seconds([ticks.start, ticks.stop]))]
        if block_fixes.empty:
            continue
        grid = resample_fixes(block_fixes, clock, ticks, config)
        families = compute_features(grid, config)
        signals = {name: values for family in families.values() for name, values in family.items()}
        for index, animal in enumerate(grid.animals):
            if not len(rows := inside.get(animal, ())):
                continue
            # A tick belongs to the windows that contain the middle of the time that it lasts.
            first, stop = (
                np.ceil(centres[animal][rows] + offset - 0.501) - ticks.start
                for offset in (-radius, radius)
            )
            values = np.stack([grid.is_recorded[index], *(s[index] for s in signals.values())])
            recorded, *means = summarise_windows(values, first, stop).mean.astype(np.float32)
            columns = {name: column[rows] for name, column in windows[animal].items()}
            columns |= _locate_windows(block_fixes, animal, centres[animal][rows] * clock.step)
            columns |= dict(zip(signals, means, strict=True))
            is_valid = (recorded >= MIN_COVERAGE) & ~np.isnan(means).all(axis=0)
            yield animal, {name: column[is_valid] for name, column in columns.items()}


def _locate_windows(fixes: pd.DataFrame, animal: str, times: Floats) -> dict[str, Floats]:
    axes = [name for name in POSITION_COLUMNS if name in fixes][:2]
    return find_last_positions(fixes.loc[fixes["animal"] == animal, ["time", *axes]], times)
