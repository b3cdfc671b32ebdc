"""Cut a variable into levels, from the pooled values of all groups."""

from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ethomine.analyses.contrast.config import Variable
from ethomine.analyses.contrast.discretisation.definition import (
    VariableDefinition,
    create_variable_error,
)
from ethomine.analyses.contrast.mining.corpus import validate_alphabet_size
from ethomine.analyses.contrast.schemas import VariableLevels
from ethomine.core.geometry import Floats
from ethomine.core.units import Quantity

DEFAULT_LEVEL_COUNT = 3
_DEFAULT_NAMES = {2: ["L", "H"], 3: ["L", "M", "H"]}


def encode_levels(levels: VariableLevels, values: pa.ChunkedArray) -> NDArray[np.intp]:
    """Return the index of the level of each of `values`."""
    if levels.cuts is None:
        return pc.index_in(values.cast(pa.string()), pa.array(levels.level_names)).to_numpy()
    return np.searchsorted(levels.cuts, values.to_numpy(), side="right")


def fit_levels(
    name: str, config: Variable, variable: VariableDefinition, values: pa.ChunkedArray, shift: float
) -> VariableLevels:
    """Choose the levels of a variable from all its `values`.

    `shift` moves each cut up or down by that fraction of the steps in the smaller adjacent level.
    """
    create_levels = partial(VariableLevels, name=name, label=variable.label)
    if pa.types.is_dictionary(values.type):
        names = sorted(values.unique().cast(pa.string()).to_pylist())
        validate_alphabet_size(len(names))
        phrases = ["".join([*variable.phrases, category]) for category in names]
        return create_levels(level_names=names, phrases=phrases, ranges=names)
    if variable.states:
        names, phrases = config.names or list(variable.states), list(variable.phrases)
        if config.cuts or config.quantiles or len(names) != 2:
            states = " or ".join(variable.states)
            raise create_variable_error(name, f"is {states}: it takes two `names`, and no cuts.")
        return create_levels(level_names=names, phrases=phrases, ranges=phrases, cuts=[0.5])
    numbers = values.to_numpy()
    cuts: NDArray
    if config.cuts:  # In the precision of the values, so that a value at a cut equals it.
        cuts = np.array([_convert_cut(name, variable, cut) for cut in config.cuts], np.float32)
    else:
        count = config.quantiles or len(config.names or []) or DEFAULT_LEVEL_COUNT
        cuts = _compute_quantile_cuts(numbers, count)
    if shift and len(cuts):
        quantiles = np.array([0, *((numbers < cut).mean() for cut in cuts), 1])
        margins = np.minimum(np.diff(quantiles)[:-1], np.diff(quantiles)[1:])
        cuts = np.quantile(numbers, quantiles[1:-1] + shift * margins, method="nearest")
    count = len(cuts) + 1
    names = _DEFAULT_NAMES.get(count) or [str(level) for level in range(1, count + 1)]
    return create_levels(
        level_names=config.names[: count - 1] + config.names[-1:] if config.names else names,
        phrases=_describe_levels(name, variable, count),
        ranges=_format_ranges(variable, cuts),
        cuts=cuts.tolist(),
        cut_method="fixed cuts" if config.cuts else "quantiles of all groups pooled",
    )


def _convert_cut(name: str, variable: VariableDefinition, cut: Quantity) -> float:
    if cut.dimension not in variable.dimensions:
        expected = variable.dimensions[0] or "bare number, in the data's own unit"
        article = "an" if expected == "angle" else "a"
        raise create_variable_error(
            name, f"has the cut '{cut}', which must be {article} {expected}."
        )
    return variable.convert_cut(cut)


def _compute_quantile_cuts(numbers: Floats, level_count: int) -> Floats:
    """Return cuts between equally frequent levels. Ties stay together, which may merge levels."""
    cuts, minimum = np.quantile(numbers, np.arange(1, level_count) / level_count), numbers.min()
    # A cut at the minimum, as when an animal mostly rests, would leave the lowest level empty.
    cuts[cuts == minimum] = np.min(numbers, where=numbers > minimum, initial=np.inf)
    return np.unique(cuts[np.isfinite(cuts)])


def _describe_levels(name: str, variable: VariableDefinition, count: int) -> list[str]:
    if count == 1:
        return [f"any {name}"]
    low, middle, high = variable.phrases or (f"low {name}", f"medium {name}", f"high {name}")
    inner = [f"{variable.label} level {level} of {count}" for level in range(2, count)]
    return [low, *([middle] if count == 3 else inner), high]


def _format_ranges(variable: VariableDefinition, cuts: Floats) -> list[str]:
    if not len(cuts):
        return ["constant"]
    unit, values = variable.unit, cuts.astype(float) * variable.scale
    if unit == "km" and values.max() < 1:
        unit, values = "m", cuts
    unit = unit if unit in ("", "°") else f" {unit}"
    digits = next((n for n in range(3, 8) if len({f"{x:.{n}g}" for x in values}) == len(values)), 8)
    edges = [f"{float(f'{value:.{digits}g}'):g}" for value in values]
    inner = [f"{low} to {high}{unit}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}{unit}", *inner, f"{edges[-1]}{unit} or more"]
