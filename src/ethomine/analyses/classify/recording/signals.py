"""Convert fixes or contacts to signals at consecutive ticks, and to contact intervals."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.schemas import PAIR_KEYS, SignalSpec
from ethomine.core.geometry import Floats
from ethomine.intervals.algebra import merge_intervals, split_at_edges
from ethomine.trajectory import motion
from ethomine.trajectory.families import (
    SOCIAL_FAMILIES,
    BodyKinematics,
    compute_signal_families,
    name_point_distance,
)
from ethomine.trajectory.grid import TickClock, TrackGrid
from ethomine.trajectory.neighbours import (
    ContactIntervals,
    compute_neighbour_signals,
    find_neighbours,
)


@dataclass(frozen=True)
class TickSignals:
    """The signals of some `animals` at consecutive ticks."""

    animals: list[str]
    is_present: NDArray[np.bool_]
    """Animals × ticks: whether the animal was being recorded."""
    individual: motion.Signals
    social: motion.Signals = field(default_factory=dict)
    """The signals that depend on other animals."""
    contacts: ContactIntervals | None = None
    observed_contacts: tuple[ContactIntervals, NDArray[np.bool_]] | None = None
    """`contacts` and `is_present`, without the ticks at which a missed fix was interpolated."""
    velocity: Floats | None = None


class TrackReferences(NamedTuple):
    """What the general signals are measured against: see `compute_signal_families`."""

    position_interval: float
    body_length: float
    landmarks: dict[str, Floats]
    tag_frames: dict[str, Floats]


def compute_track_signals(
    grid: TrackGrid, spec: SignalSpec, references: TrackReferences
) -> TickSignals:
    """Compute the movement, sensor and neighbour signals of `grid`, by the spec's feature set."""
    nearest = contacts = observed_contacts = None
    if spec.has_network:
        proximity = spec.proximity or 0
        if spec.feature_set == "general" and not spec.length_unit:  # Follow the camera's zoom.
            proximity *= references.body_length / spec.body_length
        nearest, contacts = find_neighbours(grid.centre, proximity)
        has_position, observed = np.isfinite(grid.centre[0]), contacts
        if (has_position & ~grid.is_measured).any():
            measured_centre = np.where(grid.is_measured, grid.centre, np.nan)
            observed = find_neighbours(measured_centre, proximity)[1]
        observed_contacts = observed, has_position & grid.is_measured
    if spec.feature_set == "paper":
        signals = _compute_paper_signals(grid, spec, nearest)
    else:
        signals = _compute_general_signals(grid, spec, nearest, references)
    if len(spec.points) > 1:
        signals.individual["points seen"] = np.isfinite(grid.position[:, 0]).mean(axis=0)
    return replace(signals, contacts=contacts, observed_contacts=observed_contacts)


def _compute_paper_signals(
    grid: TrackGrid, spec: SignalSpec, nearest: NDArray[np.int32] | None
) -> TickSignals:
    sensors, social = motion.compute_sensor_signals(grid), {}
    if not spec.points:
        return TickSignals(grid.animals, grid.is_recorded, sensors)
    velocity = motion.compute_body_velocity(grid)
    heading = motion.compute_heading(grid, velocity, spec.body_axis)
    individual = motion.compute_motion_signals(grid, velocity, heading) | sensors
    if nearest is not None:
        social = compute_neighbour_signals(grid, nearest, velocity, heading, spec.has_group_signals)
    return TickSignals(grid.animals, grid.is_recorded, individual, social, velocity=velocity)


def _compute_general_signals(
    grid: TrackGrid,
    spec: SignalSpec,
    nearest: NDArray[np.int32] | None,
    references: TrackReferences,
) -> TickSignals:
    body = BodyKinematics(
        grid, spec.body_axis, references.body_length, references.position_interval
    )
    families = compute_signal_families(
        grid,
        body,
        landmarks=references.landmarks,
        tag_frames=references.tag_frames,
        has_neighbours=spec.has_network,
        has_group=spec.has_group_signals,
        per_point=True,
        nearest=nearest,
    )
    if not spec.has_aligned_tags:
        families.pop("tag orientation", None)
    individual: motion.Signals = {}
    social: motion.Signals = {}
    for family, signals in families.items():
        (social if family in SOCIAL_FAMILIES else individual).update(signals)
    if spec.is_group_level and not spec.has_group_signals:
        # Pooled over a pair, each of these equals the same signal from the neighbour's side.
        mirrored = [name_point_distance(b, a) for a, b in combinations(spec.points, 2)]
        for name in (*mirrored, "faced by neighbour", "speed of neighbour"):
            social.pop(name, None)
    if not spec.points:
        return TickSignals(grid.animals, grid.is_recorded, individual, social)
    is_missed = np.isfinite(grid.centre[0]) & ~grid.is_measured
    dropout = np.where(grid.is_recorded, _measure_runs(is_missed) * grid.clock.step, np.nan)
    individual["length of dropout"] = dropout
    return TickSignals(grid.animals, grid.is_recorded, individual, social, velocity=body.velocity)


def _measure_runs(mask: NDArray[np.bool_]) -> Floats:
    """Return the length of the run of True along the last axis that each element is in, or 0."""
    padded = np.pad(mask, ((0, 0), (1, 0))).ravel()
    run_index = np.cumsum(~padded)
    lengths = np.bincount(run_index, padded)[run_index] * padded
    return lengths.reshape(len(mask), mask.shape[1] + 1)[:, 1:]


def compute_contact_signals(
    rows: pd.DataFrame, spec: SignalSpec, clock: TickClock, ticks: range, extents: pd.DataFrame
) -> TickSignals:
    """Count the partners of each animal in `extents`, and the contacts that it begins and ends."""
    animals, step, origin = pd.Index(extents["animal"]), spec.step, clock.to_seconds(ticks.start)
    pairs = np.sort([animals.get_indexer(rows[key]) for key in PAIR_KEYS], axis=0)
    duration = rows["duration"].where(rows["duration"] > 0, step) if "duration" in rows else step
    intervals = pd.DataFrame(pairs.T, rows.index, PAIR_KEYS).assign(
        start=np.round((rows["time"] - origin) / step, 4),
        end=np.round((rows["time"] + duration - origin) / step, 4),
    )
    recorded_start, recorded_end = merge_intervals(intervals, [], spec.max_gap / step).to_numpy().T
    intervals = merge_intervals(intervals[(pairs[0] >= 0) & (pairs[0] != pairs[1])], PAIR_KEYS)
    start, end = intervals["start"].to_numpy(), intervals["end"].to_numpy()
    contacts = ContactIntervals(intervals[PAIR_KEYS].to_numpy(np.int64), start, end)

    edges = np.arange(len(ticks) + 1.0)
    is_present = np.zeros((len(animals), len(ticks)), bool)
    is_present[:, split_at_edges(recorded_start, recorded_end, edges)[1]] = True
    extent_ticks = np.round((extents[["start", "end"]].to_numpy() - origin) / step, 4)
    is_present &= (edges[1:] > extent_ticks[:, :1]) & (edges[:-1] < extent_ticks[:, 1:])

    def count_contacts(start: Floats, end: Floats) -> Floats:
        contact, tick, fraction = split_at_edges(start, end, edges)
        counts = np.zeros(is_present.shape)
        np.add.at(counts, (contacts.pairs[contact].T, tick), fraction[None].repeat(2, axis=0))
        return np.where(is_present, counts, np.nan)

    social = {
        "partners": count_contacts(start, end),
        "contacts begun": count_contacts(np.floor(start), np.floor(start) + 1),
        "contacts ended": count_contacts(np.ceil(end) - 1, np.ceil(end)),
    }
    return TickSignals(list(animals), is_present, {}, social, contacts, (contacts, is_present))
