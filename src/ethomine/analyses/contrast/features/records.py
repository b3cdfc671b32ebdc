"""The bouts of a corpus, with their times and the intervals in which they could be observed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.contrast.mining.corpus import SEPARATOR, Corpus
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, expand_ranges


class SequenceIntervals(NamedTuple):
    """Intervals of time, sorted by `sequence` and then by `start`."""

    sequence: Indices
    start: Floats
    end: Floats

    def crop(self, limits: Floats | None) -> SequenceIntervals:
        """Cut each interval at the limit of its sequence. It may become empty."""
        if limits is None:
            return self
        return self._replace(end=np.clip(limits[self.sequence], self.start, self.end))


@dataclass(frozen=True)
class BoutRecords:
    """The bouts of `corpus`, in its order.

    Attributes
    ----------
    position, step_count
        Each bout's first position in the text, and its number of symbols.
    bouts, observed
        The time of each bout, and the unbroken intervals of observation.
    record
        For each sequence, the index of the record whose clock it shares, as do an animal's days.
    resolution
        The duration of one step, or 0 if times are exact.
    is_timed
        Whether times are seconds. Otherwise they are positions in the text.
    are_events
        Whether bouts are separate events, so that the onset of each was observed.
    """

    corpus: Corpus
    position: Indices
    step_count: Indices
    bouts: SequenceIntervals
    observed: SequenceIntervals
    record: Indices
    resolution: float
    is_timed: bool
    are_events: bool

    @classmethod
    def from_corpus(
        cls,
        corpus: Corpus,
        times: tuple[Floats, Floats] | None = None,
        *,
        step: float = 0.0,
        are_events: bool = False,
        observed: SequenceIntervals | None = None,
        record: Indices | None = None,
    ) -> BoutRecords:
        """Merge each run of a symbol into a bout, unless the symbols `are_events`.

        `times` are the start and end of each symbol. Without them, each symbol is one unit of time.
        By default, the `observed` time is that of the symbols.
        """
        text = corpus.text
        positions = np.flatnonzero(text)
        is_run_start = text[positions - 1] == SEPARATOR
        is_onset = are_events | (text[positions] != text[positions - 1])
        start, end = times or (positions.astype(float), (positions + 1).astype(float))

        def merge_symbols(is_first: NDArray[np.bool_]) -> SequenceIntervals:
            sequence = corpus.find_sequences(positions[is_first])
            return SequenceIntervals(sequence, start[is_first], end[np.roll(is_first, -1)])

        first = np.flatnonzero(is_onset)
        return cls(
            corpus,
            positions[first],
            np.diff(first, append=len(positions)),
            merge_symbols(is_onset),
            observed or merge_symbols(is_run_start),
            np.arange(len(corpus)) if record is None else record,
            resolution=step if times else 1.0,
            is_timed=times is not None,
            are_events=are_events,
        )

    @property
    def code(self) -> NDArray[np.unsignedinteger]:
        """The symbol of each bout."""
        return self.corpus.text[self.position]

    @property
    def has_successor(self) -> NDArray[np.bool_]:
        """Whether the next bout follows each with no break."""
        return self.corpus.text[self.position + self.step_count] != SEPARATOR

    def compute_sequence_bounds(self) -> tuple[Floats, Floats]:
        """Return the start and end of the observation of each sequence. An empty one has 0, 0."""
        start, end = np.full(len(self.corpus), np.inf), np.full(len(self.corpus), -np.inf)
        np.minimum.at(start, self.observed.sequence, self.observed.start)
        np.maximum.at(end, self.observed.sequence, self.observed.end)
        fallback = self.observed.start.min(initial=np.inf)
        return np.where(start <= end, start, fallback), np.where(start <= end, end, fallback)

    def crop_corpus(self, limits: Floats) -> Corpus:
        """Return `corpus` with the symbols after each sequence's limit replaced by separators."""
        sequence, start, end = self.bouts
        cut = np.flatnonzero((end > limits[sequence]) | (start == limits[sequence]))
        fractions = (limits[sequence[cut]] - start[cut]) / np.maximum(end - start, 1e-9)[cut]
        kept_counts = np.ceil(fractions.clip(0, 1) * self.step_count[cut] - 1e-6).astype(np.int64)
        text, first = self.corpus.text.copy(), self.position[cut]
        text[expand_ranges(first + kept_counts, first + self.step_count[cut])[0]] = SEPARATOR
        return Corpus(text, self.corpus.offsets, self.corpus.alphabet)
