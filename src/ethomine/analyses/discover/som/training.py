"""Train a self-organising map: in batch on BLAS, or by Kohonen's online rule with MiniSom."""

from typing import Literal

import numpy as np

from ethomine.analyses.discover.som.distances import iter_row_blocks, sum_by_label
from ethomine.core.geometry import Floats

type TrainingMode = Literal["batch", "online"]

MAX_PROTOTYPES = 1000
EPOCH_COUNT = 12
FINAL_RADIUS = 0.3  # In cells. At this radius a prototype is almost the mean of its points.
POINTS_PER_CELL = 2  # The points that an epoch needs at a radius of one cell.
MIN_EPOCH_POINTS = 1000


def choose_map_size(point_count: int) -> int:
    """Return the default number of prototypes: 5√N, and at most one per point."""
    return int(np.clip(round(5 * np.sqrt(point_count)), 1, min(point_count, MAX_PROTOTYPES)))


def initialise_grid(points: Floats, size: int) -> Floats:
    """Spread about `size` prototypes over the plane of the first two principal components.

    Returns rows × columns × features. The sides are in the ratio of the components' deviations.
    """
    centre = points.mean(axis=0)
    centred = points - centre
    variances, vectors = np.linalg.eigh(centred.T @ centred / len(points))
    axes = np.zeros((2, points.shape[1]))
    leading = (vectors * np.sqrt(variances.clip(0))).T[::-1][:2]
    # An eigenvector's sign is arbitrary, and differs between LAPACK builds.
    signs = np.sign(leading[np.arange(len(leading)), np.abs(leading).argmax(axis=1)])
    axes[: len(leading)] = leading * signs[:, None]
    major, minor = np.linalg.norm(axes, axis=1)
    row_count = max(1, round(np.sqrt(size * minor / major))) if major > 0 else 1
    shape = row_count, max(1, size // row_count)
    y, x = (np.linspace(-1.5, 1.5, length) * (length > 1) for length in shape)
    return centre + y[:, None, None] * axes[1] + x[None, :, None] * axes[0]


def train_map(
    points: Floats, *, size: int | None = None, training: TrainingMode = "batch", seed: int = 0
) -> Floats:
    """Fit a map of about `size` prototypes to finite points. Returns rows × columns × features.

    Batch `training` moves all prototypes at once and is deterministic. Online training is the rule
    of Cabanes and Bennani: max(N, 50 M) single presentations, in an order drawn from `seed`.

    >>> train_map(np.array([[0.0], [0.0], [8.0], [8.0]]), size=2).round().ravel().tolist()
    [0.0, 8.0]
    """
    centre = points.mean(axis=0)
    points = points - centre
    scale = max(points.max(), -points.min()) or 1.0
    points /= scale
    grid = initialise_grid(points, size or choose_map_size(len(points)))
    radius = max(1.0, max(grid.shape[:2]) / 6)
    if training == "batch":
        return _train_batch(points, grid, radius) * scale + centre
    return _train_online(points, grid, radius, seed) * scale + centre


def _train_batch(points: Floats, grid: Floats, initial_radius: float) -> Floats:
    """Move each prototype to the mean of the points in its shrinking Gaussian neighbourhood."""
    height, width, feature_count = grid.shape
    cell_count = height * width
    # The column of ones counts the points as they are summed, and adds |w|² in the product.
    padded = np.ones((len(points), feature_count + 1), np.float32)
    padded[:, :-1] = points
    for epoch, radius in enumerate(np.geomspace(initial_radius, FINAL_RADIUS, EPOCH_COUNT)):
        # A wide neighbourhood averages many cells, so a subsample of the points suffices.
        sample_size = max(POINTS_PER_CELL * cell_count / min(radius, 3) ** 2, MIN_EPOCH_POINTS)
        stride = max(1, int(len(points) / sample_size))
        sample = padded[epoch % stride :: stride]
        prototypes = grid.reshape(-1, feature_count)
        weights = np.vstack([-2 * prototypes.T, (prototypes**2).sum(axis=1)]).astype(np.float32)
        blocks = iter_row_blocks(len(sample), cell_count)
        winners = np.concatenate([(sample[block] @ weights).argmin(axis=1) for block in blocks])
        sums = sum_by_label(sample, winners, cell_count).T.reshape(-1, height, width)
        sums = np.moveaxis(
            _build_kernel(height, radius) @ sums @ _build_kernel(width, radius), 0, -1
        )
        has_points = sums[..., -1:] > 1e-12
        grid = np.divide(sums[..., :-1], sums[..., -1:], out=grid.copy(), where=has_points)
    return grid


def _build_kernel(length: int, radius: float) -> Floats:
    """Return the neighbourhood along one axis of the grid. The 2-D kernel is separable."""
    return np.exp(-0.5 * (np.subtract.outer(np.arange(length), np.arange(length)) / radius) ** 2)


def _train_online(points: Floats, grid: Floats, initial_radius: float, seed: int) -> Floats:
    from minisom import MiniSom

    som = MiniSom(
        *grid.shape,
        sigma=initial_radius,
        decay_function="linear_decay_to_zero",
        sigma_decay_function="linear_decay_to_one",
        random_seed=seed,
    )
    som.get_weights()[:] = grid
    som.train(points, max(len(points), 50 * grid[..., 0].size), random_order=True)
    return som.get_weights()
