"""The wrapper of every script: its log, threads, errors and all-or-nothing outputs."""

import os
import resource
import shutil
import sys
import time
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
from threadpoolctl import threadpool_limits

from ethomine.datasets.sources import SourceFile, merge_file_lists
from ethomine.storage.header import record_provenance
from ethomine.workflow.failures import CAUSE_PREFIX, describe_exception
from ethomine.workflow.outputs import publish_output
from ethomine.workflow.results_directory import STAGING_DIRECTORY
from ethomine.workflow.supervisor import RUN_ID_VARIABLE


class JobContext:
    """The inputs, outputs and settings of one script.

    Attributes
    ----------
    input
        The rule's named inputs, each a path or a list of paths.
    output
        The staged path of each named output. The script creates a ``directory()`` output itself.
    scratch
        A directory that is removed when the job ends.
    name
        The analysis or data set.
    settings
        Its study keys, limited to those that the rule selected.
    """

    def __init__(self, snakemake: Any, staging: Path) -> None:
        self.input = _prefix_paths(snakemake.input, Path())
        self.output = _prefix_paths(snakemake.output, staging)
        self.scratch = staging
        self.wildcards, self.params = snakemake.wildcards, snakemake.params
        self.threads: int = snakemake.threads
        self.name: str = self.wildcards.get("analysis") or self.wildcards.get("dataset")
        self._selection = selection = self.params.get("settings")
        self.settings: Any = selection.config if selection else None
        self.seed: int = selection["seed"] if selection else self.params.get("seed")
        self.parameters: dict[str, Any] = selection["parameters"] if selection else {}

    def get_files(self, patterns: str | list[str]) -> list[SourceFile]:
        """Return the raw files that match `patterns`, which are values in `settings`, each once."""
        patterns = [patterns] if isinstance(patterns, str) else patterns
        return merge_file_lists(self._selection.files[pattern] for pattern in patterns)

    def get_paths(self, patterns: str | list[str]) -> list[Path]:
        """Return the paths of `get_files`."""
        return [file.path for file in self.get_files(patterns)]


def _prefix_paths(named_paths: Any, root: Path) -> Any:
    paths = {
        name: root / value if isinstance(value, str) else [root / path for path in value]
        for name, value in named_paths.items()
    }
    return SimpleNamespace(**paths)


@contextmanager
def run_job(snakemake: Any) -> Iterator[JobContext]:
    """Run the body of a script, and publish its outputs if it succeeds.

    Everything that it prints goes to the rule's log, which ends with the time and peak memory. If
    it fails, the log ends with the cause, which the terminal and the report show.
    """
    start = time.monotonic()
    with Path(snakemake.log[0]).open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    pa.set_cpu_count(snakemake.threads)
    threadpool_limits(1, "blas")  # BLAS sums differ in their last bits with the thread count.
    staging = STAGING_DIRECTORY / os.environ[RUN_ID_VARIABLE] / uuid.uuid4().hex
    outputs = [Path(path) for path in snakemake.output]
    try:
        staging.mkdir()  # Fails if a later run has replaced the staging directory of this one.
        for output in outputs:
            (staging / output).parent.mkdir(parents=True, exist_ok=True)
        job = JobContext(snakemake, staging)
        with record_provenance(job.parameters, job.seed):
            yield job
        for output in outputs:
            (staging / output).stat()
        for output in outputs:
            publish_output(staging / output, output)
        print(f"Took {time.monotonic() - start:.2f} s and {_measure_peak_megabytes():.0f} MB.")
    except Exception as error:
        shutil.rmtree(staging, ignore_errors=True)  # First, so that a full disk has room to log.
        traceback.print_exc()
        sys.exit(CAUSE_PREFIX + describe_exception(error, snakemake.log[0]))
    shutil.rmtree(staging, ignore_errors=True)


def _measure_peak_megabytes() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6
