"""Infer the windows and signals of tracks from a sample of their fixes."""

from collections import defaultdict
from copy import replace

import numpy as np
import pandas as pd

from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.windows.series import MIN_RECORDS, iter_row_groups, iter_time_blocks
from ethomine.analyses.discover.windows.window_config import TrackSignalConfig, WindowingConfig
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.times import INSTANT
from ethomine.intervals.sampling import estimate_sampling_interval, round_duration
from ethomine.localization.config import LocalizationConfig
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts
from ethomine.trajectory import body
from ethomine.trajectory.accelerometer import SENSOR_PATTERN, STATIC_SECONDS, find_accelerometers
from ethomine.trajectory.families import BodyKinematics
from ethomine.trajectory.grid import TrackGrid
from ethomine.trajectory.motion import MAX_GAP_INTERVALS, compute_norm
from ethomine.trajectory.neighbours import find_neighbours, take_neighbour_values
from ethomine.trajectory.sampling import (
    estimate_series_interval,
    estimate_tick_clock,
    get_length_unit,
    sample_grids,
    sample_rows,
    select_body_points,
)

FIXES_PER_WINDOW, STEPS_PER_WINDOW = 15, 5
MIN_WINDOW, MAX_WINDOW = 0.5, 30.0  # Seconds. A window of rarer fixes is one fix.
DROPOUT_SECONDS = (2.0, 30.0)  # The limits of the loss of position that is bridged.
TARGET_WINDOW_COUNT = 1_000_000  # Beyond this, the default step grows up to the window.
INTERVAL_QUANTILE = 0.8  # Tracks are resampled at an interval that this fraction of them reach.
INTERVAL_TOLERANCE, SCHEDULE_TOLERANCE = 1.25, 0.15
MAX_BLOCK_TIMES = 30_000
MIN_SCHEDULE_SHARE, MAX_SCHEDULE_RATIO = 0.08, 13
MAX_GROUP_SPACING = 30.0  # Metres. Free animals that are usually further apart are not a group.
MEETING_QUANTILE, MEETING_BODY_LENGTHS = 0.05, 2.0
MIN_SPEED_CORRELATION, MIN_PAIRED_TICKS = 0.25, 200


def _count_animals_by_session(table: CleanTable) -> pd.Series:
    keys = list(SERIES_KEYS)
    parts = (rows.take(find_run_starts(rows, keys)) for rows in iter_row_groups(table, keys))
    return pd.concat(part.to_pandas() for part in parts).groupby("session")["animal"].nunique()


def estimate_tag_intervals(time_steps: Floats) -> tuple[float, float]:
    """Return a tag's usual interval, and one that most steps reach. On one schedule they agree.

    >>> estimate_tag_intervals(np.array([60.0, 61, 59, 600]))
    (60.0, 60.0)
    >>> estimate_tag_intervals(np.repeat([600.0, 3600], [80, 20]))
    (600.0, 1800.0)
    >>> estimate_tag_intervals(np.array([20.0, 70, 130, 290, 2000]))
    (130.0, 290.0)
    """

    def compute_share_near(interval: float) -> float:
        return float((np.abs(time_steps / interval - 1) < SCHEDULE_TOLERANCE).mean())

    median, upper, slowest = np.quantile(time_steps, [0.5, 0.75, 0.95], method="lower").tolist()
    if compute_share_near(median) >= 0.5:
        median = upper = estimate_sampling_interval(time_steps) or median
    # A tag may switch to a slower schedule, whose steps must still be short enough to interpolate.
    if compute_share_near(slowest) >= MIN_SCHEDULE_SHARE and slowest < MAX_SCHEDULE_RATIO * upper:
        upper = max(upper, slowest / 2)
    return median, upper


def _estimate_common_interval(table: CleanTable, sample: pd.DataFrame) -> float:
    """Return an interval that most tags reach. Paths with rarer fixes look straighter."""
    typical = estimate_series_interval(sample, list(SERIES_KEYS))
    by_series = defaultdict[tuple[str, ...], list[tuple[float, float]]](list)
    for key, times in iter_time_blocks(table):
        if len(times := np.unique(times[:MAX_BLOCK_TIMES])) >= MIN_RECORDS:
            by_series[tuple(key.values())].append(estimate_tag_intervals(np.diff(times)))
    intervals = [np.median(blocks, axis=0) for blocks in by_series.values()]
    usual, reached = np.transpose(intervals or [np.full(2, typical)])
    common = float(np.quantile(usual, INTERVAL_QUANTILE, method="nearest"))
    if (slower := np.quantile(reached, 0.5, method="higher")) > INTERVAL_TOLERANCE * common:
        return round_duration(slower)
    return float(f"{common:.6g}") if common > INTERVAL_TOLERANCE * typical else typical


def _select_sensors(table: CleanTable, sample: pd.DataFrame, settings: Discover) -> list[str]:
    numeric = sample.select_dtypes("number").columns.drop("time")
    has_positions = "lon" in table or "x" in table
    if settings.sensors is None:
        varying = [name for name in numeric if sample[name].nunique() > 1]
        sensors = [name for axes in find_accelerometers(varying) for name in axes]
        if not sensors and not has_positions:
            sensors = [name for name in varying if SENSOR_PATTERN.search(name)]
    else:
        sensors = [table.resolve_column(name, "sensors") for name in settings.sensors]
    if non_numeric := [name for name in sensors if name not in numeric]:
        message = f"`sensors` names {format_name_list(non_numeric)}, which does not hold numbers."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="sensors", candidates=numeric)
    if not has_positions and not sensors:
        message = (
            f"These tracks have no positions. Set `sensors` from: {format_name_list(numeric)}."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="sensors", candidates=numeric)
    return list(dict.fromkeys(sensors))


def _estimate_column_interval(sample: pd.DataFrame, column: str, interval: float) -> float:
    """Return the seconds between the values of `column`, which may be rarer than the rows."""
    if len(rows := sample.dropna(subset=column)) * INTERVAL_TOLERANCE > len(sample):
        return interval
    own = estimate_sampling_interval(rows.groupby(list(SERIES_KEYS))["time"].diff()) or 0
    return own if own > INTERVAL_TOLERANCE * interval else interval


def _choose_window_and_step(
    settings: Discover, interval: float, min_window: float, tick_count: int
) -> tuple[float, float]:
    """Return the window and the step. Their defaults are whole numbers of intervals."""

    def round_to_intervals(seconds: float) -> float:
        return max(1, round(seconds / interval)) * interval

    span = round_duration(np.clip(FIXES_PER_WINDOW * interval, min_window, MAX_WINDOW))
    step = settings.step.value if settings.step else 0
    window = settings.window.value if settings.window else max(round_to_intervals(span), step)
    if window < 0.99 * interval:
        message = (
            f"A `window` of {settings.window} is shorter than the `interval` of {interval:.3g} s "
            "between fixes. Make it longer."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="window")
    min_step = interval * (1 + tick_count // TARGET_WINDOW_COUNT)
    return window, step or min(window, max(round_to_intervals(window / STEPS_PER_WINDOW), min_step))


def _are_together(grids: list[TrackGrid], config: WindowingConfig) -> bool:
    """Return whether animals usually have a neighbour, and meet it or move in step with it.

    Independent walkers are near or far for long stretches too, and those are no behaviours.
    """
    signals = config.signals
    assert signals
    parts = []
    for grid in grids:
        kinematics = BodyKinematics(grid, (), signals.body_length, signals.position_interval)
        centre, speed = kinematics.centre, compute_norm(kinematics.velocity)[None]
        nearest = find_neighbours(centre, 0)[0]
        distance = compute_norm(take_neighbour_values(centre, nearest) - centre)
        columns = np.stack([distance, speed[0], take_neighbour_values(speed, nearest)[0]])
        parts.append(pd.DataFrame(columns[:, ~np.isnan(centre[0])].T))
    rows = pd.concat(parts).set_axis(["distance", "speed", "neighbour_speed"], axis=1)
    if rows["distance"].count() < max(len(rows) / 2, MIN_PAIRED_TICKS):
        return False
    if signals.body_axis:
        return bool(rows["distance"].quantile(MEETING_QUANTILE) < MEETING_BODY_LENGTHS)
    if config.unit == "m" and rows["distance"].median() > MAX_GROUP_SPACING:
        return False
    return bool(rows.rank().corr()["speed"]["neighbour_speed"] > MIN_SPEED_CORRELATION)


def _infer_body(
    table: CleanTable, sample: pd.DataFrame, config: WindowingConfig
) -> WindowingConfig:
    """Add the body points, axis and length, and whether neighbours describe a window."""
    signals = config.signals
    assert signals
    metadata, clock = table.metadata, estimate_tick_clock(sample, config.interval)
    # Anonymous files share no clock, and animals that are numbered by arena share no origin.
    shares_space = (table.time_type == INSTANT or metadata.has_animal_ids) and (
        "lon" in table or set(metadata.ids_within) <= {"session"}
    )
    group_sizes = _count_animals_by_session(table)
    may_meet = shares_space and group_sizes.max() > 1
    if not may_meet and len(config.points) == 1:
        return config
    grids = sample_grids(
        table, sample, group_sizes, config.interval, config.points, signals.max_gaps[""]
    )
    if len(config.points) > 1:
        points, axis = body.infer_body_points(grids)
        length = body.estimate_body_length(grids, axis) or 1.0
        signals = replace(signals, body_axis=axis, body_length=length)
        config = replace(config, points=points, signals=signals)
    if may_meet and _are_together(grids, config):
        signals = replace(signals, has_neighbours=True, clock_offset=clock.offset)
    return replace(config, signals=signals)


def remeasure_body(table: CleanTable, config: WindowingConfig) -> WindowingConfig:
    """Give a saved model's `config` the body length of `table`, whose camera may differ."""
    signals = config.signals
    assert signals
    sample = sample_rows(table)
    group_sizes = _count_animals_by_session(table)
    grids = sample_grids(
        table, sample, group_sizes, config.interval, config.points, signals.max_gaps[""]
    )
    length = body.estimate_body_length(grids, signals.body_axis) or signals.body_length
    return replace(config, signals=replace(signals, body_length=length))


def infer_track_config(table: CleanTable, settings: Discover) -> WindowingConfig:
    """Complete `settings` with defaults that are estimated from a sample of `table`."""
    sample = sample_rows(table)
    sensors = _select_sensors(table, sample, settings)
    interval = (
        settings.interval.value if settings.interval else _estimate_common_interval(table, sample)
    )
    position_column = next((name for name in ("lon", "x") if name in table), None)
    points = select_body_points(sample, None) if position_column else []
    columns = dict(zip(sensors, sensors, strict=True))
    columns |= {"": position_column} if position_column else {}
    intervals = {
        key: _estimate_column_interval(sample, column, interval) for key, column in columns.items()
    }
    max_gaps = {key: MAX_GAP_INTERVALS * value for key, value in intervals.items()}
    if points:
        dropout = float(np.clip(FIXES_PER_WINDOW * intervals[""], *DROPOUT_SECONDS))
        max_gaps[""] = max(max_gaps[""], dropout)
    min_window = STATIC_SECONDS if find_accelerometers(sensors) else MIN_WINDOW
    tick_count = table.row_count // max(len(points), 1)
    window, step = _choose_window_and_step(settings, interval, min_window, tick_count)
    default_absence = min(max_gaps.values())
    absent_after = settings.absent_after.value if settings.absent_after else default_absence
    config = WindowingConfig(
        kind="tracks",
        window=window,
        step=step,
        localization=LocalizationConfig(absent_after=absent_after),
        interval=interval,
        points=points,
        sensors=sensors,
        unit=get_length_unit(table),
        signals=TrackSignalConfig(position_interval=intervals.get("", interval), max_gaps=max_gaps),
    )
    return _infer_body(table, sample, config) if points else config
