import numpy as np
import pandas as pd
import pytest
from oracles.cleaned import clean_texts

from ethomine.cleaning.staging import batch_reader, external_sort
from ethomine.cleaning.tracks.landmarks import LANDMARK, UNOWNED_POINT
from ethomine.core.errors import EthomineError

FRAME_COUNT = 300


def simulate_video(session, fixed, moving=("p1", "p2"), zoom=1.0, step=6.0, seed=0):
    """A body that walks at random, and `fixed` points that jitter and are sometimes misplaced."""
    rng = np.random.default_rng(seed)
    centre = 300 + rng.normal(0, step, (FRAME_COUNT, 2)).cumsum(axis=0)
    points = {name: centre + 15 * index for index, name in enumerate(moving)}
    for name, position in fixed.items():
        points[name] = np.where(rng.random((FRAME_COUNT, 1)) < 0.05, centre, position)
    return pd.concat(
        pd.DataFrame(zoom * (xy + rng.normal(0, 0.2, xy.shape)), columns=["x", "y"]).assign(
            session=session, animal=session, point=name, time=np.arange(FRAME_COUNT) / 25
        )
        for name, xy in points.items()
    )


def clean_videos(*videos, **keys):
    return clean_texts(pd.concat(videos).to_csv(index=False), **keys)


CORNERS = {"tl": (100, 100), "tr": (500, 100)}


def test_fixed_points_become_landmarks_in_every_session():
    asleep = simulate_video("b", CORNERS, step=0.01, zoom=2)
    cleaned = clean_videos(simulate_video("a", CORNERS), asleep)
    assert set(cleaned.rows["point"]) == {"p1", "p2"}
    assert cleaned.metadata.rejected_counts[LANDMARK] == 4 * FRAME_COUNT
    for session, zoom in (("a", 1), ("b", 2)):
        positions = cleaned.metadata.get_landmarks(session, session)
        assert positions.keys() == CORNERS.keys()
        for name, position in CORNERS.items():
            assert positions[name] == pytest.approx(np.multiply(position, zoom), abs=0.2)


def test_apparatus_is_recognised_by_name_beside_a_resting_animal():
    cleaned = clean_videos(simulate_video("a", {"FeederLeft": (20, 20)}, step=0.01))
    assert [landmark.name for landmark in cleaned.metadata.landmarks] == ["FeederLeft"]


@pytest.mark.parametrize("name", ["nose", "p0"])
def test_the_still_point_of_a_restrained_animal_is_no_landmark(name):
    video = simulate_video("a", {name: (250, 250)}, moving=["p1", "p2", "p3", "p4"], step=0)
    is_limb = video["point"] != name
    video.loc[is_limb, "x"] += 20 * np.sin(video.loc[is_limb, "time"] * 5)
    assert clean_videos(video).metadata.landmarks == []


def test_the_study_overrides_recognition():
    video = simulate_video("a", CORNERS)
    assert clean_videos(video, landmarks="none").rows["point"].nunique() == 4
    cleaned = clean_videos(video, landmarks="tl")
    assert set(cleaned.rows["point"]) == {"p1", "p2", "tr"}
    assert "omits them: tr" in cleaned.metadata.remarks[0]


def test_animals_filmed_apart_have_their_own_landmarks():
    videos = [simulate_video(name, CORNERS, zoom=zoom) for name, zoom in (("a", 1), ("b", 2))]
    metadata = clean_videos(*(video.drop(columns="session") for video in videos)).metadata
    assert metadata.get_landmarks("", "b")["tr"] == pytest.approx((1000, 200), abs=0.2)


@pytest.mark.parametrize(
    "keys",
    [
        {"scale": {"points": ["tl", "tr"], "distance": "40 cm"}},
        {"scale": {"points": ["tl", "tr"], "distance": "0.4 m"}, "unit": "cm"},
        {"scale": {"column": "cm_per_px"}},
        {"scale": {"column": "Pixels/cm"}},
        {"scale": {"column": "factor"}, "unit": "cm"},
    ],
)
def test_scale_undoes_the_zoom_of_each_video(keys, monkeypatch):
    monkeypatch.setattr(batch_reader, "BATCH_ROWS", 500)
    monkeypatch.setattr(external_sort, "PARTITION_ROWS", 1000)
    videos = [simulate_video(name, CORNERS, zoom=zoom) for name, zoom in (("a", 1), ("b", 2))]
    table = "animal,cm_per_px,Pixels/cm,factor\na,0.1,10,0.1\nb,0.05,20,0.05\n"
    cleaned = clean_videos(*videos, animals=table, **keys)
    expected = videos[0].query("point == 'p1'")["x"].to_numpy() / 10
    for _, rows in cleaned.rows.query("point == 'p1'").groupby("session"):
        np.testing.assert_allclose(rows["x"], expected, rtol=1e-3)
    metadata = cleaned.metadata
    assert metadata.length_unit == "cm"
    assert [s.pixel_length for s in metadata.pixel_scales] == pytest.approx([0.1, 0.05], rel=1e-3)
    assert metadata.get_landmarks("b", "b")["tr"] == pytest.approx((50, 10), abs=0.05)


def test_one_scale_for_all_videos():
    cleaned = clean_texts("time,x_px,y_px\n0,10,20\n1,12,20\n", scale="0.5 mm")
    assert (cleaned.rows["x"].tolist(), cleaned.metadata.length_unit) == ([5, 6], "mm")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"landmarks": ["tll"]}, "Did you mean 'tl'"),
        ({"scale": {"points": ["tl", "tr"], "distance": "4 cm"}}, "are not in b"),
        ({"scale": {"column": "k"}}, "unit is unknown"),
        ({"scale": {"column": "k"}, "unit": "cm"}, "above zero for b"),
        ({"scale": {"column": "time"}, "unit": "cm"}, "above zero"),
    ],
)
def test_unusable_keys_are_refused(keys, message):
    videos = simulate_video("a", CORNERS).assign(k=2), simulate_video("b", {"tl": (1, 1)})
    with pytest.raises(EthomineError, match=message):
        clean_videos(*videos, **keys)


def test_files_in_several_units_share_the_first():
    texts = {"a.csv": "time,x_cm,y_cm\n0,1,2\n", "b.csv": "time,X (mm),Y (mm)\n0,10,20\n"}
    cleaned = clean_texts(texts)
    np.testing.assert_allclose(cleaned.rows[["x", "y"]], [[1, 2], [1, 2]])
    assert cleaned.metadata.length_unit == "cm"
    texts["c.csv"] = "time,x,y\n0,0.01,0.02\n"
    np.testing.assert_allclose(clean_texts(texts, unit="m").rows["y"], 0.02)
    with pytest.raises(EthomineError, match="Set `unit`"):
        clean_texts(texts)
    with pytest.raises(EthomineError, match="in pixels"):
        clean_texts(texts | {"c.csv": "time,x_px,y_px\n0,1,2\n"})


def test_deeplabcuts_unique_body_parts_are_landmarks_or_are_rejected():
    video = simulate_video("a", CORNERS, moving=["nose", "ball"])
    video["individuals"] = np.where(video["point"] == "nose", "m1", "single")
    wide = video.pivot_table(["x", "y"], "time", ["individuals", "point"]).reset_index(drop=True)
    wide = pd.concat({"DLC": wide.reorder_levels([1, 2, 0], axis=1).sort_index(axis=1)}, axis=1)
    wide.columns.names = ["scorer", "individuals", "bodyparts", "coords"]
    scale = {"points": ["tl", "tr"], "distance": "40 cm"}
    cleaned = clean_texts({"v.csv": wide.to_csv()}, rate=25, scale=scale, ids_within="session")
    assert cleaned.animals["animal"].tolist() == ["v/m1"]
    assert cleaned.metadata.rejected_counts == {LANDMARK: 600, UNOWNED_POINT: 300}
    assert cleaned.metadata.get_landmarks("v", "v/m1")["tr"] == pytest.approx((50, 10), abs=0.05)
