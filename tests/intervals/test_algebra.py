"""The interval algebra against sets of unit cells."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from ethomine.intervals import algebra
from ethomine.intervals.coverage import RecordingCoverage
from ethomine.intervals.observation import ObservedTime

INTERVALS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 6)).map(lambda pair: (pair[0], sum(pair))),
    max_size=6,
)


def list_cells(intervals):
    return [cell for start, end in intervals for cell in range(int(start), int(end))]


def create_spans(intervals, **fields):
    return [{"start": start, "end": end, **fields} for start, end in intervals]


@given(INTERVALS)
def test_a_union_and_its_gaps_partition_the_extent(intervals):
    union, cells = algebra.unite_intervals(intervals), set(list_cells(intervals))
    assert list_cells(union) == sorted(cells)
    assert (union[1:, 0] > union[:-1, 1]).all()
    extent = set(range(min(cells, default=0), max(cells, default=0)))
    assert list_cells(algebra.find_gaps(intervals)) == sorted(extent - cells)


@given(INTERVALS, INTERVALS)
def test_subtraction_and_overlap_match_sets(intervals, removed):
    holes = set(list_cells(removed))
    expected = [cell for cell in list_cells(intervals) if cell not in holes]
    assert list_cells(algebra.subtract_intervals(intervals, removed)) == expected
    start, end = np.reshape(intervals, (-1, 2)).T
    overlaps = [bool(holes & set(range(*interval))) for interval in intervals]
    assert algebra.find_overlapping(start, end, removed).tolist() == overlaps


@given(INTERVALS, INTERVALS)
def test_groups_are_merged_separately(first, second):
    spans = create_spans(first, animal="a") + create_spans(second, animal="b")
    rows = pd.DataFrame(spans, columns=["animal", "start", "end"]).astype(
        {"start": int, "end": int}
    )
    merged = algebra.merge_intervals(rows, ["animal"])[["start", "end"]].to_numpy().tolist()
    assert merged == [
        row for part in (first, second) for row in algebra.unite_intervals(part).tolist()
    ]


@given(INTERVALS, INTERVALS, INTERVALS)
def test_observed_time_excludes_gaps_and_time_out_of_sight(gaps, hidden, other_hidden):
    coverage = RecordingCoverage(
        observation_periods=create_spans([(2, 9), (12, 24)], session="s"),
        gaps=create_spans(gaps),
        out_of_sight=create_spans(hidden, session="s", animal="a")
        + create_spans(other_hidden, session="s", animal="b"),
        phases=create_spans([(0, 7)], phase="dark"),
    )
    extents = pd.DataFrame({"session": ["s"], "animal": "a", "start": 5.0, "end": 6.0})
    cells = set(list_cells([(2, 9), (12, 24)])) - set(list_cells(gaps + hidden))
    expected = pd.Series(["dark" if cell < 7 else "" for cell in cells]).value_counts().to_dict()
    assert ObservedTime(coverage, extents).compute_seconds_by_phase("s", "a") == expected
