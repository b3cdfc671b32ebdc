"""The theme, colours and selection that all figures share, on the page and in print."""

import colorsys
from collections.abc import Iterable
from typing import Any

import altair as alt
import pandas as pd

from ethomine.core.times import to_seconds

# Okabe and Ito's colours, then Paul Tol's muted set: both are safe for colour blindness.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288"),
    *("#882255", "#44AA99", "#999933", "#AA4499", "#117733", "#DDCC77", "#88CCEE", "#CC6677"),
)
GREY = "#B8BCC2"
BACKGROUND_LABEL = "A0"
"""The label, in any table of events, of time that belongs to no activity. It is always grey."""
WIDTH = 620

SELECTION_PARAMETER = "chosen"
"""The Vega parameter that holds the selected value, in a figure that has a `link`."""

THEME: dict[str, Any] = {
    "aria": False,  # An ARIA label on every mark would double the size of the SVG.
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None, "continuousWidth": WIDTH, "continuousHeight": 240},
    "axis": {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#ECEEF0",
        "labelLimit": 220,
    },
    "axisTemporal": {
        "format": dict.fromkeys(["minutes", "hours"], "%H:%M")
        | dict.fromkeys(["date", "week"], "%-d %b")
    },
    "legend": {"labelFontSize": 11, "titleFontSize": 11, "orient": "bottom", "columns": 4},
    "header": {"labelFontSize": 12, "titleFontSize": 12},
    "range": {"category": list(PALETTE), "heatmap": {"scheme": "blues"}},
    "mark": {"color": PALETTE[0]},
}


def choose_palette(names: Iterable[str]) -> dict[str, str]:
    """Map `names` to colours. The same set of names gets the same colours in every section.

    Pass all the behaviours of a table, not just those that one figure shows.
    """

    def generate_colour(index: int) -> str:
        if index < len(PALETTE):
            return PALETTE[index]
        channels = colorsys.hls_to_rgb(index * 0.618 % 1, 0.35 + 0.15 * (index % 3), 0.45)
        return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)

    unique_names = set(map(str, names))
    background = {BACKGROUND_LABEL: GREY} if BACKGROUND_LABEL in unique_names else {}
    others = sorted(unique_names - {BACKGROUND_LABEL})
    return background | {name: generate_colour(index) for index, name in enumerate(others)}


def create_colour_scale(names: Iterable[str]) -> alt.Scale:
    """Return the colour scale of `choose_palette`."""
    palette = choose_palette(names)
    return alt.Scale(domain=list(palette), range=list(palette.values()))


def create_selection_predicate(field: str) -> str:
    """Return a Vega expression that tests whether a mark's `field` has the selected value."""
    return f"datum[{field!r}] == {SELECTION_PARAMETER}"


def create_highlight_condition(field: str) -> Any:
    """Return an opacity that fades all marks but those whose `field` has the selected value."""
    predicate = f"{SELECTION_PARAMETER} == null || {create_selection_predicate(field)}"
    return alt.condition(predicate, alt.value(1), alt.value(0.15))


def to_plot_data(times: pd.Series, timezone: str | None = None) -> tuple[pd.Series, dict[str, Any]]:
    """Return times as numbers to plot, and the keywords of their ``alt.X`` encoding.

    Instants are shown in `timezone`, wherever the page is opened.
    """
    if not pd.api.types.is_datetime64_any_dtype(times):
        return times, {"type": "quantitative", "title": "Time (s)"}
    local = times.dt.tz_convert(timezone or "UTC").dt.tz_localize(None)
    encoding = {"type": "temporal", "scale": alt.Scale(type="utc")}
    milliseconds = pd.Series(to_seconds(local) * 1000, index=times.index).round()
    return milliseconds, encoding | {"title": f"Time ({timezone or 'UTC'})"}
