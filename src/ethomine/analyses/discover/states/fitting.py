"""Sample runs of windows from every track, and fit the model of their states."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.activities.contingency import cross_tabulate
from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.model import ActivityModel, TrackStates, fit_novelty_map
from ethomine.analyses.discover.states.descriptions import QUANTILES, describe_states
from ethomine.analyses.discover.states.embedding import (
    FeatureEmbedding,
    WindowRuns,
    fit_embedding,
)
from ethomine.analyses.discover.states.evidence import measure_held_out_gain
from ethomine.analyses.discover.states.hierarchy import FittedLevel, choose_level, fit_levels
from ethomine.analyses.discover.states.signals import compute_support, list_families
from ethomine.analyses.discover.windows.batches import read_batches
from ethomine.analyses.discover.windows.series import WindowBlocks, iter_series_columns, number_runs
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.seeds import derive_seed
from ethomine.storage.clean_table import SERIES_KEYS

MAX_SAMPLED_WINDOWS, RUN_WINDOWS = 12_000, 60
MAX_LAG = 6
MIN_HELD_OUT_GAIN, MIN_T_STATISTIC = 0.002, 3.0


def _count_steps_per_window(config: WindowingConfig) -> int:
    return max(1, round(config.window / config.step))


def sample_runs(features_path: Path, coverage_path: Path, sample_path: Path, seed: int) -> None:
    """Write evenly spaced runs of a batch's windows that do not overlap.

    A run continues over absences, so that tags that record in short bursts have runs too.
    """
    metadata = schemas.COVERAGE.read_metadata(coverage_path)
    stride, schema = _count_steps_per_window(metadata.config), schemas.RUN_SAMPLE.to_arrow()
    run_stride = -(-metadata.usable_count // (stride * MAX_SAMPLED_WINDOWS))
    parts = [schema.empty_table()]
    for key, columns in iter_series_columns(WindowBlocks(features_path)):
        rows = np.arange(0, len(columns["time"]), stride)
        runs = np.arange(len(rows)) // RUN_WINDOWS
        offset = 0 if key == metadata.first_series else derive_seed(seed, *key.values())
        if len(sampled := np.flatnonzero(runs % run_stride == offset % run_stride)):
            values = np.array(
                [columns[name][rows[sampled]] for name in metadata.scaling.names], float
            )
            keys = ([value] * len(sampled) for value in key.values())
            parts.append(
                pa.table([*keys, runs[sampled], schemas.to_vectors(values.T)], schema=schema)
            )
    schemas.RUN_SAMPLE.write(sample_path, pa.concat_tables(parts), metadata)


def read_sample(sample_paths: Sequence[Path]) -> tuple[WindowRuns, WindowingConfig]:
    """Return the features of the runs of all batches, and the configuration of their windows."""
    table, config = (
        read_batches(sample_paths),
        schemas.RUN_SAMPLE.read_metadata(sample_paths[0]).config,
    )
    spacing = _count_steps_per_window(config) * config.step
    lag = min(int(np.ceil((config.window + compute_support(config)) / spacing - 1e-6)), MAX_LAG)
    runs, animals = (
        number_runs(table, [*SERIES_KEYS, "run"]),
        table["animal"].to_pandas().factorize()[0],
    )
    return WindowRuns(schemas.to_matrix(table["features"]), runs, animals, lag), config


def _list_nodes(
    levels: list[FittedLevel],
    features: Floats,
    embedding: FeatureEmbedding,
    config: WindowingConfig,
) -> list[schemas.HierarchyNode]:
    """Link each state to the state one level up that holds most of its windows."""
    nodes = []
    for count, (coarser, level) in enumerate(zip([levels[0], *levels], levels, strict=False), 1):
        overlaps = cross_tabulate(level.labels, coarser.labels)
        overlaps = np.pad(overlaps, ((0, count - len(overlaps)), (0, 0)))
        descriptions = describe_states(features, level.labels, count, embedding, config)
        nodes += [
            schemas.HierarchyNode(
                level=count,
                code=f"A{state + 1}",
                parent=f"A{counts.argmax() + 1}" if count > 1 else None,
                from_parent=counts.max() / max(counts.sum(), 1),
                share=counts.sum() / len(features),
                description=descriptions[state],
                separation=level.separation if count > 1 else None,
                persistence=level.persistence if count > 1 else None,
            )
            for state, counts in enumerate(overlaps)
        ]
    return nodes


def build_count_error(requested: int | None, max_count: int) -> EthomineError:
    """Return the error for a `requested` number of activities that the windows cannot form."""
    message = f"`activities` is {requested}, but the windows form at most {max_count}. Lower it."
    return EthomineError(message, ErrorCode.INSUFFICIENT_DATA, key="activities")


def fit_state_model(sample_paths: Sequence[Path], settings: Discover, seed: int) -> ActivityModel:
    """Fit the hierarchy of states, and keep the level that `settings` or the evidence selects."""
    raw, config = read_sample(sample_paths)
    assert config.signals
    embedding = fit_embedding(raw, list_families(config), has_body=bool(config.signals.body_axis))
    sample = replace(raw, values=embedding.project_features(raw.values))
    gain, t_statistic = measure_held_out_gain(sample)
    is_predictive = gain >= MIN_HELD_OUT_GAIN and t_statistic >= MIN_T_STATISTIC
    levels = fit_levels(sample, settings.persistence, is_predictive, settings.activities)
    default_count, reason = choose_level(levels, settings.persistence, is_predictive)
    if (count := settings.activities or default_count) > len(levels):
        raise build_count_error(count, len(levels))
    hierarchy = schemas.StateHierarchy(
        nodes=_list_nodes(levels, raw.values, embedding, config),
        default_level=default_count,
        reason=reason,
        held_out_gain=gain,
        t_statistic=t_statistic,
    )
    level, features = levels[count - 1], pd.DataFrame(raw.values)
    members = [features[level.labels == state] for state in range(count)]
    quantiles = np.array([rows.quantile(list(QUANTILES.values())) for rows in members])
    percentiles = features.quantile(np.linspace(0.005, 0.995, 100)).to_numpy()
    # Z-scores are clipped, so no outlier inflates the limit, and no sampled window is novel.
    grid, hits, novelty = fit_novelty_map(np.nan_to_num(sample.values), settings.training, seed, 1)
    return ActivityModel(
        config,
        embedding,
        schemas.LabellingThresholds(variance=1, background=0, novelty=novelty),
        level.model.means,
        np.array([rows.mean() for rows in members]),
        grid,
        hits,
        TrackStates(level.model, hierarchy, quantiles, percentiles),
    )
