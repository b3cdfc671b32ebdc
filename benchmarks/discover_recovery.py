"""How well discover recovers planted activities, on seeds that no setting was chosen on.

Run as `python benchmarks/discover_recovery.py`.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measure import print_table

from ethomine.datasets.simulators.colony import ACTIVITIES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from analyses.discover.stage_runner import recover_colony, recover_shop

# Lower seeds were used in development.
SEEDS = range(201, 211)

with tempfile.TemporaryDirectory() as name:
    directory = Path(name)
    trials = {
        "colony (7 activities)": [recover_colony(seed, directory) for seed in SEEDS],
        "colony of 5 workers (at most 7)": [
            recover_colony(seed, directory, workers=5) for seed in SEEDS
        ],
        "shop (6 sectors)": [recover_shop(seed, directory) for seed in SEEDS],
        "colony with one activity": [
            recover_colony(seed, directory, activities=[activity])
            for activity, seed in zip(ACTIVITIES, SEEDS, strict=False)
        ],
    }

rows = []
for simulation, results in trials.items():
    scores = pd.DataFrame(results).astype({"adjusted_rand": float})
    counts = scores["activities"].value_counts().sort_index()
    rows.append(
        {
            "simulation": simulation,
            "activities found": ", ".join(f"{k} in {n} runs" for k, n in counts.items()),
            "mean adjusted Rand": scores["adjusted_rand"].mean(),
            "least": scores["adjusted_rand"].min(),
        }
    )
print_table(rows)
transport = pd.DataFrame(trials["colony (7 activities)"])[
    ["transport_recall", "transport_precision"]
]
print_table([transport.mean().to_dict()])
