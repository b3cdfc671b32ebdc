"""Find the standard columns among the columns of a file."""

import re
from collections.abc import Collection, Mapping, Sequence
from copy import replace
from difflib import get_close_matches
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.units_row import append_units
from ethomine.cleaning.columns.words import ANIMAL_WORDS, DAY_OF_YEAR_NAMES, has_word
from ethomine.cleaning.kinds.base import TIME, ColumnSpec
from ethomine.cleaning.rows import ArrowColumn, decode_column
from ethomine.cleaning.timestamps import clocks, validation
from ethomine.cleaning.timestamps.parsing import (
    INSTANT_STYLES,
    TimeParser,
    detect_time_style,
    detect_time_unit,
)
from ethomine.config.dataset import DATE_ORDERS, NAME_PLACEHOLDER, ReaderConfig
from ethomine.core.errors import (
    ErrorCode,
    EthomineError,
    Problem,
    format_name_list,
    suggest_closest_name,
)
from ethomine.readers.source import InputSource, normalise_name
from ethomine.readers.tabular.cells import SKIP

ID_SEPARATOR = "/"
"""Separates the parts of an id that is composed of several columns."""
_AFFIXES = re.compile(r"^gps_|(_(n|e|deg|degrees|dd|wgs84|utc|gmt|px|pixels|mm|cm|m))+$")

type SourceColumns = tuple[str, ...]


def to_snake_case(name: str) -> str:
    """Convert a column's `name` to its form in the clean table.

    >>> to_snake_case(" Ground-Speed (m/s)"), to_snake_case("animal.sex")
    ('ground_speed_m_s', 'sex')
    """
    converted = re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or "column"
    return "sex" if converted == "animal_sex" else converted


def make_unique_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, with a numeric suffix if it is in `taken`."""
    numbered = (f"{name}_{number}" for number in count(2))
    return name if name not in taken else next(new for new in numbered if new not in taken)


@lru_cache(64)
def normalise_names(names: tuple[str, ...], keep_internal: bool = False) -> list[str]:
    """Make `names` snake case and unique. `keep_internal` exempts those that start with ``_``."""
    unique: dict[str, None] = {}
    for name in names:
        converted = name if keep_internal and name.startswith("_") else to_snake_case(name)
        unique[make_unique_name(converted, unique)] = None
    return list(unique)


def collect_header_names(specs: Mapping[str, ColumnSpec], settings: ReaderConfig) -> frozenset[str]:
    """Return the column names that distinguish a header row from a title."""
    names = [name for sources in settings.columns.values() for name in sources]
    for name, spec in specs.items():
        names += [name, *spec.names, *spec.dates]
    return frozenset(filter(None, map(normalise_name, names)))


def parse_file_name(template: str, source: InputSource) -> dict[str, str]:
    """Extract the fields of a `template` such as ``{animal}_*.csv`` from the path of `source`."""
    path, names = source.logical_path, map(to_snake_case, NAME_PLACEHOLDER.findall(template))
    literals = NAME_PLACEHOLDER.split(re.sub(r"\*+", "*", template))[::2]
    pattern = "([^/]+?)".join(re.escape(literal).replace(r"\*", "[^/]*") for literal in literals)
    for text in (str(path.with_suffix("")), str(path), f"{path}.gz"):
        suffix = "/".join(text.split("/")[-template.count("/") - 1 :])
        if match := re.fullmatch(pattern, suffix, re.IGNORECASE):
            return dict(zip(names, match.groups(), strict=True))
    message = f"the name does not match `from_name`, which is {template!r}."
    raise EthomineError(message, ErrorCode.INVALID_STUDY, key="from_name")


class ColumnLayout(NamedTuple):
    """The source columns of each standard column of a file, and each one's `detect_time_style`."""

    sources: Mapping[str, SourceColumns]
    styles: Mapping[str, str | None]
    clock_notations: Mapping[str, clocks.ClockNotation]
    """For each time that is joined from a date and a clock with no colon, the clock's notation."""
    renames: Mapping[str, str]
    """The names in `sources` of the columns to which a row of units adds a suffix."""

    def join_times(self, table: pa.Table, name: str) -> pa.Array:
        """Return the cells of the standard time column `name`, joined from its sources."""
        parts = self.sources[name]
        if notation := self.clock_notations.get(name):
            columns = [table[parts[0]], clocks.format_clock(table[parts[1]], notation)]
            table, parts = pa.table(columns, ["date", "clock"]), ("date", "clock")
        return join_time_columns(table, parts, self.styles[name])


class ColumnMapper:
    """Detects the layout of files, from the standard columns `specs` and the study's `columns`."""

    def __init__(self, specs: Mapping[str, ColumnSpec], settings: ReaderConfig) -> None:
        self.specs, self.date_format = specs, settings.date_format
        self.explicit = {to_snake_case(name): sources for name, sources in settings.columns.items()}
        skipped = {name for name, sources in self.explicit.items() if sources == [SKIP]}
        self.dropped_columns = skipped - specs.keys()
        self._candidate_cache: dict[tuple[str, ...], dict[str, list[SourceColumns]]] = {}
        for name in self.explicit.keys() - specs.keys():  # Any dissimilar name is a plain renaming.
            synonyms = [standard for standard, spec in specs.items() if name in spec.names]
            if similar := synonyms or get_close_matches(name, specs, n=1, cutoff=0.8):
                message = f"`columns`: {name!r} is not a standard column. Write {similar[0]!r}."
                raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key="columns")

    def detect_layout(self, table: pa.Table, units: Sequence[str] = ()) -> ColumnLayout:
        """Return the layout of a `table` with normalised column names, and any row of `units`."""
        if (names := tuple(table.column_names)) not in self._candidate_cache:
            self._candidate_cache[names] = self._list_candidates(names)
        candidates, renames = self._candidate_cache[names], {}
        if units:
            types = {
                parts[0][-1]: self.specs[name].type
                for name, parts in candidates.items()
                if name in self.specs and self.specs[name].type in ("time", "duration", "number")
            }
            renames = append_units(dict(zip(names, units, strict=False)), types)
            table = table.rename_columns(renames)
            candidates = {
                name: [tuple(renames.get(part, part) for part in parts) for parts in options]
                for name, options in candidates.items()
            }
        sources, styles = {name: options[0] for name, options in candidates.items()}, {}
        notations: dict[str, clocks.ClockNotation] = {}
        for name in self.specs:
            if name in candidates and self.specs[name].type == "time":
                if clock := self._find_numeric_clock(table, name, candidates[name], notations):
                    sources[name], notations[name] = clock
                    styles[name] = detect_time_style(table[clock[0][0]], "date", self.date_format)
                else:
                    sources[name], styles[name] = self._choose_time_columns(table, candidates[name])
        time_style = styles.get("time")
        is_undated = time_style in ("seconds", "clock") and not self.date_format
        if is_undated and "session" not in self.explicit:
            validation.check_unused_date_parts(table, sources["time"][-1], time_style)
        if time_style == "seconds" and not self.date_format:
            self._check_elapsed_seconds(table, candidates["time"], renames, "lon" in sources)
        if time_style == "dated" and len(parts := sources["time"]) == 2:
            sources["time"] = self._reconcile_clocks(table, parts, candidates["time"][0])
        if time_style == "dated" and len(sources["time"]) == 1 and "time" not in self.explicit:
            used = {name for parts in sources.values() for name in parts}
            validation.check_unused_clock(table, sources["time"][0], used)
        if time_style == "dated" and not self.date_format:
            validation.check_year_position(table[sources["time"][0]])
        if time_style == "clock" and "session" not in self.explicit:
            validation.check_single_day(table, sources)
        for name, style in styles.items():
            if style in ("dated", "clock"):
                self._check_unused_meridiem(table, name, sources)
        return ColumnLayout(sources, styles, notations, renames)

    def _list_date_pairs(
        self, table: pa.Table, candidates: Sequence[SourceColumns]
    ) -> list[SourceColumns]:
        """List the `candidates` that are a column of dates and one other column."""
        return [
            parts
            for parts in candidates
            if len(parts) == 2
            and not _ends_in_meridiem(table, parts)
            and detect_time_style(table[parts[0]], "date", None) in INSTANT_STYLES
        ]

    def _find_numeric_clock(
        self,
        table: pa.Table,
        name: str,
        candidates: Sequence[SourceColumns],
        notations: Mapping[str, clocks.ClockNotation],
    ) -> tuple[SourceColumns, clocks.ClockNotation] | None:
        """Return the date and clock columns of `name` if the clock has no colon, as in 0930."""
        has_colon = ":" in str(table[candidates[0][-1]][0])
        if has_colon or self.date_format not in (None, *DATE_ORDERS):
            return None
        for parts in self._list_date_pairs(table, candidates)[:1]:
            if name != "time":
                return (parts, notations["time"]) if "time" in notations else None
            notation, is_proven = clocks.detect_clock_notation(table[parts[1]], parts[1])
            is_joined = parts == candidates[0]
            if is_joined and not notation:
                notation = clocks.detect_joined_notation(table[parts[1]], parts[1])
            if notation and (is_proven or is_joined):
                return parts, notation
            if notation:
                raise validation.create_numeric_clock_error(*parts)
        return None

    def _check_elapsed_seconds(
        self,
        table: pa.Table,
        candidates: Sequence[SourceColumns],
        renames: Mapping[str, str],
        is_geographic: bool,
    ) -> None:
        """Refuse to assume seconds beside a GPS logger's dates, or under an unknown unit."""
        if detect_time_unit(time := candidates[0][-1]):
            return
        if time in renames.values():
            message = f"the row of units gives the times an unknown unit ({time}). Set "
            message += "`date_format` to seconds, milliseconds, minutes, hours or frames."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="date_format")
        for parts in self._list_date_pairs(table, candidates) if is_geographic else ():
            raise validation.create_numeric_clock_error(*parts)

    def _reconcile_clocks(
        self, table: pa.Table, parts: SourceColumns, best: SourceColumns
    ) -> SourceColumns:
        """Return the sources of the time, if the date column of `parts` may have a clock too."""
        date, clock = parts
        outcome = "join" if parts == best else clocks.compare_clocks(table[date], table[clock])
        if outcome == "conflict":
            cause = f"{date} has another time of day than {clock}. If {clock} is the right one"
            alternative = f", and if {date} is `columns: {{time: {date}}}`"
            raise validation.create_join_error(cause, "time", [date, clock], alternative)
        return parts if outcome == "join" else (date,)

    def _check_unused_meridiem(
        self, table: pa.Table, name: str, sources: Mapping[str, SourceColumns]
    ) -> None:
        """Refuse to parse a 12-hour clock without the column that holds its AM and PM."""
        parts, names = sources[name], table.column_names
        labels = {*self.dropped_columns, *sources.get("animal", ()), *sources.get("partner", ())}
        labels.update(sources[key][0] for key in self.explicit if len(sources.get(key, ())) == 1)
        index = names.index(parts[-1])
        nearest = (other for other in names[index:] + names[:index][::-1] if other not in labels)
        meridiem = next((other for other in nearest if validation.is_meridiem(table[other])), None)
        if not meridiem or meridiem in parts:
            return
        if validation.needs_meridiem(join_time_columns(table, parts), table[meridiem]):
            label = next((key for key in sources if sources[key] == (meridiem,)), meridiem)
            cause = f"{meridiem} may hold the AM or PM of {parts[-1]}. If so"
            alternative = f", and if it is only a label `columns: {{{label}: {meridiem}}}`"
            raise validation.create_join_error(cause, name, [*parts, meridiem], alternative)

    def _list_candidates(self, names: Sequence[str]) -> dict[str, list[SourceColumns]]:
        """List the possible source columns of each standard column, best first."""
        lookup = {normalise_name(name): name for name in reversed(names) if name[0] != "_"}
        for name in list(lookup.values()):
            lookup.setdefault(normalise_name(_AFFIXES.sub("", name)), name)
        candidates = {
            name: [tuple(_resolve_source(source, name, lookup) for source in sources)]
            for name, sources in self.explicit.items()
            if sources != [SKIP]
        }
        taken = {
            sources[0]
            for name, (sources,) in candidates.items()
            if len(sources) == 1 and not (name == "session" and has_word(sources[0], ANIMAL_WORDS))
        }
        for name, spec in self.specs.items():
            if name not in self.explicit:
                available = {key: column for key, column in lookup.items() if column not in taken}
                synonyms = [synonym for synonym in spec.names if synonym not in self.specs]
                if matches := _match_names([name, *synonyms, *spec.dates], available):
                    candidates[name] = [(match,) for match in matches]
                    taken.add(matches[0])
            if spec.type == "time" and name in candidates and len(best := candidates[name][0]) == 1:
                dates = _match_names(spec.dates or TIME.dates, lookup)
                candidates[name][1:1] = [(date, *best) for date in dates if (date,) != best]
            if spec.required and name not in candidates:
                raise create_missing_column_error(name, names)
        return candidates

    def _choose_time_columns(
        self, table: pa.Table, candidates: Sequence[SourceColumns]
    ) -> tuple[SourceColumns, str | None]:
        """Return the first candidate and its style, unless it lacks a date that another has."""

        def detect_style(parts: SourceColumns) -> str | None:
            parts = parts[:-1] if _ends_in_meridiem(table, parts) else parts
            if len(parts) > 1 and parts[1] in DAY_OF_YEAR_NAMES:
                return "dated"
            column = table[parts[0]] if len(parts) != 3 else join_time_columns(table[:25], parts)
            if len(parts) > 3 or (len(parts) == 2 and validation.is_day_number(column)):
                return "dated" if len(parts) > 3 else None
            return detect_time_style(column, parts[0], self.date_format)

        first_style = detect_style(candidates[0])
        for parts in candidates[1:]:
            is_dated_pair = (first_style, len(parts)) == ("dated", 2)
            if is_dated_pair and clocks.has_placeholder_date(table[parts[1]], table[parts[0]]):
                style = detect_style(parts)
                return (parts, style) if style in INSTANT_STYLES else (candidates[0], first_style)
            is_fraction = (first_style, len(parts)) == ("seconds", 2) and all(
                str(cell).startswith(("0.", "0,")) or cell == "0"
                for cell in table[parts[1]][:25].to_pylist()
            )
            if first_style in ("clock", None) or is_fraction:
                style = detect_style(parts) if first_style or len(parts) == 1 else None
                if style == "excel" or (style in INSTANT_STYLES and not is_fraction):
                    return parts, style
        return candidates[0], first_style


def _ends_in_meridiem(table: pa.Table, sources: Sequence[str]) -> bool:
    return len(sources) > 1 and validation.is_meridiem(table[sources[-1]])


def _match_names(names: Sequence[str], lookup: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(lookup[key] for key in map(normalise_name, names) if key in lookup))


def _resolve_source(source: str, name: str, lookup: Mapping[str, str]) -> str:
    if (key := normalise_name(to_snake_case(source))) not in lookup:
        raise create_unknown_column_error(
            "columns", source, sorted(lookup.values()), f" for {name}"
        )
    return lookup[key]


def create_unknown_column_error(
    key: str, name: str, columns: Collection[str], purpose: str = ""
) -> EthomineError:
    """Return the error for a study `key` that refers to a `name` which is not among `columns`."""
    message = f"`{key}` names the column {name!r}{purpose}, and there is no such column. "
    message += suggest_closest_name(name, columns)
    return EthomineError(message, ErrorCode.UNKNOWN_NAME, key=key)


def create_missing_column_error(name: str, columns: Collection[str]) -> EthomineError:
    """Return the error for a file whose `columns` lack the standard column `name`."""
    if sum(column[0].isdigit() for column in columns) * 2 >= len(columns):
        message = f"there seems to be no header. Name the columns with `header: [{name}, ...]`."
        return EthomineError(message, ErrorCode.INVALID_STUDY, key="header")
    message = f"no column is recognised as {name}. Name it with `columns: {{{name}: ...}}`. "
    message += f"The columns are {format_name_list(columns, 30)}."
    return EthomineError(message, ErrorCode.INVALID_STUDY, key="columns")


def locate_problems(error: EthomineError, file: str) -> list[Problem]:
    """Return the problems of `error`, with `file` set on those that have no location."""
    return [replace(problem, file=problem.file or file) for problem in error.problems]


def join_columns(
    table: pa.Table, sources: Sequence[str], separator: str = ID_SEPARATOR
) -> pa.Array:
    """Return one column unchanged, or several joined as text. An empty part gives null."""
    if len(sources) == 1:
        return decode_column(table[sources[0]])
    return pc.binary_join_element_wise(
        *(values.to_text(table[name]) for name in sources), separator
    )


def join_time_columns(
    table: pa.Table, sources: Sequence[str], style: str | None = None
) -> pa.Array:
    """Join a date and a clock, or a year, month, day, hour, minute and second; and any AM or PM."""
    concatenate = pc.binary_join_element_wise
    if len(sources) == 1:
        return join_columns(table, sources)
    if _ends_in_meridiem(table, sources):
        time = values.to_text(join_time_columns(table, sources[:-1]))
        return concatenate(time, values.to_text(table[sources[-1]]), " ")
    if style == "excel":
        day, fraction = (values.parse_numbers(table[name], ",")[0] for name in sources[:2])
        seconds = TimeParser().parse_column(table[sources[1]], "clock").column
        return pc.add(pc.floor(day), pc.coalesce(fraction, pc.divide(seconds, 86400.0)))
    if len(sources) > 1 and sources[1] in DAY_OF_YEAR_NAMES:
        date, clock_parts = _format_ordinal_date(table, *sources[:2]), sources[2:]
        return concatenate(date, _format_clock(table, clock_parts), " ") if clock_parts else date
    if len(sources) > 2 and str(table[sources[0]][0]).strip().isdigit():
        date = join_columns(table, sources[:3], "-")
        return concatenate(date, _format_clock(table, sources[3:]), " ") if sources[3:] else date
    date = _remove_pattern(table[sources[0]], clocks.TIME_OF_DAY)
    if sources[1] in validation.CLOCK_PART_NAMES[0] and ":" not in str(table[sources[1]][0]):
        return concatenate(date, _format_clock(table, sources[1:]), " ")
    clock = values.to_text(join_columns(table, sources[1:], " "))
    if pc.match_substring_regex(clock[:25], clocks.LEADING_DATE).true_count:
        clock = _remove_pattern(clock, clocks.LEADING_DATE)
    is_digits = pc.ascii_is_decimal(clock)
    if is_digits.true_count and pc.max(pc.binary_length(clock)).as_py() in (5, 6):
        clock = pc.if_else(is_digits, pc.ascii_lpad(clock, 6, "0"), clock)  # 70000 is 07:00:00.
    return concatenate(date, clock, " ")


def _remove_pattern(column: ArrowColumn, pattern: str) -> pa.Array:
    def remove_matches(cells: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(values.to_text(cells), pattern, "")

    return decode_column(values.map_values(column, remove_matches))


def _format_ordinal_date(table: pa.Table, year: str, day: str) -> pa.Array:
    """Format the columns `year` and `day`, which counts from 1 January, as an ISO date."""
    text = join_columns(table, [year, day], "-")
    dates = pd.to_datetime(text.to_pandas(), format="%Y-%j", errors="coerce")
    return pc.coalesce(pa.array(dates).cast(pa.date32()).cast(pa.string()), text)


def _format_clock(table: pa.Table, sources: Sequence[str]) -> pa.Array:
    """Format an hour, and any minute and second, as a clock time."""
    parts = [values.to_text(table[name]) for name in sources]
    if len(parts) == 1 and (notation := clocks.detect_joined_notation(parts[0], sources[0])):
        return clocks.format_clock(parts[0], notation)
    if len(parts) == 1 and pc.count_substring(parts[0][:25], ":").to_pylist().count(2):
        return parts[0]
    return pc.binary_join_element_wise(*parts, *["00"] * (len(parts) == 1), ":")
