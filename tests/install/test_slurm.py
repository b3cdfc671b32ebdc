"""Runs on a real Slurm cluster of one node, which has no network."""

import re
import sys
from pathlib import Path

import pandas as pd
import pytest

from ethomine.core.paths import WORKFLOW_ROOT

pytestmark = pytest.mark.install

# With no accounting database, `sacct` knows of no job. And tests should not wait long for news.
POLLING_OPTIONS = [
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=2",
    "--seconds-between-status-checks=2",
]
WITH_SLURM = Path(__file__).with_name("with-slurm")
THEN_LIST_JOBS = '"$@"; status=$?; squeue --states=all --format="job %k %T %m %l"; exit $status'


@pytest.fixture
def run_on_cluster(shell):
    """Run a Python module on the login node. Returns its output, and what Slurm did."""

    def run_module(*arguments, **options):
        wrapper = [WITH_SLURM, "bash", "-c", THEN_LIST_JOBS, "bash"]
        output = shell(*wrapper, sys.executable, "-m", *arguments, *POLLING_OPTIONS, **options)
        jobs = re.findall(r"^job rule_(\w+?)(?:_wildcards\S*)? (\w+) (\w+) (\S+)$", output, re.M)
        return output, pd.DataFrame(jobs, columns=["rule", "state", "memory", "time"])

    return run_module


def list_tables(directory):
    return sorted(path.relative_to(directory) for path in directory.glob("[!.]*/**/*.parquet"))


def test_the_demo_gives_the_tables_of_a_local_run(run_on_cluster, cli, tmp_path):
    local_results, cluster_results = tmp_path / "local", tmp_path / "on slurm"
    cli("demo", "--out", local_results)
    output, jobs = run_on_cluster(
        "ethomine", "demo", "--out", cluster_results, "--profile", "slurm", cwd=tmp_path
    )

    assert set(jobs.state) == {"COMPLETED"}
    assert {"clean", "mine_patterns"} <= set(jobs.rule)
    assert not {"simulate", "data_section", "report"} & set(jobs.rule)
    assert re.search(r"^\[(\d+)/\1\] report", output, re.M)

    assert list_tables(local_results)
    assert list_tables(cluster_results) == list_tables(local_results)
    for table in list_tables(local_results):
        one, other = (
            pd.read_parquet(directory / table) for directory in (local_results, cluster_results)
        )
        pd.testing.assert_frame_equal(one, other, check_exact=True, obj=str(table))


def test_plain_snakemake_retries_with_more_and_shows_the_cause(run_on_cluster, study):
    study.write_text(study.read_text().replace("compare: sex", "compare: age"))
    profile = ["--profile", "profiles/slurm", "--retries=1"]
    output, jobs = run_on_cluster(
        "snakemake", "--configfile", study, *profile, cwd=WORKFLOW_ROOT, fails=True
    )

    assert len(pd.read_parquet(study.parent / "results/data/birds/clean.parquet"))
    attempts = jobs[jobs.rule == "discretise"]
    assert attempts.state.tolist() == ["FAILED", "FAILED"]
    assert attempts.memory.is_unique
    assert attempts.time.is_unique
    assert "Trying again: sexes: discretise" in output
    assert re.search(r"Failed: sexes: discretise\n .*'age'", output)


def test_a_job_that_slurm_refuses_shows_slurms_reason(run_on_cluster, study):
    options = ["--profile=slurm", "--retries=0", "--default-resources", "slurm_partition=absent"]
    output, _ = run_on_cluster("ethomine", "run", study, *options, fails=True)
    assert "invalid partition specified: absent" in output
    assert "Traceback" not in output


def test_a_node_without_the_home_directory_runs_its_jobs(shell, study, tmp_path):
    """Nodes see a read-only, empty home. The login shell mounts a writable one over it."""
    (home := tmp_path / "home").mkdir()
    script = """
    mount -t tmpfs -o ro none "$1"
    export HOME=$1
    unshare --mount bash -c 'mount -t tmpfs none "$1"; env -u XDG_CACHE_HOME "${@:2}"' bash "$@"
    """
    run = [sys.executable, "-m", "ethomine", "run", study, "--profile=slurm", "--retries=0"]
    shell(WITH_SLURM, "bash", "-ec", script, "bash", home, *run, *POLLING_OPTIONS)
    assert (study.parent / "results/run.json").is_file()


@pytest.mark.parametrize("signal_name", ["HUP", "TERM", "KILL"])
def test_submitted_jobs_are_cancelled_when_the_launcher_ends(shell, study, signal_name):
    script = """
    scontrol update PartitionName=main State=DOWN  # Jobs then stay pending until cancelled.
    env --default-signal "${@:2}" & launcher=$!
    for _ in $(seq 240); do [ -n "$(squeue --noheader)" ] && break; sleep 0.5; done
    kill -"$1" $launcher
    wait $launcher
    for _ in $(seq 40); do [ -z "$(squeue --noheader)" ] && break; sleep 0.5; done
    squeue --noheader --states=all --format="state %T"
    """
    run = [sys.executable, "-m", "ethomine", "run", study, "--profile=slurm", *POLLING_OPTIONS]
    output = shell(WITH_SLURM, "bash", "-c", script, "bash", signal_name, *run)
    assert re.findall(r"^state (\w+)", output, re.M) == ["CANCELLED"]
