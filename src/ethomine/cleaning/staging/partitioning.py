"""Partition a data set's files among jobs, by size."""

from collections.abc import Sequence

from ethomine.core.batching import partition_by_count
from ethomine.datasets.sources import SourceFile

BYTES_PER_JOB = 1_000_000_000
MAX_JOBS = 32
_COMPRESSION_RATIOS = {".gz": 5, ".zip": 5, ".parquet": 4}


def estimate_text_bytes(file: SourceFile) -> int:
    """Estimate the size of `file` as plain text."""
    return file.size * _COMPRESSION_RATIOS.get(file.path.suffix.lower(), 1)


def partition_files(files: Sequence[SourceFile]) -> list[list[SourceFile]]:
    """Sort `files` by name, and split them into groups of about `BYTES_PER_JOB` of text."""
    files = sorted(files, key=lambda file: file.name)
    sizes = list(map(estimate_text_bytes, files))
    job_count = min(round(sum(sizes) / BYTES_PER_JOB), MAX_JOBS) or 1
    return [files[batch] for batch in partition_by_count(sizes, job_count) if files[batch]]
