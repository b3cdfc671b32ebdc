"""Refuse tracks whose lengths or sensor values are on another scale than a saved model's."""

import numpy as np
import pandas as pd

from ethomine.analyses.discover.model import ActivityModel
from ethomine.analyses.discover.states.signals import average_signals
from ethomine.analyses.discover.windows.features import compute_track_features
from ethomine.analyses.discover.windows.scaling import WindowScaling
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.trajectory.sampling import sample_rows

MAX_SERIES, WINDOWS_PER_SERIES = 20, 500
MAX_RANGE_RATIO, MAX_OUTSIDE_SHARE = 3.0, 0.25
MAX_SPAN_RATIO = 1.6  # The size of a body depends little on the behaviour, so its limit is tight.


def _sample_features(config: WindowingConfig, table: CleanTable) -> pd.DataFrame:
    series = [rows for _, rows in sample_rows(table).groupby(list(SERIES_KEYS))]
    parts = [pd.DataFrame()]
    for track in series[:: -(-len(series) // MAX_SERIES)]:
        times = np.unique(track["time"])
        centres = times[:: -(-len(times) // WINDOWS_PER_SERIES)] + config.interval / 2
        if config.signals:
            windows = {"time": centres, "origin": np.full(len(centres), times[0])}
            blocks = average_signals(track, {track["animal"].iloc[0]: windows}, config)
            parts += [pd.DataFrame(block) for _, block in blocks]
        else:
            parts.append(pd.DataFrame(compute_track_features(track, centres, config)[1]))
    return pd.concat(parts)


def _sample_training_features(model: ActivityModel) -> pd.DataFrame:
    if model.states:
        return pd.DataFrame(model.states.percentiles, columns=model.scaling.names)
    assert isinstance(model.scaling, WindowScaling)
    cells = model.scaling.inverse_transform(model.grid.reshape(model.hits.size, -1))
    return pd.DataFrame(cells.repeat(model.hits.ravel(), axis=0), columns=model.scaling.names)


def _add_gravity(features: pd.DataFrame) -> pd.DataFrame:
    """Add the largest static acceleration, which is about 1 g however the tag sits."""
    static = features.filter(regex="^static [xyz] mean$").abs()
    return features.assign(gravity=static.quantile(0.95).max())


def is_on_other_scale(name: str, expected: pd.Series, actual: pd.Series) -> bool:
    """Compare the magnitudes of the feature `name` in the training data and in new data.

    New data may hold only some of the behaviours, so only values outside the whole range count.

    >>> speeds = pd.Series([0.2, 4.0])
    >>> [is_on_other_scale("speed", speeds, new) for new in (speeds * 20, speeds[:1])]
    [True, False]
    """
    if name == "gravity":
        return not 1 / MAX_RANGE_RATIO <= actual.median() / expected.median() <= MAX_RANGE_RATIO
    if name.startswith("span "):
        return not 1 / MAX_SPAN_RATIO <= actual.median() / expected.median() <= MAX_SPAN_RATIO
    # An animal at rest has no lowest speed, so the upper quartile stands for the small values.
    is_smaller = actual.quantile(0.75) * MAX_RANGE_RATIO < expected.quantile(0.02) or (
        actual.quantile(0.25) * MAX_RANGE_RATIO < expected.min()
        and actual.max() * MAX_RANGE_RATIO < expected.quantile(0.75)
    )
    is_larger = (actual > MAX_RANGE_RATIO * expected.max()).mean() > MAX_OUTSIDE_SHARE
    return bool(is_smaller or is_larger)


def validate_scale(model: ActivityModel, config: WindowingConfig, table: CleanTable) -> None:
    """Raise an error if the features of `table` lie far outside those that `model` was fitted to.

    Longitude and latitude have one scale, so their speeds are not compared.
    """
    if model.config.kind != "tracks":
        return
    training = _add_gravity(_sample_training_features(model))
    features = _add_gravity(_sample_features(config, table))
    prefixes = ("sensor ", "gravity", *(() if "lon" in table else ("speed mean", "span ")))
    for name in features.columns[features.columns.str.startswith(prefixes)]:
        expected, actual = training[name].dropna().abs(), features[name].dropna().abs()
        if name.endswith(" sd") or actual.empty or not expected.median() > 0:
            continue
        if is_on_other_scale(name, expected, actual):
            fix = (
                "Convert the column to the unit"
                if name.startswith(("sensor ", "gravity"))
                else "Set `scale` to the unit"
            )
            raise EthomineError(
                f"The `saved_model` was fitted to data on another scale: its median "
                f"{name.removesuffix(' mean')} is {expected.median():.3g}, and that of this data "
                f"is {actual.median():.3g}. {fix} of the model's data, or discover new activities.",
                ErrorCode.INCOMPATIBLE_MODEL,
                key="saved_model",
            )
