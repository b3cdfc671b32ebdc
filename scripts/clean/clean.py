"""Clean a data set's files into one sorted table."""

from ethomine.cleaning.inputs import CleaningInputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    files = {key: job.get_files(globs) for key, globs in job.settings.get_file_patterns().items()}
    inputs, outputs = CleaningInputs(job.settings, files), CleaningOutputs(**vars(job.output))
    scratch, stages = job.scratch / "stages", job.input.staged
    clean_dataset(inputs, outputs, scratch, stage_directories=stages, threads=job.threads)
