"""Resolve each entry of a study's `symbols`: columns, kinematics and distances."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from ethomine.analyses.contrast.config import MOVEMENT_VARIABLES, Pirouette, Place, Variable
from ethomine.analyses.contrast.discretisation.bout_steps import SYMBOL_COLUMNS
from ethomine.analyses.contrast.discretisation.definition import (
    PathResolver,
    VariableDefinition,
    create_variable_error,
)
from ethomine.analyses.contrast.discretisation.steps import StepBatch
from ethomine.analyses.contrast.discretisation.track_steps import resolve_positions
from ethomine.core.geometry import Floats
from ethomine.storage.clean_table import CleanTable
from ethomine.trajectory.space import CoordinateSpace, detect_space

MAX_NUMERIC_CATEGORIES = 12
"""A numeric column with at most this many distinct values, and no cuts, holds categories."""
DEFAULT_SHARP_TURN_DEGREES, DEFAULT_MIN_RUN_STEPS = 90.0, 10


def define_variable(
    name: str, config: Variable, table: CleanTable, resolve_paths: PathResolver
) -> VariableDefinition:
    """Resolve the entry `name` of a study's `symbols` against `table`."""
    column, space = config.column or config.change_of or name, detect_space(table)
    source = config.source or (name if name in MOVEMENT_VARIABLES and space else "column")
    if source == "column" and column == SYMBOL_COLUMNS.get(table.metadata.kind):
        return VariableDefinition(name, lambda steps: steps.extract_categories(column), [column])
    if source in ("column", "change_of"):
        return _define_column(name, config, table, table.resolve_column(column, f"symbols.{name}"))
    needs_geographic = source == "raster" or isinstance(config.distance_to, list)
    if space is None or (needs_geographic and not space.is_geographic):
        requirement = "longitude and latitude (or a `crs`)" if needs_geographic else "positions"
        raise create_variable_error(name, f"needs tracks with {requirement}.")
    match source:
        case "speed":
            return VariableDefinition(
                "speed",
                lambda steps: steps.path.speed,
                unit="km/h" if space.is_geographic else f"{space.unit or 'units'}/s",
                scale=3.6 if space.is_geographic else 1,
                dimensions=("speed", "pixel speed", ""),
                convert_cut=space.convert_quantity,
                phrases=("slow", "at medium speed", "fast"),
            )
        case "turning":
            return VariableDefinition(
                "turning",
                lambda steps: steps.path.turning_angle,
                unit="°",
                dimensions=("angle", ""),
                phrases=("straight", "curving", "turning"),
            )
        case "pirouette":
            return _define_pirouette(config.pirouette or Pirouette())
        case "toward":
            locate_target, columns = _resolve_target(config.toward, table, space)
            target = "the colony" if config.toward == "colony" else "the source"
            return VariableDefinition(
                f"heading relative to {target}",
                lambda steps: steps.path.detect_retreats(locate_target(steps)),
                columns,
                phrases=(f"heading toward {target}", f"heading away from {target}"),
                states=("toward", "away"),
            )
        case "distance_to":
            return _define_distance(name, config, table, space, resolve_paths)
    from ethomine.analyses.contrast.discretisation.environment import define_raster, define_zone

    if config.raster:
        return define_raster(name, resolve_paths(config.raster), config.layer, table)
    return define_zone(name, resolve_paths(config.zone or []), table)


def _define_column(
    name: str, config: Variable, table: CleanTable, column: str
) -> VariableDefinition:
    dtype = table.schema.field(column).type
    is_numeric = pa.types.is_floating(dtype) or pa.types.is_integer(dtype)
    needs_numbers = config.cuts or config.quantiles or config.names or config.change_of
    if needs_numbers and not is_numeric:
        raise create_variable_error(
            name,
            f"needs numbers, and the column {column!r} holds categories. Use it with no further "
            "keys; `recode` in the data set renames or merges categories.",
        )
    if config.change_of:
        return _define_change(column)
    values: set[float] = set()
    for chunk in table.iter_chunks([column]) if is_numeric and not needs_numbers else ():
        values |= set(chunk[column].unique().drop_null()[: MAX_NUMERIC_CATEGORIES + 1].to_pylist())
        if len(values) > MAX_NUMERIC_CATEGORIES:
            break
    define = partial(VariableDefinition, name, columns=[column])
    if needs_numbers or len(values) > MAX_NUMERIC_CATEGORIES:
        return define(lambda steps: steps.extract_numbers(column))
    prefix = (f"{name} ",) if values else ()
    return define(lambda steps: steps.extract_categories(column), phrases=prefix)


def _define_change(column: str) -> VariableDefinition:
    def detect_rises(steps: StepBatch) -> Floats:
        changes = np.diff(steps.extract_numbers(column), append=np.nan)
        changes[np.roll(steps.is_run_start, -1)] = np.nan
        return np.heaviside(changes, 0)

    label, phrases = f"change of {column}", (f"{column} falling", f"{column} rising")
    return VariableDefinition(label, detect_rises, [column], phrases=phrases, states=("down", "up"))


def _define_pirouette(config: Pirouette) -> VariableDefinition:
    angle = config.turn.value if config.turn else DEFAULT_SHARP_TURN_DEGREES
    min_run = config.shortest_run

    def detect_pirouettes(steps: StepBatch) -> Floats:
        seconds = min_run.value if min_run else DEFAULT_MIN_RUN_STEPS * steps.path.ticks.step
        return steps.path.detect_pirouettes(angle, seconds)

    duration = min_run or f"{DEFAULT_MIN_RUN_STEPS} steps"
    label = f"pirouettes (turns of {angle:g}° or more, under {duration} apart)"
    phrases, states = ("in a run", "in a pirouette"), ("run", "pirouette")
    return VariableDefinition(label, detect_pirouettes, phrases=phrases, states=states)


def _resolve_target(
    place: Place | str | None, table: CleanTable, space: CoordinateSpace
) -> tuple[Callable[[StepBatch], Floats], list[str]]:
    """Return a function that locates `place` or the colony at each step, and its columns."""
    if not isinstance(place, Place):
        return lambda steps: np.asarray(steps.colony)[steps.row], []
    columns = [table.resolve_column(name, "symbols") for name in place.columns]
    return lambda steps: resolve_positions(place, steps.rows, space)[steps.row], columns


def _define_distance(
    name: str,
    config: Variable,
    table: CleanTable,
    space: CoordinateSpace,
    resolve_paths: PathResolver,
) -> VariableDefinition:
    target = "the colony" if config.distance_to == "colony" else f"the {name}"
    define = partial(
        VariableDefinition,
        f"distance to {target}",
        unit="km" if space.is_geographic else space.unit or "",
        scale=1e-3 if space.is_geographic else 1,
        dimensions=("length", "pixels", ""),
        convert_cut=space.convert_quantity,
        phrases=(f"near {target}", f"at medium distance from {target}", f"far from {target}"),
    )
    if not isinstance(config.distance_to, list):
        locate, columns = _resolve_target(config.distance_to, table, space)
        return define(
            lambda steps: space.compute_distance(steps.path.points, locate(steps)), columns
        )
    from ethomine.readers.spatial.shapes import read_shapes
    from ethomine.trajectory.segment_tree import SegmentTree

    shapes = [shape for path in resolve_paths(config.distance_to) for shape in read_shapes(path)]
    tree = SegmentTree(shapes)
    return define(lambda steps: tree.compute_distance(steps.path.points), shapes=shapes)
