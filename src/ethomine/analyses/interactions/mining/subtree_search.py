"""The compiled search for frequent induced subtrees.

A pattern is a label and a list of smaller patterns, its children. Patterns are numbered as they are
found, and each in turn becomes the *anchor*: every pattern whose highest-numbered child it is gets
built, by adding children with numbers no higher. So each pattern is made exactly once, and no
isomorphs are compared.

A pattern's occurrences are the nodes at which it can be rooted, never its embeddings, of which
twenty equal siblings have a million. An occurrence carries only enough *state* to tell which of the
node's children could take one more child of the pattern:

- Unordered: one matching of the pattern's children to the node's, and for each matched child the
  sibling to which its pattern could move to free it (an alternating path), or -1.
- Ordered: the leftmost and rightmost child used. Children are added to the right of the anchor and
  then to its left, each as near as it fits.

An *extension* is a way to grow: a label, for a new root above the anchor; or, counted on from the
labels, twice the number of a further child, plus one if it goes to the left. Each occurrence
emits a *candidate* for each extension that matches it. Each frequent extension becomes a *task*.

The kernels call each other, so they share this file: numba's cache sees edits to one file only.
"""

import numpy as np
from numpy.typing import NDArray

from ethomine.analyses.interactions.kernels import Ints, Keys, Longs, inline_kernel, kernel
from ethomine.analyses.interactions.mining.subtree_arrays import (
    ForestArrays,
    SubtreeArrays,
    SubtreeQuery,
    SubtreeWorkspace,
)

_ORDER_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_STEPS_PER_CELL = 40
OVERFLOW = -1
_CANDIDATES, _SUPPORT, _LAST_TREE, _LAST_STATE = range(4)
_BASE, _STEP, _TASK_SUPPORT, _ENTRY, _ENTRIES, _TOP = range(6)


@inline_kernel
def _mix_bits(value: np.uint64) -> np.uint64:
    """Apply the output function of SplitMix64, a bijection that spreads every bit."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inline_kernel
def _hash_shape(label: int, child_hash: np.uint64) -> np.uint64:
    """Hash a shape from its `label` and `child_hash`. The result is independent of the forest."""
    return _mix_bits(_mix_bits(np.uint64(label + 2) * _ORDER_MULTIPLIER) + child_hash)


@kernel
def hash_shapes(label: Ints, parent: Ints, tree: Ints, ordered: bool, keys: Keys) -> None:
    """Fill the zeroed `keys` with the hash of each node's subtree, and then of each tree."""
    node_count = len(label)
    step = _ORDER_MULTIPLIER if ordered else np.uint64(1)
    for node in range(node_count - 1, -1, -1):
        keys[node] = _hash_shape(label[node], keys[node])
        parent_node = parent[node] if parent[node] >= 0 else node_count + tree[node]
        keys[parent_node] = keys[parent_node] * step + keys[node]
    for slot in range(node_count, len(keys)):
        keys[slot] = _hash_shape(-1, keys[slot])


@inline_kernel
def _contains_sorted(values: NDArray, low: int, stop: int, target: np.integer | int) -> bool:
    """Return whether the sorted slice ``values[low:stop]`` contains `target`."""
    high = stop
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < target:
            low = middle + 1
        else:
            high = middle
    return bool(low < stop and values[low] == target)


@kernel
def search_subtrees(
    nodes: ForestArrays, query: SubtreeQuery, out: SubtreeArrays, work: SubtreeWorkspace
) -> int:
    """Fill `out` with the frequent subtrees, and return their number.

    Tasks are popped from a stack, and the next anchor is taken when it is empty. Return `OVERFLOW`
    if an array is full, or after a number of steps proportional to the array size.
    """
    _mark_twins(nodes, work)
    pattern_count, cell_count = _add_leaf_patterns(nodes, query, out, work), len(work.cells)
    anchor, task_count, pool_size, steps, total_size = -1, 0, 0, 0, 0
    while task_count or anchor + 1 < pattern_count:
        if task_count:
            task_count, pattern, pattern_count = task_count - 1, pattern_count, pattern_count + 1
            is_over_budget = steps > _STEPS_PER_CELL * cell_count or 3 * total_size > cell_count
            if is_over_budget or pattern_count > len(out.label):
                return OVERFLOW
            _add_pattern(query, out, work, task_count, pattern)
            emit_count, top, visit_count = _build_occurrences(
                nodes, query, out, work, task_count, pattern, anchor
            )
            steps = steps + visit_count + emit_count
            total_size = total_size + out.size[pattern]
        else:
            anchor, pattern, top = anchor + 1, -1, 0
            emit_count = _emit_parent_labels(nodes, out, work, anchor)
        if emit_count == OVERFLOW or top + 2 * emit_count > cell_count:
            return OVERFLOW
        extension_count = _count_candidates(nodes, work, emit_count)
        if task_count + extension_count > len(work.tasks):
            return OVERFLOW
        first_task = task_count
        task_count = _add_tasks(query, out, work, extension_count, pattern, anchor, task_count, top)
        if task_count > first_task:
            _fill_entries(work, emit_count)
            if pattern < 0:
                pool_size = _record_matches(nodes, work, emit_count, anchor, pool_size)
                if pool_size == OVERFLOW:
                    return OVERFLOW
        for i in range(extension_count):
            _reset_counters(work.counters, work.touched[i], work.touched[i] + 1)
    return pattern_count


@inline_kernel
def _mark_twins(nodes: ForestArrays, work: SubtreeWorkspace) -> None:
    for node in range(len(nodes.label)):
        last = work.last_node[nodes.label[node]]
        if last >= 0 and nodes.parent[last] == nodes.parent[node]:
            work.has_twin[node] = work.has_twin[last] = True
        work.last_node[nodes.label[node]] = node


@inline_kernel
def _reset_counters(counters: Longs, low: int, high: int) -> None:
    for extension in range(low, high):
        for column in range(4):
            counters[extension, column] = 0


@inline_kernel
def _add_leaf_patterns(
    nodes: ForestArrays, query: SubtreeQuery, out: SubtreeArrays, work: SubtreeWorkspace
) -> int:
    """Add a one-node pattern for each frequent label, and return their number."""
    counters, pattern_count = work.counters, 0
    _reset_counters(counters, 0, query.label_count)
    for node in range(len(nodes.label)):
        work.candidates[node, 0], work.candidates[node, 2] = nodes.label[node], node
    _count_candidates(nodes, work, len(nodes.label))
    out.child_offsets[0] = out.root_offsets[0] = 0
    for label in range(query.label_count):
        if counters[label, _SUPPORT] >= query.min_support:
            work.leaf_pattern[label], work.child_hashes[pattern_count] = pattern_count, 0
            out.label[pattern_count] = label
            out.size[pattern_count] = 1
            out.child_offsets[pattern_count + 1] = 0
            out.support[pattern_count] = counters[label, _SUPPORT]
            out.key[pattern_count] = _hash_shape(label, np.uint64(0))
            first_root = out.root_offsets[pattern_count]
            out.root_offsets[pattern_count + 1] = first_root + counters[label, _CANDIDATES]
            counters[label, _CANDIDATES] = first_root
            pattern_count += 1
    for node in range(len(nodes.label)):
        label = nodes.label[node]
        if work.leaf_pattern[label] >= 0:
            out.roots[counters[label, _CANDIDATES]] = node
            counters[label, _CANDIDATES] += 1
    _reset_counters(counters, 0, query.label_count + 2 * pattern_count)
    return pattern_count


@inline_kernel
def _emit_parent_labels(
    nodes: ForestArrays, out: SubtreeArrays, work: SubtreeWorkspace, anchor: int
) -> int:
    """Emit the parent's label for each occurrence of `anchor`, and return the candidate count."""
    candidates, emit_count = work.candidates, 0
    for i in range(out.root_offsets[anchor], out.root_offsets[anchor + 1]):
        child = out.roots[i]
        if nodes.parent[child] >= 0:
            candidates[emit_count, 0] = nodes.label[nodes.parent[child]]
            candidates[emit_count, 1], candidates[emit_count, 2] = 0, child
            emit_count += 1
    return emit_count


@inline_kernel
def _add_pattern(
    query: SubtreeQuery, out: SubtreeArrays, work: SubtreeWorkspace, task: int, pattern: int
) -> None:
    """Store the pattern of `task`: its base pattern with one more child."""
    base, step = work.tasks[task, _BASE], work.tasks[task, _STEP]
    added, leftward = step >> 1, step & 1
    out.label[pattern], out.size[pattern] = out.label[base], out.size[base] + out.size[added]
    out.support[pattern] = work.tasks[task, _TASK_SUPPORT]
    work.child_hashes[pattern] = work.task_hashes[task]
    out.key[pattern] = _hash_shape(out.label[base], work.child_hashes[pattern])
    child_offset = out.child_offsets[pattern]
    base_child_count = out.child_offsets[base + 1] - out.child_offsets[base]
    out.child_offsets[pattern + 1] = child_offset + base_child_count + 1
    for i in range(base_child_count):
        out.children[child_offset + leftward + i] = out.children[out.child_offsets[base] + i]
    out.children[child_offset if leftward else child_offset + base_child_count] = added
    extension = query.label_count + 2 * pattern
    _reset_counters(work.counters, extension, extension + 2)


@inline_kernel
def _build_occurrences(
    nodes: ForestArrays,
    query: SubtreeQuery,
    out: SubtreeArrays,
    work: SubtreeWorkspace,
    task: int,
    pattern: int,
    anchor: int,
) -> tuple[int, int, int]:
    """Convert the entries of `task` into occurrences, each with its state and candidates.

    Return the numbers of candidates, of cells in use, and of children visited.
    """
    cells, step = work.cells, work.tasks[task, _STEP]
    entry, entry_count = work.tasks[task, _ENTRY], work.tasks[task, _ENTRIES]
    top, base = work.tasks[task, _TOP], query.label_count
    child_count = out.child_offsets[pattern + 1] - out.child_offsets[pattern]
    width = 2 if query.ordered else 2 * child_count
    root_count, last, emit_count, visit_count = out.root_offsets[pattern], -1, 0, 0
    if max(root_count + entry_count, top + entry_count * width) > len(cells):
        return OVERFLOW, top, visit_count
    for i in range(entry, entry + 2 * entry_count, 2):
        old, child = cells[i], cells[i + 1]
        node = nodes.parent[child]
        if node != last:
            out.roots[root_count], root_count, last = node, root_count + 1, node
        elif not query.ordered:
            continue
        low, high = nodes.first[node], nodes.stop[node]
        if high - low == child_count or out.size[pattern] >= query.max_size:
            continue
        if query.ordered:
            cells[top] = child if step & 1 or child_count == 1 else cells[old]
            cells[top + 1] = cells[old + 1] if step & 1 else child
            for sibling in range(cells[top + 1] + 1, 0 if step & 1 else high):
                emit_count = _emit_matches(work, sibling, anchor, base, top, emit_count)
            for sibling in range(cells[top] - 1, low - 1, -1):
                emit_count = _emit_matches(work, sibling, anchor - 1, base + 1, top, emit_count)
        else:
            _augment_matching(cells, old, top, child_count - 1, child)
            for j in range(_find_free_children(nodes, out, work, pattern, top, node)):
                emit_count = _emit_matches(work, work.free[j], step >> 1, base, top, emit_count)
        if emit_count == len(work.candidates):
            return OVERFLOW, top, visit_count
        top, visit_count = top + width, visit_count + high - low
    out.root_offsets[pattern + 1] = root_count
    return emit_count, top, visit_count


@inline_kernel
def _augment_matching(cells: Ints, old: int, new: int, child_count: int, child: int) -> None:
    """Copy the matching at `old` to `new`, and match `child` along an alternating path."""
    for i in range(child_count):
        cells[new + i] = cells[old + i]
    cells[new + child_count] = child
    i = 0
    while i < child_count:
        if cells[old + i] == child:
            child = cells[new + i] = cells[old + child_count + i]
            i = 0
        else:
            i += 1


@inline_kernel
def _find_free_children(
    nodes: ForestArrays,
    out: SubtreeArrays,
    work: SubtreeWorkspace,
    pattern: int,
    state: int,
    node: int,
) -> int:
    """List the children that some matching leaves unused, and store the path that frees each.

    A child is skipped if it has no twin, and no pattern that could be added matches it.
    """
    cells, free, free_count, label, children = work.cells, work.free, 0, nodes.label, out.children
    child_offset = out.child_offsets[pattern]
    child_count = out.child_offsets[pattern + 1] - child_offset
    for j in range(child_count):
        work.is_matched[cells[state + j]], cells[state + child_count + j] = True, -1
    for sibling in range(nodes.first[node], nodes.stop[node]):
        free[free_count] = sibling
        is_extensible = work.first_anchor[sibling] <= children[child_offset + child_count - 1]
        free_count += is_extensible & ~work.is_matched[sibling]
    for j in range(child_count):
        work.is_matched[cells[state + j]] = False
    cursor, blocked_count = 0, child_count
    while cursor < free_count and blocked_count:
        sibling, cursor = free[cursor], cursor + 1
        fits = work.fit_start[sibling]
        for j in range(child_count if work.has_twin[sibling] else 0):
            if (
                label[cells[state + j]] == label[sibling]
                and cells[state + child_count + j] < 0
                and _contains_sorted(
                    work.pool, fits, fits + work.fit_count[sibling], children[child_offset + j]
                )
            ):
                cells[state + child_count + j], blocked_count = sibling, blocked_count - 1
                free[free_count], free_count = cells[state + j], free_count + 1
    return free_count


@inline_kernel
def _emit_matches(
    work: SubtreeWorkspace, child: int, max_pattern: int, base: int, state: int, emit_count: int
) -> int:
    """Emit the patterns up to `max_pattern` that match `child`, each once for a `state`."""
    candidates = work.candidates
    for k in range(work.fit_start[child], work.fit_start[child] + work.fit_count[child]):
        if work.pool[k] > max_pattern or emit_count == len(candidates):
            break
        extension = base + 2 * work.pool[k]
        if work.counters[extension, _LAST_STATE] != state + 1:
            work.counters[extension, _LAST_STATE] = state + 1
            candidates[emit_count, 0] = extension
            candidates[emit_count, 1] = state
            candidates[emit_count, 2] = child
            emit_count += 1
    return emit_count


@inline_kernel
def _count_candidates(nodes: ForestArrays, work: SubtreeWorkspace, emit_count: int) -> int:
    """Count the candidates, which are grouped by tree, and return the number of extensions."""
    counters, extension_count = work.counters, 0
    for i in range(emit_count):
        extension, tree = work.candidates[i, 0], nodes.tree[work.candidates[i, 2]]
        if counters[extension, _CANDIDATES] == 0:
            work.touched[extension_count], extension_count = extension, extension_count + 1
        counters[extension, _CANDIDATES] += 1
        if counters[extension, _LAST_TREE] != tree + 1:
            counters[extension, _SUPPORT] += nodes.weight[tree]
            counters[extension, _LAST_TREE] = tree + 1
    return extension_count


@inline_kernel
def _add_tasks(
    query: SubtreeQuery,
    out: SubtreeArrays,
    work: SubtreeWorkspace,
    extension_count: int,
    pattern: int,
    anchor: int,
    task_count: int,
    top: int,
) -> int:
    """Push a task for each extension that satisfies `query`, and return the task count.

    An extension's candidate count is replaced by the offset of its entries, or by -1.
    """
    counters, tasks, family, first_task = work.counters, work.tasks, query.family, task_count
    for i in range(extension_count):
        extension = work.touched[i]
        entry_count, counters[extension, _CANDIDATES] = counters[extension, _CANDIDATES], -1
        if counters[extension, _SUPPORT] < query.min_support:
            continue
        base = work.leaf_pattern[extension] if pattern < 0 else pattern
        step = 2 * anchor if pattern < 0 else extension - query.label_count
        if out.size[base] + out.size[step >> 1] > query.max_size:
            continue
        child_hash, added = work.child_hashes[base], out.key[step >> 1]
        if step & 1:
            child_hash *= _ORDER_MULTIPLIER
        elif query.ordered:
            for _ in range(out.child_offsets[base], out.child_offsets[base + 1]):
                added *= _ORDER_MULTIPLIER
        if len(family) and not _contains_sorted(
            family, 0, len(family), _hash_shape(out.label[base], child_hash + added)
        ):
            continue
        tasks[task_count, _BASE], tasks[task_count, _STEP] = base, step
        tasks[task_count, _ENTRY], tasks[task_count, _ENTRIES] = top, entry_count
        tasks[task_count, _TASK_SUPPORT] = counters[extension, _SUPPORT]
        work.task_hashes[task_count], counters[extension, _CANDIDATES] = child_hash + added, top
        top, task_count = top + 2 * entry_count, task_count + 1
    for task in range(first_task, task_count):
        tasks[task, _TOP] = top
    return task_count


@inline_kernel
def _fill_entries(work: SubtreeWorkspace, emit_count: int) -> None:
    """Copy each candidate to the entries of its extension's task."""
    for i in range(emit_count):
        index = work.counters[work.candidates[i, 0], _CANDIDATES]
        if index >= 0:
            work.cells[index], work.cells[index + 1] = work.candidates[i, 1], work.candidates[i, 2]
            work.counters[work.candidates[i, 0], _CANDIDATES] = index + 2


@inline_kernel
def _record_matches(
    nodes: ForestArrays, work: SubtreeWorkspace, emit_count: int, anchor: int, pool_size: int
) -> int:
    """Record `anchor` at each node that has siblings and whose parent's label is frequent."""
    pool = work.pool
    for i in range(emit_count):
        child = work.candidates[i, 2]
        parent_node, fit_count = nodes.parent[child], work.fit_count[child]
        is_only_child = nodes.stop[parent_node] == nodes.first[parent_node] + 1
        if is_only_child or work.counters[work.candidates[i, 0], _CANDIDATES] < 0:
            continue
        if not fit_count:
            work.first_anchor[child] = -1 if work.has_twin[child] else anchor
        if fit_count & (fit_count - 1) == 0:  # The list is full: double its capacity.
            if pool_size + 2 * fit_count + 1 > len(pool):
                return OVERFLOW
            for k in range(fit_count):
                pool[pool_size + k] = pool[work.fit_start[child] + k]
            work.fit_start[child], pool_size = pool_size, pool_size + max(1, 2 * fit_count)
        pool[work.fit_start[child] + fit_count], work.fit_count[child] = anchor, fit_count + 1
    return pool_size
