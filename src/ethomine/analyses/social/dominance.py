"""Dominance from contests: David's scores, Elo ratings, ranks, and tests of the hierarchy.

A matrix of `wins` has winners in its rows.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ethomine.analyses.social.inference.scores import compute_p_values
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices

INITIAL_ELO = 1000.0
MIN_CONTESTS_PER_ANIMAL = 10
"""A group with fewer contests than this times its size has too few for reliable ranks."""
MAX_TESTED_ANIMALS = 300
MIN_RANK_DRAWS, MAX_RANK_VALUES, ELO_ORDER_COUNT = 100, 4_000_000, 100
MAX_BATCH_VALUES = 4_000_000


class Contests(NamedTuple):
    """Contests in order of time. Each row stands for `weight` equal ones."""

    winner: Indices
    loser: Indices
    time: Floats
    weight: Floats
    is_draw: NDArray[np.bool_]
    is_ordered: bool = True
    """False for a win-loss matrix."""

    def tabulate_wins(self, animal_count: int) -> Floats:
        """Return the matrix of wins, without draws."""
        cells, weight = self.winner * animal_count + self.loser, self.weight * ~self.is_draw
        return np.bincount(cells, weight, animal_count**2).astype(float).reshape(animal_count, -1)


class _Dyads:
    """The unordered pairs in a boolean matrix, with sparse maps from pairs to animals."""

    def __init__(self, mask: NDArray[np.bool_]) -> None:
        self.first, self.second = np.nonzero(np.triu(mask, 1))
        rows, shape = np.arange(len(self.first)), (len(self.first), len(mask))
        self.to_first, self.to_second = (
            csr_array((np.ones(len(rows)), (rows, animal)), shape)
            for animal in (self.first, self.second)
        )
        self.adjacency = (
            self.to_first.T @ self.to_second + self.to_second.T @ self.to_first
        ).toarray()

    def select(self, matrix: Floats) -> Floats:
        return matrix[self.first, self.second]

    def sum_net_wins(self, shares: NDArray) -> Floats:
        """Return each animal's shares won less its shares lost. `shares` are the first animal's."""
        return (2 * shares - 1) @ (self.to_first - self.to_second)

    def compute_davids_scores(self, shares: Floats) -> Floats:
        """Return w + w2 - l - l2, using that the two shares of a dyad sum to 1."""
        degree, net = self.adjacency.sum(axis=0), self.sum_net_wins(shares)
        weighted = (shares * degree[self.second]) @ self.to_first
        weighted += ((1 - shares) * degree[self.first]) @ self.to_second
        return net + weighted - (degree - net) / 2 @ self.adjacency


def compute_davids_scores(wins: Floats, *, corrected: bool = True) -> Floats:
    """Return David's scores from Dij if `corrected`, or else from Pij. Unknown dyads count as 0.

    >>> compute_davids_scores(np.array([[0.0, 3], [0, 0]])).tolist()
    [0.75, -0.75]
    """
    dyads = _Dyads(wins + wins.T > 0)
    shares = (dyads.select(wins) + corrected / 2) / (dyads.select(wins + wins.T) + corrected)
    return dyads.compute_davids_scores(shares)


def compute_steepness(scores: Floats) -> Floats:
    """Return the slope of normalised David's `scores` on rank, along the last axis."""
    count = scores.shape[-1]
    rank = np.arange(count) - (count - 1) / 2
    return np.sort(scores) @ rank / (rank @ rank) / count


def _compute_landau_index(net_wins: Floats) -> Floats:
    count = net_wins.shape[-1]
    return 3 * (net_wins**2).sum(axis=-1) / (count**3 - count)


def compute_linearity(wins: Floats) -> float:
    """Return de Vries's h′: Landau's h averaged over the outcomes of the unknown dyads."""
    unknown_count = np.triu(wins + wins.T == 0, 1).sum()
    landau = _compute_landau_index(np.sign(wins - wins.T).sum(axis=1))
    return float(landau + 6 * unknown_count / (len(wins) ** 3 - len(wins)))


def _count_cycles(dominates: NDArray) -> Floats:
    return np.einsum("...ij,...ji->...", dominates @ dominates, dominates, dtype=float) / 3


def compute_transitivity(wins: Floats) -> float:
    """Return the triangle transitivity, or NaN if no triad has three decided dyads."""
    triad_count = _count_cycles((wins != wins.T).astype(np.float32)) / 2
    cycle_count = _count_cycles((wins > wins.T).astype(np.float32))
    return float(1 - 4 * cycle_count / triad_count) if triad_count else np.nan


def compute_hierarchy_indices(wins: Floats) -> dict[str, float]:
    """Return the indices of a hierarchy with at least one contest."""
    count, totals = len(wins), wins + wins.T
    return {
        "linearity": compute_linearity(wins) if count > 2 else np.nan,
        "steepness": float(compute_steepness(compute_davids_scores(wins))),
        "transitivity": compute_transitivity(wins),
        "steepness_pij": float(compute_steepness(compute_davids_scores(wins, corrected=False))),
        "directional_consistency": np.abs(wins - wins.T).sum() / totals.sum(),
        "unknown_share": ((totals == 0).sum() - count) / (count**2 - count),
    }


def summarise_hierarchy(
    wins: Floats, permutations: int, rng: np.random.Generator
) -> dict[str, float]:
    """Return the indices of the hierarchy, with p-values for 3 to `MAX_TESTED_ANIMALS` animals."""
    summary, count, totals = compute_hierarchy_indices(wins), len(wins), wins + wins.T
    if not 2 < count <= MAX_TESTED_ANIMALS:
        return summary
    known, decided, unknown = _Dyads(totals > 0), _Dyads(wins != wins.T), _Dyads(totals == 0)
    every = _Dyads(np.ones_like(wins, bool))
    trials = np.ceil(known.select(totals)).astype(np.int64)
    net_wins = np.sign(wins - wins.T).sum(axis=1)
    steepness, cycles, linearity_gain = list[Floats](), list[Floats](), list[NDArray]()
    for size in _list_batch_sizes(permutations, count):
        shares = (rng.binomial(trials, 0.5, (size, len(trials))) + 0.5) / (trials + 1)
        steepness.append(compute_steepness(known.compute_davids_scores(shares)))
        filled, random, flips = (
            rng.integers(2, size=(size, len(dyads.first)), dtype=np.int8)
            for dyads in (unknown, every, decided)
        )
        linearity_gain.append(
            _compute_landau_index(every.sum_net_wins(random))
            - _compute_landau_index(net_wins + unknown.sum_net_wins(filled))
        )
        dominates = np.zeros((size, count, count), np.float32)
        dominates[:, decided.first, decided.second] = flips
        dominates[:, decided.second, decided.first] = 1 - flips
        cycles.append(-_count_cycles(dominates))
    tests: dict[str, tuple[Floats | float, list[NDArray]]] = {
        "linearity": (0.0, linearity_gain),
        "steepness": (summary["steepness"], steepness),
        "transitivity": (-_count_cycles((wins > wins.T).astype(np.float32)), cycles),
    }
    return summary | {
        f"{name}_p_value": float(compute_p_values(value, np.concatenate(null)))
        for name, (value, null) in tests.items()
        if not np.isnan(summary[name])
    }


def _list_batch_sizes(draw_count: int, animal_count: int) -> list[int]:
    size = max(1, MAX_BATCH_VALUES // animal_count**2)
    return [min(size, draw_count - start) for start in range(0, draw_count, size)]


def estimate_ranks(wins: Floats, draw_count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Return David's scores, ranks and 95% rank intervals. They are NaN without a contest.

    Each dyad's probability is drawn from its Jeffreys posterior, whose mean is Dij. Dyads that
    never met are drawn from the prior, and so widen the intervals.
    """
    has_contest = (wins + wins.T).any(axis=1)
    wins = wins[np.ix_(has_contest, has_contest)]
    scores = compute_davids_scores(wins).round(10)
    rank = 1.0 + (scores > scores[:, None]).sum(axis=1)
    low = high = np.full(len(wins), np.nan)
    if len(wins) <= MAX_TESTED_ANIMALS:
        dyads, ranks = _Dyads(np.ones_like(wins, bool)), []
        won, lost = dyads.select(wins) + 0.5, dyads.select(wins.T) + 0.5
        draw_count = max(MIN_RANK_DRAWS, min(draw_count, MAX_RANK_VALUES // len(won)))
        for size in _list_batch_sizes(draw_count, len(wins)):
            # With every dyad known, David's score is proportional to the net share won.
            net_wins = dyads.sum_net_wins(rng.beta(won, lost, (size, len(won))))
            ranks.append((-net_wins).argsort().argsort() + 1)
        low, high = np.quantile(np.concatenate(ranks), [0.025, 0.975], axis=0, method="nearest")
    columns = np.full((4, len(has_contest)), np.nan)
    columns[:, has_contest] = scores, rank, np.minimum(low, rank), np.maximum(high, rank)
    return dict(zip(["davids_score", "rank", "rank_low", "rank_high"], columns, strict=True))


def compute_elo_ratings(
    contests: Contests, animal_count: int, k: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the final ratings, and rows × 2: the winner's and loser's rating after each row.

    Unordered contests are averaged over `ELO_ORDER_COUNT` random orders, and have no history.
    """
    rows = np.repeat(np.arange(len(contests.time)), np.rint(contests.weight).astype(np.int64))
    ratings = np.full((1 if contests.is_ordered else ELO_ORDER_COUNT, animal_count), INITIAL_ELO)
    history = np.full((len(contests.time), 2), np.nan)
    outcome = np.where(contests.is_draw, 0.5, 1.0)
    for rating in ratings:
        order = rows if contests.is_ordered else rng.permutation(rows)
        _update_elo(order, contests.winner, contests.loser, outcome, float(k), rating, history)
    return ratings.mean(axis=0), history if contests.is_ordered else history[:0]


@numba.njit(cache=True, nogil=True)
def _update_elo(
    order: Indices,
    winner: Indices,
    loser: Indices,
    outcome: Floats,
    k: float,
    rating: Floats,
    history: Floats,
) -> None:
    """Apply the rows in `order` as EloRating does: a normal curve, and whole points each time."""
    for row in order:
        first, second = winner[row], loser[row]
        change = k * (outcome[row] - 0.5 * math.erfc((rating[second] - rating[first]) / 400))
        history[row, 0] = rating[first] = np.rint(rating[first] + change)
        history[row, 1] = rating[second] = np.rint(rating[second] - change)
