"""Random streams that derive from names, so that no result depends on how work was batched."""

import hashlib
import json

import numpy as np


def derive_seed(seed: int, *names: object) -> int:
    """Return a 31-bit seed that depends only on the study's seed and these names."""
    digest = hashlib.sha256(json.dumps([int(seed), *map(str, names)]).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def create_rng(seed: int, *names: object) -> np.random.Generator:
    """Return the random generator of `derive_seed`."""
    return np.random.default_rng(derive_seed(seed, *names))
