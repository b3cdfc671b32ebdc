import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ethomine.analyses.discover.windows.features import build_windows, compute_stay_features
from ethomine.analyses.discover.windows.scaling import compute_moments, fit_scaling
from ethomine.analyses.discover.windows.series import to_column_arrays
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.localization.config import LocalizationConfig
from ethomine.localization.stays import StayExtractor


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.floats(0.5, 30)), min_size=1, max_size=12))
def test_time_and_exits_match_a_naive_count(path):
    edges = np.cumsum([3.3, *(seconds for _, seconds in path)])
    places = [place for place, _ in path]
    stays = pd.DataFrame(
        {"place": places, "start": edges[:-1], "end": edges[1:], "reads": 0, "stretch": 0}
    )
    windows = build_windows(edges[:1], edges[-1:], window=20, step=5)
    localization = LocalizationConfig(absent_after=99, layout={"1": ["a", "b"]})
    config = WindowingConfig(kind="places", window=20, step=5, localization=localization)
    features = compute_stay_features(to_column_arrays(stays), windows, config)
    assert (windows["end"] - windows["start"]).sum() == pytest.approx(edges[-1] - edges[0])
    for row, (start, end) in enumerate(
        zip(windows["window_start"], windows["window_end"], strict=True)
    ):
        stays_in_a = stays[stays["place"] == "a"]
        seconds_in_a = (
            stays_in_a["end"].clip(start, end) - stays_in_a["start"].clip(start, end)
        ).sum()
        exits = (
            stays_in_a["end"]
            .between(start, end, inclusive="left")
            .drop(len(path) - 1, errors="ignore")
        )
        assert features["time in a"][row] == pytest.approx(seconds_in_a / (end - start), abs=1e-5)
        assert features["exits from a"][row] == pytest.approx(
            exits.sum() * 3600 / max(end - start, 10)
        )


def test_readers_give_the_rate_and_duration_of_reads():
    reads = pd.DataFrame(
        {"time": [0.0, 40, 50, 99], "reader": list("abba"), "duration": [0, 4, 9, 0]}
    )
    localization = LocalizationConfig(absent_after=100)
    stays = to_column_arrays(
        StayExtractor(localization).extract_stays(reads, np.array([[0.0, 100]]))
    )
    windows = build_windows(np.array([0.0]), np.array([100.0]), window=100, step=100)
    config = WindowingConfig(
        kind="readers", window=100, step=100, localization=localization, readers=["a", "b"]
    )
    features = compute_stay_features(stays, windows, config)
    # Each visit lasts a second longer than its reads.
    expected = {"time at a": 0.02, "time at b": 0.15, "reads at a": 72, "reads at b": 72}
    assert {name: values[0] for name, values in features.items()} == pytest.approx(expected)


def test_scaling_weighs_families_alike_and_ignores_what_is_constant():
    rng = np.random.default_rng(0)
    scales = {"time in a": 1, "time in b": 1e-4, "exits from a": 900}
    features = pd.DataFrame(rng.random((500, 3)) * [*scales.values()], columns=[*scales]).assign(
        depth=7.1
    )
    moments = compute_moments(features.to_numpy()[:200]) + compute_moments(
        features.to_numpy()[200:]
    )
    scaling = fit_scaling(features.columns, moments)
    scaled = scaling.transform(features)
    assert scaled.var(axis=0) == pytest.approx([0.5, 0, 0.5, 0], abs=1e-3)
    assert scaling.inverse_transform(scaled) == pytest.approx(features.to_numpy())
