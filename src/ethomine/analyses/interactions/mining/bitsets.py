"""Count itemsets by intersecting bitsets, with one bitset a label and one bit a tree.

FP-growth mines the observed record. In permuted records, given itemsets must be counted at any
support, which bitsets do directly.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.interactions.kernels import (
    Ints,
    Keys,
    Longs,
    generate_hash_codes,
    inline_kernel,
    kernel,
)
from ethomine.analyses.interactions.mining.limits import MiningLimitError
from ethomine.analyses.interactions.trees.forest import Forest

Bits = NDArray[np.uint64]


class _ItemsetStack(NamedTuple):
    """For each search depth: the itemset's trees and key, and the labels that can extend it."""

    intersection: Bits
    key: Keys
    candidates: Longs
    remaining: Longs


def hash_itemsets(items: Ints, offsets: Longs, label_count: int) -> Keys:
    """Return the key of each slice of `items`: the sum of a random code for each label."""
    codes = generate_hash_codes(label_count)[items]
    return np.diff(np.append(np.uint64(0), codes.cumsum())[offsets])


def build_label_bitsets(forest: Forest) -> Bits:
    """Return a bitset for each label, of the trees that contain it."""
    bits = np.zeros((len(forest.names), len(forest.weight) // 64 + 1), np.uint64)
    _set_bits(forest.label, forest.tree, bits)
    return bits


def find_trees_with_labels(bits: Bits, labels: NDArray) -> NDArray[np.intp]:
    """Return the indices of the trees that contain all `labels`."""
    intersection = np.bitwise_and.reduce(bits[labels]).astype("<u8")
    return np.flatnonzero(np.unpackbits(intersection.view(np.uint8), bitorder="little"))


def count_itemsets(
    forest: Forest, min_support: int, max_size: int, family: Keys, capacity: int
) -> tuple[Keys, Longs, Ints]:
    """Return the keys, supports and sizes of the frequent itemsets.

    A non-empty `family` restricts the result to those keys. It must be sorted, and contain every
    subset of its itemsets. Supports are sums of the trees' weights.
    """
    # Trees that stand for several come first, so that the other words need only a bit count.
    order = np.argsort(forest.weight == 1, kind="stable")
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    bits = build_label_bitsets(replace(forest, tree=rank[forest.tree]))
    surplus = np.zeros(-(-np.count_nonzero(forest.weight > 1) // 64) * 64, np.int64)
    surplus[: len(order)] = forest.weight[order[: len(surplus)]] - 1
    (label_count, word_count), depths = bits.shape, max_size + 1
    stack = _ItemsetStack(
        np.full((depths, word_count), ~np.uint64(0)),
        np.zeros(depths, np.uint64),
        np.tile(np.arange(label_count), (depths, 1)),
        np.full(depths, label_count),
    )
    # Keys are uniformly distributed, so their leading bits index into `family`.
    index_bits = (len(family) + 1).bit_length()
    shift = np.uint64(64 - index_bits)
    starts = np.bincount((family >> shift).astype(np.int64) + 1, minlength=1 << index_bits).cumsum()
    keys, support, size = (np.empty(capacity, dtype) for dtype in ("u8", "i8", "i4"))
    codes, index = generate_hash_codes(label_count), (family, starts, shift)
    itemset_count = _search_intersections(
        bits, surplus, codes, min_support, index, stack, keys, support, size
    )
    if itemset_count > capacity:
        raise MiningLimitError("itemsets", min_support, capacity)
    return keys[:itemset_count].copy(), support[:itemset_count].copy(), size[:itemset_count].copy()


@kernel
def _set_bits(label: Ints, tree: Ints, bits: Bits) -> None:
    for node in range(len(label)):
        bits[label[node], tree[node] >> 6] |= np.uint64(1) << np.uint64(tree[node] & 63)


@inline_kernel
def _count_bits(word: np.uint64) -> np.int64:
    """Count set bits, in the form that LLVM compiles to one instruction."""
    count = np.int64(0)
    while word:
        word, count = word & (word - np.uint64(1)), count + 1
    return count


@kernel
def _search_intersections(
    bits: Bits,
    surplus: Longs,
    codes: Keys,
    min_support: int,
    family_index: tuple[Keys, Longs, np.uint64],
    stack: _ItemsetStack,
    keys: Keys,
    support: Longs,
    size: Ints,
) -> int:
    """Search depth first. Return the itemset count, or ``len(keys) + 1`` on overflow.

    An itemset is extended only by the labels that also extend its prefix. `surplus` has the
    weights of the first trees, less 1.
    """
    (intersection, key, candidates, remaining), (family, starts, shift) = stack, family_index
    word_count, max_size, itemset_count, depth = bits.shape[1], len(remaining) - 1, 0, 1
    while depth:
        remaining[depth] = 0
        for i in range(remaining[depth - 1]):
            label = candidates[depth - 1, i]
            extended_key = key[depth - 1] + codes[label]
            index = starts[extended_key >> shift]
            while index < len(family) and family[index] < extended_key:
                index += 1
            if len(family) and (index == len(family) or family[index] != extended_key):
                continue
            count = np.int64(0)
            for word in range(word_count):
                count += _count_bits(intersection[depth - 1, word] & bits[label, word])
            for word in range(len(surplus) >> 6):
                members = intersection[depth - 1, word] & bits[label, word]
                while members:
                    lower_bits = ~members & (members - np.uint64(1))
                    count += surplus[(word << 6) + _count_bits(lower_bits)]
                    members &= members - np.uint64(1)
            if count >= min_support:
                if itemset_count == len(keys):
                    return itemset_count + 1
                keys[itemset_count] = extended_key
                support[itemset_count] = count
                size[itemset_count] = depth
                itemset_count += 1
                candidates[depth, remaining[depth]] = label
                remaining[depth] += depth < max_size
        while depth and remaining[depth] < 2:
            depth -= 1
        if depth:
            remaining[depth] -= 1
            label = candidates[depth, remaining[depth]]
            key[depth] = key[depth - 1] + codes[label]
            for word in range(word_count):
                intersection[depth, word] = intersection[depth - 1, word] & bits[label, word]
            depth += 1
    return itemset_count
