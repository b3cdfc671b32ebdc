"""Render the report's section on one data set."""

from ethomine.report.data_section import fill_data_section
from ethomine.report.section import Section
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    section = Section(job.name, "Data", job.output.figures)
    fill_data_section(section, job.input.clean.parent)
    section.save(job.output.section)
