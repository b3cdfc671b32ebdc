"""The null model of timed records: permute an animal's segments of time within strata.

A stratum holds the same hours of nearby days, so a permutation keeps each animal's places, paths
and daily rhythm. The overlap of every two segments of a stratum is computed once. All
permutations are then one matrix product.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ethomine.analyses.social.inference.scores import PairNull, find_max_scores
from ethomine.cooccurrence.timeline import Timeline, build_timeline, sum_overlaps
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.intervals.algebra import split_at_edges, sum_durations, unite_intervals

DAY, MIN_NIGHT_SECONDS = 86400.0, 6 * 3600.0
MIN_DAY_REPEATS = 1.75
"""Days are permuted if each recorded time of day was recorded this often on average."""
MIN_DEGREES_OF_FREEDOM = 36
MAX_LAYERS, LARGE_GROUP_MAX_LAYERS, LARGE_GROUP_SIZE = 8, 4, 200
SHORT_RECORD_LAYERS, SHORT_RECORD_MIN_STRATA, SHORT_RECORD_STRATUM_SECONDS = 6, 6, 3600.0
MAX_BATCH_VALUES = 8_000_000

type TimelineJoin = Callable[[Timeline, Timeline, tuple[int, int]], Floats]


@dataclass(frozen=True)
class SegmentPlan:
    """Consecutive segments between `edges`. Those of one `stratum` have equal lengths.

    Attributes
    ----------
    stratum, layer
        For each segment, its stratum (-1 if it is unused) and its index within that stratum.
    """

    edges: Floats
    stratum: Indices
    layer: Indices
    permutes_days: bool

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of strata and of layers."""
        return int(self.stratum.max()) + 1, int(self.layer.max()) + 1

    def fold_timeline(self, timeline: Timeline) -> Timeline:
        """Superimpose the segments of each stratum. `animal` then indexes animal × `shape`."""
        parts, bins = timeline.split_at(self.edges)
        is_used = self.stratum[bins] >= 0
        parts, bins = parts.select_rows(is_used), bins[is_used]
        (stratum_count, layer_count), stratum = self.shape, self.stratum[bins]
        return build_timeline(
            (parts.animal * stratum_count + stratum) * layer_count + self.layer[bins],
            parts.place * stratum_count + stratum,
            parts.start - self.edges[bins],
            parts.end - self.edges[bins],
            parts.position,
        )


def find_day_origin(starts: Floats) -> float:
    """Return the start of the first day: the middle of the nightly gap, or else the first record.

    >>> find_day_origin(np.arange(6, 19) * 3600.0)
    0.0
    """
    first = float(starts.min())
    times_of_day = np.append(np.unique((starts - first) % DAY // 60) * 60, DAY)
    longest = (gaps := np.diff(times_of_day)).argmax()
    if gaps[longest] < MIN_NIGHT_SECONDS:
        return first
    return first + float(times_of_day[longest] + gaps[longest] / 2) - DAY


def plan_segments(observed: Timeline, starts: Floats, phase_edges: Floats) -> SegmentPlan:
    """Divide the `observed` time by day if days repeat, and otherwise into adjacent segments.

    `starts` are the times of the records. No stratum of adjacent segments spans `phase_edges`.
    """
    recorded = unite_intervals(np.column_stack([observed.start, observed.end]))
    origin = find_day_origin(starts)
    day_edges = origin + DAY * np.arange((recorded[-1, 1] - origin) // DAY + 2)
    rows, days, durations = split_at_edges(recorded[:, 0], recorded[:, 1], day_edges)
    offsets = np.maximum(recorded[rows, 0] - day_edges[days], 0)
    times_of_day = unite_intervals(np.column_stack([offsets, offsets + durations]))
    active_days = np.unique((starts - origin) // DAY)
    if durations[np.isin(days, active_days)].sum() >= MIN_DAY_REPEATS * sum_durations(times_of_day):
        is_large = observed.animal.max() >= LARGE_GROUP_SIZE
        max_layers = LARGE_GROUP_MAX_LAYERS if is_large else MAX_LAYERS
        return _plan_days(origin, active_days, (starts - origin) % DAY, max_layers)
    length = min(sum_durations(recorded) / SHORT_RECORD_MIN_STRATA, SHORT_RECORD_STRATUM_SECONDS)
    bounds = unite_intervals(recorded, max_gap=length).ravel()
    bounds = np.union1d(bounds, phase_edges[(phase_edges > bounds[0]) & (phase_edges < bounds[-1])])
    edges, is_recorded = [bounds[:1]], []
    for start, end in pairwise(bounds):
        is_used = bool(((recorded[:, 0] < end) & (recorded[:, 1] > start)).any())
        count = max(1, round((end - start) / length)) if is_used else 1
        edges.append(np.linspace(start, end, count * SHORT_RECORD_LAYERS + 1)[1:])
        is_recorded += [is_used] * count
    stratum = np.where(is_recorded, np.cumsum(is_recorded) - 1, -1).repeat(SHORT_RECORD_LAYERS)
    layer = np.arange(len(stratum)) % SHORT_RECORD_LAYERS
    return SegmentPlan(np.concatenate(edges), stratum, layer, permutes_days=False)


def _plan_days(origin: float, days: Floats, times_of_day: Floats, max_layers: int) -> SegmentPlan:
    """Group nearby `days`, and cut each into the fewest slots that give enough permutations."""
    blocks = np.array_split(days, -(-len(days) // max_layers))
    slot_count = -(-MIN_DEGREES_OF_FREEDOM // max(len(days) - len(blocks), 1))
    cuts = np.quantile(times_of_day, np.arange(1, slot_count) / slot_count)
    slots = np.unique([0, *np.floor(cuts), DAY])
    edges, stratum, layer = [], [], []
    for block_index, block in enumerate(blocks):
        for day_index, day in enumerate(block):
            edges.append(origin + day * DAY + slots)
            stratum += [*(block_index * (len(slots) - 1) + np.arange(len(slots) - 1)), -1]
            layer += [day_index] * len(slots)
    sorted_edges = np.maximum.accumulate(np.concatenate(edges))
    return SegmentPlan(sorted_edges, np.array(stratum[:-1]), np.array(layer[:-1]), True)


def permute_segments(
    first: Timeline,
    second: Timeline,
    observed: Timeline,
    join: TimelineJoin,
    plan: SegmentPlan,
    *,
    animal_count: int,
    permutations: int,
    rng: np.random.Generator,
) -> PairNull:
    """Return the null distribution of ``join(first, second)`` when `second` is permuted.

    If `first` is `second`, pairs are unordered. Each two segments are weighted by the time for
    which both animals were `observed` in them, so that deployment on the same days is no evidence.
    """
    strata, layers = plan.shape
    cell_count = strata * layers**2
    orders = rng.permuted(np.tile(np.arange(layers), (permutations, strata, 1)), axis=2)
    indicators = (orders[..., None] == np.arange(layers)).reshape(permutations, cell_count)
    selection = indicators.T.astype(np.float32)
    is_symmetric = first is second
    first = plan.fold_timeline(first)
    second, observed = (
        first if is_symmetric else plan.fold_timeline(second),
        plan.fold_timeline(observed),
    )
    second_layers, observed_layers = (
        rows._replace(animal=rows.animal // (strata * layers) * layers + rows.animal % layers)
        for rows in (second, observed)
    )

    def join_batch(function: TimelineJoin, left: Timeline, right: Timeline, batch: range) -> Floats:
        low, high = batch.start * strata * layers, batch.stop * strata * layers
        left = left.select_rows((left.animal >= low) & (left.animal < high))
        shape = high - low, animal_count * layers
        totals = function(left._replace(animal=left.animal - low), right, shape)
        return np.moveaxis(totals.reshape(len(batch), strata, layers, animal_count, layers), 3, 1)

    maxima, totals = np.full(permutations, -np.inf), np.zeros(permutations)
    in_half = (np.arange(strata) * 2 // strata == np.arange(2)[:, None]).astype(float)
    batch_size = max(1, MAX_BATCH_VALUES // (animal_count * max(cell_count, permutations // 4)))
    parts = []
    for low in range(0, animal_count, batch_size):
        batch = range(low, min(low + batch_size, animal_count))
        values = join_batch(join, first, second_layers, batch)
        offset = np.arange(animal_count) - np.array(batch)[:, None]
        is_active = (offset > 0 if is_symmetric else offset != 0) & values.any(axis=(2, 3, 4))
        exposure = join_batch(sum_overlaps, observed, observed_layers, batch)[is_active]
        actual, mean, expected, residuals = _centre_segments(values[is_active], exposure)
        variance = np.einsum("psij,psij->ps", residuals, residuals) / max(layers - 1, 1)
        pairs = low * animal_count + np.flatnonzero(is_active)
        parts.append((pairs, *(in_half @ each.T for each in (actual, mean, variance)), expected))
        mean, variance = (each.sum(axis=1, keepdims=True, dtype="f4") for each in (mean, variance))
        draws = residuals.reshape(-1, cell_count).astype(np.float32) @ selection + mean
        totals += draws.sum(axis=0, dtype=float)
        rows = ((variance > 1e-12 * mean**2) & (mean > 0))[:, 0]
        maxima = np.maximum(maxima, find_max_scores(draws[rows], mean[rows], variance[rows]))
    pairs, actual, mean, variance, expected = (
        np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)
    )
    return PairNull(pairs, actual, mean, variance, expected, maxima, totals)


def _centre_segments(values: Floats, exposure: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Split pairs × strata × layers × layers of `values` into null means and residuals.

    Returns
    -------
    actual, mean
        Pairs × strata: the sum over simultaneous segments, and its null mean.
    expected
        Each pair's total as estimated from the other segments only, which an association does not
        raise.
    residuals
        Doubly centred, and scaled from a permutation's mean exposure to the actual exposure.
    """

    def divide(numerator: Floats, denominator: Floats, default: Floats | float = 0.0) -> Floats:
        is_valid = denominator > 1e-6
        return np.where(is_valid, numerator / np.where(is_valid, denominator, 1), default)

    layers = values.shape[-1]
    actual, actual_exposure = (np.einsum("psii->ps", each) for each in (values, exposure))
    total, total_exposure = (np.einsum("psij->ps", each) for each in (values, exposure))
    rate = divide(total, total_exposure)
    other_rate = divide(total - actual, total_exposure - actual_exposure, rate)
    residuals = values - rate[..., None, None] * exposure
    residuals -= np.einsum("psij->psi", residuals)[..., None] / layers
    residuals -= np.einsum("psij->psj", residuals)[..., None, :] / layers
    residuals *= np.sqrt(divide(actual_exposure * layers, total_exposure))[..., None, None]
    expected = np.maximum(other_rate * actual_exposure, 0).sum(axis=1)
    return actual, rate * actual_exposure, expected, residuals
