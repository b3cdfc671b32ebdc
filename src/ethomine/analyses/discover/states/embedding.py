"""Project the features of tracks onto a few axes for each family, weighted by their structure."""

from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ethomine.analyses.discover.som.distances import iter_row_blocks
from ethomine.analyses.discover.states.modes import find_best_threshold, find_clear_valley
from ethomine.analyses.discover.windows.series import ColumnArrays
from ethomine.core.geometry import Floats
from ethomine.core.metadata import Metadata
from ethomine.core.ranges import Indices
from ethomine.trajectory.body import compute_finite_quantile
from ethomine.trajectory.families import SOCIAL_FAMILIES
from ethomine.trajectory.filters import average_known

AXES_PER_FAMILY = 3
MAGNITUDE_QUANTILE, SIGNED_QUANTILE = 0.05, 0.75  # Values are logarithmic above these quantiles.
CONTACT_BODY_LENGTHS, CONTACT_QUANTILE = 0.35, 0.25
GATED_FAMILIES = ("orientation", "relative motion")
MAX_Z_SCORE, MIN_DEVIATION = 4.0, 1e-4
MIN_FACTOR = 0.1
POINT_NEIGHBOUR_WEIGHT = 0.4  # Without a body there is no contact, and distances only drift.
POSTURE_WEIGHT = 0.5  # Spans change slowly with tracking errors and perspective too.


@dataclass(frozen=True)
class WindowRuns:
    """Runs of consecutive windows that do not overlap. `values` is windows × features or axes."""

    values: Floats
    run_index: Indices
    animal_index: Indices
    lag: int
    """The fewest rows between two windows that are computed from different fixes."""

    @property
    def starts(self) -> Indices:
        """The first row of each run."""
        return np.flatnonzero(np.diff(self.run_index, prepend=-1))

    def list_lagged_rows(self) -> tuple[Indices, Indices]:
        """Return all pairs of rows that are `lag` apart in one run."""
        rows = np.flatnonzero(self.run_index[: -self.lag] == self.run_index[self.lag :])
        return rows, rows + self.lag

    def select_rows(self, rows: NDArray) -> WindowRuns:
        """Return the windows `rows`, which must consist of whole runs."""
        arrays = self.values[rows], self.run_index[rows], self.animal_index[rows]
        return WindowRuns(*arrays, self.lag)


class FeatureEmbedding(Metadata):
    """Maps the features `names` to axes. Lists have one entry for each feature."""

    names: list[str] = Field(alias="names")
    families: list[str] = Field(alias="families")
    scale: list[float] = Field(alias="scale")
    centre: list[float] = Field(default=[], alias="centre")
    deviation: list[float] = Field(default=[], alias="deviation")
    projection: list[list[float]] = Field(default=[], alias="projection")

    def compress_features(self, features: Floats) -> Floats:
        """Take the inverse hyperbolic sine, but turn distances to a neighbour into proximities."""
        ratios, is_distance = features / self.scale, np.array(self.families) == "distance"
        values = np.arcsinh(ratios)
        values[:, is_distance] = np.exp(-ratios[:, is_distance])
        return values

    def standardise_features(self, features: Floats) -> Floats:
        """Return z-scores. Those that relate to a neighbour fade to 0 as it moves away."""
        values = self.compress_features(features)
        proximity = values[:, np.array(self.families) == "distance"]
        values -= self.centre
        if proximity.size:
            is_gated = np.isin(self.families, GATED_FAMILIES)
            values[:, is_gated] *= np.fmax.reduce(proximity, axis=1, keepdims=True)
        return (values / self.deviation).clip(-MAX_Z_SCORE, MAX_Z_SCORE)

    def project_features(self, features: Floats) -> Floats:
        """Return windows × axes. An axis is NaN if all the features of its family are."""
        scores, projection = self.standardise_features(features), np.array(self.projection)
        is_known = (~np.isnan(scores)).astype(float) @ (projection != 0) > 0
        return np.where(is_known, np.nan_to_num(scores) @ projection, np.nan)

    def transform(self, features: ColumnArrays) -> Floats:
        """Project the columns `names` of `features`, a block of windows at a time."""
        columns = [np.asarray(features[name]) for name in self.names]
        result = np.empty((len(columns[0]), len(self.projection[0])))
        for block in iter_row_blocks(len(result), len(columns)):
            values = np.array([column[block] for column in columns], np.float64).T
            result[block] = self.project_features(values)
        return result


def weigh_axis(values: Floats, sample: WindowRuns) -> float:
    """Favour an axis that varies within animals, and is bimodal and slow or has a clear valley."""
    is_known = ~np.isnan(values)
    centred = np.where(is_known, values - values[is_known].mean(), 0)
    total = centred @ centred + 1e-12
    earlier, later = (centred[rows] for rows in sample.list_lagged_rows())
    persistence = earlier @ later / (np.sqrt((earlier @ earlier) * (later @ later)) + 1e-12)
    counts = np.bincount(sample.animal_index, is_known).clip(1)
    within_animals = 1 - (np.bincount(sample.animal_index, centred) ** 2 / counts).sum() / total
    within_modes = 1 - find_best_threshold(values)[1] / total
    persistence, within_animals, within_modes = np.maximum(
        [persistence, within_animals, within_modes], MIN_FACTOR
    )
    valley_depth = find_clear_valley(values, sample.animal_index)[0]
    structure = max(np.sqrt(persistence) / within_modes, valley_depth / MIN_FACTOR)
    return float(structure * within_animals)


def _choose_scale(values: Floats, family: str, has_body: bool) -> float:
    if family == "distance" and has_body:
        return CONTACT_BODY_LENGTHS
    quantile = SIGNED_QUANTILE if (values < 0).any() else MAGNITUDE_QUANTILE
    quantile = CONTACT_QUANTILE if family == "distance" else quantile
    return compute_finite_quantile(np.abs(values[values != 0]), quantile) or 1.0


def _compute_deviations(centred: Floats) -> list[float]:
    deviations = np.sqrt(np.nan_to_num(average_known(centred**2)))
    return np.where(deviations > MIN_DEVIATION, deviations, 1e12).tolist()


def fit_embedding(
    sample: WindowRuns, families: Mapping[str, Sequence[str]], *, has_body: bool
) -> FeatureEmbedding:
    """Fit an embedding to `sample`, whose columns are the features of `families` in order.

    Each family gives its leading principal components, scaled to a total variance of 1 and then
    weighted by `weigh_axis`. All axes together have a variance of 1.
    """
    names = [name for members in families.values() for name in members]
    owners = [family for family, members in families.items() for _ in members]
    features = sample.values
    scale = [_choose_scale(x, f, has_body) for x, f in zip(features.T, owners, strict=True)]
    embedding = FeatureEmbedding(names=names, families=owners, scale=scale)
    centre = np.nan_to_num(average_known(embedding.compress_features(features)))
    # A large deviation keeps the first z-scores from being clipped.
    embedding = replace(embedding, centre=centre.tolist(), deviation=[1e3] * len(names))
    deviation = _compute_deviations(1e3 * embedding.standardise_features(features))
    embedding = replace(embedding, deviation=deviation)
    scores, axes = embedding.standardise_features(features), []
    for family in families:
        is_member = np.array(owners) == family
        is_known = ~np.isnan(scores[:, is_member]).all(axis=1)
        if is_known.sum() < 2:
            continue
        members = np.nan_to_num(scores[:, is_member])
        variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(members[is_known].T)))
        for index in np.flatnonzero(variances > 1e-6)[::-1][:AXES_PER_FAMILY]:
            vector = vectors[:, index] * np.sign(vectors[np.abs(vectors[:, index]).argmax(), index])
            axis = np.zeros(len(names))
            weight = weigh_axis(np.where(is_known, members @ vector, np.nan), sample)
            weight *= POSTURE_WEIGHT if family == "posture" else 1
            weight *= POINT_NEIGHBOUR_WEIGHT if family in SOCIAL_FAMILIES and not has_body else 1
            axis[is_member] = vector * weight / np.sqrt(variances[-AXES_PER_FAMILY:].sum())
            axes.append(axis)
    projection = np.column_stack(axes or [np.ones(len(names))])
    spread = np.sqrt((np.nan_to_num(scores) @ projection).var(axis=0).sum())
    return replace(embedding, projection=(projection / max(spread, MIN_DEVIATION)).tolist())
