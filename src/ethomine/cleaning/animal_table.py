"""Read the animal table (tags, deployment dates and attributes), and match data rows to it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ethomine.cleaning.columns import detection, spellings, values
from ethomine.cleaning.columns.detection import ColumnLayout, to_snake_case
from ethomine.cleaning.columns.words import split_words
from ethomine.cleaning.kinds.base import ANIMAL, TAG, ColumnSpec
from ethomine.cleaning.rows import FILE, RowSet, decode_column, rank_groups, to_floats
from ethomine.cleaning.selection import recode_column, record_matches
from ethomine.cleaning.statistics import CleaningStatistics
from ethomine.cleaning.timestamps.parsing import (
    INSTANT_STYLES,
    TimeParser,
    create_date_order_error,
    describe_restored_dates,
)
from ethomine.config.dataset import DATE_ORDERS, Dataset
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.datasets.sources import SourceFile
from ethomine.readers.registry import find_tables
from ethomine.readers.source import InputSource
from ethomine.readers.tabular.cells import REPEATED_HEADER
from ethomine.readers.tracking import movebank

ENTRY = "_entry"
"""For each data row, the index of its row in the animal table."""
OUTSIDE_DEPLOYMENT = "outside the deployment dates in the animal table"
UNLISTED = "not in the animal table"


def _define_date_column(prefixes: str) -> ColumnSpec:
    words = prefixes.split()
    times = [f"{word}_{suffix}" for word in words for suffix in ("timestamp", "date_time", "time")]
    return ColumnSpec("time", times, dates=[*(f"{word}_date" for word in words), *words])


_STANDARD_COLUMNS = {
    "animal": ANIMAL.add_names(after="id name track_id"),
    "tag": TAG,
    "trip": ColumnSpec("id", ["trip_id"]),
    "file": ColumnSpec("id", ["file_name"]),
    "deploy_on": _define_date_column("deploy_on deployment deploy deployed deployment_start"),
    "deploy_off": _define_date_column("deploy_off retrieval retrieved recovery deployment_end"),
}
_LOOKUP_COLUMNS = ("animal", "tag", "trip", "file")
_DATE_COLUMNS = ("deploy_on", "deploy_off")
_LIST_SEPARATOR = re.compile(r"\s*[,;|\n]\s*")
_ANY_SEPARATOR = re.compile(r"[\s,;|/&+()\[\]'\"]+")
_TAG_WORDS = {"tag", "tags", "pit", "rfid", "transponder", "chip", "transmitter", "collar"}
_TAG_QUALIFIERS = {"id", "ids", "code", "codes", "no", "number", "old", "new", "first", "second"}
_TAG_QUALIFIERS |= {"previous", "replacement", "left", "right", "a", "b", "s"}


def _is_tag_column(name: str) -> bool:
    """Return whether `name` is that of a column of tags, such as ``tag_2`` or ``old_pit``."""
    words = {word for word in split_words(name) if not word.isdigit()} - _TAG_QUALIFIERS
    return bool(words) and words <= _TAG_WORDS


def _to_natural_key(name: str) -> list[object]:
    """Return a sort key that orders 2 before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


class AnimalLookup:
    """The animal table of `dataset`, read from `files`. `data_names` are its data files' names.

    `table` has a typed row for each animal or deployment. `remarks` say how it was read.
    """

    def __init__(self, dataset: Dataset, files: Sequence[SourceFile], data_names: Sequence[str]):
        assert dataset.animals is not None
        self.dataset, self.settings, self.name = dataset, dataset.animals, files[0].name
        self.remarks: list[str] = []
        self._data_stems = {Path(name).stem for name in data_names}
        self.statistics = CleaningStatistics()
        self._locations: list[tuple[str, int]] = []
        self.scope_columns = ["session", "trip", *map(to_snake_case, dataset.ids_within)]
        if not (parts := [part for file in files for part in self._read_file(file)]):
            message = "the animal table has no rows."
            raise EthomineError(message, ErrorCode.INSUFFICIENT_DATA, key="animals", file=self.name)
        self.table = self._convert_columns(pa.concat_tables(parts, promote_options="permissive"))
        keys = [*_LOOKUP_COLUMNS, *self.scope_columns]
        self._ids = {
            key: self.table[key].to_pylist() for key in keys if key in self.table.column_names
        }
        self._entries: dict[str, dict[str, list[int]]] = {
            key: defaultdict(list) for key in _LOOKUP_COLUMNS
        }
        for key, entries in self._entries.items():
            for entry, text in enumerate(self._ids.get(key, ())):
                if text is not None:
                    for name in {text, Path(text).stem} if key == "file" else (text,):
                        entries[name].append(entry)
        self._listed_ids = set(self._entries["animal"] or self._entries["tag"])
        self._index_further_tags()
        self._starts = self._get_seconds("deploy_on", -np.inf)
        self._ends = self._get_seconds("deploy_off", np.inf)
        self._file_entries = {n: i for i, n in enumerate(sorted(data_names, key=_to_natural_key))}
        if self.settings.in_file_order and len(data_names) != len(self.table):
            message = (
                f"{self.name} has {len(self.table):,} rows for {len(data_names):,} data files, so "
                "`in_file_order` cannot pair them. If it has no header, set its `header`."
            )
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="animals")

    @property
    def ids(self) -> set[str]:
        """The animals that the table lists, or its tags if it names no animals."""
        return self._listed_ids

    def _index_further_tags(self) -> None:
        """Index the tags of a cell that lists several, and those in further columns of tags.

        Blanks and slashes also occur inside one tag, so the parts that they separate are indexed
        only if no other row has them.
        """
        listed, fragments = defaultdict(list), defaultdict(list)
        for name in filter(_is_tag_column, self.table.column_names):
            for entry, cell in enumerate(self.table[name].to_pylist()):
                if cell and cell.lower() not in values.MISSING_VALUES:
                    for tag in filter(None, _LIST_SEPARATOR.split(cell)):
                        listed[tag].append(entry)
                    for tag in set(filter(None, _ANY_SEPARATOR.split(cell))):
                        fragments[tag].append(entry)
        unique = {tag: entries for tag, entries in fragments.items() if len(entries) == 1}
        for tag, entries in (unique | listed).items():
            self._entries["tag"][tag] = list(dict.fromkeys(self._entries["tag"][tag] + entries))

    def lists_file(self, stems: Sequence[str]) -> bool:
        """Return whether the table has a row for any of the data files named `stems`."""
        return any(stem in self._entries[key] for stem in stems for key in ("file", "animal"))

    def _create_error(self, entry: int, message: str) -> EthomineError:
        file, line = self._locations[entry]
        return EthomineError(message, ErrorCode.INVALID_INPUT, key="animals", file=file, line=line)

    def _read_file(self, file: SourceFile) -> Iterator[pa.Table]:
        specs = dict(_STANDARD_COLUMNS)
        for name in ("animal", "tag"):  # The table probably names these as the data does.
            data_sources = self.dataset.columns.get(name, [])
            specs[name] = replace(specs[name], names=(*data_sources[:1], *specs[name].names))
        mapper = detection.ColumnMapper(specs, self.settings)
        header_names = detection.collect_header_names(specs, self.settings)
        header_names |= {"sex", "age", "colony", "group"}
        for source, reader in find_tables(
            InputSource(file.path, file.name, self.settings, header_names)
        ):
            for batch in reader.read_batches(source):
                for line, reason in batch.rejected.items():
                    if reason != REPEATED_HEADER:
                        raise source.create_error(f"this row {reason}.", line)
                if not len(batch.table):
                    continue
                self._decimal = batch.decimal
                self._locations += [(source.name, line) for line in batch.lines.tolist()]
                names = detection.normalise_names(tuple(batch.table.column_names))
                table = batch.table.rename_columns(names)
                try:
                    yield self._standardise_columns(table, mapper.detect_layout(table))
                except EthomineError as error:
                    problems = detection.locate_problems(error, source.name)
                    raise EthomineError.from_problems(problems) from None

    def _standardise_columns(self, table: pa.Table, layout: ColumnLayout) -> pa.Table:
        sources, columns = dict(layout.sources), {}
        for name in table.column_names:  # A column of any name may list the data files.
            paths = [Path(text or "") for text in values.to_text(table[name]).to_pylist()]
            if any(path.suffix and path.stem in self._data_stems for path in paths):
                sources.setdefault("file", (name,))
        if not self.settings.in_file_order and sources.keys().isdisjoint(_LOOKUP_COLUMNS):
            sources["animal"] = (table.column_names[0],)
        for name, parts in sources.items():
            if name not in _DATE_COLUMNS:
                columns[name] = values.to_text(detection.join_columns(table, parts))
            elif layout.styles[name] in INSTANT_STYLES:
                columns[name] = self._parse_dates(table, name, layout)
        used = {part for name in columns for part in sources[name]}
        others = [name for name in table.column_names if name not in used and name not in sources]
        return pa.table(columns | {name: values.to_text(table[name]) for name in others})

    def _parse_dates(self, table: pa.Table, name: str, layout: ColumnLayout) -> pa.Array:
        order = self.dataset.date_format if self.dataset.date_format in DATE_ORDERS else None
        timezone = "UTC" if movebank.is_in_utc(table.column_names) else self.dataset.timezone
        parser, texts = TimeParser(self.settings.date_format or order, timezone), {}
        for column in _DATE_COLUMNS:  # Either column can show whether days come first.
            if style := layout.styles.get(column):
                parts = layout.sources[column]
                text = values.to_text(layout.join_times(table, column))
                texts[column] = pc.coalesce(text, values.to_text(table[parts[0]]))
                parser.parse_column(texts[column], style)
        text, style = texts[name], layout.styles[name] or "dated"
        if votes := parser.votes.get(0):
            if votes["either"] and votes["day"] == votes["month"]:
                raise create_date_order_error(text.drop_null()[0].as_py(), key="animals")
            parser.day_first = {0: votes["day"] >= votes["month"]}
            if votes["half_converted"]:
                parser.half_converted = [0]
                self.remarks += describe_restored_dates([self._locations[-1][0]])
        if name == "deploy_off" and style == "dated":  # A date alone includes its whole day.
            text = pc.replace_substring_regex(text, r"^([^:]{5,}\d)$", r"\1 23:59:59.999999")
        times = parser.parse_column(text, style)
        for row in np.flatnonzero(times.is_invalid).tolist():
            message = f"{texts[name][row].as_py()!r} is not a date."
            raise self._create_error(len(self._locations) - len(table) + row, message)
        return times.column

    def _convert_columns(self, table: pa.Table) -> pa.Table:
        study_names = {to_snake_case(name): name for name in self.dataset.recode}
        columns = {name: decode_column(table[name]) for name in table.column_names}
        for name in [name for name in columns if name not in _DATE_COLUMNS]:
            is_id = name in (*_LOOKUP_COLUMNS, *self.scope_columns) or spellings.is_id_name(name)
            is_id |= _is_tag_column(name)
            if study_name := study_names.get(name):
                mapping, entry = self.dataset.recode[study_name], ("recode", study_name)
                record_matches(self.statistics, entry, columns[name], mapping, is_id=is_id)
                columns[name] = recode_column(columns[name], mapping, is_id=is_id)
            if not is_id:
                columns[name] = self._convert_attribute(name, columns[name])
        return pa.table(columns)

    def _convert_attribute(self, name: str, text: pa.Array) -> pa.Array:
        try:
            column = values.infer_column_type(text, self._decimal)
        except values.AmbiguousDecimalError as error:
            raise self._create_error(error.row, str(error)) from None
        if values.is_numeric(column):
            return column.cast(pa.int64()) if values.are_integers(column) else column
        replacements = spellings.choose_respellings(name, spellings.count_spellings(column) or {})
        self.remarks += spellings.describe_respellings(name, replacements)
        return spellings.apply_respellings(column, replacements)

    def _get_seconds(self, name: str, default: float) -> NDArray[np.float64]:
        if name not in self.table.column_names:
            return np.full(len(self.table), default)
        return np.nan_to_num(to_floats(self.table[name]), nan=default)

    def match_rows(self, rows: RowSet, *, has_animal_column: bool, keep_unlisted: bool) -> None:
        """Give each of `rows` its `ENTRY` and the table's id for its animal, or reject it.

        Without `has_animal_column`, the values of `animal` may be tags, trips or file names.
        """
        if self.settings.in_file_order:
            files, groups = np.unique(rows[FILE].to_numpy(), return_inverse=True)
            candidates = [[self._find_file_entry(rows.file_names[file])] for file in files]
        else:
            keys = [key for key in dict.fromkeys(["animal", "tag", *self._ids]) if key in rows]
            groups, distinct = rank_groups(rows.table, keys)
            candidates = [
                self._find_entries(ids, has_animal_column) for ids in distinct.to_pylist()
            ]
        times = rows.get_floats("time") if rows.is_dated else None
        entries = np.full(len(rows), -1, np.int32)
        for rank in range(max(map(len, candidates), default=0)):
            entry = np.array([ids[rank] if rank < len(ids) else -1 for ids in candidates])[groups]
            is_match = entries < 0
            if times is not None:
                is_match &= ~((times < self._starts[entry]) | (times > self._ends[entry]))
            entries[is_match] = entry[is_match]
        is_listed = np.array(list(map(bool, candidates)), bool)[groups]
        rows[ENTRY] = pa.array(entries, mask=entries < 0)
        if "animal" in self._ids:
            rows["animal"] = pc.coalesce(self.table["animal"].take(rows[ENTRY]), rows["animal"])
        elif "tag" in self._ids and not has_animal_column and "tag" in rows:
            # A row with several tags is one animal, which is named after the cell.
            rows["animal"] = pc.coalesce(self.table["tag"].take(rows[ENTRY]), rows["animal"])
        rows.statistics.counts.update(listed=int(is_listed.sum()), unlisted=int((~is_listed).sum()))
        rows.reject(is_listed & (entries < 0), OUTSIDE_DEPLOYMENT)
        if not keep_unlisted:
            rows.reject(rows[ENTRY].is_null(), UNLISTED)

    def _find_file_entry(self, name: str) -> int:
        if name not in self._file_entries:
            message = "`in_file_order` cannot pair rows with the members of an archive."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="animals")
        return self._file_entries[name]

    def _find_entries(self, ids: dict[str, str | None], has_animal_column: bool) -> list[int]:
        """List the entries that could describe `ids`, the latest deployment first."""
        animal, tag = ids.get("animal") or "", ids.get("tag") or ""
        tag_entries = self._entries["tag"].get(tag or animal, [])
        if has_animal_column and animal and self._entries["animal"]:
            entries = self._entries["animal"].get(animal, [])
            entries = [entry for entry in entries if tag and entry in tag_entries] or entries
        else:
            matches = (self._entries[key].get(animal) for key in ("trip", "file", "animal"))
            entries = tag_entries or next(filter(None, matches), [])
        if len(entries) == 1 and entries == self._entries["file"].get(animal):
            return entries
        for key in set(self.scope_columns).intersection(ids, self._ids):
            entries = [entry for entry in entries if self._ids[key][entry] in (ids[key], None)]
        if len(entries) > 1:
            self._check_conflicts(entries, animal or tag)
        return sorted(entries, key=lambda entry: -self._starts[entry])

    def _check_conflicts(self, entries: list[int], animal: str) -> None:
        """Refuse `entries` of one animal that differ but have the same deployment date."""
        first_by_start: dict[float, tuple[int, dict[str, Any]]] = {}
        for entry, row in zip(entries, self.table.take(entries).to_pylist(), strict=True):
            first_entry, first_row = first_by_start.setdefault(self._starts[entry], (entry, row))
            if differing := [
                key for key in row if not _is_tag_column(key) and row[key] != first_row[key]
            ]:
                file, line = self._locations[entry]
                raise self._create_error(
                    first_entry,
                    f"this row and {file}, line {line:,} both describe {animal!r}, and differ in "
                    f"{differing[0]}. Keep one, give each a deploy_on date, or set `ids_within`.",
                )
