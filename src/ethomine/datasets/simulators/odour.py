"""A simulated odour-avoidance assay, after Sakuma et al.: worms flee a drop of repellent.

A worm alternates straight runs with pirouettes, which are bouts of sharp turns. It starts a
pirouette sooner while the odour that it senses rises. The mutants are given the defects that the
paper reads from its tables, so finding them shows that the method works, and nothing about worms.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ethomine.core.seeds import create_rng


class WormStrain(NamedTuple):
    """How a strain steers. Rates are probabilities per second."""

    start_when_falling: float
    start_when_rising: float
    stop: float
    turn_concentration: float
    """The von Mises concentration of sharp turns around the direction away from the source."""


STRAINS = {
    "N2": WormStrain(0.005, 0.08, 0.06, 0.0),
    "egl-21": WormStrain(0.06, 0.08, 0.02, 0.0),
    "egl-3": WormStrain(0.025, 0.08, 0.04, 0.0),
    "dop-3": WormStrain(0.04, 0.08, 0.03, 1.0),
}
SOURCE_MM = -20.0
SPREAD_MM = 15.0
EVAPORATION_SECONDS, FADING_SECONDS = 120.0, 600.0
"""The odour builds up as the drop evaporates, and then fades: it can fall on the way toward it."""
SPEED_MM = {"run": 0.15, "pirouette": 0.06}
TURN_RATE = 0.3


def simulate(seed: int, *, worms: int = 40, seconds: int = 600) -> dict[str, pd.DataFrame]:
    """Return the `fixes` of some `worms` of each strain, with the odour that each senses.

    Positions are in mm, once a second. The source is at x = `SOURCE_MM`, y = 0.

    >>> simulate(1, worms=1, seconds=5)["fixes"].columns.tolist()
    ['animal', 'strain', 'time', 'x', 'y', 'odour']
    """
    plates = [_simulate_plate(seed, name, worms, seconds) for name in STRAINS]
    return {"fixes": pd.concat(plates, ignore_index=True)}


def _simulate_plate(seed: int, name: str, worms: int, seconds: int) -> pd.DataFrame:
    """Move all worms of one strain together. Positions are complex numbers."""
    rng, strain = create_rng(seed, "odour", name), STRAINS[name]
    position = rng.normal(0, 1, worms) + 1j * rng.normal(0, 1, worms)
    heading, speed_factor = rng.uniform(-np.pi, np.pi, worms), rng.lognormal(0, 0.15, worms)
    in_pirouette = np.zeros(worms, bool)
    positions, odours = np.empty((seconds, worms), complex), np.empty((seconds, worms))
    for second in range(seconds):
        strength = -np.expm1(-(second + 1) / EVAPORATION_SECONDS) * np.exp(-second / FADING_SECONDS)
        positions[second] = position
        odours[second] = strength * np.exp(-np.abs(position - SOURCE_MM) / SPREAD_MM)
        is_rising = odours[second] > odours[max(second - 1, 0)]
        start_rate = np.where(is_rising, strain.start_when_rising, strain.start_when_falling)
        in_pirouette ^= rng.random(worms) < np.where(in_pirouette, strain.stop, start_rate)
        is_turning = in_pirouette & (rng.random(worms) < TURN_RATE)
        new_heading = rng.vonmises(np.angle(position - SOURCE_MM), strain.turn_concentration)
        heading = np.where(is_turning, new_heading, heading + rng.normal(0, 0.05, worms))
        speed = np.where(in_pirouette, SPEED_MM["pirouette"], SPEED_MM["run"])
        position = position + speed_factor * speed * np.exp(1j * heading)
    return pd.DataFrame(
        {
            "animal": np.repeat([f"{name} {number + 1:02}" for number in range(worms)], seconds),
            "strain": name,
            "time": np.tile(np.arange(seconds), worms),
            "x": positions.real.T.ravel().round(4),
            "y": positions.imag.T.ravel().round(4),
            "odour": odours.T.ravel().round(7),
        }
    )
