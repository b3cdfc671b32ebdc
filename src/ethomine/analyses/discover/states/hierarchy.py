"""Fit a model for each number of states, and choose the level that the evidence supports."""

from dataclasses import dataclass
from itertools import takewhile

from ethomine.analyses.discover.states import evidence
from ethomine.analyses.discover.states.embedding import WindowRuns
from ethomine.analyses.discover.states.partitions import iter_partitions, refine_states
from ethomine.core.ranges import Indices
from ethomine.stats.hidden_markov import GaussianHmm

MIN_LEVEL_COUNT, MAX_DEFAULT_STATES, FINER_LEVEL_COUNT = 6, 12, 2
MIN_SEPARATION = 0.15
PERSISTENCE_RETAINED = 0.7  # A finer level must keep this fraction of the best coarser one's.


@dataclass(frozen=True)
class FittedLevel:
    """A model, its decoding of the sample, and the evidence for its least distinct pair."""

    model: GaussianHmm
    labels: Indices
    separation: float
    persistence: float


def choose_level(
    levels: list[FittedLevel], persistence: float, is_predictive: bool
) -> tuple[int, str]:
    """Return the default number of states, and a clause that says why.

    `levels` have 1, 2, 3... states. `is_predictive` says whether two passed the held-out test.
    """
    numbered = list(enumerate(levels, 1))[1:]
    # Windows that span two behaviours can form a separate cluster, but it does not persist.
    if separate := [
        count
        for count, level in numbered
        if level.separation >= MIN_SEPARATION and (count == 2 or level.persistence >= persistence)
    ]:
        return separate[-1], "it is the finest at which a valley in density parts every two states"

    def is_persistent(item: tuple[int, FittedLevel]) -> bool:
        best = max(level.persistence for level in levels[1 : item[0]])
        return item[1].persistence >= max(persistence, PERSISTENCE_RETAINED * best)

    if persistent := list(takewhile(is_persistent, numbered)):
        return persistent[-1][0], "finer states last much less well within animals"
    if numbered and is_predictive:
        return (
            2,
            "two states predict held-out data better than one, though they grade into each other",
        )
    return 1, "two states neither are separate, nor predict held-out data better than one"


def fit_levels(
    sample: WindowRuns, persistence: float, is_predictive: bool, count: int | None
) -> list[FittedLevel]:
    """Fit levels until there are some beyond both the default level and `count`."""
    levels = []
    for partition in iter_partitions(sample, max(MAX_DEFAULT_STATES, count or 0)):
        model = refine_states(sample, partition)
        labels = model.decode_states(sample.values, sample.starts)
        separation = evidence.measure_separation(sample.values, model)
        levels.append(
            FittedLevel(model, labels, separation, evidence.measure_persistence(sample, model))
        )
        default = choose_level(levels, persistence, is_predictive)[0]
        if len(levels) >= max(MIN_LEVEL_COUNT, default + FINER_LEVEL_COUNT, count or 0):
            break
    return levels
