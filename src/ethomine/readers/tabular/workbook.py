"""Workbooks: xlsx, and also xls, xlsb and ods. A row's line is its number in the sheet."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import batched, chain, islice
from typing import Any

from ethomine.core.errors import ErrorCode, format_name_list, suggest_closest_name
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import IN_MEMORY_FRACTION, InputSource, RawBatch
from ethomine.readers.tabular import cells

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"


def is_workbook(source: InputSource) -> bool:
    """Test if `source` is a workbook. Text that is only named ``.xls`` is not."""
    if source.is_zip:
        return source.suffix in _SUFFIXES or b"xl/workbook" in source.head
    return source.head.startswith(_OLE_MAGIC)


def _format_cell(cell: Any, decimal: str) -> str:
    """Format `cell` as it would be typed, so that sheets and text files share one parser."""
    if isinstance(cell, float):
        is_integer = cell.is_integer() and abs(cell) < 1e17
        return str(int(cell)) if is_integer else repr(cell).replace(".", decimal)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _read_sheet(sheet: Any, decimal: str = ".") -> Iterator[cells.NumberedRow]:
    """Yield the rows of `sheet`. A cell that is merged over several rows is repeated in each."""
    from python_calamine import CalamineError

    if sheet.start is None:
        return
    merges_by_top: dict[int, list[tuple[int, int]]] = {}
    with suppress(CalamineError):  # OpenDocument sheets do not list their merged cells.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            merges_by_top.setdefault(top, []).append((left - sheet.start[1], bottom))
    active_merges: list[tuple[int, int, str]] = []
    for index, row in enumerate(sheet.iter_rows()):
        texts = [_format_cell(cell, decimal) for cell in row]
        active_merges = [merge for merge in active_merges if merge[1] >= index]
        for left, bottom in merges_by_top.get(index, ()):
            if 0 <= left < len(texts):
                active_merges.append((left, bottom, texts[left]))
        for left, _, text in active_merges:
            texts[left] = text
        yield index + 1, texts


def _select_sheet(workbook: Any, source: InputSource) -> Any:
    """Return the sheet that `sheet` names, or else the only one that resembles the table."""
    names = workbook.sheet_names
    load_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=source.suffix != ".ods")
    if requested := source.settings.sheet:
        for name in names:
            if name.strip().casefold() == requested.strip().casefold():
                return load_sheet(name)
        message = f"has no sheet {requested!r}. {suggest_closest_name(requested, names)}"
        raise source.create_error(
            message, None, ErrorCode.UNKNOWN_NAME, key="sheet", candidates=names
        )
    sheets, scores = {}, {}
    for name in names:
        sheet = load_sheet(name)
        if head := [tuple(row) for _, row in islice(_read_sheet(sheet), cells.HEADER_SEARCH_ROWS)]:
            sheets[name] = sheet
            scores[name] = max(cells.score_header(row, source.known_columns) for row in head)
    names = [name for name in sheets if scores[name] >= 2] or list(sheets)
    if len(names) > 1:
        message = f"has several sheets ({format_name_list(names)}). Choose one with `sheet`."
        raise source.create_error(
            message, None, ErrorCode.INVALID_STUDY, key="sheet", candidates=names
        )
    return sheets[names[0]] if names else None


def read_rows(source: InputSource) -> Iterator[cells.NumberedRow]:
    """Yield every row as text, including blank ones."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(source.read_bytes())
    try:
        if source.is_zip:
            size = sum(entry.file_size for entry in zipfile.ZipFile(content).infolist())
            source.check_unpacked_size(size, IN_MEMORY_FRACTION)
        content.seek(0)
        sheet = _select_sheet(CalamineWorkbook.from_filelike(content), source)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, OSError) as error:
        message = f"is not a workbook, or is damaged or encrypted ({error})."
        raise source.create_read_error(message) from error
    if sheet is not None:
        yield from _read_sheet(sheet, source.settings.decimal or ".")


def read_workbook(source: InputSource) -> Iterator[RawBatch]:
    """Yield the rows of one sheet as text."""
    rows = read_rows(source)
    head = [row for row in islice(rows, cells.HEADER_SEARCH_ROWS) if cells.count_filled(row[1])]
    if not (sample := [row for _, row in head]):
        return
    start: int
    if source.settings.header:
        names, start = cells.pad_header(source.settings.header, sample)
    else:
        start = cells.find_header(sample, source.known_columns) + 1
        names = cells.name_columns(sample[start - 1], sample[start:])
    for batch_rows in batched(chain(head[start:], rows), 100_000, strict=False):
        yield cells.build_batch(source, batch_rows, names, source.settings.decimal)


FORMAT = FileFormat("xlsx", is_workbook, read_workbook, rank=50)
