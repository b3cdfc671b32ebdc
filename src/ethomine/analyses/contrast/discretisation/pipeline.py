"""Write the symbol and sequence tables. All later stages are independent of the kind of data."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely

from ethomine.analyses.contrast.config import Contrast, Variable
from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.analyses.contrast.discretisation.bout_steps import (
    SYMBOL_COLUMNS,
    BoutStepSource,
    covers_observed_time,
)
from ethomine.analyses.contrast.discretisation.definition import PathResolver, VariableDefinition
from ethomine.analyses.contrast.discretisation.grouping import SequenceGrouping
from ethomine.analyses.contrast.discretisation.levels import encode_levels, fit_levels
from ethomine.analyses.contrast.discretisation.observation import assign_observed_intervals
from ethomine.analyses.contrast.discretisation.step_filter import ValidSteps, select_valid_steps
from ethomine.analyses.contrast.discretisation.steps import StepBatch
from ethomine.analyses.contrast.discretisation.track_steps import TrackStepSource
from ethomine.analyses.contrast.discretisation.variables import define_variable
from ethomine.analyses.contrast.mining.corpus import validate_alphabet_size, validate_symbol_count
from ethomine.analyses.contrast.schemas import (
    SEQUENCES,
    SYMBOLS,
    DiscretisationMetadata,
    VariableLevels,
)
from ethomine.config.phases import SECONDS_PER_DAY
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.parallel import map_in_threads
from ethomine.core.times import ELAPSED, from_seconds
from ethomine.core.units import Quantity, format_duration
from ethomine.intervals.observation import ObservedTime
from ethomine.stats.design import check_group_count
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.storage.tables import TableWriter
from ethomine.trajectory.segment_tree import extract_outlines
from ethomine.trajectory.space import detect_space

OUTLINE_RESOLUTION = 1500


class DiscretisationPlan(NamedTuple):
    """A study's keys, resolved against its table. Creating one validates them."""

    grouping: SequenceGrouping
    symbols: dict[str, Variable]
    variables: dict[str, VariableDefinition]
    source: TrackStepSource | BoutStepSource


def plan_discretisation(
    table: CleanTable, animals: pd.DataFrame, resolve_paths: PathResolver, config: Contrast
) -> DiscretisationPlan:
    """Resolve the design columns, the variables and the timing of `config`."""
    grouping = SequenceGrouping(table, animals, config)
    symbols = config.symbols or _choose_default_symbols(table, animals, config)
    variables = {
        name: define_variable(name, symbols[name], table, resolve_paths) for name in symbols
    }
    columns = [column for variable in variables.values() for column in variable.columns]
    columns += grouping.covariates
    columns += ["phase"] if "phase" in table else []
    source = (
        TrackStepSource(table, config, grouping, columns)
        if table.metadata.kind == "tracks"
        else BoutStepSource(table, config, grouping, columns, ObservedTime(table.metadata, animals))
    )
    return DiscretisationPlan(grouping, symbols, variables, source)


def discretise_table(
    table: CleanTable,
    animals: pd.DataFrame,
    resolve_paths: PathResolver,
    config: Contrast,
    output: SymbolDataset,
    cut_shift: float = 0.0,
    threads: int = 1,
) -> None:
    """Write the symbols of `table` to `output`, with all its sequences, included or not.

    The steps stream twice, since quantiles need all values: once to evaluate the variables into a
    temporary file beside `output`, and once to cut them. `animals` is the data set's
    ``animals.parquet``, and `cut_shift` is the `shift` of `fit_levels`.
    """
    grouping, symbols, variables, source = plan_discretisation(
        table, animals, resolve_paths, config
    )
    clean, observed_time = table.metadata, ObservedTime(table.metadata, animals)
    spill_path = output.symbols_path.with_suffix(".steps")
    sequences, missing = _spill_steps(source, variables, config.crop, animals, spill_path, threads)
    grouping.finalise_groups(sequences)
    validate_groups(sequences, missing, grouping.compare)
    levels = []
    for index, (name, variable) in enumerate(variables.items()):
        values = pq.read_table(spill_path, columns=[str(index)])[0]
        levels.append(fit_levels(name, symbols[name], variable, values, cut_shift))
    time_type = table.time_type if "time" in table else ELAPSED
    alphabet, corners = _write_symbols(spill_path, levels, output.symbols_path, time_type, threads)
    spill_path.unlink()
    defaults = source.defaults | ({} if config.symbols else {"symbols": format_name_list(symbols)})
    if grouping.stretch and not config.stretch:
        defaults["stretch"] = format_duration(grouping.stretch)
    is_covered, included = covers_observed_time(clean), sequences.dropna(subset="sequence")
    has_known_time = clean.kind != "sequences" and (
        is_covered or all(map(observed_time.is_known, included["session"].unique()))
    )
    intervals = []
    if has_known_time and not (is_covered or source.step):
        crop = config.crop.value if config.crop else np.inf
        by_phase = grouping.compare == "phase"
        intervals = assign_observed_intervals(sequences, clean, observed_time, by_phase, crop)
    shapes = [shape for variable in variables.values() for shape in variable.shapes]
    metadata = DiscretisationMetadata(
        kind=clean.kind,
        sequence_noun=_choose_sequence_noun(table, config, grouping),
        compare=grouping.compare,
        replicate=grouping.replicate,
        within=grouping.within,
        covariates=grouping.covariates,
        has_animal_ids=clean.has_animal_ids,
        timezone=clean.timezone,
        space=detect_space(table),
        sampling_interval=source.sampling_interval,
        step=source.step,
        max_gap=source.max_gap,
        missing_fractions=missing,
        cautions=source.cautions,
        covers_observed_time=is_covered or bool(source.step),
        has_known_time=has_known_time,
        observed_intervals=intervals,
        alphabet=alphabet,
        variables=levels,
        behaviours=clean.behaviours,
        outline=_simplify_outline(shapes, corners) if shapes else [],
        defaults=defaults,
    )
    for column in ("start", "end"):
        sequences[column] = from_seconds(sequences[column], time_type)
    SEQUENCES.write(output.sequences_path, sequences, metadata, time_type=time_type)


def _choose_default_symbols(
    table: CleanTable, animals: pd.DataFrame, config: Contrast
) -> dict[str, Variable]:
    if table.metadata.kind != "tracks":
        return {SYMBOL_COLUMNS[table.metadata.kind]: Variable()}
    if detect_space(table) and config.trips:
        colony = Variable(distance_to="colony", names=["near", "mid", "far"])
        return {"speed": Variable(), "colony": colony}
    if detect_space(table):
        return {"speed": Variable(), "turning": Variable(names=["straight", "turn"])}
    numeric = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    sensors = [
        name
        for name in numeric
        if name not in ["time", config.compare, *config.covariates, *animals]
    ]
    if not 1 <= len(sensors) <= 3:
        message = (
            "These tracks have no positions. Name the columns to make symbols from under "
            f"`symbols`; there are {format_name_list(sensors or table.schema.names)}."
        )
        raise EthomineError(message, ErrorCode.INVALID_STUDY, key="symbols", candidates=sensors)
    return dict.fromkeys(sensors, Variable())


def _choose_sequence_noun(table: CleanTable, config: Contrast, grouping: SequenceGrouping) -> str:
    if grouping.compare == "phase":
        return "period"
    if config.trips or ("trip" in table and not grouping.stretch):
        return "trip"
    if grouping.stretch:
        return "day" if grouping.stretch == SECONDS_PER_DAY else "period"
    return "recording" if "time" in table else "sequence"


def _spill_steps(
    source: Iterable[Callable[[], StepBatch]],
    variables: dict[str, VariableDefinition],
    crop: Quantity | None,
    animals: pd.DataFrame,
    path: Path,
    threads: int,
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Write the valid steps to `path`. Return the sequences and the missing fractions."""
    is_duplicate = animals.get("same_as", pd.Series("", animals.index)).fillna("") != ""
    duplicates = pd.MultiIndex.from_frame(animals.loc[is_duplicate, list(SERIES_KEYS)])

    def evaluate_batch(build_steps: Callable[[], StepBatch]) -> ValidSteps:
        return select_valid_steps(build_steps(), variables.values(), crop, duplicates)

    frames, missing_counts, step_count, offset = [], np.zeros(len(variables)), 0, 0
    with TableWriter(path, pa.schema([])) as writer:
        for batch in map_in_threads(evaluate_batch, source, threads):
            if len(batch.rows):
                writer.write(
                    batch.rows.append_column("sequence", pa.array(batch.sequence + offset))
                )
            frames.append(batch.sequences.assign(sequence=batch.sequences["sequence"] + offset))
            offset += int(batch.sequences["sequence"].count())
            missing_counts += batch.missing_counts
            validate_symbol_count(step_count := step_count + batch.total_count)
    fractions = (missing_counts / max(step_count, 1)).tolist()
    return pd.concat(frames, ignore_index=True), dict(zip(variables, fractions, strict=True))


def validate_groups(sequences: pd.DataFrame, missing: dict[str, float], compare: str) -> None:
    """Raise an error that gives the cause, unless two or more groups have included sequences."""
    if len(groups := sorted(sequences["group"].dropna().unique())) < 2:
        values = f"only the one group {groups[0]!r}" if groups else "no known value"
        message = f"`compare` needs two groups or more, and the column {compare!r} has {values}."
        raise EthomineError(message, ErrorCode.INSUFFICIENT_DATA, key="compare")
    check_group_count(groups)
    if sequences.loc[sequences["reason"].isna(), "group"].nunique() >= 2:
        return
    counts = sequences.groupby(["group", "reason"]).size().items()
    message = "Fewer than two groups have a usable sequence. Left out: " + format_name_list(
        f"{count:,} of {group} ({reason})" for (group, reason), count in counts
    )
    for name, fraction in missing.items():
        if fraction > 0.9:
            message += f".\n`symbols.{name}` is unknown at {fraction:.0%} of steps"
            message += ". A sequence must be longer than `step`, and a raster must cover the data"
    if (sequences["reason"] == "never near the colony").any():
        message += ".\nCheck the position of `trips.colony`, and its `radius`"
    raise EthomineError(message + ".", ErrorCode.INSUFFICIENT_DATA)


def _write_symbols(
    spill_path: Path,
    variables: list[VariableLevels],
    path: Path,
    time_type: pa.DataType,
    threads: int,
) -> tuple[dict[str, list[int]], list[tuple[float, ...]]]:
    """Write the symbols to `path`. Return the alphabet, and the corners of each batch's extent."""
    shape, alphabet = [len(variable.level_names) for variable in variables], {}
    corners: list[tuple[float, ...]] = []
    validate_alphabet_size(float(np.prod(shape, dtype=float)))
    columns, footer = [str(i) for i in range(len(variables))], pq.read_metadata(spill_path)

    def encode_row_group(index: int) -> pa.Table:
        rows = pq.ParquetFile(spill_path, metadata=footer).read_row_group(index, use_threads=False)
        levels = list(map(encode_levels, variables, rows.select(columns).columns, strict=True))
        codes, combinations = pd.factorize(np.ravel_multi_index(levels, shape))
        names = []
        for combination in np.column_stack(np.unravel_index(combinations, shape)).tolist():
            name = ",".join(variables[i].level_names[level] for i, level in enumerate(combination))
            names.append(f"({name})" if len(variables) > 1 else name)
            alphabet[names[-1]] = combination
        symbols = pa.DictionaryArray.from_arrays(codes.astype(np.int32), names)
        rows = rows.drop_columns(columns).append_column("symbol", symbols)
        for name in ("start", "end"):
            times = pa.array(from_seconds(rows[name], time_type))
            rows = rows.set_column(rows.column_names.index(name), name, times)
        if "lon" in rows.column_names:
            limits = [pc.min_max(rows[axis]).as_py().values() for axis in ("lon", "lat")]
            corners.extend(zip(*limits, strict=True))
        return rows

    with SYMBOLS.open_writer(path, time_type=time_type) as writer:
        for rows in map_in_threads(encode_row_group, range(footer.num_row_groups), threads):
            writer.write(rows)
    return dict(sorted(alphabet.items(), key=lambda item: item[1])), corners


def _simplify_outline(shapes: list, corners: list[tuple[float, ...]]) -> list[list[list[float]]]:
    """Return the lines of `shapes` around the `corners` of the tracks, at a map's resolution."""
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    size = max(*(high - low), 1e-4)
    clipped = shapely.clip_by_rect(extract_outlines(shapes), *(low - size / 2), *(high + size / 2))
    tolerance = size / OUTLINE_RESOLUTION
    lines = shapely.simplify(shapely.get_parts(clipped), tolerance, preserve_topology=False)
    visible_lines = lines[shapely.length(lines) > 2 * tolerance]
    return [shapely.get_coordinates(line).round(5).tolist() for line in visible_lines]
