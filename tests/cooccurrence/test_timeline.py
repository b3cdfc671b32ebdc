"""Overlaps of timelines, against a loop over all pairs of intervals."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ethomine.cooccurrence.timeline import build_timeline, count_starts, sum_overlaps

SMALL = st.integers(0, 2)
ROWS = st.lists(st.tuples(SMALL, SMALL, st.integers(0, 9), st.integers(1, 5), SMALL), max_size=15)


def to_timeline(rows):
    animal, place, start, length, x = np.array(rows, int).reshape(-1, 5).T
    return build_timeline(animal, place, start, start + length, x[:, None])


@given(ROWS, ROWS, SMALL)
def test_overlaps_and_counts_match_brute_force(first, second, radius):
    overlaps, counts = np.zeros((2, 3, 3))
    for (a, place, start, length, x), (b, other_place, other, other_length, y) in product(
        first, second
    ):
        if place == other_place:
            overlap = min(start + length, other + other_length) - max(start, other)
            overlaps[a, b] += max(overlap, 0) * (abs(x - y) <= radius)
            counts[a, b] += start <= other < start + length
    timelines = to_timeline(first), to_timeline(second)
    assert sum_overlaps(*timelines, (3, 3), radius).tolist() == overlaps.tolist()
    assert count_starts(*timelines, (3, 3)).tolist() == counts.tolist()


@given(ROWS)
def test_clipping_keeps_the_seconds_inside_the_window(rows):
    expected = np.zeros(3)
    for animal, _, start, length, _ in rows:
        expected[animal] += len({*range(start, start + length)} & {2, 3, 7, 8, 9})
    clipped = to_timeline(rows).clip_to(np.array([[2.0, 4], [7, 10]]))
    assert clipped.sum_by_animal(3).tolist() == expected.tolist()
