"""A permutation test of patterns, with a family-wise correction by the maximum statistic.

The observed record and its permutations are treated identically, which makes the test exact. Each
is mined at the same support, every pattern that is frequent in any is counted in all, and each
record is scored by the highest z of its frequent patterns. Counting only the observed record's
patterns in the permutations would bias the test, since they were selected for a high count.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ethomine.analyses.interactions.inference.null_models import NullModel
from ethomine.analyses.interactions.inference.pattern_counts import (
    CountsByKind,
    RecordSummary,
    TreePatternCounter,
)
from ethomine.analyses.interactions.inference.records import TurnRecord
from ethomine.analyses.interactions.kernels import Keys, Longs
from ethomine.core.geometry import Floats
from ethomine.core.parallel import map_in_threads
from ethomine.core.seeds import create_rng

TEST_COLUMNS = ["expected", "chance_low", "chance_high", "chance_limit", "z", "p_value"]
_MAX_CACHED_NODES = 15_000_000
"""The permutations' forests are kept between the two passes, up to about 300 MB."""


def run_permutation_test(
    record: TurnRecord,
    counter: TreePatternCounter,
    null_models: Mapping[str, NullModel],
    permutations: int,
    alpha: float,
    seed: int,
    threads: int,
) -> pd.DataFrame:
    """Test each frequent pattern against every null model, and keep its least favourable result.

    Returns
    -------
    pandas.DataFrame
        `kind` and `key`; the `expected` support, and the range `chance_low` to `chance_high` that
        contains 95% of the permutations; the `chance_limit`, the largest support that would not
        be significant at `alpha`; the score `z`; the family-wise `p_value`; and the
        `critical` z, which the maximum of 5% of the permutations reaches.
    """
    observed = counter.count_patterns(counter.summarise_record(record), None)
    if not any(counts.is_tested.any() for counts in observed.values()):
        return create_empty_results()
    results = [
        _test_null_model(record, counter, null_model, permutations, alpha, (seed, name), threads)
        for name, null_model in null_models.items()
    ]
    combined = pd.concat(results, ignore_index=True)
    by_pattern = combined.groupby(["kind", "key"])
    highest_expected = combined.loc[by_pattern["expected"].idxmax()].reset_index(drop=True)
    return highest_expected.assign(
        chance_limit=by_pattern["chance_limit"].max().to_numpy(),
        z=by_pattern["z"].min().to_numpy(),
        p_value=by_pattern["p_value"].max().to_numpy(),
    )


def create_empty_results() -> pd.DataFrame:
    """Return test results with no rows."""
    columns = {"kind": np.empty(0, str), "key": np.empty(0, np.uint64)}
    return pd.DataFrame(columns | dict.fromkeys([*TEST_COLUMNS, "critical"], np.empty(0)))


def _test_null_model(
    record: TurnRecord,
    counter: TreePatternCounter,
    null_model: NullModel,
    permutations: int,
    alpha: float,
    seed_key: tuple[int, str],
    threads: int,
) -> pd.DataFrame:
    summaries: dict[int, RecordSummary] = {}

    def count_records(families: Mapping[str, Keys] | None) -> Iterator[CountsByKind]:
        """Count the observed record, then each permutation, which has its own seed."""

        def count_record(index: int) -> CountsByKind:
            if (summary := summaries.pop(index, None)) is None:
                sample = record if index < 0 else null_model(create_rng(*seed_key, index))
                summary = counter.summarise_record(sample)
            size = len(summary.forest.label) + len(summary.follows[0] if summary.follows else ())
            if families is None and size * permutations <= _MAX_CACHED_NODES:
                summaries[index] = summary
            return counter.count_patterns(summary, families)

        return map_in_threads(count_record, range(-1, permutations), threads)

    frequent = list(count_records(None))
    families = {
        kind: np.unique(np.concatenate([counts[kind].keys for counts in frequent]))
        for kind in frequent[0]
    }
    lookups = {kind: pd.Index(family) for kind, family in families.items()}
    sizes = [len(family) for family in families.values()]
    offsets = dict(zip(families, np.cumsum([0, *sizes]), strict=False))

    def flatten_counts(counts: CountsByKind) -> tuple[Longs, Floats]:
        indices = [
            offsets[kind] + lookups[kind].get_indexer(entry.keys[entry.is_tested])
            for kind, entry in counts.items()
        ]
        supports = [entry.support[entry.is_tested] for entry in counts.values()]
        return np.concatenate(indices), np.concatenate(supports).astype(np.float64)

    observed_indices, observed = flatten_counts(frequent[0])
    total, squares, record_supports = np.zeros(sum(sizes)), np.zeros(sum(sizes)), []
    for counts in count_records(families):
        support = np.zeros(len(total))
        indices, supports = flatten_counts(counts)
        support[indices] = supports
        total += support
        squares += support**2
        record_supports.append(support[observed_indices].astype(np.int32))

    def score_supports(indices: Longs, support: Floats) -> Floats:
        other_sums = total[indices] - support, squares[indices] - support**2
        return _compute_z(support, *other_sums, permutations)

    z = score_supports(observed_indices, observed)
    null_z = (score_supports(*flatten_counts(counts)) for counts in frequent[1:])
    max_z = np.sort([scores.max(initial=-np.inf) for scores in null_z])
    exceedance_count = len(max_z) - np.searchsorted(max_z, z - 1e-9)
    low, high = np.quantile(record_supports[1:], [0.025, 0.975], axis=0, method="nearest")
    p_value = (1 + exceedance_count) / (permutations + 1)
    other_sums = total[observed_indices] - observed, squares[observed_indices] - observed**2
    limit = _find_support_limit(*other_sums, permutations, find_critical_value(max_z, alpha))
    # A support below the expected one is significant if no permutation has any frequent pattern.
    limit = np.where(p_value <= alpha, np.minimum(limit, observed - 1), np.maximum(limit, observed))
    return pd.DataFrame(
        {
            "kind": np.repeat(list(families), sizes)[observed_indices],
            "key": np.concatenate(list(families.values()))[observed_indices],
            "expected": np.mean(record_supports[1:], axis=0),
            "chance_low": low,
            "chance_high": high,
            "chance_limit": limit,
            "z": z,
            "p_value": p_value,
            "critical": np.quantile(max_z, 0.95, method="higher"),
        }
    )


def find_critical_value(null_maxima: Floats, alpha: float) -> float:
    """Return the value that a statistic must exceed for a family-wise p-value of at most `alpha`.

    >>> find_critical_value(np.arange(39.0), 0.05)
    37.0
    """
    count = len(null_maxima)
    rank = int((np.arange(1, count + 1) / (count + 1) <= alpha).sum())
    return float(np.append(np.sort(null_maxima), np.inf)[count - rank])


def _find_support_limit(
    total: Floats, squares: Floats, other_count: int, critical_z: float
) -> Floats:
    """Return the largest whole supports whose z is at most `critical_z`, by bisection."""
    limit = np.zeros(len(total))
    for power in range(31, -1, -1):
        z = _compute_z(limit + 2**power, total, squares, other_count)
        limit += 2**power * (z - 1e-9 <= max(critical_z, 0))
    return limit


def _compute_z(support: Floats, total: Floats, squares: Floats, other_count: int) -> Floats:
    """Score `support` against the other records', so that rare and common patterns compare.

    This is the signed root of the Poisson deviance, divided by the dispersion. With a plain
    z-score, patterns that are rare under the null model would dominate the maximum.
    """
    mean = (total + 1) / other_count
    variance = np.maximum(squares / other_count - (total / other_count) ** 2, 0)
    deviance = np.maximum(2 * (support * np.log(support / mean) - support + mean), 0)
    return np.sign(support - mean) * np.sqrt(deviance * (mean + 0.25) / (variance + 0.25))
