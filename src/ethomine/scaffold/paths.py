"""Expand the path arguments of `init`, and build short globs that match exactly those files."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.registry import NON_DATA_FILE_NAME

MAX_NEARBY_TABLES = 300
_MAX_NEARBY_TABLE_BYTES = 5_000_000
_TABLE_TYPES = (".csv", ".tsv", ".txt", ".ini", ".xlsx", ".xls", ".ods", ".rda", ".rds", ".parquet")
_RESULTS_MARKER = ".ethomine"
_IGNORED_NAME = re.compile(
    NON_DATA_FILE_NAME.pattern
    + r"|\.(ya?ml|md|pdf|docx?|html|py|r|rmd|ipynb|png|jpe?g|mp4|avi|mov|pickle)$"
)


def _walk_directory(directory: Path) -> Iterator[Path]:
    """Yield the files under `directory`, skipping results directories."""
    for path in () if (directory / _RESULTS_MARKER).exists() else sorted(directory.iterdir()):
        if not _IGNORED_NAME.search(path.name):
            yield from _walk_directory(path) if path.is_dir() and not path.is_symlink() else [path]


def expand_arguments(arguments: Sequence[str]) -> list[Path]:
    """List the files that `arguments` name as paths, directories or globs."""
    paths: list[Path] = []
    for argument in arguments:
        path = Path(argument).expanduser()
        names = [path] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        if not names:
            raise EthomineError(f"{argument!r} matches no file.", ErrorCode.MISSING_FILE)
        for path in (Path(os.path.abspath(name)) for name in names):  # noqa: PTH100
            paths += _walk_directory(path) if path.is_dir() else [path]
    if not (files := sorted({path for path in paths if path.is_file()})):
        message = f"There are no data files in {', '.join(arguments)}."
        raise EthomineError(message, ErrorCode.MISSING_FILE)
    return files


def find_nearby_tables(files: Sequence[Path]) -> list[Path]:
    """List other small tables in the directories of `files`, their common root and its parent."""
    root, excluded = Path(os.path.commonpath([path.parent for path in files])), set(files)
    name_stems = {
        path: re.sub(r"\d", "", path.name)
        for directory in dict.fromkeys([*(path.parent for path in files), root, root.parent])
        for path in sorted(directory.glob("*"))
        if path not in excluded
        and path.suffix.lower() in _TABLE_TYPES
        and not _IGNORED_NAME.search(path.name)
        and os.access(path, os.R_OK)
        and path.is_file()
        and path.stat().st_size <= _MAX_NEARBY_TABLE_BYTES
    }
    # Files whose names differ only in digits are probably data, and come last.
    counts = Counter(name_stems.values())
    return sorted(name_stems, key=lambda path: counts[name_stems[path]])[:MAX_NEARBY_TABLES]


def format_study_path(path: Path, directory: Path) -> str:
    """Format `path` for a study in `directory`: relative if that needs at most two ``..``."""
    path, directory = path.parent.resolve() / path.name, directory.resolve()
    for level, parent in enumerate([directory, *directory.parents][:3]):
        if path.is_relative_to(parent) and (not level or len(parent.parts) > 2):
            return "../" * level + path.relative_to(parent).as_posix()
    return path.as_posix()


def build_file_patterns(
    files: Sequence[Path], directory: Path, optional_files: Collection[Path] = ()
) -> list[str]:
    """Return one glob that matches `files` and at most `optional_files`, or else every path."""
    names = [format_study_path(path, directory) for path in files]
    allowed = {*names, *(format_study_path(path, directory) for path in optional_files)}
    for pattern in _generate_globs(names) if len(names) > 1 else ():
        matches = glob.glob(pattern, root_dir=directory, recursive=True)  # noqa: PTH207
        matched_files = {Path(name).as_posix() for name in matches if (directory / name).is_file()}
        if set(names) <= matched_files <= allowed:
            return [pattern]
    return names


def _find_common_prefix[S: (str, list[str])](sequences: Sequence[S]) -> S:
    equal_items = takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))
    return sequences[0][: len(list(equal_items))]


def _generate_globs(paths: Sequence[str]) -> Iterator[str]:
    """Yield globs that match all `paths`, the simplest first."""
    directories = [path.split("/")[:-1] for path in paths]
    root = _find_common_prefix(directories)
    depths = {len(parts) - len(root) for parts in directories}
    wildcards = ["*"] * min(depths) if len(depths) == 1 else ["**"]
    parent = "".join(f"{part}/" for part in [*map(glob.escape, root), *wildcards])
    names = [path.rpartition("/")[2] for path in paths]
    start = _find_common_prefix(names).rstrip("0123456789")
    end = _find_common_prefix([name[len(start) :][::-1] for name in names])[::-1]
    suffix = end[end.index(".") :] if "." in end else ""
    digit = "[0-9]" * all(name[len(start) :][:1].isdigit() for name in names)
    start, end, suffix = map(glob.escape, (start, end, suffix))
    for pattern in (f"*{suffix}", f"{start}*{suffix}", f"{start}*{end}", f"{start}{digit}*{end}"):
        yield parent + pattern
