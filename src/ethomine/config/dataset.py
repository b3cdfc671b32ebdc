"""A data set: which files hold it, how they are read, and the design of the experiment."""

import re
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from ethomine.config.base import ConfigModel, OneOrMore
from ethomine.config.phases import Phases, expand_phases
from ethomine.core.units import Duration, Length, Quantity, Speed, parse_quantity, require_positive

KindName = Literal["tracks", "detections", "contacts", "events", "sequences"]
NonEmptyStrings = Annotated[OneOrMore[str], Field(min_length=1)]

NUMERIC_TIME_FORMATS = ("seconds", "milliseconds", "minutes", "hours", "frames", "epoch", "excel")
DATE_ORDERS = ("day-first", "month-first")
NAME_PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
_DURATION = re.compile(r"[\d.]+\s*[a-z]*")
_UTC_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?")


def _normalise_timezone(name: str) -> str:
    if offset := _UTC_OFFSET.fullmatch(name):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError(
            f"{name!r} is not a time zone. Write one such as Asia/Tokyo, UTC or UTC+2"
        ) from None
    return name


class Condition(ConfigModel):
    """Which values of one column to keep. A value or a list alone stands for `is`."""

    is_: NonEmptyStrings | None = Field(None, alias="is")
    """Keep these values only."""
    not_: NonEmptyStrings | None = Field(None, alias="not")
    """Drop these values."""
    from_: str | None = Field(None, alias="from")
    """Keep numbers or times from this one on."""
    to: str | None = None
    """Keep numbers or times up to and including this one. A date includes its whole day."""

    model_config = ConfigModel.model_config | {"serialize_by_alias": True}

    @property
    def values(self) -> list[str]:
        """The values that it keeps or drops."""
        return [*(self.is_ or ()), *(self.not_ or ())]


def _expand_condition(value: Any) -> Any:
    return value if isinstance(value, dict | Condition) else {"is": value}


class ReaderConfig(ConfigModel):
    """How the files of a table are read."""

    files: NonEmptyStrings
    """A path or glob, or a list of them, relative to the study."""
    format: str | None = None
    """The format, such as `delimited`, `xlsx`, `parquet`, `r` or `series`. By default it is
    recognised from each file."""
    encoding: str | None = None
    """The text encoding, for files that are not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where a number such as 1,234 leaves it in doubt."""
    sheet: str | None = None
    """The sheet of a workbook, or the data frame of an R file, where several could be meant."""
    header: NonEmptyStrings | None = None
    """The names of the columns in order, for files with no header. `_` skips a column."""
    columns: dict[str, NonEmptyStrings] = {}
    """The file's name for a standard column, where it is not recognised: `{animal: ring}`.
    Several columns are joined: `{time: [date, clock]}`. `{notes: _}` leaves a column out."""
    date_format: str | None = None
    """How times are written, where that is in doubt: `day-first` or `month-first`; a pattern
    such as `%d/%m/%y %H:%M`; or, for numbers, `seconds`, `milliseconds`, `minutes`, `hours` or
    `frames` from the start, `epoch` (from 1970) or `excel` (serial dates)."""
    max_unpacked_gb: float = Field(50, gt=0)
    """Refuse a compressed file that unpacks to more gigabytes than this."""

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError, ValueError:
            raise ValueError(f"{name!r} is not a text encoding, such as shift_jis") from None
        return name

    @field_validator("date_format")
    @classmethod
    def _validate_date_format(cls, text: str | None) -> str | None:
        if text is not None and "%" not in text and text not in NUMERIC_TIME_FORMATS + DATE_ORDERS:
            raise ValueError(
                f"{text!r} is neither a pattern such as '%d/%m/%Y %H:%M' nor one of "
                + ", ".join(DATE_ORDERS + NUMERIC_TIME_FORMATS)
            )
        return text


class AnimalTable(ReaderConfig):
    """A table with a row for each animal or deployment. A path alone stands for `files`."""

    in_file_order: bool = False
    """The table names no animals: its first row describes the first data file by name, and so
    on."""


def _expand_animal_table(value: Any) -> Any:
    return {"files": value} if isinstance(value, str | list) else value


def _require_real_length(length: Quantity) -> Quantity:
    if length.dimension != "length":
        raise ValueError(f"'{length}' needs a unit of length, as in '40 cm'")
    return require_positive(length)


class Scale(ConfigModel):
    """How pixels convert to a unit of length. A length alone stands for `pixel`."""

    pixel: Annotated[Length, AfterValidator(_require_real_length)] | None = None
    """The length of one pixel in every video, such as `0.05 cm`."""
    column: str | None = None
    """A column of the data or of the animal table that holds each video's scale. A name such as
    `cm_per_px` or `px_per_mm` gives its unit. Under another name it holds `unit` per pixel."""
    points: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    """Two tracked landmarks, such as corners of the arena, which are `distance` apart."""
    distance: Annotated[Length, AfterValidator(_require_real_length)] | None = None
    """The real distance between `points`, such as `40 cm`."""

    @model_validator(mode="after")
    def _validate_form(self) -> Self:
        keys = {key for key, value in vars(self).items() if value is not None}
        if keys not in ({"pixel"}, {"column"}, {"points", "distance"}):
            raise ValueError(
                "write the length of a pixel, such as `0.05 cm`; or `{column: cm_per_px}`; or "
                "`{points: [corner_a, corner_b], distance: 40 cm}`"
            )
        return self


def _expand_scale(value: Any) -> Any:
    return value if isinstance(value, dict | Scale | None) else {"pixel": value}


class WatchTable(ReaderConfig):
    """A table of `observations`, with a row for each watch. A path alone stands for `files`."""


def _classify_observations(value: Any) -> str:
    is_file = isinstance(value, str) and not _DURATION.fullmatch(value)
    return "table" if is_file or isinstance(value, list | dict | WatchTable) else "duration"


Observations = Annotated[
    Annotated[Duration, AfterValidator(require_positive), Tag("duration")]
    | Annotated[WatchTable, BeforeValidator(_expand_animal_table), Tag("table")],
    Discriminator(_classify_observations),
]


class Dataset(ReaderConfig):
    """A recording, cleaned into one table. Only `kind` and `files` are required."""

    kind: KindName
    """What a row is: a fix (`tracks`), a read at a reader (`detections`), two animals together
    (`contacts`), a coded behaviour (`events`) or a ready-made string of symbols (`sequences`)."""
    animals: Annotated[AnimalTable | None, BeforeValidator(_expand_animal_table)] = None
    """The animal table: sex, colony, deployment dates and the like. Its columns are joined to
    the data by animal or tag."""
    from_name: str | None = None
    """Columns taken from the end of each file's path, such as `"{animal}_*.csv"` or
    `"{session}/{trip}.csv"`. `*` skips text."""
    timezone: Annotated[str, AfterValidator(_normalise_timezone)] = "UTC"
    """The zone of times that carry none, such as `Asia/Tokyo` or `UTC+2`."""
    rate: float | None = Field(None, gt=0)
    """Frames or samples a second, for files that count them in place of a time."""
    unit: str | None = None
    """The unit of x and y, such as `cm` or `px`. A bare length elsewhere is in this unit."""
    scale: Annotated[Scale | None, BeforeValidator(_expand_scale)] = None
    """Converts x and y from pixels to a unit of length, for each video: `0.05 cm`,
    `{column: cm_per_px}` or `{points: [corner_a, corner_b], distance: 40 cm}`."""
    landmarks: Literal["none"] | NonEmptyStrings | None = None
    """The tracked points that are fixed, such as corners and feeders. No analysis takes them for
    the animal. By default they are recognised; with `none` every point is a part of the animal."""
    crs: str | None = None
    """The projection of x and y, such as `EPSG:32654`. They become longitude and latitude."""
    max_speed: Annotated[Speed, AfterValidator(require_positive)] | Literal["none"] | None = None
    """Reject fixes that are reached and left faster than this; `none` keeps all. By default the
    limit is set far above each animal's own fast steps."""
    min_likelihood: float = Field(0.6, ge=0, le=1)
    """Reject body points that the pose tracker gave a lower likelihood."""
    where: dict[str, Annotated[Condition, BeforeValidator(_expand_condition)]] = {}
    """Keep only the rows that meet every condition, after `recode`:
    `{year: 2019, animal: {not: [test1]}, time: {from: 2019-06-01}}`."""
    recode: dict[str, dict[str, str | None]] = {}
    """New values for old ones, by column: `{sex: {0: male, 1: female}}`."""
    ids_within: OneOrMore[str] = []
    """The columns inside which animal ids are unique, such as a cohort or the session."""
    observations: Observations | None = None
    """When the animals were observed, for rates: the duration of every session, such as `10 min`,
    or a table with each watch's `start` and `end` or `duration`, and any `session` or `animal`.
    By default it is what the files state, and events with no such statement get no rates."""
    duration_unit: Literal["seconds", "milliseconds", "minutes", "hours", "frames"] | None = None
    """The unit of a column of durations whose name states none. By default seconds or the
    unit of the times, whichever fits the spacing of the rows."""
    unobserved: OneOrMore[str] = []
    """Behaviour codes that mean out of sight."""
    markers: Annotated[list[str], Field(min_length=2, max_length=2)] | Literal["none"] | None = None
    """The two codes, as a behaviour or in a `marker` column, that start and end a watch. They
    bound the observed time. With `none` they are behaviours like any other, and a `marker` column
    starts and ends the behaviour of its row. By default they are
    `Start` and `End`, and you are asked if those rows could be behaviours."""
    split_at: OneOrMore[Annotated[str, Field(min_length=1)]] = [",", ";"]
    """What stands between several behaviours in one cell. `[]` keeps each cell whole."""
    from_modifiers: OneOrMore[str] = []
    """Behaviours, as coded in BORIS, whose modifiers are the real behaviours."""
    stream: str | None = None
    """The stream to read from files of annotated intervals that hold several, such as `S1`."""
    layout: dict[str, Annotated[NonEmptyStrings, Field(max_length=2)]] = {}
    """For each reader, the places on either side of it, or the one place at which it stands."""
    phases: Annotated[Phases | None, BeforeValidator(expand_phases)] = None
    """Named times, which make a `phase` column: `{dark: 19:00-07:00, light: 07:00-19:00}`, dates,
    times from the start, `sun`, or the path of an Eco-HAB or IntelliCage timeline."""
    replicate: str | None = None
    """The column of the unit that was assigned to a group, such as a cage: the default of this
    data set's analyses."""
    within: OneOrMore[str] | None = None
    """Compare only inside each value of these columns: the default of this data set's analyses."""

    @field_validator("from_name")
    @classmethod
    def _validate_from_name(cls, template: str | None) -> str | None:
        if template is not None and not NAME_PLACEHOLDER.search(template):
            raise ValueError(f'{template!r} names no column. Write one in braces: "{{animal}}.csv"')
        return template

    @field_validator("unit")
    @classmethod
    def _validate_unit(cls, unit: str | None) -> str | None:
        if unit and parse_quantity(f"1 {unit}").dimension not in ("length", "pixels"):
            raise ValueError(f"{unit!r} is not a unit of length, such as m, cm or px")
        return unit

    @model_validator(mode="after")
    def _validate_frames(self) -> Self:
        if self.date_format == "frames" and self.rate is None:
            raise ValueError("`date_format: frames` needs `rate`. Set it to the frames per second")
        return self

    @model_validator(mode="after")
    def _validate_phases(self) -> Self:
        if self.phases and self.kind == "sequences":
            raise ValueError("`phases` are times, and sequences have none")
        if self.observations and self.kind == "sequences":
            raise ValueError("`observations` are times, and sequences have none")
        if self.phases and "phase" in self.where:
            raise ValueError("`where` cannot choose among `phases`; a contrast can, with `groups`")
        return self

    def get_file_patterns(self) -> dict[str, list[str]]:
        """Map each key that names files to its patterns."""
        return {
            "files": self.files,
            "animals": self.animals.files if self.animals else [],
            "phases": self.phases.file if self.phases else [],
            "observations": getattr(self.observations, "files", []),
        }
