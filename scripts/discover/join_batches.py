"""Write the batches of a table as one file."""

from ethomine.analyses.discover.schemas import STAYS, WINDOWS
from ethomine.analyses.discover.windows.batches import join_batches
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    schema = {"stays": STAYS, "windows": WINDOWS}[job.wildcards.table]
    join_batches(job.input.parts, schema, job.output.table)
