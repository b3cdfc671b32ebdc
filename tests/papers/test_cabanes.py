from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_circles

from ethomine.papers.cabanes import cases, clustering, maps, section
from ethomine.papers.cabanes.claims import evaluate_claims
from ethomine.papers.claims import tabulate_verdicts
from ethomine.papers.tables import concat_tables
from ethomine.report.section import Section

SCHEMAS = maps.SCHEMAS | clustering.SCHEMAS | cases.SCHEMAS


def compute_verdicts(**tables):
    tables = {name: rows.assign(data="d", standing="x") for name, rows in tables.items()}
    return tabulate_verdicts(evaluate_claims(concat_tables([tables], SCHEMAS)))["holds"].tolist()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20))
def test_jaccard_counts_pairs(labels):
    joined = [(a[0] == b[0], a[1] == b[1]) for a, b in combinations(labels, 2)]
    union_size, intersection_size = sum(map(any, joined)), sum(map(all, joined))
    assert clustering.compute_pair_jaccard(*np.array(labels).T) == pytest.approx(
        intersection_size / union_size if union_size else 1
    )


@pytest.fixture(scope="module")
def scores():
    blobs = make_blobs(240, centers=[(0, 0), (9, 0), (0, 9)], cluster_std=0.5, random_state=0)
    rings = make_circles(400, noise=0.02, factor=0.3, random_state=0)
    problems = {name: (x, y + 1) for name, (x, y) in {"blobs": blobs, "rings": rings}.items()}
    return clustering.compare_clusterers(problems, 1)


def test_davies_bouldin_finds_round_clusters_and_k_means_fails_on_rings(scores):
    table = scores.set_index(["problem", "method"])
    for method in ("k-means", "single linkage", "ethomine's rule"):
        row = table.loc[("blobs", method)]
        assert row[["clusters", "rand", "jaccard", "stability"]].tolist() == [3, 1, 1, 1]
    assert table.loc[("rings", "ethomine's rule"), "jaccard"] == 1
    assert table.loc[("rings", "k-means"), "jaccard"] < 0.8
    assert table.loc[("rings", "k-means"), "stability"] < 1


@pytest.mark.parametrize("winner", ["DS2L-SOM", "k-means", "ethomine's rule"])
def test_only_the_published_rule_can_make_the_clustering_claims_hold(scores, winner):
    level = np.where(scores["method"] == winner, 1, 0.5)
    rows = scores.assign(rand=level, jaccard=level, stability=level, clusters=3, true_clusters=3)
    assert compute_verdicts(clustering=rows) == [winner == "DS2L-SOM"] * 3


def test_the_true_density_is_one_and_a_wrong_estimate_fails():
    grid = maps.tabulate_figure(2, seed=1)["densities"]
    cell = grid["x"].drop_duplicates().diff().max() ** 2
    assert (grid[["true", "estimated"]].sum() * cell).tolist() == pytest.approx([1, 1], abs=0.03)
    assert compute_verdicts(densities=grid) == [True]
    assert compute_verdicts(
        densities=grid.assign(estimated=grid["estimated"].to_numpy()[::-1])
    ) == [False]


def test_each_stage_of_figure_1_refines_its_parent_stage():
    stages = maps.tabulate_figure(1, seed=1)["figure_1_prototypes"]
    assert (stages.groupby("basin")["mode"].sum() == 1).all()
    assert (stages.groupby("basin")["merged"].nunique() == 1).all()
    assert (stages.groupby("merged")["connected"].nunique() == 1).all()
    assert stages["connected"].nunique() < stages["merged"].nunique() < stages["basin"].nunique()


@pytest.mark.parametrize(("ward", "holds"), [(1, True), (3, False)])
def test_the_dissimilarity_must_beat_every_distance(ward, holds):
    table = pd.DataFrame({"measure": ["density", "average", "Ward"], "dunn": [2, 0.5, ward]})
    assert compute_verdicts(table_1=table) == [holds]


def make_case(experiment, found_count, observed_count):
    row = {
        "experiment": experiment,
        "found": found_count,
        "observed": observed_count,
        "adjusted_rand": 0.9,
    }
    return pd.DataFrame([row])


@pytest.mark.parametrize(("hub", "holds"), [("dishes", True), ("flowers", False)])
def test_hot_spots_exclude_the_entrance(hub, holds):
    names = ["entrance", "flowers", "furniture", "dishes", "mirrors"]
    shares = [0.5] + [{hub: 0.3, "mirrors": 0.1}.get(name, 0.05) for name in names[1:]]
    sectors = pd.DataFrame({"activity": names, "observed": names, "share": shares})
    moves = pd.DataFrame({"activity": [*(name for name in names if name != hub), "A0"]})
    moves = moves.assign(next=hub, count=1, probability=1.0)
    tables = cases.tabulate_shop(sectors.assign(description="", purity=1.0), moves)
    assert tables["sectors"].set_index("observed").loc[hub, ["share", "neighbours"]].tolist() == [
        pytest.approx(0.6),
        4,
    ]
    assert compute_verdicts(cases=make_case("shop", 5, 5), **tables) == [
        True,
        holds,
        holds,
        hub == "flowers",
    ]


@pytest.mark.parametrize("as_published", [True, False])
def test_the_colony_claims_depend_on_transport_and_activity_order(as_published):
    names = ["panic", "exploring", "transport", "settling"]
    hours = 3600 * np.arange(4.0)[:: 1 if as_published else -1]
    transport_share = 0.95 if as_published else 0.6
    agreement = pd.DataFrame(
        {
            "activity": ["transport", "panic"],
            "of_observed": [transport_share, 1 - transport_share],
            "windows": [9, 1],
        }
    ).assign(observed="transport", of_activity=0.9)
    bouts = pd.DataFrame({"animal": ["a", "a", "b"], "time": 1800.0, "end": 5400.0})
    bouts["behaviour"] = "transport"
    tables = cases.tabulate_colony(
        pd.DataFrame({"activity": names, "observed": names}).assign(
            description="", purity=1.0, share=0.25, animals=2
        ),
        agreement,
        pd.DataFrame({"time": hours, "activity": names, "animals": 2.0}),
        bouts,
        bouts if as_published else bouts.head(1),
    )
    assert tables["table_2"]["others"].iloc[0] == (not as_published)
    assert tables["figure_11"][["start", "end"]].iloc[0].tolist() == [0.5, 1.5]
    verdicts = compute_verdicts(cases=make_case("ants", 4 if as_published else 5, 4), **tables)
    assert verdicts == [as_published] * 4


@pytest.mark.slow
def test_each_figure_states_its_provenance(scores, tmp_path):
    scored = {"clustering": scores.assign(data="made up", standing="simulated")}
    section.fill_section(
        Section("cabanes", "", tmp_path),
        concat_tables([maps.rebuild_map_tables(1), scored], SCHEMAS),
    )
    svg_texts = [path.read_text() for path in tmp_path.glob("*.svg")]
    assert [": simulated<" in svg for svg in svg_texts] == [True] * 6
