"""Run one job's subset of the fits for Table 1 of Muscioni et al."""

import xgboost  # noqa: F401 (preloaded by the fork server)

from ethomine.analyses.classify.evaluation.blocked_folds import BlockedFolds
from ethomine.analyses.classify.evaluation.cross_validation import cross_validate
from ethomine.analyses.classify.features.windows import read_examples
from ethomine.analyses.classify.models.classifier import TrainingOptions
from ethomine.analyses.classify.schemas import RESOLUTION, SCORES
from ethomine.papers.muscioni.protocol import PROPOSED_MODEL, assign_job
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    config = job.settings
    results = cross_validate(
        read_examples(job.input.examples),
        BlockedFolds.load(job.input.blocks),
        TrainingOptions(
            config.trees,
            config.epochs,
            smooth=config.smooth,
            seed=job.seed,
            protocol=config.protocol,
        ),
        RESOLUTION.read_metadata(job.input.resolution),
        ["majority", *config.models, PROPOSED_MODEL],
        is_selected=lambda variant, fold: assign_job(*variant, fold) == job.wildcards.fits,
    )
    SCORES.write(job.output.scores, results.fits.drop(columns="confusion"))
