"""Label each row with its `phase`, and record the phases' intervals in the table's metadata."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ethomine.cleaning.columns.detection import make_unique_name
from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.phases import schedule, sun
from ethomine.cleaning.phases.schedule import PhaseInterval, create_phases_error
from ethomine.cleaning.rows import RowSet, count_values, to_floats
from ethomine.cleaning.staging.ordering import SERIES
from ethomine.cleaning.statistics import SeriesKey
from ethomine.config.phases import SECONDS_PER_DAY, Phases, Sun
from ethomine.core.errors import format_name_list
from ethomine.core.geometry import Floats, compute_centroid, compute_great_circle_distance
from ethomine.intervals.coverage import PhaseSpan

SHARED_SUNRISE_RADIUS = 30_000
"""Animals that stay within this many metres of their session's centroid share its sunrise."""
_WAYPOINT_INTERVAL = 6 * 3600


def label_phases(rows: RowSet, context: CleaningContext) -> None:
    """Add the column `phase`, from each row's `time`. It is null outside every phase."""
    if (phases := context.dataset.phases) is None:
        return
    _check_time_type(phases, rows.is_dated)
    if "phase" in rows:
        new_name = make_unique_name("phase", rows.table.column_names)
        rows.table = rows.table.rename_columns({"phase": new_name})
        rows.statistics.remarks.append(f"The data's own `phase` is kept as `{new_name}`.")
    time = rows.get_floats("time")
    if phases.sun:
        names, index = list(sun.LIGHT_PHASES), _classify_light(rows, phases.sun)
    else:
        first, last = (time.min(), time.max()) if len(time) else (0, 0)
        intervals = _list_intervals(phases, context, first, last, rows.is_dated)
        names = [interval.phase for interval in intervals]
        index = np.searchsorted([interval.start for interval in intervals], time, "right") - 1
        index[time >= np.array([interval.end for interval in intervals])[index]] = -1
    rows["phase"] = pa.array(names, pa.string()).take(pa.array(index, mask=index < 0))
    rows.statistics.phase_counts.update(count_values(rows["phase"].fill_null("")))


def record_phases(animals: pa.Table, context: CleaningContext) -> None:
    """Set `context.metadata.phases` for the time that `animals` cover, and add a remark."""
    if (phases := context.dataset.phases) is None:
        return
    extents = animals.select(["session", "animal"]).to_pandas().astype(str)
    extents = extents.assign(start=to_floats(animals["start"]), end=to_floats(animals["end"]))
    first, last = extents["start"].min(), extents["end"].max()
    metadata, is_dated = context.metadata, pa.types.is_timestamp(animals["start"].type)
    if phases.sun and (waypoints := context.statistics.waypoints):
        metadata.phases = list(_iter_local_light_spans(waypoints, extents, phases.sun.twilight))
    else:
        metadata.phases = [
            PhaseSpan(
                phase=name,
                start=max(start, first - SECONDS_PER_DAY),
                end=min(end, last + SECONDS_PER_DAY),
            )
            for name, start, end in _list_intervals(phases, context, first, last, is_dated)
            if start <= last and first < end
        ]
    metadata.remarks.append(_describe_phases(phases, context, is_dated))


def _check_time_type(phases: Phases, is_dated: bool) -> None:
    if not is_dated and not (phases.times and phases.time_notation != "date"):
        raise create_phases_error(
            "These `phases` need dates, and the data's times have none. Write times from the "
            "start, as in `phases: {baseline: 0-10 min, test: 10-20 min}`."
        )
    if is_dated and phases.times and phases.time_notation == "elapsed":
        raise create_phases_error(
            "The data's times have dates, so `phases` needs times of day, such as 07:00-19:00, "
            "or dates, such as 2021-04-01 to 2021-04-13."
        )


def _list_intervals(
    phases: Phases, context: CleaningContext, first: float, last: float, is_dated: bool
) -> list[PhaseInterval]:
    """List the intervals of `phases` in order, including all those from `first` to `last`."""
    timezone = context.metadata.timezone if is_dated else "UTC"
    dataset = context.dataset.model_copy(update={"timezone": timezone})
    if site := phases.sun:
        waypoints = np.array([[first, site.lon or 0, site.lat or 0]])
        return _trace_light_intervals(waypoints, first, last, site.twilight)
    if phases.file:
        return schedule.read_timelines(context.phase_paths, phases.by, dataset)
    if phases.time_notation == "clock":
        return schedule.repeat_daily_schedule(phases, first, last, timezone)
    return schedule.parse_fixed_schedule(phases, dataset)


def _classify_light(rows: RowSet, site: Sun) -> NDArray[np.intp]:
    """Return each row's index in `sun.LIGHT_PHASES`, or -1 if it has no position."""
    if site.lon is not None and site.lat is not None:
        elevation = sun.compute_solar_elevation(rows.get_floats("time"), site.lon, site.lat)
        return sun.classify_elevation(elevation, site.twilight)
    if not all(name in rows and pa.types.is_floating(rows[name].type) for name in ("lon", "lat")):
        raise create_phases_error(
            "`phases` by the sun needs a position, and the data has no lon and lat. Set one: "
            "`phases: {sun: {lon: 139.24, lat: 38.47}}`."
        )
    fixes = np.array([rows.get_floats(name) for name in ("time", "lon", "lat")])
    has_position = ~np.isnan(elevation := sun.compute_solar_elevation(*fixes))
    bins = pd.DataFrame({"series": rows[SERIES].to_numpy(), "bin": fixes[0] // _WAYPOINT_INTERVAL})
    indices = bins[has_position].drop_duplicates().index.to_numpy()
    keys = rows.table.select(["session", "animal"]).take(indices).to_pylist()
    for key, waypoint in zip(keys, fixes.T[indices].tolist(), strict=True):
        rows.statistics.waypoints.setdefault((key["session"], key["animal"]), []).append(waypoint)
    return np.where(has_position, sun.classify_elevation(elevation, site.twilight), -1)


def _trace_light_intervals(
    waypoints: Floats, first: float, last: float, twilight: str
) -> list[PhaseInterval]:
    """List the light phases along `waypoints`, whose columns are time, longitude and latitude."""
    time, lon, lat = waypoints[np.argsort(waypoints[:, 0])].T
    position = np.unwrap(lon, period=360), lat

    def compute_elevation(seconds: Floats) -> Floats:
        return sun.compute_solar_elevation(
            seconds, *(np.interp(seconds, time, x) for x in position)
        )

    intervals = sun.find_light_intervals(compute_elevation, first, last, twilight)
    return list(map(PhaseInterval._make, intervals))


def _iter_local_light_spans(
    waypoints: Mapping[SeriesKey, list[list[float]]], extents: pd.DataFrame, twilight: str
) -> Iterator[PhaseSpan]:
    """Yield the light phases at each session's centroid, and along each distant animal's route."""
    for session, animals in extents.groupby("session"):
        routes = {
            animal: (np.array(waypoints[session, animal]), start, end)
            for session, animal, start, end in animals.to_numpy()
            if (session, animal) in waypoints
        }
        if not routes:
            continue
        centre = compute_centroid(*np.concatenate([route[0] for route in routes.values()])[:, 1:].T)
        shared = np.array([[0, *centre]]), animals["start"].min(), animals["end"].max()
        for animal, (route, start, end) in [(None, shared), *routes.items()]:
            radius = compute_great_circle_distance(*centre, route[:, 1], route[:, 2]).max()
            if animal is None or radius > SHARED_SUNRISE_RADIUS:
                for interval in _trace_light_intervals(route, start, end, twilight):
                    yield PhaseSpan(session=str(session), animal=animal, **interval._asdict())


def _describe_phases(phases: Phases, context: CleaningContext, is_dated: bool) -> str:
    counts, timezone = context.statistics.phase_counts, context.metadata.timezone
    if not (names := sorted(counts.keys() - {""})):
        raise create_phases_error("No row lies in any of the `phases`. Check them, and `timezone`.")
    sizes = [f"{name} {counts[name]:,}" for name in phases.times or names]
    sizes += [f"none {counts['']:,}"] if counts[""] else []
    remark = f"Rows by phase: {format_name_list(sizes)}."
    if is_dated and phases.times:
        remark += f" The phases' times are in {timezone}."
    elif phases.sun and "timezone" not in context.dataset.model_fields_set:
        remark += f" Times with no zone were taken as {timezone}; if not, set `timezone`."
    elif phases.times and phases.time_notation == "clock":
        remark += " The phases' times were read as hours and minutes."
    return remark
