"""Convert each animal's records into stays."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.windows.batches import SeriesBatch
from ethomine.analyses.discover.windows.series import (
    MIN_RECORDS,
    ColumnArrays,
    SeriesKey,
    iter_series_frames,
    iter_time_blocks,
    to_column_arrays,
    write_series,
)
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.geometry import Floats
from ethomine.localization.stays import StayExtractor
from ethomine.storage.clean_table import CleanTable


def iter_stays(
    table: CleanTable, config: WindowingConfig, recorded_periods: Mapping[str, ArrayLike]
) -> Iterator[tuple[SeriesKey, ColumnArrays]]:
    """Yield the stays of each series that has `MIN_RECORDS` records and some time present."""
    extractor = StayExtractor(config.localization)
    if config.kind == "tracks":
        for key, blocks in groupby(iter_time_blocks(table), itemgetter(0)):
            recorded, times = (
                np.asarray(recorded_periods[key["session"]]),
                map(itemgetter(1), blocks),
            )
            stays = to_column_arrays(extractor.extract_fix_runs(times, recorded, config.interval))
            if stays["reads"].sum() >= MIN_RECORDS:
                yield key, stays
        return
    columns = [name for name in ("time", "reader", "duration") if name in table]
    for key, records in iter_series_frames(table, columns):
        if len(records) < MIN_RECORDS:
            continue
        recorded = np.asarray(recorded_periods[key["session"]])
        stays = to_column_arrays(extractor.extract_stays(records, recorded))
        if measure_presence(stays):
            yield key, stays


def locate_animals(batch: SeriesBatch, stays_path: Path, presence_path: Path) -> None:
    """Write the stays of the animals in `batch`, and the seconds for which each was present."""
    config, presence = batch.survey.config, []

    def iter_measured_stays() -> Iterator[tuple[SeriesKey, ColumnArrays]]:
        for key, stays in iter_stays(batch, config, batch.survey.recorded_periods):
            presence.append(key | {"seconds": measure_presence(stays)})
            yield key, stays

    metadata = schemas.StaysMetadata(config=config, outages=batch.survey.outages)
    with schemas.STAYS.open_writer(stays_path, metadata, time_type=batch.time_type) as writer:
        write_series(writer, iter_measured_stays())
    schemas.PRESENCE.write(presence_path, pd.DataFrame(presence))


def measure_presence(stays: ColumnArrays) -> float:
    """Return the seconds for which one animal was present."""
    start, end = compute_presence_intervals(stays)
    return float((end - start).sum())


def compute_presence_intervals(stays: ColumnArrays) -> tuple[Floats, Floats]:
    """Return the start and end of each ``stretch`` of one animal's continuous presence."""
    offsets = np.flatnonzero(np.diff(stays["stretch"], prepend=-1))
    return stays["start"][offsets], np.maximum.reduceat(stays["end"], offsets)
