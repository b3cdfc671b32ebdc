"""The numba decorators and array types that the kernels share.

Kernels are plain loops over arrays that their callers allocate, because numba compiles each NumPy
function that a kernel uses, at 0.1 to 2 s each. That also allows disabling reference counting,
which makes the subtree search seven times slower.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]

_NO_REFCOUNT: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
kernel = numba.njit(cache=True, nogil=True, **_NO_REFCOUNT)
"""Compile a function that Python calls."""
inline_kernel = register_jitable(forceinline=True, **_NO_REFCOUNT)
"""Compile a function into the kernels that call it. Numba's cache sees edits to their file only."""


def generate_hash_codes(count: int) -> Keys:
    """Return `count` fixed random integers. The sum of its members' codes is the hash of a set."""
    return np.random.default_rng(0).bit_generator.random_raw(count)
