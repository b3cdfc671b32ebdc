"""The lists of dependencies agree with the source, and with requirement other."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ethomine.core.paths import WORKFLOW_ROOT

PROJECT = tomllib.loads((WORKFLOW_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
PYTHON_VERSION = (WORKFLOW_ROOT / ".python-version").read_text().strip()


def parse_requirements(lines):
    required = [
        requirement
        for requirement in map(Requirement, lines)
        if not requirement.marker or requirement.marker.evaluate()
    ]
    return {canonicalize_name(requirement.name): requirement.specifier for requirement in required}


def list_imported_modules():
    for path in [*WORKFLOW_ROOT.glob("src/**/*.py"), *WORKFLOW_ROOT.glob("scripts/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_ethomine_depends_on_just_what_it_imports():
    modules = set(list_imported_modules()) - sys.stdlib_module_names - {"ethomine"}
    distributions = packages_distributions()
    imported = {canonicalize_name(distributions.get(module, [module])[0]) for module in modules}
    optional = parse_requirements(EXTRAS["deep"] + EXTRAS["gis"])
    declared = parse_requirements(PROJECT["dependencies"])
    assert imported - set(optional) - {"pydantic-core"} == set(declared)


def test_every_dependency_is_pinned_to_a_version_that_it_allows_and_to_no_address():
    lines = (WORKFLOW_ROOT / "envs/requirements.txt").read_text(encoding="utf-8").splitlines()
    assert not [line for line in lines if "==" not in line or "://" in line]
    pins = {name: str(pin).removeprefix("==") for name, pin in parse_requirements(lines).items()}
    extras = [line for name, extra in EXTRAS.items() if name != "bench" for line in extra]
    required = parse_requirements(PROJECT["dependencies"] + extras)
    assert not [name for name in required if name not in pins or pins[name] not in required[name]]


def test_the_conda_environment_has_what_jobs_import():
    environment = yaml.safe_load((WORKFLOW_ROOT / "envs/ethomine.yaml").read_bytes())
    assert environment["channels"] == ["conda-forge"]
    *packages, by_pip = environment["dependencies"]
    conda_specific = [f"python={PYTHON_VERSION}", "pip", "py-xgboost >=3 cpu*"]
    assert set(conda_specific) <= set(packages)
    required = parse_requirements(PROJECT["dependencies"] + EXTRAS["deep"] + EXTRAS["gis"])
    assert parse_requirements({*packages, *by_pip["pip"]} - set(conda_specific)) == {
        name: versions
        for name, versions in required.items()
        if not name.startswith(("snakemake", "xgboost"))
    }


def test_the_package_requires_the_python_of_the_version_file():
    assert PROJECT["requires-python"] == f">={PYTHON_VERSION}"


def test_make_says_in_one_line_how_to_get_a_missing_python(tmp_path):
    (tmp_path / ".python-version").write_text("3.99\n")
    command = ["make", "--silent", "--file", WORKFLOW_ROOT / "Makefile", "pins"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode
    assert "python3.99 is missing" in process.stderr.splitlines()[0]
    assert "uv python install 3.99" in process.stderr.splitlines()[0]
