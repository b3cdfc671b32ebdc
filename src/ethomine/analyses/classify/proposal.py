"""The `classify` analysis that `ethomine init` proposes."""

import re
from collections.abc import Iterator

from ethomine.config.proposal import DatasetSummary, DraftBlock, StudyDraft

RANK = 10
_LABEL_COLUMN = re.compile(r"behaviou?r|activity|label")


def propose_analyses(dataset: DatasetSummary, study: StudyDraft) -> Iterator[DraftBlock]:
    """Propose a classifier if another data set, or a column of `dataset`, has labels."""
    if labels := next((other for other in study.datasets if _can_label(other, dataset)), None):
        description = "Label the whole record from what was observed."
        block = dataset.draft_analysis("labelled", description, "classify", labels=labels.name)
        _propose_background(block, set(labels.behaviours))
        if dataset.has_local_times != labels.has_local_times:
            name = dataset.name if dataset.has_local_times else labels.name
            block.is_disabled = True
            block.description.append(f"First set the `timezone` of {name}, so that clocks agree.")
        yield block
    elif dataset.kind == "tracks" and (column := _find_label_column(dataset)):
        description = "Label the whole record from the fixes that are labelled."
        labels_key = {"column": column}
        block = dataset.draft_analysis("labelled", description, "classify", labels=labels_key)
        values = dataset.raw_rows[column].fillna("")
        if (values == "").any():
            _propose_background(block, set(values), is_sample=True)
        yield block


def _propose_background(
    block: DraftBlock, behaviours: set[str], *, is_sample: bool = False
) -> None:
    """Name the unlabelled time if `behaviours` has one value, and otherwise suggest doing so."""
    names = behaviours - {""}
    name = "background" if "other" in names else "other"
    if len(names) == 1:
        set_key = block.guess_key if is_sample else block.set_key
        set_key("background", name, "one behaviour was scored, so this names the rest")
    elif "other" not in names:
        block.suggest_key("background", name, "if the time with no label was scored too")


def _can_label(labels: DatasetSummary, dataset: DatasetSummary) -> bool:
    """Test whether `labels` are events that share time, a session and an animal with `dataset`."""
    recorded, observed = dataset.animals, labels.animals
    return bool(
        dataset.kind in ("tracks", "contacts")
        and labels.kind == "events"
        and labels.is_dated == dataset.is_dated
        and recorded["start"].min() < observed["end"].max()
        and observed["start"].min() < recorded["end"].max()
        and set(recorded["session"]) & set(observed["session"])
        and {"", *recorded["animal"]} & set(observed["animal"])
    )


def _find_label_column(dataset: DatasetSummary) -> str | None:
    """Return the first column that is named like labels and is not numeric."""
    for name, values in dataset.raw_rows.items():
        is_candidate = _LABEL_COLUMN.fullmatch(name) and name in dataset.head
        if is_candidate and values.dropna().str.contains(r"[^\d.,-]").any():
            return name
    return None
