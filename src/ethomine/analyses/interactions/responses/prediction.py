"""Predict the answer to each act from the act and its history, scored by cross-validation."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtrit

from ethomine.analyses.interactions.kernels import Longs
from ethomine.analyses.interactions.responses.acts import Acts
from ethomine.analyses.interactions.responses.history import ActHistory, encode_turn_kinds
from ethomine.analyses.interactions.schemas import PredictionGain
from ethomine.analyses.interactions.trees.turns import factorize_columns
from ethomine.core.parallel import map_in_threads
from ethomine.core.seeds import create_rng
from ethomine.stats.folds import make_consecutive_folds, make_group_folds

MODELS = ("commonest response", "commonest response to the act", "act and history")
MIN_ACTS = 30
_MAX_CLASSES = 15
_MAX_TRAINING_ROWS = 50_000
_MAX_ROUNDS = 60
_UNSEEN_PSEUDOCOUNT = 4
"""The pseudo-count of unseen answers, so that an answer seen once does not get probability 1."""
_PRIOR_WEIGHTS = [2**power for power in range(13)]


def score_prediction(
    acts: Acts, replicate: Longs | None = None, *, folds: int, seed: int, threads: int = 1
) -> tuple[pd.DataFrame, PredictionGain | None]:
    """Score three predictors of the whole first answer, or of none, by cross-validation.

    Parameters
    ----------
    replicate
        A code for each turn's replicate. Replicates, or else sessions, are held out whole. If there
        is only one, runs of consecutive acts are.

    Returns
    -------
    tuple
        `model`, `fold`, `acts` and `accuracy`; and the `gain` of the last model over the second,
        with its 95% interval between the held-out `units`.
    """
    turn, history = acts.observed_turns, ActHistory(acts)
    act, truth = history.act, encode_turn_kinds(acts, acts.first_answer[turn])
    if len(turn) < MIN_ACTS or not truth.any():
        return pd.DataFrame(), None
    unit = factorize_columns(acts.trees.first_nodes["session"] if replicate is None else replicate)
    unit = factorize_columns(unit[turn])
    by_time = not unit.any()
    if by_time:
        unit = fold = make_consecutive_folds(np.ones(len(turn)), folds)
    else:
        fold = make_group_folds(unit, folds)
    features = history.compute_features()

    is_correct = np.zeros((len(MODELS), len(turn)), bool)

    def score_fold(held_out: int) -> None:
        test, train = fold == held_out, np.flatnonzero(fold != held_out)
        overall_mode = np.bincount(truth[train]).argmax()
        act_mode, share = _find_modal_answers(act, truth, train)
        by_act = np.where(share > 0, act_mode, overall_mode)[act[test]]
        rng = create_rng(seed, "prediction", held_out)
        if len(train) > _MAX_TRAINING_ROWS:
            train = np.sort(rng.choice(train, _MAX_TRAINING_ROWS, replace=False))
        can_train = len(train) >= MIN_ACTS // 2
        boosted = _predict_boosted(history, features, truth, train, test) if can_train else by_act
        predictions = np.array([np.full(len(by_act), overall_mode), by_act, boosted])
        is_correct[:, test] = predictions == truth[test]

    list(map_in_threads(score_fold, range(fold.max() + 1), threads))
    by_fold = pd.DataFrame(is_correct.T, columns=pd.Index(MODELS, name="model")).groupby(fold)
    scores = by_fold.mean().rename_axis("fold").stack().rename("accuracy").reset_index()
    scores["acts"] = np.bincount(fold)[scores["fold"]]
    gains = is_correct[2].astype(float) - is_correct[1]
    unit_count = int(unit.max()) + 1
    squares = (np.bincount(unit, gains - gains.mean()) ** 2).sum()
    variance = max(squares * unit_count / (unit_count - 1), len(turn) * gains.var())
    margin = stdtrit(unit_count - 1, 0.975) * np.sqrt(variance) / len(turn)
    gain = gains.mean()
    return scores, PredictionGain(
        gain=gain, low=gain - margin, high=gain + margin, unit_count=unit_count, by_time=by_time
    )


def _predict_boosted(
    history: ActHistory, features: NDArray, truth: Longs, train: NDArray, test: NDArray
) -> Longs:
    """Predict the `test` answers by boosted trees, starting from the baseline probabilities.

    The last fifth of `train` is for early stopping, so with little data or no signal in the history
    the prediction stays at the baseline. Rare answers share one class, for which the act's most
    frequent rare answer is predicted.
    """
    import xgboost

    act = history.act
    counts = np.bincount(truth[train], minlength=truth.max() + 1)
    ranked = np.argsort(-counts, kind="stable")
    class_count = min(_MAX_CLASSES, int(np.count_nonzero(counts))) + 1
    target = np.minimum(np.argsort(ranked), class_count - 1)[truth]
    margin = np.log(_estimate_baseline(history, target, class_count, train))

    def build_matrix(rows: NDArray) -> Any:
        return xgboost.DMatrix(features[rows], target[rows], base_margin=margin[rows], nthread=1)

    fit_rows, validation_rows = np.split(train, [len(train) * 4 // 5])
    options = {"objective": "multi:softprob", "num_class": class_count, "nthread": 1}
    options |= {"max_depth": 3, "eta": 0.6, "max_bin": 16, "min_child_weight": 5, "lambda": 10}
    booster = xgboost.train(
        options,
        build_matrix(fit_rows),
        _MAX_ROUNDS,
        evals=[(build_matrix(validation_rows), "check")],
        early_stopping_rounds=2,
        verbose_eval=False,
    )
    rounds = (0, booster.best_iteration + 1)
    probabilities = booster.predict(build_matrix(np.flatnonzero(test)), iteration_range=rounds)

    rare, share = _find_modal_answers(act, truth, train[target[train] == class_count - 1])
    probabilities[:, -1] *= share[act[test]]
    choice = probabilities.argmax(axis=1)
    return np.where(choice < class_count - 1, ranked[choice % len(ranked)], rare[act[test]])


def _estimate_baseline(
    history: ActHistory, target: Longs, class_count: int, train: NDArray
) -> NDArray:
    """Estimate each act's answer probabilities by successive Dirichlet updates.

    The overall shares are updated with the training answers to the same kind of act, and then with
    the prior answers in its session. Each prior weight maximises the training likelihood. A
    training act uses only the other four inner folds, so that its estimate is out of sample.
    """
    act, inner_fold = history.act, np.full(len(target), 5)
    inner_fold[train] = np.arange(len(train)) * 5 // len(train)
    counts = np.zeros((6, act.max() + 1, class_count), np.float32)
    np.add.at(counts, (inner_fold[train], act[train], target[train]), 1)
    overall = (counts.sum(axis=(0, 1)) + 0.5) / (len(train) + class_count / 2)
    shares = np.broadcast_to(overall, (len(act), class_count))
    answers = np.eye(class_count, dtype=np.int8)[target]
    training_counts = counts.sum(axis=0)[act] - counts[inner_fold, act]
    prior_counts = (prior.sum_values(answers) for prior in history.similar_acts)
    for evidence in (training_counts, *prior_counts):
        total, true_cells = evidence.sum(axis=1), (train, target[train])
        hits, prior_share, trials = evidence[true_cells], shares[true_cells], total[train]
        likelihoods = [
            np.log((hits + w * prior_share) / (trials + w)).sum() for w in _PRIOR_WEIGHTS
        ]
        weight = _PRIOR_WEIGHTS[np.argmax(likelihoods)]
        shares = (evidence + weight * shares) / (total[:, None] + weight)
    return shares


def _find_modal_answers(
    act: Longs, truth: Longs, rows: NDArray
) -> tuple[Longs, NDArray[np.float64]]:
    """Return each act's most frequent answer in `rows`, and its probability: 0 for a new act."""
    shape = act.max() + 1, truth.max() + 1
    counts = sparse.csr_array((np.ones(len(rows)), (act[rows], truth[rows])), shape)
    totals = counts.sum(axis=1) + _UNSEEN_PSEUDOCOUNT
    return counts.argmax(axis=1), counts.max(axis=1).toarray() / totals
