from itertools import product

import numpy as np
import pandas as pd
import pytest

from ethomine.analyses.classify.evaluation.cross_validation import ModelVariant
from ethomine.papers.claims import tabulate_verdicts
from ethomine.papers.muscioni.claims import evaluate_claims
from ethomine.papers.muscioni.protocol import MODEL_NAMES, assign_job, list_job_names
from ethomine.papers.muscioni.tables import compare_with_published, compute_lifts

BASELINES = {"majority": 0.4, "crf": 0.6, "ast": 0.65, "deepconvlstm": 0.55}


def simulate_fold_scores(without_network=0.7, with_network=0.8, networks=(True, False)):
    """Score each fit of the protocol, with folds that differ much and models that differ little."""
    rng, rows = np.random.default_rng(0), []
    fold_effects = rng.normal(0, 0.1, 10)
    for *variant, fold in product(MODEL_NAMES, networks, ("blocked", "shuffled"), range(10)):
        if assign_job(*(variant := ModelVariant(*variant)), fold) in list_job_names(
            MODEL_NAMES, deep_fold_count=3
        ):
            level = BASELINES.get(
                variant.model, with_network if variant.network else without_network
            )
            score = level + fold_effects[fold] + rng.normal(0, 0.002)
            rows.append((*variant, fold, score, score, score))
    columns = [*ModelVariant._fields, "fold", "accuracy", "weighted_f1", "macro_f1"]
    return pd.DataFrame(rows, columns=columns)


def compute_verdicts(scores, best=60):
    windows = pd.DataFrame({"window": [60, 120], "chosen": [best == 60, best == 120]})
    tables = {"figure_1": windows, "lift": compute_lifts(scores)}
    tables = {name: rows.assign(data="troop", standing="x") for name, rows in tables.items()}
    return tabulate_verdicts(evaluate_claims(tables))["holds"].tolist()


def test_published_scores_are_joined_to_the_variants_that_the_paper_ran():
    table = compare_with_published(simulate_fold_scores()).set_index(["model", "network", "split"])
    assert table["published_accuracy"].dropna().to_dict() == pytest.approx(
        {
            ("majority", False, "shuffled"): 0.365,
            ("ast", False, "shuffled"): 0.6605,
            ("deepconvlstm", False, "shuffled"): 0.675,
            ("xgboost", True, "shuffled"): 0.7788,
        }
    )
    assert table["folds"].to_dict() == {
        variant: 3 if variant[0] == "deepconvlstm" else 10 for variant in table.index
    }


def test_lifts_are_paired_by_fold_and_taken_over_the_best_baseline():
    lifts = (
        compute_lifts(simulate_fold_scores())
        .query("score == 'accuracy' and split == 'shuffled'")
        .set_index("over")
    )
    assert lifts["against"].to_dict() == {"network": "xgboost", "baselines": "ast"}
    assert lifts["lift"].tolist() == pytest.approx([0.1, 0.15], abs=0.005)
    assert (lifts["high"] - lifts["low"] < 0.01).all()
    assert lifts["published"].tolist() == [0.07, 0.1]


def test_verdicts_follow_the_scores():
    assert compute_verdicts(simulate_fold_scores()) == [True] * 4
    assert compute_verdicts(simulate_fold_scores(), best=120) == [False, True, True, True]
    assert compute_verdicts(simulate_fold_scores(without_network=0.8)) == [True, True, False, False]
    assert compute_verdicts(simulate_fold_scores(without_network=0.5, with_network=0.6)) == [
        True,
        False,
        True,
        True,
    ]


def test_with_no_network_its_claims_are_not_tested():
    assert compute_verdicts(simulate_fold_scores(networks=[False])) == [True, pd.NA, pd.NA, pd.NA]
