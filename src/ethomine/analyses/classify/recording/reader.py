"""Read tracks or contacts one chunk at a time."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ethomine.analyses.classify.recording.signals import (
    TickSignals,
    TrackReferences,
    compute_contact_signals,
    compute_track_signals,
)
from ethomine.analyses.classify.schemas import PLAN, RecordingPlanMetadata
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.times import to_seconds
from ethomine.core.units import format_duration
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table
from ethomine.trajectory.accelerometer import find_accelerometers
from ethomine.trajectory.body import estimate_body_length
from ethomine.trajectory.families import compute_context_seconds
from ethomine.trajectory.grid import TickClock, TrackGrid, resample_to_grid

MAX_VALUES_IN_MEMORY = 300_000_000
# Tables are sorted by animal, so reading a short time range decodes far more rows than it returns.
READ_AHEAD_FACTOR = 5
MIN_BODY_LENGTH_SECONDS = 10.0
NO_FRAME = [[math.nan] * 3] * 2


@dataclass(frozen=True, kw_only=True)
class SignalChunk(TickSignals):
    """The signals of one row of `PLAN`. Its `ticks` extend beyond the windows that it owns."""

    session: str
    start: float
    end: float
    until: float
    clock: TickClock
    ticks: range


class ChunkedRecording:
    """A clean `table` of tracks or contacts, with the `chunks` and `plan` to read it by."""

    def __init__(self, table: CleanTable, chunks: pd.DataFrame, plan: RecordingPlanMetadata):
        self.table, self.chunks, self.plan, self.spec = table, chunks, plan, plan.spec
        self.clock, self.extents = (
            TickClock(plan.spec.step, plan.clock_offset),
            pd.DataFrame(plan.extents),
        )
        self._tag_frames = {(f.session, f.animal, f.sensor): f.vectors for f in plan.tag_frames}
        self._cache: tuple[str, float, float, pd.DataFrame] | None = None

    @classmethod
    def load(cls, table_path: Path, plan_path: Path) -> Self:
        """Open a clean table with its stored `PLAN`."""
        return cls(CleanTable(table_path), read_table(plan_path), PLAN.read_metadata(plan_path))

    def read_chunk(self, bounds: Any, margin: float) -> SignalChunk:
        """Compute the signals within `bounds`, a row of `chunks`, and `margin` seconds around."""
        spec, start, end = self.spec, bounds.start - margin, bounds.end + margin
        first, stop = self.clock.ceil_to_tick([start, end])
        context = 3
        if spec.feature_set == "general" and spec.kind == "tracks":
            context += math.ceil(compute_context_seconds(self.plan.position_interval) / spec.step)
        ticks = range(first - context, stop + context)
        extents = self.extents[self.extents["session"] == bounds.session]
        extents = extents[(extents["start"] <= end) & (extents["end"] >= start)]
        if len(ticks) * len(extents) * spec.values_per_tick > MAX_VALUES_IN_MEMORY:
            raise EthomineError(
                f"`windows` and `scales` span {format_duration(2 * margin)}: too many steps of "
                f"{format_duration(spec.step)} to fit in memory for {len(extents):,} animals. Set "
                "shorter `windows`, fewer `scales` or a longer `step`.",
                ErrorCode.LIMIT_EXCEEDED,
                key="windows",
            )
        plan, pad = self.plan, spec.overall_max_gap + spec.step
        start, end = self.clock.to_seconds([ticks.start, ticks.stop])
        rows = self._read_rows(bounds.session, start - pad - plan.max_contact_duration, end + pad)
        if spec.kind == "contacts":
            signals = compute_contact_signals(rows, spec, self.clock, ticks, extents)
        else:
            grid = resample_to_grid(
                rows,
                self.clock,
                ticks,
                points=spec.points,
                sensors=spec.sensors,
                max_gap=spec.max_gap,
                interval=plan.position_interval,
                sensor_gaps=spec.sensor_max_gaps,
            )
            signals = compute_track_signals(grid, spec, self._build_references(grid, bounds))
        fields = {name: getattr(bounds, name) for name in PLAN.columns}
        return SignalChunk(**vars(signals), **fields, clock=self.clock, ticks=ticks)

    def _build_references(self, grid: TrackGrid, bounds: Any) -> TrackReferences:
        session, metadata, unknown = bounds.session, self.table.metadata, (np.nan, np.nan)
        positions = [metadata.get_landmarks(session, animal) for animal in grid.animals]
        landmarks = {
            name: np.reshape([each.get(name, unknown) for each in positions], (-1, 2)).T
            for name in self.spec.landmarks
        }
        frames = {}
        for sensor, *_ in find_accelerometers(self.spec.sensors):
            vectors = [self._tag_frames.get((session, a, sensor), NO_FRAME) for a in grid.animals]
            frames[sensor] = np.reshape(vectors, (-1, 2, 3))
        body_length = self._estimate_body_length(grid, bounds)
        return TrackReferences(self.plan.position_interval, body_length, landmarks, frames)

    def _estimate_body_length(self, grid: TrackGrid, bounds: Any) -> float:
        """Measure the animals within `bounds`, so that each video can have its own zoom."""
        spec = self.spec
        if not spec.body_axis or bounds.end - bounds.start < MIN_BODY_LENGTH_SECONDS:
            return spec.body_length
        first, stop = self.clock.ceil_to_tick([bounds.start, bounds.end]) - grid.first_tick
        within_bounds = replace(grid, position=grid.position[..., first:stop])
        return estimate_body_length([within_bounds], spec.body_axis) or spec.body_length

    def _read_rows(self, session: str, start: float, end: float) -> pd.DataFrame:
        cache = self._cache
        if cache is None or cache[0] != session or start < cache[1] or end > cache[2]:
            cache = self._cache = None  # Free the old rows before reading new ones.
            names = ["animal", "time", "lon", "lat", "x", "y", "point", *self.spec.sensors]
            names += ["partner", "duration"] * (self.spec.kind == "contacts")
            cache_end = end + READ_AHEAD_FACTOR * (end - start)
            columns = [name for name in names if name in self.table]
            rows = self.table.read(columns, sessions=[session], start=start, end=cache_end)
            rows["time"] = to_seconds(rows["time"])
            cache = self._cache = (session, start, cache_end, rows.astype({"animal": "category"}))
        return cache[3][cache[3]["time"].between(start, end)]
