"""SHA-256 checksums of a study's raw files, which decide what is rerun."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.paths import STATE_DIRECTORY
from ethomine.datasets.catalogue import compute_checksum

_CACHE_FILE = STATE_DIRECTORY / "checksums.json"


def get_signature(path: Path) -> str:
    """Return a text that changes with every write. Unlike mtime, ctime cannot be set back."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class ChecksumCache:
    """The checksums that the last run in the directory `results` computed."""

    def __init__(self, results: Path) -> None:
        self._path = results / _CACHE_FILE
        self._entries: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            self._entries = json.loads(self._path.read_bytes())

    def compute_checksums(self, paths: Iterable[Path], *, verify: bool = True) -> dict[Path, str]:
        """Return the checksum of each file. With `verify`, read again those that have changed."""

        def compute_entry(path: Path) -> list[str]:
            entry = self._entries.get(str(path))
            try:
                if entry and (not verify or entry[0] == get_signature(path)):
                    return entry
                return [get_signature(path), compute_checksum(path)]
            except OSError as error:
                raise EthomineError(
                    f"cannot be read: {error.strerror}.", ErrorCode.UNREADABLE_FILE, file=path
                ) from None

        unique = list(dict.fromkeys(paths))
        with ThreadPoolExecutor(4) as executor:
            entries = list(executor.map(compute_entry, unique))
        self._entries = dict(zip(map(str, unique), entries, strict=True))
        return {path: entry[1] for path, entry in zip(unique, entries, strict=True)}

    def reject_changed_files(self) -> None:
        """Raise if a file no longer has its cached checksum."""
        expected = {Path(path): entry[1] for path, entry in self._entries.items()}
        for path, checksum in self.compute_checksums(expected).items():
            if checksum != expected[path]:
                message = "changed during the run, so the results may be out of date. Run again."
                raise EthomineError(message, ErrorCode.UNREADABLE_FILE, file=path)

    def save(self) -> None:
        """Store the checksums that were last computed."""
        temporary = self._path.with_suffix(".new")
        temporary.write_text(json.dumps(self._entries), "utf-8")
        temporary.replace(self._path)
