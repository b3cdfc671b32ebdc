"""Determine the unit of a column of durations whose name states none."""

import numpy as np
import pandas as pd

from ethomine.cleaning.rows import RowSet, rank_groups
from ethomine.cleaning.timestamps.parsing import TimeParser
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats

_TIME_UNITS = ("milliseconds", "minutes", "hours", "frames")
_MAX_OVERLAP_RATIO, _GROSS_OVERLAP_RATIO = 1.5, 20
_MIN_MILLISECONDS = 20


def _compute_median_ratio(rows: RowSet, durations: Floats, keys: list[str]) -> float:
    """Return the median of `durations` over the seconds to the next row with the same `keys`."""
    groups = rank_groups(rows.table, [key for key in keys if key in rows])[0]
    order = np.lexsort([times := rows.get_floats("time"), groups])
    steps = -pd.Series(times[order]).groupby(groups[order]).diff(-1).to_numpy()
    is_valid = (steps > 0) & (durations[order] > 0)
    return float(np.median(durations[order][is_valid] / steps[is_valid])) if is_valid.any() else 0


def infer_duration_unit(
    rows: RowSet, durations: Floats, time_style: str | None, parser: TimeParser
) -> str:
    """Return seconds or the unit of the time column, whichever fits the spacing of `rows`.

    A bout cannot outlast the start of the same animal's next bout of the same kind.
    """
    if not (durations > 0).any() or "time" not in rows:
        return "seconds"
    series = ["_file", "session", "animal"]
    overlap = _compute_median_ratio(rows, durations, [*series, "behaviour", "partner", "rater"])
    if time_style not in _TIME_UNITS:
        if overlap <= _GROSS_OVERLAP_RATIO or not ("behaviour" in rows or "partner" in rows):
            return "seconds"
        cause, units = "as seconds, each would last past the next", ["milliseconds", "seconds"]
    else:
        scale = float(parser.to_seconds(np.ones(1), time_style)[0])
        coarse, fine = ("seconds", time_style) if scale < 1 else (time_style, "seconds")
        if overlap * max(scale, 1) > _MAX_OVERLAP_RATIO:
            return fine
        positive = durations[durations > 0]
        is_too_fine = (time_style == "frames" and (positive % 1).any()) or (
            time_style == "milliseconds" and np.median(positive) < _MIN_MILLISECONDS
        )
        if is_too_fine or _compute_median_ratio(rows, durations, series) * max(scale, 1) > 0.9:
            return coarse
        cause, units = f"the times are in {time_style}", [time_style, "seconds"]
    message = f"the durations have no unit, and {cause}. Set `duration_unit: {units[0]}` or "
    code = ErrorCode.AMBIGUOUS_DURATION_UNIT
    raise EthomineError(f"{message}`{units[1]}`.", code, key="duration_unit", candidates=units)
