"""Decide and validate what depends on all the files of a data set, after the first pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace
from itertools import pairwise

from ethomine.cleaning.columns.detection import create_unknown_column_error, to_snake_case
from ethomine.cleaning.inputs import CleaningInputs, ParsingHints
from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.rejections import count_reasons, create_no_rows_error
from ethomine.cleaning.selection import describe_unmatched_values, find_misspelt_values
from ethomine.cleaning.staging.batch_reader import FileRecord
from ethomine.cleaning.staging.first_pass import NUMERIC_TYPES, StagedFiles
from ethomine.cleaning.statistics import CleaningStatistics, DateOrderVotes
from ethomine.cleaning.timestamps.parsing import (
    INSTANT_STYLES,
    create_date_order_error,
    describe_restored_dates,
)
from ethomine.core.errors import ErrorCode, EthomineError, Problem, format_name_list
from ethomine.storage.clean_metadata import CleanMetadata, FileSummary

MAX_INVALID_ROWS, MAX_INVALID_FRACTION = 5, 0.2
"""A file whose unparsable rows exceed both limits stops the run."""


def _iter_column_types(stages: Sequence[StagedFiles]) -> Iterator[tuple[str, str]]:
    return (
        item for stage in stages for chunk in stage.chunks for item in chunk.column_types.items()
    )


def list_file_records(stages: Sequence[StagedFiles]) -> list[FileRecord]:
    """List the files of all `stages`, in order of name."""
    return sorted((file for stage in stages for file in stage.files.values()), key=lambda f: f.name)


def infer_hints(stages: Sequence[StagedFiles]) -> ParsingHints:
    """Decide how to parse the files, from the evidence of all `stages`."""
    votes = [item for stage in stages for item in stage.statistics.date_order_votes.items()]
    day_first = {file: n["day"] > n["month"] for file, n in votes if n["day"] != n["month"]}
    if len(orders := set(day_first.values())) == 1:  # A file with no day above 12 follows the rest.
        order = orders.pop()
        day_first = {file: order != _contradicts_order(n, order) for file, n in votes}
    text_columns = frozenset(name for name, dtype in _iter_column_types(stages) if dtype == "text")
    return ParsingHints(
        text_columns,
        day_first,
        _has_overlapping_trips(stages),
        half_converted=frozenset(file for file, n in votes if n["half_converted"]),
        day_starts={k: v for stage in stages for k, v in stage.statistics.day_starts.items()},
    )


def _contradicts_order(votes: DateOrderVotes, is_day_first: bool) -> bool:
    """Return whether a file with no day above 12 runs from day to day only in the other order."""
    same, other = ("day_runs", "month_runs")[:: 1 if is_day_first else -1]
    return votes["day"] == votes["month"] and votes[other] >= 2 and not votes[same]


def describe_hints(hints: ParsingHints) -> list[str]:
    """Return a remark on each of the `hints` that changed dates or times."""
    remarks = describe_restored_dates(hints.half_converted)
    if hints.day_starts:
        remarks.append(
            "The clock passes midnight with no date, so the times after midnight count on from "
            "24:00:00."
        )
    return remarks


def _has_overlapping_trips(stages: Sequence[StagedFiles]) -> bool:
    """Return whether there are no sessions, and an animal's trips overlap in elapsed time."""
    spans: dict[tuple[str, str], tuple[float, float]] = {}
    for chunk in (chunk for stage in stages for chunk in stage.chunks):
        for session, animal, trip, start, end in chunk.trip_spans:
            if session:
                return False
            first, last = spans.get((animal, trip), (start, end))
            spans[animal, trip] = min(first, start), max(last, end)
    trips = sorted((animal, *span) for (animal, trip), span in spans.items() if trip is not None)
    return any(left[0] == right[0] and right[1] < left[2] for left, right in pairwise(trips))


def contradicts_hints(stage: StagedFiles, hints: ParsingHints) -> bool:
    """Return whether a `stage` that was made without `hints` must be made again."""
    numeric = {name for name, dtype in _iter_column_types([stage]) if dtype in NUMERIC_TYPES}
    has_wrong_order = any(
        votes["read_month" if hints.day_first[file] else "read_day"]
        for file, votes in stage.statistics.date_order_votes.items()
        if file in hints.day_first
    )
    changes_times = bool(hints.day_starts or hints.half_converted & stage.files.keys())
    return (
        hints.trip_is_session
        or changes_times
        or has_wrong_order
        or bool(numeric & hints.text_columns)
    )


def build_context(stages: Sequence[StagedFiles], inputs: CleaningInputs) -> CleaningContext:
    """Merge the metadata and statistics of all `stages`. The study's keys take precedence."""
    dataset, files, statistics = inputs.dataset, list_file_records(stages), CleaningStatistics()
    for stage in stages:
        statistics.merge_from(stage.statistics)
    if inputs.animals:
        statistics.merge_from(inputs.animals.statistics)
    stated = [metadata for stage in stages for metadata in stage.reader_metadata]
    layout: dict[str, list[str]] = {}
    recorded_spans: dict[str, list[list[str]]] = defaultdict(list)
    for metadata in stated:
        for reader, places in metadata.layout.items():
            layout[reader] = list(dict.fromkeys(layout.get(reader, []) + places))
        for name, spans in metadata.recorded_spans.items():
            recorded_spans[name] += spans
    has_ids = next((m.has_animal_ids for m in stated if m.has_animal_ids is not None), None)
    timezones = [] if "timezone" in dataset.model_fields_set else [m.timezone for m in stated]
    remarks = [remark for metadata in stated for remark in metadata.remarks]
    if len(statistics.has_animal_ids) > 1 and inputs.kind.default_animal == "file":
        remarks.append("Some files have no column for the animal, and are named for it.")
    companions = {name for metadata in stated for name in metadata.companion_files}
    if empty := [file.name for file in files if not (file.row_count or file.name in companions)]:
        remarks.append(f"No rows are in {format_name_list(empty, 3)}.")
    for name, value in statistics.non_numeric_values.items():
        cause = f"The column {name} is text, since it holds {value!r} among its numbers."
        remarks.append(f"{cause} `recode` can empty that.")
    if names := format_name_list((file.name for file in files if file.time_style == "excel"), 3):
        remarks.append(f"Times in {names} were read as a spreadsheet's serial dates.")
    if names := format_name_list(dict.fromkeys(n for file in files for n in file.filled_columns)):
        remarks.append(f"Blank cells of {names} were filled with the value above them.")
    if not inputs.max_bytes:
        remarks += describe_unmatched_values(dataset, statistics)
    combined = CleanMetadata(
        kind=dataset.kind,
        timezone=next(filter(None, timezones), dataset.timezone),
        has_animal_ids=statistics.has_animal_ids != {False} if has_ids is None else has_ids,
        ids_within=dataset.ids_within,
        files=[FileSummary.model_validate(vars(file)) for file in files],
        source_columns=next((file.source_columns for file in files if file.source_columns), {}),
        remarks=remarks + (inputs.animals.remarks if inputs.animals else []),
        length_unit=dataset.unit or next(filter(None, (m.length_unit for m in stated)), None),
        crs=dataset.crs,
        frame_rate=dataset.rate,
        unobserved_codes=dataset.unobserved,
        layout=dataset.layout or layout,
        is_enclosed=any(metadata.is_enclosed for metadata in stated),
    )
    return CleaningContext(
        dataset, inputs.context.phase_paths, combined, statistics, recorded_spans
    )


def find_problems(
    stages: Sequence[StagedFiles],
    inputs: CleaningInputs,
    hints: ParsingHints,
    context: CleaningContext,
) -> list[Problem]:
    """List every reason why the files cannot be cleaned."""
    files, statistics = list_file_records(stages), context.statistics
    problems = [problem for stage in stages for problem in stage.problems]
    for file, votes in statistics.date_order_votes.items():
        if file not in hints.day_first and votes["either"]:
            example = statistics.date_examples[file]
            problems += create_date_order_error(example, "date_format", file).problems
        if min(votes["day"], votes["month"]) > MAX_INVALID_ROWS:
            message = (
                f"{votes['day']:,} dates have the day first and {votes['month']:,} the month, "
            )
            message += "so the others are ambiguous. Write them all one way, or split the file."
            problems.append(Problem(ErrorCode.INVALID_INPUT, message, file=file))
    problems += [
        *_validate_failure_counts(files, statistics),
        *_validate_layouts(files, inputs, statistics.sensor_files),
    ]
    try:
        inputs.kind.check_statistics(context)
    except EthomineError as error:
        problems += error.problems
    problems = problems or [*find_misspelt_values(statistics)]
    return _collapse_problems(problems or [*_validate_dataset(stages, inputs, context)])


def _validate_failure_counts(
    files: list[FileRecord], statistics: CleaningStatistics
) -> Iterator[Problem]:
    row_counts = {file.name: file.row_count for file in files}
    is_majority = statistics.failure_counts.total() * 2 > sum(row_counts.values())
    for file, line, description, fix in statistics.first_failures.values():
        count, total = statistics.failure_counts[file], row_counts[file]
        if (count > MAX_INVALID_ROWS or is_majority) and count > MAX_INVALID_FRACTION * total:
            message = f"{description}, and {count:,} of {total:,} rows are invalid. {fix}"
            yield Problem(ErrorCode.INVALID_INPUT, message, file=file, line=line)


def _validate_layouts(
    files: list[FileRecord], inputs: CleaningInputs, sensor_files: set[str]
) -> Iterator[Problem]:
    dated = {file.time_style in INSTANT_STYLES: file.name for file in files if file.time_style}
    if len(dated) > 1:
        message = f"{dated[True]} has dates and {dated[False]} has none, so they share no clock. "
        message += "If both hold numbers, set `date_format` to their unit."
        yield Problem(ErrorCode.INVALID_INPUT, message, "date_format")
    for name in ("lon", "x") if inputs.dataset.kind == "tracks" and not inputs.dataset.crs else ():
        examples = {
            name in file.source_columns: file
            for file in files
            if file.source_columns and file.name not in sensor_files
        }
        if len(examples) > 1 and "lon" not in examples[False].source_columns:
            message = f"{examples[True].name} has a column for {name}, and {examples[False].name} "
            message += "has none. Name the columns alike, or make two data sets."
            yield Problem(ErrorCode.INVALID_INPUT, message, "columns")


def _validate_dataset(
    stages: Sequence[StagedFiles], inputs: CleaningInputs, context: CleaningContext
) -> Iterator[Problem]:
    lookup, counts = inputs.animals, context.statistics.counts
    if lookup and counts["unlisted"] and not counts["listed"] and not inputs.dataset.where:
        message = (
            f"No animal of the data is in {lookup.name}, which lists "
            f"{format_name_list(sorted(lookup.ids), 5)}. Ids must match exactly. Name the column "
            "with `columns: {animal: ...}` or `{tag: ...}`, in the data set or under `animals`, or "
            "take them `from_name`."
        )
        yield Problem(ErrorCode.INVALID_STUDY, message, "animals")
    elif not any(stage.chunks for stage in stages):
        reasons = count_reasons([stage.directory for stage in stages])
        yield from create_no_rows_error(reasons, [f.name for f in context.metadata.files]).problems
    else:
        attributes = lookup.table.column_names if lookup else []
        columns = [name for name, _ in _iter_column_types(stages) if name[0] != "_"] + attributes
        for name in inputs.dataset.recode:
            if not (
                name in context.statistics.recoded_columns or to_snake_case(name) in attributes
            ):
                yield from create_unknown_column_error("recode", name, columns).problems


def _collapse_problems(problems: list[Problem]) -> list[Problem]:
    """Drop duplicates, and report only the first of four or more problems with the same fix."""
    groups: dict[str, list[Problem]] = defaultdict(list)
    for problem in {str(problem): problem for problem in problems}.values():
        groups[problem.message.rpartition(". ")[2]].append(problem)
    for group in groups.values():
        if len(group) >= 4:
            message = f"{group[0].message} ({len(group) - 1:,} more files are alike.)"
            group[:] = [replace(group[0], message=message)]
    return [problem for group in groups.values() for problem in group]
