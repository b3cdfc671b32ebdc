# Contrast: sequential patterns that distinguish groups of animals.


include: "helpers/contrast.smk"


rule discretise:
    """Turn each trip or stretch into a sequence of symbols."""
    input:
        table=require_table("data"),
        animals=get_animals_path,
        attributes=get_attributes_path,
        sources=require_sources("symbols"),
    output:
        symbols="{analysis}/symbols.parquet",
        sequences="{analysis}/sequences.parquet",
    threads: count_data_threads
    resources:
        mem_mb=scale_with_input(2000, 3),
    params:
        settings=select_settings(*SYMBOL_KEYS),
    script:
        "../scripts/contrast/discretise.py"


rule mine_patterns:
    """Find the patterns, and their support in each group."""
    input:
        symbols=rules.discretise.output.symbols,
        sequences=rules.discretise.output.sequences,
    output:
        mined="{analysis}/mined.parquet",
    resources:
        mem_mb=scale_with_input(1500, 10),
    params:
        settings=select_settings(*SEARCH_KEYS),
    script:
        "../scripts/contrast/mine_patterns.py"


rule rank_patterns:
    """Rank patterns as the paper does, then test them and keep the distinct ones."""
    input:
        symbols=rules.discretise.output.symbols,
        sequences=rules.discretise.output.sequences,
        mined=rules.mine_patterns.output.mined,
    output:
        top="{analysis}/top.parquet",
        top_csv="{analysis}/top.csv",
        patterns="{analysis}/patterns.parquet",
        patterns_csv="{analysis}/patterns.csv",
        omnibus="{analysis}/omnibus.parquet",
        pattern_values="{analysis}/pattern_values.parquet",
        transitions="{analysis}/transitions.parquet",
        transitions_csv="{analysis}/transitions.csv",
        occurrences="{analysis}/occurrences.parquet",
        geojson="{analysis}/occurrences.geojson",
    threads: count_data_threads
    resources:
        mem_mb=scale_with_input(1500, 10),
    params:
        settings=select_settings(*SEARCH_KEYS, *TEST_KEYS),
    script:
        "../scripts/contrast/rank_patterns.py"


rule compare_measures:
    """Compare the plain measures: trips, time budgets, bouts and time together."""
    input:
        symbols=rules.discretise.output.symbols,
        sequences=rules.discretise.output.sequences,
    output:
        measures="{analysis}/measures.parquet",
        measures_csv="{analysis}/measures.csv",
        tests="{analysis}/measure_tests.parquet",
        tests_csv="{analysis}/measure_tests.csv",
    resources:
        mem_mb=scale_with_input(1500, 15),
    params:
        settings=select_settings("proximity", *TEST_KEYS),
    script:
        "../scripts/contrast/compare_measures.py"


rule check_sensitivity:
    """Repeat the analysis with other cuts and steps."""
    input:
        table=require_table("data"),
        animals=get_animals_path,
        attributes=get_attributes_path,
        sources=require_sources("symbols"),
        symbols=rules.discretise.output.symbols,
        sequences=rules.discretise.output.sequences,
        patterns=rules.rank_patterns.output.patterns,
    output:
        sensitivity="{analysis}/sensitivity.parquet",
    resources:
        mem_mb=scale_with_input(2000, 10),
    params:
        settings=select_settings(*SYMBOL_KEYS, *SEARCH_KEYS, *TEST_KEYS),
    script:
        "../scripts/contrast/check_sensitivity.py"


rule contrast_section:
    """Render the report's section."""
    input:
        table=require_table("data"),
        symbols=rules.discretise.output.symbols,
        sequences=rules.discretise.output.sequences,
        top=rules.rank_patterns.output.top,
        patterns=rules.rank_patterns.output.patterns,
        omnibus=rules.rank_patterns.output.omnibus,
        pattern_values=rules.rank_patterns.output.pattern_values,
        transitions=rules.rank_patterns.output.transitions,
        occurrences=rules.rank_patterns.output.occurrences,
        measures=rules.compare_measures.output.measures,
        tests=rules.compare_measures.output.tests,
        sensitivity=branch(
            lambda wildcards: plan.get_config(wildcards).sensitivity,
            rules.check_sensitivity.output.sensitivity,
        ),
    output:
        section="{analysis}/section.json",
        figures=directory("{analysis}/figures"),
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=scale_with_input(1500, 10),
    params:
        settings=select_settings(),
    script:
        "../scripts/contrast/contrast_section.py"
