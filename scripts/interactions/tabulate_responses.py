"""Estimate the responses to each act: over all, by animal and over sessions."""

from ethomine.analyses.interactions import schemas
from ethomine.analyses.interactions.responses.design import (
    InteractionData,
    encode_replicates,
    order_sessions,
)
from ethomine.analyses.interactions.responses.probabilities import (
    tabulate_acts,
    tabulate_answers,
    tabulate_responses,
    tabulate_responses_by_animal,
)
from ethomine.analyses.interactions.responses.trends import estimate_trends
from ethomine.storage.tables import write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    data = InteractionData.read(job.input.nodes, job.input.events, job.input.animals)
    acts, settings, output = data.acts, job.settings, job.output
    responses = tabulate_responses(acts, encode_replicates(data, settings.replicate))
    by_animal = tabulate_responses_by_animal(acts)
    occasion, order = order_sessions(data, settings.session_order)
    curves, trends = estimate_trends(
        acts, occasion, permutations=settings.permutations, alpha=settings.alpha, seed=job.seed
    )
    metadata = schemas.ActsMetadata(observed_hours=acts.visibility.observed_hours)
    schemas.ACTS.write(output.acts, tabulate_acts(acts), metadata)
    schemas.ANSWERS.write(output.answers, tabulate_answers(acts), time_type=acts.trees.time_type)
    schemas.RESPONSES.write(output.responses, responses)
    schemas.BY_ANIMAL.write(output.responses_by_animal, by_animal)
    schemas.BY_SESSION.write(output.responses_by_session, curves)
    schemas.TRENDS.write(output.trends, trends, schemas.TrendsMetadata(order=order))
    write_csv(output.responses_csv, responses)
    write_csv(output.responses_by_animal_csv, by_animal)
