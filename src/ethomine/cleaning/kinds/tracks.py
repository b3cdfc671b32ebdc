"""Tracks: geographic or planar fixes, body points, or sensor readings alone."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.annotation.codes import match_codes
from ethomine.cleaning.columns.detection import create_missing_column_error
from ethomine.cleaning.kinds import base
from ethomine.cleaning.kinds.base import CleaningContext, ColumnSpec
from ethomine.cleaning.rows import RowSet, rank_groups
from ethomine.cleaning.staging.ordering import SERIES, find_repeated_rows
from ethomine.cleaning.statistics import InvalidCell, SeriesKey
from ethomine.cleaning.tracks import (
    clock_errors,
    false_positions,
    fixes,
    interleaving,
    landmarks,
    samples,
    scale,
)
from ethomine.cleaning.tracks.false_positions import ZERO_POSITION
from ethomine.cleaning.tracks.fixes import GEOGRAPHIC, PLANAR
from ethomine.cleaning.tracks.jumps import find_jumps
from ethomine.config.dataset import Dataset
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import wrap_degrees

NO_POSITION = "no position"
OUT_OF_RANGE = "the position is not on the globe"
LOW_LIKELIHOOD = "the likelihood is below `min_likelihood`"
DUPLICATE_FIX = "repeats the fix before"
DUPLICATE_TIME = "has the time of the fix before, and other values"
JUMP = "a jump out and back at an impossible speed"

MAX_REJECTED_FRACTION = 0.2
"""More jumps or conflicting fixes than this show that the rows were misread."""

_MIN_DISTINCT_VALUES = 10
_POSITION_NAME = re.compile(r"(^|_)(lat|lon|lng|east|north|gps|utm|coord)")
_OBSERVATION_NAME = re.compile(
    r"(^|_)(behaviou?rs?|activity|labels?|dive|depth|odba|vedba|acc(el[a-z]*)?[xyz]?|a[xyz])(_|$)"
)
_DEGREE_NAMES = "{1} location_{0} decimal_{1} gps_{1} {1}_deg {0}_deg {0}_dd"
_AXIS_NAMES = "utm_@ pos_@ position_@ centroid_@ @_pos @_px @_cm @_mm @_m @_center"
_NUMBER = ColumnSpec("number")


class TracksKind(base.TableKind):
    """A row is a fix."""

    columns = {
        "session": base.SESSION,
        "animal": base.ANIMAL.add_names("id name track_id track"),
        "time": base.TIME,
        "lon": _NUMBER.add_names(
            _DEGREE_NAMES.format("lon", "longitude") + " location_long long lng"
        ),
        "lat": _NUMBER.add_names(_DEGREE_NAMES.format("lat", "latitude")),
        "x": _NUMBER.add_names("easting " + _AXIS_NAMES.replace("@", "x")),
        "y": _NUMBER.add_names("northing " + _AXIS_NAMES.replace("@", "y")),
        "trip": ColumnSpec("id").add_names("trip_id trip_number trip_no"),
        "point": ColumnSpec("id").add_names("body_part keypoint node"),
        "likelihood": _NUMBER,
    }
    default_animal = "file"
    partition_unit = "time"
    tie_breakers = ("point",)

    def check_columns(self, names: Collection[str], dataset: Dataset) -> None:
        """Require both coordinates of a position."""
        is_geographic = "lon" in names or "lat" in names
        for name in GEOGRAPHIC if is_geographic else PLANAR if dataset.crs else ():
            if name not in names:
                raise create_missing_column_error(name, names)

    def clean_rows(self, rows: RowSet, context: CleaningContext) -> None:
        """Reject fixes with no valid position."""
        if "trip" in rows:  # R writes NA for the fixes between trips.
            rows["trip"] = pc.if_else(pc.equal(rows["trip"], "NA"), None, rows["trip"])
        if context.dataset.crs and "x" in rows and "y" in rows:
            _unproject_positions(rows, context.dataset.crs)
        samples.expand_bursts(rows, context.dataset.rate)
        if not (axes := fixes.find_position_columns(rows)):
            if fixes.list_acceleration_columns(rows):
                rows.statistics.sensor_files.update(rows.file_names)
            return
        _reject_missing_positions(rows, axes)
        if "likelihood" in rows:
            likelihood = rows.get_floats("likelihood")
            rows.reject(likelihood < context.dataset.min_likelihood, LOW_LIKELIHOOD)
        if axes == PLANAR:
            return
        _apply_hemispheres(rows)
        rows.reject((rows.get_floats("lon") == 0) & (rows.get_floats("lat") == 0), ZERO_POSITION)
        lon, lat = np.abs(rows.get_floats("lon")), np.abs(rows.get_floats("lat"))
        is_outside = (lat > 90) | (lon > 360)
        swapped = int((is_outside & (lon <= 90) & (lat <= 360)).sum())
        rows.statistics.counts.update(
            fixes=len(rows), outside=int(is_outside.sum()), swapped=swapped
        )
        if is_outside.any():
            row = int(is_outside.argmax())
            position = f"longitude {rows['lon'][row]}, latitude {rows['lat'][row]}"
            rows.statistics.first_invalid_position = InvalidCell(*rows.locate_row(row), position)
            rows.reject(is_outside, OUT_OF_RANGE)
        if (lon > 180).any():
            rows["lon"] = wrap_degrees(rows.get_floats("lon"))

    def check_statistics(self, context: CleaningContext) -> None:
        """Refuse coordinates that are in incompatible units, or often out of range."""
        scale.resolve_length_unit(context)
        counts, first = context.statistics.counts, context.statistics.first_invalid_position
        invalid, total, sources = (
            counts["outside"],
            counts["fixes"],
            context.metadata.source_columns,
        )
        if not first or invalid <= (0.2 if invalid > 5 else 0.5) * total:
            return
        code, candidates = ErrorCode.INVALID_INPUT, []
        fix = "If they are projected, name them as x and y in `columns`, and set `crs`."
        if counts["swapped"] * 2 > invalid:
            code = ErrorCode.SWAPPED_COORDINATES
            fix = "Longitude and latitude look swapped: exchange them with `columns`."
            if "lon" in sources:
                candidates = [{"lon": sources["lat"][0], "lat": sources["lon"][0]}]
        message = f"{first.description} is out of range, like {invalid:,} of {total:,} fixes. {fix}"
        raise EthomineError(
            message, code, key="columns", file=first.file, line=first.line, candidates=candidates
        )

    def survey_rows(
        self, names: Collection[str], partitions: Iterator[RowSet], context: CleaningContext
    ) -> None:
        """Locate the landmarks, and resolve the scale of each series."""
        dataset, points, scales = context.dataset, [], []
        is_planar = "lon" not in names and "x" in names and "y" in names
        has_points = is_planar and "point" in names
        _check_video_keys(dataset, is_planar=is_planar, has_points=has_points)
        for rows in partitions if has_points or dataset.scale else ():
            scale.convert_lengths(rows, context.metadata)
            points += [landmarks.summarise_points(rows)] if has_points else []
            if dataset.scale:
                landmarks.reject_landmarks(rows, ())  # Points of no animal form no series.
                scales.append(scale.summarise_scales(rows, dataset.scale))
        if points:
            landmarks.locate_landmarks(points, context)
        if scales:
            scale.resolve_scales(scales, context)

    def clean_series(self, rows: RowSet, context: CleaningContext) -> None:
        """Remove false positions and dates, give each row its own time, and reject jumps."""
        axes, metadata = fixes.find_position_columns(rows), context.metadata
        landmarks.reject_landmarks(rows, metadata.landmarks)
        if axes == GEOGRAPHIC:
            false_positions.reject_failed_fixes(rows)
            false_positions.reject_imprecise_locations(rows)
        elif axes == PLANAR:
            if not fixes.may_be_accelerometer(rows):
                false_positions.reject_placeholders(rows)
            scale.convert_lengths(rows, metadata)
            if context.dataset.scale:
                scale.apply_scales(rows, metadata)
        elif names := list(filter(_POSITION_NAME.search, rows.table.column_names)):
            rows.statistics.remarks.append(
                f"No positions were recognised. If they are among {format_name_list(names, 4)}, "
                "name them with `columns: {lon: ..., lat: ...}`."
            )
        if rows.is_dated:
            clock_errors.correct_dates(rows)
        interleaving.check_single_animals(rows, context)
        samples.respace_samples(rows, context)
        if axes:
            samples.merge_samples(rows, axes[0])
        _reject_repeated_times(rows, context)
        if axes and len(rows):
            _reject_jumps(rows, axes, context)
        _hash_series(rows)

    def finalise_table(self, animals: pa.Table, context: CleaningContext) -> pa.Table:
        """Mark series that duplicate another, and refuse a series that mixes several animals."""
        metadata, statistics = context.metadata, context.statistics
        _check_rejected_fraction(
            statistics.counts, pc.sum(animals["rows"]).as_py(), context.dataset
        )
        for file in metadata.files:
            file.row_count += statistics.added_rows[file.name]
        if names := format_name_list(statistics.unreliable_series, 5):
            metadata.remarks.append(
                f"Over a fifth of the fixes of {names} were jumps or conflicted with another fix. "
                "Plot them from rejected.parquet, and leave out a faulty tag with `where`."
            )
        is_dated = pa.types.is_timestamp(animals["start"].type)
        if is_dated and (early := clock_errors.find_rolled_over_animals(animals)):
            metadata.remarks.append(
                f"The tracks of {format_name_list(early, 5)} are dated 1,024 weeks before the "
                "others, as after a GPS week rollover. If so, add 7,168 days to their times."
            )
        base.check_ids_repeat(animals, "fix")
        originals = _find_originals(context.statistics.digests, animals)
        pairs = zip(animals["animal"].to_pylist(), originals, strict=True)
        if duplicates := [f"{animal} is {original}" for animal, original in pairs if original]:
            metadata.remarks.append(
                f"{len(duplicates):,} of {len(animals):,} series repeat another, value for value, "
                f"and are not counted as independent: {format_name_list(duplicates, 3)}."
            )
        return animals.set_column(animals.column_names.index("same_as"), "same_as", [originals])


def _check_rejected_fraction(counts: Counter[str], row_count: int, dataset: Dataset) -> None:
    """Refuse tracks that are possible only without many of their rows. `row_count` are kept."""
    limit, fix = max(MAX_REJECTED_FRACTION * row_count, 5), ""
    if counts["clashes"] > limit:
        cause = f"{counts['clashes']:,} fixes share their animal and time with a distant one"
        code, key, candidates = ErrorCode.OVERLAPPING_RECORDINGS, "from_name", ["{session}"]
    elif counts["tied_times"] > max(row_count, 5):
        raise EthomineError(
            f"{counts['tied_times']:,} rows have the time of the row before but other values, and "
            f"only {row_count:,} would be kept. If the time of day is in another column, join the "
            "two with `columns: {time: [date, seconds]}`. If the files hold several animals or "
            "recordings, name their column with `columns: {animal: ..., session: ...}`.",
            ErrorCode.INCOMPLETE_TIME_COLUMNS,
            key="columns",
        )
    elif counts["jumps"] > max(MAX_REJECTED_FRACTION * (row_count + counts["jumps"]), 10):
        cause = f"{counts['jumps']:,} fixes are jumps at an impossible speed"
        code, key, candidates = ErrorCode.INTERLEAVED_ANIMALS, "columns", []
        fix = " If not, check the unit of the times, and raise `max_speed` or set it to `none`."
        key = "max_speed" if dataset.max_speed else key
    else:
        return
    message = (
        f"{cause}, and {row_count:,} are kept. If the files hold several animals or recordings, "
        'split them with `columns: {animal: ..., session: ...}` or `from_name: "{session}"`.'
    )
    raise EthomineError(message + fix, code, key=key, candidates=candidates)


def _check_video_keys(dataset: Dataset, *, is_planar: bool, has_points: bool) -> None:
    """Refuse `scale` and `landmarks` on tracks that they cannot apply to."""
    if dataset.scale and not is_planar:
        message = "`scale` converts x and y, and these tracks have none. Remove it."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="scale")
    key = "scale" if dataset.scale and dataset.scale.points else "landmarks"
    if (key == "scale" or isinstance(dataset.landmarks, list)) and not has_points:
        message = f"`{key}` names tracked points, and these tracks have none. Name the column "
        message += f"that holds them with `columns: {{point: ...}}`, or remove `{key}`."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key=key)


def _reject_missing_positions(rows: RowSet, axes: tuple[str, str]) -> None:
    """Reject the rows with no position, unless they hold a behaviour or a sensor reading.

    A logger that dives loses its fixes just when the behaviour of interest occurs.
    """
    is_missing = np.logical_or(*(np.isnan(rows.get_floats(name)) for name in axes))
    if is_missing.any() and "point" not in rows:
        is_kept = np.zeros(len(rows), bool)
        for name in filter(_OBSERVATION_NAME.search, rows.table.column_names):
            is_kept |= pc.is_valid(rows[name]).to_numpy(zero_copy_only=False)
        if (is_missing & is_kept).any():
            for name in axes:
                rows[name] = np.where(is_missing, np.nan, rows.get_floats(name))
        is_missing &= ~is_kept
    rows.reject(is_missing, NO_POSITION)


def _apply_hemispheres(rows: RowSet) -> None:
    """Apply the columns N/S and E/W of loggers that write unsigned degrees."""
    for name, negative_code, columns in (("lon", "W", ("e_w", "ew")), ("lat", "S", ("n_s", "ns"))):
        for column in filter(rows.__contains__, columns):
            degrees, is_negative = rows.get_floats(name), match_codes(rows[column], [negative_code])
            rows[name] = np.where(is_negative, -np.abs(degrees), degrees)


def _list_value_columns(rows: RowSet) -> list[str]:
    """List the position columns, or else the sensor columns."""
    floats = [field.name for field in rows.table.schema if field.type == pa.float64()]
    return list(fixes.find_position_columns(rows) or [name for name in floats if name != "time"])


def _reject_repeated_times(rows: RowSet, context: CleaningContext) -> None:
    """Keep the first row of each time, and count the others that conflict with it."""
    if not (is_repeat := find_repeated_rows(rows, [SERIES, "time", "point"])).any():
        return
    axes = fixes.find_position_columns(rows)
    names = [*axes, *fixes.list_acceleration_columns(rows)] if axes else _list_value_columns(rows)
    is_identical = find_repeated_rows(rows, names or fixes.list_reading_columns(rows))
    is_conflict = is_repeat & ~is_identical
    if tie_count := int(is_conflict.sum()):
        rows.statistics.counts["tied_times"] += tie_count
    if axes and "point" not in rows:  # Frame numbers are never coarse, but a clock may be.
        located = np.flatnonzero(fixes.find_rows_with_values(rows, [axes[0]]))
        points, is_tied = fixes.extract_points(rows, located), is_repeat[located]
        steps = fixes.compute_step_lengths(points[~is_tied])
        is_identified = rows.is_dated and context.metadata.has_animal_ids
        tolerance = (10 if is_identified else 1.5) * np.median(steps) if len(steps) else 0
        is_conflict[located[1:]] &= fixes.compute_step_lengths(points) > tolerance
    rows.statistics.counts["clashes"] += int(is_conflict.sum())
    _record_unreliable_series(rows, is_conflict)
    rows.reject(is_repeat, pc.if_else(is_identical, DUPLICATE_FIX, DUPLICATE_TIME))


def _reject_jumps(rows: RowSet, axes: tuple[str, str], context: CleaningContext) -> None:
    max_speed, unit, limit = context.dataset.max_speed, context.metadata.length_unit, None
    if max_speed == "none" or (fixes.may_be_accelerometer(rows) and not max_speed):
        return
    if max_speed:
        limit = max_speed.convert_to_track_units(unit, geographic=axes == GEOGRAPHIC)
    if (is_jump := _find_jump_rows(rows, axes, limit)).any():
        rows.statistics.counts["jumps"] += int(is_jump.sum())
        _record_unreliable_series(rows, is_jump)
        rows.reject(is_jump, JUMP)


def _record_unreliable_series(rows: RowSet, is_rejected: np.ndarray) -> None:
    for span in fixes.iter_flagged_series(rows, is_rejected, MAX_REJECTED_FRACTION):
        if is_rejected[span].sum() > 5:
            rows.statistics.unreliable_series.append(fixes.name_series(rows, span.start))


def _unproject_positions(rows: RowSet, crs: str) -> None:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError:
        message = (
            f"`crs` is {crs!r}, which is not a projection. Set it to a code such as EPSG:32654."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="crs") from None
    rows["lon"], rows["lat"] = transformer.transform(rows.get_floats("x"), rows.get_floats("y"))
    rows["easting"], rows["northing"] = rows["x"], rows["y"]
    rows.drop_columns("x", "y")


def _find_jump_rows(rows: RowSet, axes: tuple[str, str], limit: float | None) -> np.ndarray:
    """Apply `find_jumps` to the positions of each series, or of each of its body points."""
    series, is_jump = rows[SERIES].to_numpy(), np.zeros(len(rows), bool)
    order: slice | np.ndarray = slice(None)
    if "point" in rows:
        series = rank_groups(rows.table, [SERIES, "point"])[0]
        order = np.argsort(series, kind="stable")
    elif rows.table[axes[0]].null_count:
        order = np.flatnonzero(fixes.find_rows_with_values(rows, [axes[0]]))
    arrays = [rows.get_floats(name)[order] for name in ("time", *axes)]
    is_jump[order] = find_jumps(series[order], *arrays, geographic=axes == GEOGRAPHIC, limit=limit)
    return is_jump


def _hash_series(rows: RowSet) -> None:
    """Record a digest of each series whose values are varied enough to identify it."""
    arrays = [rows.get_floats(name) for name in _list_value_columns(rows)]
    starts = np.flatnonzero(~find_repeated_rows(rows, [SERIES]))
    keys = rows.table.select(["session", "animal"]).take(starts).to_pylist()
    for key, start, stop in zip(keys, starts, [*starts[1:], len(rows)], strict=False):
        parts, stride = [array[start:stop] for array in arrays], (stop - start) // 500 + 1
        if any(len(np.unique(part[::stride])) >= _MIN_DISTINCT_VALUES for part in parts):
            digest = hashlib.sha1(usedforsecurity=False)
            for part in parts:
                digest.update(part.data)
            rows.statistics.digests[key["session"], key["animal"]] = [digest.hexdigest()]


def _find_originals(digests: dict[SeriesKey, list[str]], animals: pa.Table) -> list[str]:
    """Return for each series the first other animal with the same `digests`, or ""."""
    first_animals: dict[tuple[str, ...], str] = {}
    originals = []
    for key in zip(animals["session"].to_pylist(), animals["animal"].to_pylist(), strict=True):
        first = first_animals.setdefault(tuple(digests[key]), key[1]) if key in digests else key[1]
        originals.append("" if first == key[1] else first)
    return originals


KIND = TracksKind()
