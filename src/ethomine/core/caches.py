"""A cache directory for machines whose home directory is read-only, as it often is on a cluster."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def _is_writable(directory: Path) -> bool:
    existing = next(path for path in [directory, *directory.parents] if os.access(path, os.F_OK))
    return os.access(existing, os.W_OK)


def ensure_writable_cache(fallback: Path | None = None) -> None:
    """Move the user's cache directory to `fallback`, or a temporary one, if it cannot be written.

    Snakemake cannot start without that directory, and numba needs it when the package is read-only
    too. This process and those that it starts are affected.
    """
    if _is_writable(Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute()):
        return
    if fallback is None:
        fallback = Path(tempfile.mkdtemp(prefix="ethomine-"))
        atexit.register(shutil.rmtree, fallback, ignore_errors=True)
    os.environ["XDG_CACHE_HOME"] = str(fallback)
    os.environ.setdefault("NUMBA_CACHE_DIR", str(fallback / "numba"))
