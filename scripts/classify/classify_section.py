"""Render the report's section on a classification."""

from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.report.section import build_section
from ethomine.report.section import Section
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    model = SavedClassifier.load(job.input.model or job.get_paths(job.settings.saved_model))
    section = Section(job.name, "Classify", job.output.figures)
    labels = (
        {"Observed": read_table(job.input.plan.parent / "labels.parquet")}
        if job.input.model
        else {}
    )
    labels["Predicted"] = CleanTable(job.input.events)
    section.set_recording(CleanTable(job.input.data), labels)
    build_section(section, job.input.plan.parent, model, job.settings)
    section.save(job.output.section)
