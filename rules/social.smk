# Social structure: who associates with, follows and dominates whom?


rule measure_social_structure:
    """Measure and test associations, following and dominance."""
    input:
        table=require_table("data"),
        animals=get_animals_path,
    output:
        associations="{analysis}/associations.parquet",
        following="{analysis}/following.parquet",
        displacements="{analysis}/displacements.parquet",
        wins="{analysis}/wins.parquet",
        individuals="{analysis}/individuals.parquet",
        hierarchy="{analysis}/hierarchy.parquet",
        ratings="{analysis}/ratings.parquet",
        groups="{analysis}/groups.parquet",
        assortment="{analysis}/assortment.parquet",
        periods="{analysis}/periods.parquet",
        changes="{analysis}/changes.parquet",
        individuals_csv="{analysis}/individuals.csv",
        network="{analysis}/network.graphml",
    resources:
        mem_mb=scale_with_input(1500, 80),
        runtime=scale_with_input(30, 2),
    params:
        settings=select_settings(),
    script:
        "../scripts/social/measure_social_structure.py"


rule social_section:
    """Report the associations, following and hierarchies."""
    input:
        **dict(rules.measure_social_structure.output.items()),
    output:
        section="{analysis}/section.json",
        figures=directory("{analysis}/figures"),
    localrule: IS_SMALL_STUDY
    params:
        settings=select_settings(),
    script:
        "../scripts/social/social_section.py"
