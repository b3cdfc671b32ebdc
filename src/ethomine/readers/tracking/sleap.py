"""SLEAP's ``.slp``, analysis ``.h5`` and CSV. Frames count from 0.

The analysis CSV has a row for each instance, with x, y and score for each node. Manually placed
instances have no score, and untracked ones have no track. sleap-io also writes a row for each frame
(``inst0.track``, ``inst0.NODE.x``), or for each point (``node``, ``x``).
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ethomine.readers.hdf5.files import is_hdf5
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, normalise_name
from ethomine.readers.tabular.delimited import read_delimited
from ethomine.readers.tracking.pose import PointColumns, unpivot_points
from ethomine.readers.tracking.sleap_hdf5 import is_sleap_hdf5, read_sleap_hdf5
from ethomine.readers.tracking.sleap_instances import (
    IS_USER,
    InstanceFilter,
    extract_video_name,
    name_videos,
)

_HEADER = re.compile(
    r"(?=.*frame.?idx)((?=.*(track|instance\.score|inst0\.))(?=.*\.x)|(?=.*\bnode\b)(?=.*track_score))",
    re.IGNORECASE,
)
_NODE_COLUMN = re.compile(r"(.+)\.(x|y|score)", re.IGNORECASE)
_SLOT_COLUMN = re.compile(r"(inst\d+)\..+|(.+)\.track(?:_score)?", re.IGNORECASE)
_STANDARD_NAMES = {
    "track": "animal",
    "frameidx": "frame",
    "node": "point",
    "videopath": "session",
    "videoidx": "session",
}


def _find_header_line(source: InputSource) -> int | None:
    lines = enumerate(source.head_lines[:20], 1)
    return next((line for line, text in lines if _HEADER.match(text)), None)


def is_sleap(source: InputSource) -> bool:
    """Test if `source` is SLEAP's HDF5, or its header has frame_idx, a track and a node's x."""
    if is_hdf5(source):
        return is_sleap_hdf5(source)
    has_keyword = b"idx" in source.head[:8192].replace(b"\0", b"").lower()
    return has_keyword and _find_header_line(source) is not None


def _find_rows_with_number(
    table: pa.Table, names: list[str], rows: NDArray[np.intp] | None = None
) -> NDArray[np.bool_]:
    """Mark those of `rows` (by default all) that hold a number in any of the columns `names`."""
    has_number = np.zeros(len(table), bool)
    rows = np.arange(len(table)) if rows is None else rows
    for name in names:
        if len(rows := rows[~has_number[rows]]):
            matches = pc.match_substring_regex(table[name].take(rows), r"\d")
            has_number[rows] = matches.fill_null(False).to_numpy()
    return has_number


def _stack_slots(batch: RawBatch) -> RawBatch:
    """Convert a row for each frame, with a group of columns for each slot, to one an instance."""
    table, names = batch.table, batch.table.column_names
    matches = filter(None, map(_SLOT_COLUMN.fullmatch, names))
    slots = dict.fromkeys(match[1] or match[2] for match in matches)
    if not slots or "track" in map(normalise_name, names) or len(set(names)) < len(names):
        return batch
    shared = {name: table[name] for name in names if "." not in name}
    x_names = [name for name in names if name.lower().endswith(".x")]
    is_unread = ~_find_rows_with_number(table, x_names)  # An empty frame goes to the first slot.
    tables, lines = [], []
    for slot in slots:
        prefix = f"{slot}."
        columns = {n.removeprefix(prefix): table[n] for n in names if n.startswith(prefix)}
        if not re.fullmatch(r"inst\d+", slot, re.IGNORECASE):
            columns.setdefault("track", pa.repeat(slot, len(table)))
        is_filled = _find_rows_with_number(table, [n for n in x_names if n.startswith(prefix)])
        tables.append(pa.table(shared | columns).filter(is_filled | is_unread))
        lines.append(batch.lines[is_filled | is_unread])
        is_unread[:] = False
    stacked = pa.concat_tables(tables, promote_options="default")
    return replace(batch, table=stacked, lines=np.concatenate(lines))


def _find_point_columns(names: list[str]) -> PointColumns:
    points: PointColumns = defaultdict(dict)
    for name in names:
        if match := _NODE_COLUMN.fullmatch(f"node.{name}" if "point" in names else name):
            points[None, match[1]][match[2].lower().replace("score", "likelihood")] = name
    return {key: columns for key, columns in points.items() if columns.keys() >= {"x", "y"}}


def _read_instances(source: InputSource, header_line: int) -> Iterator[RawBatch]:
    for batch in map(_stack_slots, read_delimited(source, header_line)):
        names = [_STANDARD_NAMES.get(normalise_name(n), n) for n in batch.table.column_names]
        points = _find_point_columns(names)
        if not points or "frame" not in names or len({*names, IS_USER}) <= len(names):
            message = "needs frame_idx, and an x and a y for each node, each once."
            raise source.create_error(message, header_line)
        table = batch.table.rename_columns(names)
        nulls = pa.nulls(len(table), pa.string())
        table = table if "animal" in names else table.append_column("animal", nulls)
        sessions = (table["session"] if "session" in names else nulls).fill_null("")
        table = table.drop_columns({"session"} & {*names}).append_column("session", sessions)
        scores = [n for n in names if re.search(r"(^|\.|instance_)score$", n, re.IGNORECASE)]
        unscored = np.flatnonzero(~_find_rows_with_number(table, scores) & bool(scores))
        is_user = _find_rows_with_number(table, [c["x"] for c in points.values()], unscored)
        yield replace(batch, table=table.append_column(IS_USER, pa.array(is_user)))


def _scan_instances(source: InputSource, header_line: int) -> Iterator[pa.Table]:
    """Yield the instances of the whole file or, for a sample, of more than will be read."""
    byte_count = 0
    for batch in _read_instances(source, header_line):
        yield batch.table
        byte_count += batch.table.get_total_buffer_size()
        if source.sample_bytes and byte_count > 2 * source.sample_bytes:
            return


def _read_csv(source: InputSource) -> Iterator[RawBatch]:
    if (line := _find_header_line(source)) is None:
        raise source.create_read_error("lacks SLEAP's CSV columns: track, frame_idx, NODE.x.")
    instance_filter = InstanceFilter(source, _scan_instances(source, line))
    video, paths = extract_video_name(source.logical_path.stem), list(instance_filter.sessions)
    sessions = pa.array(name_videos(paths), pa.string())
    for batch in map(instance_filter.filter_batch, _read_instances(source, line)):
        table = batch.table.drop_columns("session")
        if len(paths) > 1:
            indices = pc.index_in(batch.table["session"], pa.array(paths))
            table = table.append_column("session", sessions.take(indices).fill_null(video))
        points = _find_point_columns(table.column_names)
        yield unpivot_points(source, replace(batch, table=table), points, video)


def read_sleap(source: InputSource) -> Iterator[RawBatch]:
    """Yield a row for each frame, track and node."""
    return read_sleap_hdf5(source) if is_hdf5(source) else _read_csv(source)


FORMAT = FileFormat("sleap", is_sleap, read_sleap, kind="tracks")
