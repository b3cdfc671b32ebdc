"""Simulated studies for the benchmark of the whole product: typical ones, and worst cases.

Each `build_` function returns the raw tables by file name, the study's `data`, and its analysis.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import yaml

from ethomine.datasets.simulators import colony, dogs, seabirds, symbols, troop

START = pd.Timestamp("2024-06-01")
SIZES = {"small": 0.1, "usual": 1, "10 × usual": 10}


def build_contrast_workload(seed, scale):
    tables = seabirds.simulate(seed, birds=round(100 * scale), trips=6)
    data = {"birds": {"kind": "tracks", "files": "gps.csv", "animals": "birds.csv"}}
    return tables, data, {"method": "contrast", "compare": "sex", "trips": {"radius": "3 km"}}


def build_classify_workload(seed, scale):
    days = max(1, round(4 * scale))
    hours = 6 * 4 * scale / days
    tables = troop.simulate(seed, days=days, labelled_days=min(days, 2), hours=hours)
    data = {
        "troop": {"kind": "tracks", "files": "fixes.csv"},
        "seen": {"kind": "events", "files": "focal.csv"},
    }
    return tables, data, {"method": "classify", "labels": "seen"}


def build_discover_workload(seed, scale):
    first_name, reads = next(iter(colony.simulate(seed, workers=round(100 * scale)).items()))
    data = {"ants": {"kind": "detections", "files": f"{first_name}.csv", "layout": colony.LAYOUT}}
    return {first_name: reads}, data, {"method": "discover", "window": "10 min", "step": "10 s"}


def build_interactions_workload(seed, scale):
    first_name, events = next(iter(dogs.simulate(seed, dogs=round(40 * scale)).items()))
    data = {"dogs": {"kind": "events", "files": f"{first_name}.csv", "unobserved": "out of sight"}}
    return {first_name: events}, data, {"method": "interactions", "gap": "3 s"}


def simulate_walks(seed, animals, fixes, spread=100.0):
    """Return random walks with a fix a second, whose pace changes every minute."""
    rng = np.random.default_rng(seed)
    pace = rng.choice([0.02, 0.5], (animals, fixes // 60 + 1)).repeat(60, axis=1)[:, :fixes]
    displacements = rng.normal(size=(2, animals, fixes)) * pace
    x, y = (displacements.cumsum(axis=2) + rng.uniform(0, spread, (2, animals, 1))).round(2)
    animal = np.arange(animals).repeat(fixes)
    return pd.DataFrame(
        {
            "animal": pd.Categorical.from_codes(animal, [f"a{n}" for n in range(animals)]),
            "sex": pd.Categorical.from_codes(animal % 2, ["female", "male"]),
            "time": np.tile(pd.date_range(START, periods=fixes, freq="s", unit="s"), animals),
            "x": x.ravel(),
            "y": y.ravel(),
            "pace": pd.Categorical.from_codes((pace.ravel() > 0.1).astype(int), ["rest", "move"]),
        }
    )


def declare_tracks(files="gps.csv", **options):
    return {"walks": {"kind": "tracks", "files": files, "unit": "m", **options}}


BY_SEX = {"method": "contrast", "compare": "sex"}


def build_many_animals(seed):
    return {"gps": simulate_walks(seed, 5000, 300)}, declare_tracks(), BY_SEX


def build_many_unlabelled_animals(seed):
    return {"gps": simulate_walks(seed, 2000, 900)}, declare_tracks(), {"method": "discover"}


def build_many_files(seed):
    fixes = simulate_walks(seed, 5000, 60)
    tables = {f"gps/{name}": rows for name, rows in fixes.groupby("animal", observed=True)}
    return tables, declare_tracks("gps/*.csv"), BY_SEX


def build_long_track(seed):
    return {"gps": simulate_walks(seed, 1, 10_000_000)}, declare_tracks(), {"method": "discover"}


def build_dense_flock(seed):
    analysis = {"method": "classify", "labels": {"column": "pace"}, "proximity": "5 m"}
    return {"gps": simulate_walks(seed, 200, 1800, spread=5)}, declare_tracks(), analysis


def declare_sequences(sequences):
    data = {"trips": {"kind": "sequences", "files": "sequences.csv"}}
    return {"sequences": sequences}, data, {"method": "contrast", "compare": "group"}


def build_large_alphabet(seed):
    table = symbols.simulate(seed, (200, 200))["sequences"]
    draws = np.random.default_rng(seed).zipf(1.2, (len(table), 2500)) % 20_000
    table["symbols"] = [" ".join(f"s{n}" for n in row) for row in draws]
    return declare_sequences(table)


def build_long_symbol_run(seed):
    table = symbols.simulate(seed, (20, 20))["sequences"]
    return declare_sequences(table.assign(symbols=table["symbols"] + " rest" * 100_000))


BY_ANALYSIS = {
    "contrast": build_contrast_workload,
    "classify": build_classify_workload,
    "discover": build_discover_workload,
    "interactions": build_interactions_workload,
}
WORST_CASES = {
    "contrast, 5,000 animals": build_many_animals,
    "discover, 2,000 animals": build_many_unlabelled_animals,
    "contrast, 5,000 tiny files": build_many_files,
    "discover, one very long track": build_long_track,
    "classify, a flock of 200 within metres": build_dense_flock,
    "contrast, 20,000 different symbols": build_large_alphabet,
    "contrast, one symbol 100,000 times in a row": build_long_symbol_run,
}


def write_workload(directory: Path, tables, data, analysis) -> tuple[Path, int]:
    """Write a workload's files. Return its study file, and the rows of its first data set."""
    for name, rows in tables.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(
            pa.Table.from_pandas(rows, preserve_index=False), directory / f"{name}.csv", options
        )
    first_name = next(iter(data))
    study = {"data": data, "analyses": {"question": analysis | {"data": first_name}}}
    (directory / "study.yaml").write_text(yaml.safe_dump(study))
    names = [name for name in tables if Path(f"{name}.csv").match(data[first_name]["files"])]
    return directory / "study.yaml", sum(len(tables[name]) for name in names)
