"""Sequences: strings of symbols that were discretised elsewhere."""

import numpy as np
import pyarrow.compute as pc

from ethomine.cleaning.kinds.base import ANIMAL, SESSION, CleaningContext, ColumnSpec, TableKind
from ethomine.cleaning.rows import RowSet
from ethomine.cleaning.staging.ordering import SERIES, find_repeated_rows
from ethomine.core.errors import ErrorCode

_REQUIRED_ID = ColumnSpec("id", required=True)


class SequencesKind(TableKind):
    """A row is one sequence of symbols, separated by whitespace."""

    columns = {
        "session": SESSION,
        "animal": ANIMAL,
        "sequence": _REQUIRED_ID.add_names("sequence_id seq_id trip trip_id id name"),
        "symbols": _REQUIRED_ID.add_names("states items behaviours behaviors"),
    }
    default_animal = "file"
    tie_breakers = ("sequence",)

    def clean_rows(self, rows: RowSet, context: CleaningContext) -> None:
        """Separate symbols with single spaces."""
        rows["symbols"] = pc.binary_join(pc.utf8_split_whitespace(rows["symbols"]), " ")

    def clean_series(self, rows: RowSet, context: CleaningContext) -> None:
        """Refuse two sequences of one animal with the same name."""
        for row in np.flatnonzero(find_repeated_rows(rows, [SERIES, "sequence"])):
            name, (file, line) = rows["sequence"][row].as_py(), rows.locate_row(row - 1)
            message = f"the sequence {name!r} is also at {file}, line {line:,}. Give each one row "
            message += "and a unique name, or set `ids_within`."
            raise rows.create_error(row, message, ErrorCode.INVALID_INPUT, key="ids_within")


KIND = SequencesKind()
