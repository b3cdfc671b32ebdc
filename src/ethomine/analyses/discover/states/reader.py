"""Read the fixes that the windows of a batch need, by animal or by range of time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from ethomine.analyses.discover.states.signals import average_signals, compute_margin
from ethomine.analyses.discover.windows.series import ColumnArrays, SeriesKey, select_rows
from ethomine.analyses.discover.windows.window_config import POSITION_COLUMNS, WindowingConfig
from ethomine.core.times import to_seconds
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable

MAX_READ_ROWS = 1_000_000

type SeriesWindows = tuple[SeriesKey, ColumnArrays]
type WindowGroup = tuple[str, dict[str, ColumnArrays]]
"""A session, and the windows of those of its animals that are resampled together."""


class TrackWindowReader:
    """Describes windows from `table`. `record_counts` has its rows by session and animal."""

    def __init__(self, table: CleanTable, config: WindowingConfig, record_counts: pd.Series):
        assert config.signals
        self.table, self.config, self.has_neighbours = table, config, config.signals.has_neighbours
        axes = [name for name in ("point", *POSITION_COLUMNS) if name in table]
        self.columns = [*SERIES_KEYS, "time", *axes, *config.sensors]
        self.series_rows = record_counts.to_dict()
        self.session_rows = record_counts.groupby("session").sum().to_dict()

    def iter_features(self, series: Iterable[SeriesWindows]) -> Iterator[SeriesWindows]:
        """Yield every series in order, with its recorded windows and their features.

        A long series without neighbours comes in several consecutive parts.
        """
        pending, pending_rows = list[WindowGroup](), 0
        for _, members in groupby(series, self._get_group_key):
            keys, windows = zip(*members, strict=True)
            group = keys[0]["session"], dict(zip((k["animal"] for k in keys), windows, strict=True))
            row_count = self._count_rows(group)
            if pending_rows + row_count > MAX_READ_ROWS:
                yield from self._describe_small_groups(pending)
                pending, pending_rows = [], 0
            if row_count > MAX_READ_ROWS:
                yield from _join_blocks(group, self._iter_time_ranges(group, row_count))
            else:
                pending.append(group)
                pending_rows += row_count
        yield from self._describe_small_groups(pending)

    def _get_group_key(self, series: SeriesWindows) -> tuple[str, str]:
        return series[0]["session"], "" if self.has_neighbours else series[0]["animal"]

    def _count_rows(self, group: WindowGroup) -> int:
        session, (animal, *_) = group
        return (
            self.session_rows[session] if self.has_neighbours else self.series_rows[session, animal]
        )

    def _read_fixes(self, groups: list[WindowGroup], **bounds: float) -> pd.DataFrame:
        animals = None if self.has_neighbours else {name for _, group in groups for name in group}
        sessions = {session for session, _ in groups}
        fixes = self.table.read(self.columns, sessions=sessions, animals=animals, **bounds)
        return fixes.assign(time=to_seconds(fixes["time"]))

    def _describe_small_groups(self, groups: list[WindowGroup]) -> Iterator[SeriesWindows]:
        if not groups:
            return
        fixes = self._read_fixes(groups)
        indices = fixes.groupby("session" if self.has_neighbours else list(SERIES_KEYS)).indices
        for session, windows in groups:
            rows = indices[session if self.has_neighbours else (session, *windows)]
            blocks = average_signals(fixes.iloc[rows[0] : rows[-1] + 1], windows, self.config)
            yield from _join_blocks((session, windows), blocks)

    def _iter_time_ranges(
        self, group: WindowGroup, row_count: int
    ) -> Iterator[tuple[str, ColumnArrays]]:
        times = np.concatenate([rows["time"] for rows in group[1].values()])
        edges = np.quantile(times, np.arange(0, 1, MAX_READ_ROWS / row_count), method="lower")
        margin = compute_margin(self.config)
        for start, end in zip(edges, [*edges[1:], times.max() + margin], strict=True):
            windows = {
                animal: select_rows(rows, slice(*np.searchsorted(rows["time"], [start, end])))
                for animal, rows in group[1].items()
            }
            if windows := {animal: rows for animal, rows in windows.items() if len(rows["time"])}:
                fixes = self._read_fixes([group], start=start - margin, end=end + margin)
                yield from average_signals(fixes, windows, self.config)


def _join_blocks(
    group: WindowGroup, blocks: Iterable[tuple[str, ColumnArrays]]
) -> Iterator[SeriesWindows]:
    session, windows_by_animal = group
    by_animal = defaultdict[str, list[dict]](list)
    for animal, block in blocks:
        if len(windows_by_animal) == 1 and animal in by_animal:
            yield {"session": session, "animal": animal}, by_animal.pop(animal)[0]
        by_animal[animal].append(dict(block))
    for animal, windows in windows_by_animal.items():
        parts = by_animal.pop(animal, [select_rows(windows, slice(0))])
        columns = {name: np.concatenate([p.pop(name) for p in parts]) for name in list(parts[0])}
        yield {"session": session, "animal": animal}, columns
