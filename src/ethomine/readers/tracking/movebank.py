"""Movebank's conventions, in whichever format an export was saved.

The web export spells ``location-long``, the API ``location_long`` and R ``location.long``; all
reach this module as ``location_long``. `cleaning.kinds` maps them to standard names.
"""

import re
from collections.abc import Collection
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

NOT_VISIBLE = "marked in Movebank as an outlier or not visible"
_OUTLIER_COLUMNS = ("manually_marked_outlier", "algorithm_marked_outlier", "import_marked_outlier")
_OWN_NAME = re.compile(
    r"location_long|(individual|tag)_local_identifier|(individual_)?taxon_canonical_name|eobs_\w+"
    r"|sensor_type_id|\w+_marked_(outlier|valid)|accelerations_raw|acceleration_raw_x"
)
"""Column names that only Movebank uses."""
_COMMON_NAMES = {"event_id", "study_name", "study_id", "sensor_type", "deployment_id", "visible"}
"""Column names that Movebank uses, and other tables too."""
_REFERENCE_NAMES = {"animal_taxon", "deployment_id", "tag_id", "animal_id", "animal_sex"}
_TRUE = ("true", "t", "1", "wahr", "vrai", "verdadero")
_FALSE = ("false", "f", "0", "falsch", "faux", "falso")


class BurstColumns(NamedTuple):
    """The columns of a burst's samples, axes and rate, and the prefix of one sample's columns."""

    samples: str
    axes: str
    rate: str
    prefix: str


_AXES, _RATE = "acceleration_axes", "acceleration_sampling_frequency_per_axis"
BURST_COLUMNS = (
    BurstColumns("eobs_accelerations_raw", f"eobs_{_AXES}", f"eobs_{_RATE}", "acceleration_raw"),
    BurstColumns("accelerations_raw", _AXES, _RATE, "acceleration_raw"),
    BurstColumns("accelerations", _AXES, _RATE, "acceleration"),
)


def is_export(columns: Collection[str]) -> bool:
    """Test if `columns` are those of an export of any sensor, from the website, the API or R.

    >>> is_export(["timestamp", "location_long", "visible"]), is_export(["timestamp", "visible"])
    (True, False)
    """
    names = set(columns)
    own_count = sum(bool(_OWN_NAME.fullmatch(name)) for name in names)
    common_count = len(names & _COMMON_NAMES) + (names >= {"individual_id", "tag_id"})
    return "timestamp" in names and 3 * own_count + common_count >= 4


def is_in_utc(columns: Collection[str]) -> bool:
    """Test if `columns` are those of an export or of reference data, whose times are in UTC."""
    names = set(columns)
    if names.isdisjoint({"deploy_on_date", "deploy_on_timestamp"}):
        return is_export(names)
    has_own_name = "animal_taxon" in names or any(map(_OWN_NAME.fullmatch, names))
    return has_own_name or len(names & _REFERENCE_NAMES) >= 2


def find_hidden_fixes(table: pa.Table) -> pa.ChunkedArray | None:
    """Return a mask of the fixes to exclude, or None if `table` has no column that flags them."""

    def match_flag(name: str, spellings: tuple[str, ...] = _TRUE) -> pa.ChunkedArray:
        text = pc.ascii_lower(pc.ascii_trim_whitespace(table[name].cast(pa.string())))
        return pc.is_in(text, pa.array(spellings))

    names = table.column_names
    if "visible" in names and is_export(names):
        return match_flag("visible", _FALSE)
    if not (masks := [match_flag(name) for name in _OUTLIER_COLUMNS if name in names]):
        return None
    is_outlier = reduce(pc.or_, masks)
    if "manually_marked_valid" in names:
        return pc.and_not(is_outlier, match_flag("manually_marked_valid"))
    return is_outlier
