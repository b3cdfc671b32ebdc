"""Fit one scaling to the windows of all batches."""

from ethomine.analyses.discover.windows.extraction import write_coverage
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    write_coverage(job.input.survey, job.input.moments, job.output.coverage)
