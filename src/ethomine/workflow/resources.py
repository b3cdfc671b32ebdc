"""Memory and time for a job, from the size of its input, doubled on each retry."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def _measure_megabytes(paths: Any) -> float:
    """Return the size on disk of those input files and directories that exist."""
    files = (file for path in map(Path, paths) for file in [path, *path.glob("*")])
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def scale_with_input(base: float, per_mb: float, limit: float = float("inf")) -> Callable[..., int]:
    """Return a resource of `base`, plus `per_mb` for each megabyte of input, up to `limit`.

    A rule that streams its input states `limit`.
    """

    def compute_resource(wildcards: Any, input: Any, attempt: int) -> int:
        return round(min(base + per_mb * _measure_megabytes(input), limit) * 2 ** (attempt - 1))

    return compute_resource


DEFAULT_MEMORY = scale_with_input(1500, 40)
DEFAULT_RUNTIME = scale_with_input(15, 0.2)
