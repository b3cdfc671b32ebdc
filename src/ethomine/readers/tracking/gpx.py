"""GPX 1.0 and 1.1. A fix is a track point: WGS 84 degrees, elevation in metres, time in UTC.

The file is the animal, unless the study sets `columns: {animal: track_name}`.
"""

from collections.abc import Iterator
from itertools import pairwise
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import BLOCK_BYTES, InputSource, RawBatch, normalise_name

NOT_A_FIX = "is a waypoint or part of a planned route, not a fix"
MAX_FIELDS = 200
MAX_DEPTH = 100

_COLUMN_NAMES = {"time": "time_utc", "ele": "elevation", "name": "point_name", "id": "point_id"}
type _Point = dict[str, str | None]


class _GpxParser:
    """A streaming parser that queues track points, waypoints and route points, with their lines."""

    def __init__(self, source: InputSource) -> None:
        self.source, self.expat = source, expat.ParserCreate(source.settings.encoding)
        self.text: list[str] = []
        self.expat.StartElementHandler = self.start_element
        self.expat.EndElementHandler = self.end_element
        self.expat.CharacterDataHandler = self.text.append
        self.expat.EntityDeclHandler = self.reject_entity
        self.stack: list[str] = []
        self.point: _Point | None = None
        self.track: str | None = None
        self.track_spans: dict[str, tuple[str, str]] = {}
        self.queues: dict[str, list[tuple[int, _Point]]] = {"trkpt": [], "wpt": [], "rtept": []}

    def reject_entity(self, *_: object) -> None:
        raise self.source.create_read_error("declares XML entities, which GPX does not use.")

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self.stack.append(name := tag.rpartition(":")[2])
        self.text.clear()
        if len(self.stack) > MAX_DEPTH or len(self.point or ()) > MAX_FIELDS:
            line = self.expat.CurrentLineNumber
            raise self.source.create_read_error("is not structured as GPX.", line=line)
        if name == "trk":
            self.track = None
        elif name in self.queues:
            self.point = {key: attributes.get(key) for key in ("lon", "lat", "time_utc")}
            self.point["track_name"] = self.track if name == "trkpt" else None
            self.queues[name].append((self.expat.CurrentLineNumber, self.point))

    def end_element(self, _: str) -> None:
        name, text = self.stack.pop(), "".join(self.text).strip()
        self.text.clear()
        if name in self.queues:
            self.point = None
        elif self.point is not None and text and self.stack[-1] != "link":
            key = _COLUMN_NAMES.get(name, name).lstrip("_")
            self.point[key] = self.point.get(key) or text
        elif name == "name" and self.stack[-1:] == ["trk"]:
            self.track = text

    def pop_batch(self, tag: str) -> RawBatch:
        """Remove and return the complete points in the queue of `tag`."""
        queue = self.queues[tag]
        complete = queue[:-1] if queue and queue[-1][1] is self.point else queue[:]
        del queue[: len(complete)]
        points = [point for _, point in complete]
        for point in points:
            if (point.get("fix") or "").lower() == "none":  # Its coordinates are stale, or zero.
                point["lon"] = point["lat"] = None
            if (track := point["track_name"]) and (time := point["time_utc"]):
                start, end = self.track_spans.get(track, (time, time))
                self.track_spans[track] = min(start, time), max(end, time)
        types = dict.fromkeys((name for point in points for name in point), pa.string())
        if len(types) > MAX_FIELDS:
            raise self.source.create_read_error(f"has points with over {MAX_FIELDS} fields.")
        lines = np.array([line for line, _ in complete], np.int64)
        return RawBatch(pa.Table.from_pylist(points, pa.schema(types)), lines)


def is_gpx(source: InputSource) -> bool:
    """Test if `source` is named ``.gpx``, or starts with a gpx element."""
    head = source.head[:2048].replace(b"\0", b"")
    return not source.is_zip and (source.suffix == ".gpx" or (b"<gpx" in head and b"<" in head[:9]))


def _check_single_animal(source: InputSource, spans: dict[str, tuple[str, str]]) -> None:
    """Raise an error if named tracks overlap in time and the study names no `animal` column."""
    if "animal" in map(normalise_name, source.settings.columns):
        return
    for earlier, later in pairwise(sorted(spans, key=spans.__getitem__)):
        if spans[later][0] < spans[earlier][1]:
            raise source.create_error(
                f"the tracks {earlier!r} and {later!r} cover the same time. If they are two "
                "animals, set `columns: {animal: track_name}`; if one, `columns: {animal: _}`.",
                code=ErrorCode.AMBIGUOUS_TRACK_NAMES,
                key="columns",
                candidates=[{"animal": "track_name"}, {"animal": "_"}],
            )


def read_gpx(source: InputSource) -> Iterator[RawBatch]:
    """Yield the track points or, if there are none, the waypoints."""
    if not source.head.strip():
        return
    has_tracks = False
    try:
        parser = _GpxParser(source)
        for block in source.read_blocks(BLOCK_BYTES):
            parser.expat.Parse(block, False)
            has_tracks |= bool(parser.queues["trkpt"])
            yield parser.pop_batch("trkpt")
        parser.expat.Parse(b"", True)
    except EthomineError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        message = f"is not valid GPX, and may be truncated ({error})."
        raise source.create_read_error(message, line=getattr(error, "lineno", None)) from error
    batch = parser.pop_batch("trkpt" if has_tracks or parser.queues["trkpt"] else "wpt")
    _check_single_animal(source, parser.track_spans)
    rejected = {line: NOT_A_FIX for queue in parser.queues.values() for line, _ in queue}
    yield RawBatch(batch.table, batch.lines, rejected=rejected)


FORMAT = FileFormat("gpx", is_gpx, read_gpx, kind="tracks")
