# Discover: find the activities in detections or tracks, with no labels.


include: "helpers/discover.smk"


rule survey_record:
    """Choose the windowing parameters, find outages, and count each animal's records."""
    input:
        data=require_table("data"),
        sources=require_sources("saved_model"),
    output:
        survey="{analysis}/survey.parquet",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings(*WINDOWING_KEYS, "saved_model"),
    script:
        "../scripts/discover/survey_record.py"


rule locate_animals:
    """Infer where each animal of a batch is, and when it is absent."""
    input:
        data=require_table("data"),
        survey=rules.survey_record.output.survey,
    output:
        stays="{analysis}/stays/{batch}.parquet",
        presence="{analysis}/presence/{batch}.parquet",
    wildcard_constraints:
        batch=r"\d+",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("method"),
        batches=count_batches,
    script:
        "../scripts/discover/locate_animals.py"


rule describe_windows:
    """Describe each animal's use of places, or its movement, in every window."""
    input:
        data=require_table("data"),
        survey=rules.survey_record.output.survey,
        stays=rules.locate_animals.output.stays,
        presence=require_batches("presence"),
    output:
        features="{analysis}/features/{batch}.parquet",
        moments="{analysis}/accounts/{batch}.parquet",
    wildcard_constraints:
        batch=r"\d+",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("max_windows"),
        batches=count_batches,
    script:
        "../scripts/discover/describe_windows.py"


rule scale_features:
    """Fit one scaling to all batches' windows, and tabulate each animal's coverage."""
    input:
        survey=rules.survey_record.output.survey,
        moments=require_batches("accounts"),
    output:
        coverage="{analysis}/followed.parquet",
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("method"),
    script:
        "../scripts/discover/scale_features.py"


rule map_animals:
    """Sample each animal's windows. For detections, also split a map of them into segments."""
    input:
        features=rules.describe_windows.output.features,
        coverage=rules.scale_features.output.coverage,
    output:
        prototypes="{analysis}/prototypes/{batch}.parquet",
        sample="{analysis}/sample/{batch}.parquet",
    wildcard_constraints:
        batch=r"\d+",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("training"),
    script:
        "../scripts/discover/map_animals.py"


rule compare_segments:
    """Measure how far the densities of all animals' segments differ."""
    input:
        prototypes=require_batches("prototypes"),
    output:
        segments="{analysis}/segments.parquet",
    localrule: IS_SMALL_STUDY
    threads: count_data_threads
    params:
        settings=select_settings("method"),
    script:
        "../scripts/discover/compare_segments.py"


rule share_activities:
    """Cluster the segments into activities, or fit the states of tracks, and save the model."""
    input:
        samples=require_batches("sample"),
        segments=require_segments,
    output:
        model="{analysis}/model.npz",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("training", "persistence", "activities"),
    script:
        "../scripts/discover/share_activities.py"


rule resample_activities:
    """Test the activities' stability, by finding them again in resamples."""
    input:
        samples=require_batches("sample"),
        segments=require_segments,
        model=rules.share_activities.output.model,
    output:
        stability="{analysis}/stability.parquet",
    priority: 1  # It cannot be split, so it starts first, beside the batches that are labelled.
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("training", "persistence", "activities", "resamples"),
    script:
        "../scripts/discover/resample_activities.py"


rule smooth_activities:
    """Label every window of a batch by a hidden Markov model."""
    input:
        features=rules.describe_windows.output.features,
        coverage=rules.scale_features.output.coverage,
        model=require_unless_saved_model("model.npz"),
        sources=require_sources("saved_model"),
    output:
        windows="{analysis}/windows/{batch}.parquet",
    wildcard_constraints:
        batch=r"\d+",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("names", "saved_model"),
    script:
        "../scripts/discover/smooth_activities.py"


rule list_bouts:
    """Join the labelled windows into bouts."""
    input:
        data=require_table("data"),
        animals=get_animals_path,
        windows=require_batches("windows"),
    output:
        events="{analysis}/events.parquet",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("names", "saved_model"),
    script:
        "../scripts/discover/list_bouts.py"


rule join_batches:
    """Write the stays, or the labelled windows, of all batches as one table."""
    input:
        parts=lambda wildcards: require_batches(wildcards.table)(wildcards),
    output:
        table="{analysis}/{table}.parquet",
    wildcard_constraints:
        table="stays|windows",
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("method"),
    script:
        "../scripts/discover/join_batches.py"


rule summarise_activities:
    """Tabulate the activities, and compare them with any that were observed."""
    input:
        windows="{analysis}/windows.parquet",
        events=rules.list_bouts.output.events,
        stays="{analysis}/stays.parquet",
        labels=require_table("labels"),
        model=require_unless_saved_model("model.npz"),
        stability=require_unless_saved_model("stability.parquet"),
        sources=require_sources("saved_model"),
    output:
        **{name: f"{{analysis}}/{name}.parquet" for name in DISCOVER_SUMMARIES},
        activities_csv="{analysis}/activities.csv",
        budgets_csv="{analysis}/budgets.csv",
        transitions_csv="{analysis}/transitions.csv",
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings("saved_model"),
    script:
        "../scripts/discover/summarise_activities.py"


rule discover_section:
    """Write the report's section on the activities."""
    input:
        data=require_table("data"),
        labels=require_table("labels"),
        summaries=rules.summarise_activities.output,
        windows="{analysis}/windows.parquet",
        events=rules.list_bouts.output.events,
        coverage=rules.scale_features.output.coverage,
        stability=require_unless_saved_model("stability.parquet"),
    output:
        section="{analysis}/section.json",
        figures=directory("{analysis}/figures"),
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=DISCOVER_MEMORY,
    params:
        settings=select_settings(),
    script:
        "../scripts/discover/discover_section.py"
