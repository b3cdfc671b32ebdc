"""Map training beside MiniSom and XPySom, and how the whole of discover scales.

Run as `python benchmarks/discover_speed.py`. It needs the package `xpysom`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from measure import measure_best_time, print_table, run_command
from minisom import MiniSom
from threadpoolctl import threadpool_limits
from xpysom import XPySom

from ethomine.analyses.discover.som.distances import find_nearest
from ethomine.analyses.discover.som.training import initialise_grid, train_map
from ethomine.datasets.simulators import colony

POINT_COUNT, FEATURE_COUNT, PROTOTYPE_COUNT = 14_400, 38, 600
# Animals and hours: two colonies of 100,000 reads, and three shapes of a million.
COLONIES = [(10, 35), (100, 3.5), (100, 35), (1000, 3.5), (1, 3500)]


def time_trainers():
    """Time each trainer on one thread, from the same initial grid; each peer with two settings."""
    rng = np.random.default_rng(1)
    centres = rng.dirichlet(np.full(FEATURE_COUNT, 0.2), 8)
    mixtures = rng.dirichlet(np.full(8, 0.2), POINT_COUNT) @ centres
    points = np.sqrt(rng.poisson(200 * mixtures) / 200)
    initial_grid = initialise_grid(points, PROTOTYPE_COUNT)
    rows, columns, _ = initial_grid.shape

    def train_minisom(sigma):
        som = MiniSom(rows, columns, FEATURE_COUNT, sigma=sigma, random_seed=1)
        som.get_weights()[:] = initial_grid
        som.train(points, max(POINT_COUNT, 50 * rows * columns), random_order=True)
        return som.get_weights()

    def train_xpysom(final_sigma):
        som = XPySom(rows, columns, FEATURE_COUNT, sigmaN=final_sigma, random_seed=1, xp=np)
        som._weights = initial_grid.copy()
        som.train(points, 10)
        return np.asarray(som.get_weights())

    trainers = {
        "ethomine, batch": lambda: train_map(points, size=PROTOTYPE_COUNT),
        "XPySom, 10 epochs": lambda: train_xpysom(1),
        "XPySom, to radius 0.5": lambda: train_xpysom(0.5),
        "MiniSom, radius 1": lambda: train_minisom(1),
        "MiniSom, radius 3": lambda: train_minisom(3),
    }
    results = []
    for name, train in trainers.items():
        grids = []
        with threadpool_limits(1):
            repeats = 1 if name.startswith("Mini") else 3
            seconds = measure_best_time(
                lambda train=train, grids=grids: grids.append(train()), repeats
            )
        error = find_nearest(points, grids[0].reshape(-1, FEATURE_COUNT))[1].mean()
        ratio = seconds / results[0]["seconds"] if results else 1
        results.append(
            {"trainer": name, "seconds": seconds, "times ours": ratio, "quantisation error": error}
        )
    print_table(results)


def time_colonies():
    """Time `ethomine run`, from the raw file to the report, on simulated colonies. One core."""
    results = []
    for workers, hours in COLONIES:
        with tempfile.TemporaryDirectory() as name:
            directory, reads = Path(name), colony.simulate(1, workers=workers, hours=hours)["reads"]
            reads.to_csv(directory / "reads.csv", index=False)
            ants = {"kind": "detections", "files": "reads.csv", "layout": colony.LAYOUT}
            tasks = {"method": "discover", "data": "ants", "window": "10 min", "step": "10 s"}
            study = directory / "study.yaml"
            study.write_text(yaml.safe_dump({"data": {"ants": ants}, "analyses": {"tasks": tasks}}))
            seconds, peak = run_command(
                [sys.executable, "-m", "ethomine", "run", study, "--cores", "1"]
            )
        size = {"animals": workers, "hours": hours, "reads": f"{len(reads):,}"}
        results.append({**size, "seconds": seconds, "peak MB": peak})
    print_table(results)


if __name__ == "__main__":
    time_trainers()
    time_colonies()
