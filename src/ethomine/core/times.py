"""The two time types of a table: instants in UTC, or seconds from the session's start."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

INSTANT = pa.timestamp("us", tz="UTC")
ELAPSED = pa.float64()


def to_seconds(times: pd.Series) -> NDArray[np.float64]:
    """Return times as seconds, from 1970 for instants. A missing time is NaN."""
    if pd.api.types.is_datetime64_any_dtype(times):
        instants = times.to_numpy("datetime64[us]")
        return np.where(np.isnat(instants), np.nan, instants.view(np.int64) / 1e6)
    return times.to_numpy(np.float64, na_value=np.nan)


def from_seconds(
    seconds: ArrayLike, time_type: pa.DataType
) -> pd.DatetimeIndex | NDArray[np.float64]:
    """Undo `to_seconds`, for a column whose type is `time_type`."""
    values = np.asarray(seconds, np.float64)
    if time_type != INSTANT:
        return values
    return pd.DatetimeIndex(np.rint(values * 1e6).astype("datetime64[us]"), tz="UTC")
