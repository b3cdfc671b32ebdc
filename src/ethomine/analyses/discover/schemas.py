"""The tables that discover stores, and the metadata of its tables and models."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from ethomine.analyses.discover.states.embedding import FeatureEmbedding
from ethomine.analyses.discover.windows.scaling import WindowScaling
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.geometry import Floats
from ethomine.core.metadata import Metadata
from ethomine.localization.outages import Outages
from ethomine.storage.tables import BOOLEAN, FLOAT, INTEGER, TEXT, TIME, TableSchema


class StaysMetadata(Metadata):
    """How the stays were extracted, and when readers failed."""

    config: WindowingConfig = Field(alias="recipe")
    outages: Outages = Field(alias="outages")


class RecordSurveyMetadata(StaysMetadata):
    """Also the start and end, in seconds, of each session's recorded periods."""

    recorded_periods: dict[str, list[list[float]]] = Field(alias="recorded")


class WindowFeaturesMetadata(StaysMetadata):
    """Also the time zone of the data set."""

    timezone: str | None = Field(alias="timezone")


class LabelledWindowsMetadata(WindowFeaturesMetadata):
    """Also the name of each activity code."""

    names: dict[str, str] = Field(alias="names")


class MomentsMetadata(Metadata):
    """The features that the moments describe. Empty if the batch has no window."""

    feature_names: list[str] = Field(alias="features")


class WindowCoverageMetadata(Metadata):
    """How to select and scale the windows that the maps are trained on."""

    config: WindowingConfig = Field(alias="recipe")
    scaling: WindowScaling = Field(alias="scaling")
    excludes_doubtful: bool = Field(alias="leave_out_doubtful")
    usable_count: int = Field(alias="usable")
    first_series: dict[str, str] = Field(alias="first")
    """The first series with a usable window. It is always sampled, so no sample is empty."""


class WindowSampleMetadata(WindowCoverageMetadata):
    """Also the fraction of an independent window that each sampled window is."""

    weight: float = Field(alias="weight")


class StabilityMetadata(Metadata):
    """The amount of data that the activities were found in."""

    segment_count: int = Field(alias="segments")
    independent_windows: float = Field(alias="independent_windows")


class AgreementMetadata(Metadata):
    """The overall agreement. None if fewer than two behaviours were observed."""

    adjusted_rand: float | None = Field(alias="adjusted_rand")


class LabellingThresholds(Metadata):
    """The distances, in scaled features, by which a model labels windows."""

    variance: float = Field(alias="variance")
    """The mean squared distance of a window from its activity's centre."""
    background: float = Field(alias="background")
    """The squared distance from every centre beyond which a window is background."""
    novelty: float = Field(alias="familiar")
    """The distance from the map beyond which a window is novel."""


class HierarchyNode(Metadata):
    """One state of the model with `level` states. The evidence is that of the whole level."""

    level: int = Field(alias="level")
    code: str = Field(alias="code")
    parent: str | None = Field(alias="parent")
    from_parent: float = Field(alias="from_parent")
    share: float = Field(alias="share")
    description: str = Field(alias="description")
    separation: float | None = Field(alias="separation")
    persistence: float | None = Field(alias="persistence")


class LevelChoice(Metadata):
    """The default number of states, and the test of two against one. Zero for detections."""

    default_level: int = Field(default=0, alias="default_level")
    reason: str = Field(default="", alias="reason")
    held_out_gain: float = Field(default=0.0, alias="held_out_gain")
    t_statistic: float = Field(default=0.0, alias="t_statistic")


class StateHierarchy(LevelChoice):
    """Also the states of every level."""

    nodes: list[HierarchyNode] = Field(alias="nodes")


class ActivityModelMetadata(Metadata):
    """The header of ``model.npz``."""

    version: int = Field(alias="model_version")
    config: WindowingConfig = Field(alias="recipe")
    feature_names: list[str] = Field(alias="features")
    thresholds: LabellingThresholds = Field(alias="limits")
    embedding: FeatureEmbedding | None = Field(default=None, alias="embedding")
    hierarchy: StateHierarchy | None = Field(default=None, alias="hierarchy")


VECTOR = pa.list_(FLOAT)
LAG_COLUMNS = ("earlier", "now", "later")
_KEY = {"session": TEXT, "animal": TEXT}
_WINDOW = _KEY | {"time": TIME, "start": TIME, "end": TIME}
_SEGMENT = _KEY | {"segment": INTEGER}
_SECONDS = {"seconds": FLOAT, "labelled": FLOAT}
_ACTIVITY = {"code": TEXT, "activity": TEXT}

SURVEY = TableSchema(_KEY | {"records": INTEGER}, RecordSurveyMetadata)
STAYS = TableSchema(
    _KEY | {"place": TEXT, "start": TIME, "end": TIME, "reads": INTEGER, "stretch": INTEGER},
    StaysMetadata,
)
PRESENCE = TableSchema(_KEY | {"seconds": FLOAT})
FEATURES = TableSchema(_WINDOW | {"doubtful": BOOLEAN}, WindowFeaturesMetadata)
MOMENTS = TableSchema(
    _KEY | _SECONDS | {"windows": INTEGER, "doubtful": INTEGER, "moments": pa.list_(VECTOR)},
    MomentsMetadata,
)
COVERAGE = TableSchema(
    _KEY | {"records": INTEGER, **_SECONDS, "reason": TEXT}, WindowCoverageMetadata
)
PROTOTYPES = TableSchema(
    _SEGMENT | {"count": INTEGER, "width": FLOAT, "weight": FLOAT, "centre": VECTOR}
)
SAMPLE = TableSchema(
    _SEGMENT | {"followed": BOOLEAN} | dict.fromkeys(LAG_COLUMNS, VECTOR), WindowSampleMetadata
)
RUN_SAMPLE = TableSchema(_KEY | {"run": INTEGER, "features": VECTOR}, WindowCoverageMetadata)
SEGMENTS = TableSchema(
    _SEGMENT | {"landmark": BOOLEAN, "dissimilarities": VECTOR, "coordinates": VECTOR}
)
STABILITY = TableSchema(
    {"resample": INTEGER, "code": TEXT, "overlap": FLOAT}
    | {"activities": INTEGER, "adjusted_rand": FLOAT},
    StabilityMetadata,
)
WINDOWS = TableSchema(
    _WINDOW | {"activity": TEXT, "code": TEXT, "novelty": pa.float32(), "novel": BOOLEAN},
    LabelledWindowsMetadata,
)
AGREEMENT = TableSchema(
    {"observed": TEXT, "activity": TEXT, "windows": INTEGER}
    | {"of_observed": FLOAT, "of_activity": FLOAT},
    AgreementMetadata,
)
HIERARCHY = TableSchema(
    {"level": INTEGER, "code": TEXT, "parent": TEXT, "from_parent": FLOAT, "share": FLOAT}
    | {"description": TEXT, "separation": FLOAT, "persistence": FLOAT, "chosen": BOOLEAN},
    LevelChoice,
)
SUMMARIES = {
    "distributions": TableSchema(
        {**_ACTIVITY, "measure": TEXT, "unit": TEXT}
        | dict.fromkeys(["p10", "p25", "median", "p75", "p90"], FLOAT)
    ),
    "identity": TableSchema(
        {"unit": TEXT, "activity": TEXT, "explained": FLOAT, "overall": FLOAT, "top": TEXT}
        | {"top_share": FLOAT, "top_expected": FLOAT}
    ),
    "activities": TableSchema(
        {**_ACTIVITY, "description": TEXT, "share": FLOAT, "animals": INTEGER, "bouts": INTEGER}
        | {"median_bout": FLOAT, "stability": FLOAT}
    ),
    "profiles": TableSchema(_ACTIVITY | {"feature": TEXT, "mean": FLOAT}),
    "budgets": TableSchema(
        {**_KEY, "activity": TEXT, "bouts": INTEGER, "seconds": FLOAT}
        | {"mean_bout": FLOAT, "share": FLOAT}
    ),
    "transitions": TableSchema(
        {"activity": TEXT, "next": TEXT, "count": INTEGER, "probability": FLOAT}
    ),
    "timeline": TableSchema({"time": TIME, "activity": TEXT, "animals": FLOAT, "period": INTEGER}),
    "spots": TableSchema(
        {"place": TEXT, "seconds": FLOAT, "share": FLOAT, "animals": INTEGER, "spot": TEXT}
    ),
    "map": TableSchema({"row": INTEGER, "column": INTEGER, "windows": INTEGER} | _ACTIVITY),
    "novel": TableSchema(_KEY | {"time": TIME, "end": TIME, "novelty": FLOAT}),
}


def to_vectors(matrix: Floats) -> pa.Array:
    """Convert the rows of `matrix` to a column of type `VECTOR`."""
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1]).cast(VECTOR)


def to_matrix(vectors: pa.ChunkedArray) -> Floats:
    """Invert `to_vectors`."""
    return np.array(vectors.combine_chunks().flatten()).reshape(len(vectors), -1)
