import pandas as pd
import pytest

from ethomine import EthomineError
from ethomine.analyses.contrast import validation
from ethomine.analyses.contrast.config import Contrast
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CLEAN_TABLE, CleanTable


@pytest.mark.parametrize("max_rows", [0, 100])
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reference": "control"}, "'control' is no group"),
        ({"within": "year"}, "confounded"),
        ({"trips": {"radius": "1 km"}}, "does not apply"),
    ],
)
def test_the_errors_of_a_run_are_raised(tmp_path, monkeypatch, max_rows, keys, message):
    monkeypatch.setattr(validation, "MAX_DISCRETISED_ROWS", max_rows)
    rows = pd.DataFrame({"animal": list("abcd"), "sex": list("ffmm"), "year": [1, 1, 2, 2]})
    rows = rows.assign(session="", time=0.0, behaviour="rest")
    CLEAN_TABLE.write(tmp_path / "clean", rows, CleanMetadata(kind="events"))
    arguments = {"data": CleanTable(tmp_path / "clean")}, rows.assign(start=0.0, end=0.0), list
    base = {"method": "contrast", "data": "x", "compare": "sex"}
    validation.validate_inputs(Contrast(**base), *arguments)
    with pytest.raises(EthomineError, match=message):
        validation.validate_inputs(Contrast(**base | keys), *arguments)
