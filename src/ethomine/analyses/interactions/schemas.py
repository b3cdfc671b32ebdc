"""The columns and metadata of the tables that an interactions analysis stores."""

import pyarrow as pa
from pydantic import Field

from ethomine.core.metadata import Metadata
from ethomine.storage.tables import BOOLEAN, FLOAT, INTEGER, TEXT, TIME, TableSchema


class LinkingRule(Metadata):
    """How events were linked: by ``parent``, ``response`` or ``timing``. Durations are seconds."""

    method: str = Field(alias="by")
    clock_resolution: float = Field(alias="tick")
    has_bouts: bool = Field(default=False, alias="bouts")
    """Whether the events are bouts that fill each animal's time."""
    gap: float = Field(default=0.0, alias="gap")
    gap_from: str = Field(default="start", alias="gap_from")
    own_acts: bool = Field(default=False, alias="own_acts")

    @property
    def counts_followers(self) -> bool:
        """Whether the analysis counts which animal follows which into a behaviour."""
        return self.method == "timing" and self.has_bouts and not self.own_acts

    @property
    def has_latency(self) -> bool:
        """Whether answers have their own times, on a clock fine enough to measure latency."""
        resolution = self.clock_resolution
        return self.method != "response" and (resolution <= 1 or self.gap >= 3 * resolution)


class NodesMetadata(Metadata):
    """The linking rule, and the number of turns whose named parent is not among the events."""

    linking: LinkingRule = Field(alias="linking")
    orphan_count: int = Field(alias="orphans")


class ForestMetadata(Metadata):
    """The fields of the events' `CleanMetadata` that the report needs."""

    timezone: str | None = Field(default=None, alias="timezone")
    behaviours: list[str] | None = Field(default=None, alias="behaviours")


class TreeMiningMetadata(Metadata):
    """The thresholds of mining, and the scope of the permutation test."""

    tree_count: int = Field(alias="trees")
    min_support: int = Field(alias="min_support")
    max_size: int | None = Field(alias="max_size")
    max_tested_size: int = Field(alias="tested_size")
    tested_count: int = Field(alias="tested")
    null_models: list[str] = Field(alias="nulls")
    critical_z: float = Field(alias="critical")
    ordered: bool = Field(alias="ordered")


class ActsMetadata(Metadata):
    """The observed time of the sessions that state it, or 0 if none does."""

    observed_hours: float = Field(alias="hours")


class TrendsMetadata(Metadata):
    """The report's phrase for what ordered the sessions."""

    order: str = Field(alias="order")


class PredictionGain(Metadata):
    """The accuracy that history adds to the act, with its 95% interval between held-out units."""

    gain: float = Field(alias="gain")
    low: float = Field(alias="low")
    high: float = Field(alias="high")
    unit_count: int = Field(alias="units")
    by_time: bool = Field(alias="by_time")


class SubtreeComparisonMetadata(Metadata):
    """The design of a comparison. `excluded_count` is the number of trees without a group."""

    unit_counts: dict[str, int] = Field(alias="units")
    paired_count: int = Field(alias="paired")
    excluded_count: int = Field(alias="left_out")
    min_p_value: float = Field(alias="smallest_p")
    unit_name: str = Field(alias="unit")


def _declare_columns(
    text: str, integer: str, real: str = "", boolean: str = "", time: str = ""
) -> dict[str, pa.DataType]:
    """Map the space-separated column names of each argument to that argument's type."""
    groups = (text, TEXT), (integer, INTEGER), (real, FLOAT), (boolean, BOOLEAN), (time, TIME)
    return {name: dtype for names, dtype in groups for name in names.split()}


_TEST = _declare_columns("", "", "expected chance_low chance_high z p_value", "significant")
_TEST |= {"key": pa.uint64(), "chance_limit": FLOAT}
_PATTERN = _declare_columns("pattern", "size support", boolean="closed") | _TEST
_NODE = _declare_columns(
    "session phase animal partner role behaviour label",
    "tree turn parent_turn stretch row",
    boolean="named response_unseen",
    time="time end",
)
_ANSWER = _declare_columns("act response session animal responder", "tree", "latency", time="time")
_RULE = _declare_columns(
    "antecedent consequent", "support", "confidence lift p_value", "significant"
)
_RESPONSE = _declare_columns(
    "act response", "count acts", "probability low high latency latency_low latency_high"
)
_TREND = _declare_columns(
    "act response", "animals", "early late change low high z p_value", "significant"
)
_DIFFERENCE = _declare_columns(
    "pattern group other",
    "size support",
    "share share_other low high z p_value",
    "significant distinct",
)

NODES = TableSchema(_NODE, NodesMetadata)
FOREST = TableSchema(
    _declare_columns("pattern session animal", "tree size", time="time"), ForestMetadata
)
OCCURRENCES = TableSchema(_declare_columns("pattern session animal partner", "tree", time="time"))
ANSWERS = TableSchema(_ANSWER)
TREES = TableSchema(_declare_columns("pattern", "size support") | _TEST)
SUBTREES = TableSchema(_PATTERN, TreeMiningMetadata)
ITEMSETS = TableSchema(_PATTERN)
FOLLOWERS = TableSchema(_declare_columns("leader follower", "count bouts") | _TEST)
RULES = TableSchema(_RULE)
ACTS = TableSchema(_declare_columns("act", "count unseen", "per_hour"), ActsMetadata)
RESPONSES = TableSchema(_RESPONSE)
BY_ANIMAL = TableSchema(
    _declare_columns("animal act response", "count acts", "share group probability low high")
)
BY_SESSION = TableSchema(_declare_columns("animal act response", "number count acts"))
TRENDS = TableSchema(_TREND, TrendsMetadata)
PREDICTION = TableSchema(_declare_columns("model", "fold acts", "accuracy"), PredictionGain)
DIFFERENCES = TableSchema(_DIFFERENCE, SubtreeComparisonMetadata)
