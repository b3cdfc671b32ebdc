"""The methods paragraph of an interactions analysis."""

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.inference import null_models
from ethomine.analyses.interactions.report.findings import HEMANT_REFERENCE
from ethomine.analyses.interactions.schemas import LinkingRule, TreeMiningMetadata
from ethomine.core.units import format_duration
from ethomine.report.formatting import format_count
from ethomine.report.section import Section

_NULL_MODEL_DESCRIPTIONS = {
    "shuffling": "each animal's behaviours were shuffled within each session, among at most "
    f"{null_models.SHUFFLE_BLOCK_SIZE} successive turns",
    "reordering": "each animal's sequence was shuffled by reversing short runs, keeping the number "
    "of times that a behaviour followed itself",
    "shifting": "each animal's events were shifted circularly within windows of about "
    f"{null_models.SHIFT_WINDOW_FACTOR} times the wait for an answer; we report the larger p-value",
}


def describe_linking(linking: LinkingRule) -> str:
    """Return a sentence that describes `linking`."""
    if linking.method == "response":
        return "Each act and the response that the observer recorded for it formed a tree."
    if linking.method == "parent":
        return "Events were joined into trees by the parent that the observer named for each."
    clause = f"had {linking.gap_from}ed at most {format_duration(linking.gap)} before"
    if linking.own_acts:
        return f"An event was taken to answer the same animal's latest earlier event that {clause}."
    return (
        "An event was taken to answer the latest earlier event by another animal that "
        f"{clause} and was not addressed to someone else."
    )


def add_methods(
    section: Section,
    settings: Interactions,
    linking: LinkingRule,
    metadata: TreeMiningMetadata,
    unit: str | None,
    held_out: str | None,
) -> None:
    """Add the methods paragraph.

    `unit` is the unit of the group comparison, and `held_out` that of the folds, or None.
    """
    order = "keeping" if settings.ordered else "ignoring"
    size = f" with up to {metadata.max_size} events" if metadata.max_size else ""
    sentences = [
        describe_linking(linking),
        f"Following Hemant et al., we mined the {metadata.tree_count:,} trees for whole trees and "
        f"induced subtrees, {order} the order of siblings, and by FP-growth for sets of "
        f"behaviours, keeping those{size} in at least "
        f"{format_count(metadata.min_support, 'tree')}.",
    ]
    if metadata.tested_count:
        null_clause = ", and with as many in which ".join(
            _NULL_MODEL_DESCRIPTIONS[name] for name in metadata.null_models
        )
        sentences.append(
            f"Patterns of 2 to {metadata.max_tested_size} events were compared with "
            f"{settings.permutations:,} records in which {null_clause}. P-values were "
            f"corrected for all patterns by the maximum statistic (α = {settings.alpha:g})."
        )
    sentences.append(
        "The probabilities of the first response to each act have Wilson intervals, widened for "
        "clustering by session and animal. Each animal's probabilities were shrunk toward the "
        "group's with a beta prior estimated from the animals. The change within animals, from the "
        "first to the last third of their sessions, was tested by permuting the order of sessions, "
        "with the same correction. Intervals of changes and differences are simultaneous."
    )
    if unit:
        within = f" within {' and '.join(settings.within)}" if settings.within else ""
        sentences.append(
            f"The share of trees with each closed subtree was averaged for each {unit} and "
            f"compared between levels of {settings.compare} by {settings.permutations:,} "
            f"permutations{within}, corrected by the maximum statistic."
        )
    if held_out:
        sentences.append(
            "Responses were predicted from the act and the earlier responses in its session by "
            "gradient-boosted trees (XGBoost), and scored by cross-validation that held out each "
            f"{held_out} whole."
        )
    section.add_methods(" ".join(sentences), [HEMANT_REFERENCE])
