"""Whole runs of a small simulated study, as a user starts, changes and interrupts them."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import pandas as pd
import psutil
import pytest

import ethomine
from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.datasets.simulators.seabirds import simulate
from ethomine.storage.tables import read_header

STUDY = """
data:
  birds: {kind: tracks, files: gps/*.csv, animals: birds.csv}
analyses:
  sexes:
    method: contrast
    data: birds
    compare: sex
    trips: {radius: 3 km}
    symbols: {speed: {cuts: 15 km/h}}
"""
SECOND_ANALYSIS = "  ages: {method: contrast, data: birds, compare: sex, step: %s}\n"
SIMULATED = simulate(3, birds=14, trips=2, minutes=120, male_length=1, searching=1)


def write_study(directory):
    (directory / "gps").mkdir(parents=True)
    for ring, fixes in SIMULATED["gps"].groupby("ring"):
        fixes.to_csv(directory / "gps" / f"{ring}.csv", index=False)
    SIMULATED["birds"].to_csv(directory / "birds.csv", index=False)
    (directory / "study.yaml").write_text(STUDY)
    return directory / "study.yaml"


def parse_steps(output):
    return set(re.findall(r"^\[.*?\] (.*) \(", output, re.MULTILINE))


def list_planned_steps(cli, study):
    return cli("check", study).partition("would run")[2].partition("\n")[2]


def assert_same_tables(first, second):
    first, second = ethomine.open_results(first), ethomine.open_results(second)
    assert {name: list(tables) for name, tables in first.items()} == {
        n: list(t) for n, t in second.items()
    }
    for name, tables in first.items():
        for table in set(tables) - {"rejected"}:
            pd.testing.assert_frame_equal(tables[table], second[name][table], rtol=1e-5)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory, cli):
    study = write_study(tmp_path_factory.mktemp("study") / "Søren's {field} data")
    return study, cli("run", study)


@pytest.fixture
def study_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run[0].parent, tmp_path / "copy", symlinks=True) / "study.yaml"


def test_a_run_finds_the_planted_search_and_says_where_the_report_is(finished_run):
    study, output = finished_run
    assert output.splitlines()[-1] == f"Report: {study.parent / 'results/report.html'}"
    assert "sexes: mine patterns" in parse_steps(output)
    assert "jobid" not in output
    results = ethomine.open_results(study.parent / "results")
    best = results["sexes"]["patterns"].iloc[0]
    assert (best.group, best.significant) == ("male", True)
    search = (
        results["sexes"]["patterns"].query("measure == 'presence' and group == 'male'").index[0]
    )
    all_occurrences = results["sexes"]["occurrences"]
    occurrences = all_occurrences[all_occurrences.finding == search]
    truth = SIMULATED["truth"].assign(start=lambda t: t.start.dt.tz_localize("UTC"))
    pairs = occurrences.merge(truth, left_on="animal", right_on="ring", suffixes=("", "_planted"))
    near = (pairs.start - pairs.start_planted).abs() < pd.Timedelta("35 min")
    assert near.sum() >= 0.9 * len(occurrences)
    lines = json.loads((results.folder / "sexes/occurrences.geojson").read_text())["features"]
    assert lines[0]["geometry"]["coordinates"][0] == pytest.approx(
        all_occurrences.iloc[0][["lon", "lat"]].tolist()
    )


def test_every_table_records_how_it_was_made(finished_run):
    tables = list((finished_run[0].parent / "results").glob("**/[a-z]*.parquet"))
    assert len(tables) == 14
    assert all(
        read_header(path)["seed"] == 1 and read_header(path)["parameters"] for path in tables
    )


def test_a_second_run_does_nothing(finished_run, cli):
    output = cli("run", finished_run[0], cwd="/")
    assert not parse_steps(output)
    assert "up to date" in output


def test_a_deleted_output_is_made_again(study_copy, cli):
    assert "birds: clean" not in parse_steps(cli("run", study_copy))
    (study_copy.parent / "results/report.html").unlink()
    assert parse_steps(cli("run", study_copy)) == {"report"}


def test_a_real_run_starts_its_jobs_from_the_fork_server(study_copy):
    study_copy.write_text(STUDY + "    alpha: 0.01\n")
    command = [sys.executable, "-m", "ethomine", "run", study_copy]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        job = wait_until(lambda: suspend_job(run))
        command_line = job.cmdline()
        run.kill()
    assert command_line[-1] == "ethomine.workflow.fork_server"


def test_a_change_reruns_only_what_depends_on_it(study_copy, cli):
    assert not list_planned_steps(cli, study_copy).strip().removeprefix("and: report")
    study_copy.write_text(STUDY + "    alpha: 0.01\n")
    assert parse_steps(cli("run", study_copy)) == {
        *("sexes: rank patterns", "sexes: compare measures", "sexes: contrast section", "report")
    }


def test_the_content_of_a_raw_file_decides_a_rerun_and_its_checksum(study_copy, cli):
    path = study_copy.parent / "gps/001.csv"
    os.utime(path, (0, 0))
    assert "birds: clean" not in list_planned_steps(cli, study_copy)
    header, first_row, second_row, *rest = path.read_text().splitlines(keepends=True)
    path.write_text("".join([header, second_row, first_row, *rest]))
    os.utime(path, (0, 0))
    assert "birds: clean" in parse_steps(cli("run", study_copy))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    assert checksum in (study_copy.parent / "results/run.json").read_text()


def test_an_added_file_or_an_upgrade_leaves_nothing_stale(study_copy, cli, tmp_path):
    upgraded = "import ethomine; ethomine.__version__ = '9'; from ethomine.cli import main; main()"
    output = subprocess.check_output(
        [sys.executable, "-c", upgraded, "check", study_copy], text=True
    )
    assert "birds: clean" in output
    shutil.copy(study_copy.parent / "gps/001.csv", study_copy.parent / "gps/more.csv")
    assert "birds: clean" in list_planned_steps(cli, study_copy)


def test_a_users_file_among_the_figures_is_not_lost(study_copy, cli):
    edited = study_copy.parent / "results/sexes/figures/for the paper.svg"
    edited.write_text("<svg/>")
    study_copy.write_text(STUDY + "    alpha: 0.01\n")
    assert "did not make (for the paper.svg)" in cli("run", study_copy, fails=True)
    assert edited.read_text() == "<svg/>"
    assert (study_copy.parent / "results/sexes/patterns.parquet").exists()


def test_a_run_that_could_not_write_resumes_once_it_can(finished_run, tmp_path, cli):
    study = write_study(tmp_path)
    assert "File too large" in cli("run", study, fails=True, limits="-f 100")
    cli("run", study)
    assert_same_tables(tmp_path / "results", finished_run[0].parent / "results")


def test_nothing_is_trusted_once_snakemakes_records_are_deleted(study_copy, cli):
    shutil.rmtree(study_copy.parent / "results/.snakemake")
    assert "birds: clean" in list_planned_steps(cli, study_copy)


def test_a_failure_costs_only_its_analysis_and_leaves_nothing_stale(study_copy, cli):
    results = study_copy.parent / "results"
    study_copy.write_text(STUDY + SECOND_ANALYSIS % "2 min")
    cli("run", study_copy, "ages/patterns.parquet")
    study_copy.write_text(STUDY + SECOND_ANALYSIS % "1 s")
    output = cli("run", study_copy, fails=True)
    assert "Failed: ages: discretise\n  The `step` of 1 s is finer than the data" in output
    page = (results / "report.html").read_text()
    assert "finer than the data" in page
    assert "for male, against" in page
    assert not list(results.glob("ages/*.parquet"))
    with pytest.raises(ethomine.EthomineError, match=r"last complete results are in .*\.old"):
        ethomine.open_results(results)
    assert len(ethomine.open_results(results / "last-complete.old")["sexes"]["patterns"])
    study_copy.write_text(STUDY)
    assert parse_steps(cli("run", study_copy)) == {"report"}
    assert "finer than the data" not in (results / "report.html").read_text()
    assert not (results / "last-complete.old").exists()


@pytest.mark.parametrize(
    "signal_number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_a_killed_run_resumes_and_a_second_one_is_refused(
    finished_run, tmp_path, cli, signal_number
):
    study = write_study(tmp_path)
    command = [sys.executable, "-m", "ethomine", "run", study]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as first:
        while not list(tmp_path.glob("results/.ethomine/staging/*/*/sexes")):
            assert first.poll() is None
            time.sleep(0.01)
        os.killpg(first.pid, signal.SIGSTOP)
        try:
            assert "Another run is writing" in cli("run", study, fails=True)
        finally:
            os.kill(first.pid, signal_number)
            os.killpg(first.pid, signal.SIGCONT)
    cli("run", study)
    assert_same_tables(tmp_path / "results", finished_run[0].parent / "results")


def wait_until(predicate, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def suspend_job(run):
    """Suspend a job of `run`, so that it cannot end by itself. Return None if none is running."""
    with suppress(psutil.NoSuchProcess):
        for job in (job for server in run.children() for job in server.children()):
            job.suspend()
            time.sleep(0.1)
            if job.status() == psutil.STATUS_STOPPED:
                return job
    return None


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGTERM", "SIGHUP", "SIGINT"])
def test_no_job_outlives_an_interrupted_run(study_copy, signal_name):
    study_copy.write_text(STUDY + "    permutations: 99999\n")
    command = [sys.executable, "-m", "ethomine", "run", study_copy, "--cores=1"]
    restore_signal = partial(signal.signal, getattr(signal, signal_name), signal.SIG_DFL)
    with psutil.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=None if signal_name == "SIGKILL" else restore_signal,
    ) as run:
        job = wait_until(lambda: suspend_job(run))
        run.send_signal(getattr(signal, signal_name))
        output = run.communicate(timeout=60)[1]
    wait_until(lambda: has_ended(job))
    if signal_name != "SIGKILL":
        assert f"Interrupted by {signal_name.replace('SIGINT', 'Ctrl-C')}" in output
        assert "Failed" not in output


def test_plain_snakemake_gives_the_same_tables_from_shuffled_rows_on_one_core(
    finished_run, tmp_path
):
    study = write_study(tmp_path)
    shutil.rmtree(tmp_path / "gps")
    (tmp_path / "gps").mkdir()
    SIMULATED["gps"].sample(frac=1, random_state=0).to_csv(tmp_path / "gps/all.csv", index=False)
    process = subprocess.run(
        [sys.executable, "-m", "snakemake", "--cores", "1", "--configfile", study],
        cwd=WORKFLOW_ROOT,
        env=os.environ | {"TZ": "Pacific/Auckland", "LC_ALL": "C"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert_same_tables(tmp_path / "results", finished_run[0].parent / "results")


def test_a_directory_of_someone_elses_files_is_refused(tmp_path, cli):
    study = write_study(tmp_path)
    assert "did not make" in cli("run", study, "--out", tmp_path / "gps", fails=True)
    assert {path.suffix for path in (tmp_path / "gps").iterdir()} == {".csv"}


def test_check_lists_every_problem_and_writes_nothing(tmp_path, cli):
    study = write_study(tmp_path)
    assert "sex: female 7, male 7" in cli("check", study)
    study.write_text(
        STUDY.replace("compare: sex", "compare: sexe").replace(
            "data:\n", "data:\n  x: {kind: tracks, files: no/*}\n"
        )
    )
    output = cli("check", study, fails=True)
    assert "'no/*' matches no file" in output
    assert "Did you mean 'sex'?" in output
    assert "matches no file" in cli("run", study, fails=True)
    assert not (tmp_path / "results").exists()


def test_python_gets_the_cause_of_a_failure(tmp_path):
    (tmp_path / "study.yaml").write_text("dta: {}")
    with pytest.raises(ethomine.EthomineError, match="Did you mean 'data'"):
        ethomine.run(tmp_path / "study.yaml", quiet=True)
