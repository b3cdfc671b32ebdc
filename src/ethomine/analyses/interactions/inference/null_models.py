"""Null models that remove interactions but preserve session rates and each actor's repertoire.

Shuffling preserves who acts when, and tests whether the behaviour matters. Alone, it would find
patterns between independent animals whose behaviours come in runs or differ in duration. Shifting
preserves each actor's sequence, and tests whether the timing matters. Alone, it would find every
pattern of an animal that answers immediately but at random.

Both move events only locally. Otherwise animals that share a schedule, or that both change over a
long session, would appear to answer each other.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.interactions.inference.records import TurnRecord
from ethomine.analyses.interactions.kernels import Longs, kernel
from ethomine.analyses.interactions.schemas import LinkingRule
from ethomine.analyses.interactions.trees.turns import MICROSECONDS, Turns, factorize_columns

SHUFFLE_BLOCK_SIZE = 137
"""The most turns permuted together. A round number could match a training schedule's period."""
SHIFT_WINDOW_FACTOR = 20
"""The width of a shift window, in multiples of the mean time from a turn to its deadline."""
_MAX_REVERSAL_LENGTH = 8
_MAX_RANKED_WINDOW = 200
"""Up to this many turns a window, counting smaller keys is quicker than sorting."""
_REVERSALS_PER_TURN = 8


NullModel = Callable[[np.random.Generator], TurnRecord]


def create_shuffle_model(turns: Turns, pools: Longs) -> NullModel:
    """Permute each actor's behaviours among its own turns, preserving the trees' shapes.

    Turns are exchanged within `pools`, such as sessions, and only with turns of the same size. Acts
    are not exchanged with named responses.
    """
    pool = factorize_columns(pools, turns.actor, turns.is_named, turns.size)
    members = np.argsort(pool, kind="stable")
    position = np.arange(len(members))
    rank = position - np.searchsorted(pool[members], pool[members])
    block_start = position - rank % SHUFFLE_BLOCK_SIZE

    def draw_record(rng: np.random.Generator) -> TurnRecord:
        source = np.empty_like(members)
        _shuffle_blocks(members, block_start, rng.random(len(members)), source)
        return TurnRecord(turns, source, turns)

    return draw_record


@kernel
def _shuffle_blocks(
    members: Longs, block_start: Longs, uniform: NDArray[np.float64], source: Longs
) -> None:
    """Apply a Fisher-Yates shuffle within each block of `members`, and write it to `source`."""
    for i in range(len(members)):
        j = block_start[i] + int(uniform[i] * (i - block_start[i] + 1))
        source[members[i]] = source[members[j]]
        source[members[j]] = members[i]


def create_reorder_model(turns: Turns) -> NullModel | None:
    """Permute each animal's sequence, preserving its repeat count. None unless repeats are rare.

    A state cannot follow itself. Plain shuffling would allow that, and so would report every change
    of state as a pattern.
    """
    record = factorize_columns(turns.segment, turns.actor)
    members = np.argsort(record, kind="stable")
    record, size = record[members], turns.size[members]
    # Kinds differ between records, so that no repeat spans two.
    kind = factorize_columns(record, turns.kind[members])
    expected_repeats = ((np.bincount(kind)[kind] - 1) / np.bincount(record)[record]).sum()
    if (np.diff(kind) == 0).sum() >= expected_repeats:
        return None
    block = (np.diff(factorize_columns(record, size), prepend=-1) != 0).cumsum()

    def draw_record(rng: np.random.Generator) -> TurnRecord:
        permuted, move_count = members.copy(), len(members) * (_MAX_REVERSAL_LENGTH - 1)
        moves = rng.integers(0, move_count, _REVERSALS_PER_TURN * len(kind))
        _reverse_runs(permuted, kind.copy(), block, moves)
        source = np.empty_like(members)
        source[members] = permuted
        return TurnRecord(turns, source, turns)

    return draw_record


@kernel
def _reverse_runs(permuted: Longs, kind: Longs, block: Longs, moves: Longs) -> None:
    """Reverse short runs of turns within a `block`, where that preserves the repeat count."""
    for move in moves:
        low = move // (_MAX_REVERSAL_LENGTH - 1)
        high = low + 1 + move % (_MAX_REVERSAL_LENGTH - 1)
        if high >= len(kind) or block[high] != block[low]:
            continue
        before = kind[low - 1] if low else -1
        after = kind[high + 1] if high + 1 < len(kind) else -1
        removed_repeats = int(before == kind[low]) + int(kind[high] == after)
        if removed_repeats == int(before == kind[high]) + int(kind[low] == after):
            while low < high:
                permuted[low], permuted[high] = permuted[high], permuted[low]
                kind[low], kind[high] = kind[high], kind[low]
                low, high = low + 1, high - 1


def create_shift_model(turns: Turns, linking: LinkingRule) -> NullModel:
    """Shift each actor's turns circularly within short windows, by whole ticks, and relink."""
    resolution = round(linking.clock_resolution * MICROSECONDS)
    first_time = turns.time[np.searchsorted(turns.segment, turns.segment)]
    last_time = turns.time[np.searchsorted(turns.segment, turns.segment, side="right") - 1]
    position = (turns.time - first_time) // resolution
    tick_count = (last_time - first_time) // resolution + 1
    target_width = SHIFT_WINDOW_FACTOR * max((turns.deadline - turns.time).mean() / resolution, 1)
    width = np.ceil(tick_count / np.maximum(np.rint(tick_count / target_width), 1)).astype(np.int64)
    window, start = np.divmod(position, width)
    width = np.minimum(width, tick_count - window * width)
    shift_group = factorize_columns(turns.segment, turns.actor, window)
    offsets = np.flatnonzero(
        np.diff(factorize_columns(turns.segment, window), prepend=-1, append=-1)
    )
    sizes, group_count = np.diff(offsets), shift_group.max() + 1
    origin = np.repeat(np.cumsum(width[offsets[:-1]]) - width[offsets[:-1]], sizes)
    is_ranked = (sizes**2).sum() <= _MAX_RANKED_WINDOW * len(start)
    columns = turns.actor, turns.partner, turns.time, turns.deadline

    def draw_record(rng: np.random.Generator) -> TurnRecord:
        new_start, order, actor, partner, time, deadline = np.empty((6, len(start)), np.int64)
        _rotate_windows(start, width, shift_group, rng.random(group_count), new_start)
        if is_ranked:
            _sort_windows(new_start, offsets, order)
        else:
            order = np.argsort(origin + new_start, kind="stable")
        _move_turns(order, start, new_start, resolution, columns, (actor, partner, time, deadline))
        shifted = replace(turns, actor=actor, partner=partner, time=time, deadline=deadline)
        links = replace(shifted, parent=shifted.link_by_timing(own_acts=False))
        return TurnRecord(turns, order, links)

    return draw_record


@kernel
def _rotate_windows(
    start: Longs, width: Longs, group: Longs, uniform: NDArray[np.float64], new_start: Longs
) -> None:
    """Advance each `start` by its group's fraction of its window's `width`, and wrap around."""
    for turn in range(len(start)):
        tick = start[turn] + int(uniform[group[turn]] * width[turn])
        new_start[turn] = tick - width[turn] * (tick >= width[turn])


@kernel
def _sort_windows(keys: Longs, offsets: Longs, order: Longs) -> None:
    """Write the stable `order` of the `keys` in each window, by counting and without branches."""
    for window in range(len(offsets) - 1):
        first, stop = np.uint64(offsets[window]), np.uint64(offsets[window + 1])
        for turn in range(first, stop):
            rank, key = offsets[window], keys[turn]
            for other in range(first, stop):
                rank += keys[other] < key + (other < turn)
            order[rank] = turn


@kernel
def _move_turns(
    order: Longs,
    start: Longs,
    new_start: Longs,
    resolution: int,
    old: tuple[Longs, Longs, Longs, Longs],
    new: tuple[Longs, Longs, Longs, Longs],
) -> None:
    """Copy the actors, partners, times and deadlines in `order`, with the times shifted."""
    for index in range(len(order)):
        turn = np.uint64(order[index])
        delay = (new_start[turn] - start[turn]) * resolution
        new[0][index], new[1][index] = old[0][turn], old[1][turn]
        new[2][index], new[3][index] = old[2][turn] + delay, old[3][turn] + delay


def create_null_models(turns: Turns, pools: Longs, linking: LinkingRule) -> dict[str, NullModel]:
    """Return the null models that a pattern is tested against, by name."""
    if linking.own_acts and (null_model := create_reorder_model(turns)):
        return {"reordering": null_model}
    null_models = {"shuffling": create_shuffle_model(turns, pools)}
    if linking.method == "timing" and not linking.own_acts:
        null_models["shifting"] = create_shift_model(turns, linking)
    return null_models
