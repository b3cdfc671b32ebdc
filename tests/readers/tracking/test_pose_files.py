"""The HDF5 formats and other layouts of DeepLabCut and SLEAP, and twins of one recording."""

import gzip
import struct
from itertools import product

import pandas as pd
import pytest
import yaml
from oracles.cleaned import clean_directory, clean_texts
from oracles.reader_samples import ONE_ANIMAL, build_zip, load_pose_sample, select_rows

from ethomine.config.dataset import Dataset
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.hdf5 import files as hdf5_files
from ethomine.readers.source import InputSource
from ethomine.readers.tracking import sleap, sleap_instances
from ethomine.scaffold.study_file import draft_study

COLUMNS = "session animal time point x y"


def list_expected_rows(animals=("mum", "pup"), sessions=("m1",)):
    """List the points that samples/generate.py plants, at one frame a second."""
    keys = product(sessions, enumerate(animals), range(4), enumerate(["nose", "tail"]))
    return [
        (session, animal, frame, point, 100 * a + 10 * p + frame, 50 + p)
        for session, (a, animal), frame, (p, point) in keys
    ]


@pytest.fixture(params=[hdf5_files.BLOCK_VALUES, 7], ids=["one block", "many blocks"])
def block_values(request, monkeypatch):
    monkeypatch.setattr(hdf5_files, "BLOCK_VALUES", request.param)


@pytest.mark.usefixtures("block_values")
@pytest.mark.parametrize("name", ["one_table", "one_fixed", "two_table", "two_fixed", "two_blocks"])
def test_deeplabcut_hdf5(name):
    cleaned = clean_texts({"m1DLC_net_el.h5": load_pose_sample(f"dlc_{name}.h5")}, rate=1)
    assert select_rows(cleaned, COLUMNS) == list_expected_rows(
        ["m1"] if "one" in name else ["mum", "pup"]
    )
    assert set(cleaned.rows["likelihood"]) == {0.9}


@pytest.mark.usefixtures("block_values")
@pytest.mark.parametrize(
    "name",
    [
        "sleap.slp",
        "sleap_matlab.h5",
        "sleap_standard.h5",
        "sleap_frames.csv",
        "sleap_instances.csv",
        "sleap_points.csv",
    ],
)
def test_every_sleap_format_gives_the_corrected_poses(name):
    cleaned = clean_texts({f"m1.{name.split('.')[1]}": load_pose_sample(name)}, rate=1)
    assert select_rows(cleaned, COLUMNS) == list_expected_rows()
    assert cleaned.rows["likelihood"].isna().sum() == 2
    assert set(cleaned.reasons.values()) == (set() if "h5" in name else {sleap_instances.CORRECTED})


@pytest.mark.parametrize("name", ["project.slp", "project.csv"])
def test_each_video_of_a_sleap_project_is_a_session(name):
    cleaned = clean_texts({name: load_pose_sample(name)}, rate=1)
    assert select_rows(cleaned, COLUMNS) == list_expected_rows(sessions=["a/m1", "b/m1"])


@pytest.mark.parametrize(
    "name", ["dlc_two_table.h5", "dlc_two_fixed.h5", "sleap.slp", "sleap_matlab.h5"]
)
def test_hdf5_may_be_compressed(name):
    content, name = load_pose_sample(name), f"m1.{name.split('.')[1]}"
    cleaned = clean_texts({f"{name}.gz": gzip.compress(content)}, rate=1)
    assert select_rows(cleaned, COLUMNS) == list_expected_rows()


def test_a_pickle_that_calls_a_function_is_refused_and_not_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = b"(lp0\n(VDLC_net\np1\nVnose\np2\n"
    payload = b"cos\nmkdir\n(Vexecuted\ntR.".ljust(len(original), b".")
    content = load_pose_sample("dlc_one_table.h5")
    assert original in content
    with pytest.raises(EthomineError, match=r"os\.mkdir, and no code is run"):
        clean_texts({"a.h5": content.replace(original, payload)}, rate=1)
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    ("frame_count", "code"),
    [(10**12, ErrorCode.LIMIT_EXCEEDED), (10**7, ErrorCode.UNREADABLE_FILE)],
)
def test_a_declared_size_is_checked_before_reading(frame_count, code):
    shape, content = struct.pack("<4Q", 2, 2, 2, 4), load_pose_sample("sleap_matlab.h5")
    assert shape in content
    content = content.replace(shape, struct.pack("<4Q", 2, 2, 2, frame_count))
    with pytest.raises(EthomineError) as raised:
        clean_texts({"a.h5": content}, rate=1)
    assert raised.value.problems[0].code == code


def test_other_and_truncated_hdf5_files_name_their_cause():
    with pytest.raises(EthomineError, match="0 tables of scorer"):
        clean_texts({"a.h5": load_pose_sample("plain.h5")}, rate=1)
    with pytest.raises(EthomineError, match="is truncated"):
        clean_texts({"a.slp": load_pose_sample("sleap.slp")[:-1]}, rate=1)


@pytest.mark.parametrize("missing_score", ["", "nan"])
def test_a_correction_may_be_in_another_block_than_its_prediction(
    tmp_path, monkeypatch, missing_score
):
    lines = ["track,frame_idx,instance.score,nose.x,nose.y", ",0,0.9,7,7"]
    lines += [f"mum,{frame},0.9,1,65" for frame in range(50)]
    lines += [f"mum,{frame},{missing_score},1,50" for frame in range(50)]
    read_text_blocks = InputSource.read_text_blocks
    monkeypatch.setattr(
        InputSource, "read_text_blocks", lambda self, *_: read_text_blocks(self, 40)
    )
    cleaned = clean_texts("\n".join(lines), rate=1)
    assert select_rows(cleaned, "animal y") == [("mum", 50)] * 50


def test_sleap_columns_named_after_tracks():
    text = "frame_idx,mum.track_score,mum.nose.x,mum.nose.y,pup.track_score,pup.nose.x,pup.nose.y\n"
    cleaned = clean_texts(text + "0,1,1,2,1,3,4\n1,1,5,6,,,\n", rate=1)
    assert select_rows(cleaned, "animal point x") == [
        ("mum", "nose", 1),
        ("mum", "nose", 5),
        ("pup", "nose", 3),
    ]


def test_several_untracked_animals_are_refused():
    rows = "".join(f",{frame},0.9,{x},1\n" for frame in range(3) for x in (1, 99))
    with pytest.raises(EthomineError, match="Run tracking"):
        clean_texts("track,frame_idx,instance.score,nose.x,nose.y\n" + rows, rate=1)


@pytest.mark.parametrize(
    ("name", "scorer"),
    [
        ("m1_superanimal_quadruped_hrnet_w32", "superanimal_quadruped_hrnet_w32"),
        ("m1_superanimal_topviewmouse_snapshot-004", "other"),
        ("m1DLC_superanimal_topviewmouse_hrnet", "superanimal_topviewmouse_hrnet"),
        ("m1DeepCut_resnet50_1000filtered", "DeepCut_resnet50_1000"),
        ("m1_filtered", "DLC_net"),
    ],
)
def test_the_session_is_the_video_whatever_the_scorer(name, scorer):
    cleaned = clean_texts({f"{name}.csv": ONE_ANIMAL.replace("DLC_net", scorer)}, rate=1)
    assert set(cleaned.rows["session"]) == {"m1"}


def build_pose_file(name):
    sample = {"slp": "sleap.slp", "h5": "dlc_two_table.h5"}.get(name.rpartition(".")[2])
    if "analysis" in name:
        sample = "sleap_matlab.h5" if sample else "sleap_instances.csv"
    return load_pose_sample(sample) if sample else ONE_ANIMAL


@pytest.mark.parametrize(
    "names",
    [
        ["m1DLC_a_filtered.csv", "m1DLC_a.csv"],
        ["m1DLC_a1filtered.csv", "m1DLC_a1.h5"],
        ["m1DLC_a_el_filtered.h5", "m1DLC_a_el_filtered.csv", "m1DLC_a_el.h5", "m1DLC_a_el.csv"],
        ["filtered/m1DLC_a.csv", "raw/m1DLC_a.csv"],
        ["h5/m1DLC_a.h5", "csv/m1DLC_a.csv"],
        ["m1_superanimal_a_after_adapt.csv", "m1_superanimal_a_before_adapt.csv"],
        ["v2.slp", "v2.000_m1.analysis.h5", "v2.000_m1.analysis.csv"],
        ["m1.mp4.predictions.slp", "m1.analysis.h5", "m1.mp4.predictions.000_m1.analysis.csv"],
        ["v2.000_m1.analysis.h5", "v2.000_m1.analysis.csv"],
    ],
)
def test_only_the_first_twin_is_read_and_the_others_are_named(names):
    cleaned = clean_texts({name: build_pose_file(name) for name in names}, rate=1)
    assert [file.name for file in cleaned.metadata.files if file.row_count] == names[:1]
    (remark,) = cleaned.metadata.remarks
    assert all(name in remark for name in names)


def test_twins_in_an_archive_and_an_empty_twin():
    archive = build_zip({"m1DLC_a.csv": ONE_ANIMAL, "m1DLC_a_filtered.csv": ONE_ANIMAL})
    assert clean_texts({"a.zip": archive}, rate=1).read_count == 4
    assert clean_texts({"m1DLC_a.csv": ONE_ANIMAL, "m1DLC_a.h5": b""}, rate=1).read_count == 4


def test_files_of_one_name_in_two_experiments_are_both_read():
    files = dict.fromkeys(["day1/m1DLC_a.csv", "day2/m1DLC_a_filtered.csv"], ONE_ANIMAL)
    assert set(clean_texts(files, rate=1, from_name="{session}/*").rows["session"]) == {
        "day1",
        "day2",
    }


def test_two_sleap_exports_of_one_video_are_refused():
    names = ["labels.v001.000_m1.analysis.csv", "labels.v002.000_m1.analysis.h5"]
    with pytest.raises(EthomineError, match="Narrow `files`"):
        clean_texts({name: build_pose_file(name) for name in names}, rate=1)


def test_a_body_part_with_no_y_is_named():
    with pytest.raises(EthomineError, match="lacks an x or a y column for 'nose', 'snout'"):
        clean_texts(ONE_ANIMAL.replace("nose,nose", "nose,snout", 1), rate=1)


def test_two_models_of_one_video_are_refused_unless_their_points_differ():
    with pytest.raises(EthomineError, match=r"m1DLC_b\.csv: tracks the same points.*m1DLC_a\.csv"):
        clean_texts(dict.fromkeys(["m1DLC_a.csv", "m1DLC_b.csv"], ONE_ANIMAL), rate=1)
    paws = ONE_ANIMAL.replace("nose", "left").replace("tail", "right")
    cleaned = clean_texts({"m1DLC_a.csv": ONE_ANIMAL, "m1DLC_b.csv": paws}, rate=1)
    assert cleaned.rows["point"].nunique() == 4


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["m1DLC_a.h5", "m1DLC_a.csv", "m2DLC_a.h5", "m2DLC_a.csv"], "*.h5"),
        (["m1.slp"], "m1.slp"),
        (["m1.analysis.h5"], "m1.analysis.h5"),
    ],
)
def test_init_recognises_hdf5_and_omits_twins(tmp_path, names, expected):
    for name in names:
        content = build_pose_file(name)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    text = draft_study(sorted(tmp_path.iterdir()), tmp_path)
    (dataset,) = yaml.safe_load(text)["data"].values()
    assert (dataset["kind"], dataset["files"], "rate" in dataset) == ("tracks", expected, True)
    assert ("Not used" in text) == (len(names) > 1)


def test_a_real_deeplabcut_file_equals_its_csv(real_data):
    hdf5, csv = (
        clean_directory(real_data / "pose_formats", files=pattern, rate=30).rows
        for pattern in ("*.h5", "*.csv.gz")
    )
    assert len(hdf5) > 30_000
    pd.testing.assert_frame_equal(hdf5, csv)


def test_real_sleap_files_give_what_sleap_io_reads(real_data):
    def read_points(name):
        source = InputSource(
            real_data / "pose_formats" / name, name, Dataset(kind="tracks", files=name)
        )
        batches = list(sleap.read_sleap(source))
        points = pd.concat(batch.table.to_pandas() for batch in batches if len(batch.table))
        return points, {line: why for batch in batches for line, why in batch.rejected.items()}

    points, rejected = read_points("centered_pair_predictions.slp")
    assert (points["frame"].nunique(), points["animal"].nunique(), rejected) == (1100, 27, {})
    assert (len(points), points["x"].count()) == (2274 * 24, 48_620)
    assert points["x"].mean() == pytest.approx(193.431, abs=5e-4)
    points, rejected = read_points("typical.slp")
    assert (len(points), rejected) == (4, {3: sleap_instances.UNTRACKED})
