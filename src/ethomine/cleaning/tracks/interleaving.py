"""Refuse a series that alternates between distant tracks, though no column separates them.

Where a column does separate them, `cleaning.grouping` has already made it the animal or session.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.rows import FILE, RowSet
from ethomine.cleaning.staging.ordering import SERIES, find_repeated_rows
from ethomine.cleaning.tracks import fixes
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats

MIN_ROWS, WINDOW_ROWS, MAX_TESTED_SERIES = 12, 2000, 30
MIN_FILE_CHANGES = 0.1
"""The files of a series are compared if more than this fraction of its rows change file."""
MAX_STEP_RATIO, STEP_QUANTILE = 0.25, 0.75
"""Files hold separate tracks if the steps within them are this fraction of all the steps."""
MAX_RETURN_RATIO, RETURN_LAGS = 0.1, (2, 3, 4)
"""A series with no id alternates if it returns this closely to its position some fixes before."""
COMMUTING_INTERVAL = 3 * 3600
"""One animal can alternate between places, such as roost and field, at intervals above this."""


def check_single_animals(rows: RowSet, context: CleaningContext) -> None:
    """Test the series of positions that alternate between files, or that have no animal id."""
    if "point" in rows or fixes.may_be_accelerometer(rows) or context.dataset.max_speed == "none":
        return
    spans = fixes.iter_flagged_series(rows, ~find_repeated_rows(rows, [FILE]), MIN_FILE_CHANGES)
    for window, points in _iter_windows(rows, spans):
        _check_files(window, points)
    if not context.metadata.has_animal_ids:
        spans = fixes.iter_flagged_series(rows, ~find_repeated_rows(rows, [SERIES]))
        for window, points in _iter_windows(rows, spans):
            _check_returns(window, points)


def _iter_windows(rows: RowSet, spans: Iterable[slice]) -> Iterator[tuple[RowSet, Floats]]:
    """Yield the middle fixes of some of the series `spans`, with their positions."""
    axes, spans = fixes.find_position_columns(rows), list(spans)
    for span in spans[:: len(spans) // MAX_TESTED_SERIES + 1] if axes else ():
        first = max(span.start, (span.start + span.stop - WINDOW_ROWS) // 2)
        table = rows.table[first : min(span.stop, first + WINDOW_ROWS)]
        if axes and table[axes[0]].null_count:
            table = table.filter(table[axes[0]].is_valid())
        if len(window := RowSet(table, rows.file_names)) >= MIN_ROWS:
            yield window, fixes.extract_points(window, np.arange(len(window)))


def _check_files(rows: RowSet, points: Floats) -> None:
    files = rows[FILE].to_numpy()
    order = np.argsort(files, kind="stable")
    within = fixes.compute_step_lengths(points[order])[np.diff(files[order]) == 0]
    limit = MAX_STEP_RATIO * np.quantile(fixes.compute_step_lengths(points), STEP_QUANTILE)
    if len(within) * 2 > len(rows) and np.quantile(within, STEP_QUANTILE) < limit:
        first, second, *_ = (rows.file_names[index] for index in np.unique(files))
        message = (
            f"the rows of {fixes.name_series(rows, 0)!r} here and in {second} cover the same time "
            'at distant positions, so they are several animals or recordings. Set `from_name: "'
            '{session}"`, and add `ids_within: session` if each file has other animals.'
        )
        code = ErrorCode.OVERLAPPING_RECORDINGS
        raise EthomineError(message, code, key="from_name", file=first, candidates=["{session}"])


def _check_returns(rows: RowSet, points: Floats) -> None:
    if np.median(np.diff(rows.get_floats("time"))) > COMMUTING_INTERVAL:
        return
    shortest = min(np.median(fixes.compute_step_lengths(points, lag)) for lag in RETURN_LAGS)
    typical = np.median(fixes.compute_step_lengths(points))
    if 1e-6 * typical < shortest < MAX_RETURN_RATIO * typical:
        message = (
            "the rows alternate between distant tracks, so they seem to be several animals, and no "
            "column says which. Add one, or name it with `columns: {animal: ...}`. If they are one "
            "animal, set `max_speed: none`."
        )
        raise rows.create_error(0, message, ErrorCode.INTERLEAVED_ANIMALS, key="columns")
