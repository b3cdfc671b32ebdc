"""The keys of a `discover` analysis."""

import re
from collections.abc import Collection
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from ethomine.config.analysis import AnalysisConfig
from ethomine.config.base import OneOrMore
from ethomine.core.units import Duration, require_positive

MAX_ACTIVITIES = 40
PositiveDuration = Annotated[Duration, AfterValidator(require_positive)]
ActivityName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _validate_activity_code(code: str) -> str:
    if not re.fullmatch(r"A\d+", code.upper()):
        raise ValueError(f"{code!r} is not an activity's code; write, say, `A1: resting`")
    return code.upper()


class Discover(AnalysisConfig):
    """Find the activities in RFID logs or tracks, with no labels."""

    accepts: ClassVar[tuple[str, ...]] = ("detections", "tracks")
    writes_events: ClassVar[bool] = True

    method: Literal["discover"]
    """Find which behaviours exist, and when each animal shows them."""
    activities: int | None = Field(None, ge=1, le=MAX_ACTIVITIES)
    """The number of activities to find. By default the data decides."""
    window: PositiveDuration | None = None
    """How much time describes what an animal is doing. Activities must usually last about as long
    as this to be found. For tracks it is by default half a second of video, 2 s of acceleration,
    15 fixes up to 30 s, or one rarer fix. For detections it holds about 15 visits to readers: at
    most 1 h for enclosed animals, and 10 min for free ones."""
    step: PositiveDuration | None = None
    """The time between the centres of windows, and so the resolution of bouts. By default a
    tenth of the window for detections and a fifth for tracks, or for millions of fixes up to the
    whole window."""
    absent_after: PositiveDuration | None = None
    """An animal that is not recorded for longer than this was absent, and gets no activity.
    By default 12 h with a `layout` or in an IntelliCage, one window at other readers, and for
    tracks 2.5 intervals or, if that is longer, 2 to 30 s. Raise it
    where animals cannot leave and silence means rest."""
    outside: OneOrMore[str] = Field(default_factory=list)
    """Places of the `layout` in which an animal counts as absent."""
    same_visit: Duration = Field("2 s", validate_default=True)
    """Reads of one animal at one reader that are at most this far apart are one visit."""
    sensors: OneOrMore[str] | None = None
    """Numeric columns of tracks, such as depth, that describe windows beside movement. By
    default the axes of accelerometers; for tracks with neither those nor positions, the columns
    that are named like a sensor. `[]` uses none."""
    interval: PositiveDuration | None = None
    """Tracks are resampled at this, so that fast and slow tags give comparable speeds and turns.
    By default the shortest interval that four
    in five tracks keep up."""
    training: Literal["batch", "online"] = "batch"
    """How maps are trained. `online` is the paper's rule, by MiniSom, and far slower."""
    persistence: float = Field(0.3, ge=0, le=1)
    """Two activities stay apart only if an animal in one of them tends to be in the same one a
    window later, by this much (Yule's Y: 0 is chance, 1 is always). Raise it for fewer
    activities."""
    names: dict[Annotated[str, AfterValidator(_validate_activity_code)], ActivityName] = Field(
        default_factory=dict
    )
    """Your names for the activities, as in `{A1: resting, A4: transport}`. Activities that get
    the same name become one behaviour. Changing names refits nothing."""
    labels: str | None = None
    """A data set of observed `events` to compare the activities with. It never affects them."""
    saved_model: str | None = None
    """The `model.npz` of an earlier run. Its activities label this data, with no refitting, and
    stretches that resemble none of them are flagged."""
    resamples: int = Field(10, ge=0, le=1000)
    """How often the activities are found again, in a resample, to measure their stability."""
    max_windows: int = Field(50_000_000, ge=1)
    """Refuse a `step` that cuts the record into more windows than this, or one animal's
    record into more windows × features."""

    @model_validator(mode="after")
    def _validate_key_combinations(self) -> Self:
        if self.window and self.step and self.step.value > self.window.value:
            raise ValueError(
                f"a `step` of {self.step} would skip time between windows of {self.window}; "
                "make it no longer than `window`"
            )
        model_keys = {"window", "absent_after", "outside", "same_visit", "sensors", "interval"}
        conflicts = sorted((model_keys | {"persistence", "activities"}) & self.model_fields_set)
        if self.saved_model and conflicts:
            raise ValueError(f"`saved_model` defines `{'`, `'.join(conflicts)}`; remove that")
        return self

    def get_sources(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """Return the sources, including `labels` if it is set."""
        labels = {"labels": (self.labels, ("events",))} if self.labels else {}
        return {**super().get_sources(), **labels}

    def get_file_patterns(self) -> dict[str, list[str]]:
        """Return the pattern of `saved_model`, if it is set."""
        return {"saved_model": [self.saved_model]} if self.saved_model else {}

    def get_required_columns(self) -> dict[str, Collection[str]]:
        """Return the required columns, including `sensors`."""
        return {**super().get_required_columns(), "sensors": self.sensors or []}
