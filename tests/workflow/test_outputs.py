import subprocess
import sys
from pathlib import Path

import pytest

from ethomine import EthomineError
from ethomine.core.paths import STATE_DIRECTORY
from ethomine.workflow.checksums import ChecksumCache
from ethomine.workflow.outputs import remove_obsolete_outputs
from ethomine.workflow.results_directory import (
    acquire_results_lock,
    choose_default_directory,
    validate_directory,
)


def test_only_our_own_obsolete_outputs_are_deleted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STATE_DIRECTORY.mkdir()
    current = {Path("a/parts/00.parquet"), Path("data/new/animals.parquet")}
    obsolete = {Path("a/parts/01.parquet"), Path("a/differences.csv"), Path("a/fits/00.parquet")}
    removed_from_study = {Path("b/top.parquet"), Path("data/old/animals.parquet")}
    user_files = {Path("a/parts/07.parquet"), Path("a/mine.csv")}
    for path in current | obsolete | removed_from_study | user_files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    remove_obsolete_outputs(current | obsolete | removed_from_study, Path())
    remove_obsolete_outputs(current, Path())
    assert set(Path().glob("[!.]*/**/*.*")) == current | removed_from_study | user_files


def test_a_second_study_gets_its_own_directory_and_a_renamed_one_keeps_it(tmp_path):
    spring, autumn, results = (
        tmp_path / name for name in ("spring.yaml", "autumn.yaml", "results")
    )
    spring.touch()
    autumn.touch()
    acquire_results_lock(results, spring, "run").release()
    assert choose_default_directory(spring) == results
    assert choose_default_directory(autumn) == tmp_path / "results-autumn"
    with pytest.raises(EthomineError, match=r"another study, .*spring\.yaml"):
        validate_directory(results, autumn)
    assert choose_default_directory(spring.rename(tmp_path / "renamed.yaml")) == results


def test_a_file_that_changes_during_a_run_is_reported(tmp_path):
    (tmp_path / STATE_DIRECTORY).mkdir()
    (path := tmp_path / "a.csv").write_text("1")
    cache = ChecksumCache(tmp_path)
    cache.compute_checksums([path])
    cache.save()
    path.touch()
    ChecksumCache(tmp_path).reject_changed_files()
    path.write_text("22")
    with pytest.raises(EthomineError, match=r"a\.csv: changed during the run"):
        ChecksumCache(tmp_path).reject_changed_files()


LOCK_WITHOUT_FLOCK = """
import errno, fcntl, os, pathlib, sys
def refuse_flock(*_):
    raise OSError(getattr(errno, sys.argv[2]), "no flock")
fcntl.flock = refuse_flock
from ethomine.workflow.results_directory import acquire_results_lock
lock = acquire_results_lock(pathlib.Path(sys.argv[1]), pathlib.Path("study.yaml"), "run")
print("locked", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("error_name", ["ENOSYS", "ENOLCK"])
def test_the_lock_works_without_flock_and_survives_a_kill(tmp_path, error_name):
    command = [sys.executable, "-c", LOCK_WITHOUT_FLOCK, tmp_path, error_name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline() == b"locked\n"
        assert b"Another run" in subprocess.run(command, input=b"", capture_output=True).stderr
        first.kill()
    assert subprocess.check_output(command, input=b"") == b"locked\n"
