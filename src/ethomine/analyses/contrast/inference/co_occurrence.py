"""The time that animals spend together, against a null model that shifts them in time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.dataset import SymbolDataset, convert_bounds_to_seconds
from ethomine.cooccurrence.ticks import compute_companion_shares
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, expand_ranges
from ethomine.core.units import Quantity
from ethomine.intervals.algebra import merge_intervals

TARGET_SAMPLE_COUNT = 500_000
"""The approximate number of animals × instants that is sampled."""
MIN_INSTANTS, MAX_INSTANTS = 200, 20_000
SHIFT_COUNT = 9


def measure_co_occurrence(
    data: SymbolDataset, batches: Iterable[pd.DataFrame], proximity: Quantity | None
) -> Iterator[tuple[str, str, pd.Series]]:
    """Yield, by animal and phase, the share of time with an average companion, and its excess.

    Animals are together when they are in the same `place`, or within `proximity`. The expected
    share takes the companions from other times of the same session and phase.
    """
    space, names = data.metadata.space, [variable.name for variable in data.metadata.variables]
    if proximity and not space:
        message = "`proximity` needs tracks with positions. Remove it."
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="proximity")
    if not proximity and "place" not in names:
        return
    samples = _sample_steps(data, batches)
    if proximity and space:
        points = space.to_cartesian(samples[space.columns].to_numpy(float))
        radius = space.convert_quantity(proximity)
    else:
        levels = np.array(list(data.metadata.alphabet.values()), float)
        points, radius = levels[:, [names.index("place")]][samples["symbol"]], 0.0
    sequences = data.sequences.iloc[samples["sequence"]].reset_index(drop=True)
    phases = sequences["group"] if data.metadata.compare == "phase" else samples["phase"]
    for _, rows in samples.groupby([sequences["session"], phases], observed=True):
        if rows["animal_index"].nunique() < 2:
            continue
        animal, instant = rows["animal_index"].to_numpy(), pd.factorize(rows["instant"], True)[0]
        observed, *shifted = (
            _compute_shares(points[rows.index], instant, animal, radius, shift)
            for shift in np.arange(SHIFT_COUNT + 1) / (SHIFT_COUNT + 1)
        )
        excess = observed - pd.concat(shifted, axis=1).mean(axis=1)
        keys = [observed.index, [rows["phase"].iloc[0]]]
        index = pd.MultiIndex.from_product(keys, names=["animal_index", "phase"])
        yield "time together", "%", 100 * observed.set_axis(index)
        yield "time together beyond chance", "%", 100 * excess.set_axis(index)


def _choose_instants(data: SymbolDataset) -> dict[str, Floats]:
    """Space instants evenly over the time that each session's sequences cover."""
    record_count, instants = data.sequences.groupby(["session", "animal"]).ngroups, {}
    count = int(np.clip(TARGET_SAMPLE_COUNT // record_count, MIN_INSTANTS, MAX_INSTANTS))
    covered = merge_intervals(convert_bounds_to_seconds(data.sequences), ["session"])
    for session, intervals in covered.groupby("session"):
        cumulative = (intervals["end"] - intervals["start"]).cumsum().to_numpy()
        elapsed = (np.arange(count) + 0.5) / count * cumulative[-1]
        index = np.searchsorted(cumulative, elapsed)
        instants[str(session)] = intervals["end"].to_numpy()[index] - (cumulative[index] - elapsed)
    return instants


def _sample_steps(data: SymbolDataset, batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return each animal's step at each instant of its session, with the index of the instant."""
    instants, parts = _choose_instants(data), []
    session_codes, sessions = pd.factorize(data.sequences["session"])
    for batch in batches:
        for code, steps in batch.groupby(session_codes[batch["sequence"]]):
            bounds = steps[["start", "end"]].to_numpy().T
            instant, row = expand_ranges(*np.searchsorted(instants[sessions[code]], bounds))
            parts.append(steps.iloc[row].assign(instant=instant))
    samples = pd.concat(parts)
    return samples.drop_duplicates(["animal_index", "instant"], keep="last", ignore_index=True)


def _compute_shares(
    points: Floats, instant: Indices, animal: Indices, radius: float, shift: float
) -> pd.Series:
    """Return each animal's share of companions within `radius`, with their times rotated."""
    codes, animals = pd.factorize(animal, sort=True)
    offset = round(shift * (instant.max() + 1))
    return pd.Series(compute_companion_shares(codes, instant, points, radius, offset), animals)
