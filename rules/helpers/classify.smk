# The names and functions that ../classify.smk uses.

CLASSIFY_CONFIGS = {
    name: config for name, config in study.analyses.items() if config.method == "classify"
}
TRAINING_ANALYSES = build_name_pattern(
    name for name, config in CLASSIFY_CONFIGS.items() if config.labels
)
SAVED_MODEL_ANALYSES = build_name_pattern(
    name for name, config in CLASSIFY_CONFIGS.items() if config.saved_model
)
WINDOW_KEYS = ("windows", "scales", "max_windows", "folds", "block_by", "replicate")
TRAINING_KEYS = ("trees", "epochs", "smooth", "protocol")
SIGNAL_KEYS = ("protocol", "proximity", "step", "max_gap", "points", "sensors")
SLOW_CLASSIFIERS = ("ast", "deepconvlstm")


def count_feature_jobs(wildcards):
    """Return the number of partitions of the recording."""
    return plan.count_jobs(wildcards, single_job_mb=15, mb_per_pair=200, limit=64)


def count_fit_jobs(wildcards, model="xgboost"):
    """Return the number of jobs for the fits of `model`: at least one a fold if it is slow."""
    if model == "majority":
        return 1
    config = CLASSIFY_CONFIGS[wildcards.analysis]
    folds, is_fast = config.folds, model == "xgboost" and config.protocol == "general"
    max_count = min(max(8, count_feature_jobs(wildcards)), 2 * folds)
    job_count = plan.count_jobs(
        wildcards, single_job_mb=2, mb_per_pair=80 if is_fast else 10, limit=max_count
    )
    return max(job_count, folds) if model in SLOW_CLASSIFIERS else job_count


def list_window_search_paths(wildcards):
    indices = range(count_fit_jobs(wildcards))
    return [f"{wildcards.analysis}/tried/{index:02}.parquet" for index in indices]


def require_fold_results(directory, is_predictor_only=False):
    """Require the folds' results in `directory`, of all models or of the predictor alone."""

    def list_paths(wildcards):
        config = CLASSIFY_CONFIGS[wildcards.analysis]
        models = [config.predictor] if is_predictor_only else dict.fromkeys(config.models)
        return [
            f"{wildcards.analysis}/{directory}/{model}_{index:02}.parquet"
            for model in (models if config.labels else [])
            for index in range(count_fit_jobs(wildcards, model))
        ]

    return list_paths


def require_feature_partitions(directory):
    return lambda wildcards: [
        f"{wildcards.analysis}/{directory}/{part:02}.parquet"
        for part in range(count_feature_jobs(wildcards))
    ]


def require_if_training(*files):
    """Require `files` if the analysis trains on labels, and nothing if it has a saved model."""
    return lambda wildcards: [
        f"{wildcards.analysis}/{file}"
        for file in files
        if CLASSIFY_CONFIGS[wildcards.analysis].labels
    ]
