"""A text table of contests with the columns `winner` and `loser`, as EloRating reads it.

Each row becomes an event ``win``. `contest` keeps the order of the lines, which also stands in for
the time in a file that has none. Rows with a `count` and no time are totals, and have no order.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, normalise_name
from ethomine.readers.tabular.delimited import read_delimited

_RENAMED = {"winner": "animal", "loser": "partner"} | dict.fromkeys(
    ["behaviour", "behavior"], "contest_type"
)
_ROLE_COLUMNS = {"animal", "actor", "initiator", "subject", "partner", "recipient", "receiver"}
_TIME_COLUMN = re.compile("time|date|^start|^onset|^seconds?$|^frame")


def is_contest_list(source: InputSource) -> bool:
    """Test if the header has `winner` and `loser`, and nothing else names the two animals."""
    settings = source.settings
    if getattr(settings, "kind", "events") != "events" or settings.header:
        return False
    names = set(map(normalise_name, re.split(r"[,;|\s]", "".join(source.head_lines[:1]))))
    is_mapped = not {"animal", "partner", "behaviour"}.isdisjoint(settings.columns)
    return names >= {"winner", "loser"} and names.isdisjoint(_ROLE_COLUMNS) and not is_mapped


def read_contest_list(source: InputSource) -> Iterator[RawBatch]:
    """Yield the rows under the standard names of events."""
    for batch in read_delimited(source):
        keys = list(map(normalise_name, batch.table.column_names))
        names = map(_RENAMED.get, keys, batch.table.column_names, strict=True)
        table, lines = batch.table.rename_columns(list(names)), pa.array(batch.lines).cast("string")
        added = {"behaviour": pa.repeat("win", len(table))}
        is_timed = "time" in source.settings.columns or any(map(_TIME_COLUMN.search, keys))
        if not is_timed:
            added["seconds"] = pa.repeat("0", len(table)) if "count" in keys else lines
        if "contest" not in keys and (is_timed or "count" not in keys):
            added["contest"] = lines
        for name, column in added.items():
            table = table.append_column(name, column)
        yield replace(batch, table=table)


FORMAT = FileFormat("contests", is_contest_list, read_contest_list, kind="events", rank=55)
