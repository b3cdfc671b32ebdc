# The report. Each analysis renders its own section in its own rule file.

from ethomine.workflow.run_record import describe_run


rule data_section:
    """Describe the health of a data set."""
    input:
        clean="data/{dataset}/clean.parquet",
        rejected="data/{dataset}/rejected.parquet",
        animals="data/{dataset}/animals.parquet",
    output:
        section="data/{dataset}/section.json",
        figures=directory("data/{dataset}/figures"),
    priority: -1  # Nothing waits for it, so it fills a core that would be idle.
    localrule: IS_SMALL_STUDY
    resources:
        mem_mb=scale_with_input(1500, 10, limit=4000),
    script:
        "../scripts/report/data_section.py"


rule report:
    """Assemble the sections into one page that opens offline."""
    input:
        sections=plan.list_sections().values(),
    output:
        page="report.html",
        record="run.json",
    localrule: True
    resources:
        mem_mb=scale_with_input(1000, 10),
        runtime=scale_with_input(30, 0),
    params:
        run=describe_run(plan),
    script:
        "../scripts/report/report.py"
