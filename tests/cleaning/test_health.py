import numpy as np
import pandas as pd
import pytest

from ethomine.cleaning.diagnostics import health
from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.config.dataset import Dataset
from ethomine.storage.clean_table import CleanTable


@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_counts_agree_with_pandas_for_any_batch_size(tmp_path, monkeypatch, batch):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"i": rng.choice(list("abc"), 60), "j": "z", "t": rng.integers(0, 900, 60)})
    rows.to_csv(tmp_path / "a.csv", index=False)
    outputs = CleaningOutputs.from_directory(tmp_path)
    clean_dataset(
        find_inputs(Dataset(kind="contacts", files="a.csv"), tmp_path), outputs, tmp_path / "s"
    )
    table, animals = CleanTable(outputs.clean), pd.read_parquet(outputs.animals)
    monkeypatch.setattr(health, "BATCH_ROWS", batch)
    actual = health.measure_health(table, animals)
    steps = rows.sort_values("t").groupby("i")["t"].diff().dropna()
    assert actual.row_counts.tolist() == [
        np.histogram(times, actual.time_edges)[0].tolist() for _, times in rows.groupby("i")["t"]
    ]
    assert (actual.interval_counts.sum(), actual.interval_seconds.sum()) == (
        (steps > 0).sum(),
        steps.sum(),
    )
    assert actual.longest_gaps["length"].tolist() == steps.nlargest(health.GAP_COUNT).tolist()
    assert health.list_animal_ids(table, animals) == list("abcz")
