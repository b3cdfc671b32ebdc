"""The states of simulated tracks, poses and accelerometers, with planted truth."""

import numpy as np
import pandas as pd
import pytest
from analyses.discover.stage_runner import write_clean_table

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.report.diagnostics import add_identity_check
from ethomine.analyses.discover.report.section import fill_section
from ethomine.analyses.discover.states import reader, signals
from ethomine.analyses.discover.windows import series
from ethomine.analyses.discover.windows.track_inference import infer_track_config
from ethomine.core.errors import EthomineError
from ethomine.report.section import Section
from ethomine.storage import tables

HOUR = 3600.0


def draw_states(rng, count, shares, mean_length):
    bouts = np.cumsum(rng.random(count) < 1 / mean_length)
    return rng.choice(len(shares), count + 1, p=shares)[bouts]


def build_track(steps, interval, animal_count=4, states=0, times=None):
    """Deal consecutive `steps` to animals that share a session and start at one place."""
    steps = steps.reshape(animal_count, -1)
    position = (steps.cumsum(axis=1) - steps).ravel()
    animal, index = np.indices(steps.shape).reshape(2, -1)
    time = 1234.5 + index * interval if times is None else times
    columns = {"animal": animal, "time": time, "end": time + interval, "behaviour": states}
    return pd.DataFrame(columns | {"x": position.real, "y": position.imag})


def draw_steps(rng, states, lengths, turns):
    headings = np.cumsum(rng.normal(0, np.array(turns)[states]))
    return rng.gamma(5, np.array(lengths)[states] / 5) * np.exp(1j * headings)


@pytest.fixture(scope="module")
def discover_labelled(run_discover):
    def discover_labelled(rows, **keys):
        labels = rows[["animal", "time", "end", "behaviour"]].drop_duplicates()
        return run_discover(rows.drop(columns=["end", "behaviour"]), labels=labels, **keys)

    return discover_labelled


@pytest.fixture(scope="module")
def elk():
    rng = np.random.default_rng(0)
    states = draw_states(rng, 3000, [0.5, 0.3, 0.2], 8)
    return build_track(draw_steps(rng, states, [20, 200, 2000], [2, 1.2, 0.4]), HOUR, states=states)


@pytest.fixture(scope="module")
def elk_outputs(discover_labelled, elk):
    return discover_labelled(elk, resamples=2)


def test_hourly_fixes_give_their_states_and_step_lengths(elk_outputs):
    assert len(elk_outputs.model.centres) == 3
    assert elk_outputs.adjusted_rand > 0.9
    assert elk_outputs["stability"]["adjusted_rand"].min() > 0.9
    medians = elk_outputs["distributions"].pivot_table("median", "code", "measure")
    # The median of a gamma distribution of shape 5 is 0.934 of its mean.
    assert medians["step length"].tolist() == pytest.approx([18.7, 187, 1870], rel=0.1)
    assert medians["turning angle"]["A3"] == pytest.approx(np.degrees(0.4 * 0.674), rel=0.2)
    assert elk_outputs["identity"]["overall"].max() < 0.05


def test_the_hierarchy_nests_and_a_count_selects_its_level(elk_outputs, discover_labelled, elk):
    nodes = elk_outputs["hierarchy"]
    assert nodes.groupby("level")["share"].sum().tolist() == pytest.approx([1] * 6)
    assert set(nodes.loc[nodes["chosen"], "level"]) == {3}
    assert nodes.loc[nodes["level"] == 4, "from_parent"].min() > 0.9
    outputs = discover_labelled(elk, activities=4)
    expected = nodes.loc[nodes["level"] == 4, "share"].tolist()
    assert outputs["activities"]["share"][:4].tolist() == pytest.approx(expected, abs=0.01)
    assert (
        schemas.HIERARCHY.read_metadata(outputs.directory / "hierarchy.parquet").default_level == 3
    )


def test_a_saved_model_repeats_its_labels_and_labels_change_nothing(elk_outputs, run_discover, elk):
    fixes = elk.drop(columns=["end", "behaviour"])
    for keys in ({"saved_model": str(elk_outputs.directory / "model.npz")}, {"batch_count": 3}):
        pd.testing.assert_frame_equal(
            run_discover(fixes, **keys)["windows"], elk_outputs["windows"]
        )


def test_a_single_fix_of_flight_is_found_beside_a_broad_slow_mode(discover_labelled):
    rng = np.random.default_rng(1)
    states = (rng.random(3000) < 0.07).astype(int)
    lengths = np.where(states, rng.normal(5e4, 5e3, 3000), rng.lognormal(5, 1.2, 3000))
    turns = np.array([0.1, 2])[draw_states(rng, 3000, [0.5, 0.5], 20)]
    steps = lengths * np.exp(1j * np.cumsum(rng.normal(0, turns)))
    flight = discover_labelled(build_track(steps, HOUR, states=states)).find_best_match("1")
    assert min(flight["of_observed"], flight["of_activity"]) > 0.85


@pytest.mark.parametrize("interval", [1 / 30, 1, HOUR, None])
@pytest.mark.parametrize("process", ["white noise", "random walk"])
def test_noise_is_one_activity(run_discover, process, interval):
    rng = np.random.default_rng(2)
    steps, durations = rng.normal(size=(6000, 2)) @ [1, 1j], rng.exponential(600, 6000)
    if process == "white noise":
        steps = np.diff(steps, prepend=0)
    elif interval is None:
        steps *= np.sqrt(durations)
    times = None if interval else durations.cumsum() - durations
    track = build_track(steps, interval or 1, times=times).drop(columns=["end", "behaviour"])
    assert set(run_discover(track)["events"]["behaviour"]) == {"A1"}


def test_irregular_fixes_need_no_key(run_discover):
    rng = np.random.default_rng(3)
    states = draw_states(rng, 40_000, [0.5, 0.5], 300)
    rows = build_track(draw_steps(rng, states, [1, 30], [2, 0.1]), 60, states=states)
    fixes = rows[rng.random(len(rows)) < 0.1].drop(columns=["end", "behaviour"])
    outputs = run_discover(fixes, labels=rows.drop(columns=["x", "y"]))
    assert outputs.adjusted_rand > 0.8
    assert outputs["budgets"]["seconds"].sum() > 0.8 * 60 * len(rows)


def simulate_pair(scale=1.0):
    """Simulate two rigid animals at 30 Hz. Now and then one slides up to the other."""
    rng, count = np.random.default_rng(4), 5400
    distance = (2 + 2.5 * np.sin(np.arange(count) / 80)).clip(0.3)
    is_near = distance < 0.7
    heading = np.exp(1j * np.cumsum(rng.normal(0, 0.05, count)))
    parts = []
    for animal, offset in enumerate([0, 1j * distance]):
        for point, along in {"nose": 0.5, "ear": 0.3 + 0.1j, "tail": -0.5}.items():
            noise = rng.normal(0, 0.01, (count, 2)) @ [1, 1j]
            xy = scale * (np.cumsum(0.02 * heading) + offset + along * heading + noise)
            columns = {"animal": animal, "point": point, "time": np.arange(count) / 30}
            parts.append(pd.DataFrame(columns | {"x": xy.real, "y": xy.imag, "behaviour": is_near}))
    return pd.concat(parts).assign(end=lambda rows: rows["time"] + 1 / 30)


@pytest.fixture(scope="module")
def pair_outputs(discover_labelled):
    return discover_labelled(simulate_pair(), activities=2)


def test_contact_with_the_other_animal_is_found(pair_outputs):
    contact = pair_outputs.find_best_match("True")
    assert min(contact["of_observed"], contact["of_activity"]) > 0.7
    activities = pair_outputs["activities"].set_index("activity")
    assert "near its neighbour" in activities["description"][contact["activity"]]


def test_a_neighbour_is_noticed_though_the_sample_holds_one_animal(tmp_path, monkeypatch):
    monkeypatch.setattr("ethomine.trajectory.sampling.ROWS_PER_GROUP", 2000)
    table = write_clean_table(simulate_pair().drop(columns="end"), tmp_path / "clean.parquet")
    assert infer_track_config(table, Discover(method="discover", data="x")).signals.has_neighbours


def test_darts_of_half_a_second_are_found(discover_labelled):
    rng = np.random.default_rng(6)
    states = np.repeat(np.arange(400) % 8 == 3, 15).astype(int)
    outputs = discover_labelled(
        build_track(draw_steps(rng, states, [0.1, 2], [1, 0.05]), 1 / 30, 1, states)
    )
    dart = outputs["activities"].set_index("activity").loc[outputs.find_best_match("1")["activity"]]
    assert dart["bouts"] == 50
    assert 0.4 < dart["median_bout"] < 1.3


def test_a_model_of_poses_labels_another_camera_alike(pair_outputs, discover_labelled):
    model_path = str(pair_outputs.directory / "model.npz")
    codes = discover_labelled(simulate_pair(40), saved_model=model_path)["windows"]["code"]
    assert (codes == pair_outputs["windows"]["code"]).mean() > 0.99


def test_the_section_shows_the_states_and_their_evidence(pair_outputs, tmp_path):
    section = Section("states", "Discover", tmp_path)
    fill_section(section, pair_outputs.directory, Discover(method="discover", data="x"))
    assert {"profiles", "postures", "activity-map"} < {p.stem for p in tmp_path.glob("*.svg")}
    assert "The default level is" in section.content.model_dump_json()
    assert not section.content.cautions


def simulate_accelerometer(amplitudes, gravity=1.0):
    """Simulate four tags at 10 Hz that sit at different angles, with `amplitudes` in turn."""
    rng = np.random.default_rng(5)
    rows = pd.DataFrame(
        np.indices((4, 3000)).reshape(2, -1).T / [1, 10], columns=["animal", "time"]
    )
    rows["behaviour"] = np.repeat(np.resize(amplitudes, 60), 200)
    static = np.repeat(np.linalg.qr(rng.normal(size=(4, 3, 3)))[0][:, 0], 3000, axis=0)
    dynamic = rows[["behaviour"]].to_numpy() * rng.normal(size=(len(rows), 3))
    rows[["AccX", "AccY", "AccZ"]] = gravity * (static + dynamic)
    return rows.assign(end=rows["time"] + 0.1, battery=rng.random(len(rows)))


def test_accelerometers_are_recognised_and_their_angles_ignored(discover_labelled):
    outputs = discover_labelled(simulate_accelerometer([0.02, 0.4]))
    assert outputs.model.config.sensors == ["AccX", "AccY", "AccZ"]
    assert outputs.adjusted_rand > 0.75
    assert outputs["activities"]["description"][:2].str.contains("VeDBA").all()
    model_path = str(outputs.directory / "model.npz")
    with pytest.raises(EthomineError, match="another scale: its median gravity"):
        discover_labelled(simulate_accelerometer([0.02, 0.4], 9.81), saved_model=model_path)


def test_states_that_only_tell_tags_apart_are_reported(discover_labelled, tmp_path):
    outputs = discover_labelled(simulate_accelerometer([0.1]))
    section = Section("states", "Discover", tmp_path)
    add_identity_check(
        section, outputs["identity"].rename(columns={"activity": "behaviour"}), "tracks"
    )
    assert "may merely tell animals apart" in section.content.cautions[0]


def test_a_count_that_the_data_cannot_give_is_refused(run_discover):
    fixes = pd.DataFrame({"animal": "a", "time": np.arange(500.0), "x": 1.0, "y": 2.0})
    assert set(run_discover(fixes)["events"]["behaviour"]) == {"A1"}
    with pytest.raises(EthomineError, match="`activities` is 2, but the windows form at most 1"):
        run_discover(fixes, activities=2)


def test_stated_periods_bound_the_activities(run_discover, elk):
    metadata = {"animal_periods": [{"animal": "0", "start": 10 * HOUR, "end": 110 * HOUR}]}
    budgets = run_discover(elk.drop(columns=["end", "behaviour"]), metadata)["budgets"]
    assert budgets.groupby("animal")["seconds"].sum()[:2].tolist() == [100 * HOUR, 749 * HOUR]


@pytest.mark.parametrize("simulate", [simulate_pair, lambda: simulate_accelerometer([0.02, 0.4])])
def test_reading_by_time_range_gives_the_same_features(run_discover, monkeypatch, simulate):
    rows = simulate().drop(columns=["end", "behaviour"])
    rows["time"] += 1e7 * (rows["time"] > 100)  # A pause of months, which must hold no ticks.
    expected = run_discover(rows, activities=1)
    monkeypatch.setattr(reader, "MAX_READ_ROWS", 2000 if "AccX" in rows else 9000)
    monkeypatch.setattr(signals, "MAX_GRID_VALUES", 4000 if "point" in rows else 700)
    monkeypatch.setattr(tables, "ROW_GROUP_SIZE", 1777)
    monkeypatch.setattr(series, "BLOCK_WINDOWS", 400)
    actual = run_discover(rows, saved_model=str(expected.directory / "model.npz"))
    for name in ("stays", "features/00", "followed", "events", "spots"):
        pd.testing.assert_frame_equal(actual[name], expected[name], rtol=1e-3, atol=1e-3)
