"""The parts of the report on the states of tracks: their measures, map, postures and hierarchy."""

from itertools import combinations
from pathlib import Path

import altair as alt
import numpy as np
import pandas as pd

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.report.charts import LINK, ActivityCharts
from ethomine.analyses.discover.windows.series import iter_row_groups
from ethomine.analyses.discover.windows.window_config import POSITION_COLUMNS, WindowingConfig
from ethomine.report.section import Section
from ethomine.storage.clean_table import CleanTable

PLOTTED_MEASURES = (
    *("step length", "turning angle", "speed", "turning", "VeDBA", "pitch", "gap to neighbour"),
    *("distance to neighbour", "bout length"),
)
MAX_PANELS, MAX_MAP_POINTS, MAP_SIDE = 6, 2500, 340


def add_distributions(
    section: Section, charts: ActivityCharts, rows: pd.DataFrame, config: WindowingConfig
) -> None:
    """Plot each state's quantiles of the field's usual measures, and tabulate all medians."""
    rows = rows[rows[LINK].isin(charts.order)].dropna(subset="median")
    panel = rows["measure"] + (" (" + rows["unit"] + ")").where(rows["unit"] != "", "")
    rows = rows.assign(
        panel=panel,
        state=rows["code"].where(rows["code"] == rows[LINK], rows["code"] + " " + rows[LINK]),
    )
    measures = [m for m in (*PLOTTED_MEASURES, *config.sensors) if m in set(rows["measure"])]
    if "gap to neighbour" in measures:
        measures.remove("distance to neighbour")
    plotted = rows.set_index("measure").loc[measures[:MAX_PANELS]]
    base = alt.Chart(width=MAP_SIDE - 60, height=alt.Step(16)).encode(
        y=alt.Y("state:N", sort=None, title=None), **charts.channels
    )
    layers = (
        base.mark_rule().encode(x=alt.X("p10:Q", title=None), x2="p90"),
        base.mark_bar(size=10).encode(x="p25:Q", x2="p75", tooltip=["state:N", "median:Q"]),
        base.mark_tick(size=14, thickness=2).encode(x="median:Q", color=alt.value("black")),
    )
    facet = alt.Facet("panel:N", title=None, sort=plotted["panel"].unique().tolist())
    chart = alt.layer(*layers, data=plotted).facet(facet, columns=1).resolve_scale(x="independent")
    caption = (
        "How the activities differ. A bar spans the middle half of the windows or bouts, a line "
        "the middle 80%, and the tick is the median."
    )
    section.add_figure(chart, "profiles", caption, link=LINK)
    medians = rows.pivot_table("median", "panel", "state", sort=False).reset_index(names="Measure")
    section.add_table(medians, "The median of every measure in each activity.", collapsed=True)
    if config.signals and len(config.points) > 2:
        _add_postures(section, charts, rows, config.points, config.signals.body_axis)


def reconstruct_posture(spans: np.ndarray, rear: int, front: int) -> np.ndarray:
    """Place points by classical scaling of their `spans`, with `rear` at 0 and `front` along x.

    >>> spans = np.array([[0, 4, 5], [4, 0, 3], [5, 3, 0.0]])
    >>> np.abs(reconstruct_posture(spans, 0, 1)).round(6).tolist()
    [0.0, 4.0, 5.0]
    """
    centring = np.eye(len(spans)) - 1 / len(spans)
    values, vectors = np.linalg.eigh(-0.5 * centring @ spans**2 @ centring)
    points = vectors[:, -2:] * np.sqrt(values[-2:].clip(0)) @ np.array([1j, 1])
    points = (points - points[rear]) * np.exp(-1j * np.angle(points[front] - points[rear]))
    # Distances do not tell left from right, so every posture is mirrored to the same side.
    lateral = points.imag[np.abs(points.imag) > np.abs(points.imag).max() / 2]
    return points.conj() if len(lateral) and lateral[0] < 0 else points


def _add_postures(
    section: Section, charts: ActivityCharts, rows: pd.DataFrame, points: list[str], axis: list[str]
) -> None:
    parts, names = [], [f"span from {a} to {b}" for a, b in combinations(points, 2)]
    for (state, activity), measures in rows.groupby(["state", LINK], sort=False):
        medians = measures.set_index("measure")["median"].reindex(names)
        if medians.notna().all():
            spans = np.zeros((len(points), len(points)))
            spans[np.triu_indices(len(points), 1)] = medians
            posture = reconstruct_posture(spans + spans.T, *map(points.index, axis))
            columns = {"point": points, "x": posture.real, "y": posture.imag}
            parts.append(pd.DataFrame(columns | {"state": state, LINK: activity}))
    if not parts:
        return
    data = pd.concat(parts)
    domains = [[data[name].min() - 0.15, data[name].max() + 0.15] for name in "xy"]
    height = round(MAP_SIDE * np.ptp(domains[1]) / np.ptp(domains[0]))
    x, y = (alt.Scale(domain=domain, nice=False) for domain in domains)
    base = alt.Chart(data, width=MAP_SIDE, height=height).encode(
        x=alt.X("x:Q", scale=x, title="Along the body (body lengths)"),
        y=alt.Y("y:Q", scale=y, title="Across it"),
    )
    marks = base.mark_circle(size=70).encode(tooltip=["state:N", "point:N"], **charts.channels)
    labels = base.mark_text(dy=-12, fontSize=10).encode(text="point:N")
    caption = "The typical posture in each activity, from the median distances between body points."
    chart = marks + labels.properties(data=parts[0])
    section.add_figure(chart, "postures", caption, link=LINK)


def add_state_map(section: Section, charts: ActivityCharts, windows: CleanTable, unit: str) -> None:
    """Plot evenly spaced windows at their positions, coloured by activity."""
    if not (axes := [name for name in POSITION_COLUMNS if name in windows][:2]):
        return
    stride = -(-windows.row_count // MAX_MAP_POINTS)
    groups = iter_row_groups(windows, ["activity", *axes])
    rows = pd.concat(group.to_pandas()[::stride] for group in groups).dropna()
    if rows.empty:
        return
    rows = rows.set_axis([LINK, "x", "y"], axis=1)
    titles = [axis + f" ({unit})" * bool(unit) for axis in "xy"]
    if is_geographic := axes[0] == "lon":
        titles = ["Longitude (°)", "Latitude (°)"]
        if np.ptp(rows["x"] % 360) < np.ptp(rows["x"]) - 1:  # The tracks cross the antimeridian.
            rows["x"] %= 360
    width = np.ptp(rows["x"]) * (np.cos(np.radians(rows["y"].mean())) if is_geographic else 1)
    sides = np.array([width, np.ptp(rows["y"])]) + 1e-9
    pixels, scale = (MAP_SIDE * sides / sides.max()).clip(80), alt.Scale(zero=False, nice=False)
    chart = alt.Chart(rows, width=round(pixels[0]), height=round(pixels[1])).mark_circle(size=12)
    x = alt.X("x:Q", scale=scale, title=titles[0])
    chart = chart.encode(x=x, y=alt.Y("y:Q", scale=scale, title=titles[1]), **charts.channels)
    caption = f"Where each activity takes place: {len(rows):,} evenly spaced windows."
    section.add_figure(chart, "activity-map", caption, link=LINK)


def format_held_out_test(choice: schemas.LevelChoice) -> str:
    """State how much better two states predict held-out windows than one."""
    return (
        f"On held-out windows, two states gain {choice.held_out_gain:.3f} in log-likelihood a "
        f"window over one (t = {choice.t_statistic:.1f}; 0.002 and 3 are the least that count)."
    )


def add_hierarchy(section: Section, nodes: pd.DataFrame, path: Path) -> None:
    """Tabulate the evidence for each level of the hierarchy at `path`, and its `nodes`."""
    choice = schemas.HIERARCHY.read_metadata(path)
    chosen = nodes.loc[nodes["chosen"], "level"].iloc[0]
    section.add_heading("How many activities?")
    request = "" if chosen == choice.default_level else f" The study asks for {chosen}."
    section.add_text(
        f"The default level is {choice.default_level}, because {choice.reason}.{request} "
        f"{format_held_out_test(choice)} For another level, add a line such as "
        f"`activities: {chosen + 1}` to the analysis."
    )
    if (nodes := nodes[nodes["level"] > 1]).empty:
        return
    levels = nodes.drop_duplicates("level")[["level", "separation", "persistence"]]
    caption = (
        "The evidence for the two least distinct states of each level. Separation is the depth of "
        "the valley in density between them: 0 if they grade into each other, 1 if nothing lies "
        "between. Persistence is how far an animal in one stays in it: 0 is chance, 1 is always."
    )
    formats = {"Separation": ".2f", "Persistence": ".2f"}
    section.add_table(levels.rename(columns=str.capitalize), caption, formats=formats)
    origins = nodes["parent"] + nodes["from_parent"].map(" ({:.0%})".format)
    columns = {"Level": nodes["level"], "State": nodes["code"], "Time": nodes["share"]}
    columns |= {"From": origins.where(nodes["level"] > 2), "Description": nodes["description"]}
    caption = (
        "The hierarchy, from broad states to fine ones. From is the state one level up that holds "
        "most of a state's time. Each level numbers its states afresh."
    )
    section.add_table(pd.DataFrame(columns), caption, formats={"Time": ".0%"}, collapsed=True)
