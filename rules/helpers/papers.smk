# The names and functions that ../papers.smk uses.

from ethomine.papers.muscioni.protocol import list_job_names
from ethomine.papers.provenance import list_paper_sources


def match_paper(name):
    """Match `name` only if the study requests that paper: an analysis may have the same name."""
    return build_name_pattern({name} & set(study.papers.selected))


def get_paper_sources(wildcards):
    """Return the paper's analyses, each with the provenance of its data."""
    return [
        source._asdict()
        for source in list_paper_sources(study, study.papers.selected[wildcards.analysis])
    ]


def require_paper_inputs(names):
    """Require the space-separated tables `names` from each of the paper's analyses."""
    return lambda wildcards: [
        f"{analysis}/{name}.parquet"
        for analysis in plan.get_config(wildcards).analyses
        for name in names.split()
    ]


def list_muscioni_score_paths(wildcards):
    """Return the score files of all fits that Table 1 of Muscioni et al. needs."""
    paper, scores = study.papers.muscioni, []
    for name in paper.analyses:
        config = study.analyses[name]
        deep_folds = config.folds if name in paper.original else min(config.folds, paper.deep_folds)
        scores += [
            f"{name}/paper_scores/{job}.parquet"
            for job in list_job_names(config.models, deep_folds)
        ]
    return scores


def declare_paper_tables(names):
    """Declare a Parquet and a CSV output for each of the space-separated `names`."""
    return {
        name + key_suffix: f"{{analysis}}/{name}.{suffix}"
        for name in names.split()
        for key_suffix, suffix in (("", "parquet"), ("_csv", "csv"))
    }
