"""Events: behaviours that an observer coded, each at a time or from a time to an end.

Events of one animal at one time keep the order of their files, lines and cells.
"""

from collections.abc import Collection
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.annotation import codes, filled_time, markers, observation_periods
from ethomine.cleaning.annotation.frame_labels import FILLS_TIME
from ethomine.cleaning.annotation.observation_periods import END, EVENT, START, UNOBSERVED
from ethomine.cleaning.annotation.partners import split_animal_lists
from ethomine.cleaning.columns.detection import create_missing_column_error, make_unique_name
from ethomine.cleaning.columns.standardise import FOLD_OFFSET
from ethomine.cleaning.kinds import base
from ethomine.cleaning.kinds.base import CleaningContext, ColumnSpec
from ethomine.cleaning.rows import FILE, LINE, RowSet, rank_groups
from ethomine.config.dataset import Dataset, ReaderConfig
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import merge_intervals
from ethomine.intervals.coverage import AnimalSpan, TimeSpan
from ethomine.intervals.sampling import estimate_clock_resolution
from ethomine.readers.annotation.boris import OBSERVED_END, OBSERVED_START, ONE_BEHAVIOUR
from ethomine.readers.tabular.cells import SKIP
from ethomine.storage.clean_metadata import CleanMetadata

NO_BEHAVIOUR = "no behaviour"
END_BEFORE_START = "the end is before the start"
EXCESSIVE_DURATION = "the duration is over a hundred years"
MARKER = "marks the start or end of a watch, and is used as that"
OUT_OF_SIGHT = "marks time out of sight, and is used as that"
BACKGROUND = "has frames with no behaviour, and is used as observed time"

_MAX_DURATION = 3.2e9
_MAX_OVERNIGHT_DURATION = 12 * 3600
_ROLE = "_role"
_EXCLUSION = "_exclusion"
"""The reason for which a row is rejected once it has contributed to the observed time."""
_ACT_COLUMNS = ("behaviour", "response", "partner", "end", "duration")


class EventsKind(base.TableKind):
    """A row is one behaviour of one animal, or of the whole group."""

    columns = {
        "session": base.SESSION.add_names("observation_id"),
        "animal": base.ANIMAL.add_names(
            before="actor initiator sender signaller animal_1_initiator animal_1",
            after="focal focal_id focal_animal who name ID",
        ),
        "time": base.TIME.add_names(
            before="start_s start start_time time_start onset begin begin_time_s start_timestamp "
            "start_frame"
        ),
        "end": ColumnSpec("time").add_names(
            "end_s stop end_time stop_time stop_s time_end end_time_s end_timestamp end_frame "
            "stop_frame"
        ),
        "duration": base.DURATION.add_names("duration_sec duration_ms duration_min"),
        "behaviour": ColumnSpec("category").add_names(
            "behaviour behavior behaviours behaviors actor_behaviour actor_behavior "
            "animal_1_behaviour animal_1_behavior act action activity event label state code"
        ),
        "partner": ColumnSpec("id").add_names(
            "recipient receiver partner_id target animal_2 reactor"
        ),
        "response": ColumnSpec("category").add_names(
            "responses reaction recipient_behaviour recipient_behavior partner_behaviour "
            "partner_behavior animal_2_behaviour animal_2_behavior"
        ),
        "id": ColumnSpec("id", ["event_id"]),
        "parent": ColumnSpec("id").add_names("parent_id reply_to response_to in_response_to"),
        "rater": ColumnSpec("id").add_names("rater_id annotator scorer coder"),
        "marker": ColumnSpec("id").add_names("start_end start_stop"),
    }
    default_animal = "group"
    partition_unit = "session"

    def check_columns(self, names: Collection[str], dataset: Dataset) -> None:
        """Require a behaviour column."""
        if "behaviour" not in names:
            raise create_missing_column_error("behaviour", names)

    def list_incidental_columns(self, rows: RowSet) -> list[str]:
        """List the non-standard columns except modifiers, and `id` unless `parent` refers to it."""
        essential = self.columns.keys() - (() if "parent" in rows else {"id"})
        names = (name for name in rows.public_columns if name not in essential)
        return [name for name in names if not name.startswith("modifier")]

    def split_ids(self, rows: RowSet, dataset: Dataset) -> None:
        """Make an event for each actor and partner in a cell."""
        split_animal_lists(rows, dataset)

    def exclude_rows(
        self, rows: RowSet, name: str, mask: pa.Array, reason: str, dataset: Dataset
    ) -> None:
        """Keep the rows that define the observed time until `clean_series` has derived it."""
        roles, is_excluded = codes.classify_rows(rows, dataset), np.asarray(mask.fill_null(False))
        is_marker = np.isin(roles, (START, END))
        is_act = name in _ACT_COLUMNS or name.startswith("modifier") or name.endswith("category")
        rows.statistics.marker_counts["subject_filters"] += not is_act
        if name in ("session", "rater"):
            is_deferred = np.zeros(len(rows), bool)
        elif is_act:
            is_excluded, is_deferred = is_excluded & (roles == EVENT), roles == EVENT
        elif name in ("animal", "time") or name not in rows:
            is_excluded, is_deferred = is_excluded & ~is_marker, is_marker
        else:
            is_blank = np.asarray(rows[name].is_null())
            is_excluded, is_deferred = is_excluded & ~(is_marker & is_blank), is_marker
        _defer_rejection(rows, is_excluded & is_deferred, reason)
        rows.reject(is_excluded & ~is_deferred, reason)

    def clean_rows(self, rows: RowSet, context: CleaningContext) -> None:
        """Derive each event's end, and make a row for each behaviour and response in a cell."""
        dataset, counts = context.dataset, rows.statistics.counts
        _derive_ends(rows)
        rows[_ROLE] = roles = codes.classify_rows(rows, dataset)
        markers.count_markers(rows, roles)
        unsplit = [
            *dataset.unobserved,
            *(old for mapping in dataset.recode.values() for old in mapping),
        ]
        separators = [] if ONE_BEHAVIOUR in rows else dataset.split_at
        rows.drop_columns(ONE_BEHAVIOUR)
        lists = codes.split_cells(rows["behaviour"], separators, unsplit)
        lists = codes.substitute_modifiers(rows, lists, dataset.from_modifiers)
        counts["several_behaviours"] = codes.explode_column(rows, "behaviour", lists)
        is_marker = np.isin(rows[_ROLE], (START, END))
        counts["markers"] = int(is_marker.sum())
        is_empty = np.asarray(rows["behaviour"].is_null()) & ~is_marker
        _defer_rejection(rows, is_empty & _find_frame_runs(rows), BACKGROUND)
        rows.reject(is_empty & ~_find_frame_runs(rows), NO_BEHAVIOUR)
        if "response" in rows:
            lists = codes.split_cells(rows["response"], dataset.split_at, unsplit)
            counts["several_responses"] = codes.explode_column(rows, "response", lists)

    def check_statistics(self, context: CleaningContext) -> None:
        """Refuse default markers that could be behaviours."""
        if context.dataset.markers is None:
            markers.check_markers(context.statistics)

    def clean_series(self, rows: RowSet, context: CleaningContext) -> None:
        """Convert markers and `unobserved` codes to the observed time, and number encounters."""
        counts, dataset = context.statistics.counts, context.dataset
        # `recode` may have emptied a behaviour, or made it an `unobserved` code.
        is_event = rows[_ROLE].to_numpy() == EVENT
        is_unobserved = is_event & codes.match_codes(rows["behaviour"], dataset.unobserved)
        rows[_ROLE] = np.where(is_unobserved, UNOBSERVED, rows[_ROLE])
        _defer_rejection(rows, is_event & np.asarray(rows["behaviour"].is_null()), NO_BEHAVIOUR)
        if counts["several_responses"]:
            keys = [FILE, LINE, "animal", "partner", "time", "_behaviour", _EXCLUSION]
            codes.implode_column(rows, "response", [key for key in keys if key in rows])
        if dataset.markers == "none" and "marker" in rows:
            markers.pair_state_events(rows)
        _extract_observed_time(rows, context)
        rows.drop_columns("marker")
        if dataset.columns.get("session") != [SKIP] and "{animal}" not in (dataset.from_name or ""):
            _check_shared_clock(rows)
        has_watches = isinstance(dataset.observations, ReaderConfig)
        is_needed = {
            "encounter": counts["several_behaviours"],
            "period": counts["markers"] or dataset.unobserved or has_watches,
            "sighting": dataset.unobserved,
        }
        rows["_encounter"] = _number_encounters(rows)
        for name in filter(is_needed.get, is_needed):
            if name in rows:
                rows[new_name := make_unique_name(name, rows.table.column_names)] = rows[name]
                rows.statistics.remarks.append(f"The files' {name} is called {new_name}.")
            rows[name] = rows[f"_{name}"]
            rows.statistics.derived_columns.add(name)

    def finalise_table(self, animals: pa.Table, context: CleaningContext) -> pa.Table:
        """Record the observed time and clock resolution, and remark on cells and markers."""
        metadata, statistics = context.metadata, context.statistics
        if metadata.source_columns.get("animal") == ["id"]:
            base.check_ids_repeat(animals, "event")
        resolution = estimate_clock_resolution([0, *statistics.clock_resolutions])
        metadata.clock_resolution = max(resolution, 1 / (metadata.frame_rate or np.inf))
        metadata.out_of_sight = statistics.out_of_sight
        metadata.observation_periods = statistics.observation_periods
        metadata.remarks += _list_remarks(metadata)
        if filled_time.is_time_filled(statistics.filling_evidence):
            _record_coded_spans(statistics.coded_spans, metadata)
        return animals.drop_columns(list(statistics.derived_columns & set(animals.column_names)))


def _derive_ends(rows: RowSet) -> None:
    """Fill missing ends from `duration`, and reject events that end before they start."""
    if "end" in rows and rows.is_dated:  # An end at 00:03 may have the date of its start at 23:58.
        duration = rows.get_floats("end") + 86_400 - rows.get_floats("time")
        is_overnight = (duration >= 0) & (duration < _MAX_OVERNIGHT_DURATION)
        rows["end"] = pc.if_else(is_overnight, pc.add(rows["end"], timedelta(days=1)), rows["end"])
        rows.statistics.counts["past_midnight"] = int(is_overnight.sum())
    if "duration" in rows:
        rows.reject(np.abs(rows.get_floats("duration")) > _MAX_DURATION, EXCESSIVE_DURATION)
        duration = rows["duration"]
        if rows.is_dated:
            duration = pc.round(pc.multiply(duration, 1e6)).cast(pa.int64()).cast(pa.duration("us"))
        end = pc.add(rows["time"], duration)
        rows["end"] = pc.coalesce(rows["end"], end) if "end" in rows else end
    if "end" in rows:
        # In the hour that a clock change repeats, a valid end can precede its start.
        offset = np.nan_to_num(rows.get_floats(FOLD_OFFSET)) / 1e6 if FOLD_OFFSET in rows else 0
        rows.reject(rows.get_floats("end") + offset < rows.get_floats("time"), END_BEFORE_START)


def _check_shared_clock(rows: RowSet) -> None:
    """Refuse to interleave the events of files that may each count from their own start."""
    if len(rows.file_names) < 2 or rows.is_dated:
        return
    times = rows.table.select([FILE, "time"]).to_pandas().assign(rater=_rank_raters(rows))
    times = times[np.asarray(pc.equal(rows["session"], ""))]
    spans = times.groupby(["rater", FILE])["time"].agg(["min", "max"]).reset_index()
    spans = spans.sort_values(["rater", "min", "max"])
    for index in np.flatnonzero(spans["min"] < spans.groupby("rater")["max"].shift()):
        files = spans[FILE].iloc[index - 1 : index + 1]
        names = " and ".join(rows.file_names[file] for file in files)
        message = (
            f"{names} cover the same times, with no dates. If each is a separate recording, set "
            '`from_name: "{session}"`. If they share one clock, set `columns: {session: _}`.'
        )
        code = ErrorCode.OVERLAPPING_RECORDINGS
        raise EthomineError(message, code, key="from_name", candidates=["{session}"])


def _defer_rejection(rows: RowSet, mask: np.ndarray, reason: str) -> None:
    """Mark the rows in `mask` for rejection by `_extract_observed_time`. The first reason stays."""
    if mask.any():
        reasons = pc.if_else(mask, reason, pa.scalar(None, pa.string()))
        rows[_EXCLUSION] = pc.coalesce(rows[_EXCLUSION], reasons) if _EXCLUSION in rows else reasons


def _find_frame_runs(rows: RowSet) -> np.ndarray:
    if FILLS_TIME not in rows:
        return np.zeros(len(rows), bool)
    return np.asarray(rows[FILLS_TIME].fill_null(False))


def _rank_raters(rows: RowSet) -> np.ndarray:
    return rank_groups(rows.table, ["rater"])[0] if "rater" in rows else np.zeros(len(rows), int)


def _tabulate_annotations(rows: RowSet) -> pd.DataFrame:
    start = rows.get_floats("time")
    table = rows.table.select(["session", "animal"]).to_pandas().astype("str")
    table["start"], table["role"] = start, rows[_ROLE].to_numpy()
    table["end"] = np.fmax(start, rows.get_floats("end")) if "end" in rows else start
    table["is_excluded"] = _EXCLUSION in rows and np.asarray(rows[_EXCLUSION].is_valid())
    for name, column in (("stated_start", OBSERVED_START), ("stated_end", OBSERVED_END)):
        table[name] = rows.get_floats(column) if column in rows else np.nan
    return table.assign(rater=_rank_raters(rows), is_frame_run=_find_frame_runs(rows))


def _extract_observed_time(rows: RowSet, context: CleaningContext) -> None:
    """Record the observed time in the statistics, and reject the rows that only define it."""
    table, statistics, dataset = _tabulate_annotations(rows), rows.statistics, context.dataset
    is_filtered = bool(context.statistics.marker_counts["subject_filters"])
    annotations, periods = observation_periods.derive_watches(
        table, prefer_stated=bool(dataset.observations), is_filtered=is_filtered
    )
    statistics.observation_periods = [TimeSpan(**span) for span in periods.to_dict("records")]
    unobserved = observation_periods.extract_unobserved_intervals(annotations).drop_duplicates()
    statistics.out_of_sight = [AnimalSpan(**span) for span in unobserved.to_dict("records")]
    is_timed = ~table["is_excluded"]
    first_times = table["start"].where(is_timed).groupby(table["session"]).transform("min")
    statistics.clock_resolutions.add(
        estimate_clock_resolution((table["start"] - first_times)[is_timed])
    )
    if rows.is_dated:
        statistics.event_hours.update(np.unique(table["start"] // 3600 % 24).astype(int).tolist())
    bouts = table[~table["session"].isin(periods["session"])]
    # Starts that are rounded to the minute, or ends that name the last frame, leave small gaps.
    is_rounded = rows.is_dated and not (bouts["start"] % 60).any() and (bouts["end"] % 60).any()
    tolerance = 60 if is_rounded else 1 / (dataset.rate or np.inf)
    statistics.coded_spans, statistics.filling_evidence = filled_time.merge_coded_states(
        bouts, tolerance
    )
    rows.reject(np.isin(rows[_ROLE], (START, END)), MARKER)
    rows.reject(rows[_ROLE].to_numpy() == UNOBSERVED, OUT_OF_SIGHT)
    runs = observation_periods.number_contiguous_runs(annotations).sort_index()
    for name, numbers in runs.items():
        rows[f"_{name}"] = numbers.to_numpy()
    if _EXCLUSION in rows:
        rows.reject(rows[_EXCLUSION].is_valid(), rows[_EXCLUSION])


def _record_coded_spans(spans: list[filled_time.CodedSpan], metadata: CleanMetadata) -> None:
    """Add the time that each animal's states fill to the observed time."""
    if spans:
        table = pd.DataFrame(spans, columns=["session", "animal", "start", "end"])
        sessions = merge_intervals(table, ["session"]).to_dict("records")
        metadata.observation_periods += [TimeSpan(**span) for span in sessions]
        animals = merge_intervals(table, ["session", "animal"]).to_dict("records")
        metadata.animal_periods = [AnimalSpan(**span) for span in animals]


def _number_encounters(rows: RowSet) -> np.ndarray:
    """Assign each source line a number, from 1 in each session, in order of time."""
    ranks = rank_groups(rows.table, ["session", "time", "animal", FILE, LINE])[0]
    sessions = rank_groups(rows.table, ["session"])[0]
    return ranks - pd.Series(ranks).groupby(sessions).transform("min").to_numpy() + 1


def _list_remarks(metadata: CleanMetadata) -> list[str]:
    remarks = []
    if count := metadata.counts.get("several_behaviours"):
        remarks.append(
            f"{count:,} rows name several behaviours. Each is an event, in the order written, "
            "and the row is one encounter."
        )
    if count := metadata.counts.get("several_animals"):
        remarks.append(
            f"{count:,} cells name several animals, and give an event for each. If such a cell is "
            "one id, set `split_at: []`."
        )
    if count := metadata.counts.get("markers"):
        total = format_duration(sum(span.end - span.start for span in metadata.observation_periods))
        remarks.append(
            f"{count:,} start and end markers bound watches. The observed time is {total}. Events "
            "outside a pair of markers are kept, and count as watched. If these codes are "
            "behaviours, set `markers: none`."
        )
    if count := metadata.counts.get("past_midnight"):
        remarks.append(f"{count:,} events end earlier in the day than they start, so the next day.")
    if (resolution := metadata.clock_resolution or 0) >= 60:
        remark = f"Times move in steps of {format_duration(resolution)}."
        remarks.append(f"{remark} Events at one time keep the order of the file.")
    return remarks


KIND = EventsKind()
