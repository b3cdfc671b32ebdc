"""Compute the features of every window of a batch."""

from ethomine.analyses.discover.windows.batches import SeriesBatch
from ethomine.analyses.discover.windows.extraction import extract_features
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    batch = SeriesBatch(
        job.input.data, job.input.survey, int(job.wildcards.batch), job.params.batches
    )
    paths = job.input.stays, job.input.presence, job.output.features, job.output.moments
    extract_features(batch, *paths, job.settings.max_windows)
