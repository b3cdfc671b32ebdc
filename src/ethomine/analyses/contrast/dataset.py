"""Read the symbols and sequences of a contrast, and store the patterns mined from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.mining.corpus import SEPARATOR, Corpus
from ethomine.analyses.contrast.mining.search import FoldedPatterns, SymbolPatternSearch
from ethomine.analyses.contrast.schemas import (
    ANIMAL_KEYS,
    MINED,
    SEQUENCES,
    DiscretisationMetadata,
    MiningMetadata,
)
from ethomine.core.times import to_seconds
from ethomine.stats.design import build_designs
from ethomine.storage.tables import read_arrow, read_table


@dataclass(frozen=True)
class SymbolDataset:
    """The two tables that `discretise_table` writes."""

    symbols_path: Path
    sequences_path: Path

    @cached_property
    def metadata(self) -> DiscretisationMetadata:
        """How the symbols were made, and what they mean."""
        return SEQUENCES.read_metadata(self.sequences_path)

    @cached_property
    def all_sequences(self) -> pd.DataFrame:
        """All sequences, including the excluded ones."""
        return read_table(self.sequences_path)

    @cached_property
    def sequences(self) -> pd.DataFrame:
        """The included sequences: row i is sequence i."""
        included = self.all_sequences.dropna(subset="sequence", ignore_index=True)
        return included.astype({"sequence": "int32"})

    @cached_property
    def record_index(self) -> NDArray[np.intp]:
        """The record of each sequence. The days or periods of one animal and group form one."""
        if self.metadata.sequence_noun not in ("day", "period"):
            return np.arange(len(self.sequences))
        keys = self.sequences.columns.intersection([*ANIMAL_KEYS, "predictor"]).tolist()
        return self.sequences.groupby(keys).ngroup().to_numpy()

    @cached_property
    def observed_intervals(self) -> pd.DataFrame:
        """The ``sequence``, ``phase``, ``start`` and ``end`` of `metadata.observed_intervals`."""
        dtypes = {"sequence": "int64", "phase": "str", "start": "float64", "end": "float64"}
        return pd.DataFrame(self.metadata.observed_intervals, columns=list(dtypes)).astype(dtypes)

    @cached_property
    def corpus(self) -> Corpus:
        """The symbols, encoded for the miners."""
        parts = [
            (self.encode_symbols(batch["symbol"]), batch["break"].to_numpy())
            for batch in self.iter_batches(["symbol", "break"])
        ]
        codes, is_break = map(np.concatenate, zip(*parts, strict=True))
        lengths, alphabet = self.sequences["steps"].to_numpy(), list(self.metadata.alphabet)
        return Corpus.from_codes(codes, lengths, alphabet, np.flatnonzero(is_break))

    def iter_batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Yield the row groups of the symbol table."""
        file = pq.ParquetFile(self.symbols_path)
        return (file.read_row_group(group, columns) for group in range(file.num_row_groups))

    def read_steps(self, rows: NDArray, columns: Sequence[str]) -> pd.DataFrame:
        """Read `rows` of the symbol table, in the order given."""
        order, parts, offset = np.argsort(rows), [], 0
        sorted_rows = rows[order]
        for batch in self.iter_batches(columns):
            first, stop = np.searchsorted(sorted_rows, [offset, offset + len(batch)])
            parts.append(batch.take(sorted_rows[first:stop] - offset))
            offset += len(batch)
        return pa.concat_tables(parts).take(np.argsort(order)).to_pandas()

    def encode_symbols(self, symbols: pa.ChunkedArray) -> NDArray[np.uint16]:
        """Return the index of each of `symbols` in the alphabet of `metadata`."""
        column = symbols.combine_chunks()
        codes = pd.Index(list(self.metadata.alphabet)).get_indexer(column.dictionary.to_pylist())
        return codes.astype(np.uint16).take(column.indices.to_numpy())

    def find_step_rows(self, positions: NDArray) -> NDArray[np.intp]:
        """Return the rows of the symbol table at `positions` of the corpus."""
        return positions - np.searchsorted(np.flatnonzero(self.corpus.text == SEPARATOR), positions)

    def build_search(self, config: Contrast) -> SymbolPatternSearch:
        """Return the search that `config` specifies."""
        groups = self.sequences["group"].to_numpy(object)
        options = config.length, config.min_support, config.top, config.skip
        designs = build_designs(groups, reference=config.reference)
        return SymbolPatternSearch.from_options(groups, designs, *options)

    def write_mined(self, path: Path, mined: FoldedPatterns) -> None:
        """Write the patterns that were mined from `corpus`."""
        rows = np.arange(len(mined) + 1, dtype=np.int64)
        buffers = [None, pa.py_buffer(rows * mined.bits.shape[1]), pa.py_buffer(mined.bits)]
        columns = [
            pa.LargeListArray.from_arrays(mined.offsets, mined.codes),
            mined.min_lengths,
            pa.ListArray.from_arrays(rows * mined.support.shape[1], mined.support.ravel()),
            pa.Array.from_buffers(pa.large_binary(), len(mined), buffers),
            mined.is_candidate,
        ]
        alphabet, groups = self.corpus.alphabet.tolist(), sorted(self.sequences["group"].unique())
        metadata = MiningMetadata(alphabet=alphabet, groups=groups, limits=mined.limits)
        MINED.write(path, pa.table(columns, names=list(MINED.columns)), metadata)

    def read_mined(self, path: Path) -> FoldedPatterns:
        """Read the patterns that `write_mined` wrote."""
        table, metadata = read_arrow(path), MINED.read_metadata(path)
        codes, support = table["codes"].combine_chunks(), table["support"].combine_chunks()
        bits, width = table["sequences"].combine_chunks().buffers()[2], (len(self.corpus) + 7) // 8
        return FoldedPatterns(
            codes=codes.flatten().to_numpy().astype(self.corpus.text.dtype),
            offsets=codes.offsets.to_numpy(),
            min_lengths=table["shortest"].to_numpy(),
            support=support.flatten().to_numpy().reshape(len(table), len(metadata.groups)),
            bits=np.frombuffer(bits, np.uint8, len(table) * width).reshape(-1, width),
            is_candidate=table["tested"].to_numpy(),
            limits=metadata.limits,
        )


def convert_bounds_to_seconds(rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` with ``start`` and ``end`` in seconds."""
    return rows.assign(start=to_seconds(rows["start"]), end=to_seconds(rows["end"]))
