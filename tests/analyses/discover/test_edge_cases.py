"""Absence, gaps, degenerate windows and invalid settings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.report.diagnostics import add_coverage, add_outages
from ethomine.core.errors import EthomineError
from ethomine.core.times import to_seconds
from ethomine.datasets.simulators import colony
from ethomine.localization.outages import Outages
from ethomine.report.section import Section
from ethomine.storage.clean_table import CleanTable

HOUR, DAY = 3600, 86400


def make_reads(times, animal="a", reader="1"):
    return pd.DataFrame({"animal": animal, "time": np.array(times, float), "reader": reader})


def test_a_bird_away_from_every_feeder_is_absent(run_discover):
    reads = make_reads(np.add.outer(DAY * np.array([0, 1, 3650]), np.arange(0, HOUR, 60)).ravel())
    outputs = run_discover(reads, window="10 min")
    assert (outputs["windows"]["time"] % DAY < HOUR).all()
    assert outputs["budgets"]["seconds"].sum() == pytest.approx(3 * HOUR, rel=0.02)
    assert outputs["transitions"].empty


def test_silence_can_be_an_activity(run_discover):
    times = np.add.outer(4 * HOUR * np.arange(12), np.arange(0, 2 * HOUR, 60)).ravel()
    outputs = run_discover(make_reads(times), window="10 min", absent_after="12 h")
    descriptions = outputs["activities"].query("share > 0.4")["description"]
    assert sorted("mostly reader 1" in text and "few" not in text for text in descriptions) == [
        False,
        True,
    ]


def test_no_window_or_bout_spans_a_gap_or_a_phase(ants, run_colony):
    origin, reads = to_seconds(pd.Series([colony.START]))[0], ants["reads"]
    gap, dusk = (origin + HOUR, origin + 2 * HOUR), origin + 3 * HOUR + 7
    phases = [
        {"phase": "day", "start": origin, "end": dusk},
        {"phase": "night", "start": dusk, "end": dusk + DAY},
    ]
    metadata = {"gaps": [{"session": "", "start": gap[0], "end": gap[1]}], "phases": phases}
    outputs = run_colony(reads[~pd.Series(to_seconds(reads["time"])).between(*gap)], metadata)
    events = outputs["events"]
    start, end = to_seconds(events["time"]), to_seconds(events["end"])
    assert not ((start < gap[1]) & (end > gap[0])).any()
    assert not ((start < dusk) & (end > dusk)).any()
    assert ((events["phase"] == "night") == (start >= dusk)).all()
    assert set(outputs["budgets"]["phase"]) == {"day", "night"}


def test_sessions_are_not_merged(run_discover):
    reads = pd.concat([make_reads(range(0, 600, 5)).assign(session=name) for name in "xy"])
    spans = run_discover(reads)["events"].groupby("session").agg({"time": "min", "end": "max"})
    assert spans.reset_index().values.tolist() == [["x", 0, 596], ["y", 0, 596]]


def test_identical_windows_and_an_animal_with_three_reads(run_discover):
    steady = [make_reads(range(0, 2 * HOUR, 10), animal) for animal in "ab"]
    outputs = run_discover(
        pd.concat([*steady, make_reads([5, 50, 500], "shy", "2")]), window="5 min", resamples=2
    )
    assert len(outputs.model.centres) == 1
    assert np.isfinite(outputs["windows"]["novelty"]).all()
    assert outputs["followed"].dropna().values.tolist() == [
        ["", "shy", 3, 0, 0, "fewer than 5 records"]
    ]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 3000), st.sampled_from("123")),
        min_size=1,
        max_size=40,
    ),
    st.booleans(),
)
def test_any_reads_give_finite_results_or_a_clear_error(run_discover, rows, with_layout):
    reads = pd.DataFrame(rows, columns=["animal", "time", "reader"]).astype({"time": float})
    metadata = {"layout": {"1": ["p", "q"], "2": ["q", "r"], "3": ["s"]}} if with_layout else {}
    try:
        outputs = run_discover(reads, metadata, resamples=1)
    except EthomineError:
        assert (reads.groupby("animal")["time"].nunique() < 5).all()
    else:
        assert np.isfinite(outputs["windows"]["novelty"]).all()
        assert outputs["activities"]["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"step": "1 ms", "absent_after": "400 days"}, "Lengthen `step`, or raise `max_windows`"),
        ({"outside": "garden"}, "no `layout`"),
        ({"sensors": "depth"}, "`sensors` is for tracks"),
    ],
)
def test_settings_that_do_not_suit_the_data_are_rejected(run_discover, keys, message):
    with pytest.raises(EthomineError, match=message):
        run_discover(make_reads(np.linspace(0, 365 * DAY, 50)), **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"window": "1 min", "step": "2 min"}, "would skip time"),
        ({"saved_model": "model.npz", "window": "1 min"}, "`saved_model` defines `window`"),
        ({"names": {"resting": "A1"}}, "not an activity's code"),
    ],
)
def test_keys_that_contradict_each_other_are_rejected(keys, message):
    with pytest.raises(ValidationError, match=message):
        Discover(method="discover", data="x", **keys)


def compute_elapsed_hours(reads):
    return (reads["time"] - colony.START) / pd.Timedelta("1h")


def test_a_power_cut_is_a_gap_and_no_rest(ants, run_colony, colony_outputs):
    reads = ants["reads"]
    outputs = run_colony(reads[~compute_elapsed_hours(reads).between(1.5, 2.5)])
    (gap,) = CleanTable(outputs.directory / "events.parquet").metadata.gaps
    assert gap.end - gap.start == pytest.approx(HOUR, abs=30)
    assert outputs["budgets"]["seconds"].sum() == pytest.approx(24 * 3 * HOUR, rel=0.02)
    assert len(outputs.model.centres) == len(colony.ACTIVITIES)
    assert colony_outputs.outages == Outages()


def test_a_rest_that_all_animals_take_is_no_gap(ants, run_colony, colony_outputs):
    reads = ants["reads"][compute_elapsed_hours(ants["reads"]) < 1]
    paused = reads.assign(
        time=reads["time"] + pd.to_timedelta(1 * (compute_elapsed_hours(reads) > 0.5), "h")
    )
    outputs = run_colony(paused, saved_model=str(colony_outputs.directory / "model.npz"))
    assert outputs["budgets"]["seconds"].sum() == pytest.approx(24 * 2 * HOUR, rel=0.02)


def test_a_failed_reader_creates_no_activity(ants, run_colony, tmp_path):
    reads = ants["reads"]
    outputs = run_colony(reads[(reads["reader"] != 1) | (compute_elapsed_hours(reads) < 2)])
    assert len(outputs.model.centres) == len(colony.ACTIVITIES)
    section = Section("tasks", "Discover", tmp_path)
    add_outages(section, outputs.outages, "UTC", dated=True)
    assert section.content.cautions[0].startswith("Reader 1 read nothing for 2")


def simulate_walk(animal, stride):
    rng = np.random.default_rng(animal)
    position = np.cumsum(rng.gamma(6, 0.2, 3000) * np.exp(1j * np.cumsum(rng.normal(0, 0.6, 3000))))
    rows = {"animal": animal, "time": np.arange(3000.0), "x": position.real, "y": position.imag}
    return pd.DataFrame(rows)[::stride]


def test_tags_with_different_schedules_show_one_behaviour(run_discover):
    outputs = run_discover(pd.concat(simulate_walk(animal, 1 + animal % 2) for animal in range(6)))
    assert len(outputs.model.centres) == 1
    assert outputs["events"]["animal"].nunique() == 6


def test_a_slow_tag_is_labelled_and_one_that_is_far_too_slow_is_reported(run_discover, tmp_path):
    walks = [simulate_walk(animal, stride) for animal, stride in enumerate([1, 2, 40])]
    outputs = run_discover(pd.concat(walks), interval="1 s")
    assert set(outputs["events"]["animal"]) == {"0", "1"}
    assert len(outputs.model.centres) == 1
    section = Section("tasks", "Discover", tmp_path)
    add_coverage(section, outputs["followed"], 1)
    assert "1 of 3 animals, for too few fixes in every window" in section.content.cautions[0]


def test_the_default_step_of_a_long_track_stays_within_the_limit(run_discover, monkeypatch):
    x, y = np.random.default_rng(0).normal(size=(2, 6000)).cumsum(axis=1)
    track = pd.DataFrame({"animal": "a", "time": np.arange(6000.0), "x": x, "y": y})
    with pytest.raises(EthomineError, match="Lengthen `step`"):
        run_discover(track, max_windows=5000)
    monkeypatch.setattr(
        "ethomine.analyses.discover.windows.track_inference.TARGET_WINDOW_COUNT", 600
    )
    assert 400 <= len(run_discover(track, max_windows=5000)["windows"]) <= 600
