"""The parameters that convert records into stays. Saved models store them."""

from pydantic import Field

from ethomine.core.metadata import Metadata

DEFAULT_ABSENT_AFTER = 12 * 3600.0
"""Seconds without a read after which an animal in a layout counts as absent."""


class MovementModel(Metadata):
    """The fitted parameters of movement through a layout. Lists have one entry for each place."""

    log_stay_median: list[float] = Field(alias="log_stay")
    """The median of the logarithm of a stay's duration in seconds."""
    log_stay_scale: list[float] = Field(alias="spread")
    miss_probability: float = Field(default=0.1, alias="missed")
    """The probability that a reader misses an animal that passes it."""
    turn_probability: float = Field(default=0.1, alias="turned")
    """The probability that an animal at a reader returns to the side it came from."""


class LocalizationConfig(Metadata):
    """How one animal's records are converted into stays. Durations are in seconds."""

    absent_after: float = Field(alias="absent_after")
    """The longest gap between two records that counts as time present."""
    same_visit: float = Field(default=2.0, alias="same_visit")
    """The longest gap inside one visit to a reader."""
    layout: dict[str, list[str]] = Field(default={}, alias="sides")
    """The places that each reader connects."""
    outside: list[str] = Field(default=[], alias="outside")
    """The places of `layout` that count as absence."""
    movement_model: MovementModel | None = Field(default=None, alias="habits")
    longest_read_gap: float = Field(default=0.0, alias="longest_wait")
    """The longest gap between visits, up to `absent_after`, in the fitted data."""
