"""Ethomine as users get it: from a wheel or a git URL, read-only, and with conda."""

import os
import shutil
import sys

import pytest

import ethomine
from ethomine.core.paths import DEMO_STUDY, WORKFLOW_ROOT
from ethomine.workflow.study import load_study

pytestmark = pytest.mark.install

PINS = WORKFLOW_ROOT / "envs" / "requirements.txt"


@pytest.fixture(scope="module", params=["3.14", "3.15"])
def python(request, public_directory, shell):
    """An interpreter of each supported version that any user may run, unlike the clone's."""
    prefix = public_directory / f"python{request.param}"
    channel = ["--override-channels", "--channel=conda-forge"]
    shell("conda", "create", "--yes", "--prefix", prefix, *channel, f"python={request.param}")
    return prefix / "bin" / "python"


@pytest.fixture(scope="module")
def wheel(public_directory, shell):
    shell(
        "uv", "build", "--out-dir", public_directory / "dist", WORKFLOW_ROOT
    )  # by way of the source archive
    [path] = public_directory.glob("dist/*.whl")
    return path


def install_with_pip(shell, python, prefix, requirement):
    """Install `requirement` into a new environment at `prefix`, and return its bin directory."""
    shell(python, "-m", "venv", prefix)
    # conda's Python names conda's own compilers; users of other builds have the system's.
    compilers = {"CC": "gcc", "CXX": "g++"}
    pip = [prefix / "bin" / "pip", "install", "--constraint", PINS]
    shell(*pip, requirement, env=os.environ | compilers)
    return prefix / "bin"


@pytest.fixture(scope="module")
def from_wheel(shell, python, wheel):
    return install_with_pip(shell, python, python.parents[1] / "from a wheel", wheel)


@pytest.fixture(scope="module")
def from_git(shell, python):
    return install_with_pip(
        shell, python, python.parents[1] / "from git", f"git+{WORKFLOW_ROOT.as_uri()}"
    )


@pytest.fixture
def run_unprivileged(public_directory, study, shell):
    """Run a command as a user who can write to neither the package nor their home, only `study`."""
    shutil.chown(study.parent, "nobody")
    environment = {"HOME": str(public_directory), "PATH": os.defpath, "LANG": "C.UTF-8"}
    user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
    shell(
        "find",
        public_directory,
        "-maxdepth",
        "0",
        "-writable",
        "-exec",
        "false",
        "{}",
        "+",
        **user,
        cwd="/",
    )
    return lambda *command: shell(*command, cwd=study.parent, env=environment, **user)


def assert_finds_the_planted_search(directory, name="sexes"):
    patterns = ethomine.open_results(directory)[name]["patterns"]
    assert "male" in set(patterns[patterns.significant].group)


def assert_demo_is_complete(directory):
    results = ethomine.open_results(directory)
    assert all(len(results[name]) for name in load_study(DEMO_STUDY).analyses)
    assert_finds_the_planted_search(directory)


def test_the_demo_runs_from_a_read_only_wheel(from_wheel, run_unprivileged, study):
    assert not run_unprivileged("find", from_wheel.parent / "lib", "-writable")
    output = run_unprivileged(from_wheel / "ethomine", "demo")
    assert "Warning" not in output
    assert output.strip().endswith(f"Report: {study.parent / 'results/demo/report.html'}")
    assert_demo_is_complete(study.parent / "results" / "demo")


def test_a_users_study_runs_from_a_read_only_installation(from_git, run_unprivileged, study):
    command = from_git / "ethomine"
    run_unprivileged(command, "init", "gps.csv", "--out", "guessed.yaml")
    assert "No problems found" in run_unprivileged(command, "check", study.name)
    run_unprivileged(command, "run", study.name)
    assert_finds_the_planted_search(study.parent / "results")
    assert "Everything is up to date" in run_unprivileged(command, "run", study.name)


def test_the_library_compiles_its_kernels_with_nowhere_to_keep_them(from_wheel, run_unprivileged):
    code = "import ethomine; print(len(ethomine.frequent_patterns([[1, 2]] * 2, 2, (1, 2))))"
    assert run_unprivileged(from_wheel / "python", "-c", code).strip() == "3"


@pytest.fixture(scope="module")
def conda_options(public_directory):
    return ["--sdm", "conda", "--conda-prefix", public_directory / "environments"]


def assert_ran_in_conda(directory, public_directory):
    software = ethomine.open_results(directory).record["software"]
    for name, version in [("python", software["Python"]), ("pandas", software["pandas"])]:
        assert list(public_directory.glob(f"environments/*/conda-meta/{name}-{version}-*.json")), (
            name
        )


@pytest.mark.parametrize("python", ["3.14"], indirect=True)
def test_an_installed_package_runs_the_demo_in_conda(
    from_git, conda_options, public_directory, shell, tmp_path
):
    shell(from_git / "ethomine", "demo", "--out", "in conda", *conda_options, cwd=tmp_path)
    assert_demo_is_complete(tmp_path / "in conda")
    assert_ran_in_conda(tmp_path / "in conda", public_directory)


def test_a_clone_runs_a_study_in_conda(conda_options, public_directory, study, shell):
    snakemake = [sys.executable, "-m", "snakemake", "--cores=2", "--configfile", study]
    shell(*snakemake, *conda_options, cwd=WORKFLOW_ROOT)
    assert_finds_the_planted_search(study.parent / "results")
    assert_ran_in_conda(study.parent / "results", public_directory)
