"""Simulated seabirds that forage from one colony, in which only males search in tight loops.

Every bird flies out, alternates gliding with resting on the water, and flies home. Birds have
habits of their own, and male trips are longer: both mislead a naive test. The planted difference is
a search, far from the colony, that alternates two fast minutes with two slow ones.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.core.geometry import EARTH_RADIUS
from ethomine.core.seeds import create_rng

COLONY = {"lon": -30.0, "lat": 45.0}  # Open ocean: this colony does not exist.
START = pd.Timestamp("2024-06-01 04:00")
FLIGHT_SPEED, DRIFT_SPEED = 650.0, 20.0  # Metres per minute.
SEARCH_SPEEDS = np.tile([FLIGHT_SPEED, FLIGHT_SPEED, DRIFT_SPEED, DRIFT_SPEED], 8)


def simulate(
    seed: int,
    birds: int = 24,
    trips: int = 4,
    minutes: int = 420,
    male_length: float = 1.3,
    searching: float = 0.8,
) -> dict[str, pd.DataFrame]:
    """Return the tables ``gps`` (a fix a minute), ``birds`` and ``truth`` (each planted search).

    Parameters
    ----------
    minutes
        The median time that a female spends at sea between flying out and flying home.
    male_length
        How many times longer males stay.
    searching
        The fraction of male trips that contain a search. With 0, the sexes behave alike.
    """
    fixes, truth, bird_rows = [], [], []
    for number in range(birds):
        ring, is_male = f"{number + 1:03}", number % 2 == 0
        rng = create_rng(seed, "seabirds", ring)
        bird_rows.append({"ring": ring, "sex": "male" if is_male else "female"})
        bout_means, direction = rng.lognormal(np.log([14, 22]), 0.25), rng.uniform(0, 2 * np.pi)
        track = [np.zeros(int(rng.integers(20, 600)), complex)]
        for _ in range(trips):
            stay_minutes = int(minutes * (male_length if is_male else 1) * rng.lognormal(0, 0.2))
            has_search = is_male and rng.random() < searching
            heading = direction + rng.normal(0, 0.5)
            trip, search_start = _simulate_trip(rng, stay_minutes, bout_means, heading, has_search)
            if has_search:
                start = START + pd.Timedelta(minutes=sum(map(len, track)) + search_start)
                truth.append((ring, start, start + pd.Timedelta(minutes=len(SEARCH_SPEEDS))))
            track += [trip, np.zeros(int(rng.integers(60, 200)), complex)]
        fixes.append(_record_fixes(rng, ring, np.concatenate(track)))
    return {
        "gps": pd.concat(fixes, ignore_index=True),
        "birds": pd.DataFrame(bird_rows),
        "truth": pd.DataFrame(truth, columns=["ring", "start", "end"]),
    }


def _simulate_trip(
    rng: np.random.Generator,
    stay_minutes: int,
    bout_means: NDArray,
    direction: float,
    has_search: bool,
) -> tuple[NDArray[np.complex128], int]:
    """Return a trip in metres from the colony, as complex numbers, and when its search starts."""
    outbound_minutes = int(rng.integers(60, 120))
    lengths = np.maximum(1, rng.gamma(3, np.tile(bout_means, stay_minutes) / 3).astype(int))
    speeds = np.repeat(np.tile([FLIGHT_SPEED, DRIFT_SPEED], stay_minutes), lengths)[:stay_minutes]
    turns = np.concatenate(
        [rng.normal(0, 0.04, outbound_minutes), rng.normal(0, 0.3, stay_minutes)]
    )
    search_start = outbound_minutes + int(rng.integers(0, max(1, stay_minutes // 4)))
    speeds = np.concatenate([np.full(outbound_minutes, FLIGHT_SPEED), speeds])
    if has_search:
        speeds = np.insert(speeds, search_start, SEARCH_SPEEDS)
        turns = np.insert(turns, search_start, np.full(len(SEARCH_SPEEDS), 0.7))
    steps = speeds * rng.lognormal(0, 0.12, len(speeds)) * np.exp(1j * (direction + turns.cumsum()))
    outward_path = steps.cumsum()
    homeward = np.linspace(1, 0, int(abs(outward_path[-1]) / FLIGHT_SPEED) + 2)[1:]
    return np.concatenate([outward_path, outward_path[-1] * homeward]), search_start


def _record_fixes(
    rng: np.random.Generator, ring: str, track: NDArray[np.complex128]
) -> pd.DataFrame:
    """Return what a logger records: noisy positions, a few missed fixes and up to two outliers."""
    track = track + rng.normal(0, 5, len(track)) + 1j * rng.normal(0, 5, len(track))
    track[rng.integers(1, len(track) - 1, rng.integers(0, 3))] += 900_000
    lat = COLONY["lat"] + np.degrees(track.imag / EARTH_RADIUS)
    lon = COLONY["lon"] + np.degrees(track.real / EARTH_RADIUS) / np.cos(np.radians(lat))
    time = START + pd.to_timedelta(np.arange(len(track)), "min")
    fixes = pd.DataFrame({"ring": ring, "time": time, "lon": lon.round(6), "lat": lat.round(6)})
    return fixes[rng.random(len(track)) > 0.01]
