"""The results directory: where it is, which study owns it, and who may write in it."""

import errno
import os
import shutil
import uuid
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.paths import DEMO_STUDY, STATE_DIRECTORY, STUDIES_DIRECTORY

STAGING_DIRECTORY = STATE_DIRECTORY / "staging"
HISTORY_MARKER = Path(".snakemake", "since")
"""An input of the first rules. Without its records in .snakemake, Snakemake takes every output for
current; this file is then created again, which reruns everything."""
IGNORED_NAMES = {".snakemake", ".snakemake_timestamp", ".gitkeep", ".DS_Store", "Thumbs.db"}

_OWNER_FILE = STATE_DIRECTORY / "study"
_BUNDLED_PREFIX = "bundled:"
_MIN_FREE_BYTES = 1_000_000


def get_study_name(study: Path) -> str:
    """Return the name of a study file in messages and directory names."""
    return "demo" if study == DEMO_STUDY else study.stem


def choose_default_directory(study: Path) -> Path:
    """Return ``results`` beside `study`, or ``results-NAME`` if another study owns that.

    A bundled study gets ``results/NAME`` under the working directory.
    """
    if study.parent == STUDIES_DIRECTORY:
        return Path.cwd() / "results" / get_study_name(study)
    shared, separate = study.parent / "results", study.parent / f"results-{study.stem}"
    is_separate = (separate / _OWNER_FILE).is_file() or _find_other_owner(shared, study)
    return separate if is_separate else shared


def _identify_study(study: Path, directory: Path) -> str:
    """Return an identifier of `study` that survives moving it together with its results."""
    if study.parent in (STUDIES_DIRECTORY, directory / STATE_DIRECTORY):
        return _BUNDLED_PREFIX + get_study_name(study)
    return os.path.relpath(study, directory)


def _find_other_owner(directory: Path, study: Path) -> str | None:
    """Return the other study whose results are in `directory`. A renamed study is no other."""
    if not (directory / _OWNER_FILE).is_file():
        return None
    owner = (directory / _OWNER_FILE).read_text("utf-8")
    if owner == _identify_study(study, directory):
        return None
    if owner.startswith(_BUNDLED_PREFIX):
        return owner.removeprefix(_BUNDLED_PREFIX)
    path = (directory / owner).resolve()
    return str(path) if path.is_file() and not path.samefile(study) else None


def _create_error(message: str) -> EthomineError:
    return EthomineError(message, ErrorCode.UNUSABLE_RESULTS_DIRECTORY)


def validate_directory(directory: Path, study: Path) -> None:
    """Raise unless `directory` can be written, and is new, empty or holds `study`'s results."""
    advice = "Choose another directory with --out (for snakemake, --directory)."
    if directory.exists() and not directory.is_dir():
        raise _create_error(f"{directory} is a file. {advice}")
    names = sorted({path.name for path in directory.glob("*")} - IGNORED_NAMES)
    if names and STATE_DIRECTORY.name not in names:
        raise _create_error(
            f"{directory} holds files that ethomine did not make ({format_name_list(names, 3)}), "
            f"so no results are written there. {advice}"
        )
    if owner := _find_other_owner(directory, study):
        raise _create_error(f"{directory} holds the results of another study, {owner}. {advice}")
    existing = next(path for path in [directory, *directory.parents] if path.exists())
    if not os.access(existing, os.W_OK | os.X_OK, effective_ids=True):
        raise _create_error(
            f"Results cannot be written to {directory}: {existing} is read-only. {advice}"
        )
    if message := describe_full_disk(existing):
        raise _create_error(message)


def describe_full_disk(directory: Path) -> str | None:
    """Return a message if the file system of `directory` has no room for results."""
    usage = shutil.disk_usage(directory)
    if usage.free >= _MIN_FREE_BYTES or not usage.total:  # Some network mounts report no size.
        return None
    return f"The disk of {directory.absolute()} is full. Free some space, and run again."


def _acquire_lock(path: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(path, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        # Lustre and NFS may be mounted without flock. This lock file names its process, and is
        # taken over once that process has died on this host.
        lock = SoftFileLock(path.with_suffix(".pid"), timeout=1)
        lock.acquire()
    return lock


def acquire_results_lock(directory: Path, study: Path, run_id: str) -> BaseFileLock:
    """Reserve `directory` for the run `run_id`, for as long as the returned lock is referenced.

    The operating system releases the lock when the process ends, however it ends. A job can only
    publish outputs through the staging directory of its own run, so replacing that directory
    disables any job that outlived an earlier run.
    """
    try:
        (directory / STATE_DIRECTORY).mkdir(parents=True, exist_ok=True)
        lock = _acquire_lock(directory / STATE_DIRECTORY / "lock")
    except Timeout:
        raise _create_error(
            f"Another run is writing to {directory}. Wait for it to end, or use --out."
        ) from None
    except OSError as error:
        raise _create_error(
            f"Results cannot be written to {directory}: {error.strerror}."
        ) from None
    shutil.rmtree(directory / STAGING_DIRECTORY, ignore_errors=True)
    (directory / STAGING_DIRECTORY / run_id).mkdir(parents=True)
    (directory / _OWNER_FILE).write_text(_identify_study(study, directory), "utf-8")
    return lock


def ensure_history_marker(directory: Path) -> None:
    """Create `HISTORY_MARKER` in `directory`, unless it exists."""
    if not (marker := directory / HISTORY_MARKER).exists():
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_text(uuid.uuid4().hex)
