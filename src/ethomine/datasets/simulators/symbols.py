"""Simulated sequences of symbols, for checking the error rate and power of the contrast test."""

import numpy as np
import pandas as pd

from ethomine.core.seeds import create_rng

ALPHABET = np.array(list("abcdef"))
PLANTED_PATTERN = list("afbecdafbe")


def simulate(
    seed: int,
    animals: tuple[int, int] = (20, 20),
    trips: int = 1,
    steps: tuple[int, int] = (300, 300),
    habits: float = 0.0,
    planted: float = 0.0,
) -> dict[str, pd.DataFrame]:
    """Return the table ``sequences``: bouts of six symbols, alike in the groups A and B.

    Parameters
    ----------
    animals, steps
        The number of animals, and the median length of a trip, in each group.
    habits
        How much each animal's own preferences and bout lengths differ from the others'.
    planted
        The fraction of group A's trips into which `PLANTED_PATTERN` is written.
    """
    rng, rows = create_rng(seed, "symbols"), []
    for group, animal_count, median_length in zip("AB", animals, steps, strict=True):
        for animal in (f"{group}{number}" for number in range(animal_count)):
            weights = np.arange(1, 7) * rng.lognormal(0, habits, 6)
            bout_means = 4 * rng.lognormal(0, habits / 2, 6)
            for trip in range(trips):
                size = max(2 * len(PLANTED_PATTERN), int(median_length * rng.lognormal(0, 0.3)))
                states = rng.choice(6, size, p=weights / weights.sum())
                symbols = np.repeat(ALPHABET[states], rng.geometric(1 / (1 + bout_means[states])))[
                    :size
                ]
                if group == "A" and rng.random() < planted:
                    start = rng.integers(size - len(PLANTED_PATTERN))
                    symbols[start : start + len(PLANTED_PATTERN)] = PLANTED_PATTERN
                rows.append((f"{animal}-{trip}", animal, group, " ".join(symbols)))
    return {"sequences": pd.DataFrame(rows, columns=["sequence", "animal", "group", "symbols"])}
