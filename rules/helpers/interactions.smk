# The functions that ../interactions.smk uses.


def count_permutation_threads(wildcards):
    """Return 8 threads from 5 MB of raw files: permutations cost far more a byte than cleaning."""
    return 8 if plan.count_raw_bytes(wildcards.analysis) > 5_000_000 else 1


def get_comparison_outputs(wildcards):
    """Return the outputs of `compare_subtrees` if the analysis sets `compare`."""
    return rules.compare_subtrees.output if plan.get_config(wildcards).compare else []
