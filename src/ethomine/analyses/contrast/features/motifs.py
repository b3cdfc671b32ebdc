"""Frequent motifs: series of consecutive bouts, whatever their durations."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.contrast.features.records import BoutRecords
from ethomine.core.ranges import Indices

MAX_MOTIF_LENGTH = 12
MAX_MOTIFS_PER_LENGTH = 2000


@dataclass(frozen=True)
class MotifLevel:
    """The motifs of one length: their `codes` (motifs × bouts), and their occurrences.

    An occurrence starts at the bout `first_bout`, and is of the row `motif` of `codes`.
    """

    codes: NDArray[np.unsignedinteger]
    first_bout: Indices
    motif: Indices

    @property
    def length(self) -> int:
        """The number of bouts in each motif."""
        return self.codes.shape[1]

    def find_row(self, codes: NDArray) -> int | None:
        """Return the row of the motif `codes`, or None if it is not frequent."""
        rows = np.flatnonzero((self.codes == codes).all(axis=1))
        return int(rows[0]) if len(rows) else None

    def list_first_bouts(self, row: int) -> Indices:
        """Return the sorted first bouts of the occurrences of one motif."""
        first_bouts, offsets = self._by_motif
        return first_bouts[offsets[row] : offsets[row + 1]]

    @cached_property
    def _by_motif(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.motif.astype(np.uint16), kind="stable")
        return self.first_bout[order], np.cumulative_sum(
            np.bincount(self.motif), include_initial=True
        )


def mine_motifs(records: BoutRecords, min_support: int, max_length: int) -> list[MotifLevel]:
    """Return the motifs in `min_support` or more sequences, by length from 1 to `max_length`.

    Of each length, only the `MAX_MOTIFS_PER_LENGTH` with the most occurrences are kept.
    """
    code, has_successor, base = records.code, records.has_successor, len(records.corpus.alphabet)
    first, prefix, levels = np.arange(len(code)), np.zeros(len(code), np.int64), []
    codes = np.empty((1, 0), code.dtype)
    for length in range(1, min(max_length, MAX_MOTIF_LENGTH) + 1):
        keys = prefix * base + code[first + length - 1]
        candidates = np.arange(len(codes) * base)
        if len(candidates) > 8 * len(keys):
            candidates, keys = np.unique(keys, return_inverse=True)
        support, counts = _count_support(keys, records.bouts.sequence[first], len(candidates))
        frequent = np.flatnonzero(support >= min_support)
        if not len(frequent):
            break
        if len(frequent) > MAX_MOTIFS_PER_LENGTH:
            order = np.argsort(-counts[frequent], kind="stable")
            frequent = np.sort(frequent[order[:MAX_MOTIFS_PER_LENGTH]])
        index = np.full(len(candidates), -1)
        index[frequent] = np.arange(len(frequent))
        parents, last_codes = np.divmod(candidates[frequent], base)
        codes = np.column_stack([codes[parents], last_codes.astype(code.dtype)])
        motif = index[keys]
        levels.append(level := MotifLevel(codes, first[motif >= 0], motif[motif >= 0]))
        can_extend = has_successor[level.first_bout + length - 1]
        first, prefix = level.first_bout[can_extend], level.motif[can_extend]
    return levels


@numba.njit(cache=True, nogil=True)
def _count_support(keys: NDArray, sequences: NDArray, key_count: int) -> tuple[NDArray, NDArray]:
    """Return the number of sequences, and of occurrences, of each key. `sequences` is sorted."""
    support, counts = np.zeros(key_count, np.int64), np.zeros(key_count, np.int64)
    last_sequence = np.full(key_count, -1, np.int64)
    for i, key in enumerate(keys):
        counts[key] += 1
        support[key] += last_sequence[key] != sequences[i]
        last_sequence[key] = sequences[i]
    return support, counts
