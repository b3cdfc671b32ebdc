"""The algorithms of Hemant et al. as printed: every isomorph is written out and compared.

A tree is ``(label, children)``, with the children in a tuple.
"""

from collections import Counter
from functools import cache
from itertools import combinations, permutations, product


def format_tree(tree):
    label, children = tree
    return f"{label}({','.join(map(format_tree, children))})" if children else label


def count_nodes(tree):
    return 1 + sum(map(count_nodes, tree[1]))


def iter_nodes(tree):
    yield tree
    for child in tree[1]:
        yield from iter_nodes(child)


@cache
def list_isomorphs(tree, ordered=False):
    """Every tree that exchanging siblings can make."""
    if ordered:
        return frozenset([tree])
    label, children = tree
    return frozenset(
        (label, variant)
        for order in set(permutations(children))
        for variant in product(*map(list_isomorphs, order))
    )


def run_fitm(trees, min_support, ordered=False):
    """Count all isomorphs of all trees, and keep one of each frequent kind."""
    counts = Counter(isomorph for tree in trees for isomorph in list_isomorphs(tree, ordered))
    return {min(list_isomorphs(tree, ordered)): n for tree, n in counts.items() if n >= min_support}


@cache
def list_rooted_subtrees(tree, count):
    """The induced subtrees with `count` nodes that keep the root."""
    label, children = tree
    if count == 1 or not children:
        return frozenset([(label, ())] if count == 1 else [])
    rest, last = (label, children[:-1]), children[-1]
    return list_rooted_subtrees(rest, count) | {
        (label, (*left[1], right))
        for right_size in range(1, count)
        for left in list_rooted_subtrees(rest, count - right_size)
        for right in list_rooted_subtrees(last, right_size)
    }


@cache
def list_subtree_codes(tree, count, ordered):
    return frozenset(
        isomorph
        for node in iter_nodes(tree)
        for subtree in list_rooted_subtrees(node, count)
        for isomorph in list_isomorphs(subtree, ordered)
    )


def contains_subtree(tree, pattern, ordered=False):
    return pattern in list_subtree_codes(tree, count_nodes(pattern), ordered)


def iter_extensions(tree, label):
    """Yield every tree that adding a leaf with `label` can produce."""
    root, children = tree
    yield root, (*children, (label, ()))
    for i, child in enumerate(children):
        for extended in iter_extensions(child, label):
            yield root, (*children[:i], extended, *children[i + 1 :])


def run_fistm(trees, min_support, ordered=False):
    """Join each frequent subtree with each frequent node, a level at a time."""
    candidates = {(node[0], ()) for tree in trees for node in iter_nodes(tree)}
    frequent, labels, count = {}, None, 1
    while candidates:
        tree_codes = [list_subtree_codes(tree, count, ordered) for tree in trees]
        supports = {
            candidate: sum(candidate in codes for codes in tree_codes) for candidate in candidates
        }
        level = {candidate: n for candidate, n in supports.items() if n >= min_support}
        frequent |= level
        labels = labels or [label for label, _ in level]
        candidates = {
            min(list_isomorphs(joined, ordered))
            for tree in level
            for label in labels
            for joined in iter_extensions(tree, label)
        }
        count += 1
    return frequent


def count_all_itemsets(transactions, min_support):
    """Count every subset of every transaction."""
    counts = Counter(
        subset
        for items in map(set, transactions)
        for count in range(1, len(items) + 1)
        for subset in combinations(sorted(items), count)
    )
    return {subset: n for subset, n in counts.items() if n >= min_support}


def read_zaki_trees(path, skip):
    """Read trees as labels in preorder with -1 for a step up, after `skip` fields a line."""
    trees = []
    for line in path.read_text().splitlines():
        open_nodes = [("", [])]
        for token in line.split()[skip:]:
            if token != "-1":
                open_nodes.append((token, []))
            else:
                label, children = open_nodes.pop()
                open_nodes[-1][1].append((label, tuple(children)))
        label, children = open_nodes[1]
        trees.append((label, tuple(children)))
    return trees
