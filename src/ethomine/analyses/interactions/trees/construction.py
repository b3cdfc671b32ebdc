"""Build interaction trees from events: by named parents, by named responses, or by timing."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.kernels import Longs
from ethomine.analyses.interactions.mining.whole_trees import format_trees
from ethomine.analyses.interactions.schemas import NODES, LinkingRule, NodesMetadata
from ethomine.analyses.interactions.trees.linking import (
    derive_timing_rule,
    estimate_session_resolution,
)
from ethomine.analyses.interactions.trees.recordings import (
    check_shared_recording,
    check_single_rater,
)
from ethomine.analyses.interactions.trees.turns import (
    ParentCycleError,
    Turns,
    factorize_columns,
    to_microseconds,
)
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.times import ELAPSED, INSTANT
from ethomine.storage.clean_table import find_column
from ethomine.storage.tables import read_table

_TEXT_COLUMNS = ("session", "animal", "partner", "phase")


@dataclass(frozen=True)
class InteractionTrees:
    """Events linked into trees.

    Attributes
    ----------
    nodes
        A row for each event and each named response, in order of `turn`. `row` is its index in the
        table of events.
    orphan_count
        The number of turns whose named parent is not among the events.
    """

    nodes: pd.DataFrame
    linking: LinkingRule
    orphan_count: int = 0

    @classmethod
    def read(cls, path: Path) -> InteractionTrees:
        """Open a ``nodes.parquet``."""
        metadata = NODES.read_metadata(path)
        return cls(read_table(path), metadata.linking, metadata.orphan_count)

    def write(self, path: Path) -> None:
        """Write a ``nodes.parquet``."""
        metadata = NodesMetadata(linking=self.linking, orphan_count=self.orphan_count)
        NODES.write(path, self.nodes, metadata, time_type=self.time_type)

    @property
    def time_type(self) -> pa.DataType:
        """The Arrow type of the time columns."""
        return INSTANT if pd.api.types.is_datetime64_any_dtype(self.nodes["time"]) else ELAPSED

    @cached_property
    def lacks_partners(self) -> bool:
        """Whether responses are named, but the responding animals are not."""
        partners = self.nodes.loc[~self.nodes["named"], "partner"]
        return self.linking.method == "response" and not partners.count()

    @cached_property
    def turns(self) -> Turns:
        """The nodes grouped into turns."""
        return Turns.from_nodes(self.nodes, self.linking.gap, self.linking.gap_from)

    @cached_property
    def first_nodes(self) -> pd.DataFrame:
        """The first node of each turn."""
        return self.nodes.iloc[self.turns.first].reset_index(drop=True)

    def tabulate_trees(self) -> pd.DataFrame:
        """Return a row for each tree: its first node, `size`, and `pattern` in order of time."""
        forest = self.turns.forest
        roots = self.first_nodes.loc[self.turns.parent < 0, ["tree", "session", "time", "animal"]]
        return roots.reset_index(drop=True).assign(
            size=np.diff(forest.tree_offsets), pattern=format_trees(forest, ordered=True)
        )


def build_trees(
    events: pd.DataFrame,
    settings: Interactions,
    animals: pd.DataFrame | None = None,
    unobserved: Collection[str] = (),
) -> InteractionTrees:
    """Link each event to the one that it answers.

    Parameters
    ----------
    events
        A clean table of events. Only `time` and `behaviour` are needed.
    animals
        Rows of `session`, `animal` and attributes, for the role of a partner that never acts.
    unobserved
        Responses that mean that the partner was out of sight.

    Examples
    --------
    >>> events = pd.DataFrame({"time": [0.0, 1, 2, 9], "animal": ["Ann", "Rex", "Ann", "Rex"]})
    >>> events["behaviour"] = ["sit", "sits", "reward", "barks"]
    >>> settings = Interactions(method="interactions", data="dogs", gap="3 s")
    >>> build_trees(events, settings).tabulate_trees()["pattern"].tolist()
    ['sit(sits(reward))', 'barks']
    """
    if events.empty:
        raise EthomineError("There are no events to build trees from.", ErrorCode.INSUFFICIENT_DATA)
    rows = _select_node_columns(events)
    linking = _derive_linking_rule(rows, events, settings)
    check_single_rater(rows, events)
    if linking.method == "timing" and not (linking.own_acts or settings.link_by):
        check_shared_recording(rows, events)
    nodes = _assign_turns(rows, events, linking)
    if linking.method != "timing" and "response" in events and events["response"].count():
        nodes = _add_named_responses(nodes, events["response"], unobserved)
    nodes["role"] = _resolve_roles(nodes, events, animals, settings.role)
    nodes["label"] = (nodes["role"] + ": ").fillna("") + nodes["behaviour"]

    unlinked = InteractionTrees(nodes, linking)
    parent, orphan_count = unlinked.turns.parent, 0
    if linking.method == "timing":
        parent = unlinked.turns.link_by_timing(own_acts=linking.own_acts)
    elif linking.method == "parent":
        parent, orphan_count = _resolve_named_parents(unlinked, events)
    try:
        tree = replace(unlinked.turns, parent=parent).tree
    except ParentCycleError as error:
        row, session = unlinked.first_nodes.loc[[error.turn], ["row", "session"]].iloc[0]
        raise EthomineError(
            f"The event with id {events['id'].iloc[row]!r}{_format_session(session)} answers "
            "itself, through the `parent` column. Correct its parent.",
            ErrorCode.INVALID_INPUT,
        ) from None
    turn = nodes["turn"].to_numpy()
    nodes = nodes.assign(parent_turn=parent[turn], tree=tree[turn])
    return InteractionTrees(nodes, linking, orphan_count)


def _select_node_columns(events: pd.DataFrame) -> pd.DataFrame:
    """Select the columns that every node has, with defaults for those that `events` lacks."""
    rows = events.reindex(columns=_TEXT_COLUMNS).astype("str").reset_index(drop=True)
    rows = rows.fillna({"session": "", "animal": ""})
    rows["partner"] = rows["partner"].where(rows["partner"] != "")
    rows["time"], rows["behaviour"] = events["time"].array, events["behaviour"].astype("str").array
    rows["end"] = events.get("end", events["time"]).fillna(events["time"]).array
    return rows.assign(row=rows.index)


def _derive_linking_rule(
    rows: pd.DataFrame, events: pd.DataFrame, settings: Interactions
) -> LinkingRule:
    present = [name for name in ("parent", "response") if name in events and events[name].count()]
    method = settings.link_by or [*present, "timing"][0]
    if method == "timing":
        gap = settings.gap.value if settings.gap else None
        return derive_timing_rule(rows, gap, settings.gap_from, own_acts=settings.own_acts)
    if method not in present:
        raise EthomineError(
            f"`link_by` is {method}, but no event has one. Name its column, as in "
            f"`columns: {{{method}: NAME}}`, or link by timing.",
            ErrorCode.INVALID_STUDY,
            key="link_by",
        )
    return LinkingRule(method=method, clock_resolution=estimate_session_resolution(rows))


def _assign_turns(rows: pd.DataFrame, events: pd.DataFrame, linking: LinkingRule) -> pd.DataFrame:
    """Sort events by segment (column `stretch`) and time, and number their turns.

    With named links, a turn is one row of the raw file. With timing, it is all the events that one
    actor starts at one time toward one partner.
    """
    time, session = to_microseconds(rows["time"]), factorize_columns(rows["session"])
    period = factorize_columns(rows["phase"], events.get("period", session))
    by_time = np.lexsort((period, time, session))
    segment = np.empty(len(rows), np.int64)
    is_start = np.diff(factorize_columns(session, period)[by_time], prepend=-1) != 0
    segment[by_time] = is_start.cumsum() - 1
    encounter = session if linking.method == "timing" else events.get("encounter", rows["row"])
    turn = factorize_columns(segment, time, rows["animal"], rows["partner"], encounter)
    nodes = rows.assign(
        stretch=segment, turn=turn, parent_turn=-1, named=False, response_unseen=False
    )
    return nodes.iloc[np.lexsort((to_microseconds(rows["end"]), turn))].reset_index(drop=True)


def _add_named_responses(
    nodes: pd.DataFrame, responses: pd.Series, unobserved: Collection[str]
) -> pd.DataFrame:
    """Insert after each turn a turn of its partner, with the behaviours in its `response`."""
    if nodes["partner"].notna().any():  # Never impute a missing partner from the session.
        nodes = nodes.assign(partner=nodes["partner"].fillna(""))
    replies = nodes.assign(behaviour=responses.array[nodes["row"]]).explode("behaviour")
    replies = replies.dropna(subset="behaviour").astype({"behaviour": "str"})
    replies = replies.drop_duplicates(["turn", "behaviour"])
    unobserved = [code.casefold() for code in unobserved]
    is_unobserved = replies["behaviour"].str.casefold().isin(unobserved)
    nodes = nodes.assign(response_unseen=nodes["turn"].isin(replies.loc[is_unobserved, "turn"]))
    replies = replies[~is_unobserved].assign(
        animal=replies["partner"].fillna(""), partner=replies["animal"], named=True
    )
    combined = pd.concat([nodes.drop_duplicates(["turn", "behaviour"]), replies], ignore_index=True)
    combined = combined.sort_values(["turn", "named"], kind="stable", ignore_index=True)
    turn = factorize_columns(combined["turn"], combined["named"])
    return combined.assign(turn=turn, parent_turn=np.where(combined["named"], turn - 1, -1))


def _resolve_roles(
    nodes: pd.DataFrame, events: pd.DataFrame, animals: pd.DataFrame | None, role: str | None
) -> pd.Series:
    if role is None:
        return pd.Series(None, nodes.index, "str")
    column = find_column(role, events.columns, "role")
    actor_roles = pd.Series(events[column].array[nodes["row"]]).astype("str")
    partner_values = look_up_attribute(nodes[["session", "animal"]], column, events, animals)
    partner_roles = nodes["animal"] if column == "animal" else partner_values
    roles = actor_roles.where(~nodes["named"], partner_roles)
    return roles.where(roles != "")


def look_up_attribute(
    subjects: pd.DataFrame, column: str, events: pd.DataFrame, animals: pd.DataFrame | None
) -> pd.Series:
    """Return `column` as text for each `session` and `animal` of `subjects`.

    The value is the animal's unique value in that session, or else in all sessions.
    """
    columns = list(dict.fromkeys(["session", "animal", column]))
    tables = [events] if animals is None else [events, animals]
    records = pd.concat(table.reindex(columns=columns).astype("str") for table in tables)
    records = records.fillna({"session": "", "animal": ""}).dropna().drop_duplicates()
    attribute = pd.Series(None, subjects.index, "str")
    for keys in (["session", "animal"], ["animal"]):
        values = records[keys].assign(value=records[column]).drop_duplicates()
        unambiguous = values.drop_duplicates(keys, keep=False).set_index(keys)
        attribute = attribute.fillna(subjects.join(unambiguous, on=keys)["value"])
    return attribute


def _resolve_named_parents(trees: InteractionTrees, events: pd.DataFrame) -> tuple[Longs, int]:
    """Return the turn that each `parent` names in its session, and the number of orphans."""
    if "id" not in events:
        raise EthomineError(
            "The events name a `parent`, but have no `id` for it to refer to. Name its column, "
            "as in `columns: {id: NAME}`.",
            ErrorCode.INVALID_STUDY,
            key="columns",
        )
    first_nodes = trees.first_nodes
    ids, parent_ids = (
        pd.Series(events[name].array[first_nodes["row"]]).astype("str").where(~first_nodes["named"])
        for name in ("id", "parent")
    )
    id_keys = pd.MultiIndex.from_arrays([first_nodes["session"], ids])
    turns = pd.Series(first_nodes.index, id_keys)[ids.notna().array]
    parent_keys = pd.MultiIndex.from_arrays([first_nodes["session"], parent_ids])
    is_duplicate = turns.index.duplicated(keep=False)
    if len(ambiguous := turns.index[is_duplicate].intersection(parent_keys)):
        session, name = ambiguous[0]
        raise EthomineError(
            f"Several events{_format_session(session)} have the id {name!r}, which is named as a "
            "`parent`. Give each its own id, or name the `session` column that makes ids unique.",
            ErrorCode.INVALID_INPUT,
        )
    parent = turns[~is_duplicate].reindex(parent_keys, fill_value=-1).to_numpy()
    orphan_ids = parent_ids[parent_ids.notna() & (parent < 0)]
    if len(orphan_ids) > parent_ids.count() / 2:
        raise EthomineError(
            f"Most values of `parent` ({format_name_list(orphan_ids.unique(), 4)}) are not the "
            "`id` of an event in the same session. Check both columns, or set `link_by: timing`.",
            ErrorCode.INVALID_INPUT,
            key="link_by",
            candidates=["timing"],
        )
    return np.where(first_nodes["named"], trees.turns.parent, parent), len(orphan_ids)


def _format_session(session: str) -> str:
    return f" in session {session!r}" if session else ""
