"""What Snakemake knows before any job runs."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from ethomine.core.paths import STUDIES_DIRECTORY

DESCRIBE_JOBS = """
import json, pathlib, sys
from ethomine.core.paths import DEMO_STUDY
from ethomine.workflow.snakemake.hooks import WorkflowRun
from ethomine.workflow.snakemake.launcher import call_snakemake

options = ["--cores=1", "--dry-run", "--quiet=all"]
assert call_snakemake(DEMO_STUDY, pathlib.Path(sys.argv[1]), options)
requests = {}
for job in WorkflowRun.current.workflow.dag.jobs:
    for job.attempt in (1, 2) if job.log else ():
        requests.setdefault(f"{job.rule} {job.jobid}", []).append(
            [job.resources.get("mem_mb"), job.resources.get("runtime")]
        )
print(json.dumps(requests))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "study", sorted(STUDIES_DIRECTORY.glob("*.yaml")), ids=lambda path: path.stem
)
def test_a_bundled_study_is_planned_with_no_data_present(study, cli, tmp_path):
    environment = os.environ | {"ETHOMINE_DATA": "", "ETHOMINE_CACHE": str(tmp_path / "cache")}
    output = cli("run", study, "--out", tmp_path / "results", "--dry-run", env=environment)
    assert "output: report.html" in output
    assert not (tmp_path / "cache").exists()


def test_each_job_asks_for_memory_and_time_and_for_more_on_a_retry(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", DESCRIBE_JOBS, tmp_path], text=True)
    requests = json.loads(output.splitlines()[-1])
    assert len(requests) > 5
    for job, (first, second) in requests.items():
        assert all(0 < before < after for before, after in zip(first, second, strict=True)), job


def test_the_slurm_profile_says_what_it_lacks(cli, tmp_path):
    for tool in ("bash", "which"):  # All that Snakemake needs to start.
        (tmp_path / tool).symlink_to(shutil.which(tool))
    environment = os.environ | {"PATH": str(tmp_path)}
    output = cli("demo", "--profile", "slurm", cwd=tmp_path, env=environment, fails=True)
    assert "needs the command sbatch" in output


def test_a_relative_data_directory_is_found_from_where_the_command_is_typed(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "data: {birds: {kind: tracks, files: 'catalogue:shearwaters/train/000.csv'}}"
    )
    copy = tmp_path / "public/shearwaters/train/000.csv"
    copy.parent.mkdir(parents=True)
    copy.touch()
    code = (
        "import pathlib; from ethomine.workflow import launch;"
        "from ethomine.workflow.snakemake import hooks;"
        "launch.launch_study(pathlib.Path('study.yaml'), None, '1', ['-n', '--quiet=all']);"
        "print(hooks.WorkflowRun.current.plan.list_public_files('shearwaters')[0].path)"
    )
    environment = os.environ | {"ETHOMINE_DATA": "public"}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert output.decode().splitlines()[-1] == str(copy)
