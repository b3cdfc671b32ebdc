"""The report's section on a data set: the rows read and rejected, and the recording's coverage."""

from pathlib import Path, PurePosixPath

import altair as alt
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ethomine.cleaning.animal_table import OUTSIDE_DEPLOYMENT, UNLISTED
from ethomine.cleaning.diagnostics.health import (
    INTERVAL_EDGES,
    TableHealth,
    list_animal_ids,
    measure_health,
)
from ethomine.cleaning.kinds import tracks
from ethomine.cleaning.tracks.false_positions import IMPRECISE_SENSOR
from ethomine.cleaning.tracks.landmarks import LANDMARK
from ethomine.cleaning.tracks.samples import MERGED_SAMPLE
from ethomine.core.errors import format_name_list
from ethomine.core.times import ELAPSED, from_seconds
from ethomine.core.units import choose_time_unit, format_duration
from ethomine.report.charts import to_plot_data
from ethomine.report.formatting import format_count
from ethomine.report.section import Section
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table

ROW_NOUNS = {
    "tracks": ("fix", "fixes"),
    "detections": ("read", "reads"),
    "contacts": ("contact", "contacts"),
    "events": ("event", "events"),
    "sequences": ("sequence", "sequences"),
}
MAX_LABELLED_SERIES, MAX_SERIES, MAX_CELLS = 60, 300, 4000
MAX_REMARKS = 10
MIN_GAP_INTERVALS = 5
HIGH_REJECTED_FRACTION = 0.1
_LOSSLESS_REASONS = {LANDMARK, MERGED_SAMPLE}
"""Rows that are rejected for these reasons are represented in the metadata or in another row."""
_DEFAULT_ADVICE = "If that is unexpected, open the lines that rejected.parquet lists."
_ADVICE = {
    tracks.LOW_LIKELIHOOD: "If the poses are already filtered, set `min_likelihood: 0`.",
    tracks.NO_POSITION: "Check that the groups to be compared lose similar shares of their fixes.",
    tracks.JUMP: "If the animals can move that fast, raise `max_speed`.",
    tracks.DUPLICATE_TIME: "If these are other animals or tags, name their column in `columns`.",
    IMPRECISE_SENSOR: "To analyse those instead, select their sensor with `where`.",
    OUTSIDE_DEPLOYMENT: "Check the dates in the animal table, and their `timezone`.",
    UNLISTED: "If they are study animals, add them to the animal table.",
}
TICKS = {0.001: "1 ms", 0.01: "10 ms", 0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 min"}
TICKS |= {600: "10 min", 3600: "1 h", 21_600: "6 h"}
TICKS |= {86_400: "1 day", 864_000: "10 days", 8_640_000: "100 days"}


def fill_data_section(section: Section, directory: Path) -> None:
    """Fill `section` from the tables in a data set's results `directory`."""
    table, rejected_path = CleanTable(directory / "clean.parquet"), directory / "rejected.parquet"
    animals, metadata = read_table(directory / "animals.parquet"), table.metadata
    counts, read_count = metadata.rejected_counts, sum(file.row_count for file in metadata.files)
    rejected_count = sum(counts.values())
    if metadata.kind == "events":  # A row of several behaviours can be rejected several times.
        rejected_count = len(read_table(rejected_path, ["file", "line"]).drop_duplicates())
    qualifier = ", wholly or in part" if rejected_count < sum(counts.values()) else ""
    kept = format_count(table.row_count, *_choose_row_nouns(metadata))
    summary = f"{kept}{_describe_animals(table, animals)}{_describe_dates(table, animals)}."
    caveat, outcome = None, "none was set aside"
    if rejected_count:
        summary += f" {rejected_count:,} of the {read_count:,} rows read were set aside{qualifier}."
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in list(counts.items())[:8])
        outcome = f"{rejected_count:,} were set aside{qualifier} ({reasons})"
    losses = {reason: count for reason, count in counts.items() if reason not in _LOSSLESS_REASONS}
    if min(rejected_count, sum(losses.values())) > HIGH_REJECTED_FRACTION * read_count:
        reason = max(losses, key=losses.__getitem__)
        caveat = f"The commonest reason: {reason}. {_ADVICE.get(reason, _DEFAULT_ADVICE)}"
    files = format_count(len(metadata.files), "file")
    section.add_finding(summary, caveat)
    section.add_text(f"{files} gave {summary}")
    corrections = _describe_corrections(metadata)
    if corrections:
        section.add_text(corrections)
    prefix = _find_common_directory([file.name for file in metadata.files])
    remarks = [remark.replace(prefix, "") for remark in metadata.remarks]
    for remark in remarks[:MAX_REMARKS]:
        section.add_warning(remark)
    if overflow := remarks[MAX_REMARKS:]:
        caption = format_count(len(overflow), "more note")
        section.add_table(pd.DataFrame({"Note": overflow}), caption, collapsed=True)
    if "time" in table:
        _add_timing_figures(section, table, animals)
    _add_video_tables(section, metadata)
    if rejected_count:
        _add_rejection_table(section, rejected_path, counts, prefix)
    rows = animals.loc[:, (animals != "").any() & animals.notna().any()]
    section.add_table(
        rows, "Animals, with all that is constant for each (times in UTC)", collapsed=True
    )
    section.add_methods(f"Of {read_count:,} rows in {files}, {outcome}, leaving {kept}.")
    if corrections:
        section.add_methods(corrections)


def _choose_row_nouns(metadata: CleanMetadata) -> tuple[str, str]:
    return ("sample", "samples") if metadata.counts.get("bursts") else ROW_NOUNS[metadata.kind]


def _describe_corrections(metadata: CleanMetadata) -> str:
    """Describe what cleaning changed in the rows that it kept."""
    counts, sentences = metadata.counts, []
    if names := sorted({landmark.name for landmark in metadata.landmarks}):
        sentences.append(
            f"{format_count(len(names), 'tracked point')} ({format_name_list(names)}) "
            f"{'was a fixed landmark' if len(names) == 1 else 'were fixed landmarks'}, kept apart "
            "from the animals at the median position in each video."
        )
    if lengths := sorted(entry.pixel_length for entry in metadata.pixel_scales):
        extent = " to ".join(dict.fromkeys(f"{length:.3g}" for length in (lengths[0], lengths[-1])))
        unit = metadata.length_unit
        sentences.append(f"Positions were converted to {unit}, at {extent} {unit} a pixel.")
    if count := counts.get("bursts"):
        sentences.append(
            f"{format_count(count, 'acceleration burst')} became {counts['samples']:,} rows, one "
            "for each sample, spaced at the burst's sampling frequency."
        )
    if count := counts.get("respaced"):
        spacing = f"at {metadata.frame_rate:g} a second" if metadata.frame_rate else "evenly"
        sentences.append(f"{count:,} samples that shared their timestamps were spaced {spacing}.")
    if count := counts.get("rolled_over"):
        sentences.append(
            f"The date of {format_count(count, 'fix', 'fixes')} was moved by 1,024 weeks, to undo "
            "a GPS week rollover."
        )
    return " ".join(sentences)


def _add_video_tables(section: Section, metadata: CleanMetadata) -> None:
    unit = metadata.length_unit or "the unit of x and y"
    if metadata.landmarks:
        rows = pd.DataFrame(map(dict, metadata.landmarks)).dropna(axis="columns", how="all")
        caption = f"Landmarks, in {unit}. To choose other points, list them in `landmarks`."
        section.add_table(rows.rename(columns=str.capitalize), caption, collapsed=True)
    if metadata.pixel_scales:
        rows = pd.DataFrame(map(dict, metadata.pixel_scales))
        rows = rows.set_axis(["Session", "Animal", f"Pixel ({unit})"], axis="columns")
        section.add_table(rows, "The scale of each video", collapsed=True)


def _find_common_directory(names: list[str]) -> str:
    """Return the directory that holds all the files `names`, if it is long enough to omit."""
    prefixes = (f"{directory}/" for directory in PurePosixPath(names[0]).parents)
    prefix = next((p for p in prefixes if all(name.startswith(p) for name in names)), "")
    return prefix if len(prefix) > 10 else ""


def _describe_animals(table: CleanTable, animals: pd.DataFrame) -> str:
    if not table.metadata.has_animal_ids and (animals["animal"] != "").any():
        return f" in {format_count(len(animals), 'record')} with no animal id"
    id_count, session_count = len(list_animal_ids(table, animals)), animals["session"].nunique()
    text = f" of {format_count(id_count, 'animal')}" if id_count else ""
    return text + (f" in {session_count:,} sessions" if session_count > 1 else "")


def _describe_dates(table: CleanTable, animals: pd.DataFrame) -> str:
    if not pd.api.types.is_datetime64_any_dtype(animals["start"]):
        return ""
    extent = animals["start"].min(), animals["end"].max()
    first, last = (f"{time.tz_convert(table.metadata.timezone):%Y-%m-%d}" for time in extent)
    return f", on {first}" if first == last else f", from {first} to {last}"


def _add_timing_figures(section: Section, table: CleanTable, animals: pd.DataFrame) -> None:
    health, noun = measure_health(table, animals), _choose_row_nouns(table.metadata)[1]
    labels = animals["animal"].replace("", "(group)")
    if animals["session"].nunique() > 1:
        labels = labels.where(labels == animals["session"], labels + " in " + animals["session"])
    capacity = int(MAX_CELLS * len(animals) / np.count_nonzero(health.row_counts))
    sample_size = min(max(capacity, MAX_LABELLED_SERIES), MAX_SERIES)
    sample = np.unique(np.linspace(0, len(animals) - 1, sample_size).round().astype(int))
    if len(sample) > MAX_LABELLED_SERIES:  # Without labels, the order of start is more useful.
        sample = animals["start"].iloc[sample].sort_values(kind="stable").index.to_numpy()
    caption = f"When each animal was recorded, a row each. White has no {noun}."
    if len(sample) < len(animals):
        caption += f" {len(sample)} of the {len(animals):,} records are drawn."
    section.add_figure(_plot_coverage(health, labels, sample, table, noun), "coverage", caption)
    if not (interval := health.median_interval):
        return
    gap_count, fraction = health.count_gaps(min_gap := MIN_GAP_INTERVALS * interval)
    caption = f"The time between one animal's {noun} is usually about {format_duration(interval)}."
    if table.metadata.kind == "tracks" and gap_count:
        caption += f" {format_count(gap_count, 'gap')} of over about {format_duration(min_gap)}"
        caption += f" take up {fraction:.0%} of the tracked time."
    section.add_figure(_plot_intervals(health), "intervals", caption)
    if len(gaps := health.longest_gaps[health.longest_gaps["length"] > min_gap]):
        unit = "s" if table.time_type == ELAPSED else "UTC"
        rows = {
            "Animal": labels.to_numpy()[gaps["series"]],
            f"From ({unit})": from_seconds(gaps["start"], table.time_type),
            "Length": gaps["length"].map(format_duration).to_numpy(),
        }
        section.add_table(pd.DataFrame(rows), "The longest gaps", collapsed=True)


def _plot_coverage(
    health: TableHealth, labels: pd.Series, sample: np.ndarray, table: CleanTable, noun: str
) -> alt.Chart:
    seconds, row_counts = health.time_edges, health.row_counts[sample]
    times = pd.Series(from_seconds(seconds, table.time_type))
    edges, axis = to_plot_data(times, table.metadata.timezone)
    if axis["type"] == "quantitative":
        unit, unit_seconds = choose_time_unit((seconds[-1] - seconds[0]) / 2)
        edges, axis["title"] = edges / unit_seconds, f"Time ({unit})"
    series, bins = np.nonzero(row_counts)
    cells = {
        "animal": labels.to_numpy()[sample[series]],
        "from": edges.to_numpy()[bins],
        "to": edges.to_numpy()[bins + 1],
        "rows": row_counts[series, bins],
    }
    legend = f"{noun.capitalize()} in {format_duration(seconds[1] - seconds[0])}"
    has_labels = len(sample) <= MAX_LABELLED_SERIES
    height = max(11 * len(sample), min(18 * len(sample), 220)) if has_labels else 360
    return alt.Chart(pd.DataFrame(cells), height=height, mark=alt.MarkDef("rect")).encode(
        x=alt.X("from", **axis).axis(grid=False, tickCount=6),
        x2="to",
        y=alt.Y("animal:N", title=None if has_labels else "In order of start", sort=None)
        .axis(labels=has_labels, labelFontSize=9, labelLimit=120, ticks=False, labelPadding=4)
        .scale(paddingInner=0.15 if has_labels else 0),
        color=alt.Color("rows:Q", title=legend).scale(range=["#C6DBEF", "#08306B"], zero=True),
        tooltip=["animal:N", "rows:Q"],
    )


def _plot_intervals(health: TableHealth) -> alt.Chart:
    bins = pd.DataFrame({"from": INTERVAL_EDGES[:-1], "to": INTERVAL_EDGES[1:]})
    bins = bins.assign(count=health.interval_counts)[health.interval_counts > 0]
    cases = (f"datum.value == {seconds} ? '{text}'" for seconds, text in TICKS.items())
    labels = " : ".join([*cases, "''"])
    powers = [10**power for power in range(len(str(bins["count"].max())))]
    return alt.Chart(bins, height=150, mark=alt.MarkDef("rect")).encode(
        x=alt.X("from:Q", title="Interval")
        .scale(type="log", domain=[bins["from"].min() / 4, bins["to"].max() * 4], nice=False)
        .axis(values=list(TICKS), labelExpr=labels, labelOverlap="greedy", labelSeparation=6),
        x2="to",
        y=alt.Y("count:Q", title="Number of intervals").scale(type="symlog").axis(values=powers),
        y2=alt.datum(0),
        tooltip=["count:Q"],
    )


def _add_rejection_table(section: Section, path: Path, counts: dict[str, int], prefix: str) -> None:
    examples = pd.DataFrame()
    for batch in pq.ParquetFile(path).iter_batches():
        examples = pd.concat([examples, batch.to_pandas()]).drop_duplicates("reason")
        if len(examples) == len(counts):
            break
    reasons, files = examples["reason"], examples["file"].str.removeprefix(prefix)
    locations = files + ", line " + examples["line"].astype(str)
    rows = pd.DataFrame({"Reason": reasons, "Rows": reasons.map(counts), "First at": locations})
    caption = "Rows set aside. rejected.parquet lists each with its file and line."
    section.add_table(rows.sort_values("Rows", ascending=False, kind="stable"), caption)
