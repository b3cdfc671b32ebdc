"""Write the report's section on the activities."""

from pathlib import Path

from ethomine.analyses.discover.report.section import fill_section
from ethomine.report.section import Section
from ethomine.storage.clean_table import CleanTable
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    section = Section(job.name, "Discover", job.output.figures)
    labels = {"Observed": CleanTable(job.input.labels)} if job.input.labels else {}
    labels["Activity"] = CleanTable(job.input.events)
    section.set_recording(CleanTable(job.input.data), labels)
    fill_section(section, Path(job.name), job.settings)
    section.save(job.output.section)
