"""The false-positive rate and the power of a social analysis, on simulated animals.

python benchmarks/social_errors.py [STUDIES [FIRST_SEED [SCENARIO...]]]
"""

import sys
from pathlib import Path

import numpy as np
from measure import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles.social_records import SCENARIOS, analyse_scenario, list_significant

from ethomine.datasets.simulators.society import FOLLOWER, LEADER

PAIR_TABLES = ("associations", "following")
PERMUTATIONS, PLANTED_SHARES = 199, (0.8, 0.4)


def measure_scenario(name, seeds):
    """Analyse independent animals for each of `seeds`, and planted ones for every third."""

    def list_findings(seed, planted):
        results = analyse_scenario(name, seed, planted, permutations=PERMUTATIONS)
        return {
            table: list_significant(results, table) for table in PAIR_TABLES if len(results[table])
        }

    is_false = [any(list_findings(seed, 0).values()) for seed in seeds]
    row = {"scenario": name, "any false pair or follower (%)": 100 * np.mean(is_false)}
    for planted in PLANTED_SHARES:
        findings = [list_findings(seed, planted) for seed in seeds[::3]]
        for table in findings[0]:
            is_found = [(LEADER, FOLLOWER) in each[table] for each in findings]
            row[f"{table} found at {planted:.0%} (%)"] = 100 * np.mean(is_found)
    return row


if __name__ == "__main__":
    study_count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    first_seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    seeds = range(first_seed, first_seed + study_count)
    print_table([measure_scenario(name, seeds) for name in sys.argv[3:] or SCENARIOS])
