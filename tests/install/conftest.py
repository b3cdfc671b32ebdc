import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from ethomine.datasets.simulators.seabirds import simulate

STUDY = """
data:
  birds: {kind: tracks, files: gps.csv, animals: birds.csv}
analyses:
  sexes:
    method: contrast
    data: birds
    compare: sex
    trips: {radius: 3 km}
    symbols: {speed: {cuts: 15 km/h}}
"""


@pytest.fixture(scope="session")
def shell():
    """Run a command that must succeed, or with fails=True fail, and return what it printed."""

    def run_command(*command, fails=False, **options):
        # pip, conda and the packages that they build have warnings of their own.
        options["env"] = options.get("env", os.environ) | {"PYTHONWARNINGS": ""}
        process = subprocess.run(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
            **options,
        )
        assert (process.returncode != 0) == fails, process.stdout
        return process.stdout

    return run_command


@pytest.fixture(scope="module")
def public_directory():
    """A directory outside the checkout that every user can enter, as pytest's own are private."""
    directory = Path(tempfile.mkdtemp(prefix="ethomine-")).resolve()
    directory.chmod(0o755)
    yield directory
    shutil.rmtree(directory)


@pytest.fixture
def study(public_directory):
    """A user's small study, in a directory of its own whose name has spaces."""
    directory = Path(tempfile.mkdtemp(prefix="field season ", dir=public_directory))
    tables = simulate(3, birds=14, trips=2, minutes=120, male_length=1, searching=1)
    for name in ("gps", "birds"):
        tables[name].to_csv(directory / f"{name}.csv", index=False)
    (directory / "study.yaml").write_text(STUDY)
    return directory / "study.yaml"
