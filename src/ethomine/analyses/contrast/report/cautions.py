"""Cautions about confounding and imbalance that the data itself reveals."""

from itertools import combinations

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.dataset import SymbolDataset, convert_bounds_to_seconds
from ethomine.intervals.algebra import merge_intervals

SEPARATION_QUANTILE = 0.9
"""Two groups are separated if this fraction of each lies on its own side of a threshold."""
MIN_OCCASIONS = 6
MAX_EXCLUSION_DIFFERENCE = 0.15


def list_cautions(data: SymbolDataset) -> list[str]:
    """Return a caution for each way in which the groups differ in date, place or loss."""
    metadata, sequences, cautions = data.metadata, data.sequences, list(data.metadata.cautions)
    noun, compare = metadata.sequence_noun, metadata.compare
    if not metadata.has_animal_ids and metadata.replicate == "animal":
        cautions.append(
            f"The data has no animal id, so {noun}s were taken as independent. If some come from "
            "the same animal, the p-values are too small."
        )
    is_unpaired = sequences.groupby("replicate")["group"].transform("nunique") == 1
    for confounder, is_separated in (("date", _differ_in_date), ("place", _differ_in_place)):
        by_pair: dict[str, list[bool]] = {}
        for _, stratum in sequences[is_unpaired].groupby("stratum"):
            for (a, first), (b, second) in combinations(stratum.groupby("group"), 2):
                if min(first["replicate"].nunique(), second["replicate"].nunique()) >= 3:
                    by_pair.setdefault(f"{a} and {b}", []).append(is_separated(first, second, data))
        if pairs := [pair for pair, by_stratum in by_pair.items() if all(by_stratum)]:
            cautions.append(
                f"The groups {'; '.join(pairs[:3])} hardly overlap in {confounder}, so an effect "
                f"of {compare} cannot be told from an effect of {confounder}."
            )
    changes_in_session = sequences.groupby(["replicate", "session"])["group"].nunique().max() > 1
    if not (is_unpaired.all() or changes_in_session) and metadata.replicate == "animal":
        cautions.append(
            f"Some animals have another {compare} in other sessions, and were compared with "
            "themselves. If each session numbers its own animals, set `ids_within: session` for "
            "the data."
        )
    if not is_unpaired.any() and pd.api.types.is_datetime64_any_dtype(sequences["start"]):
        occasions = merge_intervals(convert_bounds_to_seconds(sequences), ["group"])
        occasion_count = occasions.groupby("group").size().min()
        if occasion_count < min(MIN_OCCASIONS, sequences["replicate"].nunique()):
            cautions.append(
                f"The animals were recorded at the same times, which hold only {occasion_count} of "
                f"one {compare}. The p-values say that they changed alike, not that it would recur "
                "on other occasions."
            )
    excluded = data.all_sequences["reason"].notna().groupby(data.all_sequences["group"]).mean()
    excluded = excluded[excluded.index.isin(sequences["group"])]
    if excluded.max() - excluded.min() >= MAX_EXCLUSION_DIFFERENCE:
        cautions.append(
            f"{excluded.max():.0%} of the {noun}s of {excluded.idxmax()} were left out, against "
            f"{excluded.min():.0%} of {excluded.idxmin()}: the findings hold for those that were "
            "kept."
        )
    return cautions


def _are_separated(*samples: pd.Series | np.ndarray) -> bool:
    quantiles = [1 - SEPARATION_QUANTILE, SEPARATION_QUANTILE]
    lows, highs = zip(*(pd.Series(sample).quantile(quantiles) for sample in samples), strict=True)
    return bool(min(highs) < max(lows))


def _differ_in_date(first: pd.DataFrame, second: pd.DataFrame, data: SymbolDataset) -> bool:
    has_dates = pd.api.types.is_datetime64_any_dtype(first["start"])
    return has_dates and _are_separated(first["start"].dt.floor("D"), second["start"].dt.floor("D"))


def _differ_in_place(first: pd.DataFrame, second: pd.DataFrame, data: SymbolDataset) -> bool:
    if not (space := data.metadata.space):
        return False
    a, b = (space.to_cartesian(rows[space.columns].to_numpy()) for rows in (first, second))
    axis = np.median(b, axis=0) - np.median(a, axis=0)
    is_far = np.linalg.norm(axis) > 0.2 * data.sequences["range"].median()
    return bool(is_far) and _are_separated(a @ axis, b @ axis)
