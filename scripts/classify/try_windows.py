"""Run one job's subset of the fits that compare window lengths."""

import xgboost  # noqa: F401 (preloaded by the fork server)

from ethomine.analyses.classify.evaluation.blocked_folds import BlockedFolds
from ethomine.analyses.classify.evaluation.window_search import (
    CANDIDATE_BALANCES,
    score_window_lengths,
)
from ethomine.analyses.classify.features.windows import read_candidates
from ethomine.analyses.classify.models.classifier import TrainingOptions
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    config = job.settings
    scores = score_window_lengths(
        read_candidates(job.input.candidates),
        BlockedFolds.load(job.input.blocks),
        TrainingOptions(
            job.params.trees,
            seed=job.seed,
            use_network=config.search_with_network,
            protocol=config.protocol,
        ),
        CANDIDATE_BALANCES if config.balance is None else [config.balance],
        job_index=int(job.wildcards.share),
        job_count=job.params.job_count,
    )
    scores.save(job.output.scores)
