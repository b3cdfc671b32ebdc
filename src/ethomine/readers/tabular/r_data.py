"""R's ``.rda``, ``.RData`` and ``.rds``. A row's line is its row number. No R code is run."""

import bz2
import io
import lzma
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import (
    BLOCK_BYTES,
    IN_MEMORY_FRACTION,
    InputSource,
    RawBatch,
    normalise_name,
)
from ethomine.readers.tabular.parquet import describe_skipped_columns
from ethomine.readers.tabular.r_classes import CLASS_CONVERTERS, RFrame

_MAX_CACHED_BYTES = 32 * 1024 * 1024


def _decompress_content(source: InputSource) -> bytes:
    """Decompress bzip2 and xz here rather than in rdata, which has no size limit."""
    content = source.read_bytes()
    for magic, open_compressed in ((b"BZh", bz2.open), (b"\xfd7zXZ", lzma.open)):
        if content.startswith(magic):
            with open_compressed(io.BytesIO(content)) as file, io.BytesIO() as output:
                while output.write(file.read(BLOCK_BYTES)):
                    source.check_unpacked_size(output.tell(), IN_MEMORY_FRACTION)
                return output.getvalue()
    return content


@lru_cache(4)  # Parsing is slow, and `ethomine init` tries several keys on the same file.
def _parse_objects(content: bytes, suffix: str) -> Any:
    import rdata

    converters: Any = CLASS_CONVERTERS
    with warnings.catch_warnings(action="ignore"):  # It warns of classes with no converter.
        parsed = rdata.parser.parse_data(content, extension=suffix)
        return rdata.conversion.convert(parsed, converters, default_encoding="utf-8")


def _read_frames(source: InputSource) -> dict[str, RFrame]:
    try:
        content = _decompress_content(source)
        parse = _parse_objects if len(content) <= _MAX_CACHED_BYTES else _parse_objects.__wrapped__
        objects = parse(content, source.suffix)
    except EthomineError:
        raise
    except Exception as error:  # On a damaged file, the parser can raise any exception.
        message = f"cannot be read as R data ({error!r}). Save it as CSV."
        raise source.create_read_error(message) from error
    objects = objects if isinstance(objects, dict) else {source.logical_path.stem: objects}
    return {str(name): value for name, value in objects.items() if isinstance(value, RFrame)}


def _build_batch(source: InputSource, frame: RFrame) -> RawBatch:
    """Convert `frame`. A geometry gives the positions, unless columns of the same names do."""
    columns = frame.columns
    arrays = {name: column.values for name, column in columns.items() if column.values is not None}
    for column in columns.values():
        if column.coordinates.keys().isdisjoint(map(normalise_name, arrays)):
            arrays |= column.coordinates
    if len(set(map(len, arrays.values()))) > 1:
        raise source.create_read_error("is a damaged data frame: its columns differ in length.")
    table = pa.table(arrays)
    skipped = (name for name in columns if name not in arrays and not columns[name].coordinates)
    zones = {column.timezone for column in columns.values()} - {None, "UTC", "GMT"}
    units = {columns[name].length_unit for name in columns if name.lower() in ("x", "y")}
    stated = {
        "timezone": zones.pop() if len(zones) == 1 else None,
        "length_unit": units.pop() if len(units) == 1 else None,
    }
    metadata = describe_skipped_columns(skipped).model_copy(update=stated)
    return RawBatch(table, np.arange(1, len(table) + 1), metadata)


def read_r_data(source: InputSource) -> Iterator[RawBatch]:
    """Yield the file's only data frame, or the one that `sheet` names."""
    frames, sheet = _read_frames(source), source.settings.sheet
    if sheet and sheet not in frames:
        message = f"has no data frame {sheet!r}. {suggest_closest_name(sheet, frames)}"
        raise source.create_error(
            message, None, ErrorCode.UNKNOWN_NAME, key="sheet", candidates=frames
        )
    if not frames:
        raise source.create_read_error("contains no data frame. In R, save `as.data.frame(x)`.")
    if not sheet and len(frames) > 1:
        message = f"has several data frames ({format_name_list(frames)}). Choose one with `sheet`."
        raise source.create_error(
            message, None, ErrorCode.INVALID_STUDY, key="sheet", candidates=frames
        )
    yield _build_batch(source, frames[sheet or next(iter(frames))])


FORMAT = FileFormat("r", lambda source: source.suffix in (".rda", ".rdata", ".rds"), read_r_data)
