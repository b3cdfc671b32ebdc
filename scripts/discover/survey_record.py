"""Choose the windowing parameters, find outages, and count each animal's records."""

from ethomine.analyses.discover.validation import plan_windows
from ethomine.analyses.discover.windows.batches import write_survey
from ethomine.storage.clean_table import CleanTable
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    table = CleanTable(job.input.data)
    write_survey(table, plan_windows(table, job.settings, job.get_paths), job.output.survey)
