import numpy as np
import pandas as pd
import pytest

import ethomine
from ethomine.datasets.simulators.symbols import PLANTED_PATTERN, simulate

STUDY_COUNT = 20
MAX_FALSE_POSITIVES = 3  # At a true rate of 5%, more than 3 of 20 has a chance of 1.6%.


def run_contrast(table, animals="animal", **options):
    units = table[animals] if animals else None
    return ethomine.contrast_patterns(
        table.symbols, table.group, units, permutations=199, top=1, **options
    )


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"steps": (200, 400)},
        {"animals": (10, 10), "trips": 6, "steps": (100, 100), "habits": 0.6},
        {"animals": (4, 16), "trips": 4, "steps": (100, 200), "habits": 0.6},
    ],
    ids=["alike", "twice as long", "animals with habits", "all at once, 1 to 4"],
)
def test_no_difference_gives_few_false_positives(design):
    tables = (simulate(seed, **design)["sequences"] for seed in range(STUDY_COUNT))
    assert sum(run_contrast(table).significant.any() for table in tables) <= MAX_FALSE_POSITIVES


def test_the_simulated_habits_cause_false_positives_when_trips_are_the_units():
    design = {"animals": (10, 10), "trips": 6, "steps": (100, 100), "habits": 0.6}
    tables = (simulate(seed, **design)["sequences"] for seed in range(STUDY_COUNT))
    assert (
        sum(run_contrast(table, animals=None).significant.any() for table in tables)
        > MAX_FALSE_POSITIVES
    )


@pytest.mark.parametrize("steps", [(300, 300), (200, 400), (400, 200)])
def test_a_planted_pattern_is_found_whichever_group_is_longer(steps):
    patterns = run_contrast(simulate(1, (50, 50), steps=steps, planted=0.7)["sequences"])
    best = patterns.iloc[0]
    assert (best.group, best.significant) == ("A", True)
    assert "".join(best.symbols) in "".join(PLANTED_PATTERN)
    assert best.share - best.share_other > 0.5


def test_variants_of_one_pattern_are_one_finding():
    patterns = run_contrast(simulate(2, (40, 40), planted=0.9)["sequences"])
    (symbols,) = patterns.query("significant and measure in ('presence', 'motif rate')").symbols
    assert "".join(symbols) in "".join(PLANTED_PATTERN)


def test_animals_in_both_groups_are_compared_with_themselves():
    table = simulate(3, (8, 0), trips=12, habits=0.8)["sequences"]
    table["group"] = np.tile(["night", "day"], len(table) // 2)
    table.loc[table.group == "night", "symbols"] += " " + " ".join(PLANTED_PATTERN)
    table["symbols"] = table.symbols.str[-300:].str.strip()
    best = run_contrast(table).iloc[0]
    assert (best.group, best.significant) == ("night", True)


def test_within_removes_a_difference_between_years():
    is_majority, pooled, within = np.tile([True] * 9 + [False], 8), 0, 0
    for seed in range(STUDY_COUNT):
        table = simulate(seed, (40, 40), steps=(60, 60), planted=1)["sequences"]
        year = table.pop("group")
        table["group"] = np.where((year == "A") == is_majority, "male", "female")
        pooled += run_contrast(table).significant.any()
        within += run_contrast(table, within=year).significant.any()
    assert pooled == STUDY_COUNT
    assert within <= MAX_FALSE_POSITIVES


def test_each_group_against_a_reference_or_the_rest():
    table = simulate(5, (25, 50), planted=1)["sequences"]
    table.loc[50:, "group"] = "wild"
    for options, other in (({"reference": "wild"}, "wild"), ({}, "the rest")):
        patterns = run_contrast(table, **options).query("significant")
        assert patterns[["group", "other"]].values.tolist()[0] == ["A", other]


def test_a_pattern_with_skipped_symbols():
    rng = np.random.default_rng(6)
    sequences = rng.choice(list("abcdefgh"), (60, 40)).tolist()
    for sequence in sequences[:30]:
        sequence[5:12:2] = "wxyz"
    for sequence in sequences[30:]:
        sequence[5:30:8] = "wxyz"
    groups = [0] * 30 + [1] * 30
    best = ethomine.contrast_patterns(sequences, groups, skip=1).iloc[0]
    assert (best.group, best.significant) == (0, True)
    assert "".join(best.symbols) in ("wx", "xy", "yz")  # The simplest parts that differ.


def test_series_are_aligned_by_index():
    sequences = pd.Series(["rest fly dive fly"] * 6 + ["rest fly rest fly"] * 6, range(10, 22))
    groups = pd.Series(["male"] * 6 + ["female"] * 6, sequences.index).iloc[::-1]
    patterns = ethomine.contrast_patterns(sequences, groups, permutations=99)
    assert set(patterns.group[patterns.pattern.str.contains("dive")]) == {"male"}
    with pytest.raises(ethomine.EthomineError, match="index of `groups`"):
        ethomine.contrast_patterns(sequences, groups.reset_index(drop=True))


def test_six_animals_cannot_reach_significance():
    patterns = ethomine.contrast_patterns(["a b"] * 3 + ["b a"] * 3, list("mmmfff"))
    assert patterns.p_value.min() >= 0.1


def test_the_order_of_sequences_does_not_matter():
    table = simulate(7, (12, 12), trips=2, planted=0.5)["sequences"]
    pd.testing.assert_frame_equal(
        run_contrast(table), run_contrast(table.sample(frac=1, random_state=0)), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        ("mmmm", {}, "only one group"),
        ("mmf", {}, "4 sequences but 3 `groups`"),
        ("mmff", {"reference": "x"}, "no group"),
        ("mmff", {"within": [1, 1, 2, 2]}, "confounded"),
    ],
)
def test_invalid_designs_are_reported_with_their_cause(groups, options, message):
    with pytest.raises(ethomine.EthomineError, match=message):
        ethomine.contrast_patterns(["a b"] * 4, list(groups), **options)


def test_one_trip_an_animal_against_six_gives_few_false_positives():
    false_positives = 0
    for seed in range(STUDY_COUNT):
        table = simulate(seed, (12, 12), trips=6, steps=(100, 100), habits=0.2)["sequences"]
        false_positives += run_contrast(
            table[(table.group == "B") | ~table.animal.duplicated()]
        ).significant.any()
    assert false_positives <= MAX_FALSE_POSITIVES


def test_gaps_in_one_group_give_few_false_positives():
    rng, false_positives = np.random.default_rng(0), 0
    for seed in range(STUDY_COUNT):
        table = simulate(seed, steps=(600, 600))["sequences"]
        sequences = [np.array(text.split(), object) for text in table.symbols]
        for sequence in sequences[:20]:
            sequence[rng.random(len(sequence)) < 0.1] = None
        false_positives += run_contrast(table.assign(symbols=sequences)).significant.any()
    assert false_positives <= MAX_FALSE_POSITIVES


def test_one_more_symbol_does_not_explain_a_difference():
    sequences = ["a b " * 50 + "c"] * 8 + ["a b " * 50] * 8
    assert ethomine.contrast_patterns(sequences, [0] * 8 + [1] * 8).significant.any()
