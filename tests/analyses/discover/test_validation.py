"""The tables of one run agree, and `check` refuses what a run refuses."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analyses.discover.stage_runner import write_clean_table

from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.validation import validate_inputs
from ethomine.core.errors import EthomineError

PHASES = [
    {"phase": f"phase {index}", "start": start, "end": start + 660}
    for index, start in enumerate(range(0, 2880, 660))
]


def simulate_track(speeds=(0.2, 4), scale=1.0):
    rng = np.random.default_rng(1)
    steps = np.repeat(np.tile(speeds, 6), 240) * rng.uniform(0.8, 1.2, 1440 * len(speeds))
    position = scale * np.cumsum(steps * np.exp(1j * rng.normal(0, 0.4, len(steps)).cumsum()))
    time = np.arange(float(len(steps)))
    return pd.DataFrame({"animal": "a", "time": time, "x": position.real, "y": position.imag})


@pytest.fixture(scope="module")
def model_path(run_discover):
    return str(run_discover(simulate_track(), window="20 s").directory / "model.npz")


@pytest.fixture
def check_study(tmp_path):
    def check_study(rows, labels=None, **keys):
        tables = {"data": write_clean_table(rows, tmp_path / "data.parquet")}
        if labels is not None:
            tables["labels"] = write_clean_table(labels, tmp_path / "labels.parquet")
        config = Discover(method="discover", data="x", **keys)
        validate_inputs(config, tables, pd.DataFrame(), lambda pattern: [Path(pattern)])

    return check_study


@pytest.mark.parametrize("names", [{}, {"A1": "alive", "A2": "alive"}])
def test_bout_counts_and_shares_agree_between_tables(run_discover, model_path, names):
    outputs = run_discover(
        simulate_track(), {"phases": PHASES}, saved_model=model_path, names=names
    )
    activities = outputs["activities"].query("share > 0").groupby("activity")
    budgets = outputs["budgets"].groupby("activity")
    expected = outputs["events"]["behaviour"].value_counts().to_dict()
    assert sum(expected.values()) >= (5 if names else 16)
    assert activities["bouts"].sum().to_dict() == budgets["bouts"].sum().to_dict() == expected
    assert activities["share"].sum().to_dict() == pytest.approx(
        (budgets["seconds"].sum() / 2880).to_dict()
    )


@pytest.mark.parametrize("scale", [20, 1 / 20, 1000])
def test_a_saved_model_refuses_another_scale(check_study, model_path, scale):
    with pytest.raises(EthomineError, match="another scale"):
        check_study(simulate_track(scale=scale), saved_model=model_path)


@pytest.mark.parametrize("speed", [0.15, 5])
def test_a_saved_model_labels_data_with_only_one_of_its_activities(run_discover, model_path, speed):
    outputs = run_discover(simulate_track([speed]), saved_model=model_path)
    assert outputs["activities"]["share"].max() > 0.9


def test_check_refuses_what_a_run_refuses(check_study, model_path):
    track = simulate_track()
    dated_labels = pd.DataFrame({"animal": ["a"], "time": pd.Timestamp(0), "behaviour": "rest"})
    for rows, keys, message in [
        (track, {"step": "1 ms", "max_windows": 1000}, "Lengthen `step`"),
        (track, {"saved_model": model_path, "names": {"A9": "x"}}, "`names` has A9"),
        (track, {"labels": dated_labels}, "different time types"),
        (track[:4], {}, "No animal has 5 records"),
    ]:
        with pytest.raises(EthomineError, match=message):
            check_study(rows, **keys)
