"""Summarise a chunk's signals as window features, at several time scales."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.features import network
from ethomine.analyses.classify.features.windows import (
    SAMPLES_PER_WINDOW,
    FeatureWindows,
    WindowSpec,
)
from ethomine.analyses.classify.recording.reader import SignalChunk
from ethomine.analyses.classify.schemas import SignalSpec, WindowFeature
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.trajectory.motion import Signals, compute_displacement_features
from ethomine.trajectory.neighbours import ContactIntervals
from ethomine.trajectory.summaries import pool_windows, summarise_windows

LINKS_PER_BATCH = 2_000_000
BODY_POINT_PREFIXES = ("speed of ", "span from ", "points seen", "length of dropout")
"""Signals with these prefixes are not averaged over neighbours."""
SHAPE_SCALES = range(5, 16)
"""At these scales the general feature set describes a signal's course, and not its mean and sd."""


@dataclass
class WindowedChunk:
    """A chunk divided into windows. Arrays cover the windows that it owns, and their context."""

    chunk: SignalChunk
    signal_spec: SignalSpec
    window_spec: WindowSpec

    @cached_property
    def numbers(self) -> Indices:
        """The window numbers: window k starts k lengths after the clock's offset."""
        chunk, context_count = self.chunk, self.window_spec.context_count

        def find_window(time: float) -> int:
            tick = chunk.clock.round_to_tick(time)
            return math.floor(tick * chunk.clock.step / self.window_spec.window + 1e-6)

        stop = find_window(chunk.end) + 1
        stop = min(stop, find_window(chunk.until)) if chunk.until < math.inf else stop
        return np.arange(find_window(chunk.start) - context_count, stop + context_count)

    @cached_property
    def edges(self) -> Indices:
        """The first tick of each window, and of the one after the last, relative to the chunk."""
        starts = np.append(self.numbers, self.numbers[-1:] + 1) * self.window_spec.window
        ticks = np.ceil(starts / self.chunk.clock.step - 1e-6).astype(np.int64)
        return ticks - self.chunk.ticks.start

    @property
    def owned(self) -> slice:
        """The windows without the context."""
        context_count = self.window_spec.context_count
        return slice(context_count, len(self.numbers) - context_count)

    @property
    def subjects(self) -> list[str]:
        """The animals, or "" for the group."""
        return [""] if self.signal_spec.is_group_level else self.chunk.animals

    @cached_property
    def is_present(self) -> NDArray[np.bool_]:
        """Subjects × ticks: whether the subject was being recorded."""
        is_present = self.chunk.is_present
        return is_present.any(0, keepdims=True) if self.signal_spec.is_group_level else is_present

    @cached_property
    def _tick_bounds(self) -> tuple[Floats, Floats]:
        """Subjects × owned windows: the first tick with data, and the one after the last."""
        ticks = np.where(self.is_present, np.asarray(self.chunk.ticks), np.nan)
        summary = summarise_windows(ticks, self.edges[:-1][self.owned], self.edges[1:][self.owned])
        return np.where(summary.valid_count > 0, summary.min, np.nan), summary.max + 1

    @property
    def has_data(self) -> NDArray[np.bool_]:
        """Subjects × owned windows: whether any tick was recorded."""
        return ~np.isnan(self._tick_bounds[0])

    @property
    def is_empty(self) -> bool:
        """Whether the chunk owns no window with data."""
        return self.owned.stop <= self.owned.start or not self.has_data.any()

    def extract_features(self, mask: NDArray[np.bool_] | None = None) -> FeatureWindows:
        """Return the windows in `mask`, or all with data. `start` and `end` bound that data."""
        mask = self.has_data if mask is None else mask
        subject, window = np.nonzero(mask)
        start, end = (self.chunk.clock.to_seconds(ticks[mask]) for ticks in self._tick_bounds)
        animal, number = pd.array(self.subjects, "str")[subject], self.numbers[self.owned][window]
        keys = {"session": self.chunk.session, "animal": animal, "number": number}
        window += self.owned.start
        columns = {
            feature: values[subject, window].astype(np.float32)
            for feature, values in self._iter_features()
        }
        matrix = np.stack(list(columns.values()), axis=1)
        return FeatureWindows(pd.DataFrame(keys | {"start": start, "end": end}), matrix, [*columns])

    def _average_by_window(self, values: NDArray) -> Floats:
        return summarise_windows(values, self.edges[:-1], self.edges[1:]).mean

    def _pool_animals(self, signals: Signals) -> Iterator[tuple[str, Floats]]:
        """Reduce a group to statistics that are invariant to a tracker's identity swaps."""
        for name, values in signals.items():
            if not self.signal_spec.is_group_level:
                yield name, values
                continue
            yield f"least {name}", np.fmin.reduce(values, initial=np.nan)[None]
            yield f"greatest {name}", np.fmax.reduce(values, initial=np.nan)[None]
            if self.signal_spec.has_group_signals:
                yield f"mean {name}", summarise_windows(values.T, [0], [len(values)]).mean.T

    def _iter_scale_ranges(self) -> Iterator[tuple[int, Indices, Indices]]:
        index = np.arange(len(self.numbers))
        for scale in self.window_spec.scales:
            yield scale, index - scale // 2, index + scale // 2 + 1

    def _iter_features(self) -> Iterator[tuple[WindowFeature, Floats]]:
        chunk = self.chunk
        for is_social, signals in ((False, chunk.individual), (True, chunk.social)):
            for name, values in self._pool_animals(signals):
                for statistic, scale, summary in self._iter_statistics(values):
                    yield WindowFeature(name, statistic, scale, is_social), summary
        means = {
            name: self._average_by_window(values)
            for name, values in chunk.individual.items()
            if not name.startswith(BODY_POINT_PREFIXES)
        }
        if chunk.velocity is not None:
            velocity = np.stack([self._average_by_window(axis) for axis in chunk.velocity])
            for scale, *bounds in self._iter_scale_ranges():
                mean_velocity = np.stack([summarise_windows(v, *bounds).mean for v in velocity])
                mean_speed = summarise_windows(means["speed"], *bounds).mean
                displacement = compute_displacement_features(mean_velocity, mean_speed)
                for name, values in self._pool_animals(displacement):
                    yield WindowFeature(name, "value", scale, False), values
            means |= (displacement := compute_displacement_features(velocity, means["speed"]))
            for name, values in self._pool_animals(displacement):
                yield WindowFeature(name, "value", 1, False), values
        if chunk.contacts is not None:
            for name, values in self._pool_animals(self._measure_networks(chunk.contacts, means)):
                yield WindowFeature(name, "value", 1, True), values
                for scale, *bounds in self._iter_scale_ranges():
                    yield (
                        WindowFeature(name, "mean", scale, True),
                        summarise_windows(values, *bounds).mean,
                    )

    def _iter_statistics(self, values: Floats) -> Iterator[tuple[str, int, Floats]]:
        first, stop = self.edges[:-1], self.edges[1:]
        summary = summarise_windows(values, first, stop)
        yield "mean", 1, summary.mean
        yield "sd", 1, summary.sd
        for scale, low, high in self._iter_scale_ranges():
            if self.signal_spec.feature_set == "general" and scale in SHAPE_SCALES:
                middle, around = np.arange(len(low)), summarise_windows(summary.mean, low, high)
                yield "before", scale, summarise_windows(summary.mean, low, middle).mean
                yield "after", scale, summarise_windows(summary.mean, middle + 1, high).mean
                yield "min", scale, around.min
                yield "max", scale, around.max
            else:
                mean, sd = pool_windows(summary, low, high)
                yield "mean", scale, mean
                yield "sd", scale, sd
        if self.window_spec.has_samples:
            # A short window is padded with the ticks around it; a long one is averaged in bins.
            size = np.maximum(stop - first, SAMPLES_PER_WINDOW)
            offsets = np.outer(np.arange(SAMPLES_PER_WINDOW + 1), size) // SAMPLES_PER_WINDOW
            edges = (first + stop - size) // 2 + offsets
            for index in range(SAMPLES_PER_WINDOW):
                yield (
                    f"sample {index}",
                    1,
                    summarise_windows(values, edges[index], edges[index + 1]).mean,
                )

    def _measure_networks(self, contacts: ContactIntervals, means: Signals) -> Signals:
        """Measure each window's network, in batches of about `LINKS_PER_BATCH` links."""
        is_present, batches = self._average_by_window(self.chunk.is_present).T > 0, []
        seconds = (contacts.end - contacts.start).sum() * self.chunk.clock.step
        link_count = len(contacts.pairs) + seconds / self.window_spec.window
        batch_size = math.ceil(len(self.numbers) / (1 + link_count // LINKS_PER_BATCH))
        for first in range(0, len(self.numbers), batch_size):
            batch = slice(first, first + batch_size)
            edges = self.edges[first : batch.stop + 1].astype(np.float64)
            links = network.build_window_graphs(*contacts, edges, len(self.chunk.animals))
            batches.append(measures := network.compute_node_measures(links, is_present[batch]))
            if not self.signal_spec.is_group_level:
                node_values = {name: values.T[batch] for name, values in means.items()}
                for name, values in (node_values | {"degree": measures["degree"]}).items():
                    measures[f"neighbours' {name}"] = network.average_over_neighbours(links, values)
        return {name: np.concatenate([part[name] for part in batches]).T for name in batches[0]}
