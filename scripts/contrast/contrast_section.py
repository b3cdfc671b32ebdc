"""Render the report's section on one contrast."""

from ethomine.analyses.contrast.report.section import fill_section
from ethomine.report.section import Section
from ethomine.storage.clean_table import CleanTable
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    section = Section(job.name, "Contrast", job.output.figures)
    section.set_recording(CleanTable(job.input.table))
    fill_section(section, job.input.patterns.parent, job.settings)
    section.save(job.output.section)
