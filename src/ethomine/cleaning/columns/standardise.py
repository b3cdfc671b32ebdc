"""Convert a batch of raw rows to the standard columns, and reject rows that are invalid alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.animal_table import ENTRY
from ethomine.cleaning.annotation.durations import infer_duration_unit
from ethomine.cleaning.columns import detection, spellings, values
from ethomine.cleaning.columns.words import HOUSING_WORDS, SITE_WORDS, has_word
from ethomine.cleaning.inputs import CleaningInputs, ParsingHints
from ethomine.cleaning.rows import FILE, RowSet, combine_chunks, decode_column, to_floats
from ethomine.cleaning.selection import evaluate_condition, recode_column, record_matches
from ethomine.cleaning.statistics import InvalidCell
from ethomine.cleaning.timestamps import midnight, parsing
from ethomine.cleaning.timestamps.validation import check_twelve_hour_clock
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.intervals.coverage import TimeSpan
from ethomine.readers.source import normalise_name
from ethomine.readers.tracking import movebank

FOLD_OFFSET = "_fold_offset"
"""For a local time that a clock change repeats, the microseconds to its second occurrence."""
_ROUNDED_ID = r"^\d([.,]\d{1,5})?E\+\d\d$"


class CombinedBatch(NamedTuple):
    """Rows with one layout, from one or more files, with the columns `FILE` and `LINE`."""

    table: pa.Table
    layout: detection.ColumnLayout
    decimal: str | None
    file_names: list[str]
    file_stems: list[str]


class BatchStandardiser:
    """Standardises one `CombinedBatch`."""

    def __init__(self, inputs: CleaningInputs, hints: ParsingHints, batch: CombinedBatch) -> None:
        self.inputs, self.hints, self.batch = inputs, hints, batch
        self.dataset, self.specs = inputs.dataset, inputs.standard_columns
        self.rows = RowSet(batch.table, batch.file_names)
        self.renamed: dict[str, str] = {}
        orders = enumerate(map(hints.day_first.get, batch.file_names))
        self.parser = parsing.TimeParser(
            self.dataset.date_format,
            frame_rate=self.dataset.rate,
            decimal=batch.decimal,
            day_first={index: order for index, order in orders if order is not None},
            half_converted=[
                index for index, name in enumerate(batch.file_names) if name in hints.half_converted
            ],
        )

    def standardise_rows(self) -> RowSet:
        """Return the batch with standard names and types, after `recode` and `where`."""
        rows, kind = self.rows, self.inputs.kind
        if (is_hidden := movebank.find_hidden_fixes(rows.table)) is not None:
            rows.reject(is_hidden, movebank.NOT_VISIBLE)
        is_utc = movebank.is_in_utc(rows.table.column_names)
        self._rename_columns()
        kind.split_ids(rows, self.dataset)
        self._apply_recode(categories=False)
        for name, spec in self.specs.items():
            if name in rows and spec.type in ("id", "category"):
                rows[name] = values.to_text(rows[name])
        self._apply_where("raw")
        for name, spec in self.specs.items():
            if name in rows and spec.type == "time":
                self._parse_times(name, is_utc)
        self._assign_ids()
        if self.batch.layout.styles.get("time") == "clock":
            across_animals = kind.partition_unit == "session"
            if self.hints.day_starts:
                midnight.shift_mornings(rows, self.hints.day_starts, across_animals=across_animals)
            else:
                midnight.record_day_starts(rows, across_animals=across_animals)
        elif self.batch.layout.styles.get("time") == "dated":
            check_twelve_hour_clock(rows, self.parser.timezone)
        self._apply_where("joined")
        for name, spec in self.specs.items():
            if name in rows and spec.type in ("number", "duration"):
                self._parse_numbers(name)
            if spec.required and name in rows:
                rows.reject(rows.table[name].is_null(), f"no {name}")
        kind.clean_rows(rows, self.inputs.context)
        self._apply_recode(categories=True)
        self._apply_where("split")
        self._qualify_ids()
        self._convert_extra_columns()
        return rows

    def _rename_columns(self) -> None:
        table, layout, columns = self.rows.table, self.batch.layout, {}
        for name, sources in layout.sources.items():
            if name in layout.styles:
                columns[name] = layout.join_times(table, name)
            else:
                columns[name] = detection.join_columns(table, sources)
            # A session or trip may be named after a variable of the study, such as a cohort.
            is_site = name == "board" and has_word(sources[0], SITE_WORDS | HOUSING_WORDS)
            keeps_source = name in ("session", "trip") and not sources[0].startswith(name)
            keeps_source |= name in self.inputs.inferred_columns or (
                is_site and name in self.dataset.columns
            )
            if name in layout.styles or (len(sources) == 1 and not keeps_source):
                self.renamed |= dict.fromkeys(sources, name)
        for name in table.column_names:
            if name not in self.renamed and name not in self.inputs.mapper.dropped_columns:
                unique_name = detection.make_unique_name(name, {*columns, *self.specs, "time"})
                columns[unique_name] = combine_chunks(table[name])
        self.rows.table = pa.table(columns)
        self.renamed |= {old: self.renamed.get(new, new) for old, new in layout.renames.items()}

    def _resolve_column(self, study_name: str) -> str | None:
        """Return the column that the study calls `study_name`, by its source or standard name."""
        names = self.renamed | {name: name for name in self.rows.public_columns}
        lookup = {normalise_name(old): new for old, new in names.items()}
        return lookup.get(normalise_name(detection.to_snake_case(study_name)))

    def _classify_column(self, name: str) -> str | None:
        if name in self.specs:
            return self.specs[name].type
        scope_columns = map(self._resolve_column, self.dataset.ids_within)
        return "id" if spellings.is_id_name(name) or name in scope_columns else None

    def _apply_recode(self, *, categories: bool) -> None:
        """Recode the category columns, whose cells the kind splits first, or else the others."""
        for study_name, mapping in self.dataset.recode.items():
            name = self._resolve_column(study_name)
            if name and (self._classify_column(name) == "category") == categories:
                is_id = self._classify_column(name) == "id"
                entry = "recode", study_name
                record_matches(self.rows.statistics, entry, self.rows[name], mapping, is_id=is_id)
                self.rows[name] = recode_column(self.rows[name], mapping, is_id=is_id)
                self.rows.statistics.recoded_columns.add(study_name)

    def _apply_where(self, step: Literal["raw", "joined", "split"]) -> None:
        """Apply the conditions of `where` whose columns become final at this `step`."""
        rows, dataset, lookup = self.rows, self.dataset, self.inputs.animals
        attributes = lookup.table.column_names if lookup else []
        for study_name, condition in dataset.where.items():
            name = self._resolve_column(study_name) or ""
            column_type = self._classify_column(name)
            is_joined = name in ("animal", "") or column_type == "time"
            if step != ("split" if column_type == "category" else "joined" if is_joined else "raw"):
                continue
            if name:
                column = rows[name]
            elif lookup and (name := detection.to_snake_case(study_name)) in attributes:
                column = decode_column(lookup.table[name].take(rows[ENTRY]))
            else:
                columns = rows.public_columns + attributes
                raise detection.create_unknown_column_error("where", study_name, columns)
            is_id, decimal = self._classify_column(name) == "id", self.batch.decimal
            entry = "where", study_name
            record_matches(rows.statistics, entry, column, condition.values, is_id=is_id)
            with self._locate_decimal_errors():
                is_kept = evaluate_condition(column, name, condition, dataset, decimal, is_id)
            if step == "joined" and column_type != "time" and name != "session":
                self._record_excluded_spans(name, pc.invert(is_kept))
            reason = f"left out by `where` on {study_name}"
            self.inputs.kind.exclude_rows(rows, name, pc.invert(is_kept), reason, dataset)

    def _record_excluded_spans(self, name: str, is_excluded: pa.Array) -> None:
        """Note when a log recorded the animals that are left out, unless they lived elsewhere."""
        is_log = self.dataset.kind in ("detections", "contacts") and "time" in self.rows
        if is_log and not has_word(name, SITE_WORDS | HOUSING_WORDS):
            excluded = self.rows.table.filter(is_excluded)
            times = pd.Series(to_floats(excluded["time"]))
            sessions = values.to_text(excluded["session"]).fill_null("").to_pandas()
            days = times.groupby([sessions, times // 86_400]).agg(["min", "max"])
            self.rows.statistics.excluded_spans += [
                TimeSpan(session=session, start=start, end=end)
                for (session, _), start, end in days.itertuples()
            ]

    def _reject_invalid(
        self, mask: np.ndarray, reason: str, cells: pa.Array, fix: str = ""
    ) -> None:
        """Reject unparsable `cells`, and count them by file. The default `fix` is for times."""
        rows, indices = self.rows, np.flatnonzero(mask)
        _, firsts, counts = np.unique(rows[FILE].to_numpy()[indices], True, return_counts=True)
        for row, count in zip(indices[firsts], counts.tolist(), strict=True):
            (file, line), cell = rows.locate_row(row), str(cells[row])[:60]
            failure = InvalidCell(file, line, f"{reason} ({cell!r})", fix or _suggest_format(cell))
            rows.statistics.first_failures.setdefault(file, failure)
            rows.statistics.failure_counts[file] += count
        rows.reject(mask, reason)

    def _parse_times(self, name: str, is_utc: bool) -> None:
        rows, layout, statistics = self.rows, self.batch.layout, self.rows.statistics
        cells, files = rows[name], rows[FILE].to_numpy()
        style = layout.styles[name] or layout.styles.get("time") or "dated"
        if name != "time" and (style in parsing.INSTANT_STYLES) != rows.is_dated:
            sources = (self.batch.table[layout.sources[key][-1]] for key in layout.styles)
            examples = (repr(str(cell)) for source in sources for cell in source.drop_null()[:1])
            message = f"time and {name} are not written alike, as in {format_name_list(examples)}. "
            message += "Both must be dates, or both plain numbers or clocks."
            raise EthomineError(message, ErrorCode.INVALID_INPUT)
        is_utc &= "local" not in layout.sources[name][0]  # Movebank's study-local-timestamp.
        is_utc = is_utc or any(map(parsing.is_utc_name, layout.sources[name]))
        self.parser.timezone = "UTC" if is_utc else self.dataset.timezone
        with self._locate_decimal_errors():
            times = self.parser.parse_column(cells, style, files)
        for index, votes in self.parser.votes.items():
            statistics.date_order_votes[file := rows.file_names[index]] = votes
            if file not in statistics.date_examples and (files == index).any():
                statistics.date_examples[file] = str(cells[np.argmax(files == index)])
        rows[name] = times.column
        if name == "time" and times.fold_offsets is not None:
            rows[FOLD_OFFSET] = pa.array(times.fold_offsets, mask=times.fold_offsets == 0)
        self._reject_invalid(times.is_invalid, parsing.INVALID_TIME.replace("time", name), cells)
        if times.is_nonexistent is not None:
            rows.reject(times.is_nonexistent[~times.is_invalid], parsing.NONEXISTENT_TIME)

    def _parse_numbers(self, name: str) -> None:
        cells, is_duration = self.rows[name], self.specs[name].type == "duration"
        if is_typed := is_duration and pa.types.is_duration(cells.type):
            cells = self.parser.parse_column(cells, "seconds").column
        with self._locate_decimal_errors():
            numbers, is_invalid = values.parse_numbers(cells, self.batch.decimal)
        if is_duration:
            unit = "seconds" if is_typed else self._choose_duration_unit(name, to_floats(numbers))
            numbers = pa.array(self.parser.to_seconds(to_floats(numbers), unit), from_pandas=True)
        if is_duration and is_invalid is not None:
            numbers = pc.coalesce(numbers, parsing.TimeParser().parse_column(cells, "clock").column)
            is_invalid = pc.and_(is_invalid, numbers.is_null())
        self.rows[name] = numbers
        if is_invalid is not None:
            fix = "Name the right column with `columns`, or `recode` the values that mean none."
            self._reject_invalid(np.asarray(is_invalid), f"{name} is not a number", cells, fix)

    def _choose_duration_unit(self, name: str, durations: np.ndarray) -> str:
        layout = self.batch.layout
        stated = parsing.detect_time_unit(layout.sources[name][0]) or self.dataset.duration_unit
        style = layout.styles.get("time")
        return stated or infer_duration_unit(self.rows, durations, style, self.parser)

    @contextmanager
    def _locate_decimal_errors(self) -> Iterator[None]:
        """Add the file and line to an `AmbiguousDecimalError`."""
        try:
            yield
        except values.AmbiguousDecimalError as error:
            code = error.problems[0].code
            raise self.rows.create_error(error.row, str(error), code, key="decimal") from None

    def _assign_ids(self) -> None:
        """Set the columns `session` and `animal`."""
        rows, kind, lookup = self.rows, self.inputs.kind, self.inputs.animals
        has_animal, has_tag, is_listed = "animal" in rows, "tag" in rows, False
        if not has_animal and has_tag:
            rows["animal"] = rows["tag"]
        elif not has_animal and (
            kind.default_animal == "file" or (lookup and lookup.lists_file(self.batch.file_stems))
        ):
            key = next((name for name in ("trip", "sequence") if name in rows), None)
            stems = pa.array(self.batch.file_stems)
            rows["animal"] = rows[key] if key else values.to_text(stems).take(rows[FILE])
        elif not has_animal:
            rows["animal"] = pa.repeat("", len(rows))
        if lookup:
            lookup.match_rows(rows, has_animal_column=has_animal, keep_unlisted=kind.keeps_unlisted)
            is_listed = bool(rows.statistics.counts["listed"] and lookup.ids)
        if not has_animal and has_tag and not (lookup and "animal" in lookup.table.column_names):
            rows.drop_columns("tag")
            tag_sources = [old for old, new in self.renamed.items() if new == "tag"]
            self.renamed |= dict.fromkeys([*tag_sources, "tag"], "animal")
        rows.statistics.has_animal_ids.add(has_animal or has_tag or is_listed)
        self._check_rounded_ids()
        if kind.default_animal != "group":
            rows.reject(rows.table["animal"].is_null(), "no animal id")
        if self.hints.trip_is_session and "trip" in rows:
            rows["session"] = rows["trip"]
        for name in ("animal", "session"):
            rows[name] = rows[name].fill_null("") if name in rows else pa.repeat("", len(rows))

    def _check_rounded_ids(self) -> None:
        """Refuse ids that a spreadsheet has rounded, since several tags may have become one."""
        ids = self.rows["animal"].unique()
        for rounded in ids.filter(pc.match_substring_regex(ids, _ROUNDED_ID)).to_pylist():
            message = f"a spreadsheet has rounded the id to {rounded!r}, so animals may be merged. "
            message += "Use the original file, or `recode` the id."
            row = pc.index(self.rows["animal"], rounded).as_py()
            raise self.rows.create_error(row, message, ErrorCode.INVALID_INPUT)

    def _qualify_ids(self) -> None:
        """Make ids unique by prefixing the values of the `ids_within` columns."""
        rows, prefixes = self.rows, []
        for scope in self.dataset.ids_within:
            if (name := self._resolve_column(scope)) is None:
                raise detection.create_unknown_column_error(
                    "ids_within", scope, rows.public_columns
                )
            prefixes.append(values.to_text(rows[name]).fill_null(""))
        for name in ("animal", "partner"):
            if prefixes and name in rows:
                ids = pc.binary_join_element_wise(*prefixes, rows[name], detection.ID_SEPARATOR)
                rows[name] = pc.if_else(pc.equal(rows[name], ""), "", ids)

    def _convert_extra_columns(self) -> None:
        """Infer the types of the non-standard columns, and encode categories."""
        rows = self.rows
        for name in rows.public_columns:
            column_type, column = self._classify_column(name), combine_chunks(rows.table[name])
            if name in self.specs and column_type != "category":
                continue
            if column_type == "id":
                column = values.to_text(column)
            elif column_type == "category" or name in self.hints.text_columns:
                column = values.encode_text(column)
            else:
                with self._locate_decimal_errors():
                    column = values.infer_column_type(column, self.batch.decimal)
            rows[name] = column
            is_inferred_text = not column_type and column.type == values.ENCODED_TEXT
            if is_inferred_text and (value := values.find_non_numeric_value(column.dictionary)):
                rows.statistics.non_numeric_values[name] = value[:40]


def _suggest_format(cell: str) -> str:
    """Suggest a `date_format` for a `cell` that is not a valid time."""
    if re.fullmatch(r"\d+:\d\d|(.* )?\d+:\d\d[.,]\d+", cell.strip()):
        return (
            "A spreadsheet may have truncated the times: export the file again. If they are "
            'right, set `date_format: "%M:%S.%f"`, "%M:%S" or "%H:%M".'
        )
    return 'Set `date_format` to the format of the times, such as "%d/%m/%Y %H:%M".'
