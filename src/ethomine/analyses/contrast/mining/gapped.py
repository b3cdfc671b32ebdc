"""Patterns that may skip symbols, by PrefixSpan with a maximum gap."""

from itertools import pairwise

import numba
import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.contrast.mining.corpus import Corpus
from ethomine.analyses.contrast.mining.search import FoldedPatterns, SymbolPatternSearch
from ethomine.core.errors import ErrorCode, EthomineError

MAX_PREFIXES = 50_000
MAX_VISITED_POSITIONS = 2_000_000_000


@numba.njit(cache=True, nogil=True)
def _find_successors(text: NDArray, ends: NDArray, skip: int) -> tuple[NDArray, NDArray]:
    """Return the sorted, unique positions that can follow the sorted `ends`.

    The second array holds the index of the nearest end before each position.
    """
    positions = np.empty(min(len(ends) * (skip + 1), len(text)), np.int32)
    parents = np.empty_like(positions)
    count = 0
    for i, end in enumerate(ends):
        last = min(end + skip + 1, ends[i + 1]) if i + 1 < len(ends) else end + skip + 1
        for position in range(end + 1, last + 1):
            if text[position] == 0:
                break
            positions[count], parents[count] = position, i
            count += 1
    return positions[:count], parents[:count]


class GappedMiner:
    """Mines patterns with at most `skip` other symbols between consecutive ones."""

    def __init__(self, corpus: Corpus, skip: int) -> None:
        self.corpus, self.skip = corpus, skip

    def mine_patterns(self, search: SymbolPatternSearch) -> FoldedPatterns:
        """Find the candidates for the test. The ranking by δ is restricted to them too."""
        while (bits_by_pattern := self._grow_prefixes(search)) is None:
            if search.min_support >= len(self.corpus):
                message = (
                    "Too many patterns occur in every sequence. Lower `skip` or `length`, or "
                    "choose a longer `step`."
                )
                raise EthomineError(message, ErrorCode.LIMIT_EXCEEDED, key="skip")
            search = search.tighten_limits(2 * search.min_support)
        patterns, group_count = sorted(bits_by_pattern), len(search.group_names)
        lengths = np.fromiter(map(len, patterns), np.int32)
        support = np.zeros((len(patterns), group_count), np.int32)
        bits = np.zeros((len(patterns), (len(self.corpus) + 7) // 8), np.uint8)
        for row, pattern in enumerate(patterns):
            bits[row] = bits_by_pattern[pattern]
            presence = np.unpackbits(bits[row], count=len(self.corpus)).view(bool)
            support[row] = np.bincount(search.group_codes[presence], minlength=group_count)
        codes = np.array([code for pattern in patterns for code in pattern], self.corpus.text.dtype)
        offsets = np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
        is_candidate = np.ones(len(patterns), bool)
        return FoldedPatterns(codes, offsets, bits, lengths, support, is_candidate, search.limits)

    def _grow_prefixes(self, search: SymbolPatternSearch) -> dict[tuple[int, ...], NDArray] | None:
        """Map each frequent pattern to its packed sequences. Return None if there are too many."""
        text, sequence_count = self.corpus.text, len(self.corpus)
        sequences = np.arange(sequence_count, dtype=np.int32).repeat(np.diff(self.corpus.offsets))
        bits_by_pattern = {}
        stack: list[tuple[tuple[int, ...], NDArray]] = [((), np.flatnonzero(text).astype(np.int32))]
        prefix_count = visit_count = 0
        while stack:
            prefix, ends = stack.pop()
            positions = _find_successors(text, ends, self.skip)[0] if prefix else ends
            order = np.argsort(symbols := text[positions], kind="stable")
            visit_count += len(positions)
            for ends in np.split(positions[order], np.flatnonzero(np.diff(symbols[order])) + 1):
                if len(ends) < search.min_support:
                    continue
                presence = np.zeros(sequence_count, bool)
                presence[sequences[ends]] = True
                if np.count_nonzero(presence) < search.min_support:
                    continue
                pattern, prefix_count = (*prefix, int(text[ends[0]])), prefix_count + 1
                if len(pattern) >= search.min_length:
                    bits_by_pattern[pattern] = np.packbits(presence)
                if len(pattern) < search.max_length:
                    stack.append((pattern, ends))
            max_prefixes = min(MAX_PREFIXES, search.max_candidates)
            if prefix_count > max_prefixes or visit_count > MAX_VISITED_POSITIONS:
                return None
        return bits_by_pattern

    def find_presence(self, codes: NDArray, offsets: NDArray) -> NDArray[np.uint8]:
        """Return the packed bits of the sequences that contain each pattern of a `PatternList`."""
        text = self.corpus.text
        presence = np.zeros((len(offsets) - 1, (len(self.corpus) + 7) // 8), np.uint8)
        stack: list[tuple[int, NDArray]] = []  # The ends of each prefix of the previous pattern.
        for row, (first, stop) in enumerate(pairwise(offsets)):
            for depth, code in enumerate(codes[first:stop].tolist()):
                if depth < len(stack) and stack[depth][0] == code:
                    continue
                if depth:
                    successors = _find_successors(text, stack[depth - 1][1], self.skip)[0]
                    stack[depth:] = [(code, successors[text[successors] == code])]
                else:
                    stack = [(code, np.flatnonzero(text == code).astype(np.int32))]
            counts = np.diff(np.searchsorted(stack[stop - first - 1][1], self.corpus.offsets))
            presence[row] = np.packbits(counts > 0)
        return presence

    def find_occurrences(self, pattern: NDArray) -> tuple[NDArray, NDArray]:
        """Return the start and stop of the shortest occurrence ending at each position, sorted."""
        text = self.corpus.text
        starts = ends = np.flatnonzero(text == pattern[0]).astype(np.int32)
        for code in pattern[1:]:
            positions, parents = _find_successors(text, ends, self.skip)
            is_match = text[positions] == code
            starts, ends = starts[parents[is_match]], positions[is_match]
        return starts, ends + 1
