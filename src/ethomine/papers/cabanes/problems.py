"""Public clustering problems with known labels. Points of class 0 are noise, and are not scored."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

type ClusteringProblems = Mapping[str, tuple[Floats, Indices]]


def read_problems(files: Iterable[Path]) -> ClusteringProblems:
    """Read the points and labels in the `files` of the catalogue's `fcps` or `clustering`."""
    paths, problems = {path.name: path for path in files}, {}
    for name in sorted(name for name in paths if name.endswith(".data.gz")):
        labels = np.loadtxt(paths[name.replace(".data.", ".labels0.")], dtype=np.int64)
        problems[name.removesuffix(".data.gz")] = np.loadtxt(paths[name]), labels
    if path := paths.get("GolfBall.rda"):
        import rdata

        points = np.asarray(rdata.read_rda(path)["GolfBall"]["Data"], np.float64)
        problems["golfball"] = points, np.ones(len(points), np.int64)
    return problems


def score_clusterer(
    fit_predict: Callable[[Floats], Indices], problems: ClusteringProblems
) -> dict[str, float]:
    """Return the adjusted Rand index of `fit_predict` on each problem."""
    return {
        name: adjusted_rand_score(truth[truth > 0], fit_predict(points)[truth > 0])
        for name, (points, truth) in problems.items()
    }
