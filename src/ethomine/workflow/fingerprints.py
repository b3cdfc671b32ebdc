"""Hashes of source code and raw files, so that Snakemake reruns the jobs that depend on them."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from ethomine import __version__
from ethomine.core.paths import PACKAGE_DIRECTORY, RESOURCES_DIRECTORY
from ethomine.datasets.sources import SourceFile

# Regular expressions, because parsing every module would add half a second to each run.
_FROM_IMPORT = re.compile(r"^ *from ethomine([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DYNAMIC_IMPORT = re.compile(r'"ethomine((?:\.\w+)+)\.[{"]')
_RESOURCE = re.compile(r'RESOURCES_DIRECTORY / "([\w.]+)"')


def _hash_values(values: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(values)).encode()).hexdigest()[:16]


def _find_dependencies(source: str) -> Iterator[Path]:
    """Yield the paths that `source` may import or read. Not all of them exist."""
    for module, names in _FROM_IMPORT.findall(source):
        path = PACKAGE_DIRECTORY.joinpath(*module.split("."))
        yield path.with_suffix(".py")
        if path.is_dir():
            yield from (path / f"{name}.py" for name in re.findall(r"\w+", names))
    for package in _DYNAMIC_IMPORT.findall(source):
        yield from PACKAGE_DIRECTORY.joinpath(*package.split(".")).rglob("*.py")
    for name in _RESOURCE.findall(source):
        yield from [RESOURCES_DIRECTORY / name, *(RESOURCES_DIRECTORY / name).rglob("*")]


@cache
def _scan_file(path: Path) -> tuple[str, frozenset[Path]]:
    """Return the hash of a file and, for a module, its direct dependencies."""
    content = path.read_bytes()
    dependencies = _find_dependencies(content.decode()) if path.suffix == ".py" else ()
    return hashlib.sha256(content).hexdigest(), frozenset(filter(Path.is_file, dependencies))


def list_source_files(script: Path) -> set[Path]:
    """Return `script` with every module of ethomine, and every resource, that it depends on.

    A module that imports by a computed name, such as ``f"ethomine.readers.{name}"``, depends on
    that whole package.
    """
    visited, queue = {script}, [script]
    while queue:
        unvisited = _scan_file(queue.pop())[1] - visited
        visited |= unvisited
        queue += unvisited
    return visited


@cache
def hash_source_modules(script: Path) -> str:
    """Hash the version of ethomine and the contents of `list_source_files`."""
    hashes = sorted(_scan_file(path)[0] for path in list_source_files(script))
    return _hash_values([__version__, *hashes])


def hash_file_versions(files: Iterable[SourceFile]) -> str:
    """Hash the names, sizes and modification times of raw `files`."""
    return _hash_values((file.name, file.version) for file in files)
