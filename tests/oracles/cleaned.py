"""Clean files as the workflow does, and check that every row is either kept or rejected."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.config.dataset import Dataset
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CleanTable


@dataclass
class CleaningResult:
    rows: pd.DataFrame
    rejected: pd.DataFrame
    animals: pd.DataFrame
    metadata: CleanMetadata

    @property
    def read_count(self):
        return sum(file.row_count for file in self.metadata.files)

    @property
    def reasons(self):
        """The reason for each rejected line."""
        return dict(zip(self.rejected["line"], self.rejected["reason"], strict=True))

    @property
    def times(self):
        return self.rows["time"].dt.strftime("%Y-%m-%d %H:%M:%S").tolist()


def clean_directory(directory, threads=1, **keys):
    """Clean the data set with the study `keys`, whose paths are relative to `directory`."""
    inputs = find_inputs(Dataset.model_validate({"kind": "tracks"} | keys), directory)
    with tempfile.TemporaryDirectory() as scratch:
        outputs = CleaningOutputs.from_directory(Path(scratch))
        clean_dataset(inputs, outputs, Path(scratch, "stages"), threads=threads)
        tables = [pd.read_parquet(path) for path in vars(outputs).values()]
        result = CleaningResult(*tables, CleanTable(outputs.clean).metadata)
    if inputs.dataset.kind != "events":  # A row of events may hold several, or half of one.
        assert len(result.rows) + len(result.rejected) == result.read_count
    assert result.animals["rows"].sum() == len(result.rows)
    return result


def clean_texts(texts, animals=None, **keys):
    """Clean one text, or texts or bytes by file name. `animals` is an animal table's text."""
    texts = texts if isinstance(texts, dict) else {"data.csv": texts}
    keys = {"files": list(texts)} | keys
    if animals is not None:
        texts = texts | {"animals.csv": animals}
        keys["animals"] = {"files": "animals.csv"} | keys.pop("animal_keys", {})
    with tempfile.TemporaryDirectory() as directory:
        for name, text in texts.items():
            path = Path(directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return clean_directory(Path(directory), **keys)
