"""Read the study key `observations`: a table of watches, or one duration for every session."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.cleaning.columns import detection, values
from ethomine.cleaning.columns.detection import ColumnLayout
from ethomine.cleaning.kinds.base import ANIMAL, DURATION, SESSION, TIME, ColumnSpec
from ethomine.cleaning.rows import RowSet, rank_groups, to_floats
from ethomine.cleaning.selection import recode_column
from ethomine.cleaning.timestamps import parsing
from ethomine.config.dataset import DATE_ORDERS, Dataset, ReaderConfig
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.units import Quantity
from ethomine.datasets.sources import SourceFile
from ethomine.intervals.algebra import unite_intervals
from ethomine.readers.annotation.boris import OBSERVED_END, OBSERVED_START
from ethomine.readers.registry import find_tables
from ethomine.readers.source import InputSource

OUTSIDE_WATCHES = "outside the watches in `observations`"

_SPAN_COLUMNS = ["session", "animal", "start", "end"]
_STANDARD_COLUMNS = {
    "session": SESSION.add_names("observation_id observation"),
    "animal": ANIMAL.add_names("focal focal_id focal_animal"),
    "start": ColumnSpec("time", dates=("start_date", *TIME.dates)).add_names(
        "start_time start_s time_start start_timestamp start_frame start_min begin from time"
    ),
    "end": ColumnSpec("time").add_names(
        "end_time end_s time_end end_timestamp end_frame end_min stop stop_time stop_s finish to"
    ),
    "duration": DURATION.add_names(
        "duration_sec duration_min duration_h length length_s length_min seconds minutes hours"
    ),
}


def _create_error(message: str, file: str | None = None, line: int | None = None) -> EthomineError:
    return EthomineError(message, ErrorCode.INVALID_STUDY, key="observations", file=file, line=line)


class ObservationTable:
    """The watches that `dataset.observations` states, from its `files` if it names any.

    `spans` has `session` and `animal`, which are "" for all, and `start` and `end` in seconds.
    """

    def __init__(self, dataset: Dataset, files: Sequence[SourceFile]) -> None:
        self.dataset, self.is_dated = dataset, False
        if isinstance(settings := dataset.observations, Quantity):
            self.spans = pd.DataFrame([["", "", 0.0, settings.value]], columns=_SPAN_COLUMNS)
            return
        assert settings is not None
        if not (parts := [part for file in files for part in self._read_file(file, settings)]):
            raise _create_error("the table of `observations` has no rows.", files[0].name)
        self.spans = pd.concat(parts, ignore_index=True)

    def _read_file(self, file: SourceFile, settings: ReaderConfig) -> Iterator[pd.DataFrame]:
        specs = dict(_STANDARD_COLUMNS)
        for name in ("session", "animal"):  # The table probably names these as the data does.
            specs[name] = specs[name].add_names(
                before=" ".join(map(detection.to_snake_case, self.dataset.columns.get(name, [])))
            )
        mapper = detection.ColumnMapper(specs, settings)
        header_names = detection.collect_header_names(specs, settings)
        tables = find_tables(InputSource(file.path, file.name, settings, header_names))
        for source, reader in tables:
            for batch in reader.read_batches(source):
                for line, reason in batch.rejected.items():
                    raise source.create_error(f"this row {reason}.", line)
                if not len(batch.table):
                    continue
                names = detection.normalise_names(tuple(batch.table.column_names))
                table = batch.table.rename_columns(names)
                try:
                    layout = mapper.detect_layout(table)
                    spans = self._parse_spans(table, layout, settings, batch.decimal)
                except EthomineError as error:
                    problems = detection.locate_problems(error, source.name)
                    raise EthomineError.from_problems(problems) from None
                for line in batch.lines[~(spans["end"] > spans["start"])].tolist():
                    message = "this watch needs a start and a later end, or a duration."
                    raise _create_error(message, source.name, line)
                yield spans

    def _parse_spans(
        self, table: pa.Table, layout: ColumnLayout, settings: ReaderConfig, decimal: str | None
    ) -> pd.DataFrame:
        dataset, sources = self.dataset, layout.sources
        if not sources.keys() & {"end", "duration"}:
            raise detection.create_missing_column_error("end", table.column_names)
        order = dataset.date_format if dataset.date_format in DATE_ORDERS else None
        parser = parsing.TimeParser(
            settings.date_format or order, dataset.timezone, dataset.rate, decimal
        )
        columns: dict[str, object] = {"session": "", "animal": ""}
        for name in columns.keys() & sources.keys():
            ids = values.to_text(detection.join_columns(table, sources[name]))
            ids = recode_column(ids, dataset.recode.get(name, {}), is_id=True)
            columns[name] = ids.fill_null("").to_pylist()
        times: dict[str, Floats] = {"start": np.zeros(len(table))}
        for name, style in layout.styles.items():
            cells = detection.join_time_columns(table, sources[name], style)
            times[name] = to_floats(parser.parse_column(cells, style or "dated").column)
            if (
                (votes := parser.votes.get(0))
                and votes["either"]
                and not (votes["day"] or votes["month"])
            ):
                message = f"dates such as {cells[0]} could have the day or the month first. Set "
                message += "`observations: {files: ..., date_format: day-first}` or `month-first`."
                raise _create_error(message)
        self.is_dated = layout.styles.get("start") in parsing.INSTANT_STYLES
        start, end = times["start"], times.get("end", np.full(len(table), np.nan))
        if self.is_dated or layout.styles.get("start") == "clock":  # A watch may pass midnight.
            end = np.where((end < start) & (start - end > 12 * 3600), end + 86_400, end)
        if "duration" in sources:
            cells = table[name := sources["duration"][0]]
            style = parsing.detect_time_style(cells, name, None) or "seconds"
            end = np.where(
                np.isnan(end), start + to_floats(parser.parse_column(cells, style).column), end
            )
        return pd.DataFrame(columns | {"start": start, "end": end})

    def select_spans(self, session: str) -> pd.DataFrame:
        """Return the watches of `session`. Data without sessions has them all."""
        return self.spans[self.spans["session"].isin(["", session])] if session else self.spans

    def match_rows(self, rows: RowSet) -> None:
        """Give `rows` the bounds of their watch, and reject those between a session's watches."""
        if len(rows) and rows.is_dated != self.is_dated:
            raise _create_error(
                "the data's times have dates, so `observations` must be a table with a dated start "
                "for each watch."
                if rows.is_dated
                else "the watches in `observations` have dates, and the data's times have none."
            )
        time, bounds = rows.get_floats("time"), np.full((len(rows), 2), np.nan)
        is_outside = np.zeros(len(rows), bool)
        ranks, sessions = rank_groups(rows.table, ["session"])
        for rank, indices in pd.Series(ranks).groupby(ranks).indices.items():
            spans = self.select_spans(sessions["session"][rank].as_py())
            if len(watches := unite_intervals(spans[["start", "end"]].to_numpy())):
                index = np.searchsorted(watches[:, 0], time[indices], "right") - 1
                bounds[indices] = watches[index]
                is_outside[indices] = (index < 0) | (time[indices] > watches[index, 1])
        rows[OBSERVED_START], rows[OBSERVED_END] = bounds.T.copy()
        rows.statistics.counts["within_watches"] += int((~is_outside).sum())
        rows.reject(is_outside, OUTSIDE_WATCHES)
