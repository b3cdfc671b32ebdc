"""Read the first rows of each file, and determine its role in a study."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Literal

import pandas as pd
import pyarrow as pa

from ethomine.cleaning.columns.detection import normalise_names
from ethomine.cleaning.columns.units_row import split_units_row
from ethomine.cleaning.columns.values import to_text
from ethomine.cleaning.grouping.inference import is_named_after
from ethomine.cleaning.staging.duplicates import MIN_COPIED_TIMES
from ethomine.cleaning.timestamps.parsing import INSTANT_STYLES
from ethomine.config.dataset import Dataset
from ethomine.core.errors import EthomineError
from ethomine.readers.registry import FileFormat, find_tables
from ethomine.readers.rfid import ini
from ethomine.readers.source import HEAD_BYTES, InputSource
from ethomine.readers.tracking.twins import POSE_FORMATS, find_superseded
from ethomine.scaffold.kind_detection import (
    KindMatch,
    detect_kind,
    infer_time_style,
    list_header_names,
)

SAMPLE_ROW_COUNT = 3000
_MAX_MEMBERS = 20
_MAX_READS_PER_HEADER = 20
_GIS_TYPES = (".geojson", ".json", ".shp", ".shx", ".dbf", ".prj", ".gpkg", ".nc", ".tif", ".tiff")


@dataclass(frozen=True)
class InspectedFile:
    """A file, or one `sheet` of a workbook that has several.

    Attributes
    ----------
    role
        A ``table`` is of no known kind, and may list the animals. ``other`` comes with a `reason`.
    format
        The format, if it implies a kind.
    rows
        The first rows as text, under the names that cleaning gives their columns.
    """

    path: Path
    role: Literal["data", "table", "headerless", "empty", "timeline", "setup", "other"]
    format: str | None = None
    mapping: KindMatch | None = None
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    reason: str = ""
    sheet: str | None = None

    @cached_property
    def row_hashes(self) -> pd.Series:
        """A hash of each of `rows`."""
        return pd.util.hash_pandas_object(self.rows, index=False)

    def get_values(self, name: str) -> pd.Series:
        """Return the sampled values of the standard column `name`; empty if the file lacks it."""
        sources = self.mapping.columns.get(name) if self.mapping else None
        return self.rows[sources[0]].dropna() if sources else pd.Series(dtype="str")


class FileInspector:
    """Inspects files. Of many data files with the same header, it reads only the first few."""

    def __init__(self, kind: str | None) -> None:
        self.kind = kind
        # With this kind, the readers also match BORIS workbooks.
        self.settings = Dataset(kind="events", files=["-"], rate=1)
        self._files_by_header: dict[tuple[str, bytes], list[InspectedFile]] = {}

    def inspect_file(self, path: Path) -> list[InspectedFile]:
        """Inspect the file, or each sheet of a workbook. Unreadable content raises no error."""
        if len(sheets := _list_sheets(path)) < 2:
            return [self._inspect_sheet(path, None)]
        return [replace(self._inspect_sheet(path, s), sheet=s) for s in sheets[:_MAX_MEMBERS]]

    def _inspect_sheet(self, path: Path, sheet: str | None) -> InspectedFile:
        settings, names = self.settings.model_copy(update={"sheet": sheet}), list_header_names()
        source = InputSource(path, path.name, settings, names, sample_bytes=4 * HEAD_BYTES)
        try:
            if source.suffix in _GIS_TYPES:
                return InspectedFile(path, "other", reason="a map, for the `symbols` of a contrast")
            if ini.is_setup(source) or ini.is_timeline(source):
                return InspectedFile(path, "setup" if ini.is_setup(source) else "timeline")
            header = b"".join(source.head.splitlines()[:1])
            similar = self._files_by_header.setdefault((source.suffix, header), [])
            can_skip = len(similar) >= _MAX_READS_PER_HEADER and not source.is_zip
            if can_skip and all(file.role == "data" for file in similar):
                return replace(similar[0], path=path)
            members = islice(find_tables(source), _MAX_MEMBERS)
            tables = [self._inspect_table(*member) for member in members]
        except EthomineError as error:
            return InspectedFile(path, "other", reason=str(error).removeprefix(f"{path.name}: "))
        empty_file = InspectedFile(path, "empty")
        similar.append(min(tables, key=lambda table: table.role != "data", default=empty_file))
        return similar[-1]

    def _inspect_table(self, source: InputSource, file_format: FileFormat) -> InspectedFile:
        batch = next((b for b in file_format.read_batches(source) if len(b.table)), None)
        batch = split_units_row(batch)[0] if batch and not file_format.kind else batch
        rows = _convert_to_text(batch.table[:SAMPLE_ROW_COUNT]) if batch else pd.DataFrame()
        if file_format.kind:
            mapping = detect_kind(rows, file_format.kind)
            mapping = mapping and mapping._replace(guessed=[])
            return InspectedFile(source.path, "data", file_format.name, mapping, rows)
        if rows.empty:
            return InspectedFile(source.path, "empty")
        if sum(name[0].isdigit() for name in rows.columns) * 2 >= rows.shape[1]:
            return InspectedFile(source.path, "headerless", rows=rows)
        mapping = detect_kind(rows)
        if self.kind and (forced := detect_kind(rows, self.kind)) and "time" in forced.columns:
            mapping = forced
        file = InspectedFile(source.path, "data", None, mapping, rows)
        return file if mapping and not _is_animal_list(file) else replace(file, role="table")


def exclude_twins(files: list[InspectedFile]) -> list[InspectedFile]:
    """Give the role ``other`` to pose files whose recording is read from another of `files`."""
    paths = {
        f.path: PurePosixPath(f.path.as_posix().removesuffix(".gz"))
        for f in files
        if f.format in POSE_FORMATS
    }
    superseded, reason = (
        find_superseded(list(paths.values())),
        "another file holds the same recording",
    )
    return [
        InspectedFile(f.path, "other", reason=reason) if paths.get(f.path) in superseded else f
        for f in files
    ]


def count_shared_rows(file: InspectedFile, other: InspectedFile) -> int:
    """Count the rows of an events `file` that `other` also has, or 0 if chance could explain them.

    Sessions that are sampled on one schedule share rows too, so those rows must be at irregular
    times, and must be all that the files have in their common range of time.
    """
    is_events = file.mapping is not None and file.mapping.kind == "events"
    if not is_events or list(file.rows) != list(other.rows):
        return 0
    is_shared = file.row_hashes.isin(other.row_hashes)
    times = file.get_values("time")[is_shared]
    if times.nunique() < MIN_COPIED_TIMES:
        return 0
    numbers = pd.to_numeric(times.str.replace(",", "."), errors="coerce").drop_duplicates()
    is_regular = numbers.notna().all() and numbers.sort_values().diff().round(6).nunique() < 2
    is_one_run = (is_shared != is_shared.shift(fill_value=False)).sum() <= 2
    return int(is_shared.sum()) if is_one_run and not is_regular else 0


def exclude_copies(files: Sequence[InspectedFile]) -> list[InspectedFile]:
    """Give the role ``other`` to each file that would be a recording, but is a part of another."""
    marked, originals = list(files), dict[int, InspectedFile]()
    by_length = sorted(enumerate(files), key=lambda i: (-len(i[1].rows), len(i[1].path.name)))
    for index, file in by_length:
        if file.mapping is None or file.format or file.role != "data":
            continue
        original = originals.setdefault(int(file.row_hashes[:5].sum()), file)
        if original.rows is file.rows or len(file.rows) >= SAMPLE_ROW_COUNT:
            continue
        if file.mapping.kind == "tracks":
            stems = sorted((file.path.stem, original.path.stem), key=len, reverse=True)
            lacks_ids = file.mapping.columns.keys().isdisjoint({"animal", "tag"})
            is_copy = lacks_ids and stems[0] != stems[1] and is_named_after(*stems)
            is_copy = is_copy and bool(file.row_hashes.isin(original.row_hashes).all())
        else:
            is_dated = infer_time_style(file.get_values("time")) in INSTANT_STYLES
            is_copy = not is_dated and count_shared_rows(file, original) == len(file.rows)
        if is_copy:
            reason = f"its rows are all in {original.path.name}"
            marked[index] = replace(file, role="other", reason=reason)
    return marked


def _list_sheets(path: Path) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError, OSError):
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            return CalamineWorkbook.from_path(path).sheet_names
    return []


def _is_animal_list(file: InspectedFile) -> bool:
    """Test whether apparent tracks have one row for each animal, as a table of captures does."""
    ids = max(file.get_values("animal"), file.get_values("tag"), key=len)
    is_track = file.mapping is not None and file.mapping.kind == "tracks"
    return is_track and len(ids) > 1 and ids.nunique() > 0.8 * len(ids)


def _convert_to_text(table: pa.Table) -> pd.DataFrame:
    columns = zip(normalise_names(tuple(table.column_names)), table.columns, strict=True)
    texts = {name: to_text(cells) for name, cells in columns if not pa.types.is_nested(cells.type)}
    return pa.table(texts).to_pandas()
