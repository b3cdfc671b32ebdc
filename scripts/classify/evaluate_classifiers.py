"""Merge the folds of all models, and save the predictor with its scores."""

from ethomine.analyses.classify.evaluation.bout_scores import score_bouts
from ethomine.analyses.classify.evaluation.summary import (
    FoldResults,
    estimate_share_errors,
    merge_fold_results,
)
from ethomine.analyses.classify.labels.raters import compare_raters
from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.schemas import (
    BEHAVIOURS,
    BLOCKS,
    BOUT_SCORES,
    CONFUSION,
    HELD_OUT,
    RATERS,
    SCORES,
)
from ethomine.storage.tables import read_table, write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    results = list(map(FoldResults.load, job.input.fits, job.input.predictions, strict=True))
    tables = merge_fold_results(results, job.settings.models, job.settings.predictor)
    SCORES.write(job.output.scores, tables.scores)
    CONFUSION.write(job.output.confusion, tables.confusion)
    BEHAVIOURS.write(job.output.behaviours, tables.behaviours)
    HELD_OUT.write(job.output.held_out, tables.held_out)
    write_csv(job.output.scores_csv, tables.scores)
    model = SavedClassifier.load([job.input.fitted])
    BOUT_SCORES.write(job.output.bouts, score_bouts(tables.held_out, model.window))
    RATERS.write(
        job.output.raters, compare_raters(read_table(job.input.rater_labels), tables.held_out)
    )
    block_by = BLOCKS.read_metadata(job.input.blocks).block_by
    errors = estimate_share_errors(results, job.settings.predictor, block_by)
    model._replace(scores=tables.primary_scores, share_errors=errors).save(job.output.model)
