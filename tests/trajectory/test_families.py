"""The signal families, against planted movement and their invariances."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ethomine.trajectory.accelerometer import (
    compute_acceleration_signals,
    compute_tilt_signals,
    find_accelerometers,
)
from ethomine.trajectory.body import estimate_body_length, infer_body_points
from ethomine.trajectory.families import BodyKinematics, compute_signal_families
from ethomine.trajectory.grid import TickClock, TrackGrid
from ethomine.trajectory.tag_frames import estimate_tag_frame

STEP, POINTS = 1 / 30, ["tail", "hip", "nose"]


def build_chase(transform=lambda position: position):
    """Return two animals of length 10 that move at 20 a second, the second 30 behind the first."""
    x = 20 * STEP * np.arange(200) + np.array([[30], [0]])
    position = np.array(
        [[x + along, 0 * x + across] for along, across in ((0, 0), (4, 2), (10, 0))]
    )
    is_measured = np.ones(x.shape, bool)
    return TrackGrid(TickClock(STEP), 0, ["a", "b"], POINTS, transform(position), {}, is_measured)


def compute_signals(grid, **options):
    axis = infer_body_points([grid])[1]
    body = BodyKinematics(grid, axis, estimate_body_length([grid], axis))
    families = compute_signal_families(grid, body, has_neighbours=True, **options)
    return {name: values for signals in families.values() for name, values in signals.items()}


def test_a_chase_is_measured_in_body_lengths():
    signals = compute_signals(build_chase(), landmarks={"feeder": (200, 0)})
    expected = {
        "speed": [2, 2],
        "forward speed": [2, 2],
        "sideways speed": [0, 0],
        "span from tail to nose": [1, 1],
        "distance to neighbour": [3, 3],
        "distance from nose to neighbour's tail": [4, 2],
        "facing neighbour": [-1, 1],
        "closing speed": [0, 0],
        "distance to landmark feeder": [10, 13],
    }
    for name, values in expected.items():
        assert signals[name][:, 90] == pytest.approx(values, abs=1e-9), name


def test_pose_signals_ignore_the_position_angle_and_zoom_of_the_camera():
    matrix = 3.5 * Rotation.from_euler("z", 1.1).as_matrix()[:2, :2]
    moved = compute_signals(build_chase(lambda xy: np.einsum("ij,pjat->piat", matrix, xy) + 99))
    for name, values in compute_signals(build_chase()).items():
        np.testing.assert_allclose(moved[name], values, atol=1e-6, err_msg=name)


def test_a_lost_point_does_not_change_the_speed():
    grid = build_chase()
    grid.position[2, :, :, 80:100] = np.nan
    assert compute_signals(grid)["speed"][:, 20:-20] == pytest.approx(2)


def test_acceleration_signals_recover_a_planted_gait_however_the_tag_sat():
    time = np.arange(1000) / 50
    acceleration = np.array([0 * time, 0 * time, 1 + 0.3 * np.sin(2 * np.pi * 2 * time)])[:, None]
    upright = compute_acceleration_signals(acceleration, 1 / 50)
    mean_vedba = upright["dynamic acceleration"]["VeDBA"][0, 100:-100].mean()
    assert mean_vedba == pytest.approx(0.3 * 2 / np.pi, rel=0.03)
    assert max(upright["spectrum"], key=lambda k: upright["spectrum"][k].mean()).endswith(" 2 Hz")
    matrix = Rotation.from_euler("y", 0.5).as_matrix()
    tilted = compute_acceleration_signals(np.einsum("ij,jat->iat", matrix, acceleration), 1 / 50)
    assert tilted["tag orientation"]["pitch"] == pytest.approx(0.5)
    for family in ("dynamic acceleration", "spectrum"):
        for name in upright[family].keys() - {"ODBA"}:
            np.testing.assert_allclose(tilted[family][name], upright[family][name], atol=1e-6)


@pytest.mark.parametrize(
    "template",
    [
        *("acc_{}", "acc{}", "a{}", "MPU9250_A{}", "Accelerometer {} (g)", "{}_acc", "{}Accel"),
        *("acceleration-raw-{}", "eobs:acceleration-{}", "bodyAcc.{}", "accel{}_mg"),
    ],
)
def test_accelerometer_columns_are_recognised(template):
    for axes in ("xyz", "XYZ"):
        columns = [template.format(axis) for axis in axes]
        others = [f"{name}{axis}" for name in ("gyro_", "ma", "accuracy_", "G") for axis in axes]
        assert find_accelerometers(others + columns[::-1]) == [columns]
        assert find_accelerometers(columns[:2]) == []


def test_tilt_is_the_same_however_the_tag_sat():
    time = np.arange(2000) / 10
    is_grazing = time % 50 < 20
    pitch = np.where(is_grazing, 0.8, 0.0)
    gait = 1 + np.where(is_grazing, 0.3, 0.01) * np.sin(2 * np.pi * 2 * time)
    upright = np.array([np.sin(pitch), 0 * time, np.cos(pitch)]) * gait
    results = []
    for acceleration in (upright, Rotation.random(rng=0).as_matrix() @ upright):
        epochs = acceleration.reshape(3, -1, 20)
        frame = estimate_tag_frame(epochs.mean(axis=2), np.linalg.norm(epochs.std(axis=2), axis=0))
        results.append(compute_tilt_signals(acceleration[:, None], 0.1, frame[None]))
    tilt = results[0]["tilt towards active posture"][0]
    assert np.median(tilt[is_grazing]) > 0.4 > -0.3 > np.median(tilt[~is_grazing])
    for name, values in results[0].items():
        np.testing.assert_allclose(results[1][name], values, atol=1e-6, err_msg=name)
