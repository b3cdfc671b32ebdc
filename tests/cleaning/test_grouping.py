"""Animals, sessions and sites in columns of unknown name are found from their values."""

import numpy as np
import pandas as pd
import pytest
from oracles.cleaned import clean_texts

from ethomine.cleaning.grouping import inference
from ethomine.core.errors import EthomineError

START = pd.Timestamp("2021-04-13 09:00")


def simulate_tracks(name="kode", count=4, length=30, stagger=37, interval=600, spread=0.02, seed=0):
    """Simulate birds whose first fixes are `stagger` seconds apart, in a block for each bird."""
    rng, tracks = np.random.default_rng(seed), []
    for index in range(count):
        steps = rng.normal(0, 2e-4, (length, 2)).cumsum(axis=0)
        lon, lat = (np.array([5, 52]) + spread * index + steps).T
        times = START + pd.to_timedelta(stagger * index + interval * np.arange(length), "s")
        columns = {"sexe": "mf"[index % 2], "sats": rng.integers(4, 9, length), name: f"g{index}"}
        tracks.append(pd.DataFrame(columns | {"time": times, "lon": lon, "lat": lat}))
    return pd.concat(tracks, ignore_index=True)


def simulate_events(cells, seed=0):
    """Simulate 12 events from time 0 for each mapping of `cells`, whose animals take turns."""
    rng, blocks = np.random.default_rng(seed), []
    for columns in cells:
        block = {"time": rng.uniform(1, 9, 12).cumsum().round(1), "behaviour": list("abc") * 4}
        blocks.append(pd.DataFrame(block | {k: np.resize(v, 12) for k, v in columns.items()}))
    return pd.concat(blocks, ignore_index=True)


def clean_frame(frame, **keys):
    return clean_texts(frame.to_csv(index=False), **keys)


@pytest.mark.parametrize("sort_key", ["kode", "time"])
@pytest.mark.parametrize("stagger", [0, 37, 150, 9000, 90_000])
def test_the_id_of_tracks_is_found_from_the_movement(sort_key, stagger):
    cleaned = clean_frame(simulate_tracks(stagger=stagger).sort_values([sort_key, "time"]))
    assert cleaned.animals[["animal", "rows"]].values.tolist() == [[f"g{i}", 30] for i in range(4)]
    assert "kode is read as the animal" in " ".join(cleaned.metadata.remarks)


@pytest.mark.parametrize("name", ["IDs", "Vogel", "N° individu", "個体"])
def test_an_id_is_found_by_its_name_where_the_movement_does_not_show_it(name):
    assert len(clean_frame(simulate_tracks(name, stagger=90_000, spread=0)).animals) == 4


@pytest.mark.parametrize("stagger", [0, 37])
def test_a_flock_is_separated_by_its_schedules(stagger):
    tracks = simulate_tracks(stagger=stagger, spread=0)
    tracks["lon"] += np.tile(np.arange(30) / 100, 4)
    assert len(clean_frame(tracks).animals) == 4


def test_the_id_is_found_in_a_sample_of_a_large_table(monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", 200)
    assert len(clean_frame(simulate_tracks(length=500)).animals) == 4


@pytest.mark.parametrize("seed", range(5))
def test_one_animal_is_not_split_by_its_other_columns(seed):
    track = simulate_tracks(count=1, length=200, seed=seed)
    track["ort"] = np.where(np.arange(200) // 4 % 2, "nest", "sea")
    track["lon"] += (track["ort"] == "sea") * 0.05
    track["abschnitt"] = np.repeat(list("abcd"), 50)
    for rows in (track, track.sort_values("sats", kind="stable")):
        assert clean_frame(rows).metadata.inferred_columns == {}


def test_the_study_overrides_the_inference():
    cleaned = clean_frame(simulate_tracks(stagger=90_000), columns={"animal": "_"})
    assert len(cleaned.animals) == 1


def test_trials_of_one_animal_become_sessions():
    tracks = simulate_tracks("Lauf").rename(columns={"lon": "x", "lat": "y"})
    tracks = tracks.assign(time=np.tile(np.arange(30), 4), animal=np.repeat(["a", "b"], 60))
    animals = clean_frame(tracks).animals
    assert animals["session"].tolist() == ["g0", "g1", "g2", "g3"]
    assert animals["animal"].tolist() == list("aabb")


def test_an_id_that_two_colonies_use_is_refused():
    tracks = simulate_tracks("colony").assign(animal=np.repeat(list("abab"), 30))
    with pytest.raises(EthomineError, match="ids_within: colony"):
        clean_frame(tracks)
    assert len(clean_frame(tracks, ids_within="colony").animals) == 4


@pytest.mark.parametrize("ids", [range(30), "track"], ids=["row numbers", "constant"])
def test_a_column_named_id_that_is_no_id_leaves_each_file_an_animal(ids):
    tracks = simulate_tracks().groupby("kode")[["time", "lon", "lat"]]
    files = {f"{name}.csv": rows.assign(id=ids).to_csv(index=False) for name, rows in tracks}
    assert clean_texts(files).animals["animal"].tolist() == ["g0", "g1", "g2", "g3"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("arena", [{"animal": f"m{i}", "arena": i} for i in range(4)]),
        ("feld", [{"animal": f"m{i}", "feld": "ABCD"[i]} for i in range(4)]),
        ("dyade", [{"animal": [f"m{i}", f"f{i}"], "dyade": i} for i in range(4)]),
        ("manche", [{"animal": ["a", "b"], "manche": i} for i in range(4)]),
        ("date", [{"animal": ["a", "b"], "date": f"2021-04-1{i}"} for i in range(4)]),
    ],
)
def test_recordings_that_each_start_at_zero_become_sessions(name, cells):
    cleaned = clean_frame(simulate_events(cells), kind="events")
    assert cleaned.metadata.inferred_columns == {"session": [name]}
    assert cleaned.rows.groupby("session").size().tolist() == [12] * 4
    assert name in cleaned.rows


def test_trial_numbers_that_each_day_reuses_are_separate_sessions():
    cells = [{"animal": "a", "trial": t, "date": f"2021-04-1{d}"} for d in "34" for t in "12"]
    assert clean_frame(simulate_events(cells), kind="events").rows["session"].nunique() == 4


@pytest.mark.parametrize("sort_key", ["time", "animal", "behaviour", "sex", "kategorie", "rater"])
def test_one_group_stays_one_session_however_it_is_sorted(sort_key):
    cells = [
        {"animal": a, "sex": s, "rater": ["x", "y"]} for a, s in zip("pqrs", "mmff", strict=True)
    ]
    events = simulate_events(cells).sort_values("time")
    events["kategorie"] = events["behaviour"].map({"a": "social", "b": "social", "c": "other"})
    events["chamber"] = np.resize(["left", "right", "right"], len(events))
    cleaned = clean_frame(events.sort_values(sort_key, kind="stable"), kind="events")
    assert cleaned.rows["session"].nunique() == 1
    assert ("one by one" in " ".join(cleaned.metadata.remarks)) == (sort_key == "animal")


def test_a_trip_column_of_events_does_not_become_the_session():
    events = simulate_events([{"animal": "a", "trip": [1, 2]}])
    assert set(clean_frame(events, kind="events").rows["session"]) == {""}


def simulate_reads(**columns):
    """Simulate two blocks of reads at antennas 1 and 2, each with its value of `columns`."""
    times = pd.date_range(START, periods=12, freq="7min")
    blocks = [
        pd.DataFrame({"tag": [f"b{index}{n % 3}" for n in range(12)], "time": times})
        .assign(antenna=[1, 2] * 6)
        .assign(**{name: cells[index] for name, cells in columns.items()})
        for index in range(2)
    ]
    return pd.concat(blocks)


@pytest.mark.parametrize(
    ("columns", "reader_count"),
    [
        ({"site": "NS"}, 4),
        ({"cage": (1, 2)}, 4),
        ({"wald": "NS"}, 4),
        ({"lat": (52.1, 52.3), "lon": (5.5, 5.5)}, 4),
        ({"species": ("tit", "finch")}, 2),
        ({"capture_site": "NS"}, 2),
    ],
)
def test_readers_of_one_name_at_two_sites_are_distinct(columns, reader_count):
    rows = clean_frame(simulate_reads(**columns), kind="detections").rows
    assert rows["reader"].nunique() == reader_count
    assert set(columns) <= set(rows)


def test_cages_with_one_layout_become_sessions():
    layout = {"1": ["a", "b"], "2": ["b", "c"]}
    rows = clean_frame(simulate_reads(cage="AB"), kind="detections", layout=layout).rows
    assert (set(rows["session"]), set(rows["reader"])) == ({"A", "B"}, {"1", "2"})


@pytest.mark.parametrize(("name", "key"), [("Vogel", "animal"), ("manche", "session")])
def test_labelled_frames_of_several_series_are_not_interleaved(name, key):
    labels = np.repeat(list("abba"), 60)
    frames = pd.DataFrame(
        {"frame": [*range(120)] * 2, "label": labels, name: np.repeat([1, 2], 120)}
    )
    rows = clean_frame(frames, kind="events", rate=30).rows
    assert rows[["time", "end"]].values.tolist() == [[0, 2], [2, 4]] * 2
    assert rows[key].nunique() == 2


def test_a_copy_of_a_file_does_not_become_another_session():
    text, keys = simulate_events([{"animal": "a"}]).to_csv(index=False), {"from_name": "{session}"}
    with pytest.raises(EthomineError, match=r"o1 and o1 \(1\) start with the same events"):
        clean_texts({"o1.csv": text, "o1 (1).csv": text}, kind="events", **keys)
    cleaned = clean_texts({"o1.csv": text, "o10.csv": text}, kind="events", **keys)
    assert "duplicate" in " ".join(cleaned.metadata.remarks)


def test_a_pair_is_separated_by_its_sex():
    pair = simulate_tracks(count=2).drop(columns="kode")
    assert clean_frame(pair).animals["animal"].tolist() == ["f", "m"]


def test_a_later_download_of_a_track_does_not_become_another_animal():
    track = simulate_tracks(count=1)[["time", "lon", "lat"]]
    files = {"b1.csv": track[:20].to_csv(index=False), "b1 (1).csv": track.to_csv(index=False)}
    with pytest.raises(EthomineError, match=r"b1 \(1\)\.csv: starts with the same fixes as b1"):
        clean_texts(files)
