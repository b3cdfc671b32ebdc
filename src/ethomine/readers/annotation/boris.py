"""BORIS's exports of events, as text or a workbook.

An *aggregated* export has a row for each event, with its start and stop. A *tabular* export has a
row for each key press: a POINT, or a state's START or STOP. Older tabular exports describe the
observation in a preamble; newer ones do so in columns.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from ethomine.core.errors import EthomineError, format_name_list
from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata, normalise_name
from ethomine.readers.tabular import cells, delimited, workbook

ONE_BEHAVIOUR = "_one_behaviour"
"""The column that flags rows whose behaviour is one code, even if its name has a comma."""
OBSERVED_START, OBSERVED_END = "_observed_start", "_observed_end"
"""The columns that hold, in seconds, the bounds of the watch that each row belongs to."""
NEVER_STARTED = "stops a state that was not started"

_STANDARD_NAMES = {
    "observationid": "session",
    "subject": "animal",
    "behavior": "behaviour",
    "time": "start_s",
    "starts": "start_s",
    "stops": "end_s",
    "status": "status",
    "behaviortype": "status",
}
_RESERVED_NAMES = ("session", "animal", "behaviour", "time", "end", "duration", "id", "status")
_IGNORED_COLUMN = re.compile(
    "fps|fpsframes|source|durations|observationdurationby.*|image(index|filepath).*"
)
_COVERAGE_NAMES = {
    "mediadurations": "_media_duration",
    "totallength": "_media_duration",
    "mediatotallength": "_media_duration",
    "totalmedialength": "_media_duration",
    "codingduration": "_coding_duration",
    "observationduration": "_coding_duration",
    "timeoffsets": "_offset",
    "observationtype": "_type",
}
_MAX_OVERRUN_SECONDS = 1.0
_MODIFIER_COLUMN = re.compile(r"modifiers?(\d*)")
_EVENT_COLUMNS = ("Subject", "Behavior", "Behavioral category", "Modifiers", "Behavior type")
_TIME_COLUMNS = ("Start (s)", "Stop (s)", "Duration (s)", "Comment start", "Comment stop")
_DISTINCTIVE_COLUMNS = {"observationid", "mediafilepath", "behaviortype", "behavioralcategory"}
_KEYWORDS = (b"ehavior", b"BEHAVIOR", b"POINT", b"STATE")
_NO_SUBJECT = "no focal subject"
_MAX_MODIFIERS = 100

type _Columns = dict[str, list[str | None]]


def _read_filled_rows(source: InputSource) -> Iterator[cells.NumberedRow]:
    rows = (workbook if workbook.is_workbook(source) else delimited).read_rows(source)
    return (row for row in rows if cells.count_filled(row[1]))


def _find_header(rows: Sequence[cells.Cells]) -> int:
    """Return the index of the header, or -1. Optional columns may have been deleted."""
    has_presses = {"START", "STOP"} <= {cell for row in rows for cell in row}
    for index, row in enumerate(rows):
        names = set(map(normalise_name, row))
        is_distinctive = has_presses or names & _DISTINCTIVE_COLUMNS
        has_status, has_time = names & {"status", "behaviortype"}, names & {"time", "starts"}
        if names >= {"subject", "behavior"} and is_distinctive and has_status and has_time:
            return index
    return -1


def _infer_header(row: cells.Cells) -> list[str] | None:
    """Name the columns of `row` if it is from an older aggregated export with no header."""
    type_index = next((i for i, cell in enumerate(row) if cell.strip() in ("POINT", "STATE")), 0)
    if type_index < 9 or not re.match(r"\d{4}-\d\d-\d\d", row[1]):
        return None
    unnamed = [cells.SKIP] * (type_index - 1 - len(_EVENT_COLUMNS))
    if index := next((i for i in (3, 4) if re.fullmatch(r"\d+[.,]\d+", row[i])), 0):
        unnamed[index - 3 : index - 1] = ["Media file", "Total length"]
    return ["Observation id", "Observation date", *unnamed, *_EVENT_COLUMNS, *_TIME_COLUMNS]


def is_boris(source: InputSource) -> bool:
    """Test if `source` has one of BORIS's headers, or starts with an aggregated event."""
    head = source.head.replace(b"\0", b"")
    if workbook.is_workbook(source):
        if getattr(source.settings, "kind", "events") != "events":
            return False
    elif not any(keyword in head for keyword in _KEYWORDS):
        return False
    with suppress(EthomineError):
        sample = replace(source, sample_bytes=2**16)
        rows = [row for _, row in islice(_read_filled_rows(sample), 200)]
        return _find_header(rows) >= 0 or any(map(_infer_header, rows[:1]))
    return False


def _parse_preamble(rows: Sequence[cells.Cells]) -> dict[str, str]:
    """Return the observation's id, date and description, and its independent variables."""
    values, in_variables = {}, False
    for row in rows:
        name, value = (cell.strip() for cell in [*row, ""][:2])
        key = normalise_name(name)
        if in_variables or key in (
            "observationid",
            "observationdate",
            "description",
            "timeoffsets",
        ):
            values[name] = value
        in_variables |= (key, normalise_name(value)) == ("variable", "value")
    return values


def _standardise_header(header: cells.Cells) -> list[str]:
    """Give BORIS's own columns their standard names, even if a study variable shares one."""
    keys = [normalise_name(name) for name in header]
    status = keys.index("behaviortype" if "behaviortype" in keys else "status")
    # The last in this order wins. Variables are far from the status column, and in an aggregated
    # export Time can only be a variable.
    order = sorted(range(len(keys)), key=lambda i: (keys[i] != "time", -abs(i - status)))
    standard_indices = {_STANDARD_NAMES[keys[i]]: i for i in order if keys[i] in _STANDARD_NAMES}
    names: list[str] = []
    for index, key in enumerate(keys):
        is_own = _is_own_column(keys, index)
        if index in standard_indices.values():
            names.append(_STANDARD_NAMES[key])
        elif is_own and key in _COVERAGE_NAMES and _COVERAGE_NAMES[key] not in names:
            names.append(_COVERAGE_NAMES[key])
        elif not key or (is_own and _IGNORED_COLUMN.fullmatch(key)):
            names.append(cells.SKIP)
        elif match := _MODIFIER_COLUMN.fullmatch(key):
            names.append(f"_modifier {match[1]:0>3} {index}")
        else:
            name = _escape_variable(header[index])
            names.append(f"variable {name}" if name in names else name)
    return names


def _is_own_column(keys: list[str], index: int) -> bool:
    """Test if the column at `index` can be BORIS's own, and so is not a study variable.

    The variables lie between the frame rate and the subject.
    """
    subject = len(keys) - 1 - keys[::-1].index("subject") if "subject" in keys else 0
    rate = next((i for i, key in enumerate(keys[:subject]) if key.startswith("fps")), None)
    if rate is not None:
        return not rate < index < subject
    return keys[index] not in keys[:index] or keys[index] != "source"


def _escape_variable(name: str) -> str:
    """Rename a study variable that would be taken for a standard column."""
    is_reserved = normalise_name(name) in _RESERVED_NAMES
    return f"variable {name}" if is_reserved else name.strip().lstrip("_")


def _fold_case(cell: str | None) -> str:
    return unicodedata.normalize("NFKC", cell or "").strip().lower()


def _parse_seconds(text: str | None) -> float:
    """Parse a time well enough to sort key presses. One that is not a number sorts last."""
    with suppress(ValueError):
        return float(_fold_case(text).replace(",", "."))
    return float("inf")


def _split_modifiers(columns: _Columns) -> None:
    """Give `columns` one column for each set of modifiers, whether or not | joined them."""
    raw_columns = [columns.pop(name) for name in sorted(columns) if name.startswith("_modifier")]
    rows = [
        "|".join(cell or "" for cell in row).split("|", _MAX_MODIFIERS)
        for row in zip(*raw_columns, strict=True)
    ]
    for index in range(max(map(len, rows), default=0)):
        modifiers = ("".join(row[index : index + 1]).strip() for row in rows)
        column = [None if cell in ("", "None") else cell for cell in modifiers]
        if any(column) or len(raw_columns) > 1:
            columns[f"modifier_{index + 1}"] = column


def _pair_states(columns: _Columns, statuses: list[str]) -> tuple[list[int], list[int]]:
    """Set ``end_s`` of each START from the STOP of the same subject, behaviour and modifiers.

    Return the rows of the states that never stop, and those of the STOPs with no START.
    """
    starts, ends = columns["start_s"], columns.setdefault("end_s", [None] * len(statuses))
    modifier_columns = [column for name, column in columns.items() if name.startswith("modifier_")]
    open_states: dict[tuple[str, ...], dict[tuple[str, ...], int]] = defaultdict(dict)
    unstopped, unstarted = [], []
    for row in sorted(range(len(statuses)), key=lambda row: _parse_seconds(starts[row])):
        if (status := statuses[row]) == "POINT":
            ends[row] = starts[row]
        elif status == "STATE" and _fold_case(ends[row]) in ("", "na"):
            unstopped.append(row)
        elif status in ("START", "STOP"):
            key = (_fold_case(columns[name][row]) for name in ("session", "animal", "behaviour"))
            states = open_states[tuple(key)]
            modifiers = tuple(_fold_case(column[row]) for column in modifier_columns)
            if status == "START":
                unstopped += [states[modifiers]] if modifiers in states else []
                states[modifiers] = row
            elif modifiers in states:
                ends[states.pop(modifiers)] = starts[row]
            elif len(states) == 1 and not any(modifiers):
                ends[states.popitem()[1]] = starts[row]
            else:
                unstarted.append(row)
    unstopped += [row for states in open_states.values() for row in states.values()]
    return sorted(unstopped), unstarted


def _parse_media_duration(text: str | None) -> float:
    """Return the seconds of the longest player. | separates players, and ; the files of one."""
    players = filter(str.strip, (text or "").split("|"))
    totals = (sum(map(_parse_seconds, player.split(";"))) for player in players)
    return max(totals, default=math.inf)


def _compute_observed_bounds(columns: _Columns) -> list[tuple[float, float] | None]:
    """Remove the columns that state each observation's length, and return its bounds by row.

    For a live observation, BORIS gives the span of the events as its length, which is not used.
    """
    missing = [None] * len(columns["session"])
    names = ("_media_duration", "_coding_duration", "_offset", "_type")
    stated = zip(*(columns.pop(name, missing) for name in names), strict=True)
    sources = (column for name, column in columns.items() if name.lower().startswith("media file"))
    keys = list(zip(columns["session"], stated, strict=True))
    live_keys = {k for k, c in zip(keys, next(sources, missing), strict=True) if c == "LIVE"}
    times: dict[object, list[float]] = defaultdict(list)
    for key, *row_times in zip(keys, columns["start_s"], columns["end_s"], strict=True):
        times[key] += filter(math.isfinite, map(_parse_seconds, row_times))
    bounds = {}
    for key in set(keys):
        media, coding, offset, observation_type = key[1]
        start = seconds if math.isfinite(seconds := _parse_seconds(offset)) else 0.0
        first, last = min(times[key], default=start), max(times[key], default=start)
        end = start + _parse_media_duration(media)
        if key in live_keys or not math.isfinite(end):
            end = start + _parse_seconds(coding or media)
            if end <= last + _MAX_OVERRUN_SECONDS or "picture" in _fold_case(observation_type):
                continue
        if (
            math.isfinite(end)
            and max(start - first, last - end) <= _MAX_OVERRUN_SECONDS < end - start
        ):
            bounds[key] = min(start, first), max(end, last)
    return [bounds.get(key) for key in keys]


def read_boris(source: InputSource) -> Iterator[RawBatch]:
    """Yield an export's events. The observation is the session; no focal subject is the group."""
    rows = _read_filled_rows(source)
    if not (head := list(islice(rows, cells.HEADER_SEARCH_ROWS))):
        return
    header_index = _find_header(head_cells := [row for _, row in head])
    header = head_cells[header_index] if header_index >= 0 else _infer_header(head_cells[0])
    if header is None:
        raise source.create_read_error("has no BORIS header, with Subject, Behavior and a time.")
    body = (row for row in chain(head[header_index + 1 :], rows) if row[1] != header)
    yield parse_export(source, header, body, _parse_preamble(head_cells[: max(header_index, 0)]))


def parse_export(
    source: InputSource,
    header: cells.Cells,
    body: Iterable[cells.NumberedRow],
    preamble: Mapping[str, str],
) -> RawBatch:
    """Convert the rows of an export to events. The `preamble` has the values that all share."""
    batch = cells.build_batch(source, body, _standardise_header(header))
    columns, lines = batch.table.to_pydict(), batch.lines.tolist()
    for name, value in preamble.items():
        if (key := normalise_name(name)) and value:
            own_names = {"observationid": "session", "timeoffsets": "_offset"}
            column_name = own_names.get(key) or _escape_variable(name)
            columns.setdefault(column_name, [value] * len(lines))
    columns.setdefault("session", [source.logical_path.stem] * len(lines))
    columns["animal"] = [None if _fold_case(c) == _NO_SUBJECT else c for c in columns["animal"]]
    _split_modifiers(columns)
    statuses = [(cell or "").strip().upper() for cell in columns.pop("status")]
    unstopped, unstarted = _pair_states(columns, statuses)
    states = [f"{columns['behaviour'][row]} (line {lines[row]:,})" for row in unstopped]
    remark = f"{source.name} has states that never stop, kept with no end: "
    events = [row for row, status in enumerate(statuses) if status != "STOP"]
    bounds = _compute_observed_bounds(columns)
    table = pa.table({name: pa.array(column, pa.string()) for name, column in columns.items()})
    table = table.append_column(ONE_BEHAVIOUR, pa.repeat(True, len(lines)))
    for side, name in enumerate((OBSERVED_START, OBSERVED_END)):
        table = table.append_column(name, pa.array([b and b[side] for b in bounds], pa.float64()))
    has_commas = any("," in cell and "." not in cell for cell in columns["start_s"] if cell)
    return RawBatch(
        table.take(pa.array(events, pa.int64())),
        batch.lines[events],
        ReaderMetadata(remarks=[f"{remark}{format_name_list(states, 5)}."] if states else []),
        {**batch.rejected, **{lines[row]: NEVER_STARTED for row in unstarted}},
        source.settings.decimal or ("," if has_commas else "."),
    )


FORMAT = FileFormat("boris", is_boris, read_boris, kind="events")
