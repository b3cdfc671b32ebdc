"""The findings and the methods text of a classification."""

import pandas as pd

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.features.extraction import SHAPE_SCALES
from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.schemas import BlockMetadata
from ethomine.core.errors import format_name_list
from ethomine.core.units import format_duration
from ethomine.report.formatting import format_count
from ethomine.report.section import Section
from ethomine.stats.folds import compute_fold_interval
from ethomine.trajectory.accelerometer import find_accelerometers

MODEL_NAMES = {
    "majority": "Majority",
    "xgboost": "XGBoost",
    "ensemble": "XGBoost",
    "crf": "CRF",
    "ast": "AST",
    "deepconvlstm": "DeepConvLSTM",
}
METRIC_NAMES = {"accuracy": "Accuracy", "weighted_f1": "Weighted F1", "macro_f1": "Macro F1"}
MUSCIONI_REFERENCE = (
    "Muscioni G, Pressiani R, Foglio M, Crofoot MC, Santambrogio MD, Berger-Wolf T (2019). A "
    "framework for identifying group behavior of wild animals. KDD Workshop on Data Mining and AI "
    "for Conservation."
)
MODEL_DESCRIPTIONS = {
    "majority": ("the commonest training label", None),
    "xgboost": (
        "gradient-boosted trees (XGBoost, {trees} rounds; Chen and Guestrin 2016)",
        "Chen T, Guestrin C (2016). XGBoost: a scalable tree boosting system. Proceedings of the "
        "22nd ACM SIGKDD Conference, 785–794.",
    ),
    "crf": (
        "a linear-chain conditional random field (Lafferty et al. 2001)",
        "Lafferty J, McCallum A, Pereira FC (2001). Conditional random fields: probabilistic "
        "models for segmenting and labeling sequence data.",
    ),
    "ast": (
        "Adversarial Sequence Tagging ({epochs} epochs; Li et al. 2016)",
        "Li J, Asif K, Wang H, Ziebart BD, Berger-Wolf TY (2016). Adversarial sequence tagging. "
        "IJCAI, 1690–1696.",
    ),
    "deepconvlstm": (
        "DeepConvLSTM ({epochs} epochs; Ordóñez and Roggen 2016)",
        "Ordóñez F, Roggen D (2016). Deep convolutional and LSTM recurrent neural networks for "
        "multimodal wearable activity recognition. Sensors 16(1):115.",
    ),
}
ENSEMBLE_DESCRIPTION = " averaged with a ridge-penalised logistic regression"
MIN_LEARNT_F1 = 0.3


def describe_held_out_units(block_by: str) -> str:
    """Return the name of the units that `block_by` holds out."""
    units = {"time": "stretches of time", "session": "whole sessions", "animal": "whole animals"}
    return units.get(block_by, f"whole units of {block_by}")


def format_proximity(model: SavedClassifier) -> str:
    """Format the distance within which animals are linked."""
    return f"{model.spec.proximity:g} {model.spec.length_unit or 'units of x and y'}"


def describe_link_condition(model: SavedClassifier) -> str:
    """Return the condition under which two animals are linked."""
    return "in contact" if model.spec.kind == "contacts" else f"within {format_proximity(model)}"


def add_headline_finding(
    section: Section,
    model: SavedClassifier,
    scores: pd.DataFrame,
    behaviours: pd.DataFrame,
    blocks: BlockMetadata,
) -> None:
    """Report the macro F1 and each behaviour's F1, and name the behaviours that were not learnt.

    `scores` holds the predictor's folds of both splits, and `behaviours` its blocked scores.
    """
    blocked, shuffled = (scores[scores["split"] == split] for split in ("blocked", "shuffled"))
    macro_f1, low, high = (model.scores[f"macro_f1{end}"] for end in ("", "_low", "_high"))
    shares, chance = behaviours["seconds"] / behaviours["seconds"].sum(), 1 / len(behaviours)
    if blocks.is_simultaneous:
        section.add_caution(
            "Held-out animals were watched at the same moments as those learnt from, so the score "
            "may be too high for times that nobody watched. `block_by: time` tests those."
        )
    if low <= chance:
        section.add_caution(
            f"The model is {'worse' if high < chance else 'not clearly better'} than guessing: do "
            "not rely on its labels. If you expected more, check that the labels and the record "
            "keep the same clock."
        )
    # A random guess scores an F1 equal to the behaviour's share, which is high for the commonest.
    is_chance = (behaviours["f1_low"] <= shares) & (behaviours["f1"] < 0.5)
    if len(failed := behaviours[is_chance | (behaviours["f1"] < MIN_LEARNT_F1)]):
        names = format_name_list([f"“{name}”" for name in failed["behaviour"]])
        section.add_caution(
            f"{names} could not be learnt reliably from this data (F1 "
            f"{format_name_list([f'{f1:.2f}' for f1 in failed['f1']])}). Label more bouts, record "
            "another signal, or merge behaviours with `recode`."
        )
    by_behaviour = [
        f"“{row['behaviour']}” {row['f1']:.2f} ({row['f1_low']:.2f} to {row['f1_high']:.2f})"
        for row in behaviours.sort_values("seconds", ascending=False).to_dict("records")
    ]
    caveat = (
        "F1 is 1 where all of a behaviour's time is found and no other is given its name; macro F1 "
        f"is the mean over behaviours. Tested on {describe_held_out_units(blocks.block_by)} that "
        f"it had not seen, in {len(blocked)} folds. Accuracy was {blocked['accuracy'].mean():.0%}, "
        f"against {shares.max():.0%} for always answering "
        f"“{behaviours['behaviour'].iloc[shares.argmax()]}”. Shuffled folds, which test on near "
        f"copies of training windows, give {shuffled['accuracy'].mean():.0%}."
    )
    section.add_finding(
        f"{MODEL_NAMES[scores['model'].iloc[0]]} scored a macro F1 of {macro_f1:.2f} on held-out "
        f"data (95% interval {low:.2f} to {high:.2f}), against {chance:.2f} for guessing. By "
        f"behaviour: {format_name_list(by_behaviour, 6)}.",
        caveat,
    )


def add_brief_bout_finding(section: Section, bouts: pd.DataFrame) -> None:
    """Report how many bouts were found of each behaviour that is briefer than the tolerance."""
    for row in bouts[bouts["median_bout"] <= bouts["tolerance"]].head(3).to_dict("records"):
        section.add_finding(
            f"“{row['behaviour']}” is brief, so it was also scored by bout: {row['matched']:,} of "
            f"its {row['observed']:,} bouts were found within {format_duration(row['tolerance'])}, "
            f"among {row['predicted']:,} predicted (F1 {row['f1']:.2f})."
        )


def describe_share_errors(model: SavedClassifier) -> str:
    """Return the caveat of the time budget of an analysis that learnt from labels."""
    largest = max(abs(limit) for limits in model.share_errors.values() for limit in limits)
    return (
        "These are predictions. Held-out errors allow one subject's share to be off by up to "
        f"{100 * min(largest, 1):.1f} points; `budgets.csv` bounds each share."
    )


def add_network_finding(
    section: Section, scores: pd.DataFrame, *, is_contacts: bool, is_paper: bool
) -> None:
    """Report the gain from the network, from one model's blocked folds with and without it."""
    parts, half_widths = [], []
    f1 = ("weighted_f1", "weighted F1") if is_paper else ("macro_f1", "the folds' mean macro F1")
    for score, name in (("accuracy", "accuracy"), f1):
        folds = 100 * scores.pivot(index="fold", columns="network", values=score)
        lift = folds[True] - folds[False]
        low, high = compute_fold_interval(lift)
        verb = "raised" if low > 0 else "lowered" if high < 0 else "did not clearly change"
        parts.append(
            f"{verb} {name} ({folds[False].mean():.0f}% to {folds[True].mean():.0f}%: "
            f"{lift.mean():+.1f} points, 95% interval {low:+.1f} to {high:+.1f})"
        )
        half_widths += [(high - low) / 2] * (low <= 0 <= high)
    caveats = [f"A change of under {size:.1f} points would not show." for size in half_widths[:1]]
    if is_contacts:
        caveats.append("Contacts hold nothing but the network: without it, a model can only guess.")
    else:
        caveats.append("“Network” means all that needs another animal, such as the distance to it.")
    text = f"The social network {', and '.join(parts).replace('-', '−')}."
    section.add_finding(text, " ".join(caveats))


def add_worst_behaviour_finding(
    section: Section, behaviours: pd.DataFrame, cells: pd.DataFrame
) -> None:
    """Report the behaviour with the lowest F1, and its commonest misclassification."""
    worst = behaviours.loc[behaviours["f1"].idxmin()]
    errors = cells[cells["observed"] == worst["behaviour"]].query("observed != predicted")
    if not errors["seconds"].any():
        return
    error = errors.loc[errors["seconds"].idxmax()]
    section.add_finding(
        f"“{worst['behaviour']}” was hardest: {worst['recall']:.0%} of its "
        f"{format_duration(worst['seconds'])} of observations was recognised, and "
        f"{error['share']:.0%} was taken for “{error['predicted']}”."
    )


def add_budget_finding(section: Section, budgets: pd.DataFrame, caveat: str) -> None:
    """Report the time budget of the whole recording."""
    totals = budgets.groupby("behaviour")["seconds"].sum().sort_values(ascending=False)
    ranges = budgets.groupby("behaviour")["share"].agg(["min", "max"])
    has_many_subjects = budgets["behaviour"].duplicated().any()
    template = "{:.0%} “{}”" + (" ({:.0%} to {:.0%})" if has_many_subjects else "")
    shares = [template.format(totals[k] / totals.sum(), k, *ranges.loc[k]) for k in totals.index]
    subject = "group" if (budgets["animal"] == "").all() else "animal"
    section.add_finding(
        f"The whole record, {format_duration(totals.sum())} of {subject} time, was labelled "
        f"{format_name_list(shares, 5)}.",
        caveat + f" Brackets give the range between {subject}s." * bool(has_many_subjects),
    )


def describe_features(model: SavedClassifier) -> str:
    """Return the methods text on feature extraction."""
    spec, step = model.spec, format_duration(model.spec.step)
    is_general = spec.feature_set == "general"
    signals = ["the number of partners and of contacts begun and ended"]
    text = f"Contacts were counted in steps of {step}"
    if spec.kind == "tracks":
        text = (
            f"Tracks were resampled every {step}, without bridging gaps of over "
            f"{format_duration(spec.max_gap)},"
        )
        signals = ["speed, acceleration and turning"] if spec.points else []
        if len(spec.points) > 1:
            signals.append(f"the speeds of and spans between {format_name_list(spec.points)}")
            signals[-1] += ", in body lengths" * is_general
        if spec.points and is_general:
            signals.append("the length of any interpolated gap")
        if spec.landmarks:
            signals.append(f"the distance and angle to {format_name_list(spec.landmarks)}")
        other_sensors = spec.sensors
        for columns in find_accelerometers(spec.sensors if is_general else []):
            other_sensors = [name for name in other_sensors if name not in columns]
            orientation = ", static and dynamic parts, pitch, roll" * spec.has_aligned_tags
            signals.append(
                f"ODBA, VeDBA, jerk, octave-band amplitudes{orientation} and the tilt from each "
                f"animal's usual posture, from {format_name_list(columns)}"
            )
        if other_sensors:
            signals.append(f"the readings of {format_name_list(other_sensors)}")
        if spec.has_network:
            signals.append("the distance, approach and heading of the nearest neighbour")
    shape_scales = [s for s in model.window_spec.scales if is_general and s in SHAPE_SCALES]
    scales = format_name_list([s for s in model.window_spec.scales if s not in shape_scales])
    context = f" and over runs of {scales} windows centred on it" if scales else ""
    text += (
        f" and cut into windows of {format_duration(model.window)}. Features were the mean and "
        f"standard deviation, over each window{context}, of {'; '.join(signals)}."
    )
    if shape_scales:
        text += (
            f" Each signal's extremes in the run of {format_name_list(shape_scales)} windows, and "
            "its means before and after the middle one, were added."
        )
    if spec.has_network:
        suffix = "" if spec.is_group_level else ", and its neighbours’ mean features,"
        text += (
            " In each window, two animals were linked by the share of it that they spent "
            f"{describe_link_condition(model)}; each animal's degree, strength, PageRank and "
            f"clustering{suffix} were added."
        )
    if spec.is_group_level:
        text += " A group was described by the least and greatest values among its animals."
    return text


def add_training_methods(
    section: Section,
    model: SavedClassifier,
    config: Classify,
    lengths: list[float],
    folds: str,
    balance: float,
    *,
    has_review: bool,
) -> None:
    """Write the methods of an analysis that learnt from labels. `folds` describes the blocks."""
    entries = [MODEL_DESCRIPTIONS[name] for name in dict.fromkeys(config.models)]
    templates, references = zip(*entries, strict=True)
    models = "; ".join(templates).format(trees=config.trees, epochs=config.epochs)
    if config.protocol == "general":
        models = models.replace("Guestrin 2016)", f"Guestrin 2016){ENSEMBLE_DESCRIPTION}")
    text = f"Behaviour was classified after Muscioni et al. (2019). {describe_features(model)}"
    if len(lengths) > 1:
        metrics = " and ".join(METRIC_NAMES[name].lower() for name in config.choose_by)
        text += (
            f" The window was chosen among {format_name_list(map(format_duration, lengths), 20)} "
            f"by {metrics.replace('f1', 'F1')}, and for each blocked fold without "
            "that fold's labels."
        )
    text += (
        f" We compared {format_count(len(entries), 'classifier')}: {models}. Each labelled "
        f"instant was scored by its window's prediction, in {folds}, and in as many folds of "
        "shuffled windows. Folds were weighted by their labelled time, and intervals are t "
        "intervals over them, widened for their shared training data; those of F1, which pools "
        "the folds, use the jackknife. "
        f"{MODEL_NAMES[config.predictor]}, fitted to all labels, then labelled the record."
    )
    if config.predictor in ("xgboost", "deepconvlstm"):
        chosen = ", chosen inside the training folds" * (config.balance is None)
        weighted = f" It weighted behaviours by their frequency to the power −{balance:g}{chosen}."
        text += weighted * (balance > 0)
        text += " Its probabilities were decoded by Viterbi." * config.smooth
    text += has_review * (
        " Clips labelled in review were added to the training data, except for the fold whose "
        "held-out block contained them, and were never scored."
    )
    section.add_methods(text, [MUSCIONI_REFERENCE, *filter(None, references)])
