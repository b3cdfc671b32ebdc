"""Split cells that name several actors or partners, so that no list becomes a new animal."""

import re

import pyarrow as pa

from ethomine.cleaning.annotation.codes import explode_column
from ethomine.cleaning.columns import values
from ethomine.cleaning.rows import RowSet
from ethomine.config.dataset import Dataset

_LIST_SEPARATOR = re.compile(r"\s*[,;]\s*")
_CONJUNCTION = re.compile(r"\s*[,;&+|]\s*|\s+and\s+")
_ANY_SEPARATOR = re.compile(r"\s+and\s+|[\s,;&+|/]+")


def split_animal_lists(rows: RowSet, dataset: Dataset) -> None:
    """Make a row for each id in a cell of `animal` or `partner`.

    A cell is a list if all its parts occur as ids of their own. For a partner that never acts, a
    comma or semicolon suffices. The values that the study recodes are not split.
    """
    names = [name for name in ("animal", "partner") if name in rows]
    if not dataset.split_at:
        return
    cells = {name: values.encode_text(rows[name]) for name in names}
    distinct = {name: column.dictionary.to_pylist() for name, column in cells.items()}
    ids = {cell for column in distinct.values() for cell in column}
    recoded = {old for mapping in dataset.recode.values() for old in mapping}
    actors = set(distinct.get("animal", ()))

    def split_cell(cell: str | None, name: str) -> list[str | None]:
        if cell is None or cell in recoded:
            return [cell]
        is_partner_only = name == "partner" and cell not in actors
        for pattern in (_CONJUNCTION, _ANY_SEPARATOR)[: 1 + is_partner_only]:
            if ids.issuperset(parts := list(filter(None, pattern.split(cell)))) and parts[1:]:
                return [*dict.fromkeys(parts)]
        parts = _LIST_SEPARATOR.split(cell) if is_partner_only else []
        return [*dict.fromkeys(filter(None, parts))] or [cell]

    for name in names:
        lists = [split_cell(cell, name) for cell in distinct[name]]
        if any(len(parts) > 1 for parts in lists):
            indices = values.encode_text(rows[name]).indices.fill_null(len(lists))
            column = pa.array([*lists, [None]], pa.list_(pa.string())).take(indices)
            rows.statistics.counts["several_animals"] += explode_column(rows, name, column)
            rows.drop_columns(f"_{name}")
