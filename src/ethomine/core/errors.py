"""Errors that users can fix, as structured problems, and helpers for their messages."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum, auto
from typing import Any, Self


class ErrorCode(StrEnum):
    """The type of a `Problem`. Code that reacts to a problem tests this, never the message."""

    INVALID_INPUT = auto()
    """A value in a file, or an argument of a function, is malformed or contradictory."""
    INVALID_STUDY = auto()
    """A study key is missing, malformed, or does not suit the data."""
    UNKNOWN_NAME = auto()
    """A named column, value, data set or study does not exist."""
    MISSING_FILE = auto()
    UNREADABLE_FILE = auto()
    INSUFFICIENT_DATA = auto()
    LIMIT_EXCEEDED = auto()
    INCOMPATIBLE_MODEL = auto()
    MISSING_DEPENDENCY = auto()
    DOWNLOAD_FAILED = auto()
    UNUSABLE_RESULTS_DIRECTORY = auto()
    JOB_FAILED = auto()
    INTERLEAVED_ANIMALS = auto()
    """The rows of one series are not one moving animal, and no column separates them."""

    # `ethomine init` can resolve the following by setting `Problem.key`.
    AMBIGUOUS_DATE_ORDER = auto()
    AMBIGUOUS_TIME_UNIT = auto()
    MISSING_FRAME_RATE = auto()
    SWAPPED_COORDINATES = auto()
    INCOMPLETE_TIME_COLUMNS = auto()
    AMBIGUOUS_MARKERS = auto()
    AMBIGUOUS_TRACK_NAMES = auto()
    AMBIGUOUS_READERS = auto()
    AMBIGUOUS_IDS = auto()
    OVERLAPPING_RECORDINGS = auto()
    AMBIGUOUS_LABEL_COLUMN = auto()
    AMBIGUOUS_DURATION_UNIT = auto()
    MISSING_SAMPLE_RATE = auto()


@dataclass(frozen=True)
class Problem:
    """One reason why a study cannot run. ``str(problem)`` is the location and the message.

    Attributes
    ----------
    message
        The cause and the fix, without `file` and `line`.
    key
        The study key that fixes it, relative to its data set or analysis.
    file, line
        The location of the cause. Lines count from 1.
    candidates
        Plausible values of `key`, as JSON values, the likeliest first.
    """

    code: ErrorCode
    message: str
    key: str | None = None
    file: str | None = None
    line: int | None = None
    candidates: tuple[Any, ...] = ()

    def __str__(self) -> str:
        if self.file is None:
            return self.message
        return f"{self.file}{f', line {self.line:,}' if self.line else ''}: {self.message}"


class EthomineError(ValueError):
    """One or more `problems` that the user can fix. It is shown without a traceback.

    The arguments are the attributes of a single `Problem`.

    >>> error = EthomineError("set `rate`.", file="a.csv", line=3, key="rate", candidates=[30])
    >>> str(error), error.problems[0].candidates
    ('a.csv, line 3: set `rate`.', (30,))
    """

    def __init__(
        self,
        message: str,
        code: ErrorCode = ErrorCode.INVALID_INPUT,
        *,
        key: str | None = None,
        file: object = None,
        line: int | None = None,
        candidates: Iterable[Any] = (),
    ) -> None:
        name = None if file is None else str(file)
        self.problems = [Problem(code, message, key, name, line, tuple(candidates))]
        super().__init__(str(self.problems[0]))

    @classmethod
    def from_problems(cls, problems: Iterable[Problem]) -> Self:
        """Create an error whose message has one line for each of `problems`."""
        problems = list(problems)
        error = cls("\n".join(map(str, problems)))
        error.problems = problems
        return error


def format_name_list(names: Iterable[object], max_count: int = 12) -> str:
    """Join the first `max_count` names with commas, and count the rest.

    >>> format_name_list("abcd", max_count=2)
    'a, b and 2 more'
    """
    texts = [str(name) for name in names]
    suffix = f" and {len(texts) - max_count:,} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + suffix


def suggest_closest_name(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that offers the valid name closest to `name`, or else lists them all.

    >>> suggest_closest_name("stpe", ["step", "top"])
    "Did you mean 'step'?"
    """
    spellings = {choice.casefold(): choice for choice in valid_names}
    if matches := get_close_matches(name.casefold(), spellings, n=1):
        return f"Did you mean {spellings[matches[0]]!r}?"
    if not spellings:
        return "There are none."
    return f"Choose from: {format_name_list(spellings.values(), 30)}."
