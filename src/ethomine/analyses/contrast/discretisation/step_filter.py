"""Evaluate the variables of a batch of steps, and drop the steps that cannot be symbolised."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ethomine.analyses.contrast.discretisation.definition import VariableDefinition
from ethomine.analyses.contrast.discretisation.grouping import exclude_sequences
from ethomine.analyses.contrast.discretisation.steps import StepBatch
from ethomine.core.units import Quantity
from ethomine.storage.clean_table import SERIES_KEYS


class ValidSteps(NamedTuple):
    """The valid steps of a `StepBatch`.

    Attributes
    ----------
    sequences
        All sequences. The included ones are numbered from 0 in ``sequence``.
    rows, sequence
        Each valid step, with a column for each variable, named by its index; and its sequence.
    total_count, missing_counts
        The number of steps before filtering, and the number at which each variable is unknown.
    """

    sequences: pd.DataFrame
    rows: pa.Table
    sequence: NDArray[np.int32]
    total_count: int
    missing_counts: list[int]


def select_valid_steps(
    steps: StepBatch,
    variables: Iterable[VariableDefinition],
    crop: Quantity | None,
    duplicates: pd.MultiIndex,
) -> ValidSteps:
    """Drop steps with an unknown variable, after the `crop`, or of the animals in `duplicates`."""
    sequences, is_valid = steps.sequences, np.ones(len(steps.row), bool)
    is_duplicate = pd.MultiIndex.from_frame(sequences[list(SERIES_KEYS)]).isin(duplicates)
    exclude_sequences(sequences, is_duplicate, "a copy of another animal's record")
    if crop:
        is_short = sequences["end"] - sequences["start"] < crop.value
        exclude_sequences(sequences, is_short, f"shorter than the crop of {crop}")
        is_valid = steps.start < sequences["start"].to_numpy()[steps.sequence] + crop.value
    columns = {}
    for index, variable in enumerate(variables):
        if isinstance(values := variable.evaluate(steps), np.ndarray):
            values = pa.array(values.astype(np.float32), mask=~np.isfinite(values))
        columns[str(index)] = values
        is_valid &= values.is_valid().to_numpy(zero_copy_only=False)
    missing_counts = [values.null_count for values in columns.values()]
    sequences["steps"] = counts = np.bincount(steps.sequence[is_valid], minlength=len(sequences))
    exclude_sequences(sequences, counts == 0, "too short, or its fixes too far apart, for a step")
    is_included = sequences["reason"].isna().to_numpy()
    numbers = (np.cumsum(is_included) - 1).astype(np.int32)
    sequences["sequence"] = pd.Series(numbers, dtype="Int32").where(is_included)

    is_break = steps.is_run_start | ~np.roll(is_valid, 1)
    columns |= {"start": steps.start, "end": steps.end, "break": is_break}
    if "phase" in steps.rows.column_names:
        columns["phase"] = phase = steps.extract_categories("phase")
        columns["break"] |= np.diff(phase.indices.fill_null(-1).to_numpy(), prepend=-2) != 0
    if path := steps.optional_path:
        columns |= zip(path.space.columns, path.points.T.astype(np.float32), strict=True)
    is_valid &= is_included[steps.sequence]
    rows, sequence = pa.table(columns).filter(is_valid), numbers[steps.sequence[is_valid]]
    return ValidSteps(sequences, rows, sequence, len(is_valid), missing_counts)
