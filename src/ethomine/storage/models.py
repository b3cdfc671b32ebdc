"""Store a fitted model as named arrays and a JSON header in one NumPy archive, with no pickle."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.metadata import Metadata
from ethomine.storage.header import HEADER_KEY, METADATA_KEY, parse_header, serialise_header


def save_model(
    path: str | Path, method: str, metadata: Metadata, arrays: Mapping[str, NDArray]
) -> None:
    """Write a model of the analysis `method`. Pass bytes as an array of ``uint8``."""
    header = np.frombuffer(serialise_header(metadata, method=method).encode(), np.uint8)
    with Path(path).open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **{HEADER_KEY: header}, **arrays)


def load_model[M: Metadata](
    path: str | Path,
    method: str,
    metadata_type: type[M],
) -> tuple[M, dict[str, NDArray]]:
    """Return the metadata and arrays that `save_model` wrote for `method`."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = arrays.pop(HEADER_KEY).tobytes()
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise EthomineError(
            f"{path} is not a model that ethomine saved, or is damaged.", ErrorCode.UNREADABLE_FILE
        ) from error
    stored = parse_header(header, path)[METADATA_KEY]
    if (stored_method := stored.pop("method")) != method:
        raise EthomineError(
            f"{path} is a model of {stored_method}, and cannot be used by {method}.",
            ErrorCode.INCOMPATIBLE_MODEL,
        )
    return metadata_type.model_validate(stored, by_alias=True, by_name=False), arrays
