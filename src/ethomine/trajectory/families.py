"""The signals that describe behaviour at each tick, grouped in named families.

No signal is specific to a species. Lengths are in body lengths if the animal has a body axis, and
otherwise in the unit of the grid. Angles are cosines: 1 is towards a target, or the same way as it.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethomine.core.geometry import Floats
from ethomine.trajectory.accelerometer import (
    STATIC_SECONDS,
    compute_acceleration_signals,
    compute_tilt_signals,
    find_accelerometers,
)
from ethomine.trajectory.filters import (
    average_known,
    compute_central_difference,
    compute_known_median,
    shift_ticks,
)
from ethomine.trajectory.grid import TrackGrid
from ethomine.trajectory.motion import (
    Signals,
    compute_derivative,
    compute_dot_product,
    compute_norm,
    normalise_vectors,
)
from ethomine.trajectory.neighbours import (
    compute_group_signals,
    find_neighbours,
    take_neighbour_values,
)

type SignalFamilies = dict[str, Signals]

SOCIAL_FAMILIES = ("distance", "orientation", "relative motion", "group")
"""The families that depend on other animals."""
JITTER_SECONDS, VELOCITY_SECONDS, SUSTAINED_FACTOR = 0.07, 0.2, 5


def compute_context_seconds(position_interval: float) -> float:
    """Return the seconds on either side of a tick on which its signals can depend."""
    return max(STATIC_SECONDS, (SUSTAINED_FACTOR + 1) * max(VELOCITY_SECONDS, position_interval))


class BodyKinematics:
    """The positions, velocities and headings of the animals in `grid`, in units of `body_length`.

    Parameters
    ----------
    body_axis
        The rear and front points. Without them, the heading is the direction of travel.
    position_interval
        The seconds between fixes, if they are further apart than the ticks.
    """

    def __init__(
        self,
        grid: TrackGrid,
        body_axis: Sequence[str] = (),
        body_length: float = 1.0,
        position_interval: float = 0.0,
    ) -> None:
        self.points, self.step, self.body_length = grid.points, grid.clock.step, body_length or 1.0
        self.position = grid.position / self.body_length
        self.axis = [grid.points.index(point) for point in body_axis]
        self.span = max(1, round(max(VELOCITY_SECONDS, position_interval) / self.step))

    def differentiate(self, values: Floats, factor: float = 1) -> Floats:
        """Return the change per second over `factor` times the ticks that a velocity spans."""
        return compute_central_difference(values, max(1, round(factor * self.span)), self.step)

    def compute_turning_rate(self, heading: Floats, factor: int = 1) -> Floats:
        """Return the unsigned angular speed of the unit vectors `heading`, in radians a second."""
        span = factor * self.span
        chord = shift_ticks(heading, span // 2) - shift_ticks(heading, span // 2 - span)
        return 2 * np.arcsin(np.minimum(compute_norm(chord) / 2, 1)) / (span * self.step)

    @cached_property
    def centre(self) -> Floats:
        """Axes × animals × ticks: the mean of the points that were seen."""
        return average_known(self.position)

    @cached_property
    def point_velocity(self) -> Floats:
        """Points × axes × animals × ticks. Next to a gap it is measured over one tick."""
        velocity = self.differentiate(self.position)
        if self.span == 1:
            return velocity
        return np.where(np.isnan(velocity), self.differentiate(self.position, 0), velocity)

    @cached_property
    def velocity(self) -> Floats:
        """The mean velocity of the points, which does not jump when a point is lost."""
        return average_known(self.point_velocity)

    @cached_property
    def heading(self) -> Floats:
        """Axes × animals × ticks of unit vectors."""
        if not self.axis:
            return normalise_vectors(self.velocity)
        return normalise_vectors(self.position[self.axis[1]] - self.position[self.axis[0]])


def compute_motion_family(body: BodyKinematics, *, per_point: bool = False) -> Signals:
    """Return speeds, acceleration and turning, of the whole body and of its points."""
    speed = compute_norm(body.velocity)
    sustained = average_known(body.differentiate(body.position, SUSTAINED_FACTOR))
    signals = {
        "speed": speed,
        "sustained speed": compute_norm(sustained),
        "acceleration": compute_norm(body.differentiate(body.velocity)),
        "turning": body.compute_turning_rate(body.heading),
        "sustained turning": body.compute_turning_rate(
            body.heading if body.axis else normalise_vectors(sustained), SUSTAINED_FACTOR
        ),
    }
    if len(body.points) > 1:
        speeds = compute_norm(body.point_velocity.swapaxes(0, 1))
        jitter = body.differentiate(body.position, JITTER_SECONDS / VELOCITY_SECONDS)
        signals |= {
            "speed of slowest point": np.fmin.reduce(speeds),
            "speed of fastest point": np.fmax.reduce(speeds),
            "speed of points": compute_known_median(speeds),
            "jitter of points": compute_known_median(compute_norm(jitter.swapaxes(0, 1))),
        }
        indices = range(len(speeds)) if per_point else body.axis
        signals |= {f"speed of {body.points[index]}": speeds[index] for index in indices}
    return signals


def compute_posture_family(body: BodyKinematics) -> Signals:
    """Return the spans between points, and shape and velocity in the animal's own frame."""
    if not body.axis:
        return {}

    def compute_lateral_norm(vectors: Floats) -> Floats:
        along = compute_dot_product(vectors, body.heading)
        return compute_norm(vectors - along * body.heading)

    offsets = body.position - body.position[body.axis[0]]
    relative_velocity = (body.point_velocity - body.velocity).swapaxes(0, 1)
    signals = {
        "forward speed": compute_dot_product(body.velocity, body.heading),
        "sideways speed": compute_lateral_norm(body.velocity),
        "bend": average_known(np.stack([compute_lateral_norm(offset) for offset in offsets])),
        "change of posture": average_known(compute_norm(relative_velocity)),
    }
    for (first, start), (second, end) in combinations(
        zip(body.points, body.position, strict=True), 2
    ):
        signals[f"span from {first} to {second}"] = compute_norm(end - start)
    return signals


def name_point_distance(own_point: str, neighbour_point: str) -> str:
    """Return the name of the signal that is the distance between two animals' points."""
    return f"distance from {own_point} to neighbour's {neighbour_point}"


def compute_pair_families(
    body: BodyKinematics, nearest: NDArray[np.int32], *, per_point: bool = False
) -> SignalFamilies:
    """Relate each animal to its `nearest` neighbour, as `find_neighbours` returns it."""
    offset = take_neighbour_values(body.centre, nearest) - body.centre
    bearing = normalise_vectors(offset)
    velocity = take_neighbour_values(body.velocity, nearest)
    heading = take_neighbour_values(body.heading, nearest)
    distance = {"distance to neighbour": compute_norm(offset)}
    if len(body.points) > 1:
        targets = take_neighbour_values(body.position, nearest).swapaxes(0, 1)
        spans = np.stack([compute_norm(targets - point[:, None]) for point in body.position])
        gaps = np.fmin.reduce(spans, axis=1)
        distance["gap to neighbour"] = np.fmin.reduce(gaps)
        for point, gap in zip(body.points, gaps, strict=True):
            distance[f"gap from {point} to neighbour"] = gap
        for own, other in product(range(len(spans)) if per_point else body.axis, repeat=2):
            distance[name_point_distance(body.points[own], body.points[other])] = spans[own, other]
    orientation = {
        "facing neighbour": compute_dot_product(body.heading, bearing),
        "faced by neighbour": -compute_dot_product(heading, bearing),
        "alignment with neighbour": compute_dot_product(body.heading, heading),
    }
    relative_motion = {
        "approach to neighbour": compute_dot_product(body.velocity, bearing),
        "closing speed": compute_dot_product(body.velocity - velocity, bearing),
        "speed of neighbour": compute_norm(velocity),
        "speed against neighbour": compute_norm(body.velocity - velocity),
    }
    return {"distance": distance, "orientation": orientation, "relative motion": relative_motion}


def compute_landmark_family(body: BodyKinematics, landmarks: Mapping[str, ArrayLike]) -> Signals:
    """Relate the front of each animal to `landmarks`, given in the coordinates of the grid."""
    front = body.position[body.axis[1]] if body.axis else body.centre
    front, signals = np.where(np.isnan(front), body.centre, front), {}
    for name, position in landmarks.items():
        offset = np.reshape(position, (len(front), -1, 1)) / body.body_length - front
        signals[f"distance to landmark {name}"] = compute_norm(offset)
        signals[f"facing landmark {name}"] = compute_dot_product(
            body.heading, normalise_vectors(offset)
        )
    return signals


def compute_sensor_families(grid: TrackGrid, tag_frames: Mapping[str, Floats]) -> SignalFamilies:
    """Return each accelerometer's families, and ``sensors``: other readings and their changes.

    The signals of a second accelerometer end in the name of its x column.
    """
    families: SignalFamilies = {"sensors": {}}
    other_sensors = dict(grid.sensors)
    for index, columns in enumerate(find_accelerometers(grid.sensors)):
        axes = np.stack([other_sensors.pop(column) for column in columns])
        suffix = f" of {columns[0]}" if index else ""
        by_family = compute_acceleration_signals(axes, grid.clock.step)
        if (frames := tag_frames.get(columns[0])) is not None:
            by_family["tilt"] = compute_tilt_signals(axes, grid.clock.step, frames)
        for family, signals in by_family.items():
            families.setdefault(family, {}).update({k + suffix: v for k, v in signals.items()})
    for name, values in other_sensors.items():
        change = np.abs(compute_derivative(values, grid.clock.step))
        families["sensors"] |= {f"sensor {name}": values, f"change in sensor {name}": change}
    return families


def compute_signal_families(
    grid: TrackGrid,
    body: BodyKinematics | None = None,
    *,
    landmarks: Mapping[str, ArrayLike] | None = None,
    tag_frames: Mapping[str, Floats] | None = None,
    has_neighbours: bool = False,
    has_group: bool = False,
    per_point: bool = False,
    nearest: NDArray[np.int32] | None = None,
) -> SignalFamilies:
    """Return every family that `grid` supports, each as animals × ticks by signal name.

    The names depend on the arguments and on the grid's points, sensors and step, never on its
    values. Extend `grid` by `compute_context_seconds` on either side of the ticks that you need.

    Parameters
    ----------
    body
        The kinematics of `grid`. By default they have no body axis, and so no ``posture``.
    landmarks
        By name, the coordinates of a fixed point: axes, or axes × animals.
    tag_frames
        By the x column of an accelerometer, the `frames` of `compute_tilt_signals`.
    has_neighbours, has_group
        Whether to relate each animal to its nearest neighbour, and to all other animals.
    per_point
        Whether speeds, and distances between two bodies, are of all points or only the axis's ends.
    nearest
        The result of `find_neighbours`, if it is already known.

    Returns
    -------
    dict
        Those of ``motion``, ``posture``, ``landmarks``, `SOCIAL_FAMILIES`, ``sensors``,
        ``dynamic acceleration``, ``tag orientation``, ``tilt`` and ``spectrum``
        that are not empty.
    """
    families: SignalFamilies = {}
    if grid.points:
        body = body or BodyKinematics(grid)
        families["motion"] = compute_motion_family(body, per_point=per_point)
        families["posture"] = compute_posture_family(body)
        families["landmarks"] = compute_landmark_family(body, landmarks or {})
        if has_neighbours:
            nearest = find_neighbours(grid.centre, 0)[0] if nearest is None else nearest
            families |= compute_pair_families(body, nearest, per_point=per_point)
        if has_group:
            families["group"] = compute_group_signals(body.centre, body.velocity, body.heading)
    families |= compute_sensor_families(grid, tag_frames or {})
    return {name: signals for name, signals in families.items() if signals}
