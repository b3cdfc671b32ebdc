"""The time to fit a Gaussian hidden Markov model to a million steps, beside hmmlearn.

Run as `python benchmarks/discover_hmm.py`. It needs the package `hmmlearn`.
"""

from functools import partial

import numpy as np
from hmmlearn.hmm import GaussianHMM
from measure import measure_best_time, print_table
from threadpoolctl import threadpool_limits

from ethomine.stats.hidden_markov import count_statistics, estimate_hmm, fit_hmm

STEP_COUNT, STATE_COUNT, DIMENSION_COUNT, ITERATION_COUNT = 1_000_000, 4, 6, 10

rng = np.random.default_rng(1)
states = np.repeat(rng.integers(STATE_COUNT, size=STEP_COUNT // 20), 20)
values = rng.normal(size=(STATE_COUNT, DIMENSION_COUNT))[states] + rng.normal(
    size=(STEP_COUNT, DIMENSION_COUNT)
)
labels = np.digitize(values[:, 0], np.quantile(values[:, 0], [0.25, 0.5, 0.75]))
initial = estimate_hmm(count_statistics(values, labels), 0)
fitted_means = {}


def fit_ours():
    options = {"min_variance": 0, "max_iterations": ITERATION_COUNT, "tolerance": -np.inf}
    fitted_means["ours"] = fit_hmm(values, labels, **options).means


def fit_hmmlearn(implementation):
    options = {"n_iter": ITERATION_COUNT, "tol": -np.inf, "implementation": implementation}
    model = GaussianHMM(STATE_COUNT, "diag", init_params="", **options)
    model.startprob_, model.transmat_ = initial.weights, initial.transitions
    model.means_, model.covars_ = initial.means, initial.variances
    fitted_means["latest"] = model.fit(values).means_


with threadpool_limits(1):
    our_seconds = measure_best_time(fit_ours)
    rows = [{"fit": "ethomine", "seconds": our_seconds, "times ours": 1}]
    for implementation in ("scaling", "log"):
        seconds = measure_best_time(partial(fit_hmmlearn, implementation), 1)
        difference = np.abs(fitted_means["latest"] - fitted_means["ours"]).max()
        rows.append(
            {"fit": f"hmmlearn, {implementation}", "seconds": seconds}
            | {"times ours": seconds / our_seconds, "largest difference in a mean": difference}
        )
print_table(rows)
