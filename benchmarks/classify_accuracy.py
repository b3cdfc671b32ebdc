"""Score classify's default on six labelled data sets, and time it beside a random forest.

    python benchmarks/classify_accuracy.py [--no-forest] [DATA_SET...]

Each data set is a directory of ETHOMINE_DATA/labelled with a study.yaml. The forest (100 trees,
balanced class weights) gets the same folds, and the mean and deviation of the same signals.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml
from measure import get_data_directory, print_table
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.evaluation.bout_scores import score_bouts
from ethomine.analyses.classify.evaluation.cross_validation import cross_validate
from ethomine.analyses.classify.evaluation.scores import compute_confusion, compute_metrics
from ethomine.analyses.classify.evaluation.summary import merge_fold_results
from ethomine.analyses.classify.evaluation.window_search import (
    CANDIDATE_BALANCES,
    score_window_lengths,
)
from ethomine.analyses.classify.evaluation.window_selection import (
    choose_window_length,
)
from ethomine.analyses.classify.models.classifier import TrainingOptions
from ethomine.analyses.classify.recording.planning import plan_training
from ethomine.analyses.classify.training import prepare_examples
from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.config.dataset import Dataset
from ethomine.storage.clean_table import CleanTable

DATA_SETS = ["mouse_interaction", "freezing", "rodent_pairs", "terns", "cows", "peruvian_boobies"]
MAX_FOREST_ROWS = 4000


def load_examples(directory, scratch):
    """Clean the data sets of the study in `directory`, and return its examples and folds."""
    study, tables = yaml.safe_load((directory / "study.yaml").read_text()), {}
    for name, keys in study["data"].items():
        keys["files"] = keys["files"].replace("catalogue:", f"{get_data_directory().resolve()}/")
        (scratch / name).mkdir()
        outputs = CleaningOutputs.from_directory(scratch / name)
        clean_dataset(find_inputs(Dataset(**keys), directory), outputs, scratch / name / "stages")
        tables[name] = CleanTable(outputs.clean)
    config = Classify(**study["analyses"]["classify"])
    events = tables[config.labels] if isinstance(config.labels, str) else None
    return prepare_examples(*plan_training(tables[config.data], events, config, None), config)


def score_default(examples, folds):
    """Return the held-out scores of the default model, and its window."""
    start, options = time.process_time(), TrainingOptions(seed=1)
    search = score_window_lengths(examples.values(), folds, options, CANDIDATE_BALANCES)
    choice = choose_window_length([search]).choice
    search_end = time.process_time()
    has_network = any(feature.is_social for feature in examples[choice.window].features)
    results = cross_validate(
        *(examples, folds, options, choice, ["xgboost"]),
        is_selected=lambda variant, fold: variant[1:] == (has_network, "blocked"),
    )
    seconds = {
        "search (CPU s)": search_end - start,
        "folds (CPU s)": time.process_time() - search_end,
    }
    tables = merge_fold_results([results], ["xgboost"], "xgboost")
    rarest = tables.behaviours.loc[tables.behaviours["seconds"].idxmin()]
    bouts = score_bouts(tables.held_out, choice.window).set_index("behaviour")
    row = {"window": choice.window, "balance": choice.balance}
    row["macro F1"] = "{macro_f1:.3f} ({macro_f1_low:.2f} to {macro_f1_high:.2f})".format(
        **tables.primary_scores
    )
    row["rarest behaviour"], row["its F1"] = rarest["behaviour"], round(rarest["f1"], 2)
    return row | {"by bout": round(bouts.at[rarest["behaviour"], "f1"], 2)} | seconds


def score_forest(windows, folds):
    """Return the macro F1 and the CPU seconds of a random forest."""
    features = [f for f in windows.features if f.scale <= 3 and f.statistic in ("mean", "sd")]
    values = np.nan_to_num(windows.select_features(features).values)
    start, confusion = time.process_time(), 0
    for fold in range(folds.fold_count):
        train, test = folds.split_windows(windows, [fold])
        rows = np.flatnonzero(train)[:: -(-train.sum() // MAX_FOREST_ROWS)]
        forest = RandomForestClassifier(min_samples_leaf=3, class_weight="balanced", random_state=1)
        forest.fit(values[rows], windows.label_seconds[rows].argmax(axis=1))
        confusion += compute_confusion(windows.label_seconds[test], forest.predict(values[test]))
    macro_f1 = round(compute_metrics(confusion)["macro_f1"], 3)
    return {"forest's macro F1": macro_f1, "forest (CPU s)": time.process_time() - start}


def main(names, has_forest):
    rows = []
    for name in names:
        with TemporaryDirectory() as scratch:
            examples, folds = load_examples(get_data_directory() / "labelled" / name, Path(scratch))
        row = {"data": name} | score_default(examples, folds)
        rows.append(row | (score_forest(examples[row["window"]], folds) if has_forest else {}))
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=DATA_SETS, metavar="DATA_SET")
    parser.add_argument("--no-forest", action="store_true")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        main(arguments.names, not arguments.no_forest)
