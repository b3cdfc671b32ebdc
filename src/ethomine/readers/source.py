"""The input and the output of a reader: an `InputSource` and its `RawBatch`es."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import (
    dataclass,
    field,
    replace,
)
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from ethomine.config.dataset import ReaderConfig
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.metadata import Metadata
from ethomine.readers.text import TextDecodingError, decode_lines

HEAD_BYTES = 64 * 1024
BLOCK_BYTES = 4 * 1024 * 1024
IN_MEMORY_FRACTION = 0.04
"""The fraction of `max_unpacked_gb` that is allowed for a file that cannot be streamed."""
LIKELY_COMMA = ",?"
"""The decimal mark of a file that appears to use commas, when the study does not set `decimal`."""
_READ_ERRORS = (EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, OSError)


class ReaderMetadata(Metadata):
    """What a file states apart from its rows. A default means that it states nothing.

    Over all batches, lists are united, mappings are merged, and otherwise the first value is used.
    """

    remarks: list[str] = Field(default=[], alias="remarks")
    """Sentences that are shown to the user."""
    companion_files: list[str] = Field(default=[], alias="companions")
    """The names of files that are not meant to contain rows, such as setups."""
    recorded_spans: dict[str, list[list[str]]] = Field(default={}, alias="recorded")
    """For each file name, the ISO start and end of each interval in which its logger ran."""
    layout: dict[str, list[str]] = Field(default={}, alias="layout")
    is_enclosed: bool | None = Field(default=None, alias="enclosed")
    has_animal_ids: bool | None = Field(default=None, alias="animal_ids")
    timezone: str | None = Field(default=None, alias="timezone")
    length_unit: str | None = Field(default=None, alias="unit")


_NO_METADATA = ReaderMetadata()


@dataclass(frozen=True)
class RawBatch:
    """Some rows of one file, before cleaning.

    Attributes
    ----------
    table
        The file's columns, as text or already typed. A format that defines a column's meaning
        gives it the standard name (``animal``, ``time``). Timestamps with no zone are local.
    lines
        The line number of each row, counting from 1. Rows may share one.
    rejected
        The reason, for each line that gave no row.
    decimal
        The decimal mark of numbers written as text: a point, a comma, `LIKELY_COMMA`, or None if
        the file does not show it.
    """

    table: pa.Table = field(default_factory=lambda: pa.table({}))
    lines: NDArray[np.integer] = field(default_factory=lambda: np.empty(0, int))
    metadata: ReaderMetadata = field(default_factory=lambda: _NO_METADATA)
    rejected: Mapping[int, str] = field(default_factory=dict)
    decimal: str | None = "."

    def filter_rows(self, is_kept: NDArray[np.bool_], reason: str) -> Self:
        """Return a batch in which the rows outside `is_kept` are rejected for `reason`."""
        rejected = {**self.rejected, **dict.fromkeys(self.lines[~is_kept].tolist(), reason)}
        table, lines = self.table.filter(is_kept), self.lines[is_kept]
        return replace(self, table=table, lines=lines, rejected=rejected)


@dataclass(frozen=True)
class InputSource:
    """A file, or a `member` of a zip archive. Gzip is decompressed transparently.

    Attributes
    ----------
    name
        Its name in messages and in ``rejected.parquet``.
    settings
        The study's keys for these files: a data set's, or its animal table's.
    known_columns
        Column names, spelled by `normalise_name`, that identify a row as the header.
    sample_bytes
        About how much of the file to read, if only a sample is needed.
    """

    path: Path
    name: str
    settings: ReaderConfig
    known_columns: frozenset[str] = frozenset()
    member: str | None = None
    sample_bytes: int | None = None

    @cached_property
    def logical_path(self) -> PurePosixPath:
        """The path through any archive, without ``.gz``."""
        path = PurePosixPath(self.path.as_posix(), (self.member or "").lstrip("/"))
        return path.with_suffix("") if path.suffix.lower() == ".gz" else path

    @property
    def suffix(self) -> str:
        """The extension in lower case, such as ``.csv``."""
        return self.logical_path.suffix.lower()

    @property
    def is_zip(self) -> bool:
        """Whether it is a zip archive, as a workbook also is."""
        return self.head.startswith(b"PK\x03\x04")

    @property
    def is_compressed(self) -> bool:
        """Whether it is a member of an archive, or is named ``.gz``."""
        return self.member is not None or self.path.suffix.lower() == ".gz"

    @property
    def sample_stride(self) -> int:
        """A sample takes one text block in this many, so that it covers more of the file."""
        if not self.sample_bytes:
            return 1
        ratio, max_stride = (5, 6) if self.is_compressed else (1, 40)
        return min(1 + self.path.stat().st_size * ratio // self.sample_bytes, max_stride)

    def create_error(
        self,
        message: str,
        line: int | None = None,
        code: ErrorCode = ErrorCode.INVALID_INPUT,
        **details: Any,
    ) -> EthomineError:
        """Create an error in this file. `details` are the problem's `key` and `candidates`."""
        return EthomineError(message, code, file=self.name, line=line, **details)

    def create_read_error(self, message: str, **details: Any) -> EthomineError:
        """Create the error for a file that is damaged, or is not in the expected format."""
        return self.create_error(message, code=ErrorCode.UNREADABLE_FILE, **details)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the decompressed bytes. Unlike the ``read_`` methods, it has no size limit."""
        try:
            with ExitStack() as stack:
                file: Any = stack.enter_context(self.path.open("rb"))
                if self.member is not None:
                    archive = stack.enter_context(zipfile.ZipFile(file))
                    file = stack.enter_context(archive.open(self.member))
                if file.peek(2).startswith(b"\x1f\x8b"):
                    file = stack.enter_context(gzip.GzipFile(fileobj=file))
                yield file
        except _READ_ERRORS as error:
            message = f"cannot be read, and may be damaged ({error})."
            raise self.create_read_error(message) from error

    def list_members(self) -> list[zipfile.ZipInfo]:
        """List the entries of a zip archive."""
        with self.open() as file:
            try:
                return zipfile.ZipFile(file).infolist()
            except ValueError as error:
                raise self.create_read_error(f"is a damaged zip archive ({error}).") from error

    def check_unpacked_size(self, size: int, fraction: float = 1) -> None:
        """Raise an error if `size` bytes exceed `fraction` of the study's `max_unpacked_gb`."""
        if size > (max_gb := self.settings.max_unpacked_gb * fraction) * 1e9:
            raise self.create_error(
                f"unpacks to more than {max_gb:g} GB. If that is correct, raise `max_unpacked_gb` "
                f"from {self.settings.max_unpacked_gb:g}.",
                code=ErrorCode.LIMIT_EXCEEDED,
                key="max_unpacked_gb",
            )

    def _stream(self, split: Callable[[Any], Iterator[bytes]], fraction: float) -> Iterator[bytes]:
        """Yield the blocks of ``split(file)``, up to `fraction` of the size limit."""
        with io.BytesIO(self.head) if len(self.head) < HEAD_BYTES else self.open() as file:
            for block in split(file):
                if not isinstance(file, io.BufferedReader | io.BytesIO):
                    self.check_unpacked_size(file.tell(), fraction)
                yield block

    def read_blocks(self, size: int = BLOCK_BYTES, fraction: float = 1) -> Iterator[bytes]:
        """Yield `size` decompressed bytes at a time, up to `fraction` of the size limit."""
        return self._stream(lambda file: iter(partial(file.read, size), b""), fraction)

    def read_bytes(self) -> bytes:
        """Return all the decompressed bytes, for formats that cannot be streamed."""
        return b"".join(self.read_blocks(fraction=IN_MEMORY_FRACTION))

    def read_text_blocks(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        r"""Yield the text as UTF-8 in whole lines, each ending in ``\n``."""
        if self.sample_bytes:
            size = max(self.sample_bytes // 200, min(self.sample_bytes, HEAD_BYTES))
        encoding = self.settings.encoding
        try:
            yield from self._stream(lambda file: decode_lines(file, self.head, size, encoding), 1)
        except TextDecodingError as error:
            raise self.create_read_error(str(error), key="encoding") from error

    def read_lines(self) -> Iterator[str]:
        """Yield every line, without its terminator."""
        for block in self.read_text_blocks():
            yield from block.decode().split("\n")[:-1]

    @cached_property
    def head(self) -> bytes:
        """The first 64 kB, decompressed."""
        with self.open() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def head_lines(self) -> list[str]:
        """At most the first 200 lines, for recognising a format. Empty if the file is not text."""
        try:
            block = next(self.read_text_blocks(HEAD_BYTES), b"")
        except EthomineError:
            return []
        return block.decode().split("\n", 200)[:-1]


def normalise_name(name: str) -> str:
    """Remove the case, whitespace and punctuation from a column name.

    >>> normalise_name(" Location-Long "), normalise_name("location.long")
    ('locationlong', 'locationlong')
    """
    return "".join(filter(str.isalnum, name.casefold()))
