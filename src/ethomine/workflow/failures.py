"""The cause of a failed job, which the job leaves at the end of its log."""

import errno
from collections.abc import Iterable
from pathlib import Path

from ethomine.core.errors import EthomineError

CAUSE_PREFIX = "Cause: "


def describe_exception(error: Exception, log: str) -> str:
    """Return the message that a user sees for `error`, raised in the job that writes `log`."""
    if isinstance(error, MemoryError):
        return "The step ran out of memory."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk or your quota is full ({error.strerror}). Free some space, and run again."
    if isinstance(error, EthomineError | OSError):
        return str(error)
    return (
        f"{type(error).__name__}: {error}\n"
        f"This is a fault in ethomine. Please report it, with {log} from the results directory."
    )


def extract_error_message(logs: Iterable[str]) -> str | None:
    """Return the cause at the end of the first of `logs` that has one."""
    for log in filter(Path.is_file, map(Path, logs)):
        text = "\n" + log.read_text(errors="replace")
        _, prefix, cause = text.rpartition(f"\n{CAUSE_PREFIX}")
        if prefix:
            return cause.strip()
    return None
