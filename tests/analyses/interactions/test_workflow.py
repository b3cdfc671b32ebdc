import json
from pathlib import Path

import pandas as pd
import pytest

from ethomine.analyses.interactions.mining.subtrees import frequent_subtrees
from ethomine.datasets.simulators.dogs import CORRECT_RESPONSES, simulate

CONFIG = Path(__file__).parents[3] / "config"
STUDY = """
data:
  dogs: {kind: events, files: coded.csv, unobserved: out of sight}
analyses:
  training:
    method: interactions
    data: dogs
    gap: 3 s
    min_support: 2%
    compare: training
    permutations: 99
"""


def test_coded_events_become_patterns_responses_and_a_report(cli, tmp_path):
    tables = simulate(3, dogs=10, sessions=3)
    tables["events"].replace({"sit": "=<script>sit"}).to_csv(tmp_path / "coded.csv", index=False)
    (tmp_path / "study.yaml").write_text(STUDY)
    cli("run", tmp_path / "study.yaml", "--cores", 1)
    directory = tmp_path / "results" / "training"

    def read_result(name):
        return pd.read_parquet(directory / f"{name}.parquet")

    columns, subtrees = ["pattern", "size", "support", "closed"], read_result("subtrees")
    remined = frequent_subtrees(read_result("forest")["pattern"], "2%")
    assert subtrees[columns].to_numpy().tolist() == remined.to_numpy().tolist()
    assert "run(runs)" in set(subtrees.query("significant")["pattern"])
    assert {"pattern", "size", "support"} <= set(read_result("trees")) & set(
        read_result("itemsets")
    )
    assert read_result("differences").query("significant")["pattern"].str.contains("praise").any()

    # The truth leaves out the commands that were given while the dog was out of sight.
    truth = tables["truth"].groupby("command")["obeyed"].agg(["sum", "size"])
    responses = read_result("responses").set_index(["act", "response"])
    for command in set(CORRECT_RESPONSES) - {"sit"}:
        row = responses.loc[(command, CORRECT_RESPONSES[command])]
        assert [row["count"], row["acts"]] == truth.loc[command].tolist()

    section = json.loads((directory / "section.json").read_text())
    assert all(word in section["findings"][0]["text"] for word in ("→", "expected by chance"))
    figures = {path.stem for path in (directory / "figures").glob("*.svg")}
    assert figures == {"trees", "responses", "flow", "learning"}
    assert "<script>sit" not in (tmp_path / "results" / "report.html").read_text("utf-8")
    assert "\n'=<script>sit," in (directory / "responses.csv").read_text("utf-8-sig")


@pytest.mark.slow
@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(
    ("study", "analysis", "pattern"),
    [
        ("mouse_contests", "contests", "Chase(Flee)"),
        ("capuchins", "cracking", "hammerstone(pound)"),
        ("chimp_play", "play", "Flee(Follow-Other)"),
    ],
)
def test_bundled_studies_run_from_raw_files(cli, tmp_path, study, analysis, pattern):
    cli("run", CONFIG / f"{study}.yaml", "--out", tmp_path / "results")
    directory = tmp_path / "results" / analysis
    subtrees = pd.read_parquet(directory / "subtrees.parquet")
    assert subtrees.set_index("pattern").loc[pattern, "significant"]
    if study == "mouse_contests":
        scores = pd.read_parquet(directory / "prediction.parquet").query(
            "model == 'act and history'"
        )
        assert (len(scores), scores["acts"].sum()) == (12, 17_507)
        assert (scores["accuracy"] * scores["acts"]).sum() / 17_507 > 0.501
