"""Report what has no activity: outages, sparse fixes, excluded animals and novel bouts."""

from collections.abc import Sequence

import pandas as pd

from ethomine.core.errors import format_name_list
from ethomine.core.times import INSTANT, from_seconds
from ethomine.core.units import format_duration
from ethomine.intervals.bouts import compute_durations
from ethomine.intervals.coverage import TimeSpan
from ethomine.localization.outages import Outages
from ethomine.report.ethogram import format_subject_names, format_times
from ethomine.report.formatting import format_count
from ethomine.report.section import Section

MIN_LABELLED_SHARE = 0.9
MAX_EXPLAINED_SHARE = 0.5


def _format_total_duration(spans: Sequence[TimeSpan]) -> str:
    return format_duration(sum(span.end - span.start for span in spans))


def add_outages(section: Section, outages: Outages, timezone: str | None, *, dated: bool) -> None:
    """Add a caution for each type of outage, and a table of all outages."""
    if gaps := outages.gaps:
        section.add_caution(
            f"All readers seem to have been off for {_format_total_duration(gaps)}, in "
            f"{format_count(len(gaps), 'period')}: nothing was read, yet many animals changed "
            "place. That time has no activity, and is in no share or rate. Compare the times under "
            "Checks with your notes on the apparatus."
        )
    if failures := outages.failures:
        readers = format_name_list(sorted({failure.reader for failure in failures}))
        section.add_caution(
            f"Reader {readers} read nothing for {_format_total_duration(failures)}, while animals "
            "kept coming to the other end of its tunnel. Places and activities near it are "
            "unreliable in that time. Leave the times listed under Checks out of any "
            "comparison, for example with `phases`."
        )
    if gaps or failures:
        spans = pd.DataFrame([{"reader": "all"} | dict(span) for span in [*gaps, *failures]])
        start = pd.Series(from_seconds(spans["start"], INSTANT)) if dated else spans["start"]
        columns = {
            "Session": spans["session"].replace("", None),
            "Reader": spans["reader"],
            "From": format_times(start, timezone),
            "Lasting": (spans["end"] - spans["start"]).map(format_duration),
        }
        rows = pd.DataFrame(columns).dropna(axis=1, how="all")
        section.add_table(rows, "When readers seem to have failed.")


def add_identity_check(section: Section, identity: pd.DataFrame, kind: str) -> None:
    """Say how far the activities merely tell animals or sessions apart, and warn if they do."""
    for unit, rows in identity.groupby("unit"):
        overall = rows["overall"].iloc[0]
        section.add_text(
            f"Knowing the {unit} removes {overall:.0%} of the uncertainty about the activity. Near "
            f"0%, all {unit}s share the activities; near 100%, each has its own."
        )
        rows = rows[(rows["explained"] > MAX_EXPLAINED_SHARE) & (rows["behaviour"] != "A0")]
        if rows.empty:
            continue
        worst = rows.nlargest(1, "explained").iloc[0]
        cause = "tags, their fit or the cameras" if kind == "tracks" else "cages or readers"
        section.add_caution(
            f"{format_name_list(rows['behaviour'])} may merely tell {unit}s apart: {unit} "
            f"{worst['top']} has {worst['top_share']:.0%} of the time in {worst['behaviour']}, but "
            f"{worst['top_expected']:.0%} of all time. Check whether the {cause} differ before you "
            "compare groups. If they do, analyse similar ones apart, or lower `activities`."
        )
        return


def add_coverage(section: Section, coverage: pd.DataFrame, interval: float) -> None:
    """Report the share of tracked time that has no activity, and the excluded animals."""
    share = coverage["labelled"].sum() / coverage["seconds"].sum()
    if interval and share < MIN_LABELLED_SHARE:
        section.add_caution(
            f"Only {share:.0%} of the tracked time has an activity. In the rest, fixes are too "
            f"sparse for an `interval` of {format_duration(interval)}. Set a longer `interval` "
            "to cover more."
        )
    excluded = coverage.assign(animal=format_subject_names(coverage)).dropna(subset="reason")
    if count := len(excluded):
        noun = "animals" if coverage["animal"].is_unique else "recordings"
        reasons = " or ".join(sorted(excluded["reason"].unique()))
        section.add_caution(
            f"Set aside: {count:,} of {len(coverage):,} {noun}, for {reasons}. They are listed "
            "under Checks: look for misread ids, and leave these out of your sample size."
        )
        rows = excluded[["animal", "records", "reason"]].rename(columns=str.capitalize)
        section.add_table(rows, f"The {noun} set aside ({count:,}).", collapsed=True)


def add_novel_bouts(section: Section, novel: pd.DataFrame, timezone: str | None) -> None:
    """Add a table of the `novel` bouts, the longest first."""
    if novel.empty:
        return
    columns = {
        "Animal": format_subject_names(novel),
        "From": format_times(novel["time"], timezone),
        "Minutes": compute_durations(novel["time"], novel["end"]) / 60,
        "Novelty": novel["novelty"],
    }
    rows = pd.DataFrame(columns).sort_values("Minutes", ascending=False, kind="stable")
    caption = "Stretches that resemble nothing known. A novelty of 1 is the edge of the familiar."
    section.add_table(rows, caption, collapsed=True)
