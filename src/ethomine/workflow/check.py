"""Check a study without running it: how its files are read, what is wrong, and what would run."""

import io
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from ethomine.cleaning.diagnostics.preview import DatasetPreview, preview_dataset
from ethomine.config.analysis import AnalysisConfig
from ethomine.core.errors import ErrorCode, EthomineError, Problem, format_name_list
from ethomine.core.paths import STATE_DIRECTORY
from ethomine.datasets.sources import merge_file_lists
from ethomine.stats.design import check_group_count, normalise_groups
from ethomine.storage.clean_table import CleanTable, find_column
from ethomine.workflow.plan import StudyPlan
from ethomine.workflow.results_directory import validate_directory
from ethomine.workflow.snakemake.hooks import WorkflowRun
from ethomine.workflow.snakemake.launcher import call_snakemake
from ethomine.workflow.summary import wrap_indented


def check_study(study: Path, out: Path | None) -> None:
    """Print how each data set is read and what would run, or raise with every problem."""
    plan = StudyPlan(study, out, strict=False)
    problems = list(plan.problems)
    try:
        validate_directory(plan.results, plan.path)
    except EthomineError as error:
        problems += error.problems
    with tempfile.TemporaryDirectory() as scratch:
        previews = {name: _print_preview(plan, name, Path(scratch)) for name in plan.study.data}
        for name, preview in previews.items():
            problems += _locate_problems(f"data.{name}", preview.problems if preview else [])
        readable = {name: data for name, data in previews.items() if data and not data.problems}
        for name in plan.study.analyses:
            analysis_problems = _find_analysis_problems(plan, name, readable, Path(scratch))
            problems += _locate_problems(f"analyses.{name}", analysis_problems)
    if len(problems) > 1:
        click.echo(f"{len(problems)} problems:", err=True)
    if problems:
        raise EthomineError.from_problems(problems)
    _print_planned_jobs(plan)


def _are_files_present(plan: StudyPlan, name: str) -> bool:
    """Return whether the files of a data set or analysis need no download or simulation."""
    files = plan.list_files(name)
    return all(file.path.is_absolute() and file.path.exists() for file in files)


def _print_preview(plan: StudyPlan, name: str, scratch: Path) -> DatasetPreview | None:
    """Clean the data set `name` into ``scratch/name`` if possible, and print the result."""
    dataset, preview = plan.study.data[name], None
    click.secho(f"{name} ({dataset.kind})", bold=True)
    if not all(plan.select_files(name).values()):
        description = "cannot be read"
    elif not _are_files_present(plan, name):
        description = "will be simulated or downloaded by the run"
    else:
        files = {key: plan.list_files(name, [key]) for key in dataset.get_file_patterns()}
        preview = preview_dataset(dataset, files, scratch / name)
        description = preview.format_summary()
    click.echo(textwrap.indent(description, "  ") + "\n")
    return preview


def _find_analysis_problems(
    plan: StudyPlan, name: str, previews: Mapping[str, DatasetPreview], scratch: Path
) -> list[Problem]:
    """Validate an analysis as its run would. For a sample or a chain, validate only its columns."""
    analysis, origin = plan.study.analyses[name], plan.study.get_origin(name)
    if origin not in previews:
        return []
    problems = list(_find_column_problems(analysis, previews[origin], analysis.data != origin))
    sources = {key: source for key, (source, _) in analysis.get_sources().items()}
    is_complete = all(s in previews and previews[s].is_complete for s in sources.values())
    has_files = all(plan.select_files(name).values()) and _are_files_present(plan, name)
    if problems or not (is_complete and has_files):
        return problems

    def get_paths(patterns: str | list[str]) -> list[Path]:
        patterns = [patterns] if isinstance(patterns, str) else patterns
        files = merge_file_lists(plan.files_by_pattern[pattern] for pattern in patterns)
        return [file.path for file in files]

    tables = {
        key: CleanTable(scratch / source / "clean.parquet") for key, source in sources.items()
    }
    module = f"ethomine.analyses.{analysis.method}.validation"
    try:
        import_module(module).validate_inputs(analysis, tables, previews[origin].animals, get_paths)
    except EthomineError as error:
        return error.problems
    return []


def _locate_problems(location: str, problems: list[Problem]) -> list[Problem]:
    """Start each message with the `location` in the study."""
    return [replace(p, message=f"{location}: {p}", file=None, line=None) for p in problems]


def _find_column_problems(
    analysis: AnalysisConfig, data: DatasetPreview, is_chained: bool
) -> Iterator[Problem]:
    columns = data.columns
    if is_chained:  # An analysis's events carry only what is constant for an animal, and the phase.
        columns = [*data.animals, "time", "behaviour", "confidence", *({"phase"} & set(columns))]
    for key, names in analysis.get_required_columns().items():
        for name in names:
            try:
                column = find_column(name, columns, key)
                has_groups = key == "compare" and not getattr(analysis, "groups", None)
                if has_groups and data.is_complete and column in data.animals:
                    groups = list(normalise_groups(data.animals[column], column).dropna().unique())
                    if data.animals[column].dtype.kind not in "iuf":  # Numbers may be a trend.
                        check_group_count(groups)
                    if len(groups) < 2:
                        values = f"only the one group {groups[0]!r}" if groups else "no known value"
                        message = (
                            f"`compare` needs two groups or more, and {column!r} has {values}."
                        )
                        yield Problem(ErrorCode.INSUFFICIENT_DATA, message, key)
            except EthomineError as error:
                yield from error.problems


def _print_planned_jobs(plan: StudyPlan) -> None:
    """Ask Snakemake what is out of date. A first run is planned in a temporary directory."""
    output = io.StringIO()
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(output), redirect_stderr(output):
        directory = plan.results if (plan.results / STATE_DIRECTORY).is_dir() else Path(scratch)
        succeeded = call_snakemake(plan.path, directory, ["--cores=1", "--dry-run", "--quiet=all"])
    if not succeeded or WorkflowRun.current is None:
        message = f"Snakemake could not plan this study:\n{output.getvalue()}"
        raise EthomineError(message, ErrorCode.JOB_FAILED)
    job_counts: dict[str, Counter[str]] = {name: Counter() for name in [*plan.configs, ""]}
    dag = WorkflowRun.current.workflow.dag
    for level in dag.toposorted():
        for job in sorted((job for job in level if dag.needrun(job) and job.log), key=str):
            owner = job.wildcards.get("analysis") or job.wildcards.get("dataset") or ""
            job_counts[owner][job.rule.name.replace("_", " ")] += 1
    total = sum(counts.total() for counts in job_counts.values())
    headline = f"No problems found. {total or 'No'} steps would run, into {plan.results}"
    click.secho(headline, bold=True)
    for name, counts in job_counts.items():
        if rules := [f"{rule} ×{count}" if count > 1 else rule for rule, count in counts.items()]:
            click.echo(wrap_indented(f"{name or 'and'}: {format_name_list(rules, 20)}"))
