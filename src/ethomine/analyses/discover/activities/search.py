"""Find the activities that animals share, and test that each is a persistent state."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.discover.som.distances import compute_squared_distances, sum_by_label
from ethomine.analyses.discover.som.enriched_map import enrich_map
from ethomine.analyses.discover.som.training import TrainingMode, initialise_grid, train_map
from ethomine.analyses.discover.som.watershed import cluster_by_significance
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

CANDIDATE_EVIDENCE = -1.0  # Clusters of segments are only candidates, so any dip suffices.
MAX_CANDIDATES = 40
REFINEMENT_ROUNDS = 3
MIN_KAPPA_RATIO = 0.5  # An activity's kappa must reach this fraction of `persistence`.
BAND_WIDTH, MAX_DIP_RATIO = 0.3, 0.9


@dataclass(frozen=True)
class WindowSample:
    """Scaled windows × features from the whole recording, sorted by animal."""

    earlier: Floats
    """Half a window before `current`."""
    current: Floats
    later: Floats
    """A whole window after `current`, where `has_later`."""
    has_later: NDArray[np.bool_]
    segment_index: Indices
    animal_index: Indices
    weight: float
    """The fraction of an independent window that each row is: under 1 if rows overlap."""

    def select_rows(self, mask: NDArray[np.bool_]) -> WindowSample:
        """Return the windows in `mask`."""
        arrays = {name: array[mask] for name, array in vars(self).items() if name != "weight"}
        return replace(self, **arrays)


def assign_activities(windows: Floats, centres: Floats) -> Indices:
    """Return the index of each window's nearest centre."""
    return (windows @ (-2 * centres.T) + (centres**2).sum(axis=1)).argmin(axis=1)


def compute_centres(windows: Floats, labels: Indices) -> Floats:
    """Return the mean window of each label that occurs, the most frequent first."""
    counts = np.bincount(labels)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return sum_by_label(windows, labels, len(counts))[order] / counts[order, None]


def cluster_segments(coordinates: Floats, training: TrainingMode, seed: int) -> Indices:
    """Cluster segments by DS2L-SOM. Up to `MAX_CANDIDATES` segments each form a cluster."""
    if len(coordinates) <= MAX_CANDIDATES:
        return np.arange(len(coordinates))
    som = enrich_map(coordinates, train_map(coordinates, training=training, seed=seed))
    return cluster_by_significance(som, coordinates, CANDIDATE_EVIDENCE)[som.winners]


def update_centres(sample: WindowSample, centres: Floats) -> Floats:
    """Move each centre to the mean of its windows, except those that just changed activity."""
    labels = assign_activities(sample.current, centres)
    if not (is_steady := labels == assign_activities(sample.earlier, centres)).any():
        return centres[:1]
    return compute_centres(sample.current[is_steady], labels[is_steady])


def count_activity_triples(sample: WindowSample, centres: Floats) -> tuple[Floats, Floats]:
    """Count independent windows by their earlier, current and later activity.

    The second table is the control, in which each animal's later windows are shuffled.
    """
    lags, mask = (sample.earlier, sample.current, sample.later), sample.has_later
    earlier, current, later = (assign_activities(windows, centres)[mask] for windows in lags)
    shuffled = np.lexsort((np.random.default_rng(0).random(len(later)), sample.animal_index[mask]))
    counts = np.zeros((2, *[len(centres)] * 3))
    np.add.at(counts[0], (earlier, current, later), sample.weight)
    np.add.at(counts[1], (earlier, current, later[shuffled]), sample.weight)
    return counts[0], counts[1]


def compute_log_odds(counts: Floats) -> tuple[Floats, Floats]:
    """Return each pair's log odds ratio between current and later activity, and its standard error.

    It is 0 if the pair is a chance split of one behaviour. Windows that just left a third activity
    are excluded, since they may be a mixture with it.

    >>> counts = np.eye(2)[:, :, None] * [[900, 100], [100, 900]]
    >>> [matrix[0, 1].round(2).item() for matrix in compute_log_odds(counts)]
    [4.39, 0.15]
    """
    i, j = np.indices(counts.shape[:2])
    stays, switches = (counts[i, i, later] + counts[j, i, later] + 0.5 for later in (i, j))
    log_odds, variance = np.log(stays / switches), 1 / stays + 1 / switches
    return log_odds + log_odds.T, np.sqrt(variance + variance.T)


def compute_kappa(counts: Floats) -> Floats:
    """Return each activity's Cohen's kappa between current and later, minus a standard error.

    It is about 0 for the mixture in windows that span two activities.
    """
    table = counts.sum(axis=0)
    stays, current, later = np.diag(table), table.sum(axis=1), table.sum(axis=0)
    expected = current * later / max(table.sum(), 1e-9)
    error = np.sqrt(np.minimum(stays, table.sum() - current - later + stays).clip(0) + 1)
    return (stays - expected - error) / ((current + later) / 2 - expected + 1)


def find_density_dips(windows: Floats, centres: Floats) -> NDArray[np.bool_]:
    """Return, for each pair of centres, whether the density of windows dips at their midpoint.

    >>> windows = np.r_[np.linspace(0, 2), np.linspace(9, 10)][:, None] ** 0.5
    >>> find_density_dips(windows, np.array([[0.7], [1.2], [3.1]]))[1].tolist()
    [False, False, True]
    """
    squared = compute_squared_distances(windows, centres)
    labels, spacing = squared.argmin(axis=1), compute_squared_distances(centres, centres) + 1e-12
    # Each window's projection on the line from its nearest centre (0) to each other centre (1).
    position = 0.5 + (squared.min(axis=1, keepdims=True) - squared) / (2 * spacing[labels])
    members = np.eye(len(centres))[labels].T
    at_centre = members @ (np.abs(position) < BAND_WIDTH / 2)
    at_midpoint = members @ (position > 0.5 - BAND_WIDTH / 2)
    return at_midpoint + at_midpoint.T < MAX_DIP_RATIO * np.minimum(at_centre, at_centre.T)


def refine_and_score(sample: WindowSample, centres: Floats) -> tuple[Floats, Floats]:
    """Return the refined `centres`, and the lowest persistence score of each."""
    for _ in range(REFINEMENT_ROUNDS):
        centres = update_centres(sample, centres)
    counts, shuffled_counts = count_activity_triples(sample, centres)
    log_odds, error = compute_log_odds(counts)
    # Activities with no dip between them must be distinct within animals. Otherwise persistent
    # differences between animals, or between their tags, would split one behaviour into several.
    has_dip = find_density_dips(sample.current, centres)
    between_animals = np.where(has_dip, 0, compute_log_odds(shuffled_counts)[0].clip(0))
    yule_y = np.tanh((log_odds - error - between_animals) / 4)
    # A pair's score counts against its rarer activity: the row of the lower triangle.
    pair_scores = np.where(np.tri(len(centres), k=-1, dtype=bool), yule_y, 1)
    return centres, np.minimum(pair_scores.min(axis=1), compute_kappa(counts) / MIN_KAPPA_RATIO)


def split_centre(windows: Floats, centres: Floats, index: int) -> Floats:
    """Replace the centre at `index` by two, along the principal axis of its windows."""
    members = windows[assign_activities(windows, centres) == index]
    halves = initialise_grid(members, 2)[0] if len(members) > 1 else centres[[index]]
    return np.vstack([np.delete(centres, index, axis=0), (halves + centres[index]) / 2])


def find_activities(
    sample: WindowSample,
    coordinates: Floats,
    persistence: float,
    training: TrainingMode,
    seed: int,
    count: int | None = None,
) -> Floats:
    """Return the centre of each activity, the most frequent first.

    Clusters of the segments' `coordinates` are the candidates. The least persistent is removed
    until all reach `persistence`: Yule's Y, minus a standard error, between two activities now and
    a window later. That removes chance splits of one behaviour, and the mixtures where a window
    spans two. Finally each activity is split in two, if the halves pass the same tests. A `count`
    is then met by removing the least persistent activities, or by making the best splits.
    """
    segments, segment_index = np.unique(sample.segment_index, return_inverse=True)
    clusters = cluster_segments(coordinates[segments], training, seed)
    centres = compute_centres(sample.current, clusters[segment_index])[:MAX_CANDIDATES]
    while True:
        centres, scores = refine_and_score(sample, centres)
        if len(centres) == 1 or scores.min() >= persistence:
            break
        centres = np.delete(centres, max(int(scores.argmin()), 1), axis=0)
    index = 0
    while index < len(centres) < MAX_CANDIDATES:
        candidates, scores = refine_and_score(sample, split_centre(sample.current, centres, index))
        if len(candidates) > len(centres) and scores.min() >= persistence:
            centres, index = candidates, 0
        else:
            index += 1
    return _adjust_count(sample, centres, count) if count else centres


def _adjust_count(sample: WindowSample, centres: Floats, count: int) -> Floats:
    while len(centres) > count:
        weakest = max(int(refine_and_score(sample, centres)[1].argmin()), 1)
        centres = update_centres(sample, np.delete(centres, weakest, axis=0))
    while len(centres) < count:
        splits = (split_centre(sample.current, centres, index) for index in range(len(centres)))
        trials = [refine_and_score(sample, split) for split in splits]
        if not (trials := [trial for trial in trials if len(trial[0]) > len(centres)]):
            break
        centres = max(trials, key=lambda trial: trial[1].min())[0]
    return centres
