"""Count once the rows of an export that is present twice, in two files or in one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.rows import FILE, LINE, RowSet, rank_groups
from ethomine.cleaning.staging.ordering import SERIES, compare_neighbours, find_repeated_rows
from ethomine.core.errors import ErrorCode

OVERLAP = "repeats a row of another file"
PASTED_COPY = "repeats a row of an earlier export in the same file"
MIN_COPIED_TIMES = 3
"""Successive rows that repeat earlier ones are a pasted copy if they have this many times."""
_MAX_COPY_OFFSETS = 20


def _index_exports(rows: RowSet, header_lines: Sequence[Sequence[int]]) -> np.ndarray:
    """Return the index of each row's export: a file, or its part between two `header_lines`."""
    files = rows[FILE].to_numpy()
    if not any(header_lines):
        return files
    starts = [
        (file << 40) + line for file, lines in enumerate(header_lines) for line in (0, *lines)
    ]
    return np.searchsorted(starts, (files.astype(np.int64) << 40) + rows[LINE].to_numpy(), "right")


def reject_overlaps(
    rows: RowSet,
    identity: Sequence[str],
    incidental: Sequence[str],
    header_lines: Sequence[Sequence[int]],
) -> None:
    """Reject rows that an earlier export also holds. Duplicates inside one export are kept.

    Rows are duplicates if they are equal in the columns `identity` or, if that is empty, in all.
    They may differ in `incidental` columns if they have an animal id, and a date or a session.
    `header_lines` has, for each file, the lines at which a further export starts.
    """
    if len(rows.file_names) < 2 and not any(header_lines):
        return
    is_tied = find_repeated_rows(rows, [SERIES, "time", "sequence"])
    exports = _index_exports(rows, header_lines)
    if not (crosses_files := is_tied[1:] & (exports[1:] != exports[:-1])).any():
        return
    groups = np.cumsum(~is_tied)
    indices = np.flatnonzero(np.isin(groups, groups[1:][crosses_files]))
    tied = RowSet(rows.table.take(indices), rows.file_names)
    names = [name for name in tied.table.column_names if name not in (FILE, LINE)]
    names = [SERIES, "time", *identity] if identity else names
    is_duplicate = _find_duplicates(tied.table, names, exports[indices])
    if incidental:
        is_similar = _find_duplicates(
            tied.table, [name for name in names if name not in incidental], exports[indices]
        )
        has_session, has_id = (np.asarray(pc.not_equal(tied[k], "")) for k in ("session", "animal"))
        is_certain = has_id & (has_session | tied.is_dated)
        if is_similar[~is_certain].sum() > is_duplicate[~is_certain].sum():
            is_pair = np.diff(groups[indices]) == 0
            names = [
                name for name in incidental if (is_pair & ~compare_neighbours(tied[name])).any()
            ]
            message = (
                f"another file has this row too, except for {', '.join(names)}. If downloads "
                f"overlap, set `columns: {{{', '.join(f'{name}: _' for name in names)}}}`. If each "
                'file is a separate recording, set `from_name: "{session}"`.'
            )
            row = np.argmax(is_similar & ~is_duplicate & ~is_certain)
            code = ErrorCode.OVERLAPPING_RECORDINGS
            raise tied.create_error(row, message, code, key="from_name", candidates=["{session}"])
        is_duplicate = np.where(is_certain, is_similar, is_duplicate)
    is_rejected = np.zeros(len(rows), bool)
    is_rejected[indices] = is_duplicate
    first_files = pd.Series(tied[FILE]).groupby(groups[indices]).transform("min").to_numpy()
    is_pasted = np.zeros(len(rows), bool)
    is_pasted[indices] = first_files == tied[FILE].to_numpy()
    rows.reject(is_rejected, pc.if_else(is_pasted, PASTED_COPY, OVERLAP))


def check_pasted_recordings(rows: RowSet, header_lines: Sequence[Sequence[int]]) -> None:
    """Refuse undated exports in one file that cover the same times of a session with other rows."""
    if not any(header_lines) or "time" not in rows or rows.is_dated:
        return
    table = rows.table.select(["session", FILE, LINE, "time"]).to_pandas()
    table["export"] = _index_exports(rows, header_lines)
    groups = table.groupby(["session", FILE, "export"], observed=True)
    spans = groups["time"].agg(["min", "max"]).assign(row=groups[LINE].idxmin()).sort_values("min")
    previous_ends = spans["max"].groupby(level=["session", FILE], observed=True).shift()
    for row in spans["row"][spans["min"] < previous_ends][:1]:
        message = (
            "the exports above and below a repeated header cover the same times, with no dates. If "
            'each is a recording, save it as a file and set `from_name: "{session}"`. If they '
            "share one clock, delete the repeated header."
        )
        raise rows.create_error(row, message, ErrorCode.INVALID_INPUT, key="from_name")


def _find_duplicates(table: pa.Table, names: Sequence[str], exports: np.ndarray) -> np.ndarray:
    """Mark an export's nth row with some values of `names`, if an earlier one has n such rows."""
    rows = pd.DataFrame({"group": rank_groups(table, names)[0], "export": exports})
    rows["occurrence"] = rows.groupby(["group", "export"]).cumcount()
    return rows.duplicated(["group", "occurrence"]).to_numpy()


def reject_pasted_copies(rows: RowSet, identity: Sequence[str]) -> None:
    """Reject runs of lines that repeat earlier lines of their file, in the same order.

    Real repeats are next to each other, so a run of them has one time.
    """
    if "time" not in rows:
        return
    is_tied = find_repeated_rows(rows, [SERIES, "time", "point", FILE])
    if is_tied.sum() < MIN_COPIED_TIMES:
        return
    line_steps = np.diff(rows[LINE].to_numpy())
    steps_back = (line_steps < 0) & ~is_tied[1:] & compare_neighbours(rows[SERIES])
    if not (steps_back.any() and (is_tied[1:] & (line_steps >= MIN_COPIED_TIMES)).any()):
        return
    names = [SERIES, "time", *identity] if identity else [SERIES, *rows.public_columns]
    table = rows.table.select([FILE, LINE, "time"]).to_pandas()
    table["key"] = rank_groups(rows.table, [FILE, *names])[0]
    table = table.sort_values([FILE, LINE])
    offsets = table[LINE] - table.groupby("key")[LINE].transform("first")
    counts = offsets[offsets >= MIN_COPIED_TIMES].value_counts()
    codes, is_rejected = table["key"] * 2**36 + table[LINE], np.zeros(len(rows), bool)
    for offset in counts.index[counts >= MIN_COPIED_TIMES][:_MAX_COPY_OFFSETS]:
        is_copy = (codes - offset).isin(codes)
        times = table["time"][is_copy].groupby((~is_copy).cumsum()[is_copy]).transform("nunique")
        is_rejected[times.index[times >= MIN_COPIED_TIMES]] = True
    rows.reject(is_rejected, PASTED_COPY)
