"""Link each event to the one that it answers."""

from ethomine.analyses.interactions import schemas
from ethomine.analyses.interactions.trees.construction import build_trees
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    events, animals = CleanTable(job.input.events), read_table(job.input.animals)
    metadata = events.metadata
    trees = build_trees(events.read(), job.settings, animals, metadata.unobserved_codes)
    trees.write(job.output.nodes)
    forest_metadata = schemas.ForestMetadata(
        timezone=metadata.timezone, behaviours=metadata.behaviours
    )
    schemas.FOREST.write(
        job.output.forest, trees.tabulate_trees(), forest_metadata, time_type=events.time_type
    )
