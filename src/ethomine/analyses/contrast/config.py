"""The keys of a contrast analysis."""

from collections.abc import Collection
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ethomine.config.analysis import AnalysisConfig
from ethomine.config.base import ConfigModel, OneOrMore
from ethomine.core.units import Angle, AnyQuantity, Duration, Length, Support, require_positive

PositiveDuration = Annotated[Duration, AfterValidator(require_positive)]
PositiveLength = Annotated[Length, AfterValidator(require_positive)]
Coordinate = Annotated[float | str, Field(union_mode="left_to_right")]

MOVEMENT_VARIABLES = ("speed", "turning", "pirouette")
SOURCE_KEYS = ("column", "distance_to", "raster", "zone", "toward", "pirouette", "change_of")
MAX_LEVELS = 50


class Place(ConfigModel):
    """A point. Each coordinate is a number, or the column that gives it for each animal."""

    lon: Coordinate | None = None
    """Degrees east."""
    lat: Coordinate | None = None
    """Degrees north."""
    x: Coordinate | None = None
    """For tracks in x and y, in their unit."""
    y: Coordinate | None = None
    """Likewise."""

    @model_validator(mode="after")
    def _validate_axes(self) -> Self:
        if {key for key, value in self if value is not None} not in ({"lon", "lat"}, {"x", "y"}):
            raise ValueError("a point is {lon: ..., lat: ...} or {x: ..., y: ...}")
        if isinstance(self.lat, float) and abs(self.lat) > 90:
            raise ValueError(f"latitude {self.lat} is impossible: lon and lat look swapped")
        return self

    @property
    def coordinates(self) -> list[float | str]:
        """Longitude and latitude, or x and y."""
        return [value for _, value in self if value is not None]

    @property
    def columns(self) -> list[str]:
        """The coordinates that are column names."""
        return [value for value in self.coordinates if isinstance(value, str)]


class Trips(ConfigModel):
    """How tracks are split into trips from a central place."""

    colony: Place | None = None
    """The colony, nest or home. By default from the animal table where it has such columns, or
    else the place to which each track returns most often."""
    radius: PositiveLength
    """A trip is a stay farther than this from the colony."""
    min_duration: Duration | None = None
    """Leave out shorter trips, and count them."""
    return_radius: PositiveLength | None = None
    """A record that starts, ends or falls silent this near the colony counts as being there, as
    when a bird enters its burrow. By default a fifth of the trip's range, or `radius` plus two
    steps of the animal if that is more."""
    unfinished: Literal["drop", "keep"] = "drop"
    """What to do with trips whose departure or return was not recorded. They lack the way out or
    home, so they would lower the mean length and duration of trips."""


class Pirouette(ConfigModel):
    """A bout of sharp turns, as against a run."""

    turn: Angle | None = None
    """The least change of heading in one step that is a sharp turn; 90 deg by default."""
    shortest_run: PositiveDuration | None = None
    """Sharp turns closer together than this belong to one pirouette; ten steps by default."""


def _parse_target(value: Any) -> Any:
    if isinstance(value, dict):
        return Place.model_validate(value)
    return [value] if isinstance(value, str) and value != "colony" else value


class Variable(ConfigModel):
    """One part of a symbol.

    Its name is `speed`, `turning`, `pirouette` or a column, unless one of the keys `column`,
    `distance_to`, `raster`, `zone`, `toward`, `pirouette` and `change_of` defines it.
    """

    column: str | None = None
    """A column of the data: numbers are cut, and categories pass through."""
    distance_to: Annotated[
        Literal["colony"] | Place | list[str] | None, BeforeValidator(_parse_target)
    ] = None
    """Distance to a point, to `colony`, or to the nearest line in one or more files of shapes."""
    raster: OneOrMore[str] | None = None
    """Raster files, sampled at each step's place and time."""
    layer: str | None = None
    """The variable to read, where the raster holds several."""
    zone: str | None = None
    """A file of polygons. The level is the name of the one that the animal is in, or `outside`.
    For video, draw them in pixels."""
    toward: Annotated[Literal["colony"] | Place | None, BeforeValidator(_parse_target)] = None
    """Heading `toward` or `away` from a point, such as a source of odour, or from `colony`."""
    pirouette: Pirouette | None = None
    """In a `run` or a `pirouette`."""
    change_of: str | None = None
    """A column that goes `down` or `up` over the step. No change counts as down."""
    cuts: Annotated[OneOrMore[AnyQuantity], Field(min_length=1, max_length=MAX_LEVELS)] | None = (
        None
    )
    """The values between levels, rising. A value at a cut belongs to the level above."""
    quantiles: int | None = Field(None, ge=2, le=MAX_LEVELS)
    """Cut into this many levels that are equally common in all groups pooled. By default as many
    as there are `names`, or three."""
    names: list[str] | None = None
    """The levels' names, from the lowest."""

    @property
    def source(self) -> str | None:
        """The key that defines the variable, if its name does not."""
        return next((key for key in SOURCE_KEYS if getattr(self, key) is not None), None)

    @model_validator(mode="after")
    def _validate_levels(self) -> Self:
        if len(keys := [key for key in SOURCE_KEYS if getattr(self, key) is not None]) > 1:
            raise ValueError(f"give only one of {' and '.join(keys)}")
        if self.cuts and self.quantiles:
            raise ValueError("give `cuts` or `quantiles`, not both")
        values = [cut.value for cut in self.cuts or []]
        if values != sorted(set(values)):
            raise ValueError("`cuts` must be strictly increasing")
        level_count = len(self.cuts) + 1 if self.cuts else self.quantiles
        if self.names is not None:
            if len(set(self.names)) != len(self.names) or len(self.names) < 2:
                raise ValueError("`names` needs two or more different names")
            if level_count and len(self.names) != level_count:
                raise ValueError(f"there are {level_count} levels but {len(self.names)} `names`")
        return self


def _parse_variables(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list):
        return {str(name): {} for name in names}
    if isinstance(value, dict):
        return {name: variable or {} for name, variable in value.items()}
    return value


def _validate_length(bounds: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= bounds[0] <= bounds[1]:
        raise ValueError("give the minimum and maximum length, each 1 or more, as in [10, 90]")
    return bounds


class Contrast(AnalysisConfig):
    """What does one group do that the other doesn't? Only `compare` is required."""

    accepts: ClassVar = ("tracks", "events", "detections", "sequences")

    method: Literal["contrast"]
    """`contrast`."""
    compare: str
    """The column of the data or animal table that holds the groups, such as `sex` or `phase`.
    Animals that are seen in several groups are compared with themselves. It may also hold a
    number, such as a dose or an age: see `trend`."""
    trend: bool | None = None
    """Whether `compare` is a number whose linear effect is tested. By default it is if it is one
    of the `attributes` or has many values. Up to 6 values are groups, and so are up to 12 (or 50
    whole numbers) that average three animals or more each."""
    covariates: OneOrMore[str] = []
    """Columns to adjust for, such as `[batch, mass]`. Text, and up to 12 whole numbers that average
    three animals or more each, are categories. Other numbers have a linear effect."""
    attributes: str | None = None
    """An analysis with results for each animal, such as a `social` one. `compare` and `covariates`
    may then name those, such as `davids_score`. Animals are compared inside their social group."""
    groups: Annotated[list[str], Field(min_length=2)] | None = None
    """Compare only these groups."""
    reference: str | None = None
    """Compare each other group with this one, such as the wild type. By default each group is
    compared with all the rest."""
    step: PositiveDuration | None = None
    """The time that one symbol stands for. For tracks, by default the usual interval between
    fixes in the group where that is longest. For events and detections, by default each bout or
    visit is one symbol."""
    max_gap: PositiveDuration | None = None
    """Nothing is interpolated across a longer gap, and no pattern spans one. For tracks, by default
    2.5 of each logger's own usual intervals, or 1.5 times a `step` that you set if that is more."""
    trips: Trips | None = None
    """Split tracks into trips. Without it, a `trip` column is used as it is."""
    stretch: PositiveDuration | None = None
    """Where there are no trips, split records into sequences this long. By default into days if
    most records last over two days; otherwise each is one sequence."""
    crop: PositiveDuration | None = None
    """Use only this much from the start of each sequence, and leave out shorter ones."""
    point: str | None = None
    """The body point to follow. By default the one found most often."""
    symbols: Annotated[dict[str, Variable], BeforeValidator(_parse_variables)] = {}
    """The variables whose levels make up a symbol. By default, for tracks, speed in three levels
    with the distance to the colony (given `trips`) or else turning; otherwise the behaviour or
    place."""
    proximity: PositiveLength | None = None
    """For tracks, also measure how much time animals spend within this distance of each other."""
    length: Annotated[tuple[int, int], AfterValidator(_validate_length)] | None = None
    """The least and greatest length of a pattern, in symbols. By default 1 to 500, or 1 to 8 with
    `skip`. Where there is a `step`, the shares and rates of whole bouts are tested regardless."""
    skip: int = Field(0, ge=0, le=20)
    """The most symbols that may lie between two of a pattern. By default none may."""
    min_support: Support | None = None
    """The least number or percentage of sequences that show a pattern. By default the ranking by δ
    has no such limit, and the test takes patterns that a tenth of all sequences show."""
    top: int = Field(10, ge=1, le=1000)
    """How many patterns to list for each group."""
    permutations: int = Field(1999, ge=99, le=100_000)
    """How often the groups are shuffled for the test."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """The accepted chance of reporting any finding when the groups do not differ."""
    sensitivity: bool = False
    """Also repeat the analysis with other cuts and steps, and say whether each finding survives."""

    @model_validator(mode="after")
    def _validate_choices(self) -> Self:
        if self.trips and self.stretch:
            raise ValueError("give `trips` or `stretch`, not both")
        if self.groups and self.reference and self.reference not in self.groups:
            raise ValueError(f"the `reference` {self.reference!r} is not among `groups`")
        if self.trend and self.reference:
            raise ValueError("a `trend` has no `reference`: remove one of them")
        if self.compare in self.covariates:
            raise ValueError(f"`covariates` cannot include {self.compare!r}, which is compared")
        return self

    def get_attribute_source(self) -> str | None:
        """Return `attributes`."""
        return self.attributes

    def get_file_patterns(self) -> dict[str, list[str]]:
        """Return the rasters and shapes that symbols are made from."""
        patterns: list[str] = []
        for variable in self.symbols.values():
            patterns += variable.distance_to if isinstance(variable.distance_to, list) else []
            patterns += (variable.raster or []) + ([variable.zone] if variable.zone else [])
        return {"symbols": patterns}

    def get_required_columns(self) -> dict[str, Collection[str]]:
        """Return the columns that groups, symbols and the colony come from."""
        columns = [
            variable.column or variable.change_of or name
            for name, variable in self.symbols.items()
            if variable.source in ("column", "change_of")
            or (variable.source is None and name not in (*MOVEMENT_VARIABLES, "place", "symbol"))
        ]
        colony = self.trips.colony.columns if self.trips and self.trips.colony else []
        required = {"compare": [self.compare], "symbols": columns, "trips": colony}
        if self.attributes:  # The other analysis's columns are known only once it has run.
            return {"symbols": columns, "trips": colony}
        return {**super().get_required_columns(), **required, "covariates": self.covariates}
