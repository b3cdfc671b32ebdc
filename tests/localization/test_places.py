import numpy as np
import pandas as pd
import pytest

from ethomine.core.errors import EthomineError
from ethomine.core.times import to_seconds
from ethomine.datasets.simulators import colony
from ethomine.localization.config import LocalizationConfig, MovementModel
from ethomine.localization.stays import StayExtractor, fit_localization, iter_stays
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CLEAN_TABLE, CleanTable

LAYOUT_SIDES = {"1": ["a", "ab"], "2": ["ab", "b"], "3": ["b", "bc"], "4": ["bc", "c"]}
# In the order a, ab, b, bc, c: rooms hold an animal for about 100 s, and tunnels for 2 s.
MODEL = MovementModel(log_stay_median=np.log([100, 2, 100, 2, 100]), log_stay_scale=[1.0] * 5)


def extract_stays(reads, recorded=((0, 1000),), **options):
    config = LocalizationConfig(
        absent_after=5000,
        longest_read_gap=900,
        layout=LAYOUT_SIDES,
        movement_model=MODEL,
        **options,
    )
    rows = pd.DataFrame({"time": [*map(float, reads)], "reader": [*map(str, reads.values())]})
    return StayExtractor(config).extract_stays(rows, np.array(recorded, float))


def test_a_skipped_antenna_gives_the_likeliest_path():
    stays = extract_stays({100: 1, 400: 3, 603: 4})
    assert stays["place"].tolist() == ["a", "ab", "b", "bc", "c"]
    assert stays["end"][1] - stays["start"][1] < 10


def test_a_quick_return_is_a_look_into_the_tunnel():
    assert extract_stays({100: 1, 103: 1, 300: 1, 303: 2})["place"].tolist() == [
        "a",
        "ab",
        "a",
        "ab",
        "b",
    ]


def test_repeated_scans_are_one_passage():
    assert extract_stays({100: 1, 100.3: 1, 100.6: 1, 103: 2})["place"].tolist() == ["a", "ab", "b"]


def test_a_gap_in_the_recording_is_no_stay():
    stays = extract_stays({100: 1, 103: 2, 800: 4, 803: 3}, recorded=[(0, 300), (700, 1000)])
    assert stays["place"].tolist() == ["a", "ab", "b", "c", "bc", "b"]
    spans = stays.groupby("stretch").agg({"start": "min", "end": "max"})
    assert spans.values.tolist() == [[0, 300], [700, 1000]]


def test_an_animal_that_has_left_is_absent():
    assert extract_stays({100: 1, 103: 2}, recorded=[(0, 9000)])["end"].max() == 103
    stays = extract_stays({100: 1, 103: 2, 8000: 2, 8003: 1}, recorded=[(0, 8100)])
    assert (stays["end"] - stays["start"]).sum() == 203


def test_places_outside_are_absence():
    stays = extract_stays({100: 2, 103: 1, 300: 1, 303: 2}, outside=["a"])
    assert stays[["place", "stretch"]].values.tolist() == [["b", 0], ["ab", 0], ["ab", 1], ["b", 1]]


@pytest.mark.parametrize(
    ("sides", "message"),
    [({"9": ["a", "b"]}, "where these readers are: 1"), ({"1": ["in", "out"]}, "direction")],
)
def test_an_unusable_layout_is_rejected(sides, message):
    with pytest.raises(EthomineError, match=message):
        fit_localization(LocalizationConfig(absent_after=60, layout=sides), [], ["1"])


def test_interleaved_ants_are_located_despite_missed_reads(tmp_path):
    ants = colony.simulate(3, workers=8)
    rows = ants["reads"].assign(session="").astype({"animal": str, "reader": str})
    path, metadata = tmp_path / "reads.parquet", CleanMetadata(layout=colony.LAYOUT)
    CLEAN_TABLE.write(path, rows.sort_values(["animal", "time"]), metadata)
    table = CleanTable(path)
    times = to_seconds(pd.Series([colony.START]))[0] + np.arange(60, 14_000, 5)
    is_correct = []
    for reads, stays in iter_stays(table):
        truth = ants["stays"][ants["stays"]["animal"] == reads["animal"][0]]
        expected = truth["place"].array[np.searchsorted(to_seconds(truth["time"]), times) - 1]
        is_correct.append(
            expected == stays["place"].array[np.searchsorted(stays["start"], times) - 1]
        )
    assert np.mean(is_correct) > 0.93
