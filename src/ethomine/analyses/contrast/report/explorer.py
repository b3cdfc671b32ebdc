"""The data of the interactive map and strips of a contrast, downsampled for display."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.mining.miners import merge_occurrences
from ethomine.core.geometry import EARTH_RADIUS, Floats, compute_centroid, wrap_degrees
from ethomine.core.times import to_seconds
from ethomine.core.units import format_duration
from ethomine.intervals.bouts import compute_durations
from ethomine.report.charts import choose_palette
from ethomine.report.ethogram import format_subject_names, format_times
from ethomine.report.section import Section
from ethomine.trajectory.space import CoordinateSpace

MAX_SEQUENCES = 700
EXAMPLES_PER_PATTERN = 5
MAX_POINTS = 90_000
MAX_POINTS_PER_SEQUENCE = 1500
MAX_GAP_RATIO = 3
"""A line is broken where a segment spans this many times the time that was observed in it."""
STRIP_CELLS = 300
MAP_RESOLUTION = 20_000
"""Positions are quantised to about this many integers across the map."""
SPAN_RESOLUTION = 1000
"""Occurrences are quantised to this many integers along their sequence."""


class SequenceSample:
    """An evenly spaced sample of the sequences of `data`, and their map projection.

    `aspect_ratio` is the length of a unit of the first axis, relative to one of the second.
    """

    def __init__(self, data: SymbolDataset) -> None:
        self.data, steps = data, data.sequences["steps"]
        rows = data.sequences.assign(first=steps.cumsum() - steps).set_index("sequence")
        rows = rows.sort_values("group", kind="stable")
        self.sequences = rows.iloc[_sample_indices(len(rows), MAX_SEQUENCES)]
        self.space = space = data.metadata.space or CoordinateSpace(is_geographic=False)
        self.origin = compute_centroid(rows["lon"], rows["lat"]) if space.is_geographic else (0, 0)
        self.aspect_ratio = float(np.cos(np.radians(self.origin[1])))

    def sample_steps(self, max_count: Any) -> list[np.ndarray]:
        """Return up to `max_count` evenly spaced rows of the symbol table for each sequence."""
        ranges = self.sequences[["first", "steps"]].assign(max_count=max_count).to_numpy()
        return [first + _sample_indices(steps, count) for first, steps, count in ranges]

    def read_steps(self, rows: list[np.ndarray], columns: Sequence[str]) -> list[pd.DataFrame]:
        """Read `columns` of the symbol table for each array of `rows`."""
        table = self.data.read_steps(np.concatenate([np.zeros(0, int), *rows]), columns)
        return [table[first:stop] for first, stop in pairwise(np.cumsum([0, *map(len, rows)]))]

    def read_lines(self, rows: list[np.ndarray]) -> list[Floats]:
        """Read the positions for each array of `rows`."""
        return list(map(self.unwrap_longitudes, self.read_steps(rows, self.space.columns)))

    def unwrap_longitudes(self, points: Any) -> Floats:
        """Return a copy of `points` with no discontinuity at 180°."""
        points = np.array(points, float)
        if self.space.is_geographic:
            points[:, 0] = self.origin[0] + wrap_degrees(points[:, 0] - self.origin[0])
        return points


def _sample_indices(count: int, max_count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.int64)


def build_explorer_spec(
    sample: SequenceSample,
    findings: pd.DataFrame,
    occurrences: pd.DataFrame,
    phrases: dict[str, str],
) -> dict[str, Any]:
    """Return the input of ``explorer.js``.

    `findings` has the ``pattern`` and ``words`` of the selectable findings, indexed by number.
    `phrases` describes each symbol.
    """
    metadata, sequences = sample.data.metadata, sample.sequences
    strips = sample.read_steps(sample.sample_steps(STRIP_CELLS), ["symbol"])
    codes = pd.Index(list(phrases)).get_indexer(strips[0]["symbol"].cat.categories)
    group_colours = choose_palette(sequences["group"])
    colours = choose_palette([*phrases, *(metadata.behaviours or [])])
    tracks = [
        {
            "animal": row["animal"] or row["session"],
            "name": _format_sequence_name(row),
            "group": list(group_colours).index(row["group"]),
            "steps": int(row["steps"]),
            "strip": codes[strip["symbol"].cat.codes].tolist(),
        }
        for strip, (_, row) in zip(strips, sequences.iterrows(), strict=True)
    ]
    spec = {
        "groups": [{"name": name, "colour": colour} for name, colour in group_colours.items()],
        "symbols": [
            {"name": key, "colour": colours[key], "words": phrases[key]} for key in phrases
        ],
        "noun": metadata.sequence_noun,
        "tracks": tracks,
        "parts": SPAN_RESOLUTION,
        "step": metadata.step,
        "findings": [
            {"key": str(number), **row, "spans": _encode_spans(occurrences, number, sequences)}
            for number, row in findings[["pattern", "words"]].to_dict("index").items()
        ],
    }
    return spec | (_encode_map(sample, tracks) if metadata.space else {})


def add_pattern_examples(
    section: Section, data: SymbolDataset, findings: pd.DataFrame, occurrences: pd.DataFrame
) -> None:
    """Add evenly spaced `occurrences` of each of `findings` as examples that play."""
    rows = occurrences[occurrences["finding"].isin(findings.index)]
    if rows.empty or data.metadata.kind == "sequences":
        return
    groups = rows.groupby("finding").indices.values()
    sample = [group[_sample_indices(len(group), EXAMPLES_PER_PATTERN)] for group in groups]
    rows = rows.iloc[np.concatenate(sample)].rename(columns={"start": "time"})
    table = rows[["finding"]].assign(
        Subject=format_subject_names(rows),
        Group=rows["group"],
        From=format_times(rows["time"], data.metadata.timezone),
        Lasting=list(map(format_duration, compute_durations(rows["time"], rows["end"]))),
    )
    section.add_table(
        table,
        "Examples of the chosen pattern",
        link="finding",
        filter_by_link=True,
        hidden_columns=["finding"],
        link_labels=findings["words"].to_dict(),
        clips=section.cut_clips(rows),
    )


def _format_sequence_name(sequence: pd.Series) -> str:
    parts = [sequence["animal"], sequence["session"], sequence["trip"]]
    if isinstance(sequence["start"], pd.Timestamp):
        parts.append(f"{sequence['start']:%Y-%m-%d %H:%M} UTC")
    return ", ".join(dict.fromkeys(part for part in parts if isinstance(part, str) and part))


def _encode_spans(
    occurrences: pd.DataFrame, finding: int, sequences: pd.DataFrame
) -> dict[int, list[int]]:
    """Return, for each sampled track, the alternating starts and ends of `finding`, quantised."""
    rows = occurrences[occurrences["finding"] == finding]
    track = sequences.index.get_indexer(rows["sequence"])
    rows, track = rows[track >= 0], track[track >= 0]
    first, steps = sequences[["first", "steps"]].to_numpy()[track].T
    offset = track * 2 * SPAN_RESOLUTION
    starts = offset + (rows["first_step"].to_numpy() - first) * SPAN_RESOLUTION // steps
    ends = offset - (first - rows["last_step"].to_numpy() - 1) * SPAN_RESOLUTION // steps
    order = np.argsort(starts, kind="stable")
    spans: dict[int, list[int]] = {}
    for start, stop in np.column_stack(merge_occurrences(starts[order], ends[order] + 1)).tolist():
        index, position = divmod(start, 2 * SPAN_RESOLUTION)
        spans.setdefault(index, []).extend([position, position + stop - 1 - start])
    return spans


def _encode_map(sample: SequenceSample, tracks: list[dict[str, Any]]) -> dict[str, Any]:
    """Add a delta-encoded line to each of `tracks`, and return the map's scale and outline."""
    counts, space, metadata = sample.sequences["steps"], sample.space, sample.data.metadata
    max_counts = np.clip(counts * MAX_POINTS // counts.sum(), 30, MAX_POINTS_PER_SEQUENCE)
    lines = sample.read_lines(step_rows := sample.sample_steps(max_counts))
    low, high = np.vstack(lines).min(axis=0), np.vstack(lines).max(axis=0)
    # The y axis points down on a screen, and in a video.
    axis_scale = np.array([sample.aspect_ratio, 1 if space.unit == "px" else -1])
    quantum = np.abs((high - low) * axis_scale).max() / MAP_RESOLUTION or 1

    def encode_line(line: Floats) -> list[int]:
        quantised = ((line - (low + high) / 2) * axis_scale / quantum).round().astype(int)
        return np.diff(quantised, axis=0, prepend=0).ravel().tolist()

    times = sample.read_steps(step_rows, ["start"])
    for track, line, rows, time in zip(tracks, lines, step_rows, times, strict=True):
        observed_seconds = np.diff(rows) * (metadata.step or 0)
        is_gap = np.diff(to_seconds(time["start"])) > MAX_GAP_RATIO * observed_seconds
        track["line"], track["gaps"] = encode_line(line), (np.flatnonzero(is_gap) + 1).tolist()
    return {
        "size": MAP_RESOLUTION,
        "scale": quantum * (np.radians(EARTH_RADIUS) if space.is_geographic else 1),
        "unit": "m" if space.is_geographic else space.unit or "units",
        "outline": [encode_line(sample.unwrap_longitudes(line)) for line in metadata.outline],
    }
