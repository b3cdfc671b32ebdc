"""Convert tracks to steps: split them into trips or stretches, and resample those."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.analyses.contrast.config import Contrast, Place
from ethomine.analyses.contrast.discretisation.grouping import SequenceGrouping, exclude_sequences
from ethomine.analyses.contrast.discretisation.steps import StepBatch
from ethomine.analyses.contrast.discretisation.timing import (
    MAX_GAP_STEPS,
    choose_timing,
    compute_max_gaps,
)
from ethomine.analyses.contrast.mining.corpus import validate_symbol_count
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.times import to_seconds
from ethomine.core.units import format_duration
from ethomine.intervals.sampling import estimate_sampling_interval
from ethomine.stats.design import normalise_groups
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_column, find_run_starts
from ethomine.trajectory.path import ResampledPath
from ethomine.trajectory.sampling import validate_body_point
from ethomine.trajectory.space import CoordinateSpace, detect_space
from ethomine.trajectory.tick_runs import TickRuns
from ethomine.trajectory.trips import find_home, find_trips

GROUP_INTERVAL_QUANTILE = 0.8
"""A group's sampling interval is this quantile of the intervals of its animals."""
NEGLIGIBLE_GAP_STEPS = 0.1
HOME_FRACTION_OF_RANGE = 0.02
FIXES_PER_BATCH = 250_000


class TrackStepSource:
    """Iterates over functions that each build the `StepBatch` of some animals' tracks.

    Attributes
    ----------
    sampling_interval
        The seconds between fixes, in the group where that is longest.
    defaults, cautions
        The values derived for keys that the study omits, and warnings for the report.
    """

    def __init__(
        self, table: CleanTable, config: Contrast, grouping: SequenceGrouping, columns: list[str]
    ) -> None:
        self.table, self.config, self.grouping = table, config, grouping
        self.space = detect_space(table)
        self.defaults: dict[str, str] = {}
        self.series_keys = [*SERIES_KEYS, *(["trip"] if "trip" in table else [])]
        self.needs_colony = bool(config.trips) or any(
            "colony" in (symbol.distance_to, symbol.toward) for symbol in config.symbols.values()
        )
        self.colony = self._resolve_colony() if self.needs_colony else None
        self.point = self._resolve_point() if "point" in table else None
        self.columns = [*columns, *grouping.columns, *(self.space.columns if self.space else ())]
        if self.colony:
            self.columns += [table.resolve_column(name, "colony") for name in self.colony.columns]
        intervals = self._estimate_group_intervals()
        self.sampling_interval = float(intervals.max())
        self.step, self.max_gap, self.cautions = choose_timing(intervals, config, grouping.compare)
        for key in ("step", "max_gap"):
            if getattr(config, key) is None:
                self.defaults[key] = format_duration(getattr(self, key))
        # A step that slower loggers impose is no reason to interpolate a fast logger's outage.
        min_gap = (MAX_GAP_STEPS if config.step else NEGLIGIBLE_GAP_STEPS) * self.step
        self._max_gap_bounds = self.max_gap if config.max_gap else min_gap, self.max_gap

    def __iter__(self) -> Iterator[Callable[[], StepBatch]]:
        return (partial(self._build_steps, *chunk) for chunk in self._iter_chunks(self.columns))

    def _resolve_colony(self) -> Place | None:
        if self.space is None:
            message = "`trips` and `colony` need positions, and these tracks have none."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="trips")
        if self.config.trips and self.config.trips.colony:
            return self.config.trips.colony
        axes = ("lon|long|longitude", "lat|latitude") if self.space.is_geographic else ("x", "y")
        for prefix in ("colony", "nest", "home", "deploy.?on"):
            columns = [
                name
                for axis in axes
                for name in self.table.schema.names
                if re.fullmatch(rf"{prefix}.?({axis})|({axis}).?{prefix}", name, re.IGNORECASE)
            ]
            if len(columns) == 2:
                self.defaults["colony"] = f"from the columns {columns[0]} and {columns[1]}"
                return Place.model_validate(dict(zip(self.space.columns, columns, strict=True)))
        self.defaults["colony"] = "the place to which each track returns most often"
        return None

    def _resolve_point(self) -> str:
        chunks = self.table.iter_chunks(["point"])
        counts = pd.concat(chunk["point"].to_pandas().value_counts() for chunk in chunks)
        totals = counts.groupby(level=0).sum()
        if self.config.point is None:
            return self.defaults.setdefault("point", totals.idxmax())
        validate_body_point(self.config.point, totals.index, "point")
        return self.config.point

    def _iter_chunks(self, columns: Sequence[str]) -> Iterator[tuple[pa.Table, Floats, Indices]]:
        """Yield fixes, their seconds, and the first row of each record or value of `trip`."""
        keys = self.series_keys
        axis = self.space.columns[0] if self.space else "time"
        columns = [*keys, "time", axis, *columns, *(["point"] if self.point else [])]
        for rows in self.table.iter_chunks(columns, rows=FIXES_PER_BATCH):
            if self.point:
                rows = rows.filter(pc.field("point") == self.point)
            if rows[axis].null_count:  # Sensor samples between fixes have no position.
                rows = rows.filter(pc.field(axis).is_valid())
            starts = find_run_starts(rows, keys)
            if len(starts) > len(rows.select(keys).take(starts).group_by(keys).aggregate([])):
                rows = rows.sort_by([(key, "ascending") for key in keys])  # Trips interleave.
                starts = find_run_starts(rows, keys)
            if rows.num_rows:
                yield rows, to_seconds(rows["time"].to_pandas()), starts

    def _estimate_group_intervals(self) -> pd.Series:
        """Return the sampling interval of each group, in seconds."""
        compare, parts = self.grouping.compare, []
        for rows, time, starts in self._iter_chunks([compare]):
            time_steps = np.diff(time, prepend=np.nan)
            time_steps[starts] = np.nan
            first = find_run_starts(rows, [*SERIES_KEYS, compare])
            estimates = list(map(estimate_sampling_interval, np.split(time_steps, first[1:])))
            labels = rows[compare].take(first).cast(pa.string()).to_pandas().astype("str")
            parts.append(pd.Series(estimates, labels, float).dropna())
        if (intervals := pd.concat(parts)).empty:
            message = "No animal has two fixes at different times, so there are no steps."
            raise EthomineError(message, ErrorCode.INSUFFICIENT_DATA)
        labels = intervals.index.to_series()
        if len(groups := self.grouping.groups or normalise_groups(labels, compare).dropna()):
            intervals = intervals[intervals.index.isin(groups)]
        else:
            intervals = intervals.set_axis([""] * len(intervals))
        return intervals.groupby(level=0).quantile(GROUP_INTERVAL_QUANTILE, interpolation="lower")

    def _build_steps(self, rows: pa.Table, time: Floats, first: Indices) -> StepBatch:
        stop, reasons = np.append(first[1:], len(time)), np.full(len(first), "", object)
        points = self.space.extract_positions(rows) if self.space else np.zeros((len(time), 2))
        colony = self._locate_colonies(rows, time, points) if self.needs_colony else None
        max_gaps = compute_max_gaps(time, first, self._max_gap_bounds)
        if self.config.trips and colony is not None:
            first, stop, reasons = self._split_trips(time, points, colony, first, stop, max_gaps)
        first, stop, parent = self.grouping.split_sequences(rows, time, first, stop)
        sequences = self.grouping.describe_sequences(rows, first).assign(
            start=time[first], end=time[stop - 1], whole=np.bincount(parent)[parent] == 1
        )
        if "trip" in self.series_keys and not self.config.trips:
            exclude_sequences(sequences, sequences["trip"].fillna("") == "", "in no trip")
        for reason in filter(None, dict.fromkeys(reasons)):
            exclude_sequences(sequences, reasons[parent] == reason, reason)
        included, time_steps = np.flatnonzero(sequences["reason"].isna()), np.diff(time)
        recorded_seconds = time_steps[(time_steps > 0) & (time_steps <= max_gaps[:-1])].sum()
        validate_symbol_count(recorded_seconds / self.step)
        ticks = TickRuns(time, first[included], stop[included], self.step, max_gaps[:-1])
        if path := ResampledPath(self.space, ticks, points) if self.space else None:
            origins = (points if colony is None else colony)[first[included]]
            sequences = sequences.join(_measure_sequences(path, origins).set_axis(included))
        sequence, bounds = included[ticks.range_index], (ticks.time, ticks.time + self.step)
        return StepBatch(
            sequences, rows, ticks.row, sequence, *bounds, ticks.is_run_start, ticks, path, colony
        )

    def _locate_colonies(self, rows: pa.Table, time: Floats, points: Floats) -> Floats:
        """Return the position of the colony for each of `rows`."""
        assert self.space is not None
        if self.colony:
            return resolve_positions(self.colony, rows, self.space)
        colony, starts = np.empty_like(points), find_run_starts(rows, SERIES_KEYS)
        for record in map(slice, starts, [*starts[1:], None], strict=True):
            if self.config.trips:
                radius = self.space.convert_quantity(self.config.trips.radius)
            else:
                distances = self.space.compute_distance(points[record], points[record][0])
                radius = HOME_FRACTION_OF_RANGE * distances.max() or 1
            colony[record] = find_home(self.space, time[record], points[record], radius)
        return colony

    def _split_trips(
        self,
        time: Floats,
        points: Floats,
        colony: Floats,
        first: Indices,
        stop: Indices,
        max_gaps: Floats,
    ) -> tuple[Indices, Indices, np.ndarray]:
        """Return the first fix and stop of each trip, and the reason for its exclusion, or ""."""
        config, space, trips = self.config.trips, self.space, []
        assert config is not None
        assert space is not None
        radius = space.convert_quantity(config.radius)
        return_radius = (
            space.convert_quantity(config.return_radius) if config.return_radius else None
        )
        all_distances = space.compute_distance(points, colony)
        for start, end in zip(first, stop, strict=True):
            if np.isnan(distance := all_distances[start:end]).any():
                trips.append((start, end, "the colony is unknown"))
                continue
            if distance.max() <= radius:
                trips.append((start, end, "never left the colony"))
            for trip in find_trips(
                time[start:end], distance, radius, max_gaps[start], return_radius
            ):
                duration, reason = time[start + trip.stop - 1] - time[start + trip.first], ""
                if not trip.is_finished and config.unfinished == "drop":
                    was_near = distance.min() < distance.max() / 2
                    reason = "unfinished" if was_near else "never near the colony"
                elif config.min_duration and duration < config.min_duration.value:
                    reason = f"shorter than {config.min_duration}"
                trips.append((start + trip.first, start + trip.stop, reason))
        starts, ends, reasons = zip(*trips, strict=True)
        return np.array(starts), np.array(ends), np.array(reasons, object)


def resolve_positions(place: Place, rows: pa.Table, space: CoordinateSpace) -> Floats:
    """Return the position of `place` for each of `rows`, from its numbers or its columns."""
    if (place.lon is not None) != space.is_geographic:
        message = f"Give points as {{{': ..., '.join(space.columns)}: ...}}, like the tracks."
        raise EthomineError(message, ErrorCode.INVALID_STUDY)
    positions = np.empty((rows.num_rows, 2))
    for axis, coordinate in enumerate(place.coordinates):
        if isinstance(coordinate, str):
            column = rows[find_column(coordinate, rows.column_names, "colony")].to_pandas()
            coordinate = pd.to_numeric(column, errors="coerce")
        positions[:, axis] = coordinate
    return positions


def _measure_sequences(path: ResampledPath, origins: Floats) -> pd.DataFrame:
    """Return each sequence's length (gaps as straight lines), range from `origins`, and start."""
    sequence, points, space = path.ticks.range_index, path.points, path.space
    step_lengths = np.nan_to_num(path.speed) * path.ticks.step
    gaps = np.flatnonzero(path.ticks.is_run_end[:-1] & (np.diff(sequence) == 0))
    step_lengths[gaps] = space.compute_distance(points[gaps], points[gaps + 1])
    starts = np.searchsorted(sequence, np.arange(len(origins)))
    ranges = np.maximum.reduceat(space.compute_distance(points, origins[sequence]), starts)
    values = np.column_stack([np.add.reduceat(step_lengths, starts), ranges, points[starts]])
    return pd.DataFrame(values, columns=["length", "range", *space.columns])
