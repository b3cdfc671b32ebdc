"""Extract the labelled windows of each candidate length, and divide them into folds."""

from ethomine.analyses.classify.features.windows import write_candidates
from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.recording.reader import ChunkedRecording
from ethomine.analyses.classify.schemas import BLOCKS
from ethomine.analyses.classify.training import prepare_examples
from ethomine.storage.tables import read_table
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    recording = ChunkedRecording.load(job.input.data, job.input.plan)
    labels, animals = LabelBouts.load(job.input.labels), read_table(job.input.animals)
    examples, folds = prepare_examples(recording, labels, job.settings, animals, job.threads)
    BLOCKS.write(job.output.blocks, folds.table, folds.metadata)
    write_candidates(job.output.candidates, examples.values())
