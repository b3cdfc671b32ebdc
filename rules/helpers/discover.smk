# The constants and input functions of ../discover.smk.

DISCOVER_SUMMARIES = (
    "activities profiles budgets transitions timeline spots map novel agreement "
    "hierarchy distributions identity"
).split()
DISCOVER_MEMORY = scale_with_input(1500, 5, limit=4000)
WINDOWING_KEYS = ("window", "step", "absent_after", "outside", "same_visit", "sensors", "interval")


def count_batches(wildcards):
    """Return the number of batches of animals, from the size of the raw files."""
    return plan.count_jobs(wildcards, single_job_mb=15, mb_per_pair=60, limit=16)


def require_batches(directory):
    """Return an input function for the files of all batches in `directory`."""
    return lambda wildcards: [
        f"{wildcards.analysis}/{directory}/{batch:02}.parquet"
        for batch in range(count_batches(wildcards))
    ]


def require_segments(wildcards):
    """Return the segments of detections. The states of tracks are fitted without them."""
    is_tracks = plan.study.data[plan.get_config(wildcards).data].kind == "tracks"
    return [] if is_tracks else f"{wildcards.analysis}/segments.parquet"


def require_unless_saved_model(file):
    """Return an input function for `file`, which an analysis with a `saved_model` does not have."""
    return lambda wildcards: (
        [] if plan.get_config(wildcards).saved_model else f"{wildcards.analysis}/{file}"
    )
