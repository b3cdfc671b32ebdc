"""Test which subtrees differ in frequency between groups or conditions."""

from ethomine.analyses.interactions import schemas
from ethomine.analyses.interactions.inference.group_comparison import compare_subtrees
from ethomine.analyses.interactions.responses.design import InteractionData, assign_tree_groups
from ethomine.storage.tables import read_table, write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    data = InteractionData.read(job.input.nodes, job.input.events, job.input.animals)
    trees, output = data.acts.trees, job.output
    sample, unit_name = assign_tree_groups(data, job.settings)
    differences, examples, metadata = compare_subtrees(
        trees,
        read_table(job.input.subtrees),
        sample,
        unit_name,
        job.settings,
        ordered=schemas.SUBTREES.read_metadata(job.input.subtrees).ordered,
        seed=job.seed,
    )
    schemas.DIFFERENCES.write(output.differences, differences, metadata)
    schemas.OCCURRENCES.write(output.difference_occurrences, examples, time_type=trees.time_type)
    write_csv(output.differences_csv, differences)
