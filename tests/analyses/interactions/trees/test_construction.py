import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.interaction_records import create_config, simulate_bouts, simulate_dog_events

from ethomine.analyses.interactions.trees.construction import build_trees
from ethomine.core.errors import EthomineError


def parse_events(text, columns="time animal behaviour"):
    """Parse rows separated by semicolons, with - for an empty cell."""
    rows = [[None if cell == "-" else cell for cell in row.split()] for row in text.split(";")]
    table = pd.DataFrame(rows, columns=columns.split())
    return table.astype({name: float for name in ("time", "end") if name in table})


def build_patterns(table, **overrides):
    return build_trees(table, create_config(**overrides)).tabulate_trees()["pattern"].tolist()


EVENT_ROWS = st.tuples(
    st.sampled_from("12"),
    st.integers(0, 25),
    st.sampled_from("abc"),
    st.sampled_from(["", "", "a", "b", "c"]),
    st.sampled_from([0, 0, 1, 4, 20]),
)


@settings(max_examples=100)
@given(st.lists(EVENT_ROWS, min_size=1, max_size=30, unique_by=lambda row: row[:3]), st.booleans())
def test_timing_follows_the_rule_as_stated(rows, own_acts):
    table = pd.DataFrame(rows, columns=["session", "time", "animal", "partner", "lasts"])
    table = table.assign(time=table["time"] + 0.5, behaviour=table.index.astype(str))
    table["end"] = table["time"] + table["lasts"]
    nodes = build_trees(table, create_config(gap="2 s", gap_from="end", own_acts=own_acts)).nodes
    own_acts |= table.groupby("session")["animal"].nunique().max() == 1
    parents = dict(
        zip(nodes["row"], nodes["row"].reindex(nodes["parent_turn"]).fillna(-1), strict=True)
    )
    records = list(table.itertuples())
    for event in records:
        earlier = [
            (other.time, other.animal, other.Index)
            for other in records
            if other.session == event.session
            and other.time < event.time <= other.end + 2
            and (other.animal == event.animal) == own_acts
            and (own_acts or other.partner in ("", event.animal))
        ]
        assert parents[event.Index] == max(earlier, default=[-1])[-1]


def test_a_latency_equal_to_the_gap_is_linked():
    table = parse_events("0.1 t sit; 0.4 d sits; 10.1 t sit; 10.401 d sits")
    assert build_patterns(table, gap="0.3 s") == ["sit(sits)", "sit", "sits"]


def test_no_tree_crosses_a_phase():
    table = parse_events(
        "1 t sit dark; 2 d sits light; 3 t praise light", "time animal behaviour phase"
    )
    assert build_patterns(table) == ["sit", "sits(praise)"]


def test_the_order_of_rows_changes_nothing():
    table = simulate_dog_events(1, dogs=2, sessions=2)
    assert build_patterns(table) == build_patterns(table.sample(frac=1, random_state=0))


def test_behaviours_at_one_moment_are_one_interaction():
    table = parse_events("1 a stomp; 1 a wave; 2 b chase; 2 b grin; 9 a sit")
    assert build_patterns(table) == ["stomp,wave(chase,grin)", "sit"]


def test_a_named_response_answers_every_behaviour_of_its_encounter():
    table = parse_events(
        "60 a b bite 0; 60 a b chase 0; 60 a b bite 1", "time animal partner behaviour encounter"
    )
    table["response"] = [["flee", "freeze"], ["flee", "freeze"], None]
    assert build_patterns(table) == ["bite(flee,freeze),chase(flee,freeze)", "bite"]


def test_roles_come_from_the_animal_table_for_a_partner_that_never_acts():
    table = parse_events(
        "1 Ann Rex sit sits trainer", "time animal partner behaviour response role"
    )
    animals = pd.DataFrame({"session": "", "animal": ["Rex"], "role": "dog"})
    trees = build_trees(table, create_config(role="Role"), animals)
    assert trees.tabulate_trees()["pattern"].tolist() == ["trainer: sit(dog: sits)"]
    assert build_patterns(table, role="animal") == ["Ann: sit(Rex: sits)"]


PARENT_COLUMNS = "session time id parent behaviour"


def test_named_parents_win_over_timing_and_stay_in_their_session():
    table = parse_events(
        "x 0 1 - sit; x 1 2 - run; x 50 3 1 sits; y 0 3 - jump; y 0 1 3 jumps; y 9 2 7 barks",
        PARENT_COLUMNS,
    )
    trees = build_trees(table, create_config())
    assert trees.tabulate_trees()["pattern"].tolist() == [
        "sit(sits)",
        "run",
        "jump(jumps)",
        "barks",
    ]
    assert trees.orphan_count == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x 0 1 2 a; x 1 2 1 b", "answers itself"),
        ("x 0 1 1 a", "answers itself"),
        ("x 0 1 - a; x 1 1 - b; x 2 2 1 c", "Several events in session 'x' have the id '1'"),
        ("x 0 1 - a; x 1 2 mother b", r"Most values of `parent` \(mother\)"),
    ],
)
def test_invalid_parents_are_reported(text, message):
    with pytest.raises(EthomineError, match=message):
        build_patterns(parse_events(text, PARENT_COLUMNS))


def test_a_clock_coarser_than_the_gap_is_rejected_and_gives_no_latency():
    table = parse_events("0 t sit; 0 d sits; 1 t run; 2 d runs")
    table["time"] = pd.Timestamp("2021-04-03 10:00", tz="UTC") + pd.to_timedelta(
        table["time"], "min"
    )
    with pytest.raises(EthomineError, match=r"too coarse for a `gap` of 3 s.*steps of 1 min"):
        build_patterns(table, gap="3 s")
    linking = build_trees(table, create_config()).linking
    assert (linking.gap, linking.has_latency) == (60, False)


def test_an_animal_alone_in_each_session_is_linked_to_itself():
    table = parse_events(
        "x 1 a grab; x 2 a pound; y 1 b grab; y 2 b eat", "session time animal behaviour"
    )
    assert build_patterns(table) == ["grab(pound)", "grab(eat)"]


def test_a_dog_that_is_always_in_some_posture_does_not_chain_the_commands():
    rows = [
        f"{t} {t} Ann sit; {t + 1} {t + 21} Rex sits; {t + 2} {t + 2} Ann praise"
        for t in (0, 20, 40)
    ]
    table = parse_events(";".join(rows), "time end animal behaviour")
    assert build_patterns(table) == ["sit(sits(praise))"] * 3


@pytest.mark.parametrize("state_gap", [0, 0.001])  # BORIS stops a state 1 ms before the next.
def test_bouts_that_fill_the_time_are_linked_by_their_starts(state_gap):
    trees = build_trees(
        simulate_bouts(1).assign(end=lambda rows: rows["end"] - state_gap), create_config()
    )
    assert (
        trees.linking.gap_from,
        trees.linking.clock_resolution,
        trees.linking.counts_followers,
    ) == ("start", 10, True)
    assert trees.tabulate_trees()["size"].max() < 20


def test_a_chain_of_100_000_events_is_one_tree():
    time = np.arange(100_000)
    animals = np.where(time % 2, "b", "a")
    table = pd.DataFrame({"time": time + 0.0, "animal": animals, "behaviour": animals})
    assert build_patterns(table) == ["a(b(" * 49_999 + "a(b" + ")" * 99_999]
