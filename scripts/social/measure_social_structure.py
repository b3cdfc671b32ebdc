"""Measure and test associations, following and dominance."""

from ethomine.analyses.social.graphml import write_graphml
from ethomine.analyses.social.pipeline import analyse_social_structure
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table, write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    table = CleanTable(job.input.table)
    results = analyse_social_structure(table, read_table(job.input.animals), job.settings, job.seed)
    results.write_tables(vars(job.output), table.time_type)
    write_csv(job.output.individuals_csv, results["individuals"])
    write_graphml(results, job.output.network, job.settings.alpha)
