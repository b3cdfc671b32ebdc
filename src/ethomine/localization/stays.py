"""When and where each tagged animal was present: its stays in places, or visits to readers."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, expand_ranges
from ethomine.intervals.algebra import merge_sorted_intervals
from ethomine.localization.config import DEFAULT_ABSENT_AFTER, LocalizationConfig
from ethomine.localization.decoding import PlaceDecoder, ReaderVisits, fit_movement_model
from ethomine.localization.layout import ReaderLayout
from ethomine.localization.outages import compute_recorded_periods, find_outages
from ethomine.localization.visits import merge_reads_into_visits
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.trajectory.sampling import sample_rows

MAX_SAMPLED_ANIMALS = 60


def fit_localization(
    config: LocalizationConfig, visits: list[pd.DataFrame], readers: list[str]
) -> LocalizationConfig:
    """Validate the layout of `config`, if any, against `readers`, and fit it to `visits`."""
    if not config.layout:
        return config
    if unknown := sorted(set(readers) - set(config.layout)):
        message = (
            f"`layout` does not say where these readers are: {format_name_list(unknown)}. "
            "Add them, or exclude their reads with `where`."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="layout")
    layout = ReaderLayout(config.layout)
    if layout.isolated_readers:
        message = (
            f"In `layout`, reader {format_name_list(layout.isolated_readers)} connects two places "
            "that have no other reader, so the direction of a passage is unknown. "
            "Give only the place in which it stands, or remove `layout`."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="layout")
    sample = [_encode_visits(rows, layout) for rows in visits]
    gaps = np.exp(np.concatenate([animal_visits.log_gaps for animal_visits in sample]))
    longest = float(gaps[gaps <= config.absent_after].max(initial=0))
    model = fit_movement_model(layout, sample)
    return config.model_copy(update={"movement_model": model, "longest_read_gap": longest})


class StayExtractor:
    """Converts one animal's records into stays, given its session's `compute_recorded_periods`.

    A stay has a `place`, `start`, `end`, a count of `reads`, and `stretch`, the index of its period
    of continuous presence. With a layout, stays fill that period. Without one, they are the visits.
    """

    def __init__(self, config: LocalizationConfig) -> None:
        self.config = config
        if config.movement_model:
            self._decoder = PlaceDecoder(ReaderLayout(config.layout), config.movement_model)

    def extract_stays(self, reads: pd.DataFrame, recorded: Floats) -> pd.DataFrame:
        """Return the stays that one animal's `reads` imply."""
        visits = merge_reads_into_visits(reads, self.config.same_visit, bool(self.config.layout))
        start, end = visits["start"].to_numpy(), visits["end"].to_numpy()
        firsts, stops = self._split_runs(start, end, recorded)
        if not self.config.layout:
            # A single read has a duration too. This padding never reaches the reader's next visit.
            end = end + max(self.config.same_visit / 2, 1e-4)
            stretch = expand_ranges(firsts, stops)[1]
            return visits.rename(columns={"reader": "place"}).assign(end=end, stretch=stretch)
        encoded = _encode_visits(visits, self._decoder.layout)
        runs = self._decode_runs(encoded, firsts, stops, recorded)
        start, end, place, run = map(np.concatenate, zip(*runs, strict=True))
        names = pd.Index(self._decoder.layout.places)
        is_inside = ~names.isin(self.config.outside)[place]
        stretch = np.unique((run + np.cumsum(~is_inside))[is_inside], return_inverse=True)[1]
        stays = {"place": names[place[is_inside]], "start": start[is_inside], "end": end[is_inside]}
        return pd.DataFrame({**stays, "reads": 0, "stretch": stretch})

    def extract_fix_runs(
        self, time_blocks: Iterable[Floats], recorded: Floats, fix_duration: float
    ) -> pd.DataFrame:
        """Return each run of fixes as a stay in no place. Its last fix lasts `fix_duration`.

        `time_blocks` are consecutive parts of one animal's times, and one is in memory at a time.
        """
        parts, previous = [], -np.inf
        for block in time_blocks:
            if len(times := np.unique(block[block > previous])):
                firsts, stops = self._split_runs(times, times, recorded)
                parts.append(np.stack([times[firsts], times[stops - 1], stops - firsts]))
                previous = times[-1]
        start, last, counts = np.concatenate(parts, axis=1)
        firsts, stops = self._split_runs(start, last, recorded)
        end = np.minimum(last[stops - 1] + fix_duration, np.append(start[firsts[1:]], np.inf))
        reads = np.add.reduceat(counts, firsts).astype(np.int64)
        stays = {"start": start[firsts], "end": end, "reads": reads}
        return pd.DataFrame({"place": "", **stays, "stretch": np.arange(len(firsts))})

    def _split_runs(self, start: Floats, end: Floats, recorded: Floats) -> tuple[Indices, Indices]:
        """Return index ranges, split at each absence and at each gap in the recording."""
        after_absence = merge_sorted_intervals(start, end, self.config.absent_after)[0]
        firsts = np.union1d(after_absence, np.searchsorted(start, recorded[1:, 0]))
        firsts = firsts[firsts < len(start)]
        return firsts, np.append(firsts[1:], len(start))

    def _decode_runs(
        self, visits: ReaderVisits, firsts: Indices, stops: Indices, recorded: Floats
    ) -> Iterator[tuple[Floats, Floats, Indices, Indices]]:
        max_gap = self.config.longest_read_gap
        for index, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
            run = ReaderVisits._make(column[first:stop] for column in visits)
            start, end = run.start[0], run.end.max()
            period = recorded[max(np.searchsorted(recorded[:, 0], start, "right") - 1, 0)]
            # An animal unread for longer than any gap between reads had not arrived, or had left.
            start = period[0] if 0 <= start - period[0] <= max_gap else start
            end = period[1] if 0 <= period[1] - end <= max_gap else end
            edges, places = self._decoder.decode_stays(run, start, end)
            yield edges[:-1], edges[1:], places, np.full(len(places), index)


def _encode_visits(visits: pd.DataFrame, layout: ReaderLayout) -> ReaderVisits:
    readers = pd.Index(layout.readers).get_indexer(visits["reader"])
    return ReaderVisits(visits["start"].to_numpy(), visits["end"].to_numpy(), readers)


def list_readers(table: CleanTable) -> list[str]:
    """Return the sorted readers that occur in a table of detections."""
    chunks = table.iter_chunks(["reader"])
    return sorted({reader for chunk in chunks for reader in pc.unique(chunk["reader"]).to_pylist()})


def sample_visits(table: CleanTable, sample: pd.DataFrame, same_visit: float) -> list[pd.DataFrame]:
    """Return the visits of up to `MAX_SAMPLED_ANIMALS` animals in a `sample` of `table`'s rows."""
    animals = [rows for _, rows in sorted(sample.groupby(list(SERIES_KEYS)).indices.items())]
    animals = animals[:: -(-len(animals) // MAX_SAMPLED_ANIMALS)]
    exclusive = bool(table.metadata.layout)
    return [merge_reads_into_visits(sample.iloc[rows], same_visit, exclusive) for rows in animals]


def iter_stays(table: CleanTable) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield the reads of each animal in each session of clean detections, with its stays.

    With a layout, these are the animal's likeliest places, excluding gaps in the recording,
    outages, and periods of over 12 h without a read. Without one, they are its visits to readers.
    """
    config = LocalizationConfig(absent_after=DEFAULT_ABSENT_AFTER, layout=table.metadata.layout)
    if config.layout:
        visits = sample_visits(table, sample_rows(table), config.same_visit)
        config = fit_localization(config, visits, list_readers(table))
    extractor = StayExtractor(config)
    recorded = compute_recorded_periods(table, find_outages(table, config).gaps)
    for reads in table.iter_series():
        yield reads, extractor.extract_stays(reads, recorded[reads["session"].iloc[0]])
