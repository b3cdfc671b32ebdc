"""Label the whole recording."""

from ethomine.analyses.classify.boris_export import write_boris_project
from ethomine.analyses.classify.evaluation.summary import FoldResults, estimate_share_errors
from ethomine.analyses.classify.features.windows import read_windows
from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.prediction import compute_bounded_budgets, select_review_clips
from ethomine.analyses.classify.schemas import BLOCKS, BUDGETS, REVIEW
from ethomine.core.parallel import map_in_threads
from ethomine.core.seeds import create_rng
from ethomine.core.times import from_seconds
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.events import write_events
from ethomine.storage.tables import read_table, write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    model = SavedClassifier.load(job.input.model or job.get_paths(job.settings.saved_model))
    labelled = map_in_threads(model.label_windows, read_windows(job.input.features), job.threads)
    source, animals = CleanTable(job.input.data), read_table(job.input.animals)
    write_events(job.output.events, labelled, source, animals, average=["confidence"])
    events, errors, labels = read_table(job.output.events), model.share_errors, None
    write_boris_project(job.output.boris, events, source.metadata.timezone)
    if job.input.training:
        labels_path, blocks_path = job.input.training
        results = list(map(FoldResults.load, job.input.fits, job.input.predictions, strict=True))
        block_by = BLOCKS.read_metadata(blocks_path).block_by
        errors = estimate_share_errors(results, job.params.predictor, block_by)
        labels = read_table(labels_path)
    clips = select_review_clips(events, model.window, labels, create_rng(job.seed, "review"))
    times = {key: from_seconds(clips[key], source.time_type) for key in ("time", "end")}
    REVIEW.write(job.output.review, clips.assign(**times), time_type=source.time_type)
    budgets = compute_bounded_budgets(events, errors)
    BUDGETS.write(job.output.budgets, budgets)
    write_csv(job.output.budgets_csv, budgets)
