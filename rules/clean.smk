# Clean each data set. A small one takes one job; a large one is first read by several.


include: "helpers/clean.smk"


rule read_share:
    """Read a share of a large data set's files into standard rows."""
    input:
        sources=require_sources(),
    output:
        stage=temp(directory("data/{dataset}/share{share}")),
    wildcard_constraints:
        share=r"\d+",
    resources:
        mem_mb=scale_with_input(1500, 0),
        runtime=estimate_cleaning_minutes,
    params:
        settings=select_settings(*CLEANING_KEYS),
    script:
        "../scripts/clean/read_share.py"


rule clean:
    """Make one sorted table of a data set's files, and list the rows that were rejected."""
    input:
        sources=require_sources(),
        staged=list_stage_directories,
    output:
        clean=directory("data/{dataset}/clean.parquet"),
        rejected="data/{dataset}/rejected.parquet",
        animals="data/{dataset}/animals.parquet",
    threads: count_data_threads
    resources:
        mem_mb=estimate_cleaning_memory,
        runtime=estimate_cleaning_minutes,
    params:
        settings=select_settings(*CLEANING_KEYS),
    script:
        "../scripts/clean/clean.py"
