import threading
import time

from hypothesis import given
from hypothesis import strategies as st

from ethomine.core.batching import partition_by_count, partition_by_size
from ethomine.core.parallel import map_in_threads

SIZES = st.lists(st.integers(0, 9), max_size=12)


@given(SIZES, st.integers(1, 5))
def test_batches_by_count_cover_all_items_and_are_balanced(sizes, batch_count):
    batches = [sizes[batch] for batch in partition_by_count(sizes, batch_count)]
    assert len(batches) == batch_count
    assert [size for batch in batches for size in batch] == sizes
    assert max(map(sum, batches)) <= sum(sizes) / batch_count + max(sizes, default=0)


@given(SIZES, st.integers(1, 12))
def test_batches_by_size_are_the_greedy_ones(sizes, max_size):
    expected = []
    for size in sizes:
        if not expected or sum(expected[-1]) + size > max_size:
            expected.append([])
        expected[-1].append(size)
    assert [sizes[batch] for batch in partition_by_size(sizes, max_size)] == expected


def test_threads_keep_the_order_and_bound_the_items_in_flight():
    started, thread_ids = [], set()

    def record_item(item):
        started.append(item)
        thread_ids.add(threading.get_ident())
        time.sleep(0.01)
        return item

    for expected, result in enumerate(map_in_threads(record_item, range(12), 3)):
        assert result == expected
        assert len(started) <= expected + 3
    assert len(started) == 12
    assert len(thread_ids) > 1
