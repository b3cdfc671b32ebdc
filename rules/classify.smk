# Classify: label the whole record from a few observations and the social network.


include: "helpers/classify.smk"


rule plan_record:
    """Infer the signals, match the labels, and partition the recording into chunks."""
    input:
        data=require_table("data"),
        animals=get_animals_path,
        labels=require_table("labels"),
        review=require_table("review"),
    output:
        plan="{analysis}/plan.parquet",
        labels="{analysis}/labels.parquet",
        rater_labels="{analysis}/rater_labels.parquet",
    wildcard_constraints:
        analysis=TRAINING_ANALYSES,
    resources:
        mem_mb=scale_with_input(1000, 5, limit=2000),
    params:
        settings=select_settings("labels", "label_duration", "background", *SIGNAL_KEYS),
    script:
        "../scripts/classify/plan_record.py"


rule plan_new_record:
    """Check that a saved model fits the recording, and partition it into chunks."""
    input:
        data=require_table("data"),
        sources=require_sources("saved_model"),
    output:
        plan="{analysis}/plan.parquet",
    wildcard_constraints:
        analysis=SAVED_MODEL_ANALYSES,
    resources:
        mem_mb=scale_with_input(1000, 5, limit=2000),
    params:
        settings=select_settings("saved_model"),
    script:
        "../scripts/classify/plan_new_record.py"


rule describe_labels:
    """Extract the labelled windows of each candidate length, and divide them into folds."""
    input:
        data=require_table("data"),
        animals=get_animals_path,
        plan="{analysis}/plan.parquet",
        labels=rules.plan_record.output.labels,
    output:
        candidates=directory("{analysis}/candidates"),
        blocks="{analysis}/blocks.parquet",
    wildcard_constraints:
        analysis=TRAINING_ANALYSES,
    threads: count_data_threads
    resources:
        mem_mb=scale_with_input(2000, 20, limit=4000),
    params:
        settings=select_settings(*WINDOW_KEYS),
    script:
        "../scripts/classify/describe_labels.py"


rule try_windows:
    """Run one job's subset of the fits that compare window lengths."""
    input:
        candidates=rules.describe_labels.output.candidates,
        blocks=rules.describe_labels.output.blocks,
    output:
        scores="{analysis}/tried/{share}.parquet",
    wildcard_constraints:
        analysis=TRAINING_ANALYSES,
        share=r"\d+",
    resources:
        mem_mb=scale_with_input(1500, 10),
        runtime=scale_with_input(60, 0.2),
    params:
        settings=select_settings("search_with_network", "balance", "protocol"),
        trees=lambda wildcards: CLASSIFY_CONFIGS[wildcards.analysis].search_trees,
        job_count=count_fit_jobs,
    script:
        "../scripts/classify/try_windows.py"


rule search_resolution:
    """Merge the results of the search jobs, and choose the window length."""
    input:
        scores=list_window_search_paths,
    output:
        resolution="{analysis}/resolution.parquet",
        resolution_csv="{analysis}/resolution.csv",
        preferences="{analysis}/preferences.parquet",
    wildcard_constraints:
        analysis=TRAINING_ANALYSES,
    localrule: True
    resources:
        mem_mb=scale_with_input(1000, 40),
        runtime=scale_with_input(15, 0),
    params:
        settings=select_settings("choose_by", "protocol", *WINDOW_KEYS),
    script:
        "../scripts/classify/search_resolution.py"


rule network_features:
    """Build each window's proximity network and features, for one partition of the recording."""
    input:
        data=require_table("data"),
        plan="{analysis}/plan.parquet",
        training=require_if_training("labels.parquet", "resolution.parquet"),
    output:
        features="{analysis}/features/{part}.parquet",
        examples="{analysis}/examples/{part}.parquet",
        links="{analysis}/links/{part}.parquet",
        recorded="{analysis}/recorded/{part}.parquet",
    wildcard_constraints:
        part=r"\d+",
    resources:
        mem_mb=scale_with_input(1500, 20, limit=2000),
    params:
        settings=select_settings("scales", "saved_model"),
        samples=lambda wildcards: "deepconvlstm" in CLASSIFY_CONFIGS[wildcards.analysis].models,
        predicts_from_samples=lambda w: CLASSIFY_CONFIGS[w.analysis].predictor == "deepconvlstm",
        job_count=count_feature_jobs,
    script:
        "../scripts/classify/network_features.py"


rule export_network:
    """Sum the time that each pair spent together, and write the network as GraphML."""
    input:
        plan="{analysis}/plan.parquet",
        links=require_feature_partitions("links"),
        recorded=require_feature_partitions("recorded"),
    output:
        network="{analysis}/network.parquet",
        graphml="{analysis}/network.graphml",
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=scale_with_input(1000, 40),
        runtime=scale_with_input(15, 0),
    params:
        seed=study.seed,
    script:
        "../scripts/classify/export_network.py"


rule fit_classifier:
    """Fit the predictor to all labels."""
    input:
        plan="{analysis}/plan.parquet",
        resolution=rules.search_resolution.output.resolution,
        examples=require_feature_partitions("examples"),
    output:
        fitted="{analysis}/fits/final.npz",
        importance="{analysis}/importance.parquet",
    wildcard_constraints:
        analysis=TRAINING_ANALYSES,
    priority: 1
    resources:
        mem_mb=scale_with_input(2000, 40),
        runtime=scale_with_input(120, 10),
    params:
        settings=select_settings(*TRAINING_KEYS),
        model=lambda wildcards: CLASSIFY_CONFIGS[wildcards.analysis].predictor,
    script:
        "../scripts/classify/fit_classifier.py"


rule cross_validate:
    """Test one model on one job's subset of the folds."""
    input:
        resolution=rules.search_resolution.output.resolution,
        blocks=rules.describe_labels.output.blocks,
        examples=require_feature_partitions("examples"),
    output:
        fits="{analysis}/fits/{model}_{share}.parquet",
        predictions="{analysis}/predictions/{model}_{share}.parquet",
    wildcard_constraints:
        analysis=TRAINING_ANALYSES,
        model="[a-z]+",
        share=r"\d+",
    resources:
        mem_mb=scale_with_input(2000, 40),
        runtime=scale_with_input(120, 10),
    params:
        settings=select_settings(*TRAINING_KEYS),
        job_count=lambda wildcards: count_fit_jobs(wildcards, wildcards.model),
    script:
        "../scripts/classify/cross_validate.py"


rule evaluate_classifiers:
    """Merge the folds of all models, and save the predictor with its scores."""
    input:
        fits=require_fold_results("fits"),
        predictions=require_fold_results("predictions"),
        fitted=rules.fit_classifier.output.fitted,
        blocks=rules.describe_labels.output.blocks,
        rater_labels=rules.plan_record.output.rater_labels,
    output:
        scores="{analysis}/scores.parquet",
        scores_csv="{analysis}/scores.csv",
        confusion="{analysis}/confusion.parquet",
        behaviours="{analysis}/behaviours.parquet",
        bouts="{analysis}/bout_scores.parquet",
        raters="{analysis}/raters.parquet",
        held_out="{analysis}/held_out.parquet",
        model="{analysis}/model.npz",
    wildcard_constraints:
        analysis=TRAINING_ANALYSES,
    localrule: True
    resources:
        mem_mb=scale_with_input(1000, 40),
        runtime=scale_with_input(15, 0),
    params:
        settings=select_settings("models", "predict_with", *TRAINING_KEYS),
    script:
        "../scripts/classify/evaluate_classifiers.py"


rule predict:
    """Label every window of the record, and merge the windows into bouts."""
    input:
        data=require_table("data"),
        animals=get_animals_path,
        features=require_feature_partitions("features"),
        model=require_if_training("fits/final.npz"),
        training=require_if_training("labels.parquet", "blocks.parquet"),
        fits=require_fold_results("fits", is_predictor_only=True),
        predictions=require_fold_results("predictions", is_predictor_only=True),
    output:
        events="{analysis}/events.parquet",
        budgets="{analysis}/budgets.parquet",
        budgets_csv="{analysis}/budgets.csv",
        review="{analysis}/review.parquet",
        boris="{analysis}/predictions.boris",
    threads: count_data_threads
    resources:
        mem_mb=scale_with_input(1500, 5, limit=4000),
    params:
        settings=select_settings("saved_model"),
        predictor=lambda wildcards: CLASSIFY_CONFIGS[wildcards.analysis].predictor,
    script:
        "../scripts/classify/predict.py"


rule classify_section:
    """Write the report's section on a classification."""
    input:
        data=require_table("data"),
        events=rules.predict.output.events,
        budgets=rules.predict.output.budgets,
        review=rules.predict.output.review,
        network=rules.export_network.output.network,
        plan="{analysis}/plan.parquet",
        model=require_if_training("model.npz"),
        training=require_if_training(
            *(f"{name}.parquet" for name in ("labels", "resolution", "preferences", "blocks")),
            *(f"{name}.parquet" for name in ("scores", "confusion", "behaviours", "held_out")),
            *(f"{name}.parquet" for name in ("importance", "bout_scores", "raters")),
        ),
    output:
        section="{analysis}/section.json",
        figures=directory("{analysis}/figures"),
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=scale_with_input(1500, 40),
        runtime=scale_with_input(15, 0),
    params:
        settings=select_settings(),
    script:
        "../scripts/classify/classify_section.py"
