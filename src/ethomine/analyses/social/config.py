"""The keys of a `social` analysis."""

import math
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ethomine.config.analysis import AnalysisConfig
from ethomine.config.base import OneOrMore
from ethomine.core.units import Duration, Length, require_positive

PositiveDuration = Annotated[Duration, AfterValidator(require_positive)]


class SocialConfig(AnalysisConfig):
    """Find who associates with, follows and dominates whom."""

    accepts = ("tracks", "detections", "contacts", "events")
    writes_attributes = True

    method: Literal["social"]
    """Measure associations, following and dominance, as far as the data supports each."""
    pool_sessions: bool = False
    """Treat all sessions as observations of one group. By default each session is a group."""
    index: Literal["simple_ratio", "half_weight"] = "simple_ratio"
    """The association index from which strength, communities and assortment are computed."""
    proximity: Annotated[Length, AfterValidator(require_positive)] | None = None
    """Tracks: the distance within which two animals are together. By default the median distance
    to the nearest neighbour, and for longitude and latitude at most 100 m."""
    step: PositiveDuration | None = None
    """Tracks: the interval at which positions are compared. Contacts without a duration: the
    length of one record. By default the sampling interval."""
    flock_gap: PositiveDuration | None = None
    """Reads without a layout: the time without a read that ends a flock. By default it is fitted
    to the gaps between visits."""
    group: str | None = None
    """Observed groups: the column that names the group in which an animal was seen."""
    place: str | None = None
    """Observed groups and contacts: the column that says where they were seen, so that sharing a
    site is no association. By default `location`, `site` or `place`, if the data has one."""
    together: OneOrMore[str] | None = None
    """Events: the behaviours that count as an association with the partner, such as grooming. By
    default all of them if there are no contests, and otherwise none."""
    lag: PositiveDuration | None = None
    """The longest delay of a follower. By default 5 s in a layout, 10 s at feeders, 10 steps of a
    track and at least 5 s, or a fifth of the median bout."""
    displacement_lag: PositiveDuration | None = None
    """Reads: the longest time between one animal's departure and the arrival of the one that
    displaces it. By default 2 s."""
    wins: OneOrMore[str] | None = None
    """Events: the behaviours or responses with which an animal wins a contest. If neither this nor
    `losses` is set, usual names such as chase, bite and supplant."""
    losses: OneOrMore[str] | None = None
    """Events: the behaviours or responses with which an animal loses a contest. If neither this
    nor `wins` is set, usual names such as flee and submission."""
    draws: str | None = None
    """Events: a column that is true for contests without a winner. By default `draw`, if the data
    has it; `none` counts them as wins."""
    elo_k: float = Field(100, gt=0, le=1000)
    """The most Elo points that one contest can transfer."""
    assort_by: OneOrMore[str] | None = None
    """Columns of the animal table: test whether similar animals associate. By default `sex`, if
    the table has it."""
    permutations: int = Field(999, ge=19, le=100_000)
    """The number of permutations in each test."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """A finding is significant when its p-value is at most this."""

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        if self.alpha * (self.permutations + 1) < 1:
            raise ValueError(
                f"{self.permutations:,} `permutations` give no p-value as low as an `alpha` of "
                f"{self.alpha:g}. Set them to {math.ceil(1 / self.alpha):,} or more"
            )
        wins = {name.casefold() for name in self.wins or ()}
        if shared := [name for name in self.losses or () if name.casefold() in wins]:
            raise ValueError(f"{shared[0]!r} is in both `wins` and `losses`. Remove it from one")
        return self

    def get_required_columns(self) -> dict[str, Collection[str]]:
        """Add the columns of groups, places, draws and assortment."""
        draws = None if self.draws == "none" else self.draws
        named = {"group": self.group, "place": self.place, "draws": draws}
        columns = {key: [name] for key, name in named.items() if name}
        return super().get_required_columns() | columns | {"assort_by": self.assort_by or []}
