"""Convert events, detections and symbol sequences to steps: one a bout, or of a fixed duration."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.discretisation.grouping import SequenceGrouping
from ethomine.analyses.contrast.discretisation.steps import StepBatch
from ethomine.analyses.contrast.mining.corpus import validate_symbol_count
from ethomine.analyses.contrast.schemas import PAUSE_SYMBOL
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, expand_ranges
from ethomine.core.times import to_seconds
from ethomine.intervals.algebra import merge_sorted_intervals, subtract_intervals
from ethomine.intervals.observation import ObservedTime
from ethomine.intervals.periods import Periods
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts

SYMBOL_COLUMNS = {"events": "behaviour", "detections": "place", "sequences": "symbol"}
"""The default variable of each kind of table."""
TOLERANCE_SECONDS = 1e-5
BOUTS_PER_BATCH = 500_000
MAX_CONTINUOUS_PAUSE, MAX_UNCERTAIN_PAUSE = 86_400.0, 3 * 3600.0
"""The longest pause, in seconds, that is filled with steps where no observation periods are stated:
in a continuous recording, and in one whose observed time is unknown."""


def covers_observed_time(metadata: CleanMetadata) -> bool:
    """Return whether the rows of a clean table account for all the observed time.

    Tracks, stays in a layout and bouts from an analysis do. Coded events and reader visits do not.
    """
    labels = {"events": metadata.behaviours, "detections": metadata.layout}
    return bool(labels.get(metadata.kind, True))


class BoutStepSource:
    """Iterates over functions that each build some animals' `StepBatch`, for all but tracks.

    Internally, a bout is a row with ``start`` and ``end`` in seconds, and ``run``, the index of its
    contiguous interval of observation. The attributes are those of `TrackStepSource`.
    """

    sampling_interval = None

    def __init__(
        self,
        table: CleanTable,
        config: Contrast,
        grouping: SequenceGrouping,
        columns: list[str],
        observed_time: ObservedTime,
    ) -> None:
        self.observed_time = observed_time
        self.table, self.grouping, self.kind = table, grouping, table.metadata.kind
        self.step = config.step.value if config.step else None
        self.max_gap = config.max_gap.value if config.max_gap else None
        self.symbol_column, self.periods = SYMBOL_COLUMNS[self.kind], Periods(table.metadata)
        self.has_pauses = not covers_observed_time(table.metadata)
        names = dict.fromkeys([*grouping.columns, *columns, self.symbol_column])
        self.columns = [name for name in names if name in table]
        self._sampled_counts: list[pd.DataFrame] = []
        is_timed = self.kind != "sequences"
        self.defaults = {"step": "one symbol a bout"} if is_timed and not self.step else {}
        for key in [
            "trips",
            "point",
            *(() if is_timed else ("step", "stretch", "crop", "max_gap")),
        ]:
            if getattr(config, key):
                message = f"`{key}` does not apply to {self.kind}. Remove it."
                raise EthomineError(message, ErrorCode.INVALID_STUDY, key=key)

    def __iter__(self) -> Iterator[Callable[[], StepBatch]]:
        if self.kind == "sequences":
            for rows in self.table.iter_chunks([*self.columns, "sequence", "symbols"], rows=10_000):
                yield partial(self._split_symbol_strings, rows)
            return
        batch, bout_count = [], 0
        for bouts in self._iter_stays() if self.kind == "detections" else self._iter_events():
            bouts = self._insert_pauses(bouts) if self.step and self.has_pauses else bouts
            batch.append(self._split_by_phase(bouts))
            if (bout_count := bout_count + len(bouts)) >= BOUTS_PER_BATCH:
                yield partial(self._build_steps, pd.concat(batch, ignore_index=True))
                batch, bout_count = [], 0
        if batch:
            yield partial(self._build_steps, pd.concat(batch, ignore_index=True))

    def _split_symbol_strings(self, rows: pa.Table) -> StepBatch:
        symbols = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(rows["symbols"]))
        lengths = pc.list_value_length(symbols).fill_null(0).to_numpy().astype(np.int64)
        position, sequence = expand_ranges(np.zeros_like(lengths), lengths)
        sequences = self.grouping.describe_sequences(rows, np.arange(len(lengths))).assign(
            trip=rows["sequence"].to_pandas(), start=0.0, end=lengths.astype(float)
        )
        steps = rows.select(self.columns).take(sequence)
        steps = steps.append_column("symbol", pc.list_flatten(symbols))
        row = np.flatnonzero(sequences["reason"].isna().to_numpy()[sequence])
        start = position[row].astype(float)
        return StepBatch(sequences, steps, row, sequence[row], start, start + 1, start == 0)

    def _iter_stays(self) -> Iterator[pd.DataFrame]:
        from ethomine.localization.stays import iter_stays

        for reads, stays in iter_stays(self.table):
            read_index = np.searchsorted(to_seconds(reads["time"]), stays["start"], "right") - 1
            bouts = reads[self.columns].iloc[np.maximum(read_index, 0)].reset_index(drop=True)
            stays = stays.reset_index(drop=True)
            yield bouts.assign(**stays[["place", "start", "end"]], run=stays["stretch"])

    def _iter_events(self) -> Iterator[pd.DataFrame]:
        run_keys = [name for name in ("period", "sighting") if name in self.table]
        time_columns = [name for name in ("time", "end") if name in self.table]
        for events in self.table.iter_series([*self.columns, *time_columns, *run_keys]):
            start = to_seconds(events["time"])
            end = np.fmax(start, to_seconds(events["end"])) if "end" in events else start
            if self.has_pauses:
                is_run_start = events[run_keys].diff().fillna(0).to_numpy().any(axis=1)
            else:
                is_run_start = np.append(False, start[1:] > end[:-1] + TOLERANCE_SECONDS)
            yield events[self.columns].assign(start=start, end=end, run=is_run_start.cumsum())

    def _insert_pauses(self, bouts: pd.DataFrame) -> pd.DataFrame:
        """Add the observed time outside one animal's `bouts` as bouts of `PAUSE_SYMBOL`."""
        if bouts.empty:
            return bouts
        session, animal = bouts[list(SERIES_KEYS)].iloc[0]
        start, spans = bouts["start"].to_numpy(), bouts[["start", "end"]].to_numpy()
        if self.observed_time.is_known(session):
            observed = self.observed_time.compute_intervals(session, animal)
            is_stated = bool(self.table.metadata.observation_periods)
            max_pause = np.inf if is_stated else MAX_CONTINUOUS_PAUSE
        else:
            runs = bouts.groupby("run").agg({"start": "min", "end": "max"})
            observed, max_pause = runs.to_numpy(), MAX_UNCERTAIN_PAUSE
        # Point events must split pauses too, so each bout is given a minimum length.
        spans = np.column_stack([start, np.maximum(spans[:, 1], start + TOLERANCE_SECONDS)])
        gaps = subtract_intervals(observed, spans)
        lengths, max_pause = np.diff(gaps)[:, 0], self.max_gap or max(max_pause, self.step or 0)
        gaps = gaps[(lengths > 2 * TOLERANCE_SECONDS) & (lengths <= max_pause)]
        pauses = bouts.iloc[np.maximum(np.searchsorted(start, gaps[:, 0], "right") - 1, 0)]
        pauses = pauses.assign(start=gaps[:, 0], end=gaps[:, 1], pause=True)
        pauses[self.symbol_column] = PAUSE_SYMBOL
        rows = pd.concat([bouts.assign(pause=False), pauses]).sort_values("start", kind="stable")
        return rows.assign(run=np.searchsorted(observed[:, 0], rows["start"], "right"))

    def _split_by_phase(self, bouts: pd.DataFrame) -> pd.DataFrame:
        """Split one animal's `bouts` where the phase changes."""
        if bouts.empty or not self.periods.has_phases:
            return bouts
        session, animal = bouts[["session", "animal"]].iloc[0]
        start = bouts["start"].to_numpy()
        end = np.maximum(bouts["end"].to_numpy(), start + TOLERANCE_SECONDS)
        parts = self.periods.split_intervals(session, start, end, animal)
        bouts = bouts.iloc[parts.interval]
        end, phase = np.minimum(parts.end, bouts["end"]), pd.array(parts.phase, "str")
        bouts = bouts.assign(start=parts.start, end=end, phase=phase)
        return bouts.sort_values("start", kind="stable")

    def _build_steps(self, bouts: pd.DataFrame) -> StepBatch:
        rows = pa.Table.from_pandas(bouts, preserve_index=False)
        start, end = bouts["start"].to_numpy(), bouts["end"].to_numpy()
        is_first = np.zeros(len(bouts), bool)
        is_first[find_run_starts(rows, [*SERIES_KEYS, "run"])] = True
        if self.max_gap:
            is_first[merge_sorted_intervals(start, end, self.max_gap, is_first.cumsum())[0]] = True
        if self.step:
            row, start = self._sample_bouts(bouts, find_run_starts(rows, SERIES_KEYS), self.step)
            is_adjacent = np.isclose(np.diff(start, prepend=np.inf), self.step, rtol=1e-3)
            is_first = ~is_adjacent | (np.diff(is_first.cumsum()[row], prepend=-1) != 0)
            rows, end = rows.take(row), start + self.step
        bounds = np.append(find_run_starts(rows, SERIES_KEYS), len(start))
        first, stop, _ = self.grouping.split_sequences(rows, start, bounds[:-1], bounds[1:])
        sequences = self.grouping.describe_sequences(rows, first)
        sequences["start"], sequences["end"] = start[first], end[stop - 1]
        included = np.flatnonzero(sequences["reason"].isna())
        row, index = expand_ranges(first[included], stop[included])
        return StepBatch(sequences, rows, row, included[index], start[row], end[row], is_first[row])

    def _sample_bouts(
        self, bouts: pd.DataFrame, records: Indices, step: float
    ) -> tuple[Indices, Floats]:
        """Return the bout that overlaps each step most, a pause only if no other, and its start."""
        start, end = bouts["start"].to_numpy() / step, bouts["end"].to_numpy() / step
        first = np.floor(start + 1e-6).astype(np.int64)
        stop = np.maximum(np.ceil(end - 1e-6).astype(np.int64), first + 1)
        validate_symbol_count(float((stop - first).sum(dtype=float)))
        tick, row = expand_ranges(first, stop)
        is_pause = np.broadcast_to(bouts.get("pause", False), len(bouts))
        overlap = (np.minimum(end[row], tick + 1) - np.maximum(start[row], tick)).round(6)
        record = np.searchsorted(records, row, side="right")
        order = np.lexsort([overlap - 2 * is_pause[row], tick, record])
        best = order[np.append((np.diff(tick[order]) != 0) | (np.diff(record[order]) != 0), True)]
        is_sampled = pd.Series(np.bincount(row[best], minlength=len(bouts)) > 0)
        counts = is_sampled.groupby(bouts[self.symbol_column]).agg(["sum", "size"])
        self._sampled_counts.append(counts.drop(PAUSE_SYMBOL, errors="ignore"))
        return row[best], tick[best] * step

    @property
    def cautions(self) -> list[str]:
        """Warnings for the report. They are complete only once all steps have been built."""
        if not self._sampled_counts:
            return []
        totals = pd.concat(self._sampled_counts).groupby(level=0).sum()
        if not (undersampled := list(totals.index[totals["sum"] < totals["size"] / 2])):
            return []
        return [
            f"Most bouts of {format_name_list(undersampled, 5)} give no symbol, since a longer one "
            "shares their step. Shorten `step`, or remove it so that each bout is a symbol."
        ]
