"""Intervals from the Caltech Behavior Annotator: streams (S1, S2) of first frame, last, behaviour.

Its frames count from 1 and include the last. A tracker's count from 0, so the interval 1 to 535
runs from the time of frame 0 to that of frame 535. A file is named after its video.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata
from ethomine.readers.tabular.cells import build_batch

OTHER_STREAM = "belongs to another `stream`"

_STREAM_HEADER = re.compile(r"\s*(S\d+):\s+start\s+end\s+type\s*", re.IGNORECASE)
_INTERVAL = re.compile(r"\s*([0-9]{1,12})\s+([0-9]{1,12})\s+(\S.*)")
_VIDEO_SUFFIX = re.compile(r"(?<=.)[_.-]annot(ations?)?$", re.IGNORECASE)


def is_caltech(source: InputSource) -> bool:
    """Test if `source` has the annotator's title, or the header of a stream."""
    head = source.head[:8192].replace(b"\0", b"")
    return b"Caltech Behavior Annotator" in head[:200] or bool(re.search(rb"S1:\s+start\s", head))


def read_caltech(source: InputSource) -> Iterator[RawBatch]:
    """Yield the intervals of the study's `stream`, or else of S1. They apply to the whole group."""
    requested = getattr(source.settings, "stream", None)
    stream, video = (requested or "S1").upper(), _VIDEO_SUFFIX.sub("", source.logical_path.stem)
    rows, rejected, streams, remarks = [], {}, [], []
    for line, text in enumerate(source.read_lines(), 1):
        if match := _STREAM_HEADER.fullmatch(text):
            streams.append(match[1].upper())
        elif not streams or not text.strip("- \t"):
            continue
        elif streams[-1] != stream:
            rejected[line] = OTHER_STREAM
        elif match := _INTERVAL.fullmatch(text):
            rows.append((line, [video, str(int(match[1]) - 1), match[2], match[3]]))
        else:
            raise source.create_error("is not a first frame, a last frame and a behaviour.", line)
    if not streams:
        raise source.create_read_error("has no stream with a header such as 'S1: start end type'.")
    if stream not in streams:
        remarks.append(f"{source.name} has no stream {stream}, only {', '.join(streams)}.")
    elif len(streams) > 1 and not requested:
        remarks.append("Of several streams of intervals, S1 is read. Choose another with `stream`.")
    batch = build_batch(source, rows, ["session", "start_frame", "end_frame", "behaviour"])
    yield replace(batch, metadata=ReaderMetadata(remarks=remarks), rejected=rejected)


FORMAT = FileFormat("intervals", is_caltech, read_caltech, kind="events")
