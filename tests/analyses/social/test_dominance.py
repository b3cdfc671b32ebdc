"""Contests from coded events and matrices, and the measures of a hierarchy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracles.cleaned import clean_texts
from oracles.social_records import analyse_rows

from ethomine.analyses.social import dominance
from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators.society import simulate_contests

EVENTS = {"kind": "events"}


def list_wins(text, **keys):
    wins = analyse_rows(text, EVENTS, permutations=19, **keys)["wins"]
    return {row.winner + row.loser: row.count for row in wins.itertuples()}


@given(arrays(float, (5, 5), elements=st.integers(0, 3)))
def test_davids_scores_match_their_definition(wins):
    np.fill_diagonal(wins, 0)
    totals = wins + wins.T
    dij = np.where(totals > 0, (wins + 0.5) / (totals + 1), 0)
    won, lost = dij.sum(axis=1), dij.sum(axis=0)
    expected = won + dij @ won - lost - dij.T @ lost
    assert dominance.compute_davids_scores(wins) == pytest.approx(expected)


def test_random_outcomes_are_rarely_a_hierarchy():
    rng = np.random.default_rng(1)
    rejections = []
    for _ in range(100):
        wins = rng.poisson(1, (8, 8)) * (1 - np.eye(8))
        summary = dominance.summarise_hierarchy(wins, 99, rng)
        rejections.append([value <= 0.05 for key, value in summary.items() if "p_value" in key])
    assert np.shape(rejections) == (100, 3)
    assert np.mean(rejections, axis=0).max() <= 0.09


def test_planted_ranks_are_found_and_intervals_widen_with_fewer_contests():
    many, few = (
        analyse_rows(simulate_contests(1, count=n)["contests"], EVENTS) for n in (2000, 40)
    )
    assert many["individuals"]["rank"].tolist() == list(range(1, 9))
    assert (many["hierarchy"].filter(like="p_value") <= 0.01).all(axis=None)
    assert [each["hierarchy"]["has_enough_contests"].item() for each in (many, few)] == [
        True,
        False,
    ]
    widths = [each["individuals"].eval("rank_high - rank_low").mean() for each in (many, few)]
    assert widths[0] < 1 < 2 < widths[1]


def test_each_encounter_is_one_contest_that_its_response_can_reverse():
    text = """time,actor,behaviour,recipient,response
        10,a,"chase, bite",b,flee
        20,a,sniff,c,flee
        30,a,sniff,c,sniff
        40,c,sniff,b,chase
        50,a,bite,b,bite
        60,c,flee,a,sniff"""
    assert list_wins(text) == {"ab": 1, "ac": 2, "bc": 1}
    assert list_wins(text, wins="Sniff") == {"ac": 2, "cb": 1}


def test_a_flight_just_after_a_chase_is_the_same_contest():
    text = "time,actor,behaviour,recipient\n1,a,chase,b\n2,b,flee,a\n50,b,flee,a\n60,b,chase,c"
    assert list_wins(text) == {"ab": 2, "bc": 1}


def test_draws_are_no_wins_and_move_ratings_together():
    results = analyse_rows("winner,loser,draw\na,b,FALSE\na,b,TRUE\n", EVENTS)
    assert results["hierarchy"][["contests", "draws"]].to_numpy().tolist() == [[1, 1]]
    assert results["ratings"]["elo"].tolist() == [1050, 950, 1036, 964]


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,-,3,1\nb,0,-,2\nc,,1,-\n",
        "a b c\na 0 3 1\nb 0 0 2\nc 0 1 0\n",
        "winner;c;b;a\na;1;3;NA\nb;2;NA;0\nc;NA;1;0\n",
        "winner,loser,count\na,b,3\na,c,1\nb,c,2\nc,b,1\n",
    ],
)
def test_layouts_of_a_matrix(text):
    assert list_wins(text) == {"ab": 3, "ac": 1, "bc": 2, "cb": 1}


def test_an_animal_of_a_matrix_without_contests_has_no_rank():
    results = analyse_rows(",a,b,c\na,0,3,0\nb,1,0,0\nc,0,0,0\n", EVENTS)
    assert results["individuals"]["rank"].fillna(0).tolist() == [1, 2, 0]
    assert results["hierarchy"]["animals"].item() == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\na,0,-2\nb,1,0\n", "line 2: '-2' is not a number of wins over b"),
        (",a,b,c\na,0,2,1\nb,1,0,1\n", "must name each animal once"),
    ],
)
def test_an_invalid_matrix_is_refused(text, message):
    with pytest.raises(EthomineError, match=message):
        clean_texts(text, kind="events")


def test_sessions_are_groups_unless_pooled():
    text = "session,winner,loser\ns10,b,a\ns2,a,b\ns2,a,c\n"
    assert analyse_rows(text, EVENTS)["hierarchy"]["session"].tolist() == ["s10", "s2"]
    pooled = analyse_rows(text, EVENTS, pool_sessions=True)
    assert pooled["ratings"]["animal"].tolist() == list("abacba")
    animals = pooled["individuals"]
    assert (len(animals), set(animals["group_id"]), set(animals["session"])) == (
        5,
        {"all"},
        {"s2", "s10"},
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"wins": "chace"}, "Did you mean 'chase'"),
        ({"proximity": "2 m"}, "`proximity` does not apply to events with a partner"),
    ],
)
def test_unsuitable_keys_are_refused(keys, message):
    with pytest.raises(EthomineError, match=message):
        list_wins("time,actor,behaviour,recipient\n1,a,chase,b\n", **keys)
