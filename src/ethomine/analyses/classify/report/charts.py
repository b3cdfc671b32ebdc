"""The figures of a classification."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import networkx as nx
import numpy as np
import pandas as pd

from ethomine.analyses.classify.features.pair_totals import build_graph
from ethomine.analyses.classify.report.findings import METRIC_NAMES, MODEL_NAMES
from ethomine.analyses.classify.schemas import PAIR_KEYS
from ethomine.core.units import choose_time_unit
from ethomine.report.charts import (
    PALETTE,
    SELECTION_PARAMETER,
    WIDTH,
    choose_palette,
    create_highlight_condition,
    create_selection_predicate,
)

MAX_SIGNALS, MAX_ANIMALS, MAX_LINKS = 15, 150, 600
NETWORK_SCALE = alt.Scale(domain=["With the network", "Without"], range=[PALETTE[7], "#8A9099"])


def _build_window_axis(windows: pd.Series) -> alt.X:
    lengths = sorted(windows.unique().tolist())
    unit, unit_seconds = choose_time_unit(lengths[0])
    scale_type: Any = "log" if lengths[-1] > 6 * lengths[0] else "linear"
    scale = alt.Scale(type=scale_type, zero=False, nice=False, padding=24)
    axis = alt.Axis(values=lengths, labelExpr=f"format(datum.value / {unit_seconds}, ',.4~r')")
    return alt.X("window:Q", title=f"Window ({unit})", scale=scale, axis=axis)


def _build_score_axis(field: str, title: str) -> alt.Y:
    return alt.Y(field, title=title, scale=alt.Scale(zero=False), axis=alt.Axis(format="~%"))


def plot_resolution(
    resolution: pd.DataFrame, metrics: Sequence[str] = ("accuracy", "weighted_f1")
) -> alt.TopLevelMixin:
    """Draw `metrics` against the window. The default is Figure 1 of Muscioni et al."""
    rows = pd.concat(
        resolution[["window"]].assign(
            score=METRIC_NAMES[score],
            value=resolution[score],
            low=(resolution[score] - resolution[f"{score}_sd"]).clip(0),
            high=(resolution[score] + resolution[f"{score}_sd"]).clip(upper=1),
        )
        for score in dict.fromkeys(metrics)
    )
    colour = alt.Color(
        "score:N", title=None, scale=alt.Scale(range=["#222222", PALETTE[5], PALETTE[0]])
    )
    base = alt.Chart(rows).encode(
        x=_build_window_axis(rows["window"]), color=colour.legend(symbolOpacity=1)
    )
    band = base.mark_area(opacity=0.08).encode(y=_build_score_axis("low:Q", "Score"), y2="high")
    line = base.mark_line(point=True).encode(
        y=_build_score_axis("value:Q", "Score"),
        tooltip=["score:N", alt.Tooltip("value:Q", format=".1%")],
    )
    return alt.layer(band, line).properties(width=WIDTH, height=200)


def plot_preferences(preferences: pd.DataFrame, predicted: list[str]) -> alt.TopLevelMixin:
    """Draw each behaviour's F1 against the window, and mark its best."""
    # Behaviours keep their colours of the ethogram, which lacks those that were never predicted.
    names = [*choose_palette(predicted), *sorted(set(preferences["behaviour"]) - set(predicted))]
    scale = alt.Scale(domain=names, range=list(choose_palette(names).values()))
    base = alt.Chart(preferences).encode(
        x=_build_window_axis(preferences["window"]),
        y=_build_score_axis("f1:Q", "F1"),
        color=alt.Color("behaviour:N", scale=scale, title=None),
        opacity=create_highlight_condition("behaviour"),
        tooltip=["behaviour:N", alt.Tooltip("f1:Q", format=".1%")],
    )
    best = base.transform_filter("datum.best").mark_circle(size=90)
    return alt.layer(base.mark_line(), best).properties(width=WIDTH, height=200)


def plot_scores(scores: pd.DataFrame, summary: pd.DataFrame, metric: str) -> alt.TopLevelMixin:
    """Draw each blocked fold's `metric`, by model and with or without the network."""
    rows = pd.concat([scores, summary.assign(fold=-1)]).query("split == 'blocked'")
    rows = rows[[metric, "fold"]].assign(
        model=rows["model"].map(MODEL_NAMES),
        network=np.where(rows["network"], *NETWORK_SCALE.domain),
    )
    x = alt.X(
        f"{metric}:Q",
        title=f"{METRIC_NAMES[metric]} on held-out blocks",
        scale=alt.Scale(domain=[0, 1]),
    )
    base = alt.Chart(rows).encode(
        y=alt.Y("model:N", sort=rows["model"].unique().tolist(), title=None),
        yOffset="network:N",
        color=alt.Color("network:N", scale=NETWORK_SCALE, title=None),
    )
    folds = base.transform_filter("datum.fold >= 0").mark_circle(size=45, opacity=0.6)
    tooltip = ["fold:Q", alt.Tooltip(f"{metric}:Q", format=".1%")]
    folds = folds.encode(x=x.axis(format="%"), tooltip=tooltip)
    means = base.transform_filter("datum.fold < 0").mark_tick(thickness=3, size=18).encode(x=x)
    return alt.layer(folds, means).properties(width=WIDTH, height=50 * rows["model"].nunique())


def plot_confusion(cells: pd.DataFrame) -> alt.TopLevelMixin:
    """Draw the row-normalised confusion matrix. `cells` have a `share` and a `cell` id."""
    count = cells["predicted"].nunique()
    side = min(56 * count, 480)
    base = alt.Chart(cells[["observed", "predicted", "share", "cell"]]).encode(
        x=alt.X("predicted:N", title="Predicted", axis=alt.Axis(labelAngle=-35)),
        y=alt.Y("observed:N", title="Observed"),
        tooltip=["observed:N", "predicted:N", alt.Tooltip("share:Q", format=".1%")],
    )
    fill_scale = alt.Scale(domain=[0, 1], range=["#F7FAFC", PALETTE[0]], interpolate="rgb")
    layers = [
        base.mark_rect().encode(color=alt.Color("share:Q", scale=fill_scale, legend=None)),
        base.transform_filter(create_selection_predicate("cell")).mark_rect(
            filled=False, stroke=PALETTE[5], strokeWidth=2
        ),
    ]
    if count <= 16:
        text_colour = alt.condition("datum.share > 0.55", alt.value("white"), alt.value("black"))
        layers.append(
            base.mark_text().encode(text=alt.Text("share:Q", format=".0%"), color=text_colour)
        )
    return alt.layer(*layers).properties(width=side, height=side * 0.8)


def plot_importance(importance: pd.DataFrame) -> alt.TopLevelMixin:
    """Draw the most important signals, each summed over its statistics and scales."""
    signals = importance.groupby(["signal", "social"], as_index=False)["importance"].sum()
    rows = signals.nlargest(MAX_SIGNALS, "importance")
    kinds = alt.Scale(domain=["Needs other animals", "The animal alone"], range=NETWORK_SCALE.range)
    base = alt.Chart(rows.assign(kind=np.where(rows["social"], *kinds.domain))).encode(
        y=alt.Y("signal:N", sort=rows["signal"].tolist(), axis=None)
    )
    bars = base.mark_bar(size=8, yOffset=8).encode(
        x=alt.X("importance:Q", title="Share of importance", axis=alt.Axis(format="~%")),
        color=alt.Color("kind:N", scale=kinds, title=None),
        tooltip=["signal:N", alt.Tooltip("importance:Q", format=".1%")],
    )
    # Labels go above their bars, because beside them they would fill a phone's screen.
    names = base.mark_text(align="left", dy=-3).encode(x=alt.value(2), text="signal:N")
    return alt.layer(bars, names).properties(width=WIDTH - 200, height=26 * len(rows))


def plot_network(network: pd.DataFrame, animals: list[str]) -> tuple[alt.TopLevelMixin, str]:
    """Draw the strongest links of the best linked animals. Return a note on any omitted."""
    endpoints = network.melt("weight", PAIR_KEYS, value_name="name")
    strength = endpoints.groupby("name")["weight"].sum().reindex(animals, fill_value=0)
    top_animals = strength.nlargest(MAX_ANIMALS).index
    links = network[network["animal"].isin(top_animals) & network["partner"].isin(top_animals)]
    links = links.nlargest(MAX_LINKS, "weight")[["animal", "partner", "weight"]]
    graph = build_graph(network.loc[links.index], top_animals.tolist())
    # Strong links are short, and animals that never met are as far apart as any.
    closeness = nx.to_pandas_adjacency(graph) / links["weight"].max()
    lengths = (2.5 - 2 * np.sqrt(closeness)).to_dict()
    positions = pd.DataFrame(nx.kamada_kawai_layout(graph, lengths), index=["x", "y"]).T
    nodes = positions.assign(strength=strength).rename_axis("animal").reset_index()
    links = links.join(positions, on="animal").join(positions.add_suffix("2"), on="partner")

    scale = alt.Scale(zero=False, nice=False, padding=30)
    xy: dict[str, Any] = {
        "x": alt.X("x:Q", axis=None, scale=scale),
        "y": alt.Y("y:Q", axis=None, scale=scale),
    }
    is_incident = " || ".join(
        [f"{SELECTION_PARAMETER} == null", *map(create_selection_predicate, PAIR_KEYS)]
    )
    width = alt.StrokeWidth(
        "weight:Q",
        scale=alt.Scale(range=[0.2, 6], zero=True),
        legend=alt.Legend(format="~%", title="Time together", tickCount=4),
    )
    edge_chart = alt.Chart(links).mark_rule(color="#7A8088")
    opacity = alt.condition(is_incident, alt.value(0.6), alt.value(0.06))
    node_chart = alt.Chart(nodes).encode(**xy)
    layers = [
        edge_chart.encode(**xy, x2="x2", y2="y2", strokeWidth=width, opacity=opacity),
        node_chart.mark_circle(size=220 if len(nodes) < 50 else 70, opacity=1).encode(
            color=alt.condition(
                create_selection_predicate("animal"), alt.value(PALETTE[5]), alt.value(PALETTE[0])
            ),
            tooltip=["animal:N", alt.Tooltip("strength:Q", format=".3f")],
        ),
    ]
    if len(nodes) < 50:
        layers.append(node_chart.mark_text(dy=-16, limit=110).encode(text="animal:N"))
    note = f" The strongest {len(links):,} of {len(network):,} links are drawn."
    chart = alt.layer(*layers).properties(width=WIDTH, height=380)
    return chart, note if len(links) < len(network) else ""
