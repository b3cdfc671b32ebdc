# The papers: each one's tables and figures, and whether its claims hold.
# A paper's name is the value of the {analysis} wildcard.


include: "helpers/papers.smk"


rule sakuma_tables:
    """Mine the worked example, and compare each contrast with Tables 2 to 6."""
    input:
        tables=require_paper_inputs("symbols sequences top patterns"),
    output:
        **declare_paper_tables("table_1 table_1_patterns table_2 tables_3_to_5 table_6 levels"),
    wildcard_constraints:
        analysis=match_paper("sakuma"),
    resources:
        mem_mb=scale_with_input(1000, 2),
        runtime=scale_with_input(10, 0),
    params:
        sources=get_paper_sources,
        seed=study.seed,
    script:
        "../scripts/papers/sakuma_tables.py"


rule muscioni_folds:
    """Cross-validate the fast models, or a slower one on some of the folds."""
    input:
        resolution=rules.search_resolution.output.resolution,
        blocks=rules.describe_labels.output.blocks,
        examples=require_feature_partitions("examples"),
    output:
        scores="{analysis}/paper_scores/{fits}.parquet",
    wildcard_constraints:
        analysis=match_analyses("classify"),
        fits=r"\w+",
    resources:
        mem_mb=scale_with_input(2000, 40),
        runtime=scale_with_input(120, 10),
    params:
        settings=select_settings("models", *TRAINING_KEYS),
    script:
        "../scripts/papers/muscioni_folds.py"


rule muscioni_tables:
    """Compare the models' scores with Table 1, and measure the lift from the network."""
    input:
        tables=require_paper_inputs("resolution"),
        scores=list_muscioni_score_paths,
    output:
        **declare_paper_tables("figure_1 folds table_1 lift"),
    wildcard_constraints:
        analysis=match_paper("muscioni"),
    resources:
        mem_mb=scale_with_input(1000, 0),
        runtime=scale_with_input(10, 0),
    params:
        sources=get_paper_sources,
        seed=study.seed,
    script:
        "../scripts/papers/muscioni_tables.py"


rule cabanes_maps:
    """Draw the stages and densities of DS2L-SOM, and rate its dissimilarity."""
    output:
        **declare_paper_tables("figure_points figure_1_prototypes figure_1_links densities table_1"),
    wildcard_constraints:
        analysis=match_paper("cabanes"),
    resources:
        mem_mb=scale_with_input(1500, 0),
        runtime=scale_with_input(20, 0),
    params:
        seed=study.seed,
    script:
        "../scripts/papers/cabanes_maps.py"


rule cabanes_clustering:
    """Score DS2L-SOM and competing methods on problems with known clusters."""
    input:
        sources=require_sources("problems"),
    output:
        **declare_paper_tables("clustering"),
    wildcard_constraints:
        analysis=match_paper("cabanes"),
    resources:
        mem_mb=scale_with_input(1500, 0),
        runtime=scale_with_input(30, 0),
    params:
        settings=select_settings("problems"),
    script:
        "../scripts/papers/cabanes_clustering.py"


rule cabanes_cases:
    """Tabulate the shop's sectors and the ants' activities."""
    input:
        tables=require_paper_inputs("activities agreement transitions timeline events"),
    output:
        **declare_paper_tables("cases sectors transitions activities dynamics table_2 figure_11"),
    wildcard_constraints:
        analysis=match_paper("cabanes"),
    resources:
        mem_mb=scale_with_input(1000, 20),
        runtime=scale_with_input(10, 0),
    params:
        sources=get_paper_sources,
        seed=study.seed,
    script:
        "../scripts/papers/cabanes_cases.py"


rule hemant_tables:
    """Mine the trees at 8 to 9%, and time each miner from 1 to 9%."""
    input:
        tables=require_paper_inputs("nodes"),
    output:
        **declare_paper_tables("patterns running_time"),
    wildcard_constraints:
        analysis=match_paper("hemant"),
    resources:
        mem_mb=scale_with_input(1500, 400),
        runtime=scale_with_input(30, 10),
    params:
        sources=get_paper_sources,
        seed=study.seed,
    script:
        "../scripts/papers/hemant_tables.py"


PAPER_RULES = {
    "sakuma": [rules.sakuma_tables],
    "muscioni": [rules.muscioni_tables],
    "cabanes": [rules.cabanes_maps, rules.cabanes_clustering, rules.cabanes_cases],
    "hemant": [rules.hemant_tables],
}


rule paper_section:
    """Evaluate a paper's claims on its reproduced tables, and render its section of the report."""
    input:
        tables=lambda w: [
            table for paper_rule in PAPER_RULES[w.analysis] for table in paper_rule.output
        ],
    output:
        **declare_paper_tables("claims"),
        section="{analysis}/section.json",
        figures=directory("{analysis}/figures"),
    wildcard_constraints:
        analysis=build_name_pattern(study.papers.selected),
    resources:
        mem_mb=scale_with_input(1500, 10),
        runtime=scale_with_input(15, 0),
    params:
        seed=study.seed,
    script:
        "../scripts/papers/paper_section.py"
