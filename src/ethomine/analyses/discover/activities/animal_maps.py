"""Train a map on each animal's windows, and split it into segments."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.schemas import to_vectors
from ethomine.analyses.discover.som.distances import find_nearest
from ethomine.analyses.discover.som.enriched_map import enrich_map
from ethomine.analyses.discover.som.mixtures import GaussianMixtures, fit_mixtures
from ethomine.analyses.discover.som.training import TrainingMode, choose_map_size, train_map
from ethomine.analyses.discover.som.watershed import label_basins
from ethomine.analyses.discover.states.fitting import sample_runs
from ethomine.analyses.discover.windows.scaling import RESOLUTION
from ethomine.analyses.discover.windows.series import SeriesKey, iter_series_columns, select_rows
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.seeds import derive_seed
from ethomine.storage.clean_table import CleanTable

MAX_OVERLAP = 5  # Training windows per window length. More add almost nothing to a map.
MAX_TRAINING_WINDOWS = 2000
MAX_SAMPLED_WINDOWS = 12_000
MAX_PROTOTYPES = 200


def segment_windows(
    windows: Floats, queries: Floats, training: TrainingMode, seed: int
) -> tuple[Indices, GaussianMixtures]:
    """Map one animal's `windows`. Return the segment of each of `queries`, and their mixtures.

    Each basin of the map's density is a segment. None are merged: one animal gives too little
    evidence to test a dip, and segments that are too fine are rejoined across animals.
    """
    size = min(choose_map_size(len(windows)), MAX_PROTOTYPES)
    grid = train_map(windows, size=size, training=training, seed=seed)
    som = enrich_map(windows, grid, min_bandwidth=RESOLUTION)
    segments = label_basins(som.density, som.links)
    mixtures = fit_mixtures(som, segments, min_width=RESOLUTION)
    return segments[find_nearest(queries, som.prototypes)[0]], mixtures


def map_animals(
    features_path: Path,
    coverage_path: Path,
    prototypes_path: Path,
    sample_path: Path,
    training: TrainingMode,
    seed: int,
) -> None:
    """Write a batch's segments, numbered from 0 in each animal, and a sample of its windows."""
    metadata = schemas.COVERAGE.read_metadata(coverage_path)
    if metadata.config.signals:  # Tracks need no segments.
        schemas.PROTOTYPES.write(prototypes_path, schemas.PROTOTYPES.to_arrow().empty_table())
        sample_runs(features_path, coverage_path, sample_path, seed)
        return
    window, step = metadata.config.window, metadata.config.step
    stride = max(1, int(window / step / MAX_OVERLAP))
    sample_stride = max(stride, -(-metadata.usable_count // MAX_SAMPLED_WINDOWS))
    prototypes = [schemas.PROTOTYPES.to_arrow().empty_table()]
    samples = [schemas.SAMPLE.to_arrow().empty_table()]
    for key, columns in iter_series_columns(CleanTable(features_path)):
        rows = select_rows(columns, ~columns["doubtful"]) if metadata.excludes_doubtful else columns
        series_seed, times = derive_seed(seed, *key.values()), rows["time"]
        sampled = np.arange(series_seed % sample_stride, len(times), sample_stride)
        mapped = np.arange(0, len(times), max(stride, -(-len(times) // MAX_TRAINING_WINDOWS)))
        if not len(sampled):
            if key != metadata.first_series:
                continue
            sampled = mapped[:1]
        later = np.searchsorted(times, times[sampled] + window * (1 - 1e-6))
        earlier = np.searchsorted(times, times[sampled] - window * (0.5 + 1e-6))
        indices = np.concatenate([earlier, sampled, later.clip(max=len(times) - 1), mapped])
        scaled = metadata.scaling.transform(select_rows(rows, indices))
        *lags, windows = np.split(scaled, len(sampled) * np.arange(1, 4))
        segments, mixtures = segment_windows(windows, lags[1], training, series_seed)
        kernels = mixtures.counts, mixtures.widths, mixtures.weights, to_vectors(mixtures.centres)
        prototypes.append(_build_rows(key, prototypes[0].schema, mixtures.mixture_index, *kernels))
        vectors = map(to_vectors, lags)
        samples.append(_build_rows(key, samples[0].schema, segments, later < len(times), *vectors))
    schemas.PROTOTYPES.write(prototypes_path, pa.concat_tables(prototypes))
    weight = min(1, sample_stride * step / window)
    sample_metadata = schemas.WindowSampleMetadata(**dict(metadata), weight=weight)
    schemas.SAMPLE.write(sample_path, pa.concat_tables(samples), sample_metadata)


def _build_rows(key: SeriesKey, schema: pa.Schema, *columns: Any) -> pa.Table:
    """Return one animal's rows. `columns` are those of `schema` after the key, in order."""
    key_columns = ([value] * len(columns[0]) for value in key.values())
    return pa.table([*key_columns, *columns], schema=schema)
