"""A numeric data frame that pandas stored with ``to_hdf``, in its table or its fixed format.

The table format pickles its column names. They are decoded without importing or calling anything
that the pickle names.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ethomine.readers.hdf5.files import count_block_rows, decode_text, open_dataset, read_texts
from ethomine.readers.source import IN_MEMORY_FRACTION, InputSource

type ColumnLabel = tuple[str, ...]


@dataclass(frozen=True)
class StoredFrame:
    """The `labels` of a frame's columns, with a name for each level, and access to its rows."""

    labels: list[ColumnLabel]
    row_count: int
    read_rows: Callable[[slice], tuple[np.ndarray, list[np.ndarray]]]
    """Returns the index, and blocks of columns in the order of `labels`."""

    def iter_blocks(self, source: InputSource) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield the first row number, the index and the values of consecutive blocks of rows."""
        step = count_block_rows(source, len(self.labels))
        for start in range(0, self.row_count, step):
            index, blocks = self.read_rows(slice(start, min(start + step, self.row_count)))
            yield start, index, np.column_stack(blocks).astype(float, copy=False)


class _PickledDtype:
    """Replaces ``numpy.dtype`` in a pickle, and keeps only the type code."""

    def __init__(self, code: str, *_: object) -> None:
        self.code = code

    def __setstate__(self, _: object) -> None:
        pass


def _decode_numpy_scalar(dtype: _PickledDtype, content: bytes) -> str:
    if dtype.code.startswith("U"):
        return content.decode("utf_32_le").rstrip("\0")
    return str(np.frombuffer(content, {"i4": "<i4", "i8": "<i8"}[dtype.code])[0])


class _LabelUnpickler(pickle.Unpickler):
    """Builds lists, tuples, text and numbers. NumPy's scalars go to the substitutes above."""

    _SUBSTITUTES = {
        ("_codecs", "encode"): lambda text, _: text.encode("latin_1"),
        ("numpy", "dtype"): _PickledDtype,
        ("numpy.core.multiarray", "scalar"): _decode_numpy_scalar,
        ("numpy._core.multiarray", "scalar"): _decode_numpy_scalar,
    }

    def __init__(self, source: InputSource, content: bytes) -> None:
        super().__init__(io.BytesIO(content), encoding="utf-8")
        self.source = source

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in self._SUBSTITUTES:
            raise self.source.create_read_error(
                f"has column names that need the Python object {module}.{name}, and no code is "
                "run to read a file. If you trust the file, export it as CSV."
            )
        return self._SUBSTITUTES[module, name]


def _convert_label(label: object) -> ColumnLabel:
    names = label if isinstance(label, tuple) else (label,)
    if not all(isinstance(name, str | int | float) for name in names):
        raise ValueError("a column name is neither text nor a number")
    return tuple(map(str, names))


def _open_table_frame(source: InputSource, group: Any) -> StoredFrame:
    table = open_dataset(source, group, "table")
    fields = [name for name in table.dtype.names if name != "index"]
    pickles = [bytes(table.attrs[f"{name}_kind"]) for name in fields]
    labels = chain.from_iterable(_LabelUnpickler(source, content).load() for content in pickles)
    count_block_rows(source, table.dtype.itemsize // 8)

    def read_rows(rows: slice) -> tuple[np.ndarray, list[np.ndarray]]:
        records = table[rows]
        return records["index"], [records[name] for name in fields]

    return StoredFrame(list(map(_convert_label, labels)), table.shape[0], read_rows)


def _read_fixed_labels(source: InputSource, group: Any, key: str) -> Iterator[ColumnLabel]:
    if decode_text(group.attrs[f"{key}_variety"]) != "multi":
        return zip(read_texts(source, group, key))
    levels = []
    for level in range(int(group.attrs[f"{key}_nlevels"])):
        names = read_texts(source, group, f"{key}_level{level}")
        codes = open_dataset(source, group, f"{key}_label{level}", IN_MEMORY_FRACTION)[()]
        levels.append([names[code] for code in codes])
    return zip(*levels, strict=True)


def _open_fixed_frame(source: InputSource, group: Any) -> StoredFrame:
    if "axis1" not in group:
        raise source.create_read_error("has rows that are not indexed by frame number.")
    keys = [f"block{number}" for number in range(int(group.attrs["nblocks"]))]
    labels = [label for key in keys for label in _read_fixed_labels(source, group, f"{key}_items")]
    index = open_dataset(source, group, "axis1")
    blocks = [open_dataset(source, group, f"{key}_values") for key in keys]
    count_block_rows(source, sum(block.shape[-1] for block in blocks))
    row_count = 0 if "shape" in index.attrs else index.shape[0]  # It marks an empty array.
    return StoredFrame(labels, row_count, lambda rows: (index[rows], [b[rows] for b in blocks]))


def open_frames(source: InputSource, root: Any) -> list[StoredFrame]:
    """Return the data frames in the `root` group."""
    openers = {"frame_table": _open_table_frame, "frame": _open_fixed_frame}
    groups = [root[name] for name in root]
    types = [decode_text(group.attrs.get("pandas_type")) for group in groups]
    pairs = zip(types, groups, strict=True)
    return [openers[name](source, group) for name, group in pairs if name in openers]
