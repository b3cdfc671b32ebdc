"""How often contrast reports a finding, with and without a true difference between the groups.

Usage: python contrast_errors.py [--studies N] [--first-seed N] [SCENARIO ...]
"""

import argparse
import time

import numpy as np
import pandas as pd
from contrast_scenarios import NULL_SCENARIOS, POWER_SCENARIOS
from measure import print_table

from ethomine.analyses.contrast.comparison import build_comparisons, split_at_median
from ethomine.analyses.contrast.features.records import BoutRecords
from ethomine.analyses.contrast.inference.pattern_test import InferenceOptions, run_pattern_tests
from ethomine.analyses.contrast.mining.contiguous import ContiguousMiner
from ethomine.analyses.contrast.mining.corpus import Corpus
from ethomine.analyses.contrast.mining.search import SymbolPatternSearch
from ethomine.core.seeds import create_rng

SCENARIOS = NULL_SCENARIOS | POWER_SCENARIOS
PERMUTATIONS, ALPHA = 199, 0.05
FIRST_SEED = 100_000
"""The method was developed on seeds below this."""


def build_study_comparisons(study):
    animal = np.arange(len(study.groups)).repeat(list(map(len, study.recordings)))
    units, strata, mass, dose = (
        None if values is None else values[animal]
        for values in (study.subjects, study.batches, study.mass, study.dose)
    )
    groups = study.groups[animal] if dose is None else split_at_median(pd.Series(dose), "dose")
    covariates = None if mass is None else pd.DataFrame({"mass": mass})
    units = animal if units is None else units
    return build_comparisons(groups, units, strata, values=dose, covariates=covariates)


def run_study(study, comparisons, seed):
    """Return the test of `study`, by the steps that `contrast_patterns` and the workflow take."""
    recordings = [recording for own in study.recordings for recording in own]
    corpus = Corpus.from_sequences([recording.symbols for recording in recordings])
    durations = np.concatenate([recording.durations for recording in recordings])
    records = BoutRecords.from_corpus(corpus, (durations.cumsum() - durations, durations.cumsum()))
    groups = np.array(comparisons[0].group_names, object)[comparisons[0].sequence_group]
    search = SymbolPatternSearch.from_options(groups, [], None, None, top=1, skip=0)
    mined = ContiguousMiner(corpus).mine_patterns(search)
    options = InferenceOptions(PERMUTATIONS, ALPHA, seed)
    return next(
        run_pattern_tests(records, mined.select_candidates(), mined.limits[0], comparisons, options)
    )


def measure_scenario(name, seeds):
    outcomes, comparisons, start = [], None, time.process_time()
    for seed in seeds:
        study = SCENARIOS[name](create_rng(seed, name))
        if comparisons is None or study.mass is not None:
            comparisons = build_study_comparisons(study)
        result = run_study(study, comparisons, seed).result
        is_significant = result.p_value <= ALPHA
        assert (is_significant == ((result.low > 0) | (result.high < 0))).all(), (name, seed)
        outcomes.append((is_significant.any(), result.omnibus_p_value <= ALPHA))
    finding, omnibus = 100 * np.mean(outcomes, axis=0)
    either = 100 * np.any(outcomes, axis=1).mean()
    seconds = round(time.process_time() - start)
    return {
        "scenario": name,
        "finding (%)": finding,
        "omnibus (%)": omnibus,
        "either (%)": either,
        "CPU s": seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", choices=list(SCENARIOS))
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.studies)
    print_table([measure_scenario(name, seeds) for name in arguments.scenarios or SCENARIOS])
