"""The parameters that convert a clean table into windows, and the names of their features."""

from typing import Literal

from pydantic import Field

from ethomine.core.metadata import Metadata
from ethomine.localization.config import LocalizationConfig

FEATURE_PREFIXES = {"places": ("time in ", "exits from "), "readers": ("time at ", "reads at ")}
"""By `kind`, the prefixes of the share of time and of the event rate at each place."""
POSITION_COLUMNS = ("lon", "lat", "x", "y")


class TrackSignalConfig(Metadata):
    """How the shared signals are computed from tracks. Durations are in seconds."""

    position_interval: float = Field(alias="position_interval")
    max_gaps: dict[str, float] = Field(alias="max_gaps")
    """The longest gap that is interpolated, by sensor. The key "" is the position."""
    body_axis: list[str] = Field(default=[], alias="body_axis")
    body_length: float = Field(default=1.0, alias="body_length")
    has_neighbours: bool = Field(default=False, alias="neighbours")
    clock_offset: float = Field(default=0.0, alias="clock_offset")
    """With neighbours, a time at which there is a tick. Otherwise each run begins with one."""


class WindowingConfig(Metadata):
    """How a recording is split into windows. Saved models store it. Durations are in seconds."""

    kind: Literal["places", "readers", "tracks"] = Field(alias="kind")
    """What describes a window: the places of a layout, readers, or movement."""
    window: float = Field(alias="window")
    step: float = Field(alias="step")
    localization: LocalizationConfig = Field(alias="tracking")
    readers: list[str] = Field(default=[], alias="readers")
    interval: float = Field(default=0.0, alias="interval")
    """The resampling interval of tracks, and 0 for detections."""
    points: list[str] = Field(default=[], alias="points")
    sensors: list[str] = Field(default=[], alias="sensors")
    unit: str = Field(default="", alias="unit")
    """The unit of length of tracks."""
    signals: TrackSignalConfig | None = Field(default=None, alias="signals")
    """None for detections, and for tracks that a model of version 1 labels."""

    @property
    def places(self) -> list[str]:
        """The places, or else the readers, that have features."""
        places = {place for sides in self.localization.layout.values() for place in sides}
        return sorted(places - set(self.localization.outside)) if places else self.readers
