"""Estimate and test trends in responses over an animal's sessions, such as learning."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.interactions.inference.permutation_test import find_critical_value
from ethomine.analyses.interactions.kernels import Longs, kernel
from ethomine.analyses.interactions.responses.acts import Acts
from ethomine.analyses.interactions.responses.probabilities import PAIR_COLUMNS
from ethomine.core.seeds import create_rng

MIN_SESSIONS = 3
MIN_ANSWERS = 10
MAX_TRENDS = 200


def estimate_trends(
    acts: Acts, occasion: Longs, *, permutations: int, alpha: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the frequent responses over each animal's sessions, and test them for a trend.

    An animal is compared only with itself, so animals that join late or drop out cause no trend.
    The test permutes the order of sessions, identically for all the animals in them.

    Parameters
    ----------
    occasion
        Each turn's session, or day of a long session, numbered in order of time.

    Returns
    -------
    tuple
        The curves: `animal`, its session `number`, `act`, `response`, `count` and `acts`. The
        trends: `act`, `response`, `animals`; the share in the `early` and the `late` third of each
        animal's sessions; the `change`, with its simultaneous interval `low` to `high`; `z`, the
        family-wise `p_value`, and `significant`.
    """
    act_counts, pair_counts = acts.count_responses(occasion)
    cells = act_counts.index.droplevel("act").unique().to_frame(index=False)
    cells["number"] = cells.groupby("animal").cumcount() + 1
    cells["sessions"] = cells.groupby("animal")["number"].transform("size")
    cells = cells[cells["sessions"] >= MIN_SESSIONS].reset_index(drop=True)

    totals = pair_counts[pair_counts.index.isin(cells["animal"], "animal")]
    totals = totals.groupby(PAIR_COLUMNS).sum()
    frequent_pairs = totals[totals >= MIN_ANSWERS].nlargest(MAX_TRENDS).index
    trends = frequent_pairs.to_frame(index=False)
    count = _pivot_counts(pair_counts, cells, frequent_pairs)
    trials = _pivot_counts(act_counts, cells, pd.Index(trends["act"]))

    row, column = np.nonzero(trials)
    curves = cells.loc[row, ["animal", "number"]].reset_index(drop=True)
    curves = curves.join(trends.loc[column].reset_index(drop=True))
    curves = curves.assign(count=count[row, column], acts=trials[row, column])

    trends["animals"] = (_sum_by_group(cells["animal"], trials) > 0).sum(axis=0)
    trends = trends.assign(**_test_changes(cells, count, trials, permutations, alpha, seed))
    trends["significant"] = trends["p_value"] <= alpha
    trends = trends.sort_values("z", key=abs, ascending=False, kind="stable", ignore_index=True)
    return acts.decode_names(curves), acts.decode_names(trends)


def _pivot_counts(totals: pd.Series, cells: pd.DataFrame, columns: pd.Index) -> Longs:
    """Pivot `totals` to a matrix with a row for each of `cells` and the given `columns`."""
    keys, distinct = totals.reset_index().set_index(["animal", "occasion"]), columns.unique()
    row = cells.set_index(["animal", "occasion"]).index.get_indexer(keys.index)
    column = distinct.get_indexer(totals.index.droplevel(["animal", "occasion"]))
    is_kept = (row >= 0) & (column >= 0)
    counts = np.zeros((len(cells), len(distinct)), np.int64)
    counts[row[is_kept], column[is_kept]] = totals[is_kept]
    return counts[:, distinct.get_indexer(columns)]


def _sum_by_group(groups: pd.Series, values: NDArray) -> NDArray:
    return pd.DataFrame(values).groupby(groups.to_numpy()).sum().to_numpy()


def _compare_thirds(
    offsets: Longs, third: Longs, count: NDArray, trials: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the shares in the first and last third of sessions, and their total weight.

    `offsets` delimit each animal's cells. `third` is 0 for a cell of the first third, 1 for one of
    the last, and otherwise 2. An animal has the same weight in both shares.
    """
    totals = np.zeros((3, count.shape[1]))
    _sum_thirds(offsets, third, count, trials, np.zeros((4, count.shape[1])), totals)
    early, late, weight = totals
    divisor = np.where(weight > 0, weight, np.nan)
    return early / divisor, late / divisor, weight


@kernel
def _sum_thirds(
    offsets: Longs, third: Longs, count: NDArray, trials: NDArray, sums: NDArray, totals: NDArray
) -> None:
    """Add each animal's weighted early and late share, and its weight, to the rows of `totals`."""
    column_count = count.shape[1]
    for animal in range(len(offsets) - 1):
        for cell in range(offsets[animal], offsets[animal + 1]):
            row = third[cell]
            for column in range(column_count * (row < 2)):
                sums[row, column] += count[cell, column]
                sums[row + 2, column] += trials[cell, column]
        for column in range(column_count):
            scale = 1 / max(sums[2, column] + sums[3, column], 1.0)
            totals[0, column] += sums[0, column] * sums[3, column] * scale
            totals[1, column] += sums[1, column] * sums[2, column] * scale
            totals[2, column] += sums[2, column] * sums[3, column] * scale
            sums[0, column] = sums[1, column] = sums[2, column] = sums[3, column] = 0.0


def _test_changes(
    cells: pd.DataFrame, count: Longs, trials: Longs, permutations: int, alpha: float, seed: int
) -> dict[str, NDArray]:
    """Test each change between thirds. Its interval excludes 0 exactly if it is significant."""
    animal, occasion = pd.factorize(cells["animal"])[0], cells["occasion"].to_numpy()
    size, number = cells["sessions"] // 3, cells["number"]
    third = np.select([number <= size, number > cells["sessions"] - size], [0, 1], 2)
    values = [np.ascontiguousarray(matrix, np.float32) for matrix in (count, trials)]
    offsets, rng = np.append(0, np.bincount(animal).cumsum()), create_rng(seed, "learning")
    early, late, weight = _compare_thirds(offsets, third, *values)
    scores = np.empty((permutations + 1, count.shape[1]))
    scores[0], shuffled = (late - early) * np.sqrt(weight), np.empty_like(third)
    for row in scores[1:]:
        shuffled[np.argsort(animal + rng.random(occasion.max(initial=0) + 1)[occasion])] = third
        first, last, new_weight = _compare_thirds(offsets, shuffled, *values)
        row[:] = (last - first) * np.sqrt(new_weight)
    scores = np.nan_to_num(scores)
    deviation = np.maximum(np.sqrt((scores**2).mean(axis=0)), 1e-6)
    max_z, z = abs(scores[1:] / deviation).max(axis=1, initial=0), scores[0] / deviation
    critical_z = find_critical_value(max_z, alpha) + 1e-9
    # A response that never varies within an animal has no permutation variance, and no interval.
    margin = (
        critical_z * deviation / np.sqrt(np.where(deviation > 1e-6, weight, np.nan).clip(1e-12))
    )
    return {
        "early": early,
        "late": late,
        "change": late - early,
        "low": np.maximum(late - early - margin, -1),
        "high": np.minimum(late - early + margin, 1),
        "z": z,
        "p_value": (1 + (max_z[:, None] >= abs(z) - 1e-9).sum(axis=0)) / (permutations + 1),
    }
