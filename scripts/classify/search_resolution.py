"""Choose the window length from the results of all search jobs."""

from ethomine.analyses.classify.evaluation.window_selection import (
    WindowSearchScores,
    choose_window_length,
)
from ethomine.analyses.classify.schemas import PREFERENCES, RESOLUTION
from ethomine.storage.tables import write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    results = list(map(WindowSearchScores.load, job.input.scores))
    search = choose_window_length(results, job.settings.choose_by, job.settings.protocol)
    RESOLUTION.write(job.output.resolution, search.resolution, search.choice)
    PREFERENCES.write(job.output.preferences, search.preferences)
    write_csv(job.output.resolution_csv, search.resolution)
