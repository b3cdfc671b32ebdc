"""The positions and sensor traces of clips that are cut from tracks. See `clips`."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.core.geometry import EARTH_RADIUS, Floats, wrap_degrees
from ethomine.storage.clean_table import CleanTable

MAX_FRAMES, MAX_SAMPLES, MAX_TRACES = 150, 400, 6
MAX_SKELETONS, MAX_PATHS = 4, 12
RESOLUTION = 600
"""Positions are quantised to about this many integers across a clip."""
_NON_SENSORS = {"time", "x", "y", "lon", "lat", "point", "likelihood"}


class MotionCutter:
    """Collects the rows of `recording` that fall in each of `clips`, and adds them to the clip."""

    def __init__(self, recording: CleanTable, clips: list[dict[str, Any]]) -> None:
        self.clips, self.has_points = clips, "point" in recording
        self.is_geographic = "lon" in recording
        self.axes = ["lon", "lat"] if self.is_geographic else ["x", "y"] * ("x" in recording)
        self.unit = "m" if self.is_geographic else recording.metadata.length_unit or "units"
        # The y axis points down on a screen, and in a video.
        self.y_sign = 1 if self.unit == "px" or recording.metadata.pixel_scales else -1
        self.shares_clock = pa.types.is_timestamp(recording.time_type)
        self.sensors = [
            field.name
            for field in recording.schema
            if (pa.types.is_floating(field.type) or pa.types.is_integer(field.type))
            and field.name not in _NON_SENSORS
            and not self.has_points
        ]
        self.columns = [*self.axes, "point", *self.sensors]
        self.point_indices: dict[str, int] = {}
        self.bodies: dict[int, dict[str, tuple[Floats, Floats]]] = defaultdict(dict)
        """By clip and animal: times, and positions by frame, body point and axis."""

    def add_rows(self, index: int, animal: str, rows: dict[str, np.ndarray]) -> None:
        """Keep a thinned copy of the `rows` of `animal` that fall in clip `index`."""
        clip = self.clips[index]
        is_focal = clip["animal"] in (animal, "")
        # Without a session or dates, nothing says that two animals were recorded together.
        if self.axes and (is_focal or clip["session"] or self.shares_clock):
            self._add_body(index, animal, rows)
        if is_focal and "traces" not in clip:
            traces = (_encode_trace(name, rows, clip["start"]) for name in self.sensors)
            clip["traces"] = [trace for trace in traces if trace][:MAX_TRACES]

    def _add_body(self, index: int, animal: str, rows: dict[str, np.ndarray]) -> None:
        x, y = (rows[axis] for axis in self.axes)
        is_known = np.isfinite(x) & np.isfinite(y)
        times = np.unique(rows["time"][is_known])
        if not len(times):
            return
        times = times[:: -(-len(times) // MAX_FRAMES)]
        frames = times.searchsorted(rows["time"]).clip(max=len(times) - 1)
        kept = np.flatnonzero(is_known & (times[frames] == rows["time"]))
        codes, names = pd.factorize(rows["point"][kept]) if self.has_points else (kept * 0, [""])
        known = self.point_indices
        points = np.array([known.setdefault(str(name), len(known)) for name in names])[codes]
        positions = np.full((len(times), len(known), 2), np.nan)
        positions[frames[kept], points] = np.column_stack([x[kept], y[kept]])
        self.bodies[index][animal] = times - self.clips[index]["start"], positions

    def encode_clips(self) -> None:
        """Add `bodies` to the clips, and `scale`, the length of one quantisation step."""
        for index, bodies in self.bodies.items():
            clip = self.clips[index]
            focal = clip["animal"] or min(bodies)
            if focal not in bodies:
                continue
            origin = _list_known_points(bodies[focal][1])[0]
            positions = {name: self._project(body[1], origin) for name, body in bodies.items()}
            names = self._select_neighbours(positions, focal, is_group=not clip["animal"])
            extent = np.vstack([_list_known_points(positions[name]) for name in names])
            scale = float(np.ptp(extent, axis=0).max()) / RESOLUTION or 1
            clip["scale"] = scale
            clip["bodies"] = [
                {"name": name, "times": bodies[name][0].round(3).tolist()}
                | {"lines": [_encode_line(line / scale) for line in positions[name].swapaxes(0, 1)]}
                for name in names
            ]

    def _project(self, positions: Floats, origin: Floats) -> Floats:
        """Return `positions` relative to `origin`, in `unit`, with y pointing down."""
        offsets = (positions - origin) * [1, self.y_sign]
        if self.is_geographic:
            offsets[..., 0] = wrap_degrees(offsets[..., 0]) * np.cos(np.radians(origin[1]))
            offsets *= np.radians(EARTH_RADIUS)
        return offsets

    def _select_neighbours(
        self, positions: dict[str, Floats], focal: str, *, is_group: bool
    ) -> list[str]:
        """Return `focal` and its nearest animals, without those that would dwarf its movement."""
        points = {name: _list_known_points(values) for name, values in positions.items()}
        centre, size = points[focal].mean(axis=0), np.ptp(points[focal], axis=0).max()
        distances = {name: np.abs(values - centre).max() for name, values in points.items()}
        max_distance = np.inf if is_group else size * (8 if self.has_points else 3)
        others = [n for n in sorted(distances, key=distances.__getitem__) if n != focal]
        names = [focal, *(name for name in others if distances[name] <= max_distance)]
        return names[: MAX_SKELETONS if self.has_points else MAX_PATHS]

    def infer_bones(self) -> list[tuple[int, int]]:
        """Join each pair of body points that has no third between them: the Gabriel graph."""
        if (count := len(self.point_indices)) < 2:
            return []
        poses = [
            np.pad(body[::30], [(0, 0), (0, count - body.shape[1]), (0, 0)], constant_values=np.nan)
            for bodies in list(self.bodies.values())[:100]
            for _, body in bodies.values()
        ]
        sample = np.vstack(poses)
        distances = np.linalg.norm(sample[:, :, None] - sample[:, None], axis=-1)
        medians = np.ma.median(np.ma.masked_invalid(distances), axis=0).filled(np.inf)
        squares = medians**2
        is_blocked = (squares[:, None] + squares[None] < squares[:, :, None]).any(axis=-1)
        first, second = np.triu(~is_blocked & np.isfinite(medians), 1).nonzero()
        return list(zip(first.tolist(), second.tolist(), strict=True))


def _list_known_points(positions: Floats) -> Floats:
    points = positions.reshape(-1, 2)
    return points[np.isfinite(points[:, 0])]


def _encode_line(line: Floats) -> list[int | None]:
    """Return alternating differences of x and y from the last known position, or None twice."""
    is_known = np.isfinite(line[:, 0])
    deltas = np.full(line.shape, None, object)
    deltas[is_known] = np.diff(line[is_known].round().astype(int), axis=0, prepend=0)
    return deltas.ravel().tolist()


def _encode_trace(name: str, rows: dict[str, np.ndarray], start: float) -> dict[str, Any] | None:
    """Return the sensor `name`, or None if it is constant. Thinning keeps the peaks."""
    is_known = np.isfinite(rows[name])
    times, values = rows["time"][is_known], rows[name][is_known]
    if not len(values) or (low := values.min()) == (high := values.max()):
        return None
    if len(values) > MAX_SAMPLES:
        width = -(-2 * len(values) // MAX_SAMPLES)
        bins = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
        offsets = np.arange(len(bins)) * width
        kept = np.union1d(offsets + bins.argmin(axis=1), offsets + bins.argmax(axis=1))
        times, values = times[kept], values[kept]
    levels = np.rint(100 * (values - low) / (high - low)).astype(int)
    trace = {"name": name, "low": float(low), "high": float(high), "values": levels.tolist()}
    return trace | {"times": (times - start).round(3).tolist()}
