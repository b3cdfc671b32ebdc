"""The keys of a `classify` analysis."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from ethomine.config.analysis import AnalysisConfig
from ethomine.config.base import ConfigModel, OneOrMore
from ethomine.core.units import Duration, Length, require_positive

ModelName = Literal["majority", "xgboost", "crf", "ast", "deepconvlstm"]
MetricName = Literal["accuracy", "weighted_f1", "macro_f1"]
MAX_SEARCH_TREES = 25
PAPER_DEFAULTS = {"choose_by": ["accuracy", "weighted_f1"], "trees": 100, "balance": 0.5}
DEEP_EXTRA_MESSAGE = (
    'deepconvlstm needs an extra. In your clone of ethomine, run: pip install ".[deep]"'
)
PositiveDuration = Annotated[Duration, AfterValidator(require_positive)]


def _require_odd(scale: int) -> int:
    if scale % 2 == 0:
        raise ValueError(f"{scale} windows have no middle one; give an odd number")
    return scale


WindowScale = Annotated[int, Field(ge=3, le=999), AfterValidator(_require_odd)]


def is_deep_extra_installed() -> bool:
    """Return whether the dependencies of DeepConvLSTM can be imported."""
    return bool(find_spec("jax") and find_spec("optax"))


class LabelColumn(ConfigModel):
    """Labels that are a column of the tracks."""

    column: str
    """The column that holds each fix's behaviour. An empty cell is unlabelled."""


class Classify(AnalysisConfig):
    """Label every animal's behaviour from a few observations and its social network."""

    accepts: ClassVar[tuple[str, ...]] = ("tracks", "contacts")
    writes_events: ClassVar[bool] = True

    method: Literal["classify"]
    """Label the whole record from a labelled part of it."""
    labels: str | LabelColumn | None = None
    """What was observed: a data set of `events`, for animals or the whole group, or a column of
    the tracks, as in `{column: behaviour}`."""
    review: str | None = None
    """A data set of `events` that holds the answers saved from the report's review. They train the
    model beside `labels`, and count in no score. So do rows of `labels` whose `origin` is
    `review`."""
    background: Annotated[str, Field(min_length=1)] | None = None
    """A name, such as `other`, for the scored time that has no label. Set it where only the
    behaviours of interest were coded. By default that time is left out of training."""
    label_duration: PositiveDuration | None = None
    """For labels with no end, such as scan samples: each lasts until the next, and at most this
    long. By default the median interval between an animal's labels."""
    saved_model: str | None = None
    """In place of `labels`: the `model.npz` of an earlier run, to apply to this data. Windows,
    features and proximity are then the model's own."""
    protocol: Literal["general", "paper"] = "general"
    """`general` suits video, GPS and accelerometers alike, and aims at macro F1. `paper` follows
    Muscioni et al.: fewer kinds of feature, plain XGBoost, and accuracy as the aim."""
    windows: Annotated[OneOrMore[PositiveDuration], Field(min_length=1, max_length=20)] | None = (
        None
    )
    """The window lengths to try. By default they are derived from the labels' resolution and
    the length of their bouts."""
    choose_by: OneOrMore[MetricName] = Field(["macro_f1"], min_length=1)
    """The window and `balance` with the highest mean of these scores are chosen. With
    `protocol: paper` the default is `[accuracy, weighted_f1]`."""
    search_with_network: bool = True
    """Whether windows are compared with the network's features. Muscioni et al. left them out."""
    scales: OneOrMore[WindowScale] | None = None
    """Also describe these numbers of windows around each window; `[]` for none. By default 3,
    9 and 27, less any that span over a twentieth of the labelled period."""
    proximity: Annotated[Length, AfterValidator(require_positive)] | None = None
    """Animals this close are linked. By default 2 m for geographic tracks, and otherwise the
    median distance to the nearest neighbour."""
    step: PositiveDuration | None = None
    """The interval at which animals are compared. By default the usual one between fixes, or
    the slot of the contacts."""
    max_gap: PositiveDuration | None = None
    """Tracks are interpolated over gaps up to this long: by default 2.5 usual intervals of the
    positions or of each sensor, or half a second if that is more. The general protocol also bridges
    15 intervals of the positions, kept between 2 s and 30 s. For contacts, a longer silence of
    all animals is taken as a break in the recording: by default 1 h."""
    points: Annotated[OneOrMore[str], Field(min_length=1, max_length=12)] | None = None
    """The body points to use. By default up to six that are well seen and far apart."""
    sensors: OneOrMore[str] | None = None
    """Numeric columns to use as features. By default those named like an accelerometer's, a
    gyroscope's or a depth gauge's; for tracks with no positions, all that vary."""
    models: OneOrMore[ModelName] = Field(["majority", "xgboost"], min_length=1)
    """The models to score. `deepconvlstm` needs the extra `deep`."""
    predict_with: ModelName | None = None
    """The one of `models` that labels the record and is saved. By default `xgboost`, or else the
    first that is not `majority`. It is never picked by its score, which would flatter it."""
    folds: int = Field(10, ge=3, le=100)
    """The number of folds, or of blocks if there are fewer."""
    block_by: Literal["replicate", "session", "animal", "time"] | None = None
    """What is held out whole. By default `replicate` if one is set, unless it is single animals of
    a group that were watched at once; else sessions if five or more are labelled, animals if each
    has a single label, and otherwise stretches of time that all animals share."""
    balance: float | None = Field(None, ge=0, le=1)
    """How much more a rare behaviour weighs for `xgboost` and `deepconvlstm`: 0 for no more, 1 for
    as much in all as a common one. By default it is chosen with the window, inside the training
    folds; with `protocol: paper` it is 0.5."""
    smooth: bool = False
    """Decode the probabilities of `xgboost` and `deepconvlstm` by Viterbi, with the transitions of
    the training labels, for fewer and longer bouts."""
    trees: int = Field(50, ge=1, le=10_000)
    """Rounds of boosting for `xgboost`. With `protocol: paper` the default is 100, and the search
    for a window uses at most 25."""
    epochs: int = Field(20, ge=1, le=10_000)
    """Passes over the training windows for `ast` and `deepconvlstm`."""
    max_windows: int = Field(500_000, ge=1)
    """Refuse a window length that cuts the labels into more windows than this."""

    @field_validator("models")
    @classmethod
    def _require_deep_extra(cls, models: list[ModelName]) -> list[ModelName]:
        if "deepconvlstm" in models and not is_deep_extra_installed():
            raise ValueError(DEEP_EXTRA_MESSAGE)
        return models

    @model_validator(mode="before")
    @classmethod
    def _apply_paper_defaults(cls, keys: Any) -> Any:
        is_paper = isinstance(keys, dict) and keys.get("protocol") == "paper"
        return PAPER_DEFAULTS | keys if is_paper else keys

    @model_validator(mode="after")
    def _validate_mode(self) -> Self:
        if (self.labels is None) == (self.saved_model is None):
            raise ValueError(
                "give either `labels`, to learn from observations, or `saved_model`, to apply "
                "an earlier run's model"
            )
        if self.saved_model and self.background:
            raise ValueError("`background` describes `labels`, and there are none; remove it")
        if self.saved_model and self.review:
            raise ValueError(
                "`review` adds to `labels`, and `saved_model` is not trained again; remove one"
            )
        if self.review and self.review == self.labels:
            raise ValueError("`review` and `labels` name the same data set; remove `review`")
        if self.predict_with not in (None, *self.models):
            raise ValueError(f"`predict_with` is {self.predict_with}; add it to `models` too")
        model_keys = {"windows", "scales", "proximity", "step", "max_gap", "points", "sensors"}
        if self.saved_model and (
            conflicts := [key for key in sorted(model_keys) if getattr(self, key)]
        ):
            raise ValueError(
                f"`saved_model` brings its own `{'`, `'.join(conflicts)}`; remove that"
            )
        return self

    @property
    def predictor(self) -> ModelName:
        """The model that labels the record."""
        non_baseline = [name for name in self.models if name != "majority"] or self.models
        return self.predict_with or ("xgboost" if "xgboost" in non_baseline else non_baseline[0])

    @property
    def search_trees(self) -> int:
        """The rounds of boosting in the search for a window."""
        return min(self.trees, MAX_SEARCH_TREES)

    def get_sources(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """Return `data`, and `labels` and `review` if they name a data set."""
        names = {"labels": self.labels, "review": self.review}
        labels = {key: (name, ("events",)) for key, name in names.items() if isinstance(name, str)}
        return {**super().get_sources(), **labels}

    def get_file_patterns(self) -> dict[str, list[str]]:
        """Return `saved_model`, if it is set."""
        return {"saved_model": [self.saved_model]} if self.saved_model else {}

    def get_required_columns(self) -> dict[str, Collection[str]]:
        """Return the sensor and label columns too."""
        labels = [self.labels.column] if isinstance(self.labels, LabelColumn) else []
        return {**super().get_required_columns(), "sensors": self.sensors or [], "labels": labels}
