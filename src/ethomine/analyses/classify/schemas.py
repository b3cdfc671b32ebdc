"""The tables that classify stores, and the metadata of those and of its saved models."""

from typing import Literal, NamedTuple

import pyarrow as pa
from pydantic import Field

from ethomine.core.metadata import Metadata
from ethomine.storage.tables import BOOLEAN, FLOAT, INTEGER, TEXT, TIME, TableSchema

SUBJECT_KEYS = ["session", "animal"]
"""A subject is one animal in a session, or the whole group if `animal` is empty."""
BOUT_KEYS = [*SUBJECT_KEYS, "behaviour"]
PAIR_KEYS = ["animal", "partner"]
VARIANT_KEYS = ["model", "network", "split"]
METRICS = ["accuracy", "weighted_f1", "macro_f1"]

FeatureSet = Literal["general", "paper"]


class SignalSpec(Metadata):
    """The signals to compute at each tick, in seconds and `length_unit`. Saved with a model."""

    kind: str = Field(alias="kind")
    """``tracks`` or ``contacts``."""
    step: float = Field(alias="step")
    max_gap: float = Field(alias="max_gap")
    """The longest interpolated gap between positions, or the longest time without any contact."""
    length_unit: str = Field(default="", alias="unit")
    """``m`` for geographic tracks; otherwise that of x and y, or empty if none was stated."""
    points: list[str] = Field(default=[], alias="points")
    """Body points, the most often detected first; ``[""]`` for a collar; none without positions."""
    body_axis: list[str] = Field(default=[], alias="axis")
    """The rear and front points that define the heading, if there are two."""
    sensors: list[str] = Field(default=[], alias="sensors")
    proximity: float | None = Field(default=None, alias="proximity")
    has_network: bool = Field(default=False, alias="social")
    has_group_signals: bool = Field(default=False, alias="crowd")
    """Whether a session has more than two animals."""
    is_group_level: bool = Field(default=False, alias="whole_group")
    """Whether the labels describe the group, whose animals' signals are then pooled."""
    sensor_max_gaps: dict[str, float] = Field(default={}, alias="sensor_gaps")
    """The longest interpolated gap of each sensor for which that is not `max_gap`."""
    feature_set: FeatureSet = Field(default="paper", alias="feature_set")
    """``paper`` is that of format 1 models; ``general`` has the shared signal families."""
    body_length: float = Field(default=1.0, alias="body_length")
    """The usual length of `body_axis`, for a chunk that is too short to measure its own."""
    landmarks: list[str] = Field(default=[], alias="landmarks")
    has_aligned_tags: bool = Field(default=True, alias="aligned_tags")
    """Whether the accelerometers sat alike in training, so that their own axes are comparable."""
    magnitudes: dict[str, list[float]] = Field(default={}, alias="magnitudes")
    """The typical sizes that reveal a change of unit: see `recording.magnitudes`."""

    @property
    def overall_max_gap(self) -> float:
        """The longest interpolated gap of any signal."""
        return max([self.max_gap, *self.sensor_max_gaps.values()])

    @property
    def values_per_tick(self) -> int:
        """The approximate number of floats in memory for each animal and tick."""
        return 30 + 10 * len(self.points) + 3 * len(self.points) ** 2 + 3 * len(self.sensors)


class WindowFeature(NamedTuple):
    """A statistic of a signal over `scale` windows. It is stored as a list, in this order."""

    signal: str
    statistic: str
    scale: int
    is_social: bool

    @property
    def name(self) -> str:
        """The column name, such as ``speed: sd over 3``."""
        return f"{self.signal}: {self.statistic}" + f" over {self.scale}" * (self.scale > 1)

    @property
    def is_sample(self) -> bool:
        """Whether it is one raw sample and not a summary."""
        return self.statistic.startswith("sample")


class TagFrame(Metadata):
    """How the accelerometer whose x column is `sensor` sat: see `estimate_tag_frame`."""

    session: str = Field(alias="session")
    animal: str = Field(alias="animal")
    sensor: str = Field(alias="sensor")
    vectors: list[list[float]] = Field(alias="vectors")


class RecordingPlanMetadata(Metadata):
    """How to read a recording. Times are in seconds."""

    spec: SignalSpec = Field(alias="recipe")
    clock_offset: float = Field(alias="offset")
    extents: dict[str, list[str] | list[float]] = Field(alias="roster")
    """By column: the `session`, `animal`, `start` and `end` of each animal's rows."""
    max_contact_duration: float = Field(alias="longest")
    position_interval: float = Field(alias="interval")
    tag_frames: list[TagFrame] = Field(default=[], alias="tag_frames")


class LabelMetadata(Metadata):
    """How labels were interpreted, and which were dropped. Times are in seconds."""

    clock_resolution: float = Field(default=0, alias="resolution")
    imputed_duration: float | None = Field(default=None, alias="held")
    """The longest duration given to a label, if none had an end."""
    instant_count: int = Field(default=0, alias="momentary")
    duplicate_count: int = Field(default=0, alias="copied")
    input_seconds: float = Field(default=0, alias="given_seconds")
    unknown_animals: list[str] = Field(default=[], alias="unknown")
    unknown_sessions: list[str] = Field(default=[], alias="unknown_sessions")
    is_scored_time_inferred: bool = Field(default=False, alias="scored_time_inferred")
    """Whether `background` filled time that the labels do not state to have been observed."""
    raters: list[str] = Field(default=[], alias="raters")
    """The raters of whose labels these are the consensus, if there are several."""
    review_seconds: float = Field(default=0, alias="review_seconds")
    """The part of `input_seconds` that was labelled in review."""


class WindowMetadata(Metadata):
    """The feature and label columns of a table of windows, and the window lengths in it."""

    window: float | None = Field(default=None, alias="window")
    scales_by_window: list[tuple[float, list[int]]] = Field(default=[], alias="scales")
    features: list[WindowFeature] = Field(default=[], alias="features")
    behaviours: list[str] = Field(default=[], alias="behaviours")


class RecordedTicksMetadata(Metadata):
    """The seconds that one bit of `RECORDED_TICKS` stands for."""

    step: float = Field(alias="step")


class BlockMetadata(Metadata):
    """How the labelled windows were divided into folds."""

    block_by: str = Field(alias="by")
    """``time``, the column whose values are held out whole, or empty if there are no folds."""
    is_simultaneous: bool = Field(default=False, alias="simultaneous")
    """Whether many test windows coincide with training windows, so network features can leak."""


class WindowSearchMetadata(Metadata):
    """The axes of the flattened confusion matrices in `WINDOW_SEARCH`."""

    window_lengths: list[float] = Field(alias="lengths")
    balances: list[float] = Field(default=[0.5], alias="balances")
    labelled_seconds: list[float] = Field(alias="labelled")
    behaviours: list[str] = Field(alias="behaviours")
    fold_groups: list[int] = Field(alias="group_of")
    shape: tuple[int, ...] = Field(alias="confusions")


class WindowChoice(Metadata):
    """The window length of the final model, and of each fold, chosen without that fold's labels."""

    window: float = Field(alias="window")
    fold_windows: list[float] = Field(alias="fold_windows")
    balance: float = Field(default=0.5, alias="balance")
    fold_balances: list[float] = Field(default=[], alias="fold_balances")
    """Chosen with `fold_windows`. If it is empty, every fold uses `balance`."""


class FoldFitMetadata(Metadata):
    """The order of the rows and columns of each confusion matrix."""

    behaviours: list[str] = Field(alias="behaviours")


class ClassifierMetadata(Metadata):
    """The header of ``model.npz``. `scores` are the blocked scores on its training data."""

    spec: SignalSpec = Field(alias="recipe")
    window: float = Field(alias="window")
    scores: dict[str, float] = Field(alias="scores")
    share_errors: dict[str, tuple[float, float]] = Field(default={}, alias="share_errors")
    """By behaviour, the limits from `compute_share_errors`."""
    model: str = Field(alias="model")
    features: list[WindowFeature] = Field(alias="features")
    behaviours: list[str] = Field(alias="behaviours")


def _declare_floats(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, FLOAT)


_SUBJECT, _SPAN = dict.fromkeys(SUBJECT_KEYS, TEXT), _declare_floats("start", "end")
_VARIANT = {"model": TEXT, "network": BOOLEAN, "split": TEXT}
_OUTCOME = {"observed": TEXT, "predicted": TEXT}

PLAN = TableSchema({"session": TEXT} | _SPAN | {"until": FLOAT}, RecordingPlanMetadata)
"""A row a chunk. It owns the windows that end after `start` and by `until`, the next `start`."""
LABELS = TableSchema(_SUBJECT | {"behaviour": TEXT} | _SPAN, LabelMetadata)
"""If some bouts were labelled in review, the boolean column `is_review` follows."""
RATER_LABELS = TableSchema({"rater": TEXT} | LABELS.columns)
WINDOWS = TableSchema(_SUBJECT | {"number": INTEGER} | _SPAN, WindowMetadata)
BLOCKS = TableSchema(_SUBJECT | _SPAN | {"fold": INTEGER}, BlockMetadata)
"""Blocks of time have an empty `animal`: all animals share them."""
LINKS = TableSchema(
    dict.fromkeys([*PAIR_KEYS, "session"], TEXT) | _declare_floats("seconds", "longest", "start")
)
"""Each pair's seconds together, and the session, duration and start of its longest contact."""
RECORDED_TICKS = TableSchema({"animal": TEXT, "ticks": pa.binary()}, RecordedTicksMetadata)
"""A row group a chunk, with one bit for each tick at which the animal was recorded."""
NETWORK = TableSchema(LINKS.columns | _declare_floats("recorded", "weight"))
WINDOW_SEARCH = TableSchema({"seconds": FLOAT}, WindowSearchMetadata)
RESOLUTION = TableSchema(
    _declare_floats("window", *METRICS, *(f"{metric}_sd" for metric in METRICS), "seconds")
    | {"chosen": BOOLEAN},
    WindowChoice,
)
"""Scores by window length: Figure 1 of Muscioni et al."""
PREFERENCES = TableSchema({"behaviour": TEXT, "window": FLOAT, "f1": FLOAT, "best": BOOLEAN})
"""Each behaviour's F1 at each window length, from features of that one scale."""
SCORES = TableSchema(_VARIANT | {"fold": INTEGER} | _declare_floats(*METRICS, "window", "seconds"))
CONFUSION = TableSchema(_VARIANT | _OUTCOME | {"seconds": FLOAT})
BEHAVIOURS = TableSchema(
    _VARIANT
    | {"behaviour": TEXT}
    | _declare_floats("precision", "recall", "f1", "seconds", "f1_low", "f1_high")
)
BOUT_SCORES = TableSchema(
    {"behaviour": TEXT}
    | dict.fromkeys(["observed", "predicted", "matched"], INTEGER)
    | _declare_floats("f1", "tolerance", "median_bout")
)
"""Counts of held-out bouts. A pair is `matched` if it overlaps or is within `tolerance` seconds."""
RATERS = TableSchema(
    dict.fromkeys(["rater", "other", "behaviour"], TEXT) | _declare_floats("f1", "kappa", "seconds")
)
REVIEW = TableSchema(_SUBJECT | {"time": TIME, "end": TIME, "predicted": TEXT, "confidence": FLOAT})
HELD_OUT = TableSchema(
    BLOCKS.columns | _OUTCOME | _declare_floats("confidence", "seconds", "seconds_right")
)
FITS = TableSchema(SCORES.columns | {"confusion": pa.list_(FLOAT)}, FoldFitMetadata)
PREDICTIONS = TableSchema(HELD_OUT.columns | {"model": TEXT})
BUDGETS = TableSchema(
    dict.fromkeys(BOUT_KEYS, TEXT)
    | {"bouts": INTEGER}
    | _declare_floats("seconds", "mean_bout", "share", "share_low", "share_high")
)
IMPORTANCE = TableSchema(
    {"signal": TEXT, "statistic": TEXT, "scale": INTEGER, "social": BOOLEAN, "importance": FLOAT}
)
