import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.prefixspan import run_prefixspan

import ethomine
from ethomine.analyses.contrast.mining.corpus import Corpus
from ethomine.analyses.contrast.mining.miners import create_miner
from ethomine.analyses.contrast.mining.ranking import rank_by_delta
from ethomine.analyses.contrast.mining.search import SymbolPatternSearch
from ethomine.stats.design import build_designs

# The paper's Table 1 is not legible. These sequences satisfy each statement that it makes about it.
MALES = [s.split() for s in ("e a d f", "a d e a", "e a b f b d c")]
FEMALES = [s.split() for s in ("a a b f", "a e b b", "a b f b b c e")]

sequences = st.lists(
    st.lists(st.sampled_from(["a", "a", "a", "b", "b", "c", None]), max_size=14),
    min_size=3,
    max_size=9,
)
lengths = st.tuples(st.integers(1, 3), st.integers(0, 9)).map(lambda pair: (pair[0], sum(pair)))


def to_support_dict(table):
    assert not table.symbols.map(tuple).duplicated().any()
    return dict(zip(table.symbols.map(tuple), table.support, strict=True))


def mine_and_rank(sequences, groups, length=None, min_support=None, top=10, skip=0, reference=None):
    corpus, groups = Corpus.from_sequences(sequences), np.array(groups, object)
    designs = build_designs(groups, reference=reference)
    search = SymbolPatternSearch.from_options(groups, designs, length, min_support, top, skip)
    mined = create_miner(corpus, skip).mine_patterns(search)
    return corpus, mined, rank_by_delta(corpus, mined, search)


def test_the_papers_frequent_patterns():
    def list_patterns(group):
        return {"".join(pattern) for pattern in ethomine.frequent_patterns(group, 2).symbols}

    assert list_patterns(MALES) == {"a", "d", "e", "f", "ad", "ea"}
    assert list_patterns(FEMALES) == {"a", "b", "e", "f", "ab", "bb", "bf", "abf"}


def test_the_papers_top_two():
    *_, top = mine_and_rank(MALES + FEMALES, ["male"] * 3 + ["female"] * 3, top=2)
    assert top[["group", "rank", "pattern", "delta"]].values.tolist() == [
        ["female", 1, "b", 2],
        ["female", 2, "b×2", 2],
        ["male", 1, "d", 3],
        ["male", 2, "e a", 3],
    ]


@given(sequences, st.integers(1, 4), lengths)
def test_frequent_patterns_are_prefixspans(sequences, min_support, length):
    expected = {
        p: len(indices) for p, indices in run_prefixspan(sequences, min_support, *length).items()
    }
    assert to_support_dict(ethomine.frequent_patterns(sequences, min_support, length)) == expected


@given(
    sequences,
    lengths,
    st.sampled_from([None, 1, 2]),
    st.integers(2, 3),
    st.sampled_from([None, "0"]),
)
def test_top_by_delta_is_exact(sequences, length, min_support, count, reference):
    groups = [str(i % count) for i in range(len(sequences))]
    *_, top = mine_and_rank(sequences, groups, length, min_support, top=4, reference=reference)
    all_patterns = run_prefixspan(sequences, 1, *length)
    pairs = [(g, "the rest" if count > 2 else str(1 - int(g))) for g in sorted(set(groups))]
    if reference:
        pairs = [pair for g in sorted(set(groups))[1:] for pair in ((g, "0"), ("0", g))]
    for group, other in pairs:
        expected = []
        for pattern, indices in all_patterns.items():
            labels = [groups[i] for i in indices]
            support = labels.count(group)
            support_other = len(labels) - support if other == "the rest" else labels.count(other)
            if support >= (min_support or 1):
                expected.append((support_other - support, len(pattern), list(pattern), support))
        rows = top[(top.group == group) & (top.other == other)]
        actual = [(-r.delta, len(r.symbols), r.symbols, r.support) for r in rows.itertuples()]
        assert actual == sorted(expected)[:4]


@given(sequences, lengths, st.integers(0, 2))
def test_candidates_their_sequences_and_their_occurrences(sequences, length, skip):
    corpus, mined, _ = mine_and_rank(
        sequences, [str(i % 2) for i in range(len(sequences))], length, 2, skip=skip
    )
    miner, actual = create_miner(corpus, skip), {}
    for row in np.flatnonzero(mined.is_candidate):
        indices = set(np.flatnonzero(np.unpackbits(mined.bits[row])))
        starts, stops = miner.find_occurrences(mined.get_pattern(row))
        assert set(corpus.find_sequences(starts)) == indices
        assert (corpus.text[starts] == mined.get_pattern(row)[0]).all()
        assert (corpus.text[stops - 1] == mined.get_pattern(row)[-1]).all()
        for size in range(mined.min_lengths[row], len(mined.get_pattern(row)) + 1):
            actual[tuple(corpus.alphabet[mined.get_pattern(row)[:size]])] = indices
    assert actual == run_prefixspan(sequences, 2, *length, skip)


def test_too_many_candidates_narrow_the_test_but_not_the_ranking(monkeypatch):
    sequences = list(np.random.default_rng(0).integers(0, 3, (8, 300)))
    groups = ["a", "b"] * 4
    *_, unlimited_top = mine_and_rank(sequences, groups)
    monkeypatch.setattr("ethomine.analyses.contrast.mining.search.MAX_CANDIDATES", 50)
    _, mined, top = mine_and_rank(sequences, groups)
    assert 0 < mined.is_candidate.sum() <= 50
    pd.testing.assert_frame_equal(top, unlimited_top)


def test_a_run_contains_what_starts_at_its_end():
    assert ("a", "b") in to_support_dict(ethomine.frequent_patterns(["a a a b", "a b"], 2))


def test_symbols_keep_their_type_in_a_large_alphabet():
    sequences = list(np.random.default_rng(1).integers(-300, 300, (6, 400)))
    expected = {
        p: len(indices) for p, indices in run_prefixspan([w.tolist() for w in sequences], 2).items()
    }
    assert to_support_dict(ethomine.frequent_patterns(sequences, 2)) == expected


def test_symbols_of_several_letters_are_not_split():
    assert set(to_support_dict(ethomine.frequent_patterns([["", "ab"]], 1))) == {
        ("",),
        ("ab",),
        ("", "ab"),
    }


def test_a_percentage_is_compared_as_a_count():
    assert ("x",) in to_support_dict(ethomine.frequent_patterns([["x"]] * 7 + [["y"]] * 18, "28%"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "list of sequences"),
        (([1, 2],), "list of sequences"),
        ((["a b"], 0), "count of 1 or more"),
        ((["a b"], 0.5), "percentage"),
        ((["a b"], 1, (5, 2)), "`length`"),
        (([np.arange(70_000)], 1), "different symbols"),
        ((list(np.random.default_rng(0).integers(0, 9, (2, 4000))), 1), "narrow `length`"),
    ],
)
def test_invalid_arguments_are_reported_with_their_cause(arguments, message):
    with pytest.raises(ethomine.EthomineError, match=message):
        ethomine.frequent_patterns(*arguments)


def test_the_shearwater_symbols_give_the_reference_counts(real_data):
    table = pd.read_csv(real_data / "oracles/shearwater_symbols.csv.gz", dtype=str)
    trips = table.symbols.str.split()
    counts = [
        len(ethomine.frequent_patterns(part, min_support, (10, 90)))
        for part, min_support in (
            (trips, 63),
            (trips[table.group == "0"], 31),
            (trips[table.group == "1"], 33),
        )
    ]
    assert counts == [48_298, 64_642, 43_983]
    *_, top = mine_and_rank(trips, table.group, (10, 90))
    best = top[top["rank"] == 1][["delta", "support", "support_other"]]
    assert best.values.tolist() == [[56, 215, 159], [95, 198, 103]]
