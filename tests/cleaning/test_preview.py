import pandas as pd
import pytest
from oracles.cleaned import clean_directory

from ethomine.cleaning.diagnostics import preview
from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.staging import partitioning
from ethomine.cleaning.staging.first_pass import StagedFiles, stage_files
from ethomine.config.dataset import Dataset
from ethomine.core.errors import ErrorCode
from ethomine.datasets.sources import find_files


def preview_directory(directory, **keys):
    dataset = Dataset.model_validate({"kind": "tracks", "files": "gps*.csv"} | keys)
    patterns = dataset.get_file_patterns()
    files = {
        key: [file for pattern in patterns[key] for file in find_files(pattern, directory)]
        for key in patterns
    }
    return preview.preview_dataset(dataset, files)


def write_birds(directory, fixes=5):
    times = pd.date_range("2021-04-13", periods=fixes, freq="10min")
    for ring in "abc":
        frame = pd.DataFrame({"Ring": ring, "Timestamp": times, "Longitude": 5, "Latitude": 50})
        frame.to_csv(directory / f"gps_{ring}.csv", index=False)
    (directory / "birds.csv").write_text("ring,sex\na,f\nb,f\nc,m\n")


def test_the_preview_matches_the_run(tmp_path):
    write_birds(tmp_path)
    result = preview_directory(tmp_path, animals="birds.csv")
    assert result.columns == list(clean_directory(tmp_path, files="gps*", animals="birds.csv").rows)
    text = result.format_summary()
    for fact in ("animal = ring", "15 read", "to 2021-04-13 00:40:00", "10 min", "sex: f 2, m 1"):
        assert fact in text


def test_every_problem_is_listed_at_once(tmp_path):
    write_birds(tmp_path)
    (tmp_path / "birds.csv").write_text("ring,sex\n")
    (tmp_path / "gps_a.csv").write_text("ring,when\na,1\n")
    (tmp_path / "gps_b.csv").write_text("ring,time,lon,lat\nb,03/04/2021,5,50\n")
    problems = preview_directory(tmp_path, animals="birds.csv").problems
    assert [problem.file for problem in problems] == ["birds.csv", "gps_a.csv", "gps_b.csv"]


def test_large_data_is_sampled(tmp_path, monkeypatch):
    write_birds(tmp_path, 20_000)
    monkeypatch.setattr(preview, "MAX_UNSAMPLED_BYTES", 100_000)
    result = preview_directory(tmp_path)
    assert not result.is_complete
    assert len(result.animals) == 3
    assert result.animals["rows"].max() < 10_000


def test_partitions_are_balanced_and_hold_every_file_once(tmp_path, monkeypatch):
    for index in range(9):
        (tmp_path / f"{index}.csv").write_text("x" * 100)
    files = find_files("*.csv", tmp_path)
    assert partitioning.partition_files(files) == [files]
    monkeypatch.setattr(partitioning, "BYTES_PER_JOB", 300)
    assert partitioning.partition_files(files[::-1]) == [files[:3], files[3:6], files[6:]]


SHARED_CLOCK = {"a": "time,act\n1,Run\n5,Sit", "b": "time,act\n3,Eat"}


@pytest.mark.parametrize(
    ("texts", "kind", "code", "key", "candidate"),
    [
        (
            {"a": "time,x,y\n03/04/2021,1,1"},
            "tracks",
            "AMBIGUOUS_DATE_ORDER",
            "date_format",
            "day-first",
        ),
        ({"a": "time,x,y\n44299,1,1"}, "tracks", "AMBIGUOUS_TIME_UNIT", "date_format", "seconds"),
        ({"a": "frame,x,y\n1,1,1"}, "tracks", "MISSING_FRAME_RATE", "rate", None),
        (
            {"a": "t,lat,lon\n0,139,38"},
            "tracks",
            "SWAPPED_COORDINATES",
            "columns",
            {"lon": "lat", "lat": "lon"},
        ),
        (
            {"a": "date,hour\n2021-04-13,7"},
            "tracks",
            "INCOMPLETE_TIME_COLUMNS",
            "columns",
            {"time": ["date", "hour"]},
        ),
        ({"a": "time,act\n0,Start\n1,Run"}, "events", "AMBIGUOUS_MARKERS", "markers", "none"),
        (SHARED_CLOCK, "events", "OVERLAPPING_RECORDINGS", "from_name", "{session}"),
    ],
)
def test_fixable_problems_have_a_code_a_key_and_candidates(
    tmp_path, texts, kind, code, key, candidate
):
    for name, text in texts.items():
        (tmp_path / f"gps_{name}.csv").write_text(text)
    (problem,) = preview_directory(tmp_path, kind=kind).problems
    assert (problem.code, problem.key) == (ErrorCode[code], key)
    assert next(iter(problem.candidates), None) == candidate


def test_problems_survive_a_saved_summary(tmp_path):
    (tmp_path / "a.csv").write_text("time,x,y\n44299,1,1\n")
    inputs = find_inputs(Dataset(kind="tracks", files="a.csv"), tmp_path)
    stage = stage_files(inputs, inputs.files, tmp_path / "stage")
    stage.save_summary()
    assert StagedFiles.load_summary(stage.directory).problems == stage.problems != []
