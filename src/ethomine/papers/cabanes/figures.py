"""The figures of Cabanes and Bennani, drawn from the rebuilt tables."""

from typing import Any

import altair as alt
import pandas as pd

from ethomine.papers.cabanes.constants import STAGE_TITLES
from ethomine.report.charts import GREY, PALETTE, WIDTH

PANEL_SIZE = 200


def _encode_xy(points: pd.DataFrame) -> dict[str, Any]:
    """Return x and y channels on the same scale, with no axes, since the units are arbitrary."""
    lower, upper = points[["x", "y"]].min(), points[["x", "y"]].max()
    centre, half_range = (lower + upper) / 2, 0.52 * (upper - lower).max()
    x, y = (
        alt.Scale(domain=[centre[axis] - half_range, centre[axis] + half_range], nice=False)
        for axis in "xy"
    )
    return {"x": alt.X("x:Q", scale=x, axis=None), "y": alt.Y("y:Q", scale=y, axis=None)}


def _build_panel(chart: Any, title: str) -> Any:
    return chart.properties(
        width=PANEL_SIZE, height=PANEL_SIZE, title=alt.Title(title, fontWeight="normal")
    )


def _plot_points(
    rows: pd.DataFrame, xy: dict[str, Any], size: int, by: str | None = None
) -> alt.Chart:
    colour = (
        alt.Color(f"{by}:N", legend=None, scale=alt.Scale(range=list(PALETTE)))
        if by
        else alt.value("#555")
    )
    return alt.Chart(rows).mark_circle(size=size, opacity=0.9).encode(**xy, color=colour)


def plot_stages(points: pd.DataFrame, prototypes: pd.DataFrame, links: pd.DataFrame) -> Any:
    """Draw Figure 1: the data, the prototypes' components and basins, and the clusters."""
    points, prototypes = points[["x", "y", "cluster"]].round(2), prototypes.round(4)
    xy = _encode_xy(points)
    lines = alt.Chart(links.round(2)).mark_rule(color=GREY).encode(**xy, x2="x2", y2="y2")
    heights = alt.Chart(prototypes).mark_circle(size=24, opacity=1)
    heights = heights.encode(**xy, color=alt.Color("density:Q", legend=None).scale(scheme="blues"))
    modes = alt.Chart(prototypes[prototypes["mode"]]).mark_point(color=PALETTE[5], size=70)
    panels = {
        "data": _plot_points(points, xy, 5),
        "mode": lines + heights + modes.encode(**xy),
        "cluster": _plot_points(points, xy, 5, "cluster"),
    } | {
        by: lines + _plot_points(prototypes, xy, 24, by) for by in ("connected", "basin", "merged")
    }
    ordered = (_build_panel(panels[stage], title) for stage, title in STAGE_TITLES.items())
    return alt.concat(*ordered, columns=3).resolve_scale(color="independent")


def plot_density(points: pd.DataFrame, grid: pd.DataFrame) -> Any:
    """Draw Figure 2 or 3: the data, the density estimated from its map, and the true density."""
    xy, half_side = _encode_xy(grid), grid["x"].drop_duplicates().diff().max() / 2
    cells = grid[["estimated", "true"]].assign(
        x=grid["x"] - half_side,
        x2=grid["x"] + half_side,
        y=grid["y"] - half_side,
        y2=grid["y"] + half_side,
    )
    scale = alt.Scale(scheme="blues", domain=[0, cells[["estimated", "true"]].max().max()])
    panels = [_build_panel(_plot_points(points[["x", "y"]].round(2), xy, 5), "(a) Data")]
    for field, title in (("estimated", "(b) Estimated density"), ("true", "True density")):
        colour: dict[str, Any] = {"shorthand": f"{field}:Q", "scale": scale, "legend": None}
        squares = alt.Chart(cells.round(4)).mark_rect(strokeWidth=0.6)
        # An outline in the same colour hides the seams between the squares.
        squares = squares.encode(
            **xy, x2="x2", y2="y2", fill=alt.Fill(**colour), stroke=alt.Stroke(**colour)
        )
        panels.append(_build_panel(squares, title))
    return alt.hconcat(*panels)


def plot_scores(clustering: pd.DataFrame, score: str) -> Any:
    """Draw a labelled heatmap of `score` for each problem and method."""
    base = alt.Chart(clustering[["problem", "method", score]], width=WIDTH - 80).encode(
        x=alt.X("problem:N", sort=None, title=None).axis(orient="top", labelAngle=-30),
        y=alt.Y("method:N", sort=None, title=None),
    )
    colour = alt.Color(f"{score}:Q", legend=None).scale(scheme="blues", domain=[0, 1])
    text_colour = alt.condition(f"datum.{score} > 0.6", alt.value("white"), alt.value("black"))
    text = base.mark_text().encode(text=alt.Text(f"{score}:Q", format=".2f"), color=text_colour)
    return base.mark_rect(stroke="white").encode(color=colour) + text


def plot_transport(spans: pd.DataFrame) -> alt.Chart:
    """Draw Figure 11: each ant's observed transport above the activity that holds most of it."""
    scale = alt.Scale(domain=["observed", "found"], range=["#333333", PALETTE[1]])
    return (
        alt.Chart(spans.round(3), width=WIDTH, height=11 * spans["animal"].nunique())
        .mark_bar()
        .encode(
            x=alt.X("start:Q", title="Time (h)"),
            x2="end",
            y=alt.Y("animal:N", title=None).axis(labelFontSize=9),
            yOffset=alt.YOffset("by:N", sort=["observed", "found"]),
            color=alt.Color("by:N", scale=scale, title=None),
        )
    )


def plot_dynamics(timeline: pd.DataFrame, scale: alt.Scale) -> alt.Chart:
    """Draw Figure 12: the number of ants in each activity over time."""
    return (
        alt.Chart(timeline.round(3))
        .mark_line()
        .encode(
            x=alt.X("hour:Q", title="Time (h)"),
            y=alt.Y("animals:Q", title="Ants"),
            color=alt.Color("activity:N", scale=scale, title=None),
        )
    )
