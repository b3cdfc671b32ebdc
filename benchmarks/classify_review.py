"""Replay review with published labels as the answers, against randomly chosen clips.

    python benchmarks/classify_review.py [DATA_SET...]

Each third of a data set's blocks is held out in turn, and the rest is the pool of clips. All
strategies start from the same random clips. A reviewed clip gets one answer, as on the page: its
longest published behaviour. A random clip gets its published labels in full.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from classify_accuracy import load_examples
from measure import get_data_directory, print_table
from threadpoolctl import threadpool_limits

from ethomine.analyses.classify.evaluation.scores import compute_confusion, compute_metrics
from ethomine.analyses.classify.models.classifier import TrainingOptions, fit_classifier
from ethomine.analyses.classify.prediction import select_review_clips
from ethomine.intervals.bouts import merge_windows_into_bouts

DATA_SETS = ["freezing", "rodent_pairs", "terns"]
MAX_LABELLED_WINDOWS, GROUP_COUNT, SEEDS = 1600, 3, (1, 2, 3)
RANDOM_CLIP_WINDOWS = 10
BUDGET_FRACTIONS = 2 ** np.arange(-4, 0.1, 0.5)
"""The labelled seconds at which a model is scored, as fractions of the whole budget."""


class LabellingReplay:
    """The answers that one strategy has collected for the windows of `pool`."""

    def __init__(self, pool, seed):
        self.pool, self.rng = pool, np.random.default_rng(seed)
        self.answers, self.clip_lengths = np.zeros_like(pool.label_seconds), []
        self.run_index, self.options = np.cumsum(pool.is_run_start), TrainingOptions(seed=seed)
        self.classifier = None
        classes = pool.label_seconds.argmax(axis=1)
        for code in np.unique(classes):
            self.label_clip_at(
                self.rng.choice(np.flatnonzero(classes == code)), RANDOM_CLIP_WINDOWS
            )

    def label_clip_at(self, first_row, length):
        """Copy the published labels of up to `length` consecutive windows."""
        rows = np.arange(first_row, min(first_row + length, len(self.pool)))
        rows = rows[self.run_index[rows] == self.run_index[first_row]]
        self.answers[rows] = self.pool.label_seconds[rows]

    def fit_answers(self):
        """Fit the default classifier to the answers so far."""
        labelled = replace(self.pool, label_seconds=self.answers)
        labelled = labelled.select_rows(self.answers.any(axis=1))
        self.classifier = fit_classifier("xgboost", labelled, self.options)

    def predict_codes(self, windows):
        """Return the behaviour index and the confidence of each of `windows`."""
        labels, confidence = self.classifier.predict(windows)
        codes = np.array([windows.behaviours.index(name) for name in self.classifier.behaviours])
        return codes[labels], confidence

    def label_random_clips(self, budget, lengths=(RANDOM_CLIP_WINDOWS,)):
        """Label random clips of one of `lengths` windows, up to `budget` seconds in all."""
        while self.answers.sum() < budget:
            self.label_clip_at(self.rng.integers(len(self.pool)), self.rng.choice(lengths))
        self.fit_answers()

    def label_review_clips(self, budget):
        """Answer the listed clips in order, refitting after each list, up to `budget` seconds."""
        keys = self.pool.keys
        subjects = keys.groupby(["session", "animal"]).indices
        midpoints = ((keys["start"] + keys["end"]) / 2).to_numpy()
        while (seconds := self.answers.sum()) < budget:
            codes, confidence = self.predict_codes(self.pool)
            windows = keys.assign(behaviour=codes.astype(str), confidence=confidence)
            events = merge_windows_into_bouts(windows, average=["confidence"])
            labelled = keys[self.answers.any(axis=1)]
            clips = select_review_clips(events, keys["window"].iloc[0], labelled, self.rng)
            for clip in clips.itertuples():
                rows = subjects[clip.session, clip.animal]
                rows = rows[slice(*np.searchsorted(midpoints[rows], [clip.time, clip.end]))]
                published = self.pool.label_seconds[rows]
                self.answers[rows, published.sum(axis=0).argmax()] = published.sum(axis=1)
                self.clip_lengths.append(len(rows))
                if self.answers.sum() >= budget:
                    break
            if self.answers.sum() == seconds:
                break  # No unlabelled clip is listed.
            self.fit_answers()

    def score_windows(self, test):
        """Return the confusion matrix of the `test` windows, in seconds."""
        return compute_confusion(test.label_seconds, self.predict_codes(test)[0])


def replay_strategies(pool, test, budgets, seed):
    """Return the confusion matrices of review at each budget, then of both random baselines."""
    review, long_clips, matched_clips = (LabellingReplay(pool, seed) for _ in range(3))
    for replay in (review, long_clips, matched_clips):
        replay.label_random_clips(budgets[0])
    confusions = []
    for budget in budgets:
        review.label_review_clips(budget)
        confusions.append(review.score_windows(test))
    long_clips.label_random_clips(budgets[-1])
    matched_clips.label_random_clips(budgets[-1], review.clip_lengths)
    return [*confusions, long_clips.score_windows(test), matched_clips.score_windows(test)]


def format_required_fraction(curve, target):
    """Format the smallest budget from which `curve` stays at or above `target`."""
    is_reached = np.minimum.accumulate(curve[::-1])[::-1] >= target
    return f"{BUDGET_FRACTIONS[is_reached.argmax()]:.0%}" if is_reached.any() else "not reached"


def measure_data_set(name):
    with TemporaryDirectory() as scratch:
        examples, folds = load_examples(get_data_directory() / "labelled" / name, Path(scratch))
    windows = examples[min(examples)]
    groups = np.array_split(np.arange(folds.fold_count), GROUP_COUNT)
    splits = [folds.split_windows(windows, group) for group in groups]
    smallest_pool = min(windows.label_seconds[train].sum() for train, _ in splits)
    budget = min(MAX_LABELLED_WINDOWS * min(examples), smallest_pool / 2)
    confusions = dict.fromkeys(SEEDS, 0)
    for masks, seed in product(splits, SEEDS):
        pool, test = map(windows.select_rows, masks)
        confusions[seed] += np.array(replay_strategies(pool, test, budget * BUDGET_FRACTIONS, seed))
    scores = [[compute_metrics(m)["macro_f1"] for m in each] for each in confusions.values()]
    *curve, long_f1, matched_f1 = np.mean(scores, axis=0)
    return {
        "data": name,
        "budget (s)": round(budget),
        "review at 1/4, 1/2, all": ", ".join(f"{f1:.3f}" for f1 in curve[-5::2]),
        "random clips": f"{long_f1:.3f}",
        "reached with": format_required_fraction(curve, long_f1),
        "random clips as short as review's": f"{matched_f1:.3f}",
        "that reached with": format_required_fraction(curve, matched_f1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=DATA_SETS, metavar="DATA_SET")
    with threadpool_limits(1):
        print_table([measure_data_set(name) for name in parser.parse_args().names])
