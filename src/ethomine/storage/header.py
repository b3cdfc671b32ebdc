"""The JSON header of every stored table and model: versions, provenance and typed metadata."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ethomine import __version__
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.metadata import Metadata

FORMAT_VERSION = 1
HEADER_KEY = "ethomine"
METADATA_KEY = "notes"
"""The stored name of the typed metadata inside the header."""

_provenance: ContextVar[dict[str, Any]] = ContextVar("provenance")


@contextmanager
def record_provenance(parameters: Mapping[str, Any], seed: int | None) -> Iterator[None]:
    """Record `parameters` and `seed` in every file that is stored inside the block."""
    with _provenance.set({"parameters": parameters, "seed": seed}):
        yield


def serialise_header(metadata: Metadata | None, **stored_fields: Any) -> str:
    """Return the header of a file with this `metadata`, extended by `stored_fields`."""
    header = {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        **_provenance.get({"parameters": {}, "seed": None}),
        METADATA_KEY: (metadata.model_dump() if metadata else {}) | stored_fields,
    }
    return json.dumps(header, default=lambda array: array.tolist())


def parse_header(text: str | bytes, path: str | Path) -> dict[str, Any]:
    """Parse the header of the file at `path`, and refuse a format from a later release."""
    header = json.loads(text)
    if header["format_version"] > FORMAT_VERSION:
        raise EthomineError(
            f"{path} was written by ethomine {header['package_version']}, in a newer format than "
            f"version {__version__} reads. Upgrade ethomine.",
            ErrorCode.UNREADABLE_FILE,
        )
    return header
