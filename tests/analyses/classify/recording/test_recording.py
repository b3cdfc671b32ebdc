from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.features import extraction
from ethomine.analyses.classify.features.pair_totals import build_graph, merge_links
from ethomine.analyses.classify.features.partitions import FeaturePartitionPaths, write_partition
from ethomine.analyses.classify.features.windows import WindowSpec, read_windows
from ethomine.analyses.classify.recording import chunks
from ethomine.analyses.classify.recording.planning import plan_recording
from ethomine.core.errors import EthomineError
from ethomine.core.geometry import compute_great_circle_distance


@pytest.fixture
def plan_rows(store_table):
    def build_plan(rows, unit=None, metadata=None, **keys):
        kind = "contacts" if "partner" in rows else "tracks"
        table = store_table(rows, kind=kind, length_unit=unit, **metadata or {})
        return plan_recording(table, Classify(method="classify", data="d", labels="l", **keys))

    return build_plan


@pytest.fixture
def extract_features(tmp_path):
    """Process a recording in `job_count` jobs. Return its features and its network."""

    def run_jobs(recording, window_spec, job_count=1):
        all_paths = [
            FeaturePartitionPaths(
                *(tmp_path / f"{name}{n}" for name in FeaturePartitionPaths._fields)
            )
            for n in range(job_count)
        ]
        for part, paths in enumerate(all_paths):
            write_partition(recording, window_spec, paths, job_index=part, job_count=job_count)
        frames = [
            batch.keys.join(pd.DataFrame(batch.values, columns=[f.name for f in batch.features]))
            for batch in read_windows([part.features for part in all_paths])
        ]
        features = pd.concat(frames).set_index(["session", "animal", "number"]).sort_index()
        return features, merge_links([f.links for f in all_paths], [f.recorded for f in all_paths])

    return run_jobs


def simulate_walks(animals=3, ticks=200, step=1.0, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product([list("abcdef")[:animals], np.arange(ticks) * step])
    x, y = rng.normal(size=(2, animals, ticks)).cumsum(axis=2).reshape(2, -1)
    return rows.to_frame(index=False, name=["animal", "time"]).assign(x=x, y=y)


def simulate_poses(points):
    """Return random walks with body `points` at these offsets along the heading."""
    rows = simulate_walks(2, 600, step=1 / 30)
    position = (rows.x + 1j * rows.y).to_numpy()
    ahead = np.exp(1j * np.angle(np.diff(position, prepend=0)))
    point_positions = {name: position + offset * ahead / 100 for name, offset in points.items()}
    return pd.concat(rows.assign(point=k, x=v.real, y=v.imag) for k, v in point_positions.items())


@pytest.mark.parametrize("window", [60, 45, 1500])
def test_results_do_not_depend_on_chunks_or_jobs(
    troop, plan_rows, extract_features, monkeypatch, window
):
    fixes = (
        troop["fixes"].query("animal < 'B05' and time.dt.hour < 5").sample(frac=0.8, random_state=0)
    )
    window_spec = WindowSpec(window, [3])
    features, network = extract_features(plan_rows(fixes), window_spec)
    monkeypatch.setattr(chunks, "VALUES_PER_CHUNK", 20_000)
    monkeypatch.setattr(extraction, "LINKS_PER_BATCH", 10)
    recording = plan_rows(fixes)
    assert len(recording.chunks) >= 6
    partitioned, merged_network = extract_features(recording, window_spec, job_count=3)
    assert partitioned.index.is_unique
    pd.testing.assert_frame_equal(partitioned, features, atol=1e-4)
    pd.testing.assert_frame_equal(
        merged_network[["seconds", "recorded"]], network[["seconds", "recorded"]]
    )


def test_the_network_counts_seconds_within_two_metres(troop, plan_rows, extract_features):
    fixes = troop["fixes"].query("time.dt.hour < 5").sample(frac=0.9, random_state=0)
    network = extract_features(plan_rows(fixes), WindowSpec(60))[1].set_index(["animal", "partner"])
    wide = fixes.pivot(index="time", columns="animal")
    tracks = {name: wide.xs(name, axis=1, level=1).to_numpy().T for name in set(fixes["animal"])}
    for pair in combinations(sorted(tracks), 2):
        distance = compute_great_circle_distance(*tracks[pair[0]], *tracks[pair[1]])
        expected = [10 * (distance <= 2).sum(), 10 * np.isfinite(distance).sum()]
        if expected[0]:
            assert network.loc[pair, ["seconds", "recorded"]].tolist() == expected
        else:
            assert pair not in network.index
    graph = build_graph(network.reset_index(), [*tracks, "loner"])
    assert graph.degree["loner"] == 0
    assert graph.size("seconds") == network["seconds"].sum() > 0


def test_features_do_not_depend_on_translation_or_rotation(plan_rows, extract_features):
    rows = simulate_poses({"nose": 1, "tail": -1})
    rotated = rows.assign(x=0.6 * rows.x - 0.8 * rows.y + 500, y=0.8 * rows.x + 0.6 * rows.y)
    first, second = (
        extract_features(plan_rows(item), WindowSpec(1, [3], True))[0] for item in (rows, rotated)
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-3)


def test_a_body_keeps_far_points_and_faces_the_way_it_moves(plan_rows):
    offsets = {"nose": 9, "ear": 8.9, "neck": 5, "back": 0, "hip": -4, "rump": -4.1, "tail": -12}
    spec = plan_rows(simulate_poses(offsets | {"tip": -20})).spec
    assert spec.step == 1 / 30
    assert {"tip", "tail", "neck", "back"} < set(spec.points)
    assert len(spec.points) == 6
    assert offsets.get(spec.body_axis[0], -20) < offsets[spec.body_axis[1]]
    with pytest.raises(EthomineError, match=r"no body point 'nosse'\. Did you mean 'nose'"):
        plan_rows(simulate_poses(offsets), points=["nosse"])


def test_proximity_is_derived_or_converted(plan_rows):
    rows = simulate_walks(2).assign(x=0.0, y=lambda rows: 37.0 * (rows.animal == "a"))
    assert plan_rows(rows).spec.proximity == 37
    assert plan_rows(rows, unit="cm", proximity="2 m").spec.proximity == pytest.approx(200)
    assert not plan_rows(rows.assign(session=rows.animal)).spec.has_network


def test_clock_jitter_does_not_change_the_step(plan_rows):
    rows = simulate_walks(2, 2000, step=10).sample(frac=0.9, random_state=0)
    jitter = np.random.default_rng(0).uniform(-0.9, 0.9, len(rows))
    assert plan_rows(rows.assign(time=rows.time + jitter)).spec.step == 10
    assert plan_rows(simulate_walks(step=1 / 29.97)).spec.step == pytest.approx(1 / 29.97)


def test_fixes_on_odd_hours_are_not_smoothed(plan_rows, extract_features):
    rows = simulate_walks(2, 24, step=7200).assign(x=np.tile([0, 7200.0], 24), y=0.0)
    features, _ = extract_features(plan_rows(rows.assign(time=rows.time + 3600)), WindowSpec(14400))
    assert (features["speed: mean"] == 1).all()
    assert features["start"].min() == 3600


def test_sensors_are_taken_by_name_or_when_there_is_nothing_else(plan_rows, extract_features):
    rows = simulate_walks().assign(
        acc_x=lambda r: r.x, battery=lambda r: r.time, mass=3.0, fix_id=range(600)
    )
    assert plan_rows(rows).spec.sensors == ["acc_x"]
    recording = plan_rows(rows.drop(columns=["x", "y"]))
    assert recording.spec.sensors == ["acc_x", "battery"]
    features, network = extract_features(recording, WindowSpec(10))
    assert features.loc[("", "a", 1), "sensor battery: mean"] == 14.5
    assert network.empty
    with pytest.raises(EthomineError, match="`sensors` names mass"):
        plan_rows(rows, sensors="mass")


def test_contacts_make_the_same_network_as_counting_slots(plan_rows, extract_features):
    rng = np.random.default_rng(0)
    in_contact = np.triu(rng.random((60, 4, 4)) < 0.5, 1)
    in_contact[[0, -1]] = np.triu(np.ones((4, 4)), 1)
    slot, first, second = np.nonzero(in_contact)
    names = np.array(list("abcd"))
    rows = pd.DataFrame({"animal": names[first], "partner": names[second], "time": slot * 20.0})
    mirrored = rows.rename(columns={"animal": "partner", "partner": "animal"})[::3]
    recording = plan_rows(pd.concat([rows, mirrored, rows.assign(time=rows.time + 86400)]))
    assert recording.spec.step == 20
    features, network = extract_features(recording, WindowSpec(60))
    weights = (in_contact | in_contact.transpose(0, 2, 1)).reshape(20, 3, 4, 4).mean(axis=1)
    assert len(features) == 2 * 20 * 4, "the silent day between is no observation"
    strength = features["strength: value"].unstack().to_numpy()
    np.testing.assert_allclose(strength[:, :20].T, weights.sum(axis=2), rtol=1e-6)
    assert network["seconds"].sum() == 2 * 20 * in_contact.sum()


def test_contacts_with_durations_cover_their_share(plan_rows, extract_features):
    rows = pd.DataFrame({"animal": "a", "partner": "b", "time": [0, 53.5], "duration": [7.5, 66.5]})
    features, network = extract_features(plan_rows(rows), WindowSpec(60))
    np.testing.assert_allclose(features["strength: value"], [14 / 60, 1] * 2, rtol=1e-6)
    assert network.loc[0, ["seconds", "longest", "start"]].tolist() == [74, 66.5, 53.5]


def test_a_step_far_too_fine_is_rejected(plan_rows):
    with pytest.raises(EthomineError, match="Set a longer `step`"):
        plan_rows(simulate_walks(2, 365, step=86400.0), step="1 ms")


@pytest.mark.parametrize(
    ("transform", "metadata", "message"),
    [
        (lambda rows: rows, {"length_unit": "px"}, "positions in cm, and these are in px"),
        (lambda rows: rows.drop(columns="acc_x"), {}, "needs the sensor columns acc_x"),
        (lambda rows: rows[::5], {}, "a record every 1 s, and these are 5 s apart"),
        (lambda rows: rows.assign(point="nose"), {}, "one point an animal"),
        (lambda rows: rows.assign(session=rows.animal), {}, "each is alone"),
    ],
)
def test_a_saved_spec_rejects_incompatible_data(
    plan_rows, store_table, transform, metadata, message
):
    rows = simulate_walks().assign(acc_x=lambda rows: rows.x)
    with pytest.raises(EthomineError, match=message):
        plan_recording(
            store_table(transform(rows), **{"length_unit": "cm"} | metadata),
            plan_rows(rows, unit="cm").spec,
        )


def test_a_window_has_the_movement_of_its_own_time(plan_rows, extract_features):
    rows = pd.DataFrame({"animal": "a", "time": np.arange(5) * 60.0, "x": [0, 0, 120, 120, 120]})
    features, _ = extract_features(plan_rows(rows.assign(y=0.0)), WindowSpec(60))
    assert features["start"].tolist()[:4] == [0, 60, 120, 180]
    assert features["speed: mean"].tolist()[:4] == [0, 2, 0, 0]


def test_fixes_too_far_apart_to_show_movement_get_no_window(plan_rows, extract_features):
    rows = simulate_walks(2).query("animal == 'a' or time % 20 == 0")
    features, _ = extract_features(plan_rows(rows), WindowSpec(10))
    assert features.index.unique("animal").tolist() == ["a"]


def test_each_stream_has_its_own_max_gap(plan_rows, extract_features):
    """An accelerometer records for 10 s in each minute, and the GPS once."""
    rows = simulate_walks(1, 600).assign(acc_x=lambda rows: rows.x).query("time % 60 < 10")
    rows.loc[rows["time"] % 60 > 0, ["x", "y"]] = np.nan
    features = extract_features(plan_rows(rows), WindowSpec(10))[0].query("start < 540")
    assert features["speed: mean"].notna().all()
    assert features["sensor acc_x: mean"].notna().tolist() == [True, *[False] * 5] * 9


def test_animals_that_were_not_together_make_no_network(plan_rows):
    assert not plan_rows(simulate_walks(), metadata={"has_animal_ids": False}).spec.has_network
    cages = pd.concat(
        simulate_walks(2).assign(animal=lambda r, c=c: f"{c}/" + r.animal) for c in "12"
    )
    within = {"ids_within": ["cage"]}
    with pytest.raises(EthomineError, match=r"columns: \{session: \[cage\]\}"):
        plan_rows(cages, metadata=within)
    assert plan_rows(cages.assign(session=cages.animal.str[0]), metadata=within).spec.has_network
    sequential = cages.assign(time=cages.time + 200 * cages.animal.str[0].astype(int))
    assert plan_rows(sequential, metadata=within).spec.has_network


def test_a_thousand_animals_recorded_in_sequence_cost_no_more_than_those_present(
    plan_rows, extract_features
):
    first, tick = np.repeat(np.arange(1000) * 10.0, 20), np.tile(np.arange(20), 1000)
    rows = pd.DataFrame({"animal": first.astype(str), "time": first + tick, "x": tick, "y": 0.0})
    recording = plan_rows(rows)
    assert len(recording.chunks) <= 16
    network = extract_features(recording, WindowSpec(10), job_count=2)[1]
    assert network[["seconds", "recorded"]].to_numpy().tolist() == [[10, 10]] * 999
