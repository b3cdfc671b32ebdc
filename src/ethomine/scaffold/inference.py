"""Infer a data set's keys: clean its files, and apply the fixes that the problems suggest."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ethomine.cleaning.diagnostics.preview import DatasetPreview, preview_dataset
from ethomine.cleaning.timestamps.parsing import is_utc_name
from ethomine.config.dataset import Dataset
from ethomine.config.proposal import DraftBlock
from ethomine.core.errors import ErrorCode, Problem
from ethomine.datasets.sources import find_files
from ethomine.readers.tracking.movebank import is_in_utc
from ethomine.scaffold.file_inspection import InspectedFile
from ethomine.scaffold.kind_detection import infer_time_style

DEFAULT_FRAME_RATE = 30
MAX_INFERENCE_ROUNDS = 4
_ZONED_TIME = re.compile(r".*:\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d:?(\d\d)?)")
_FIX_COMMENTS = {  # The problems that a guess can fix, in the order in which they are fixed.
    ErrorCode.AMBIGUOUS_DATE_ORDER: (
        "no day is above 12, and this order gives the shorter record; or is it the other?"
    ),
    ErrorCode.AMBIGUOUS_TIME_UNIT: "or `excel`, if these are a spreadsheet's dates",
    ErrorCode.MISSING_FRAME_RATE: "frames a second; speeds and durations depend on it",
    ErrorCode.SWAPPED_COORDINATES: "lon and lat look swapped",
    ErrorCode.INCOMPLETE_TIME_COLUMNS: "the time is in several columns",
    ErrorCode.AMBIGUOUS_MARKERS: "or `[Start, End]`, if those rows only bound a watch",
    ErrorCode.AMBIGUOUS_LABEL_COLUMN: "the column that labels each frame; there are others",
    ErrorCode.AMBIGUOUS_DURATION_UNIT: "or `seconds`; the column's name states no unit",
    ErrorCode.AMBIGUOUS_TRACK_NAMES: "each named track is an animal",
    ErrorCode.AMBIGUOUS_READERS: "the boards, which number their readers alike",
    ErrorCode.AMBIGUOUS_IDS: "the same id is in several places at once, one for each value",
    ErrorCode.MISSING_SAMPLE_RATE: "samples a second; this assumes that a burst lasts one second",
    ErrorCode.OVERLAPPING_RECORDINGS: "each file is a recording of its own",
}


class ConfigInference:
    """The draft `block` of one data set, with its `files` and the study's `directory`.

    Attributes
    ----------
    first_file
        The first of `files` that has data rows.
    preview
        The result of cleaning with the keys as of the last `infer_keys` or `try_keys`.
    """

    def __init__(self, block: DraftBlock, files: list[InspectedFile], directory: Path) -> None:
        self.block, self.files, self.directory = block, files, directory
        self.first_file = max(files, key=lambda file: (file.role == "data", not file.rows.empty))
        self.kind: str = block.keys["kind"]
        self.preview = DatasetPreview()

    @property
    def is_dated(self) -> bool:
        """Whether its times are instants."""
        return pd.api.types.is_datetime64_any_dtype(self.preview.animals["start"])

    @property
    def has_local_times(self) -> bool:
        """Whether its times are instants whose zone the files do not state."""
        file = self.first_file
        times = file.get_values("time")
        return self.is_dated and not (
            infer_time_style(times) == "epoch"
            or any(map(_ZONED_TIME.fullmatch, times[:1]))
            or any(map(is_utc_name, file.mapping.columns.get("time", []) if file.mapping else []))
            or is_in_utc(file.rows.columns)
        )

    def preview_keys(self, **keys: Any) -> DatasetPreview:
        """Clean the files with `keys` added to the block's."""
        dataset = Dataset.model_validate(self.block.keys | keys)
        files_by_key = {
            key: [file for pattern in patterns for file in find_files(pattern, self.directory)]
            for key, patterns in dataset.get_file_patterns().items()
        }
        return preview_dataset(dataset, files_by_key)

    def try_keys(self, **keys: Any) -> bool:
        """Add `keys` to the block if the files clean with them, and return whether they did."""
        result = self.preview_keys(**keys)
        if not result.problems:
            self.preview = result
            self.block.keys |= keys
        return not result.problems

    def infer_keys(self) -> None:
        """Clean the files, and guess one key in each round until no guess changes the problems."""
        self.preview = self.preview_keys()
        for _ in range(MAX_INFERENCE_ROUNDS):
            if (fix := next(self._suggest_fixes(), None)) is None:
                return
            key, values, comment = fix
            attempts = [(self.preview_keys(**{key: value}), value) for value in values]
            result, value = min(attempts, key=lambda attempt: _score_preview(attempt[0]))
            if result.problems == self.preview.problems:
                return
            self.preview = result
            self.block.guess_key(key, value, comment)

    def add_inferred_columns(self) -> None:
        """Write into `columns` what cleaning inferred from the values, or found likely."""
        if self.preview.problems:
            return
        metadata, columns = self.preview.metadata, self.block.keys.get("columns", {})
        additions = metadata.inferred_columns | metadata.suggested_columns
        columns = columns | {k: v[0] if len(v) == 1 else v for k, v in additions.items()}
        if additions and self.try_keys(columns=columns):
            comment = f"the rows suggest the {' and the '.join(additions)}; _ says there is none"
            self.block.guess_key("columns", columns, comment)

    def _suggest_fixes(self) -> Iterator[tuple[str, list[Any], str]]:
        """Yield the key, candidate values and comment of each fix. Only `columns` is set twice."""
        for code, comment in _FIX_COMMENTS.items():
            for problem in self.preview.problems:
                key = problem.key
                is_settable = key == "columns" or key not in self.block.keys
                if problem.code == code and key and is_settable:
                    values = self._list_candidates(problem)
                    yield from [(key, values, comment)] if values else []

    def _list_candidates(self, problem: Problem) -> list[Any]:
        match problem.code:
            case ErrorCode.AMBIGUOUS_DATE_ORDER:
                return list(problem.candidates)
            case ErrorCode.MISSING_FRAME_RATE:
                return [DEFAULT_FRAME_RATE]
            case ErrorCode.AMBIGUOUS_READERS:
                return self._list_board_templates()
            case ErrorCode.OVERLAPPING_RECORDINGS if len(self.files) < 2:
                return []
            case _ if problem.key == "columns":
                columns = self.block.keys.get("columns", {})
                return [columns | candidate for candidate in problem.candidates[:1]]
        return list(problem.candidates[:1])

    def _list_board_templates(self) -> list[str]:
        paths = [file.path for file in self.files]
        if len({path.parent for path in paths}) > 1:
            max_depth = len(paths[0].relative_to(os.path.commonpath(paths)).parts)
            return ["{board}" + "/*" * depth for depth in range(1, max(max_depth, 2))]
        return ["{board}_*", "{board}-*", "*_{board}", "{board}"]


def _score_preview(result: DatasetPreview) -> tuple[int, float]:
    """Return the problem count and the seconds from the first row to the last. Lower is better."""
    if result.problems:
        return len(result.problems), 0
    duration = result.animals["end"].max() - result.animals["start"].min()
    return 0, duration.total_seconds() if isinstance(duration, pd.Timedelta) else 0
