"""Rebuild the tables of Sakuma et al."""

from ethomine.papers.provenance import PaperSource
from ethomine.papers.sakuma.tables import SCHEMAS, rebuild_tables
from ethomine.papers.tables import write_tables
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    sources = [PaperSource(**fields) for fields in job.params.sources]
    write_tables(job.output, rebuild_tables(sources), SCHEMAS)
