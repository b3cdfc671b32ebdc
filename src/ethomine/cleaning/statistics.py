"""The statistics that cleaning accumulates for each batch and merges over a data set."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ethomine.intervals.coverage import AnimalSpan, TimeSpan

type SeriesKey = tuple[str, str]
"""A session and an animal."""
type DateOrderVotes = Counter[str]
"""How many dates are valid only ``day`` first, only ``month`` first or ``either`` way; how many
were parsed each way (``read_day``, ``read_month``); how many steps go to an adjacent day under each
order (``day_runs``, ``month_runs``); and how many batches look ``half_converted``."""


class InvalidCell(NamedTuple):
    """The location of an invalid value, with a description and a suggested fix."""

    file: str
    line: int
    description: str
    fix: str = ""


@dataclass
class CleaningStatistics:
    """What cleaning records about some rows, apart from the rows themselves."""

    remarks: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """Stored as `CleanMetadata.counts`."""
    has_animal_ids: set[bool] = field(default_factory=set)
    recoded_columns: set[str] = field(default_factory=set)
    matched_values: set[tuple[str, str, str]] = field(default_factory=set)
    """The study key (`where` or `recode`), column and value of each entry that matched a row."""
    similar_values: set[tuple[str, str, str, str]] = field(default_factory=set)
    """The same, with a value in the data that differs from it only in case or spacing."""
    day_starts: dict[str, float] = field(default_factory=dict)
    """For each session whose clock passes midnight, a clock time between its end and its start."""
    non_numeric_values: dict[str, str] = field(default_factory=dict)
    """For each column that is text only because of a few values, one of those values."""
    retained_files: set[int] = field(default_factory=set)
    # By file name.
    failure_counts: Counter[str] = field(default_factory=Counter)
    first_failures: dict[str, InvalidCell] = field(default_factory=dict)
    date_order_votes: dict[str, DateOrderVotes] = field(default_factory=dict)
    date_examples: dict[str, str] = field(default_factory=dict)
    # Tracks.
    first_invalid_position: InvalidCell | None = None
    digests: dict[SeriesKey, list[str]] = field(default_factory=dict)
    added_rows: Counter[str] = field(default_factory=Counter)
    """By file name, the rows that were gained by expanding bursts."""
    sensor_files: set[str] = field(default_factory=set)
    """The files of acceleration samples, which need no position beside files that have one."""
    unreliable_series: list[str] = field(default_factory=list)
    # Detections. The mappings are by session.
    daily_read_counts: dict[str, Counter[int]] = field(default_factory=dict)
    session_files: dict[str, set[str]] = field(default_factory=dict)
    excluded_spans: list[TimeSpan] = field(default_factory=list)
    clock_resets: set[str] = field(default_factory=set)
    alternating_files: tuple[str, ...] | None = None
    # Events.
    marker_counts: Counter[str] = field(default_factory=Counter)
    marked_behaviours: Counter[str] = field(default_factory=Counter)
    observation_periods: list[TimeSpan] = field(default_factory=list)
    coded_spans: list[tuple[str, str, float, float]] = field(default_factory=list)
    filling_evidence: Counter[str] = field(default_factory=Counter)
    event_hours: set[int] = field(default_factory=set)
    """The hours of the day, in UTC, in which there are events."""
    out_of_sight: list[AnimalSpan] = field(default_factory=list)
    clock_resolutions: set[float] = field(default_factory=set)
    derived_columns: set[str] = field(default_factory=set)
    # Phases. A waypoint is a time, a longitude and a latitude.
    phase_counts: Counter[str] = field(default_factory=Counter)
    waypoints: dict[SeriesKey, list[list[float]]] = field(default_factory=dict)

    def merge_from(self, other: CleaningStatistics) -> None:
        """Add the statistics of later rows.

        Counters are summed, lists concatenated, sets united and mappings merged by key. Of other
        values the first is kept. `other` is not modified.

        >>> total = CleaningStatistics(counts=Counter(fixes=1), date_examples={"a": "1/2/21"})
        >>> total.merge_from(CleaningStatistics(counts=Counter(fixes=2), date_examples={"a": ""}))
        >>> total.counts, total.date_examples
        (Counter({'fixes': 3}), {'a': '1/2/21'})
        """
        _merge_values(vars(self), vars(other))


def _merge_values(total: Any, addition: Any) -> Any:
    if total is None:
        return addition.copy() if isinstance(addition, dict | set | list) else addition
    if isinstance(total, Counter | set):
        total.update(addition)
    elif isinstance(total, dict):
        total |= {key: _merge_values(total.get(key), value) for key, value in addition.items()}
    elif isinstance(total, list):
        total += addition
    return total
