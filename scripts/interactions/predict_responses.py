"""Score the prediction of responses on sessions held out."""

from ethomine.analyses.interactions import schemas
from ethomine.analyses.interactions.responses.design import InteractionData, encode_replicates
from ethomine.analyses.interactions.responses.prediction import score_prediction
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    data = InteractionData.read(job.input.nodes, job.input.events, job.input.animals)
    units = encode_replicates(data, job.settings.replicate)
    scores, gain = score_prediction(
        data.acts, units, folds=job.settings.folds, seed=job.seed, threads=job.threads
    )
    schemas.PREDICTION.write(job.output.prediction, scores, gain)
