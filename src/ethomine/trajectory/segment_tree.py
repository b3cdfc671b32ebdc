"""The distance from many points to the nearest of many lines, such as a coast.

A k-d tree of the vertices would give the distance to the nearest vertex, not to the line.
"""

from collections.abc import Sequence

import numba
import numpy as np
import shapely
from numpy.typing import NDArray

from ethomine.core.geometry import EARTH_RADIUS, Floats, to_unit_vectors

LEAF_SIZE = 8
MAX_SEGMENT_DEGREES = 0.1
"""A chord of this length lies within 3 m of the Earth's surface."""


def extract_outlines(shapes: Sequence[shapely.Geometry]) -> NDArray[np.object_]:
    """Return `shapes` as single lines and points. Polygons become their rings."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    is_polygon = shapely.get_dimensions(parts) == 2
    return np.concatenate([parts[~is_polygon], shapely.get_rings(parts[is_polygon])])


class SegmentTree:
    """The segments of shapes in longitude and latitude, in a binary tree of bounding boxes."""

    def __init__(self, shapes: Sequence[shapely.Geometry]) -> None:
        lines = shapely.segmentize(extract_outlines(shapes), MAX_SEGMENT_DEGREES)
        coordinates, line = shapely.get_coordinates(lines, return_index=True)
        vertices = to_unit_vectors(*coordinates.T)
        next_vertex = np.arange(len(line)) + np.append(line[1:] == line[:-1], False)
        self.segments, self.boxes = _build_tree(np.stack([vertices, vertices[next_vertex]], axis=1))

    def compute_distance(self, points: Floats) -> Floats:
        """Return the great-circle distance, in metres, from each point to the nearest line."""
        chords = _search_nearest(to_unit_vectors(*points.T), self.segments, self.boxes)
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))


def _build_tree(segments: Floats) -> tuple[Floats, Floats]:
    """Order `segments` by recursive median splits. Return them, and each node's bounding box.

    Node i has the children 2i and 2i + 1. Each leaf holds `LEAF_SIZE` segments.
    """
    leaf_count = 1 << max(0, -(-len(segments) // LEAF_SIZE) - 1).bit_length()
    order = np.linspace(0, len(segments) - 1, leaf_count * LEAF_SIZE).round().astype(np.intp)
    for level in range(leaf_count.bit_length() - 1):
        nodes = order.reshape(1 << level, -1)
        sample = segments[nodes[:, :: max(1, nodes.shape[1] // 8)], 0]
        split_keys = segments[nodes, 0, np.ptp(sample, axis=1).argmax(axis=1)[:, None]]
        partition = np.argpartition(split_keys, nodes.shape[1] // 2, axis=1)
        order = np.take_along_axis(nodes, partition, axis=1).ravel()
    segments = segments[order]
    boxes = np.empty((2 * leaf_count, 2, 3))
    corners, size = segments.reshape(leaf_count, -1, 3), leaf_count
    while size:
        boxes[size : 2 * size] = np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)
        corners = boxes[size : 2 * size].reshape(max(1, size // 2), -1, 3)
        size //= 2
    return segments, boxes


@numba.njit(cache=True, nogil=True)
def _compute_squared_distance(points: Floats, i: int, segments: Floats, k: int) -> float:
    """Return the squared distance from point `i` to segment `k`."""
    dot = squared_length = squared_offset = 0.0
    for axis in range(3):
        edge = segments[k, 1, axis] - segments[k, 0, axis]
        offset = points[i, axis] - segments[k, 0, axis]
        dot, squared_length = dot + edge * offset, squared_length + edge * edge
        squared_offset += offset * offset
    if dot <= 0:
        return squared_offset
    reduction = 2 * dot - squared_length if dot >= squared_length else dot * dot / squared_length
    return max(0.0, squared_offset - reduction)


@numba.njit(cache=True, nogil=True)
def _search_nearest(points: Floats, segments: Floats, boxes: Floats) -> Floats:
    """Return each point's distance to the nearest segment.

    The previous point's segment is the initial bound, which along a track prunes nearly all boxes.
    """
    leaf_count = len(boxes) // 2
    distances = np.full(len(points), np.nan)
    stack = np.empty(64, np.int64)
    nearest = 0
    for i in range(len(points)):
        if np.isnan(points[i, 0]):
            continue
        bound = _compute_squared_distance(points, i, segments, nearest)
        stack[0], size = 1, 1
        while size:
            size -= 1
            node, squared = stack[size], 0.0
            for axis in range(3):
                value = points[i, axis]
                excess = max(boxes[node, 0, axis] - value, value - boxes[node, 1, axis], 0.0)
                squared += excess * excess
            if squared >= bound:
                continue
            if node < leaf_count:
                stack[size], stack[size + 1] = 2 * node, 2 * node + 1
                size += 2
                continue
            for k in range((node - leaf_count) * LEAF_SIZE, (node - leaf_count + 1) * LEAF_SIZE):
                squared = _compute_squared_distance(points, i, segments, k)
                if squared < bound:
                    bound, nearest = squared, k
        distances[i] = np.sqrt(bound)
    return distances
