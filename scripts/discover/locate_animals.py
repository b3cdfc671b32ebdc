"""Infer the stays of each animal of a batch."""

from ethomine.analyses.discover.windows.batches import SeriesBatch
from ethomine.analyses.discover.windows.stays import locate_animals
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    batch = SeriesBatch(
        job.input.data, job.input.survey, int(job.wildcards.batch), job.params.batches
    )
    locate_animals(batch, job.output.stays, job.output.presence)
