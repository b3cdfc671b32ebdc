"""The speed of a social analysis: beside a plain script, within whole runs, and at scale.

python benchmarks/social_speed.py [permutations] [studies] [largest]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import yaml
from measure import get_data_directory, print_table, run_command

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles.social_records import CAGES, build_config, clean_rows

from ethomine.analyses.social.inference.scores import score_pairs
from ethomine.analyses.social.sources.reads import iter_layout_groups
from ethomine.analyses.social.sources.recording import SocialRecording
from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.datasets.simulators.society import DAY, simulate_cages

PERMUTATIONS = 1000
PLAIN_STEP = 10
"""The plain script samples places every 10 s, whereas ethomine uses exact times."""


def permute_plainly(places, rng):
    """Return each permutation's largest index. `places` is animals × days × ticks."""
    maxima = []
    for _ in range(PERMUTATIONS):
        rows = np.array([rng.permutation(days).ravel() for days in places])
        graph = nx.from_numpy_array(np.triu((rows[:, None] == rows).mean(axis=2), 1))
        maxima.append(max(weight for *_, weight in graph.edges(data="weight")))
    return maxima


def measure_permutations(directory):
    cleaned = clean_rows(directory, simulate_cages(1), **CAGES)
    [group] = iter_layout_groups(SocialRecording(*cleaned, build_config()))
    stays, count, rng = group.associations.stays, len(group.animals), np.random.default_rng(1)
    ticks = stays.start.min() + np.arange(0, 3 * DAY, PLAIN_STEP)
    places = []
    for animal in range(count):
        own = stays.select_rows(stays.animal == animal)
        own = own.take_rows(own.start.argsort())
        places.append(own.place[own.start.searchsorted(ticks, "right") - 1].reshape(3, -1))
    group.associations.simulate_null(19, rng)  # Loads the compiled kernel.
    jobs = {
        "ethomine": lambda: score_pairs(
            group.associations.simulate_null(PERMUTATIONS, rng)[0], count, 66
        ),
        "numpy and networkx": lambda: permute_plainly(np.array(places, np.int8), rng),
    }
    rows = []
    for name, job in jobs.items():
        start = time.process_time()
        job()
        rows.append({"1,000 permutations": name, "CPU seconds": time.process_time() - start})
    print_table(rows)


def run_study(study, directory):
    """Return the seconds and peak MB of a run on one core."""
    directory.mkdir()
    (path := directory / "study.yaml").write_text(yaml.safe_dump(study))
    options = "--cores=1", f"--out={directory / 'out'}"
    command = [sys.executable, "-m", "ethomine", "run", path, *options]
    return run_command(command, stderr=subprocess.DEVNULL)


def measure_studies(directory):
    names = "ecohab_mice", "mouse_contests", "guinea_baboons"
    studies = {
        name: yaml.safe_load((WORKFLOW_ROOT / f"config/{name}.yaml").read_text()) for name in names
    }
    reads = {
        "kind": "detections",
        "files": str(get_data_directory() / "social/wytham_reads.csv.gz"),
    }
    studies["Wytham reads, with discover"] = {
        "data": {
            "birds": reads | {"columns": {"time": "Time", "date": "_"}, "date_format": "seconds"}
        },
        "analyses": {
            method: {"method": method, "data": "birds"} for method in ("discover", "social")
        },
    }
    rows = []
    for name, study in studies.items():
        others = {
            key: keys for key, keys in study["analyses"].items() if keys["method"] != "social"
        }
        without = run_study(study | {"analyses": others}, directory / f"{name} without")[0]
        seconds = run_study(study, directory / name)[0]
        rows.append(
            {
                "study": name,
                "seconds without": without,
                "with": seconds,
                "added (%)": 100 * (seconds / without - 1),
            }
        )
    print_table(rows)


def measure_largest(directory):
    """Run 10 million simulated reads: 2,000 birds in flocks at 60 feeders, over 30 days."""
    rng = np.random.default_rng(1)
    flock_count, flock_size, reads_per_visit = 250_000, 8, 5
    time = rng.integers(30, size=flock_count) * DAY + rng.uniform(7, 17, flock_count) * 3600
    feeder = rng.integers(60, size=flock_count).repeat(flock_size)
    time = time.repeat(flock_size) + rng.uniform(0, 30, len(feeder))
    animal = (rng.normal(feeder * 2000 / 60, 60) % 2000).astype(int)
    reads = {
        "animal": animal.repeat(reads_per_visit),
        "reader": feeder.repeat(reads_per_visit),
        "seconds": (time[:, None] + np.arange(reads_per_visit)).ravel().round(2),
    }
    pd.DataFrame(reads).to_parquet(directory / "reads.parquet")
    study = {
        "data": {"birds": {"kind": "detections", "files": str(directory / "reads.parquet")}},
        "analyses": {"society": {"method": "social", "data": "birds"}},
    }
    seconds, megabytes = run_study(study, directory / "largest")
    print_table([{"animals": 2000, "reads": "10,000,000", "seconds": seconds, "MB": megabytes}])


PARTS = {
    "permutations": measure_permutations,
    "studies": measure_studies,
    "largest": measure_largest,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            PARTS[part](Path(temporary_directory))
