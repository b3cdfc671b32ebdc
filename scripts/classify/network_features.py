"""Extract the window features of one partition of the recording."""

from ethomine.analyses.classify.features.partitions import FeaturePartitionPaths, write_partition
from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.labels.window_lengths import build_window_spec
from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.recording.reader import ChunkedRecording
from ethomine.analyses.classify.schemas import RESOLUTION
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    if job.input.training:
        labels_path, resolution_path = job.input.training
        labels, choice = LabelBouts.load(labels_path), RESOLUTION.read_metadata(resolution_path)
        training_specs = [
            build_window_spec(window, labels, job.settings.scales, has_samples=job.params.samples)
            for window in dict.fromkeys([choice.window, *choice.fold_windows])
        ]
        window_spec = training_specs[0]._replace(has_samples=job.params.predicts_from_samples)
    else:
        labels, training_specs = None, []
        window_spec = SavedClassifier.load(job.get_paths(job.settings.saved_model)).window_spec
    write_partition(
        ChunkedRecording.load(job.input.data, job.input.plan),
        window_spec,
        FeaturePartitionPaths(**vars(job.output)),
        job_index=int(job.wildcards.part),
        job_count=job.params.job_count,
        labels=labels,
        training_specs=training_specs,
    )
