"""Events grouped into turns, and the trees of linked turns.

A *turn* is all that one actor does at one moment, toward one partner: one behaviour, or the several
of a cell such as "Bite, Chase". Turns are what is linked, shuffled and counted as an act.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.interactions.kernels import Ints, Keys, Longs, generate_hash_codes, kernel
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.ranges import expand_ranges
from ethomine.core.times import to_seconds

MICROSECONDS = 1_000_000


def to_microseconds(times: pd.Series) -> Longs:
    """Return `times` as integer microseconds, so that comparisons with the gap are exact."""
    return np.rint(to_seconds(times) * MICROSECONDS).astype(np.int64)


def factorize_columns(*columns: pd.Series | NDArray) -> Longs:
    """Return a code for each row of `columns`, from 0 in sorted order. Missing is a value."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        column_codes, distinct = pd.factorize(column, sort=True, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + column_codes, sort=True)[0]
    return codes


@dataclass(frozen=True)
class Turns:
    """Turns as arrays, sorted by segment and time.

    Attributes
    ----------
    names, animals
        The labels of nodes and the animals' ids, sorted.
    label
        For each event, its index in `names`.
    first, size
        Each turn's first event and number of events.
    segment
        The index of its contiguous recording. No link crosses segments.
    actor, partner
        Indices in `animals`; -1 for no known partner.
    time, deadline
        Its start, and the last moment at which an answer can start, in microseconds.
    parent
        The turn that it answers, or -1.
    is_named
        Whether it comes from the `response` cell of its parent's row, and so has no time of its
        own.
    """

    names: Sequence[str]
    animals: Sequence[str]
    label: Ints
    first: Longs
    size: Longs
    segment: Longs
    actor: Longs
    partner: Longs
    time: Longs
    deadline: Longs
    parent: Longs
    is_named: NDArray[np.bool_]

    @classmethod
    def from_nodes(cls, nodes: pd.DataFrame, gap: float, gap_from: str) -> Turns:
        """Extract the turns of the `nodes` table. `gap` is in seconds."""
        first = np.flatnonzero(np.diff(nodes["turn"], prepend=-1))
        size = np.diff(first, append=len(nodes))
        label, names = pd.factorize(nodes["label"], sort=True)
        first_nodes, last_nodes = nodes.iloc[first], nodes.iloc[first + size - 1]
        animal_ids = pd.concat([first_nodes["animal"], first_nodes["partner"]])
        animal_codes, animals = pd.factorize(animal_ids, sort=True)
        time = to_microseconds(first_nodes["time"])
        gap_start = to_microseconds(last_nodes["end"]) if gap_from == "end" else time
        return cls(
            list(names),
            list(animals),
            label.astype(np.int32),
            first,
            size,
            first_nodes["stretch"].to_numpy(np.int64, copy=True),
            animal_codes[: len(first)],
            animal_codes[len(first) :],
            time,
            gap_start + round(gap * MICROSECONDS),
            first_nodes["parent_turn"].to_numpy(np.int64, copy=True),
            first_nodes["named"].to_numpy(bool, copy=True),
        )

    @cached_property
    def kind(self) -> Longs:
        """A code for each turn's set of behaviours, so that "Flee, Freeze" is one kind."""
        labels, turn = len(self.names), np.repeat(np.arange(len(self.size)), self.size)
        turn, label = np.divmod(np.unique(turn * labels + self.label), labels)
        starts = np.flatnonzero(np.diff(turn, prepend=-1))
        return factorize_columns(np.add.reduceat(generate_hash_codes(labels)[label], starts))

    @cached_property
    def hashes(self) -> Keys:
        """A hash of each turn's sequence of behaviours, and of whether it is a named response."""
        rank = np.arange(len(self.label)) - np.repeat(self.first, self.size)
        item = (self.label * (rank.max() + 1) + rank) * 2 + np.repeat(self.is_named, self.size)
        codes, distinct = pd.factorize(item)
        return np.add.reduceat(generate_hash_codes(len(distinct))[codes], self.first)

    @cached_property
    def has_earlier_parents(self) -> bool:
        """Whether every turn comes after its parent, which a `parent` column does not ensure."""
        return bool((self.parent < np.arange(len(self.parent))).all())

    @cached_property
    def tree(self) -> Longs:
        """Each turn's tree. Trees are numbered in the order of their first turns."""
        is_root = self.parent < 0
        ancestor = np.where(is_root, np.arange(len(is_root)), self.parent)
        for _ in range(len(ancestor).bit_length() + 1):
            if is_root[ancestor].all():
                return (is_root.cumsum() - 1)[ancestor]
            ancestor = ancestor[ancestor]
        raise ParentCycleError(int(ancestor[~is_root[ancestor]][0]))

    @cached_property
    def forest(self) -> Forest:
        """The trees, whose `source` is each node's event.

        An answer is a child of the last event of the turn that it answers. A named response is a
        child of every event, since the observer recorded it as the response to all of them.
        """
        last = self.first + self.size - 1
        turn = np.repeat(np.arange(len(self.size)), self.size)
        parent = np.where(self.parent < 0, -1, last[self.parent])[turn]
        copy_counts = np.where(self.is_named, self.size[self.parent] - 1, 0)[turn]
        copy_parents, originals = expand_ranges(parent - copy_counts, parent)
        events, parent = np.append(np.arange(len(turn)), originals), np.append(parent, copy_parents)
        forest = Forest.from_arrays(self.names, self.label[events], parent, self.tree[turn[events]])
        forest.source[:] = events[forest.source]
        return forest

    def link_by_timing(self, *, own_acts: bool) -> Longs:
        """Return each turn's parent: the latest strictly earlier turn that it can answer, or -1.

        The parent is in the same segment, its `deadline` has not passed, and another actor
        addressed it to this actor or to nobody. With `own_acts`, it is the same actor's turn.
        """
        arrays = self.segment, self.actor, self.partner, self.time, self.deadline
        parent, previous = np.full(len(self.time), -1, np.int64), np.arange(-1, len(self.time))
        by_animal = np.full((2, len(self.animals)), -1, np.int64)
        _link_turns(*arrays, own_acts, parent, previous, *by_animal)
        return parent


class ParentCycleError(EthomineError):
    """A turn is its own ancestor."""

    def __init__(self, turn: int) -> None:
        super().__init__("The `parent` column has a cycle.", ErrorCode.INVALID_INPUT)
        self.turn = turn


@kernel
def _link_turns(
    segment: Longs,
    actor: Longs,
    partner: Longs,
    time: Longs,
    deadline: Longs,
    own_acts: bool,
    parent: Longs,
    previous: Longs,
    last_search: Longs,
    last_parent: Longs,
) -> None:
    """Search backwards from each turn for its parent. No actor rejects a candidate twice.

    Expired turns are unlinked from the list `previous`. An actor skips the turns between its
    `last_parent` and its `last_search`, which it has already rejected.
    """
    segment_start = tie_start = 0
    for turn in range(len(time)):
        if segment[turn] != segment[segment_start]:
            segment_start = tie_start = turn
        if time[turn] != time[tie_start]:
            tie_start = turn
        animal, successor, candidate = actor[turn], tie_start, previous[tie_start]
        while candidate >= segment_start:
            if last_parent[animal] < candidate < last_search[animal]:
                successor, candidate = len(time), last_parent[animal]
            elif deadline[candidate] < time[turn]:
                candidate = previous[successor] = previous[candidate]
            elif (actor[candidate] == animal) == own_acts and (
                own_acts or partner[candidate] in (-1, animal)
            ):
                parent[turn] = candidate
                break
            else:
                successor, candidate = candidate, previous[candidate]
        last_search[animal], last_parent[animal] = tie_start, parent[turn]
