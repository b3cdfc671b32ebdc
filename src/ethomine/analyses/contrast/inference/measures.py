"""Plain measures of each animal and phase, compared between groups by the permutation test."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from ethomine.analyses.contrast.comparison import Comparison, build_sequence_comparisons
from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.contrast.dataset import SymbolDataset, convert_bounds_to_seconds
from ethomine.analyses.contrast.features.drift import detect_drift
from ethomine.analyses.contrast.inference.co_occurrence import measure_co_occurrence
from ethomine.analyses.contrast.schemas import (
    ANIMAL_KEYS,
    MEASURE_KEYS,
    MEASURE_TESTS,
    MEASURES,
    PAUSE_SYMBOL,
)
from ethomine.core.geometry import Floats
from ethomine.core.seeds import create_rng
from ethomine.core.units import choose_time_unit
from ethomine.stats.joint_test import FeatureBlock, FeatureValues, JointResult, run_joint_test

MAX_MEASURED_LEVELS = 30
MIN_DAY_SECONDS = 18 * 3600

type NamedMeasure = tuple[str, str, pd.Series]
"""The name and unit of a measure, and its values by ``animal_index`` and ``phase``."""


def compute_measures(data: SymbolDataset, config: Contrast) -> pd.DataFrame:
    """Return a row for each animal, phase and measure. An empty phase means the whole record.

    If the groups' records differ in duration, ``cropped`` is the value in the matched records.
    """
    by_animal = data.sequences.groupby(ANIMAL_KEYS)
    animals, animal_index = by_animal.size().index.to_frame(index=False), by_animal.ngroup()
    runs = _list_runs(data, _iter_steps(data, animal_index))
    rows = _stack_measures(
        *_measure_trips(data, animal_index),
        *_measure_bouts(data, runs, animal_index, None),
        *measure_co_occurrence(data, _iter_steps(data, animal_index), config.proximity),
    )
    if (limits := _match_durations(data)) is not None:
        cropped = _stack_measures(*_measure_bouts(data, runs, animal_index, limits))
        cropped = cropped.drop(columns="unit").rename(columns={"value": "cropped"})
        rows = rows.merge(cropped, how="left")
    rows = rows.join(animals, on="animal_index")
    rows = rows[[*MEASURES.columns, *rows.columns.intersection(["cropped"])]]
    return rows.sort_values(ANIMAL_KEYS, kind="stable", ignore_index=True)


def _stack_measures(*measures: NamedMeasure) -> pd.DataFrame:
    rows = pd.concat(
        values.reset_index(name="value").assign(measure=name, unit=unit)
        for name, unit, values in measures
    )
    return rows.dropna(subset="value").astype({"phase": "str"}).fillna({"phase": ""})


def _match_durations(data: SymbolDataset) -> Floats | None:
    bounds = convert_bounds_to_seconds(data.sequences)[["start", "end"]]
    if len(data.observed_intervals):
        observed = data.observed_intervals.groupby("sequence").agg({"start": "min", "end": "max"})
        bounds = observed.combine_first(bounds)
    (comparison,) = build_sequence_comparisons(data.sequences, None)
    return comparison.match_durations(
        data.record_index, bounds["start"].to_numpy(), bounds["end"].to_numpy()
    )


def _measure_trips(data: SymbolDataset, animal_index: pd.Series) -> Iterator[NamedMeasure]:
    """Measure whole trips and nearly whole days. Other windows would only reflect their length."""
    noun, space = data.metadata.sequence_noun, data.metadata.space
    if data.metadata.kind != "tracks" or noun not in ("trip", "day"):
        return
    trips = convert_bounds_to_seconds(data.sequences).assign(animal_index=animal_index, phase="")
    trips["seconds"] = trips["end"] - trips["start"]
    trips = trips[trips["whole"] if noun == "trip" else trips["seconds"] >= MIN_DAY_SECONDS]
    by_animal = trips.groupby(["animal_index", "phase"])
    if noun == "trip":
        unit, scale = choose_time_unit(trips["seconds"].median())
        yield "trip duration", unit, by_animal["seconds"].mean() / scale
    if space:
        unit, scale = space.unit or "", 1
        if space.is_geographic:
            unit, scale = ("km", 1000) if trips["range"].median() >= 1000 else ("m", 1)
        if noun == "trip":
            yield "trip length", unit, by_animal["length"].mean() / scale
        yield f"range of a {noun}", unit, by_animal["range"].mean() / scale


def _iter_steps(data: SymbolDataset, animal_index: pd.Series) -> Iterator[pd.DataFrame]:
    """Yield batches of steps with `animal_index`, times in seconds, and symbols as codes."""
    for batch in data.iter_batches():
        steps = convert_bounds_to_seconds(batch.drop_columns("symbol").to_pandas())
        if "phase" not in steps or data.metadata.compare == "phase":
            steps["phase"] = pd.Categorical.from_codes(np.zeros(len(steps), np.int8), [""])
        steps["animal_index"] = animal_index.to_numpy()[steps["sequence"]]
        yield steps.assign(symbol=data.encode_symbols(batch["symbol"]))


def _list_runs(data: SymbolDataset, batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """List the runs of each variable's levels, with their numbers of bouts, steps and seconds."""
    symbol_levels, parts = np.array(list(data.metadata.alphabet.values())), []
    last_sequence = last_symbol = -1
    for steps in batches:
        seconds, codes = (steps["end"] - steps["start"]).to_numpy(), steps["symbol"].to_numpy()
        is_new_sequence = np.diff(steps["sequence"], prepend=last_sequence) != 0
        is_run_start, ones = steps["break"].to_numpy() | is_new_sequence, np.ones(len(steps))
        for variable, levels in enumerate(symbol_levels.T):
            is_change = np.diff(levels[codes], prepend=levels[last_symbol]) != 0
            is_first = is_run_start | is_change | (not data.metadata.covers_observed_time)
            starts = np.flatnonzero(np.append(True, is_first[1:]))
            # A bout counts where its onset is observed, so one that a gap splits counts once.
            is_onset = is_change & ~is_run_start if data.metadata.covers_observed_time else ones
            runs = steps.loc[starts, ["animal_index", "phase", "sequence", "start"]]
            runs = runs.assign(variable=variable, level=levels[codes[starts]])
            for name, values in (("bouts", is_onset), ("steps", ones), ("seconds", seconds)):
                runs[name] = np.add.reduceat(values, starts, dtype=float)
            parts.append(runs)
        last_sequence, last_symbol = steps["sequence"].iloc[-1], codes[-1]
    return pd.concat(parts, ignore_index=True).astype({"phase": "category"})


def _measure_bouts(
    data: SymbolDataset, runs: pd.DataFrame, animal_index: pd.Series, limits: Floats | None
) -> Iterator[NamedMeasure]:
    """Measure each level of each variable: its share of the observed time, and its bouts.

    With `limits`, each sequence is cropped at its own.
    """
    lengths = runs.groupby("variable")[["seconds", "bouts"]].sum()
    if limits is not None:
        remaining = limits[runs["sequence"]] - runs["start"]
        fraction = (remaining / runs["seconds"].clip(lower=1e-9)).clip(upper=1)
        runs = runs.assign(seconds=runs["seconds"] * fraction, steps=runs["steps"] * fraction)
        runs = runs[remaining > 0]
    keys = ["variable", "animal_index", "phase", "level"]
    sums = runs.groupby(keys, observed=True)[["bouts", "steps", "seconds"]].sum()
    for variable, totals in sums.groupby("variable"):
        table = totals.droplevel("variable").unstack("level", fill_value=0)
        metadata, levels = data.metadata, data.metadata.variables[variable]
        observed = table["seconds"].sum(axis=1)
        if metadata.has_known_time and not metadata.covers_observed_time:
            observed = _sum_observed_seconds(data, animal_index, limits)
            table = table.reindex(observed.index, fill_value=0)
        seconds, bouts = table["seconds"], table["bouts"]
        acts = table["steps"] if metadata.kind == "sequences" else bouts
        if metadata.step and not metadata.has_known_time:
            is_pause = [levels.level_names[level] == PAUSE_SYMBOL for level in acts]
            acts = acts.drop(columns=acts.columns[is_pause])
        unit, scale = choose_time_unit(
            lengths["seconds"][variable] / max(lengths["bouts"][variable], 1)
        )
        for level in sorted(table["steps"][acts.columns].sum().nlargest(MAX_MEASURED_LEVELS).index):
            name = f"“{levels.phrases[level]}”"
            has_durations = metadata.kind != "sequences" and seconds[level].any()
            if not metadata.has_known_time:
                yield f"share of acts {name}", "%", 100 * acts[level] / acts.sum(axis=1)
            elif has_durations:
                yield f"share of time {name}", "%", 100 * seconds[level] / observed
            if has_durations:
                mean_seconds = seconds[level] / bouts[level].replace(0, np.nan)
                yield f"length of bouts {name}", unit, mean_seconds / scale
            if metadata.has_known_time:
                yield f"rate of bouts {name}", "per h", 3600 * bouts[level] / observed


def _sum_observed_seconds(
    data: SymbolDataset, animal_index: pd.Series, limits: Floats | None
) -> pd.Series:
    """Return the observed seconds of each animal and phase, including those with no bout."""
    intervals = data.observed_intervals
    end = intervals["end"].clip(upper=None if limits is None else limits[intervals["sequence"]])
    rows = intervals.assign(
        animal_index=animal_index.to_numpy()[intervals["sequence"]],
        phase="" if data.metadata.compare == "phase" else intervals["phase"],
        seconds=(end - intervals["start"]).clip(lower=0),
    )
    return rows.groupby(["animal_index", "phase"])["seconds"].sum().loc[lambda total: total > 0]


def compare_measures(
    measures: pd.DataFrame, data: SymbolDataset, config: Contrast, seed: int
) -> pd.DataFrame:
    """Test all `measures` as one family, permuting whole animals or replicates.

    For the test, a missing value is imputed as the mean of all animals, which favours no group.
    """
    indexed = measures.set_index([*ANIMAL_KEYS, *MEASURE_KEYS])
    columns = pd.MultiIndex.from_frame(measures[MEASURE_KEYS].drop_duplicates())
    wide = indexed["value"].unstack(MEASURE_KEYS)[columns]
    by_animal = data.sequences.groupby(ANIMAL_KEYS)
    animals = by_animal.first().reindex(wide.index).reset_index()
    if "predictor" in animals:
        animals["predictor"] = by_animal["predictor"].mean().reindex(wide.index).to_numpy()
    durations = convert_bounds_to_seconds(data.sequences).eval("end - start")
    exposure = durations.groupby([data.sequences[key] for key in ANIMAL_KEYS]).sum()
    exposure = exposure.reindex(wide.index).clip(lower=1e-3 * exposure.max() or 1).to_numpy()
    views = [wide.fillna(wide.mean()).to_numpy()]
    if "cropped" in measures:
        cropped = indexed["cropped"].unstack(MEASURE_KEYS).reindex_like(wide)
        cropped_values = cropped.fillna(cropped.mean()).fillna(wide).fillna(wide.mean()).to_numpy()
        if detect_drift(views[0], cropped_values, create_rng(seed, "drift")):
            views.append(cropped_values)
    comparisons = build_sequence_comparisons(animals, config.reference)
    rows: list[tuple] = []
    for comparison in comparisons:
        weights = comparison.design.cell_weights
        cell_exposure = 1 / (weights.power(2) @ (1 / exposure))
        primary, *replication = (FeatureValues(weights @ view, cell_exposure) for view in views)
        result = run_joint_test(
            [partial(FeatureBlock, "measures", primary, next(iter(replication), None))],
            comparison.build_linear_design(config.permutations, seed),
            alpha=config.alpha,
            min_p_value=comparison.min_p_value,
            comparison_count=len(comparisons),
        )
        rows += _tabulate_tests(wide, comparison, result, config.alpha)
    return pd.DataFrame(rows, columns=list(MEASURE_TESTS.columns))


def _tabulate_tests(
    wide: pd.DataFrame, comparison: Comparison, result: JointResult, alpha: float
) -> Iterator[tuple]:
    """Yield a row of `MEASURE_TESTS` for each measure that both sides of its comparison have."""
    design = comparison.design
    weights = design.cell_weights @ wide.notna().to_numpy(float)
    totals = design.cell_weights @ wide.fillna(0).to_numpy()
    for i, group in enumerate(comparison.choose_groups(result).tolist()):
        is_known = weights[:, i] > 0
        means, in_group = (
            totals[is_known, i] / weights[is_known, i],
            comparison.cell_group[is_known] == group,
        )
        if in_group.any() and not in_group.all():
            sign, p_value = comparison.get_sign(group), result.p_value[i]
            yield (
                *wide.columns[i],
                *(comparison.group_names[group], comparison.get_other_name(group)),
                *(means[in_group].mean(), means[~in_group].mean()),
                *sorted([sign * result.low[i], sign * result.high[i]]),
                *(sign * result.z[i], p_value, len(set(design.unit[is_known])), p_value <= alpha),
                sign * result.estimate[i],
            )
