"""Find the column that divides one apparent track into the tracks of several animals or trials."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ethomine.cleaning.columns.words import (
    ATTRIBUTE_WORDS,
    DATE_WORDS,
    define_words,
    has_word,
    is_animal_name,
)
from ethomine.cleaning.grouping.sample import GroupingSample
from ethomine.cleaning.rows import FILE

MIN_SWITCHES = 4
MIN_SEPARATION = 3
"""Rows of two animals are this many times further apart than successive rows of one."""
_PERIOD_WORDS = DATE_WORDS | define_words(
    "year month week season phase period stage burst bout segment leg file time timestamp"
)


class TrackSplit(NamedTuple):
    """A `column` that divides the series, and how its groups differ.

    `is_apart` is whether they move in separate places at the same time, and `step` is the mean
    distance between successive rows of a group.
    """

    column: str
    is_apart: bool
    step: float


class TrackSplitter:
    """Tests the candidate columns of a `sample` of tracks."""

    def __init__(self, sample: GroupingSample) -> None:
        self.sample, rows = sample, sample.rows
        pairs = [
            axes for axes in (["lon", "lat"], ["x", "y"]) if all(name in rows for name in axes)
        ]
        sensors = [name for name in sample.carried_columns if rows.table[name].type == pa.float64()]
        series = sample.encode_groups("session", "animal", "point")
        self.order = np.lexsort([sample.times, series])
        self.series, self.times = series[self.order], sample.times[self.order]
        self.positions = sample.stack_floats([*pairs, sensors or ["time"]][0])[self.order]
        self.has_positions = bool(pairs)
        self.is_continued = np.diff(self.series, prepend=-1) == 0
        self.steps = self._measure_distances(np.arange(len(series)) - 1)

    def _measure_distances(self, previous: np.ndarray) -> np.ndarray:
        return np.abs(self.positions - self.positions[previous]).sum(axis=1)

    def find_concurrent_split(self) -> TrackSplit | None:
        """Return the column whose groups take turns in time, each with a track of its own."""
        tests = [self._test_concurrency(*item) for item in self.sample.candidates.items()]
        splits = [split for split in tests if split]
        min_step = min((split.step for split in splits), default=0)

        def rank_split(split: TrackSplit) -> tuple[bool, bool, bool, int]:
            name, is_coarse = split.column, split.step > 1.2 * min_step
            group_count = self.sample.candidates[name].max()
            return is_coarse, not is_animal_name(name), not self.sample.is_text(name), group_count

        return min(splits, key=rank_split, default=None)

    def find_attribute_split(self) -> TrackSplit | None:
        """Return an attribute, such as the sex in a pair, whose every value is one animal."""
        words = ATTRIBUTE_WORDS | {"label"}
        names = [name for name in self.sample.carried_columns if has_word(name, words)]
        tests = [
            self._test_concurrency(*item) for item in self.sample.encode_candidates(names).items()
        ]
        splits = [split for split in tests if split and split.is_apart]
        return min(splits, key=lambda split: split.step, default=None)

    def are_files_apart(self) -> bool:
        """Return whether the files of one series have separate tracks at the same times."""
        split = self._test_concurrency(FILE, self.sample.files)
        return split is not None and split.is_apart

    def _test_concurrency(self, name: str, file_codes: np.ndarray) -> TrackSplit | None:
        codes = file_codes[self.order]
        is_switch = self.is_continued & (np.diff(codes, prepend=codes[0]) != 0)
        if is_switch.sum() < MIN_SWITCHES:
            return None
        keys = self.series * (codes.max() + 1) + codes
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        previous, is_same = np.full(len(keys), -1), np.diff(keys[order]) == 0
        previous[order[1:][is_same]] = order[:-1][is_same]
        is_switch &= (has_previous := previous >= 0)
        if is_switch.sum() < max(MIN_SWITCHES, 0.02 * len(keys)):
            return None
        steps, intervals = self._measure_distances(previous), self.times - self.times[previous]
        is_closer = (steps * MIN_SEPARATION < self.steps)[is_switch].mean() >= 0.7
        is_tied = self.is_continued & (np.diff(self.times, prepend=np.nan) == 0)
        is_in_blocks = self.sample.is_in_blocks(file_codes)
        if not (is_closer or is_in_blocks or is_tied.mean() >= 0.2):
            return None
        # One animal that commutes between two sites leaves a gap in the rows of each.
        interval = np.median(intervals[has_previous])
        if not np.median(intervals[is_switch]) <= 1.5 * interval:
            return None
        is_apart = bool(is_closer and (steps[is_switch] > 0).mean() > 0.5)
        is_regular = (
            interval > 0 and (abs(intervals[has_previous] / interval - 1) < 0.1).mean() > 0.7
        )
        # Integers that resolve ties may only number the samples of a burst.
        resolves_ties = is_tied.mean() >= 0.2 and (intervals[has_previous] == 0).mean() < 0.05
        resolves_ties &= self.sample.is_text(name) or is_in_blocks
        if is_apart or resolves_ties or (is_in_blocks and is_regular and is_switch.mean() >= 0.3):
            return TrackSplit(name, is_apart and self.has_positions, steps[has_previous].mean())
        return None

    def find_successive_split(self) -> str | None:
        """Return a column of text whose groups follow one another, and start far from the last."""
        if not (self.has_positions and self.sample.is_complete):
            return None
        for name, file_codes in self.sample.candidates.items():
            codes = file_codes[self.order]
            is_switch = self.is_continued & (np.diff(codes, prepend=codes[0]) != 0)
            inner_steps = self.steps[self.is_continued & ~is_switch]
            is_label = self.sample.is_text(name) and not has_word(name, _PERIOD_WORDS)
            if is_label and 0 < is_switch.sum() <= codes.max() < len(inner_steps):
                limit = MIN_SEPARATION * np.quantile(inner_steps, 0.99)
                if (self.steps[is_switch] > limit).mean() > 0.5:
                    return name
        return None
