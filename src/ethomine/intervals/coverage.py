"""What a recording states about its own coverage. Times are seconds, from 1970 for instants."""

from pydantic import Field

from ethomine.core.metadata import Metadata


class TimeSpan(Metadata):
    """An interval of one session, or of every session if `session` is None."""

    session: str | None = Field(default=None, alias="session")
    start: float = Field(alias="start")
    end: float = Field(alias="end")


class AnimalSpan(TimeSpan):
    """An interval of one animal, or of the whole group if `animal` is empty."""

    animal: str | None = Field(default=None, alias="animal")


class PhaseSpan(AnimalSpan):
    """An interval of one phase. An animal that travels far has its own days and nights."""

    phase: str = Field(alias="phase")


class RecordingCoverage(Metadata):
    """When a data set was and was not recorded, and its phases."""

    gaps: list[TimeSpan] = Field(default=[], alias="gaps")
    """Intervals in which nothing was recorded, such as a missing log file."""
    observation_periods: list[TimeSpan] = Field(default=[], alias="observed")
    """Intervals in which an observer was watching, where the recording states them."""
    animal_periods: list[AnimalSpan] = Field(default=[], alias="animal_observed")
    """An animal that has any of these intervals, such as deployments, was observed only in them."""
    excluded_spans: list[TimeSpan] = Field(default=[], alias="excluded")
    """In a shared log, when it recorded animals that `where` left out: it was running then."""
    out_of_sight: list[AnimalSpan] = Field(default=[], alias="out_of_sight")
    phases: list[PhaseSpan] = Field(default=[], alias="phases")

    @property
    def is_continuous(self) -> bool:
        """Whether the rows themselves show when the recording ran, as a track's fixes do."""
        return True

    @property
    def is_shared_log(self) -> bool:
        """Whether one logger watched for all animals, so that an animal's silence is observed."""
        return False
