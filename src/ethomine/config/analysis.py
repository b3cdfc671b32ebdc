"""The keys that every analysis has, and the methods that the workflow calls on each."""

from collections.abc import Collection
from typing import ClassVar

from ethomine.config.base import ConfigModel, OneOrMore


class AnalysisConfig(ConfigModel):
    """An analysis. Each method adds a `method` literal and its own keys."""

    accepts: ClassVar[tuple[str, ...]] = ()
    """The kinds of table that `data` may name."""
    writes_events: ClassVar[bool] = False
    """Whether it writes ``events.parquet``, so that another analysis can follow it."""
    writes_attributes: ClassVar[bool] = False
    """Whether it writes ``individuals.parquet``, for another analysis's `attributes`."""

    method: str
    """The name under which the analysis is registered."""
    data: str
    """A data set of this study, or an analysis that labels behaviour."""
    replicate: str | None = None
    """The column of the unit that was assigned to a group, such as a cage. By default the data
    set's `replicate`, or else the animal."""
    within: OneOrMore[str] | None = None
    """Compare only inside each value of these columns, such as a year or site. By default the
    data set's `within`."""

    def get_sources(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """Map each key that names a data set or analysis to that name and the kinds it takes."""
        return {"data": (self.data, self.accepts)}

    def get_attribute_source(self) -> str | None:
        """Return the analysis whose ``individuals.parquet`` this one reads, if any."""
        return None

    def get_file_patterns(self) -> dict[str, list[str]]:
        """Map each key that names files, such as a raster or saved model, to its patterns."""
        return {}

    def get_required_columns(self) -> dict[str, Collection[str]]:
        """Map each key that names columns of `data` to them, so that `check` can validate them."""
        return {
            "replicate": [self.replicate] if self.replicate else [],
            "within": self.within or [],
        }
