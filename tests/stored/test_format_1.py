"""Results and models in format 1 open whole and predict the same. Never regenerate `format_1`.

Commit 3f1b90f wrote it from the simulated data in `raw`:

- `results` holds the tables and `run.json` from `fit.yaml`.
- `models` holds the models from that run. DeepConvLSTM's weights were then rounded, for size.
- `expected` holds the events from `predict.yaml`, which applies those models.
"""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import ethomine
from ethomine.storage.tables import list_parts, read_header, read_table

FIXTURE_DIRECTORY = Path(__file__).with_name("format_1")
RESULTS_DIRECTORY = FIXTURE_DIRECTORY / "results"
MODEL_NAMES = ["majority", "xgboost", "crf", "ast", "deepconvlstm", "sectors", "flight"]


def test_every_table_opens_with_all_its_rows_and_columns():
    results = ethomine.open_results(RESULTS_DIRECTORY)
    paths = [*RESULTS_DIRECTORY.glob("*/*.parquet"), *RESULTS_DIRECTORY.glob("data/*/*.parquet")]
    assert len(paths) > 100
    for path in paths:
        parts = [pq.ParquetFile(part) for part in list_parts(path)]
        table = results[path.parent.name][path.stem]
        assert len(table) == sum(part.metadata.num_rows for part in parts), path
        assert set(table) >= set(parts[0].schema_arrow.names), path
        assert read_header(path)["seed"] == results.record["seed"]


def test_tables_keep_their_values_and_types():
    results = ethomine.open_results(RESULTS_DIRECTORY)
    assert set(results["sexes"]["patterns"].group) == {"female", "male"}
    assert str(results["birds"]["clean"].time.dt.tz) == "UTC"
    assert results["xgboost"]["scores"].accuracy.between(0, 1).all()
    assert results["training"]["responses"].act.str.contains("sit").any()
    assert set(results["sectors"]["events"].behaviour) == {"A1", "A2", "A3", "A4", "A5"}


def test_saved_models_predict_the_same_events(tmp_path, cli, subtests):
    pytest.importorskip("jax")
    shutil.copytree(FIXTURE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    targets = [f"{name}/events.parquet" for name in MODEL_NAMES]
    cli("run", "predict.yaml", "--out", "predicted", "--cores", "2", *targets, cwd=tmp_path)
    for name in MODEL_NAMES:
        with subtests.test(name):
            actual = read_table(tmp_path / "predicted" / name / "events.parquet")
            expected = read_table(FIXTURE_DIRECTORY / "expected" / f"{name}.parquet")
            pd.testing.assert_frame_equal(actual[expected.columns], expected, atol=1e-3, rtol=0)
