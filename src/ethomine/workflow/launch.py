"""Run a study from the command line. Snakemake takes a second to import, so it comes last."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import click

from ethomine import __version__
from ethomine.core import paths
from ethomine.datasets.catalogue import resolve_data_directories
from ethomine.datasets.sources import find_files
from ethomine.workflow.checksums import get_signature
from ethomine.workflow.environment import prepare_job_environment
from ethomine.workflow.fork_server import FORK_SERVER, IS_SUPPORTED
from ethomine.workflow.results_directory import (
    HISTORY_MARKER,
    choose_default_directory,
    validate_directory,
)
from ethomine.workflow.summary import print_summary

_STAMP_FILE = paths.STATE_DIRECTORY / "up_to_date.json"


def launch_study(study: Path, out: Path | None, cores: str, options: Sequence[str]) -> bool:
    """Run `study` into the directory `out`. Return whether every job succeeded."""
    results = (out or choose_default_directory(study.resolve())).resolve()
    resolve_data_directories()
    validate_directory(results, study.resolve())
    if not options and _is_up_to_date(study.resolve(), results):
        click.echo("Everything is up to date.", err=True)
        print_summary(
            results, json.loads((results / paths.RUN_RECORD_FILE).read_bytes())["sections"]
        )
        return True
    prepare_job_environment(results)
    if IS_SUPPORTED and not options:  # It imports on one core while Snakemake starts on another.
        FORK_SERVER.preload_scripts([paths.WORKFLOW_ROOT / "scripts" / "clean" / "clean.py"])

    from ethomine.workflow.plan import StudyPlan
    from ethomine.workflow.snakemake.launcher import run_snakemake

    # This also refuses an invalid study before Snakemake creates the directory.
    patterns = list(StudyPlan(study, results).files_by_pattern)
    inputs_hash = _hash_inputs(study := study.resolve(), results, patterns)
    succeeded = run_snakemake(study, results, [f"--cores={cores}", *options])
    if succeeded and not options:
        with suppress(OSError):  # The stamp only saves time.
            stamp = [patterns, inputs_hash, _hash_outputs(results)]
            (results / _STAMP_FILE).write_text(json.dumps(stamp), "utf-8")
    return succeeded


def _is_up_to_date(study: Path, results: Path) -> bool:
    """Return whether no input or output was touched since the last successful run."""
    with suppress(OSError, ValueError):
        patterns, *hashes = json.loads((results / _STAMP_FILE).read_bytes())
        return hashes == [_hash_inputs(study, results, patterns), _hash_outputs(results)]
    return False


def _hash_signatures(files: Iterable[Path]) -> str:
    signatures = [(str(path), path.exists() and get_signature(path)) for path in sorted(files)]
    return hashlib.sha256(repr([__version__, signatures]).encode()).hexdigest()


def _hash_inputs(study: Path, results: Path, patterns: Iterable[str]) -> str:
    """Hash the study, its raw files, and all of ethomine's code and resources."""
    sources = (file for pattern in patterns for file in find_files(pattern, study.parent, results))
    files = [study, paths.WORKFLOW_ROOT / "Snakefile"]
    files += [file.path for file in sources if file.path.is_absolute()]
    code = [paths.WORKFLOW_ROOT / name for name in ("rules", "scripts", "resources")]
    for root in [paths.PACKAGE_DIRECTORY, *code]:
        for directory, _, names in os.walk(root):
            if not directory.endswith("__pycache__"):
                files += [Path(directory, name) for name in names]
    return _hash_signatures(files)


def _hash_outputs(results: Path) -> str:
    outputs = json.loads((results / paths.OUTPUT_MANIFEST).read_bytes())
    return _hash_signatures(results / path for path in [*outputs, HISTORY_MARKER])
