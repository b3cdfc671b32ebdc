"""Fixtures that build small pages in-process."""

import pandas as pd
import pyarrow as pa
import pytest

from ethomine.report import section as section_module
from ethomine.report.page import write_page
from ethomine.report.section import Section
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import TableWriter


@pytest.fixture
def section(tmp_path, monkeypatch):
    """An empty section, whose figures are not rendered to files."""
    monkeypatch.setattr(section_module, "save_figure", lambda *_: None)
    return Section("a", "Classify", tmp_path / "figures")


@pytest.fixture
def write_report(tmp_path, section):
    """Write the page of `section`, and return its path."""

    def write_files():
        section.save(tmp_path / "section.json")
        run = {"title": "T", "seed": 0, "simulated": [], "credits": {}, "files": []}
        run |= {"sections": {"a": str(tmp_path / "section.json")}, "settings": {"a": []}}
        write_page(tmp_path / "report.html", run)
        return tmp_path / "report.html"

    return write_files


@pytest.fixture
def write_clean_table(tmp_path):
    """Store `columns` as a clean table, with the fields of `CleanMetadata` in `metadata`."""

    def write_table(columns, **metadata):
        rows = pd.DataFrame(columns).sort_values(["session", "animal", "time"], kind="stable")
        table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
        path = tmp_path / f"{metadata.get('kind', 'tracks')}.parquet"
        with TableWriter(path, table.schema, CleanMetadata(**metadata)) as writer:
            writer.write(table)
        return CleanTable(path)

    return write_table


@pytest.fixture
def download(tmp_path):
    """Click a button, and return the path of the file that it saves."""

    def save_file(page, button):
        with page.expect_download() as event:
            button.click()
        event.value.save_as(path := tmp_path / event.value.suggested_filename)
        return path

    return save_file
