"""Embed the segments of all animals in one space, by the dissimilarity of their densities."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.som.mixtures import GaussianMixtures, compute_dissimilarities
from ethomine.analyses.discover.windows.batches import read_batches
from ethomine.analyses.discover.windows.series import number_runs
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.seeds import create_rng
from ethomine.storage.clean_table import SERIES_KEYS

MAX_LANDMARKS = 150
MAX_DIMENSIONS = 10


def choose_landmarks(segments: GaussianMixtures, rng: np.random.Generator) -> Indices:
    """Draw the segments that all are compared with. Longer segments are likelier."""
    if len(segments) <= MAX_LANDMARKS:
        return np.arange(len(segments))
    weights = np.sqrt(np.bincount(segments.mixture_index, segments.counts))
    probabilities = weights / weights.sum()
    return np.sort(rng.choice(len(segments), MAX_LANDMARKS, replace=False, p=probabilities))


def embed_segments(dissimilarities: Floats, landmarks: Indices) -> Floats:
    """Return coordinates from `dissimilarities` (segments × landmarks) by landmark MDS.

    `landmarks` holds the row of each landmark. Divergences span orders of magnitude, so each is
    first compressed to log(1 + δ/δ₀), where δ₀ is the median to the nearest other landmark.
    """
    if len(landmarks) < 2:
        return np.zeros((len(dissimilarities), 1))
    off_diagonal = dissimilarities.copy()
    off_diagonal[landmarks, np.arange(len(landmarks))] = np.inf
    squared = np.log1p(dissimilarities / max(np.median(off_diagonal.min(axis=1)), 0.1)) ** 2
    centred = squared - squared[landmarks].mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(-0.5 * centred[landmarks])
    leading = np.flatnonzero(values > 1e-9 * max(values[-1], 1))[::-1][:MAX_DIMENSIONS]
    if not len(leading):
        return np.zeros((len(dissimilarities), 1))
    signs = np.sign(vectors[np.abs(vectors[:, leading]).argmax(axis=0), leading])
    return -0.5 * centred @ (vectors[:, leading] * signs) / np.sqrt(values[leading])


def compare_segments(
    prototype_paths: Sequence[Path], output_path: Path, seed: int, threads: int = 1
) -> None:
    """Write each segment's dissimilarity from the landmarks, and its coordinates.

    A fixed number of landmarks keeps the cost linear in the number of animals.
    """
    table, keys = read_batches(prototype_paths), [*SERIES_KEYS, "segment"]
    arrays = (table[name].to_numpy() for name in ("width", "weight", "count"))
    segments = GaussianMixtures(
        number_runs(table, keys), schemas.to_matrix(table["centre"]), *arrays
    )
    landmarks = choose_landmarks(segments, create_rng(seed, "landmarks"))
    targets = None if len(landmarks) == len(segments) else segments.select_mixtures(landmarks)
    dissimilarities = compute_dissimilarities(segments, targets, threads)
    coordinates = embed_segments(dissimilarities, landmarks)
    rows = table.select(keys).take(segments.offsets)
    rows = rows.append_column("landmark", [np.isin(np.arange(len(segments)), landmarks)])
    rows = rows.append_column("dissimilarities", schemas.to_vectors(dissimilarities))
    rows = rows.append_column("coordinates", schemas.to_vectors(coordinates))
    schemas.SEGMENTS.write(output_path, rows)
