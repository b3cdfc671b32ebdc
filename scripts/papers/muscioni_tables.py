"""Rebuild the figure and table of Muscioni et al."""

from ethomine.papers.muscioni.tables import SCHEMAS, build_tables
from ethomine.papers.provenance import PaperSource
from ethomine.papers.tables import write_tables
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    sources = [PaperSource(**fields) for fields in job.params.sources]
    write_tables(job.output, build_tables(sources, job.input.scores), SCHEMAS)
