"""Ethograms and time budgets of labelled bouts."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ethomine.core.units import format_duration
from ethomine.intervals.algebra import merge_intervals, split_at_edges, unite_intervals
from ethomine.intervals.bouts import compute_durations
from ethomine.report import charts
from ethomine.report.formatting import format_count
from ethomine.report.section import Section

MAX_STRIPS, MAX_MARKS, STRIP_HEIGHT = 40, 6000, 16
EXAMPLES_PER_BEHAVIOUR = 8
DARK_PHASE_PATTERN = r"(?:^|[\W_])(?:dark|night|scotophase)"


def format_subject_names(rows: pd.DataFrame) -> pd.Series:
    """Name each row's subject by its animal, and its session if an animal is in several."""
    animal, session = rows["animal"], rows["session"]
    if (animal == "").all():
        return ("Session " + session).mask(session == "", "The group")
    return session + " · " + animal if session.groupby(animal).nunique().max() > 1 else animal


def format_times(times: pd.Series, timezone: str | None) -> pd.Series:
    """Format instants as local times in `timezone`, and elapsed seconds as H:MM:SS.S."""
    if pd.api.types.is_datetime64_any_dtype(times):
        return times.dt.tz_convert(timezone or "UTC").dt.strftime("%Y-%m-%d %H:%M:%S")

    def format_elapsed(seconds: float) -> str:
        minutes, rest = divmod(abs(seconds), 60)
        return f"{'−' * (seconds < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:04.1f}"

    return times.round(1).map(format_elapsed, "ignore")


def _sample_subjects(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str], str]:
    """Return the rows of evenly spaced subjects, their natural order, and a caption suffix."""
    rows = rows.assign(subject=format_subject_names(rows))
    names = rows["subject"].drop_duplicates()
    names = names.iloc[names.str.replace(r"\d+", lambda m: m[0].zfill(20), regex=True).argsort()]
    if len(names) <= MAX_STRIPS:
        return rows, names.tolist(), ""
    sample = names.iloc[np.linspace(0, len(names) - 1, MAX_STRIPS).astype(int)].tolist()
    suffix = f" {len(sample)} of {len(names):,} are shown."
    return rows[rows["subject"].isin(sample)], sample, suffix


def _downsample_bouts(bouts: pd.DataFrame, bin_count: int) -> pd.DataFrame:
    """Label each of `bin_count` equal time bins with each subject's longest behaviour in it.

    A bin takes its `onset` and `seconds` from the bout of that behaviour that fills most of it.
    """
    edges = np.linspace(bouts["time"].min(), bouts["end"].max(), bin_count + 1)
    index, bins, duration = split_at_edges(bouts["time"].to_numpy(), bouts["end"].to_numpy(), edges)
    parts = bouts[["subject", "behaviour", "onset", "seconds"]].iloc[index].reset_index(drop=True)
    parts = parts.assign(bin=bins, duration=duration)
    groups = parts.groupby(["subject", "bin", "behaviour"])["duration"]
    totals = groups.agg(["sum", "idxmax"]).reset_index()
    longest = parts.loc[totals.loc[totals.groupby(["subject", "bin"])["sum"].idxmax(), "idxmax"]]
    return longest.assign(time=edges[longest["bin"]], end=edges[longest["bin"] + 1])


def _compress_gaps(bouts: pd.DataFrame, axis: dict[str, Any]) -> dict[str, Any]:
    """Shorten the gaps in `bouts`, in place, if they would fill the chart. Return the axis."""
    extent = bouts["end"].max() - bouts["time"].min()
    start, end = unite_intervals(bouts[["time", "end"]], extent / 200).T
    durations, is_temporal = end - start, axis["type"] == "temporal"
    if durations.sum() > 0.7 * extent:
        return axis
    widths = durations + durations.mean() / 20
    offsets = np.cumsum(widths) - widths
    shift = (offsets - start)[start.searchsorted(bouts["time"], "right") - 1]
    bouts[["time", "end"]] += shift[:, None]
    if is_temporal:
        labels = pd.to_datetime(start, unit="ms").strftime("%d %b %H:%M").tolist()
    else:
        labels = [f"{seconds:,.0f}" for seconds in start]
    values = np.round(offsets).tolist()
    style: dict[str, Any] = {"labelAlign": "left", "labelOverlap": "greedy", "labelSeparation": 8}
    ticks = alt.Axis(values=values, labelExpr=f"{labels}[indexof({values}, datum.value)]", **style)
    scale = alt.Scale(nice=False, zero=False)
    longest = format_duration(durations.max() / (1000 if is_temporal else 1))
    title = f"{axis['title']}, with breaks shortened; the longest period lasts {longest}"
    return {"type": "quantitative", "title": title, "axis": ticks, "scale": scale}


def _create_strip_chart(rows: pd.DataFrame, y: alt.Y, behaviours: pd.Series) -> alt.Chart:
    """Return a chart without a mark or x, with a strip a subject and a colour a behaviour."""
    height = STRIP_HEIGHT * rows["subject"].nunique() + 8
    scale = charts.create_colour_scale(behaviours.unique())
    colour = alt.Color("behaviour:N", scale=scale, title=None)
    opacity = charts.create_highlight_condition("behaviour")
    return alt.Chart(rows, width=charts.WIDTH, height=height).encode(y, colour, opacity=opacity)


def _create_date_axis(axis: dict[str, Any], extent: pd.Series) -> dict[str, Any]:
    """Return the temporal `axis` with a date under each time, and the years of `extent`."""
    years = " to ".join(pd.to_datetime(extent, unit="ms").dt.strftime("%Y").unique())
    clock = "utcFormat(datum.value, utcseconds(datum.value) ? '%H:%M:%S' : '%H:%M')"
    ticks = alt.Axis(labelExpr=f"[{clock}, utcFormat(datum.value, '%-d %b')]", tickCount=8)
    return axis | {"axis": ticks, "title": f"{axis['title']}, {years}"}


def _find_dark_spans(bouts: pd.DataFrame) -> pd.DataFrame:
    """Return each subject's intervals in a dark `phase`, merged across gaps under a pixel wide."""
    phases = bouts["phase"] if "phase" in bouts else pd.Series("", bouts.index)
    is_dark = phases.astype("str").str.contains(DARK_PHASE_PATTERN, case=False, na=False)
    spans = bouts.loc[is_dark, ["subject", "time", "end"]].rename(columns={"time": "start"})
    if len(spans):
        pixel = (bouts["end"].max() - bouts["time"].min()) / charts.WIDTH
        spans = merge_intervals(spans, ["subject"], pixel)
    return spans.rename(columns={"start": "time"})


def _plot_ethogram(events: pd.DataFrame, timezone: str | None) -> tuple[alt.TopLevelMixin, str]:
    """Return the chart of `events`, and a caption suffix that says what it leaves out."""
    bouts, order, suffix = _sample_subjects(events)
    bouts["onset"], bouts["seconds"] = bouts["time"], compute_durations(bouts["time"], bouts["end"])
    bouts["time"], axis = charts.to_plot_data(bouts["time"], timezone)
    bouts["end"] = charts.to_plot_data(bouts["end"], timezone)[0]
    units_per_second = 1000 if axis["type"] == "temporal" else 1
    axis = _compress_gaps(bouts, axis)
    if axis["type"] == "temporal":
        axis = _create_date_axis(axis, bouts["time"].agg(["min", "max"]))
    if len(dark_spans := _find_dark_spans(bouts)):
        axis["title"] = [axis["title"], "A black line above a strip marks the dark phase"]
    if len(bouts) > MAX_MARKS:
        bouts = _downsample_bouts(bouts, min(charts.WIDTH, MAX_MARKS // len(order)))
        bin_seconds = (bouts["end"] - bouts["time"]).iloc[0] / units_per_second
        suffix += f" Each {format_duration(bin_seconds)} is drawn as its longest behaviour."
    marks = bouts[["subject", "time", "end", "behaviour"]].assign(
        onset=format_times(bouts["onset"], timezone), lasting=bouts["seconds"].map(format_duration)
    )
    titles = {"subject": "Subject", "behaviour": "Behaviour", "onset": "From", "lasting": "Lasting"}
    tooltip = [alt.Tooltip(f"{field}:N", title=title) for field, title in titles.items()]
    scale = alt.Scale(paddingInner=0.3, paddingOuter=0.3, domain=order)
    x, y = alt.X("time", **axis), alt.Y("subject:N", title=None, scale=scale)
    # Zooming needs Shift, so that the wheel still scrolls the page.
    zoom = alt.selection_interval(
        name="zoom", bind="scales", encodings=["x"], zoom="wheel![event.shiftKey]"
    )
    strips = _create_strip_chart(marks, y, events["behaviour"]).mark_rect(clip=True)
    layers = [strips.encode(x, x2="end", tooltip=tooltip).add_params(zoom)]
    if len(dark_spans):
        lines = alt.Chart(dark_spans).encode(x, y, x2="end")
        offset = -STRIP_HEIGHT / 2
        layers.append(lines.mark_rule(color="black", strokeWidth=3, yOffset=offset, clip=True))
    return alt.layer(*layers), suffix


def add_ethogram(section: Section, events: pd.DataFrame, timezone: str | None = None) -> None:
    """Plot each subject's bouts over time, with examples of the selected behaviour.

    The examples play if `section` has a recording. A `phase` column of `events` marks the dark.
    """
    if events.empty:
        return
    chart, suffix = _plot_ethogram(events, timezone)
    caption = (
        f"Ethogram of {format_count(len(events), 'bout')}.{suffix} Click a behaviour, here or in "
        "the legend. Hold Shift and scroll to zoom."
    )
    section.add_figure(chart, "ethogram", caption, link="behaviour")
    examples = select_clearest_bouts(events)
    table = examples[["behaviour"]].assign(
        Behaviour=examples["behaviour"],
        Subject=examples["subject"],
        From=format_times(examples["time"], timezone),
        Lasting=examples["seconds"].map(format_duration),
    )
    if "confidence" in examples:
        table["Confidence"] = examples["confidence"]
    caption, formats = "Clear examples of the chosen behaviour", {"Confidence": ".0%"}
    section.add_table(
        table,
        caption,
        formats=formats,
        link="behaviour",
        filter_by_link=True,
        hidden_columns=["behaviour"],
        clips=section.cut_clips(examples),
    )


def select_clearest_bouts(events: pd.DataFrame) -> pd.DataFrame:
    """Select each behaviour's longest, most confident bouts, from as many subjects as possible."""
    seconds = compute_durations(events["time"], events["end"])
    rows = events.assign(subject=format_subject_names(events), seconds=seconds)
    rows["score"] = -seconds * (rows["confidence"] ** 4 if "confidence" in rows else 1)
    rows["rank"] = rows.groupby(["behaviour", "subject"])["score"].rank(method="first")
    rows["total"] = -rows.groupby("behaviour")["seconds"].transform("sum")
    rows = rows.sort_values(["total", "behaviour", "rank", "score"])
    return rows.groupby("behaviour").head(EXAMPLES_PER_BEHAVIOUR)


def add_state_review(section: Section, events: pd.DataFrame) -> None:
    """Offer typical examples of each state in `events` for labelling, one of each in turn.

    An example is the middle of a clear bout, as long as the state's median bout.
    """
    events = events[events["behaviour"] != charts.BACKGROUND_LABEL]
    if events.empty:
        return
    rows = select_clearest_bouts(events)
    medians = (events["end"] - events["time"]).groupby(events["behaviour"]).median()
    durations = rows["end"] - rows["time"]
    margins = (durations - durations.clip(upper=rows["behaviour"].map(medians))) / 2
    rows = rows[["session", "animal"]].assign(
        time=rows["time"] + margins, end=rows["end"] - margins, predicted=rows["behaviour"]
    )
    rows = rows.iloc[rows.groupby("predicted").cumcount().argsort(kind="stable")]
    caption = (
        "Typical examples of each state. Confirm or rename them, and save the file. As the "
        "`labels` of a `classify` analysis, it trains a first classifier."
    )
    section.add_review(rows, sorted(medians.index), caption)


def add_time_budgets(section: Section, budgets: pd.DataFrame) -> None:
    """Plot the share of each subject's time that each behaviour takes."""
    if budgets.empty:
        return
    rows, order, suffix = _sample_subjects(budgets)
    y = alt.Y("subject:N", sort=order, title=None)
    rows = rows[["subject", "behaviour", "share", "bouts"]]
    chart = _create_strip_chart(rows, y, budgets["behaviour"]).mark_bar()
    chart = chart.encode(
        x=alt.X("share:Q", stack="normalize", title="Share of labelled time"),
        tooltip=["subject:N", "behaviour:N", alt.Tooltip("share:Q", format=".1%"), "bouts:Q"],
    )
    section.add_figure(chart, "time-budgets", f"Time budgets.{suffix}", link="behaviour")
