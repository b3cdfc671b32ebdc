"""Plan how to read a recording, and match its labels to it."""

from ethomine.analyses.classify.recording.planning import plan_training
from ethomine.analyses.classify.schemas import LABELS, PLAN, RATER_LABELS
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    events = CleanTable(job.input.labels) if job.input.labels else None
    review = CleanTable(job.input.review) if job.input.review else None
    data, animals = CleanTable(job.input.data), read_table(job.input.animals)
    recording, labels = plan_training(data, events, job.settings, animals, review)
    PLAN.write(job.output.plan, recording.chunks, recording.plan)
    LABELS.write(job.output.labels, labels.bouts, labels.metadata)
    no_raters = labels.bouts[:0].assign(rater="")
    RATER_LABELS.write(
        job.output.rater_labels, no_raters if labels.by_rater is None else labels.by_rater
    )
