"""The findings of an interactions analysis, in plain sentences."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.inference.pattern_counts import MIN_FOLLOW_COUNT
from ethomine.analyses.interactions.report.formatting import describe_patterns
from ethomine.analyses.interactions.responses.prediction import MODELS
from ethomine.analyses.interactions.schemas import (
    LinkingRule,
    PredictionGain,
    SubtreeComparisonMetadata,
    TreeMiningMetadata,
)
from ethomine.core.units import format_duration
from ethomine.report.formatting import format_count, format_number, format_p_value
from ethomine.report.section import Section

MAX_PATTERN_FINDINGS = 3
_PLACEHOLDERS = ("n/a", "na", "#n/a", "nan", "null", "unknown", "?", "-", "--", ".")
HEMANT_REFERENCE = (
    "Hemant P, Prashanth G, VijayKumar S, Patil K, Sharadha KA. Discovering patterns in "
    "interactions between humans and animals by using tree based mining."
)


def _describe_test_result(row: Any, count: int) -> str:
    """Describe `count` relative to the expected count and p-value in `row`."""
    if np.isnan(row.p_value):
        return "not tested"
    ratio = "against"
    if row.expected:
        ratio = f"{format_number(float(f'{count / row.expected:.2g}'))} times"
    return (
        f"{ratio} the {format_number(round(row.expected, 1))} expected by chance "
        f"(chance explains up to {row.chance_limit:,.0f}; {format_p_value(row.p_value)})"
    )


def _describe_pair(row: Any, linking: LinkingRule) -> str:
    return f"“{row.act}” was {'followed' if linking.own_acts else 'answered'} by “{row.response}”"


def _describe_total(count: int, noun: str) -> str:
    return f"{format_count(count, noun)} {'is' if count == 1 else 'are'} beyond chance."


def _format_points(change: float, low: float, high: float, name: str) -> str:
    size = f"{100 * change:+.1f} points" if abs(change) < 0.1 else f"{100 * change:+.0f} points"
    digits = int(abs(change) < 0.1)
    interval = f", {name} {100 * low:+.{digits}f} to {100 * high:+.{digits}f}"
    return (size + ("" if np.isnan(low) else interval)).replace("-", "−")


def name_interval(alpha: float) -> str:
    """Return the name of an interval that is corrected for all the patterns tested."""
    return f"simultaneous {100 * (1 - alpha):g}% interval"


def _describe_margin(subject: str, margin: float) -> str:
    return f"{subject} is known to within {100 * margin:.0f} points." if margin > 0 else ""


def add_pattern_findings(
    section: Section, selected: pd.DataFrame, significant_count: int, metadata: TreeMiningMetadata
) -> None:
    """Report the strongest distinct subtrees, or else the smallest detectable support."""
    top = selected[selected["significant"]].head(MAX_PATTERN_FINDINGS)
    for rank, row in enumerate(top.assign(words=describe_patterns(top["pattern"])).itertuples()):
        section.add_finding(
            f"“{row.words}” is in {row.support:,} of {metadata.tree_count:,} interactions, "
            f"{_describe_test_result(row, row.support)}.",
            None
            if rank
            else f"{_describe_total(significant_count, 'pattern')} Chance is judged "
            "inside these recordings, so a few animals can carry a pattern: check the table of "
            "each animal's answers. A shared cause, such as feeding time, can look like an answer: "
            "name it in the data set's `phases`.",
        )
    if significant_count:
        return
    support = metadata.min_support
    if not metadata.tested_count:
        section.add_finding(
            f"No pattern of two or more events is in {format_count(support, 'interaction')} or "
            "more.",
            "A lower `min_support` would show rarer ones.",
        )
    else:
        min_deviance = max(metadata.critical_z, 2) ** 2
        min_detectable = brentq(
            lambda n: 2 * (n * np.log(n / support) - n + support) - min_deviance, support, 1e9
        )
        section.add_finding(
            "No pattern of acts and answers is more common than chance would make it.",
            f"A pattern that chance puts in {format_count(support, 'interaction')} would have "
            f"needed about {np.ceil(min_detectable):,.0f}. The test asks which behaviour answers "
            "which, so it finds nothing where each animal has only one in a session.",
        )


def add_response_findings(section: Section, modal: pd.DataFrame, linking: LinkingRule) -> None:
    """Report the `modal` responses with the highest lower confidence limits."""
    reliable = modal[(modal["count"] >= 5) & (modal["low"] >= 0.2)]
    # Among many rare acts, one has a high share by chance.
    reliable = reliable[reliable["count"] >= reliable["count"].max() / 5]
    for row in reliable.nlargest(2, "low").itertuples():
        latency = float(f"{row.latency:.2g}")
        latency_clause = "" if np.isnan(latency) else f", after a median {format_duration(latency)}"
        section.add_finding(
            f"{_describe_pair(row, linking)} in {row.probability:.0%} of "
            f"{row.acts:,} cases (95% interval {row.low:.0%} to {row.high:.0%}){latency_clause}."
        )


def add_placeholder_cautions(section: Section, responses: pd.DataFrame) -> None:
    """Explain the responses, such as N/A, whose codes could mean that there was none."""
    counts = responses.groupby("response")["count"].sum()
    act_count = responses.drop_duplicates("act")["acts"].sum()
    for code, count in counts[counts.index.str.casefold().isin(_PLACEHOLDERS)].items():
        section.add_caution(
            f"“{code}” is a code that the observer entered as the response to {count:,} of "
            f"{act_count:,} acts, and it counts here as a response like any other. If it means "
            f'that the partner did nothing, set `recode: {{response: {{"{code}": ""}}}}` in the '
            f'data set. If it means that the response was not seen, set `unobserved: "{code}"`.'
        )


def add_trend_findings(
    section: Section,
    trends: pd.DataFrame,
    unit: str,
    order: str,
    linking: LinkingRule,
    alpha: float,
) -> None:
    """Report the largest significant change over sessions, or that there is none."""
    changed = trends[trends["significant"]].dropna(subset="change")
    interval, order_caveat = name_interval(alpha), ""
    if order == "their names":
        order_caveat = " Sessions were put in order by their names; if that is wrong, set "
        order_caveat += "`session_order`."
    if changed.empty:
        margin = ((trends["high"] - trends["low"]) / 2).median()
        caveat = _describe_margin("A typical change", margin)
        section.add_finding(
            f"No response changed clearly over the {unit}s.",
            (caveat + order_caveat).strip() or None,
        )
        return
    row = changed.loc[changed["change"].abs().idxmax()]
    section.add_finding(
        f"{_describe_pair(row, linking)} in {row.early:.0%} of cases in the first "
        f"third of each animal's {unit}s, and {row.late:.0%} in the last "
        f"({_format_points(row.change, row.low, row.high, interval)}; "
        f"{format_p_value(row.p_value)}; {format_count(row.animals, 'animal')}).",
        f"{_describe_total(len(changed), 'change')} Anything else that changed with time, "
        "such as age or the observer, would look like learning. To tell them apart, compare with "
        f"untrained animals.{order_caveat}",
    )


def add_follower_findings(section: Section, followers: pd.DataFrame) -> None:
    """Report the significant leader-follower pairs."""
    significant = followers[followers["significant"]].sort_values("z", ascending=False)
    if significant.empty:
        section.add_finding(
            "No animal followed another into a behaviour more often than by chance.",
            "Animals that start at the same time do not count, and a pair needs "
            f"{MIN_FOLLOW_COUNT} cases.",
        )
    for rank, (_, row) in enumerate(significant.head(2).iterrows()):
        section.add_finding(
            f"{row.follower} followed {row.leader} into {row['count']:,} of {row.bouts:,} bouts, "
            f"{_describe_test_result(row, row['count'])}.",
            None
            if rank
            else f"{_describe_total(len(significant), 'pair')} An animal that is merely quicker "
            "to react to a shared cue also looks like a leader: watch some cases to rule that out.",
        )


def add_difference_findings(
    section: Section,
    rows: pd.DataFrame,
    metadata: SubtreeComparisonMetadata,
    settings: Interactions,
) -> None:
    """Report the distinct differences between groups, or else the precision of the comparison."""
    sizes = ", ".join(f"{count:,} {name}" for name, count in metadata.unit_counts.items())
    paired_count = metadata.paired_count
    paired = f", of which {paired_count:,} are compared with themselves" if paired_count else ""
    design_note = f"Each {metadata.unit_name} counts once: {sizes}{paired}."
    top, interval = rows[rows["distinct"]].head(2), name_interval(settings.alpha)
    for rank, row in enumerate(top.assign(words=describe_patterns(top["pattern"])).itertuples()):
        elsewhere = "elsewhere" if len(metadata.unit_counts) > 2 else f"where it is {row.other}"
        section.add_finding(
            f"“{row.words}” is in {row.share:.1%} of interactions where "
            f"{settings.compare} is {row.group}, and {row.share_other:.1%} {elsewhere} "
            f"({_format_points(row.share - row.share_other, row.low, row.high, interval)}; "
            f"{format_p_value(row.p_value)}).",
            None if rank else design_note,
        )
    if rows["distinct"].any():
        return
    if metadata.min_p_value > settings.alpha:
        caveat = (
            f"With so few, no p-value can be below {metadata.min_p_value:.2g}. "
            "Record more of them or, if a smaller unit was assigned to the groups, name it in "
            "`replicate`."
        )
    else:
        margin = ((rows["high"] - rows["low"]) / 2).max()
        caveat = _describe_margin("Each difference", margin)
    section.add_finding(
        f"No pattern differs clearly by {settings.compare}.", f"{design_note} {caveat}"
    )


def add_prediction_finding(
    section: Section, accuracy: pd.Series, metadata: PredictionGain, held_out: str
) -> None:
    """Report the cross-validated `accuracy` of each model."""
    overall, by_act, full = (accuracy[model] for model in MODELS)
    if full <= overall:
        section.add_finding(
            "Answers could not be predicted better than by always guessing the commonest "
            f"({full:.1%} against {overall:.1%}, for a {held_out} held out from training)."
        )
        return
    gain = _format_points(metadata.gain, metadata.low, metadata.high, "95% interval")
    section.add_finding(
        f"Knowing the act predicts its exact answer in {by_act:.1%} of cases: that is how often "
        f"the act's commonest answer is right, in a {held_out} held out from training. Guessing "
        f"one answer for all acts is right in {overall:.1%}. Adding the earlier answers in the "
        f"session gives {full:.1%} ({gain}).",
        "An answer of several behaviours is right only if all of them are predicted."
        + ("" if metadata.low > 0 else " History adds nothing clear to the act itself."),
    )
