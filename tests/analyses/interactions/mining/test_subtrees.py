import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.interaction_trees import (
    contains_subtree,
    count_nodes,
    format_tree,
    read_zaki_trees,
    run_fistm,
    run_fitm,
)

from ethomine.analyses.interactions.mining.subtrees import frequent_subtrees
from ethomine.analyses.interactions.mining.whole_trees import format_trees, frequent_trees
from ethomine.analyses.interactions.trees.notation import parse_trees, quote_label
from ethomine.core.errors import EthomineError


@st.composite
def draw_tree(draw, labels="ab", max_size=8):
    count = draw(st.integers(1, max_size))
    parents = [draw(st.integers(0, node - 1)) for node in range(1, count)]

    def build_subtree(node):
        children = [child + 1 for child, parent in enumerate(parents) if parent == node]
        return draw(st.sampled_from(labels)), tuple(map(build_subtree, children))

    return build_subtree(0)


def extract_supports(table):
    assert table["pattern"].is_unique
    return dict(zip(table["pattern"], table["support"], strict=True))


@settings(max_examples=100)
@given(
    st.lists(draw_tree(), max_size=6), st.integers(1, 3), st.booleans(), st.sampled_from([None, 4])
)
def test_subtrees_agree_with_the_papers_algorithm(forest, support, ordered, max_size):
    expected = run_fistm(forest, support, ordered)
    expected = {tree: n for tree, n in expected.items() if count_nodes(tree) <= (max_size or 99)}
    actual = frequent_subtrees(
        map(format_tree, forest), support, ordered=ordered, max_size=max_size
    )
    assert extract_supports(actual) == {format_tree(tree): n for tree, n in expected.items()}
    closed = {
        format_tree(tree): count_nodes(tree)
        for tree, n in expected.items()
        if not any(
            n == m and other != tree and contains_subtree(other, tree, ordered)
            for other, m in expected.items()
        )
    }
    first = actual.head(len(closed))
    assert dict(zip(first["pattern"], first["size"], strict=True)) == closed
    assert actual["closed"].tolist() == [row < len(closed) for row in range(len(actual))]


@settings(max_examples=100)
@given(st.lists(draw_tree(max_size=4), max_size=25), st.integers(1, 3), st.booleans())
def test_whole_trees_agree_with_the_papers_algorithm(forest, support, ordered):
    actual = frequent_trees(map(format_tree, forest), support, ordered=ordered)
    assert extract_supports(actual) == {
        format_tree(tree): n for tree, n in run_fitm(forest, support, ordered).items()
    }


@settings(max_examples=100)
@given(st.lists(draw_tree("abc"), min_size=2, max_size=6))
def test_the_order_of_trees_changes_nothing(forest):
    texts = [format_tree(tree) for tree in forest]
    assert frequent_subtrees(texts, 1).equals(frequent_subtrees(texts[::-1], 1))


def test_sibling_matching_follows_an_alternating_path():
    forest = ["r(a(x,y),a(y,z),a(z))", "r(a(x),a(y),a(z))", "r(a(z,y),a(x,y),a(x))"]
    assert extract_supports(frequent_subtrees(forest, 3))["r(a(x),a(y),a(z))"] == 3


@pytest.mark.parametrize(
    ("name", "ordered", "counts"),
    [
        ("cslogs/us1924.asc", False, {81: 254, 41: 1217, 17: 45_863, 13: 475_559}),
        ("cslogs/us1924.asc", True, {81: 206, 41: 799, 17: 15_368}),
        ("oracles/rand6.zaki", False, {250: 237, 50: 2259, 10: 22_802}),
        ("oracles/chimp2.zaki", False, {15: 76, 5: 204, 2: 843}),
    ],
)
def test_counts_match_other_miners(real_data, name, ordered, counts):
    forest = [
        format_tree(tree) for tree in read_zaki_trees(real_data / name, 3 + name.endswith("asc"))
    ]
    assert {n: len(frequent_subtrees(forest, n, ordered=ordered)) for n in counts} == counts


@pytest.mark.parametrize(
    ("name", "skip", "support", "counts"),
    [
        ("cslogs/us1924.asc", 4, 41, [200, 162, 218, 303, 223, 90, 20, 1]),
        ("oracles/rand3.zaki", 3, 3, [3, 9, 45, 234, 278, 34, 1]),
    ],
)
def test_counts_by_size_match_other_miners(real_data, name, skip, support, counts):
    actual = frequent_subtrees(map(format_tree, read_zaki_trees(real_data / name, skip)), support)
    assert actual.groupby("size").size().tolist() == counts


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(("child", "patterns"), [("b", 22), ("b(c)", 234)])
def test_twenty_equal_siblings(child, patterns, ordered):
    forest = [f"a({','.join([child] * 20)})"] * 10
    if ordered and child != "b":  # Order tells b from b(c) in every place: 2²¹ true patterns.
        assert len(frequent_subtrees(forest, 10, ordered=True, max_size=3)) == 7
    else:
        assert len(frequent_subtrees(forest, 10, ordered=ordered)) == patterns


def test_a_percentage_is_compared_in_whole_numbers():
    assert "a(b)" in extract_supports(frequent_subtrees(["a(b)"] * 7 + ["c"] * 18, "28%"))


def test_too_many_patterns_name_the_limits():
    star = f"r({','.join(f'x{i}' for i in range(28))})"
    with pytest.raises(EthomineError, match=r"`min_support`.*`max_size`"):
        frequent_subtrees([star], 1, max_patterns=50_000)
    assert len(frequent_subtrees([star], 1, max_size=2, max_patterns=57)) == 57
    with pytest.raises(EthomineError, match="max_patterns"):
        frequent_subtrees([star], 1, max_size=2, max_patterns=56)


def test_a_chain_of_100_000_needs_no_stack():
    chain = "a(b(" * 49_999 + "a(b" + ")" * 99_999
    assert frequent_trees([chain, chain])["pattern"].tolist() == [chain]
    assert len(frequent_subtrees([chain], 1, max_size=5)) == 10
    with pytest.raises(EthomineError, match="max_size"):
        frequent_subtrees([chain], 1, max_patterns=100_000)


def test_a_tree_with_several_roots_counts_once():
    actual = extract_supports(frequent_subtrees(["bite(flee),chase(flee)"], 1))
    assert actual == dict.fromkeys(["bite", "chase", "flee", "bite(flee)", "chase(flee)"], 1)
    assert extract_supports(frequent_trees(["b(x),a", "a,b(x)"])) == {"a,b(x)": 2}


@settings(max_examples=100)
@given(st.text(), st.text())
def test_any_label_is_read_back(parent, child):
    source = f"{quote_label(parent)}({quote_label(child)})"
    forest = parse_trees([source])
    assert [forest.names[label] for label in forest.label] == [parent, child]
    assert format_trees(forest, ordered=True).tolist() == [source]


@settings(max_examples=100)
@given(st.text('ab(), "', max_size=12))
def test_any_text_gives_a_tree_or_a_message(source):
    try:
        forest = parse_trees([source])
    except EthomineError:
        return
    reparsed = parse_trees(format_trees(forest, ordered=True))
    assert (reparsed.names, reparsed.parent.tolist()) == (forest.names, forest.parent.tolist())


@pytest.mark.parametrize(
    "invalid_tree", ["", "a(", "a(b))", "a()", "a(b,)", "(a)", "a(b)c", 'a("b)']
)
def test_malformed_trees_are_reported_by_index(invalid_tree):
    with pytest.raises(EthomineError, match="Tree 2"):
        frequent_subtrees(["a(b)", invalid_tree])
