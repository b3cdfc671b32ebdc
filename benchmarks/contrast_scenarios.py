"""Simulated and resampled studies for `contrast_errors.py`, each a function of a random generator.

Simulated animals follow semi-Markov chains of eight behaviours, with habits and a tempo of their
own. Null studies of real data assign real records to groups at random.
"""

from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
from measure import get_data_directory

STATE_COUNT = 8
SHARED_LOGITS = np.random.default_rng(0).normal(0, 0.8, (STATE_COUNT, STATE_COUNT))
MEAN_BOUT_SECONDS = np.linspace(2, 6, STATE_COUNT)
MOTIF = np.array([0, 5, 1, 4, 2, 3, 0, 5, 1, 4])
BURN_IN_SECONDS, BURN_IN_BOUTS = 80, 22


class Recording(NamedTuple):
    """Consecutive bouts, with their durations in seconds."""

    symbols: np.ndarray
    durations: np.ndarray

    def crop(self, start, stop):
        """Return the part from `start` to `stop` seconds."""
        edges = np.clip(np.append(0, self.durations.cumsum()), start, stop)
        is_kept = np.diff(edges) > 0
        return Recording(self.symbols[is_kept], np.diff(edges)[is_kept])


@dataclass
class Study:
    """The recordings of each animal, and arrays with a value for each animal."""

    recordings: list[list[Recording]]
    groups: np.ndarray
    subjects: np.ndarray | None = None
    batches: np.ndarray | None = None
    mass: np.ndarray | None = None
    dose: np.ndarray | None = None


@numba.njit
def draw_states(thresholds, draws):
    states = np.zeros(len(draws) + 1, np.int64)
    for index, draw in enumerate(draws):
        for threshold in thresholds[states[index], :-1]:
            states[index + 1] += threshold < draw
    return states[1:]


def draw_habits(rng):
    return rng.normal(0, 0.3, (STATE_COUNT, STATE_COUNT)) + rng.normal(0, 0.2, STATE_COUNT)


def simulate_animal(
    rng, seconds=1000, count=1, effect=0, tempo=1, planted=0, copies=1, habits=None
):
    """Return `count` recordings. A fraction `planted` of them hold `copies` of `MOTIF`."""
    weights = np.exp(SHARED_LOGITS + (draw_habits(rng) if habits is None else habits) + effect)
    np.fill_diagonal(weights, 0)
    thresholds = weights.cumsum(axis=1) / weights.sum(axis=1)[:, None]
    tempo, recordings = tempo * rng.gamma(100, 0.01), []
    for length in seconds * rng.lognormal(0, 0.3, count):
        states = draw_states(thresholds, rng.random(int(length * tempo / 2) + 120))
        for _ in range(copies if rng.random() < planted else 0):
            first = BURN_IN_BOUTS + rng.integers(int(length * tempo / 4.5) - len(MOTIF))
            states[first : first + len(MOTIF)] = MOTIF
            states = states[np.diff(states, prepend=-1) != 0]
        recording = Recording(states, rng.exponential(MEAN_BOUT_SECONDS[states]) / tempo)
        recordings.append(recording.crop(BURN_IN_SECONDS / tempo, BURN_IN_SECONDS / tempo + length))
    return recordings


def build_effect(ratio, source=slice(None), target=3):
    """Return logits that multiply the odds of going from `source` to `target` by `ratio`."""
    logits = np.zeros((STATE_COUNT, STATE_COUNT))
    logits[source, target] = np.log(ratio)
    return logits


def simulate_groups(rng, sizes=(20, 20), tempo_cv=None, **options):
    """Each of `options` gives an argument of `simulate_animal` for each group."""
    groups, recordings = np.arange(len(sizes)).repeat(sizes), []
    for group in groups:
        arguments = {name: values[group] for name, values in options.items()}
        if tempo_cv:
            arguments["tempo"] = rng.gamma(tempo_cv[group] ** -2, tempo_cv[group] ** 2)
        recordings.append(simulate_animal(rng, **arguments))
    return Study(recordings, groups)


def simulate_confounding(rng, confounder, ratio=1, has_dose=False):
    groups = np.repeat([0, 1], 20)
    batches = np.repeat([0, 1, 0, 1], [15, 5, 5, 15])
    values = batches if confounder == "batches" else groups + rng.normal(0, 0.7, len(groups))
    recordings = [
        simulate_animal(
            rng,
            effect=value * build_effect(1.6) + group * build_effect(ratio, 1, 2),
            tempo=1.2**value,
        )
        for group, value in zip(groups, values, strict=True)
    ]
    dose = values + rng.lognormal(0, 0.5, len(groups)) if has_dose else None
    return Study(recordings, groups, dose=dose, **{confounder: values})


def simulate_pairs(rng, ratio=1, single_count=0):
    """Record 12 animals in both conditions, and `single_count` more in only one."""
    subjects = np.append(np.arange(12).repeat(2), 12 + np.arange(single_count))
    groups, habits = np.arange(len(subjects)) % 2, [2 * draw_habits(rng) for _ in set(subjects)]
    recordings = [
        simulate_animal(
            rng,
            (500, 1500)[group],
            effect=group * build_effect(ratio, 1, 2),
            habits=habits[subject],
        )
        for subject, group in zip(subjects, groups, strict=True)
    ]
    return Study(recordings, groups, subjects)


@cache
def load_mice():
    directory = get_data_directory() / "stressed_mice"
    bouts, animals = pd.read_csv(directory / "bouts.csv.gz"), pd.read_csv(directory / "animals.csv")
    recordings = {
        animal: Recording(rows["behaviour"].to_numpy(), (rows["end"] - rows["time"]).to_numpy())
        for animal, rows in bouts.groupby("animal")
    }
    return [recordings[name] for name in animals["animal"]], animals[
        "group"
    ].to_numpy() != "Control"


@cache
def load_trips():
    texts = pd.read_csv(get_data_directory() / "oracles/shearwater_symbols.csv.gz")["symbols"]
    alphabet, recordings = {}, []
    for text in texts:
        steps = np.array([alphabet.setdefault(symbol, len(alphabet)) for symbol in text.split()])
        first = np.flatnonzero(np.diff(steps, prepend=-1))
        recordings.append(Recording(steps[first], 60.0 * np.diff(first, append=len(steps))))
    return recordings, None


def shuffle_recordings(rng, load, sizes, fraction=1, count=1, starts_late=False):
    """Give animals a `fraction` of one recording in one group, and `count` in the other."""
    source = load()[0]
    draws, recordings = (source[index] for index in rng.permutation(len(source))), []
    for recording in (next(draws) for _ in range(sizes[0])):
        seconds = recording.durations.sum()
        start = rng.uniform(0, seconds * (1 - fraction)) if starts_late else 0
        recordings.append([recording.crop(start, start + fraction * seconds)])
    recordings += [[next(draws) for _ in range(count)] for _ in range(sizes[1])]
    return Study(recordings, np.repeat([0, 1], sizes))


def subsample_mice(rng, size):
    recordings, is_stressed = load_mice()
    rows = [rng.permutation(np.flatnonzero(is_stressed == value))[:size] for value in (0, 1)]
    return Study([[recordings[row]] for row in np.concatenate(rows)], np.repeat([0, 1], size))


TRANSITION, BEHAVIOUR = (0, build_effect(3, 1, 2)), (0, build_effect(2.5))
_groups, _mice, _trips = (
    partial(partial, simulate_groups),
    partial(partial, shuffle_recordings, load=load_mice),
    partial(partial, shuffle_recordings, load=load_trips),
)
NULL_SCENARIOS = {
    "equal": simulate_groups,
    "length": _groups(seconds=(400, 1600)),
    "length_small_short": _groups(sizes=(6, 24), seconds=(400, 1600)),
    "length_small_long": _groups(sizes=(6, 24), seconds=(1600, 400)),
    "records": _groups(sizes=(8, 24), seconds=(400, 400), count=(1, 6)),
    "records_small_many": _groups(sizes=(8, 24), seconds=(400, 400), count=(6, 1)),
    "variance": _groups(tempo_cv=(0.5, 0.05)),
    "variance_small": _groups(sizes=(6, 24), tempo_cv=(0.5, 0.05)),
    "batch": partial(simulate_confounding, confounder="batches"),
    "mass": partial(simulate_confounding, confounder="mass"),
    "dose": partial(simulate_confounding, confounder="mass", has_dose=True),
    "paired": simulate_pairs,
    "partly_paired": partial(simulate_pairs, single_count=12),
    "three_groups": _groups(sizes=(6, 12, 18), seconds=(400, 800, 1600)),
    "mice": _mice(sizes=(15, 15)),
    "mice_prefix": _mice(sizes=(15, 15), fraction=1 / 3),
    "mice_window": _mice(sizes=(8, 24), fraction=1 / 3, starts_late=True),
    "mice_records": _mice(sizes=(8, 16), count=3),
    "birds_prefix": _trips(sizes=(30, 30), fraction=0.5),
    "birds_records": _trips(sizes=(10, 20), count=5),
}
POWER_SCENARIOS = {
    "power_rate": _groups(effect=TRANSITION),
    "power_rate_length": _groups(effect=TRANSITION, seconds=(700, 1400)),
    "power_rate_unbalanced": _groups(effect=TRANSITION, sizes=(10, 30)),
    "power_motif": _groups(sizes=(30, 30), seconds=(300, 300), planted=(0, 0.6)),
    "power_motif_long": _groups(sizes=(30, 30), seconds=(300, 600), planted=(0, 0.6)),
    "power_presence": _groups(planted=(0.1, 0.8), copies=(8, 1)),
    "power_mass": partial(simulate_confounding, confounder="mass", ratio=3),
    "power_paired": partial(simulate_pairs, ratio=3),
    "budget": _groups(effect=BEHAVIOUR),
    "budget_length": _groups(effect=BEHAVIOUR, sizes=(10, 30), seconds=(400, 1600)),
    "stressed_mice_8": partial(subsample_mice, size=8),
    "stressed_mice_15": partial(subsample_mice, size=15),
}
