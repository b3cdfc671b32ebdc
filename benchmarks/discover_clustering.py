"""How well DS2L-SOM recovers known clusters, and separates distributions.

Run as `python benchmarks/discover_clustering.py`, with ETHOMINE_DATA set.
"""

import numpy as np
import pandas as pd
from measure import get_data_directory, print_table
from sklearn.cluster import HDBSCAN

from ethomine.analyses.discover.estimator import DS2LSOM
from ethomine.papers.cabanes.dissimilarity import draw_sample_families, score_measures
from ethomine.papers.cabanes.problems import read_problems, score_clusterer

METHODS = {
    "DS2LSOM": lambda points: DS2LSOM().fit_predict(points),
    "as published": lambda points: DS2LSOM(rule="paper").fit_predict(points),
    "S2L-SOM": lambda points: DS2LSOM(rule="links").fit_predict(points),
    "HDBSCAN": lambda points: HDBSCAN(copy=True).fit_predict(points),
    "HDBSCAN, 2%": lambda points: HDBSCAN(max(5, len(points) // 50), copy=True).fit_predict(points),
}

fcps, others = (
    read_problems((get_data_directory() / name).iterdir()) for name in ("fcps", "clustering")
)
# Fixed before any tuning: in alphabetical order, every second set of `clustering` is held out.
parts = {"fcps": [*fcps], "tuning half": [*others][::2], "held-out half": [*others][1::2]}
scores = pd.DataFrame({name: score_clusterer(fit, fcps | others) for name, fit in METHODS.items()})
print_table(
    [{"set": name, "part": part, **scores.loc[name]} for part in parts for name in parts[part]]
)
parts["clustering, all"] = [*others]
print_table(
    [{"mean adjusted Rand": part, **scores.loc[names].mean()} for part, names in parts.items()]
)

families = draw_sample_families(np.random.default_rng(1))
print_table([{"Dunn index": name, **score_measures(samples)} for name, samples in families.items()])
