import pytest

from ethomine.core.errors import EthomineError
from ethomine.core.units import parse_quantity


@pytest.mark.parametrize(
    ("spellings", "value", "dimension"),
    [
        ("kmph,kph,KPH,kmh,Km/H,km/hr,km per hour,km h-1,km·h⁻¹", 10, "speed"),
        ("mps,m/s,m / sec,metres per second,m s^-1", 36, "speed"),
        ("kn,kt,kts,Knots,nmi/h", 18.52, "speed"),
        ("mph,mi/h", 16.09344, "speed"),
        ("min,Min,mins,MINUTES", 2160, "time"),
        ("H,hrs", 129_600, "time"),
        ("m,M,meters", 36, "length"),
        ("\N{MICRO SIGN}m,\N{GREEK SMALL LETTER MU}m,um", 36e-6, "length"),
        ("px/s,pixels/second", 36, "pixel speed"),
        ("°C,degC,C", 36, "temperature"),
        ("°F,fahrenheit", 20 / 9, "temperature"),
        ("K,kelvin", -237.15, "temperature"),
    ],
)
def test_spellings_of_one_unit_agree(spellings, value, dimension):
    for spelling in spellings.split(","):
        quantity = parse_quantity(f"36 {spelling}")
        assert (quantity.value, quantity.dimension) == (pytest.approx(value), dimension), spelling


@pytest.mark.parametrize("unit", ["nm", "NM", "fps", "m/m", "hs", "k", "mil", "pt", "m/s/s"])
def test_an_ambiguous_or_unknown_unit_is_named(unit):
    with pytest.raises(EthomineError, match=f"'{unit}' in"):
        parse_quantity(f"5 {unit}")
