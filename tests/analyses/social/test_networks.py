"""Network measures against networkx, change over time, and the stored and reported results."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles.social_records import DETECTIONS, analyse_rows, analyse_scenario, build_config

from ethomine.analyses.social import network
from ethomine.analyses.social.graphml import write_graphml
from ethomine.analyses.social.pipeline import read_results
from ethomine.analyses.social.report.section import build_section
from ethomine.core.times import ELAPSED, INSTANT
from ethomine.report.section import Section


@pytest.mark.parametrize("seed", range(3))
def test_centrality_and_communities_match_networkx(seed):
    graph = nx.planted_partition_graph(4, 10, 0.7, 0.08, seed=seed)
    upper = np.triu(nx.to_numpy_array(graph) * np.random.default_rng(seed).uniform(1, 2, (40, 40)))
    graph = nx.from_numpy_array(weights := upper + upper.T)
    centrality = np.array(list(nx.eigenvector_centrality_numpy(graph, "weight").values()))
    assert network.compute_eigenvector_centrality(weights) == pytest.approx(
        centrality / centrality.max()
    )
    labels = network.detect_communities(weights)
    modularity = nx.community.modularity(graph, [np.flatnonzero(labels == n) for n in set(labels)])
    assert network.compute_modularity(weights, labels) == pytest.approx(modularity)
    reference = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=1))
    assert modularity >= reference - 0.005


def test_assortativity_matches_networkx():
    graph = nx.karate_club_graph()
    weights, rng = nx.to_numpy_array(graph, weight=None), np.random.default_rng(1)
    clubs, blocks = pd.Series(nx.get_node_attributes(graph, "club")), np.zeros(34, int)
    actual, _, p_value = network.estimate_assortment(weights, clubs, blocks, 199, rng)
    assert (actual, p_value) == pytest.approx(
        (nx.attribute_assortativity_coefficient(graph, "club"), 0.01)
    )
    assert network.estimate_assortment(weights, clubs, pd.factorize(clubs)[0], 199, rng)[2] == 1
    degrees = pd.Series(weights.sum(axis=1))
    actual = network.estimate_assortment(weights, degrees, blocks, 19, rng)[0]
    assert actual == pytest.approx(nx.degree_assortativity_coefficient(graph))


def simulate_parties(partitions):
    """Scan twelve animals every half hour, on one day for each of `partitions`."""
    rng, rows = np.random.default_rng(1), []
    for day, partition in enumerate(partitions):
        for scan in range(48):
            party = np.where(rng.random(12) < 0.7, partition, rng.integers(3, size=12))
            columns = {"animal": list("abcdefghijkl"), "party": party, "sex": ["f"] * 4 + ["m"] * 8}
            rows.append(
                pd.DataFrame(columns).assign(seconds=day * 86400 + scan * 1800, reader="field")
            )
    return analyse_rows(pd.concat(rows), DETECTIONS, permutations=199)


def test_planted_communities_assortment_and_change():
    thirds, mixed = np.arange(12) // 4, np.arange(12) % 3
    results = simulate_parties([thirds, thirds, thirds, mixed])
    animals = results["individuals"]
    assert pd.factorize(animals["community"])[0].tolist() == thirds.tolist()
    assert animals["community_stability"].min() > 0.9
    assert results["assortment"]["p_value"].item() < 0.05
    assert (results["changes"]["p_value"] < 0.05).tolist() == [False, False, True]
    assert len(results["periods"]) == 4 * 12
    strength = results["associations"].query("animal == 'a'")["index"].sum()
    assert animals["strength"][0] == pytest.approx(strength)
    assert simulate_parties([np.zeros(12, int)] * 2)["groups"]["modularity"].item() < 0.1


def build_report(results, directory, time_type):
    paths = {name: directory / f"{name}.parquet" for name in results.tables}
    results.write_tables(paths, time_type)
    section = Section("society", "Social structure", directory / "figures")
    build_section(section, read_results(paths), build_config())
    section.save(directory / "section.json")
    write_graphml(results, directory / "network.graphml", 0.05)
    figures = {path.stem for path in directory.glob("figures/*.svg")}
    return section.content, figures, nx.read_graphml(directory / "network.graphml")


def test_the_report_and_graphml_of_feeders(tmp_path):
    results = analyse_scenario("feeders, single visits", 1, 0.8, permutations=199)
    content, figures, graph = build_report(results, tmp_path, INSTANT)
    text = " ".join(finding.text for finding in content.findings)
    assert "that of a01 and a02" in text
    assert "a02 follows a01" in text
    assert figures >= {"sociogram", "association_matrix"}
    assert graph.nodes["a01"]["strength"] == results["individuals"]["strength"][0]
    assert [edge[:2] for edge in graph.edges(data="relation") if edge[2] == "following"] == [
        ("a02", "a01")
    ]


def test_the_report_says_when_contests_are_too_few(tmp_path):
    results = analyse_rows("session,winner,loser\n1,a,b\n1,a,<c>\n2,a,b\n", {"kind": "events"})
    content, figures, graph = build_report(results, tmp_path, ELAPSED)
    assert "too few contests for reliable ranks in 1, 2" in content.cautions[0]
    assert figures == {"sociogram", "win_matrix", "rank_over_time"}
    assert set(graph.edges()) == {("1/a", "1/b"), ("1/a", "1/<c>"), ("2/a", "2/b")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("animal,seconds,reader\na,0,1\nb,5000,2\n", "detections"),
        ("animal,seconds,reader\na,0,1\nb,0,1\n", "detections"),
        ("animal,partner,seconds\na,b,0\n", "contacts"),
        ("animal,seconds,x,y\na,0,0,0\na,1,0,0\nb,0,1,1\nb,1,1,1\n", "tracks"),
    ],
)
def test_minimal_data_gives_a_report(tmp_path, text, kind):
    content, _, graph = build_report(analyse_rows(text, {"kind": kind}), tmp_path, ELAPSED)
    assert content.findings[0].text.startswith("No preferred associates")
    assert set(graph) == {"a", "b"}
