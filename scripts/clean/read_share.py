"""Make the first pass of cleaning over one partition of a large data set's files."""

from ethomine.cleaning.inputs import CleaningInputs
from ethomine.cleaning.staging.first_pass import stage_files
from ethomine.cleaning.staging.partitioning import partition_files
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    files = {key: job.get_files(globs) for key, globs in job.settings.get_file_patterns().items()}
    inputs = CleaningInputs(job.settings, files)
    partition = partition_files(files["files"])[int(job.wildcards.share)]
    stage_files(inputs, inputs.select_data_files(partition), job.output.stage).save_summary()
