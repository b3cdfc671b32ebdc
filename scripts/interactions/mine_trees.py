"""Find frequent trees, subtrees and itemsets, and test each against chance."""

from ethomine.analyses.interactions import schemas
from ethomine.analyses.interactions.inference.occurrences import list_occurrences
from ethomine.analyses.interactions.inference.pipeline import mine_patterns
from ethomine.analyses.interactions.trees.construction import InteractionTrees
from ethomine.storage.tables import write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    trees, output = InteractionTrees.read(job.input.nodes), job.output
    patterns = mine_patterns(trees, job.settings, job.seed, job.threads)
    schemas.TREES.write(output.trees, patterns.trees)
    schemas.SUBTREES.write(output.subtrees, patterns.subtrees, patterns.metadata)
    schemas.ITEMSETS.write(output.itemsets, patterns.itemsets)
    schemas.RULES.write(output.rules, patterns.rules)
    schemas.FOLLOWERS.write(output.followers, patterns.followers)
    schemas.OCCURRENCES.write(
        output.occurrences, list_occurrences(trees, patterns), time_type=trees.time_type
    )
    write_csv(output.subtrees_csv, patterns.subtrees.drop(columns="key"))
    write_csv(output.rules_csv, patterns.rules)
