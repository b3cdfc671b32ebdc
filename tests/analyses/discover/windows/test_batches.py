"""Results do not depend on how the work is partitioned among jobs or threads."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from analyses.discover.stage_runner import write_clean_table

from ethomine.analyses.discover.som.mixtures import GaussianMixtures, compute_dissimilarities
from ethomine.analyses.discover.windows.batches import SeriesBatch, write_survey
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.localization.config import LocalizationConfig
from ethomine.storage import tables


def assert_same_tables(expected, actual):
    names = [path.stem for path in expected.directory.glob("*.parquet")]
    assert {"stays", "hierarchy", "windows", "events"} < set(names)
    for name in names:
        pd.testing.assert_frame_equal(expected[name], actual[name], check_exact=True, obj=name)


def test_a_colony_gives_the_same_tables_in_batches(colony_outputs, run_colony, ants):
    repeated = run_colony(ants["reads"], labels=ants["activities"], resamples=3, batch_count=4)
    assert_same_tables(colony_outputs, repeated)


def test_batches_may_be_empty_or_contain_only_excluded_animals(run_discover):
    rng = np.random.default_rng(0)
    fixes = pd.concat(
        pd.DataFrame(rng.normal(size=(size, 2)).cumsum(axis=0), columns=["x", "y"]).assign(
            session=session, animal=animal, time=np.arange(float(size))
        )
        for session, animal, size in [("1", "a", 3), ("1", "b", 900), ("2", "a", 40), ("2", "b", 2)]
    )
    assert_same_tables(run_discover(fixes), run_discover(fixes, batch_count=16))


@pytest.mark.parametrize("batch_count", [1, 3, 50])
def test_batches_contain_every_row_once_and_split_no_animal(tmp_path, monkeypatch, batch_count):
    monkeypatch.setattr(tables, "ROW_GROUP_SIZE", 7)
    animals = np.repeat(list("abcdefgh"), [1, 30, 2, 7, 7, 12, 1, 4])
    rows = pd.DataFrame({"animal": animals, "time": np.arange(64.0), "x": 0.0, "y": 0.0})
    table, survey = write_clean_table(rows, tmp_path / "clean.parquet"), tmp_path / "survey.parquet"
    write_survey(
        table,
        WindowingConfig(
            kind="tracks", window=10, step=1, localization=LocalizationConfig(absent_after=5)
        ),
        survey,
    )
    chunks = [
        chunk
        for index in range(batch_count)
        for chunk in SeriesBatch(table.path, survey, index, batch_count).iter_chunks(
            ["time"], rows=10
        )
    ]
    assert pa.concat_tables(chunks)["time"].to_pylist() == rows["time"].tolist()
    assert sum(len(chunk["animal"].unique()) for chunk in chunks) == 8


def test_dissimilarities_do_not_depend_on_tasks_or_threads(monkeypatch):
    rng = np.random.default_rng(0)
    centres, widths = rng.normal(size=(60, 4)), rng.uniform(0.5, 1, 60)
    counts = rng.integers(1, 9, 60)
    mixtures = GaussianMixtures(np.arange(60) // 3, centres, widths, np.full(60, 1 / 3), counts)
    monkeypatch.setattr("ethomine.analyses.discover.som.mixtures.KERNELS_PER_TASK", 10)
    landmarks = np.array([2, 11, 19])
    serial, parallel = (
        compute_dissimilarities(mixtures, mixtures.select_mixtures(landmarks), n) for n in (1, 2)
    )
    assert np.array_equal(serial, parallel)
    assert serial == pytest.approx(compute_dissimilarities(mixtures)[:, landmarks], abs=1e-9)
