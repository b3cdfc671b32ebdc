"""Simulated animals that share a daily rhythm and favourite places, with planted relations.

All are active after the same dawn, and each half of the group has its own peak hour and its own
favourite places. In addition, ``a02`` joins ``a01`` in the share `planted` of its moves.
"""

import numpy as np
import pandas as pd

from ethomine.core.geometry import Floats
from ethomine.core.seeds import create_rng

START = pd.Timestamp("2024-06-03")
DAY = 86400
LEADER, FOLLOWER = "a01", "a02"
CAGE_COUNT, FEEDER_COUNT = 4, 3
LAYOUT = {
    f"{2 * cage + side + 1}": [f"cage {(cage + side) % CAGE_COUNT + 1}", f"tunnel {cage + 1}"]
    for cage in range(CAGE_COUNT)
    for side in (0, 1)
}


def simulate(seed: int) -> dict[str, pd.DataFrame]:
    """Return ``contests`` and ``animals``, whose `ability` decides them, and ``feeders``."""
    return {**simulate_contests(seed), "feeders": simulate_feeders(seed)}


def _format_name(index: int) -> str:
    return f"a{index + 1:02}"


def _to_table(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.sort_values("time", kind="stable", ignore_index=True)
    return rows.assign(time=START + pd.to_timedelta(rows["time"].round(3), unit="s"))


def _draw_times(rng: np.random.Generator, animal: int, daily_count: float, days: float) -> Floats:
    """Draw times with a sharp peak at dawn, a peak at the hour of the animal's half, and a base."""
    count = rng.poisson(daily_count * np.ceil(days))
    peaks = [6 + rng.exponential(0.5, count), rng.normal(10 + 6 * (animal % 2), 1, count)]
    hours = np.choose(rng.integers(3, size=count), [*peaks, rng.uniform(0, 24, count)])
    times = np.sort(rng.integers(np.ceil(days), size=count) * DAY + hours % 24 * 3600)
    return times[times < days * DAY]


def _draw_preferences(rng: np.random.Generator, animal: int, place_count: int) -> Floats:
    return rng.dirichlet(2 + 10 * (np.arange(place_count) == animal // 2 % 2))


def simulate_contests(seed: int, animals: int = 8, count: int = 400) -> dict[str, pd.DataFrame]:
    """Simulate ten days of contests, in which ability falls from ``a01`` onwards."""
    rng = create_rng(seed, "society", "contests")
    names, ability = np.array([_format_name(i) for i in range(animals)]), -np.arange(animals)
    actor = rng.integers(animals, size=count)
    partner = (actor + rng.integers(1, animals, count)) % animals
    has_won = rng.logistic(size=count) < ability[actor] - ability[partner]
    contests = {
        "time": rng.uniform(0, 10 * DAY, count).round(),
        "animal": names[actor],
        "behaviour": np.where(has_won, rng.choice(["chase", "bite"], count), "flee"),
        "partner": names[partner],
    }
    return {
        "contests": _to_table(pd.DataFrame(contests)),
        "animals": pd.DataFrame({"animal": names, "ability": ability}),
    }


def simulate_feeders(
    seed: int, animals: int = 12, days: float = 4, *, planted: float = 0.8, flocks: bool = False
) -> pd.DataFrame:
    """Simulate reads at feeders. With `flocks`, birds join passing flocks independently."""
    rng = create_rng(seed, "society", "feeders")
    flock_times = np.concatenate([_draw_times(rng, half, 40, days) for half in (0, 1)])
    flock_feeders = rng.integers(FEEDER_COUNT, size=len(flock_times))
    visits = []
    for animal in range(animals):
        preferences = _draw_preferences(rng, animal, FEEDER_COUNT)
        if flocks:
            has_joined = rng.random(len(flock_times)) < 0.8 * preferences[flock_feeders]
            time = flock_times[has_joined] + rng.uniform(0, 60, has_joined.sum())
            feeder = flock_feeders[has_joined]
        else:
            time = _draw_times(rng, animal, rng.uniform(30, 60), days)
            feeder = rng.choice(FEEDER_COUNT, len(time), p=preferences)
        own = pd.DataFrame({"time": time, "animal": _format_name(animal), "reader": feeder + 1})
        visits.append(own)
    if planted:
        copied = visits[0].sample(frac=planted, random_state=rng)
        visits[1] = visits[1].sample(frac=1 - planted, random_state=rng)
        delay = rng.uniform(3, 8, len(copied))
        visits.append(copied.assign(animal=FOLLOWER, time=copied["time"] + delay))
    first_reads = pd.concat(visits)
    return _to_table(pd.concat([first_reads, first_reads.assign(time=first_reads["time"] + 1)]))


def simulate_cages(
    seed: int, animals: int = 12, days: float = 3, *, planted: float = 0.8
) -> pd.DataFrame:
    """Simulate reads in `LAYOUT`, a ring of cages. The follower walks to the leader's new cage."""
    rng = create_rng(seed, "society", "cages")
    reads, copied_moves = [], list[tuple[float, int | None]]()
    for animal in range(animals):
        preferences = _draw_preferences(rng, animal, CAGE_COUNT)
        moves = [(time, None) for time in _draw_times(rng, animal, 300, days)]
        if animal == 1:  # Copied moves replace the same share of its own.
            moves = [move for move in moves if rng.random() >= planted]
        cage, free_from = int(preferences.argmax()), 0.0
        for time, target in sorted(
            [*moves, *copied_moves * (animal == 1)], key=lambda move: move[0]
        ):
            if time < free_from or (target is None and rng.random() < preferences[cage]):
                continue
            if target is None:
                target = (cage + 2 * int(rng.integers(2)) - 1) % CAGE_COUNT
            if animal == 0 and rng.random() < planted:
                copied_moves.append((time + rng.uniform(0.5, 3), target))
            while cage != target:
                direction = -1 if (cage - 1) % CAGE_COUNT == target else 1
                tunnel = (cage - (direction < 0)) % CAGE_COUNT
                for delay, reader in enumerate([2 * tunnel + 1, 2 * tunnel + 2][::direction]):
                    reads.append((time + delay, _format_name(animal), reader))
                cage, time = (cage + direction) % CAGE_COUNT, time + 4
            free_from = time
    return _to_table(pd.DataFrame(reads, columns=["time", "animal", "reader"]))


def simulate_tracks(
    seed: int, animals: int = 8, days: float = 4, *, planted: float = 0.8
) -> pd.DataFrame:
    """Simulate a fix a minute, in metres, of animals that sleep at one site and walk by day."""
    rng = create_rng(seed, "society", "tracks")
    time = np.arange(0, days * DAY, 60.0)
    routes: list[pd.DataFrame] = []
    tracks = []
    for animal in range(animals):
        departure = np.append(0, _draw_times(rng, animal, 60, days))
        target = rng.normal(100 * (animal // 2 % 2), 100, (len(departure), 2))
        target[(departure % DAY < 6 * 3600) | (departure % DAY > 20 * 3600)] /= 20
        routes.append(route := pd.DataFrame(target, departure))
        if planted and animal == 1:
            copied = routes[0].sample(frac=planted, random_state=rng)
            route = route.sample(frac=1 - planted, random_state=rng)
            route = pd.concat(
                [routes[1][:1], route[route.index > 0], copied.set_axis(copied.index + 120)]
            ).sort_index()
        # Each walk takes five minutes.
        path = pd.DataFrame(route.to_numpy()[route.index.searchsorted(time, "right") - 1])
        x, y = (path.rolling(5, min_periods=1).mean() + rng.normal(0, 1, path.shape)).to_numpy().T
        tracks.append(pd.DataFrame({"time": time, "animal": _format_name(animal), "x": x, "y": y}))
    return _to_table(pd.concat(tracks).round(2))


def simulate_walks(
    seed: int, animals: int = 8, seconds: int = 3600, *, planted: float = 0.8
) -> pd.DataFrame:
    """Simulate a fix a second of smooth random walks, in overlapping home ranges of about 30 m.

    In the share `planted` of the minutes, the follower steers to where the leader just was.
    """
    rng = create_rng(seed, "society", "walks")
    home = rng.normal(0, 10, (animals, 2))
    position = np.tile(home + rng.normal(0, 15, home.shape), (seconds, 1, 1))
    velocity, noise = np.zeros(home.shape), rng.normal(0, 0.3, position.shape)
    is_following = rng.random(seconds // 60 + 1) < planted
    for tick in range(1, seconds):
        velocity = 0.9 * velocity + 0.002 * (home - position[tick - 1]) + noise[tick]
        if is_following[tick // 60]:
            velocity[1] = ((position[max(tick - 3, 0), 0] - position[tick - 1, 1]) / 2).clip(-3, 3)
        position[tick] = position[tick - 1] + velocity
    rows = pd.DataFrame(position.reshape(-1, 2).round(2), columns=["x", "y"])
    names = list(map(_format_name, range(animals))) * seconds
    return _to_table(rows.assign(time=np.arange(float(seconds)).repeat(animals), animal=names))


def simulate_contacts(
    seed: int, animals: int = 12, days: float = 4, *, planted: float = 0.8
) -> pd.DataFrame:
    """Simulate contacts between animals that happen to seek company one after the other."""
    rng = create_rng(seed, "society", "contacts")
    stubs = pd.concat(
        pd.Series(_format_name(animal), _draw_times(rng, animal, rng.uniform(40, 120), days))
        for animal in range(animals)
    ).sort_index()
    first, second = stubs.iloc[:-1:2], stubs.iloc[1::2]
    rows = pd.DataFrame({"time": first.index, "animal": first.array, "partner": second.array})
    if planted:
        extra = {
            "time": _draw_times(rng, 0, 30 * planted, days),
            "animal": LEADER,
            "partner": FOLLOWER,
        }
        rows = pd.concat([rows, pd.DataFrame(extra)])
    rows = rows[rows["animal"] != rows["partner"]]
    return _to_table(rows.assign(duration=rng.integers(5, 40, len(rows))))


def simulate_sightings(
    seed: int, animals: int = 12, days: float = 60, *, planted: float = 0.8
) -> pd.DataFrame:
    """Simulate a daily survey of two sites, each with four groups that animals join at random."""
    rng = create_rng(seed, "society", "sightings")
    shape = animals, int(days)
    is_north = rng.random(shape) < np.where(np.arange(animals) // 2 % 2, 0.85, 0.15)[:, None]
    group = 4 * is_north + rng.integers(4, size=shape)
    if planted:
        group[1] = np.where(rng.random(shape[1]) < planted, group[0], group[1])
    animal, day = np.nonzero(rng.random(shape) < rng.uniform(0.7, 1, (animals, 1)))
    rows = {
        "time": day * DAY + 9.0 * 3600,
        "animal": list(map(_format_name, animal.tolist())),
        "location": np.where(group[animal, day] >= 4, "north", "south"),
        "group": group[animal, day] + 1,
    }
    return _to_table(pd.DataFrame(rows))
