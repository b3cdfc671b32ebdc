"""The catalogue of public data sets: locate, download and verify their files."""

import csv
import hashlib
import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name
from ethomine.core.paths import RESOURCES_DIRECTORY

RETRY_COUNT = 2
MAX_RETRY_AFTER_SECONDS = 300
DOWNLOAD_THREADS = 4


@dataclass(frozen=True)
class CatalogueEntry:
    """One public file, named by its path in the catalogue."""

    name: str
    size: int
    sha256: str
    url: str

    @property
    def dataset(self) -> str:
        """The name of the data set that it belongs to."""
        return self.name.split("/")[0]

    @property
    def user_copy(self) -> Path | None:
        """The user's copy under ``ETHOMINE_DATA``, if there is one."""
        root = os.environ.get("ETHOMINE_DATA")
        return path if root and (path := Path(root, self.name).absolute()).is_file() else None

    @property
    def path(self) -> Path:
        """Where the file is, or will be once downloaded."""
        cache_directory = os.environ.get("ETHOMINE_CACHE") or user_cache_path("ethomine")
        return self.user_copy or Path(cache_directory, self.name).absolute()

    @property
    def version(self) -> str:
        """A string that changes whenever the file must be verified again."""
        stat = self.user_copy.stat() if self.user_copy else None
        return f"{self.sha256} {stat.st_size} {stat.st_mtime_ns}" if stat else self.sha256


def _read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@cache
def load_entries() -> list[CatalogueEntry]:
    """Return every file of the catalogue."""
    return [
        CatalogueEntry(row["file"], int(row["bytes"]), row["sha256"], row["url"])
        for row in _read_tsv(RESOURCES_DIRECTORY / "catalogue.tsv")
    ]


def find_entries(pattern: str) -> list[CatalogueEntry]:
    """List the files that match a glob such as ``shearwaters/train/*.csv``, sorted by name."""
    name = pattern.split("/")[0]
    if not (entries := [entry for entry in load_entries() if entry.dataset == name]):
        hint = suggest_closest_name(name, (entry.dataset for entry in load_entries()))
        message = f"The catalogue has no data set {name!r}. {hint}"
        raise EthomineError(message, ErrorCode.UNKNOWN_NAME)
    matches = [entry for entry in entries if PurePosixPath("/", entry.name).match(f"/{pattern}")]
    if not matches:
        names = format_name_list((entry.name for entry in entries), 4)
        message = f"No file in the catalogue matches {pattern!r}. It has {names}."
        raise EthomineError(message, ErrorCode.MISSING_FILE)
    return sorted(matches, key=lambda entry: entry.name)


def get_credit(dataset: str) -> str:
    """Return the authors and the licence of `dataset`."""
    rows = _read_tsv(RESOURCES_DIRECTORY / "credits.tsv")
    row = next(row for row in rows if row["folder"] == dataset)
    return f"{row['credit']} (licence: {row['licence']})"


def resolve_data_directories() -> None:
    """Make the directories of public data absolute, before the working directory changes."""
    for variable in ("ETHOMINE_DATA", "ETHOMINE_CACHE"):
        if os.environ.get(variable):
            os.environ[variable] = str(Path(os.environ[variable]).absolute())


def compute_checksum(path: Path) -> str:
    """Return the SHA-256 of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _DownloadError(Exception):
    pass


def fetch_entries(entries: Iterable[CatalogueEntry]) -> None:
    """Verify the user's copies of `entries`, and download the others unless they are cached.

    A file gets its final name only once its checksum matches, so after an interruption a second
    call resumes with the missing files.
    """
    if (root := os.environ.get("ETHOMINE_DATA")) and not Path(root).is_dir():
        message = f"ETHOMINE_DATA names {root}, which is not a directory. "
        message += "Correct it, or unset it to download the files."
        raise EthomineError(message, ErrorCode.MISSING_FILE)
    entries = list(entries)
    try:
        # Unlike `map_in_threads`, this queues every file, so one slow download delays no other.
        with ThreadPoolExecutor(DOWNLOAD_THREADS) as executor:
            list(executor.map(_fetch_entry, entries))  # A failure cancels the queued files.
    except _DownloadError as error:
        missing = [entry.name for entry in entries if not entry.path.is_file()]
        raise EthomineError(
            f"{error}\nMissing, {len(missing):,} of {len(entries):,} files: "
            f"{format_name_list(missing, 3)}. Run again to resume. Without a network, set "
            "ETHOMINE_DATA to a directory that contains them under these names"
            + (f"; {root} does not." if root else "."),
            ErrorCode.DOWNLOAD_FAILED,
        ) from error


def _fetch_entry(entry: CatalogueEntry) -> None:
    if (path := entry.path).is_file() and compute_checksum(path) == entry.sha256:
        return
    if entry.user_copy:
        message = "is not the published file: its SHA-256 differs. "
        message += f"Replace it with {entry.url}, or remove it so that it is downloaded."
        raise EthomineError(message, ErrorCode.INVALID_INPUT, file=path)
    import pooch

    checksums, urls = {path.name: entry.sha256}, {path.name: entry.url}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # It was damaged after its download.
        pooch.Pooch(path.parent, "", checksums, urls, RETRY_COUNT).fetch(
            path.name, downloader=_download_file
        )
    except (OSError, ValueError) as error:
        cause = _describe_failure(error, path.parent)
        message = f"{entry.name} could not be downloaded from {entry.url}: {cause}."
        raise _DownloadError(message) from error


def _download_file(url: str, target: str, pooch_instance: object) -> None:
    """Download as Pooch does, but wait out a server's ``Retry-After`` before Pooch tries again."""
    import pooch
    import requests
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        pooch.HTTPDownloader()(url, target, pooch_instance)
    except requests.HTTPError as error:
        if error.response is not None and (value := error.response.headers.get("Retry-After")):
            with suppress(InvalidHeader):
                time.sleep(min(Retry().parse_retry_after(value), MAX_RETRY_AFTER_SECONDS))
        raise


def _describe_failure(error: OSError | ValueError, directory: Path) -> str:
    import requests

    match error:
        case requests.HTTPError(response=requests.Response() as response):
            return f"the server answered {response.status_code}"
        case requests.RequestException():
            return "there is no connection, or it was interrupted"
        case OSError():
            return f"{directory} cannot be written, or is full. Set ETHOMINE_CACHE to another path"
    return "the download is not the published file"
