"""Divide a clean table into social groups, each with one clock and its observed time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.social.associations import AssociationSource
from ethomine.analyses.social.config import SocialConfig
from ethomine.analyses.social.dominance import Contests
from ethomine.analyses.social.following import EventPairing
from ethomine.analyses.social.inference.segments import DAY, find_day_origin
from ethomine.cooccurrence.timeline import Timeline, build_timeline
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.times import INSTANT, to_seconds
from ethomine.intervals.algebra import unite_intervals
from ethomine.intervals.observation import ObservedTime
from ethomine.intervals.periods import Periods
from ethomine.storage.clean_table import CleanTable

MAX_GROUP_SIZE = 3000
MAX_PERIODS = 8
POOLED_SESSION = "all"
PLACE_COLUMNS = ("location", "site", "place")


@dataclass
class SocialGroup:
    """The animals of one session, or of all if they are pooled, and what the data says of them.

    Attributes
    ----------
    members
        The `session` and `animal` of each animal in each of the group's sessions.
    is_cage
        For each place of a layout, whether it counts towards in-cohort sociability.
    """

    name: str
    animals: pd.Index
    members: pd.DataFrame
    observed: Timeline
    phases: list[tuple[str, float, float]]
    is_observed_time_known: bool
    associations: AssociationSource | None = None
    following: EventPairing | None = None
    displacement: EventPairing | None = None
    contests: Contests | None = None
    is_cage: NDArray[np.bool_] | None = None

    @property
    def phase_edges(self) -> Floats:
        """The times at which a phase starts or ends."""
        return np.unique([span[1:] for span in self.phases]).astype(float)


@dataclass
class SocialRecording:
    """A clean `table` with its `animals`, and what is established while it is read.

    Attributes
    ----------
    defaults
        The values that were derived for keys that `config` omits.
    definitions
        For `association`, `following`, `displacement` and `contest`, how it was recognised.
    """

    table: CleanTable
    animals: pd.DataFrame
    config: SocialConfig
    defaults: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    cautions: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.is_dated = self.table.time_type == INSTANT
        self.offsets: dict[str, float] = {}
        if self.config.pool_sessions and not self.is_dated:  # Each session starts a day of its own.
            length = to_seconds(self.animals["end"]).max() - to_seconds(self.animals["start"]).min()
            sessions = sorted(self.animals["session"].unique(), key=_split_numbers)
            self.offsets = {name: i * DAY * (length // DAY + 1) for i, name in enumerate(sessions)}

    def find_optional_column(self, key: str, usual_names: Iterable[str]) -> str | None:
        """Return the column that the study's `key` names, or else the first of `usual_names`."""
        if name := getattr(self.config, key):
            return self.table.resolve_column(name, key)
        if column := next((name for name in usual_names if name in self.table), None):
            self.defaults[key] = column
        return column

    def iter_groups(
        self, frames: Iterable[pd.DataFrame], *, has_own_extents: bool = True
    ) -> Iterator[tuple[SocialGroup, pd.DataFrame]]:
        """Yield each group of two or more animals, and its rows with animals as indices.

        `frames` are in order of session, and have `session`, `animal`, `start` and `end` in
        seconds, and optionally `partner`. Unless `has_own_extents`, an animal could also be seen
        before its first row and after its last, as a bird that is away from a feeder could.
        """

        def get_group_name(frame: pd.DataFrame) -> str:
            return POOLED_SESSION if self.config.pool_sessions else frame["session"].iloc[0]

        by_session = self.animals.groupby("session")
        for name, parts in groupby(filter(len, frames), get_group_name):
            rows = pd.concat(parts, ignore_index=True)
            roles = [role for role in ("animal", "partner") if role in rows]
            extents = _compute_extents(rows, roles)
            animals = pd.Index(sorted(set(extents["animal"]) - {""}), dtype="str")
            if len(animals) > MAX_GROUP_SIZE:
                raise EthomineError(
                    f"Session {name!r} has {len(animals):,} animals, and a social group may have "
                    f"{MAX_GROUP_SIZE:,}. Select animals with `where`, or divide the session.",
                    ErrorCode.LIMIT_EXCEEDED,
                    key="data",
                )
            if len(animals) < 2:
                continue
            listed = pd.concat(by_session.get_group(key) for key in extents["session"].unique())
            group = self._create_group(name, animals, extents, listed, has_own_extents)
            offset = rows["session"].map(self.offsets).astype(float) if self.offsets else 0.0
            rows = rows.drop(columns="session").assign(
                **{role: animals.get_indexer(rows[role]) for role in roles},
                start=rows["start"] + offset,
                end=rows["end"] + offset,
            )
            yield group, rows

    def _create_group(
        self,
        name: str,
        animals: pd.Index,
        extents: pd.DataFrame,
        listed: pd.DataFrame,
        has_own_extents: bool,
    ) -> SocialGroup:
        members = extents.loc[extents["animal"] != "", ["session", "animal"]]
        listed = listed.assign(start=to_seconds(listed["start"]), end=to_seconds(listed["end"]))
        extents = _compute_extents(pd.concat([extents, listed[extents.columns]]), ["animal"])
        extents["end"] += 1e-3  # Intervals are half-open, and must contain the last row.
        if not has_own_extents:
            sessions = extents.groupby("session")
            extents["start"] = sessions["start"].transform("min")
            extents["end"] = sessions["end"].transform("max")
        observed_time = ObservedTime(self.table.metadata, extents)
        parts: dict[str, list[Floats]] = {animal: [] for animal in animals}
        for session, animal in members.to_numpy():
            intervals = observed_time.compute_intervals(session, animal)
            parts[animal].append(intervals + self.offsets.get(session, 0.0))
        unions = [unite_intervals(np.concatenate(intervals)) for intervals in parts.values()]
        owner = np.repeat(np.arange(len(animals)), [len(intervals) for intervals in unions])
        observed = build_timeline(owner, 0, *np.concatenate(unions).T)
        periods, phases = Periods(self.table.metadata), set()
        for session, own in extents.groupby("session"):
            bounds = np.array([[own["start"].min()], [own["end"].max()]])
            split = periods.split_intervals(str(session), *bounds)
            offset = self.offsets.get(str(session), 0.0)
            phases |= set(zip(split.phase, split.start + offset, split.end + offset, strict=True))
        spans = sorted((span for span in phases if span[0]), key=lambda span: span[1:])
        is_known = all(map(observed_time.is_known, extents["session"].unique()))
        return SocialGroup(name, animals, members, observed, spans, is_known)

    def list_days(self, starts: Floats) -> dict[str, Floats]:
        """Return the interval of each local day that has one of `starts`, by name."""
        if not self.is_dated:
            origin = min(0.0, starts.min()) if self.offsets else find_day_origin(starts)
            names = {offset // DAY: name for name, offset in self.offsets.items()}
            return {
                names.get(day, f"day {day + 1:.0f}"): origin + DAY * np.array([[day, day + 1]])
                for day in np.unique((starts - origin) // DAY)
            }
        times = pd.to_datetime(np.unique(starts // 900) * 900, unit="s", utc=True)
        dates = times.tz_convert(self.table.metadata.timezone).strftime("%Y-%m-%d")
        first = pd.Series(to_seconds(times.to_series()), dates).groupby(level=0).min()
        bounds = pairwise([*first, starts.max() + DAY])
        return {day: np.array([span]) for day, span in zip(first.index, bounds, strict=True)}

    def list_periods(self, group: SocialGroup, starts: Floats) -> dict[str, Floats]:
        """Return the interval set of each phase, or else of up to `MAX_PERIODS` runs of days."""
        phases: dict[str, list[tuple[float, float]]] = {}
        for name, start, end in group.phases:
            phases.setdefault(name, []).append((start, end))
        if len(phases) > 1:
            return {name: unite_intervals(spans) for name, spans in phases.items()}
        days = self.list_days(starts)
        runs = np.array_split(np.array(list(days), object), min(len(days), MAX_PERIODS))
        return {
            " to ".join(dict.fromkeys(run[[0, -1]])): unite_intervals(
                np.concatenate([days[name] for name in run])
            )
            for run in runs
        }


def _split_numbers(name: str) -> list[str | int]:
    """Return a key that sorts ``s2`` before ``s10``."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _compute_extents(rows: pd.DataFrame, roles: list[str]) -> pd.DataFrame:
    """Return the first `start` and last `end` of each animal that has one of `roles`."""
    bounds = {"start": "min", "end": "max"}
    parts = [rows.groupby(["session", role]).agg(bounds) for role in roles]
    merged = pd.concat(part.rename_axis(["session", "animal"]) for part in parts)
    return merged.groupby(["session", "animal"]).agg(bounds).reset_index()


def encode_places(rows: pd.DataFrame) -> Indices:
    """Return an index for each value of the column `place`, or zeros if there is none."""
    if "place" not in rows:
        return np.zeros(len(rows), np.int64)
    return pd.factorize(rows["place"], sort=True, use_na_sentinel=False)[0]


def restrict_to_observed(stays: Timeline, group: SocialGroup) -> Timeline:
    """Remove unobserved time from `stays`, and time without a stay from ``group.observed``."""
    rows, own_observed = (
        pd.Series(each.animal).groupby(each.animal).indices for each in (stays, group.observed)
    )
    observed_bounds = np.column_stack([group.observed.start, group.observed.end])
    parts, owners, covered = [stays.select_rows(np.zeros(len(stays.start), bool))], [], []
    for animal in sorted(rows.keys() & own_observed.keys()):
        own = stays.take_rows(np.asarray(rows[animal]))
        parts.append(own := own.clip_to(observed_bounds[own_observed[animal]]))
        union = unite_intervals(np.column_stack([own.start, own.end]), max_gap=1e-5)
        covered.append(union)
        owners += [animal] * len(covered[-1])
    group.observed = build_timeline(owners, 0, *np.concatenate([np.empty((0, 2)), *covered]).T)
    return build_timeline(*map(np.concatenate, zip(*parts, strict=True)))
