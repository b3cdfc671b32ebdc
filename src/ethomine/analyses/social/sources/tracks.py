"""Tracks: proximity at regular ticks, and who starts to move in a direction first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ethomine.analyses.social.associations import StayAssociations
from ethomine.analyses.social.following import pair_followers
from ethomine.analyses.social.sources.recording import (
    SocialGroup,
    SocialRecording,
    restrict_to_observed,
)
from ethomine.cooccurrence.timeline import Timeline, build_timeline
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats, wrap_degrees
from ethomine.core.ranges import Indices
from ethomine.core.times import to_seconds
from ethomine.core.units import format_duration
from ethomine.storage.clean_table import SERIES_KEYS
from ethomine.trajectory.grid import TickClock, extract_coordinates
from ethomine.trajectory.sampling import (
    estimate_series_interval,
    estimate_tick_clock,
    sample_rows,
    select_body_points,
)

MAX_POSITIONS = 5_000_000
"""The default `step` is a multiple of the sampling interval that leaves at most this many."""
LAG_STEPS, MIN_LAG, MAX_FOLLOWING_STEP = 10, 5.0, 300.0
HEADING_SECTORS, NO_MOVE = 4, -1
NEIGHBOUR_TICKS, MAX_GEOGRAPHIC_PROXIMITY = 500, 100.0


def iter_track_groups(recording: SocialRecording) -> Iterator[SocialGroup]:
    """Yield each group with its proximity and, if fixes are frequent enough, its moves."""
    table, config = recording.table, recording.config
    is_geographic = "lon" in table
    if not is_geographic and "x" not in table:
        message = "These tracks have no positions. Set `data` to an analysis that labels them."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="data")
    sample = sample_rows(table)
    point = select_body_points(sample, None)[0]
    if point:
        recording.remarks.append(f"An animal's position is its body point {point}.")
    if config.step:
        clock = TickClock(config.step.value)
    else:
        share = (sample["point"] == point).mean() if point else 1
        stride = np.ceil(table.row_count * share / MAX_POSITIONS)
        clock = estimate_tick_clock(
            sample, estimate_series_interval(sample, list(SERIES_KEYS)) * stride
        )
        recording.defaults["step"] = format_duration(clock.step)
    lag = config.lag.value if config.lag else max(LAG_STEPS * clock.step, MIN_LAG)
    unit = "m" if is_geographic else table.metadata.length_unit or ""
    columns = ["time", *(("lon", "lat") if is_geographic else ("x", "y")), *["point"] * bool(point)]
    frames = (_sample_ticks(fixes, clock, point, lag) for fixes in table.iter_series(columns))
    radius = None
    if config.proximity:
        radius = config.proximity.convert_to_track_units(unit, geographic=is_geographic)
    for group, rows in recording.iter_groups(frames):
        position = rows.filter(like="axis").to_numpy()
        stays = build_timeline(rows["animal"], 0, rows["start"], rows["end"], position)
        if radius is None:  # One distance serves all groups, so that their indices are comparable.
            if (radius := _estimate_proximity(stays)) is None:
                continue
            radius = min(radius, MAX_GEOGRAPHIC_PROXIMITY) if is_geographic else radius
            recording.defaults["proximity"] = f"{radius:g} {unit}".strip()
        stays = restrict_to_observed(stays, group)
        group.associations = StayAssociations(
            len(group.animals), group.observed, stays, group.phase_edges, radius
        )
        distance = f"{radius:g} {unit}".strip()
        recording.definitions["association"] = (
            f"being within {distance} of each other, compared every {format_duration(clock.step)}"
        )
        if config.lag or clock.step <= MAX_FOLLOWING_STEP:
            moves = rows[rows["move"] != NO_MOVE]
            animal, sector, time = (moves[name].to_numpy() for name in ("animal", "move", "start"))
            group.following = pair_followers(animal, sector, time + clock.step / 2, lag)
            recording.definitions["following"] = (
                f"starting to move in the same of {HEADING_SECTORS} directions within "
                f"{format_duration(lag)} after another animal"
            )
            if not config.lag:
                recording.defaults["lag"] = format_duration(lag)
        yield group


def _sample_ticks(fixes: pd.DataFrame, clock: TickClock, point: str, lag: float) -> pd.DataFrame:
    """Keep the fix nearest to each tick. Nothing is interpolated: a missed fix is no evidence."""
    position, time = extract_coordinates(fixes), to_seconds(fixes["time"])
    is_valid = np.isfinite(position).all(axis=1) & ((fixes["point"] == point) if point else True)
    rows = np.flatnonzero(is_valid)
    ticks = clock.round_to_tick(time[rows])
    order = np.lexsort((np.abs(time[rows] - clock.to_seconds(ticks)), ticks))
    ticks, first = np.unique(ticks[order], return_index=True)
    kept = fixes.iloc[rows := rows[order[first]]]
    stride = max(1, round(lag / LAG_STEPS / clock.step))
    move, is_strided = np.full(len(rows), NO_MOVE), ticks % stride == 0
    move[is_strided] = _detect_moves(kept[is_strided], ticks[is_strided] // stride)
    return kept[["session", "animal"]].assign(
        start=clock.to_seconds(ticks - 0.5),
        end=clock.to_seconds(ticks + 0.5),
        move=move,
        **{f"axis{axis}": values for axis, values in enumerate(position[rows].T)},
    )


def _detect_moves(fixes: pd.DataFrame, ticks: Indices) -> Indices:
    """Return the heading sector at each fix from which the animal moves in it for two steps.

    It moves when it exceeds half the speed above which it covers half of its path.
    """
    moves = np.full(len(ticks), NO_MOVE)
    if "lon" in fixes:
        lon, lat = fixes[["lon", "lat"]].to_numpy(float).T
        east, north = wrap_degrees(np.diff(lon)) * np.cos(np.radians(lat[1:])), np.diff(lat)
    else:
        east, north = np.diff(fixes[["x", "y"]].to_numpy(float), axis=0).T
    is_known, speed = np.diff(ticks) == 1, np.hypot(east, north)
    if len(ticks) < 4 or not speed[is_known].any():
        return moves
    known = speed[is_known]
    threshold = np.quantile(known, 0.5, weights=known, method="inverted_cdf") / 2
    # The axes lie inside sectors, because animals in arenas move along the walls.
    turns = np.arctan2(north, east) / (2 * np.pi)
    sector = np.floor(turns * HEADING_SECTORS + 0.5).astype(np.int64) % HEADING_SECTORS
    state = np.where(is_known & (speed > threshold), sector, NO_MOVE)
    is_onset = is_known[:-2] & (state[1:-1] != state[:-2]) & (state[1:-1] == state[2:])
    moves[1:-2] = np.where(is_onset, state[1:-1], NO_MOVE)
    return moves


def _estimate_proximity(stays: Timeline) -> float | None:
    """Return the median distance to the nearest neighbour, to two significant digits."""
    bounds = np.flatnonzero(np.diff(stays.start, prepend=-np.inf, append=np.inf))
    shared = np.flatnonzero(np.diff(bounds) > 1)
    if not len(shared):
        return None
    distances: list[Floats] = []
    for tick in shared[:: -(-len(shared) // NEIGHBOUR_TICKS)]:
        points = stays.position[bounds[tick] : bounds[tick + 1]]
        distances.append(KDTree(points).query(points, 2)[0][:, 1])
    return float(f"{np.median(np.concatenate(distances)):.2g}")
