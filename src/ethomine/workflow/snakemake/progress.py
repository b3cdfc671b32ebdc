"""A line on the terminal for each job, in place of Snakemake's detailed account."""

import logging
import textwrap
import time
from pathlib import Path
from typing import Any

import click
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from ethomine.workflow.failures import extract_error_message
from ethomine.workflow.results_directory import describe_full_disk

# Snakemake's own messages about a failed job, which have no event type to filter by.
_REDUNDANT = (
    "CalledProcessError",
    "At least one job did not",
    "Exiting because a job",
    "Job failed",
)


class ProgressHandler(logging.Handler):
    """Prints a line for each finished job, the cause of each failed one, and warnings."""

    def __init__(self) -> None:
        super().__init__()
        self.is_muted = False
        self._started: dict[int, tuple[str, float]] = {}
        self._failed: set[int] = set()
        self._causes: dict[int, str] = {}
        self._finished_count = self._job_count = 0

    def install(self, job_count: int = 0) -> None:
        """Replace Snakemake's terminal handler. Its log file stays complete."""
        self._job_count = job_count
        for handler in list(logger.handlers):
            if handler.name == "DefaultStreamHandler":
                logger.removeHandler(handler)
                logger.addHandler(self)

    def emit(self, record: Any) -> None:
        """Print one of Snakemake's events, if it matters to a user."""
        if self.is_muted:
            return
        match getattr(record, "event", None):
            case LogEvent.JOB_INFO if record.log:  # A target such as `all` does no work.
                names = [str(value) for value in record.wildcards.values()]
                label = ": ".join(
                    [*names[:1], " ".join([*record.rule_name.split("_"), *names[1:]])]
                )
                self._started[record.jobid] = label, time.monotonic()
                if record.jobid in self._failed:
                    self._failed.remove(record.jobid)
                    click.echo(f"Trying again: {label}", err=True)
            case LogEvent.JOB_FINISHED if record.job_id in self._started:
                label, start = self._started[record.job_id]
                self._finished_count += 1
                count = f"[{self._finished_count:>{len(str(self._job_count))}}/{self._job_count}]"
                click.echo(f"{count} {label} ({time.monotonic() - start:.1f} s)", err=True)
            case LogEvent.JOB_ERROR:
                self._print_failure(record)
            case _ if str(record.msg).startswith("Creating conda environment"):
                click.echo("Creating the conda environment, which takes minutes.", err=True)
            case _ if record.levelno >= logging.WARNING:
                if not any(text in record.getMessage() for text in _REDUNDANT):
                    message = describe_full_disk(Path())
                    self.is_muted = bool(message)  # Snakemake's own writes fail from here on.
                    click.echo(message or record.getMessage(), err=True)

    def _print_failure(self, record: Any) -> None:
        if record.jobid in self._failed:  # Snakemake repeats each failure at the end.
            return
        self._failed.add(record.jobid)
        label, _ = self._started.get(record.jobid, (record.rule_name, 0))
        cause = extract_error_message(record.log) or _describe_external_cause(record)
        click.secho(f"Failed: {label}", fg="red", bold=True, err=True)
        if cause != self._causes.get(record.jobid):
            click.echo(textwrap.indent(cause, "  "), err=True)
        self._causes[record.jobid] = cause


def _describe_external_cause(record: Any) -> str:
    """Describe a job that logged no cause: on a cluster, by the scheduler's message."""
    if not record.rule_msg:
        killed = "It was killed from outside, which usually means that it ran out of memory."
        return describe_full_disk(Path()) or killed
    message = record.rule_msg.partition("For further error details")[0].partition("sbatch call:")[0]
    return "\n".join(
        [message.strip(), *(f"See {log}" for log in record.log if Path(log).is_file())]
    )
