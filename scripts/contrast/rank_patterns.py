"""Rank the mined patterns, test them, and locate the distinct ones."""

from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.inference.findings import tabulate_findings
from ethomine.analyses.contrast.inference.occurrences import locate_patterns, write_geojson
from ethomine.analyses.contrast.inference.pipeline import run_study_tests, tabulate_values
from ethomine.analyses.contrast.mining.miners import create_miner
from ethomine.analyses.contrast.mining.ranking import rank_by_delta
from ethomine.analyses.contrast.schemas import (
    OCCURRENCES,
    OMNIBUS,
    PATTERN_VALUES,
    PATTERNS,
    TOP,
    TRANSITIONS,
    PatternTestMetadata,
)
from ethomine.storage.tables import write_csv
from ethomine.workflow.job import run_job

with run_job(snakemake) as job:
    data, config = SymbolDataset(job.input.symbols, job.input.sequences), job.settings
    miner, mined = create_miner(data.corpus, config.skip), data.read_mined(job.input.mined)

    top = rank_by_delta(data.corpus, mined, data.build_search(config))
    TOP.write(job.output.top, top)
    write_csv(job.output.top_csv, top.drop(columns="symbols"))

    candidates, min_support = mined.select_candidates(), mined.limits[0]
    tests = run_study_tests(data, candidates, min_support, config, job.seed, job.threads)
    findings = tabulate_findings(tests, miner, config.top)
    metadata = PatternTestMetadata(comparisons=findings.summaries, limits=mined.limits)
    PATTERNS.write(job.output.patterns, findings.patterns, metadata)
    write_csv(job.output.patterns_csv, findings.patterns.drop(columns="symbols"))
    OMNIBUS.write(job.output.omnibus, findings.omnibus)
    PATTERN_VALUES.write(job.output.pattern_values, tabulate_values(findings, data))
    TRANSITIONS.write(job.output.transitions, findings.transitions)
    write_csv(job.output.transitions_csv, findings.transitions)

    occurrences = locate_patterns(findings.patterns, findings.spans, data)
    OCCURRENCES.write(job.output.occurrences, occurrences)
    write_geojson(job.output.geojson, occurrences, data)
