"""Rebuild the two case studies of Cabanes and Bennani."""

from ethomine.papers.cabanes.cases import SCHEMAS, rebuild_case_tables
from ethomine.papers.provenance import PaperSource
from ethomine.papers.tables import write_tables
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    write_tables(
        job.output,
        rebuild_case_tables([PaperSource(**fields) for fields in job.params.sources]),
        SCHEMAS,
    )
