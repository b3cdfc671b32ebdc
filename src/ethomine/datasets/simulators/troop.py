"""A simulated troop with GPS collars, in which some activities differ only socially.

Resting and grooming are the same stillness, and foraging and co-feeding the same wandering: only
a partner at arm's length tells them apart. Females pair up more often than males.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.core.geometry import EARTH_RADIUS, Floats
from ethomine.core.seeds import create_rng

BEHAVIOURS = np.array(["resting", "grooming", "foraging", "co-feeding", "travelling", "travelling"])
"""Alone and paired, for each of the troop's three states."""
TROOP_SPEED = np.array([0.0, 0.08, 0.7])
WANDER_METRES = np.array([0.1, 1.5, 1.0])
PAIRING_PROBABILITY = {"female": 0.8, "male": 0.3}
GPS_ERROR_METRES = 0.3
LABEL_ERROR_RATE = 0.03
HOME = (36.92, 0.35)
START = pd.Timestamp("2024-08-01 04:00", tz="UTC")


def simulate(
    seed: int,
    *,
    animals: int = 12,
    days: int = 2,
    labelled_days: int = 1,
    hours: float = 3,
    step: int = 5,
) -> dict[str, pd.DataFrame]:
    """Return the `fixes`, an observer's `focal` labels, the `animals` and the planted `truth`.

    Collars take a fix every `step` seconds, which divides a minute, for some `hours` a day. The
    labels give each animal's behaviour in each minute of the first days, and 3% of them are wrong.

    >>> {name: len(rows) for name, rows in simulate(1, animals=2, hours=1, step=60).items()}
    {'fixes': 240, 'focal': 120, 'animals': 2, 'truth': 240}
    """
    daily_tables = [
        simulate_day(seed, day, animals=animals, hours=hours, step=step) for day in range(days)
    ]
    fixes, truths = zip(*daily_tables, strict=True)
    focal = pd.concat(truths[:labelled_days], ignore_index=True)
    rng = create_rng(seed, "troop", "observer")
    is_mislabelled = rng.random(len(focal)) < LABEL_ERROR_RATE
    focal.loc[is_mislabelled, "behaviour"] = rng.choice(BEHAVIOURS[:5], is_mislabelled.sum())
    return {
        "fixes": pd.concat(fixes, ignore_index=True),
        "focal": focal,
        "animals": _build_animal_table(animals),
        "truth": pd.concat(truths, ignore_index=True),
    }


def _build_animal_table(animals: int) -> pd.DataFrame:
    names = [f"B{number + 1:02}" for number in range(animals)]
    return pd.DataFrame({"animal": names, "sex": np.resize(list(PAIRING_PROBABILITY), animals)})


def simulate_day(
    seed: int, day: int, *, animals: int, hours: float, step: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one day's fixes, and each animal's true behaviour in each minute."""
    rng, members = create_rng(seed, "troop", day), _build_animal_table(animals)
    minutes = round(hours * 60)
    bout_of_minute = np.repeat(np.arange(minutes), rng.integers(2, 8, minutes))[:minutes]
    bouts = bout_of_minute[-1] + 1
    state = rng.choice(3, bouts, p=[0.45, 0.35, 0.2])
    pairing_rates = members["sex"].map(PAIRING_PROBABILITY).to_numpy()
    leader = np.array([_draw_pairs(rng, pairing_rates) for _ in range(bouts)])
    is_paired = (leader[:, :, None] == leader[:, None]).sum(axis=2) > 1

    bout = np.repeat(bout_of_minute, 60 // step)
    course = rng.uniform(0, 2 * np.pi, bouts)
    troop = np.cumsum((TROOP_SPEED[state] * np.exp(1j * course))[bout]) * step
    # Every animal moves at each bout, so that movement alone does not reveal pairing.
    offsets = np.take_along_axis(_draw_noise(rng, (bouts, animals)), leader, 1) * 3 * animals**0.5
    offsets += 0.4 * np.exp(2j * np.pi * rng.random(offsets.shape))
    drift = _smooth_positions(_draw_noise(rng, (len(bout), animals)), step / 20) * np.sqrt(
        40 / step
    )
    wander = np.take_along_axis(drift, leader[bout], 1) * WANDER_METRES[state][bout, None]
    position = troop[:, None] + _smooth_positions(offsets[bout], step / 12) + wander
    metres = (position + GPS_ERROR_METRES * _draw_noise(rng, position.shape)).T.ravel()

    def build_rows(count: int, interval: int) -> pd.DataFrame:
        times = START + pd.to_timedelta(day * 86400 + np.arange(count) * interval, unit="s")
        return members[["animal"]].merge(pd.DataFrame({"time": times}), how="cross")

    fixes = build_rows(len(bout), step).assign(
        lon=np.round(HOME[0] + np.degrees(metres.real / EARTH_RADIUS), 7),
        lat=np.round(HOME[1] + np.degrees(metres.imag / EARTH_RADIUS), 7),
    )
    truth = build_rows(minutes, 60)
    truth["end"] = truth["time"] + pd.Timedelta(minutes=1)
    truth["behaviour"] = BEHAVIOURS[2 * state[:, None] + is_paired][bout_of_minute].T.ravel()
    return fixes, truth


def _draw_pairs(rng: np.random.Generator, pairing_rates: Floats) -> NDArray[np.int64]:
    """Return the index of the animal whose position each takes: itself, or its partner."""
    leader = np.arange(len(pairing_rates))
    candidates = rng.permutation(np.flatnonzero(rng.random(len(pairing_rates)) < pairing_rates))
    leader[candidates[1::2]] = candidates[: len(candidates) // 2 * 2 : 2]
    return leader


def _draw_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.complex128]:
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def _smooth_positions(positions: NDArray[np.complex128], rate: float) -> NDArray[np.complex128]:
    """Smooth `positions` (steps × animals) exponentially, at `rate` per step."""
    smoother = pd.DataFrame(positions.view(np.float64)).ewm(alpha=1 - np.exp(-rate), adjust=False)
    return np.ascontiguousarray(smoother.mean()).view(np.complex128)
