"""The keys of an `interactions` analysis."""

import math
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ethomine.config.analysis import AnalysisConfig
from ethomine.core.units import Duration, Support, require_positive

MAX_PATTERNS = 2_000_000


class Interactions(AnalysisConfig):
    """Find which acts draw which responses, and whether that is more than chance."""

    accepts = ("events",)

    method: Literal["interactions"]
    """Build interaction trees from events, mine them, and tabulate the responses to each act."""
    link_by: Literal["parent", "response", "timing"] | None = None
    """What says that one event answers another. By default the data's `parent` column, or else
    its `response` column, or else timing."""
    gap: Annotated[Duration, AfterValidator(require_positive)] | None = None
    """With timing, the longest wait for an answer. By default 3 s, or one tick of a coarser
    clock; for bouts that fill an animal's time, a tenth of the median bout if that is longer."""
    gap_from: Literal["end", "start"] | None = None
    """Whether the wait is counted from an act's `end` or its `start`. By default from its end,
    but from its start for states that fill an animal's time, as classify and discover write."""
    own_acts: bool = False
    """With timing, link each event to the same animal's last one instead. Trees are then
    sequences of behaviour, such as the steps of using a tool. It is so anyway if no session has
    two actors."""
    role: str | None = None
    """A column that gives each actor's role, such as `species`, `sex` or `animal` itself. A node
    is then the role and the behaviour: `trainer: sit`."""
    ordered: bool = False
    """Tell patterns apart by the order of siblings: who answered first."""
    min_support: Support | None = None
    """The least number of trees that hold a pattern, or a percentage of all trees. By default
    0.5%, and at least 5 trees (2 among fewer than 50); more if patterns would be too many."""
    max_size: int | None = Field(None, ge=1)
    """The most nodes in a subtree or items in an itemset."""
    max_patterns: int = Field(MAX_PATTERNS, ge=1, le=500_000_000)
    """Stop with a message, and not out of memory, past this many patterns of one kind."""
    min_confidence: float = Field(0.5, ge=0, le=1)
    """The least confidence of an association rule, from 0 to 1."""
    permutations: int = Field(499, ge=19, le=100_000)
    """The number of shuffles in each test."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """A finding is significant when its p-value, corrected for the number tested, is at most
    this."""
    compare: str | None = None
    """A column of the data or animal table: find the subtrees that tell its groups apart."""
    session_order: str | None = None
    """A column, such as a date or trial number, that puts sessions in order. By default their
    times, or their names where times count from each session's start."""
    folds: int = Field(5, ge=2, le=100)
    """The number of parts into which replicates or sessions are split to score prediction."""

    @model_validator(mode="after")
    def _validate_permutations(self) -> Self:
        if self.alpha * (self.permutations + 1) < 1:
            raise ValueError(
                f"{self.permutations:,} `permutations` give no p-value as low as an `alpha` of "
                f"{self.alpha:g}: set them to {math.ceil(1 / self.alpha):,} or more"
            )
        return self

    def get_required_columns(self) -> dict[str, Collection[str]]:
        """Add the columns of roles, groups and the order of sessions."""
        keys = {"role": self.role, "compare": self.compare, "session_order": self.session_order}
        return super().get_required_columns() | {key: [name] for key, name in keys.items() if name}
