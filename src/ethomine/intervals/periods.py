"""Split intervals at the gaps in a recording and at its changes of phase."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.intervals.algebra import split_at_edges
from ethomine.intervals.coverage import PhaseSpan, RecordingCoverage, TimeSpan


class IntervalParts(NamedTuple):
    """Parts of intervals: the index of each part's interval, its bounds, and its phase or None."""

    interval: Indices
    start: Floats
    end: Floats
    phase: NDArray[np.object_]


class SpanIndex[Span: TimeSpan]:
    """Spans by session. Those without a session apply to every session."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._by_session: dict[str | None, list[Span]] = defaultdict(list)
        for span in spans:
            self._by_session[span.session].append(span)

    def __contains__(self, session: str) -> bool:
        return session in self._by_session

    def select_spans(self, session: str) -> list[Span]:
        """Return the spans that apply to `session`, sorted by start."""
        spans = [*self._by_session.get(session, ()), *self._by_session.get(None, ())]
        return sorted(spans, key=lambda span: span.start)


def to_interval_array(spans: Iterable[TimeSpan]) -> Floats:
    """Return `spans` as an array with the columns start and end."""
    return np.array([(span.start, span.end) for span in spans], float).reshape(-1, 2)


class Periods:
    """The gaps and phases of a recording.

    Examples
    --------
    >>> periods = Periods(RecordingCoverage(gaps=[TimeSpan(start=2, end=3)]))
    >>> periods.split_intervals("", np.array([0.0]), np.array([9.0])).end.tolist()
    [2.0, 9.0]
    """

    def __init__(self, coverage: RecordingCoverage) -> None:
        self._gaps = SpanIndex(coverage.gaps)
        by_animal: dict[str | None, list[PhaseSpan]] = defaultdict(list)
        for span in coverage.phases:
            by_animal[span.animal].append(span)
        self.has_phases = None in by_animal
        self._phases = {None: SpanIndex[PhaseSpan]([])} | {
            animal: SpanIndex(spans) for animal, spans in by_animal.items()
        }
        self._splitters: dict[tuple[str | None, str | None], _Splitter] = {}

    def split_intervals(
        self, session: str, start: Floats, end: Floats, animal: str | None = None
    ) -> IntervalParts:
        """Split intervals where a phase or a gap begins or ends, and drop the parts in a gap.

        The phases are `animal`'s own, if it has any in `session`.
        """
        if animal not in self._phases or session not in self._phases[animal]:
            animal = None
        phases = self._phases[animal]
        # Sessions without spans of their own share one splitter.
        key = (session if session in self._gaps or session in phases else None, animal)
        if key not in self._splitters:
            self._splitters[key] = _Splitter(
                self._gaps.select_spans(session), phases.select_spans(session)
            )
        return self._splitters[key].split_intervals(start, end)


def _find_containing_span(spans: Floats, times: Floats) -> Indices:
    """Return the last of the sorted `spans` that starts by each time, or -1 if all have ended."""
    index = np.searchsorted(spans[:, 0], times, "right") - 1
    running_end = np.append(np.maximum.accumulate(spans[:, 1]), -np.inf)
    return np.where(times < running_end[index], index, -1)


class _Splitter:
    """The edges of some gaps and phases, with the state of the bin after each edge."""

    def __init__(self, gaps: Sequence[TimeSpan], phases: Sequence[PhaseSpan]) -> None:
        gap_bounds, phase_bounds = to_interval_array(gaps), to_interval_array(phases)
        self.edges = np.unique(np.concatenate([[[-np.inf, np.inf]], gap_bounds, phase_bounds]))
        self.is_recorded = _find_containing_span(gap_bounds, self.edges) < 0
        names = np.array([*(span.phase for span in phases), None], object)
        self.phases = names[_find_containing_span(phase_bounds, self.edges)]

    def split_intervals(self, start: Floats, end: Floats) -> IntervalParts:
        source, bins, _ = split_at_edges(start, end, self.edges)
        is_kept = self.is_recorded[bins]
        source, bins = source[is_kept], bins[is_kept]
        return IntervalParts(
            source,
            np.maximum(start[source], self.edges[bins]),
            np.minimum(end[source], self.edges[bins + 1]),
            self.phases[bins],
        )
