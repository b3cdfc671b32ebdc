import os
import re
from importlib import import_module

import pandas as pd
import pytest

from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.datasets.simulators import troop

STUDY = """
papers:
  sakuma: {worms: strains}
  muscioni: {baboons: activity, original: activity}
  hemant: {dogs: trees}
data:
  assay: {kind: tracks, files: "simulate:odour", unit: mm}
  baboons: {kind: tracks, files: fixes.csv}
  seen: {kind: events, files: focal.csv}
  dogs: {kind: events, files: "simulate:dogs", unobserved: out of sight}
analyses:
  strains:
    method: contrast
    data: assay
    compare: strain
    reference: N2
    groups: [N2, egl-21]
    length: [10, 90]
    permutations: 99
    symbols:
      direction: {toward: {x: -20, y: 0}, names: [B, F]}
      state: {pirouette: {}, names: [N, P]}
      odour: {change_of: odour, names: [D, U]}
  activity:
    {method: classify, data: baboons, labels: seen, windows: [60 s, 120 s], folds: 5, trees: 10}
  trees: {method: interactions, data: dogs}
"""
MODULES = (
    *("sakuma.tables", "muscioni.tables", "hemant.tables"),
    *("cabanes.maps", "cabanes.clustering", "cabanes.cases"),
)


def test_the_manual_maps_every_rule_and_table():
    manual = (WORKFLOW_ROOT / "docs" / "papers.md").read_text()
    rules = re.findall(
        r"^rule (\w+):", (WORKFLOW_ROOT / "rules" / "papers.smk").read_text(), re.MULTILINE
    )
    tables = [
        name for module in MODULES for name in import_module(f"ethomine.papers.{module}").SCHEMAS
    ]
    assert [name for name in [*rules, *tables] if f"`{name}`" not in manual] == []


def test_a_dry_run_needs_no_data_and_plans_every_paper(cli, tmp_path):
    environment = os.environ | {"ETHOMINE_DATA": "", "ETHOMINE_CACHE": str(tmp_path / "cache")}
    output = cli("reproduce", "--out", tmp_path / "out", "--dry-run", env=environment)
    assert re.search(r"^paper_section\s+4$", output, re.MULTILINE)
    assert not (tmp_path / "cache").exists()


@pytest.mark.slow
def test_a_study_of_papers_runs_once_and_states_the_provenance_of_each_result(
    cli, tmp_path, open_report
):
    tables = troop.simulate(1, animals=8, days=1, hours=2, step=10)
    for name in ("fixes", "focal"):
        tables[name].to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "study.yaml").write_text(STUDY)
    cli("run", tmp_path / "study.yaml")
    results = tmp_path / "results"

    expected_provenance = {
        "sakuma": "simulated",
        "muscioni": "the paper's data",
        "hemant": "simulated",
    }
    for paper, provenance in expected_provenance.items():
        for path in (results / paper).glob("*.parquet"):
            rows = pd.read_parquet(path)
            assert set(rows["standing"]) <= {provenance}
            assert len(pd.read_csv(path.with_suffix(".csv"))) == len(rows)
    assert pd.read_parquet(results / "sakuma/table_2.parquet")["symbols_seen"].tolist() == [8]
    assert pd.read_parquet(results / "sakuma/claims.parquet")["holds"].tolist() == [True] * 5
    lift = pd.read_parquet(results / "muscioni/lift.parquet").query("over == 'network'")
    assert len(lift) == 4
    assert (lift["lift"] > 0.05).all()

    text = open_report(results / "report.html").inner_text("main")
    assert "Table 1 (baboons: the paper's data)" in text
    assert "77.88 ± 2.3" in text
    assert "Everything is up to date" in cli("run", tmp_path / "study.yaml")
