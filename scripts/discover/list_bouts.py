"""Join the labelled windows into bouts."""

from ethomine.analyses.discover.activities.labelling import write_bouts
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    source, animals = CleanTable(job.input.data), read_table(job.input.animals)
    write_bouts(source, animals, job.input.windows, job.output.events)
