"""What the Snakefile calls as a run starts and ends."""

import inspect
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote

import click
from snakemake.api import DAGApi

from ethomine.core import paths
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.datasets.catalogue import resolve_data_directories
from ethomine.workflow import outputs, results_directory
from ethomine.workflow.checksums import ChecksumCache
from ethomine.workflow.environment import (
    PROCESS_RUN_ID,
    RESULTS_VARIABLE,
    prepare_job_environment,
    share_caches_with_nodes,
)
from ethomine.workflow.failures import extract_error_message
from ethomine.workflow.plan import StudyPlan
from ethomine.workflow.run_record import describe_run
from ethomine.workflow.snakemake.progress import ProgressHandler
from ethomine.workflow.snakemake.rule_defaults import install_rule_defaults
from ethomine.workflow.snakemake.warm_start import install_warm_start
from ethomine.workflow.summary import print_summary
from ethomine.workflow.supervisor import RUN_ID_VARIABLE, kill_local_jobs, start_supervisor

STUDY_CONFIG_KEY = "ethomine_study"
"""The configuration key by which the launcher names the study. Snakemake's own `--configfile`
parses the file first, and evaluates any Python in it."""


@contextmanager
def _exit_on_error() -> Iterator[None]:
    """Exit with the message alone, where Snakemake would print a traceback."""
    try:
        yield
    except (EthomineError, OSError) as error:
        sys.exit(f"Error: {error}")


def _find_targets() -> frozenset[str]:
    """Return the requested targets, which Snakemake hands to the workflow only after parsing it."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), DAGApi):
        frame = frame.f_back
    return frozenset(frame.f_locals["self"].dag_settings.targets if frame else ())


class WorkflowRun:
    """One run of the workflow: its plan, its lock and its terminal output."""

    current: WorkflowRun | None = None

    def __init__(self, workflow: Any) -> None:
        self.workflow, self.is_finished = workflow, False
        is_main, settings = workflow.is_main_process, workflow.output_settings
        self.writes_results = is_main and not settings.dryrun
        self._shows_progress = is_main and not (settings.verbose or settings.quiet)
        self._run_id = PROCESS_RUN_ID if is_main else os.environ[RUN_ID_VARIABLE]
        self._staging = results_directory.STAGING_DIRECTORY / self._run_id
        self._signal: signal.Signals | None = None
        self._progress = ProgressHandler()
        resolve_data_directories()
        with _exit_on_error():
            self.plan = StudyPlan(self._choose_study(), self._choose_results_directory())
            self._prepare_results_directory()
        if self.writes_results and self._shows_progress and STUDY_CONFIG_KEY in workflow.config:
            self._progress.install()
        install_rule_defaults(workflow, self.plan)
        WorkflowRun.current = self

    def _choose_study(self) -> Path:
        if STUDY_CONFIG_KEY in self.workflow.config:
            return Path(unquote(self.workflow.config[STUDY_CONFIG_KEY]))
        if not self.workflow.overwrite_configfiles and "reproduce" in _find_targets():
            self.workflow.config_settings.configfiles = [paths.PAPERS_STUDY]  # Jobs inherit it.
        studies = self.workflow.overwrite_configfiles or [paths.DEMO_STUDY]
        if len(studies) > 1 or self.workflow.config_settings.config:
            message = "A study is one file: give one --configfile, and no --config."
            raise EthomineError(message, ErrorCode.INVALID_STUDY)
        return Path(studies[0])

    def _choose_results_directory(self) -> Path | None:
        if self.workflow.overwrite_workdir:
            return Path.cwd()
        return None if self.workflow.is_main_process else Path(os.environ[RESULTS_VARIABLE])

    def _prepare_results_directory(self) -> None:
        results, is_main = self.plan.results, self.workflow.is_main_process
        prepare_job_environment(results, self._run_id)
        if is_main:
            results_directory.validate_directory(results, self.plan.path)
        elif not (results / self._staging).is_dir():
            raise EthomineError("The run that submitted this job has ended.", ErrorCode.JOB_FAILED)
        if self.writes_results:
            self._lock = results_directory.acquire_results_lock(
                results, self.plan.path, self._run_id
            )
            for file in self.plan.list_files():  # Download again what has left the cache.
                if file.prerequisite and file.path.is_absolute() and not file.path.exists():
                    (results / file.prerequisite).unlink(missing_ok=True)
        if (results / paths.STATE_DIRECTORY).is_dir():  # Otherwise this plans a first run.
            cache = ChecksumCache(results)
            self.plan.attach_checksums(cache, verify=is_main)
            if self.writes_results:
                cache.save()
        results_directory.ensure_history_marker(results)

    def handle_start(self) -> None:
        """Protect the existing results, and prepare to run jobs."""
        jobs = list(self.workflow.dag.needrun_jobs())
        planned = {Path(output) for job in self.workflow.dag.jobs for output in job.output}
        with _exit_on_error():
            for output in (output for job in jobs for output in job.output):
                outputs.reject_user_files(Path(output))
            if paths.REPORT_FILE in planned:  # Otherwise only some targets were requested.
                outputs.back_up_results(self._staging)
                outputs.remove_obsolete_outputs(planned, self._staging)
        if not self.workflow.local_exec:
            share_caches_with_nodes(self.plan.results)
        install_warm_start(self.workflow)
        # The Slurm executor names all jobs of a run by its `run_uuid`.
        start_supervisor(self._run_id, getattr(self.workflow.scheduler._executor, "run_uuid", None))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._handle_signal)
        if self._shows_progress:
            self._progress.install(sum(bool(job.log) for job in jobs))

    def _handle_signal(self, number: int, _frame: object) -> NoReturn:
        """Stop all jobs. On SIGTERM Snakemake would wait for them, and on SIGHUP leave them."""
        self._signal, self._progress.is_muted = signal.Signals(number), True
        kill_local_jobs(self._run_id)
        raise KeyboardInterrupt  # Snakemake then cancels cluster jobs, and calls `handle_failure`.

    def handle_success(self) -> None:
        """Drop the backup of older results, and print the findings."""
        if (self.plan.results / paths.RUN_RECORD_FILE).is_file():
            outputs.remove_output(self.plan.results / paths.BACKUP_DIRECTORY)
        self._finish()

    def handle_failure(self) -> None:
        """Assemble the report from the jobs that finished, with the causes of the others."""
        from ethomine.report.page import write_page

        causes = self._discard_unfinished_outputs()
        sections = self.plan.list_sections().items()
        failed = {name: causes[path] for name, path in sections if path in causes}
        try:
            write_page(self._staging / paths.REPORT_FILE, describe_run(self.plan), failed)
            (self._staging / paths.REPORT_FILE).replace(paths.REPORT_FILE)
        except OSError as error:
            click.echo(f"The report could not be written: {error}", err=True)
        if self._signal:
            cause = "Ctrl-C" if self._signal == signal.SIGINT else self._signal.name
            click.echo(f"\nInterrupted by {cause}. Run the same command to continue.", err=True)
        if (backup := paths.BACKUP_DIRECTORY).is_dir():
            click.echo(f"The last complete results are kept in {backup.absolute()}", err=True)
        if not self._signal:
            self._finish()

    def _finish(self) -> None:
        has_report = (self.plan.results / paths.REPORT_FILE).is_file()
        if self._shows_progress and has_report and not self.is_finished:
            print_summary(self.plan.results, self.plan.list_sections())
        self.is_finished = True

    def _discard_unfinished_outputs(self) -> dict[str, str]:
        """Delete the older outputs of unfinished jobs, and return the cause for each output."""
        dag = self.workflow.dag
        unfinished = set(dag.needrun_jobs())
        causes: dict[Any, Iterable[str]] = {}
        for job in (job for level in dag.toposorted() for job in level if job in unfinished):
            blockers = sorted(unfinished.intersection(dag.job_dependencies(job)), key=str)
            causes[job] = dict.fromkeys(cause for other in blockers for cause in causes[other]) or [
                extract_error_message(job.log)
                or f"The step {job.rule.name} was stopped before it finished."
            ]
            for output in job.output:
                outputs.remove_output(Path(output))
        return {str(output): "\n".join(causes[job]) for job in causes for output in job.output}
