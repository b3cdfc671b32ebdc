"""Label every window with a model, and merge the windows into bouts."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.model import ActivityModel
from ethomine.analyses.discover.som.distances import (
    compute_squared_distances,
    find_nearest,
    iter_row_blocks,
)
from ethomine.analyses.discover.windows.series import (
    TIME_COLUMNS,
    ColumnArrays,
    SeriesKey,
    WindowBlocks,
    iter_series_columns,
    write_series,
)
from ethomine.analyses.discover.windows.window_config import POSITION_COLUMNS
from ethomine.core.geometry import Floats
from ethomine.stats.viterbi import decode_viterbi
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.events import write_events

# The cost of a change of activity, as the gain from one independent window whose squared distance
# falls by this many times the model's variance.
SWITCH_COST = 1.0
# Windows are novel once they exceed the threshold by this fraction of it, for one window length.
NOVELTY_COST = 0.1
TRACK_NOVELTY_COST = 1.0  # Windows of tracks are brief, and a tracking error spoils a few of them.


def label_windows(
    model: ActivityModel, features: ColumnArrays, step: float
) -> tuple[NDArray[np.int32], Floats, NDArray[np.bool_]]:
    """Label one animal's windows, `step` seconds apart, by a sticky hidden Markov model.

    Returns each window's activity index (0 is the background), novelty, and whether it is novel.
    """
    # A change of phase splits the windows, but not the sequence of states.
    starts = np.flatnonzero(features["start"][1:] - features["end"][:-1] > step / 2) + 1
    windows, thresholds = model.scaling.transform(features), model.thresholds
    weight = step / model.config.window  # Overlapping windows share their evidence.
    novelty = (
        find_nearest(np.nan_to_num(windows), model.grid[model.hits > 0])[1] / thresholds.novelty
    )
    excess = np.column_stack([np.zeros(len(windows)), novelty.clip(max=1.5) - 1])
    cost = TRACK_NOVELTY_COST if model.states else NOVELTY_COST
    is_novel = decode_viterbi(weight * excess, cost * (np.eye(2) - 1), starts=starts) == 1
    if model.states:
        hmm = model.states.hmm
        transitions = np.log(hmm.transitions) * np.where(np.eye(len(hmm.weights)), weight, 1)
        scores = np.empty((len(windows), len(hmm.weights)))
        for block in iter_row_blocks(*windows.shape):
            scores[block] = weight * hmm.compute_log_densities(windows[block])
        states = decode_viterbi(scores, transitions, initial=np.log(hmm.weights), starts=starts)
        return np.where(is_novel, 0, states + 1), novelty, is_novel
    distances = np.full((len(windows), len(model.codes)), thresholds.background)
    for block in iter_row_blocks(*windows.shape):
        distances[block, 1:] = compute_squared_distances(windows[block], model.centres)
    distances[is_novel, 1:] = np.inf
    scores = -weight * distances / thresholds.variance
    transitions = SWITCH_COST * (np.eye(len(model.codes)) - 1)
    return decode_viterbi(scores, transitions, starts=starts), novelty, is_novel


def label_batch(
    features_path: Path, model: ActivityModel, names: Mapping[str, str], output_path: Path
) -> None:
    """Write the activity and novelty of each window of a batch. `names` maps codes to names."""
    # Detections and models of version 1 decode each series whole, as they always have.
    table = (WindowBlocks if model.states else CleanTable)(features_path)
    names = model.resolve_names(names)
    features_metadata = schemas.FEATURES.read_metadata(features_path)
    metadata = schemas.LabelledWindowsMetadata(**dict(features_metadata), names=names)
    codes, activities = np.array(list(names.items()), dtype=object).T

    def iter_labels() -> Iterator[tuple[SeriesKey, ColumnArrays]]:
        for key, rows in iter_series_columns(table):
            index, novelty, is_novel = label_windows(model, rows, metadata.config.step)
            columns = {
                name: rows[name] for name in (*TIME_COLUMNS, *POSITION_COLUMNS) if name in rows
            }
            columns |= {"activity": activities[index], "code": codes[index]}
            yield key, columns | {"novelty": novelty.astype(np.float32), "novel": is_novel}

    with schemas.WINDOWS.open_writer(output_path, metadata, time_type=table.time_type) as writer:
        write_series(writer, iter_labels())


def write_bouts(
    source: CleanTable, animals: pd.DataFrame, window_paths: Sequence[Path], output_path: Path
) -> None:
    """Merge the labelled windows of all batches into bouts, and write them as events."""
    outages, source = schemas.WINDOWS.read_metadata(window_paths[0]).outages, copy(source)
    source.metadata = replace(source.metadata, gaps=[*source.metadata.gaps, *outages.gaps])
    frames = (
        chunk.to_pandas()
        for path in window_paths
        for chunk in WindowBlocks(path).iter_chunks(["start", "end", "activity"])
    )
    write_events(output_path, frames, source, animals, label="activity")
