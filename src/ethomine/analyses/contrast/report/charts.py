"""The figures of a contrast."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ethomine.analyses.contrast.report.explorer import SequenceSample
from ethomine.analyses.contrast.schemas import MEASURE_KEYS
from ethomine.report import charts
from ethomine.report.formatting import format_map_axis_titles, truncate_label

HIGHLIGHT_COLOUR = "#D55E00"
MAX_PRINTED_POINTS = 24_000
MAX_PRINTED_MAPS = 6
MAP_WIDTH, DIAGRAM_WIDTH = 300, 420
MAX_DOTS = 1200


def create_pattern_chart(
    findings: pd.DataFrame, values: pd.DataFrame, predictor: str | None
) -> alt.TopLevelMixin:
    """Plot each replicate's `values` of `findings`, by group or against the `predictor`."""
    # The symbols are separated by arrows already if one of them has a space.
    arrows = findings["pattern"].map(lambda text: text if "→" in text else text.replace(" ", " → "))
    findings = findings.assign(
        pattern=arrows.where(findings["symbols"].map(len) > 1, findings["pattern"])
    )
    titles = {
        number: f"No. {number + 1}: {truncate_label(pattern, 24)} ({unit})"
        + " n.s." * (not is_significant)
        for number, pattern, unit, is_significant in findings[
            ["pattern", "unit", "significant"]
        ].itertuples()
    }
    rows = values[values["finding"].isin(titles)].rename(columns={"replicate": "animal"})
    return _create_dot_chart(rows.assign(title=rows["finding"].map(titles)), predictor)


def create_measure_chart(measures: pd.DataFrame, tests: pd.DataFrame) -> alt.TopLevelMixin:
    """Plot each animal's value of the `measures` in `tests`, with the groups' means."""
    rows = tests[MEASURE_KEYS].drop_duplicates().merge(measures, on=MEASURE_KEYS)
    phases = (", " + rows["phase"]).where(rows["phase"] != "", "")
    return _create_dot_chart(
        rows.assign(title=rows["measure"] + phases + " (" + rows["unit"] + ")"), None
    )


def _create_dot_chart(rows: pd.DataFrame, predictor: str | None) -> alt.TopLevelMixin:
    """Plot a panel for each ``title``. Means are of all `rows`, even where dots are sampled."""
    rows = rows.assign(mean=rows.groupby(["title", "group"])["value"].transform("mean"))
    colour_scale = charts.create_colour_scale(rows["group"].unique().tolist())
    rows = rows[rows.groupby(["title", "group"]).cumcount() % (len(rows) // MAX_DOTS + 1) == 0]
    data = rows[["title", "group", "animal", "value", "mean"]].assign(
        jitter=np.arange(len(rows)) * 0.618 % 1
    )
    base = alt.Chart(width=260, height=150 if predictor else alt.Step(30))
    if "finding" in rows:
        data["finding"] = rows["finding"].astype(str)
        base = base.encode(opacity=charts.create_highlight_condition("finding"))
    points = base.mark_circle(size=22, fillOpacity=0.6).encode(
        color=alt.Color("group:N", scale=colour_scale, legend=None),
        tooltip=["animal:N", alt.Tooltip("value:Q", format=".3~g")],
    )
    if predictor:
        data["predictor"] = rows["predictor"]
        x = alt.X("predictor:Q", title=predictor).scale(zero=False)
        layers = [points.encode(x=x, y=alt.Y("value:Q", title=None).scale(zero=False))]
    else:
        x, y = (
            alt.X("value:Q", title=None).scale(zero=False).axis(tickCount=5),
            alt.Y("group:N", title=None),
        )
        jitter = alt.YOffset("jitter:Q").scale(domain=[-0.3, 1.3])
        means = (
            alt.Chart().mark_tick(color="black", thickness=2, size=24).encode(x="max(mean):Q", y=y)
        )
        layers = [points.encode(x=x, y=y, yOffset=jitter), means]
    facet = alt.Facet("title:N", title=None, sort=rows["title"].unique().tolist())
    chart = alt.layer(*layers, data=data).facet(facet.header(labelLimit=300), columns=2)
    return chart.resolve_scale(x="independent", y="independent" if predictor else "shared")


def create_transition_chart(transitions: pd.DataFrame, groups: list[str]) -> alt.TopLevelMixin:
    """Draw the symbols on a circle, with an arrow for each of `transitions`.

    Its colour is the group that differs, its width the difference, and it is solid if significant.
    """
    names = sorted(
        {*transitions["source"], *transitions["target"]}, key=lambda name: (len(name), name)
    )
    nodes = pd.Series(1j * np.exp(-2j * np.pi * np.arange(len(names)) / len(names)), names)
    source, target = (nodes[transitions[end]].to_numpy() for end in ("source", "target"))
    source = np.where(source == target, 0.7 * source, source)  # A repeat points at its own node.
    direction = (target - source) / np.abs(target - source)
    tail, head = source + (0.06 + 0.02j) * direction, target + (-0.09 + 0.02j) * direction
    size = transitions["difference"].abs()
    arrows = transitions[["source", "target", "group", "value", "value_other", "p_value"]].assign(
        x=tail.real,
        y=tail.imag,
        x2=head.real,
        y2=head.imag,
        angle=(90 - np.angle(direction, deg=True)) % 360,
        width=1 + 4 * size / (size.max() or 1),
        opacity=np.where(transitions["significant"], 1, 0.25),
    )
    scale = alt.Scale(domain=[-1.4, 1.4], nice=False)

    def encode_position(x: str, y: str) -> tuple[alt.X, alt.Y]:
        return alt.X(f"{x}:Q", axis=None, scale=scale), alt.Y(f"{y}:Q", axis=None, scale=scale)

    base = alt.Chart(arrows).encode(
        color=alt.Color("group:N", title=None, scale=charts.create_colour_scale(groups)),
        opacity=alt.Opacity("opacity:Q", scale=None),
        tooltip=[
            "source:N",
            "target:N",
            *(
                alt.Tooltip(f"{name}:Q", format=".3~g")
                for name in ("value", "value_other", "p_value")
            ),
        ],
    )
    points = nodes.to_numpy()
    labels = [truncate_label(name, 16) for name in names]
    node_rows = pd.DataFrame({"x": points.real, "y": points.imag, "label": labels})
    node_chart = alt.Chart(node_rows.assign(label_x=1.2 * points.real, label_y=1.12 * points.imag))
    return alt.layer(
        base.mark_rule().encode(
            *encode_position("x", "y"),
            x2="x2:Q",
            y2="y2:Q",
            strokeWidth=alt.StrokeWidth("width:Q", scale=None),
        ),
        base.mark_point(shape="triangle", filled=True, size=130).encode(
            *encode_position("x2", "y2"), angle=alt.Angle("angle:Q", scale=None)
        ),
        node_chart.mark_circle(size=110, color="black", opacity=1).encode(
            *encode_position("x", "y")
        ),
        node_chart.mark_text(fontSize=12).encode(
            *encode_position("label_x", "label_y"), text="label:N"
        ),
        width=DIAGRAM_WIDTH,
        height=DIAGRAM_WIDTH,
    )


def create_map_chart(sample: SequenceSample, occurrences: pd.DataFrame) -> alt.TopLevelMixin:
    """Plot a map for each group, with the `occurrences` of one pattern, for print."""
    sequences = sample.sequences
    tracks = sample.read_lines(sample.sample_steps(max(8, MAX_PRINTED_POINTS // len(sequences))))
    axes = _create_map_axes(sample, np.vstack(tracks))

    def create_layer(lines: list[Any], **style: Any) -> alt.Chart:
        """Draw `lines` as one mark, separated by NaN, which renders far faster."""
        points = np.vstack([np.empty((0, 2)), *(np.vstack([line, [np.nan] * 2]) for line in lines)])
        chart = alt.Chart(pd.DataFrame(points, columns=["x", "y"]).reset_index())
        style |= {"clip": True, "strokeCap": "round", "invalid": "break-paths-show-domains"}
        return chart.mark_line(**style).encode(*axes, order="index:Q")

    outline, panels = list(map(sample.unwrap_longitudes, sample.data.metadata.outline)), []
    for group, members in list(sequences.groupby("group").indices.items())[:MAX_PRINTED_MAPS]:
        rows = occurrences[occurrences["sequence"].isin(sequences.index[members])]
        spans = rows[["first_step", "last_step"]].to_numpy()[:: len(rows) // 2000 + 1]
        highlights = sample.read_lines([np.linspace(a, b, 4).astype(int) for a, b in spans])
        layers = [
            create_layer([tracks[i] for i in members], color=charts.GREY, strokeWidth=0.4),
            create_layer(highlights, color=HIGHLIGHT_COLOUR, strokeWidth=1.4),
            create_layer(outline, color="black", strokeWidth=0.6),
        ]
        panels.append(alt.layer(*layers, title=str(group), width=MAP_WIDTH, height=MAP_WIDTH))
    return alt.concat(*panels, columns=2)


def _create_map_axes(sample: SequenceSample, points: np.ndarray) -> tuple[alt.X, alt.Y]:
    """Return axes of equal scale that contain all `points`."""
    low, high, aspect = points.min(axis=0), points.max(axis=0), np.array([sample.aspect_ratio, 1])
    radius = 0.53 * max(*(high - low) * aspect, 1e-9) / aspect
    x, y = np.column_stack([(low + high) / 2 - radius, (low + high) / 2 + radius]).tolist()
    space, axis = sample.space, alt.Axis(grid=False, tickCount=5)
    x_title, y_title = format_map_axis_titles(space.is_geographic, space.unit)
    y_scale = alt.Scale(domain=y, nice=False, reverse=space.unit == "px")
    return (
        alt.X("x:Q", title=x_title, axis=axis).scale(domain=x, nice=False),
        alt.Y("y:Q", title=y_title, axis=axis, scale=y_scale),
    )
