"""The `papers` key: the analyses that reproduce each experiment of the four papers."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from pydantic import Field

from ethomine.config.analysis import AnalysisConfig
from ethomine.config.base import ConfigModel, OneOrMore
from ethomine.core.errors import ErrorCode, Problem, suggest_closest_name


class Paper(ConfigModel):
    """The analyses whose results fill one paper's tables."""

    method: ClassVar[str]
    experiments: ClassVar[tuple[str, ...]]
    needs_labels: ClassVar[bool] = False

    original: OneOrMore[str] = []
    """Those of the analyses that read the paper's own data. Their results are stamped so."""

    @property
    def analyses(self) -> list[str]:
        """The analyses of all its experiments."""
        return [name for key in self.experiments for name in getattr(self, key)]

    def get_file_patterns(self) -> dict[str, list[str]]:
        """Map each key that names files to its patterns."""
        return {}


class Sakuma(Paper):
    """Sakuma et al.: patterns that tell groups apart."""

    method = "contrast"
    experiments = ("worms", "birds")

    worms: OneOrMore[str] = []
    """Tables 3 to 5: contrasts of mutant strains with a `reference`."""
    birds: OneOrMore[str] = []
    """Table 6: contrasts of `male` with `female`, by `speed`, `coast` and perhaps `sst`."""


class Muscioni(Paper):
    """Muscioni et al.: behaviour classified with the social network."""

    method = "classify"
    experiments = ("baboons",)
    needs_labels = True

    baboons: OneOrMore[str] = Field(min_length=1)
    """Figure 1 and Table 1: classifications, whose `models` are the baselines."""
    deep_folds: int = Field(3, ge=2, le=100)
    """The folds on which `deepconvlstm` is scored, since one fit takes minutes. On the paper's
    own data it is scored on all."""


class Cabanes(Paper):
    """Cabanes and Bennani: activities discovered by DS2L-SOM."""

    method = "discover"
    experiments = ("shop", "ants")
    needs_labels = True
    problems: ClassVar = "catalogue:fcps/*"

    shop: OneOrMore[str] = []
    """Figure 7: discoveries of a shop's sectors, whose `labels` name an `entrance`."""
    ants: OneOrMore[str] = []
    """Table 2 and Figures 11 and 12: discoveries whose `labels` name `transport`."""

    def get_file_patterns(self) -> dict[str, list[str]]:
        """Map `problems` to the pattern of the clustering problems' files."""
        return {"problems": [self.problems]}


class Hemant(Paper):
    """Hemant et al.: patterns in trees of interactions."""

    method = "interactions"
    experiments = ("dogs",)

    dogs: OneOrMore[str] = Field(min_length=1)
    """The patterns and running times: analyses whose trees are mined again at each threshold."""


class Papers(ConfigModel):
    """The papers to rebuild. Their sections then make up the report."""

    sakuma: Sakuma | None = None
    """Sakuma et al., on contrast."""
    muscioni: Muscioni | None = None
    """Muscioni et al., on classify."""
    cabanes: Cabanes | None = None
    """Cabanes and Bennani, on discover."""
    hemant: Hemant | None = None
    """Hemant et al., on interactions."""

    @property
    def selected(self) -> dict[str, Paper]:
        """The papers that the study names."""
        return {name: paper for name, paper in self if paper is not None}

    def find_link_problems(self, analyses: Mapping[str, AnalysisConfig]) -> Iterator[Problem]:
        """Yield a problem for each missing or unsuitable reference to one of `analyses`."""
        for paper_name, paper in self.selected.items():
            key = f"papers.{paper_name}"
            valid_names = [name for name in analyses if analyses[name].method == paper.method]
            for name in paper.analyses:
                if name not in valid_names:
                    hint = suggest_closest_name(name, valid_names)
                    message = f"no {paper.method} analysis is named {name!r}. {hint}"
                    yield Problem(ErrorCode.UNKNOWN_NAME, message, key)
                elif paper.needs_labels and getattr(analyses[name], "labels", None) is None:
                    message = f"{name!r} needs `labels`, to be scored against"
                    yield Problem(ErrorCode.INVALID_STUDY, message, key)
            datasets = [analyses[name].data for name in paper.analyses if name in valid_names]
            for name in sorted({name for name in datasets if datasets.count(name) > 1}):
                message = f"more than one analysis of {name!r}; results are keyed by data set"
                yield Problem(ErrorCode.INVALID_STUDY, message, key)
            for name in paper.original:
                if name not in paper.analyses:
                    message = f"{name!r} is in none of this paper's experiments"
                    yield Problem(ErrorCode.UNKNOWN_NAME, message, f"{key}.original")
