"""The `social` analysis that `ethomine init` proposes."""

from collections.abc import Iterator

import pandas as pd

from ethomine.analyses.social.vocabulary import classify_contest_codes, find_group_column
from ethomine.config.proposal import DatasetSummary, DraftBlock, StudyDraft

RANK = 100
MIN_ANIMALS = 3


def propose_analyses(dataset: DatasetSummary, study: StudyDraft) -> Iterator[DraftBlock]:
    """Propose an analysis if `dataset` records several animals at once, or acts on partners."""
    head, animals = dataset.head, dataset.animals[dataset.animals["animal"] != ""]
    has_partners = "partner" in head and head["partner"].notna().any()
    if has_partners:
        is_suitable = len({*animals["animal"], *head["partner"].dropna()}) >= MIN_ANIMALS
    elif dataset.kind == "events":
        is_suitable = find_group_column(head.columns, animals.columns) is not None
    else:
        is_located = bool({"reader", "lon", "x"} & set(head))
        # Times from the start of each file do not show that two animals were recorded together.
        has_common_clock = (
            dataset.is_dated or dataset.kind == "detections" or "from_name" not in dataset.keys
        )
        # Tags that were deployed a few at a time, as on pets or seabirds, sample no social group.
        min_count = animals.groupby("session").size().max() / 2 if dataset.kind == "tracks" else 0
        is_suitable = is_located and has_common_clock
        is_suitable = is_suitable and _count_concurrent(animals) >= max(MIN_ANIMALS, min_count)
    if not is_suitable:
        return
    description = "Find who associates with, follows and dominates whom."
    block = dataset.draft_analysis("society", description, "social")
    if dataset.kind == "tracks":
        distance = "50 m" if "lon" in head else 10
        block.suggest_key("proximity", distance, "animals within this distance are together")
    if dataset.kind == "events" and has_partners:
        responses = head["response"].explode().dropna() if "response" in head else []
        wins, losses = classify_contest_codes({*head["behaviour"], *responses})
        for key, codes, example in (("wins", wins, "chase"), ("losses", losses, "flee")):
            block.suggest_key(key, codes or [example], "by default, recognised from usual names")
        if animals["animal"].duplicated().any():
            block.suggest_key("pool_sessions", True, "if all sessions observe the same group")
    yield block


def _count_concurrent(animals: pd.DataFrame) -> int:
    """Return the most animals of one session whose records overlap at one time."""
    changes = pd.concat(
        animals[["session"]].assign(time=animals[bound], change=change)
        for bound, change in (("start", 1), ("end", -1))
    ).sort_values(["session", "time", "change"])
    return int(changes["change"].cumsum().max()) if len(changes) else 0
