"""Rebuild Figures 1 to 3 and Table 1 of Cabanes and Bennani."""

from ethomine.papers.cabanes.maps import SCHEMAS, rebuild_map_tables
from ethomine.papers.tables import write_tables
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    write_tables(job.output, rebuild_map_tables(job.seed), SCHEMAS)
