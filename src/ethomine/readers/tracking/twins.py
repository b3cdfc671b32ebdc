"""Read one of the files that a pose tracker leaves for one recording, which are called twins.

Twins differ only in their extension (``.slp``, ``.h5``, ``.csv``) or in a suffix (``_filtered``).
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.readers.registry import FileFormat, detect_format, find_tables
from ethomine.readers.source import HEAD_BYTES, InputSource, RawBatch, ReaderMetadata
from ethomine.readers.tracking import deeplabcut, sleap_instances
from ethomine.readers.tracking.deeplabcut import FILTERED_SUFFIX

POSE_FORMATS = ("deeplabcut", "sleap")

_EXTENSION_RANKS = {".slp": 0, ".h5": 1, ".hdf5": 1}
_VERSION_DIRECTORY = re.compile(r"(un)?filtered|raw|csvs?|h5s?|slps?", re.IGNORECASE)
_VERSION_SUFFIX = re.compile(
    r"(_(before|after)_adapt|[ _.-](raw|unfiltered)|\.(mp4|avi|mov|predictions|analysis))+$", re.I
)
_EXPORTED_VIDEO = re.compile(r"\.\d{3}_.+\.analysis$")

type _RecordingKey = tuple[tuple[str, ...], str]


def _identify_recording(path: PurePosixPath) -> _RecordingKey:
    directories = tuple(p for p in path.parent.parts if not _VERSION_DIRECTORY.fullmatch(p))
    return directories, _VERSION_SUFFIX.sub("", FILTERED_SUFFIX.sub("", path.stem))


def _identify_video(path: PurePosixPath) -> PurePosixPath:
    return path.parent / deeplabcut.extract_video_name(
        sleap_instances.extract_video_name(path.stem)
    )


def _rank_twin(path: PurePosixPath) -> tuple[bool, bool, int, str]:
    """Order filtered before raw, adapted before not, and the tracker's own format before CSV."""
    is_filtered = FILTERED_SUFFIX.search(path.stem) or path.parent.name.lower() == "filtered"
    extension_rank = _EXTENSION_RANKS.get(path.suffix.lower(), 2)
    return not is_filtered, "_before_adapt" in path.stem, extension_rank, str(path)


def find_superseded(paths: Sequence[PurePosixPath]) -> dict[PurePosixPath, PurePosixPath]:
    """Map each of `paths` that has a preferred twin among them to that twin.

    >>> paths = map(PurePosixPath, ["m1DLC_a.csv", "m1DLC_a_filtered.csv", "m2DLC_a.csv"])
    >>> {path.name: twin.name for path, twin in find_superseded(list(paths)).items()}
    {'m1DLC_a.csv': 'm1DLC_a_filtered.csv'}
    """
    projects = {_identify_recording(path) for path in paths if path.suffix.lower() == ".slp"}
    groups = defaultdict(list)
    for path in paths:
        key = _identify_recording(path)
        project = key[0], _VERSION_SUFFIX.sub("", _EXPORTED_VIDEO.sub("", path.stem))
        groups[project if project in projects else key].append(path)
    superseded: dict[PurePosixPath, PurePosixPath] = {}
    for group in groups.values():
        best = min(group, key=_rank_twin)
        superseded |= {path: best for path in group if path != best}
    return superseded


def _detect_pose_format(source: InputSource) -> FileFormat | None:
    with suppress(EthomineError):
        if source.head and (found := detect_format(source)) and found.name in POSE_FORMATS:
            return found
    return None


def _list_first_points(source: InputSource) -> set[tuple[str, ...]]:
    """Return the session, animal and point of the first rows of `source`."""
    if file_format := _detect_pose_format(source):
        for batch in file_format.read_batches(replace(source, sample_bytes=HEAD_BYTES)):
            if len(batch.table):
                keys = batch.table.group_by(["session", "animal", "point"]).aggregate([])
                return {tuple(row.values()) for row in keys.to_pylist()}
    return set()


class TwinResolver:
    """Decides which of a data set's `sources` are read. It opens only those that have twins."""

    def __init__(self, sources: Sequence[InputSource]) -> None:
        self.sources = sources

    @cached_property
    def _sources_by_path(self) -> dict[PurePosixPath, InputSource]:
        return {source.logical_path: source for source in self.sources}

    @cached_property
    def _superseded(self) -> dict[PurePosixPath, PurePosixPath]:
        twins = find_superseded(list(self._sources_by_path))
        paths = sorted({*twins, *twins.values()})
        copies = {path: replace(self._sources_by_path[path]) for path in paths}
        return find_superseded([path for path in paths if _detect_pose_format(copies.pop(path))])

    @cached_property
    def _sources_by_video(self) -> dict[PurePosixPath, list[InputSource]]:
        videos = defaultdict(list)
        for path, source in self._sources_by_path.items():
            if path not in self._superseded:
                videos[_identify_video(path)].append(source)
        return videos

    @cached_property
    def _remark(self) -> str:
        names = {path: source.name for path, source in self._sources_by_path.items()}
        pairs = (f"{names[path]} (see {names[twin]})" for path, twin in self._superseded.items())
        return (
            f"Not read, since another file holds the same recording: {format_name_list(pairs, 3)}."
        )

    def find_tables(self, source: InputSource) -> Iterator[tuple[InputSource, FileFormat]]:
        """Yield as `registry.find_tables` does. A superseded twin gives a remark and no rows."""
        resolver = self
        if source.is_zip:  # Copies drop the cached first bytes of each member.
            resolver = TwinResolver([replace(member) for member, _ in find_tables(source)])
        for table, file_format in find_tables(source):
            is_pose = file_format.name in POSE_FORMATS
            yield table, resolver._select_reader(table, file_format) if is_pose else file_format

    def _select_reader(self, source: InputSource, file_format: FileFormat) -> FileFormat:
        if source.logical_path not in self._superseded:
            self._check_single_model(source)
            return file_format
        metadata = ReaderMetadata(remarks=[self._remark], companion_files=[source.name])
        return replace(file_format, read_batches=lambda _: iter([RawBatch(metadata=metadata)]))

    def _check_single_model(self, source: InputSource) -> None:
        """Refuse two models' estimates of the same points, unless `from_name` separates them."""
        path = source.logical_path
        for other in self._sources_by_video[_identify_video(path)]:
            is_rival = other.name < source.name and not getattr(source.settings, "from_name", None)
            if is_rival and _list_first_points(source) & _list_first_points(other):
                message = (
                    f"tracks the same points in the same video as {other.name}, as after "
                    "analysing a video with two models. Narrow `files` to the output of one."
                )
                raise source.create_error(message, code=ErrorCode.INVALID_STUDY, key="files")
