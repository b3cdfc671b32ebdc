"""Fill the cells that a data sheet leaves blank because they repeat the cell above."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns.detection import ColumnLayout
from ethomine.cleaning.rows import decode_column

MIN_BLANK_FRACTION = 0.6


def _is_written_once(column: pa.ChunkedArray, needs_unique: bool, may_repeat: bool) -> bool:
    """Return whether `column` is mostly blank, with a value only at the top of each block."""
    if column.null_count < max(MIN_BLANK_FRACTION * len(column), 4) or not column[0].is_valid:
        return False
    cells = decode_column(column).drop_null()
    if needs_unique:
        return len(cells.unique()) == len(cells) > 1
    is_filled = np.asarray(column.is_valid())
    is_sparse = int((is_filled[1:] & is_filled[:-1]).sum()) * 5 <= len(cells)
    return is_sparse and (may_repeat or not pc.equal(cells[1:], cells[:-1]).true_count)


class DittoFiller:
    """Fills the animal, session and date columns of one file, whose first batch is `table`.

    If a blank animal `means_group`, that column is filled only if it names each animal once.
    """

    def __init__(self, table: pa.Table, layout: ColumnLayout, means_group: bool) -> None:
        sources, dates = layout.sources, layout.sources.get("time", ())[:-1]
        animals = sources.get("animal", ())
        self.columns = [
            name
            for name in dict.fromkeys([*animals, *sources.get("session", ()), *dates])
            if _is_written_once(table[name], means_group and name in animals, name in dates)
        ]
        self._last_values: dict[str, pa.Scalar] = {}

    def fill_blanks(self, table: pa.Table) -> pa.Table:
        """Return the next batch of the file, with each blank in `columns` filled from above."""
        for name in self.columns:
            column = pc.fill_null_forward(decode_column(table[name]))
            if name in self._last_values:
                column = column.fill_null(self._last_values[name])
            self._last_values[name] = column[-1]
            table = table.set_column(table.column_names.index(name), name, column)
        return table
