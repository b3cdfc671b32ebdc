"""Raise the errors of a contrast's run without running it, for `ethomine check`."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ethomine.analyses.contrast.comparison import build_sequence_comparisons
from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.discretisation.definition import PathResolver
from ethomine.analyses.contrast.discretisation.pipeline import (
    discretise_table,
    plan_discretisation,
    validate_groups,
)
from ethomine.storage.clean_table import CleanTable, find_run_starts

MAX_DISCRETISED_ROWS = 500_000
"""A larger table is not discretised: its design is validated with no sequence excluded."""


def validate_inputs(
    config: Contrast,
    tables: Mapping[str, CleanTable],
    animals: pd.DataFrame,
    get_paths: PathResolver,
) -> None:
    """Raise the `EthomineError` that running `config` on ``tables["data"]`` would raise."""
    if config.attributes:  # Its design depends on the results of another analysis.
        return
    table = tables["data"]
    if table.row_count <= MAX_DISCRETISED_ROWS:
        with TemporaryDirectory() as directory:
            data = SymbolDataset(Path(directory, "symbols"), Path(directory, "sequences"))
            discretise_table(table, animals, get_paths, config, data)
            sequences = data.sequences
    else:
        grouping = plan_discretisation(table, animals, get_paths, config).grouping
        sequences = pd.concat(
            (
                grouping.describe_sequences(rows, find_run_starts(rows, grouping.columns))
                for rows in table.iter_chunks([*grouping.columns, *grouping.covariates])
            ),
            ignore_index=True,
        )
        grouping.finalise_groups(sequences)
        validate_groups(sequences, {}, grouping.compare)
        sequences = sequences[sequences["reason"].isna()]
    build_sequence_comparisons(sequences, config.reference)
