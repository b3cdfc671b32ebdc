"""Report the associations, following and hierarchies."""

from ethomine.analyses.social.pipeline import read_results
from ethomine.analyses.social.report.section import build_section
from ethomine.report.section import Section
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    section = Section(job.name, "Social structure", job.output.figures)
    build_section(section, read_results(vars(job.input)), job.settings)
    section.save(job.output.section)
