# The names and functions that ../clean.smk uses.

from ethomine.config.dataset import Dataset
from ethomine.cleaning.staging.partitioning import partition_files

CLEANING_KEYS = [key for key in Dataset.model_fields if key not in ("replicate", "within")]


def list_stage_directories(wildcards):
    count = len(partition_files(plan.list_files(wildcards.dataset, ["files"])))
    return [f"data/{wildcards.dataset}/share{index}" for index in range(count) if count > 1]


def estimate_cleaning_memory(wildcards, attempt):
    return min(1000 + plan.count_raw_bytes(wildcards.dataset) // 100_000, 4000) * 2 ** (attempt - 1)


def estimate_cleaning_minutes(wildcards, attempt):
    return (15 + plan.count_raw_bytes(wildcards.dataset) // 200_000_000) * 2 ** (attempt - 1)
