"""Find the activities that animals share."""

from ethomine.analyses.discover.activities.fitting import fit_activity_model
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    model = fit_activity_model(
        job.input.samples, job.input.segments or None, job.settings, job.seed
    )
    model.save(job.output.model)
