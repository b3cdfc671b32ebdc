"""Compare DS2L-SOM with its rivals, as Cabanes and Bennani do."""

from ethomine.papers.cabanes.clustering import SCHEMAS, rebuild_clustering_table
from ethomine.papers.tables import write_tables
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    write_tables(
        job.output,
        rebuild_clustering_table(job.get_paths(job.settings.problems), job.seed),
        SCHEMAS,
    )
