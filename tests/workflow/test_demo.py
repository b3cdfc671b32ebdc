"""The demo, whose simulated animals have planted behaviour for every analysis to find."""

import pandas as pd
import pytest

from ethomine.datasets.simulators.colony import ACTIVITIES

pytestmark = pytest.mark.slow


def test_each_analysis_finds_what_was_planted(demo_results):
    assert demo_results["sexes"]["patterns"].query("significant").iloc[0].group == "male"
    scores = demo_results["activity"]["scores"].query("model == 'xgboost' and split == 'blocked'")
    accuracy = scores.groupby("network").accuracy.mean()
    assert accuracy[True] > accuracy[False] + 0.2
    assert set(demo_results["sectors"]["events"].behaviour) - {"A0"} == {
        f"A{n + 1}" for n in range(6)
    }
    assert len(set(demo_results["tasks"]["events"].behaviour) - {"A0"}) == len(ACTIVITIES)
    assert demo_results["training"]["subtrees"].significant.any()
    assert demo_results["ranks"]["individuals"]["rank"].corr(pd.Series(range(8))) > 0.9


def test_the_chained_contrast_finds_each_castes_routine(demo_results):
    patterns = demo_results["castes"]["patterns"].query("significant")
    routines = patterns[
        (patterns.symbols.map(len) > 1) & (patterns.share - patterns.share_other > 0.6)
    ]
    activities = routines.explode("symbols").groupby("group").symbols.agg(set)
    assert activities.map(len).to_dict() == {"forager": 3, "nurse": 3}
    # The foragers' routine ends in transport, and the nurses' begins with it.
    assert len(activities["forager"] & activities["nurse"]) == 1


@pytest.mark.parametrize("width", [1100, 380])
def test_the_whole_report_draws_offline_and_fits(demo_results, open_report, width):
    page = open_report(demo_results.report, width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator(".figure[data-state=drawn]").count() > 30
    assert not page.locator(".failure").count()
