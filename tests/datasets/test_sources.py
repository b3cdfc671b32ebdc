import pytest

from ethomine import EthomineError
from ethomine.datasets.sources import find_files


def test_a_glob_enters_a_results_directory_only_by_name(tmp_path):
    for name in ("raw/a.csv", "old/.ethomine/lock", "old/x/top.csv", "new/x/top.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [file.name for file in find_files("**/*.csv", tmp_path, tmp_path / "new")] == [
        "raw/a.csv"
    ]
    assert [file.name for file in find_files("old/x/*.csv", tmp_path)] == ["old/x/top.csv"]


def test_a_broken_link_is_an_error(tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "b.csv").symlink_to("unmounted/b.csv")
    with pytest.raises(EthomineError, match=r"target is missing: b\.csv"):
        find_files("*.csv", tmp_path)
