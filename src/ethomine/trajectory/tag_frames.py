"""Estimate how an accelerometer sat on each animal, from its own readings and no labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ethomine.core.geometry import Floats
from ethomine.core.times import to_seconds
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.trajectory.accelerometer import STATIC_SECONDS
from ethomine.trajectory.motion import compute_norm, normalise_vectors

MIN_EPOCH_SAMPLES = 4


def estimate_tag_frame(static: Floats, intensity: Floats) -> Floats:
    """Return two perpendicular unit vectors in the tag's axes, which rotate with the tag.

    The first is the mean direction of gravity. The second is the direction in which gravity shifts
    as the animal becomes more active, such as when a cow lowers its head to graze. `static` is
    axes × epochs, and `intensity` is each epoch's dynamic acceleration. An undefined vector is 0.
    """
    directions = np.nan_to_num(normalise_vectors(static))
    down = np.nan_to_num(normalise_vectors(directions.mean(axis=1)))
    activity = np.log(intensity + 1e-3 * compute_norm(static).mean() + 1e-12)
    shift = directions @ (activity - activity.mean())
    return np.stack([down, np.nan_to_num(normalise_vectors(shift - (shift @ down) * down))])


def estimate_tag_frames(
    table: CleanTable, columns: Sequence[str], interval: float
) -> dict[tuple[str, str], Floats]:
    """Return `estimate_tag_frame` by session and animal, for the accelerometer in `columns`.

    `interval` is the seconds between its samples. An animal with no readings is omitted.
    """
    epoch_seconds, parts = max(STATIC_SECONDS, MIN_EPOCH_SAMPLES * interval), []
    files = (pq.ParquetFile(part, read_dictionary=SERIES_KEYS) for part in table.parts)
    names = [*SERIES_KEYS, "time", *columns]
    for batch in (batch for file in files for batch in file.iter_batches(500_000, columns=names)):
        rows = batch.to_pandas().dropna(subset=columns)
        epoch = pd.Series(to_seconds(rows["time"]) // epoch_seconds, rows.index)
        groups = rows.groupby([*SERIES_KEYS, epoch], sort=False, observed=True)[list(columns)]
        parts.append(groups.mean().assign(_variance=groups.var().sum(axis=1, min_count=1)).dropna())
    frames = {}
    for (session, animal), epochs in pd.concat(parts).groupby(list(SERIES_KEYS), observed=True):
        values = epochs.to_numpy(np.float64).T
        frames[str(session), str(animal)] = estimate_tag_frame(values[:3], np.sqrt(values[3]))
    return frames
