"""Rebuild the patterns and running times of Hemant et al."""

from ethomine.papers.hemant.tables import SCHEMAS, rebuild_tables
from ethomine.papers.provenance import PaperSource
from ethomine.papers.tables import write_tables
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    write_tables(
        job.output,
        rebuild_tables([PaperSource(**fields) for fields in job.params.sources]),
        SCHEMAS,
    )
