"""The findings of a discover analysis, as sentences."""

import numpy as np
import pandas as pd

from ethomine.analyses.discover.report.states import format_held_out_test
from ethomine.analyses.discover.schemas import LevelChoice
from ethomine.intervals.bouts import compute_durations
from ethomine.report.formatting import format_count, format_number
from ethomine.report.section import Section
from ethomine.stats.confidence_intervals import estimate_mean_difference

MIN_STABILITY = 0.75
MAX_LISTED = 3


def add_activity_finding(
    section: Section,
    activities: pd.DataFrame,
    stability: pd.DataFrame | None,
    hours: float,
    animal_count: int,
    choice: LevelChoice,
) -> None:
    """State the `activities` (background last) and their `stability`, None for a saved model."""
    rows = activities.iloc[:-1].sort_values("share", ascending=False, kind="stable")
    extent = f"{format_number(hours)} animal-hours of {format_count(animal_count, 'animal')}"
    if len(rows) == 1 and stability is not None:
        caveat = (
            "Activities are told apart only if they last longer than the window and recur within "
            "animals. Briefer ones may be there: try a shorter `window`, or a lower `persistence`."
        )
        if choice.default_level:
            caveat = f"{format_held_out_test(choice)} To see two all the same, set `activities: 2`."
        text = f"Only one activity was found in {extent}: {rows['description'].iloc[0]}."
        section.add_finding(text, caveat)
        return
    is_duplicate = rows["activity"].duplicated(keep=False)
    rows["activity"] = rows["activity"].mask(is_duplicate, rows["code"] + " " + rows["activity"])
    sentences = " ".join(
        f"“{row.activity}” takes {row.share:.0%} of the time: {row.description}."
        for row in rows.head(MAX_LISTED).itertuples()
    )
    count = format_count(len(rows), "activity", "activities")
    caveat = "These are recurring patterns in the record; only observation can say what they mean."
    if stability is not None and len(stability):
        scores = stability.drop_duplicates("resample")["adjusted_rand"]
        caveat += (
            f" In {format_count(len(scores), 'resample')} they came out the same with an adjusted "
            f"Rand index of {scores.mean():.2f} ({scores.min():.2f} to {scores.max():.2f})."
        )
        if len(unstable := rows.loc[rows["stability"] < MIN_STABILITY, "activity"].unique()):
            caveat += f" Not stable: {', '.join(unstable)}; for fewer, set `activities`."
    verb = "of the saved model label" if stability is None else "were found in"
    section.add_finding(f"{count} {verb} {extent}. {sentences}", caveat)


def add_phase_finding(
    section: Section, shares: pd.DataFrame, activities: pd.DataFrame, unit: str
) -> None:
    """State the activity whose `shares` differ most between two phases."""
    means = shares.pivot_table("share", "behaviour", "phase")
    means = means.drop(activities["activity"].iloc[-1], errors="ignore")
    if min(means.shape) < 2:
        return
    name = (means.max(axis=1) - means.min(axis=1)).idxmax()
    max_phase, min_phase = means.loc[name].idxmax(), means.loc[name].idxmin()
    rows = shares[(shares["behaviour"] == name) & shares["phase"].isin([max_phase, min_phase])]
    unit_index, units = pd.factorize(rows["unit"])
    in_max_phase = (rows["phase"] == max_phase).to_numpy()
    lower, upper = estimate_mean_difference(rows["share"].to_numpy(), in_max_phase, unit_index)
    comparison = (
        f"takes {means.loc[name, max_phase]:.0%} of the time in {max_phase} and "
        f"{means.loc[name, min_phase]:.0%} in {min_phase}"
    )
    interval = f"95% interval of the difference {100 * lower:.0f} to {100 * upper:.0f} points"
    if lower <= 0:
        text = f"The largest difference between phases may be chance: “{name}” {comparison}"
        section.add_finding(f"{text} ({interval}).")
        return
    activity = activities.loc[activities["activity"] == name].iloc[0]
    description = activity["description"].replace(" (", ", ").replace(")", "")
    subject = f"“{name}” ({description})" if activity["code"] == name else f"“{name}”"
    interval = f"{interval}, " if np.isfinite(lower) else ""
    section.add_finding(
        f"{subject} {comparison} ({interval}{format_count(len(units), unit)}).",
        "This is the largest of the differences between phases, and its interval does not allow "
        "for that choice. A contrast on these events tests it.",
    )


def add_agreement_finding(section: Section, agreement: pd.DataFrame, score: float | None) -> None:
    """State the best match of each observed behaviour, and the adjusted Rand `score`."""
    ranked = agreement.sort_values("windows", ascending=False, kind="stable")
    matches = "; ".join(
        f"{row.of_observed:.0%} of observed {row.observed} falls in {row.behaviour}, and is "
        f"{row.of_activity:.0%} of that activity"
        for row in ranked.drop_duplicates("observed").head(MAX_LISTED).itertuples()
    )
    prefix = "Activities agree with the observed labels with an adjusted Rand index of"
    section.add_finding(
        f"{matches}." if score is None else f"{prefix} {score:.2f}: {matches}.",
        "The labels played no part in finding the activities. Time that nobody observed counts "
        "against the second share.",
    )


def add_novelty_finding(section: Section, novel: pd.DataFrame, hours: float) -> None:
    """State the share of `hours` that resembles nothing in the saved model."""
    if novel.empty:
        text = "No stretch of this record is unlike those that the saved model was made from."
        section.add_finding(text)
        return
    share = compute_durations(novel["time"], novel["end"]).sum() / 3600 / hours
    section.add_finding(
        f"{share:.1%} of the time resembles nothing that the saved model was made from: "
        f"{format_count(len(novel), 'stretch', 'stretches')} of "
        f"{format_count(novel['animal'].nunique(), 'animal')}.",
        "A new behaviour and a failing reader look alike here. These stretches count as "
        "background.",
    )
