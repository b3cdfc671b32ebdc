"""Measure the stability of the activities."""

from ethomine.analyses.discover.activities.fitting import measure_stability
from ethomine.analyses.discover.model import ActivityModel
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    model, paths = (
        ActivityModel.load(job.input.model),
        (job.input.samples, job.input.segments or None),
    )
    measure_stability(*paths, model, job.output.stability, job.settings, job.seed)
