"""Run a social analysis from raw tables, and the simulated scenarios that test it."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from ethomine.analyses.social.config import SocialConfig
from ethomine.analyses.social.pipeline import analyse_social_structure
from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.config.dataset import Dataset
from ethomine.datasets.simulators import society
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table

DETECTIONS = {"kind": "detections"}
CAGES = DETECTIONS | {"layout": society.LAYOUT}
SCENARIOS = {
    "cages, 3 days": (society.simulate_cages, CAGES, {}),
    "cages, 1 day": (partial(society.simulate_cages, days=1), CAGES, {}),
    "feeders, single visits": (society.simulate_feeders, DETECTIONS, {}),
    "feeders, flocks": (partial(society.simulate_feeders, flocks=True), DETECTIONS, {}),
    "tracks, 1 hour": (society.simulate_walks, {"kind": "tracks", "unit": "m"}, {}),
    "tracks, 4 days": (
        society.simulate_tracks,
        {"kind": "tracks", "unit": "m"},
        {"proximity": "20 m"},
    ),
    "contacts": (society.simulate_contacts, {"kind": "contacts"}, {}),
    "observed groups": (society.simulate_sightings, DETECTIONS, {}),
}
"""A simulator, the keys of its data set, and the keys of its analysis."""


def clean_rows(directory, rows, **dataset_keys):
    """Clean a data frame, a CSV text or a file, and return the table and its animals."""
    if isinstance(rows, pd.DataFrame):
        rows.to_parquet(path := directory / "rows.parquet")
    elif isinstance(rows, str):
        (path := directory / "rows.csv").write_text(rows)
    else:
        path = rows
    inputs = find_inputs(Dataset.model_validate({"files": str(path)} | dataset_keys), directory)
    outputs = CleaningOutputs.from_directory(directory)
    clean_dataset(inputs, outputs, directory / "stages", threads=1)
    return CleanTable(outputs.clean), read_table(outputs.animals)


def build_config(**keys):
    return SocialConfig(method="social", data="rows", **keys)


def analyse_rows(rows, dataset_keys, seed=1, **keys):
    with tempfile.TemporaryDirectory() as directory:
        cleaned = clean_rows(Path(directory), rows, **dataset_keys)
        return analyse_social_structure(*cleaned, build_config(**keys), seed)


def analyse_scenario(name, seed, planted, **keys):
    simulate, dataset_keys, own_keys = SCENARIOS[name]
    return analyse_rows(simulate(seed, planted=planted), dataset_keys, seed, **own_keys | keys)


def list_significant(results, table):
    rows = results[table]
    return list(map(tuple, rows[rows["p_value"] <= 0.05].iloc[:, 1:3].to_numpy()))
