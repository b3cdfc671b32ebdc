"""Speed, turning angle and pirouettes along runs of ticks."""

from functools import cached_property

import numpy as np

from ethomine.core.geometry import Floats, from_unit_vectors
from ethomine.trajectory import motion
from ethomine.trajectory.space import CoordinateSpace
from ethomine.trajectory.tick_runs import TickRuns


class ResampledPath:
    """The positions of `fixes` at `ticks`. A value is that of the step from a tick to the next.

    Attributes
    ----------
    points
        Ticks × 2, in the coordinates of `space`.
    velocity
        Cartesian axes × ticks. It is NaN at the end of a run.
    """

    def __init__(self, space: CoordinateSpace, ticks: TickRuns, fixes: Floats) -> None:
        self.space, self.ticks = space, ticks
        self._position = ticks.interpolate_columns(space.to_cartesian(fixes))
        self.velocity = motion.compute_forward_velocity(self._position, ticks.step)
        self.velocity[:, ticks.is_run_end] = np.nan
        self.points = self._position[:2].T
        if space.is_geographic:  # A tick at a fix keeps its exact longitude and latitude.
            self.points, mask = fixes[ticks.row], ticks.is_interpolated
            self.points[mask] = np.column_stack(from_unit_vectors(self._position.T[mask]))

    @cached_property
    def speed(self) -> Floats:
        """The distance covered per second."""
        return motion.compute_norm(self.velocity)

    @cached_property
    def turning_angle(self) -> Floats:
        """The change of heading since the previous step, 0 to 180°. It is 0 next to a stop."""
        radians = motion.compute_turning_rate(motion.normalise_vectors(self.velocity), 1)
        # Rounding makes straight lines and right angles exact, for comparison with a threshold.
        return np.where(self.speed * np.roll(self.speed, 1) == 0, 0, np.degrees(radians).round(5))

    def detect_retreats(self, target: Floats) -> Floats:
        """Return 0 for a step that ends nearer to `target` than it began, and otherwise 1."""
        target = self.space.to_cartesian(target).T
        distance = motion.compute_norm(self._position - target)
        next_distance = motion.compute_norm(np.roll(self._position, -1, axis=1) - target)
        return np.where(self.ticks.is_run_end, np.nan, np.heaviside(next_distance - distance, 1))

    def detect_pirouettes(self, min_angle: float, min_run_duration: float) -> Floats:
        """Return 1 at turns of `min_angle` and between two within `min_run_duration`, else 0."""
        turns = np.flatnonzero(self.turning_angle >= min_angle)
        run = np.cumsum(self.ticks.is_run_start)[turns]
        is_joined = (np.diff(turns) * self.ticks.step < min_run_duration) & (np.diff(run) == 0)
        edges = np.zeros(len(self.points))
        edges[turns[:-1][is_joined]] += 1
        edges[turns[1:][is_joined]] -= 1
        is_pirouette = np.cumsum(edges)
        is_pirouette[turns] = 1
        return np.where(np.isnan(self.speed), np.nan, is_pirouette)
