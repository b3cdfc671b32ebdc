"""Choose a miner, and merge the occurrences that it finds."""

from numpy.typing import NDArray

from ethomine.analyses.contrast.mining.contiguous import ContiguousMiner
from ethomine.analyses.contrast.mining.corpus import Corpus
from ethomine.analyses.contrast.mining.gapped import GappedMiner
from ethomine.intervals.algebra import merge_sorted_intervals

type SequenceMiner = ContiguousMiner | GappedMiner


def create_miner(corpus: Corpus, skip: int) -> SequenceMiner:
    """Return a miner of patterns with at most `skip` other symbols between consecutive ones."""
    return GappedMiner(corpus, skip) if skip else ContiguousMiner(corpus)


def merge_occurrences(starts: NDArray, stops: NDArray) -> tuple[NDArray, NDArray]:
    """Merge sorted ranges of positions that overlap. Those that only touch stay separate."""
    first_index, merged_stops = merge_sorted_intervals(starts, stops, max_gap=-1)
    return starts[first_index], merged_stops
