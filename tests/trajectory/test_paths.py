import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from ethomine.core import geometry
from ethomine.core.ranges import split_ranges
from ethomine.trajectory.motion import compute_movement_features
from ethomine.trajectory.path import ResampledPath
from ethomine.trajectory.segment_tree import SegmentTree
from ethomine.trajectory.space import CoordinateSpace
from ethomine.trajectory.tick_runs import TickRuns
from ethomine.trajectory.trips import find_home, find_trips

GLOBE, PLANE = CoordinateSpace(is_geographic=True), CoordinateSpace(is_geographic=False)
SPHERE = Geod(a=geometry.EARTH_RADIUS, f=0)


def create_ticks(times, step, max_gap):
    return TickRuns(np.array(times, float), np.array([0]), np.array([len(times)]), step, max_gap)


def test_distance_and_bearing_agree_with_proj():
    ends = np.random.default_rng(0).uniform([-180, -89, -180, -89], [180, 89, 180, 89], (200, 4)).T
    azimuth, _, metres = SPHERE.inv(*ends)
    assert geometry.compute_great_circle_distance(*ends) == pytest.approx(metres)
    assert geometry.compute_bearing(*ends) == pytest.approx(azimuth)


def test_a_step_across_the_date_line_is_short():
    path = ResampledPath(GLOBE, create_ticks([0, 2], 1, 5), np.array([[179.5, 0], [-179.5, 0]]))
    assert abs(path.points[1, 0]) == pytest.approx(180)
    assert path.speed[:2] == pytest.approx(55_597, rel=1e-3)


def test_nothing_is_interpolated_across_a_gap():
    ticks = create_ticks([0, 2, 4, 17, 19, 49], 2, 5)
    assert ticks.time.tolist() == [0, 2, 4, 17, 19, 49]
    assert ticks.is_run_start.tolist() == [True, False, False, True, False, True]


def test_clock_jitter_loses_no_step():
    assert len(create_ticks([0.001, 0.998, 2.001, 2.998], 1, 2.5).time) == 4


@given(st.lists(st.integers(1, 9), min_size=1, max_size=30), st.integers(1, 4))
def test_resampling_is_linear_interpolation_inside_runs(intervals, step):
    times = np.cumsum([0, *intervals]).astype(float)
    points = np.column_stack([np.sin(times), times**2])
    ticks = create_ticks(times, step, 6)
    runs = np.split(times, np.flatnonzero(np.diff(times) > 6) + 1)
    expected = np.concatenate([np.arange(run[0], run[-1] + 0.5, step) for run in runs])
    assert ticks.time.tolist() == expected.tolist()
    assert ticks.interpolate_columns(points)[1] == pytest.approx(
        np.interp(expected, times, times**2)
    )


def test_a_column_is_averaged_over_a_step_that_holds_several_fixes():
    assert create_ticks(range(7), 3, 5).resample_column(
        np.array([1, 2, 6, 4, np.nan, 6, 9])
    ).tolist() == [3, 5, 9]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9))), st.sets(st.integers(0, 30)))
def test_ranges_are_cut_exactly_at_the_cuts(ranges, cuts):
    first = np.array([a for a, _ in ranges], int)
    stop = first + np.array([n for _, n in ranges], int)
    expected = []
    for i, (a, b) in enumerate(zip(first, stop, strict=True)):
        edges = [a, *sorted(c for c in cuts if a < c < b), b]
        expected += [(edges[k], edges[k + 1], i) for k in range(len(edges) - 1)]
    assert (
        list(zip(*split_ranges(first, stop, np.array(sorted(cuts), int)), strict=True)) == expected
    )


def test_worm_variables():
    moves = [1, 1, 1, -1, 1, 1, 1j, 1j, 1j, 1j, 1j, 1j, 1, 1]
    track = np.cumsum([0, *moves])
    path = ResampledPath(
        PLANE, create_ticks(range(15), 1, 2), np.column_stack([track.real, track.imag])
    )
    assert path.turning_angle[1:8].tolist() == [0, 0, 180, 180, 0, 90, 0]
    assert np.flatnonzero(path.detect_pirouettes(90, 3) == 1).tolist() == [3, 4, 5, 6, 12]
    assert path.detect_retreats(np.array([[-9.0, 0]]))[:5].tolist() == [1, 1, 1, 0, 1]


def list_trips(distances, times=None):
    times = np.arange(len(distances)) if times is None else times
    return [
        tuple(t)
        for t in find_trips(np.array(times, float), np.array(distances, float), 3, 2.5, None)
    ]


def test_trips_run_from_colony_to_colony():
    assert list_trips([0, 1, 9, 20, 9, 1, 9, 20, 40, 50]) == [(1, 6, True), (5, 10, False)]
    assert list_trips([50, 40, 20, 9, 1]) == [(0, 5, False)]


def test_a_burrow_nester_makes_separate_trips():
    trip = [5, 10, 30, 60, 30, 10, 5]
    assert list_trips(trip * 2, [*range(7), *range(500, 507)]) == [(0, 7, True), (7, 14, True)]


def test_a_logger_that_resumes_at_the_colony_leaves_the_trip_unfinished():
    assert list_trips([0, 30, 60, 58, 0], [0, 1, 2, 3, 500]) == [(0, 4, False)]


def test_a_gap_at_sea_does_not_end_a_trip():
    assert list_trips([0, 30, 60, 58, 30, 0], [0, 1, 2, 500, 501, 502]) == [(0, 6, True)]


def test_home_is_where_a_track_returns_not_where_it_stays_longest():
    def create_trip(target, stay_length):
        return [
            *np.linspace(0, target, 20),
            *[target] * stay_length,
            *np.linspace(target, 0, 20),
            0,
            0,
        ]

    track = np.array(
        [*create_trip(100, 300), *create_trip(100j, 5), *create_trip(-90, 5), *create_trip(-80j, 5)]
    )[30:-25]
    points = np.column_stack([track.real, track.imag]) + 1000
    assert find_home(PLANE, np.arange(len(track), dtype=float), points, 3) == pytest.approx(
        [1000, 1000]
    )


def test_distance_to_lines_agrees_with_brute_force():
    rng = np.random.default_rng(0)
    walks = [
        rng.uniform([178, 60], [180, 62]) + rng.normal(0, 0.05, (40, 2)).cumsum(0) for _ in range(6)
    ]
    shapes = [
        *map(shapely.LineString, walks),
        shapely.box(176, 59, 177, 60),
        shapely.Point(-178, 61),
    ]
    points = np.column_stack(
        [geometry.wrap_degrees(rng.uniform(175, 184, 60)), rng.uniform(58, 63, 60)]
    )
    dense = shapely.get_coordinates(shapely.segmentize(shapes, 0.001))
    expected = [geometry.compute_great_circle_distance(*point, *dense.T).min() for point in points]
    assert SegmentTree(shapes).compute_distance(points) == pytest.approx(expected, abs=15)


def test_tick_runs_and_the_grid_give_the_same_kinematics():
    rng = np.random.default_rng(0)
    time = np.append(0, rng.uniform(40, 80, 99).cumsum())
    points = np.array([179.9, 60]) + rng.normal(0, 0.02, (100, 2)).cumsum(axis=0)
    points[:, 0] = geometry.wrap_degrees(points[:, 0])
    path = ResampledPath(GLOBE, create_ticks(time, 60, 150), points)
    track = pd.DataFrame({"animal": "a", "time": time, "lon": points[:, 0], "lat": points[:, 1]})
    features = compute_movement_features(track, path.ticks.time[1:-1], 60, interval=60)
    np.testing.assert_allclose(path.speed[1:-1], features["speed mean"])
    expected_angles = np.degrees(features["turning mean"] * 60)
    np.testing.assert_allclose(path.turning_angle[1:-1], expected_angles, atol=1e-4)
