"""The complete study model: the generic one, with the registered analyses and the papers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Union

from pydantic import Field

from ethomine.analyses.registry import ANALYSES
from ethomine.config.analysis import AnalysisConfig
from ethomine.config.loader import load_study_file
from ethomine.config.study import BaseStudy, BlockName
from ethomine.core.errors import Problem
from ethomine.papers.config import Papers

if TYPE_CHECKING:
    RegisteredAnalysis = AnalysisConfig
else:
    RegisteredAnalysis = Annotated[Union[*ANALYSES.values()], Field(discriminator="method")]


class Study(BaseStudy):
    """The study file."""

    analyses: dict[BlockName, RegisteredAnalysis] = {}
    """The analyses, by name. With none, the data is cleaned and reported."""
    papers: Papers = Papers()
    """The papers whose tables are rebuilt from these analyses, as `ethomine reproduce` does."""

    def list_names(self) -> list[str]:
        """List the names of the data sets, analyses and papers."""
        return [*super().list_names(), *self.papers.selected]

    def find_link_problems(self) -> list[Problem]:
        """Describe each reference to a data set or analysis that is missing or unsuitable."""
        return super().find_link_problems() or list(self.papers.find_link_problems(self.analyses))


def load_study(path: str | Path) -> Study:
    """Read and validate the study file at `path`."""
    return load_study_file(Path(path), Study, ANALYSES)
