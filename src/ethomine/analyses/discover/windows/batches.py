"""Partition the animals of a recording into batches, one per job, and join the jobs' outputs.

A batch is a run of consecutive series, so its tables follow those of the previous batch. Nothing
that is stored about an animal depends on the other animals of its batch.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.windows.series import iter_row_groups, iter_time_blocks
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.batching import partition_by_count, partition_by_size
from ethomine.localization.outages import compute_recorded_periods, find_outages
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.storage.tables import TableSchema, TableWriter, read_arrow, read_table


def write_survey(table: CleanTable, config: WindowingConfig, path: Path) -> None:
    """Write each series' record count, with `config`, the outages and the recorded periods."""
    outages = find_outages(table, config.localization)
    recorded = compute_recorded_periods(table, outages.gaps)
    periods = {session: intervals.tolist() for session, intervals in recorded.items()}
    metadata = schemas.RecordSurveyMetadata(
        config=config, outages=outages, recorded_periods=periods
    )
    counts = Counter[tuple[str, ...]]()
    for key, times in iter_time_blocks(table):
        counts[tuple(key.values())] += len(times)
    rows = pd.DataFrame(list(counts), columns=list(SERIES_KEYS)).assign(records=[*counts.values()])
    schemas.SURVEY.write(path, rows, metadata)


class SeriesBatch(CleanTable):
    """A table whose `iter_chunks` reads only batch `index` of `batch_count` about equal batches."""

    def __init__(self, path: Path, survey_path: Path, index: int, batch_count: int) -> None:
        super().__init__(path)
        self.survey = schemas.SURVEY.read_metadata(survey_path)
        self.record_counts = read_table(survey_path).set_index(list(SERIES_KEYS))["records"]
        sizes = self.record_counts.tolist()
        batch = partition_by_count(sizes, batch_count)[index]
        self.row_range = range(sum(sizes[: batch.start]), sum(sizes[: batch.stop]))
        self._series_sizes = sizes[batch]

    def iter_chunks(
        self,
        columns: Sequence[str] | None = None,
        *,
        rows: int = 1_000_000,
        by: Sequence[str] = SERIES_KEYS,
    ) -> Iterator[pa.Table]:
        """Yield whole series, about `rows` rows at a time."""
        assert tuple(by) == SERIES_KEYS, "a session may span several batches"
        names = None if columns is None else list(dict.fromkeys([*SERIES_KEYS, *columns]))
        row_groups, buffer = iter_row_groups(self, names), list[pa.Table]()
        for chunk in partition_by_size(self._series_sizes, rows):
            row_count = sum(self._series_sizes[chunk])
            while sum(map(len, buffer)) < row_count:
                buffer.append(next(row_groups))
            table = pa.concat_tables(buffer)
            yield table[:row_count]
            buffer = [table[row_count:]]


def read_batches(paths: Sequence[Path]) -> pa.Table:
    """Read all the batches of a small table."""
    return pa.concat_tables(map(read_arrow, paths))


def join_batches(paths: Sequence[Path], schema: TableSchema, output_path: Path) -> None:
    """Write the batches of a table as one file. Empty batches lack the undeclared columns."""
    tables = [CleanTable(path) for path in paths]
    largest = max(tables, key=lambda table: table.row_count)
    with TableWriter(output_path, largest.schema, schema.read_metadata(largest.path)) as writer:
        for table in tables:
            for chunk in iter_row_groups(table, None):
                writer.write(chunk)
