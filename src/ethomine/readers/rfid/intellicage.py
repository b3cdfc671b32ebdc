"""IntelliCage archives: a zip file for each run of the controller.

A visit to a corner is a detection. Each cage is a session, so that its four corners are the
readers and behaviour can be compared between cages. ``Animals.txt`` names the tags, and
``Sessions.xml`` gives the start, the end and the UTC offset of the run.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata
from ethomine.readers.tabular.delimited import read_delimited

UNREGISTERED = "the tag is not in the archive's Animals.txt"

_VISITS = "IntelliCage/Visits.txt"
_COLUMN_NAMES = {  # The current spelling, and then those of older archives.
    "animal": ("AnimalName", "Name"),
    "tag": ("AnimalTag", "Animal", "Tag"),
    "group": ("GroupName", "Group"),
    "sex": ("Sex",),
    "module": ("ModuleName", "Module"),
    "corner_condition": ("CornerCondition",),
    "place_error": ("PlaceError",),
    "time": ("Start",),
    "end": ("End",),
    "cage": ("Cage",),
    "reader": ("Corner",),
}
_TIMESTAMP = r"(\d{4}-\d\d-\d\dT[\d:.]+([+-]\d\d:\d\d))"
_RUN = re.compile(rf"<Start>{_TIMESTAMP}</Start>\s*<End>(?:{_TIMESTAMP})?")


def _find_visit_tables(source: InputSource) -> list[str]:
    names = (entry.filename for entry in source.list_members())
    return [name for name in names if f"/{name}".endswith(f"/{_VISITS}")]


def is_intellicage(source: InputSource) -> bool:
    """Test if `source` is a zip archive with a table of visits."""
    try:
        return source.member is None and source.is_zip and bool(_find_visit_tables(source))
    except EthomineError:
        return False


def _read_member(archive: InputSource, member: str, required: set[str]) -> Iterator[RawBatch]:
    """Yield the columns of `member` that are used, under their standard names."""
    source = replace(archive, name=f"{archive.name}/{member}", member=member)
    for batch in read_delimited(source, header_line=1, separator="\t"):
        columns = {
            name: batch.table[spelling]
            for name, spellings in _COLUMN_NAMES.items()
            for spelling in spellings
            if batch.table.column_names.count(spelling) == 1
        }
        if missing := required - columns.keys():
            raise source.create_error(f"has no column {_COLUMN_NAMES[min(missing)][0]}.", 1)
        yield replace(batch, table=pa.table(columns))


def _parse_runs(source: InputSource, xml: str) -> ReaderMetadata:
    """Return the recorded intervals in `xml`, and its UTC offset unless the study sets a zone."""
    runs = _RUN.findall(xml)
    offsets = sorted({offset for run in runs for offset in run[1::2] if offset})
    spans = [list(run[::2]) for run in runs]
    times = pd.to_datetime(np.ravel(spans), format="ISO8601", errors="coerce", utc=True)
    is_complete = bool(runs) and (times.year > 1970).all()  # A crashed run ends in the year 1.
    if has_timezone := "timezone" in source.settings.model_fields_set:
        spans = [[start[:-6], end[:-6]] for start, end in spans]
    elif len(offsets) > 1 and is_complete:
        raise source.create_error(
            f"the clocks changed during this run ({' and '.join(offsets)}). Set `timezone` to the "
            "location, such as Europe/Warsaw.",
            code=ErrorCode.INVALID_STUDY,
            key="timezone",
        )
    offset = runs[0][1] if runs and not has_timezone else None
    recorded_spans = {source.name: spans} if is_complete else {}
    return ReaderMetadata(recorded_spans=recorded_spans, timezone=offset, is_enclosed=True)


def _convert_visits(batch: RawBatch, animals: pa.Table | None, offset: str | None) -> RawBatch:
    table = batch.table
    start, end = (
        pd.to_datetime(table[name].to_pandas(), format="ISO8601", errors="coerce", utc=True)
        for name in ("time", "end")
    )
    columns = {name: table[name] for name in table.column_names if name != "end"}
    columns["duration"] = pa.array((end - start).dt.total_seconds())
    columns["session"] = pc.binary_join_element_wise("cage", table["cage"], " ")
    columns["reader"] = pc.binary_join_element_wise("corner", table["reader"], " ")
    columns["time"] = pc.binary_join_element_wise(table["time"], offset or "", "")
    if animals is None:
        return replace(batch, table=pa.table(columns))
    indices = pc.index_in(table["tag"], animals["tag"].combine_chunks(), skip_nulls=True)
    columns |= {name: animals[name].take(indices) for name in animals.column_names}
    is_registered = np.array(indices.is_valid())
    return replace(batch, table=pa.table(columns)).filter_rows(is_registered, UNREGISTERED)


def read_intellicage(source: InputSource) -> Iterator[RawBatch]:
    """Yield the visits. Their lines are those of ``Visits.txt``."""
    if len(visits := _find_visit_tables(source)) != 1:
        raise source.create_read_error(f"has {len(visits)} tables {_VISITS}, but must have one.")
    members = {entry.filename for entry in source.list_members()}
    root = PurePosixPath(visits[0]).parent.parent
    register, sessions = str(root / "Animals.txt"), str(root / "Sessions.xml")
    batches = _read_member(source, register, {"animal", "tag"}) if register in members else ()
    tables = [batch.table for batch in batches if len(batch.table)]
    animals = pa.concat_tables(tables) if tables else None
    xml = "".join(replace(source, member=sessions).read_lines()) if sessions in members else ""
    yield RawBatch(metadata=(metadata := _parse_runs(source, xml)))
    for batch in _read_member(source, visits[0], {"tag", "time", "end", "cage", "reader"}):
        yield _convert_visits(batch, animals, metadata.timezone)


FORMAT = FileFormat("intellicage", is_intellicage, read_intellicage, kind="detections", rank=10)
