"""Write the window features of each batch, and fit one scaling to all of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.states.reader import TrackWindowReader
from ethomine.analyses.discover.states.signals import list_families
from ethomine.analyses.discover.windows import features, series
from ethomine.analyses.discover.windows.batches import SeriesBatch, read_batches
from ethomine.analyses.discover.windows.scaling import compute_moments, fit_scaling
from ethomine.analyses.discover.windows.series import MIN_RECORDS, ColumnArrays, SeriesKey
from ethomine.analyses.discover.windows.stays import compute_presence_intervals
from ethomine.analyses.discover.windows.window_config import (
    FEATURE_PREFIXES,
    POSITION_COLUMNS,
    WindowingConfig,
)
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import intersect_intervals
from ethomine.intervals.observation import ObservedTime
from ethomine.intervals.periods import Periods
from ethomine.localization.outages import ReaderFailure
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.storage.tables import read_table

MAX_FAILED_SHARE = 0.75  # A reader that failed for longer is the norm, and flags no window.
MAX_EXCLUDED_SHARE = 2 / 3
ALL_TIME = 1e12


def extract_features(
    batch: SeriesBatch,
    stays_path: Path,
    presence_paths: Sequence[Path],
    features_path: Path,
    moments_path: Path,
    max_windows: int,
) -> None:
    """Write the features of the windows of `batch`, and each series' totals and moments.

    No window spans an absence, a gap or a change of phase. `presence_paths` cover all batches.
    """
    config, outages, periods = batch.survey.config, batch.survey.outages, Periods(batch.metadata)
    validate_window_count(read_batches(presence_paths)["seconds"].to_numpy(), config, max_windows)
    totals, moments_metadata = [], schemas.MomentsMetadata(feature_names=[])
    # Presence follows from the records. Only the periods that the data set states can shorten it.
    series_keys = batch.record_counts.index.to_frame(index=False)
    observed = ObservedTime(batch.metadata, series_keys.assign(start=-ALL_TIME, end=ALL_TIME))
    seconds: dict[tuple[str, ...], float] = {}

    def iter_windows() -> Iterator[tuple[SeriesKey, ColumnArrays, ColumnArrays]]:
        for key, stays in series.iter_series_columns(CleanTable(stays_path)):
            runs = np.column_stack(compute_presence_intervals(stays))
            start, end = intersect_intervals(runs, observed.compute_intervals(*key.values())).T
            presence = periods.split_intervals(key["session"], start, end, key["animal"])
            origin = start[presence.interval] if config.signals else None
            if config.signals and config.signals.has_neighbours:
                origin = np.full(len(presence.start), config.signals.clock_offset)
            bounds = presence.start, presence.end
            windows = features.build_windows(*bounds, config.window, config.step, origin)
            if len(windows["time"]):
                seconds[tuple(key.values())] = (presence.end - presence.start).sum()
                yield key, stays, windows

    def iter_features() -> Iterator[tuple[SeriesKey, ColumnArrays]]:
        for key, windows, values in _describe_windows(batch, iter_windows()):
            is_doubtful = _flag_failures(windows, values, outages.failures, key["session"])
            moments_metadata.feature_names = list(values)
            totals.append(
                {
                    **key,
                    "seconds": seconds.pop(tuple(key.values()), 0.0),
                    "labelled": (windows["end"] - windows["start"]).sum(),
                    "windows": len(is_doubtful),
                    "doubtful": is_doubtful.sum(),
                    "moments": compute_moments(np.array(list(values.values())).T),
                }
            )
            del windows["window_start"], windows["window_end"]
            if len(is_doubtful):
                yield key, windows | {"doubtful": is_doubtful} | values

    timezone, time_type = batch.metadata.timezone, batch.time_type
    metadata = schemas.WindowFeaturesMetadata(config=config, outages=outages, timezone=timezone)
    with schemas.FEATURES.open_writer(features_path, metadata, time_type=time_type) as writer:
        series.write_series(writer, iter_features())
    table = pa.Table.from_pylist(totals, schemas.MOMENTS.to_arrow())
    schemas.MOMENTS.write(moments_path, table, moments_metadata)


def _describe_windows(
    batch: SeriesBatch, all_windows: Iterable[tuple[SeriesKey, ColumnArrays, ColumnArrays]]
) -> Iterator[tuple[SeriesKey, dict[str, NDArray], dict[str, NDArray]]]:
    """From each series' stays and windows, yield its recorded windows and their features."""
    config = batch.survey.config
    if config.signals:
        names = list(chain.from_iterable(list_families(config).values()))
        reader = TrackWindowReader(CleanTable(batch.path), config, batch.record_counts)
        for key, rows in reader.iter_features((key, windows) for key, _, windows in all_windows):
            columns = {name: column for name, column in rows.items() if name != "origin"}
            values = {name: columns.pop(name, np.zeros(0, np.float32)) for name in names}
            yield key, columns, values
        return
    axes = [name for name in ("point", *POSITION_COLUMNS) if name in batch]
    tracks = series.iter_series_frames(batch, ["time", *axes, *config.sensors])
    for key, stays, windows in all_windows:
        if config.kind != "tracks":
            yield key, dict(windows), features.compute_stay_features(stays, windows, config)
            continue
        track = next(fixes for track_key, fixes in tracks if track_key == key)
        is_valid, values = features.compute_track_features(track, windows["time"], config)
        positions = features.find_last_positions(track, windows["time"])
        yield key, series.select_rows({**windows, **positions}, is_valid), values


def write_coverage(survey_path: Path, moments_paths: Sequence[Path], output_path: Path) -> None:
    """Write how much of each series has windows, with the scaling of all windows as metadata."""
    config, table = schemas.SURVEY.read_metadata(survey_path).config, read_batches(moments_paths)
    totals = table.drop_columns("moments").to_pandas()
    totals = totals.groupby(list(SERIES_KEYS), as_index=False, sort=False).sum()
    if not totals["windows"].any():
        advice = "Lengthen `interval`" if config.interval else "Check the times"
        raise EthomineError(
            f"No window of {format_duration(config.window)} is at least half recorded. "
            f"{advice}, or shorten `window`.",
            ErrorCode.INSUFFICIENT_DATA,
            key="window",
        )
    names = max(
        (schemas.MOMENTS.read_metadata(path).feature_names for path in moments_paths), key=len
    )
    # Near a failed reader one behaviour resembles another, which must not become an activity.
    excludes_doubtful = totals["doubtful"].sum() < MAX_EXCLUDED_SHARE * totals["windows"].sum()
    usable_counts = totals.pop("windows") - excludes_doubtful * totals.pop("doubtful")
    metadata = schemas.WindowCoverageMetadata(
        config=config,
        scaling=fit_scaling(names, schemas.to_matrix(pc.list_flatten(table["moments"]))),
        excludes_doubtful=bool(excludes_doubtful),
        usable_count=int(usable_counts.sum()),
        first_series=totals.loc[usable_counts > 0, list(SERIES_KEYS)].iloc[0].to_dict(),
    )
    rows = read_table(survey_path).merge(totals, how="left", on=list(SERIES_KEYS))
    rows = rows.fillna({"seconds": 0, "labelled": 0})
    conditions = {
        f"fewer than {MIN_RECORDS} records": rows["records"] < MIN_RECORDS,
        "no time present": rows["seconds"] == 0,
        "too few fixes in every window": rows["labelled"] == 0,
    }
    reasons = np.select(list(conditions.values()), list(conditions), "")
    rows["reason"] = pd.Series(reasons, dtype="str").mask(reasons == "")
    schemas.COVERAGE.write(output_path, rows, metadata)


def validate_window_count(seconds: Floats, config: WindowingConfig, max_windows: int) -> None:
    """Bound all windows, and one animal's windows × features, which are in memory together."""
    if not len(seconds):
        raise EthomineError(
            f"No animal has {MIN_RECORDS} records and some time present, so there is "
            "nothing to discover. Check that the `animal` column holds the tags or names.",
            ErrorCode.INSUFFICIENT_DATA,
        )
    total, largest = seconds.sum() / config.step, seconds.max() / config.step
    feature_count = max(2 * len(config.places), 10 * len(config.points) + 4 * len(config.sensors))
    if config.signals:
        feature_count = sum(map(len, list_families(config).values()))
    if total > max_windows or largest * feature_count > max_windows:
        raise EthomineError(
            f"A `step` of {format_duration(config.step)} makes {total:,.0f} windows, and "
            f"{largest:,.0f} for one animal; the limits are {max_windows:,} and "
            f"{max_windows // feature_count:,}. Lengthen `step`, or raise `max_windows`.",
            ErrorCode.LIMIT_EXCEEDED,
            key="step",
        )


def _flag_failures(
    windows: ColumnArrays, values: ColumnArrays, failures: list[ReaderFailure], session: str
) -> NDArray[np.bool_]:
    """Flag the windows with time in the places next to a reader while it had failed."""
    is_doubtful, time_prefix = np.zeros(len(windows["time"]), bool), FEATURE_PREFIXES["places"][0]
    for failure in failures:
        if failure.session == session and failure.share < MAX_FAILED_SHARE:
            overlaps = (windows["window_start"] < failure.end) & (
                windows["window_end"] > failure.start
            )
            for name in values.keys() & {time_prefix + place for place in failure.places}:
                is_doubtful |= overlaps & (values[name] > 0)
    return is_doubtful
