"""How well the states of tracks match published labels, and the memory for one very long track.

Run as `python benchmarks/discover_states.py`, or with `--long` for the track of 20 million fixes.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from measure import get_data_directory, print_table, run_command

from ethomine.analyses.discover.schemas import AGREEMENT
from ethomine.storage.tables import read_table

DATA_SETS = ["mouse_interaction", "freezing", "rodent_pairs", "terns", "cows"]
LONG_FIX_COUNT = 20_000_000


def run_study(directory, study, *targets):
    path = directory / "study.yaml"
    path.write_text(yaml.safe_dump(study))
    return run_command([sys.executable, "-m", "ethomine", "run", path, "--cores=1", "--", *targets])


def write_labels(source, path):
    """Write the labels of the data set in `source` as events. Return the number of behaviours."""
    if rater := json.loads((source / "benchmark.json").read_text()).get("rater"):
        rows = pd.read_csv(source / "labels.csv")
        events = rows[rows["rater"] == rater].drop(columns="rater")
    else:
        rows = pd.read_csv(source / "tracks.csv.gz", parse_dates=["time"], date_format="ISO8601")
        steps = rows.groupby("animal")["time"].diff()
        is_first = (rows["behaviour"] != rows["behaviour"].shift()) | ~(steps < 10 * steps.median())
        events = rows.groupby(is_first.cumsum()).agg(
            animal=("animal", "first"),
            behaviour=("behaviour", "first"),
            time=("time", "first"),
            end=("time", "last"),
        )
        events["end"] += steps.median()
    events.to_csv(path, index=False)
    return events["behaviour"].nunique()


def score_data_set(name, directory):
    source = get_data_directory() / "labelled" / name
    tracks = next(iter(yaml.safe_load((source / "study.yaml").read_text())["data"].values()))
    if not tracks["files"].startswith("catalogue:"):
        tracks["files"] = str(source / tracks["files"])
    count = write_labels(source, directory / "labels.csv")
    analysis = {"method": "discover", "data": "tracks", "labels": "scored", "resamples": 0}
    analyses = {"default": analysis, "counted": analysis | {"activities": count}}
    data = {"tracks": tracks, "scored": {"kind": "events", "files": "labels.csv"}}
    paths = {key: f"{key}/agreement.parquet" for key in analyses}
    run_study(directory, {"data": data, "analyses": analyses}, *paths.values())
    results = directory / "results"
    found = len(read_table(results / "default/activities.parquet")) - 1
    scores = {
        key: AGREEMENT.read_metadata(results / path).adjusted_rand for key, path in paths.items()
    }
    return {"data": name, "behaviours": count, "found": found} | scores


def measure_long_track(directory):
    rng = np.random.default_rng(1)
    speeds = np.repeat(rng.choice([0.2, 4], LONG_FIX_COUNT // 200), 200)
    x, y = (speeds * rng.normal(size=(2, LONG_FIX_COUNT))).cumsum(axis=1)
    fixes = pd.DataFrame({"animal": "a", "time": np.arange(float(len(x))), "x": x, "y": y})
    fixes.to_parquet(directory / "track.parquet")
    data = {"track": {"kind": "tracks", "files": "track.parquet"}}
    study = {"data": data, "analyses": {"states": {"method": "discover", "data": "track"}}}
    run_study(directory, study, "data/track/clean.parquet")
    seconds, peak = run_study(directory, study, "states/section.json")
    print_table([{"fixes": f"{len(x):,}", "seconds after cleaning": seconds, "peak MB": peak}])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        if "--long" in sys.argv:
            measure_long_track(Path(root))
        else:
            rows = pd.DataFrame(
                score_data_set(name, Path(tempfile.mkdtemp(dir=root))) for name in DATA_SETS
            )
            print_table([*rows.to_dict("records"), rows[["default", "counted"]].mean().to_dict()])
