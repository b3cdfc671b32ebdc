"""A simulated ant migration, in the apparatus of Cabanes and Bennani.

Two nests of three rooms and an arena lie in a row, joined by six tunnels with a reader at each
end. Each worker passes through a series of planted activities, which differ in where it goes and
how long it stays. Each reader misses between 5 and 15% of the ants that pass it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ethomine.core.seeds import create_rng

ROOMS = (
    "old nest 3",
    "old nest 2",
    "old nest 1",
    "arena",
    "new nest 1",
    "new nest 2",
    "new nest 3",
)
PLACES = [place for n, room in enumerate(ROOMS) for place in (f"tunnel {n}", room)][1:]
LAYOUT = {str(n + 1): [PLACES[n], PLACES[n + 1]] for n in range(len(PLACES) - 1)}
START = pd.Timestamp("2024-06-03 09:00")

# The mean seconds of a stay in each room that the activity uses, by the room's index.
ACTIVITIES: dict[str, dict[int, float]] = {
    "resting": {0: 300, 1: 15},
    "panic": {0: 10, 1: 10, 2: 10},
    "patrolling": {1: 60, 2: 60},
    "foraging": {2: 15, 3: 120, 4: 15},
    "exploring": {4: 20, 5: 20, 6: 20},
    "transport": {0: 25, 1: 6, 2: 6, 3: 15, 4: 6, 5: 6, 6: 25},
    "settling": {5: 15, 6: 300},
}
EARLY_ACTIVITIES = ("resting", "panic", "patrolling")
LATE_ACTIVITIES = ("settling", "exploring", "foraging", "patrolling")
ROUTINES = {
    "forager": ("foraging", "exploring", "transport"),
    "nurse": ("transport", "panic", "resting"),
}
ROUTINE_PROBABILITY = 0.9
BOUT_MINUTES = (25, 55)
TUNNEL_SECONDS = 4.0
REVERSAL_PROBABILITY = 0.05
SCAN_SECONDS = 1 / 3


def _generate_activities(
    rng: np.random.Generator, caste: str, allowed: Sequence[str]
) -> Iterator[str]:
    """Yield a worker's activities: an early one, mostly its caste's routine, then late ones."""
    routine = (
        ROUTINES[caste]
        if rng.random() < ROUTINE_PROBABILITY
        else rng.permutation([*ACTIVITIES])[:3]
    )
    pools = [EARLY_ACTIVITIES, *([name] for name in routine)]
    previous = None
    while True:
        for pool in [*pools, LATE_ACTIVITIES, LATE_ACTIVITIES]:
            choices = [name for name in pool if name in allowed] or list(allowed)
            previous = rng.choice([name for name in choices if name != previous] or choices)
            yield str(previous)


def _generate_path(
    rng: np.random.Generator, bouts: list[tuple[float, float, str]]
) -> Iterator[tuple[float, int]]:
    """Yield each time at which a worker enters a place, with the place's index in `PLACES`."""
    room, heading, time = int(rng.choice([*ACTIVITIES[bouts[0][2]]])), 1, 0.0
    yield time, 2 * room
    for _, end, activity in bouts:
        stay_seconds = ACTIVITIES[activity]
        while (exit_time := time + 1 + rng.gamma(2, stay_seconds.get(room, 8) / 2)) < end:
            if room <= min(stay_seconds) or room >= max(stay_seconds):
                heading = 1 if room <= min(stay_seconds) else -1
            elif activity != "transport":
                heading = 1 if rng.random() < 0.5 else -1
            yield exit_time, 2 * room + heading
            room += heading * (rng.random() > REVERSAL_PROBABILITY)
            time = exit_time + 1 + rng.gamma(4, TUNNEL_SECONDS / 4)
            yield time, 2 * room
        time = max(time, end)


def simulate(
    seed: int, *, workers: int = 55, hours: float = 4, activities: Sequence[str] = (*ACTIVITIES,)
) -> dict[str, pd.DataFrame]:
    """Simulate `workers` ants for some `hours`, in which only `activities` occur.

    The tables are ``reads`` (animal, time, reader) and ``animals`` (animal, caste), as a user would
    supply them; ``transport``, the bouts that a camera over the arena would show; and the ground
    truth, ``activities`` and ``stays``.

    >>> simulate(1, workers=2, hours=1)["animals"].values.tolist()
    [['ant01', 'forager'], ['ant02', 'nurse']]
    """
    miss_rates = create_rng(seed, "colony").uniform(0.05, 0.15, len(LAYOUT))
    duration = hours * 3600.0
    castes = {f"ant{n + 1:02}": [*ROUTINES][n % 2] for n in range(workers)}
    tables: dict[str, list[pd.DataFrame]] = {"reads": [], "activities": [], "stays": []}
    for animal, caste in castes.items():
        rng, bouts, time = create_rng(seed, "colony", animal), [], 0.0
        schedule = _generate_activities(rng, caste, activities)
        while time < duration:
            start, time = time, min(time + 60 * rng.uniform(*BOUT_MINUTES), duration)
            bouts.append((start, time, next(schedule)))
        times, places = map(np.array, zip(*_generate_path(rng, bouts), strict=True))
        times, places = times[times < duration], places[times < duration]
        readers = np.minimum(places[:-1], places[1:])
        is_read = rng.random(len(readers)) > miss_rates[readers]
        scan_counts = is_read * rng.integers(1, 3, len(readers))
        passage = np.repeat(np.arange(len(readers)), scan_counts)
        is_repeat = np.diff(passage, prepend=-1) == 0
        read_times = times[1:][passage] + is_repeat * SCAN_SECONDS
        starts, ends, behaviours = zip(*bouts, strict=True)
        place_names = np.array(PLACES)[places]
        columns_by_table = {
            "reads": {"time": read_times, "reader": readers[passage] + 1},
            "activities": {"time": starts, "end": ends, "behaviour": behaviours},
            "stays": {"time": times, "end": [*times[1:], duration], "place": place_names},
        }
        for name, columns in columns_by_table.items():
            tables[name].append(pd.DataFrame({"animal": animal, **columns}))
    logs = {name: merge_into_log(parts, START) for name, parts in tables.items()}
    planted = logs["activities"]
    return logs | {
        "animals": pd.DataFrame({"animal": [*castes], "caste": [*castes.values()]}),
        "transport": planted[planted["behaviour"] == "transport"].reset_index(drop=True),
    }


def merge_into_log(parts: Sequence[pd.DataFrame], start: pd.Timestamp) -> pd.DataFrame:
    """Merge `parts` by time, and convert seconds after `start` to millisecond timestamps."""
    rows = pd.concat(parts).sort_values(["time", "animal"], ignore_index=True)
    for column in rows.columns.intersection(["time", "end"]):
        rows[column] = start + pd.to_timedelta((rows[column] * 1000).round(), unit="ms")
    return rows
