"""Infer which body points to use, the body's axis, and its length, from tracked poses."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from ethomine.core.geometry import Floats
from ethomine.trajectory import motion
from ethomine.trajectory.filters import compute_central_difference
from ethomine.trajectory.grid import TrackGrid

DEFAULT_POINT_COUNT = 6
COURSE_SECONDS, MIN_ALIGNMENT, MIN_RELATIVE_ALIGNMENT = 0.3, 0.25, 0.85
BODY_LENGTH_QUANTILE = 0.75
"""Above the median, because an animal that curls up or rears looks shorter than it is."""


def compute_finite_quantile(values: Floats, quantile: float = 0.5) -> float:
    """Return a quantile of the finite `values`, or 0 if there are none."""
    finite = values[np.isfinite(values)]
    return float(np.quantile(finite, quantile)) if len(finite) else 0.0


def _concatenate_points(grids: Sequence[TrackGrid]) -> dict[str, Floats]:
    flattened = [grid.position.reshape(*grid.position.shape[:2], -1) for grid in grids]
    return dict(zip(grids[0].points, np.concatenate(flattened, axis=-1), strict=True))


def infer_body_points(
    grids: Sequence[TrackGrid], max_count: int = DEFAULT_POINT_COUNT, *, prefer_length: bool = True
) -> tuple[list[str], list[str]]:
    """Return up to `max_count` of the points of `grids`, and the rear and front of the body axis.

    Points are selected by farthest-point sampling from the first. The axis is the pair that best
    aligns with movement or, with `prefer_length`, the longest of those that align nearly as well.
    `grids` must have the same points, at least two.
    """
    positions = _concatenate_points(grids)
    names = list(positions)

    def measure_span(axis: tuple[str, str]) -> float:
        return compute_finite_quantile(motion.compute_norm(positions[axis[1]] - positions[axis[0]]))

    selected, distances = names[:1], dict.fromkeys(names[1:], np.inf)
    if prefer_length:  # Start from one end of the body, so that both ends are selected.
        selected = [max(names, key=lambda point: measure_span((names[0], point)))]
        distances = {point: np.inf for point in names if point not in selected}
    while distances and len(selected) < max_count:
        for point, distance in distances.items():
            distances[point] = min(distance, measure_span((selected[-1], point)))
        selected.append(max(distances, key=distances.__getitem__))
        del distances[selected[-1]]
    points = [point for point in names if point in selected]
    velocity = motion.compute_derivative(positions[points[0]], grids[0].clock.step)
    course = motion.normalise_vectors(velocity)
    if prefer_length:  # Weight by speed, since the course of a still animal is tracking noise.
        span = max(1, round(COURSE_SECONDS / grids[0].clock.step))
        course = compute_central_difference(positions[points[0]], span, 1)
        speed = motion.compute_norm(course)
        limit = compute_finite_quantile(speed, 0.95) or 1.0
        course /= np.maximum(speed, limit)

    def score_alignment(axis: tuple[str, str]) -> float:
        direction = motion.normalise_vectors(positions[axis[1]] - positions[axis[0]])
        return float(np.nansum(motion.compute_dot_product(direction, course)))

    scores = {axis: score_alignment(axis) for axis in permutations(points, 2)}
    threshold = max(scores.values()) * (MIN_RELATIVE_ALIGNMENT if prefer_length else 1)
    if prefer_length and threshold < MIN_ALIGNMENT * np.nansum(motion.compute_norm(course)):
        threshold = 0  # The animals hardly walked, so their movement does not reveal the axis.
    aligned = [axis for axis, score in scores.items() if score >= threshold]
    return points, list(max(aligned, key=measure_span))


def estimate_body_length(grids: Sequence[TrackGrid], body_axis: Sequence[str]) -> float:
    """Return the usual distance between the ends of `body_axis`, or 0 if it was never seen."""
    positions = _concatenate_points(grids)
    spans = motion.compute_norm(positions[body_axis[1]] - positions[body_axis[0]])
    return compute_finite_quantile(spans, BODY_LENGTH_QUANTILE)
