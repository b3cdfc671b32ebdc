"""Compute the plain measures of each animal, and compare the groups."""

from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.inference.measures import compare_measures, compute_measures
from ethomine.analyses.contrast.schemas import MEASURE_TESTS, MEASURES
from ethomine.storage.tables import write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    data = SymbolDataset(job.input.symbols, job.input.sequences)
    measures = compute_measures(data, job.settings)
    MEASURES.write(job.output.measures, measures)
    write_csv(job.output.measures_csv, measures)

    tests = compare_measures(measures, data, job.settings, job.seed)
    MEASURE_TESTS.write(job.output.tests, tests)
    write_csv(job.output.tests_csv, tests)
