"""What every registered analysis must provide. The demo runs each one."""

import inspect
import json
import re
from importlib import import_module

import pyarrow.parquet as pq
import pytest

from ethomine.analyses.registry import ANALYSES
from ethomine.core.paths import DEMO_STUDY, WORKFLOW_ROOT
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.events import EVENTS
from ethomine.storage.tables import TableSchema, list_parts, read_header
from ethomine.workflow.study import load_study

pytestmark = pytest.mark.parametrize("method", ANALYSES)


def list_demo_analyses(method):
    analyses = load_study(DEMO_STUDY).analyses
    return [name for name, analysis in analyses.items() if analysis.method == method]


def list_schemas(method):
    module = import_module(f"ethomine.analyses.{method}.schemas")
    values = [value for _, value in inspect.getmembers(module)]
    values += [item for value in values if isinstance(value, dict) for item in value.values()]
    return [value for value in values if isinstance(value, TableSchema)]


def test_it_has_documented_keys_a_manual_page_and_a_place_in_the_demo(method):
    config = ANALYSES[method]
    assert config.__module__ == f"ethomine.analyses.{method}.config"
    assert config.accepts
    assert [name for name, field in config.model_fields.items() if not field.description] == []
    assert (WORKFLOW_ROOT / "docs" / f"{method}.md").is_file()
    assert list_demo_analyses(method)
    assert list_schemas(method)
    assert callable(import_module(f"ethomine.analyses.{method}.validation").validate_inputs)
    assert callable(import_module(f"ethomine.analyses.{method}.proposal").propose_analyses)


def test_its_rules_use_exactly_its_scripts(method):
    rules = (WORKFLOW_ROOT / "rules" / f"{method}.smk").read_text()
    scripts = WORKFLOW_ROOT.glob(f"scripts/{method}/*.py")
    assert set(re.findall(r"scripts/(\w+/\w+)\.py", rules)) == {
        f"{method}/{s.stem}" for s in scripts
    }


@pytest.mark.slow
def test_its_tables_are_declared_and_its_section_is_complete(method, demo_results):
    schemas = [*list_schemas(method), EVENTS]
    for name in list_demo_analyses(method):
        directory = demo_results.folder / name
        for path in directory.rglob("*.parquet"):
            assert read_header(path)["seed"] == demo_results.record["seed"], path
            columns = pq.read_schema(list_parts(path)[0]).names
            assert any(columns[: len(s.columns)] == list(s.columns) for s in schemas), path
        section = json.loads((directory / "section.json").read_bytes())
        assert section["findings"]
        assert section["paragraphs"]
        assert section["references"]
        assert list(directory.glob("figures/*.svg"))
        assert (directory / "events.parquet").exists() == ANALYSES[method].writes_events
        if ANALYSES[method].writes_events:
            assert CleanTable(directory / "events.parquet").metadata.behaviours
