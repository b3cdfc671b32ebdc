import numpy as np
import pandas as pd
import pytest

from ethomine import EthomineError
from ethomine.analyses.contrast.comparison import build_sequence_comparisons
from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.discretisation.attributes import AttributedTable
from ethomine.analyses.contrast.discretisation.pipeline import discretise_table
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CLEAN_TABLE
from ethomine.workflow.study import load_study

INDIVIDUALS = pd.DataFrame(
    {"session": "contests", "animal": list("abcdef"), "group_id": list("111222"), "elo": np.nan}
).assign(davids_score=[-1.0, 0, 1, 2, -2, 0])


def discretise_with_attributes(directory, compare):
    rows = pd.DataFrame({"session": "day", "animal": list("abcdefg"), "time": 0.0})
    CLEAN_TABLE.write(directory / "clean", rows.assign(behaviour="x"), CleanMetadata(kind="events"))
    config = Contrast(method="contrast", data="x", attributes="society", compare=compare)
    table = AttributedTable(directory / "clean", INDIVIDUALS, config)
    data = SymbolDataset(directory / "symbols", directory / "sequences")
    discretise_table(table, rows.assign(start=0.0, end=0.0), list, config, data)
    return data


def test_an_attribute_is_a_trend_inside_each_social_group(tmp_path):
    data = discretise_with_attributes(tmp_path, "davids_score")
    assert data.sequences.predictor.tolist() == INDIVIDUALS.davids_score.tolist()
    assert data.all_sequences.reason.dropna().tolist() == ["davids_score is unknown"]
    (comparison,) = build_sequence_comparisons(data.sequences, None)
    assert comparison.design.block.tolist() == [0, 0, 0, 1, 1, 1]


def test_an_attribute_without_values_is_refused(tmp_path):
    with pytest.raises(EthomineError, match="has values of group_id, davids_score"):
        discretise_with_attributes(tmp_path, "elo")


def test_attributes_must_name_an_analysis_that_writes_them(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "data: {x: {kind: events, files: x.csv}}\n"
        "analyses: {c: {method: contrast, data: x, attributes: x, compare: rank}}"
    )
    with pytest.raises(EthomineError, match="no analysis with results for each animal"):
        load_study(tmp_path / "study.yaml")
