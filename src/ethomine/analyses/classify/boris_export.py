"""Write predicted bouts as a BORIS project, which BORIS opens or imports observations from."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ethomine.analyses.classify.schemas import BOUT_KEYS
from ethomine.core.times import to_seconds
from ethomine.intervals.algebra import merge_intervals

UNNAMED_OBSERVATION = "predictions"
TIME_DECIMALS = 3
"""BORIS rounds times to milliseconds when it reads a project."""


def write_boris_project(path: Path, events: pd.DataFrame, timezone: str) -> None:
    """Write each session of `events` as a live observation, with a state for each behaviour.

    Elapsed times are kept. Instants become seconds from the observation's date, in `timezone`.
    """
    start, end = (to_seconds(events[key]).round(TIME_DECIMALS) for key in ("time", "end"))
    bouts = merge_intervals(events[BOUT_KEYS].assign(start=start, end=end)[end > start], BOUT_KEYS)
    is_dated = pd.api.types.is_datetime64_any_dtype(events["time"])
    animals, behaviours = sorted(set(bouts["animal"]) - {""}), sorted(set(bouts["behaviour"]))
    state = {"type": "State event", "modifiers": {}} | dict.fromkeys(
        ["key", "description", "color", "category", "excluded", "coding map"], ""
    )
    project = {
        "project_format_version": "7.0",
        "project_name": "ethomine predictions",
        "project_description": "Behaviour predicted by a classifier",
        "project_date": _format_date(0, "UTC"),
        "time_format": "hh:mm:ss",
        "subjects_conf": {
            str(index): {"key": "", "name": name, "description": ""}
            for index, name in enumerate(animals)
        },
        "behaviors_conf": {str(i): state | {"code": name} for i, name in enumerate(behaviours)},
        "behavioral_categories": [],
        "independent_variables": {},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
        "observations": {
            session or UNNAMED_OBSERVATION: _build_observation(rows, timezone if is_dated else None)
            for session, rows in bouts.groupby("session")
        },
    }
    # BORIS reads the file in the locale's encoding, so other characters than ASCII are escaped.
    path.write_text(json.dumps(project, ensure_ascii=True), encoding="ascii")


def _format_date(seconds: float, timezone: str) -> str:
    return f"{pd.Timestamp(seconds, unit='s', tz='UTC').tz_convert(timezone):%Y-%m-%dT%H:%M:%S}"


def _build_observation(bouts: pd.DataFrame, timezone: str | None) -> dict[str, Any]:
    """Return an observation whose events, in turn, start and stop each subject's state."""
    origin = np.floor(bouts["start"].min()) if timezone else 0
    edges = bouts.melt(["animal", "behaviour"], ["start", "end"], value_name="time")
    edges = edges.assign(
        time=(edges["time"] - origin).round(TIME_DECIMALS), modifiers="", comment=""
    )
    edges = edges.sort_values(["time", "animal", "behaviour"])
    return {
        "type": "LIVE",
        "date": _format_date(origin, timezone or "UTC"),
        "description": "Predicted by ethomine",
        "file": [],
        "time offset": 0.0,
        "observation time interval": [0, 0],
        "scan_sampling_time": 0,
        "independent_variables": {},
        "events": edges[["time", "animal", "behaviour", "modifiers", "comment"]]
        .to_numpy()
        .tolist(),
    }
