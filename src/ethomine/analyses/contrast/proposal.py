"""The `contrast` analyses that `ethomine init` proposes."""

import re
from collections.abc import Iterator

import pandas as pd

from ethomine.config.proposal import DatasetSummary, DraftBlock, StudyDraft
from ethomine.core.errors import format_name_list
from ethomine.stats.design import normalise_groups

RANK = 90
MIN_GROUP_SIZE = 4
"""With fewer animals in each of two groups, no permutation test can reach p = 0.05."""

_FACTOR_PATTERNS = (  # Names of experimental factors, the likeliest first.
    "treatment",
    "genotype",
    "strain",
    "^(condition|group|class|caste|folder)$",
    "sex",
    "stage|condition",
)
_NON_FACTOR = re.compile(
    r"(^|_)(id|tag|lon|lat|long|longitude|latitude|date|file|name|fps)(_|$)|^deploy|_(lon|lat)|comment"
)
_HOUSING_COLUMNS = ("cage", "tank", "pen", "litter", "household", "cohort")


def propose_analyses(dataset: DatasetSummary, study: StudyDraft) -> Iterator[DraftBlock]:
    """Propose contrasts of phases and of groups. A study with neither gets a disabled example."""
    blocks = []
    if "phases" in dataset.keys:
        keys = {"data": dataset.labelled_by or dataset.name, "compare": "phase"}
        description = "Compare the phases within each animal."
        blocks.append(dataset.draft_analysis("by_phase", description, "contrast", **keys))
    if dataset.kind != "contacts" and (group_sizes := _count_group_sizes(dataset)):
        blocks.append(_draft_group_contrast(dataset, group_sizes))
    has_contrast = any("compare" in block.keys for block in [*study.analyses, *blocks])
    comparable = [other.name for other in study.datasets if other.kind != "contacts"]
    if dataset is study.datasets[-1] and comparable and not has_contrast:
        keys = {"method": "contrast", "data": comparable[0], "compare": "sex"}
        hint = "To compare groups, name their column, in the data or in a table of `animals`."
        blocks.append(DraftBlock("groups", keys, [hint], is_disabled=True))
    return iter(blocks)


def _count_group_sizes(dataset: DatasetSummary) -> dict[str, pd.Series]:
    """Count the animals in each group of each column that can be compared, the likeliest first."""
    animals, group_sizes, ranks = dataset.animals, {}, {}
    for name in dataset.group_columns:
        sizes = animals.groupby(normalise_groups(animals[name], name))["animal"].nunique()
        matches = [i for i, pattern in enumerate(_FACTOR_PATTERNS) if re.search(pattern, name)]
        is_measure = pd.api.types.is_float_dtype(animals[name]) or _NON_FACTOR.search(name)
        is_incidental = not matches and animals.groupby("animal")[name].nunique().max() > 1
        is_excluded = is_measure or is_incidental or name in _HOUSING_COLUMNS
        if not is_excluded and (sizes >= MIN_GROUP_SIZE).sum() >= 2:
            group_sizes[name] = sizes
            ranks[name] = min(matches, default=len(_FACTOR_PATTERNS)), len(sizes)
    return {name: group_sizes[name] for name in sorted(ranks, key=ranks.__getitem__)}


def _draft_group_contrast(dataset: DatasetSummary, group_sizes: dict[str, pd.Series]) -> DraftBlock:
    column, *alternatives = group_sizes
    name = "by_" + re.sub(r"\W", "", column.removeprefix("animal_"))[:40]
    description = "Find what one group does that another does not."
    block = dataset.draft_analysis(name, description, "contrast")
    comment = format_name_list((f"{value} ({n:,})" for value, n in group_sizes[column].items()), 5)
    comment += f"; or {format_name_list(alternatives, 4)}" * bool(alternatives)
    block.guess_key("compare", column, comment)
    if unit := _find_replicate_column(dataset.animals, column):
        block.guess_key("replicate", unit, f"animals of one {unit} are not independent")
        if (dataset.animals.groupby(column)[unit].nunique() >= 2).sum() < 2:
            block.is_disabled = True
            block.description.append(
                f"Left out: each {column} has one {unit}, so no test can tell their effects apart."
            )
    if sensors := dataset.sensor_columns:
        block.guess_key("symbols", sensors[:2], "the readings whose levels make the patterns")
    if "lon" in dataset.head and "trip" not in dataset.head:
        comment = "for trips from a colony, which the animal table or each track shows"
        block.suggest_key("trips", {"radius": "1 km"}, comment)
    return block


def _find_replicate_column(animals: pd.DataFrame, group_column: str) -> str | None:
    """Return a housing column, such as the cage, that is nested in `group_column`."""
    for unit in (*_HOUSING_COLUMNS, "session"):
        if unit in animals and 1 < animals[unit].nunique() < animals["animal"].nunique():
            is_nested = animals.groupby(unit)[group_column].nunique().max() == 1
            if is_nested and animals.groupby("animal")[unit].nunique().max() == 1:
                return unit
    return None
