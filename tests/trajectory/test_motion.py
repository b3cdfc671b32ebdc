import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ethomine.core.geometry import compute_great_circle_distance
from ethomine.intervals.algebra import split_at_edges
from ethomine.trajectory.grid import TickClock, resample_to_grid
from ethomine.trajectory.motion import compute_movement_features
from ethomine.trajectory.summaries import pool_windows, summarise_windows

FEW_EXAMPLES = settings(max_examples=40, deadline=None, derandomize=True)


@FEW_EXAMPLES
@given(st.integers(0, 999))
def test_summaries_equal_pandas(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((1, 30)) < 0.4, np.nan, 1e6 + rng.normal(size=(1, 30)))
    first = rng.integers(-3, 30, 8)
    stop = np.maximum(first, 0) + rng.integers(0, 9, 8)
    parts = [pd.Series(values[0, max(a, 0) : b]) for a, b in zip(first, stop, strict=True)]
    expected = [[p.count(), p.mean(), p.std(ddof=0), p.min(), p.max()] for p in parts]
    np.testing.assert_allclose(
        np.array(summarise_windows(values, first, stop))[:, 0].T, expected, 1e-7
    )


def test_pooling_equal_windows_equals_summarising_them_together():
    values = np.random.default_rng(0).normal(size=(2, 12))
    mean, sd = pool_windows(summarise_windows(values, [0, 4, 8], [4, 8, 12]), [0], [3])
    np.testing.assert_allclose([mean[:, 0], sd[:, 0]], [values.mean(1), values.std(1)])


@FEW_EXAMPLES
@given(st.lists(st.tuples(st.integers(-4, 24), st.integers(-4, 24)), max_size=6))
def test_split_durations_equal_the_overlaps(intervals):
    start, end = np.array(intervals, float).reshape(-1, 2).T
    edges = np.array([0.0, 3, 4, 11, 20])
    actual = np.zeros((len(start), 4))
    interval, bins, length = split_at_edges(start, end, edges)
    actual[interval, bins] = length
    overlap = np.minimum(end[:, None], edges[1:]) - np.maximum(start[:, None], edges[:-1])
    np.testing.assert_array_equal(actual, np.maximum(overlap, 0))


def test_collars_a_few_milliseconds_apart_share_a_tick():
    fixes = pd.DataFrame({"animal": ["a", "b"], "time": [9.998, 10.001], "x": [1, 2], "y": 0})
    grid = resample_to_grid(fixes, TickClock(1), range(9, 12), points=[""], max_gap=2)
    np.testing.assert_array_equal(grid.centre[0], [[np.nan, 1, np.nan], [np.nan, 2, np.nan]])


def test_speed_is_right_across_the_date_line():
    lon = (np.arange(10) * 0.001 + 179.995 + 180) % 360 - 180
    track = pd.DataFrame({"animal": "a", "time": np.arange(10) * 60.0, "lon": lon, "lat": 50.0})
    actual = compute_movement_features(track, [0], 600, interval=60).iloc[0]
    assert actual["speed mean"] == pytest.approx(
        compute_great_circle_distance(0, 50, 0.001, 50) / 60
    )
    assert actual["straightness"] == pytest.approx(1)


def test_circling_has_its_turning_rate_and_a_gap_has_no_features():
    time = np.r_[0:50, 100:150].astype(float)
    track = pd.DataFrame(
        {"animal": "a", "time": time, "x": np.cos(time / 5), "y": np.sin(time / 5)}
    )
    actual = compute_movement_features(track, [10, 40, 60], 20, interval=1)
    assert actual["coverage"].tolist() == [1, 0.5, 0]
    np.testing.assert_allclose(actual["turning mean"], [0.2, 0.2, np.nan])


def test_sensors_alone_are_summarised():
    track = pd.DataFrame({"animal": "a", "time": np.arange(8.0), "sway": [1, -1] * 4})
    actual = compute_movement_features(track, [2], 4, interval=1, points=[], sensors=["sway"]).iloc[
        0
    ]
    assert actual[["sensor sway sd", "change in sensor sway mean"]].tolist() == [1, 2]
