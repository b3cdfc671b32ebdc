import pytest
import yaml

from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.discretisation.pipeline import discretise_table
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CLEAN_TABLE, CleanTable


@pytest.fixture
def discretise_rows(tmp_path):
    """Return a function that discretises clean rows, with `keys` written as in a study."""

    def resolve_paths(names):
        return [tmp_path / name for name in ([names] if isinstance(names, str) else names)]

    def run_discretisation(rows, keys="", *, same_as=None, **metadata):
        rows, path = rows.assign(session=rows.get("session", "")), tmp_path / "clean.parquet"
        order = [name for name in ("session", "animal", "time") if name in rows]
        CLEAN_TABLE.write(path, rows.sort_values(order), CleanMetadata(**metadata))
        times = rows.assign(time=rows.get("time", 0.0)).groupby(["session", "animal"])["time"]
        animals = times.agg(start="min", end="max").reset_index()
        animals["same_as"] = animals.animal.map(same_as or {}).astype("str")
        options = yaml.load("{" + keys + "}", yaml.BaseLoader)
        config = Contrast(**{"method": "contrast", "data": "x", "compare": "sex"} | options)
        data = SymbolDataset(tmp_path / "symbols.parquet", tmp_path / "sequences.parquet")
        discretise_table(CleanTable(path), animals, resolve_paths, config, data)
        return data, config

    return run_discretisation
