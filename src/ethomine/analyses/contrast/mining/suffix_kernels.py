"""Compiled passes over a suffix array. Code 0 of the text is a separator, in no pattern."""

import numba
import numpy as np
from numpy.typing import NDArray

# The columns of a node: its suffixes are FIRST <= rank < STOP, and it represents the patterns of
# every length from MIN_LENGTH to MAX_LENGTH. Its support in each group follows.
FIRST, STOP, MIN_LENGTH, MAX_LENGTH, SUPPORT = range(5)


@numba.njit(cache=True, nogil=True)
def compute_lcp_table(text: NDArray, suffixes: NDArray, offsets: NDArray, limit: int) -> NDArray:
    """Return, by rank, each suffix's sequence and its longest common prefix with the previous one.

    Both come from one table by position, so that each suffix costs one cache miss. A common prefix
    ends at a separator or at `limit` symbols; it is at most one shorter at the next position.
    """
    size = len(text)
    table = np.empty((size, 2), np.int32)
    for rank in range(size):
        table[suffixes[rank], 1] = suffixes[rank - 1] if rank else size - 1
    lcp = 0
    for sequence in range(len(offsets) - 1):
        for start in range(offsets[sequence], offsets[sequence + 1]):
            previous = table[start, 1]
            while lcp < limit and text[start + lcp] and text[start + lcp] == text[previous + lcp]:
                lcp += 1
            table[start, 0], table[start, 1] = sequence, lcp
            lcp = max(lcp - 1, 0)
    pairs = table.view(np.int64).ravel()
    by_rank = np.empty(size, np.int64)
    for rank in range(size):
        by_rank[rank] = pairs[suffixes[rank]]
    return by_rank.view(np.int32).reshape(size, 2)


@numba.njit(cache=True, nogil=True)
def measure_suffixes(text: NDArray, suffixes: NDArray) -> NDArray:
    """Return, by rank, the number of symbols in each suffix before a separator."""
    lengths = np.zeros(len(text), np.int32)
    for position in range(len(text) - 2, -1, -1):
        if text[position]:
            lengths[position] = lengths[position + 1] + 1
    return lengths[suffixes]


@numba.njit(cache=True, nogil=True)
def traverse_nodes(
    lcp_table: NDArray,
    suffix_lengths: NDArray,
    group_codes: NDArray,
    limits: tuple[int, int, int],
    nodes: NDArray,
    rankings: NDArray,
    best: NDArray,
) -> NDArray:
    """Visit the suffix tree in post-order, and return a histogram of the candidates' supports.

    Each suffix adds one to its node, and subtracts one from the deepest node that also holds the
    previous suffix of its sequence. Summed up the tree, that counts each sequence once (Hui).

    Parameters
    ----------
    suffix_lengths
        From `measure_suffixes`; or empty, to skip patterns that occur only once.
    group_codes, limits, rankings
        As in `SymbolPatternSearch`.
    nodes
        Output: the nodes within `limits`, until it is full.
    best
        Output, rankings × top × (columns of a node, δ): each ranking's nodes of largest δ, shorter
        patterns first. The caller initialises δ to its minimum.
    """
    min_support, min_length, max_length = limits
    size, width = len(lcp_table), nodes.shape[1]
    stack = np.zeros((min(max_length, size) + 2, width), np.int32)
    last_rank = np.full(len(group_codes), -1, np.int32)
    histogram = np.zeros(len(group_codes) + 1, np.int64)
    top = node_count = 0
    for rank in range(size):
        sequence = lcp_table[rank, 0]
        group_column = SUPPORT + group_codes[sequence]
        previous, last_rank[sequence] = last_rank[sequence], rank
        if previous >= stack[top, FIRST]:
            stack[top, group_column] -= 1
        elif previous >= 0:
            low, span = 0, top
            while span > 1:
                half = span >> 1
                low += half * (stack[low + half, FIRST] <= previous)
                span -= half
            stack[low, group_column] -= 1
        lcp = min(lcp_table[rank + 1, 1], max_length) if rank + 1 < size else 0
        depth = min(suffix_lengths[rank], max_length) if len(suffix_lengths) else lcp
        lcp *= lcp >= min_length
        if depth >= min_length and depth > stack[top, MAX_LENGTH]:
            top += 1
            stack[top, FIRST], stack[top, MAX_LENGTH] = rank, depth
            for column in range(SUPPORT, width):
                stack[top, column] = 0
        stack[top, group_column] += 1
        while stack[top, MAX_LENGTH] > lcp:
            parent_depth = stack[top - 1, MAX_LENGTH]
            stack[top, STOP] = rank + 1
            stack[top, MIN_LENGTH] = length = max(parent_depth + 1, lcp + 1, min_length)
            pooled = 0
            for column in range(SUPPORT, width):
                pooled += stack[top, column]
            if pooled >= min_support:
                histogram[pooled] += 1
                if node_count < len(nodes):
                    for column in range(width):
                        nodes[node_count, column] = stack[top, column]
                    node_count += 1
            for i in range(len(rankings)):
                support, other = stack[top, SUPPORT + rankings[i, 0]], rankings[i, 1]
                delta = support - (stack[top, SUPPORT + other] if other >= 0 else pooled - support)
                # An inlined insertion sort: a call would count references at every node.
                slot = slot_count = best.shape[1] * (support >= rankings[i, 2])
                while slot and (
                    delta > best[i, slot - 1, -1]
                    or (delta == best[i, slot - 1, -1] and length < best[i, slot - 1, MIN_LENGTH])
                ):
                    slot -= 1
                if slot < slot_count:
                    for column in range(width + 1):
                        for row in range(slot_count - 1, slot, -1):
                            best[i, row, column] = best[i, row - 1, column]
                        best[i, slot, column] = stack[top, column] if column < width else delta
            if parent_depth < lcp:  # The parent is new, and starts with this child's suffixes.
                stack[top, MAX_LENGTH] = lcp
            else:
                for column in range(SUPPORT, width):
                    stack[top - 1, column] += stack[top, column]
                top -= 1
    return histogram


@numba.njit(cache=True, nogil=True)
def pack_presence(lcp_table: NDArray, nodes: NDArray, sequence_count: int) -> NDArray:
    """Return which sequences contain each of `nodes`, packed as by ``np.packbits``.

    At a node's last suffix, those are the sequences whose latest suffix is inside the node.
    """
    bits = np.zeros((len(nodes), (sequence_count + 7) // 8), np.uint8)
    last_rank = np.full(bits.shape[1] * 8, -1, np.int32)
    rank = 0
    for node in np.argsort(nodes[:, STOP]):
        while rank < nodes[node, STOP]:
            last_rank[lcp_table[rank, 0]] = rank
            rank += 1
        first = nodes[node, FIRST]
        for byte in range(bits.shape[1]):
            packed = 0
            for bit in range(8):
                packed = packed << 1 | (last_rank[byte * 8 + bit] >= first)
            bits[node, byte] = packed
    return bits


@numba.njit(cache=True, nogil=True)
def find_rank_range(text: NDArray, suffixes: NDArray, pattern: NDArray) -> tuple[int, int]:
    """Return the first rank and the stop of the suffixes that start with `pattern`."""
    bounds = [0, 0]
    for is_upper in range(2):
        low, high = 0, len(suffixes)
        while low < high:
            middle = (low + high) // 2
            start, lcp = suffixes[middle], 0
            while lcp < len(pattern) and text[start + lcp] == pattern[lcp]:
                lcp += 1
            if is_upper if lcp == len(pattern) else text[start + lcp] < pattern[lcp]:
                low = middle + 1
            else:
                high = middle
        bounds[is_upper] = low
    return bounds[0], bounds[1]


@numba.njit(cache=True, nogil=True)
def find_rank_ranges(text: NDArray, suffixes: NDArray, codes: NDArray, offsets: NDArray) -> NDArray:
    """Return `find_rank_range` of each pattern of a `PatternList`, in columns FIRST and STOP."""
    ranges = np.empty((len(offsets) - 1, 2), np.int32)
    for row in range(len(ranges)):
        pattern = codes[offsets[row] : offsets[row + 1]]
        ranges[row, FIRST], ranges[row, STOP] = find_rank_range(text, suffixes, pattern)
    return ranges
