"""A whole study: its data sets, its analyses, and the references between them."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from ethomine.config.analysis import AnalysisConfig
from ethomine.config.base import ConfigModel
from ethomine.config.dataset import Dataset
from ethomine.core.errors import ErrorCode, EthomineError, Problem, suggest_closest_name

RESERVED_NAMES = ("data", "logs", "sources")


def _validate_block_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,58}\w|\w", name):
        raise ValueError(
            "this name becomes a directory: use up to 60 letters, digits, spaces, '_' and '-'"
        )
    return name


BlockName = Annotated[str, AfterValidator(_validate_block_name)]


class BaseStudy(ConfigModel):
    """A study, with any analyses. `workflow.study.Study` narrows them to the registered ones."""

    title: str | None = None
    """The heading of the report. By default the study file's name."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Every random choice derives from this number."""
    data: dict[BlockName, Dataset] = Field(min_length=1)
    """The data sets, by name."""
    analyses: dict[BlockName, AnalysisConfig] = {}
    """The analyses, by name. With none, the data is cleaned and reported."""

    @model_validator(mode="after")
    def _resolve_links(self) -> Self:
        """Validate names and references, then give each analysis its data set's design keys."""
        if problems := list(self._find_name_problems()) or self.find_link_problems():
            raise EthomineError.from_problems(problems)
        for name in self.sort_analyses():
            analysis, origin = self.analyses[name], self.data[self.get_origin(name)]
            inherited: dict[str, Any] = {
                key: getattr(origin, key)
                for key in ("replicate", "within")
                if getattr(analysis, key) is None and getattr(origin, key)
            }
            self.analyses[name] = analysis.model_copy(update=inherited)
        return self

    def list_names(self) -> list[str]:
        """List the names of the data sets and analyses."""
        return [*self.data, *self.analyses]

    def _find_name_problems(self) -> Iterator[Problem]:
        for name in self.analyses:
            if name.casefold() in RESERVED_NAMES:
                message = "the results directory uses this name; choose another"
                yield Problem(ErrorCode.INVALID_STUDY, message, f"analyses.{name}")
        names = [name.casefold() for name in self.list_names()]
        for name in sorted({name for name in names if names.count(name) > 1}):
            message = f"{name!r} names more than one data set or analysis; give each its own name"
            yield Problem(ErrorCode.INVALID_STUDY, message)

    def find_link_problems(self) -> list[Problem]:
        """List the missing and unsuitable references. Keys are paths from the study's root."""
        problems = []
        for name, analysis in self.analyses.items():
            valid_names = [other for other in [*self.data, *self.analyses] if other != name]
            for key, (source, kinds) in analysis.get_sources().items():
                code = ErrorCode.INVALID_STUDY
                if source not in self.data and source not in self.analyses:
                    code, hint = ErrorCode.UNKNOWN_NAME, suggest_closest_name(source, valid_names)
                    hint += f" For a column, write {{column: {source}}}." * (key == "labels")
                    message = f"nothing is named {source!r}. {hint}"
                elif source in self.analyses and not self.analyses[source].writes_events:
                    method = self.analyses[source].method
                    message = f"{source!r} labels no behaviour: {method} writes no events to read"
                elif (kind := self.get_kind(source)) not in kinds:
                    expected = " or ".join(kinds)
                    message = f"{source!r} holds {kind}, and {analysis.method} needs {expected}"
                else:
                    continue
                problems.append(Problem(code, message, f"analyses.{name}.{key}"))
            problems += self._find_attribute_problems(name)
        return problems

    def _find_attribute_problems(self, name: str) -> Iterator[Problem]:
        source = self.analyses[name].get_attribute_source()
        writers = [other for other, config in self.analyses.items() if config.writes_attributes]
        if source is not None and source not in writers:
            message = (
                f"{source!r} is no analysis with results for each animal, such as a social one. "
            )
            message += suggest_closest_name(source, writers)
            yield Problem(ErrorCode.UNKNOWN_NAME, message, f"analyses.{name}.attributes")

    def sort_analyses(self) -> list[str]:
        """List the analyses in topological order, each after those that it reads."""
        graph = {
            name: [source for source, _ in config.get_sources().values() if source in self.analyses]
            for name, config in self.analyses.items()
        }
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            message = f"these read each other in a cycle: {' → '.join(error.args[1])}"
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="analyses") from None

    def get_kind(self, name: str) -> str:
        """Return the kind of table that the data set or labelling analysis `name` provides."""
        return self.data[name].kind if name in self.data else "events"

    def get_origin(self, name: str) -> str:
        """Return the data set that `name` reads, directly or through other analyses."""
        while name in self.analyses:
            name = self.analyses[name].data
        return name
