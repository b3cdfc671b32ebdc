"""Detect the format of a file.

A format is any module of this package that defines ``FORMAT = FileFormat(...)``; no list of them
exists. Each cleaning job imports every module, so import heavy libraries inside functions.
"""

import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

import ethomine.readers
from ethomine.core.errors import ErrorCode, EthomineError, suggest_closest_name
from ethomine.readers.source import InputSource, RawBatch

NON_DATA_FILE_NAME = re.compile(
    r"(?i)^(\.|~\$|readme|(licen[cs]e|copying|citation|thumbs)(\.\w+)?$)"
)
"""Matches the names of files that accompany data and contain none."""


@dataclass(frozen=True)
class FileFormat:
    """One way of storing a table.

    Attributes
    ----------
    name
        Its value for the study's `format` key.
    matches_source
        Tests whether a file is in this format, from its `suffix`, `head` or `head_lines`. It is
        called for every file, so it must be fast and never raise.
    read_batches
        Yields a file's rows. It may yield nothing for a file with no rows.
    kind
        The kind of table that it contains, or None for any.
    rank
        Formats are tested in ascending rank, so that general ones follow specific ones.
    """

    name: str
    matches_source: Callable[[InputSource], bool]
    read_batches: Callable[[InputSource], Iterator[RawBatch]]
    kind: str | None = None
    rank: int = 0


@cache
def load_formats() -> dict[str, FileFormat]:
    """Return every format by name, in ascending rank."""
    modules = pkgutil.walk_packages(ethomine.readers.__path__, "ethomine.readers.")
    formats = filter(None, (getattr(import_module(info.name), "FORMAT", None) for info in modules))
    return {entry.name: entry for entry in sorted(formats, key=lambda entry: entry.rank)}


def detect_format(source: InputSource) -> FileFormat | None:
    """Return the format that the study names, or else the first that matches `source`."""
    formats = load_formats()
    if (name := source.settings.format) is None:
        return next((entry for entry in formats.values() if entry.matches_source(source)), None)
    if name.casefold() not in formats:
        message = f"`format`: there is no format {name!r}. {suggest_closest_name(name, formats)}"
        raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key="format", candidates=formats)
    return formats[name.casefold()]


def find_tables(source: InputSource) -> Iterator[tuple[InputSource, FileFormat]]:
    """Yield `source` with its format or, for a zip archive of tables, each of its members."""
    file_format = detect_format(source)
    if source.member is None and source.is_zip:
        members = _list_data_members(source)
        if not (file_format and file_format.matches_source(source)):
            for name in members:
                yield from find_tables(replace(source, name=f"{source.name}/{name}", member=name))
            return
    if file_format is None:
        names = ", ".join(sorted(load_formats()))
        raise source.create_read_error(f"is in no known format ({names}).", key="format")
    yield source, file_format


def _list_data_members(source: InputSource) -> list[str]:
    """List an archive's files, without read-me files and those that macOS and Windows add."""
    entries = source.list_members()
    source.check_unpacked_size(sum(entry.file_size for entry in entries))
    if any(entry.flag_bits & 1 for entry in entries):
        raise source.create_read_error("is encrypted with a password. Unpack it first.")
    return sorted(
        entry.filename
        for entry in entries
        if not (entry.filename.endswith("/") or entry.filename.startswith("__MACOSX/"))
        and not NON_DATA_FILE_NAME.search(PurePosixPath(entry.filename).name)
    )
