"""The `interactions` analysis that `ethomine init` proposes."""

from collections.abc import Iterator

from ethomine.config.proposal import DatasetSummary, DraftBlock, StudyDraft

RANK = 30
MIN_EVENT_COUNT = 20


def propose_analyses(dataset: DatasetSummary, study: StudyDraft) -> Iterator[DraftBlock]:
    """Propose an analysis if `dataset` has enough events, with actors or responses."""
    animals = dataset.animals
    has_actors = (animals["animal"] != "").any() or "response" in dataset.head
    if dataset.kind != "events" or animals["rows"].sum() < MIN_EVENT_COUNT or not has_actors:
        return
    block = dataset.draft_analysis("responses", "Find which acts draw which.", "interactions")
    if {"response", "parent"}.isdisjoint(dataset.head):
        if animals.groupby("session")["animal"].nunique().max() < 2:
            block.description = ["Find which acts follow which."]
            block.set_key("own_acts", True, "no session has a second animal to answer")
        else:
            block.suggest_key("gap", "3 s", "the longest wait for an answer")
    yield block
