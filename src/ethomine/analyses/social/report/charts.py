"""The sociogram, the ordered matrices and the ratings over time. Each group gets a panel."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import networkx as nx
import numpy as np
import pandas as pd

from ethomine.report.charts import GREY, PALETTE, WIDTH, to_plot_data
from ethomine.report.formatting import truncate_label

MAX_PANELS, PANEL_COLUMNS = 12, 3
MAX_NODES, EDGES_PER_NODE, MAX_LABELLED_NODES = 150, 3, 30
MAX_MATRIX_ANIMALS, MAX_PANEL_ANIMALS, MAX_RATED_ANIMALS = 40, 16, 16
MAX_EDGES, MAX_RATING_POINTS = 1000, 2000


def _iter_panels(
    rows: pd.DataFrame, animals: pd.DataFrame
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield the `rows` of the first groups, and their `animals` by name, each with a `label`."""
    for name in rows["session"].unique()[:MAX_PANELS]:
        own = animals[animals["group_id"] == name].drop_duplicates("animal").set_index("animal")
        labels = [truncate_label(animal.removeprefix(f"{name}/"), 18) for animal in own.index]
        is_unique = len(set(labels)) == len(labels)
        yield (
            rows[rows["session"] == name],
            own.assign(label=labels if is_unique else own.index, session=name),
        )


def _arrange_panels(chart: Any, rows: pd.DataFrame, width: int, height: int) -> Any:
    """Give `chart` its `rows`: at this size for one group, or in small panels for several."""
    if rows["session"].nunique() == 1:
        return chart.properties(data=rows, width=width, height=height)
    size = WIDTH // PANEL_COLUMNS - 20
    panels = chart.properties(width=size, height=size * height // width + 20)
    return panels.facet(alt.Facet("session:N", title=None), data=rows, columns=PANEL_COLUMNS)


def draw_sociogram(edges: pd.DataFrame, animals: pd.DataFrame, size: str, legend: str) -> Any:
    """Draw the top `edges` (`animal`, `partner`, `weight`, `is_significant`) of each group."""
    parts = []
    max_nodes = MAX_NODES if edges["session"].nunique() == 1 else MAX_LABELLED_NODES
    for own, nodes in _iter_panels(edges, animals):
        nodes = nodes.dropna(subset=size).nlargest(max_nodes, size)
        own = own[own["animal"].isin(nodes.index) & own["partner"].isin(nodes.index)]
        own = own[own["weight"] > 0].sort_values("weight", ascending=False, ignore_index=True)
        endpoints = pd.Series(own[["animal", "partner"]].to_numpy().ravel())
        rank = endpoints.groupby(endpoints).cumcount().to_numpy().reshape(-1, 2).min(axis=1)
        own = own[(rank < EDGES_PER_NODE) | own["is_significant"]].head(MAX_EDGES)
        own = own.assign(weight=own["weight"] / own["weight"].max())
        graph = nx.from_pandas_edgelist(own, "animal", "partner", "weight")
        if len(graph) > MAX_LABELLED_NODES:  # Unlinked nodes would push the rest into a corner.
            nodes = nodes[nodes.index.isin(list(graph))]
        graph.add_nodes_from(nodes.index)
        layout = nx.spring_layout(graph, k=2 / np.sqrt(len(graph)), method="energy", seed=1)
        xy = pd.DataFrame.from_dict(layout, orient="index", columns=["x", "y"])
        xy = (2 * (xy - xy.min()) / (xy.max() - xy.min()) - 1).fillna(0)
        ends = xy.rename(columns={"x": "x2", "y": "y2"})
        parts.append(own.join(xy, on="animal").join(ends, on="partner").assign(mark="edge"))
        nodes = nodes.assign(size=nodes[size].rank(pct=True), mark="node", value=nodes[size])
        nodes["text"] = nodes["label"] if len(nodes) <= MAX_LABELLED_NODES else ""
        columns = ["session", "label", "text", "community", "size", "value", "mark"]
        parts.append(nodes[columns].join(xy).fillna({"community": 1}))
    rows = pd.concat(parts, ignore_index=True).drop(columns=["animal", "partner"])
    scale = alt.Scale(domain=[-1.15, 1.15], nice=False)
    base = alt.Chart().encode(
        alt.X("x:Q", axis=None, scale=scale), alt.Y("y:Q", axis=None, scale=scale)
    )
    links = (
        base.transform_filter("datum.mark == 'edge'")
        .mark_rule(opacity=0.7)
        .encode(
            x2="x2:Q",
            y2="y2:Q",
            strokeWidth=alt.StrokeWidth("weight:Q", scale=alt.Scale(range=[0.3, 3.5]), legend=None),
            stroke=alt.condition("datum.is_significant", alt.value("#222222"), alt.value(GREY)),
        )
    )
    base = base.transform_filter("datum.mark == 'node'")
    has_communities = rows["community"].nunique() > 1
    points = base.mark_circle(opacity=1).encode(
        alt.Size("size:Q", scale=alt.Scale(range=[30, 220]), legend=None),
        alt.Color("community:N", legend=alt.Legend(title="Community") if has_communities else None),
        tooltip=[
            alt.Tooltip("label:N", title="Animal"),
            alt.Tooltip("value:Q", title=legend, format=".3g"),
        ],
    )
    labels = base.mark_text(dy=-13, fontSize=10, color="#222222").encode(text="text:N")
    return _arrange_panels(alt.layer(links, points, labels), rows, WIDTH, 420)


def draw_matrix(cells: pd.DataFrame, animals: pd.DataFrame, titles: tuple[str, str, str]) -> Any:
    """Draw `cells` (`row`, `column`, `value`, `is_significant`) in the order of `animals`.

    `titles` are those of the rows, the columns and the values.
    """
    parts = []
    count = MAX_MATRIX_ANIMALS if cells["session"].nunique() == 1 else MAX_PANEL_ANIMALS
    for own, nodes in _iter_panels(cells, animals):
        shown = nodes[nodes.index.isin(nodes.nlargest(count, "priority").index)]
        pairs = pd.MultiIndex.from_product([shown.index] * 2, names=["row", "column"])
        grid = own.set_index(["row", "column"]).reindex(pairs).reset_index()
        grid = grid.assign(session=own["session"].iloc[0])
        grid["value"] = grid["value"].fillna(0)
        grid["row_order"], grid["column_order"] = np.divmod(np.arange(len(grid)), len(shown))
        grid = grid[grid["row"] != grid["column"]]
        parts.append(
            grid.assign(**{key: grid[key].map(shown["label"]) for key in ("row", "column")})
        )
    rows = pd.concat(parts)
    base = alt.Chart().encode(
        alt.X("column:N", sort=alt.EncodingSortField("column_order", op="min"), title=titles[1]),
        alt.Y("row:N", sort=alt.EncodingSortField("row_order", op="min"), title=titles[0]),
    )
    heatmap = base.mark_rect().encode(
        alt.Color(
            "value:Q",
            title=titles[2],
            scale=alt.Scale(
                type="sqrt" if rows["value"].max() > 1 else "linear",
                range=["#F7FAFC", PALETTE[0]],
                interpolate="rgb",
            ),
        ),
        tooltip=[
            alt.Tooltip(field, title=title)
            for field, title in zip(("row:N", "column:N", "value:Q"), titles, strict=True)
        ],
    )
    marks = base.transform_filter("datum.is_significant").mark_circle(color="#111111", size=18)
    size = int(np.clip(24 * rows["row"].nunique(), 160, 480))
    chart = _arrange_panels(alt.layer(heatmap, marks), rows, size, size)
    return chart.resolve_scale(x="independent", y="independent") if len(parts) > 1 else chart


def draw_ratings(ratings: pd.DataFrame, animals: pd.DataFrame, timezone: str) -> Any:
    """Draw the Elo ratings of the animals with the most contests, coloured by final rank."""
    parts, panel_count = [], min(ratings["session"].nunique(), MAX_PANELS)
    for own, nodes in _iter_panels(ratings, animals):
        names = own["animal"].value_counts().index[:MAX_RATED_ANIMALS]
        own = own[own["animal"].isin(names)].join(nodes[["label", "rank"]], on="animal")
        stride = -(-len(own) * panel_count // MAX_RATING_POINTS)
        parts.append(own[own.groupby("animal").cumcount(ascending=False) % stride == 0])
    rows = pd.concat(parts, ignore_index=True)
    time, encoding = to_plot_data(rows["time"], timezone)
    if panel_count > 1 or encoding["type"] != "temporal":
        time, encoding = rows["contest"], {"type": "quantitative", "title": "Contest"}
    if panel_count > 1:
        colour = alt.Color(
            "rank:Q", title="Rank by David’s score", scale=alt.Scale(scheme="viridis")
        )
    else:
        colour = alt.Color("label:N", title="Animal", sort=alt.EncodingSortField("rank", op="min"))
    chart = (
        alt.Chart()
        .mark_line(interpolate="step-after", strokeWidth=1.3)
        .encode(
            alt.X("time", **encoding),
            alt.Y("elo:Q", title="Elo rating", scale=alt.Scale(zero=False)),
            colour,
            order="contest:Q",
            detail="label:N",
            tooltip=[alt.Tooltip("label:N", title="Animal"), alt.Tooltip("elo:Q", title="Elo")],
        )
    )
    chart = _arrange_panels(chart, rows.assign(time=time).drop(columns="animal"), WIDTH, 300)
    return chart.resolve_scale(x="independent") if panel_count > 1 else chart
