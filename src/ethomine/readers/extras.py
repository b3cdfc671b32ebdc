"""Import a library that only an optional extra installs."""

from importlib import import_module
from pathlib import Path
from typing import Any

from ethomine.core.errors import ErrorCode, EthomineError


def import_extra(module: str, extra: str, path: Path) -> Any:
    """Import the `module` that is needed to read `path`, or name the `extra` that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        message = f'reading it needs {module}. In your clone of ethomine: pip install ".[{extra}]"'
        raise EthomineError(message, ErrorCode.MISSING_DEPENDENCY, file=path) from error
