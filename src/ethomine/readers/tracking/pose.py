"""Reshape a pose tracker's table from one row per frame to one row per body point."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata

type PointColumns = dict[tuple[str | None, str], dict[str, str]]
"""For each animal (None if the header does not name it) and point, the column of each value."""

_DEFAULT_ID = re.compile(r"(individual|ind|animal|track)_?\d+")
_DEFAULT_ID_REMARK = (
    "The tracker's own names, such as individual1 or track_0, are taken for the same animals in "
    "every video. If they are not, set `ids_within: session`."
)


def unpivot_points(
    source: InputSource,
    batch: RawBatch,
    points: PointColumns,
    video: str,
) -> RawBatch:
    """Return a row for each of `points` in each row of `batch`, which has a ``frame`` column.

    The session is the column ``session`` or else `video`, and is also the animal if neither
    `points` nor the column ``animal`` names one. A column ``point`` replaces the names in `points`.
    """
    values = dict.fromkeys(value for columns in points.values() for value in columns)
    wide, row_count = batch.table, len(batch.table)
    names = set(wide.column_names)
    nulls = pa.nulls(row_count, wide[next(iter(points.values()))["x"]].type)
    sessions = wide["session"] if "session" in names else pa.repeat(video, row_count)
    animals = pc.coalesce(wide["animal"], sessions) if "animal" in names else sessions
    table = pa.concat_tables(
        pa.table(
            {
                "session": sessions,
                "animal": pa.repeat(animal, row_count) if animal else animals,
                "frame": wide["frame"],
                "point": wide["point"] if "point" in names else pa.repeat(point, row_count),
                **{value: wide[columns[value]] if value in columns else nulls for value in values},
            }
        )
        for (animal, point), columns in points.items()
    )
    has_default_ids = any(map(_DEFAULT_ID.fullmatch, table["animal"].unique().to_pylist()))
    is_ambiguous = has_default_ids and not getattr(source.settings, "ids_within", None)
    remarks = [_DEFAULT_ID_REMARK] if is_ambiguous else []
    metadata = ReaderMetadata(remarks=remarks, length_unit=None if "z" in values else "px")
    return replace(batch, table=table, lines=np.tile(batch.lines, len(points)), metadata=metadata)
