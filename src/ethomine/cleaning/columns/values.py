"""Convert a column of cells to text or numbers."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.rows import ArrowColumn, combine_chunks, decode_column
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.source import LIKELY_COMMA
from ethomine.readers.tabular.dialect import UNAMBIGUOUS_DECIMALS

MISSING_VALUES = ["", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "--", ".", "?"]
MISSING_VALUES += ["<na>", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"]
"""Cells that denote a missing number or time. In a text column they are ordinary values."""
ENCODED_TEXT = pa.dictionary(pa.int32(), pa.string())

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED_NUMBER = r"^[-+]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"
_AMBIGUOUS_NUMBER = r"^[-+]?[1-9]\d{{0,2}}\{0}\d{{3}}$"
_INVISIBLE = re.compile(  # Joiners and variation selectors matter inside other scripts and emoji.
    "[\x7f-\x9f\xad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    "|(?<![^ -\u024f])[\u200c\u200d\ufe0e\ufe0f]+|[\u200c\u200d]+$"
)
_WIDE_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f]")
_NULL_TEXT = pa.scalar(None, pa.string())


class AmbiguousDecimalError(EthomineError):
    """A `value` such as 1,234 at the index `row`, in a file whose decimal mark is unknown."""

    def __init__(self, row: int, value: str) -> None:
        message = (
            f"the {'comma' if ',' in value else 'point'} in {value!r} could be a decimal mark or "
            'a thousands separator. Set `decimal: ","` or `decimal: "."`.'
        )
        super().__init__(message, ErrorCode.INVALID_STUDY, key="decimal", candidates=",.")
        self.row = row


def is_numeric(column: ArrowColumn) -> bool:
    """Return whether `column` has an integer or floating-point type."""
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def cast_to_string(column: ArrowColumn) -> pa.Array:
    """Format a `column` of any type as text. Integral floats get no point or exponent."""
    array = decode_column(column)
    if pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), None, array)
        is_integral = pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), 2.0**63))
        digits = pc.if_else(is_integral, array, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(digits, array.cast(pa.string()))
    return array.cast(pa.string())


def cast_to_seconds(durations: pa.Array) -> pa.Array:
    """Convert Arrow `durations` to floats."""
    return pc.divide(durations.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)


def normalise_text(text: str) -> str:
    r"""Remove invisible characters and outer blanks, and compose accents, which macOS splits.

    >>> normalise_text("B\xa012\u200b ")
    'B 12'
    """
    return unicodedata.normalize("NFC", _WIDE_SPACE.sub(" ", _INVISIBLE.sub("", text))).strip()


def to_text(column: ArrowColumn) -> pa.Array:
    """Return `column` as the text that `normalise_text` gives, with null for an empty cell."""
    text = pc.utf8_trim_whitespace(cast_to_string(column))
    if pc.string_is_ascii(text).false_count:
        encoded = text.dictionary_encode()
        composed = list(map(normalise_text, encoded.dictionary.to_pylist()))
        text = pa.array(composed, pa.string()).take(encoded.indices)
    is_empty = pc.equal(text, "")
    return pc.if_else(is_empty, _NULL_TEXT, text) if pc.any(is_empty).as_py() else text


def encode_text(column: ArrowColumn) -> pa.DictionaryArray:
    """Return the result of `to_text`, dictionary-encoded."""
    return map_values(column, to_text)


def map_values(column: ArrowColumn, transform: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply `transform` to the distinct values of `column` only. The result is encoded."""
    array = combine_chunks(column)
    encoded = array.dictionary_encode() if array.type != pa.null() else array.cast(ENCODED_TEXT)
    transformed = transform(encoded.dictionary).dictionary_encode()
    indices = encoded.indices.cast(pa.int32())
    if len(transformed.dictionary) != len(transformed):
        indices = transformed.indices.take(indices)
    return pa.DictionaryArray.from_arrays(indices, transformed.dictionary, safe=False)


def mask_missing_values(text: pa.Array) -> pa.Array:
    """Trim `text`, and replace `MISSING_VALUES` with null."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING_VALUES)), _NULL_TEXT, text)


def try_cast(text: pa.Array, target: pa.DataType) -> pa.Array | None:
    """Cast every value, or return None. Failures are slow, so a few values are tried first."""
    with suppress(pa.ArrowInvalid):
        text[:16].cast(target)
        return text.cast(target)
    return None


def parse_numbers(column: ArrowColumn, decimal: str | None) -> tuple[pa.Array, pa.Array | None]:
    """Return finite floats or nulls, and a mask of the invalid cells if there are any.

    >>> numbers, is_invalid = parse_numbers(pa.array(["1,5", "1.234,5", "NA", "x"]), ",")
    >>> numbers.to_pylist(), is_invalid.to_pylist()
    ([1.5, 1234.5, None, None], [False, False, False, True])
    """
    array, is_invalid = decode_column(column), None
    if is_numeric(array):
        numbers = array.cast(pa.float64(), safe=False)
    else:
        text, has_commas = cast_to_string(array), decimal in (",", LIKELY_COMMA)
        numbers = None if has_commas else try_cast(text, pa.float64())
        if numbers is None:
            text = mask_missing_values(text)
            numbers = None if has_commas else try_cast(text, pa.float64())
        if numbers is None:
            encoded = text.dictionary_encode()
            numbers = _parse_localised_numbers(encoded, decimal).take(encoded.indices)
            is_invalid = pc.and_(numbers.is_null(), text.is_valid())
    if pc.all(is_finite := pc.is_finite(numbers)).as_py() is False:
        numbers = pc.if_else(is_finite, numbers, None)
    return numbers, is_invalid if is_invalid is not None and is_invalid.true_count else None


def _parse_localised_numbers(encoded: pa.DictionaryArray, decimal: str | None) -> pa.Array:
    """Parse the distinct values of `encoded`, with decimal commas and thousands separators."""
    match = pc.match_substring_regex
    text = pc.replace_substring(pc.utf8_normalize(to_text(encoded.dictionary), "NFKC"), "−", "-")
    if (is_spaced := match(text, r"^[-+]?\d{1,3}([ '’]\d{3})+([.,]\d*)?$")).true_count:
        text = pc.if_else(is_spaced, pc.replace_substring_regex(text, r"[^-+\d.,]", ""), text)
    if decimal == LIKELY_COMMA:  # The column's own numbers may show exactly one mark.
        marks = [
            mark
            for mark, regex in UNAMBIGUOUS_DECIMALS.items()
            if match(text, f"^{regex}$").true_count
        ]
        decimal = marks[0] if len(marks) == 1 else decimal
    is_ambiguous = match(text, _AMBIGUOUS_NUMBER.format("." if decimal else ","))
    for mark, other_mark in (",.", ".,"):
        is_grouped = match(text, _GROUPED_NUMBER.format(mark, other_mark))
        if mark == (decimal or ".")[0]:
            is_grouped = pc.and_not(is_grouped, match(text, _AMBIGUOUS_NUMBER.format(mark)))
        text = pc.if_else(is_grouped, pc.replace_substring(text, mark, ""), text)
    text = pc.replace_substring(text, ",", ".")
    is_number = match(text, _NUMBER)
    needs_decimal = decimal in (None, LIKELY_COMMA) and is_number.true_count * 2 > len(text)
    if needs_decimal and is_ambiguous.true_count:
        index = pc.index(is_ambiguous, True).as_py()
        row = pc.index(encoded.indices, index).as_py()
        raise AmbiguousDecimalError(row, encoded.dictionary[index].as_py())
    return pc.if_else(is_number, text, _NULL_TEXT).cast(pa.float64())


def infer_column_type(column: ArrowColumn, decimal: str | None) -> pa.Array:
    """Convert a `column` of unknown meaning to floats if all values are numbers, or else to text.

    Numbers that would not round-trip (``007``, ``7000000E12``, a 15-digit tag) are text.
    """
    array = decode_column(column)
    if pa.types.is_duration(array.type):
        array = cast_to_seconds(array)
    if pa.types.is_floating(array.type):
        return parse_numbers(array, ".")[0]
    text = cast_to_string(array)
    for cells in (text[:16], text):
        numbers, is_invalid = parse_numbers(cells, decimal) if len(cells) else (cells, None)
        if is_invalid is not None:
            return encode_text(text)
    is_text = numbers.null_count == len(numbers) or _has_identifiers(text)
    return encode_text(text) if is_text else numbers


def find_non_numeric_value(distinct: pa.Array) -> str | None:
    """Return one of the `distinct` values that is not a number, if four fifths are numbers."""
    numbers = parse_numbers(distinct[:200], ",")[0]
    if len(numbers) < 5 or numbers.null_count * 5 > len(numbers):
        return None
    is_invalid = parse_numbers(distinct, ",")[1]
    return None if is_invalid is None else distinct.filter(is_invalid)[0].as_py()


def _has_identifiers(text: pa.Array) -> bool:
    """Search for leading zeros, bare exponents and long digit strings. Bytes are filtered first."""
    _, offset_buffer, data_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[text.offset : text.offset + len(text) + 1]
    chars, lengths = np.frombuffer(data_buffer, np.uint8)[: offsets[-1]], np.diff(offsets)
    first, second = (chars.take(offsets[:-1] + index, mode="clip") for index in (0, 1))
    is_candidate = (lengths > 1) & (first <= ord("0")) & (first != ord("-")) & (second != ord("."))
    if (long_rows := np.flatnonzero(lengths >= 15)).size:  # Long decimals have an early point.
        prefixes = chars[offsets[long_rows, None] + np.arange(1, 5)]
        is_candidate[long_rows] |= ~(prefixes == ord(".")).any(axis=1)
    if chars[offsets[0] :].max() >= ord("E"):
        exponents = np.flatnonzero(chars[offsets[0] :] | 32 == ord("e")) + offsets[0]
        is_candidate[np.searchsorted(offsets, exponents, "right") - 1] = True
    if not is_candidate.any():
        return False
    pattern = r"^\s*(0\d+|\d+[eE]\d+|\d{15,})\s*$"
    return bool(pc.match_substring_regex(text.filter(is_candidate), pattern).true_count)


def are_integers(numbers: pa.Array) -> bool:
    """Return whether the floats `numbers` can be stored as integers."""
    samples = (part.drop_null().to_numpy() for part in (numbers[:16], numbers))
    return all(((x == np.floor(x)) & (np.abs(x) < 2.0**53)).all() for x in samples)
