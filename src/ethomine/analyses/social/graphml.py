"""Export the networks of a social analysis as one GraphML file."""

from itertools import count
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from ethomine.analyses.social.pipeline import SocialResults

MAX_EDGES = 100_000
"""The most edges of one relation. Those with the highest weights are kept."""
_CONTROL_CHARACTERS = dict.fromkeys(range(32), " ")
_RELATIONS = {
    "association": ("associations", "animal", "partner", "index"),
    "following": ("following", "follower", "leader", "count"),
    "win": ("wins", "winner", "loser", "count"),
}


def write_graphml(results: SocialResults, path: Path, alpha: float) -> None:
    """Write a node for each animal of each group, and an edge for each nonzero relation.

    Following gives an edge only if it is significant at `alpha`. The graph is undirected if
    associations are its only relation.
    """
    is_directed = (results["following"]["p_value"] <= alpha).any() or len(results["wins"])
    graph = nx.MultiDiGraph() if is_directed else nx.Graph()
    nodes = results["individuals"].drop(columns="session").drop_duplicates(["group_id", "animal"])
    has_prefix = nodes["animal"].duplicated().any()

    def format_node_id(group: str, animal: str) -> str:
        return _remove_control_characters(f"{group}/{animal}" if has_prefix else animal)

    for row in nodes.to_dict("records"):
        graph.add_node(format_node_id(row["group_id"], row["animal"]), **_select_attributes(row))
    edge_ids = count()  # GraphML requires the keys of a multigraph to be unique in the file.
    for relation, (table, source, target, weight) in _RELATIONS.items():
        edges = results[table].rename(columns={weight: "weight"})
        edges = edges[edges["p_value"] <= alpha if relation == "following" else edges["weight"] > 0]
        edges = edges.nlargest(MAX_EDGES, "weight")
        attributes = edges.filter(["weight", "p_value"]).to_dict("records")
        for (group, *ends), values in zip(
            edges[["session", source, target]].to_numpy(), attributes, strict=True
        ):
            key = [next(edge_ids)] if is_directed else []
            graph.add_edge(
                *(format_node_id(group, end) for end in ends), *key, relation=relation, **values
            )
    nx.write_graphml(graph, path, prettyprint=False, named_key_ids=True)


def _remove_control_characters(text: str) -> str:
    """Replace the characters that XML cannot hold."""
    return text.translate(_CONTROL_CHARACTERS)


def _select_attributes(row: dict[Any, Any]) -> dict[str, Any]:
    return {
        name: _remove_control_characters(value) if isinstance(value, str) else float(value)
        for name, value in row.items()
        if not pd.isna(value)
    }
