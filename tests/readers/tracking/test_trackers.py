"""DeepLabCut, SLEAP and GPX."""

import gzip

import pytest
from oracles.cleaned import clean_texts
from oracles.reader_samples import (
    GPX,
    ONE_ANIMAL,
    SLEAP,
    TWO_ANIMALS,
    save_with_decimal_commas,
    select_rows,
)

from ethomine.cleaning.kinds import tracks
from ethomine.cleaning.tracks import landmarks
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.readers.tracking import gpx, sleap_instances


@pytest.mark.parametrize(
    "save", [str, save_with_decimal_commas, lambda text: gzip.compress(text.encode())]
)
def test_deeplabcut_of_one_animal_is_named_after_its_video(save):
    cleaned = clean_texts({"m1DLC_resnet50_shuffle1.csv": save(ONE_ANIMAL)}, rate=10)
    assert select_rows(cleaned, "session animal time point x y") == [
        ("m1", "m1", 0, "nose", 1.5, 2),
        ("m1", "m1", 0.5, "tail", 7, 8.25),
    ]
    assert cleaned.reasons == {4: tracks.LOW_LIKELIHOOD, 5: tracks.NO_POSITION}
    assert cleaned.metadata.length_unit == "px"


def test_deeplabcut_of_several_animals_has_landmarks_of_no_animal():
    files = dict.fromkeys(["aDLC_n.csv", "bDLC_n.csv"], TWO_ANIMALS.replace("0,0,1", "8,9,1"))
    cleaned = clean_texts(files, rate=10)
    assert select_rows(cleaned, "session animal x")[1:3] == [
        ("a", "individual2", 3),
        ("b", "individual1", 1.5),
    ]
    assert "ids_within" in str(cleaned.metadata.remarks)
    assert [(mark.session, mark.name, mark.x) for mark in cleaned.metadata.landmarks] == [
        ("a", "corner", 8),
        ("b", "corner", 8),
    ]
    per_session = clean_texts(files, rate=10, ids_within="session")
    assert per_session.rows["animal"].nunique() == 4
    assert "ids_within" not in str(per_session.metadata.remarks)


def test_sleap_keeps_manually_placed_points_and_rejects_untracked_instances():
    cleaned = clean_texts({"labels.v002.000_cage_3.analysis.csv": SLEAP}, rate=10)
    assert select_rows(cleaned, "session animal time point x y likelihood") == [
        ("cage_3", "mum", 0, "head", 1.5, 2, 0.8),
        ("cage_3", "pup", 0.5, "head", 5, 6, None),
    ]
    assert cleaned.reasons == {
        2: tracks.LOW_LIKELIHOOD,
        3: tracks.NO_POSITION,
        4: sleap_instances.UNTRACKED,
    }


def test_sleap_with_no_tracks_is_one_animal():
    header, *_, untracked = SLEAP.splitlines()
    cleaned = clean_texts({"fly.csv": f"{header}\n{untracked}"}, rate=10)
    assert select_rows(cleaned, "animal point x") == [("fly", "head", 7), ("fly", "tail.base", 9)]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_gpx_track_points_are_in_utc_whatever_the_study_s_zone(encoding):
    content = GPX.replace("UTF-8", encoding).encode(encoding)
    cleaned = clean_texts({"gull.gpx": content}, timezone="Asia/Tokyo")
    assert select_rows(cleaned, "animal lon lat elevation speed track_name") == [
        ("gull", 139.25, 38.5, 12, None, "Mö"),
        ("gull", 139.26, 38.51, None, 1.5, "Mö"),
    ]
    assert cleaned.times == ["2021-04-13 07:00:00", "2021-04-13 07:01:00"]
    assert cleaned.reasons == {4: gpx.NOT_A_FIX, 9: "no time"}


def test_gpx_of_waypoints_alone_and_tracks_as_animals():
    point = '<wpt lat="1" lon="2"><time>2021-04-13T09:00:00+02:00</time></wpt>'
    assert clean_texts({"a.xml": f"<gpx>{point}</gpx>"}).times == ["2021-04-13 07:00:00"]
    named = clean_texts({"a.gpx": GPX, "empty.gpx": ""}, columns={"animal": "track_name"})
    assert set(named.rows["animal"]) == {"Mö"}


def test_gpx_points_are_independent_of_block_boundaries(monkeypatch):
    monkeypatch.setattr(gpx, "BLOCK_BYTES", 9973)
    points = "".join(
        f'<trkpt lat="1" lon="2"><ele>{index}</ele>'
        f"<time>2021-04-13T07:{index // 60:02}:{index % 60:02}Z</time></trkpt>"
        for index in range(1500)
    )
    cleaned = clean_texts({"a.gpx": f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>"})
    assert cleaned.rows["elevation"].tolist() == list(range(1500))


def test_gpx_simultaneous_tracks_are_not_taken_for_one_animal():
    point = '<trkpt lat="1" lon="2"><time>2021-04-13T09:0{}:00Z</time></trkpt>'.format
    text = "<gpx>{}</gpx>".format(
        "".join(f"<trk><name>{x}</name><trkseg>{point(1)}{point(2)}</trkseg></trk>" for x in "AB")
    )
    with pytest.raises(EthomineError, match="'A' and 'B' cover the same time") as raised:
        clean_texts(text)
    (problem,) = raised.value.problems
    assert (problem.code, problem.key) == (ErrorCode.AMBIGUOUS_TRACK_NAMES, "columns")
    assert problem.candidates[0] == {"animal": "track_name"}
    assert clean_texts(text, columns={"animal": "track_name"}).animals["rows"].tolist() == [2, 2]


def test_sleap_with_no_scores():
    cleaned = clean_texts("track,frame_idx,head.x,head.y\nmum,5,1,2\n", rate=10)
    assert select_rows(cleaned, "animal time point x") == [("mum", 0.5, "head", 1)]


def test_gpx_points_with_no_fix_have_no_position():
    points = "".join(
        f'<trkpt lat="1" lon="2"><time>2021-04-13T07:0{minute}:00Z</time><fix>{fix}</fix></trkpt>'
        for minute, fix in enumerate(["3d", "none", "none", "2d"])
    )
    cleaned = clean_texts({"a.gpx": f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>"})
    assert cleaned.times == ["2021-04-13 07:00:00", "2021-04-13 07:03:00"]
    assert cleaned.rejected["reason"].tolist() == [tracks.NO_POSITION] * 2


def test_deeplabcut_unique_points_give_the_scale_or_are_rejected_if_they_move():
    labels = [("mum", "nose"), ("single", "p1"), ("single", "p2"), ("single", "ball")]
    levels = {"individuals": [a for a, _ in labels], "bodyparts": [p for _, p in labels]}
    lines = [name + "".join(f",{x},{x}" for x in level) for name, level in levels.items()]
    lines += ["coords" + ",x,y" * 4]
    lines += [f"{i},{10 + i},20,1,1,101,1,{5 * i + 1},30" for i in range(20)]
    scale = {"points": ["p1", "p2"], "distance": "50 cm"}
    cleaned = clean_texts("\n".join(lines), rate=10, scale=scale, animals="animal,sex\nmum,f\n")
    assert select_rows(cleaned, "animal point x")[0] == ("mum", "nose", 5)
    assert cleaned.metadata.rejected_counts == {landmarks.LANDMARK: 40, landmarks.UNOWNED_POINT: 20}
    assert "single" not in str(cleaned.metadata.remarks)
