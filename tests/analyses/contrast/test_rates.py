"""Differences in how often, on simulated chains of bouts and on real mice."""

import numpy as np
import pandas as pd
import pytest

import ethomine

STATES = np.array(list("abcdef"))


def simulate_chain(rng, length, source=slice(None), target=0, ratio=1.0):
    """Return bouts in which the odds of going from `source` to `target` are `ratio` times usual."""
    weights = rng.lognormal(0, 0.1, (6, 6)) * (1 - np.eye(6))
    weights[source, target] *= ratio
    thresholds, states = weights.cumsum(axis=1) / weights.sum(axis=1)[:, None], [0]
    for draw in rng.random(length):
        states.append(thresholds[states[-1]].searchsorted(draw))
    return STATES[states[1:]]


def run_contrast(sequences, groups, **options):
    patterns = ethomine.contrast_patterns(sequences, groups, permutations=199, top=2, **options)
    excludes_zero = (patterns.difference_low > 0) | (patterns.difference_high < 0)
    assert excludes_zero.tolist() == patterns.significant.tolist()
    return patterns


def test_a_transition_is_found_with_its_hourly_rate_and_is_beyond_its_parts():
    rng = np.random.default_rng(0)
    sequences = [
        simulate_chain(rng, 400 + 400 * (i < 12), 1, 2, 3 if i < 12 else 1) for i in range(24)
    ]
    durations = [np.full(len(row), 2.0) for row in sequences]
    patterns = run_contrast(sequences, ["treated"] * 12 + ["control"] * 12, durations=durations)
    row = patterns.query("pattern == 'b c'").squeeze()
    rates = ["".join(each).count("bc") / len(each) * 1800 for each in sequences]
    assert (row.group, row.measure, row.beyond_parts) == ("treated", "transition rate", True)
    assert [row.rate, row.rate_other] == pytest.approx([np.mean(rates[:12]), np.mean(rates[12:])])
    assert patterns.attrs["omnibus"]["p_value"] <= 0.05


def test_transitions_into_a_commoner_behaviour_are_explained_by_it():
    rng = np.random.default_rng(1)
    sequences = [simulate_chain(rng, 600, target=3, ratio=3 if i < 12 else 1) for i in range(24)]
    findings = run_contrast(sequences, np.arange(24) < 12).query("significant")
    assert "d" in set(findings.pattern)
    transitions = findings.query("measure == 'transition rate'")
    assert len(transitions) >= 5
    assert not transitions.beyond_parts.any()
    assert transitions.rate.isna().all()


def test_records_cut_short_make_few_findings_although_behaviour_drifts():
    rng, finding_count = np.random.default_rng(2), 0
    for _ in range(20):
        whole = [
            np.append(simulate_chain(rng, 100, ratio=4), simulate_chain(rng, 200))
            for _ in range(24)
        ]
        patterns = run_contrast([row[:100] for row in whole[:12]] + whole[12:], np.arange(24) < 12)
        finding_count += patterns.significant.any()
    assert finding_count <= 3


@pytest.mark.parametrize("as_categories", [False, True])
def test_a_covariate_removes_a_confounded_difference(as_categories):
    rng, groups = np.random.default_rng(3), np.arange(40) < 20
    batch = np.repeat([0, 2, 1, 0, 2, 1], [2, 2, 16, 9, 9, 2])
    mass = (batch == 1) + (0 if as_categories else rng.normal(0, 0.1, 40))
    sequences = [simulate_chain(rng, 400, ratio=1 + 2 * max(value, -0.2)) for value in mass]
    assert run_contrast(sequences, groups).significant.any()
    covariates = {"batch": batch} if as_categories else pd.Series(mass)
    assert not run_contrast(sequences, groups, covariates=covariates).significant.any()
    with pytest.raises(ethomine.EthomineError, match="confounded with `covariates`"):
        run_contrast(sequences, groups, covariates={"cage": groups})


def test_many_numbers_are_a_trend_and_a_few_are_groups():
    rng, dose = np.random.default_rng(4), pd.Series(np.linspace(0, 3, 24), name="dose")
    sequences = [simulate_chain(rng, 500, 1, 2, 1 + value) for value in dose]
    row = run_contrast(sequences, dose).query("pattern == 'b c'").squeeze()
    rates = [100 * "".join(each).count("bc") / 499 for each in sequences]
    assert (row.group, row.significant) == ("high dose", True)
    assert row.difference == pytest.approx(np.polyfit(dose, rates, 1)[0], rel=1e-4)
    assert set(run_contrast(sequences, dose.round()).group) <= {0, 1, 2, 3}
    assert "high dose" in set(run_contrast(sequences, dose.round(), trend=True).group)


def test_identical_or_unrelated_sequences_give_an_empty_table():
    for sequences in (["a b"] * 8, [[i] for i in range(8)]):
        patterns = run_contrast(sequences, list("mmmmffff"))
        assert (len(patterns), patterns.attrs["omnibus"]["p_value"]) == (0, 1)


def test_the_published_transitions_of_stressed_mice_are_significant(real_data):
    bouts = pd.read_csv(real_data / "stressed_mice/bouts.csv.gz").eval("seconds = end - time")
    groups = pd.read_csv(real_data / "stressed_mice/animals.csv", index_col="animal")["group"]
    by_animal = bouts.groupby("animal").agg(list)
    patterns = ethomine.contrast_patterns(by_animal.behaviour, groups, durations=by_animal.seconds)
    findings = patterns.query("significant and measure == 'transition rate' and group == 'CSI'")
    assert {"16 14", "14 3"} <= set(findings.pattern)
    assert patterns.attrs["omnibus"]["p_value"] < 0.001
