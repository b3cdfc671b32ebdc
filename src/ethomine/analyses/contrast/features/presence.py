"""The share of each cell's sequences that contain a pattern."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ethomine.analyses.contrast.comparison import Comparison
from ethomine.analyses.contrast.features.length_trend import LengthTrend
from ethomine.analyses.contrast.features.records import BoutRecords
from ethomine.analyses.contrast.mining.miners import create_miner
from ethomine.analyses.contrast.mining.search import PatternList
from ethomine.analyses.contrast.schemas import Measure
from ethomine.core.geometry import Floats
from ethomine.stats.joint_test import FeatureBlock, FeatureValues

MAX_BLOCK_VALUES = 1_000_000


class PresenceEstimator:
    """Measures `patterns` in the sequences cropped at `limits`, adjusted for the length left.

    Longer sequences contain more patterns, so only equal durations compare fairly. But cropping
    removes the end of a whole trip, so a difference must also show in the uncropped sequences.
    """

    def __init__(
        self,
        records: BoutRecords,
        comparison: Comparison,
        patterns: PatternList,
        limits: Floats | None,
        skip: int,
    ) -> None:
        self.comparison, self.patterns = comparison, patterns
        corpus, self._cropped_bits = records.corpus, None
        if limits is not None:
            corpus = records.crop_corpus(limits)
            self._cropped_bits = create_miner(corpus, skip).find_presence(
                patterns.codes, patterns.offsets
            )
        self._included = np.flatnonzero(comparison.sequence_pool >= 0)
        self._kept = self._included[corpus.count_windows(1)[self._included] > 0]
        # A record with many gaps counts as short for long patterns.
        exponents = np.log2(np.diff(patterns.offsets)).round().astype(int)
        powers, self._trend_index = np.unique(exponents, return_inverse=True)
        self._trends = [LengthTrend(corpus.count_windows(2**n)[self._kept]) for n in powers]

    def iter_blocks(self) -> Iterator[Callable[[], FeatureBlock]]:
        """Yield functions that each measure consecutive patterns."""
        size = max(1, MAX_BLOCK_VALUES // len(self.comparison.strata))
        for start in range(0, len(self.patterns), size):
            yield partial(self._build_block, slice(start, start + size))

    def measure_whole(self, rows: slice | NDArray) -> FeatureValues:
        """Return the presence of some patterns in the uncropped sequences, unadjusted."""
        presence = self._unpack_bits(self.patterns.bits[rows], self._included)
        return self._average_by_cell(presence, presence.mean(axis=1), self._included)

    def _build_block(self, rows: slice) -> FeatureBlock:
        bits = self.patterns.bits if self._cropped_bits is None else self._cropped_bits
        presence, trend_index = self._unpack_bits(bits[rows], self._kept), self._trend_index[rows]
        shares = presence.mean(axis=1)
        for index in np.unique(trend_index):
            mask = trend_index == index
            presence[mask] = self._trends[index].remove_fit(presence[mask])
        whole = None if self._cropped_bits is None else self.measure_whole(rows)
        return FeatureBlock(
            Measure.PRESENCE, self._average_by_cell(presence, shares, self._kept), whole
        )

    def _unpack_bits(self, bits: NDArray, sequences: NDArray) -> NDArray[np.float32]:
        presence = np.unpackbits(bits, axis=1, count=len(self.comparison.strata))
        is_all = len(sequences) == presence.shape[1]
        return (presence if is_all else presence[:, sequences]).astype(np.float32)

    def _average_by_cell(
        self, presence: NDArray, shares: NDArray, sequences: NDArray
    ) -> FeatureValues:
        pools, sizes = (
            self.comparison.sequence_pool[sequences],
            self.comparison.sum_by_pool(sequences),
        )
        weights, shape = (1 / sizes[pools]).astype(np.float32), (len(sizes), len(pools))
        means = sparse.csr_array((weights, (pools, np.arange(len(pools)))), shape) @ presence.T
        means[sizes == 0] = shares
        values, exposure = self.comparison.average_pools(means, sizes)
        # An animal's sequences may be alike, but they vary at least as independent trials do.
        return FeatureValues(values, exposure, shares * (1 - shares))
