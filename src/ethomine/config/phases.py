"""The `phases` key of a data set: named times such as dark and light, or before and after."""

import re
from itertools import chain, pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ethomine.config.base import ConfigModel, OneOrMore
from ethomine.core.units import parse_quantity

SECONDS_PER_DAY = 86_400
TextInterval = tuple[str, str]
"""A start and an end as text. An empty bound is open."""

_CLOCK = re.compile(r"(\d\d?)(?:[:h](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d|\d.*\b\d{4}\b.*|^[^\W\d]+ \d")
_SEPARATOR = re.compile(r"\s+(?:to|until|till|-)\s+|\s*(?:[\N{EN DASH}\N{EM DASH}]|\.\.|->)\s*")
_START_PREFIX = re.compile(r"(?i)^(from|since|after)\s+")
_START_KEYS, _END_KEYS = ("from", "start"), ("to", "end", "until")
_BOUND_KEYS = {*_START_KEYS, *_END_KEYS}
_EXAMPLES = "07:00-19:00, 2021-04-01 to 2021-04-13, or 0-10 min"


def parse_clock_seconds(text: str) -> int | None:
    """Return the seconds from midnight, or None if `text` is not a time of day.

    >>> parse_clock_seconds("7:30"), parse_clock_seconds("12 am"), parse_clock_seconds("7")
    (27000, 0, None)
    """
    text = {"noon": "12:00", "midnight": "0:00"}.get(text.lower(), text)
    if not (match := _CLOCK.fullmatch(text)) or not (match[2] or match[4]):
        return None
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    latest = (12 if match[4] else 24, 59 * (hour < 24), 59)
    if max(minute, second) > 59 or (hour, minute, second) > latest:
        raise ValueError(f"{text!r} is not a time of day")
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "p")
    return hour * 3600 + minute * 60 + second


def parse_elapsed_seconds(text: str) -> float | None:
    """Return the seconds of a time from the start, such as ``90`` or ``1.5 min``, or None."""
    try:
        quantity = parse_quantity(text)
    except ValueError:
        return None
    return quantity.value if quantity.dimension in ("", "time") else None


def detect_time_notation(text: str) -> Literal["clock", "elapsed", "date"]:
    """Return whether `text` is a time of day, counts from the start, or has a date."""
    if parse_clock_seconds(text) is not None:
        return "clock"
    if parse_elapsed_seconds(text) is not None:
        return "elapsed"
    if _DATE.search(text):
        return "date"
    raise ValueError(f"{text!r} is not a time. Write a phase as {_EXAMPLES}")


def _split_interval(text: str) -> TextInterval | None:
    """Return the bounds of an interval, or None if `text` is a single time."""
    text = _START_PREFIX.sub("", text.strip())
    if match := re.fullmatch(r"(?i)(to|until|till|before)\s+(.+)", text):
        is_exclusive = match[1].lower() == "before" and ":" not in text
        return "", match[2] + " 00:00" * (is_exclusive and detect_time_notation(match[2]) == "date")
    bounds = _SEPARATOR.split(text)
    if len(bounds) == 1 and text.count("-") == 1:
        bounds = [bound.strip() for bound in text.split("-")]
    return (bounds[0], bounds[1]) if len(bounds) == 2 else None


def _parse_intervals(value: Any) -> list[TextInterval]:
    if isinstance(value, dict):
        if not value or value.keys() - _BOUND_KEYS:
            raise ValueError(f"a phase has the keys `from` and `to`, not {', '.join(value)}")
        start, end = (
            next((str(value[key]) for key in keys if key in value), "")
            for keys in (_START_KEYS, _END_KEYS)
        )
        return [(start, end)]
    if isinstance(value, list | tuple):
        if len(value) == 2 and all(isinstance(x, str) and not _split_interval(x) for x in value):
            return [(value[0], value[1])]
        return [interval for item in value for interval in _parse_intervals(item)]
    if len(parts := str(value).split(",")) > 1 and all(map(_split_interval, parts)):
        return _parse_intervals(parts)
    start, end = _split_interval(str(value)) or (_START_PREFIX.sub("", str(value)), "")
    if re.fullmatch(r"[\d.]+", start) and (unit := re.fullmatch(r"[\d.]+\s*([a-z]+)", end)):
        start += f" {unit[1]}"  # 0-10 min
    return [(start.strip(), end)]


def _expand_twilight(value: Any) -> Any:
    synonyms = {"true": "civil", "yes": "civil", "false": "none", "no": "none"}
    return synonyms.get(str(value).lower(), value)


PhaseIntervals = Annotated[
    list[TextInterval], BeforeValidator(_parse_intervals), Field(min_length=1)
]


class Sun(ConfigModel):
    """Day and night by the height of the sun. `phases: sun` stands for this with no keys."""

    lon: float | None = Field(None, ge=-180, le=360)
    """Degrees east of the place. By default each row's own `lon`."""
    lat: float | None = Field(None, ge=-90, le=90)
    """Degrees north of the place. By default each row's own `lat`."""
    twilight: Annotated[
        Literal["none", "civil", "nautical", "astronomical"], BeforeValidator(_expand_twilight)
    ] = "none"
    """Add the phase `twilight`, while the sun has set by less than 6° (`civil`), 12° (`nautical`)
    or 18° (`astronomical`)."""

    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if (self.lon is None) != (self.lat is None):
            raise ValueError("a location needs both `lon` and `lat`")
        return self


class Phases(ConfigModel):
    """Named times. Their names alone stand for `times`, a path for `file`, and `sun` for `sun`."""

    times: dict[str, PhaseIntervals] = {}
    """For each phase, its hours of every day (`dark: 19:00-07:00`), its dates (`before: 2021-04-01
    to 2021-04-13`) or its time from the start (`baseline: 0-10 min`); or a list of such. A start
    alone lasts until the next."""
    sun: Sun | None = None
    """Make the phases `day` and `night`."""
    file: OneOrMore[str] = []
    """Eco-HAB's `config.txt`, or the timeline of an IntelliCage experiment."""
    by: Literal["light", "stage", "section"] | None = None
    """What a file's section `[SNIFF 1 dark]` is called: `dark` (`light`), `SNIFF` (`stage`) or its
    whole name (`section`). By default `light`, where all sections are dark or light."""

    @model_validator(mode="after")
    def _validate_schedule(self) -> Self:
        if sum(map(bool, (self.times, self.sun, self.file))) != 1:
            raise ValueError("give one of: phases with their times, `sun`, or a `file`")
        if self.by and not self.file:
            raise ValueError("`by` names the sections of a `file`, and there is none")
        if len(notations := self._detect_notations()) > 1:
            raise ValueError(
                "times of day, dates and times from the start cannot be mixed. Write all phases "
                f"in one way: {_EXAMPLES}"
            )
        if self.times and not notations:
            raise ValueError(f"write each phase as {_EXAMPLES}")
        if notations == {"clock"}:
            self.build_daily_schedule()
        return self

    def _detect_notations(self) -> set[str]:
        intervals = chain.from_iterable(self.times.values())
        return {detect_time_notation(bound) for bounds in intervals for bound in bounds if bound}

    @property
    def time_notation(self) -> str:
        """The notation of all `times`, from `detect_time_notation`."""
        return self._detect_notations().pop()

    def build_daily_schedule(self) -> list[tuple[str, int, int]]:
        """List each phase, start and end, in seconds from midnight. An end may exceed one day.

        >>> Phases(times={"light": "7:00", "dark": "7 pm"}).build_daily_schedule()
        [('light', 25200, 68400), ('dark', 68400, 111600)]
        """
        entries = sorted(
            ((parse_clock_seconds(start) or 0) % SECONDS_PER_DAY, name, end)
            for name, intervals in self.times.items()
            for start, end in intervals
        )
        schedule = []
        next_day = (entries[0][0] + SECONDS_PER_DAY, *entries[0][1:])
        for (start, name, end_text), (next_start, next_name, _) in pairwise([*entries, next_day]):
            end = (parse_clock_seconds(end_text) or 0) if end_text else next_start
            end = start + ((end - start) % SECONDS_PER_DAY or SECONDS_PER_DAY)
            if end > next_start:
                raise ValueError(f"the phases {name!r} and {next_name!r} overlap")
            schedule.append((name, start, end))
        return schedule


def expand_phases(value: Any) -> Any:
    """Convert a shorthand for `phases` to the keys of `Phases`."""
    if isinstance(value, str | list):
        return {"sun": {}} if value == "sun" else {"file": value}
    if not isinstance(value, dict):
        return value
    if value.keys() == {"sun"} and str(value["sun"]).lower() in ("true", "yes"):
        return {"sun": {}}
    is_sun = isinstance(value.get("sun"), dict) and _BOUND_KEYS.isdisjoint(value["sun"])
    is_expanded = is_sun or "file" in value or isinstance(value.get("times"), dict)
    return value if is_expanded else {"times": value}
