"""Fit the activity model to the sampled windows, and measure its stability by resampling."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.activities.contingency import (
    compute_adjusted_rand,
    compute_best_jaccard,
    cross_tabulate,
)
from ethomine.analyses.discover.activities.search import (
    WindowSample,
    assign_activities,
    find_activities,
)
from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.model import ActivityModel, fit_novelty_map
from ethomine.analyses.discover.som.distances import find_nearest
from ethomine.analyses.discover.states.fitting import (
    build_count_error,
    fit_state_model,
    read_sample,
)
from ethomine.analyses.discover.states.partitions import fit_states
from ethomine.analyses.discover.windows.batches import read_batches
from ethomine.analyses.discover.windows.scaling import RESOLUTION
from ethomine.analyses.discover.windows.series import number_runs
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.seeds import create_rng
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts
from ethomine.storage.tables import read_arrow

BACKGROUND_QUANTILE = 0.99
RESAMPLED_FRACTION = 0.75
MIN_RESAMPLED_ANIMALS = 8


def _prepare_search(
    sample_paths: Sequence[Path], segments_path: Path, settings: Discover, seed: int
) -> tuple[WindowSample, Callable[[WindowSample], Floats]]:
    """Return the sample of all batches, and a function that finds the activities in a sample."""
    table = read_batches(sample_paths)
    segments = read_arrow(segments_path, [*SERIES_KEYS, "coordinates"])
    earlier, current, later = (schemas.to_matrix(table[lag]) for lag in schemas.LAG_COLUMNS)
    animal_index, has_later = number_runs(table, SERIES_KEYS), table["followed"].to_numpy()
    segment_index = (
        find_run_starts(segments, SERIES_KEYS)[animal_index] + table["segment"].to_numpy()
    )
    weight = schemas.SAMPLE.read_metadata(sample_paths[0]).weight
    sample = WindowSample(earlier, current, later, has_later, segment_index, animal_index, weight)
    return sample, partial(
        find_activities,
        coordinates=schemas.to_matrix(segments["coordinates"]),
        persistence=settings.persistence,
        training=settings.training,
        seed=seed,
        count=settings.activities,
    )


def fit_activity_model(
    sample_paths: Sequence[Path], segments_path: Path | None, settings: Discover, seed: int
) -> ActivityModel:
    """Find the activities, map all sampled windows, and set the thresholds for labelling.

    Tracks have no `segments_path`: their activities are the states of a hidden Markov model.
    """
    if not segments_path:
        return fit_state_model(sample_paths, settings, seed)
    sample, find_centres = _prepare_search(sample_paths, segments_path, settings, seed)
    metadata, centres = schemas.SAMPLE.read_metadata(sample_paths[0]), find_centres(sample)
    if len(centres) < (settings.activities or 0):
        raise build_count_error(settings.activities, len(centres))
    labels, distances = find_nearest(sample.current, centres)
    grid, hits, novelty = fit_novelty_map(sample.current, settings.training, seed)
    features = pd.DataFrame(metadata.scaling.inverse_transform(sample.current))
    thresholds = schemas.LabellingThresholds(
        variance=np.mean(distances**2) + RESOLUTION**2,
        background=(np.quantile(distances, BACKGROUND_QUANTILE) + RESOLUTION) ** 2,
        novelty=novelty,
    )
    profiles = features.groupby(labels).mean().reindex(range(len(centres))).to_numpy()
    return ActivityModel(
        metadata.config, metadata.scaling, thresholds, centres, profiles, grid, hits
    )


type SubsetLabeller = Callable[[NDArray[np.bool_]], tuple[Indices, int]]
"""Refits to a subset of the sample. Returns the labels of all of it, and the activity count."""


def _resample_units(
    labels: Indices, units: Indices, label_subset: SubsetLabeller, resamples: int, seed: int
) -> pd.DataFrame:
    unique_units, rows = np.unique(units), []
    unit_count = int(np.ceil(RESAMPLED_FRACTION * len(unique_units)))
    for resample in range(resamples):
        selected = create_rng(seed, "resample", resample).permutation(unique_units)[:unit_count]
        new_labels, activity_count = label_subset(np.isin(units, selected))
        counts = cross_tabulate(labels, new_labels)
        rows += [
            (resample, f"A{number}", overlap, activity_count, compute_adjusted_rand(counts))
            for number, overlap in enumerate(compute_best_jaccard(counts), 1)
        ]
    return pd.DataFrame(rows, columns=list(schemas.STABILITY.columns))


def measure_stability(
    sample_paths: Sequence[Path],
    segments_path: Path | None,
    model: ActivityModel,
    output_path: Path,
    settings: Discover,
    seed: int,
) -> None:
    """Repeat the search without a quarter of the animals, and write the agreement with `model`.

    With few animals, a quarter of the segments, or of the runs of tracks, is dropped instead. Each
    row is a resample and an activity, whose ``overlap`` is the Jaccard index of its windows with
    those of its best match. Tracks are refitted with the same number of states.
    """
    if segments_path:
        sample, find_centres = _prepare_search(sample_paths, segments_path, settings, seed)
        animals, parts = sample.animal_index, sample.segment_index
        labels, weight = assign_activities(sample.current, model.centres), sample.weight

        def label_subset(mask: NDArray[np.bool_]) -> tuple[Indices, int]:
            centres = find_centres(sample.select_rows(mask))
            return assign_activities(sample.current, centres), len(centres)
    else:
        assert model.states
        runs = read_sample(sample_paths)[0]
        values = model.scaling.transform(dict(zip(model.scaling.names, runs.values.T, strict=True)))
        runs, animals, parts = replace(runs, values=values), runs.animal_index, runs.run_index
        labels, weight = model.states.hmm.decode_states(values, runs.starts), 1

        def label_subset(mask: NDArray[np.bool_]) -> tuple[Indices, int]:
            hmm = fit_states(runs.select_rows(mask), len(model.centres))
            return hmm.decode_states(values, runs.starts), len(hmm.weights)

    units = animals if len(np.unique(animals)) >= MIN_RESAMPLED_ANIMALS else parts
    table = _resample_units(labels, units, label_subset, settings.resamples, seed)
    metadata = schemas.StabilityMetadata(
        segment_count=CleanTable(segments_path).row_count if segments_path else 0,
        independent_windows=len(labels) * weight,
    )
    schemas.STABILITY.write(output_path, table, metadata)
