"""Generate a short text that says what distinguishes each activity."""

import numpy as np
import pandas as pd

from ethomine.analyses.discover.model import BACKGROUND_CODE, ActivityModel
from ethomine.analyses.discover.states.descriptions import format_rounded
from ethomine.analyses.discover.windows.scaling import WindowScaling
from ethomine.analyses.discover.windows.window_config import FEATURE_PREFIXES

MINOR_SHARE, MAJOR_SHARE, LISTED_SHARE, SPREAD_SHARE = 0.12, 0.6, 0.75, 0.9
MAX_LISTED = 3
UNUSUAL_RATE_RATIO = 1.6  # Relative to the mean rate of all windows.
UNUSUAL_Z_SCORE = 0.4


def _join_names(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def describe_location(amounts: pd.Series, prefix: str = "") -> str:
    """Name the places with the largest `amounts`. Names that start with a digit get `prefix`.

    >>> describe_location(pd.Series({"nest": 8, "arena": 2}))
    'mostly nest, some arena'
    >>> describe_location(pd.Series({"1": 5, "4": 4, "9": 1}), "reader ")
    'reader 1 and reader 4'
    """
    shares = (amounts / amounts.sum()).sort_values(ascending=False, kind="stable")
    names = [prefix * name[:1].isdigit() + name for name in shares.index]
    if shares.iloc[0] >= MAJOR_SHARE:
        suffix = f", some {names[1]}" if len(names) > 1 and shares.iloc[1] >= MINOR_SHARE else ""
        return f"mostly {names[0]}{suffix}"
    if (count := int((shares.cumsum() < LISTED_SHARE).sum()) + 1) <= MAX_LISTED:
        return _join_names(names[:count])
    count, noun = int((shares.cumsum() < SPREAD_SHARE).sum()) + 1, "readers" if prefix else "places"
    return f"spread over {count} {noun}, most at {_join_names(names[:2])}"


def _describe_rate(rate: float, mean_rate: float, noun: str) -> str:
    if rate < 0.05 and rate < mean_rate / 100:
        return f"no {noun}"
    if mean_rate / UNUSUAL_RATE_RATIO <= rate <= mean_rate * UNUSUAL_RATE_RATIO:
        return f"{format_rounded(rate)} {noun} an hour"
    return f"{'few' if rate < mean_rate else 'many'} {noun} ({format_rounded(rate)} an hour)"


def _select_family(profile: pd.Series, prefix: str) -> pd.Series:
    family = profile[profile.index.str.startswith(prefix)]
    return family.set_axis(family.index.str.removeprefix(prefix))


def _describe_stays(profile: pd.Series, mean_profile: pd.Series, kind: str) -> str:
    time_prefix, rate_prefix = FEATURE_PREFIXES[kind]
    times, rates = _select_family(profile, time_prefix), _select_family(profile, rate_prefix)
    mean_rate = _select_family(mean_profile, rate_prefix).sum()
    rate = _describe_rate(rates.sum(), mean_rate, "exits" if kind == "places" else "reads")
    if rate == "no reads" or not times.any():
        return rate
    location = describe_location(times) if kind == "places" else describe_location(rates, "reader ")
    return f"{location}; {rate}"


def _describe_movement(z_scores: pd.Series, profile: pd.Series, unit: str) -> str:
    """Describe the speed, and the signals with the largest absolute `z_scores`."""
    z_scores = z_scores[~z_scores.index.str.endswith(" sd")].drop("net speed", errors="ignore")
    ranked = z_scores.abs().sort_values(ascending=False, kind="stable")
    names = ["speed mean"] if "speed mean" in z_scores else []
    names += [name for name in ranked.index[ranked >= UNUSUAL_Z_SCORE] if name not in names]
    phrases = []
    for name in names[:MAX_LISTED] or ranked.index[:1]:
        z, signal = float(z_scores[name]), name.removesuffix(" mean")
        level = f"{'very ' * (abs(z) > 1.5)}{'high' if z > 0 else 'low'}"
        level = level if abs(z) >= UNUSUAL_Z_SCORE else "average"
        phrase = f"{level} {signal.replace('sensor ', '', 1)}"
        if signal == "speed":
            phrase += f" ({format_rounded(profile[name])} {unit or 'units'}/s)"
        elif signal.startswith("sensor "):
            phrase += f" ({format_rounded(profile[name])})"
        phrases.append(phrase)
    return ", ".join(phrases)


def describe_activities(model: ActivityModel) -> dict[str, str]:
    """Return a text for each activity code, such as "mostly nest 2; few exits (3 an hour)"."""
    names, descriptions = pd.Index(model.scaling.names), {BACKGROUND_CODE: "no clear pattern"}
    if model.states:
        nodes = (node for node in model.states.hierarchy.nodes if node.level == len(model.centres))
        return {BACKGROUND_CODE: "unlike any activity"} | {n.code: n.description for n in nodes}
    assert isinstance(model.scaling, WindowScaling)
    cells = model.scaling.inverse_transform(model.grid.reshape(-1, len(names)))
    mean_profile = pd.Series(np.average(cells, axis=0, weights=model.hits.ravel()), names)
    for code, centre, values in zip(model.codes[1:], model.centres, model.profiles, strict=True):
        profile = pd.Series(values, names)
        if model.config.kind == "tracks":
            z_scores = pd.Series(centre * np.sqrt(len(names)), names)
            descriptions[code] = _describe_movement(z_scores, profile, model.config.unit)
        else:
            descriptions[code] = _describe_stays(profile, mean_profile, model.config.kind)
    return descriptions
