"""A simulated shop, after Cabanes and Bennani: four readers whose ranges overlap in six sectors.

Each basket carries a tag, which a reader detects in a scan with a probability that depends on the
sector. Tags differ in strength, and bodies and shelves hide them from a reader for a while.
"""

import numpy as np
import pandas as pd

from ethomine.core.seeds import create_rng
from ethomine.datasets.simulators.colony import merge_into_log

READERS = np.array([1, 4, 9, 10])
START = pd.Timestamp("2024-06-03 10:00")

# The probability that each reader detects a tag in one scan, and the mean minutes of a stay.
SECTORS = {
    "entrance": ((0.0, 0.0, 0.6, 0.0), 6),
    "flowers": ((0.6, 0.0, 0.0, 0.0), 6),
    "ironwork": ((0.0, 0.5, 0.0, 0.5), 9),
    "furniture": ((0.5, 0.0, 0.15, 0.0), 6),
    "dishes": ((0.04, 0.04, 0.45, 0.45), 14),
    "mirrors": ((0.45, 0.45, 0.08, 0.0), 9),
}
NEXT_SECTORS = {
    "entrance": ("flowers",),
    "flowers": ("furniture", "mirrors"),
    "ironwork": ("dishes", "mirrors"),
    "furniture": ("dishes", "mirrors"),
    "dishes": ("ironwork", "furniture", "mirrors", "entrance"),
    "mirrors": ("dishes", "ironwork"),
}
OPEN_HOURS = 8
SCAN_SECONDS = 2
OCCLUSION_SCANS, OCCLUSION_RATE = 5, 0.2


def simulate(seed: int, *, customers: int = 60) -> dict[str, pd.DataFrame]:
    """Simulate one day with `customers` baskets, which are the animals.

    The tables are ``reads`` (animal, time, reader) and the ground truth, ``sectors``: an events
    table of where each basket was.

    >>> simulate(1, customers=1)["sectors"].behaviour.tolist()[:2]
    ['entrance', 'flowers']
    """
    reads, sectors = [], []
    for number in range(customers):
        basket = f"basket{number + 1:02}"
        rng = create_rng(seed, "shop", basket)
        route = ["entrance"]
        while len(route) < 8 and (len(route) == 1 or route[-1] != "entrance"):
            route.append(str(rng.choice(NEXT_SECTORS[route[-1]])))
        read_rates, minutes = map(np.array, zip(*(SECTORS[name] for name in route), strict=True))
        scan_counts = np.ceil(rng.gamma(6, minutes / 6) * 60 / SCAN_SECONDS).astype(int)
        probability = np.repeat(read_rates, scan_counts, axis=0) * rng.uniform(0.8, 1.2)
        period_count = len(probability) // OCCLUSION_SCANS + 1
        is_hidden = rng.random((period_count, len(READERS))) < OCCLUSION_RATE
        probability[np.repeat(is_hidden, OCCLUSION_SCANS, axis=0)[: len(probability)]] = 0
        scan, reader = np.nonzero(rng.random(probability.shape) < probability)
        arrival = int(rng.integers(OPEN_HOURS * 3600))
        edges = arrival + SCAN_SECONDS * np.cumsum([0, *scan_counts])
        times = arrival + SCAN_SECONDS * scan
        reads.append(pd.DataFrame({"animal": basket, "time": times, "reader": READERS[reader]}))
        stays = {"animal": basket, "time": edges[:-1], "end": edges[1:], "behaviour": route}
        sectors.append(pd.DataFrame(stays))
    return {"reads": merge_into_log(reads, START), "sectors": merge_into_log(sectors, START)}
