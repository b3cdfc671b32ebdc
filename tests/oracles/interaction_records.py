"""Seeded event tables with known interactions, or with none."""

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.config import Interactions
from ethomine.datasets.simulators.dogs import OUT_OF_SIGHT, simulate


def create_config(**overrides):
    return Interactions(method="interactions", data="events", **overrides)


def simulate_dog_events(seed, **sizes):
    events = simulate(seed, **sizes)["events"]
    return events[events["behaviour"] != OUT_OF_SIGHT].reset_index(drop=True)


def shuffle_column(events, seed, column="behaviour", by=("session", "animal")):
    """Permute `column` within each group of `by`, preserving the times."""
    rng = np.random.default_rng(seed)
    permuted = events.groupby(list(by))[column].transform(
        lambda value: rng.permutation(value.array)
    )
    return events.assign(**{column: permuted})


def simulate_shuffled_dogs(seed):
    return shuffle_column(simulate_dog_events(seed, dogs=4, sessions=2), seed)


def simulate_independent_bursts(seed):
    """Two animals that ignore each other, and repeat some behaviours in quick runs."""
    rng, rows = np.random.default_rng(seed), []
    for session in "1234":
        for animal in "ab":
            for start in rng.uniform(0, 600, 40):
                behaviour = rng.choice(["peck", "call", "hop", "preen"])
                repeats = 5 if behaviour == "peck" else 1
                rows += [(session, animal, start + 0.4 * i, behaviour) for i in range(repeats)]
    return pd.DataFrame(rows, columns=["session", "animal", "time", "behaviour"])


def simulate_bouts(seed, copying=0.0, animals=5, steps=1500):
    """Bouts of unequal length on a 10 s clock. Animal b copies each change of a by `copying`."""
    rng = np.random.default_rng(seed)
    names, exit_probability = np.array(["rest", "walk", "feed"]), np.array([0.01, 0.08, 0.03])
    state = np.zeros((steps, animals), int)
    state[0] = rng.integers(0, 3, animals)
    for step in range(1, steps):
        moves = rng.random(animals) < exit_probability[state[step - 1]]
        state[step] = (state[step - 1] + moves * rng.integers(1, 3, animals)) % 3
        if step > 1 and state[step - 1, 0] != state[step - 2, 0] and rng.random() < copying:
            state[step, 1] = state[step - 1, 0]
    rows = []
    for animal, series in zip("abcdefghijklmnop", state.T, strict=False):
        starts = np.flatnonzero(np.diff(series, prepend=-1))
        for start, end in zip(starts, [*starts[1:], steps], strict=True):
            rows.append(("", animal, 10.0 * start, 10.0 * end, names[series[start]]))
    return pd.DataFrame(rows, columns=["session", "animal", "time", "end", "behaviour"])


def simulate_unrelated_responses(seed):
    """Named responses that depend on who responds, to acts that depend on who acts."""
    rng = np.random.default_rng(seed)
    actor = rng.integers(0, 6, 600)
    partner = (actor + rng.choice([1, 1, 1, 2, 3], 600)) % 6
    preferences = rng.dirichlet(np.ones(4), (2, 6))
    return pd.DataFrame(
        {
            "session": "",
            "time": np.arange(600.0),
            "animal": actor.astype(str),
            "partner": partner.astype(str),
            "behaviour": [rng.choice(list("abcd"), p=preferences[0, value]) for value in actor],
            "response": [rng.choice(list("wxyz"), p=preferences[1, value]) for value in partner],
        }
    )


def simulate_shared_schedule(seed, rows=1200):
    """Two animals that ignore each other, but both turn from play to food in each session."""
    rng = np.random.default_rng(seed)
    events = pd.DataFrame(
        {"session": rng.choice(list("123456"), rows), "time": rng.uniform(0, 600, rows)}
    )
    feeds = rng.random(rows) < np.clip((events["time"] - 100) / 400, 0, 1)
    return events.assign(
        animal=rng.choice(["a", "b"], rows), behaviour=np.where(feeds, "feed", "play")
    )


def simulate_drifting_responses(seed, rows=1000):
    """Named responses that ignore the act, while both change slowly over one long session."""
    rng, drift = np.random.default_rng(seed), np.linspace(0.1, 0.9, rows)
    return pd.DataFrame({"time": 60.0 * np.arange(rows), "animal": "a", "partner": "b"}).assign(
        behaviour=np.where(rng.random(rows) < drift, "chase", "bite"),
        response=np.where(rng.random(rows) < drift, "flee", "freeze"),
    )


def simulate_state_changes(seed, rows=600):
    """One animal's states, each drawn at random from the other three, with pauses between some."""
    rng, weights, states = np.random.default_rng(seed), np.array([4.0, 3, 2, 1]), [0]
    while len(states) < rows:
        others = weights * (np.arange(4) != states[-1])
        states.append(rng.choice(4, p=others / others.sum()))
    time = rng.choice([1, 2, 9], rows).cumsum() + rng.random(rows) / 2
    return pd.DataFrame({"time": time, "behaviour": np.array(list("abcd"))[states]})


NULL_RECORDS = {
    "dog training, behaviours shuffled": simulate_shuffled_dogs,
    "two strangers that act in bursts": simulate_independent_bursts,
    "five strangers' bouts of unequal length": simulate_bouts,
    "named responses, habits of their own": simulate_unrelated_responses,
    "two strangers on one schedule": simulate_shared_schedule,
    "named responses, drifting": simulate_drifting_responses,
    "one animal's states, which cannot repeat": simulate_state_changes,
}
