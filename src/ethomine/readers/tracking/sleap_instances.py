"""Choose among SLEAP's instances, each of which is one animal's pose in one frame.

Every SLEAP format is first read as a table with a row for each instance and the columns ``session``
(the video), ``frame``, ``animal`` (the track, or null) and `IS_USER`.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath

import pyarrow as pa
import pyarrow.compute as pc

from ethomine.readers.source import InputSource, RawBatch

IS_USER = "is_user"
"""The column that tells a manually placed instance from a prediction."""
UNTRACKED = "belongs to no track"
CORRECTED = "is a prediction that was corrected by hand"
MAX_SHARED_FRACTION = 0.2
"""With no tracks, at most this fraction of instances may be the second of their frame."""

_VIDEO_AFFIXES = re.compile(
    r"^.*?\.\d{3}_(?=.+\.analysis$)|(\.(mp4|avi|mov))?(\.predictions)?(\.analysis)?$"
)


def extract_video_name(stem: str) -> str:
    """Return the video in the `stem` of a file name.

    >>> extract_video_name("labels.000_m1.analysis"), extract_video_name("m1.mp4.predictions")
    ('m1', 'm1')
    """
    return _VIDEO_AFFIXES.sub("", stem) or stem


def name_videos(paths: Sequence[str]) -> list[str]:
    r"""Name each video by its stem, with as many directories as make the names distinct.

    >>> name_videos(["C:\\day1\\top.mp4", "/data/day2/top.mp4"]), name_videos(["a/m1.avi"])
    (['day1/top', 'day2/top'], ['m1'])
    """
    parts = [(*path.parent.parts, path.stem) for path in map(PureWindowsPath, paths)]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        if len(set(names := ["/".join(path[-depth:]) for path in parts])) == len(paths):
            return names
    return [f"{path[-1]}_{index}" for index, path in enumerate(parts)]


def _build_keys(table: pa.Table) -> pa.ChunkedArray:
    columns = (table[name].cast(pa.string()) for name in ("session", "frame", "animal"))
    return pc.binary_join_element_wise(*columns, "\n", null_handling="replace")


class InstanceFilter:
    """Rejects corrected predictions, and untracked instances of a video that has tracks.

    `tables` are all the instances of `source`, of which no coordinates are needed.
    """

    def __init__(self, source: InputSource, tables: Iterable[pa.Table]) -> None:
        self.source = source
        self.sessions: dict[str, None] = {}
        self._untracked_count = self._shared_count = 0
        tracked_sessions, user_keys = set(), []
        for table in tables:
            self.sessions |= dict.fromkeys(table["session"].unique().to_pylist())
            is_tracked = table["animal"].is_valid()
            tracked_sessions.update(table["session"].filter(is_tracked).unique().to_pylist())
            user_keys += _build_keys(table.filter(table[IS_USER])).chunks
        self._tracked_sessions = pa.array(tracked_sessions, pa.string())
        self._user_keys = pa.chunked_array(user_keys, pa.string()).unique()

    def filter_batch(self, batch: RawBatch) -> RawBatch:
        """Return `batch` with one instance for each animal and frame."""
        if batch.table["animal"].null_count:
            has_tracks = pc.is_in(batch.table["session"], self._tracked_sessions).to_numpy()
            is_tracked = batch.table["animal"].is_valid().to_numpy()
            batch = batch.filter_rows(is_tracked | ~has_tracks, UNTRACKED)
        if len(self._user_keys):
            is_corrected = pc.is_in(_build_keys(batch.table), self._user_keys).to_numpy()
            batch = batch.filter_rows(batch.table[IS_USER].to_numpy() | ~is_corrected, CORRECTED)
        if batch.table["animal"].null_count:
            self._check_single_animal(batch.table.filter(batch.table["animal"].is_null()))
        return batch

    def _check_single_animal(self, untracked: pa.Table) -> None:
        keys = [name for name in ("session", "frame", "point") if name in untracked.column_names]
        self._untracked_count += len(untracked)
        self._shared_count += len(untracked) - len(untracked.group_by(keys).aggregate([]))
        if self._shared_count > max(MAX_SHARED_FRACTION * self._untracked_count, 1):
            raise self.source.create_error(
                "has several animals in a frame and no tracks, so they cannot be told apart from "
                "one frame to the next. Run tracking in SLEAP, and save the result."
            )
