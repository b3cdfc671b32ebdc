"""DeepLabCut's ``.h5`` and CSV, of one animal or several.

Each column is labelled by scorer, individual (for several animals), body part and coordinate. The
index counts frames from 0. A file is named after its video, followed by the scorer.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.core.errors import format_name_list
from ethomine.readers.hdf5.files import is_hdf5, open_hdf5
from ethomine.readers.hdf5.pandas_frames import open_frames
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, normalise_name
from ethomine.readers.tabular.delimited import read_delimited
from ethomine.readers.tabular.dialect import split_line
from ethomine.readers.tracking.point_names import IS_UNOWNED
from ethomine.readers.tracking.pose import PointColumns, unpivot_points
from ethomine.readers.tracking.sleap_hdf5 import is_sleap_hdf5

FILTERED_SUFFIX = re.compile(r"(?<=.)[ _.-]?(?<!un)filtered$", re.IGNORECASE)

_HEADER_ROW = re.compile(r'[\s"]*(scorer|individuals|bodyparts|coords)[ "]*([\t;,|])', re.I)
_SCORER_SUFFIX = re.compile(r"(?<=.)[_-]?(DLC|DeepCut|superanimal)_.*")
_LANDMARK_INDIVIDUAL = "single"
"""The individual to which DeepLabCut assigns the points of no animal."""

type _ColumnLabel = tuple[str | None, str, str]
"""The individual, body part and coordinate of a column."""


def extract_video_name(stem: str, scorer: str = "") -> str:
    """Remove the scorer and what follows it from the `stem` of a file name.

    >>> extract_video_name("m1DLC_resnet50_el_filtered"), extract_video_name("m1_filtered")
    ('m1', 'm1')
    >>> extract_video_name("my_DLC_trialDLC_resnet50", "DLC_resnet50")
    'my_DLC_trial'
    """
    start = stem.rfind(scorer) if _SCORER_SUFFIX.match(f"_{scorer}", 1) else -1
    if start > 0 and not stem[:start].endswith("DLC_"):
        return re.sub(r"(?<=.)[_-]$", "", stem[:start])
    return _SCORER_SUFFIX.sub("", FILTERED_SUFFIX.sub("", stem))


def _find_header_rows(source: InputSource) -> dict[str, tuple[int, str]]:
    """Return the line and the separator of each header row, by its label."""
    matches = enumerate(map(_HEADER_ROW.match, source.head_lines[:20]), 1)
    return {match[1].lower(): (line, match[2]) for line, match in matches if match}


def is_deeplabcut(source: InputSource) -> bool:
    """Test if `source` has the header rows bodyparts and coords, or is HDF5 and not SLEAP's."""
    if is_hdf5(source):
        is_likely = source.suffix in (".h5", ".hdf5") or b"PYTABLES" in source.head
        return is_likely and not is_sleap_hdf5(source)
    has_keyword = b"coords" in source.head.replace(b"\0", b"").lower()
    return has_keyword and _find_header_rows(source).keys() >= {"bodyparts", "coords"}


def _name_columns(count: int) -> list[str]:
    return ["frame", *(f"column {number}" for number in range(1, count + 1))]


def _unpivot_batches(
    source: InputSource,
    batches: Iterable[RawBatch],
    labels: list[_ColumnLabel],
    scorer: str,
    header_line: int | None = None,
) -> Iterator[RawBatch]:
    """Reshape `batches`, whose columns have the `labels` and the names from `_name_columns`."""
    points: PointColumns = defaultdict(dict)
    for name, (animal, point, value) in zip(_name_columns(len(labels))[1:], labels, strict=True):
        if (value := normalise_name(value)) in ("x", "y", "z", "likelihood"):
            if value in points[animal, point]:
                message = f"has two columns for the {value} of {point!r}."
                raise source.create_error(message, header_line)
            points[animal, point][value] = name
    incomplete = [point for (_, point), columns in points.items() if {"x", "y"} - columns.keys()]
    if incomplete or not points:
        names = format_name_list(map(repr, incomplete), 5) or "any body part"
        message = f"lacks an x or a y column for {names}. Check the rows bodyparts and coords."
        raise source.create_error(message, header_line)
    video = extract_video_name(source.logical_path.stem, scorer)
    has_unowned = any(animal == _LANDMARK_INDIVIDUAL for animal, _ in points)
    for batch in (unpivot_points(source, batch, points, video) for batch in batches):
        if has_unowned:
            is_unowned = pc.equal(batch.table["animal"], _LANDMARK_INDIVIDUAL)
            batch = replace(batch, table=batch.table.append_column(IS_UNOWNED, is_unowned))
        yield batch


def _read_csv(source: InputSource) -> Iterator[RawBatch]:
    if not is_deeplabcut(source):
        raise source.create_read_error("lacks DeepLabCut's header rows, bodyparts and coords.")
    header = _find_header_rows(source)
    line, separator = header["coords"]
    rows = {
        label: [cell.strip() for cell in split_line(source.head_lines[number - 1], separator)[1:]]
        for label, (number, _) in header.items()
    }
    animals = rows.get("individuals", [None] * len(rows["coords"]))
    labels: list[_ColumnLabel] = list(zip(animals, rows["bodyparts"], rows["coords"], strict=False))
    batches = read_delimited(source, line, _name_columns(len(rows["coords"])), separator)
    return _unpivot_batches(source, batches, labels, "".join(rows.get("scorer", [])[:1]), line)


def _build_batch(
    source: InputSource, start: int, index: np.ndarray, values: np.ndarray
) -> RawBatch:
    if index.dtype.kind not in "iuf":
        raise source.create_read_error("has rows that are not indexed by frame number.")
    columns = [pa.array(column, from_pandas=True) for column in (index, *values.T)]
    table = pa.table(columns, _name_columns(values.shape[1]))
    return RawBatch(table, np.arange(start + 1, start + 1 + len(index)))


def _read_hdf5(source: InputSource) -> Iterator[RawBatch]:
    with open_hdf5(source) as root:
        frames = [f for f in open_frames(source, root) if {*map(len, f.labels)} in ({3}, {4})]
        if len(frames) != 1:
            raise source.create_read_error(
                f"is HDF5 with {len(frames)} tables of scorer, bodyparts and coords, and a "
                "DeepLabCut file has one. Export the table as CSV or Parquet."
            )
        (frame,) = frames
        labels = [
            (names[1] if len(names) == 4 else None, names[-2], names[-1]) for names in frame.labels
        ]
        batches = (_build_batch(source, *block) for block in frame.iter_blocks(source))
        yield from _unpivot_batches(source, batches, labels, frame.labels[0][0])


def read_deeplabcut(source: InputSource) -> Iterator[RawBatch]:
    """Yield a row for each frame, animal and body point. In HDF5, a line is a row number."""
    return _read_hdf5(source) if is_hdf5(source) else _read_csv(source)


FORMAT = FileFormat("deeplabcut", is_deeplabcut, read_deeplabcut, kind="tracks")
