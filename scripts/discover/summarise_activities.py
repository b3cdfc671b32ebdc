"""Write the summary tables."""

from ethomine.analyses.discover.model import ActivityModel
from ethomine.analyses.discover.summaries.export import write_summaries
from ethomine.storage.clean_table import CleanTable
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    model = ActivityModel.load(job.input.model or job.get_paths(job.settings.saved_model))
    labels = CleanTable(job.input.labels) if job.input.labels else None
    paths = job.input.windows, job.input.events, job.input.stays
    write_summaries(*paths, model, job.input.stability or None, labels, vars(job.output))
