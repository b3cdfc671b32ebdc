"""Embed all segments in one space."""

from ethomine.analyses.discover.activities.segments import compare_segments
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    compare_segments(job.input.prototypes, job.output.segments, job.seed, job.threads)
