# Interactions: which acts draw which responses, and is that more than chance?


include: "helpers/interactions.smk"


rule build_trees:
    """Link each event to the one that it answers."""
    input:
        events=require_table("data"),
        animals=get_animals_path,
    output:
        nodes="{analysis}/nodes.parquet",
        forest="{analysis}/forest.parquet",
    resources:
        mem_mb=scale_with_input(1500, 400),
        runtime=scale_with_input(30, 10),
    params:
        settings=select_settings("link_by", "gap", "gap_from", "own_acts", "role"),
    script:
        "../scripts/interactions/build_trees.py"


rule mine_trees:
    """Find frequent trees, subtrees and itemsets, and test each against chance."""
    input:
        nodes=rules.build_trees.output.nodes,
    output:
        trees="{analysis}/trees.parquet",
        subtrees="{analysis}/subtrees.parquet",
        itemsets="{analysis}/itemsets.parquet",
        rules="{analysis}/rules.parquet",
        followers="{analysis}/followers.parquet",
        occurrences="{analysis}/occurrences.parquet",
        subtrees_csv="{analysis}/subtrees.csv",
        rules_csv="{analysis}/rules.csv",
    threads: count_permutation_threads
    resources:
        mem_mb=scale_with_input(1500, 400),
        runtime=scale_with_input(30, 10),
    params:
        settings=select_settings(
            "ordered",
            "min_support",
            "max_size",
            "max_patterns",
            "min_confidence",
            "permutations",
            "alpha",
        ),
    script:
        "../scripts/interactions/mine_trees.py"


rule tabulate_responses:
    """Estimate the responses to each act: over all, by animal and over sessions."""
    input:
        nodes=rules.build_trees.output.nodes,
        events=require_table("data"),
        animals=get_animals_path,
    output:
        acts="{analysis}/acts.parquet",
        answers="{analysis}/answers.parquet",
        responses="{analysis}/responses.parquet",
        responses_by_animal="{analysis}/responses_by_animal.parquet",
        responses_by_session="{analysis}/responses_by_session.parquet",
        trends="{analysis}/trends.parquet",
        responses_csv="{analysis}/responses.csv",
        responses_by_animal_csv="{analysis}/responses_by_animal.csv",
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=scale_with_input(1500, 400),
        runtime=scale_with_input(30, 10),
    params:
        settings=select_settings("replicate", "session_order", "permutations", "alpha"),
    script:
        "../scripts/interactions/tabulate_responses.py"


rule predict_responses:
    """Score the prediction of responses on sessions held out."""
    input:
        nodes=rules.build_trees.output.nodes,
        events=require_table("data"),
        animals=get_animals_path,
    output:
        prediction="{analysis}/prediction.parquet",
    threads: count_permutation_threads
    resources:
        mem_mb=scale_with_input(1500, 400),
        runtime=scale_with_input(30, 10),
    params:
        settings=select_settings("replicate", "folds"),
    script:
        "../scripts/interactions/predict_responses.py"


rule compare_subtrees:
    """Find the subtrees that tell groups or conditions apart."""
    input:
        nodes=rules.build_trees.output.nodes,
        subtrees=rules.mine_trees.output.subtrees,
        events=require_table("data"),
        animals=get_animals_path,
    output:
        differences="{analysis}/differences.parquet",
        difference_occurrences="{analysis}/difference_occurrences.parquet",
        differences_csv="{analysis}/differences.csv",
    resources:
        mem_mb=scale_with_input(1500, 400),
        runtime=scale_with_input(30, 10),
    params:
        settings=select_settings("compare", "replicate", "within", "permutations", "alpha"),
    script:
        "../scripts/interactions/compare_subtrees.py"


rule interactions_section:
    """Report the patterns, responses and differences."""
    input:
        events=require_table("data"),
        trees=rules.build_trees.output,
        patterns=rules.mine_trees.output,
        responses=rules.tabulate_responses.output,
        prediction=rules.predict_responses.output,
        comparison=get_comparison_outputs,
    output:
        section="{analysis}/section.json",
        figures=directory("{analysis}/figures"),
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=scale_with_input(1500, 400),
        runtime=scale_with_input(30, 10),
    params:
        settings=select_settings(),
    script:
        "../scripts/interactions/interactions_section.py"
