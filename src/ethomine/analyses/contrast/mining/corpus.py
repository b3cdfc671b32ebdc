"""Sequences of symbols as one array of integers, the input of the miners."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.core.errors import ErrorCode, EthomineError

SEPARATOR = 0
MAX_SYMBOL_COUNT = 250_000_000
MAX_ALPHABET_SIZE = 65_535


@dataclass(frozen=True)
class Corpus:
    """All sequences, concatenated.

    Attributes
    ----------
    text
        Symbol codes, from 1. `SEPARATOR` ends each sequence and marks each break inside one.
    offsets
        The start of each sequence in `text`, followed by the length of `text`.
    alphabet
        The symbol of each code, sorted, with None for `SEPARATOR`.
    """

    text: NDArray[np.unsignedinteger]
    offsets: NDArray[np.int64]
    alphabet: NDArray[np.object_]

    @classmethod
    def from_codes(
        cls, codes: NDArray, lengths: NDArray, symbols: Sequence[Any], breaks: NDArray | None = None
    ) -> Corpus:
        """Encode sequences of these `lengths`, concatenated in `codes` as indices into `symbols`.

        No pattern spans a code of -1, or the boundary before a position in `breaks`.
        """
        validate_symbol_count(len(codes))
        validate_alphabet_size(len(symbols))
        order = sorted(range(len(symbols)), key=lambda i: _build_sort_key(symbols[i]))
        sorted_codes = np.zeros(len(symbols) + 1, np.uint8 if len(symbols) < 256 else np.uint16)
        sorted_codes[order] = np.arange(1, len(symbols) + 1)
        ends = np.cumsum(lengths, dtype=np.int64)
        cuts = np.zeros(0, np.int64) if breaks is None else np.setdiff1d(breaks, [0, *ends])
        text = np.insert(sorted_codes[codes], np.sort(np.concatenate([ends, cuts])), SEPARATOR)
        stops = ends + np.arange(1, len(ends) + 1) + np.searchsorted(cuts, ends)
        alphabet = np.fromiter([None, *(symbols[i] for i in order)], object)
        return cls(text, np.concatenate([[0], stops]), alphabet)

    @classmethod
    def from_sequences(cls, sequences: Iterable[Any]) -> Corpus:
        """Encode lists or arrays of symbols, or strings of symbols separated by spaces."""
        rows = [] if isinstance(sequences, str | pd.DataFrame | Mapping) else list(sequences)
        if not rows or not all(hasattr(row, "__len__") for row in rows):
            message = "`sequences` must be a list of sequences, each a list or array of symbols."
            raise EthomineError(message, ErrorCode.INVALID_INPUT)
        if all(isinstance(row, str) for row in rows):
            has_spaces = any(len(row.split()) > 1 for row in rows)
            rows = [row.split() if has_spaces else list(row) for row in rows]
        lengths = np.fromiter(map(len, rows), np.int64)
        if all(isinstance(row, np.ndarray) and row.dtype.kind in "iuf" for row in rows):
            values = np.concatenate(rows)
        elif (characters := _encode_characters(rows, int(lengths.sum()))) is not None:
            alphabet = np.flatnonzero(np.bincount(characters))
            codes = np.zeros(256, np.uint8)
            codes[alphabet] = np.arange(len(alphabet))
            return cls.from_codes(codes.take(characters), lengths, list(map(chr, alphabet)))
        else:
            lists = (row.tolist() if isinstance(row, np.ndarray) else row for row in rows)
            values = np.fromiter(chain.from_iterable(lists), object, lengths.sum())
        codes, symbols = pd.factorize(values, size_hint=64)
        return cls.from_codes(codes, lengths, symbols.tolist())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def count_windows(self, length: int) -> NDArray[np.float64]:
        """Count, for each sequence, the windows of `length` symbols that contain no break."""
        sequences, lengths = self._unbroken_runs
        return np.bincount(sequences, np.maximum(lengths - length + 1, 0), len(self)).astype(float)

    @cached_property
    def _unbroken_runs(self) -> tuple[NDArray, NDArray]:
        """The sequence and the length of each stretch of symbols between separators."""
        starts, stops = (
            np.flatnonzero(np.diff(self.text != SEPARATOR, prepend=False)).reshape(-1, 2).T
        )
        return self.find_sequences(starts), stops - starts

    def encode_pattern(self, symbols: Iterable[Any]) -> NDArray[np.unsignedinteger]:
        """Return the codes of `symbols`, which must all be in the alphabet."""
        codes = {symbol: code for code, symbol in enumerate(self.alphabet)}
        return np.array([codes[symbol] for symbol in symbols], self.text.dtype)

    def find_sequences(self, positions: NDArray) -> NDArray[np.intp]:
        """Return the index of the sequence at each of `positions` in `text`."""
        return np.searchsorted(self.offsets, positions, side="right") - 1


def _encode_characters(sequences: list[Any], symbol_count: int) -> NDArray[np.uint8] | None:
    """Return the symbols as bytes if each is one ASCII character: far faster than hashing them."""
    try:
        joined = "\0".join(["\0".join(sequence) for sequence in sequences]).encode("ascii")
    except TypeError, UnicodeError:
        return None
    characters = np.frombuffer(joined, np.uint8)[::2].copy()
    return characters if len(joined) == 2 * symbol_count - 1 and characters.all() else None


def _build_sort_key(symbol: Any) -> tuple[bool, Any]:
    return (False, symbol) if isinstance(symbol, int | float) else (True, str(symbol))


def validate_symbol_count(count: float) -> None:
    """Raise an error if a corpus of `count` symbols is too large to mine."""
    if count > MAX_SYMBOL_COUNT:
        message = f"There would be {count:,.0f} symbols, and the limit is {MAX_SYMBOL_COUNT:,}. "
        raise EthomineError(
            message + "Choose a longer `step`.", ErrorCode.LIMIT_EXCEEDED, key="step"
        )


def validate_alphabet_size(size: float) -> None:
    """Raise an error if an alphabet of `size` symbols is too large to mine."""
    if size > MAX_ALPHABET_SIZE:
        message = (
            f"There are {size:,.0f} different symbols, and the limit is {MAX_ALPHABET_SIZE:,}. "
            "Patterns need symbols that recur: use fewer variables in `symbols`, or fewer levels."
        )
        raise EthomineError(message, ErrorCode.LIMIT_EXCEEDED, key="symbols")


def format_pattern(symbols: Iterable[Any]) -> str:
    """Format a pattern in the paper's run-length notation.

    >>> format_pattern("aaab"), format_pattern(["lie down", "sit"])
    ('a×3 b', 'lie down → sit')
    """
    runs = ((symbol, len(list(run))) for symbol, run in groupby(symbols))
    texts = [f"{symbol}×{count}" if count > 1 else str(symbol) for symbol, count in runs]
    return (" → " if any(" " in text for text in texts) else " ").join(texts)
