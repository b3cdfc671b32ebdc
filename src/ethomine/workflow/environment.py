"""The environment that a run needs on any machine, a cluster's nodes included."""

import os
import shlex
import shutil
import sys
import uuid
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from platformdirs import user_cache_path

from ethomine.core.caches import ensure_writable_cache
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.paths import STATE_DIRECTORY, WORKFLOW_ROOT
from ethomine.workflow.supervisor import RUN_ID_VARIABLE

FALLBACK_CACHE = STATE_DIRECTORY / "cache"
"""Inside the results directory, the substitute for a user cache that cannot be written."""

PROCESS_RUN_ID = uuid.uuid4().hex
"""The id of the run that this process starts."""

RESULTS_VARIABLE = "ETHOMINE_RESULTS_DIRECTORY"
"""A cluster job reads the Snakefile again, and Snakemake does not pass `--directory` on to it."""


def prepare_job_environment(results: Path, run_id: str | None = None) -> None:
    """Set the environment that jobs inherit, on this machine or on a node."""
    os.environ |= {RESULTS_VARIABLE: str(results), RUN_ID_VARIABLE: run_id or PROCESS_RUN_ID}
    ensure_writable_cache(results / FALLBACK_CACHE)
    # Snakemake puts the interpreter's path into shell commands unquoted, so a space breaks it.
    if shlex.quote(sys.executable) != sys.executable:
        python = Path(sys.executable)
        os.environ["PATH"] = os.pathsep.join([str(python.parent), *os.get_exec_path()])
        sys.executable = python.name


def share_caches_with_nodes(results: Path) -> None:
    """Give cluster jobs a cache directory in `results`, because a node may have no home."""
    os.environ.setdefault("ETHOMINE_CACHE", str(user_cache_path("ethomine")))
    os.environ["XDG_CACHE_HOME"] = str(results / FALLBACK_CACHE)


def resolve_bundled_profile(options: Sequence[str]) -> list[str]:
    """Replace ``--profile slurm`` among Snakemake's `options` with the bundled profile's path."""
    resolved = []
    for previous, option in pairwise(["", *options]):
        if option == "--profile=slurm" or (previous, option) == ("--profile", "slurm"):
            _require_slurm()
            option = option.removesuffix("slurm") + str(WORKFLOW_ROOT / "profiles" / "slurm")
        resolved.append(option)
    return resolved


def _require_slurm() -> None:
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise EthomineError(
            "--profile slurm needs ethomine's slurm extra. "
            "Install it with: pip install snakemake-executor-plugin-slurm",
            ErrorCode.MISSING_DEPENDENCY,
        )
    if not shutil.which("sbatch"):
        raise EthomineError(
            "--profile slurm needs the command sbatch, which is not on the PATH. "
            "Start the run on the cluster's login node.",
            ErrorCode.MISSING_DEPENDENCY,
        )
