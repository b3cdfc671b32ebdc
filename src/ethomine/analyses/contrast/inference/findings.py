"""Tabulate the tests of a contrast: its findings, each replicate's values, and its transitions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.contrast.inference.excess import compute_excess_p_values
from ethomine.analyses.contrast.inference.pattern_test import PatternTest
from ethomine.analyses.contrast.inference.selection import select_findings
from ethomine.analyses.contrast.mining.corpus import format_pattern
from ethomine.analyses.contrast.mining.miners import SequenceMiner
from ethomine.analyses.contrast.schemas import (
    PATTERNS,
    TRANSITIONS,
    ComparisonSummary,
    Measure,
)
from ethomine.core.geometry import Floats

Z_FOR_80_PERCENT_POWER = 0.84
SECONDS_PER_HOUR = 3600
_RATE_MEASURES = (Measure.BOUT_RATE, Measure.TRANSITION_RATE, Measure.MOTIF_RATE)


@dataclass(frozen=True)
class ContrastFindings:
    """The tables `PATTERNS`, `TRANSITIONS` and `OMNIBUS`, and the details of each pattern.

    Attributes
    ----------
    spans
        For each row of `patterns`, the starts and stops of its occurrences in the corpus.
    values
        Each cell's ``value`` of each ``finding``, with one ``sequence`` of the cell.
    """

    patterns: pd.DataFrame
    transitions: pd.DataFrame
    omnibus: pd.DataFrame
    summaries: list[ComparisonSummary]
    spans: list[tuple[NDArray, NDArray]]
    values: pd.DataFrame


def tabulate_findings(
    tests: Iterable[PatternTest], miner: SequenceMiner, top: int
) -> ContrastFindings:
    """Select and describe the findings of each of `tests`. See `select_findings` for `top`."""
    rows: list[dict[str, Any]] = []
    transitions, omnibus, summaries, spans, values = [], [], [], [], []
    for test in tests:
        features, result = select_findings(test, miner, top), test.result
        significant = [i for i in features if result.p_value[i] <= test.options.alpha]
        excess_p = dict(
            zip(significant, compute_excess_p_values(test, miner, significant), strict=True)
        )
        cells, sequences = np.unique(test.comparison.sequence_cell, return_index=True)
        for rank, feature in zip(_rank_within_groups(test.groups[features]), features, strict=True):
            spans.append(test.find_occurrences(feature, miner, merge=True))
            row, cell_values = _describe_feature(test, feature)
            row |= {"rank": rank, "excess_p_value": excess_p.get(feature, np.nan)}
            row["beyond_parts"] = (
                None
                if np.isnan(row["excess_p_value"])
                else row["excess_p_value"] <= test.options.alpha
            )
            columns = {
                "finding": len(rows),
                "sequence": sequences[cells >= 0],
                "value": cell_values,
            }
            values.append(pd.DataFrame(columns))
            rows.append(row | count_occurrences(test, miner, feature))
            if row["measure"] in _RATE_MEASURES and test.records.is_timed:
                rows[-1] |= {"rate": row["value"], "rate_other": row["value_other"]}
        for feature in np.flatnonzero(test.measures == Measure.TRANSITION_RATE).tolist():
            row = _describe_feature(test, feature)[0]
            transitions.append(row | dict(zip(("source", "target"), row["symbols"], strict=True)))
        omnibus.append({"statistic": result.omnibus_statistic, "p_value": result.omnibus_p_value})
        summaries.append(_summarise_comparison(test))
    patterns = pd.DataFrame(rows, columns=list(PATTERNS.columns))
    empty_values = pd.DataFrame({"finding": [], "sequence": [], "value": []}, dtype=int)
    return ContrastFindings(
        patterns.astype({"significant": bool, "beyond_parts": "boolean"}),
        pd.DataFrame(transitions, columns=list(TRANSITIONS.columns)),
        pd.DataFrame([min(omnibus, key=lambda row: (row["p_value"], -row["statistic"]))]),
        summaries,
        spans,
        pd.concat(values or [empty_values], ignore_index=True),
    )


def _rank_within_groups(groups: NDArray) -> list[int]:
    return (pd.Series(groups).groupby(groups).cumcount() + 1).tolist()


def _choose_unit(measure: Measure, is_timed: bool) -> tuple[str, float]:
    """Return the unit in which `measure` is reported, and its factor."""
    if measure == Measure.PRESENCE:
        return "share of sequences", 1
    if measure == Measure.TIME_SHARE:
        return "share of time" if is_timed else "share of symbols", 1
    return ("per h", SECONDS_PER_HOUR) if is_timed else ("per 100 symbols", 100)


def _average_groups(test: PatternTest, values: Floats, group: int) -> tuple[float, float]:
    in_group = test.comparison.cell_group == group
    return tuple(values[mask].mean() if mask.any() else np.nan for mask in (in_group, ~in_group))  # type: ignore[return-value]


def _describe_feature(test: PatternTest, feature: int) -> tuple[dict[str, Any], Floats]:
    """Return the columns that state the test of `feature`, and its value in each cell."""
    result, comparison, group = test.result, test.comparison, int(test.groups[feature])
    measure = test.measures[feature]
    unit, scale = _choose_unit(measure, test.records.is_timed)
    values = scale * test.get_cell_values(feature)
    value, value_other = _average_groups(test, values, group)
    sign = comparison.get_sign(group)
    bounds = np.sort(sign * scale * np.array([result.low[feature], result.high[feature]]))
    if measure == Measure.PRESENCE and not comparison.is_trend:
        bounds = bounds.clip(-1, 1)
    symbols = test.records.corpus.alphabet[test.get_codes(feature)].tolist()
    row = {
        "group": comparison.group_names[group],
        "other": comparison.get_other_name(group),
        "symbols": symbols,
        "pattern": format_pattern(symbols),
        "measure": str(measure),
        "unit": unit,
        "value": value,
        "value_other": value_other,
        "difference": sign * scale * result.estimate[feature],
        "difference_low": bounds[0],
        "difference_high": bounds[1],
        "z": sign * result.z[feature],
        "p_value": result.p_value[feature],
        "significant": result.p_value[feature] <= test.options.alpha,
    }
    return row, values


def count_occurrences(
    test: PatternTest, miner: SequenceMiner, feature: int, group: int | None = None
) -> dict[str, Any]:
    """Return the supports, shares of sequences and hourly rates of `feature` in both groups."""
    comparison, group = test.comparison, int(test.groups[feature]) if group is None else group
    starts = test.find_occurrences(
        feature, miner, merge=test.measures[feature] == Measure.PRESENCE
    )[0]
    sequences = miner.corpus.find_sequences(starts)
    presence = np.bincount(sequences, minlength=len(miner.corpus)) > 0
    in_group = comparison.sequence_group == group
    in_other = ~in_group & (comparison.sequence_group >= 0)
    exposure, rates = test.rates.exposure, (np.nan, np.nan)
    if test.records.is_timed:
        hourly = (
            SECONDS_PER_HOUR
            * comparison.sum_by_pool(sequences)
            / np.where(exposure, exposure, np.inf)
        )
        rates = _average_groups(
            test, comparison.average_pools(hourly[:, None], exposure)[0][:, 0], group
        )
    support, support_other = int(presence[in_group].sum()), int(presence[in_other].sum())
    return {
        "support": support,
        "support_other": support_other,
        "delta": support - support_other,
        "share": support / in_group.sum(),
        "share_other": support_other / in_other.sum(),
        "rate": rates[0],
        "rate_other": rates[1],
    }


def _compute_detectable_differences(test: PatternTest) -> Floats:
    """Return the difference in each feature that would be significant in 80% of such studies."""
    result = test.result
    freedom = test.design.sandwich.degrees_of_freedom[result.contrast]
    # The standard error of z includes the difference itself, so z is converted to Student's t.
    remainder = np.maximum(freedom + 1 - result.critical_z**2, 1e-12)
    critical_t = np.minimum(result.critical_z, 1e6) * np.sqrt(freedom / remainder)
    errors = result.standard_error * abs(test.comparison.predictor_range)
    return (critical_t + Z_FOR_80_PERCENT_POWER) * errors


def _summarise_comparison(test: PatternTest) -> ComparisonSummary:
    comparison, result, means = test.comparison, test.result, test.means
    differences, is_variable = _compute_detectable_differences(test), result.standard_error > 0
    ratios = {}
    for measure in (Measure.TIME_SHARE, Measure.BOUT_RATE, Measure.TRANSITION_RATE):
        if (mask := is_variable & (test.measures == measure) & (means > 0)).any():
            ratio = np.quantile(
                differences[mask] / means[mask], 0.5, weights=means[mask], method="inverted_cdf"
            )
            ratios[str(measure)] = float(ratio)
    is_common = is_variable & (test.measures == Measure.PRESENCE) & (np.abs(means - 0.5) <= 0.2)
    return ComparisonSummary(
        groups=comparison.group_names,
        unit_counts=np.bincount(
            comparison.cell_group, minlength=len(comparison.group_names)
        ).tolist(),
        paired_unit_count=comparison.design.paired_unit_count,
        candidate_count=int(is_variable.sum()),
        significant_count=int((result.p_value <= test.options.alpha).sum()),
        min_p_value=min(
            1.0,
            max(comparison.min_p_value, 1 / (test.options.permutations + 1))
            * test.comparison_count,
        ),
        critical_z=min(float(result.critical_z.max(initial=0)), 1e6),
        detectable_difference=min(float(np.median(differences[is_common])), 1)
        if is_common.any()
        else 1,
        detectable_ratios=ratios,
        omnibus_p_value=result.omnibus_p_value,
        is_cropped=test.limits is not None,
        has_drift=test.has_drift,
    )
