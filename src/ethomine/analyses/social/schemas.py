"""The tables of a social analysis."""

from pydantic import Field

from ethomine.core.metadata import Metadata
from ethomine.storage.tables import BOOLEAN, FLOAT, INTEGER, TEXT, TIME, TableSchema


class SocialMetadata(Metadata):
    """How the relations were recognised and tested."""

    definitions: dict[str, str] = Field(default={}, alias="definitions")
    """For `association`, `following`, `displacement` and `contest`, a clause that defines it."""
    null_models: list[str] = Field(default=[], alias="null_models")
    """Clauses that describe the null models of the associations."""
    cautions: list[str] = Field(default=[], alias="cautions")
    defaults: dict[str, str] = Field(default={}, alias="defaults")
    remarks: list[str] = Field(default=[], alias="remarks")
    timezone: str = Field(default="UTC", alias="timezone")


def _declare(text: str, numbers: str, **others: object) -> TableSchema[SocialMetadata]:
    columns = dict.fromkeys(text.split(), TEXT) | dict.fromkeys(numbers.split(), FLOAT)
    return TableSchema(columns | others, SocialMetadata)


_DIRECTED = "count expected p_value reverse_count habit_p_value"

ASSOCIATIONS = _declare(
    "session animal partner",
    "index expected p_value habit_p_value simple_ratio half_weight together observed sociability",
)
FOLLOWING = _declare("session leader follower", _DIRECTED)
DISPLACEMENTS = _declare("session loser winner", _DIRECTED)
WINS = _declare("session winner loser", "count")
INDIVIDUALS = _declare(
    "session animal group_id",
    "strength centrality community_stability led followed wins losses davids_score elo",
    **dict.fromkeys(["degree", "community", "rank", "rank_low", "rank_high"], INTEGER),
)
HIERARCHY = _declare(
    "session source",
    "linearity linearity_p_value steepness steepness_p_value transitivity transitivity_p_value "
    "steepness_pij directional_consistency unknown_share contests draws",
    animals=INTEGER,
    has_enough_contests=BOOLEAN,
)
RATINGS = _declare("session animal", "elo", time=TIME, contest=INTEGER)
GROUPS = _declare(
    "session",
    "mean_index mean_expected association_p_value modularity community_stability "
    "following following_expected following_p_value "
    "displacement displacement_expected displacement_p_value",
    animals=INTEGER,
    communities=INTEGER,
)
ASSORTMENT = _declare("session attribute", "assortativity expected p_value", animals=INTEGER)
PERIODS = _declare("session period animal", "strength")
CHANGES = _declare(
    "session period other_period", "mean_index other_mean_index correlation expected p_value"
)


def list_tables() -> dict[str, TableSchema[SocialMetadata]]:
    """Map the stem of each result file to its schema."""
    return {
        name.lower(): value for name, value in globals().items() if isinstance(value, TableSchema)
    }
