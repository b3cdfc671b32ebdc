"""Split the windows of each animal of a batch into segments."""

from ethomine.analyses.discover.activities.animal_maps import map_animals
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    paths = job.input.features, job.input.coverage, job.output.prototypes, job.output.sample
    map_animals(*paths, job.settings.training, job.seed)
