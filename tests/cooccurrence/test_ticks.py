"""Time together at common ticks, against dense arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ethomine.cooccurrence.ticks import compute_companion_shares, count_joint_ticks


@given(arrays(bool, (4, 9)))
def test_joint_ticks_are_the_product_of_the_masks(is_recorded):
    expected = is_recorded.astype(int) @ is_recorded.T
    assert count_joint_ticks(is_recorded).tolist() == expected.tolist()


@given(arrays(float, (3, 6), elements=st.sampled_from([0, 1, 2, np.nan])), st.integers(0, 5))
def test_companion_shares_match_brute_force(x, shift):
    x[:, -1] = 0  # Every animal and the last tick occur.
    distance = np.abs(x[:, None] - np.roll(x, shift, axis=1))
    distance[range(3), range(3)] = np.nan
    near, present = (distance <= 1).sum(axis=(1, 2)), np.isfinite(distance).sum(axis=(1, 2))
    animal, tick = np.nonzero(np.isfinite(x))
    actual = compute_companion_shares(animal, tick, x[animal, tick][:, None], 1, shift)
    assert actual == pytest.approx(near / np.where(present, present, np.nan), nan_ok=True)
