"""Retest each finding under other cuts and steps."""

from functools import partial

from ethomine.analyses.contrast.discretisation.attributes import open_table
from ethomine.analyses.contrast.discretisation.pipeline import discretise_table
from ethomine.analyses.contrast.inference.sensitivity import check_sensitivity
from ethomine.analyses.contrast.schemas import SENSITIVITY, SEQUENCES
from ethomine.storage.tables import read_table
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    table = open_table(job.input.table, job.input.attributes, job.settings)
    animals = read_table(job.input.animals)
    discretise = partial(discretise_table, table, animals, job.get_paths)
    metadata, patterns = (
        SEQUENCES.read_metadata(job.input.sequences),
        read_table(job.input.patterns),
    )
    rows = check_sensitivity(metadata, patterns, job.settings, discretise, job.scratch, job.seed)
    SENSITIVITY.write(job.output.sensitivity, rows)
