"""Reject positions that were never measured, or not by the track's own sensor."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import values
from ethomine.cleaning.rows import RowSet, rank_groups
from ethomine.cleaning.staging.ordering import SERIES
from ethomine.cleaning.tracks import fixes
from ethomine.cleaning.tracks.fixes import Mask
from ethomine.core.geometry import Floats

ZERO_POSITION = "the position is (0, 0)"
PLACEHOLDER = "the position is a code for missing, such as (-1, -1)"
NO_FIX = "the logger reports no fix"
IMPRECISE_SENSOR = "an Argos or other imprecise location among GPS fixes"
INVALID_ARGOS = "an Argos location of class Z, which is invalid"

PLACEHOLDER_VALUES = (0, -1, -99, -999, -9999, 9999)
MIN_PLACEHOLDER_STEPS = 5
"""A placeholder is further than this many typical steps from where its track enters or leaves."""
MIN_GPS_FRACTION = 0.2
"""A series with fewer GPS fixes is a track of the other sensor, and keeps all its locations."""

_NO_FIX_TEXT = "(gps)?no(gps)?(fix|sats?|satellites|signal|position)"
_FAILURE_TEXT = f"{_NO_FIX_TEXT}|(gps|fix)?(none|invalid|void|v|fail(ed|ure)?|timeout|false|no)"
_NO_FIX_FLAGS = {  # By column name, the values that mean no fix. Both are in lower case.
    "eobs_status": "[bcd]",
    "(gps_|gnss_)?(fix_?(type|status|quality|mode|valid|success)(_raw)?|valid(ity)?|valid_fix)"
    "|(eobs_)?type_of_fix|(gps|gnss|rmc)_(status|quality|fix)": f"{_FAILURE_TEXT}|0",
    "fix": _FAILURE_TEXT,
    "status|quality|mode|type|notes?|comments?": _NO_FIX_TEXT,
    "(gps_)?(n_?|num_?|no_of_|number_of_)?(sats?|satellites?)(_?count|_used)?": "0",
}
_SENSOR_COLUMNS = ("sensor_type", "sensor_type_id", "sensor", "location_type", "type", "source")
_CLASS_COLUMNS = ("argos_lc", "lc", "location_class", "loc_class", "argos_class")
# The numbers are Movebank's ids of the sensor types.
_GPS_SENSOR = "((fast(loc)?|argos)?(gps|gnss).*|653)"
_IMPRECISE_SENSOR = "(argos(doppler.*)?|doppler.*|.*geolocat.*|radiotransmitter|82798|3886361|673)"


def _match_values(rows: RowSet, name: str, pattern: str) -> Mask:
    """Return where the column `name` matches `pattern`, ignoring case and punctuation."""
    encoded = values.map_values(rows.table[name], values.to_text)
    texts = pc.replace_substring_regex(pc.utf8_lower(encoded.dictionary), r"[\s_-]", "")
    is_match = pc.match_substring_regex(texts, f"^({pattern})$").take(encoded.indices)
    return np.asarray(is_match.fill_null(False))


def _compute_series_fractions(rows: RowSet, mask: Mask, among: Mask) -> Floats:
    """Return for each row the fraction of its series' rows `among` for which `mask` is true."""
    series = rows[SERIES].to_numpy()
    return (np.bincount(series, mask & among) / np.bincount(series, among).clip(1))[series]


def reject_failed_fixes(rows: RowSet) -> None:
    """Reject the positions that a status column marks, which are stale or arbitrary.

    A column that marks every fix of a series is unused, and is ignored.
    """
    for name in rows.public_columns:
        pattern = next((text for key, text in _NO_FIX_FLAGS.items() if re.fullmatch(key, name)), "")
        if name == "status" and _match_values(rows, name, "[av]").all():  # As in NMEA's RMC.
            pattern = "v"
        if pattern and (is_marked := _match_values(rows, name, pattern)).any():
            is_located = fixes.find_rows_with_values(rows, ["lon"])
            is_used = _compute_series_fractions(rows, is_marked, is_located) < 1
            rows.reject(is_marked & is_used & is_located, NO_FIX)


def reject_imprecise_locations(rows: RowSet) -> None:
    """Reject Argos and geolocator positions in a GPS track, since they are kilometres off."""
    class_column = next(filter(rows.__contains__, _CLASS_COLUMNS), None)
    sensors = [(name, _GPS_SENSOR, _IMPRECISE_SENSOR) for name in _SENSOR_COLUMNS if name in rows]
    has_gps_class = class_column and not sensors
    for name, gps, other in [(class_column, "g|gps", "[0-3abz]")] if has_gps_class else sensors:
        if name and (is_other := _match_values(rows, name, other)).any():
            is_gps = _match_values(rows, name, gps)
            is_mixed = _compute_series_fractions(rows, is_gps, is_gps | is_other)
            rows.reject(is_other & (is_mixed >= MIN_GPS_FRACTION), IMPRECISE_SENSOR)
    if class_column and (is_invalid := _match_values(rows, class_column, "z")).any():
        for name, gps, _ in sensors:  # A GPS fix may carry the class of its transmission.
            is_invalid = is_invalid & ~_match_values(rows, name, gps)
        rows.reject(is_invalid, INVALID_ARGOS)


def reject_placeholders(rows: RowSet) -> None:
    """Reject planar positions such as (0, 0), unless the track walks to them.

    A body point that is always at (0, 0) was never detected, unless poses are centred on it.
    """
    x, y = rows.get_floats("x"), rows.get_floats("y")
    is_code = x == y
    is_code[is_code] = np.isin(x[is_code], PLACEHOLDER_VALUES)
    if not is_code.any():
        return
    is_false = np.zeros(len(rows), bool)
    for span in fixes.iter_flagged_series(rows, is_code):
        points, is_suspect = np.column_stack([x[span], y[span]]), is_code[span]
        groups, is_centred = np.zeros(len(points), int), True
        if "point" in rows and not is_suspect.all():
            groups = rank_groups(rows.table[span], ["point"])[0]
            is_centred = bool((points[~is_suspect] < 0).mean() > 0.1)
        for group in np.unique(groups[is_suspect]):
            indices = np.flatnonzero((groups == group) & ~np.isnan(points[:, 0]))
            is_false[span.start + indices] = (
                _find_isolated_codes(points[indices], is_suspect[indices])
                if not is_suspect[indices].all()
                else not is_centred
            )
    reasons = pc.if_else(pa.array(x == 0), ZERO_POSITION, PLACEHOLDER)
    rows.reject(is_false, reasons)


def _find_isolated_codes(points: Floats, is_code: Mask) -> Mask:
    """Return which of the `points` that are `is_code` are usually reached and left by a leap."""
    lengths, is_isolated = fixes.compute_step_lengths(points), np.zeros(len(points), bool)
    steps = lengths[~is_code[1:] & ~is_code[:-1] & (lengths > 0)]
    for value in np.unique(points[is_code, 0]) if len(steps) else ():
        is_value = is_code & (points[:, 0] == value)
        legs = lengths[is_value[1:] != is_value[:-1]]
        if np.median(legs) > MIN_PLACEHOLDER_STEPS * np.quantile(steps, 0.9):
            is_isolated |= is_value
    return is_isolated
