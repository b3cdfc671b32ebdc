"""Detections: a tag read at a reader."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.detection import ID_SEPARATOR
from ethomine.cleaning.kinds import base
from ethomine.cleaning.kinds.contacts import NEGATIVE_DURATION
from ethomine.cleaning.kinds.recording_gaps import DAY, YEAR, record_gaps
from ethomine.cleaning.rows import FILE, LINE, RowSet, rank_groups, to_floats
from ethomine.cleaning.staging.ordering import SERIES
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.readers.tabular.cells import SKIP

TEST_TAG = "a test tag, or the reader's code for an error"
CLOCK_RESET = "years apart from the other reads, as after a clock reset"

MIN_RESET_SECONDS = 5 * YEAR
"""Reads that are further than this from the rest of their session indicate a clock reset."""

_TEST_TAG_ID = r"^(0[0. _-]{3,}|f{8,}|test([ _-]?tag)?[ _-]?\d*)$"
_LOGGER_NAMES = "logger_id logger logger_name station station_id receiver"


class DetectionsKind(base.TableKind):
    """A row is one read, or one visit with its duration."""

    columns = {
        "session": base.SESSION,
        "animal": base.ANIMAL,
        "tag": base.TAG.add_names("tag_code tag_number animal_tag ant id"),
        "time": base.TIME.add_names("start start_time scan_time"),
        "reader": base.ColumnSpec("id", required=True).add_names(
            f"antenna antenna_id antenna_no reader_id feeder feeder_id {_LOGGER_NAMES} gate corner "
            "nest_box location"
        ),
        "board": base.ColumnSpec("id").add_names(f"board_id controller reader_id {_LOGGER_NAMES}"),
        "duration": base.DURATION.add_names("duration_ms"),
    }
    keeps_unlisted = False
    tie_breakers = identity_columns = ("reader",)

    def clean_rows(self, rows: RowSet, context: base.CleaningContext) -> None:
        """Reject test tags, and qualify each reader's name."""
        if not context.dataset.animals:  # An animal table decides which tags are animals.
            is_test = pc.match_substring_regex(rows["animal"], _TEST_TAG_ID, ignore_case=True)
            rows.reject(is_test, TEST_TAG)
        if "duration" in rows:
            rows.reject(rows.get_floats("duration") < 0, NEGATIVE_DURATION)
        _qualify_readers(rows, context.dataset.columns.get("reader", []))
        _count_daily_reads(rows)

    def clean_series(self, rows: RowSet, context: base.CleaningContext) -> None:
        """Reject the reads after a clock reset, and detect boards that share reader names."""
        if rows.is_dated:
            _reject_clock_resets(rows, context.statistics.daily_read_counts)
        if "board" not in rows and context.dataset.columns.get("board") != [SKIP]:
            _count_alternations(rows)

    def finalise_table(self, animals: pa.Table, context: base.CleaningContext) -> pa.Table:
        """Record the gaps in the recording, and refuse readers of two boards that share a name."""
        metadata, statistics = context.metadata, context.statistics
        if statistics.counts["logged_turns"] >= max(3, 0.9 * statistics.counts["turns"]):
            message = (
                f"{' and '.join(statistics.alternating_files or ())} may come from two boards that "
                "name their readers alike: they alternate in reading one animal at one reader. "
                'Take the board from the path, with `from_name: "{board}/*"` or `"{board}_*"`. If '
                "the readers are the same, set `columns: {board: _}`."
            )
            code, templates = ErrorCode.AMBIGUOUS_READERS, ["{board}/*", "{board}_*"]
            raise EthomineError(message, code, key="from_name", candidates=templates)
        if resets := format_name_list(sorted(statistics.clock_resets), 3):
            metadata.remarks.append(
                f"A clock seems to have been reset: {metadata.rejected_counts[CLOCK_RESET]:,} "
                f"reads are years apart from the rest, and are set aside ({resets}). If their "
                "dates are right, give them a `session` of their own."
            )
        extents = pd.DataFrame({name: to_floats(animals[name]) for name in ("start", "end")})
        extents = extents.groupby(np.array(animals["session"])).agg({"start": "min", "end": "max"})
        record_gaps(extents, context, is_dated=pa.types.is_timestamp(animals["start"].type))
        return animals


def _qualify_readers(rows: RowSet, explicit_sources: list[str]) -> None:
    """Name each reader BOARD/READER/ANTENNA, unless the study's `columns` composes the name."""
    suffixes = [name for name in ("antenna", "antenna_id") if name in rows and not explicit_sources]
    prefixes = ["board"] if "board" in rows and len(explicit_sources) < 2 else []
    if suffixes or prefixes:
        parts = [values.to_text(rows[name]) for name in (*prefixes, "reader", *suffixes[:1])]
        rows["reader"] = pc.binary_join_element_wise(*parts, ID_SEPARATOR, null_handling="skip")


def _count_daily_reads(rows: RowSet) -> None:
    """Record each session's files, and its number of reads on each day."""
    days, statistics = (rows.get_floats("time") // DAY).astype(np.int64), rows.statistics
    table = rows.table.select(["session", FILE]).append_column("day", pa.array(days))
    for group in table.group_by(table.column_names).aggregate([([], "count_all")]).to_pylist():
        session, file, day, count = map(group.get, ("session", FILE, "day", "count_all"))
        statistics.daily_read_counts.setdefault(session, Counter())[day] += count
        statistics.session_files.setdefault(session, set()).add(rows.file_names[file])


def find_valid_days(read_counts: Mapping[int, int]) -> tuple[int, int]:
    """Return the first and last day of the latest cluster of days with a tenth of the reads.

    Clocks reset to an earlier date, so a reset clock may have timed most of the reads.

    >>> find_valid_days({10957: 900, 18000: 200, 18003: 200, 40000: 1})
    (18000, 18003)
    """
    days = np.array(sorted(read_counts), np.int64)
    clusters = np.split(days, np.flatnonzero(np.diff(days) * DAY > MIN_RESET_SECONDS) + 1)
    sizes = np.array([sum(read_counts[day] for day in cluster.tolist()) for cluster in clusters])
    cluster = clusters[np.flatnonzero(sizes >= min(sizes.sum() / 10, sizes.max()))[-1]]
    return int(cluster[0]), int(cluster[-1])


def _reject_clock_resets(rows: RowSet, read_counts: Mapping[str, Mapping[int, int]]) -> None:
    ranks, sessions = rank_groups(rows.table, ["session"])
    bounds = [find_valid_days(read_counts[session]) for session in sessions["session"].to_pylist()]
    (first, last), day = np.reshape(bounds, (-1, 2))[ranks].T, rows.get_floats("time") // DAY
    if (is_reset := (day < first) | (day > last)).any():
        years = pd.DatetimeIndex(day[is_reset].astype("M8[D]")).year
        resets = pd.DataFrame({"reader": rows["reader"].filter(is_reset), "year": years})
        for reader, year in resets.drop_duplicates().to_numpy():
            rows.statistics.clock_resets.add(f"reader {reader} in {year}")
        rows.reject(is_reset, CLOCK_RESET)


def _count_alternations(rows: RowSet) -> None:
    """Count the patterns A, B, A, B in the files that read one animal at one reader.

    Successive files of one logger never alternate, nor do overlapping downloads. A table that was
    shuffled and split does, but its line numbers do not increase with time as a logger's do.
    """
    if len(rows.file_names) < 2 or len(rows) < 4:
        return
    groups = rank_groups(rows.table, [SERIES, "reader"])[0]
    order = np.argsort(groups, kind="stable")
    group, time = groups[order], rows.get_floats("time")[order]
    file, line = rows[FILE].to_numpy()[order], rows[LINE].to_numpy()[order]
    run_starts = np.flatnonzero(np.append(True, (np.diff(group) != 0) | (np.diff(file) != 0)))
    a1, b1, a2, b2 = (run_starts[i : max(len(run_starts) - 3, 0) + i] for i in range(4))
    alternates = (group[a1] == group[b2]) & (file[a1] == file[a2]) & (file[b1] == file[b2])
    alternates &= (time[b1] > time[b1 - 1]) & (time[a2] > time[a2 - 1])
    if alternates.any():
        is_logged = alternates & (line[a1] < line[a2]) & (line[b1] < line[b2])
        rows.statistics.counts.update(
            turns=int(alternates.sum()), logged_turns=int(is_logged.sum())
        )
        names = (rows.file_names[file[starts[alternates.argmax()]]] for starts in (a1, b1))
        rows.statistics.alternating_files = tuple(sorted(names))


KIND = DetectionsKind()
