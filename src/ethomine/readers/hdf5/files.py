"""Open an HDF5 file, and check the declared size of a dataset before reading any of it."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.hdf5.datatypes import load_pyfive
from ethomine.readers.source import IN_MEMORY_FRACTION, InputSource

BLOCK_VALUES = 750_000
"""About how many numbers a reader holds at a time."""
MAX_ROW_BYTES = 256 * 1024 * 1024
"""The limit on a chunk or a row of a dataset, which cannot be read in parts."""

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_END_ADDRESS_OFFSETS = {b"\0": 40, b"\1": 44}  # By superblock version; 28 in later ones.


class _SharedFile(io.BufferedReader):
    """A file with no descriptor, which pyfive reads in place rather than reopening by name."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation


def is_hdf5(source: InputSource) -> bool:
    """Test if `source` starts with the HDF5 signature."""
    return source.head.startswith(_SIGNATURE)


def _open_seekable(source: InputSource) -> IO[bytes]:
    if source.is_compressed:
        return io.BytesIO(source.read_bytes())
    return _SharedFile(io.FileIO(source.path))


@contextmanager
def open_hdf5(source: InputSource) -> Iterator[Any]:
    """Provide the root group. Any exception inside the block is reported as a damaged file."""
    start = _END_ADDRESS_OFFSETS.get(source.head[8:9], 28)
    declared_size = int.from_bytes(source.head[start : start + 8], "little")
    try:
        with _open_seekable(source) as stream:
            if (size := stream.seek(0, io.SEEK_END)) < declared_size:
                message = (
                    f"is truncated: it has {size:,} of {declared_size:,} bytes. Copy it again."
                )
                raise source.create_read_error(message)
            stream.seek(0)
            yield load_pyfive().File(stream)
    except EthomineError:
        raise
    except Exception as error:  # On a damaged file, the parser can raise any exception.
        message = f"cannot be read as HDF5, and may be damaged ({error!r:.200}). Export it as CSV."
        raise source.create_read_error(message) from error


def list_root_names(source: InputSource) -> frozenset[str]:
    """Return the names in the root group, or none if `source` is not readable HDF5."""
    if not is_hdf5(source):
        return frozenset()
    try:
        with open_hdf5(source) as root:
            return frozenset(root)
    except EthomineError:
        return frozenset()


def open_dataset(source: InputSource, group: Any, name: str, fraction: float = 1) -> Any:
    """Return a dataset that declares at most `fraction` of the study's `max_unpacked_gb`."""
    dataset = group[name]
    size = math.prod(dataset.shape) * dataset.dtype.itemsize
    source.check_unpacked_size(size, fraction)
    if math.prod(dataset.chunks or ()) * dataset.dtype.itemsize > MAX_ROW_BYTES:
        message = f"stores {name!r} in chunks of more than {MAX_ROW_BYTES >> 20} MB. Export as CSV."
        raise source.create_error(message, code=ErrorCode.LIMIT_EXCEEDED)
    if size and dataset.chunks:
        pairs = zip(dataset.shape, dataset.chunks, strict=True)
        is_stored = dataset.id.get_num_chunks() >= math.prod(-(-n // chunk) for n, chunk in pairs)
    else:
        is_stored = not size or getattr(dataset.id, "data_offset", 0) != 2**64 - 1
    if not is_stored:
        message = f"lacks some of the values that it declares for {name!r}. Export it again."
        raise source.create_read_error(message)
    return dataset


def count_block_rows(source: InputSource, row_values: int) -> int:
    """Return how many rows of `row_values` numbers each to read at a time."""
    if row_values * 8 > MAX_ROW_BYTES:
        message = f"declares {row_values:,} values a frame, more than {MAX_ROW_BYTES >> 20} MB."
        raise source.create_error(message, code=ErrorCode.LIMIT_EXCEEDED)
    block_values = min(BLOCK_VALUES, (source.sample_bytes or 8 * BLOCK_VALUES) // 8)
    return max(1, block_values // max(row_values, 1))


def decode_text(value: Any) -> str:
    """Convert an attribute, or an element of a dataset, to text."""
    return value.decode() if isinstance(value, bytes) else str(value)


def read_texts(source: InputSource, group: Any, name: str) -> list[str]:
    """Read a whole dataset of names. A missing dataset has none."""
    if name not in group:
        return []
    dataset = open_dataset(source, group, name, IN_MEMORY_FRACTION)
    return list(map(decode_text, np.ravel(dataset[()]))) if math.prod(dataset.shape) else []
