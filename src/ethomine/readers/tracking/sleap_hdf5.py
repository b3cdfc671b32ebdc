"""SLEAP's HDF5 files: the project or predictions (``.slp``), and the analysis export (``.h5``).

In an ``.slp``, each record of ``frames`` has a range of ``instances``, and each instance a range of
``points`` (if manually placed) or ``pred_points``. A line is an instance's number, from 1. The
analysis export is a dense array of tracks, and a line is a frame's number, from 1.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pyarrow as pa

from ethomine.readers.hdf5.files import (
    count_block_rows,
    decode_text,
    list_root_names,
    open_dataset,
    open_hdf5,
    read_texts,
)
from ethomine.readers.source import IN_MEMORY_FRACTION, InputSource, RawBatch
from ethomine.readers.tracking.pose import PointColumns, unpivot_points
from ethomine.readers.tracking.sleap_instances import (
    IS_USER,
    InstanceFilter,
    extract_video_name,
    name_videos,
)

_LABELS_DATASETS = {"frames", "instances", "metadata"}
_ANALYSIS_DATASETS = {"tracks", "node_names"}
_FIRST_UNKNOWN_FORMAT = 3
_FIRST_CENTRED_FORMAT = 1.1  # Earlier formats put the origin at the corner of the first pixel.
_VALUES = ("x", "y", "likelihood")
_AXES = ("frame", "track", "node", "xy")

type _Records = dict[str, np.ndarray]


def is_sleap_hdf5(source: InputSource) -> bool:
    """Test if the HDF5 file `source` is named ``.slp``, or has the datasets of a SLEAP format."""
    if source.suffix == ".slp":
        return True
    names = list_root_names(source)
    return names >= _LABELS_DATASETS or names >= _ANALYSIS_DATASETS


def _unpivot_poses(
    source: InputSource, instances: RawBatch, nodes: Sequence[str], poses: np.ndarray
) -> RawBatch:
    """Return a row for each point. `poses` has the axes instance, node and `_VALUES`."""
    columns = {name: instances.table[name] for name in ("session", "frame", "animal")}
    points: PointColumns = {}
    for index, node in enumerate(nodes):
        points[None, node] = {value: f"{index}.{value}" for value in _VALUES}
        arrays = (pa.array(values, from_pandas=True) for values in poses[:, index].T)
        columns.update(zip(points[None, node].values(), arrays, strict=True))
    if len(points) < max(len(nodes), 1):
        raise source.create_error("needs a skeleton whose nodes have distinct names.")
    return unpivot_points(source, replace(instances, table=pa.table(columns)), points, "")


def _find_video_path(video: dict[str, Any]) -> str:
    """Return the path of a video, of the source of an embedded one, or of a directory of images."""
    if video.get("source_video"):
        return _find_video_path(video["source_video"])
    path = video.get("backend", {}).get("filename") or video.get("filename") or ""
    return str(PureWindowsPath(path[0]).parent) if isinstance(path, list) else path


class _LabelsFile:
    """An open ``.slp`` file."""

    def __init__(self, source: InputSource, root: Any) -> None:
        self.source, attributes = source, root["metadata"].attrs
        self.format_id = float(attributes.get("format_id", 1))
        if self.format_id >= _FIRST_UNKNOWN_FORMAT:
            message = (
                f"is in SLEAP's format {self.format_id:g}, which is too new. Export it as CSV."
            )
            raise source.create_read_error(message)
        content = attributes["json"]
        metadata = json.loads(content.tobytes() if isinstance(content, np.ndarray) else content)
        self.skeletons = [
            [
                metadata["nodes"][node["id"]]["name"]
                for node in graph.get("nx_graph", graph)["nodes"]
            ]
            for graph in metadata["skeletons"]
        ]
        tracks = [str(json.loads(text)[1]) for text in read_texts(source, root, "tracks_json")]
        self.tracks = pa.array(tracks, pa.string())
        videos = list(map(json.loads, read_texts(source, root, "videos_json")))
        names = name_videos(list(map(_find_video_path, videos)))
        self.sessions = dict(
            enumerate(name or extract_video_name(source.logical_path.stem) for name in names)
        )
        datasets = (str(video.get("backend", {}).get("dataset")) for video in videos)
        ids = [int(match[1]) for name in datasets if (match := re.match(r"video(\d+)/", name))]
        if len(set(ids)) == len(videos):  # Embedded videos keep the ids of their first project.
            self.sessions |= {
                i: self.sessions[n] for n, i in enumerate(ids) if max(ids) >= len(ids)
            }
        dataset_names = ("frames", "instances", "points", "pred_points")
        self.datasets = {name: open_dataset(source, root, name) for name in dataset_names}

    def read_records(self, name: str, indices: np.ndarray) -> _Records:
        """Read the records at `indices` of the dataset `name`, a block at a time."""
        dataset, flat = self.datasets[name], indices.ravel()
        if flat.min() < 0 or flat.max() >= dataset.shape[0]:
            raise IndexError(f"a record of {name} is missing")
        step = count_block_rows(self.source, 2)
        block_numbers = (flat - flat.min()) // step
        records = np.empty((len(flat), *dataset.shape[1:]), dataset.dtype)
        for number in np.unique(block_numbers):
            selected = flat[is_in_block := block_numbers == number]
            start = int(selected.min())
            records[is_in_block] = dataset[start : int(selected.max()) + 1][selected - start]
        if dataset.dtype.names:
            return {field: records[field].reshape(indices.shape) for field in dataset.dtype.names}
        fields = json.loads(dataset.attrs["field_names"])  # SLEAP's web app writes a plain matrix.
        return {field: records[:, i].reshape(indices.shape) for i, field in enumerate(fields)}

    def iter_instances(self) -> Iterator[RawBatch]:
        """Yield the instances of whole frames, with their ``skeleton`` and ``first_point``."""
        frame_count, instance_count = (self.datasets[n].shape[0] for n in ("frames", "instances"))
        pose_values = len(_VALUES) * max(map(len, self.skeletons), default=1)
        step = count_block_rows(self.source, pose_values * -(-instance_count // (frame_count or 1)))
        for first in range(0, frame_count, step):
            frames = self.read_records("frames", np.arange(first, min(first + step, frame_count)))
            starts = frames["instance_id_start"].astype(np.int64)
            counts = frames["instance_id_end"].astype(np.int64) - starts
            if counts.min() < 0 or counts.sum(dtype=float) > instance_count:
                raise IndexError("a frame has an invalid range of instances")
            if not (total := int(counts.sum())):
                continue
            self.source.check_unpacked_size(total * pose_values * 8, IN_MEMORY_FRACTION)
            indices = np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(total)
            instances = self.read_records("instances", indices)
            sessions = pa.array([self.sessions[video] for video in frames["video"].tolist()])
            frame_rows = np.repeat(np.arange(len(counts)), counts)
            tracks = instances["track"].astype(np.int64)
            columns = {
                "session": sessions.take(frame_rows),
                "frame": frames["frame_idx"].astype(np.int64)[frame_rows],
                "animal": self.tracks.take(pa.array(tracks, mask=tracks < 0)),
                IS_USER: instances["instance_type"] == 0,
                "skeleton": instances["skeleton"].astype(np.int64),
                "first_point": instances["point_id_start"].astype(np.int64),
            }
            yield RawBatch(pa.table(columns), indices + 1)

    def read_poses(self, instances: pa.Table, node_count: int) -> np.ndarray:
        """Return the `_VALUES` of each node of `instances`, with NaN where it is not visible."""
        poses = np.full((len(instances), node_count, len(_VALUES)), np.nan)
        indices = instances["first_point"].to_numpy()[:, None] + np.arange(node_count)
        is_user = instances[IS_USER].to_numpy()
        for name, is_selected in (("points", is_user), ("pred_points", ~is_user)):
            if is_selected.any():
                points = self.read_records(name, indices[is_selected])
                scores = points.get("score", np.full(points["x"].shape, np.nan))
                values = np.stack([points["x"], points["y"], scores], axis=-1)
                poses[is_selected] = np.where(points["visible"][..., None], values, np.nan)
        poses[..., :2] -= 0.5 if self.format_id < _FIRST_CENTRED_FORMAT else 0
        return poses


def _read_labels(source: InputSource, root: Any) -> Iterator[RawBatch]:
    file = _LabelsFile(source, root)
    instance_filter = InstanceFilter(source, (batch.table for batch in file.iter_instances()))
    for batch in map(instance_filter.filter_batch, file.iter_instances()):
        yield RawBatch(rejected=batch.rejected)
        skeletons = batch.table["skeleton"].to_numpy()
        for skeleton in np.unique(skeletons):
            is_selected, nodes = skeletons == skeleton, file.skeletons[skeleton]
            instances = RawBatch(batch.table.filter(is_selected), batch.lines[is_selected])
            poses = file.read_poses(instances.table, len(nodes))
            yield _unpivot_poses(source, instances, nodes, poses)


def _read_axes(root: Any) -> list[str]:
    """Return the order in which ``tracks`` stores the `_AXES`."""
    if "dims" in root["tracks"].attrs:
        return json.loads(decode_text(root["tracks"].attrs["dims"]))
    if root.attrs.get("transpose", True) and root["tracks"].shape[1] == 2:
        return ["track", "xy", "node", "frame"]
    return ["frame", "node", "xy", "track"]


def _read_window(dataset: Any, axes: Sequence[str], window: dict[str, slice]) -> np.ndarray:
    """Read a `window` of a `dataset` with `axes`, and return it in the order of `_AXES`."""
    values = dataset[tuple(window.get(axis, slice(None)) for axis in axes)]
    return values.transpose([axes.index(axis) for axis in _AXES if axis in axes])


def _read_analysis(source: InputSource, root: Any) -> Iterator[RawBatch]:
    tracks, axes = open_dataset(source, root, "tracks"), _read_axes(root)
    scores = open_dataset(source, root, "point_scores") if "point_scores" in root else None
    sizes = dict(zip(axes, tracks.shape, strict=True))
    nodes, names = (read_texts(source, root, name) for name in ("node_names", "track_names"))
    if (sizes["node"], sizes["xy"]) != (len(nodes), 2) or len(names) not in (0, sizes["track"]):
        raise ValueError(f"tracks has the shape {tracks.shape}, which does not match the names")
    if not math.prod(tracks.shape):
        return
    animals = pa.array(names, pa.string()) if names else pa.nulls(sizes["track"], pa.string())
    video = "".join(name_videos(read_texts(source, root, "video_path")[:1]))
    chunks = dict(zip(axes, tracks.chunks or (1,) * len(axes), strict=True))
    pose_values, track_step = len(nodes) * len(_VALUES), sizes["track"]
    if names and count_block_rows(source, track_step * pose_values) * 4 < chunks["frame"]:
        track_step = chunks["track"]  # Otherwise each chunk would be decompressed many times.
    frame_step = count_block_rows(source, track_step * pose_values)
    instance_filter = InstanceFilter(source, [])  # The export has already applied corrections.
    for frame, track in product(
        range(0, sizes["frame"], frame_step), range(0, sizes["track"], track_step)
    ):
        window = {
            "frame": slice(frame, min(frame + frame_step, sizes["frame"])),
            "track": slice(track, min(track + track_step, sizes["track"])),
        }
        positions = _read_window(tracks, axes, window)
        is_present = ~np.isnan(positions).all(axis=(2, 3))
        if not is_present.any():
            continue
        frames, track_indices = np.nonzero(is_present)
        poses = np.full((len(frames), len(nodes), len(_VALUES)), np.nan)
        poses[..., :2] = positions[is_present]
        if scores is not None:
            poses[..., 2] = _read_window(scores, [a for a in axes if a != "xy"], window)[is_present]
        columns = {
            "session": pa.repeat(
                video or extract_video_name(source.logical_path.stem), len(frames)
            ),
            "frame": frames + frame,
            "animal": animals.take(track_indices + track),
        }
        instances = instance_filter.filter_batch(RawBatch(pa.table(columns), frames + frame + 1))
        yield _unpivot_poses(source, instances, nodes, poses)


def read_sleap_hdf5(source: InputSource) -> Iterator[RawBatch]:
    """Yield a row for each node of each instance."""
    with open_hdf5(source) as root:
        yield from (_read_analysis if "node_names" in root else _read_labels)(source, root)
