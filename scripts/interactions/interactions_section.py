"""Report the patterns, responses and differences."""

from pathlib import Path

from ethomine.analyses.interactions.report.section import fill_section
from ethomine.report.section import Section
from ethomine.storage.clean_table import CleanTable
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    section = Section(job.name, "Interactions", job.output.figures)
    section.set_recording(CleanTable(job.input.events))
    fill_section(section, Path(job.name), job.settings)
    section.save(job.output.section)
