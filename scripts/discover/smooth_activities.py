"""Label the windows of a batch."""

from ethomine.analyses.discover.activities.labelling import label_batch
from ethomine.analyses.discover.model import ActivityModel
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    model = ActivityModel.load(job.input.model or job.get_paths(job.settings.saved_model))
    label_batch(job.input.features, model, job.settings.names, job.output.windows)
