"""Frequent itemsets: the behaviours that occur together, in any order."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.analyses.interactions.config import MAX_PATTERNS
from ethomine.analyses.interactions.kernels import Ints, Longs, generate_hash_codes, kernel
from ethomine.analyses.interactions.mining.fpgrowth import ItemsetArrays, run_fp_growth
from ethomine.analyses.interactions.mining.limits import MiningLimitError, resolve_max_size
from ethomine.analyses.interactions.trees.notation import format_itemsets
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.units import resolve_support_count


class MinedItemsets(NamedTuple):
    """A table of itemsets. Row ``i`` has the items ``members[offsets[i]:offsets[i + 1]]``."""

    table: pd.DataFrame
    members: Ints
    offsets: Longs


def frequent_itemsets(
    transactions: Iterable[Iterable[Hashable]],
    min_support: int | str = 2,
    *,
    max_size: int | None = None,
    max_patterns: int = MAX_PATTERNS,
) -> pd.DataFrame:
    """Find the itemsets that occur in at least `min_support` transactions, by FP-growth.

    Parameters
    ----------
    transactions
        Each a list, set or array of items: all text, or all numbers. Repeats count once.
    min_support
        The least number of transactions that must hold a set, or a percentage such as ``"8%"``.
    max_size
        The most items in a set.
    max_patterns
        Stop with an error, and not out of memory, past this many sets.

    Returns
    -------
    pandas.DataFrame
        `pattern` (the sorted items as text), `size`, `support` (transactions) and `closed` (no
        larger set found is in all the same transactions). Closed sets come first, the commonest on
        top. In `pattern`, an item with a comma or bracket is in double quotes, as in CSV.

    Examples
    --------
    >>> frequent_itemsets([["sit", "sits"], ["sit", "sits", "barks"], ["sit"]], min_support=2)
        pattern  size  support  closed
    0       sit     1        3    True
    1  sit,sits     2        2    True
    2      sits     1        2   False
    """
    items, offsets, names = _encode_transactions(transactions)
    support = resolve_support_count(min_support, len(offsets) - 1)
    return mine_itemsets(items, offsets, names, support, max_size, max_patterns).table


def _encode_transactions(
    transactions: Iterable[Iterable[Hashable]],
) -> tuple[Ints, Longs, Sequence]:
    """Return the item codes, the offsets of the transactions, and the sorted item names."""
    message = "`transactions` must be lists of items, such as [['sit', 'sits'], ['sit']]."
    if isinstance(transactions, pd.DataFrame):
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    rows: list[Any] = list(transactions)
    row_types = set(map(type, rows))
    if any(issubclass(cls, str | bytes) or not issubclass(cls, Iterable) for cls in row_types):
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    item_lists = rows if row_types <= {list, tuple, set} else [list(row) for row in rows]
    first = next(chain.from_iterable(item_lists), "")
    dtype = pa.large_list(pa.large_string()) if isinstance(first, str) else None  # Saves a pass.
    try:
        lists = pa.array(item_lists, dtype, from_pandas=True)
        codes = lists.flatten().dictionary_encode()
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise EthomineError(
            "Items must be all text or all numbers.", ErrorCode.INVALID_INPUT
        ) from error
    if codes.null_count:
        raise EthomineError(
            "`transactions` has a missing value. Remove or name it.", ErrorCode.INVALID_INPUT
        )
    order = pc.sort_indices(codes.dictionary).to_numpy()
    items = np.argsort(order).astype(np.int32).take(codes.indices.to_numpy())
    names = codes.dictionary.take(order).to_pylist()
    return items, lists.offsets.to_numpy().astype(np.int64), names


def mine_itemsets(
    items: Ints,
    transaction_offsets: Longs,
    names: Sequence,
    min_support: int,
    max_size: int | None = None,
    max_patterns: int = MAX_PATTERNS,
) -> MinedItemsets:
    """Mine transactions that are slices of `items`, which index the sorted `names`."""
    size = resolve_max_size(max_size, len(names))
    ranked = _rank_items(items, transaction_offsets, len(names), min_support)
    checksums = generate_hash_codes(len(transaction_offsets) - 1).view(np.int64)
    capacity = min(max_patterns, MAX_PATTERNS)
    while (itemsets := run_fp_growth(*ranked, checksums, min_support, size, capacity + 1)) is None:
        if capacity == max_patterns:
            raise MiningLimitError("itemsets", min_support, max_patterns)
        capacity = min(4 * capacity, max_patterns)
    groups = 1 + np.argsort(-itemsets.support[1:], kind="stable")
    rows, support = np.empty((2, len(itemsets.size) - 1), np.int64)
    closure_sizes = _compute_closure_sizes(itemsets)
    closed_count = _order_itemsets(itemsets, groups, closure_sizes, rows, support)
    offsets = np.append(0, itemsets.size[rows].cumsum())
    member_offsets = np.zeros(len(itemsets.size), np.int64)
    member_offsets[rows], members = offsets[:-1], np.empty(offsets[-1], np.int32)
    _list_members(itemsets, member_offsets, members)
    texts = {item: str(names[item]) for item in ranked[0].tolist()}
    columns = {
        "pattern": format_itemsets(members, offsets, texts),
        "size": np.diff(offsets),
        "support": support,
        "closed": np.arange(len(rows)) < closed_count,
    }
    return MinedItemsets(pd.DataFrame(columns, copy=False), members, offsets)


def _compute_closure_sizes(itemsets: ItemsetArrays) -> Ints:
    """For each group, return the size of the largest itemset with the same transactions."""
    kind, distinct = pd.factorize(itemsets.checksums)
    max_sizes = np.zeros(len(distinct), np.int32)
    np.maximum.at(max_sizes, kind, np.maximum.reduceat(itemsets.size, itemsets.group_start[:-1]))
    return max_sizes[kind]


def _rank_items(
    items: Ints, offsets: Longs, item_count: int, min_support: int
) -> tuple[Ints, Longs, Ints]:
    """Return the frequent items by descending support, and the transactions of each."""
    support = np.zeros(item_count, np.int64)
    _list_transactions(items, offsets, support, np.full(item_count, -1), np.empty(0, np.int32))
    ranked = np.argsort(-support, kind="stable")[: (support >= min_support).sum()]
    start = np.append(0, support[ranked].cumsum())
    cursor, transaction_ids = np.full(item_count, start[-1]), np.empty(start[-1], np.int32)
    cursor[ranked] = start[:-1]
    _list_transactions(items, offsets, cursor, np.full(item_count, -1), transaction_ids)
    return ranked.astype(np.int32), start, transaction_ids


@kernel
def _list_transactions(
    items: Ints, offsets: Longs, cursor: Longs, last_row: Longs, transaction_ids: Ints
) -> None:
    """Write each item's transactions from its `cursor`. Past the end of the array, only count."""
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            item = items[i]
            if last_row[item] != row:
                if cursor[item] < len(transaction_ids):
                    transaction_ids[cursor[item]] = row
                cursor[item], last_row[item] = cursor[item] + 1, row


@kernel
def _order_itemsets(
    itemsets: ItemsetArrays, groups: Longs, closed_size: Ints, rows: Longs, support: Longs
) -> int:
    """List the rows of `groups` and their supports, closed ones first. Return the number closed."""
    index = closed_count = 0
    for is_closed in (True, False):
        closed_count = index
        for group in groups:
            first, stop = itemsets.group_start[group], itemsets.group_start[group + 1]
            for row in range(stop - 1, first - 1, -1):
                if (itemsets.size[row] == closed_size[group]) == is_closed:
                    rows[index], support[index] = row, itemsets.support[group]
                    index += 1
    return closed_count


@kernel
def _list_members(itemsets: ItemsetArrays, member_offsets: Longs, members: Ints) -> None:
    """Write each itemset's sorted items at its offset: those of its prefix, plus its own item."""
    for row in range(1, len(itemsets.size)):
        source = member_offsets[itemsets.prefix[row]]
        target = member_offsets[row]
        item = itemsets.item[row]
        for i in range(itemsets.size[row] - 1):
            other = members[source + i]
            members[target + i], item = min(item, other), max(item, other)
        members[target + itemsets.size[row] - 1] = item
