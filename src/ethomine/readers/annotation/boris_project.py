"""A BORIS project: a JSON file with the ethogram, and the key presses of every observation.

Successive presses of a state, with one subject and modifiers, start and stop it in turn. An
event's line is its number in the file, counting from 1.
"""

import json
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from ethomine.readers.annotation.boris import parse_export
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata

_OBSERVATION_COLUMNS = (
    *("Observation id", "Observation date", "Description"),
    *("Time offset (s)", "Media duration (s)", "FPS"),
)
_EVENT_COLUMNS = (
    *("Subject", "Behavior", "Behavioral category", "Modifiers"),
    *("Behavior type", "Time", "Comment"),
)


def is_boris_project(source: InputSource) -> bool:
    """Test if `source` is named as a project, or is JSON with a project's keys."""
    keys = (b'"behaviors_conf"', b'"subjects_conf"', b'"project_format_version"')
    is_json = source.head.lstrip()[:1] == b"{"
    return source.suffix == ".boris" or (is_json and any(key in source.head for key in keys))


def _compute_coverage(observation: Mapping[str, Any]) -> tuple[float, float | str]:
    """Return the start and the duration of the observation's interval, or else of its media."""
    offset = float(observation.get("time offset") or 0)
    first, last = observation.get("observation time interval") or (0, 0)
    if last:
        return offset + first, last - first
    lengths = observation.get("media_info", {}).get("length", {})
    players = [files for files in (observation.get("file") or {}).values() if files]
    if not players or not all(file in lengths for files in players for file in files):
        return offset, "NA"
    return offset + first, max(sum(lengths[file] for file in files) for files in players) - first


def _iter_event_rows(events: list[Any], ethogram: Mapping[str, Any]) -> Iterator[list[Any]]:
    open_states: set[tuple[str, str, str]] = set()
    for time, subject, code, modifiers, comment, *_ in events:
        behaviour, status = ethogram.get(code, {}), "POINT"
        if "STATE" in behaviour.get("type", "").upper():
            status = "STOP" if (key := (subject, code, modifiers)) in open_states else "START"
            open_states ^= {key}
        yield [subject, code, behaviour.get("category"), modifiers, status, time, comment]


def _tabulate_project(project: Mapping[str, Any]) -> tuple[list[str], list[list[str]], list[str]]:
    """Return the header and rows of a tabular export, and the observations with no events."""
    ethogram = {entry["code"]: entry for entry in project["behaviors_conf"].values()}
    observations = project["observations"]
    variables = list(
        dict.fromkeys(n for o in observations.values() for n in o.get("independent_variables", ()))
    )
    rows = []
    for name, observation in observations.items():
        date = observation.get("date", "").replace("T", " ")
        shared = [name, date, observation.get("description"), *_compute_coverage(observation), ""]
        shared += map(observation.get("independent_variables", {}).get, variables)
        for event in _iter_event_rows(observation["events"], ethogram):
            rows.append(["" if cell is None else str(cell) for cell in [*shared, *event]])
    empty_names = [name for name, observation in observations.items() if not observation["events"]]
    return [*_OBSERVATION_COLUMNS, *variables, *_EVENT_COLUMNS], rows, empty_names


def read_boris_project(source: InputSource) -> Iterator[RawBatch]:
    """Yield the events of every observation, as an export of them would give."""
    try:
        header, rows, empty_names = _tabulate_project(json.loads(source.read_bytes()))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        message = f"is not a whole BORIS project ({error!r}). Save it again in BORIS."
        raise source.create_read_error(message) from error
    if empty_names:
        remark = f"{len(empty_names):,} observations in {source.name} have no events."
        yield RawBatch(metadata=ReaderMetadata(remarks=[remark]))
    if rows:
        yield parse_export(source, header, zip(count(1), rows), {})


FORMAT = FileFormat("boris_project", is_boris_project, read_boris_project, kind="events", rank=-1)
