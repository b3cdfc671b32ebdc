"""Parquet. A row's line is its row number, counting from 1."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata


def describe_skipped_columns(names: Iterable[str]) -> ReaderMetadata:
    """Remark on the columns of a typed file whose type is not supported."""
    remarks = [f"The column {name} holds neither numbers nor text." for name in names]
    return ReaderMetadata(remarks=remarks)


def _is_scalar(field: pa.Field) -> bool:
    is_bytes = pa.types.is_binary(field.type) or pa.types.is_large_binary(field.type)
    is_extension = isinstance(field.type, pa.BaseExtensionType)
    return not (pa.types.is_nested(field.type) or is_bytes or is_extension)


def read_parquet(source: InputSource) -> Iterator[RawBatch]:
    """Yield the rows, without columns of lists, records or bytes."""
    content = pa.BufferReader(source.read_bytes()) if source.is_compressed else source.path
    try:
        file = pq.ParquetFile(content)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        source.check_unpacked_size(sum(group.total_byte_size for group in groups))
        fields = [field for field in file.schema_arrow if not field.name.startswith("__index")]
        metadata = describe_skipped_columns(field.name for field in fields if not _is_scalar(field))
        names, line = [field.name for field in fields if _is_scalar(field)], 1
        for batch in file.iter_batches(250_000, columns=names, use_threads=False):
            batch.validate(full=True)
            yield RawBatch(pa.table(batch), np.arange(line, line + len(batch)), metadata)
            line += len(batch)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise source.create_read_error(f"is not Parquet, or is damaged ({error}).") from error


FORMAT = FileFormat("parquet", lambda source: source.head.startswith(b"PAR1"), read_parquet)
