"""The metadata of a clean table, of its ``animals.parquet``, and of an analysis's events."""

from pydantic import Field

from ethomine.core.metadata import Metadata
from ethomine.intervals.coverage import RecordingCoverage


class FileSummary(Metadata):
    """One raw file: its format, its row count, and the seconds of its first and last row."""

    name: str = Field(alias="name")
    format: str | None = Field(default=None, alias="format")
    row_count: int = Field(default=0, alias="rows")
    start: float | None = Field(default=None, alias="start")
    end: float | None = Field(default=None, alias="end")
    source_columns: dict[str, list[str]] = Field(default={}, alias="columns", exclude=True)
    """For each standard column, the columns that it was read from. It is not stored."""


class Landmark(Metadata):
    """The position of a fixed point, such as an arena corner, in the unit of the table's x and y.

    `animal` is None unless the animals of `session` were filmed apart, each with its own position.
    """

    session: str = Field(alias="session")
    animal: str | None = Field(default=None, alias="animal")
    name: str = Field(alias="name")
    x: float = Field(alias="x")
    y: float = Field(alias="y")


class PixelScale(Metadata):
    """The length of a pixel in one series, in `CleanMetadata.length_unit`."""

    session: str = Field(alias="session")
    animal: str = Field(alias="animal")
    pixel_length: float = Field(alias="pixel_length")


class CleanMetadata(RecordingCoverage):
    """What cleaning established about a data set."""

    kind: str = Field(default="tracks", alias="kind")
    timezone: str = Field(default="UTC", alias="timezone")
    has_animal_ids: bool = Field(default=True, alias="animal_ids")
    """False if the files name no animal, so that each file or trip counts as one."""
    ids_within: list[str] = Field(default=[], alias="ids_within")
    """The columns within whose values an animal's id is unique."""
    files: list[FileSummary] = Field(default=[], alias="files")
    source_columns: dict[str, list[str]] = Field(default={}, alias="columns")
    """For each standard column, the columns of the first file that it was read from."""
    inferred_columns: dict[str, list[str]] = Field(default={}, alias="inferred_columns")
    """The entries that cleaning added to the study's `columns`, on the evidence of the values."""
    suggested_columns: dict[str, list[str]] = Field(default={}, alias="suggested_columns")
    """Further entries that the values make likely, and do not prove."""
    rejected_counts: dict[str, int] = Field(default={}, alias="rejected")
    """The number of rejected rows, by reason."""
    counts: dict[str, int] = Field(default={}, alias="counts")
    """Row counts that are particular to the kind of table."""
    remarks: list[str] = Field(default=[], alias="remarks")
    length_unit: str | None = Field(default=None, alias="unit")
    """The unit of `x` and `y`."""
    landmarks: list[Landmark] = Field(default=[], alias="landmarks")
    """Tracks: the fixed points among the body points. Their rows are not in the table."""
    pixel_scales: list[PixelScale] = Field(default=[], alias="pixel_scales")
    """Tracks: the factor by which the study's `scale` multiplied x and y, for every series."""
    crs: str | None = Field(default=None, alias="crs")
    frame_rate: float | None = Field(default=None, alias="rate")
    clock_resolution: float | None = Field(default=None, alias="resolution")
    """Events: the largest step, in seconds, on which all times lie."""
    unobserved_codes: list[str] = Field(default=[], alias="unobserved")
    """Events: the codes that mean out of sight."""
    layout: dict[str, list[str]] = Field(default={}, alias="layout")
    """Detections: the places that each reader connects."""
    is_enclosed: bool = Field(default=False, alias="enclosed")
    """Detections: whether the animals cannot leave the apparatus."""
    behaviours: list[str] | None = Field(default=None, alias="behaviours")
    """The labels of the events that an analysis wrote, whose bouts fill the observed time. None for
    cleaned files."""

    @property
    def is_continuous(self) -> bool:
        """False for sequences and coded events, whose rows do not show when nothing happened."""
        return self.kind not in ("events", "sequences") or self.behaviours is not None

    def get_landmarks(self, session: str, animal: str) -> dict[str, tuple[float, float]]:
        """Return the x and y of each landmark of one series, by name."""
        return {
            landmark.name: (landmark.x, landmark.y)
            for landmark in self.landmarks
            if landmark.session == session and landmark.animal in (None, animal)
        }

    @property
    def is_shared_log(self) -> bool:
        """True for contacts, and for visits to readers that have no layout."""
        return self.kind == "contacts" or (self.kind == "detections" and not self.layout)
