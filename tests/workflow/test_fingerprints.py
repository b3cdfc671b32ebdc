"""A rule's code hash covers what its script imports, and nothing of another analysis."""

import subprocess
import sys
from pathlib import Path

import pytest

from ethomine.analyses.registry import ANALYSES
from ethomine.core.paths import PACKAGE_DIRECTORY, RESOURCES_DIRECTORY, WORKFLOW_ROOT
from ethomine.workflow.fingerprints import list_source_files

PRINT_IMPORTED_FILES = """
import pathlib, sys
from ethomine.workflow.fork_server import list_imports
del sys.modules["ethomine.workflow.fork_server"]
for script in sys.argv[1:]:
    for name in list_imports(pathlib.Path(script)):
        __import__(name)
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("ethomine.")), sep="\\n")
"""


@pytest.mark.parametrize("method", ANALYSES)
def test_the_hash_covers_the_modules_that_python_imports(method):
    scripts = sorted(WORKFLOW_ROOT.glob(f"scripts/{method}/*.py"))
    hashed = set().union(*map(list_source_files, scripts))
    output = subprocess.check_output([sys.executable, "-c", PRINT_IMPORTED_FILES, *scripts])
    imported = {Path(line) for line in output.decode().splitlines() if "__init__" not in line}
    assert len(imported) > 20
    assert imported <= hashed
    analyses = PACKAGE_DIRECTORY / "analyses"
    packages = {path.relative_to(analyses).parts[0] for path in hashed if analyses in path.parents}
    assert packages == {method}


def test_the_hash_covers_readers_loaded_by_name_and_the_page_templates():
    cleaning = list_source_files(WORKFLOW_ROOT / "scripts/clean/clean.py")
    assert PACKAGE_DIRECTORY / "readers/tracking/gpx.py" in cleaning
    assert RESOURCES_DIRECTORY / "report/page.html" not in cleaning
    report = list_source_files(WORKFLOW_ROOT / "scripts/report/report.py")
    assert RESOURCES_DIRECTORY / "report/page.html" in report
