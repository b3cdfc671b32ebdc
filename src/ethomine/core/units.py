"""Quantities and thresholds, as a study writes them: ``15 km/h``, ``8 h``, ``8%``."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from ethomine.core.errors import ErrorCode, EthomineError

_QUANTITY = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*((?:[^\W\d]|°)\D{0,40}?(?:-1)?)?\s*"
)
_RATIO = re.compile(r"(.+?)(?:\s*/\s*|\s+per\s+)(.+)|(.+?)[\s.·*]+(\w+?)\^?(?:-1|⁻¹)")

# Spellings are listed, since composing prefixes misreads them: "kmph" would be 1,000 miles an hour,
# "Min" a million inches. Those with two meanings (nm, fps) are left out. A final "?" adds a plural.
_SPELLINGS: dict[str, dict[str, float]] = {
    "time": {
        "ns nanosecond?": 1e-9,
        "us μs microsecond?": 1e-6,
        "ms msec? millisecond?": 1e-3,
        "s sec? second?": 1,
        "min? minute?": 60,
        "h hr? hour?": 3600,
        "d day?": 86_400,
        "wk? week?": 604_800,
        "month?": 2_629_800,
        "yr? year?": 31_557_600,
    },
    "length": {
        "um μm micron? micrometre? micrometer?": 1e-6,
        "mm millimetre? millimeter?": 1e-3,
        "cm? centimetre? centimeter?": 1e-2,
        "dm decimetre? decimeter?": 0.1,
        "m metre? meter?": 1,
        "km? kilometre? kilometer?": 1000,
        "in inch inches": 0.0254,
        "ft foot feet": 0.3048,
        "yd? yard?": 0.9144,
        "mi mile?": 1609.344,
        "nmi nautical_mile?": 1852,
    },
    "speed": {
        "mps": 1,
        "cmps": 1e-2,
        "mmps": 1e-3,
        "kph kmh kmph": 1000 / 3600,
        "mph": 1609.344 / 3600,
        "kn kt? knot?": 1852 / 3600,
    },
    "pixels": {"px pixel?": 1},
    "angle": {"° deg? degree?": 1, "rad radian?": 180 / math.pi},
    "temperature": {
        "c °c degc celsius deg_c degree_celsius degrees_celsius": 1,
        "f °f degf fahrenheit deg_f degree_fahrenheit degrees_fahrenheit": 5 / 9,
        "kelvin degk": 1,
    },
}
_UNITS = {
    spelling: (dimension, size)
    for dimension, sizes in _SPELLINGS.items()
    for names, size in sizes.items()
    for name in names.split()
    for spelling in (name.rstrip("?"), name.replace("?", "s"))
}
_SPEED_DIMENSIONS = {("length", "time"): "speed", ("pixels", "time"): "pixel speed"}


@dataclass(frozen=True)
class Quantity:
    """A number with its unit.

    Attributes
    ----------
    value
        In seconds, metres, metres per second, pixels, degrees or degrees Celsius.
    dimension
        ``time``, ``length``, ``speed``, ``pixels``, ``pixel speed``, ``angle``, ``temperature``,
        or empty for a bare number.
    text
        As the study wrote it.
    """

    value: float
    dimension: str
    text: str

    def __str__(self) -> str:
        return self.text

    def convert_to_track_units(self, unit: str | None, *, geographic: bool) -> float:
        """Convert a length or speed to metres if `geographic`, or else to the `unit` of x and y."""
        if geographic and self.dimension not in ("length", "speed"):
            message = f"'{self}' needs a unit, such as m, km or km/h: these tracks are geographic."
            raise EthomineError(message, ErrorCode.INVALID_STUDY)
        if geographic or not self.dimension:
            return self.value
        unit_length = parse_quantity(f"1 {unit or 'px'}")
        if self.dimension.startswith("pixel") != (unit_length.dimension == "pixels"):
            cause = f"x and y are in {unit}" if unit else "the data set states no `unit` of x and y"
            fix = "Set `unit`, or give a bare number."
            message = f"'{self}' cannot be converted, since {cause}. {fix}"
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="unit")
        return self.value / unit_length.value


def _look_up_unit(unit: str) -> tuple[str, float] | None:
    """Return the dimension of `unit` and its size in the base unit, or None if it is unknown."""
    if not (match := _RATIO.fullmatch(unit)):
        return _UNITS.get("kelvin" if unit == "K" else unit.casefold().replace(" ", "_"))
    top, bottom = (_UNITS.get(name.casefold(), ("", 1)) for name in match.groups() if name)
    dimension = _SPEED_DIMENSIONS.get((top[0], bottom[0]))
    return (dimension, top[1] / bottom[1]) if dimension else None


def parse_quantity(text: object) -> Quantity:
    """Parse a number and its unit.

    >>> parse_quantity("36 km/h")
    Quantity(value=10.0, dimension='speed', text='36 km/h')
    """
    match = _QUANTITY.fullmatch(str(text))
    if not match or not math.isfinite(number := float(match[1])):
        message = f"{text!r} is not a number with a unit, such as '1.5 min' or '3 km'"
        raise EthomineError(message, ErrorCode.INVALID_STUDY)
    unit, stripped = match[2], match[0].strip()
    if unit is None:
        return Quantity(number, "", stripped)
    if (found := _look_up_unit(unit)) is None:
        message = (
            f"{unit!r} in {stripped!r} is not a unit of time, length, speed or angle. Write one "
            "such as s, min, h, d, mm, m, km, nmi (nautical miles), m/s, km/h, knots or px"
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY)
    dimension, size = found
    if dimension == "temperature":
        number -= 32 if size != 1 else 273.15 if "k" in unit.casefold() else 0
    return Quantity(float(f"{number * size:.15g}"), dimension, stripped)


def _build_validator(example: str, *dimensions: str) -> PlainValidator:
    def validate_quantity(value: Any) -> Quantity:
        quantity = value if isinstance(value, Quantity) else parse_quantity(value)
        if dimensions and quantity.dimension not in dimensions:
            raise ValueError(f"'{quantity}' needs a unit of {dimensions[0]}, as in '{example}'")
        if dimensions and quantity.value < 0:
            raise ValueError(f"'{quantity}' cannot be negative")
        return quantity

    return PlainValidator(validate_quantity, json_schema_input_type=str)


def require_positive(quantity: Quantity) -> Quantity:
    """Reject zero. Use as ``Annotated[Duration, AfterValidator(require_positive)]``."""
    if quantity.value <= 0:
        raise ValueError(f"'{quantity}' must be more than zero")
    return quantity


_SERIALISER = PlainSerializer(str, return_type=str)
Duration = Annotated[Quantity, _build_validator("10 min", "time"), _SERIALISER]
Length = Annotated[Quantity, _build_validator("3 km", "length", "pixels", ""), _SERIALISER]
Speed = Annotated[Quantity, _build_validator("15 km/h", "speed", "pixel speed", ""), _SERIALISER]
Angle = Annotated[Quantity, _build_validator("90 deg", "angle", ""), _SERIALISER]
AnyQuantity = Annotated[Quantity, _build_validator(""), _SERIALISER]


def _validate_support(value: Any) -> int | str:
    text = str(value).replace(" ", "")
    if re.fullmatch(r"\d{1,15}", text) and int(text) > 0:
        return int(text)
    if re.fullmatch(r"\d{1,3}(\.\d{1,15})?%", text) and 0 < Fraction(text[:-1]) <= 100:
        return text
    message = f"{value!r} is neither a count of 1 or more nor a percentage such as '8%'"
    raise EthomineError(message, ErrorCode.INVALID_STUDY)


Support = Annotated[int | str, PlainValidator(_validate_support, json_schema_input_type=int | str)]
"""A minimum support: a count, or a percentage."""


def resolve_support_count(support: int | str, total: int) -> int:
    """Return the minimum count that reaches `support` among `total`, with no rounding error.

    >>> resolve_support_count("28%", 25), resolve_support_count(3, 25)
    (7, 3)
    """
    threshold = _validate_support(support)
    if isinstance(threshold, int):
        return threshold
    return max(1, math.ceil(Fraction(threshold[:-1]) * total / 100))


def format_duration(seconds: float) -> str:
    """Format `seconds` to three significant digits, in the unit from `choose_time_unit`.

    >>> format_duration(5400), format_duration(0.5), format_duration(60)
    ('90 min', '0.5 s', '1 min')
    """
    unit, unit_seconds = choose_time_unit(seconds)
    return f"{float(f'{seconds / unit_seconds:.3g}'):g} {unit}"


def choose_time_unit(seconds: float) -> tuple[str, int]:
    """Return the most readable unit for a duration of `seconds`, and the seconds in that unit."""
    for unit, unit_seconds, min_multiple in (("days", 86400, 3), ("h", 3600, 2), ("min", 60, 2)):
        if seconds >= min_multiple * unit_seconds or (
            abs(seconds / unit_seconds - 1) < 0.005 and unit != "days"
        ):
            return unit, unit_seconds
    return "s", 1
