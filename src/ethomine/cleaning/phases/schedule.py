"""Convert the times under the study key `phases`, or a timeline file, to intervals in seconds."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ethomine.cleaning.timestamps.parsing import parse_time
from ethomine.config.dataset import Dataset, ReaderConfig
from ethomine.config.phases import SECONDS_PER_DAY, Phases, parse_elapsed_seconds
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.readers.rfid import ini
from ethomine.readers.source import InputSource

MAX_DAYS = 110_000

_LIGHT_NAME = re.compile(r"(?i)(?<![a-z])(dark|light)(?![a-z])")


class PhaseInterval(NamedTuple):
    """One half-open interval of a phase, in seconds."""

    phase: str
    start: float
    end: float


def create_phases_error(message: str, file: str | None = None) -> EthomineError:
    """Return an error in the study key `phases`, or in its timeline `file`."""
    return EthomineError(message, ErrorCode.INVALID_STUDY, key="phases", file=file)


def repeat_daily_schedule(
    phases: Phases, first: float, last: float, timezone: str
) -> list[PhaseInterval]:
    """Repeat `phases` from the day before `first` to the day after `last`.

    The schedule follows the wall clock: a repeated hour counts from its first occurrence.
    """
    if last - first > MAX_DAYS * SECONDS_PER_DAY:
        raise create_phases_error("`phases`: the times span centuries. Check `date_format`.")
    names, *offsets = zip(*phases.build_daily_schedule(), strict=True)
    midnights = (
        np.arange(first // SECONDS_PER_DAY - 2, last // SECONDS_PER_DAY + 2)[:, None]
        * SECONDS_PER_DAY
    )
    starts, ends = (_convert_to_utc((midnights + offset).ravel(), timezone) for offset in offsets)
    return list(map(PhaseInterval, names * len(midnights), starts, ends, strict=True))


def _convert_to_utc(local_seconds: np.ndarray, timezone: str) -> list[float]:
    if timezone == "UTC":
        return local_seconds.tolist()
    local = pd.DatetimeIndex(local_seconds.astype(np.int64).astype("datetime64[s]"))
    times = local.tz_localize(timezone, np.ones(len(local), bool), nonexistent="shift_forward")
    return times.tz_convert(None).to_numpy("datetime64[s]").astype(float).tolist()


def parse_fixed_schedule(phases: Phases, dataset: Dataset) -> list[PhaseInterval]:
    """Parse `phases` that are given as dates or elapsed times. Open ends are infinite."""

    def parse_bound(text: str) -> float:
        elapsed = parse_elapsed_seconds(text)
        return parse_time(text, dataset) if elapsed is None else elapsed

    entries = [(name, *span) for name, spans in phases.times.items() for span in spans]
    starts = [parse_bound(text) if text else -np.inf for _, text, _ in entries]
    intervals = []
    for (name, _, text), start in zip(entries, starts, strict=True):
        next_start = min((other for other in starts if other > start), default=np.inf)
        end = parse_bound(text) if text else next_start
        if text and phases.time_notation == "date" and ":" not in text and end <= next_start:
            # A date alone includes its whole day, up to the start of the next phase.
            end = min(parse_bound(f"{text} 23:59:59") + 1, next_start)
        intervals.append(PhaseInterval(name, start, end))
    return _validate_intervals(intervals)


def read_timelines(paths: Sequence[Path], by: str | None, dataset: Dataset) -> list[PhaseInterval]:
    """Read the phases of timeline files, omitting sections that enclose others, such as ALL."""
    intervals, file_names = [], format_name_list(path.name for path in paths)
    for path in paths:
        if not ini.is_timeline(
            source := InputSource(path, path.name, ReaderConfig(files=[path.name]))
        ):
            message = (
                "is no timeline for `phases`, which needs a [section] for each phase with its "
            )
            raise create_phases_error(message + "`start` and `end`.", path.name)
        intervals += [
            _parse_section(part, path.name, dataset) for part in ini.read_timeline(source)
        ]
    intervals = sorted(set(intervals), key=lambda interval: (interval.start, -interval.end))
    light_intervals = [interval for interval in intervals if _LIGHT_NAME.search(interval.phase)]
    if by == "light" and not light_intervals:
        raise create_phases_error("no section is named dark or light. Remove `by`.", file_names)
    innermost = [
        interval
        for interval, following in zip_longest(intervals, intervals[1:])
        if not (following and following.end <= interval.end and following[1:] != interval[1:])
    ]
    by = by or ("light" if set(innermost) <= set(light_intervals) else "section")
    intervals = _validate_intervals(light_intervals if by == "light" else innermost, file_names)
    return [PhaseInterval(_derive_phase_name(name, by), *bounds) for name, *bounds in intervals]


def _parse_section(section: ini.TimelineSection, file: str, dataset: Dataset) -> PhaseInterval:
    keys = {"kind": dataset.kind, "files": file, "timezone": section.timezone or dataset.timezone}
    try:
        settings = Dataset.model_validate(keys)
        start, end = (parse_time(text, settings) for text in (section.start, section.end))
    except ValueError as error:
        is_time_error = isinstance(error, EthomineError)
        cause = error if is_time_error else f"{section.timezone!r} is no time zone."
        raise create_phases_error(f"in the section [{section.name}], {cause}", file) from None
    return PhaseInterval(section.name, start, end)


def _derive_phase_name(section: str, by: str) -> str:
    if by == "light":
        return _LIGHT_NAME.findall(section)[-1].lower()
    stage = _LIGHT_NAME.sub("", section).rstrip(" _-0123456789").strip()
    return stage if by == "stage" and stage else section


def _validate_intervals(spans: list[PhaseInterval], file: str | None = None) -> list[PhaseInterval]:
    """Return `spans` sorted, and refuse any that are empty or overlap."""
    spans = sorted(spans, key=lambda span: span[1:])
    for span in spans:
        if span.end <= span.start:
            raise create_phases_error(
                f"`phases`: {span.phase!r} does not end after it starts.", file
            )
    for left, right in pairwise(spans):
        if left.end > right.start:
            raise create_phases_error(
                f"`phases`: {left.phase!r} and {right.phase!r} overlap.", file
            )
    return spans
