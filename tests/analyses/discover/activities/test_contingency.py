import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from ethomine.analyses.discover.activities.contingency import (
    compute_adjusted_rand,
    compute_best_jaccard,
    cross_tabulate,
)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_the_adjusted_rand_index_matches_scikit_learns(pairs):
    first, second = np.transpose(pairs)
    assert compute_adjusted_rand(cross_tabulate(first, second)) == pytest.approx(
        adjusted_rand_score(first, second)
    )


def test_overlap_is_the_jaccard_index_of_the_best_match():
    table = cross_tabulate(np.array([0, 0, 0, 1]), np.array([1, 1, 0, 0]))
    assert compute_best_jaccard(table) == pytest.approx([2 / 3, 1 / 2])
