"""Join another analysis's results for each animal, such as its rank, to a clean table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.analyses.contrast.config import Contrast
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_column, find_run_starts
from ethomine.storage.tables import read_table

SOCIAL_GROUP_COLUMN = "group_id"


class AttributedTable(CleanTable):
    """A clean table whose chunks also have the columns of `individuals` that `config` names.

    An animal is matched in its own session. Failing that, it is matched by its id alone, if that
    id has one set of attributes, so that contests and tracks may come from different sessions.
    """

    def __init__(self, path: Path, individuals: pd.DataFrame, config: Contrast) -> None:
        super().__init__(path)
        available = individuals.drop(columns=list(SERIES_KEYS)).dropna(axis=1, how="all").columns
        self.attribute_names = [SOCIAL_GROUP_COLUMN]
        for name in [config.compare, *config.covariates, *(config.within or [])]:
            try:
                self.attribute_names.append(find_column(name, available, "attributes"))
            except EthomineError as error:
                with suppress(EthomineError):
                    self.resolve_column(name, "attributes")
                    continue
                message = (
                    f"{name!r} is neither a column of the data nor a result of "
                    f"{config.attributes!r}, which has values of {format_name_list(available, 20)}."
                )
                key = "compare" if name == config.compare else "attributes"
                raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key=key) from error
        self.attribute_names = names = list(dict.fromkeys(self.attribute_names))
        rows = individuals[[*SERIES_KEYS, *names]].drop_duplicates(list(SERIES_KEYS))
        rows = rows.reset_index(drop=True).astype({SOCIAL_GROUP_COLUMN: "str"})
        rows[SOCIAL_GROUP_COLUMN] = rows[SOCIAL_GROUP_COLUMN].replace("", "all")
        self._attributes = pa.Table.from_pandas(rows[names], preserve_index=False)
        self._row_by_key = dict(
            zip(map(tuple, rows[list(SERIES_KEYS)].to_numpy()), rows.index, strict=True)
        )
        unique = rows.drop_duplicates(["animal", *names]).drop_duplicates("animal", keep=False)
        self._row_by_animal = dict(zip(unique["animal"], unique.index, strict=True))
        own_fields = [field for field in self.schema if field.name not in names]
        self.schema = pa.schema([*own_fields, *self._attributes.schema])

    def iter_chunks(
        self,
        columns: Sequence[str] | None = None,
        *,
        rows: int = 1_000_000,
        by: Sequence[str] = SERIES_KEYS,
    ) -> Iterator[pa.Table]:
        """Yield the chunks of `CleanTable`, with null attributes for an animal that has none."""
        requested = self.schema.names if columns is None else columns
        own = [name for name in requested if name not in self.attribute_names]
        for chunk in super().iter_chunks(own, rows=rows, by=by):
            starts = find_run_starts(chunk, SERIES_KEYS)
            keys = zip(*(chunk[key].take(starts).to_pylist() for key in SERIES_KEYS), strict=True)
            matches = [
                self._row_by_key.get(key, self._row_by_animal.get(key[1], -1)) for key in keys
            ]
            index = np.repeat(np.array(matches, np.int64), np.diff(starts, append=len(chunk)))
            for name in filter(requested.__contains__, self.attribute_names):
                values = self._attributes[name].take(pa.array(index, mask=index < 0))
                chunk = chunk.append_column(name, values)
            yield chunk


def open_table(path: Path, individuals_path: Path | list[Path], config: Contrast) -> CleanTable:
    """Open the data of a contrast, with the `individuals_path` of any `attributes`."""
    if not isinstance(individuals_path, Path):
        return CleanTable(path)
    return AttributedTable(path, read_table(individuals_path), config)
