"""Features of each act's history: the answers that were known in its session before it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.interactions.kernels import Longs
from ethomine.analyses.interactions.responses.acts import NO_RESPONSE, Acts
from ethomine.analyses.interactions.trees.turns import factorize_columns

_MAX_ACT_COLUMNS = 40
_MAX_ANSWER_COLUMNS = 8
_RECENT_COUNT = 10


def encode_turn_kinds(acts: Acts, turn: Longs) -> Longs:
    """Return a code from 0 for the behaviour set of each `turn`. Turn -1 has its own code."""
    return factorize_columns(np.where(turn < 0, -1, acts.trees.turns.kind[turn]))


@dataclass(frozen=True)
class PriorActs:
    """For each act, the acts of its group whose answers were known: ``order[first:stop]``."""

    order: Longs
    first: Longs
    stop: Longs

    def sum_values(self, values: NDArray, max_count: int | None = None) -> NDArray[np.float32]:
        """Sum the rows of `values` over each act's prior acts, or over the last `max_count`."""
        totals = np.zeros((len(values) + 1, values.shape[1]), np.int32)
        np.cumsum(values[self.order], axis=0, out=totals[1:])
        start = self.first if max_count is None else np.maximum(self.first, self.stop - max_count)
        return (totals[self.stop] - totals[start]).astype(np.float32)


@dataclass(frozen=True)
class ActHistory:
    """The history of each observed act. An answer is known at its start or at the deadline."""

    acts: Acts

    @cached_property
    def act(self) -> Longs:
        """The kind of each act."""
        return encode_turn_kinds(self.acts, self.acts.observed_turns)

    @cached_property
    def similar_acts(self) -> list[PriorActs]:
        """Prior acts of the same kind: in the session, in the segment, and to the recipient."""
        turn = self.acts.observed_turns
        groupings = self.acts.trees.turns.segment[turn], self.acts.recipient[turn]
        nested = (self._find_prior_acts(self.act, group) for group in groupings)
        return [self._find_prior_acts(self.act), *nested]

    def compute_features(self) -> NDArray[np.float32]:
        """Encode each act, its parent, and the shares of prior answers, recent and overall.

        Prior answers are grouped by session, by recipient, by actor, and by both animals. A
        share with no prior answers is -1.
        """
        acts, turn = self.acts, self.acts.observed_turns
        actor, recipient = acts.trees.turns.actor[turn], acts.recipient[turn]
        answers = _encode_indicators(acts, acts.first_answer[turn], _MAX_ANSWER_COLUMNS)
        columns: list[NDArray] = [
            _encode_indicators(acts, turn, _MAX_ACT_COLUMNS),
            _encode_indicators(acts, acts.trees.turns.parent[turn], _MAX_ANSWER_COLUMNS),
        ]
        for group in ([], [recipient], [actor], [actor, recipient]):
            prior = self._find_prior_acts(*group)
            count = (prior.stop - prior.first).astype(np.float32)[:, None]
            denominator = np.where(count > 0, count, np.float32("nan"))
            columns += [count, prior.sum_values(answers) / denominator]
            recent = prior.sum_values(answers, _RECENT_COUNT)
            columns.append(recent / np.minimum(denominator, _RECENT_COUNT))
        # With two animals, several groupings coincide. XGBoost is slower with missing values.
        distinct = {column.tobytes(): column for column in columns}.values()
        return np.nan_to_num(np.hstack(list(distinct), dtype=np.float32), copy=False, nan=-1)

    @cached_property
    def _time_ranks(self) -> Longs:
        """The rank of each act's time, and then of the time at which its answer was known."""
        turns, turn = self.acts.trees.turns, self.acts.observed_turns
        answer, time = self.acts.first_answer[turn], turns.time[turn]
        # An answer that names its parent may come at any time, so its absence is never known.
        is_unbounded = self.acts.trees.linking.method == "parent"
        deadline = np.iinfo(np.int64).max if is_unbounded else turns.deadline[turn]
        known_time = np.where(answer < 0, deadline, np.maximum(turns.time[answer], time))
        return factorize_columns(np.append(time, known_time))

    @cached_property
    def _sessions(self) -> Longs:
        return factorize_columns(self.acts.trees.first_nodes["session"])[self.acts.observed_turns]

    def _find_prior_acts(self, *columns: Longs) -> PriorActs:
        group = factorize_columns(self._sessions, *columns) * len(self._time_ranks)
        act_keys, answer_keys = (group + ranks for ranks in np.split(self._time_ranks, 2))
        order = np.argsort(answer_keys, kind="stable")
        return PriorActs(order, *np.searchsorted(answer_keys[order], [group, act_keys]))


def _encode_indicators(acts: Acts, turn: Longs, max_columns: int) -> NDArray[np.int8]:
    """Multi-hot encode each `turn` by the `max_columns` most frequent behaviours."""
    index, label = acts.expand_labels(turn)
    counts = np.bincount(label, minlength=acts.response_names.index(NO_RESPONSE) + 1)
    column = np.argsort(np.argsort(-counts, kind="stable"))[label]
    indicators = np.zeros((len(turn), min(max_columns, int(np.count_nonzero(counts)))), np.int8)
    indicators[index[column < max_columns], column[column < max_columns]] = 1
    return indicators
