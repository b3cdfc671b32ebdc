"""Convert a clean table into sequences of symbols."""

from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.discretisation.attributes import open_table
from ethomine.analyses.contrast.discretisation.pipeline import discretise_table
from ethomine.storage.tables import read_table
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    table = open_table(job.input.table, job.input.attributes, job.settings)
    animals = read_table(job.input.animals)
    output = SymbolDataset(job.output.symbols, job.output.sequences)
    discretise_table(table, animals, job.get_paths, job.settings, output, threads=job.threads)
