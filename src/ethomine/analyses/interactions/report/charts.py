"""The charts of an interactions analysis: trees, response matrix, flow diagram and trends."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ethomine.analyses.interactions.responses.acts import NO_RESPONSE
from ethomine.analyses.interactions.trees.notation import parse_trees
from ethomine.report.charts import (
    GREY,
    PALETTE,
    create_highlight_condition,
    create_selection_predicate,
)
from ethomine.report.formatting import truncate_label

_CHAR_WIDTH, _ROW_HEIGHT, _ARROW_WIDTH, _CAPTION_WIDTH = 6.4, 26, 22, 340
_STAGES = ("Opening act", "Answer", "Answer to that")
_OTHER = "all others"
_MAX_FLOW_LABELS = 9
_truncate_label = partial(truncate_label, max_length=26)


def _encode_pixels(channel: Any, field: str) -> Any:
    return channel(field, type="quantitative", scale=None, axis=None)


def draw_trees(
    patterns: Sequence[str], captions: Sequence[str], colours: Mapping[str, str]
) -> alt.TopLevelMixin:
    """Draw `patterns` in a column, each from left to right below its caption."""
    boxes, links, bands, top = [], [], [], 0.0
    for pattern, caption in zip(patterns, captions, strict=True):
        forest = parse_trees([pattern])
        labels = [forest.names[label] for label in forest.label]
        width = np.array([_CHAR_WIDTH * len(_truncate_label(label)) + 16 for label in labels])
        leaves = np.zeros(len(labels))
        for node in reversed(range(len(labels))):
            leaves[node] = max(leaves[node], 1)
            if node:
                leaves[forest.parent[node]] += leaves[node]
        left = np.full(len(labels), 6.0)
        row = np.zeros(len(labels))
        used_rows = np.zeros(len(labels))
        for node, parent in enumerate(forest.parent[1:], 1):
            left[node] = left[parent] + width[parent] + _ARROW_WIDTH
            row[node] = row[parent] + used_rows[parent]
            used_rows[parent] += leaves[node]
        y = top + 20 + (row + leaves / 2) * _ROW_HEIGHT
        for node, (label, parent) in enumerate(zip(labels, forest.parent, strict=True)):
            box: dict[str, Any] = {"x": left[node], "x2": left[node] + width[node], "y": y[node]}
            box |= {"pattern": pattern, "text": _truncate_label(label), "fill": colours[label]}
            boxes.append(box)
            if node:
                start = {"x": left[parent] + width[parent], "y": y[parent]}
                links.append(start | {"pattern": pattern, "x2": left[node] - 1, "y2": y[node]})
        bottom = top + 26 + leaves[0] * _ROW_HEIGHT
        bands.append({"pattern": pattern, "note": caption, "x": 6, "y": top, "y2": bottom})
        top = bottom + 4
    nodes = pd.DataFrame(boxes).assign(top=lambda n: n["y"] - 10, bottom=lambda n: n["y"] + 10)
    right = max(_CAPTION_WIDTH, nodes["x2"].max() + 6)
    x, y = _encode_pixels(alt.X, "x"), _encode_pixels(alt.Y, "y")
    band = alt.Chart(pd.DataFrame(bands))
    background = band.mark_rect(color="#EEF1F4", cursor="pointer", x=0, x2=right)
    caption_text = band.mark_text(align="left", baseline="top", dy=5, color="#444")
    edges = alt.Chart(pd.DataFrame(links))
    arrows = edges.mark_point(
        shape="triangle-right", fill="#555", stroke=None, size=36, xOffset=-4, opacity=1
    )
    rectangles = alt.Chart(nodes).mark_rect(cornerRadius=5, fillOpacity=0.2, strokeWidth=1.5)
    paint = alt.Fill("fill:N", scale=None), alt.Stroke("fill:N", scale=None)
    centres = alt.Chart(nodes.assign(x=(nodes["x"] + nodes["x2"]) / 2))
    layers = [
        background.encode(y=y, y2="y2:Q", opacity=create_highlight_condition("pattern")),
        caption_text.encode(x, y, text="note:N"),
        edges.mark_rule(color="#555").encode(x, y, x2="x2:Q", y2="y2:Q"),
        arrows.encode(_encode_pixels(alt.X, "x2"), _encode_pixels(alt.Y, "y2")),
        rectangles.encode(x, _encode_pixels(alt.Y, "top"), *paint, x2="x2:Q", y2="bottom:Q"),
        centres.mark_text(fontSize=12, color="#111").encode(x, y, text="text:N"),
    ]
    return alt.layer(*layers).properties(width=right, height=top)


def draw_matrix(
    cells: pd.DataFrame, axes: tuple[str, str], titles: tuple[str, str, str], link: str | None
) -> alt.TopLevelMixin:
    """Draw each cell's `share` by the row and column that `axes` name, in the order given.

    With a `link`, the selected cell is outlined. Otherwise columns are sorted and `marked` cells
    are outlined. `detail` is the tooltip.
    """
    rows, columns = (cells[axis].unique().tolist() for axis in axes)
    columns = sorted(columns, key=lambda name: name == NO_RESPONSE) if link else sorted(columns)
    cell_size = float(np.clip(480 // len(columns), 12, 30))
    base = alt.Chart(cells).encode(
        x=alt.X(f"{axes[1]}:N", sort=columns, title=titles[1]).axis(orient="top", labelAngle=-45),
        y=alt.Y(f"{axes[0]}:N", sort=rows, title=titles[0]),
        tooltip="detail:N",
    )
    max_share = float(cells["share"].max())
    scale = alt.Scale(domain=[0, max_share], range=["#F1F6FB", "#08519C"])
    colour = alt.Color("share:Q", title=titles[2], scale=scale).legend(format="%")
    layers = [base.mark_rect(cursor="pointer" if link else "default").encode(colour)]
    if cell_size >= 24:
        is_dark = f"datum.share > {0.55 * max_share}"
        text_colour = alt.condition(is_dark, alt.value("white"), alt.value("#222"))
        numbers = base.transform_filter("datum.share >= 0.005").mark_text(fontSize=10)
        numbers = numbers.transform_calculate(percent="round(100 * datum.share)")
        layers.append(numbers.encode(text="percent:Q", color=text_colour))
    outlined = create_selection_predicate(link) if link else "datum.marked"
    outline = base.transform_filter(outlined).mark_rect(
        filled=False, color=PALETTE[5], strokeWidth=2
    )
    width, height = cell_size * len(columns), min(cell_size, 24) * len(rows)
    return alt.layer(*layers, outline).properties(width=width, height=height)


def count_flows(nodes: pd.DataFrame) -> pd.DataFrame:
    """Count the transitions from act to answer in the first levels of the trees.

    An act with several answers divides its weight among them, so that the flow is conserved.
    """
    events = nodes[["turn", "parent_turn", "label"]]
    current = events[events["parent_turn"] < 0]
    current = current.assign(weight=1 / current.groupby("turn")["turn"].transform("size"))
    current, stages = current.assign(label=_collapse_rare_labels(current, "label")), []
    for stage in range(len(_STAGES) - 1):
        sources = current[["turn", "label", "weight"]]
        sources = sources.rename(columns={"turn": "parent_turn", "label": "source"})
        steps = sources.reset_index(drop=True).merge(events, how="left", on="parent_turn")
        if steps["label"].isna().all():
            break
        answers = events["parent_turn"].value_counts().reindex(steps["parent_turn"], fill_value=1)
        steps["weight"] /= answers.to_numpy()
        answered = steps["label"].notna()
        labels = _collapse_rare_labels(steps[answered], "label")
        steps["label"] = labels.reindex(steps.index, fill_value=NO_RESPONSE)
        weights = steps.groupby(["source", "label"])["weight"].sum()
        stages.append(weights.reset_index().assign(stage=stage))
        current = steps[answered].groupby(["turn", "label"], as_index=False)["weight"].sum()
    flows = pd.concat(stages, ignore_index=True) if stages else pd.DataFrame()
    return flows.rename(columns={"label": "target"})


def _collapse_rare_labels(rows: pd.DataFrame, column: str) -> pd.Series:
    common = rows.groupby(column)["weight"].sum().nlargest(_MAX_FLOW_LABELS).index
    return rows[column].where(rows[column].isin(common), _OTHER)


def draw_flow(flows: pd.DataFrame, colours: Mapping[str, str]) -> alt.TopLevelMixin:
    """Draw the result of `count_flows` as ribbons between columns of behaviours."""
    columns = int(flows["stage"].max()) + 2
    scale = 330 / flows.loc[flows["stage"] == 0, "weight"].sum()
    flows = flows.assign(height=flows["weight"] * scale, ribbon=np.arange(len(flows)))
    arriving = flows.assign(stage=flows["stage"] + 1, label=flows["target"])
    opening = flows[flows["stage"] == 0].assign(label=lambda first: first["source"])
    bars = pd.concat([opening, arriving]).groupby(["stage", "label"])["height"].sum().reset_index()
    bars["last"] = (bars["label"] == _OTHER) + 2 * (bars["label"] == NO_RESPONSE)
    answered = opening[opening["target"] != NO_RESPONSE].groupby("label")["height"].max()
    bars["rank"] = bars["height"].where(bars["stage"] > 0, bars["label"].map(answered))
    bars = bars.sort_values(["stage", "last", "rank"], ascending=[True, True, False])
    extent = bars["height"].clip(lower=9) + 5
    bars["y"] = 22 + extent.groupby(bars["stage"]).cumsum() - extent
    margins = [
        _CHAR_WIDTH * part.map(_truncate_label).str.len().max() + 6
        for part in (opening["label"], arriving["label"])
    ]
    step = 165 if columns > 2 else 130
    bars = bars.assign(x=margins[0] + bars["stage"] * step, y2=bars["y"] + bars["height"])
    bars = bars.assign(x2=bars["x"] + 10, fill=bars["label"].map(colours).fillna(GREY))
    bars.loc[bars["last"] > 0, "fill"] = GREY
    bar_lookup = bars.set_index(["stage", "label"])

    ends = [
        bar_lookup.loc[list(zip(flows["stage"] + shift, flows[name], strict=True))]
        for shift, name in enumerate(("source", "target"))
    ]
    flows = flows.assign(
        left=ends[0]["y"].array, right=ends[1]["y"].array, fill=ends[0]["fill"].array
    )
    for near_side, far_side in (("left", "right"), ("right", "left")):
        stacked = flows.sort_values(far_side).groupby(["stage", near_side])["height"].cumsum()
        flows[f"{near_side}_top"] = flows[near_side] + stacked - flows["height"]
    flows["pair"] = flows["source"] + " → " + flows["target"]
    flows = flows[flows["height"] >= 0.4]
    start = margins[0] + 10 + flows["stage"] * step
    points = pd.concat(
        flows.assign(x=start + along * (step - 10), y=flows[f"{side}_top"])
        for along, side in ((0, "left"), (0.4, "left"), (0.6, "right"), (1, "right"))
    )
    points = points[["ribbon", "pair", "fill", "x", "y"]].assign(y2=points["y"] + points["height"])

    x = _encode_pixels(alt.X, "x")
    y = _encode_pixels(alt.Y, "y")
    fill = alt.Fill("fill:N", scale=None)
    names = bars.assign(y=(bars["y"] + bars["y2"]) / 2, text=bars["label"].map(_truncate_label))
    titles = pd.DataFrame(
        {"text": _STAGES[:columns], "x": margins[0] + 5 + step * np.arange(columns), "y": 8}
    )
    ribbons = alt.Chart(points).mark_area(
        interpolate="basis", fillOpacity=0.4, opacity=1, cursor="pointer", orient="vertical"
    )
    left_names, right_names = (
        alt.Chart(names[(names["stage"] > 0) == side]) for side in (False, True)
    )
    layers = [
        ribbons.encode(x, y.stack(None), fill, y2="y2:Q", detail="ribbon:N", tooltip="pair:N"),
        alt.Chart(bars).mark_rect().encode(x, y, fill, x2="x2:Q", y2="y2:Q"),
        left_names.mark_text(align="right", dx=-4).encode(x, y, text="text:N"),
        right_names.mark_text(align="left", dx=14).encode(x, y, text="text:N"),
        alt.Chart(titles).mark_text(fontWeight="bold").encode(x, y, text="text:N"),
    ]
    width, height = bars["x2"].max() + margins[1], float(bars["y2"].max()) + 10
    return alt.layer(*layers).properties(width=width, height=height)


def draw_trends(curves: pd.DataFrame, order: Sequence[str], unit: str) -> alt.FacetChart:
    """Draw each `pair`'s `share` by session `number`: a thin line an `animal`, and one for all."""
    x = alt.X("number:Q", title=f"The animal's {unit}").axis(tickMinStep=1, format="d")
    y = alt.Y("share:Q", title="Share of acts").axis(format="%")
    base = alt.Chart().encode(x.scale(zero=False, nice=False), y)
    animal_lines = base.transform_filter("!datum.pooled").mark_line(
        color=GREY, strokeWidth=0.8, strokeOpacity=0.7
    )
    pooled = base.transform_filter("datum.pooled").mark_line(point=True, strokeWidth=2.5)
    panels = alt.layer(animal_lines.encode(detail="animal:N"), pooled, data=curves)
    return panels.properties(width=175, height=120).facet(
        alt.Facet("pair:N", sort=list(order), title=None).header(labelLimit=190), columns=3
    )
