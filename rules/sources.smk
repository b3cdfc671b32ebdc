# Raw files that are not the user's own: public data sets and simulations.


rule fetch:
    """Verify a public data set's files, downloading those that are missing."""
    output:
        checksums="sources/{source,[a-z_]+}.txt",
    log:
        "logs/sources/{source}.log",
    localrule: True  # Cluster nodes may have no network.
    resources:
        mem_mb=scale_with_input(500, 0),
        runtime=scale_with_input(60, 0),
    params:
        files=lambda wildcards: plan.list_public_files(wildcards.source),
        copies=lambda wildcards: [
            entry.version for entry in plan.list_public_files(wildcards.source)
        ],
    script:
        "../scripts/sources/fetch.py"


rule simulate:
    """Write the raw files of a seeded simulation."""
    output:
        tables=directory("sources/simulated/{simulation,[a-z_]+}"),
    log:
        "logs/sources/simulate_{simulation}.log",
    localrule: True
    resources:
        mem_mb=scale_with_input(1000, 0),
        runtime=scale_with_input(10, 0),
    params:
        seed=study.seed,
    script:
        "../scripts/sources/simulate.py"
