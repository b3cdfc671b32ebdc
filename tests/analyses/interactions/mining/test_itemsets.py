import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.interaction_trees import count_all_itemsets

from ethomine.analyses.interactions.mining.itemsets import frequent_itemsets
from ethomine.core.errors import EthomineError

ITEMS = ["a", "b", "c", "d", "Søren", "bite, then (chase)", "seven77"]


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(ITEMS), max_size=9), max_size=12),
    st.integers(1, 4),
    st.sampled_from([None, 1, 3]),
)
def test_itemsets_agree_with_counting_every_subset(transactions, support, max_size):
    expected = count_all_itemsets(transactions, support)
    expected = {items: n for items, n in expected.items() if len(items) <= (max_size or 99)}
    actual = frequent_itemsets(transactions, support, max_size=max_size)
    sets = [tuple(items) for items in csv.reader(actual["pattern"])]
    assert sorted(zip(sets, actual["support"], strict=True)) == sorted(expected.items())
    assert actual["size"].tolist() == [len(items) for items in sets]
    closed = [
        not any(set(items) < set(other) and n == expected[items] for other, n in expected.items())
        for items in sets
    ]
    assert actual["closed"].tolist() == closed == sorted(closed, reverse=True)
    assert actual.equals(frequent_itemsets(transactions[::-1], support, max_size=max_size))


@pytest.mark.parametrize(("support", "max_size"), [(1, None), (4, None), (2, 5)])
def test_many_items_agree_with_counting_every_subset(support, max_size):
    flags = np.random.default_rng(0).random((20, 14)) < 0.7
    transactions = [np.flatnonzero(row).tolist() for row in flags]
    actual = frequent_itemsets(transactions, support, max_size=max_size)
    assert dict(zip(actual["pattern"], actual["support"], strict=True)) == {
        ",".join(map(str, items)): n
        for items, n in count_all_itemsets(transactions, support).items()
        if len(items) <= (max_size or 99)
    }


@pytest.mark.parametrize(
    ("name", "support", "count"),
    [
        ("mushroom", 1625, 53_583),
        ("mushroom", 813, 574_431),
        ("chess", 2238, 48_731),
        ("retail", 441, 580),
    ],
)
def test_counts_match_other_miners(real_data, name, support, count):
    lines = (real_data / "fimi" / f"{name}.dat").read_text().splitlines()
    assert len(frequent_itemsets(map(str.split, lines), support)) == count


def test_a_boundary_share_and_an_item_in_every_transaction():
    actual = frequent_itemsets([["all", "some"]] * 7 + [["all"]] * 18, "28%")
    assert actual[["pattern", "support"]].to_numpy().tolist() == [
        ["all", 25],
        ["all,some", 7],
        ["some", 7],
    ]


def test_numbers_sort_as_numbers_in_any_container():
    actual = frequent_itemsets([np.array([10, 2]), {2, 10}, iter([2, 10])], 3)
    assert actual["pattern"][0] == "2,10"


def test_one_wide_transaction_stops_and_names_the_limits():
    with pytest.raises(EthomineError, match=r"`min_support`.*`max_size`"):
        frequent_itemsets([range(28)], 1)
    assert len(frequent_itemsets([range(28)], 1, max_size=2)) == 28 + 28 * 27 // 2
    assert len(frequent_itemsets([range(21)], 1, max_patterns=2**21 - 1)) == 2**21 - 1


@pytest.mark.parametrize("transactions", [["sit", "sits"], [1, 2], [["a", 1]], [["a", None]]])
def test_invalid_transactions_are_rejected(transactions):
    with pytest.raises(EthomineError):
        frequent_itemsets(transactions)
