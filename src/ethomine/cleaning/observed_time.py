"""Record in a data set's metadata when it was observed, from the best source that states it.

In order of precedence: the study's `observations`; what the files state (markers, the length of a
video, states that fill their time); and the deployments in the animal table.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from ethomine.cleaning.animal_table import AnimalLookup
from ethomine.cleaning.columns.detection import ID_SEPARATOR, to_snake_case
from ethomine.cleaning.inputs import CleaningInputs
from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.observation_table import OUTSIDE_WATCHES, ObservationTable
from ethomine.cleaning.rows import to_floats
from ethomine.cleaning.selection import compute_time_bounds
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.intervals.algebra import unite_intervals
from ethomine.intervals.coverage import AnimalSpan, TimeSpan

_DAY, _MAX_SECONDS = 86_400, 1e11
_MIN_NIGHT_HOURS = 6


def record_observed_time(
    animals: pa.Table, inputs: CleaningInputs, context: CleaningContext
) -> None:
    """Complete the observation periods of `context.metadata`, for the series in `animals`."""
    metadata, animals_by_session = context.metadata, defaultdict(list)
    for series in animals.select(["session", "animal"]).to_pylist():
        animals_by_session[series["session"]].append(series["animal"])
    metadata.excluded_spans = context.statistics.excluded_spans
    if inputs.observations:
        _apply_observations(inputs.observations, animals_by_session, context)
    if inputs.animals and pa.types.is_timestamp(animals["start"].type):
        _apply_deployments(inputs.animals, animals_by_session, context)
    time_names = {"time", *metadata.source_columns.get("time", ())}
    is_dated = pa.types.is_timestamp(animals["start"].type)
    for name, condition in context.dataset.where.items():
        if to_snake_case(name) in time_names:
            bounds = compute_time_bounds(condition, context.dataset, is_dated)
            metadata.observation_periods = _clip_spans(metadata.observation_periods, *bounds)
            metadata.animal_periods = _clip_spans(metadata.animal_periods, *bounds)
            metadata.excluded_spans = _clip_spans(metadata.excluded_spans, *bounds)
    known_sessions = {span.session for span in metadata.observation_periods}
    unknown_sessions = sorted(animals_by_session.keys() - known_sessions)
    if known_sessions and unknown_sessions and not metadata.is_continuous:
        metadata.remarks.append(
            f"Nothing states how long {format_name_list(unknown_sessions, 3)} lasted, so those "
            "sessions have no rates. List them in the table of `observations`."
        )


def _clip_spans[Span: TimeSpan](spans: Iterable[Span], start: float, end: float) -> list[Span]:
    return [
        span.model_copy(update={"start": max(span.start, start), "end": min(span.end, end)})
        for span in spans
        if span.start < end and start < span.end
    ]


def _apply_observations(
    table: ObservationTable, animals_by_session: Mapping[str, list[str]], context: CleaningContext
) -> None:
    metadata, subject_filters = (
        context.metadata,
        context.statistics.marker_counts["subject_filters"],
    )
    is_filtered = subject_filters if metadata.kind == "events" else context.dataset.where
    outside_count = metadata.rejected_counts.get(OUTSIDE_WATCHES, 0)
    if outside_count > metadata.counts.pop("within_watches"):
        message = f"most rows ({outside_count:,}) lie outside the watches in `observations`. "
        message += "Check their units and `timezone`, or select a part of the data with `where`."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="observations")
    sessions = set(animals_by_session)
    listed = set(table.spans["session"]) - {""}
    if listed and sessions != {""} and sessions.isdisjoint(listed):
        message = f"no session of the data ({format_name_list(sorted(sessions), 3)}) is in "
        message += f"`observations`, which lists {format_name_list(sorted(listed), 3)}."
        raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key="observations")
    if not is_filtered and sessions != {""}:  # A watch with no rows is observed time too.
        sessions |= listed
    stated = {s: spans for s in sorted(sessions) if len(spans := table.select_spans(s))}
    metadata.observation_periods = [
        span for span in metadata.observation_periods if span.session not in stated
    ]
    metadata.animal_periods = [s for s in metadata.animal_periods if s.session not in stated]
    for session, spans in stated.items():
        metadata.observation_periods += [
            TimeSpan(session=session, start=start, end=end)
            for start, end in unite_intervals(spans[["start", "end"]].to_numpy()).tolist()
        ]
        for animal in animals_by_session.get(session, ()) if spans["animal"].any() else ():
            ids = {animal, animal.rpartition(ID_SEPARATOR)[2]} if metadata.ids_within else {animal}
            if spans["animal"].isin(ids - {""}).any():
                own = spans.loc[spans["animal"].isin({*ids, ""}), ["start", "end"]].to_numpy()
                metadata.animal_periods += [
                    AnimalSpan(session=session, animal=animal, start=start, end=end)
                    for start, end in unite_intervals(own).tolist()
                ]


def _list_deployments(lookup: AnimalLookup) -> list[AnimalSpan]:
    table = lookup.table
    id_name = next((name for name in ("animal", "tag") if name in table.column_names), None)
    if id_name is None or {"deploy_on", "deploy_off"}.isdisjoint(table.column_names):
        return []
    starts, ends = (
        np.nan_to_num(to_floats(table[name]), nan=default)
        if name in table.column_names
        else np.full(len(table), default)
        for name, default in (("deploy_on", -_MAX_SECONDS), ("deploy_off", _MAX_SECONDS))
    )
    return [
        AnimalSpan(animal=animal, start=start, end=end)
        for animal, start, end in zip(table[id_name].to_pylist(), starts, ends, strict=True)
        if animal
    ]


def _apply_deployments(
    lookup: AnimalLookup, animals_by_session: Mapping[str, list[str]], context: CleaningContext
) -> None:
    """Limit each animal to its deployments. They are all the observed time of a tag's events."""
    metadata = context.metadata
    deployments = [] if metadata.animal_periods else _list_deployments(lookup)
    if not metadata.is_continuous and not metadata.observation_periods:
        animals = set(animals_by_session.get("", ()))
        deployments = [span for span in deployments if span.animal in animals]
        longest = max((span.end - span.start for span in deployments), default=np.inf)
        hours = sorted(context.statistics.event_hours)
        # An observer goes home at night, whatever the dates on which the animals wore tags.
        has_nights = np.diff(hours, append=hours[0] + 24).max() > _MIN_NIGHT_HOURS
        is_complete = {
            span.animal for span in deployments
        } == animals and longest < _MAX_SECONDS / 2
        if not is_complete or (has_nights and longest >= _DAY - 1):
            return
        intervals = unite_intervals([(span.start, span.end) for span in deployments]).tolist()
        metadata.observation_periods = [TimeSpan(session="", start=a, end=b) for a, b in intervals]
    metadata.animal_periods = metadata.animal_periods or deployments
