"""Parse and format trees as text: ``sit(sits(reward),barks)``.

Children follow their parent in brackets, separated by commas. A label that contains a bracket,
comma or double quote, or starts or ends with whitespace, is double-quoted as in CSV.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ethomine.analyses.interactions.kernels import Ints, Longs, inline_kernel, kernel
from ethomine.analyses.interactions.trees.forest import Forest
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.ranges import expand_ranges

Bytes = NDArray[np.uint8]
_UNQUOTED_LABEL = re.compile(r'[^\s(),"](?:[^(),"]*[^\s(),"])?')
_LABEL = r'[^"]+|"(?:[^"]|"")*"'
_OPEN, _CLOSE, _COMMA, _QUOTE, _SPACE = b'()," '


class TreeShapes(NamedTuple):
    """Trees that share subtrees: each shape is a label and a list of other shapes.

    The children of shape ``i`` are ``children[child_offsets[i]:child_offsets[i + 1]]``, all below
    ``i``. No two shapes are equal. Label -1 marks a list of roots, formatted without brackets.
    """

    label: Ints
    child_offsets: Longs
    children: Ints


def quote_label(label: str) -> str:
    """Quote `label` if `parse_trees` could not otherwise parse it.

    >>> quote_label("trainer: sit"), quote_label("bite (hard)")
    ('trainer: sit', '"bite (hard)"')
    """
    return label if _UNQUOTED_LABEL.fullmatch(label) else '"' + label.replace('"', '""') + '"'


def parse_trees(texts: Iterable[str]) -> Forest:
    """Parse one tree from each of `texts`.

    >>> forest = parse_trees(["sit(sits(reward), barks)"])
    >>> [forest.names[label] for label in forest.label], forest.parent.tolist()
    (['sit', 'sits', 'barks', 'reward'], [-1, 0, 0, 1])
    """
    trees = list(texts)
    if isinstance(texts, str) or not all(issubclass(kind, str) for kind in set(map(type, trees))):
        raise EthomineError(
            '`trees` must be a list of strings, such as ["sit(sits,barks)"].',
            ErrorCode.INVALID_INPUT,
        )
    _, text_offsets, text = pa.array(trees, pa.large_string()).buffers()
    capacity = text.size + len(trees) + 1
    label_bytes, offsets = np.empty(capacity, np.uint8), np.zeros(capacity, np.int64)
    parent, tree = np.empty((2, capacity), np.int32)
    inputs = np.frombuffer(text, np.uint8), np.frombuffer(text_offsets, np.int64)
    node_count, invalid_tree = _tokenise(*inputs, label_bytes, offsets, parent, tree)
    codes, tokens = pd.factorize(_wrap_strings(label_bytes, offsets[: node_count + 1]).str.strip())
    is_valid = np.asarray(tokens.str.fullmatch(_LABEL), bool)[codes]
    if invalid_tree >= 0 or not is_valid.all():
        invalid_tree = invalid_tree if is_valid.all() else tree[is_valid.argmin()]
        raise EthomineError(
            f"Tree {invalid_tree + 1}, {trees[invalid_tree][:60]!r}, is not written like "
            "'sit(sits(reward),barks)'. Check its brackets, and put double quotes around a label "
            "with a bracket or comma.",
            ErrorCode.INVALID_INPUT,
        )
    labels = tokens.where(~tokens.str.startswith('"'), tokens.str[1:-1].str.replace('""', '"'))
    label, names = pd.factorize(labels, sort=True)
    return Forest.from_arrays(names.tolist(), label[codes], parent[:node_count], tree[:node_count])


@kernel
def _tokenise(
    text: Bytes, text_offsets: Longs, label_bytes: Bytes, offsets: Longs, parent: Ints, tree: Ints
) -> tuple[int, int]:
    """Extract the label before each delimiter that does not follow a closing bracket.

    Fill `label_bytes`, `offsets`, `parent` and `tree`. Return the node count, and the index of the
    first tree with unbalanced brackets, or -1.
    """
    node_count = byte_count = 0
    invalid_tree = -1
    for tree_index in range(len(text_offsets) - 1):
        parent_node, after_close, in_quotes = -1, False, False
        for index in range(text_offsets[tree_index], text_offsets[tree_index + 1] + 1):
            is_end = index == text_offsets[tree_index + 1]
            byte = _COMMA if is_end else text[index]
            in_quotes ^= byte == _QUOTE
            if not is_end and (in_quotes or byte not in (_OPEN, _CLOSE, _COMMA)):
                if not after_close:
                    label_bytes[byte_count], byte_count = byte, byte_count + 1
                elif byte > _SPACE:
                    invalid_tree = tree_index
                continue
            if not after_close:
                parent[node_count] = parent_node
                tree[node_count] = tree_index
                offsets[node_count + 1] = byte_count
                node_count += 1
            if byte == _OPEN and not after_close:
                parent_node = node_count - 1
            elif byte == _CLOSE and parent_node >= 0:
                parent_node = parent[parent_node]
            elif byte != _COMMA:
                invalid_tree = tree_index
            after_close = byte == _CLOSE
        if parent_node >= 0 or invalid_tree >= 0:
            invalid_tree = tree_index
            break
    return node_count, invalid_tree


def _encode_labels(names: Iterable[str]) -> tuple[Bytes, Longs]:
    """Return the UTF-8 bytes of the quoted `names`, and their offsets."""
    encoded = [quote_label(name).encode() for name in names]
    return np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])


def _wrap_strings(label_bytes: Bytes, offsets: Longs) -> pd.Series:
    """Wrap UTF-8 bytes and their `offsets` in a string column, without copying."""
    buffers = pa.py_buffer(offsets), pa.py_buffer(label_bytes)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers).to_pandas()


def format_shapes(
    shapes: TreeShapes, selected: NDArray[np.intp], names: Sequence[str], *, ordered: bool
) -> pd.Series:
    """Format the `selected` shapes. Unless `ordered`, sort siblings by label, then by children."""
    if not ordered:
        shapes = shapes._replace(children=shapes.children.copy())
        _sort_siblings(shapes)
    is_used = np.zeros(len(names) + 1, bool)
    is_used[shapes.label] = True
    label_table = _encode_labels(names[name] for name in np.flatnonzero(is_used[:-1]).tolist())
    label = np.where(shapes.label < 0, -1, is_used.cumsum(dtype=np.int32)[shapes.label] - 1)
    shapes, length = shapes._replace(label=label), np.zeros(len(label), np.int64)
    _compute_text_lengths(shapes, label_table[1], length)
    offsets = np.append(0, length[selected].cumsum())
    text = np.empty(offsets[-1], np.uint8)
    stack = np.empty((length.max(initial=0) + 1, 2), int)
    _write_shapes(shapes, label_table, selected, length, offsets, stack, text)
    return _wrap_strings(text, offsets)


@inline_kernel
def _sorts_after(a: int, b: int, shapes: TreeShapes) -> bool:
    """Return whether shape `a` sorts after `b`. The first differing children decide."""
    label, start, children = shapes
    while a != b and label[a] == label[b]:
        i, j = start[a], start[b]
        while i < start[a + 1] and j < start[b + 1] and children[i] == children[j]:
            i, j = i + 1, j + 1
        if i == start[a + 1] or j == start[b + 1]:
            return bool(i < start[a + 1])
        a, b = children[i], children[j]
    return bool(label[a] > label[b])


@kernel
def _sort_siblings(shapes: TreeShapes) -> None:
    """Shell-sort each shape's children, whose own children are already sorted."""
    label, start, children = shapes
    for shape in range(len(label)):
        low, high = start[shape], start[shape + 1]
        stride = 1
        while 9 * stride < high - low:
            stride = 3 * stride + 1
        while stride:
            for i in range(low + stride, high):
                child, j = children[i], i
                while j >= low + stride and _sorts_after(children[j - stride], child, shapes):
                    children[j] = children[j - stride]
                    j -= stride
                children[j] = child
            stride //= 3


@kernel
def _compute_text_lengths(shapes: TreeShapes, label_offsets: Longs, length: Longs) -> None:
    """Fill `length` with the byte length of each formatted shape."""
    label, start, children = shapes
    for shape in range(len(label)):
        name = label[shape]
        for i in range(start[shape], start[shape + 1]):
            length[shape] += length[children[i]] + 1
        if name < 0:
            length[shape] -= 1
        else:
            length[shape] += label_offsets[name + 1] - label_offsets[name] + (length[shape] > 0)


@kernel
def _write_shapes(
    shapes: TreeShapes,
    label_table: tuple[Bytes, Longs],
    selected: NDArray[np.intp],
    length: Longs,
    offsets: Longs,
    stack: Longs,
    text: Bytes,
) -> None:
    """Write each selected shape to `text`. `length` gives the final offset of every child."""
    (label, start, children), (label_bytes, label_offsets) = shapes, label_table
    for row in range(len(selected)):
        stack[0, 0], stack[0, 1], depth = selected[row], offsets[row], 1
        while depth:
            depth -= 1
            shape, index = stack[depth, 0], stack[depth, 1]
            name = label[shape]
            if name >= 0:
                for i in range(label_offsets[name], label_offsets[name + 1]):
                    text[index] = label_bytes[i]
                    index += 1
            for i in range(start[shape], start[shape + 1]):
                if i > start[shape] or name >= 0:
                    text[index] = _COMMA if i > start[shape] else _OPEN
                    index += 1
                stack[depth, 0], stack[depth, 1] = children[i], index
                depth += 1
                index += length[children[i]]
            if name >= 0 and start[shape + 1] > start[shape]:
                text[index] = _CLOSE


def format_itemsets(members: Ints, offsets: Longs, names: Mapping[int, str]) -> pd.Series:
    """Format each non-empty slice of `members` as ``a,b,c``."""
    items = np.array(sorted(names), np.intp)
    label_bytes, start = _encode_labels(names[item] for item in items)
    lengths = np.zeros(items.max(initial=0) + 1, np.int64)
    lengths[items] = np.diff(start) + 1
    word_start = np.append(0, ((lengths + 7) // 8).cumsum())
    start_byte, padded = 8 * word_start[items], np.full(8 * word_start[-1], _COMMA, np.uint8)
    padded[expand_ranges(start_byte, start_byte + lengths[items] - 1)[0]] = label_bytes
    text = np.empty(_sum_lengths(members, lengths) + 8, np.uint8)
    ends = np.zeros(len(offsets), np.int64)
    _write_itemsets(members, offsets, padded.view("<u8"), word_start, lengths, text, ends)
    return _wrap_strings(text[: ends[-1]], ends)


@kernel
def _sum_lengths(members: Ints, lengths: Longs) -> int:
    total = 0
    for member in members:
        total += lengths[member]
    return total


@kernel
def _write_itemsets(
    members: Ints,
    offsets: Longs,
    words: NDArray[np.uint64],
    word_start: Longs,
    lengths: Longs,
    text: Bytes,
    ends: Longs,
) -> None:
    """Copy each label, with its comma, eight bytes at a time. The next overwrites any excess."""
    index = np.uint64(0)
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            member, target = members[i], index
            for j in range(word_start[member], word_start[member + 1]):
                word = words[j]
                for byte in range(8):
                    text[target + np.uint64(byte)] = word >> np.uint64(8 * byte)
                target += np.uint64(8)
            index += np.uint64(lengths[member])
        index -= np.uint64(1)
        ends[row + 1] = index
