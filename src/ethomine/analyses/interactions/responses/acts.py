"""Pair each act with its answer, and determine whether an answer was observable."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.interactions.kernels import Longs
from ethomine.analyses.interactions.responses.visibility import Visibility
from ethomine.analyses.interactions.trees.construction import InteractionTrees
from ethomine.analyses.interactions.trees.turns import factorize_columns
from ethomine.core.ranges import expand_ranges
from ethomine.storage.clean_metadata import CleanMetadata

NO_RESPONSE = "none"
_MAX_CACHED_OPPORTUNITIES = 10_000_000


@dataclass(frozen=True)
class Acts:
    """The turns that could be answered: all but named responses."""

    trees: InteractionTrees
    metadata: CleanMetadata = field(default_factory=lambda: CleanMetadata(kind="events"))

    @cached_property
    def visibility(self) -> Visibility:
        """The observed time, according to the events' `metadata`."""
        return Visibility(self.trees.nodes, self.metadata)

    @cached_property
    def first_answer(self) -> Longs:
        """For each turn, the first turn that answers it, or -1."""
        parent = self.trees.turns.parent
        answered, first = np.unique(parent, return_index=True)
        answer = np.full(len(parent), -1, np.int64)
        answer[answered[answered >= 0]] = first[answered >= 0]
        return answer

    @cached_property
    def recipient(self) -> Longs:
        """The animal that each turn addressed: its partner, the only other one present, or -1."""
        turns, recipient = self.trees.turns, self.trees.turns.partner.copy()
        if self._credits_actor:
            return turns.actor
        for rows, animals in self._iter_sessions():
            if len(animals) == 2:
                other = animals.sum() - turns.actor[rows]
                recipient[rows] = np.where(recipient[rows] < 0, other, recipient[rows])
        return recipient

    @property
    def _credits_actor(self) -> bool:
        """Whether answers are attributed to the act's own animal."""
        return self.trees.linking.own_acts or self.trees.lacks_partners

    @cached_property
    def _cached_opportunities(self) -> list[tuple[int, Longs, Longs]] | None:
        """The opportunities, unless a large group makes them too many to keep."""
        size = sum(len(rows) * len(animals) for rows, animals in self._iter_sessions())
        return list(self._iter_opportunities()) if size <= _MAX_CACHED_OPPORTUNITIES else None

    def _iter_opportunities(self) -> Iterator[tuple[int, Longs, Longs]]:
        """Yield each animal of each session, the acts that it could answer, and its answers or -1.

        An act is omitted if the animal was not visible until the deadline, unless it did answer.
        """
        turns, sessions = self.trees.turns, self.trees.first_nodes["session"].to_numpy()
        answer = np.full(len(turns.parent), -1, np.int64)
        is_unobserved = self.trees.first_nodes["response_unseen"].to_numpy()
        responder = np.where(turns.is_named & self._credits_actor, turns.partner, turns.actor)
        for rows, animals in self._iter_sessions():
            acts, replies = rows[~turns.is_named[rows]], rows[turns.parent[rows] >= 0]
            actor = turns.actor[acts]
            partner = turns.partner[acts]
            reply_animal = responder[replies]
            for animal in animals:
                animal_replies = replies[reply_animal == animal]
                answered, first = np.unique(turns.parent[animal_replies], return_index=True)
                answer[answered] = animal_replies[first]
                is_addressed = (partner == animal) | ((partner < 0) & (actor != animal))
                if self._credits_actor or len(animals) == 1:
                    is_addressed = actor == animal
                answerable = acts[is_addressed | (answer[acts] >= 0)]
                subject = sessions[rows[0]], turns.animals[animal]
                window = turns.time[answerable], turns.deadline[answerable]
                is_kept = self.visibility.is_visible(*subject, *window) & ~is_unobserved[answerable]
                answerable = answerable[is_kept | (answer[answerable] >= 0)]
                yield animal, answerable, answer[answerable]
                answer[answered] = -1

    def count_responses(self, occasion: Longs | None = None) -> tuple[pd.Series, pd.Series]:
        """Count each animal's opportunities to answer, and its responses, including `NO_RESPONSE`.

        The first is indexed by `animal`, `occasion` and `act`, and the second also by `response`.
        """
        turns, parts = self.trees.turns, []
        occasion = np.zeros_like(turns.kind) if occasion is None else occasion
        # In a large group most opportunities are unanswered, so equal ones are stored as a count.
        codes = factorize_columns(occasion, turns.kind)
        _, representative, kind = np.unique(codes, return_index=True, return_inverse=True)
        for animal, answerable, answer in self._cached_opportunities or self._iter_opportunities():
            code, unanswered = pd.factorize(kind[answerable[answer < 0]])
            counts = np.append(np.bincount(code), np.ones(len(answerable) - len(code), np.int64))
            act = np.append(representative[unanswered], answerable[answer >= 0])
            reply = np.append(np.full(len(unanswered), -1), answer[answer >= 0])
            parts.append((np.full(len(act), animal), act, reply, counts))
        responder, act, reply, counts = map(np.concatenate, zip(*parts, strict=True))

        def count_rows(rows: pd.DataFrame) -> pd.Series:
            index = rows.pop("act_index").to_numpy()
            table = rows.assign(
                animal=responder[index], occasion=occasion[act[index]], times=counts[index]
            )
            return table.groupby(["animal", "occasion", *rows.columns])["times"].sum()

        act_rows, pair_rows = self.expand_pairs(act, reply)
        return count_rows(act_rows), count_rows(pair_rows)

    @cached_property
    def observed_turns(self) -> Longs:
        """The acts that were answered, or that some animal was observed not to answer."""
        is_observed = np.zeros(len(self.trees.turns.parent), bool)
        for _, answerable, _ in self._cached_opportunities or self._iter_opportunities():
            is_observed[answerable] = True
        return np.flatnonzero(is_observed)

    @cached_property
    def response_names(self) -> list[str]:
        """The names of responses: the labels, then `NO_RESPONSE` unless it is one of them."""
        return list(dict.fromkeys([*self.trees.turns.names, NO_RESPONSE]))

    def expand_labels(self, turn: Longs) -> tuple[Longs, Longs]:
        """Return the index in `turn` and the label of each distinct behaviour of these turns.

        Turn -1 has the label `NO_RESPONSE`.
        """
        turns = self.trees.turns
        size = np.where(turn < 0, 1, turns.size[turn])
        events, position = expand_ranges(turns.first[turn], turns.first[turn] + size)
        label = turns.label[events].astype(np.int64)
        label[turn[position] < 0] = self.response_names.index(NO_RESPONSE)
        is_first = ~pd.Index(position * len(self.response_names) + label).duplicated()
        return position[is_first], label[is_first]

    def expand_pairs(self, act: Longs, answer: Longs) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return a row for each behaviour of each `act`, and one for each `act` and `response`.

        The column `act_index` indexes the arguments.
        """
        index, label = self.expand_labels(act)
        row, response = self.expand_labels(answer[index])
        act_rows = pd.DataFrame({"act_index": index, "act": label})
        return act_rows, act_rows.iloc[row].assign(response=response).reset_index(drop=True)

    def decode_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Replace the codes in the columns `act`, `response` and `animal` with names."""
        names = dict.fromkeys(["act", "response"], self.response_names)
        names["animal"] = list(self.trees.turns.animals)
        decoded = table.copy(deep=False)
        for column in names.keys() & set(table):
            decoded[column] = pd.array(names[column], "str")[table[column].to_numpy(np.int64)]
        return decoded

    def _iter_sessions(self) -> Iterator[tuple[NDArray[np.intp], Longs]]:
        """Yield each session's turns, and the animals that act or are addressed in it."""
        turns = self.trees.turns
        for rows in self.trees.first_nodes.groupby("session").indices.values():
            animals = np.union1d(turns.actor[rows], turns.partner[rows])
            yield rows, animals[animals >= 0]
