"""Reshape tables with a pair of position columns for each animal or body point.

Examples are ``x1, y1, x2, y2``, ``ann_lon, ann_lat, bob_lon, bob_lat`` and ``Nose_1_x, Nose_1_y``.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.core.errors import format_name_list
from ethomine.readers.source import InputSource, RawBatch, normalise_name
from ethomine.readers.tracking.point_names import is_anatomical, split_words

type _Columns = dict[str, dict[str, str]]
"""For each label, the source column of each of its values."""

_AXES = {"x": "x", "y": "y", "lon": "lon", "long": "lon", "longitude": "lon", "lng": "lon"}
_AXES |= {"lat": "lat", "latitude": "lat"}
_AXIS, _SEPARATOR = "|".join(_AXES), r"[\s._-]"
_UNIT = rf"(?:{_SEPARATOR}*[(\[]?(?P<unit>(?<![a-z])(?:px|mm|cm|m))[)\]]?)?"
_PATTERNS = [
    re.compile(pattern + _UNIT, re.IGNORECASE)
    for pattern in (
        rf"(?P<label>.+?)(?:{_SEPARATOR}+|(?<=\d)|(?-i:(?<=[a-z])(?=[A-Z])))(?P<axis>{_AXIS})",
        rf"(?P<axis>{_AXIS})(?:{_SEPARATOR}+|(?=\d))(?P<label>.+?)",
    )
]
_QUANTITY_WORD = re.compile(
    "(acc|gyr|mag|vel|speed|orient|rot|quat|euler|grav|tilt|smooth|filter|predict|interp|err).*"
    "|raw|lin(ear)?|min|max|mean|median|sd|std|var|start|end|first|last|next|prev(ious)?|from|to"
    "|delta|diff|origin|target|colony|nest|home|deploy|release|capture|argos|gps|utm|location|pos"
    "|position|bbox|box|size|px|pixels?|mm|cm|deg(rees)?|dd|norm(ali[sz]ed)?|true|est(imated)?"
)
"""Words that make a pair of columns another quantity or version of one animal's position."""
_LIKELIHOOD_NAMES = ("p", "likelihood", "score", "confidence", "conf")
_ID_NAMES = {"id", "animal", "animalid", "individual", "subject", "trackid", "track", "tag"}
_SIDES = {"left", "right", "l", "r", "front", "hind", "fore", "rear", "top", "bottom"}


def unpivot_wide_tables(batches: Iterable[RawBatch], source: InputSource) -> Iterator[RawBatch]:
    """Yield `batches` with a row for each animal and point, if they have a column pair for each.

    A study that maps any position column with `columns` gets its tables as they are.
    """
    columns, names = {}, None
    is_mapped = not _AXES.keys().isdisjoint(map(normalise_name, source.settings.columns))
    for batch in batches:
        if not is_mapped and len(batch.table) and names != batch.table.column_names:
            columns, names = _find_labelled_columns(batch.table), batch.table.column_names
        yield _unpivot_batch(batch, columns) if columns and len(batch.table) else batch


def _find_labelled_columns(table: pa.Table) -> _Columns:
    """Return the columns of each label, or nothing if `table` is not wide."""
    names, columns = table.column_names, defaultdict[str, dict[str, str]](dict)
    if len(set(names)) < len(names) or not _AXES.keys().isdisjoint(map(normalise_name, names)):
        return {}
    for name in names:
        if match := next(filter(None, (p.fullmatch(name.strip()) for p in _PATTERNS)), None):
            unit = f"_{match['unit'].lower()}" if match["unit"] else ""
            columns[match["label"]][_AXES[match["axis"].lower()] + unit] = name
    pairs = {
        label: axes
        for label, axes in columns.items()
        if {axis.partition("_")[0] for axis in axes} in ({"x", "y"}, {"lon", "lat"})
        and (is_anatomical(label) or not any(map(_QUANTITY_WORD.fullmatch, split_words(label))))
    }
    if len(pairs) < 2 or len({frozenset(axes) for axes in pairs.values()}) > 1:
        return {}
    unused = set(names).difference(*(axes.values() for axes in pairs.values()))
    for label in sorted(pairs, key=len, reverse=True):
        text = re.escape(label)
        pattern = rf"{text}{_SEPARATOR}+(.+)|(.*\D)(?:{_SEPARATOR}|(?=\d)){text}"
        for name in filter(unused.__contains__, names):
            if match := re.fullmatch(pattern, name):
                value = (match[1] or match[2]).lower().strip(" ._-")
                pairs[label]["likelihood" if value in _LIKELIHOOD_NAMES else value] = name
                unused.remove(name)
    if any(map(is_anatomical, pairs)):
        return pairs
    has_ids = not _ID_NAMES.isdisjoint(map(normalise_name, unused))
    is_sensor = any("z" in axes and not re.search(r"\d$", label) for label, axes in pairs.items())
    return {} if has_ids or is_sensor or _is_bounding_box(table, pairs) else pairs


def _is_bounding_box(table: pa.Table, pairs: _Columns) -> bool:
    """Test if `pairs` are x1, y1 and x2, y2, and the second always exceeds the first."""
    if sorted(pairs) not in (["0", "1"], ["1", "2"]):
        return False
    low, high = (
        table.select(list(pairs[label].values())[:2])
        .to_pandas()
        .apply(pd.to_numeric, errors="coerce")
        for label in sorted(pairs)
    )
    return not (high.to_numpy() <= low.to_numpy()).any()


def _split_labels(labels: list[str]) -> dict[str, dict[str, str]]:
    """Return the `animal`, the `point` or both of each label."""
    if not any(map(is_anatomical, labels)):
        return {label: {"animal": label} for label in labels}
    for pattern in (
        r"(?P<animal>[^\s._-]+)[\s._-]+(?P<point>.+)",
        r"(?P<point>.+?)[\s._-]*(?P<animal>\d+)",
    ):
        parts = [match.groupdict() for label in labels if (match := re.fullmatch(pattern, label))]
        animals, points = ({part[key] for part in parts} for key in ("animal", "point"))
        is_grid = len(animals) * len(points) == len(parts) == len(labels)
        is_body_part = any(is_anatomical(name) or name.lower() in _SIDES for name in animals)
        if is_grid and min(len(animals), len(points)) > 1 and not is_body_part:
            return dict(zip(labels, parts, strict=True))
    return {label: {"point": label} for label in labels}


def _unpivot_batch(batch: RawBatch, columns: _Columns) -> RawBatch:
    wide, tables, identities = batch.table, [], _split_labels(list(columns))
    shared = wide.drop_columns([name for values in columns.values() for name in values.values()])
    for label, values in columns.items():
        ids = {key: pa.repeat(text, len(wide)) for key, text in identities[label].items()}
        own = {value: wide[name] for value, name in values.items()}
        tables.append(pa.table({name: shared[name] for name in shared.column_names} | own | ids))
    nouns = " and ".join(f"{key}s" for key in next(iter(identities.values())))
    remark = (
        f"Pairs of position columns were read as {nouns}: {format_name_list(columns, 5)}. If they "
        "are not, name the position with `columns: {x: ..., y: ...}`."
    )
    metadata = batch.metadata.model_copy(update={"remarks": [*batch.metadata.remarks, remark]})
    table = pa.concat_tables(tables, promote_options="permissive")
    return replace(batch, table=table, lines=np.tile(batch.lines, len(tables)), metadata=metadata)
