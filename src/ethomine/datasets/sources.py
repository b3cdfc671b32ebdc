"""Expand the file patterns of a study to files, without reading any."""

import glob
import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name
from ethomine.core.paths import PACKAGE_DIRECTORY, STATE_DIRECTORY
from ethomine.datasets.catalogue import find_entries

SIMULATED_FILE_BYTES = 2_000_000


@dataclass(frozen=True)
class SourceFile:
    """A raw file that a study names.

    Attributes
    ----------
    path
        Where a job finds it. Simulated files are relative to the results directory.
    name
        Its name in messages and results: its path as the study would write it.
    size
        In bytes; an estimate for simulated files.
    version
        A string that changes whenever the file does.
    prerequisite
        The workflow output that must exist first, for a public or simulated file.
    """

    path: Path
    name: str
    size: int
    version: str
    prerequisite: str | None = None


def find_files(pattern: str, root: Path, results: Path | None = None) -> list[SourceFile]:
    """List the files of `pattern`: a glob relative to `root`, ``catalogue:`` or ``simulate:``.

    A glob skips Office's lock files, `results`, and any other results directory that it reaches
    through a wildcard.
    """
    scheme, _, location = pattern.partition(":")
    if scheme == "catalogue":
        return [
            SourceFile(file.path, file.name, file.size, file.sha256, f"sources/{file.dataset}.txt")
            for file in find_entries(location)
        ]
    if scheme == "simulate":
        return [_resolve_simulated_file(location)]
    path = root / (relative_path := Path(pattern).expanduser())
    if path.is_file():  # A plain name may contain brackets, which a glob reads as a class.
        return [_stat_file(path, str(relative_path))]
    glob_pattern = relative_path / ("*" if path.is_dir() else "")
    literal_prefix = root.joinpath(
        *takewhile(lambda part: not glob.has_magic(part), glob_pattern.parts)
    )

    @cache
    def is_in_results(directory: Path) -> bool:
        if directory == literal_prefix or directory == directory.parent:
            return bool(results and directory.is_relative_to(results))
        return (
            directory == results
            or (directory / STATE_DIRECTORY).is_dir()
            or is_in_results(directory.parent)
        )

    names = [
        name
        for name in glob.glob(str(glob_pattern), root_dir=root, recursive=True)  # noqa: PTH207
        if not Path(name).name.startswith("~$")
        and not is_in_results((root / name).parent)
        and not (root / name).is_dir()
    ]
    if broken := sorted(name for name in names if not (root / name).exists()):
        raise EthomineError(
            f"{pattern!r} matches links whose target is missing: {format_name_list(broken, 3)}. "
            "Restore the target, for example by mounting its drive, or delete the link.",
            ErrorCode.MISSING_FILE,
        )
    if not names:
        directory = next(parent for parent in path.parents if parent.is_dir())
        contents = format_name_list(sorted(child.name for child in directory.glob("[!.]*")), 8)
        message = f"{pattern!r} matches no file. Paths are relative to the study, and {directory} "
        raise EthomineError(f"{message}holds {contents or 'nothing'}.", ErrorCode.MISSING_FILE)
    return [_stat_file(root / name, name) for name in sorted(names)]


def merge_file_lists(file_lists: Iterable[Iterable[SourceFile]]) -> list[SourceFile]:
    """Concatenate `file_lists`, with each path once."""
    return list({file.path: file for files in file_lists for file in files}.values())


def _stat_file(path: Path, name: str) -> SourceFile:
    stat = path.stat()
    return SourceFile(path, name, stat.st_size, f"{stat.st_size} {stat.st_mtime_ns}")


def _resolve_simulated_file(location: str) -> SourceFile:
    name, _, table = location.partition("/")
    modules = pkgutil.iter_modules([str(PACKAGE_DIRECTORY / "datasets" / "simulators")])
    if name not in (names := [module.name for module in modules]):
        message = f"There is no simulation {name!r}. {suggest_closest_name(name, names)}"
        raise EthomineError(message, ErrorCode.UNKNOWN_NAME)
    if table and not table.isidentifier():
        raise EthomineError(f"{table!r} is not a simulated table's name.", ErrorCode.UNKNOWN_NAME)
    path = Path("sources", "simulated", name, f"{table or name}.csv")
    label = f"simulated/{name}/{path.name}"
    return SourceFile(path, label, SIMULATED_FILE_BYTES, "", str(path.parent))
