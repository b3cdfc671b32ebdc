"""Apply the study keys `recode`, which replaces values, and `where`, which filters rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.spellings import GENOTYPE_WORDS
from ethomine.cleaning.columns.words import has_word
from ethomine.cleaning.rows import decode_column, to_floats
from ethomine.cleaning.statistics import CleaningStatistics
from ethomine.cleaning.timestamps.parsing import parse_time
from ethomine.config.dataset import Condition, Dataset
from ethomine.core.errors import ErrorCode, EthomineError, Problem, format_name_list


def _normalise_value(text: str, is_id: bool) -> str | float:
    """Return the key by which values are compared. Case matters in ids and `Aa`, not in `Male`."""
    text = values.normalise_text(text)
    if is_id:
        return text
    with suppress(ValueError):
        if text.lower() != "nan":
            return float(text)
    return text.casefold() if len(text) > 2 else text


def _match_values(column: pa.Array, texts: Sequence[str], is_id: bool) -> pa.Array:
    encoded, keys = values.encode_text(column), {_normalise_value(text, is_id) for text in texts}
    is_match = [_normalise_value(text, is_id) in keys for text in encoded.dictionary.to_pylist()]
    return pa.array(is_match, pa.bool_()).take(encoded.indices).fill_null("" in keys)


def _fold_value(text: str) -> str:
    """Remove case, spacing, and the zeros that a spreadsheet adds to or drops from an id."""
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)|^0+(?=\d)|\.0$", "", text.casefold())


def record_matches(
    statistics: CleaningStatistics,
    entry: tuple[str, str],
    column: pa.Array,
    texts: Iterable[str],
    *,
    is_id: bool,
) -> None:
    """Record which `texts` are in `column`, or nearly. `entry` is the study's key and column."""
    if not (texts := list(texts)):
        return
    is_sex = has_word(entry[1], ["sex"]) and entry[0] == "where"
    distinct = {text or "" for text in values.to_text(column.unique()).to_pylist()}
    cells = {_normalise_value(cell.lower() if is_sex else cell, is_id): cell for cell in distinct}
    keys = {text: _normalise_value(text.lower() if is_sex else text, is_id) for text in texts}
    statistics.matched_values |= {(*entry, text) for text, key in keys.items() if key in cells}
    if not cells.keys() >= set(keys.values()) and not has_word(entry[1], GENOTYPE_WORDS):
        unmatched = {_fold_value(cells[key]): cells[key] for key in cells.keys() - keys.values()}
        for text in texts:
            if similar := unmatched.get(_fold_value(values.normalise_text(text))):
                statistics.similar_values.add((*entry, text, similar))


def _list_unmatched_values(
    dataset: Dataset, statistics: CleaningStatistics
) -> Iterator[tuple[str, str, list[str]]]:
    entries = [("recode", name, list(mapping)) for name, mapping in dataset.recode.items()]
    entries += [("where", name, condition.values) for name, condition in dataset.where.items()]
    for key, name, texts in entries:
        if texts := [t for t in texts if t and (key, name, t) not in statistics.matched_values]:
            yield key, name, texts


def find_misspelt_values(statistics: CleaningStatistics) -> Iterator[Problem]:
    """Yield the values of `where` and `recode` that match no row, but would if spelt otherwise."""
    for key, name, text, similar in sorted(statistics.similar_values):
        if (key, name, text) not in statistics.matched_values:
            message = f"`{key}`: no row has the {name} {text!r}. Did you mean {similar!r}?"
            yield Problem(ErrorCode.UNKNOWN_NAME, message, key, candidates=(similar,))


def describe_unmatched_values(dataset: Dataset, statistics: CleaningStatistics) -> list[str]:
    """Return a remark for each column of `where` and `recode` with values that match no row."""
    return [
        f"`{key}` on {name} matches no row with {format_name_list(map(repr, texts), 5)}."
        for key, name, texts in _list_unmatched_values(dataset, statistics)
    ]


def recode_column(column: pa.Array, mapping: Mapping[str, str | None], *, is_id: bool) -> pa.Array:
    """Replace values by `mapping`. Ids match exactly; others also in another case or as numbers.

    >>> recode_column(pa.array(["0", "1.0", "2"]), {"0": "m", "1": "f"}, is_id=False).to_pylist()
    ['m', 'f', '2']
    """
    lookup = {_normalise_value(old, is_id): new or None for old, new in mapping.items()}

    def replace_values(distinct: pa.Array) -> pa.Array:
        texts = values.to_text(distinct).to_pylist()
        replaced = [lookup.get(_normalise_value(text or "", is_id), text) for text in texts]
        return pa.array(replaced, pa.string())

    recoded = decode_column(values.map_values(column, replace_values))
    return pc.if_else(column.is_null(), lookup[""], recoded) if lookup.get("") else recoded


def evaluate_condition(
    column: pa.Array,
    name: str,
    condition: Condition,
    dataset: Dataset,
    decimal: str | None,
    is_id: bool,
) -> pa.Array:
    """Return which values of `column`, called `name`, satisfy a `condition` of `where`."""
    masks, is_dated = [pa.repeat(True, len(column))], pa.types.is_timestamp(column.type)
    for texts, is_included in ((condition.is_, True), (condition.not_, False)):
        if texts and name == "sex":
            texts = [variant for text in texts for variant in (text.lower(), text.upper())]
        if texts:
            masks.append(pc.equal(_match_values(column, texts, is_id), is_included))
    if condition.from_ or condition.to:
        is_time = name in ("time", "end") or is_dated
        numbers = to_floats(column if is_time else values.parse_numbers(column, decimal)[0])
        if condition.from_:
            masks.append(numbers >= _parse_bound(condition.from_, name, dataset, is_dated))
        if condition.to and is_dated and ":" not in condition.to:
            masks.append(numbers <= parse_time(f"{condition.to} 23:59:59.999999", dataset))
        elif condition.to:
            masks.append(numbers <= _parse_bound(condition.to, name, dataset, is_dated))
    return reduce(pc.and_, masks)


def compute_time_bounds(
    condition: Condition, dataset: Dataset, is_dated: bool
) -> tuple[float, float]:
    """Return the first and the last second that a `condition` on the column `time` keeps."""
    first, last = condition.from_, condition.to
    last = f"{last} 23:59:59.999999" if last and is_dated and ":" not in last else last
    return (
        _parse_bound(first, "time", dataset, is_dated) if first else float("-inf"),
        _parse_bound(last, "time", dataset, is_dated) if last else float("inf"),
    )


def _parse_bound(text: str, name: str, dataset: Dataset, is_dated: bool) -> float:
    if isinstance(number := _normalise_value(text, is_id=False), float):
        if not is_dated:
            return number
        message = f"`where`: {name} holds dates, so write {text} as 2021-04-13."
    elif is_dated or (name in ("time", "end") and text.count(":") == 2 and " " not in text):
        return parse_time(text, dataset)
    else:
        message = f"`where`: {text!r} is not a number. To filter by date, use the column `time`."
    raise EthomineError(message, ErrorCode.INVALID_STUDY, key="where")
