"""Infer a `SignalSpec` from a sample of the recording. Nothing is fitted to the labels."""

import re
from copy import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ethomine.analyses.classify.schemas import SUBJECT_KEYS, SignalSpec
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.times import INSTANT
from ethomine.intervals.algebra import merge_intervals
from ethomine.intervals.sampling import estimate_clock_resolution, round_duration
from ethomine.storage.clean_table import CleanTable
from ethomine.trajectory import body, motion
from ethomine.trajectory.accelerometer import SENSOR_PATTERN, find_accelerometers
from ethomine.trajectory.grid import TrackGrid
from ethomine.trajectory.neighbours import find_neighbours, take_neighbour_values
from ethomine.trajectory.sampling import (
    estimate_series_interval,
    get_length_unit,
    sample_grids,
    select_body_points,
)

if TYPE_CHECKING:
    from ethomine.analyses.classify.config import Classify

DEFAULT_GEOGRAPHIC_PROXIMITY = 2.0
DEFAULT_CONTACT_MAX_GAP = 3600.0
# Behaviour itself causes brief losses of position, as in a dive or a huddle. The general feature
# set bridges them, and tells the model which positions were interpolated.
DROPOUT_INTERVALS, DROPOUT_SECONDS = 15, (2.0, 30.0)
NON_SENSOR_PATTERN = re.compile(
    r"^(time|likelihood|frame|line|trip|index)$|(?<![a-z])(id$|label|class|behaviou?r)",
    re.IGNORECASE,
)


def estimate_step(table: CleanTable, sample: pd.DataFrame) -> float:
    """Return the typical seconds between fixes, or the slot in which contacts were recorded."""
    if table.metadata.kind != "contacts":
        return estimate_series_interval(sample, SUBJECT_KEYS)
    if "duration" in table and (median_duration := sample["duration"].median()) > 0:
        edges = np.r_[sample["time"], (sample["time"] + sample["duration"]).dropna()]
        return max(estimate_clock_resolution(edges), round_duration(median_duration / 5))
    return estimate_series_interval(sample, [*SUBJECT_KEYS, "partner"], 0.25)


def count_max_group_size(table: CleanTable, extents: pd.DataFrame) -> int:
    """Return the largest number of animals that share a session, a clock and a coordinate frame."""
    if table.time_type != INSTANT and not table.metadata.has_animal_ids:
        return 1  # Anonymous files or trips, each timed from its own start.
    if (id_scope := ", ".join(table.metadata.ids_within)) and "x" in table and "lon" not in table:
        arenas = extents.assign(arena=extents["animal"].str.rpartition("/")[0])
        occupancy = merge_intervals(arenas, ["session", "arena"], -1e-6)
        if len(merge_intervals(occupancy, ["session"], -1e-6)) < len(occupancy):
            raise EthomineError(
                f"Animals that differ in {id_scope} are in one session at the same time, so their "
                "x and y would be compared. If they were kept apart, add `columns: "
                f"{{session: [{id_scope}]}}`. If they shared an arena, replace "
                f"`ids_within` with `columns: {{animal: [{id_scope}, …]}}`.",
                ErrorCode.INVALID_STUDY,
            )
    return int(extents["session"].value_counts().max())


def infer_signal_spec(
    table: CleanTable, sample: pd.DataFrame, extents: pd.DataFrame, step: float, config: Classify
) -> SignalSpec:
    """Combine the keys that `config` sets with defaults inferred from `sample`."""
    max_gap = config.max_gap.value if config.max_gap else None
    group_size, is_geographic = count_max_group_size(table, extents), "lon" in table
    if table.metadata.kind == "contacts":
        spec = SignalSpec(kind="contacts", step=step, max_gap=max_gap or DEFAULT_CONTACT_MAX_GAP)
        return replace(
            spec, has_network=True, has_group_signals=group_size > 2, feature_set=config.protocol
        )
    position_columns = [column for column in ("lon", "x") if column in table]
    sensors = _select_sensors(table, sample, config, has_positions=bool(position_columns))

    def infer_max_gap(column: str) -> float:
        interval = estimate_series_interval(sample.dropna(subset=column), SUBJECT_KEYS)
        gap = max(motion.MAX_GAP_INTERVALS * interval, 0.5)
        if config.protocol == "general" and column in position_columns:
            return max(gap, float(np.clip(DROPOUT_INTERVALS * interval, *DROPOUT_SECONDS)))
        return gap

    sensor_gaps = {} if max_gap else {name: infer_max_gap(name) for name in sensors}
    max_gap = max_gap or infer_max_gap([*position_columns, *sensors][0])
    spec = SignalSpec(
        kind="tracks",
        step=step,
        max_gap=max_gap,
        length_unit=get_length_unit(table),
        sensors=sensors,
        feature_set=config.protocol,
        sensor_max_gaps={name: gap for name, gap in sensor_gaps.items() if gap != max_gap},
    )
    if not position_columns:
        return spec
    points, has_network = select_body_points(sample, config.points), group_size > 1
    spec = replace(spec, points=points, has_network=has_network, has_group_signals=group_size > 2)
    if config.protocol == "general" and not is_geographic:
        spec = replace(spec, landmarks=sorted({each.name for each in table.metadata.landmarks}))
    needs_proximity = spec.has_network and not config.proximity and not is_geographic
    grids = []
    if needs_proximity or points[1:]:
        group_sizes = extents["session"].value_counts()
        grids = sample_grids(table, sample, group_sizes, step, points, spec.max_gap)
    if len(points) > 1:
        max_count = len(config.points or []) or body.DEFAULT_POINT_COUNT
        points, body_axis = body.infer_body_points(
            grids, max_count, prefer_length=config.protocol == "general"
        )
        body_length = body.estimate_body_length(grids, body_axis) or 1.0
        spec = replace(spec, points=points, body_axis=body_axis, body_length=body_length)
    if needs_proximity:
        return _infer_proximity(spec, grids)
    proximity = DEFAULT_GEOGRAPHIC_PROXIMITY if spec.has_network else None
    if config.proximity:
        unit = spec.length_unit or None
        proximity = config.proximity.convert_to_track_units(unit, geographic=is_geographic)
    return replace(spec, proximity=proximity)


def _select_sensors(
    table: CleanTable, sample: pd.DataFrame, config: Classify, *, has_positions: bool
) -> list[str]:
    label_name = getattr(config.labels, "column", None)
    label_column = label_name and table.resolve_column(label_name, "labels")
    is_varying = sample.select_dtypes("number").groupby(sample["animal"]).nunique().max() > 1
    candidates = [name for name in is_varying.index[is_varying] if name != label_column]
    if config.sensors is None:
        sensors = [name for name in candidates if not NON_SENSOR_PATTERN.search(name)]
        if has_positions:
            axes = set(chain.from_iterable(find_accelerometers(sensors)))
            sensors = [name for name in sensors if name in axes or SENSOR_PATTERN.search(name)]
        if label_column and sample[label_column].nunique() > 1:
            # A column with one value for each behaviour is a numeric encoding of the labels.
            value_counts = sample.groupby(label_column)[sensors].nunique().max()
            sensors = [name for name in sensors if value_counts[name] != 1]
    else:
        sensors = [table.resolve_column(name, "sensors") for name in config.sensors]
        if invalid := [name for name in sensors if name not in candidates]:
            raise EthomineError(
                f"`sensors` names {format_name_list(invalid)}: a sensor must be a numeric column "
                "that varies within an animal, and cannot be the labels.",
                ErrorCode.INVALID_STUDY,
                key="sensors",
                candidates=candidates,
            )
    if not sensors and not has_positions:
        message = "`data` has no positions and no numeric sensor column."
        raise EthomineError(message, ErrorCode.INSUFFICIENT_DATA, key="sensors")
    return sorted(set(sensors))


def _infer_proximity(spec: SignalSpec, grids: list[TrackGrid]) -> SignalSpec:
    """Use the median nearest-neighbour distance, so that half of the animals have a link."""
    centres = [grid.centre for grid in grids if grid.animals]
    offsets = (take_neighbour_values(xy, find_neighbours(xy, 0)[0]) - xy for xy in centres)
    distances = np.concatenate([motion.compute_norm(offset) for offset in offsets], axis=None)
    if not np.isfinite(distances).any():
        return replace(spec, has_network=False, has_group_signals=False)
    return replace(spec, proximity=float(f"{body.compute_finite_quantile(distances):.2g}"))
