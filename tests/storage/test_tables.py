import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from ethomine import EthomineError, __version__
from ethomine.core.metadata import Metadata
from ethomine.storage import header
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.models import load_model, save_model
from ethomine.storage.tables import FLOAT, TEXT, TableSchema, read_header, read_table, write_csv


class CutMetadata(Metadata):
    cut_points: list[int] = Field(default=[], alias="cuts")


SCHEMA = TableSchema({"session": TEXT, "animal": TEXT, "time": FLOAT}, CutMetadata)


def test_a_metadata_field_must_state_its_stored_name():
    with pytest.raises(TypeError, match="stored name"):

        class UnnamedMetadata(Metadata):
            count: int


def test_a_table_says_how_it_was_made(tmp_path):
    with header.record_provenance({"step": "1 min"}, 7):
        SCHEMA.write(tmp_path / "t.parquet", pd.DataFrame(), CutMetadata(cut_points=[0, 1]))
    assert read_header(tmp_path / "t.parquet") == {
        "format_version": 1,
        "package_version": __version__,
        "parameters": {"step": "1 min"},
        "seed": 7,
        "notes": {"cuts": [0, 1]},
    }
    assert list(pd.read_parquet(tmp_path / "t.parquet")) == list(SCHEMA.columns)
    assert SCHEMA.read_metadata(tmp_path / "t.parquet").cut_points == [0, 1]


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(header, "FORMAT_VERSION", 99)
        SCHEMA.write(tmp_path / "t.parquet", pd.DataFrame())
    with pytest.raises(EthomineError, match="Upgrade ethomine"):
        read_table(tmp_path / "t.parquet")


def test_text_is_never_a_formula_in_a_csv(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"=a": ["=1+1", "@x", "ok"], "n": [-1, 0, 1]}))
    assert (tmp_path / "t.csv").read_text("utf-8-sig").split() == [
        "'=a,n",
        "'=1+1,-1",
        "'@x,0",
        "ok,1",
    ]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.integers(1, 12), st.integers(1, 20))
def test_chunks_hold_whole_animals_whatever_the_parts(tmp_path_factory, sizes, rows, part):
    directory = tmp_path_factory.mktemp("clean")
    animals = np.repeat(list("abcdefgh")[: len(sizes)], sizes)
    all_rows = pd.DataFrame(
        {"session": "", "animal": animals, "time": np.arange(len(animals)) * 1.0}
    )
    for first in range(0, len(all_rows), part):
        SCHEMA.write(directory / f"{first:03}.parquet", all_rows[first : first + part])
    table = CleanTable(directory)
    chunks = [chunk.to_pandas() for chunk in table.iter_chunks(rows=rows)]
    pd.testing.assert_frame_equal(pd.concat(chunks, ignore_index=True), all_rows)
    assert sum(chunk.animal.nunique() for chunk in chunks) == len(sizes)
    assert [len(series) for series in table.iter_series()] == sizes
    expected = all_rows.query("animal == 'b' and 2 <= time < 9").time.tolist()
    assert table.read(animals=["b"], start=2, end=9).time.tolist() == expected


def test_a_model_round_trips_and_other_files_are_refused(tmp_path):
    save_model(tmp_path / "m.npz", "discover", CutMetadata(cut_points=[2]), {"w": np.eye(2)})
    metadata, arrays = load_model(tmp_path / "m.npz", "discover", CutMetadata)
    assert (metadata.cut_points, arrays["w"].tolist()) == ([2], [[1, 0], [0, 1]])
    with pytest.raises(EthomineError, match="model of discover"):
        load_model(tmp_path / "m.npz", "classify", CutMetadata)
    pd.Series([1]).to_pickle(tmp_path / "m.npz")
    with pytest.raises(EthomineError, match="not a model"):
        load_model(tmp_path / "m.npz", "discover", CutMetadata)
