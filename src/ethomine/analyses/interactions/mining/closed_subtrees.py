"""Find the closed subtrees: those with a higher support than any larger one that contains them."""

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.interactions.kernels import (
    Flags,
    Ints,
    Keys,
    Longs,
    generate_hash_codes,
    kernel,
)
from ethomine.analyses.interactions.mining.subtree_arrays import SubtreeArrays


def find_closed_subtrees(subtrees: SubtreeArrays, *, ordered: bool) -> NDArray[np.bool_]:
    """Return whether each pattern is closed. `subtrees` must hold all the frequent ones."""
    max_child_count = int(np.diff(subtrees.child_offsets).max(initial=0))
    code_count = len(subtrees.label) + int(subtrees.label.max(initial=0)) + 1
    codes = generate_hash_codes(code_count + max_child_count) | np.uint64(1)
    codes, multipliers = np.split(codes, [code_count])
    if not ordered:
        multipliers[:] = 1
    pattern_count = len(subtrees.label)
    bits = (pattern_count + 1).bit_length() + 1
    table, hashes = np.full(1 << bits, -1, np.int32), np.empty(pattern_count, np.uint64)
    pruned = np.empty(subtrees.size.sum(), np.int32), np.zeros(pattern_count + 1, np.int64)
    is_closed = np.ones(pattern_count, np.bool_)
    shift = np.uint64(64 - bits)
    _clear_non_closed(subtrees, codes, multipliers, table, shift, hashes, *pruned, is_closed)
    return is_closed


@kernel
def _clear_non_closed(
    subtrees: SubtreeArrays,
    codes: Keys,
    multipliers: Keys,
    table: Ints,
    shift: np.uint64,
    hashes: Keys,
    pruned: Ints,
    pruned_start: Longs,
    is_closed: Flags,
) -> None:
    """Clear `is_closed` for each pattern that has the support of a pattern one node larger.

    Removing a leaf, or a root with one child, leaves a frequent pattern. It is looked up in `table`
    by the sum of the codes of its label and its children, weighted by position. Children precede
    their parents, so a child's `pruned` patterns are already known.
    """
    label, start, children = subtrees.label, subtrees.child_offsets, subtrees.children
    size, support = subtrees.size, subtrees.support
    pattern_count, mask = len(label), len(table) - 1
    for pattern in range(pattern_count):
        total = codes[pattern_count + label[pattern]]
        for i in range(start[pattern], start[pattern + 1]):
            total += codes[children[i]] * multipliers[i - start[pattern]]
        hashes[pattern], slot = total, np.int64(total >> shift)
        while table[slot] >= 0:
            slot = (slot + 1) & mask
        table[slot] = pattern

    pruned_count = 0
    for pattern in range(pattern_count):
        low, high = start[pattern], start[pattern + 1]
        if high - low == 1 and support[children[low]] == support[pattern]:
            is_closed[children[low]] = False
        shift_delta = np.uint64(0)  # The change in the sum if all later children shift left by one.
        for i in range(high - 1, low - 1, -1):
            child, multiplier = children[i], multipliers[i - low]
            if i + 1 < high:
                shift_delta += codes[children[i + 1]] * (multiplier - multipliers[i + 1 - low])
            remainder = hashes[pattern] - codes[child] * multiplier
            for j in range(max(1, pruned_start[child + 1] - pruned_start[child])):
                if size[child] == 1:
                    total = remainder + shift_delta
                else:
                    total = remainder + codes[pruned[pruned_start[child] + j]] * multiplier
                slot = np.int64(total >> shift)
                while hashes[table[slot]] != total:
                    slot = (slot + 1) & mask
                pruned[pruned_count], pruned_count = table[slot], pruned_count + 1
                if support[table[slot]] == support[pattern]:
                    is_closed[table[slot]] = False
        pruned_start[pattern + 1] = pruned_count
