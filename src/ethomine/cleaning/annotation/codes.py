"""Parse observers' codes: cells with several behaviours, modifiers and markers."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.annotation.observation_periods import END, EVENT, START, UNOBSERVED
from ethomine.cleaning.columns import values
from ethomine.cleaning.rows import RowSet, rank_groups
from ethomine.config.dataset import Dataset
from ethomine.core.errors import ErrorCode

MAX_CODES_PER_CELL = 50
DEFAULT_MARKERS = ("Start", "End")
MARKER_SYNONYMS = ("Begin", "Stop")
"""Accepted only in a `marker` column."""
_MODIFIER_NAME = re.compile(r"modifiers?(_\d+)?")


def match_codes(column: pa.Array, codes: Sequence[str]) -> np.ndarray:
    """Return which cells of `column` equal one of `codes`, ignoring case."""
    value_set = pa.array([code.strip().lower() for code in codes], pa.string())
    return np.asarray(pc.is_in(pc.utf8_lower(values.to_text(column)), value_set))


def classify_rows(rows: RowSet, dataset: Dataset) -> np.ndarray:
    """Return each row's role: `EVENT`, `START`, `END` or `UNOBSERVED`."""
    roles = np.where(match_codes(rows["behaviour"], dataset.unobserved), UNOBSERVED, EVENT)
    if dataset.markers != "none":
        markers = dataset.markers or DEFAULT_MARKERS
        for role, code, synonym in zip((START, END), markers, MARKER_SYNONYMS, strict=True):
            roles[match_codes(rows["behaviour"], [code])] = role
            if "marker" in rows:
                roles[match_codes(rows["marker"], [code, synonym])] = role
    return roles


def split_cells(column: pa.Array, separators: Sequence[str], unsplit: Sequence[str]) -> pa.Array:
    """List each cell's distinct codes. Parentheses and the cells in `unsplit` are not split.

    >>> split_cells(pa.array(["Bite, Chase,Bite", "Rest (sit, lie)", None]), [","], []).to_pylist()
    [['Bite', 'Chase'], ['Rest (sit, lie)'], [None]]
    """
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, separators))})(?![^()]{{0,200}}\))")
    exempt = {code.lower() for code in unsplit}

    def split_cell(cell: str) -> list[str | None]:
        parts = pattern.split(cell) if separators and cell.lower() not in exempt else [cell]
        return [*dict.fromkeys(filter(None, map(str.strip, parts)))] or [None]

    encoded = column.fill_null("").dictionary_encode()
    lists = pa.array(map(split_cell, encoded.dictionary.to_pylist()), pa.list_(pa.string()))
    return lists.take(encoded.indices)


def substitute_modifiers(rows: RowSet, lists: pa.ListArray, codes: Sequence[str]) -> pa.ListArray:
    """Replace the behaviours `codes` in `lists` with their row's modifiers, other than `None`."""
    names = list(filter(_MODIFIER_NAME.fullmatch, rows.table.column_names))
    if not names or not (is_selected := match_codes(rows["behaviour"], codes)).any():
        return lists
    cells = [values.to_text(rows[name]).fill_null("") for name in names]
    text = pc.replace_substring_regex(pc.binary_join_element_wise(*cells, ","), "[|,]", ",,")
    text = pc.replace_substring_regex(text, r"(^|,)\s*None\s*(,|$)", ",")
    has_modifier = np.asarray(pc.match_substring_regex(text, r"[^,\s]"))
    return pc.if_else(is_selected & has_modifier, split_cells(text, [","], []), lists)


def explode_column(rows: RowSet, name: str, lists: pa.ListArray) -> int:
    """Make a row for each item of `lists`, in order. Return how many cells had several items.

    The item goes in the column `name`, and its index in the cell in ``_name``.
    """
    sizes = pc.list_value_length(lists).to_numpy()
    if sizes.max(initial=0) > MAX_CODES_PER_CELL:
        message = f"the {name} cell lists over {MAX_CODES_PER_CELL} behaviours. Check `columns`, "
        message += "or set `split_at: []` if it is one behaviour."
        raise rows.create_error(sizes.argmax(), message, ErrorCode.LIMIT_EXCEEDED, key="split_at")
    parents = pc.list_parent_indices(lists).to_numpy()
    if split_count := int((sizes > 1).sum()):
        rows.table = rows.table.take(parents)
    rows[name] = pc.list_flatten(lists)
    rows[f"_{name}"] = (np.arange(len(parents)) - (sizes.cumsum() - sizes)[parents]).astype(np.int8)
    return split_count


def implode_column(rows: RowSet, name: str, keys: Sequence[str]) -> None:
    """Invert `explode_column`: merge the rows with equal `keys`, with a list in column `name`."""
    _, first_rows, groups = np.unique(rank_groups(rows.table, keys)[0], True, True)
    items = pa.table({"row": first_rows[groups], name: rows[name]}).drop_null()
    items = items.take(np.sort(np.unique(rank_groups(items, ["row", name])[0], True)[1]))
    items, first_rows = items.sort_by("row"), np.sort(first_rows)
    offsets = np.append(np.searchsorted(items["row"].to_numpy(), first_rows), len(items))
    rows.table, is_empty = rows.table.take(first_rows), pa.array(np.diff(offsets) == 0)
    rows[name] = pa.ListArray.from_arrays(
        np.int32(offsets), items[name].combine_chunks(), mask=is_empty
    )
