"""Windows with their features and any labels, in memory and in `WINDOWS` tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ethomine.analyses.classify.schemas import SUBJECT_KEYS, WINDOWS, WindowFeature, WindowMetadata
from ethomine.core.geometry import Floats
from ethomine.storage.tables import TableWriter, list_parts

SAMPLES_PER_WINDOW = 24
"""The number of raw samples that DeepConvLSTM reads."""

type FeatureMatrix = NDArray[np.float32]


class WindowSpec(NamedTuple):
    """The features of windows of `window` seconds.

    `scales` are the odd numbers of windows, centred on each, that are summarised too.
    """

    window: float
    scales: Sequence[int] = ()
    has_samples: bool = False

    @property
    def context_count(self) -> int:
        """The number of windows on either side on which a window's features depend."""
        return max(self.scales, default=1) // 2

    def compute_margin(self, step: float) -> float:
        """Return the seconds to read on either side of a chunk."""
        return (self.context_count + 1) * self.window + SAMPLES_PER_WINDOW * step * self.has_samples


@dataclass(frozen=True)
class FeatureWindows:
    """A row for each subject and window."""

    keys: pd.DataFrame
    """The columns of `WINDOWS`, in seconds, and any others that describe a row."""
    values: FeatureMatrix
    """Rows × `features`; NaN where unknown."""
    features: list[WindowFeature]
    behaviours: list[str] = field(default_factory=list)
    label_seconds: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """Rows × `behaviours`: how long each was observed in the window."""

    def __len__(self) -> int:
        return len(self.keys)

    def select_rows(self, rows: NDArray) -> FeatureWindows:
        """Return the `rows` given as a mask or as indices."""
        seconds = self.label_seconds[rows] if self.behaviours else self.label_seconds
        keys = self.keys.iloc[rows].reset_index(drop=True)
        return replace(self, keys=keys, values=self.values[rows], label_seconds=seconds)

    def select_features(self, features: list[WindowFeature]) -> FeatureWindows:
        """Return only `features`, in that order."""
        if features == self.features:
            return self
        indices = {feature: index for index, feature in enumerate(self.features)}
        values = self.values.take([indices[feature] for feature in features], axis=1)
        return replace(self, values=values, features=features)

    @property
    def is_run_start(self) -> NDArray[np.bool_]:
        """Whether each row begins a run of one subject's consecutive windows."""
        continuation = self.keys[[*SUBJECT_KEYS, "number"]].shift()
        continuation["number"] += 1
        return (continuation != self.keys[continuation.columns]).any(axis=1).to_numpy()

    def write_rows(self, writer: TableWriter) -> None:
        """Append the rows to a `WINDOWS` table."""
        metadata = writer.metadata or WindowMetadata()
        writer.metadata = replace(metadata, features=self.features, behaviours=self.behaviours)
        keys = pa.Table.from_pandas(self.keys, preserve_index=False)
        names = _name_columns(self.behaviours, self.features)
        columns = [*keys.columns, *self.label_seconds.T, *self.values.T]
        writer.write(pa.table(columns, names=keys.column_names + names))


def _name_columns(behaviours: list[str], features: list[WindowFeature]) -> list[str]:
    return [f"seconds of {name}" for name in behaviours] + [feature.name for feature in features]


def read_windows(paths: Sequence[Path]) -> Iterator[FeatureWindows]:
    """Yield the windows in `paths`, in the batches in which they were written."""
    for path in paths:
        metadata, file = WINDOWS.read_metadata(path), pq.ParquetFile(path)
        behaviours, features = metadata.behaviours, metadata.features
        names = _name_columns(behaviours, features)
        for table in map(file.read_row_group, range(file.num_row_groups if features else 0)):
            values = np.stack([table[name].to_numpy() for name in names[len(behaviours) :]], axis=1)
            seconds = table.select(names[: len(behaviours)]).to_pandas().to_numpy(np.float64)
            keys = table.select(range(table.num_columns - len(names))).to_pandas()
            yield FeatureWindows(keys, values, features, behaviours, seconds)


def read_examples(paths: Sequence[Path]) -> dict[float, FeatureWindows]:
    """Read labelled windows by length, each with only the scales of that length."""
    scales = dict(WINDOWS.read_metadata(paths[0]).scales_by_window)
    batches = defaultdict(list)
    for batch in read_windows(paths):
        window = batch.keys["window"].iloc[0]
        features = [feature for feature in batch.features if feature.scale in (1, *scales[window])]
        batches[window].append(batch.select_features(features))
    return {window: concatenate_windows(batches[window]) for window in batches}


def write_candidates(directory: Path, examples: Iterable[FeatureWindows]) -> None:
    """Write one table for each candidate window length, because their features differ."""
    directory.mkdir()
    for index, windows in enumerate(examples):
        with WINDOWS.open_writer(directory / f"{index:02}.parquet") as writer:
            windows.write_rows(writer)


def read_candidates(directory: Path) -> Iterator[FeatureWindows]:
    """Yield the tables of `write_candidates` in order, one at a time."""
    for path in list_parts(directory):
        yield concatenate_windows(list(read_windows([path])))


def concatenate_windows(batches: Sequence[FeatureWindows]) -> FeatureWindows:
    """Concatenate labelled `batches`, and sort them by session, animal and time."""
    windows = replace(
        batches[0],
        keys=pd.concat([batch.keys for batch in batches], ignore_index=True),
        values=np.concatenate([batch.values for batch in batches]),
        label_seconds=np.concatenate([batch.label_seconds for batch in batches]),
    )
    return windows.select_rows(windows.keys.sort_values([*SUBJECT_KEYS, "number"]).index.to_numpy())
