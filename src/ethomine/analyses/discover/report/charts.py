"""The charts of discovered activities. A click on an activity highlights it in all of them."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ethomine.core.times import to_seconds
from ethomine.intervals.algebra import split_at_edges
from ethomine.report.charts import GREY, WIDTH, create_highlight_condition, to_plot_data
from ethomine.report.ethogram import format_times

LINK = "behaviour"  # The column that links the charts.
MAX_CATEGORIES = 30
MAP_WIDTH = 340  # The circles do not scale with the page, so the map must fit a phone.
RHYTHM_BIN_SECONDS = 900.0  # Every time zone's offset is a multiple of this.
HEATMAP_SCALE = alt.Scale(zero=True, range=["#F2F6FA", "#08519C"], interpolate="lab")


class ActivityCharts:
    """Charts that share the `order` and colour `scale` of the activities in the column `LINK`."""

    def __init__(self, order: list[str], scale: alt.Scale) -> None:
        self.order = order
        legend = alt.Legend(title=None, symbolType="square")
        self.channels: dict[str, Any] = {
            "color": alt.Color(f"{LINK}:N", scale=scale, legend=legend),
            "opacity": create_highlight_condition(LINK),
        }

    def plot_timeline(self, timeline: pd.DataFrame, timezone: str | None) -> alt.TopLevelMixin:
        """Stack the number of animals in each activity over time, with one panel per period."""
        times, encoding = to_plot_data(timeline["time"], timezone)
        period_starts = timeline.groupby("period")["time"].transform("min")
        period = "From " + format_times(period_starts, timezone)
        rows = timeline.assign(time=times, animals=timeline["animals"].round(2), period=period)
        chart = alt.Chart(rows).mark_area(interpolate="step-after")
        chart = chart.encode(
            x=alt.X("time", **encoding),
            y=alt.Y("animals:Q", title="Animals", impute=None),
            tooltip=[alt.Tooltip(f"{LINK}:N", title="Activity")],
            **self.channels,
        )
        if timeline["period"].nunique() == 1:
            return chart
        facet = alt.Facet("period:N", title=None, sort=period.unique().tolist())
        panels = chart.properties(width=WIDTH, height=110).facet(facet, columns=1)
        return panels.resolve_scale(x="independent")

    def plot_daily_rhythm(self, events: pd.DataFrame, timezone: str | None) -> alt.Chart:
        """Stack the activities' shares of each hour of the day."""
        start, end = to_seconds(events["time"]), to_seconds(events["end"])
        first, last = start.min() // RHYTHM_BIN_SECONDS, end.max() // RHYTHM_BIN_SECONDS
        edges = RHYTHM_BIN_SECONDS * np.arange(first, last + 2)
        bouts, bins, seconds = split_at_edges(start, end, edges)
        hours = pd.to_datetime(edges, unit="s", utc=True).tz_convert(timezone or "UTC").hour
        parts = pd.DataFrame({"hour": hours[bins], LINK: events[LINK].array[bouts], "s": seconds})
        rows = parts.groupby(["hour", LINK], as_index=False)["s"].sum()
        title = f"Hour of the day ({timezone or 'UTC'})"
        x = alt.X("hour:O", scale=alt.Scale(domain=[*range(24)]), title=title)
        x = x.axis(labelAngle=0, values=[*range(0, 24, 3)])
        y = alt.Y("s:Q", stack="normalize", title="Share of time present")
        chart = alt.Chart(rows.round(), width=WIDTH, height=180)
        return chart.mark_bar().encode(x=x, y=y, **self.channels)

    def plot_phase_shares(self, shares: pd.DataFrame) -> alt.Chart:
        """Stack the animals' mean share of each activity in each phase."""
        chart = alt.Chart(shares, width=WIDTH, height=22 * shares["phase"].nunique())
        return chart.mark_bar().encode(
            x=alt.X("share:Q", stack="normalize", title="Mean share of time present"),
            y=alt.Y("phase:N", sort=None, title=None),
            tooltip=[f"{LINK}:N", alt.Tooltip("share:Q", format=".0%")],
            **self.channels,
        )

    def _plot_heatmap(
        self, rows: pd.DataFrame, columns: list[str], x_title: str, y_title: str, legend_title: str
    ) -> alt.Chart:
        """Plot the fraction ``value`` for each activity and ``column``."""
        width, height = min(40 * len(columns), WIDTH), 22 * rows[LINK].nunique()
        chart = alt.Chart(rows[[LINK, "column", "value"]], width=width, height=height)
        colour = alt.Color("value:Q", title=legend_title, scale=HEATMAP_SCALE)
        return chart.mark_rect(stroke="white").encode(
            x=alt.X("column:N", scale=alt.Scale(domain=columns), title=x_title).axis(
                labelAngle=-45
            ),
            y=alt.Y(f"{LINK}:N", sort=self.order, title=y_title),
            color=colour.legend(format=".0%"),
            opacity=create_highlight_condition(LINK),
            tooltip=[f"{LINK}:N", "column:N", alt.Tooltip("value:Q", format=".0%")],
        )

    def plot_profiles(self, rows: pd.DataFrame, x_title: str, legend_title: str) -> alt.Chart:
        """Plot each activity's ``value`` at the most used places, or for each feature."""
        top_columns = rows.groupby("column")["value"].max().nlargest(MAX_CATEGORIES).index
        rows = rows[rows["column"].isin(top_columns)]
        columns = rows["column"].unique().tolist()
        return self._plot_heatmap(rows, columns, x_title, "Activity", legend_title)

    def plot_transitions(self, transitions: pd.DataFrame) -> alt.Chart:
        """Plot the probability of each transition between activities."""
        rows = transitions.rename(columns={"next": "column", "probability": "value"})
        return self._plot_heatmap(rows, self.order, "To", "From", "Share of changes")

    def plot_som(self, cells: pd.DataFrame) -> alt.Chart:
        """Plot the map's cells, sized by their window counts."""
        side = min(26, MAP_WIDTH // (cells["column"].max() + 1))
        size = alt.Scale(type="sqrt", range=[4, side**2], zero=True)
        colour = self.channels["color"].legend(title=None, columns=3, symbolType="square")
        chart = alt.Chart(cells.drop(columns="code"), width=alt.Step(side), height=alt.Step(side))
        return chart.mark_circle().encode(
            x=alt.X("column:O", axis=None),
            y=alt.Y("row:O", axis=None),
            size=alt.Size("windows:Q", scale=size, legend=None),
            tooltip=[f"{LINK}:N", "windows:Q"],
            **self.channels | {"color": colour},
        )


def plot_place_spots(spots: pd.DataFrame) -> alt.Chart:
    """Plot the share of time at the most used places."""
    rows = spots.head(MAX_CATEGORIES).assign(spot=spots["spot"].replace("", "neither"))
    scale = alt.Scale(domain=["hot", "neither", "cold"], range=["#D55E00", GREY, "#56B4E9"])
    chart = alt.Chart(rows[["place", "share", "spot"]], width=WIDTH - 100, height=16 * len(rows))
    return chart.mark_bar().encode(
        x=alt.X("share:Q", title="Share of time", axis=alt.Axis(format="%")),
        y=alt.Y("place:N", sort=None, title=None),
        color=alt.Color("spot:N", scale=scale, title=None),
        tooltip=["place:N", alt.Tooltip("share:Q", format=".1%")],
    )


def plot_track_spots(spots: pd.DataFrame, unit: str) -> alt.Chart:
    """Plot the share of time in each visited square."""
    if "lon" in spots:
        x, y, titles = spots["lon"], spots["lat"], ["Longitude (°)", "Latitude (°)"]
    else:
        x, y, titles = spots["x"], spots["y"], [axis + f" ({unit})" * bool(unit) for axis in "xy"]
    half_side = spots["side"].iloc[0] / 2
    bounds = {"x": x - half_side, "x2": x + half_side, "y": y - half_side, "y2": y + half_side}
    width, height = np.ptp(x) + 2 * half_side, np.ptp(y) + 2 * half_side
    width *= np.cos(np.radians(y.mean())) if "lon" in spots else 1
    pixels, scale = 420 / max(width, height), alt.Scale(zero=False, nice=False)
    rows = pd.DataFrame(bounds).assign(share=spots["share"])
    chart = alt.Chart(rows, width=round(width * pixels), height=round(height * pixels))
    colour = alt.Color("share:Q", scale=alt.Scale(type="log"), title="Share of time")
    return chart.mark_rect().encode(
        x=alt.X("x:Q", title=titles[0], scale=scale),
        y=alt.Y("y:Q", title=titles[1], scale=scale),
        x2="x2",
        y2="y2",
        color=colour.legend(format=".2~%"),
        tooltip=[alt.Tooltip("share:Q", format=".2%")],
    )
