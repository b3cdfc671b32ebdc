"""Fit the predictor to all labels."""

import xgboost  # noqa: F401 (preloaded by the fork server)

from ethomine.analyses.classify.features.windows import read_examples
from ethomine.analyses.classify.models.classifier import TrainingOptions, fit_classifier
from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.schemas import IMPORTANCE, PLAN, RESOLUTION
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    choice = RESOLUTION.read_metadata(job.input.resolution)
    examples = read_examples(job.input.examples)[choice.window]
    options = TrainingOptions(**job.parameters, balance=choice.balance, seed=job.seed)
    classifier = fit_classifier(job.params.model, examples, options)
    IMPORTANCE.write(job.output.importance, classifier.rank_features(examples))
    spec = PLAN.read_metadata(job.input.plan).spec
    SavedClassifier(spec, choice.window, classifier, scores={}).save(job.output.fitted)
