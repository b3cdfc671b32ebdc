"""Sort a partition, and use the row order to resolve clock changes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns.standardise import FOLD_OFFSET
from ethomine.cleaning.rows import FILE, LINE, ArrowColumn, RowSet, combine_chunks, rank_groups

FOLDED_TIME = "the local time came twice as clocks went back, and the row order does not say which"
TOTALS = "is a row of totals"
SERIES = "_series"
"""The index of each row's series in its partition. A series is one animal in one session."""
_TOTALS_LABEL = r"(?i)(^|/)((grand |sub ?)?totals?|sum|mean|average):?$"


def resolve_repeated_times(rows: RowSet) -> None:
    """Resolve local times that a clock change repeats: those after the step back are the later."""
    if FOLD_OFFSET not in rows:
        return
    indices, keys = np.flatnonzero(rows[FOLD_OFFSET].is_valid()), ["session", "animal", FILE]
    repeated = rows.table.select([*keys, LINE, "time", FOLD_OFFSET]).take(indices).to_pandas()
    repeated["row"], repeated["month"] = indices, repeated["time"].dt.round("30D")
    offsets, is_ambiguous = np.zeros(len(rows), np.int64), np.zeros(len(rows), bool)
    for _, fold in repeated.sort_values(LINE).groupby([*keys, "month"]):
        steps = np.diff(fold["time"].to_numpy("datetime64[us]").view(np.int64))
        # Hourly fixes show the same time twice.
        if len(reversals := np.flatnonzero(steps <= 0 if len(fold) == 2 else steps < 0)) == 1:
            second_pass = fold.iloc[reversals[0] + 1 :]
            offsets[second_pass["row"]] = second_pass[FOLD_OFFSET]
        else:
            is_ambiguous[fold["row"]] = True
    shift = pa.array(offsets, pa.duration("us"))
    rows["time"] = pc.add(rows["time"], shift)
    if "end" in rows and rows.table["end"].type == rows.table["time"].type:
        is_early = pc.less(rows["end"], rows["time"])
        rows["end"] = pc.if_else(is_early, pc.add(rows["end"], shift), rows["end"])
    rows.drop_columns(FOLD_OFFSET)
    rows.reject(is_ambiguous, FOLDED_TIME)


def sort_rows(rows: RowSet, tie_breakers: Sequence[str]) -> None:
    """Sort by session, animal, time, `tie_breakers`, file and line; and add `SERIES`."""
    rows[SERIES] = rank_groups(rows.table, ["session", "animal"])[0]
    keys = [rows[SERIES].to_numpy()]
    if "time" in rows:
        keys.append((rows["time"].cast(pa.int64()) if rows.is_dated else rows["time"]).to_numpy())
    keys += [rank_groups(rows.table, [name])[0] for name in tie_breakers if name in rows]
    keys += [rows[FILE].to_numpy(), rows[LINE].to_numpy()]
    if not _is_sorted(keys):
        order = np.argsort(keys[0], kind="stable")
        if not _is_sorted([key[order] for key in keys]):
            order = np.lexsort(keys[::-1])
        rows.table = rows.table.take(order)


def _is_sorted(keys: Sequence[np.ndarray]) -> bool:
    is_tied = np.ones(max(len(keys[0]) - 1, 0), bool)
    for key in keys:
        if (is_tied & (key[1:] < key[:-1])).any():
            return False
        is_tied &= key[1:] == key[:-1]
        if not is_tied.any():
            break
    return True


def find_repeated_rows(rows: RowSet, names: Sequence[str]) -> np.ndarray:
    """Return which `rows` equal the previous row in those of the columns `names` that exist."""
    is_repeat = np.arange(len(rows)) > 0
    for name in names:
        if name in rows and is_repeat.any():
            is_repeat[1:] &= compare_neighbours(rows.table[name])
    return is_repeat


def compare_neighbours(column: ArrowColumn) -> np.ndarray:
    """Return whether each value but the first equals the previous one. Nulls are equal."""
    array = combine_chunks(column)
    array = array.indices if pa.types.is_dictionary(array.type) else array
    is_equal = pc.equal(array[:-1], array[1:])
    if array.null_count:
        is_equal = pc.coalesce(is_equal, pc.and_(array[:-1].is_null(), array[1:].is_null()))
    return is_equal.to_numpy(zero_copy_only=False)


def reject_totals(rows: RowSet) -> None:
    """Reject a spreadsheet's row of totals or means, which would be an animal with one row."""
    is_first = ~find_repeated_rows(rows, [SERIES])
    animals = rows.table["animal"].take(np.flatnonzero(is_first)).cast(pa.string())
    if (has_label := np.asarray(pc.match_substring_regex(animals, _TOTALS_LABEL))).any():
        is_total = has_label[np.cumsum(is_first) - 1]
        lines = rows.table.select([SERIES, FILE, LINE]).filter(is_total).to_pandas()
        is_total[is_total] = lines.groupby([SERIES, FILE])[LINE].transform("nunique") == 1
        rows.reject(is_total, TOTALS)
