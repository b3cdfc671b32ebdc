"""The tables of a contrast, and their metadata."""

from enum import StrEnum

import pyarrow as pa
from pydantic import Field

from ethomine.core.metadata import Metadata
from ethomine.storage.tables import BOOLEAN, FLOAT, INTEGER, TEXT, TIME, TableSchema
from ethomine.trajectory.space import CoordinateSpace

COVARIATE_PREFIX = "covariate_"
PAUSE_SYMBOL = "nothing"
"""The level of a step in which no bout was recorded."""


class Measure(StrEnum):
    """What is compared of a pattern. The values are those of the column ``measure``."""

    TIME_SHARE = "time share"
    BOUT_RATE = "bout rate"
    TRANSITION_RATE = "transition rate"
    TRANSITION_EXCESS = "transition excess"
    MOTIF_RATE = "motif rate"
    PRESENCE = "presence"


class VariableLevels(Metadata):
    """The levels of one variable of a symbol."""

    name: str = Field(alias="name")
    label: str = Field(alias="label")
    level_names: list[str] = Field(alias="names")
    phrases: list[str] = Field(alias="words")
    """Each level as it reads in a sentence."""
    ranges: list[str] = Field(alias="meanings")
    """The exact range of each level, as text."""
    cuts: list[float] | None = Field(default=None, alias="cuts")
    """The values between levels, or None for categories."""
    cut_method: str = Field(default="", alias="rule")
    """How the cuts were chosen, for the methods text."""


class DiscretisationMetadata(Metadata):
    """How the symbols were made, and what they mean. Durations are in seconds."""

    kind: str = Field(alias="kind")
    sequence_noun: str = Field(alias="noun")
    """What the report calls a sequence, such as "trip"."""
    compare: str = Field(alias="compare")
    replicate: str = Field(alias="replicate")
    within: list[str] = Field(alias="within")
    covariates: list[str] = Field(default=[], alias="covariates")
    has_animal_ids: bool = Field(alias="animal_ids")
    timezone: str | None = Field(alias="timezone")
    space: CoordinateSpace | None = Field(alias="space")
    sampling_interval: float | None = Field(alias="interval")
    step: float | None = Field(alias="step")
    max_gap: float | None = Field(alias="max_gap")
    missing_fractions: dict[str, float] = Field(alias="missing")
    """The fraction of steps at which each variable is unknown."""
    cautions: list[str] = Field(alias="cautions")
    covers_observed_time: bool = Field(alias="fills_time")
    has_known_time: bool = Field(default=True, alias="known_time")
    """Whether the observed time of every included sequence is known. If not, there are no rates."""
    observed_intervals: list[tuple[int, str, float, float]] = Field(default=[], alias="intervals")
    """Sequence, phase, start and end, if the steps do not cover the observed time."""
    alphabet: dict[str, list[int]] = Field(alias="alphabet")
    """For each symbol, its level of each variable."""
    variables: list[VariableLevels] = Field(alias="variables")
    behaviours: list[str] | None = Field(alias="behaviours")
    outline: list[list[list[float]]] = Field(alias="outline")
    """Lines to draw on the map, in longitude and latitude."""
    defaults: dict[str, str] = Field(alias="chose")
    """The values that were derived for keys that the study omits."""


class MiningMetadata(Metadata):
    """The symbol of each code, the order of the groups, and `SymbolPatternSearch.limits`."""

    alphabet: list[str | None] = Field(alias="alphabet")
    groups: list[str] = Field(alias="groups")
    limits: tuple[int, int, int] = Field(alias="limits")


class ComparisonSummary(Metadata):
    """The size, outcome and power of the permutation test of one comparison."""

    groups: list[str] = Field(alias="groups")
    unit_counts: list[int] = Field(alias="units")
    paired_unit_count: int = Field(alias="paired_units")
    candidate_count: int = Field(alias="candidates")
    significant_count: int = Field(alias="significant")
    min_p_value: float = Field(alias="smallest_p")
    critical_z: float = Field(alias="critical_z")
    detectable_difference: float = Field(alias="detectable")
    """At 80% power, for a pattern in about half of all sequences."""
    detectable_ratios: dict[str, float] = Field(default={}, alias="detectable_ratios")
    """Likewise by `Measure`, for a typical behaviour or transition, as a fraction of its mean."""
    omnibus_p_value: float | None = Field(default=None, alias="omnibus_p")
    is_cropped: bool = Field(default=False, alias="cropped")
    """Whether the groups' records differed in duration, so that they were matched."""
    has_drift: bool = Field(default=False, alias="drift")
    """Whether rates also had to differ in the matched records."""


class PatternTestMetadata(Metadata):
    """The test of each comparison, and `SymbolPatternSearch.limits`."""

    comparisons: list[ComparisonSummary] = Field(alias="tests")
    limits: tuple[int, int, int] = Field(alias="limits")


ANIMAL_KEYS = ["session", "animal", "group", "replicate", "stratum"]
MEASURE_KEYS = ["phase", "measure", "unit"]
_TEST_COLUMNS = dict.fromkeys(["difference_low", "difference_high", "z", "p_value"], FLOAT)

SYMBOLS = TableSchema(
    {"sequence": pa.int32(), "symbol": pa.dictionary(pa.int32(), TEXT)}
    | {"start": TIME, "end": TIME, "break": BOOLEAN}
)
"""Position and phase follow, where there are any."""
SEQUENCES = TableSchema(
    {"sequence": pa.int32()}
    | dict.fromkeys(["session", "animal", "trip", "group", "replicate", "stratum"], TEXT)
    | {"start": TIME, "end": TIME, "steps": INTEGER, "reason": TEXT},
    DiscretisationMetadata,
)
"""For tracks, length, range and origin follow; then any ``predictor`` and covariates."""
MINED = TableSchema(
    {"codes": pa.large_list(pa.uint16()), "shortest": pa.int32(), "support": pa.list_(pa.int32())}
    | {"sequences": pa.large_binary(), "tested": BOOLEAN},
    MiningMetadata,
)
TOP = TableSchema(
    {"group": TEXT, "other": TEXT, "rank": INTEGER, "symbols": pa.list_(TEXT), "pattern": TEXT}
    | dict.fromkeys(["support", "support_other", "delta"], INTEGER)
)
_VALUE_COLUMNS = {"unit": TEXT} | dict.fromkeys(["value", "value_other", "difference"], FLOAT)
PATTERNS = TableSchema(
    TOP.columns
    | {"share": FLOAT, "share_other": FLOAT, **_TEST_COLUMNS, "significant": BOOLEAN}
    | {"measure": TEXT, "rate": FLOAT, "rate_other": FLOAT, **_VALUE_COLUMNS}
    | {"excess_p_value": FLOAT, "beyond_parts": BOOLEAN},
    PatternTestMetadata,
)
OMNIBUS = TableSchema({"statistic": FLOAT, "p_value": FLOAT})
TRANSITIONS = TableSchema(
    dict.fromkeys(["source", "target", "group", "other"], TEXT)
    | {**_VALUE_COLUMNS, **_TEST_COLUMNS, "significant": BOOLEAN}
)
PATTERN_VALUES = TableSchema(
    {"finding": INTEGER, "replicate": TEXT, "group": TEXT, "predictor": FLOAT, "value": FLOAT}
)
OCCURRENCES = TableSchema(
    {"finding": INTEGER, "pattern": TEXT, "significant": BOOLEAN, "sequence": pa.int32()}
    | dict.fromkeys(["session", "animal", "trip", "group"], TEXT)
    | {"first_step": INTEGER, "last_step": INTEGER}
)
MEASURES = TableSchema(dict.fromkeys([*ANIMAL_KEYS, *MEASURE_KEYS], TEXT) | {"value": FLOAT})
MEASURE_TESTS = TableSchema(
    dict.fromkeys([*MEASURE_KEYS, "group", "other"], TEXT)
    | {"mean": FLOAT, "mean_other": FLOAT, **_TEST_COLUMNS}
    | {"units": INTEGER, "significant": BOOLEAN, "difference": FLOAT}
)
SENSITIVITY = TableSchema(
    {"finding": INTEGER, "pattern": TEXT, "variant": TEXT, "verdict": TEXT}
    | dict.fromkeys(["share", "share_other", "z", "p_value"], FLOAT)
)
