"""The ``ethomine`` command. Each subcommand imports what it needs, so that help is instant."""

import sys
from pathlib import Path
from typing import Any

import click

from ethomine import __version__
from ethomine.core.caches import ensure_writable_cache
from ethomine.core.errors import EthomineError
from ethomine.core.paths import DEMO_STUDY, PAPERS_STUDY, STATE_DIRECTORY, find_study


class _ErrorReportingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EthomineError as error:
            raise click.ClickException(str(error)) from None


_study_argument = click.argument(
    "study", callback=lambda _context, _parameter, name: find_study(name)
)
_out_option = click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="Results directory."
)
_cores_option = click.option(
    "--cores", "-c", default="all", metavar="N", help="Cores to use; all by default."
)
_snakemake_options = click.argument(
    "options", nargs=-1, type=click.UNPROCESSED, metavar="[SNAKEMAKE OPTIONS]"
)
_FORWARD_UNKNOWN = {"ignore_unknown_options": True}


@click.group(cls=_ErrorReportingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ethomine")
def main() -> None:
    """From raw recordings of animal behaviour to tested findings, in one report."""


@main.command(context_settings=_FORWARD_UNKNOWN)
@_study_argument
@_out_option
@_cores_option
@_snakemake_options
def run(study: Path, out: Path | None, cores: str, options: tuple[str, ...]) -> None:
    """Run a study, from its raw files to its report.

    STUDY is a study file, or the name of a bundled study such as shearwaters. Results go to
    `results` beside the study file, or for a bundled study to results/NAME in this directory.
    """
    from ethomine.workflow.launch import launch_study

    sys.exit(0 if launch_study(study, out, cores, options) else 1)


@main.command(context_settings=_FORWARD_UNKNOWN)
@_out_option
@_cores_option
@_snakemake_options
@click.pass_context
def demo(context: click.Context, /, **arguments: Any) -> None:
    """Run every analysis on simulated animals, offline, into results/demo."""
    context.invoke(run, study=DEMO_STUDY, **arguments)


@main.command()
@_study_argument
@_out_option
def check(study: Path, out: Path | None) -> None:
    """Show how a study's files are read, list its problems, and say what would run.

    Nothing is written to the results.
    """
    ensure_writable_cache()
    from ethomine.workflow import check

    check.check_study(study, out)


def _create_files_option(name: str, help: str) -> Any:
    file = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option(name, type=file, multiple=True, help=help)


@main.command(context_settings=_FORWARD_UNKNOWN)
@_out_option
@_cores_option
@_create_files_option("--baboons", "The baboon record of Muscioni et al., as Movebank gives it.")
@_create_files_option("--baboon-labels", "Its behaviour labels: animal, time, behaviour.")
@_create_files_option(
    "--sea-temperature", "A raster, for the third variable of Table 6 of Sakuma et al."
)
@_snakemake_options
@click.pass_context
def reproduce(
    context: click.Context,
    /,
    out: Path | None,
    baboons: tuple[Path, ...],
    baboon_labels: tuple[Path, ...],
    sea_temperature: tuple[Path, ...],
    **arguments: Any,
) -> None:
    """Fetch the public data and rebuild the four papers' tables, into results/papers."""
    from ethomine.papers.request import write_papers_study
    from ethomine.workflow.results_directory import choose_default_directory, validate_directory

    results = (out or choose_default_directory(PAPERS_STUDY)).resolve()
    validate_directory(results, PAPERS_STUDY)
    study = write_papers_study(results / STATE_DIRECTORY, baboons, baboon_labels, sea_temperature)
    context.invoke(run, study=study, out=results, **arguments)


@main.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--out",
    "-o",
    type=click.Path(path_type=Path),
    default="study.yaml",
    show_default=True,
    help="The study file to write.",
)
@click.option(
    "--kind",
    type=click.Choice(["tracks", "detections", "contacts", "events", "sequences"]),
    help="What a row is, if that is not recognised.",
)
def init(files: tuple[str, ...], out: Path, kind: str | None) -> None:
    """Look at FILES (files, directories or globs) and write a short study that runs.

    Comments in it say what was guessed. An existing study is never overwritten.
    """
    ensure_writable_cache()
    from ethomine.scaffold.study_file import write_study

    click.echo(write_study(files, out, kind))
