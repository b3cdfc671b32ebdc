"""Contiguous patterns, as the nodes of a suffix tree. They are the paper's PrefixSpan patterns."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydivsufsort import divsufsort

from ethomine.analyses.contrast.mining import suffix_kernels as kernels
from ethomine.analyses.contrast.mining.corpus import Corpus
from ethomine.analyses.contrast.mining.search import FoldedPatterns, SymbolPatternSearch
from ethomine.analyses.contrast.mining.suffix_kernels import FIRST, MAX_LENGTH, MIN_LENGTH, SUPPORT
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.ranges import expand_ranges

MAX_LISTED_PATTERNS = 10_000_000
_EMPTY = np.zeros(0, np.int32)
_UNRANKED = np.iinfo(np.int32).min


class ContiguousMiner:
    """Mines a corpus through its suffix array."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self._text = corpus, corpus.text

    @cached_property
    def suffixes(self) -> NDArray[np.int32]:
        """The suffix array of the corpus."""
        return divsufsort(self._text).astype(np.int32, copy=False)

    def list_frequent_patterns(
        self, min_support: int, min_length: int, max_length: int
    ) -> tuple[NDArray, NDArray]:
        """Return every pattern that is in `min_support` or more sequences, and its support."""
        nodes = np.empty((min(2 * len(self._text), MAX_LISTED_PATTERNS), SUPPORT + 1), np.int32)
        node_count = kernels.traverse_nodes(
            kernels.compute_lcp_table(self._text, self.suffixes, self.corpus.offsets, max_length),
            kernels.measure_suffixes(self._text, self.suffixes) if min_support == 1 else _EMPTY,
            np.zeros(len(self.corpus), np.int32),
            (min_support, min_length, max_length),
            nodes,
            _EMPTY.reshape(0, 3),
            _EMPTY.reshape(0, 1, 1),
        ).sum()
        nodes = nodes[:node_count]
        min_lengths, max_lengths = nodes[:, [MIN_LENGTH, MAX_LENGTH]].T.astype(np.int64)
        if max(node_count, (max_lengths - min_lengths + 1).sum()) > MAX_LISTED_PATTERNS:
            raise EthomineError(
                f"There are over {MAX_LISTED_PATTERNS:,} frequent patterns. Raise `min_support`, "
                "or narrow `length`.",
                ErrorCode.LIMIT_EXCEEDED,
            )
        lengths, node = expand_ranges(min_lengths, max_lengths + 1)
        starts = self.suffixes[nodes[node, FIRST]]
        # Each pattern is a view of one array of all symbols, so its cost is independent of length.
        symbols = self.corpus.alphabet.take(self._text)
        symbols.flags.writeable = False
        slices = map(slice, starts.tolist(), (starts + lengths).tolist(), strict=True)
        patterns = np.fromiter(map(symbols.__getitem__, slices), object, len(node))
        return patterns, nodes[node, SUPPORT].astype(np.int64)

    def mine_patterns(self, search: SymbolPatternSearch) -> FoldedPatterns:
        """Find the test's candidates, and each group's patterns of largest δ at any support."""
        text, rankings, width = self._text, search.rankings, SUPPORT + len(search.group_names)
        lcp = kernels.compute_lcp_table(text, self.suffixes, self.corpus.offsets, search.max_length)
        suffix_lengths = kernels.measure_suffixes(text, self.suffixes)
        nodes = np.empty((search.max_candidates, width), np.int32)
        best = np.full((len(rankings), search.top, width + 1), _UNRANKED, np.int32)
        while True:
            histogram = kernels.traverse_nodes(
                lcp, suffix_lengths, search.group_codes, search.limits, nodes, rankings, best
            )
            if histogram.sum() <= search.max_candidates:
                break
            tail_counts = np.append(histogram[::-1].cumsum()[::-1], 0)
            search = search.tighten_limits(int(np.argmax(tail_counts <= search.max_candidates)))
            suffix_lengths = suffix_lengths if search.min_support == 1 else _EMPTY
            rankings = rankings[:0]
        candidates, top_nodes = nodes[: histogram.sum()], best[best[..., -1] > _UNRANKED][:, :-1]
        nodes, first = np.unique(np.vstack([candidates, top_nodes]), axis=0, return_index=True)
        starts = self.suffixes[nodes[:, FIRST]].astype(np.int64)
        return FoldedPatterns(
            codes=text[expand_ranges(starts, starts + nodes[:, MAX_LENGTH])[0]],
            offsets=np.cumulative_sum(nodes[:, MAX_LENGTH], dtype=np.int64, include_initial=True),
            min_lengths=nodes[:, MIN_LENGTH],
            support=nodes[:, SUPPORT:],
            bits=kernels.pack_presence(lcp, nodes, len(self.corpus)),
            is_candidate=first < len(candidates),
            limits=search.limits,
        )

    def find_presence(self, codes: NDArray, offsets: NDArray) -> NDArray[np.uint8]:
        """Return the packed bits of the sequences that contain each pattern of a `PatternList`."""
        ranges = kernels.find_rank_ranges(self._text, self.suffixes, codes, offsets)
        sequences = np.arange(len(self.corpus), dtype=np.int32).repeat(np.diff(self.corpus.offsets))
        return kernels.pack_presence(sequences[self.suffixes, None], ranges, len(self.corpus))

    def find_occurrences(self, pattern: NDArray) -> tuple[NDArray, NDArray]:
        """Return the start and stop, in the text, of each occurrence of `pattern`, sorted."""
        first, stop = kernels.find_rank_range(self._text, self.suffixes, pattern)
        starts = np.sort(self.suffixes[first:stop])
        return starts, starts + len(pattern)
