"""Open a results directory as data frames."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from ethomine.core.errors import ErrorCode, EthomineError, suggest_closest_name
from ethomine.core.paths import BACKUP_DIRECTORY, OUTPUT_MANIFEST, REPORT_FILE, RUN_RECORD_FILE
from ethomine.storage.tables import read_table


class Tables(Mapping[str, pd.DataFrame]):
    """The tables of one analysis or data set, by name. Each is read when it is asked for."""

    def __init__(self, folder: Path, paths: Iterable[Path]) -> None:
        self.folder = folder
        self._paths = {path.stem: path for path in sorted(paths)}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._paths:
            raise KeyError(
                f"{self.folder} has no table {name!r}. {suggest_closest_name(name, self._paths)}"
            )
        return read_table(self._paths[name])

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def __repr__(self) -> str:
        return f"Tables({', '.join(self)})"


class Results(dict[str, Tables]):
    """The `Tables` of each analysis and data set of a study, by name.

    Attributes
    ----------
    report
        The path of the page.
    record
        The settings, seed, software versions and input checksums of the run.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.report = folder, folder / REPORT_FILE
        self.record = json.loads((folder / RUN_RECORD_FILE).read_bytes())
        manifest = folder / OUTPUT_MANIFEST  # It is absent from a copy without hidden files.
        outputs = set(json.loads(manifest.read_bytes())) if manifest.is_file() else None
        for name, section in self.record["sections"].items():
            directory = (folder / section).parent
            paths = (
                path
                for path in directory.glob("*.parquet")
                if outputs is None or path.relative_to(folder).as_posix() in outputs
            )
            self[name] = Tables(directory, paths)


def open_results(folder: str | Path) -> Results:
    """Open the directory that a run wrote. ``results[name][table]`` is a pandas data frame.

    See `ethomine.run` for an example. Analyses that have left the study are not listed.
    """
    if not Path(folder, RUN_RECORD_FILE).is_file():
        message = f"{folder} holds no finished run: it has no {RUN_RECORD_FILE}."
        if (backup := Path(folder, BACKUP_DIRECTORY)).is_dir():
            message += f" The last complete results are in {backup}."
        raise EthomineError(message, ErrorCode.MISSING_FILE)
    return Results(Path(folder).resolve())
