"""Published answers: DomArchive, EloRating's tutorial and spatsoc's edge list."""

import numpy as np
import pandas as pd
import pytest
from oracles.social_records import analyse_rows

from ethomine.analyses.social import dominance

EVENTS = {"kind": "events"}


@pytest.fixture
def social_data(real_data):
    return real_data / "social"


def test_all_matrices_of_domarchive(social_data):
    expected = pd.read_csv(social_data / "domarchive_expected.csv", index_col=0)
    actual = {}
    for name, rows in pd.read_csv(social_data / "domarchive_counts.csv.gz").groupby("fileid"):
        wins = np.zeros((expected["number_individuals"][name],) * 2)
        wins[rows["winner"], rows["loser"]] = rows["count"]
        actual[name] = dominance.compute_hierarchy_indices(wins)
    actual = pd.DataFrame.from_dict(actual, orient="index")
    assert len(actual) == 410
    for column, published, tolerance in (
        ("directional_consistency", "dci", 1e-9),
        ("transitivity", "ttri", 1e-9),
        ("steepness_pij", "ds_steepness", 1e-9),
        ("linearity", "modified_landaus_h", 0.01),  # The archive estimates it by simulation.
    ):
        np.testing.assert_allclose(
            actual[column], expected[published][actual.index], atol=tolerance
        )


def test_the_bonobo_matrix_from_its_file(social_data):
    results = analyse_rows(social_data / "bonobos.csv", EVENTS, permutations=4999)
    animals = results["individuals"].sort_values("rank")
    assert animals["animal"].tolist() == ["He", "Dz", "Ho", "De", "Ko", "Re", "Ki"]
    scores = [10.987484, 9.689126, 7.392677, 0.860578, -7.255948, -8.849421, -12.824495]
    assert animals["davids_score"].tolist() == pytest.approx(scores, abs=1e-6)
    [row] = results["hierarchy"].itertuples()
    assert (row.steepness, row.directional_consistency) == pytest.approx((0.6283758, 0.9473684))
    assert row.linearity == pytest.approx(0.8571, abs=5e-5)
    assert row.linearity_p_value == pytest.approx(0.026, abs=0.012)
    assert row.steepness_p_value <= 0.001
    assert results["ratings"].empty


@pytest.mark.parametrize(
    ("name", "expected"),
    [("badgers", 0.8), ("elephants", 1), ("squirrels", 0.2), ("devries98", 0.63)],
)
def test_triangle_transitivity(social_data, name, expected):
    hierarchy = analyse_rows(social_data / f"{name}.csv", EVENTS)["hierarchy"]
    assert hierarchy["transitivity"].item() == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "animals", "expected"),
    [
        ("elo", "sacdfgknwz", [1381, 1362, 1205, 1084, 1077, 1049, 940, 771, 681, 450]),
        ("albers", "bcdfega", [1203, 1148, 1116, 1004, 982, 843, 704]),
    ],
)
def test_elo_ratings_of_the_tutorial(social_data, name, animals, expected):
    # The tutorial takes the contests of a day in the order of the file, and draws as wins.
    rows = pd.read_csv(social_data / f"{name}_sequence.csv").drop(columns="Time", errors="ignore")
    results = analyse_rows(rows.to_csv(index=False), EVENTS, draws="none")
    assert results["individuals"].set_index("animal")["elo"][list(animals)].tolist() == expected
    if name == "elo":
        ratings = results["ratings"].query("time <= '2000-05-28 00:00Z'")
        last = ratings.groupby("animal")["elo"].last()
        assert last[list("cdafkgnwz")].tolist() == [
            1342,
            1214,
            1161,
            1133,
            1011,
            958,
            844,
            799,
            538,
        ]


def test_the_edge_list_of_spatsoc(social_data):
    fixes = pd.read_csv(social_data / "spatsoc_fixes.csv.gz", parse_dates=["datetime"])
    fixes["datetime"] = fixes["datetime"].dt.floor("min")  # As spatsoc does before it rounds.
    keys = {"kind": "tracks", "unit": "m", "max_speed": "none"}
    pairs = analyse_rows(fixes, keys, proximity="100 m", step="5 min")["associations"]
    assert 2 * pairs["together"].sum() / 300 == pytest.approx(17_122)
    assert pairs.query("animal == 'B' and partner == 'H'")["together"].item() == 29 * 300


def test_the_simple_ratios_of_the_wytham_flocks(social_data):
    rows = pd.read_csv(social_data / "wytham_groups.csv")
    rows = rows.assign(seconds=rows["group"], reader="feeder")
    index = analyse_rows(rows, {"kind": "detections"}, permutations=19)["associations"]["index"]
    assert ((index > 0).sum(), index.sum()) == (3137, pytest.approx(423.881345))
