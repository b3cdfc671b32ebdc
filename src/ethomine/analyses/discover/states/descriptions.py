"""Describe the states of tracks in the terms of movement ecology, ethology and biologging."""

import numpy as np
import pandas as pd

from ethomine.analyses.discover.states.embedding import FeatureEmbedding
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

QUANTILES = {"p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9}
UNUSUAL_Z_SCORE, EXTREME_Z_SCORE, DISTINCTIVE_Z_SCORE = 0.4, 1.5, 0.7
MAX_EXTRA_PHRASES = 2
MIN_STEP_INTERVAL = 0.5  # Seconds. The step between two video frames is mostly tracking noise.
_DESCRIBED_FAMILIES = ("motion", "turning", "distance", "dynamic acceleration", "spectrum")
_ANGLES = ("pitch", "roll")


def format_rounded(value: float) -> str:
    """Format `value` to two significant digits.

    >>> format_rounded(1234.5), format_rounded(0.04321)
    ('1,200', '0.043')
    """
    return f"{float(f'{value:.2g}'):,g}"


def _get_length_unit(config: WindowingConfig) -> str:
    return "body lengths" if config.signals and config.signals.body_axis else config.unit or "units"


def convert_feature(name: str, config: WindowingConfig) -> tuple[str, float, str]:
    """Return the name of the measure that the feature `name` gives, its factor, and its unit."""
    assert config.signals
    name, length = name.removesuffix(" mean"), _get_length_unit(config)
    interval = config.signals.position_interval
    if "sensor " in name:
        return name.replace("sensor ", "", 1), 1, "per s" if name.startswith("change") else ""
    if name == "turning" and interval >= MIN_STEP_INTERVAL:
        return "turning angle", np.degrees(interval), "°"
    if name.endswith("turning") or name.startswith("tilting"):
        return name, np.degrees(1), "°/s"
    if name.startswith(_ANGLES):
        return name, np.degrees(1), "°"
    if name.startswith(("span ", "gap ", "distance ", "bend")):
        return name, 1, length
    if name == "acceleration":
        return name, 1, f"{length}/s²"
    is_speed = "speed" in name or name.startswith(("approach ", "jitter ", "change of posture"))
    return name, 1, f"{length}/s" if is_speed else ""


def list_key_features(names: list[str]) -> list[str]:
    """Return those of `names` by which every state is described."""
    distance = "gap" if "gap to neighbour mean" in names else "distance"
    keys = ["speed", "turning", "VeDBA", f"{distance} to neighbour"]
    sensors = [name for name in names if name.startswith("sensor ")][:MAX_EXTRA_PHRASES]
    return [name for key in keys if (name := f"{key} mean") in names] + sensors


def tabulate_distributions(
    quantiles: Floats, names: list[str], config: WindowingConfig
) -> pd.DataFrame:
    """Convert states × `QUANTILES` × features to rows of ``code``, ``measure`` and ``unit``."""
    assert config.signals
    measures = [(index, *convert_feature(name, config)) for index, name in enumerate(names)]
    if (
        "speed mean" in names
        and (interval := config.signals.position_interval) >= MIN_STEP_INTERVAL
    ):
        measures.insert(
            0, (names.index("speed mean"), "step length", interval, _get_length_unit(config))
        )
    rows = [
        (f"A{state}", measure, unit, *(factor * values[:, index]))
        for state, values in enumerate(quantiles, 1)
        for index, measure, factor, unit in measures
    ]
    return pd.DataFrame(rows, columns=["code", "measure", "unit", *QUANTILES])


def _format_phrase(name: str, median: float, z_score: float, config: WindowingConfig) -> str:
    measure, factor, unit = convert_feature(name, config)
    level = f"{'very ' * (abs(z_score) > EXTREME_Z_SCORE)}{'high' if z_score > 0 else 'low'}"
    if measure.endswith(" to neighbour") and measure.startswith(("gap", "distance")):
        # The embedding holds proximity, so that a high z-score is a short distance.
        subject = "near its neighbour" if z_score > 0 else "away from its neighbour"
    else:
        subject = f"{level if abs(z_score) >= UNUSUAL_Z_SCORE else 'average'} {measure}"
    separator = "" if unit.startswith("°") or not unit else " "
    return f"{subject} ({format_rounded(median * factor)}{separator}{unit})"


def describe_states(
    features: Floats,
    labels: Indices,
    count: int,
    embedding: FeatureEmbedding,
    config: WindowingConfig,
) -> list[str]:
    """Return a text for each of `count` states, from the median of its windows × `features`.

    It gives the key features, and the most unusual feature of the most unusual other families.
    """
    names, keys = embedding.names, list_key_features(embedding.names)
    medians = pd.DataFrame(features, columns=names).groupby(labels).median().reindex(range(count))
    scores = pd.DataFrame(embedding.standardise_features(features), columns=names)
    families, descriptions = pd.Series(embedding.families, names), []
    for state, z_scores in scores.groupby(labels).mean().reindex(range(count)).iterrows():
        ranked = z_scores[~families.isin([*_DESCRIBED_FAMILIES, *families[keys]])].abs().dropna()
        ranked = ranked.sort_values(ascending=False, kind="stable")
        ranked = ranked[~families[ranked.index].duplicated()]
        extras = ranked.index[ranked >= (DISTINCTIVE_Z_SCORE if keys else 0)][:MAX_EXTRA_PHRASES]
        phrases = [
            _format_phrase(name, medians[name][state], float(z_scores[name]), config)
            for name in [*keys, *extras]
            if np.isfinite(z_scores[name])
        ]
        descriptions.append(", ".join(phrases) or "no windows")
    return descriptions
