"""A batch of steps, before their variables are cut into symbols."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.trajectory.path import ResampledPath
from ethomine.trajectory.tick_runs import TickRuns


@dataclass(frozen=True)
class StepBatch:
    """The time steps or bouts of some animals, sorted by time within each sequence.

    Attributes
    ----------
    sequences
        From `SequenceGrouping.describe_sequences`, with ``start`` and ``end`` in seconds.
    rows, row
        The source rows, and the index of the one at or before the start of each step.
    sequence
        Each step's index in `sequences`.
    is_run_start
        Whether a gap precedes the step.
    ticks, optional_path, colony
        For tracks. `colony` has a position for each source row.
    """

    sequences: pd.DataFrame
    rows: pa.Table
    row: Indices
    sequence: Indices
    start: Floats
    end: Floats
    is_run_start: NDArray[np.bool_]
    ticks: TickRuns | None = None
    optional_path: ResampledPath | None = None
    colony: Floats | None = None

    @property
    def path(self) -> ResampledPath:
        """The path, for tracks that are known to have positions."""
        assert self.optional_path is not None
        return self.optional_path

    def extract_categories(self, column: str) -> pa.DictionaryArray:
        """Return `column` at each step, as text. An empty string is null."""
        texts = self.rows[column].cast(pa.string()).combine_chunks().dictionary_encode()
        is_empty = np.append(np.asarray(texts.dictionary.to_pylist()) == "", True)
        codes = texts.indices.fill_null(len(texts.dictionary)).to_numpy()[self.row]
        indices = pa.array(codes, mask=is_empty[codes])
        return pa.DictionaryArray.from_arrays(indices, texts.dictionary)

    def extract_numbers(self, column: str) -> Floats:
        """Return the numeric `column` at each step."""
        values = self.rows[column].cast(pa.float64()).to_numpy()
        return self.ticks.resample_column(values) if self.ticks else values[self.row]
