# ethomine: from raw recordings of animal behaviour to one report.
# `snakemake --cores all` runs the simulated demo; add `--configfile study.yaml` for your own study.

from ethomine.analyses.registry import ANALYSES
from ethomine.workflow.snakemake.hooks import WorkflowRun

workflow_run = WorkflowRun(workflow)
plan = workflow_run.plan


workdir: plan.results


include: "rules/common.smk"
include: "rules/sources.smk"
include: "rules/clean.smk"


for method in ANALYSES:

    include: f"rules/{method}.smk"


include: "rules/papers.smk"
include: "rules/report.smk"


rule all:
    """The report, with everything that it depends on."""
    default_target: True
    input:
        rules.report.output,
    localrule: True


rule reproduce:
    """The tables and figures of the four papers: the study config/papers.yaml."""
    input:
        rules.report.output,
    localrule: True


onstart:
    workflow_run.handle_start()


onsuccess:
    workflow_run.handle_success()


onerror:
    workflow_run.handle_failure()
