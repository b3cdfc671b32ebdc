"""A sample of staged rows, and the measures by which a column is found to divide them."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.words import ATTRIBUTE_WORDS, define_words, has_word
from ethomine.cleaning.rows import FILE, LINE, RowSet, rank_groups
from ethomine.readers.tabular.cells import SKIP

MIN_ROWS_PER_GROUP = 2
_ROW_WORDS = define_words(
    "rater observer coder annotator scorer beobachter observateur observador category modifier "
    "modifiers type stream state behaviour behavior activity label habitat zone light night "
    "daynight sensor axis quality valid comment comments note notes source method"
)
"""Words for what one row is or who wrote it, which may alternate within one recording."""


class InferredColumn(NamedTuple):
    """The `sources` of a standard column `name`, with the `reason` as a clause."""

    name: str
    sources: list[str]
    reason: str

    def format_remark(self) -> str:
        """Return the sentence that tells the user of it."""
        if self.sources == [SKIP]:
            return f"No column is read as the {self.name}, since {self.reason}."
        return (
            f"{' with '.join(self.sources)} is read as the {self.name}, since {self.reason}. If "
            f"that is wrong, set `columns: {{{self.name}: {SKIP}}}`."
        )


class GroupingSample:
    """Staged `rows` in order of file and line. `is_complete` is whether they are all the rows.

    `carried_columns` are the non-standard columns that every file has.
    """

    def __init__(self, rows: RowSet, carried_columns: Collection[str], is_complete: bool) -> None:
        order = np.lexsort([rows[LINE].to_numpy(), rows[FILE].to_numpy()])
        self.rows = RowSet(rows.table.take(order), rows.file_names)
        self.carried_columns, self.is_complete = carried_columns, is_complete
        self.times, self.files = self.rows.get_floats("time"), self.rows[FILE].to_numpy()

    def encode_groups(self, *names: str) -> np.ndarray:
        """Return a code from 0 for each row's values in those of the columns `names` that exist."""
        return rank_groups(self.rows.table, [name for name in names if name in self.rows])[0]

    def select_largest_session(self) -> GroupingSample:
        """Return the sample of the session that has the most rows."""
        sessions = self.encode_groups("session")
        if not sessions.any():
            return self
        table = self.rows.table.filter(sessions == np.bincount(sessions).argmax())
        rows = RowSet(table, self.rows.file_names)
        return GroupingSample(rows, self.carried_columns, self.is_complete)

    def is_text(self, name: str) -> bool:
        """Return whether the column `name` holds text."""
        return not values.is_numeric(self.rows.table[name])

    @cached_property
    def candidates(self) -> dict[str, np.ndarray]:
        """The `encode_candidates` of the columns whose names do not say what else they hold."""
        names = self.carried_columns
        return self.encode_candidates(
            n for n in names if not has_word(n, ATTRIBUTE_WORDS | _ROW_WORDS)
        )

    def encode_candidates(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        """Return the codes of the columns `names` of text or integers with few, repeated values."""
        candidates = {}
        for name in names:
            column = self.rows.table[name]
            is_discrete = self.is_text(name) or pa.types.is_integer(column.type)
            is_filled = column.null_count * 20 <= len(column)
            if is_discrete and is_filled:
                codes = self.encode_groups(name)
                if codes.max() > 0 and np.median(np.bincount(codes)) >= MIN_ROWS_PER_GROUP:
                    candidates[name] = codes
        return candidates

    def is_in_blocks(self, codes: np.ndarray) -> bool:
        """Return whether the rows with each of `codes` follow one another in each file."""
        keys = self.files.astype(np.int64) * (codes.max() + 1) + codes
        return np.count_nonzero(np.diff(keys)) + 1 == len(pd.unique(keys))

    def explains_restarts(self, codes: np.ndarray) -> bool:
        """Return whether the clock steps back between the blocks of `codes`, and rarely in one."""
        steps, is_boundary = np.diff(self.times), np.diff(codes) != 0
        inner_steps = steps[~is_boundary & (np.diff(self.files) == 0)]
        direction = -1 if (inner_steps < 0).sum() > (inner_steps > 0).sum() else 1
        restart_count = (direction * steps[is_boundary] < 0).sum()
        is_explained = restart_count >= max(1, 4 * (direction * inner_steps < 0).sum())
        return bool(is_explained) and self.is_in_blocks(codes)

    def measure_spans(self, codes: np.ndarray) -> pd.DataFrame:
        """Return the ``min`` and ``max`` time of each of `codes`, in order of time."""
        return pd.Series(self.times).groupby(codes).agg(["min", "max"]).sort_values("min")

    def has_overlapping_spans(self, codes: np.ndarray) -> bool:
        """Return whether at least half of the groups `codes` start before an earlier one ends."""
        spans = self.measure_spans(codes)
        overlaps = (spans["min"] < spans["max"].cummax().shift())[1:]
        return len(overlaps) > 0 and overlaps.mean() >= 0.5

    def stack_floats(self, names: Sequence[str]) -> np.ndarray:
        """Return the columns `names` as a matrix, with 0 for a missing value."""
        return np.nan_to_num(np.column_stack([self.rows.get_floats(name) for name in names]))


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Return whether each of the codes `inner` occurs with only one of the codes `outer`."""
    examples = np.zeros(inner.max() + 1, outer.dtype)
    examples[inner] = outer
    return bool((examples[inner] == outer).all())
