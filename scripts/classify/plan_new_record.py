"""Plan how to read a recording that a saved model will label."""

from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.recording.planning import plan_recording
from ethomine.analyses.classify.schemas import PLAN
from ethomine.storage.clean_table import CleanTable
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    model = SavedClassifier.load(job.get_paths(job.settings.saved_model))
    recording = plan_recording(CleanTable(job.input.data), model.spec)
    PLAN.write(job.output.plan, recording.chunks, recording.plan)
