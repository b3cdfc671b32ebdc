"""Start Snakemake on a study, in this process."""

import io
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path
from urllib.parse import quote

import click
from snakemake.cli import args_to_api, parse_args

from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.datasets.catalogue import resolve_data_directories
from ethomine.workflow.environment import resolve_bundled_profile
from ethomine.workflow.snakemake.hooks import STUDY_CONFIG_KEY, WorkflowRun


def call_snakemake(study: Path, results: Path, options: Sequence[str]) -> bool:
    """Run Snakemake on `study` with these command-line `options`. Return whether it succeeded."""
    resolve_data_directories()
    arguments = [
        f"--snakefile={WORKFLOW_ROOT / 'Snakefile'}",
        f"--workflow-profile={WORKFLOW_ROOT / 'profiles' / 'default'}",
        f"--directory={results}",
        f"--config={STUDY_CONFIG_KEY}={quote(str(study.resolve()))}",
        *resolve_bundled_profile(options),
    ]
    stderr = io.StringIO()  # Snakemake announces its profiles there even when nothing is wrong.
    try:
        with redirect_stderr(stderr):
            parser, parsed = parse_args(arguments)
    except SystemExit:
        raise click.UsageError(stderr.getvalue().rpartition("error: ")[2].strip()) from None
    return args_to_api(parsed, parser)


def run_snakemake(study: Path, results: Path, options: Sequence[str]) -> bool:
    """Call Snakemake, and print the summary even if it had nothing to do."""
    succeeded = call_snakemake(study, results, options)
    run = WorkflowRun.current
    if succeeded and run and run.writes_results and not run.is_finished:
        click.echo("Everything is up to date.", err=True)
        run.handle_success()
    return succeeded
