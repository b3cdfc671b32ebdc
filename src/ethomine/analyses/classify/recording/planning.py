"""Plan how to read a recording, and check early that its labels or a saved model suit it."""

from copy import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.labels.background import fill_background
from ethomine.analyses.classify.labels.bouts import (
    LabelBouts,
    find_review_events,
    read_column_labels,
    read_event_labels,
    require_two_behaviours,
)
from ethomine.analyses.classify.labels.matching import drop_duplicate_subjects, match_labels
from ethomine.analyses.classify.labels.raters import build_consensus
from ethomine.analyses.classify.labels.review import append_review_labels
from ethomine.analyses.classify.recording import chunks, spec_inference
from ethomine.analyses.classify.recording.magnitudes import find_scale_mismatch, measure_magnitudes
from ethomine.analyses.classify.recording.reader import ChunkedRecording
from ethomine.analyses.classify.schemas import (
    SUBJECT_KEYS,
    RecordingPlanMetadata,
    SignalSpec,
    TagFrame,
)
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.units import format_duration
from ethomine.storage.clean_table import CleanTable
from ethomine.trajectory.accelerometer import find_accelerometers
from ethomine.trajectory.motion import MAX_GAP_INTERVALS, normalise_vectors
from ethomine.trajectory.sampling import (
    estimate_series_interval,
    estimate_tick_clock,
    get_length_unit,
    sample_rows,
)
from ethomine.trajectory.tag_frames import estimate_tag_frames

if TYPE_CHECKING:
    from ethomine.analyses.classify.config import Classify

MAX_TAG_DEGREES, MAX_MISALIGNED_FRACTION = 20, 0.25


def plan_recording(table: CleanTable, config: Classify | SignalSpec) -> ChunkedRecording:
    """Plan how to read `table`, by a saved model's spec or by a study's keys and their defaults."""
    sample = sample_rows(table)
    if isinstance(config, SignalSpec):
        step = config.step
    else:
        step = config.step.value if config.step else spec_inference.estimate_step(table, sample)
    intervals = chunks.find_recorded_intervals(table, step)
    extents = chunks.compute_extents(intervals.groupby(SUBJECT_KEYS)).reset_index()
    if not isinstance(config, SignalSpec):
        spec = spec_inference.infer_signal_spec(table, sample, extents, step, config)
    elif reason := _find_incompatibility(table, sample, extents, spec := config):
        message = f"`saved_model` does not fit this data: {reason}."
        raise EthomineError(message, ErrorCode.INCOMPATIBLE_MODEL, key="saved_model")
    bounds = chunks.partition_into_chunks(intervals, spec, table.row_count)
    frames = _estimate_tag_frames(table, spec)
    if not isinstance(config, SignalSpec):
        magnitudes, is_aligned = measure_magnitudes(sample, spec), _are_tags_aligned(frames)
        spec = replace(spec, magnitudes=magnitudes, has_aligned_tags=is_aligned)
    positions = sample.dropna(subset=sample.columns.intersection(["lon", "x"]))
    plan = RecordingPlanMetadata(
        spec=spec,
        clock_offset=estimate_tick_clock(sample, step).offset,
        extents={column: extents[column].tolist() for column in extents.columns},
        max_contact_duration=intervals["max_duration"].max(),
        position_interval=estimate_series_interval(positions, SUBJECT_KEYS)
        if spec.points
        else step,
        tag_frames=frames,
    )
    return ChunkedRecording(table, bounds, plan)


def plan_training(
    table: CleanTable,
    events: CleanTable | None,
    config: Classify,
    animals: pd.DataFrame | None,
    review: CleanTable | None = None,
) -> tuple[ChunkedRecording, LabelBouts]:
    """Plan how to read `table`, and match its labels to it: `events`, or else its label column.

    All rows of `review`, and those of `events` whose `origin` is ``review``, are review labels.
    Subjects that `animals` marks as duplicates are excluded from training and testing.
    """
    recording = plan_recording(table, config)
    spec, extents = recording.spec, recording.extents
    max_duration = config.label_duration.value if config.label_duration else None

    def drop_duplicates(labels: LabelBouts) -> LabelBouts:
        return labels if animals is None else drop_duplicate_subjects(labels, animals)

    def read_events(source: CleanTable, mask: NDArray[np.bool_] | None = None) -> LabelBouts:
        labels = read_event_labels(source, max_duration, mask)
        return drop_duplicates(match_labels(labels, source, table, extents))

    try:
        reviews = [read_events(review)] if review else []
    except EthomineError as error:
        problems = [replace(problem, key="review") for problem in error.problems]
        raise EthomineError.from_problems(problems) from error
    labels: LabelBouts | None
    if events is None:
        column = table.resolve_column(getattr(config.labels, "column", ""), "labels")
        # A dropout is bridged for its features, but the label before it does not last through it.
        usual_gap = max(MAX_GAP_INTERVALS * recording.plan.position_interval, 0.5)
        max_gap = spec.max_gap if config.max_gap or not spec.points else usual_gap
        labels = drop_duplicates(read_column_labels(table, column, spec.step, max_gap))
    elif (is_review := find_review_events(events)).any():
        labels = None if is_review.all() else read_events(events, ~is_review)
        reviews.append(read_events(events, is_review))
    else:
        labels = read_events(events)
    if labels and config.background:
        labels = fill_background(labels, config.background, extents, events)
    labels = build_consensus(labels) if labels else None
    if reviews or labels is None:
        labels = append_review_labels(labels, reviews)
    require_two_behaviours(labels.behaviours)
    has_group = spec_inference.count_max_group_size(table, extents) > 1
    is_group_level = has_group and (labels.representative["animal"] == "").all()
    spec = replace(spec, is_group_level=bool(is_group_level))
    return ChunkedRecording(table, recording.chunks, replace(recording.plan, spec=spec)), labels


def _estimate_tag_frames(table: CleanTable, spec: SignalSpec) -> list[TagFrame]:
    return [
        TagFrame(session=session, animal=animal, sensor=columns[0], vectors=frame.tolist())
        for columns in find_accelerometers(spec.sensors if spec.feature_set == "general" else [])
        for (session, animal), frame in estimate_tag_frames(table, columns, spec.step).items()
    ]


def _are_tags_aligned(frames: list[TagFrame]) -> bool:
    """Return whether gravity usually points the same way, in the tag's axes, on most animals."""
    for sensor in {frame.sensor for frame in frames}:
        directions = np.array([frame.vectors[0] for frame in frames if frame.sensor == sensor])
        cosines = directions @ np.nan_to_num(normalise_vectors(directions.mean(axis=0)))
        if np.mean(cosines < np.cos(np.radians(MAX_TAG_DEGREES))) > MAX_MISALIGNED_FRACTION:
            return False
    return True


def _find_incompatibility(
    table: CleanTable, sample: pd.DataFrame, extents: pd.DataFrame, spec: SignalSpec
) -> str | None:
    if table.metadata.kind != spec.kind:
        return f"it was trained on {spec.kind}, and these are {table.metadata.kind}"
    if missing := [name for name in spec.sensors if name not in sample.select_dtypes("number")]:
        return f"it needs the sensor columns {format_name_list(missing)}"
    if spec.points:
        if "lon" not in table and "x" not in table:
            return "it needs positions"
        if not set(spec.points) <= (set(sample["point"].unique()) if "point" in table else {""}):
            names = format_name_list(filter(None, spec.points))
            return f"it needs {names or 'one point an animal'}"
        if len(set(units := (spec.length_unit, get_length_unit(table)))) > 1:
            expected, actual = (unit or "no stated `unit`" for unit in units)
            return f"it was trained on positions in {expected}, and these are in {actual}"
    if missing := sorted(set(spec.landmarks) - {each.name for each in table.metadata.landmarks}):
        return f"it needs the landmarks {format_name_list(missing)}"
    if spec.has_network and spec_inference.count_max_group_size(table, extents) < 2:
        return "it was trained on animals recorded together, and here each is alone in its session"
    supports_any_step = spec.kind == "contacts" and "duration" in table
    if (
        not supports_any_step
        and (step := spec_inference.estimate_step(table, sample)) > 1.5 * spec.step
    ):
        expected, actual = format_duration(spec.step), format_duration(step)
        return f"it needs a record every {expected}, and these are {actual} apart"
    return find_scale_mismatch(sample, spec)
