"""The resolved definition of one variable of a symbol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ethomine.analyses.contrast.discretisation.steps import StepBatch
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.core.units import Quantity

type PathResolver = Callable[[str | list[str]], list[Path]]


@dataclass(frozen=True)
class VariableDefinition:
    """How to evaluate a variable, and how the report describes it.

    Attributes
    ----------
    evaluate
        Returns its number or category at each step: NaN or null where it is unknown.
    columns
        The source columns that `evaluate` reads.
    unit, scale
        Values times `scale` are displayed in `unit`.
    dimensions, convert_cut
        The valid dimensions of a cut, the preferred first; and its conversion to the values' unit.
    phrases
        The lowest, middle and highest level, or the two states, as they read in a sentence.
    states
        The default names of 0 and 1, for a binary variable.
    shapes
        Lines and polygons to draw on the map.
    """

    label: str
    evaluate: Callable[[StepBatch], Floats | pa.DictionaryArray]
    columns: Sequence[str] = ()
    unit: str = ""
    scale: float = 1.0
    dimensions: tuple[str, ...] = ("",)
    convert_cut: Callable[[Quantity], float] = lambda cut: cut.value
    phrases: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    shapes: Sequence[Any] = ()


def create_variable_error(name: str, problem: str) -> EthomineError:
    """Return the error for a `problem` with the study's variable `name`."""
    key = f"symbols.{name}"
    return EthomineError(f"`{key}` {problem}", ErrorCode.INVALID_STUDY, key=key)
