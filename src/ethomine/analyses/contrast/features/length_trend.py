"""The dependence of the presence of a pattern on the length of a sequence."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ethomine.core.geometry import Floats

KNOT_PERCENTILES = (5, 35, 65, 95)
MIN_SPLINE_OBSERVATIONS = 16
MAX_LENGTH_SLOPE = 1 / np.log(2)
"""The largest slope of presence on log length: from 0 to 1 as the length doubles."""


class LengthTrend:
    """The regression of a binary feature on the `lengths` of the observations."""

    def __init__(self, lengths: NDArray) -> None:
        self.basis = build_length_basis(lengths).astype(np.float32)
        norm = np.log(np.maximum(lengths, 1)).std() * np.sqrt(len(lengths))
        self.max_slope = float(
            MAX_LENGTH_SLOPE * norm
        )  # As a coefficient of the first basis column.

    def remove_fit(self, values: NDArray) -> NDArray:
        """Return each row of `values`, less the part that length explains.

        Length can only add occurrences, so a negative slope gives no fit. Nor can a small
        difference in length make a large one in presence, so a steeper fit is scaled down.
        """
        if not self.basis.size:
            return values
        coefficients = values @ self.basis
        slope = coefficients[:, :1]
        capped = coefficients * (slope > 1e-5) * self.max_slope / np.maximum(slope, self.max_slope)
        return values - capped @ self.basis.T


def build_length_basis(lengths: ArrayLike) -> Floats:
    """Return centred, orthonormal columns that span a natural cubic spline of log length.

    The first column is linear in log length. Few observations get only that one, and equal
    `lengths` none.
    """
    x = np.log(np.maximum(np.asarray(lengths, np.float64), 1))
    if np.ptp(x) < 1e-9:
        return np.empty((len(x), 0))
    x = (x - x.mean()) / x.std()
    knots = np.unique(np.percentile(x, KNOT_PERCENTILES))
    columns = [np.ones_like(x), x]
    if len(x) >= MIN_SPLINE_OBSERVATIONS:
        cubes = np.maximum(x - knots[:, None], 0) ** 3
        differences = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        columns += list(differences[:-1] - differences[-1:])
    q, r = np.linalg.qr(np.column_stack(columns))
    return (q * np.sign(np.diag(r)))[:, np.abs(np.diag(r)) > 1e-8][:, 1:]
