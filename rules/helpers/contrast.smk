# The names and functions that ../contrast.smk uses.

SYMBOL_KEYS = (
    "compare groups trend reference covariates attributes replicate within step max_gap trips "
    "stretch crop point symbols"
).split()
SEARCH_KEYS = "reference length min_support skip top".split()
TEST_KEYS = "reference permutations alpha".split()


def get_attributes_path(wildcards):
    source = plan.get_config(wildcards).attributes
    return f"{source}/individuals.parquet" if source else []
