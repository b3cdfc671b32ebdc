"""The names and constants that the experiments share with their verdicts and their section."""

PUBLISHED_RULE = "DS2L-SOM"
SIGNIFICANCE_RULE = "ethomine's rule"
"""The default of `ethomine.DS2LSOM`, which tests each dip in density. No verdict depends on it."""

CLUSTER_COUNTS = range(2, 11)
SUBSAMPLE_COUNT, SUBSAMPLE_FRACTION = 5, 0.8

STAGE_TITLES = {
    "data": "(a) Data",
    "connected": "(b) Connected prototypes",
    "mode": "(c) Density modes",
    "basin": "(d) A subgroup for each mode",
    "merged": "(e) Subgroups merged",
    "cluster": "(f) Clusters of the data",
}
