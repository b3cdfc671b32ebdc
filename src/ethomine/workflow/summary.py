"""The findings of a run, on the terminal."""

import textwrap
from pathlib import Path

import click

from ethomine.core.paths import REPORT_FILE
from ethomine.report.content import SectionContent, TextBlock

MAX_FINDINGS, MAX_NOTES = 2, 4


def wrap_indented(text: str) -> str:
    """Wrap `text` for the terminal, indented below a heading."""
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    ")


def print_summary(results: Path, sections: dict[str, str]) -> None:
    """Print the first findings and the cautions of each section, then the report's path."""
    click.echo()
    for name, path in sections.items():
        if not (results / path).is_file():
            click.secho(f"{name}: not finished", fg="red", bold=True)
            continue
        click.secho(name, bold=True)
        section = SectionContent.read(results / path)
        for finding in section.findings[:MAX_FINDINGS]:
            click.echo(wrap_indented(finding.text))
        for caution in section.cautions:
            click.secho(wrap_indented(f"Caution: {caution}"), fg="yellow")
        if Path(path).parts[0] == "data":  # What cleaning inferred, or could not match.
            notes = [
                block
                for block in section.blocks
                if isinstance(block, TextBlock) and block.type == "warning"
            ]
            for note in notes[:MAX_NOTES]:
                click.echo(wrap_indented(f"Note: {note.text}"))
            if len(notes) > MAX_NOTES:
                click.echo(wrap_indented("The report has more notes on this data set."))
    click.echo(f"\nReport: {results / REPORT_FILE}")
