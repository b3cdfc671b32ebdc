"""Test one model on one job's subset of the folds."""

import xgboost  # noqa: F401 (preloaded by the fork server)

from ethomine.analyses.classify.evaluation.blocked_folds import BlockedFolds
from ethomine.analyses.classify.evaluation.cross_validation import cross_validate
from ethomine.analyses.classify.features.windows import read_examples
from ethomine.analyses.classify.models.classifier import TrainingOptions
from ethomine.analyses.classify.schemas import RESOLUTION
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    results = cross_validate(
        read_examples(job.input.examples),
        BlockedFolds.load(job.input.blocks),
        TrainingOptions(**job.parameters, seed=job.seed),
        RESOLUTION.read_metadata(job.input.resolution),
        [job.wildcards.model],
        job_index=int(job.wildcards.share),
        job_count=job.params.job_count,
    )
    results.save(job.output.fits, job.output.predictions)
