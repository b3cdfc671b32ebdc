"""Which models the comparison fits, and how those fits are assigned to jobs."""

from collections.abc import Sequence

PROPOSED_MODEL, DEEP_MODEL = "xgboost", "deepconvlstm"
PAPER_METRICS = ("accuracy", "weighted_f1")
MODEL_NAMES = {
    "majority": "Majority",
    "crf": "CRF",
    "ast": "AST",
    DEEP_MODEL: "DeepConvLSTM",
    PROPOSED_MODEL: "XGBoost",
}
FAST_JOB = "quick"
SLOW_MODELS, JOBS_PER_SLOW_MODEL = ("ast", PROPOSED_MODEL), 4


def list_job_names(models: Sequence[str], deep_fold_count: int) -> list[str]:
    """Return one job for the fast models, several for each slow one, and one for each deep fold.

    >>> list_job_names(["crf", "deepconvlstm"], 1)
    ['quick', 'xgboost_0', 'xgboost_1', 'xgboost_2', 'xgboost_3', 'deepconvlstm_0']
    """
    counts = dict.fromkeys(SLOW_MODELS, JOBS_PER_SLOW_MODEL) | {DEEP_MODEL: deep_fold_count}
    selected = [model for model in counts if model in (*models, PROPOSED_MODEL)]
    return [FAST_JOB, *(f"{model}_{index}" for model in selected for index in range(counts[model]))]


def assign_job(model: str, use_network: bool, split: str, fold: int) -> str | None:
    """Return the name of the job that runs a fit, or None if the comparison does not need it.

    The baselines have no network, and the paper's shuffled folds. XGBoost is also scored without
    the network and on blocked folds.
    """
    if model != PROPOSED_MODEL and (use_network or split != "shuffled"):
        return None
    if model in SLOW_MODELS:
        return f"{model}_{fold % JOBS_PER_SLOW_MODEL}"
    return f"{DEEP_MODEL}_{fold}" if model == DEEP_MODEL else FAST_JOB
