"""Build training examples: the labelled windows, with the seconds of each behaviour in them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.features.extraction import WindowedChunk
from ethomine.analyses.classify.features.windows import FeatureWindows, concatenate_windows
from ethomine.analyses.classify.labels.bouts import (
    LabelBouts,
    get_review_mask,
    require_two_behaviours,
)
from ethomine.analyses.classify.labels.matching import create_no_overlap_error
from ethomine.analyses.classify.labels.window_lengths import build_window_spec
from ethomine.analyses.classify.recording.reader import ChunkedRecording
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.parallel import map_in_threads
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import split_at_edges


def extract_examples(
    recording: ChunkedRecording,
    labels: LabelBouts,
    window_lengths: Sequence[float],
    max_windows: int = 500_000,
    *,
    scales: Sequence[int] | None = (),
    threads: int = 1,
) -> dict[float, FeatureWindows]:
    """Return the labelled windows of each length, shortest first. `scales=None` is the default."""
    step, lengths = recording.spec.step, sorted(set(window_lengths))
    if lengths[0] < step * 0.999:
        raise EthomineError(
            f"A window of {format_duration(lengths[0])} is shorter than the "
            f"{format_duration(step)} between records. Set longer `windows`.",
            ErrorCode.INVALID_STUDY,
            key="windows",
        )
    batches: dict[float, list[FeatureWindows]] = {window: [] for window in lengths}
    specs = [build_window_spec(window, labels, scales) for window in lengths]
    margin = max(spec.compute_margin(step) for spec in specs)

    def extract_chunk(bounds: Any) -> list[FeatureWindows | None]:
        chunk = recording.read_chunk(bounds, margin)
        return [attach_labels(labels, WindowedChunk(chunk, recording.spec, spec)) for spec in specs]

    labelled_chunks = (
        row
        for row in recording.chunks.itertuples()
        if len(labels.select_overlapping(row.session, row.start - margin, row.end + margin))
    )
    for chunk_examples in map_in_threads(extract_chunk, labelled_chunks, threads):
        for window, batch in zip(lengths, chunk_examples, strict=True):
            batches[window] += filter(None, [batch])
            if sum(map(len, batches[window])) > max_windows:
                raise EthomineError(
                    f"A window of {format_duration(window)} splits the labels into more than "
                    f"{max_windows:,} windows. Set longer `windows`, or raise `max_windows`.",
                    ErrorCode.LIMIT_EXCEEDED,
                    key="max_windows",
                )
    if not all(batches.values()):
        raise create_no_overlap_error(
            "all fall in gaps of their animals' records, or in time marked `unobserved`. Check "
            "`timezone` and `date_format` of both."
        )
    examples = {window: concatenate_windows(batches[window]) for window in lengths}
    is_observed = examples[lengths[-1]].label_seconds.any(axis=0)
    require_two_behaviours(list(compress(labels.behaviours, is_observed)))
    return examples


def attach_labels(
    labels: LabelBouts, windowed: WindowedChunk, all_windows: FeatureWindows | None = None
) -> FeatureWindows | None:
    """Return a chunk's labelled windows. Pass `all_windows` if its features are already extracted.

    An instant counts if its subject was being recorded and was not out of sight, whatever the
    window length. Simultaneous behaviours share it equally. A label of the whole group applies to
    each animal that has none of its own. `bout_start` and `bout_end` span each window's bouts.
    Review labels apply only to windows that have no other label, and set their `is_review`.
    """
    chunk, behaviours = windowed.chunk, labels.behaviours
    if windowed.is_empty:
        return None
    edges = windowed.edges[windowed.owned.start : windowed.owned.stop + 1]
    times = chunk.clock.to_seconds(chunk.ticks.start + np.arange(edges[0], edges[-1] + 1))
    if (bouts := labels.select_overlapping(chunk.session, times[0], times[-1])).empty:
        return None
    is_review_bout = get_review_mask(bouts)
    seconds, bout_start, bout_end = _sum_label_seconds(
        bouts[~is_review_bout], behaviours, windowed, edges, times
    )
    is_review = np.zeros(bout_start.shape, bool)
    if is_review_bout.any():
        is_review = ~seconds.any(axis=2)
        is_included = is_review_bout | (bouts["behaviour"] == "").to_numpy()
        reviewed = _sum_label_seconds(bouts[is_included], behaviours, windowed, edges, times)
        for target, source in zip((seconds, bout_start, bout_end), reviewed, strict=True):
            target[is_review] = source[is_review]
    if not (mask := seconds.sum(axis=2) > 0).any():
        return None
    if all_windows:
        windows = all_windows.select_rows(mask[windowed.has_data])
    else:
        windows = windowed.extract_features(mask)
    keys = windows.keys.assign(window=windowed.window_spec.window, is_review=is_review[mask])
    keys = keys.assign(bout_start=bout_start[mask], bout_end=bout_end[mask])
    return replace(windows, keys=keys, behaviours=behaviours, label_seconds=seconds[mask])


def _sum_label_seconds(
    bouts: pd.DataFrame,
    behaviours: list[str],
    windowed: WindowedChunk,
    edges: NDArray[np.intp],
    times: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Return seconds by subject × window × behaviour, and the span of each window's bouts."""
    available = windowed.is_present[:, edges[0] : edges[-1]] * np.diff(times)
    shape = windowed.has_data.shape
    seconds = np.zeros((*shape, len(behaviours)))
    bout_start, bout_end = np.full(shape, np.inf), np.full(shape, -np.inf)
    for rows, subject in _iter_by_precedence(bouts, windowed.subjects):
        start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
        bout, tick, requested = split_at_edges(start, end, times)
        allocated = _allocate_seconds(available, subject[bout], tick, requested)
        code = pd.Index(behaviours).get_indexer(rows["behaviour"])[bout]
        is_valid = (code >= 0) & (allocated > 1e-3 * windowed.chunk.clock.step)
        bout, window = (
            bout[is_valid],
            np.searchsorted(edges, edges[0] + tick[is_valid], "right") - 1,
        )
        np.add.at(seconds, (subject[bout], window, code[is_valid]), allocated[is_valid])
        np.minimum.at(bout_start, (subject[bout], window), start[bout])
        np.maximum.at(bout_end, (subject[bout], window), end[bout])
    return seconds, bout_start, bout_end


def _iter_by_precedence(
    bouts: pd.DataFrame, subjects: list[str]
) -> Iterator[tuple[pd.DataFrame, NDArray[np.intp]]]:
    """Yield bouts with their indices in `subjects`: individual bouts first, then the group's."""
    individual = bouts[bouts["animal"].isin(subjects)]
    group = bouts[(bouts["animal"] == "") & ("" not in subjects)].drop(columns="animal")
    for rows in (individual, group.merge(pd.DataFrame({"animal": subjects}), how="cross")):
        for is_out_of_sight in (True, False):
            selected = rows[(rows["behaviour"] == "") == is_out_of_sight]
            yield selected, pd.Index(subjects).get_indexer(selected["animal"])


def _allocate_seconds(
    available: Floats, subject: NDArray[np.intp], tick: NDArray[np.intp], requested: Floats
) -> Floats:
    """Divide the `available` seconds (subjects × ticks) pro rata, and subtract them in place."""
    cell = subject * available.shape[1] + tick
    demand = np.bincount(cell, requested, available.size).reshape(available.shape)
    allocated = np.minimum(demand, available)
    available -= allocated
    return requested * allocated.flat[cell] / np.maximum(demand.flat[cell], 1e-300)
